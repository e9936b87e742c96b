"""A round of each strategy beside ALiPy's and small-text's, and facility location beside apricot's, in one run.

    pip install --no-deps --target peers alipy small-text apricot-select numba llvmlite dill prettytable wcwidth
    PYTHONPATH=peers python benchmarks/strategy_speed.py rounds --data DIR
    PYTHONPATH=peers python benchmarks/strategy_speed.py facility

A round is learning from the last answers and choosing the next questions. Each side uses its own default learner,
or logistic regression where it has none. ALiPy's multi-label strategies choose one question a fit, so those rounds
ask one; the others ask 20. Both sides run on one thread and are timed by processor time, which other work on the
machine disturbs little.
"""

import argparse
import collections
import collections.abc
import os
import statistics
import time
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from threadpoolctl import threadpool_limits

import fewask
from fewask.measures.geometry import squared_distances
from fewask.selectors import facility_location

QUIRE_ROWS = 80
"""ALiPy's QUIRE inverts a matrix of (items x labels) squared numbers, so both sides get only so many rows."""


def timed(work):
    began = time.process_time()
    result = work()
    return time.process_time() - began, result


def our_round(data, told, strategy, cells, batch, repeats):
    """The median time of `ask` over successive rounds, after one to warm up."""
    learner = "logistic" if strategy == "coreset" else "auto"  # the peers' core-sets use no model either
    known = np.where(np.arange(len(data))[:, None] < told, data.truth, np.nan)
    cost = fewask.Cost(0, 1) if cells else fewask.Cost(1, 0)
    project = fewask.Project(
        data.items, data.labels, strategy=strategy, learner=learner, cost=cost, known=known, device="cpu"
    )
    times = []
    for _ in range(repeats + 1):
        seconds, questions = timed(lambda: project.ask(batch))
        times.append(seconds)
        for question in questions:
            row = data.truth[question.item]
            project.tell(question.item, {name: row[data.labels.index(name)] for name in question.labels})
    return statistics.median(times[1:])


