import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fewask import FewaskError, Project, synthesize

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"dose": RNG.normal(50, 10, 200), "heat": RNG.normal(0, 1e-3, 200), "runs": RNG.integers(1, 9, 200)}
)


def truth(table):
    return np.asarray(table, float)[:, :2] > [50, 0]


def started(items, told=12):
    project = Project(items, ["high", "hot"], strategy="random", learner="logistic", device="cpu")
    for item, row in enumerate(truth(TABLE)[:told]):
        project.tell(item, {"high": row[0], "hot": row[1]})
    return project


@pytest.mark.parametrize("items", [TABLE, TABLE.to_numpy()], ids=["frame", "array"])
def test_rows_lie_on_the_boundary_and_look_like_the_table(items):
    project = started(items)
    made, labels = synthesize(project, 10)
    proba = project.predict_proba(made)[np.arange(10), [project.labels.index(label) for label in labels]]
    assert np.abs(proba - 0.5).max() < 0.02
    assert sorted(labels) == ["high"] * 5 + ["hot"] * 5
    assert type(made) is type(items) and len(project) == 200
    values = np.asarray(made)
    assert (values[:, 2] % 1 == 0).all()
    assert ((values >= TABLE.min().to_numpy()) & (values <= TABLE.max().to_numpy())).all()
    assert np.array_equal(values, synthesize(project, 10).items)


def test_answers_about_made_up_rows_improve_the_model():
    project = started(TABLE, told=8)
    before = (project.predict(TABLE) != truth(TABLE)).mean()
    for _ in range(4):
        made = synthesize(project, 10).items
        project.add_items(made, known=truth(made))
    assert (project.predict(TABLE) != truth(TABLE)).mean() < before / 2


@pytest.mark.parametrize(
    ("items", "told", "cause"),
    [
        (TABLE.assign(site=pd.Categorical(["x", "y"] * 100)), 12, "'site'"),
        (sparse.csr_array(TABLE), 12, "dense"),
        (TABLE, 0, "no boundary"),
    ],
)
def test_what_cannot_be_made_up_is_refused(items, told, cause):
    with pytest.raises(FewaskError, match=cause):
        synthesize(started(items, told), 3)
