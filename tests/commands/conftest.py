import csv
import shlex
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from fewask import Project
from fewask.cli.main import main

TICKETS = """id,text
007,I was charged twice for the kettle
7,The parcel is three days late
1e5,=1+1 is printed on my invoice
NA,Please send my money back
x5,我的包裹还没有到请帮忙查询
"""


class Desk:
    """A person's folder and terminal."""

    def run(self, command, typed=None):
        result = CliRunner().invoke(main, shlex.split(command), input=typed, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    def refused(self, command):
        result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
        assert result.exit_code != 0, result.output
        return result.stderr

    def init(self, data=None, labels="billing,delay,refund", more="", project="p"):
        if data is None:
            data = self.write("tickets.csv", TICKETS)
        return self.run(
            f"init {project} {data} --labels {labels} --encoder none --strategy random --learner logistic {more}"
        )

    def write(self, name, text):
        Path(name).write_text(text, encoding="utf-8")
        return name

    def tell(self, rows, more=""):
        return self.run(f"tell p {self.write('told.csv', 'item,label,answer' + chr(10) + rows)} {more}")

    def rows(self, name):
        with Path(name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def known(self, project="p"):
        """A word for each item, with y, n or . for each label."""
        with Project.open(project) as opened:
            return " ".join(
                "".join("." if np.isnan(cell) else "ny"[int(cell)] for cell in row) for row in opened.known()
            )


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FEWASK_CACHE", str(tmp_path / "cache"))
    return Desk()
