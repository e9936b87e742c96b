"""Speed, memory and quality of the text and image encoders.

speed FILE      against sentence-transformers (install it yourself) and scikit-learn's n-grams
images FOLDER   images a second
memory          the peak memory over many large photos
quality FILE    encoders by average precision, before any answer and after a few

FILE is a labelled table. It and FOLDER are under --data.
"""

import argparse
import io
import os
import resource
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import sparse

from fewask.core.labels import Labels
from fewask.features import sources
from fewask.features.cache import VARIABLE
from fewask.features.encoders import Encoder
from fewask.features.featurize import featurize
from fewask.features.ngrams import Ngrams
from fewask.features.roles import plan_roles
from fewask.formats.datasets import read_dataset


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def sample(args, count):
    data = read_dataset(args.data / args.file, args.labels, **({"text": args.text} if args.text else {}))
    return data.take(np.random.default_rng(0).permutation(len(data))[:count])


def speed(args):
    import torch
    from sentence_transformers import SentenceTransformer
    from sklearn.feature_extraction.text import TfidfVectorizer

    from fewask.features import hub

    items = sample(args, None).items
    every = list(dict.fromkeys(filter(None, plan_roles(items).joined_texts(items))))
    texts = every[: args.items]
    if args.float32:
        hub.has_bfloat16 = lambda device: False
    print(f"{len(texts)} texts of {np.mean([len(text) for text in texts]):.0f} characters, on {args.device}")
    for name in args.encoders or [sources.ENGLISH_TOPICS]:
        with tempfile.TemporaryDirectory() as os.environ[VARIABLE]:
            compare_speed(texts, Encoder(name, args.device), SentenceTransformer(name, device=args.device), torch)
    ours, _ = timed(lambda: Ngrams.fit(every).vectors(every))
    rival = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True, min_df=2)
    print(f"n-grams of {len(every)} texts: {timed(lambda: rival.fit_transform(every))[0] / ours:.1f}x scikit-learn")


def compare_speed(texts, encoder, rival, torch):
    """Both models are loaded and warm. Our time includes writing the cache and reading it back."""
    warm = [f"{text} ." for text in texts[:32]]
    encoder.texts(warm), rival.encode(warm)
    ours, vectors = timed(lambda: encoder.texts(texts))
    cached, _ = timed(lambda: encoder.texts(texts))
    theirs, exact = timed(lambda: rival.encode(texts, normalize_embeddings=True))
    cosines = (vectors * exact).sum(axis=1)
    print(f"{encoder.name}: {len(texts) / ours:.0f} texts a second, {len(texts) / cached:.0f} from the cache")
    print(f"  {theirs / ours:.2f}x sentence-transformers; cosine {np.median(cosines):.5f}, least {cosines.min():.5f}")
    if encoder._model("texts").network.dtype == torch.bfloat16:
        rival.to(torch.bfloat16).encode(warm)
        print(f"  {timed(lambda: rival.encode(texts))[0] / ours:.2f}x sentence-transformers set to bfloat16")


def images(args):
    """The model is loaded and warm. The time includes decoding the files and writing the cache."""
    paths = sorted((args.data / args.file).iterdir())[: args.items + 4]
    for name in args.encoders or [sources.IMAGES]:
        with tempfile.TemporaryDirectory() as os.environ[VARIABLE]:
            encoder = Encoder(name, args.device)
            encoder.images(paths[:4])
            print(f"{name}: {len(paths[4:]) / timed(partial(encoder.images, paths[4:]))[0]:.1f} images a second")


def memory(args):
    """Photos of 12 megapixels. Each file has its own tail, so none is served from the cache."""
    small = np.random.default_rng(0).integers(0, 255, (30, 40, 3), np.uint8)
    Image.fromarray(small).resize((4000, 3000), Image.Resampling.BICUBIC).save(photo := io.BytesIO(), "JPEG")
    with tempfile.TemporaryDirectory() as folder:
        os.environ[VARIABLE] = folder
        paths = [Path(folder, f"{number}.jpg") for number in range(args.items)]
        for path in paths:
            path.write_bytes(photo.getvalue() + path.name.encode())
        for count in (args.items // 10, args.items):
            featurize(paths[:count], Labels(["sea"]), encoder=args.encoders or "auto", device=args.device)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
            print(f"{count} photos: peak memory {peak:.0f} MB")


def quality(args):
    data = sample(args, args.items)
    rows, truth = np.arange(len(data)), np.nan_to_num(data.truth)
    print(f"{len(data)} items, {len(data.labels)} labels. Macro average precision with 0, 40 and 150 items labelled")
    for name in args.encoders or ["auto"]:
        featurizer, features = featurize(data.items, data.labels, encoder=name.split("+"), device=args.device)
        names = features.similarity(rows) if features.similarity else np.zeros_like(truth)
        names = (names - names.mean(axis=0)) / (names.std(axis=0) + 1e-9)
        names -= names.mean(axis=1, keepdims=True)
        kinds = {view.kind for view in features.views}
        parts = [[centred_kernel(view.vectors(rows)) for view in features.views if view.kind == k] for k in kinds]
        kernel = np.mean([np.mean(part, axis=0) for part in parts], axis=0)
        scores = [np.mean([probe(kernel, names, truth, size, seed) for seed in range(6)]) for size in (40, 150)]
        used = "+".join(source.encoder for source in featurizer.sources) or "none"
        print(*(f"{score:.3f}" for score in (macro_ap(truth, names), *scores)), used)


def centred_kernel(vectors):
    kernel = (vectors @ vectors.T).toarray() if sparse.issparse(vectors) else vectors @ vectors.T
    kernel = kernel - kernel.mean(axis=0) - kernel.mean(axis=1)[:, None] + kernel.mean()
    return kernel / kernel.diagonal().mean()


def probe(kernel, names, truth, size, seed):
    """Kernel ridge regression on some random items, on top of one weight for the similarity to label names."""
    seen, rest = np.split(np.random.default_rng(seed).permutation(len(truth)), [size])
    target = truth[seen] - truth[seen].mean(axis=0)
    weight = (target * names[seen]).sum() / ((names[seen] ** 2).sum() + 1e-9)
    dual = np.linalg.solve(kernel[np.ix_(seen, seen)] + 0.5 * np.eye(size), target - weight * names[seen])
    return macro_ap(truth[rest], weight * names[rest] + kernel[np.ix_(rest, seen)] @ dual)


def macro_ap(truth, scores):
    from sklearn.metrics import average_precision_score

    present = truth.any(axis=0)
    return average_precision_score(truth[:, present], scores[:, present])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["speed", "images", "memory", "quality"])
    parser.add_argument("file", nargs="?")
    parser.add_argument("--data", type=Path, default=os.environ.get("FEWASK_DATA", "."))
    parser.add_argument("--labels", help="the label column, where the file does not make it plain")
    parser.add_argument("--text", help="the text column")
    parser.add_argument("--items", type=int, default=2000)
    parser.add_argument("--encoders", nargs="*", help="for quality, A+B is two views")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--float32", action="store_true", help="as on hardware without bfloat16")
    arguments = parser.parse_args()
    globals()[arguments.what](arguments)
