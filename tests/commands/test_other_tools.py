import json
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from fewask import Project

EXPORTS = [
    "o.csv",
    "o.xlsx",
    "o.parquet",
    "o.jsonl",
    "o.json --format label-studio",
    "o.jsonl --format doccano",
    "o.jsonl --format prodigy",
]
ANSWERS = """007,billing,yes
007,delay,no
007,refund,yes
7,billing,no
7,delay,no
7,refund,no
1e5,delay,yes
NA,refund,no
"""


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def choice(*names, field="labels"):
    return {"from_name": field, "type": "choices", "value": {"choices": names}}


@pytest.mark.parametrize("export", EXPORTS)
def test_two_labels_none_partly_known_and_untouched_stay_distinct(desk, export):
    desk.init()
    desk.tell(ANSWERS)
    desk.run(f"export p {export}")
    file = export.split()[0]
    assert "no new answer" in desk.run(f"tell p {file}")
    desk.init(project="empty")
    desk.run(f"tell empty {file}")
    desk.init(file, project="new")
    assert desk.known() == desk.known("empty") == desk.known("new") == "yny nnn .y. ..n ..."
    with Project.open("new") as project:
        assert (project.pool.ids()[:3], project.pool.items()[2]) == (
            ["007", "7", "1e5"],
            "=1+1 is printed on my invoice",
        )


def test_label_studio_gets_annotations_only_for_fully_known_items(desk):
    desk.init(labels="'money/refund,a<b'")
    desk.tell("007,refund,yes\n007,a<b,no\n7,a<b,yes\n")
    desk.run("export p o.json --format label-studio")
    whole, partial, *_ = json.loads(Path("o.json").read_text(encoding="utf-8"))
    (result,) = whole["annotations"][0]["result"]
    assert result["value"] == {"taxonomy": [["money", "refund"]]}
    assert "annotations" not in partial
    assert ["a<b"] in partial["predictions"][0]["result"][0]["value"]["taxonomy"]
    control = ElementTree.parse("o.xml").find("Taxonomy")
    assert (control.get("name"), control.get("toName")) == (result["from_name"], result["to_name"])
    assert [element.get("value") for element in control.iter("Choice")] == ["money", "refund", "a<b"]


def test_label_studio_annotations_are_answers_and_nothing_else_is(desk):
    desk.init()
    tasks = [
        {
            "id": 7,
            "data": {"item_id": "007"},
            "annotations": [
                {"completed_by": 2, "lead_time": 3.1, "result": [choice("billing"), choice("Angry", field="mood")]}
            ],
        },
        {
            "id": 8,
            "data": {"text": "The parcel is three days late"},
            "annotations": [{"completed_by": None, "result": []}],
        },
        {"id": 9, "data": {"item_id": "1e5"}, "annotations": [{"was_cancelled": True, "result": []}]},
        {"id": 1, "data": {"item_id": "NA"}, "annotations": [], "predictions": [{"result": [choice("refund")]}]},
        {"id": 2, "data": {"item_id": "x5"}, "annotations": [{"result": [{"type": "labels", "value": {"start": 0}}]}]},
    ]
    assert "'mood'" in desk.run("tell p " + desk.write("ls.json", json.dumps(tasks)))
    assert desk.known() == "ynn nnn ... ... ..."
    with Project.open("p") as project:
        assert (project.answers.log[0].by, project.answers.log[0].seconds) == ("label-studio 2", 3.1)


def test_label_studio_json_min(desk):
    desk.init()
    chosen = {"007": "billing", "7": {"choices": ["delay", "refund"]}, "NA": [{"taxonomy": [["refund"]]}]}
    tasks = [{"item_id": id, "tags": tags, "annotation_id": 1, "annotator": 1} for id, tags in chosen.items()]
    desk.run("tell p " + desk.write("ls.json", json.dumps(tasks)))
    assert desk.known() == "ynn nyy ... nny ..."


def test_an_empty_doccano_list_means_what_the_user_says(desk):
    desk.init()
    # doccano's own numbers are not the project's ids, although 7 is one.
    first = {"id": 7, "text": "Please send my money back", "label": ["refund"], "Comments": []}
    with zipfile.ZipFile("d.zip", "w") as archive:
        archive.writestr("admin.jsonl", lines(first, {"id": 8, "item_id": "x5", "text": "", "cats": []}))
    assert "--empty no" in desk.run("tell p d.zip")
    assert desk.known() == "... ... ... nny ..."
    desk.run("tell p d.zip --empty no")
    assert desk.known() == "... ... ... nny nnn"
    assert "admin 2" in desk.run("status p")


def test_a_label_added_after_the_file_went_out_stays_unknown(desk):
    desk.init()
    desk.run("ask p --budget 7 --out q.jsonl --format doccano")
    task = json.loads(Path("q.jsonl").read_text(encoding="utf-8").splitlines()[0])
    assert task["label"] == task["fewask_predicted"] == []
    desk.run("labels add p praise")
    desk.run("tell p " + desk.write("a.jsonl", lines(task | {"label": ["delay"]})))
    assert "nyn." in desk.known().split()


def test_prodigy_questions_and_answers(desk):
    desk.init()
    desk.run("ask p --budget 100 --out q.jsonl --format prodigy")
    asked = [json.loads(line) for line in Path("q.jsonl").read_text(encoding="utf-8").splitlines()]
    assert len(asked) == 15
    assert not any({"answer", "_input_hash", "_task_hash"} & set(task) for task in asked)
    words = {"billing": "accept", "delay": "reject", "refund": "ignore"}
    done = [
        task | {"answer": words[task["label"]], "_task_hash": 1} for task in asked if task["meta"]["item_id"] == "7"
    ]
    options = {"options": [{"id": "delay"}, {"id": "refund"}], "accept": ["refund"], "answer": "accept"}
    desk.run("tell p " + desk.write("a.jsonl", lines(*done, options | {"meta": {"item_id": "NA"}})))
    assert desk.known() == "... yn. ... .ny ..."
    assert "line 2" in desk.refused("tell p " + desk.write("b.jsonl", lines(done[0], done[1] | {"answer": "maybe"})))


@pytest.mark.parametrize(
    ("name", "labels", "known"),
    [
        ("label_studio/taxonomy_task.json", "One,Two,Three/Sub", "ynyy"),
        ("label_studio/export_single_choice_history.json", "Positive,Negative", "yn"),
        ("doccano/import_multi_label.jsonl", "positive,negative", "yn yy .."),
        ("doccano/export_intent_detection.jsonl", "flight,airport", "yn ny"),
    ],
)
def test_the_tools_own_samples(desk, public_data, name, labels, known):
    desk.init(public_data / "formats" / name, labels)
    assert desk.known() == known
