import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from fewask import FewaskError, Labels, Project
from fewask.features.views import Features, View
from fewask.learners.modules import ModuleLearner
from fewask.learners.pictures import Pictures
from fewask.learners.registry import make_learner
from fewask.learners.vision import lenet5, resnet18

CLASSES = Labels(["across", "down"], single=True)


def stripes(count, side):
    """Noisy pictures with a bright row or a bright column, and which."""
    rng = np.random.default_rng(0)
    pictures, classes = rng.integers(60, size=(count, side, side)).astype(np.uint8), np.arange(count) % 2
    for picture, down in zip(pictures, classes, strict=True):
        (picture.T if down else picture)[rng.integers(1, side - 1)] = 255
    return pictures, classes


def test_the_networks_have_their_published_sizes():
    assert sum(part.numel() for part in lenet5((1, 28, 28), 10).parameters()) == 61_706
    with torch.device("meta"):
        assert sum(part.numel() for part in resnet18((3, 224, 224), 1000).parameters()) == 11_689_512


@pytest.mark.parametrize(("spec", "side"), [("lenet(steps=80, batch=16)", 28), ("resnet(steps=25, batch=8)", 8)])
def test_the_ready_made_networks_train(spec, side, started):
    pictures, classes = stripes(100, side)
    learner, features = started(spec, pictures.reshape(100, -1), CLASSES)
    model = learner.fit(np.arange(60), np.eye(2, dtype=np.float32)[classes[:60]])
    assert (model.proba(features, np.arange(60, 100)).argmax(axis=1) == classes[60:]).mean() > 0.85
    assert model.embed(features, np.arange(3)).shape == (3, 84 if "lenet" in spec else 512)


def test_rows_arrays_and_files_give_the_same_pixels(tmp_path):
    pictures, _ = stripes(4, 8)
    paths = [tmp_path / f"{number}.png" for number in range(4)]
    for path, picture in zip(paths, pictures, strict=True):
        Image.fromarray(picture).save(path)
    flat, colour = pictures.reshape(4, -1), pictures[..., None].repeat(3, axis=3)
    read = []
    for items in (flat, pictures, list(pictures), colour, colour.transpose(0, 3, 1, 2), paths):
        features = Features((View("table", flat),), items)
        read.append(Pictures.fit(features, (1, 8, 8), 0)(features, np.arange(4)))
        torch.testing.assert_close(read[-1], read[0])
    assert (read[0].mean().item(), read[0].std().item()) == pytest.approx((0, 1), abs=0.01)


def test_a_project_on_image_arrays():
    pictures, classes = stripes(12, 28)
    project = Project(pictures, CLASSES, strategy="random", learner="lenet(steps=30)", device="cpu")
    for item in range(4):
        project.tell(item, CLASSES.names[classes[item]])
    assert np.array_equal(project.predict(pictures[:4]).argmax(axis=1), classes[:4])


def test_a_users_module_is_trained_as_a_copy_and_the_global_seed_is_left_alone(separable):
    x, _ = separable
    module = nn.Sequential(nn.Linear(6, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 3))
    weights, generator = module[0].weight.clone(), torch.get_rng_state()
    project = Project(x, list("abc"), strategy="random", learner=module, device="cpu")
    project.tell(0, {"a": True, "b": False})  # batch normalisation gets a lone item
    assert np.isfinite(project.predict_proba()).all()
    assert torch.equal(module[0].weight, weights)
    assert torch.equal(torch.get_rng_state(), generator)


def test_the_association_loss_and_the_schedule_take_effect(started, separable):
    x, y = separable
    module, probas = nn.Sequential(nn.Linear(6, 8), nn.Tanh(), nn.Linear(8, 3)), set()
    for settings in ({}, {"association": 1}, {"fall": 0.1, "fall_every": 2}, {"optimizer": "sgd"}):
        learner, features = started(ModuleLearner(module, steps=5, **settings), x, 3)
        probas.add(learner.fit(np.arange(20), y[:20]).proba(features).tobytes())
    assert len(probas) == 4


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (nn.Linear(6, 2), r"must give \(2, 3\)"),
        (nn.Linear(5, 3), "cannot take inputs"),
        (nn.Sequential(nn.Linear(6, 3), nn.Sigmoid()), "ends in Sigmoid"),
        (nn.Linear(6, 3).requires_grad_(False), "nothing to train"),
        ("lenet", "no square picture"),
    ],
)
def test_a_module_that_does_not_suit_is_refused(learner, message, started, separable):
    with pytest.raises(FewaskError, match=message):
        started(make_learner(learner), separable[0], 3)[0].fit(np.arange(9), separable[1][:9])


def test_a_word_in_place_of_true_or_false_is_refused():
    with pytest.raises(FewaskError, match="warm is 'false'"):
        make_learner("lenet(warm=false)")
