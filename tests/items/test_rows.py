import numpy as np
import pandas as pd
import pytest

from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.features.featurize import featurize, load_featurizer
from fewask.features.roles import Roles, plan_roles

LABELS = Labels(["refund", "late"])
ROWS = np.arange(6)


@pytest.fixture
def frame(photos):
    columns = {
        "subject": ["refund for my order", "parcel is late", None, "a new card please", "", "thanks a lot"],
        "body": ["我想申请退款谢谢", "快递一直没有送到", "请给我一张新的卡", None, None, "非常感谢你们的帮助"],
        "photo": [*map(str, photos[:4]), None, None],
        "team": ["first line help", "first line help", "sales", "sales", None, "sales"],
        "mail": [f"some.one{number}@example.com" for number in range(4)] + [None, None],
        "amount": [1.0, 2.0, 3.0, 4.0, None, 6.0],
    }
    return pd.DataFrame(columns, index=[9, 3, 3, 1, 0, 7])


def test_each_column_gets_its_role(frame):
    assert plan_roles(frame) == Roles(["subject", "body"], ["photo"], ["team", "mail", "amount"])
    assert plan_roles(frame, "team").texts == ["subject", "body", "team"]
    assert plan_roles(frame[["team", "amount"]]) == Roles()
    with pytest.raises(FewaskError, match="Did you mean 'body'"):
        plan_roles(frame, "Bodyy")


def test_mixed_rows_give_a_view_of_each_kind_and_only_an_empty_row_is_set_aside(frame, text_model):
    featurizer, features = featurize(frame, LABELS, encoder={"text": text_model, "image": "none"})
    assert [view.kind for view in features.views] == ["embedding", "embedding", "counts", "table"]
    assert list(features.set_aside) == [4]
    shuffled = frame.iloc[::-1, ::-1].assign(other=1)
    again = load_featurizer(featurizer.state()).transform(shuffled)
    np.testing.assert_array_equal(again.vectors(ROWS).toarray()[::-1], features.vectors(ROWS).toarray())
    with pytest.raises(FewaskError, match="lack the column 'body'"):
        featurizer.transform(frame.drop(columns="body"))


def test_one_text_column_is_the_same_however_it_is_given():
    texts = ["refund", "late", "refund"]
    featurizer, features = featurize(pd.DataFrame({"text": texts}), LABELS, encoder="none")
    listed, _ = featurize(texts, LABELS, encoder="none")
    for items in (texts, tuple(texts), np.array(texts), pd.Series(texts), pd.DataFrame({"text": texts})):
        for each in (featurizer, listed):
            assert (each.transform(items).vectors(np.arange(3)) != features.vectors(np.arange(3))).nnz == 0
    with pytest.raises(FewaskError, match="list of texts"):
        listed.transform(np.zeros((2, 3)))


def test_an_encoder_must_be_clear_about_what_it_encodes(frame):
    for items, encoder, message in [
        (frame, "some/model", "both texts and images"),
        (np.eye(3), "some/model", "nothing to encode"),
        (frame, {"texts": "none"}, "Did you mean 'text'"),
        (frame, 3, "no model's name or folder"),
    ]:
        with pytest.raises(FewaskError, match=message):
            featurize(items, LABELS, encoder=encoder)


def test_supplied_embeddings_take_the_place_of_the_model():
    given = np.array([[3.0, 4.0], [np.nan, np.nan], [0.0, 2.0]])
    featurizer, features = featurize(["refund", "late", ""], LABELS, embeddings=given)
    assert [view.kind for view in features.views] == ["counts", "embedding"]
    assert not features.set_aside
    np.testing.assert_allclose(features.views[1].vectors(np.arange(3)), [[0.6, 0.8], [0, 0], [0, 1]])
    assert len(featurizer.transform(["new"], embeddings=[[1, 2]])) == 1
    for bad, message in [(None, "Give `embeddings`"), ([[1, 2, 3]], r"need \(1, 2\)"), ([[1, np.inf]], "infinite")]:
        with pytest.raises(FewaskError, match=message):
            featurizer.transform(["new"], embeddings=bad)


@pytest.mark.parametrize(
    "prior",
    [
        [[np.nan, 0.5], [np.nan, 1]],
        {"late": [0.5, 1]},
        pd.DataFrame({"late": [0.5, 1], "refund": pd.array([None, None], "Float64")}, index=[5, 2]),
    ],
)
def test_a_prior_is_matched_with_the_labels(prior):
    featurizer, features = featurize(np.eye(2), LABELS, prior=prior)
    np.testing.assert_array_equal(features.prior(np.array([1, 0])), [[np.nan, 1], [np.nan, 0.5]])
    assert np.isnan(featurizer.transform(np.eye(2)).prior(np.arange(2))).all()


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ([[0, 0], [0, 2.5]], "2.5 at row 1, label 'late'"),
        ([[0, 0]], r"needs \(2, 2\)"),
        ({"Late": [0, 1]}, "Did you mean 'late'"),
        ({"late": [0]}, "needs 2 numbers"),
        ([["a", "b"], ["c", "d"]], "must be numbers"),
    ],
)
def test_a_bad_prior_is_refused(prior, message):
    with pytest.raises(FewaskError, match=message):
        featurize(np.eye(2), LABELS, prior=prior)
