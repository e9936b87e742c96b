import re
from pathlib import Path

from fewask.quality.metrics import METRICS

PAGE = (Path(__file__).parents[2] / "docs" / "experiments.md").read_text(encoding="utf-8")


def test_the_pages_python_runs():
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), names)
    assert names["result"].summary["strategy"].tolist() == ["unsure", "likeliest", "random"]


def test_the_page_names_every_metric():
    assert [key for key in METRICS if f"`{re.sub(r'_at_.', '_at_k', key)}`" not in PAGE] == []
