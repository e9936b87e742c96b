import re
from pathlib import Path


def test_the_examples_run(capsys):
    page, names = (Path(__file__).parents[2] / "docs/quality.md").read_text(), {}
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code, names)
    assert "The target of F1 0.9 is met" in capsys.readouterr().out
    assert names["project"].answers.fees["rule"] > 0
