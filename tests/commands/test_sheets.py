from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from fewask import Project
from fewask.formats.tables import read_table, write_table

UNTOUCHED = "... ... ... ... ..."


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet", ".jsonl"])
def test_each_answer_lands_on_the_id_shown(desk, suffix):
    desk.init()
    desk.run(f"ask p --budget 100 --out q{suffix}")
    sheet = read_table(path := Path(f"q{suffix}")).frame
    assert len(sheet) == 15
    word = sheet["label"].map({"billing": "charged", "delay": "late", "refund": "=1+1"})
    sheet["answer"] = ["YES" if part in text else "n" for part, text in zip(word, sheet["text"], strict=True)]
    write_table(sheet[::-1], path)
    assert "Recorded 15 answers" in desk.run(f"tell p {path}")
    assert desk.known() == "ynn nyn nny nnn nnn"
    assert "no new answer" in desk.run(f"tell p {path}")
    assert "nothing is left" in desk.run(f"ask p --out {path}")


def test_a_workbook_of_questions_holds_no_formula(desk):
    desk.init()
    desk.run("ask p --out q.xlsx")
    sheet = openpyxl.load_workbook("q.xlsx").active
    assert {cell.data_type for row in sheet for cell in row if cell.value is not None} == {"s"}
    assert sheet.data_validations.dataValidation[0].formula1 == '"yes,no,skip"'


def test_ids_that_a_spreadsheet_turned_into_numbers(desk):
    desk.init()
    rows = "7,I was charged twice for the kettle,billing,yes\n7,The parcel is three days late,delay,yes\n"
    desk.run(
        "tell p "
        + desk.write("a.csv", f"item,text,label,answer\n{rows}1.00E+05,'=1+1 is printed on my invoice,refund,no\n")
    )
    assert desk.known() == "y.. .y. ..n ... ..."
    assert "may have changed '1e5'" in desk.refused(
        "tell p " + desk.write("a.csv", "item,label,answer\n100000,delay,no\n")
    )


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("7,delay,perhaps", "row 3: 'perhaps' is no answer"),
        ("8,delay,yes", "row 3: No item has the id '8'"),
        ("7,dely,yes", "row 3: Unknown label 'dely'. Did you mean 'delay'?"),
        ("007,billing,no", "row 3: row 2 answers this question otherwise"),
    ],
)
def test_a_file_with_a_bad_row_is_refused_whole(desk, row, problem):
    desk.init()
    assert problem in desk.refused("tell p " + desk.write("a.csv", f"item,label,answer\n007,billing,yes\n{row}\n"))
    assert desk.known() == UNTOUCHED


def test_a_contradiction_needs_replace(desk):
    desk.init(labels="money/refund")
    desk.tell("7,Refund,yes\n")
    message = desk.refused("tell p " + desk.write("a.csv", "item,label,answer\nNA,money,no\n7,money,no\n"))
    assert all(part in message for part in ("row 3 (id '7')", "yes to 'money/refund'", "--replace"))
    assert desk.known() == ".. yy .. .. .."
    desk.run("tell p a.csv --replace")
    assert desk.known() == ".. nn .. nn .."


def test_a_skip_is_no_answer_and_counts_once_a_sheet(desk):
    desk.init()
    assert "1 skip" in desk.tell("7,delay,skip\n7,refund,\n")
    assert "no new answer" in desk.tell("7,delay,skip\n")
    assert desk.known() == UNTOUCHED
    desk.run("ask p --out q.csv")
    assert "1 skip" in desk.tell("7,delay,skip\n")


def test_undo_takes_back_a_whole_file(desk):
    desk.init()
    assert "no answer to undo" in desk.refused("undo p")
    desk.tell("007,billing,yes\n")
    desk.run("tell p " + desk.write("a.csv", "item,label,answer,by\n7,delay,yes,first\nNA,delay,no,second\n"))
    assert "2 answers from a.csv" in desk.run("undo p")
    assert desk.known() == "y.. ... ... ... ..."


def test_ask_keeps_files_that_hold_work(desk):
    desk.init()
    assert "--force" in desk.refused("ask p --out tickets.csv")
    desk.write("q.csv", "item,label,answer\n7,delay,yes\n")
    assert "fewask tell" in desk.refused("ask p --out q.csv")
    desk.run("tell p q.csv")
    desk.run("ask p --budget 14 --out q.csv")
    desk.run("ask p --budget 100 --out r.csv --pending q.csv")
    cells = [(row["item"], row["label"]) for name in ("q.csv", "r.csv") for row in desk.rows(name)]
    assert len(cells) == len(set(cells)) == 14
    assert "buys no question" in desk.run("ask p --budget 2 --out r.csv")


