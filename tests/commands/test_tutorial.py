import compileall
import re
import runpy
import shutil
import sys
from importlib.resources import files
from pathlib import Path

import pandas as pd
from sklearn.metrics import roc_auc_score

from fewask import read_dataset

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


def test_the_tutorials_commands_run_and_learn(desk, monkeypatch):
    for block in re.findall(r"```sh\n(.*?)```", TUTORIAL.read_text(encoding="utf-8"), re.DOTALL):
        for line in block.splitlines():
            program, rest = line.split(" ", 1)
            if program == "cd":
                monkeypatch.chdir(rest)
            elif program == "python":
                monkeypatch.setattr(sys, "argv", rest.split())
                runpy.run_path(sys.argv[0], run_name="__main__")
            else:
                output = desk.run(rest + " --encoder none" * rest.startswith("init"))
    assert "296 items, 14 labels" in output

    key, export = read_dataset("model_labelled.csv", "labels.txt"), pd.read_excel("labelled.xlsx")
    truth, predicted = key.truth[: len(export)], export.filter(like="_source").to_numpy() == "predicted"
    assert (export[list(key.labels.names)].to_numpy() == truth)[~predicted].all()
    assert roc_auc_score(truth[predicted], export.filter(like="_probability").to_numpy()[predicted]) > 0.7
    assert len(desk.rows("new_labelled.csv")) == 25


def test_the_example_is_copied_from_a_package_that_pip_has_compiled(desk, monkeypatch):
    installed = shutil.copytree(files("fewask") / "example", Path("installed", "example"))
    compileall.compile_dir(installed, quiet=1)
    monkeypatch.setattr("fewask.cli.example.files", lambda package: installed.parent)
    desk.run("example mine")
    assert {path.name for path in Path("mine").iterdir()} == {path.name for path in installed.glob("*.*")}


def test_the_example_script_learns(desk, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["tickets_loop.py", "none"])
    runpy.run_path(str(TUTORIAL.parents[1] / "examples" / "tickets_loop.py"))
    scores = [float(score) for score in re.findall(r"F1 ([\d.]+)", capsys.readouterr().out)]
    assert len(scores) == 6
    assert scores[-1] > scores[0]
