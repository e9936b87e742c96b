import string

import numpy as np
import pytest
from PIL import Image


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FEWASK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def letter_tokenizer():
    from transformers import BertTokenizer

    signs = string.ascii_lowercase + string.digits
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *signs, *(f"##{sign}" for sign in signs)]
    return BertTokenizer(vocab={token: number for number, token in enumerate(vocabulary)})


def saved_network(folder, kind, **settings):
    import torch
    from transformers import AutoConfig, AutoModel

    torch.manual_seed(0)
    AutoModel.from_config(AutoConfig.for_model(kind, **settings)).save_pretrained(folder)
    return folder


SMALL = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
PIXELS = '{"size": {"height": 16, "width": 16}, "image_mean": [0.5, 0.5, 0.5], "image_std": [0.5, 0.5, 0.5]}'


@pytest.fixture(scope="session")
def text_model(tmp_path_factory):
    """The folder of a tiny BERT with random weights, which reads one letter a token."""
    folder = saved_network(tmp_path_factory.mktemp("text"), "bert", vocab_size=80, **SMALL)
    letter_tokenizer().save_pretrained(folder)
    return folder


@pytest.fixture(scope="session", params=["vit", "resnet", "clip"])
def any_image_model(request, tmp_path_factory):
    """An architecture's name, and the folder of a tiny model of it."""
    vision = SMALL | {"image_size": 16, "patch_size": 8}
    text = SMALL | {"vocab_size": 80, "eos_token_id": 3, "bos_token_id": 2, "max_position_embeddings": 32}
    settings = {
        "vit": vision,
        "resnet": {"hidden_sizes": [32], "depths": [1], "embedding_size": 8},
        "clip": {"vision_config": vision, "text_config": text, "projection_dim": 32},
    }
    folder = saved_network(tmp_path_factory.mktemp("image"), request.param, **settings[request.param])
    (folder / "preprocessor_config.json").write_text(PIXELS)
    if request.param == "clip":
        letter_tokenizer().save_pretrained(folder)
    return request.param, folder


@pytest.fixture
def photos(tmp_path):
    """Six small files of random pixels."""
    paths = [tmp_path / f"{number}.png" for number in range(6)]
    for number, path in enumerate(paths):
        Image.fromarray(np.random.default_rng(number).integers(0, 255, (20, 30, 3), np.uint8)).save(path)
    return paths


@pytest.fixture
def hub_model():
    """A function that fetches a model by name, and skips the test if it cannot be had."""
    from fewask.core.errors import FewaskError
    from fewask.features.hub import model_folder

    def fetch(name):
        try:
            model_folder(name)
        except FewaskError:
            pytest.skip(f"the model {name} cannot be downloaded here")
        return name

    return fetch
