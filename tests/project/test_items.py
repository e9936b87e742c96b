"""Items of each kind: kept as given, added to, set aside and erased."""

import datetime
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import sparse

import fewask
from fewask import FewaskError, Project
from fewask.features.cache import open_cache, text_key
from fewask.store import blocks

QUICK = {"strategy": "random", "learner": "logistic", "device": "cpu"}
NUMBERS = np.random.default_rng(0).normal(size=(9, 4))
FRAME = pd.DataFrame(
    {
        "count": [2**60 + i for i in range(9)],
        "size": [1.5, np.nan, *range(7)],
        "zip": pd.Categorical([1, 2, 3] * 3),
        "when": pd.date_range("2020-01-01", periods=9, tz="Asia/Tokyo"),
        "maybe": pd.array([True, None, False] * 3),
        "mixed": [1, "two", 3.5] * 3,
        "note": [f"note number {i} says 你好" for i in range(9)],
    }
)
POOLS = {
    "array": NUMBERS.astype(np.float32),
    "sparse": sparse.csr_array(NUMBERS.clip(0)),
    "frame": FRAME,
    "texts": [f" text\0 {i} \udc80 é 😀\n" for i in range(9)],
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 4)


def assert_same(found, expected):
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(found, expected.reset_index(drop=True), check_categorical=False)
    elif sparse.issparse(expected):
        np.testing.assert_array_equal(found.toarray(), expected.toarray(), strict=True)
    else:
        assert type(found) is type(expected) and np.array_equal(found, expected)


def take(items, rows):
    return (
        items.iloc[rows]
        if hasattr(items, "iloc")
        else items[rows]
        if hasattr(items, "shape")
        else [items[r] for r in rows]
    )


@pytest.mark.parametrize("kind", POOLS)
def test_items_come_back_as_given_and_can_be_added_to_and_erased(start, kind):
    items = POOLS[kind]
    project = start(items=take(items, list(range(6))), encoder="none")
    project.tell(5, "a")
    assert project.add_items(take(items, [6, 7, 8]), known=[[0, 1, np.nan]] * 3) == range(6, 9)
    assert project.pool.kind == kind and len(project) == 9
    assert_same(project.pool.items(), items)
    assert_same(project.pool.items([8, 0, 5, 0]), take(items, [8, 0, 5, 0]))
    assert project.predict()[[5, 8], 0].tolist() == [True, False]
    project.erase([2, 5])
    assert_same(project.pool.items([0, 1, 3, 4, 6]), take(items, [0, 1, 3, 4, 6]))
    assert {question.item for question in project.ask(999, fill=True)} == {0, 1, 3, 4, 6, 7, 8}
    assert np.concatenate(list(project.pool.batches(4))).tolist() == [0, 1, 3, 4, 6, 7, 8]
    assert np.isnan(project.known([5])).all() and project.summary()["items"] == 7
    with pytest.raises(FewaskError, match="Item 5 was erased"):
        project.tell(5, "a")


def test_erasing_leaves_the_callers_own_array_alone(start):
    items = NUMBERS.copy()
    start(items=items).erase(0)
    np.testing.assert_array_equal(items, NUMBERS)


@pytest.mark.parametrize("kind", POOLS)
def test_a_copy_elsewhere_and_a_saved_model_predict_alike(tmp_path, kind):
    items = POOLS[kind]
    with Project(items, ["a", "b"], parents={"b": "a"}, encoder="none", device="cpu", path=tmp_path / "p") as project:
        for item in range(6):
            project.tell(item, {"a": item > 1, "b": item > 3})
        expected, decided = project.predict_proba(items), project.predict(items)
        project.save_model(tmp_path / "model", notes={"id": "ticket"})
    (tmp_path / "elsewhere").mkdir()
    with Project.open(shutil.move(tmp_path / "p", tmp_path / "elsewhere" / "q ?#é"), device="cpu") as copy:
        np.testing.assert_allclose(copy.predict_proba(items), expected, atol=1e-6)
    shutil.rmtree(tmp_path / "elsewhere")
    model = fewask.load_model(tmp_path / "model", device="cpu")
    np.testing.assert_allclose(model.predict_proba(items), expected, atol=1e-5)
    np.testing.assert_array_equal(model.predict(items), decided)
    assert (model.labels.names, model.kind, model.notes) == (("a", "b"), kind, {"id": "ticket"})


