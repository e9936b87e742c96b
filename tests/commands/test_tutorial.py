import re
import runpy
import sys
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
