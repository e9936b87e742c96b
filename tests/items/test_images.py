import tracemalloc

import numpy as np
import pytest
from PIL import Image

from fewask.core import limits
from fewask.core.errors import FewaskError
from fewask.core.labels import Labels
from fewask.features import encoders, pixels, sources
from fewask.features.encoders import Encoder
from fewask.features.featurize import featurize, load_featurizer
from fewask.features.pixels import read_square

LABELS = Labels(["red", "blue"])
ROWS = np.arange(6)


def test_image_models_give_a_view_and_those_that_read_text_a_similarity(any_image_model, photos):
    kind, folder = any_image_model
    featurizer, features = featurize(photos, LABELS, encoder=folder)
    vectors = features.vectors(ROWS)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=2e-3)
    assert len(np.unique(vectors, axis=0)) == 6
    assert features.similarity(ROWS).shape == (6, 2) if kind == "clip" else features.similarity is None
    backwards = load_featurizer(featurizer.state()).transform([str(path) for path in photos[::-1]])
    np.testing.assert_array_equal(backwards.vectors(ROWS), vectors[::-1])


def test_unreadable_images_are_named_and_the_rest_go_on(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "IMAGE_PIXELS", 1000)
    photos[0].write_text("not a picture")
    photos[2].write_bytes(photos[2].read_bytes()[:300])
    Image.new("RGB", (40, 40)).save(photos[3])
    _, features = featurize([*photos, tmp_path / "gone.jpg", tmp_path, None], LABELS, encoder="none")
    reasons = {0: "no image in a known format", 2: "truncated", 3: "limit of 1,000 pixels", 6: "gone.jpg is missing"}
    reasons |= {7: "is no file", 8: "no image is given"}
    assert features.set_aside.keys() == reasons.keys()
    assert all(reason in features.set_aside[row] for row, reason in reasons.items())
    lengths = np.linalg.norm(features.vectors(np.arange(9)), axis=1)
    np.testing.assert_allclose(lengths, [0, 1, 0, 0, 1, 1, 0, 0, 0], atol=1e-5)


def test_a_pool_with_no_readable_image_is_refused(tmp_path):
    with pytest.raises(FewaskError, match=r"None of the items can be read: .*a\.jpg is missing"):
        featurize([tmp_path / "a.jpg"], LABELS)


def test_a_photo_is_turned_as_its_exif_says(tmp_path):
    upright = Image.new("RGB", (64, 128), "white")
    upright.paste("black", (0, 0, 64, 64))
    exif = Image.Exif()
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save(tmp_path / "phone.jpg", exif=exif)
    square = read_square(tmp_path / "phone.jpg", 8)
    assert square[:3].max() < 20
    assert square[5:].min() > 235


@pytest.mark.parametrize(
    ("mode", "paper", "ink", "suffix"),
    [
        ("RGBA", (0, 0, 0, 0), (0, 0, 0, 255), "png"),
        ("LA", (0, 0), (0, 255), "png"),
        ("I;16", 60_000, 1000, "png"),
        ("F", 0.9, 0.1, "tiff"),
        ("CMYK", (0, 0, 0, 0), (0, 0, 0, 255), "jpg"),
        ("1", 1, 0, "bmp"),
        ("L", 255, 0, "gif"),
        ("RGB", "white", "black", "webp"),
    ],
)
def test_dark_on_light_is_read_alike_in_every_mode(tmp_path, mode, paper, ink, suffix):
    image = Image.new(mode, (32, 32), paper)
    image.paste(Image.new(mode, (16, 32), ink))
    image.save(tmp_path / f"image.{suffix}")
    square = read_square(tmp_path / f"image.{suffix}", 8)
    assert square[:, :3].max() < 20
    assert square[:, 5:].min() > 235


def test_two_thousand_large_images_take_no_more_memory_than_their_vectors(tmp_path):
    Image.new("RGB", (1600, 1200), "red").save(tmp_path / "large.jpg")
    content = (tmp_path / "large.jpg").read_bytes()
    paths = [tmp_path / f"{number}.jpg" for number in range(2000)]
    for path in paths:
        path.write_bytes(content + path.name.encode())
    tracemalloc.start()
    _, features = featurize(paths, LABELS, encoder="none")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(features) == 2000
    assert peak < 3 * features.views[0].data.nbytes


def test_a_file_rewritten_during_the_run_does_not_spoil_the_cache(photos, monkeypatch):
    before = photos[1].read_bytes()

    def rewriting(*arguments):
        photos[1].write_bytes(photos[0].read_bytes())
        return pixels.read_squares(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(encoders, "read_squares", rewriting)
        assert "changed while it was read" in Encoder("none").images(photos)[1][1]
    photos[1].write_bytes(before)
    vectors, failed = Encoder("none").images(photos)
    assert not failed
    assert not np.array_equal(vectors[0], vectors[1])


def test_the_default_encoder_reads_label_names(hub_model, tmp_path):
    hub_model(sources.IMAGES)
    paths = [tmp_path / "0.png", tmp_path / "1.png"]
    for path, colour in zip(paths, LABELS.names, strict=True):
        Image.new("RGB", (64, 64), colour).save(path)
    assert featurize(paths, LABELS)[1].similarity(np.arange(2)).argmax(axis=1).tolist() == [0, 1]
    assert featurize(paths, Labels(["红色", "蓝色"]))[1].similarity is None
