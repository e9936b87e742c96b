"""A user's own strategy, and the catalogue as users see it."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import fewask
from fewask import Cost, FewaskError
from fewask.cli.main import main
from fewask.strategies.base import catalogue, make_strategy
from fewask.strategies.listing import listing, spelled

DOCS = Path(__file__).parents[2] / "docs"
MODULE = """
import fewask

def last_first(round):
    return round.items

def recipe(sign=1) -> fewask.Strategy:
    return fewask.by_items(lambda round: sign * round.items, start=0)

def undeclared():
    return recipe()

ready = recipe()
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    (tmp_path / "my_ideas.py").write_text(MODULE)
    monkeypatch.chdir(tmp_path)
    yield
    sys.modules.pop("my_ideas", None)


def first_questions(task, strategy, budget=2):
    questions = task().project(strategy=strategy, learner="logistic", cost=Cost(0, 1)).ask(budget)
    return [(question.item, *question.labels) for question in questions]


@pytest.mark.parametrize(
    ("name", "item"), [("last_first", 39), ("recipe", 39), ("recipe(sign=-1)", 0), ("undeclared", 39), ("ready", 39)]
)
def test_by_import_path(task, module, name, item):
    assert first_questions(task, f"my_ideas:{name}") == [(item, "a", "b")]


def test_as_a_function_or_an_object(task):
    assert first_questions(task, lambda round: np.outer(round.items, [0, 0, 1, 0])) == [(39, "c"), (38, "c")]
    assert first_questions(task, lambda round: round.batch.add(7, [3]) and None) == [(7, "d")]
    assert first_questions(task, fewask.by_batches(lambda round, count: [5, 2], start=0), 5) == [(5, *"abcd"), (2, "a")]
    mixed = fewask.by_items_then_labels(lambda r: -r.items, lambda r: r.open * np.arange(4), each=2, start=0)
    assert first_questions(task, mixed, 4) == [(0, "c", "d"), (1, "c", "d")]


def test_ties_do_not_follow_the_order_of_the_pool(task):
    assert max(question[0] for question in first_questions(task, lambda round: np.ones(len(round.items)), 20)) > 10


@pytest.mark.parametrize(
    ("strategy", "cause"),
    [
        (lambda round: np.zeros(3), r"shape \(3,\)"),
        (lambda round: np.where(round.items == 4, np.nan, 1), "item 4 as NaN"),
        (fewask.by_batches(lambda round, count: [40], start=0), "positions"),
        (lambda round: None, "returned nothing"),
        (lambda round, other: 0, "only the round"),
        (5, "no strategy"),
        ("my_ideas:missing", "Cannot load"),
        ("no_such_module:x", "Cannot load"),
        ("my_ideas:last_first(x=1)", "takes no settings"),
        ("textwrap:wrap(text='a')", "takes no settings"),
        ("my_ideas:recipe(sing=1)", "Did you mean 'sign'"),
        ("instabilty", "Did you mean 'instability'"),
        ("instability(window=1)", "window"),
        ("instability(distance=euclid)", "wasserstein"),
        ("adaactive(beta=[5, 0.5])", "beta"),
        ("margin(per=item)", "cell, mean, max"),
    ],
)
def test_a_mistake_is_named(task, module, strategy, cause):
    with pytest.raises(FewaskError, match=cause):
        first_questions(task, strategy)


def test_the_command_lists_every_strategy():
    entries = json.loads(CliRunner().invoke(main, ["strategies", "--json"]).output)
    assert [entry["name"] for entry in entries] == list(catalogue())
    assert {"auto", "random", "masp", "instability", "adaactive"} <= set(catalogue())
    assert all(entry["summary"] and make_strategy(spelled(entry)) for entry in entries)
    assert "kernel_kmeans" in CliRunner().invoke(main, ["strategies"]).output
    assert "window=3" in CliRunner().invoke(main, ["strategies", "instability"]).output
    assert "Did you mean 'quire'" in CliRunner().invoke(main, ["strategies", "quiet"]).output


def test_the_docs_list_the_catalogue():
    table = CliRunner().invoke(main, ["strategies", "--markdown"]).output
    assert table.count("\n") == len(listing()) + 2
    assert table in (DOCS / "strategies.md").read_text(), "paste in the output of `fewask strategies --markdown`"


def test_the_examples_on_streams_run(task):
    task = task(size=80)
    names = {"first_items": task.items[:20], "arrivals": task.items[20:], "labels": task.labels}
    names["my_answers"] = lambda row: dict(zip(task.labels.names, row[:4] > 0, strict=True))
    for example in re.findall(r"```python\n(.*?)```", (DOCS / "streams.md").read_text(), re.DOTALL):
        exec(example, names)
    assert 0 < names["stream"].asked <= 6
    assert len(names["project"]) == 20 + names["stream"].asked + len(names["made"].items)


def test_the_examples_in_the_docs_are_short_and_run(task, monkeypatch):
    monkeypatch.setattr("fewask.strategies.base._RECIPES", catalogue())
    task = task()
    names = {"items": task.items, "labels": task.labels}
    examples = re.findall(r"```python\n(.*?)```", (DOCS / "writing-a-strategy.md").read_text(), re.DOTALL)
    assert examples
    for example in examples:
        assert example.count("\n") < 15
        exec(example, names)
        for _ in range(4):
            questions = names["project"].ask(24)
            assert questions
            task.answer(names["project"], questions)
