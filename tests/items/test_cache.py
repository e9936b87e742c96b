import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.features import cache, encoders, hub
from fewask.features.cache import cache_file, open_cache, text_key
from fewask.features.encoders import Encoder
from fewask.features.featurize import featurize
from fewask.features.text_model import TextModel

TEXTS = [f"text number {number}" for number in range(40)]
LABELS = Labels(["a", "b"])


def python(code, *arguments, **variables):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.PIPE, text=True)


@pytest.fixture
def encoded(monkeypatch):
    """The texts that reach a model."""
    seen, encode = [], TextModel.encode
    monkeypatch.setattr(TextModel, "encode", lambda model, texts, prompt: seen.extend(texts) or encode(model, texts))
    return seen


def test_each_distinct_text_is_encoded_once(text_model, encoded):
    first = Encoder(str(text_model)).texts(TEXTS[:30] * 2)
    second = Encoder(str(text_model)).texts(TEXTS[::-1])
    assert sorted(encoded) == sorted(TEXTS)
    np.testing.assert_array_equal(first[30:], second[::-1][:30])


def test_an_interrupted_run_goes_on_where_it_stopped(text_model, encoded, monkeypatch):
    monkeypatch.setitem(encoders.STEP_CHARACTERS, "cpu", 200)
    write = cache.Cache.write

    def interrupted(*arguments):
        write(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(cache.Cache, "write", interrupted)
        Encoder(str(text_model), "cpu").texts(TEXTS)
    assert 0 < len(encoded) < len(TEXTS)
    Encoder(str(text_model), "cpu").texts(TEXTS)
    assert sorted(encoded) == sorted(TEXTS)


def test_writers_in_several_processes_lose_nothing_when_killed():
    code = """
import itertools, numpy as np
from fewask.features.cache import open_cache, text_key
with open_cache() as cache:
    for n in itertools.count():
        cache.write("m", [(text_key(str(n)), np.full((3, 700), n))])
        print(n, flush=True)
"""
    writers = [python(code) for _ in range(3)]
    for writer in writers:
        with writer:
            confirmed = [int(writer.stdout.readline()) for _ in range(20)]
            writer.kill()
    with open_cache() as opened:
        stored = dict(opened.read("m", [text_key(str(n)) for n in confirmed]))
    assert all((stored[text_key(str(n))] == n).all() for n in confirmed)


def test_a_cached_pool_imports_no_model_library(text_model):
    featurize(["one", "", "two"], LABELS, encoder=text_model)
    code = """
import sys
from fewask.core.labels import Labels
from fewask.features.featurize import featurize
featurize(["one", "", "two"], Labels(["a", "b"]), encoder=sys.argv[1])
print(sorted({"torch", "transformers", "huggingface_hub"} & set(sys.modules)))
"""
    assert python(code, text_model).communicate()[0] == "[]\n"


def test_a_broken_image_does_not_make_a_cached_pool_load_the_model(any_image_model, photos, monkeypatch):
    photos[0].write_text("broken")
    featurize(photos, LABELS, encoder=any_image_model[1])
    monkeypatch.delattr(encoders, "_loaded")
    assert list(featurize(photos, LABELS, encoder=any_image_model[1])[1].set_aside) == [0]


@pytest.mark.parametrize("settled", [0, cache.SETTLED_NANOSECONDS])
def test_an_image_is_known_by_its_content_not_its_name(photos, monkeypatch, settled):
    monkeypatch.setattr(cache, "SETTLED_NANOSECONDS", settled)
    before, _ = Encoder("none").images(photos)
    shutil.copy2(photos[1], photos[0].with_suffix(".new")).replace(photos[0])
    np.testing.assert_array_equal(Encoder("none").images(photos)[0], before[[1, 1, 2, 3, 4, 5]])


def test_new_weights_in_a_folder_are_not_served_old_vectors(text_model, tmp_path):
    folder = shutil.copytree(text_model, tmp_path / "model")
    before = Encoder(str(folder)).texts(TEXTS)
    weights = {name: weight.flip(0) for name, weight in load_file(text_model / "model.safetensors").items()}
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    assert not np.allclose(Encoder(str(folder)).texts(TEXTS), before, atol=0.01)


def test_a_forgotten_item_leaves_no_trace_in_the_file(text_model, photos):
    texts, (images, _) = Encoder(str(text_model)).texts(TEXTS), Encoder("none").images(photos)
    traces = [text_key(TEXTS[0]), *(vector[:16].astype("<f2").tobytes() for vector in (texts[0], images[0]))]
    assert all(trace in cache_file().read_bytes() for trace in traces)
    photos[0].unlink()
    with open_cache() as opened:
        opened.forget(TEXTS[:1], photos[:1])
    content = cache_file().read_bytes()
    assert not any(trace in content for trace in traces)
    assert text_key(TEXTS[1]) in content
    assert TEXTS[1].encode() not in content


def test_a_damaged_or_unwritable_cache_is_named_with_the_mend(cache_folder, photos, monkeypatch):
    cache_folder.mkdir()
    cache_file().write_text("no database " * 100)
    with pytest.raises(FewaskError, match="delete it if it is damaged"):
        Encoder("none").images(photos)
    monkeypatch.setenv("FEWASK_CACHE", str(photos[0] / "inside"))
    with pytest.raises(FewaskError, match="set FEWASK_CACHE to a writable folder"):
        Encoder("none").images(photos)


def test_offline_with_no_model_names_the_way_to_go_on(tmp_path):
    code = """
from fewask.core.labels import Labels
from fewask.features.featurize import featurize
try:
    featurize(["some text"], Labels(["a"]))
except ValueError as error:
    print(error)
"""
    message = python(code, HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path / "hub")).communicate()[0]
    assert "could not be downloaded" in message
    assert "the encoder 'none' to go on without a model" in message


def test_pickled_partial_and_self_coded_models_are_refused(text_model, tmp_path, photos):
    pickled, partial, coded = (shutil.copytree(text_model, tmp_path / name) for name in ("pickled", "partial", "coded"))
    weights = load_file(text_model / "model.safetensors")
    torch.save(weights, pickled / "pytorch_model.bin")
    (pickled / "model.safetensors").unlink()
    save_file(dict(list(weights.items())[1:]), partial / "model.safetensors", {"format": "pt"})
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (coded / "config.json").write_text(json.dumps(own))
    (coded / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for folder in (pickled, partial, coded):
        with pytest.raises(FewaskError, match="cannot encode texts"):
            featurize(TEXTS, LABELS, encoder=folder)
    assert not (tmp_path / "ran").exists()
    with pytest.raises(FewaskError, match="cannot encode images"):
        featurize(photos, LABELS, encoder=text_model)
    with pytest.raises(FewaskError, match="does not exist"):
        featurize(TEXTS, LABELS, encoder=tmp_path / "nowhere")


@pytest.mark.parametrize(
    ("hardware", "agreement", "dtype"),
    [(True, 0.9, torch.bfloat16), (True, 1.1, torch.float32), (False, 0.9, torch.float32)],
)
def test_low_precision_needs_the_hardware_and_agreement(text_model, monkeypatch, hardware, agreement, dtype):
    monkeypatch.setattr(hub, "has_bfloat16", lambda device: hardware)
    monkeypatch.setattr(hub, "AGREEMENT", agreement)
    assert TextModel(text_model, torch.device("cpu")).network.dtype == dtype
