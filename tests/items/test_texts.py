import io
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from fewask.core import limits
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.features import ngrams, sources
from fewask.features.encoders import Encoder
from fewask.features.featurize import featurize, load_featurizer
from fewask.features.ngrams import Ngrams
from fewask.features.text_model import MOST_WINDOWS, windows
from fewask.features.wording import humanise, is_english, label_phrases

TEXTS = ["My card was lost", "Please refund the order", "the parcel is late again", "REFUNDS take too long", "ok"]
LABELS = Labels(["card_lost", "Refund", "lateParcel"])
ROWS = np.arange(len(TEXTS))


def dense(block):
    return block.toarray() if sparse.issparse(block) else block


def test_texts_give_an_embedding_and_counts_of_length_one(text_model):
    _, features = featurize(TEXTS, LABELS, encoder=text_model)
    assert [view.kind for view in features.views] == ["embedding", "counts"]
    for view in features.views:
        assert view.vectors(ROWS).dtype == np.float32
        np.testing.assert_allclose(np.linalg.norm(dense(view.vectors(ROWS)), axis=1), 1, atol=2e-3)
    assert features.similarity(ROWS).shape == (5, 3)


@pytest.mark.parametrize("pooling", ["mean_tokens", "cls_token", "lasttoken"])
def test_embeddings_equal_the_plain_model_on_each_text_alone(text_model, tmp_path, pooling):
    from transformers import AutoModel, AutoTokenizer

    folder = shutil.copytree(text_model, tmp_path / "model")
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(f'{{"pooling_mode_{pooling}": true}}')
    tokenizer, network = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)
    for text, vector in zip(TEXTS, Encoder(str(folder)).texts(TEXTS), strict=True):
        hidden = network(**tokenizer(text, return_tensors="pt"))[0][0].detach().numpy()
        expected = {"mean_tokens": hidden.mean(axis=0), "cls_token": hidden[0], "lasttoken": hidden[-1]}[pooling]
        np.testing.assert_allclose(vector, expected / np.linalg.norm(expected), atol=0.01)


def test_the_end_of_a_long_text_counts_as_much_as_its_opening(text_model):
    a, z = "a " * 1260, "z " * 1260
    only_a, only_z, both = Encoder(str(text_model)).texts([a + a, z + z, a + z])
    assert both @ only_z == pytest.approx(both @ only_a, abs=0.01)
    assert both @ only_z > only_a @ only_z + 0.02


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 3000), st.integers(1, 130))
def test_windows_cover_the_text_from_end_to_end(length, room):
    tokens = list(range(length))
    cut = windows(tokens, room)
    assert max(map(len, cut)) <= room
    if length <= MOST_WINDOWS * room:
        assert [token for window in cut for token in window] == tokens
    else:
        assert (len(cut), cut[0][0], cut[-1][-1]) == (MOST_WINDOWS, 0, length - 1)


def test_ngrams_equal_scikit_learn():
    texts = [*TEXTS[:4], "naïve café, café!"]
    ours = Ngrams.fit(texts).vectors(texts)
    theirs = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True).fit_transform(texts)
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text(max_size=30), max_size=6))
def test_a_row_of_ngrams_does_not_depend_on_its_neighbours(texts):
    vocabulary = Ngrams.fit([*texts, "some text"])
    together = vocabulary.vectors(texts).toarray()
    assert len(together) == len(texts)
    for text, row in zip(texts, together, strict=True):
        np.testing.assert_array_equal(vocabulary.vectors([text]).toarray()[0], row)


def test_a_large_pool_works_out_its_ngrams_only_when_read(monkeypatch):
    held = featurize(TEXTS, LABELS, encoder="none")[1]
    monkeypatch.setattr(ngrams, "HELD_CHARACTERS", 10)
    lazy = featurize(TEXTS, LABELS, encoder="none")[1]
    assert not sparse.issparse(lazy.views[0].data)
    for rows in (np.array([3, 0]), slice(1, 4), np.array([], int)):
        np.testing.assert_array_equal(lazy.vectors(rows).toarray(), held.vectors(rows).toarray())


def test_label_words_are_found_without_a_model():
    similarity = featurize(TEXTS, LABELS, encoder="none")[1].similarity(ROWS)
    assert similarity[:4].argmax(axis=1).tolist() == [0, 1, 2, 1]
    chinese = featurize(["我想申请退款谢谢", "快递一直没有送到"], Labels(["退款问题", "快递"]), encoder="none")[1]
    assert chinese.similarity(np.arange(2)).argmax(axis=1).tolist() == [0, 1]


def test_a_description_finds_words_too_rare_for_the_vocabulary():
    texts = ["the charger caught fire", "it was smoking", *(f"order {number} is a bit late" for number in range(998))]
    labels = Labels({"H7": "a product that is smoking or on fire", "late": None})
    similarity = featurize(texts, labels, encoder="none")[1].similarity(np.arange(1000))
    assert set(np.argsort(similarity[:, 0])[-2:]) == {0, 1}


