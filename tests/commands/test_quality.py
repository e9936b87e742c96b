import json

import numpy as np


def start(desk, more=""):
    x = np.random.default_rng(0).normal(size=(150, 2))
    desk.write("t.csv", "id,u,v\n" + "".join(f"r{i},{u:.3f},{v:.3f}\n" for i, (u, v) in enumerate(x)))
    desk.init("t.csv", "a,b", f"--cost answers {more}")
    return {(f"r{i}", label): "yes" if x[i, at] > 0 else "no" for i in range(150) for at, label in enumerate("ab")}


def sheet(desk, key, budget):
    said = desk.run(f"ask p --budget {budget} --out q.csv --force")
    if rows := desk.rows("q.csv"):
        desk.tell("".join(f"{r['item']},{r['label']},{key[r['item'], r['label']]}\n" for r in rows))
    return said


def test_status_judges_the_answers_of_a_sheet(desk):
    sheet(desk, start(desk, "--audit 0.5"), 140)
    assert "enough spot checks" in desk.run("status p --no-fresh")
    assert "have an F1 of 0.9" in desk.run("status p")
    quality = json.loads(desk.run("status p --json"))["quality"]
    assert (quality["audit_answers"], quality["cost_share"], quality["stale"]) == (70, 0.5, False)


def test_the_status_of_a_large_project_learns_only_when_told_to(desk, monkeypatch):
    monkeypatch.setattr("fewask.cli.status.QUICK_ITEMS", 100)
    sheet(desk, start(desk, "--audit 0.5"), 140)
    assert "enough spot checks" in desk.run("status p")
    assert "have an F1 of 0.9" in desk.run("status p --fresh")


def test_finishing_through_sheets(desk):
    key = start(desk)
    assert "under 1" in desk.refused("finish p --f1 90") and "one of" in desk.refused("finish p")
    desk.run("finish p --f1 0.9")
    assert any("supports the target" in sheet(desk, key, 40) for _ in range(7))
    assert "target of F1 0.9 is met" in desk.run("status p")
    desk.run("finish p --off")
    assert "Wrote" in sheet(desk, key, 5)


def test_review_lists_and_corrects(desk):
    key = start(desk)
    right = key["r6", "a"]
    key["r6", "a"] = "yes" if right == "no" else "no"
    desk.tell("".join(f"{item},{label},{word}\n" for (item, label), word in key.items()), "--by ann")
    listed = desk.run("review p --count 1").splitlines()[1]
    assert listed.split()[:2] == ["r6", "a"] and listed.endswith("u: {u} v: {v}".format(**desk.rows("t.csv")[6]))
    assert "no conflict" in desk.run("review p --conflicts")
    assert "Corrected 1 answer" in desk.run("review p --fix --by bo", f"what\n{right}\nq\n")
    assert desk.known().split()[6][0] == right[0]
    assert "r6" not in [doubt["item"] for doubt in json.loads(desk.run("review p --count 3 --json"))]
