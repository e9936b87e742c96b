import re
from pathlib import Path

from sklearn.metrics import f1_score

ROOT = Path(__file__).parents[1]


def test_the_python_example_learns():
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)[1], names)
    assert f1_score(names["test"].truth, names["project"].predict(names["test"].items), average="micro") > 0.6


def test_every_link_between_pages_leads_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