def test_empty_texts_are_set_aside_with_the_mean_vector(text_model):
    _, features = featurize(["lost card", " \n", None, "late \ud800parcel", np.nan, pd.NA], LABELS, encoder=text_model)
    assert features.set_aside == dict.fromkeys([1, 2, 4, 5], "the text is empty")
    vectors = features.views[0].vectors(np.arange(6))
    np.testing.assert_allclose(vectors[1], vectors[[0, 3]].mean(axis=0), atol=1e-6)
    assert not features.similarity(np.array([1, 2])).any()


def test_state_gives_the_same_features_without_pickle(text_model):
    featurizer, features = featurize(TEXTS, LABELS, encoder=text_model)
    np.savez(file := io.BytesIO(), **featurizer.state())
    file.seek(0)
    loaded = load_featurizer(dict(np.load(file, allow_pickle=False)))
    again = loaded.transform(TEXTS)
    np.testing.assert_array_equal(again.vectors(ROWS).toarray(), features.vectors(ROWS).toarray())
    np.testing.assert_array_equal(again.similarity(ROWS), features.similarity(ROWS))
    assert len(loaded.transform([])) == 0
    assert loaded.transform([""]).set_aside == {0: "the text is empty"}


def test_a_label_edit_keeps_the_views_and_equals_a_fresh_start(text_model):
    featurizer, features = featurize(TEXTS, LABELS, encoder=text_model)
    edited = Labels({"Refund": "money back", "slow": None})
    _, after = featurizer.relabel(features, edited)
    assert after.views is features.views
    fresh = featurize(TEXTS, edited, encoder=text_model)[1].similarity(ROWS)
    np.testing.assert_array_equal(after.similarity(ROWS), fresh)
    np.testing.assert_array_equal(load_featurizer(featurizer.state(), edited).transform(TEXTS).similarity(ROWS), fresh)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("card_lost", "card lost"),
        ("cardLost", "card Lost"),
        ("card-lost", "card lost"),
        ("DNADamage", "DNA Damage"),
        ("iPhone", "iPhone"),
        ("v1.2", "v1.2"),
        ("_", "_"),
    ],
)
def test_names_become_words(name, words):
    assert humanise(name) == words


def test_a_label_is_read_with_the_names_above_it():
    labels = Labels({"Money": None, "late_refund": "slow", "Money/Fee": None, "/": None}, {"late_refund": "Money"})
    assert label_phrases(labels)[1:] == [("late refund", "Money", "slow"), ("Fee", "Money", ""), ("/", "", "")]


ENGLISH = "I lost my card at the station and would like to have a new one"


@pytest.mark.parametrize(
    "other",
    [
        "我的卡在车站丢了",
        "Ich habe meine Karte am Bahnhof verloren und was ich will ist eine neue",
        "Ik ben mijn kaart kwijt op het station en we willen graag een nieuwe, is dat mogelijk",
        "He perdido mi tarjeta en la estación y no sé a quién pedir una nueva",
    ],
)
def test_a_pool_with_a_fifth_in_another_language_is_not_english(other):
    phrases = label_phrases(LABELS)
    assert is_english([ENGLISH] * 10, phrases)
    assert not is_english([ENGLISH] * 8 + [other] * 2, phrases)


def test_the_default_follows_language_length_and_size():
    choose, phrases = sources.default_text_encoders, label_phrases(LABELS)
    assert choose([ENGLISH], phrases) == (sources.ENGLISH, sources.MULTILINGUAL)
    assert choose([ENGLISH * 10], phrases) == choose([ENGLISH] * 50_000, phrases)
    assert choose([ENGLISH * 10], phrases) == (sources.ENGLISH, sources.ENGLISH_TOPICS)
    assert choose([ENGLISH], label_phrases(Labels(["退款"]))) == (sources.MULTILINGUAL,)
    assert choose(["我的卡在车站丢了"] * 100_000, phrases) == (sources.MULTILINGUAL_SMALL,)


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ("one text", "must be a list"),
        ([], "no items"),
        (["", None], "None of the items can be read"),
        (["fine", "x" * (limits.TEXT_CHARACTERS + 1)], "row 1: 2,000,001 is past the limit"),
        (["fine", b"bytes"], "hold a bytes"),
    ],
)
def test_bad_texts_are_refused(items, message):
    with pytest.raises(FewaskError, match=message):
        featurize(items, LABELS, encoder="none")


def test_the_default_encoder_matches_chinese_texts_with_english_labels(hub_model):
    hub_model(sources.MULTILINGUAL)
    texts = ["我的银行卡不见了", "请把钱退给我", "包裹到现在还没送到"]
    assert featurize(texts, LABELS)[1].similarity(np.arange(3)).argmax(axis=1).tolist() == [0, 1, 2]
