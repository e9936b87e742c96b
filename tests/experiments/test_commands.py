import json

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from fewask.cli.experiment import split_list
from fewask.cli.main import main


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["auto", "masp(dc=0.4, shared=(8, 8))", "a@b(c=[1, 2])", "m:f()"])))
def test_a_comma_list_respects_brackets(entries):
    assert split_list(", ".join(entries)) == entries


def test_simulate_prints_only_json_with_the_public_keys(table):
    result = run("simulate", table, "--labels", "a,b,c", "--budget", 12, "--cost", "items", "--points", 1, "--json")
    summary = json.loads(result.stdout)
    assert (summary["answers"], summary["items_read"]) == (36, 12)
    assert isinstance(summary["answers"], int)
    assert all(0.4 < summary[key] <= 1 for key in ("micro_f1", "macro_f1", "micro_ap", "peak_f1"))
    assert summary["against"]["random items"]["items_read"] == 12


def test_simulate_draws_both_curves_in_plain_text(table):
    quick = ("--strategy", "entropy", "--learner", "logistic", "--points", 3, "--noise", "5%,20%")
    text = run("simulate", table, "--labels", "a:c", "--budget", "30%", *quick).stdout
    chart = "".join(line.partition("|")[2] for line in text.splitlines())
    assert text.isascii()
    assert {"*", "."} <= set(chart)
    assert "person 1 5%, person 2 20%" in text


def test_texts_beside_a_group_column(tmp_path):
    words = ["late parcel", "refund please", "late refund", "thank you"]
    rows = pd.DataFrame(
        {"body": [f"{words[n % 4]} {n}" for n in range(60)], "size": 1.5, "user": [n // 3 for n in range(60)]}
    )
    rows.assign(late=rows["body"].str.contains("late"), refund=rows["body"].str.contains("refund")).to_csv(
        tmp_path / "t.csv", index=False
    )
    reading = (
        "--labels",
        "late,refund",
        "--text",
        "body",
        "--features",
        "size",
        "--group",
        "user",
        "--encoder",
        "none",
    )
    summary = json.loads(run("train", tmp_path / "t.csv", *reading, "--json").stdout)
    assert (summary["test_items"], summary["micro_f1"]) == (18, 1)


def test_train_gives_each_label(table):
    arguments = ("train", table, "--labels", "a,b,c", "--folds", 2, "--learner", "logistic", "--by-label")
    assert [line.split()[:2] for line in run(*arguments).stdout.splitlines()[-3:]] == [[name, "100"] for name in "abc"]
    assert list(json.loads(run(*arguments, "--json").stdout)["by_label"]) == ["a", "b", "c"]


def test_compare_with_one_set_and_one_seed(table, tmp_path):
    quick = ("--seeds", 1, "--points", 1, "--reach", 1, "--no-baseline", "--learner", "logistic")
    result = run(
        "compare", table, "--labels", "a,b,c", "--strategies", "entropy@svm(C=2),auto", "--out", tmp_path, *quick
    )
    assert "svm(C=2)" in result.stdout
    assert (result.exit_code, "auto on signs: This strategy needs" in result.stderr) == (1, True)
    assert "nan" not in (tmp_path / "report.html").read_text(encoding="utf-8").partition("<img")[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--plot", "curve.doc"], "must end in"),
        (["--plot", "absent/curve.png"], "no folder"),
        (["--noise", "some"], "no list of rates"),
        (["--strategy", "masp(dc=0.4"], "Cannot read"),
    ],
)
def test_bad_options_get_one_message(table, arguments, message):
    result = run("simulate", table, "--labels", "a,b,c", *arguments)
    assert result.exit_code
    assert message in result.stderr
    assert not result.stdout


def test_the_demo_learns_more_than_random_picking_does():
    summary = json.loads(run("demo", "--json").stdout)
    assert summary["micro_ap"] > summary["against"]["random items"]["micro_ap"] > 0.7
