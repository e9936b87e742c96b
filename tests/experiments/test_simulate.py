import json
from dataclasses import replace

import numpy as np
import pytest

import fewask
from fewask import Cost, FewaskError
from fewask.experiments.demo import card_images, digit_cards
from fewask.experiments.protocol import row_costs
from fewask.experiments.terminal import race

QUICK = {"learner": "logistic", "strategy": "entropy", "points": 2}


def test_the_default_learns_and_spends_exactly_its_budget(flat):
    result = fewask.simulate(flat, budget="30%", points=2)
    curve, random = result.curve(), result.curve("random items")
    assert curve["answers"].tolist() == random["answers"].tolist() == [0, 31, 63]
    assert random["items_read"].iloc[-1] <= 22
    assert curve["micro_ap"].iloc[0] < 0.5 < 0.85 < result.scores["micro_ap"]
    assert not result.facts["ran_dry"]


def test_the_same_seed_gives_the_same_curve(flat):
    first, again, other = (fewask.simulate(flat, **QUICK, against=(), seed=seed).curve() for seed in (1, 1, 2))
    assert first["micro_ap"].equals(again["micro_ap"])
    assert not first["micro_ap"].equals(other["micro_ap"])


def test_random_labels_stay_at_chance_with_every_cell_answered():
    rng = np.random.default_rng(0)
    data = fewask.Dataset(rng.normal(size=(500, 30)), rng.random((500, 3)) < 0.5, fewask.Labels(list("abc")))
    result = fewask.simulate(data, strategy="random", budget="100%", test_size="80%", points=1)
    assert result.scores["answers"] == 300
    assert result.scores["micro_auc"] == pytest.approx(0.5, abs=0.05)


def test_a_dry_pool_is_told_apart_from_a_spent_budget(flat):
    result = fewask.simulate(flat, strategy="random", learner="logistic", budget=5000, points=2)
    assert result.scores["answers"] == 210
    assert "ran dry" in str(result)


def test_a_taxonomy_is_paid_for_from_the_top_down(tree):
    a, b, c, _ = tree.truth.T
    np.testing.assert_array_equal(row_costs(tree, Cost(read=4, decide=1)), 4 + 1 + 2 * a + b * c)
    result = fewask.simulate(tree, tree, strategy="random", learner="logistic", budget="100%", points=1)
    assert result.scores["answers"] == result.facts["full_cost"] == (1 + 2 * a + b * c).sum()
    assert result.scores["items_read"] == 100
    assert 0 < result.scores["severity"] <= 1


def test_unknown_cells_of_a_partly_labelled_set_cost_nothing_and_are_not_learned_as_no(flat):
    truth = np.where(np.random.default_rng(0).random((100, 3)) < 0.4, np.nan, flat.truth)
    result = fewask.simulate(replace(flat, truth=truth), flat, **QUICK, budget="100%")
    assert result.scores["answers"] == result.curve("random items")["answers"].iloc[-1] == np.isfinite(truth).sum()
    assert result.facts["unlabelled_items"] == np.isnan(truth).all(axis=1).sum() > 0
    assert result.scores["recall"] > 0.8


def test_start_and_batch_set_when_the_learner_sees_what(classes):
    seen = []

    def watch(round):
        seen.append(len(round.answers.items))
        return round.rng.random(len(round.items))

    result = fewask.simulate(classes, strategy=watch, learner="logistic", against=(), start="10%", batch=3, budget=10)
    assert seen == [7, 10, 13, 16]
    assert (result.metric, result.scores["answers"], result.scores["items_read"]) == ("accuracy", 10, 10)
    assert result.curve()["accuracy"].iloc[0] > 0.45


def test_noise_lowers_the_score_and_each_vote_is_paid_for(flat):
    def scores(**noise):
        return fewask.simulate(flat, flat, strategy="random", learner="logistic", budget=120, points=1, **noise).scores

    voted = scores(noise=[0.1, 0.1, 0.2], votes=2)
    assert (voted["answers"], voted["items_read"]) == (120, 20)
    assert scores(noise=0.4)["micro_ap"] < scores()["micro_ap"] - 0.1


def test_the_three_experiments_of_the_masp_paper(flat, tmp_path):
    masp = "masp(steps=30, round_steps=5, tol=None, rate=0.03)"
    result = fewask.simulate(flat, strategy=masp, against=["cells", "full"], folds=2, budget="20%", points=1)
    summary = json.loads(json.dumps(result.summary(), allow_nan=False))
    cells, full = summary["against"]["random cells"], summary["against"]["all labels"]
    assert (summary["answers"], cells["answers"], full["answers"]) == (30, 30, 150)
    assert full["peak_f1"] > cells["peak_f1"] >= cells["micro_f1"]
    assert len(summary["by_fold"]) == 2
    assert summary["seconds"].keys() == {"preparing", "choosing", "answering", "learning", "scoring"}
    assert summary["threshold_curves"]["recall"][-1] == 1
    result.plot(tmp_path / "curves.svg")
    assert "False positive rate" in (tmp_path / "curves.svg").read_text()


def test_train_scores_the_model_that_it_returns(flat):
    pool, test = flat.take(np.arange(70)), flat.take(np.arange(70, 100))
    result = fewask.train(pool, test, reveal="50%")
    [model] = result.models
    again = fewask.evaluate(test.truth, model.predict_proba(test.items), model.predict(test.items))
    assert result.scores["answers"] == 105
    assert result.scores["micro_f1"] == again["micro_f1"] > 0.7
    assert result.by_label()["known"].to_dict() == {"a": 30, "b": 30, "c": 30}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"budget": "ten"}, "Cannot read the budget"),
        ({"budget": "150%"}, "up to 100%"),
        ({"budget": "0.1%"}, "Raise the budget"),
        ({"budget": float("nan")}, "Cannot read the budget"),
        ({"cost": "words"}, "READ,DECIDE"),
        ({"noise": 10}, "from 0 to 1"),
        ({"votes": 3}, "as many people"),
        ({"start": 70}, "leaves none"),
        ({"batch": 2, "cost": "4,1"}, "cannot pay"),
        ({"against": ["ful"]}, "Did you mean 'full'"),
        ({"bugdet": 5}, "Did you mean 'budget'"),
        ({"folds": 1}, "1 folds"),
    ],
)
def test_bad_settings_are_refused_by_name(flat, settings, message):
    with pytest.raises(FewaskError, match=message):
        fewask.simulate(flat, **settings)


def test_the_demos_test_cards_share_no_digit_with_its_pool(tmp_path):
    pool, test = digit_cards(300, 100)
    written = [
        {half.tobytes() for card in part.items for half in np.hsplit(card.reshape(8, 16), 2)} for part in (pool, test)
    ]
    assert not written[0] & written[1]
    assert set(pool.truth.sum(axis=1)) == {1, 2}
    assert [path.read_bytes()[:4] for path in card_images(test.take([0, 1]), tmp_path)] == [b"\x89PNG"] * 2


def test_a_curve_that_levels_off_early_wins_though_it_ends_a_little_lower():
    costs = np.array([0, 50, 100.0])
    lines = {"early": (costs, np.array([0.2, 0.7, 0.7])), "late": (costs, np.array([0.2, 0.45, 0.7001]))}
    sentence, along = race(lines, "AP", "answers")
    assert "early reached AP 0.700 with about 50 answers; late needed 100, or 2.0 times" in sentence
    assert along.endswith("early over late is 2.0x.")