def alipy_rounds(items, y, told):
    """(our strategy, whether it asks cells, the batch, their round)."""
    collections.Iterable, np.NINF = collections.abc.Iterable, -np.inf  # gone from Python and NumPy
    from alipy.index import MultiLabelIndexCollection
    from alipy.query_strategy import multi_label, query_labels

    done, rest = list(range(told)), list(range(told, len(y)))
    x, signs = items.toarray() if sparse.issparse(items) else items, 2 * y - 1

    def cells(rows):
        return MultiLabelIndexCollection([(row,) for row in rows], y.shape[1])

    def uncertain(measure):
        query = query_labels.QueryInstanceUncertainty(x, y, measure)
        model = OneVsRestClassifier(LogisticRegression())
        return lambda: query.select_by_prediction_mat(
            rest, model.fit(items[:told], y[:told]).predict_proba(items[told:]), batch_size=20
        )

    mmc = multi_label.QueryMultiLabelMMC(x, y, logreg_param={"solver": "newton-cg"})
    yield "mmc", False, 1, lambda: mmc.sequential_select(done, rest)
    adaptive = multi_label.QueryMultiLabelAdaptive(x, y)
    yield "adaptive", False, 1, lambda: adaptive.sequential_select(done, rest)
    audi, known, unknown = multi_label.QueryMultiLabelAUDI(x, signs), cells(done), cells(rest)
    yield "audi", True, 1, lambda: audi.select(known, unknown)
    for ours, theirs in [("margin", "margin"), ("entropy", "entropy"), ("least_confidence", "least_confident")]:
        yield ours, False, 20, uncertain(theirs)
    quire = multi_label.QueryMultiLabelQUIRE(x[:QUIRE_ROWS], signs[:QUIRE_ROWS])
    few, others = cells(range(QUIRE_ROWS // 4)), cells(range(QUIRE_ROWS // 4, QUIRE_ROWS))
    if QUIRE_ROWS * y.shape[1] < 2000:
        yield "quire", True, 1, lambda: quire.select(few, others)


def small_text_rounds(x, y, told):
    import small_text

    done, rest, labels = np.arange(told), np.arange(told, len(y)), sparse.csr_matrix(y)
    pool = small_text.SklearnDataset(x, labels, target_labels=np.arange(y.shape[1]))
    model = small_text.SklearnClassifier(LogisticRegression(), y.shape[1], multi_label=True)

    def round_of(strategy):
        def work():
            model.fit(pool[done])
            return strategy.query(model, pool, rest, done, labels[done], n=20)

        return work

    yield "cvirs", False, 20, round_of(small_text.CategoryVectorInconsistencyAndRanking(pbar=None))
    yield "margin", False, 20, round_of(small_text.BreakingTies())
    yield "entropy", False, 20, round_of(small_text.PredictionEntropy())
    yield "least_confidence", False, 20, round_of(small_text.LeastConfidence())
    yield "coreset", False, 20, lambda: small_text.greedy_coreset(x, rest, done, 20, "euclidean")


def rounds(options):
    data = fewask.read_dataset(options.data / "mulan" / options.set / f"{options.set}-train.arff")
    x, y = (
        sparse.csr_matrix(data.items) if sparse.issparse(data.items) else np.asarray(data.items),
        data.truth.astype(int),
    )
    print("| Strategy | Peer | Questions | Theirs, ms | Ours, ms | Ratio |\n" + "| --- " * 6 + "|")
    for peer, cases in [("ALiPy", alipy_rounds), ("small-text", small_text_rounds)]:
        for strategy, cells, batch, work in cases(x, y, options.told):
            if options.only and strategy not in options.only:
                continue
            theirs = timed(work)[0]
            if theirs < 1:
                theirs = statistics.median(timed(work)[0] for _ in range(options.repeats))
            pool, told = data, options.told
            if strategy == "quire":
                pool, told = data.take(np.arange(QUIRE_ROWS)), QUIRE_ROWS // 4
            ours = our_round(pool, told, strategy, cells, batch, options.repeats)
            print(f"| {strategy} | {peer} | {batch} | {theirs * 1e3:.0f} | {ours * 1e3:.1f} | {theirs / ours:.1f} |")


def facility(options):
    from apricot import FacilityLocationSelection

    rng = np.random.default_rng(0)
    points = (rng.normal(size=(50, 384))[rng.integers(50, size=10_000)] + rng.normal(size=(10_000, 384))).astype("f4")
    FacilityLocationSelection(5).fit(points[:50])  # loads numba
    contenders = {
        "fewask": lambda: facility_location(points, 100),
        "apricot": lambda: FacilityLocationSelection(100).fit(points).ranking,
        "apricot, lazy": lambda: FacilityLocationSelection(100, optimizer="lazy").fit(points).ranking,
    }
    results = {name: min((timed(work) for _ in range(2)), key=lambda run: run[0]) for name, work in contenders.items()}
    for name, (seconds, picks) in results.items():
        print(
            f"{name}: {seconds:.2f} s, {seconds / results['fewask'][0]:.1f} times ours; mean squared distance "
            f"to the nearest pick {squared_distances(points, points[picks]).min(axis=1).mean():.2f}; "
            f"{len(np.intersect1d(picks, results['fewask'][1]))} picks shared"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["rounds", "facility"])
    parser.add_argument("--data", type=Path, default=os.environ.get("FEWASK_DATA"))
    parser.add_argument("--set", default="yeast")
    parser.add_argument("--told", type=int, default=200, help="items answered before the timed rounds")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", nargs="*", help="strategies to time")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    os.environ["NUMBA_NUM_THREADS"] = "1"
    with threadpool_limits(1):
        {"rounds": rounds, "facility": facility}[arguments.what](arguments)
