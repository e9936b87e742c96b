import numpy as np
import pytest

from fewask import FewaskError, Project, Stream

ITEMS = np.random.default_rng(0).normal(size=(1000, 2))


def start(**settings):
    return Project(ITEMS[:20], ["right", "up"], strategy="random", learner="logistic", device="cpu", **settings)


def run(stream, rows, size=10):
    """The arrivals that were asked about, after answering each."""
    asked = []
    for first in range(rows.start, rows.stop, size):
        for position, question in stream.offer(ITEMS[first : first + size]).items():
            asked.append(first + position)
            stream.project.tell(question.item, dict(zip(question.labels, ITEMS[asked[-1]] > 0, strict=True)))
    return np.array(asked)


@pytest.mark.parametrize("rate", [0.05, 0.5, 1])
def test_the_rate_is_nearly_used_and_never_passed(rate):
    stream = Stream(start(), rate)
    asked = run(stream, range(1000), size=100)
    assert (np.arange(1, len(asked) + 1) <= rate * (asked + 1) + 1e-6).all()
    assert len(asked) >= rate * 1000 - 12
    assert (stream.seen, stream.asked, len(stream.project)) == (1000, len(asked), 20 + len(asked))


def test_it_asks_near_the_boundary_and_keeps_each_answer_with_its_item():
    project = start()
    asked = run(Stream(project, 0.1), range(1000), size=25)
    assert np.median(np.abs(ITEMS[asked]).min(axis=1)) < 0.6 * np.median(np.abs(ITEMS).min(axis=1))
    assert (project.known()[20:] == (project.pool.items()[20:] > 0)).all()
    assert (project.predict(ITEMS) == (ITEMS > 0)).mean() > 0.95


def test_decisions_do_not_look_ahead():
    together, stream = list(Stream(start(), 0.2).offer(ITEMS[:40])), Stream(start(), 0.2)
    assert together == [row for row in range(40) if stream.offer(ITEMS[[row]])]
    assert together


def test_a_reopened_stream_goes_on_where_it_was(tmp_path):
    with start(path=tmp_path / "s.fewask") as project:
        first = run(Stream(project), range(100), size=50)
    with Project.open(tmp_path / "s.fewask") as project:
        second = run(Stream(project), range(100, 200), size=50)
    assert [*first, *second] == run(Stream(start()), range(200), size=50).tolist()


def test_arrivals_keep_their_ids():
    project = start(ids=[f"old {row}" for row in range(20)])
    questions = Stream(project, 0.5).offer(ITEMS[:30], ids=[f"new {row}" for row in range(30)])
    assert questions
    assert project.pool.ids([question.item for question in questions.values()]) == [f"new {row}" for row in questions]


def test_bad_input_changes_nothing():
    with pytest.raises(FewaskError, match="rate"):
        Stream(start(), 10)
    stream = Stream(start(), 1, measure=lambda proba: proba.sum())
    for items, cause in [(ITEMS[:3], "measure"), (np.ones((3, 5)), "features|columns")]:
        with pytest.raises(FewaskError, match=cause):
            stream.offer(items)
    assert (stream.seen, len(stream.project)) == (0, 20)
