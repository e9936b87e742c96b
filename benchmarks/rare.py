"""A rare label in a huge pool: 100 items in a planted cluster, one known yes, and 200 questions.

    python benchmarks/rare.py [--items 1000000] [--spread 0.5]

Beside the default, the same learner scores the whole pool in every round and asks its 20 least sure cells.
"""

import argparse
import time

import numpy as np

import fewask

CLUSTER, WIDTH = 100, 64


def by_default(project):
    return [question.item for question in project.ask(20)]


def by_whole_pool(project):
    proba = project.predict_proba()[:, 0]
    return np.argsort(-proba * (1 - proba), kind="stable")[:20].tolist()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--spread", type=float, default=0.5, help="the cluster's deviation; the pool's is 1")
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    x = rng.standard_normal((options.items, WIDTH), dtype=np.float32)
    cluster = rng.choice(options.items, CLUSTER, replace=False)
    x[cluster] = rng.standard_normal(WIDTH) + options.spread * x[cluster]
    for choose in (by_default, by_whole_pool):
        project, asked = fewask.Project(x, ["rare"], cost=fewask.Cost(read=0, decide=1)), []
        project.tell(cluster[0], {"rare": True})
        start = time.perf_counter()
        while len(asked) < 200:
            for item in choose(project)[: 200 - len(asked)]:
                project.tell(item, {"rare": item in cluster})
                asked.append(item)
        seconds, labelled = time.perf_counter() - start, project.predict(rows=cluster).sum()
        print(f"{choose.__name__}: {np.isin(asked, cluster).sum()} asked and {labelled} labelled yes, {seconds:.1f} s")
