"""What people get wrong, or try first, on their first day."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

import fewask


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("stats p", "Did you mean 'status'"),
        ("init tickets.csv q --labels a,b", "project's own file comes first"),
        ("init labelled.xlsx tickets.csv --labels a,b", "project's own file comes first"),
        ("export o.csv p", "project's own file comes first"),
        ("tell tickets.csv", "such as old.fewask"),
        ("init . --labels a,b", "is a folder"),
        ("status old", "Did you mean old.fewask?"),
        ("label old", "Did you mean old.fewask?"),
        ("labels p add late", "`fewask labels add p`"),
        ("labels p", "`fewask labels list p`"),
        ("labels remove p delay", "labels retire"),
        ("add p tickets.csv", "--only-new"),
        ("init q tickets.csv", "--labels a,b,c"),
        ("init q tickets.csv --labels a, b", "without spaces"),
        ("init q tickets.csv --labels a --labels b", "Give it once"),
        ("init q tickets.csv --labels a,b --cost 4", "READ,DECIDE"),
        ("init q tickets.csv --labels a,b --audit tenth", "0.1 or 10%"),
        ("init q tickets.csv --labels a,b --strategy ideas/mine.py:unsure --encoder none", "as mine:unsure"),
        ("init q photo.JPG --labels a,b", "Name the folder"),
        ("compare tickets.csv tickets.csv --test tickets.csv tickets.csv --out r", "Repeat --test"),
        ("simulate old.fewask", "is a project"),
    ],
)
def test_a_slip_is_named_and_leaves_nothing_behind(desk, command, message):
    desk.init()
    Image.new("RGB", (8, 8)).save("photo.JPG")
    Path("old.fewask").touch()
    before = set(Path().glob("[!c]*"))
    assert message in desk.refused(command)
    assert set(Path().glob("[!c]*")) == before


def test_semicolons_part_labels_and_a_share_may_be_a_percentage(desk):
    assert "Labels: a, b, c" in desk.init(labels="'a; b;c'", more="--audit 25%")
    assert desk.run("configure p --strategy entropy").endswith("25% of what is spent.\nThe strategy is now entropy.\n")


def test_a_strategy_of_ones_own_comes_with_a_word_on_where_it_works(desk):
    desk.init()
    desk.write("first_idea.py", "def unsure(round):\n    return -abs(round.proba - 0.5)\n")
    assert "--strategy first_idea:unsure again" in desk.run("configure p --strategy first_idea:unsure")


def test_a_sheet_needs_no_name_and_its_bad_rows_are_named_together(desk):
    desk.init()
    desk.run("ask p")
    assert Path("questions.xlsx").is_file()
    desk.write("q.csv", "item,label,answer\nx5,delay,yse\nx5,refund,no\nx6,delay,no\n")
    said = desk.refused("tell p q.csv")
    assert "row 2: 'yse'" in said and "row 4: No item" in said and "row 3" not in said
    desk.write("q.csv", "item,label,answer\n" + "x5,delay,maybe\n" * 50)
    assert desk.refused("tell p q.csv").count("maybe") == 10
    assert set(desk.known()) == {".", " "}


def test_a_sheet_that_has_grown_gives_only_its_new_rows(desk):
    desk.init(desk.write("t.csv", "id,text,delay\na,the parcel is late,\nb,send my money back,\n"), "delay")
    desk.write("t.csv", "id,text,delay\nc,it has not come,yes\na,changed since then,no\nd,a wrong bill,no\n")
    assert "Added 2 items" in desk.run("add p t.csv --only-new")
    assert "Added 0 items" in desk.run("add p t.csv --only-new")
    assert desk.known() == ". . y n"
    desk.run("export p o.csv")
    assert [(row["id"], row["text"][:3]) for row in desk.rows("o.csv")] == list(
        zip("abcd", ["the", "sen", "it ", "a w"], strict=True)
    )


def test_only_new_tasks_keep_their_own_answers(desk):
    desk.init(desk.write("t.csv", "id,text\na,the parcel is late\nb,send my money back\n"), "delay")
    answered = [("a", "accept"), ("c", "reject"), ("d", "accept")]
    tasks = [{"item_id": id, "text": "it is late", "label": "delay", "answer": word} for id, word in answered]
    desk.write("more.jsonl", "\n".join(map(json.dumps, tasks)))
    desk.run("add p more.jsonl --format prodigy --only-new")
    assert desk.known() == ". . n y"


def test_a_folder_that_has_grown_gives_only_its_new_photos(desk):
    Path("photos").mkdir()
    for shade in range(3):
        Image.new("RGB", (8, 8), (shade * 99, 0, 0)).save(f"photos/{shade}.png")
    desk.init("photos", "sea,desert")
    Image.new("RGB", (8, 8), "blue").save("photos/1b.png")
    assert "Added 1 item" in desk.run("add p photos --only-new")
    with fewask.Project.open("p") as project:
        assert project.pool.items([3])[0].name == project.pool.ids([3])[0] == "1b.png"


def test_only_new_needs_ids(desk):
    desk.init(desk.write("t.txt", "the parcel is late\nsend my money back\n"))
    assert "goes by ids" in desk.refused("add p t.txt --only-new")


def test_no_summary_in_the_help_is_cut_short(desk):
    assert "...\n" not in desk.run("--help").partition("Commands:")[2]


@pytest.mark.parametrize("name", ["q.csv", "q.xlsx", "q.parquet", "q.jsonl"])
def test_results_replace_earlier_results_but_never_a_filled_file_of_questions(desk, name):
    desk.init()
    desk.run(f"ask p --budget 10 --out {name}")
    assert "`answer` is empty" in desk.run(f"tell p {name}")
    desk.run(f"export p {name}")
    desk.run(f"export p {name}")

    filled = pd.DataFrame({"item": ["x5"], "label": ["delay"], "answer": ["yes"]})
    write = {"csv": filled.to_csv, "xlsx": filled.to_excel, "parquet": filled.to_parquet}
    write.get(name[2:], lambda name: filled.to_json(name, orient="records", lines=True))(name)
    assert "holds answers" in desk.refused(f"export p {name}")
    assert "holds answers" in desk.refused(f"predict p tickets.csv {name}")
    assert "Recorded 1 answer" in desk.run(f"tell p {name}")


def test_a_workbook_of_questions_links_to_each_photo(desk):
    Path("my photos").mkdir()
    for shade in range(3):
        Image.new("RGB", (8, 8), (shade * 99, 0, 0)).save(f"my photos/#{shade}.ppm")
    desk.init("'my photos'", "sea,desert")
    desk.run("ask p --budget 12 --out q.xlsx")
    rows = list(openpyxl.load_workbook("q.xlsx").active.iter_rows(min_row=2))
    assert rows
    for item, photo, *others in rows:
        assert photo.hyperlink.target == Path("my photos", item.value).resolve().as_uri()
        assert not any(cell.hyperlink for cell in (item, *others))


def test_python_takes_what_the_commands_take(desk):
    data = desk.write("t.csv", "id,text\na,the parcel is late\nb,send my money back\n")
    project, _ = fewask.start_project("p", data, "delay,refund", cost="items", encoder="none")
    with project:
        assert project.cost == fewask.Cost(read=1, decide=0)
    assert fewask.__version__ in desk.run("--version")
    assert fewask.Dataset(np.eye(2), np.eye(2), ["a", "b"]).labels.names == ("a", "b")


def test_parents_may_name_labels_by_their_paths():
    labels = fewask.Labels(["Money", "Refund", "Late"], {"Money/Refund": "Money", "Late": "Money/Refund"})
    assert labels.parents == ((), (0,), (1,))
    with pytest.raises(fewask.FewaskError, match="Unknown label"):
        fewask.Labels(["Money", "Refund"], {"Mony/Refund": "Money"})
    with pytest.raises(fewask.FewaskError, match="maps each child"):
        fewask.Labels(["Money", "Refund"], [("Refund", "Money")])