def test_a_saved_model_replaces_only_a_saved_model_and_a_damaged_one_is_refused(start, tmp_path):
    project, path = start(), tmp_path / "model"
    path.write_text("mine")
    with pytest.raises(FewaskError, match="is no saved model, so it is kept"):
        project.save_model(path)
    assert path.read_text() == "mine"
    path.unlink()
    project.save_model(path)
    project.save_model(path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(FewaskError, match="damaged"):
        fewask.load_model(path)


def test_ids_stay_as_typed_and_each_answer_lands_on_its_id(start):
    ids = ["10", "3", "007", "7", "1e5", "NA", " x", "é"]
    project = start(["a"], NUMBERS[:8], ids=ids)
    told = {}
    while questions := project.ask(5):
        (id,) = project.pool.ids([questions[0].item])
        told[id] = len(id) > 1
        project.tell(project.pool.position(id), {"a": told[id]})
    assert project.pool.ids() == ids and project.known()[:, 0].tolist() == [told[id] for id in ids]
    assert project.pool.positions(["07", "x", 7, "100000.0"]) == [None, None, 3, None]
    assert start().pool.positions(["3", "03", "12", "-1", "²"]) == [3, None, None, None, None]


def test_own_columns_are_kept_and_new_items_may_bring_others(start):
    columns = pd.DataFrame({"n": [2**60 + 1, 2], "day": [datetime.date(2020, 1, 2), None], "tags": [["x"], {"k": 1}]})
    project = start(items=NUMBERS[:2], columns=columns)
    assert_same(project.pool.columns(), columns)
    project.add_items(NUMBERS[:1])
    project.add_items(NUMBERS[:1], columns={"late": ["z"]})
    found = project.pool.columns()
    assert list(found) == list(project.pool.columns([0])) == ["n", "day", "tags", "late"]
    assert found["n"][0] == 2**60 + 1 and found["late"][3] == "z" and found.iloc[2].isna().all()


def test_own_embeddings_are_kept(start):
    project = start(items=["one", "two", "three"], embeddings=NUMBERS[:3])
    with pytest.raises(FewaskError, match="embeddings have 4 numbers an item, but these have 0"):
        project.add_items(["four"])
    project.add_items(["four"], embeddings=NUMBERS[3:4])
    assert project.predict().shape == (4, 3)
    np.testing.assert_array_equal(project.pool.embeddings(), NUMBERS[:4])


@pytest.mark.parametrize(
    ("items", "ids", "message"),
    [
        (FRAME[:1], ["0"], "already has an item with the id '0'"),
        (FRAME[:1], None, "Give ids for the new ones too"),
        (FRAME[:1].drop(columns="size"), ["new"], "lack the pool's column 'size'"),
        (FRAME[:1].assign(size="big"), ["new"], "column 'size' holds big"),
        (NUMBERS[:1], ["new"], "given as a DataFrame, but these items as an array"),
    ],
)
def test_items_that_do_not_fit_are_refused(start, items, ids, message):
    project = start(items=FRAME, ids=range(9), encoder="none")
    with pytest.raises(FewaskError, match=message):
        project.add_items(items, ids=ids)
    assert len(project) == len(project.pool.items()) == 9 and project.revision == 0


def test_empty_texts_are_named_and_never_asked(start):
    project = start(items=["late parcel", " ", None, "refund me"], encoder="none")
    project.add_items(["", "charged twice"])
    assert project.pool.set_aside == dict.fromkeys([1, 2, 4], "the text is empty")
    assert {question.item for question in project.ask(999, fill=True)} == {0, 3, 5}
    assert project.summary()["open_cells"] == 9


@pytest.mark.parametrize("kind", ["texts", "frame", "category"])
def test_nothing_of_an_erased_item_is_left_on_the_disk(tmp_path, kind):
    texts = [f"ticket {i} about a parcel" for i in range(9)]
    texts[5] = "SECRET-text of some length"
    table = pd.DataFrame({"body": texts, "town": pd.Categorical(["x", "y"] * 2 + ["SECRET-town"] * 2 + ["x"] * 3)})
    erased = [4, 5] if kind == "category" else [5]
    items = {"texts": texts, "frame": table[["body"]], "category": table}[kind]
    ids, columns = [f"SECRET-{i}" if i == 5 else str(i) for i in range(9)], {"mail": texts, "mixed": [1, *texts[1:]]}
    with open_cache() as cache:
        cache.write("model", [(text_key(text), np.ones((1, 2))) for text in texts[5:7]])
    project = Project(items, ["a"], ids=ids, columns=columns, encoder="none", path=tmp_path / "p", **QUICK)
    with project, Project.open(project.path) as other:
        project.tell(5, "a", why="SECRET-why", extra={"note": "SECRET-note"}, key="SECRET-key")
        project.tell(6, "a")
        project.predict()
        assert b"SECRET" in b"".join(path.read_bytes() for path in tmp_path.glob("p*"))
        project.erase(erased)
        assert b"secret" not in b"".join(path.read_bytes() for path in tmp_path.glob("p*")).lower()
        assert other.answers.count == 1 and other.pool.ids([5, 6]) == ["", "6"] and other.pool.erased == set(erased)
    with open_cache() as cache:
        assert [key for key, _ in cache.read("model", [text_key(text) for text in texts])] == [text_key(texts[6])]


@pytest.fixture
def photos(tmp_path):
    paths = [tmp_path / "home" / "photos" / folder / f"{i}.png" for i, folder in enumerate("aab")]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4)).save(path)
    return paths


@pytest.mark.parametrize("framed", [False, True])
def test_images_move_with_the_project_or_are_pointed_at(tmp_path, photos, framed):
    def paths(project):
        return list(project.pool.items()["photo"] if framed else project.pool.items())

    items = pd.DataFrame({"photo": map(str, photos), "n": [1, 2, 3]}) if framed else photos
    Project(items, ["a"], embeddings=NUMBERS[:3], path=tmp_path / "home" / "p", **QUICK).close()
    (tmp_path / "home").rename(tmp_path / "moved")
    with Project.open(tmp_path / "moved" / "p") as project:
        assert paths(project) == [tmp_path / "moved" / path.relative_to(tmp_path / "home") for path in photos]
    (tmp_path / "moved" / "photos").rename(tmp_path / "pictures")
    with Project.open(tmp_path / "moved" / "p", device="cpu") as project:
        assert project.tell(0, "a")
        with pytest.raises(FewaskError, match=r"The images of .* are not in .*relocate"):
            project.ask(5)
        with pytest.raises(FewaskError, match=r"holds none of the project's images, such as a/0\.png"):
            project.pool.relocate(tmp_path)
        project.pool.relocate(tmp_path / "pictures")
        project.erase(0)
        assert project.ask(5) and paths(project)[0] is None and paths(project)[2].is_file()


def test_fractions_added_to_whole_numbers_stay_fractions(start):
    project = start(items=np.arange(12).reshape(6, 2))
    project.add_items([[0.5, np.nan]])
    np.testing.assert_array_equal(project.pool.items([5, 6]), [[10, 11], [0.5, np.nan]])
