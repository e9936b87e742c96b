import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fewask
from fewask import FewaskError
from fewask.experiments import jobs
from fewask.experiments.baseline import pairs, run_baseline
from fewask.experiments.protocol import Protocol
from fewask.experiments.statistics import BASELINE
from fewask.experiments.trial import Trial

QUICK = {"learner": "logistic", "budget": "20%", "points": 2, "reach": 1.5, "baseline": False}
HOSTILE = "=<script>alert(1)</script> $\\frac$ 50%"


@pytest.fixture
def ran(monkeypatch):
    """The (set, strategy, seed) of each run that is really run."""
    places, run = [], jobs.Job.__call__
    monkeypatch.setattr(jobs.Job, "__call__", lambda job: (places.append(job.place), run(job))[1])
    return places


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("fewask.experiments.comparison.write_report", lambda *_: None)


def test_the_report_stands_alone_and_keeps_names_as_text(flat, tree, tmp_path):
    strategies = {"entropy": "entropy", HOSTILE: ("margin", "svm"), "refused": "auto@logistic"}
    result = fewask.compare([replace(flat, name=HOSTILE), (tree, tree)], strategies, seeds=2, out=tmp_path, **QUICK)
    page, curves = (tmp_path / "report.html").read_text(encoding="utf-8"), pd.read_csv(tmp_path / "curves.csv")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert [source[:5] for source in re.findall(r'(?:src|href)="([^"]*)"', page)] == ["data:"] * 3
    assert "refused on tree: This strategy needs" in page
    assert len(result.failures) == 2
    assert (tmp_path / "curves.png").read_bytes()[:4] == b"\x89PNG"
    assert len(curves) == 2 * 2 * (3 + 3 + 4)
    assert not curves["set"].str.startswith("=").any()
    assert result.summary["learner"].tolist() == ["logistic", "svm", "logistic"] * 2


def test_a_tuple_is_a_pool_with_its_test_part(flat):
    sets = fewask.compare((flat, flat.take(np.arange(20))), [], seeds=1, **QUICK).sets
    assert sets[["pool", "test", "split"]].to_numpy().tolist() == [[100, 20, "given"]]


def test_runs_are_paired_and_equal_those_of_simulate(flat):
    settings = {"learner": "logistic", "start": 6, "noise": 0.2, "points": 1}
    curves = fewask.compare([flat], ["entropy"], seeds=2, baseline=False, reach=1, **settings).curves
    starts = curves[curves["step"] == 0].pivot(index="seed", columns="strategy", values="micro_ap")
    assert starts["entropy"].tolist() == starts["random"].tolist()
    assert starts["entropy"].nunique() == 2
    alone = fewask.simulate(flat, strategy="entropy", seed=1, against=(), **settings)
    assert curves.query("strategy == 'entropy'")["micro_ap"].iloc[-1] == alone.scores["micro_ap"]


def test_it_resumes_after_a_kill_and_runs_again_what_changed(flat, tmp_path, ran, no_report):
    def compare(data=flat, **changes):
        ran.clear()
        return fewask.compare([data], ["entropy"], out=tmp_path, **{"seeds": 2} | QUICK | changes).curves

    whole = compare()
    lost, cut, *_ = sorted((tmp_path / "runs").iterdir())
    lost.unlink()
    cut.write_bytes(cut.read_bytes()[:50])
    pd.testing.assert_frame_equal(compare().drop(columns="seconds"), whole.drop(columns="seconds"))
    assert len(ran) == 2
    for changes, runs in [
        ({"metric": "micro_f1"}, 0),
        ({"seeds": 3}, 2),
        ({"seeds": 1, "noise": 0.1}, 2),
        ({"seeds": 1, "learner": "logistic(C=1)"}, 2),
        ({"seeds": 1, "data": replace(flat, items=-flat.items)}, 2),
    ]:
        compare(**changes)
        assert len(ran) == runs, changes


def test_a_users_strategy_runs_again_when_what_it_holds_changes(flat, tmp_path, ran, no_report):
    def along(column):
        return lambda round: round.features.values(round.items)[:, column]

    for column, runs in [(0, 2), (0, 2), (1, 3)]:
        fewask.compare([flat], {"mine": along(column)}, seeds=1, out=tmp_path, **QUICK)
        assert len(ran) == runs


def test_workers_give_the_same_curves_and_find_a_module_in_the_working_folder(flat, tmp_path, monkeypatch):
    (tmp_path / "my_idea.py").write_text("def highest(round):\n    return round.proba\n")
    monkeypatch.chdir(tmp_path)
    strategies = ["my_idea:highest", "auto@bayesian"]
    one, two = (fewask.compare([flat], strategies, seeds=1, jobs=n, **QUICK).curves for n in (1, 2))
    pd.testing.assert_frame_equal(one.drop(columns="seconds"), two.drop(columns="seconds"), atol=1e-3)


def test_the_tuned_baseline_is_at_least_as_good_as_each_of_its_pairs(flat):
    result = fewask.compare([flat], [], seeds=1, **QUICK | {"baseline": True, "reach": 1, "points": 1})
    finals = result.runs.query("step == 1 and strategy != 'random'")
    summary = result.summary.set_index("strategy")
    assert len(finals) == 10
    assert summary.loc[BASELINE, "final"] == finals["micro_ap"].max() > 0.75
    assert summary.loc["random", "saving_over_baseline"] > 0


@pytest.mark.parametrize("name", ["flat", "tree", "classes"])
def test_the_baseline_keeps_within_the_budget_and_learns(name, request):
    data = request.getfixturevalue(name)
    truth = np.where((np.arange(100) % 5 == 0)[:, None] & (data.truth == 0), np.nan, data.truth)
    trial = Trial(replace(data, truth=truth), data, Protocol("30%", start=2, points=3, noise=0.02))
    for learner, picking in (pair for pair in pairs(data, trial.protocol.price) if pair[0] == "logistic"):
        points = run_baseline(trial, learner, picking).points
        assert all(p["answers"] == p["cost"] <= trial.plan.stops[p["step"]] for p in points)
        assert points[-1]["cost"] > 0.7 * trial.plan.budget
        assert points[-1]["micro_auc"] > 0.8


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"strategies": ["entropi"]}, "Did you mean 'entropy'"),
        ({"strategies": ["entropy@forrest"]}, "Did you mean 'forest'"),
        ({"metric": "severity"}, "needs a taxonomy"),
        ({"budget": "0.1%"}, "signs: The budget"),
        ({"seeds": 0}, "1 or more"),
        ({"device": "tpu"}, "Unknown device"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(flat, tmp_path, settings, message):
    with pytest.raises(FewaskError, match=message):
        fewask.compare([flat], out=tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()
