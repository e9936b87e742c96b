import os
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import sparse

import fewask
from fewask import FewaskError, Project
from fewask.core import limits
from fewask.workflows import unpacking
from fewask.workflows.starting import add_items

LABELS = ["a", "b"]


def taught(project):
    for item in range(40):
        project.tell(item, {"a": item % 4 == 0, "b": item % 4 == 1})
    return project


def pool_of(kind, numbers, text_columns):
    frame = pd.DataFrame({"x": numbers[:90, 0], "kind": list("uvw") * 30, "text": text_columns["text"]})
    counts = sparse.random_array((90, 50), density=0.1, rng=0, format="csr")
    return {"array": numbers, "sparse": counts, "texts": text_columns["text"], "frame": frame}[kind]


@pytest.mark.parametrize("kind", ["array", "sparse", "texts", "frame"])
def test_a_pool_read_by_the_block_acts_as_one_in_memory(
    kind, numbers, text_columns, tmp_path, all_is_large, small_blocks
):
    items = pool_of(kind, numbers, text_columns)
    prior = np.random.default_rng(1).random((len(text_columns["id"]) if kind != "array" else 600, 2))
    held = taught(Project(items, LABELS, encoder="none", prior=prior))
    taught(Project(items, LABELS, encoder="none", prior=prior, path=tmp_path / "p")).close()
    with Project.open(tmp_path / "p") as read:
        assert read.pool.is_large
        assert read.ask(30) == held.ask(30)
        np.testing.assert_allclose(read.predict_proba(), held.predict_proba(), atol=1e-5)
        rows = [70, 3, 70, 51]
        np.testing.assert_allclose(read.predict_proba(rows=rows), held.predict_proba()[rows], atol=1e-5)
        read.add_label("c")
        assert read.predict().shape == (len(held), 3)


def test_a_reopened_large_pool_is_not_loaded_whole(tmp_path, monkeypatch):
    items = np.random.default_rng(0).random((400_000, 32), np.float32)
    monkeypatch.setattr(limits, "LARGE_BYTES", items.nbytes)
    taught(Project(items, LABELS, learner="logistic", strategy="random", path=tmp_path / "p")).close()
    tracemalloc.start()
    with Project.open(tmp_path / "p") as project:
        project.predict(rows=np.arange(0, 400_000, 1000))
        peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < items.nbytes / 3


@pytest.fixture
def mapped(numbers, tmp_path, all_is_large):
    (tmp_path / "home").mkdir()
    np.save(tmp_path / "home/x.npy", numbers)
    taught(Project(np.load(tmp_path / "home/x.npy", mmap_mode="r"), LABELS, path=tmp_path / "home/p")).close()
    return tmp_path / "home"


def test_a_memory_map_stays_outside_and_moves_with_the_project(mapped, numbers, tmp_path):
    assert numbers[300].tobytes() not in (mapped / "p").read_bytes()
    shutil.copytree(mapped, tmp_path / "copy", copy_function=shutil.copy)
    shutil.rmtree(mapped)
    with Project.open(tmp_path / "copy/p") as project:
        np.testing.assert_array_equal(project.pool.items([5, 1]), numbers[[5, 1]])


def test_part_of_a_memory_map_is_copied(numbers, tmp_path, all_is_large):
    np.save(tmp_path / "x.npy", numbers)
    Project(np.load(tmp_path / "x.npy", mmap_mode="r")[::-1], LABELS, path=tmp_path / "p").close()
    (tmp_path / "x.npy").unlink()
    with Project.open(tmp_path / "p") as project:
        np.testing.assert_array_equal(project.pool.items(), numbers[::-1])


def test_a_changed_or_missing_file_is_refused_and_a_moved_one_found(mapped, numbers, tmp_path):
    (mapped / "x.npy").rename(tmp_path / "x.npy")
    with Project.open(mapped / "p") as project:
        assert project.summary()["answers"] == 80
        with pytest.raises(FewaskError, match=r"missing.*relocate"):
            project.ask(5)
        project.pool.relocate(tmp_path)
        assert project.ask(5)
        numbers[333, 3] += 1
        np.save(tmp_path / "x.npy", numbers)
        os.utime(tmp_path / "x.npy", (1, 1))
        with pytest.raises(FewaskError, match="has changed"):
            project.pool.items([0])


def test_erasing_leaves_the_users_file_alone_and_never_reads_the_row_again(mapped, numbers):
    with Project.open(mapped / "p") as project:
        project.erase([7])
        assert np.isnan(project.pool.items([7])).all()
        assert np.isfinite(project.predict_proba()).all()
    np.testing.assert_array_equal(np.load(mapped / "x.npy"), numbers)


def test_shards_give_what_one_file_gives(desk, write_shards, vector_columns, small_blocks):
    columns = vector_columns | {"labels": [["a"], ["b"], None, ["a", "b"]] * 10 + [None] * 559 + [["late"]]}
    write_shards(columns)
    parquet.write_table(pa.table(columns), "whole.parquet")
    for name, data in (("one", "whole.parquet"), ("many", "shards")):
        assert "600 items and 3 labels" in desk.run(f"init {name} {data}")
        desk.run(f"ask {name} --budget 30 --out {name}-asked.csv")
        desk.run(f"export {name} {name}.csv")
        desk.run(f"predict {name} {data} {name}-new.csv")
    for file in ("-asked.csv", ".csv", "-new.csv"):
        assert desk.rows(f"many{file}") == desk.rows(f"one{file}")
    assert Path("many").stat().st_size < Path("one").stat().st_size


