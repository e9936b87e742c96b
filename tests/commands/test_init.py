import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from fewask import Project


def test_it_says_what_each_column_is_and_learns_from_no_id_or_label(desk):
    desk.write(
        "t.csv", "ticket_id,body,amount,Billing,tags\n01,charged twice,5.5,yes,\n02,it is late,7.5,,delay\n03,,,,\n"
    )
    report = " ".join(desk.init("t.csv").split())
    for line in (
        "ticket_id the id",
        "body text",
        "amount number",
        "Billing labels",
        "tags labels",
        "03 the text is empty",
    ):
        assert line in report
    assert desk.known() == "y.. nyn ..."
    with Project.open("p") as project:
        assert (list(project.pool.items()), project.pool.ids(), project.audit) == (
            ["body", "amount"],
            ["01", "02", "03"],
            0.1,
        )


def test_it_never_overwrites_and_bad_input_leaves_nothing(desk):
    desk.init()
    assert "already exists" in desk.refused("init p tickets.csv --labels a,b")
    desk.write("t.csv", "id,text\na,one\nb,two\na,three\n")
    assert "row 4: the id 'a' is also in row 2" in desk.refused("init q t.csv --labels a,b")
    assert "Did you mean 'text'" in desk.refused("init q t.csv --labels a,b --text txt")
    assert not Path("q").exists()


def test_a_folder_of_images_with_one_that_is_broken(desk):
    Path("photos").mkdir()
    for number in range(4):
        Image.new("RGB", (16, 16), (60 * number, 0, 255 - 60 * number)).save(f"photos/{number}.png")
    desk.write("photos/bad.jpg", "no picture")
    assert "bad.jpg" in desk.init("photos", "red,blue")
    desk.run("ask p --budget 100 --out q.csv")
    assert {row["item"] for row in desk.rows("q.csv")} == {f"{number}.png" for number in range(4)}
    desk.tell("3.png,red,yes\n")
    desk.run("export p o.csv")
    assert [(row["red"], row["red_source"]) for row in desk.rows("o.csv")[3:]] == [("1", "answered"), ("", "unknown")]
    assert "unreadable items get no labels: 1." in desk.run("predict p photos n.csv")
    Path("photos").rename("moved")
    desk.run("relocate p moved")
    desk.init("moved", "red,blue", project="q")
    desk.run("tell q o.csv")
    assert desk.known("q") == desk.known()


def test_own_embeddings_and_scores(desk):
    vectors = np.random.default_rng(0).normal(size=(4, 3))
    frame = pd.DataFrame({"text": list("abcd"), "vector": list(vectors), "score_a": [0.9, 0.1, None, 0.5]})
    frame.to_parquet("t.parquet")
    desk.init("t.parquet", "a,b", "--prior 'score_{}'")
    with Project.open("p") as project:
        np.testing.assert_allclose(project.pool.embeddings(), vectors, rtol=1e-6)
        np.testing.assert_allclose(project.pool.prior([0])[:, 0], frame["score_a"], rtol=1e-6)
    desk.run("predict p t.parquet o.csv")
    np.save("v.npy", vectors)
    desk.init("v.npy", "a,b", project="q")
    desk.run("predict q v.npy o.csv")
    assert [row["item"] for row in desk.rows("o.csv")] == list("0123")


def test_a_research_file_with_unknown_labels(desk):
    kinds = {"a": "{0,1}", "b": "{0,1}", "x": "numeric", "y": "numeric"}
    head = "@relation 't -C 2'\n" + "".join(f"@attribute {name} {kinds[name]}\n" for name in kinds) + "@data\n"
    desk.init(desk.write("t.arff", head + "{0 1,1 ?,2 1}\n{0 ?,1 ?,3 2}\n"), "a,b")
    desk.run("labels rename p b c")
    desk.run("add p t.arff")
    assert desk.known() == "y. .. y. .."
    desk.run("ask p --out q.csv")
    assert {row["features"] for row in desk.rows("q.csv")} == {"0:1", "1:2"}


def test_adding_and_erasing_items(desk):
    desk.init()
    desk.write("more.csv", "ID,Message,delay\nz9,Still waiting for a secret parcel,yes\n")
    desk.run("add p more.csv")
    assert desk.known().split()[5:] == [".y."]
    assert "already has an item with the id 'z9'" in desk.refused("add p more.csv")
    assert "no id column" in desk.refused(f"add p {desk.write('lines.txt', 'one more ticket')}")
    assert "Aborted" in desk.refused("erase p z9")
    desk.run("erase p z9 --yes")
    assert b"secret" not in Path("p").read_bytes()
    desk.run("export p o.csv")
    assert [row["id"] for row in desk.rows("o.csv")] == ["007", "7", "1e5", "NA", "x5"]


def test_editing_labels_keeps_the_answers(desk):
    desk.init()
    desk.tell("007,billing,yes\n7,delay,yes\nNA,refund,yes\nNA,delay,no\n")
    for edit in (
        "add p money --description pay",
        "move p refund --parent money",
        "rename p delay late",
        "describe p late slow",
    ):
        desk.run(f"labels {edit}")
    assert desk.known() == "y... .y.. .... .nyy ...."
    desk.run("labels merge p billing --into money")
    desk.run("labels ask-again p late")
    desk.run("labels retire p refund")
    assert json.loads(desk.run("labels list p --json"))["names"] == {"late": "slow", "money": "pay"}
    assert [word.replace(".", "") for word in desk.known().split()] == ["y", "", "", "y", ""]
    assert "Did you mean 'late'" in desk.refused("labels retire p lat")


def test_status_loads_no_model(desk):
    desk.init()
    desk.tell("007,billing,yes\n7,delay,no\nNA,delay,skip\n")
    script = "import sys; from fewask.cli.main import main; main(['status', 'p', '--json'], standalone_mode=False)"
    script += "; assert not {'torch', 'sklearn', 'transformers'} & set(sys.modules)"
    status = json.loads(subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout)
    assert [status[key] for key in ("items", "labels", "answers", "skipped")] == [5, 3, 2, 1]
    assert "predicted" in desk.run("status p --fresh")