def test_a_table_with_a_column_a_label(desk):
    desk.init()
    desk.run("tell p " + desk.write("a.csv", "ID;Delay;Refund\nNA;;x\n7;TRUE;0\n"))
    assert desk.known() == "... .yn ... ..y ..."


def test_the_terminal_loop(desk):
    desk.init(desk.write("t.csv", "text\nlate \x1b[2J again\n"))
    output = desk.run("answer p --by me", typed="y\nwhat\nn\nu\nyes\ns\nq\n")
    assert "\x1b" not in output
    assert sorted(desk.known()) == [".", "y", "y"]
    with Project.open("p") as project:
        assert all(turn.by == "me" for turn in project.answers.log)
    assert "nothing is left" in desk.run("answer p", typed="n\n")


def test_the_terminal_loop_stops_at_its_budget(desk):
    desk.init()
    assert "The budget is spent.\nRecorded 3 answers" in desk.run("answer p --budget 7", typed="n\n" * 9)


def test_an_export_has_the_users_columns_and_says_where_each_cell_came_from(desk):
    desk.init(
        desk.write("t.csv", "id,text,price,money_source\n007,=charged twice,1.50,shop\n8,late parcel,2,web\n"),
        "money/refund,never",
    )
    desk.tell("007,refund,yes\n007,never,no\n8,never,no\n")
    desk.run("export p o.csv")
    first, second = desk.rows("o.csv")
    assert list(first.values())[:5] == ["007", "'=charged twice", "1.50", "shop", "money; money/refund"]
    assert [first[f"{name}_source"] for name in ("money", "money/refund")] == ["implied", "answered"]
    assert (first["money_probability"], second["never"], second["money_source"]) == ("1", "0", "predicted")
    assert 0 < float(second["money_probability"]) < 1
    desk.run("export p o.xlsx")
    assert [cell.value for cell in openpyxl.load_workbook("o.xlsx").active[2][:3]] == ["007", "=charged twice", 1.5]
    assert "is kept" in desk.refused("export p t.csv")
    assert "must end in" in desk.refused("export p p")


def test_an_export_without_its_sources_is_refused(desk):
    desk.init()
    desk.run("export p o.csv")
    pd.read_csv("o.csv", dtype=str).filter(regex="(?<!source)$").to_csv("cut.csv", index=False)
    assert "cannot be told from its predictions" in desk.refused("tell p cut.csv")


def test_a_saved_model_predicts_as_its_project_does(desk):
    desk.init(desk.write("t.csv", "id,body,channel\n1,charged twice,web\n2,late parcel,web\n3,charged again,app\n"))
    desk.tell("1,billing,yes\n2,billing,no\n")
    desk.run("save p model")
    desk.write("new.txt", "charged twice again\nvery late parcel\n")
    assert "no column 'channel'" in desk.run("predict p new.txt a.csv")
    Path("p").unlink()
    desk.run("predict model new.txt b.csv")
    first, second = rows = desk.rows("b.csv")
    assert rows == desk.rows("a.csv")
    assert float(first["billing_probability"]) > float(second["billing_probability"])


def test_a_project_made_in_python_works_with_the_commands(desk):
    Project(
        ["charged twice", "late parcel"], ["a", "b"], path="p", encoder="none", strategy="random", learner="logistic"
    ).close()
    desk.run("ask p --out q.csv")
    assert {row["item"]: row["text"] for row in desk.rows("q.csv")} == {"0": "charged twice", "1": "late parcel"}
    desk.run("export p o.csv")
    desk.run("predict p o.csv n.csv")
    assert desk.rows("n.csv") == desk.rows("o.csv")


@pytest.mark.parametrize("export", ["o.csv", "o.jsonl"])
def test_the_users_own_columns_do_not_disguise_an_export(desk, export):
    desk.init(desk.write("t.jsonl", '{"text": "late", "label": "x", "answer": "y", "labels": ["delay"]}\n'))
    desk.run(f"export p {export}")
    assert "no new answer" in desk.run(f"tell p {export}")