def test_npy_shards_are_one_pool_and_more_can_be_added(desk, numbers):
    Path("x").mkdir()
    for number, part in enumerate(np.array_split(numbers, 12)):
        np.save(f"x/{number}.npy", part)
    desk.init("x")
    desk.run("add p x")
    with Project.open("p") as project:
        np.testing.assert_array_equal(project.pool.items(), np.vstack([numbers, numbers]))
    desk.run("predict p x out.parquet")
    assert pd.read_parquet("out.parquet")["item"].tolist() == list(range(600))
    np.save("x/5.npy", np.full((4, 20), np.inf))
    assert "5.npy: row 0, column 0 is infinite" in desk.refused("init q x --labels a,b")
    np.save("x/5.npy", np.zeros((4, 19)))
    assert "5.npy has 19 columns" in desk.refused("init q x --labels a,b")
    assert not Path("q").exists()


def test_texts_in_shards_are_encoded_once_and_erased_everywhere(
    tmp_path, write_shards, text_columns, text_model, monkeypatch
):
    folder = write_shards(text_columns)
    held = taught(Project(text_columns["text"], LABELS, encoder=text_model))
    monkeypatch.setenv("FEWASK_CACHE", str(tmp_path / "empty"))
    project, _ = fewask.start_project(tmp_path / "p", folder, LABELS, encoder=text_model)
    with taught(project):
        with monkeypatch.context() as patch:
            patch.setattr("fewask.features.encoders._loaded", None)
            np.testing.assert_allclose(project.predict_proba(), held.predict_proba(), atol=5e-3)
        assert project.pool.set_aside == {50: "the text is empty"}
        project.add_items(["one more parcel"], ids=["single"])
        more = write_shards({"id": list("xyz"), "text": ["late", "very late", "not here"]}, "more")
        assert add_items(project, more)[0] == range(91, 94)
        project.erase([61, 90, 92])
        assert np.isfinite(project.predict_proba()).all()
        assert project.pool.items([93, 61]) == ["not here", ""]
    kept = b"".join(file.read_bytes() for file in [tmp_path / "p", *(tmp_path / "p.pool").iterdir()])
    assert b"order 60 of" in kept
    assert b"order 61 of" not in kept
    assert b"t61" not in kept


def test_images_named_in_shards(tmp_path, write_shards, photos):
    photos[4].write_bytes(b"no image")
    folder = write_shards({"image": list(map(str, photos))})
    with fewask.start_project(tmp_path / "p", folder, LABELS, encoder="none")[0] as project:
        assert project.pool.items() == photos
        assert list(project.pool.set_aside) == [4]
        assert 4 not in {question.item for question in project.ask(100, fill=True)}


def test_a_second_init_goes_on_from_the_finished_shards(tmp_path, write_shards, vector_columns, numbers, monkeypatch):
    folder = write_shards(vector_columns)
    last = folder / "part-10.parquet"
    good = parquet.read_table(last)
    parquet.write_table(good.drop_columns("vector"), last)
    with pytest.raises(FewaskError, match=r"part-10\.parquet lacks the column 'vector'"):
        fewask.start_project(tmp_path / "p", folder, LABELS)
    assert not (tmp_path / "p").exists()
    parquet.write_table(good, last)
    read, take_in = [], unpacking.take_in
    monkeypatch.setattr(unpacking, "take_in", lambda path, *a, **k: read.append(path.name) or take_in(path, *a, **k))
    with fewask.start_project(tmp_path / "p", folder, LABELS)[0] as project:
        np.testing.assert_array_equal(project.pool.items(), numbers)
        assert project.pool.position("k599") == 599
    assert set(read) == {last.name}


def test_an_id_in_two_shards_is_refused(desk, write_shards, vector_columns):
    vector_columns["id"][-1] = "k3"
    write_shards(vector_columns)
    assert "'k3'" in desk.refused("init p shards --labels a,b")
    assert not Path("p").exists()


def test_a_folder_of_labels_keeps_finished_shards_until_the_model_moves(desk, numbers, small_blocks):
    taught(Project(numbers, LABELS, path="p")).close()
    desk.run("export p whole.parquet")
    desk.run("export p out/")
    shards = sorted(Path("out").glob("part-*"))
    pd.testing.assert_frame_equal(pd.read_parquet("out"), pd.read_parquet("whole.parquet"))
    shards[3].unlink()
    for shard in shards[:3]:
        os.utime(shard, (1, 1))
    desk.run("export p out")
    assert [shard.stat().st_mtime == 1 for shard in shards[:4]] == [True, True, True, False]
    desk.tell("100,a,yes")
    desk.run("export p out")
    assert shards[0].stat().st_mtime > 1
    assert pd.read_parquet("out")["a"][100] == 1


def test_a_folder_with_other_files_is_never_written_into(desk, write_shards, vector_columns):
    folder = write_shards(vector_columns)
    shutil.copytree(folder, "other")
    desk.init("shards")
    assert "is kept" in desk.refused("export p shards")
    assert "is kept" in desk.refused("export p other")
    assert len(list(Path("other").iterdir())) == 4


@pytest.mark.parametrize(
    "command",
    [
        "init q t.csv --labels a",
        "add p t.csv",
        "ask p --out q.csv",
        "answer p",
        "label p --no-browser",
        "export p o.csv",
        "save p m",
        "predict p t.csv o.csv",
        "simulate t.csv",
        "train t.csv",
        "compare t.csv --out c",
        "demo",
        "status p --fresh",
    ],
)
def test_a_device_that_is_absent_is_refused(desk, command):
    desk.write("t.csv", "x,a\n1,0\n")
    assert "finds no device 'cuda:99'" in desk.refused(f"{command} --device cuda:99")
