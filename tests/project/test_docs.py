import re
from pathlib import Path

import fewask


def test_the_examples_in_the_manual_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "projects.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    with fewask.Project.open("tickets.fewask") as project:
        assert project.labels.names == ("billing", "refund", "delay")
        assert (project.summary()["items"], project.records["checked"]) == (508, [7])
