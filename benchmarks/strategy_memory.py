"""The peak memory and the time of a round of every strategy on a large pool, and of facility location.

    python benchmarks/strategy_memory.py rounds [--items 100000]
    python benchmarks/strategy_memory.py facility [--items 100000]

At 100,000 items one N x N matrix of float32 is 40 GB. The peak is that of the whole process so far.
"""

import argparse
import resource
import time

import numpy as np

import fewask
from fewask.measures import distance_to_nearest
from fewask.selectors import facility_location


def peak():
    return f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB"


def clustered(count, width, rng):
    points = rng.standard_normal((count, width), np.float32)
    points += rng.standard_normal((50, width), np.float32)[rng.integers(50, size=count)]
    return points


def rounds(options, rng):
    from fewask.strategies.base import catalogue

    items, names = clustered(options.items, 100, rng), [f"label {k}" for k in range(20)]
    truth = items[:, :20] + items[:, 20:40] > 1.5
    known = np.where(np.arange(len(items))[:, None] < 200, truth, np.nan)
    for name in options.only or catalogue():
        project = fewask.Project(
            items, names, strategy=name, cost=fewask.Cost(0, 1), known=known, device=options.device
        )
        for _ in range(2):
            began = time.perf_counter()
            questions = project.ask(400)
            seconds = time.perf_counter() - began
            for question in questions:
                project.tell(question.item, {k: truth[question.item, names.index(k)] for k in question.labels})
        print(f"{name:18} second round {seconds:5.2f} s, {peak()}")
        project.close()


def facility(options, rng):
    points, began = clustered(options.items, 384, rng), time.perf_counter()
    picks = facility_location(points, 100)
    print(f"100 of {len(points):,} x 384: {time.perf_counter() - began:.1f} s, {peak()}")
    for name, chosen in [("picks", picks), ("random rows", rng.choice(len(points), 100, replace=False))]:
        distances = distance_to_nearest(points, points[chosen])
        print(f"Mean squared distance to the nearest of the {name}: {distances.mean():.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["rounds", "facility"])
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--only", nargs="*", help="strategies to run")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    {"rounds": rounds, "facility": facility}[arguments.what](arguments, np.random.default_rng(0))
