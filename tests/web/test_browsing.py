import numpy as np
import pandas as pd
import pytest

import fewask
from fewask.web import browsing
from fewask.web.queue import Queue


def project_of(items, **options):
    return fewask.Project(items, ["a", "b"], strategy="random", learner="logistic", device="cpu", **options)


def page_of(project, text="", among="all", label=None, after=None):
    page = browsing.browse(project, Queue(project), "", text, among, label, after)
    return [entry["card"]["item"] for entry in page["items"]], page["after"]


def all_of(project, **search):
    items, after = page_of(project, **search)
    while after is not None:
        more, after = page_of(project, **search, after=after)
        items += more
    return items


@pytest.mark.parametrize(("among", "said"), [("yes", True), ("skipped", None)])
def test_the_next_page_follows_although_the_last_item_was_corrected(among, said):
    project = project_of(np.arange(60.0)[:, None])
    project.tell_many(fewask.Reply(item, {"a": said}) for item in range(40))
    first, after = page_of(project, among=among)
    project.tell(first[-1], {"a": False}, replace=True)
    assert first + page_of(project, among=among, after=after)[0] == list(range(39, -1, -1))


def test_the_item_with_the_id_comes_first_at_once_and_only_once():
    project = project_of(np.arange(3000.0)[:, None] + 1)
    assert page_of(project, text="2999")[0] == [2999]
    assert all_of(project, text="2999") == [2999, 2998]
    assert all_of(project, text="20") == [20, *(item for item in range(3000) if "20" in str(item + 1) and item != 20)]
    assert all_of(project, text="2999", among="answered") == []


def test_a_search_that_runs_out_of_time_goes_on_where_it_was(monkeypatch):
    monkeypatch.setattr(browsing, "SCAN_SECONDS", 0)
    project = project_of(np.arange(3000.0)[:, None] + 0.5)
    assert all_of(project, text="99.5") == list(range(99, 3000, 100))


@pytest.mark.parametrize(
    ("text", "items"),
    [("STRASSE", [0]), ("0.3 straße", [0]), ("1e-09", [1]), ("true -7", [1]), ("2024-03", [1]), ("nan", [])],
)
def test_search_finds_what_a_card_shows_in_any_kind_of_column(text, items):
    table = {
        "street": ["Hauptstraße", None, "Lane"],
        "price": [0.1 * 3, 1e-9, np.nan],
        "count": [3, -7, 5],
        "paid": [False, True, False],
        "day": pd.to_datetime(["2023-01-05", "2024-03-01", None]),
    }
    assert all_of(project_of(pd.DataFrame(table), encoder="none"), text=text) == items
