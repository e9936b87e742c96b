import datetime
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fewask import FewaskError, read_dataset, read_split
from fewask.core import limits
from fewask.formats.items import ids_of
from fewask.formats.layout import Options
from fewask.formats.roles import assign_roles
from fewask.formats.tables import WRITTEN_SUFFIXES, read_table, write_table
from fewask.formats.values import to_numbers

NAN = np.nan
CLEAN = """id,text,amount,billing,delay
007,"Charged twice, and the café knows",1234.5,1,0
1e5,Où est mon colis depuis mardi,0.25,0,1
NA,=1+1 is what the invoice says,-7,,1
"""
GERMAN = """ID;Text;Amount;Billing;Delay
007;Charged twice, and the café knows;1.234,50 €;WAHR;FALSCH
1e5;Où est mon colis depuis mardi;0,25 €;nein;x
NA;=1+1 is what the invoice says;-7,00 €;;Ja
"""
TABS = CLEAN.replace(",", "\t").replace("\t and", ", and")
SAVED = {
    "clean": ("t.csv", CLEAN, "utf-8"),
    "byte-order mark and CRLF": ("t.csv", CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
    "Windows code page": ("t.csv", CLEAN, "cp1252"),
    "old Mac line ends": ("t.CSV", CLEAN.replace("\n", "\r"), "utf-8"),
    "semicolons and decimal commas": ("t.csv", GERMAN, "cp1252"),
    "a sep line": ("t.csv", "sep=;\n" + GERMAN, "utf-8"),
    "Excel's Unicode Text": ("t.txt", TABS, "utf-16"),
    "tabs": ("t.tsv", TABS.replace('"', ""), "utf-8"),
    "title rows": ("t.csv", "Tickets of March,,,,\nExported:,today\n\n" + CLEAN, "utf-8"),
    "empty rows": ("t.csv", "\n" + CLEAN.replace("\n1e5", "\n,,,,\n\n1e5") + ",,,,\n", "utf-8"),
    "empty columns": ("t.csv", CLEAN.replace("\n", ",,\n"), "utf-8"),
    "a total": ("t.csv", CLEAN + "Total,,1227.75,1,2\n", "utf-8"),
    "a footnote": ("t.csv", CLEAN + "\nMade by the help desk\n", "utf-8"),
    "the header again": ("t.csv", CLEAN.replace("\nNA", "\nid,text,amount,billing,delay\nNA"), "utf-8"),
    "words": (
        "t.csv",
        CLEAN.replace(",1,0", ",YES,False").replace(",0,1", ", no ,True").replace(",,1", ",n/a,x"),
        "utf-8",
    ),
}


def roles_of(table, **options):
    return {name: role.kind for name, role in assign_roles(table, Options(**options), []).items()}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it(write, how):
    path = write(*SAVED[how])
    data, table = read_dataset(path, "billing,delay"), read_table(path, expect=["id"])
    assert ids_of(table, assign_roles(table, Options(), [])) == ["007", "1e5", "NA"]
    assert data.items.iloc[:, 0].tolist() == [
        "Charged twice, and the café knows",
        "Où est mon colis depuis mardi",
        "=1+1 is what the invoice says",
    ]
    assert (data.items.shape, data.items.iloc[:, 1].tolist()) == ((3, 2), [1234.5, 0.25, -7])
    assert_array_equal(data.truth, [[1, 0], [0, 1], [NAN, 1]])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("我被重复扣款了，请尽快退款", "gbk"),
        ("Посылка не пришла, верните деньги", "cp1251"),
        ("Veë Vîfâ 👩‍🎨", "utf-8"),
    ],
)
def test_other_encodings(write, text, encoding):
    table = read_table(write("t.csv", f"id;text\n1;{text}\n", encoding))
    assert table.frame["text"].tolist() == [text]
    assert any("--encoding" in note for note in table.notes) == (encoding != "utf-8")


def test_a_workbook_as_people_keep_it(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in [
        ["Tickets"],
        [],
        [None, "id", "text", "day", "late"],
        [None, 7, "=A1 is odd", datetime.date(2024, 1, 2), True],
    ]:
        sheet.append(row)
    sheet.append([None, "1e5", "plain", "#N/A", False])
    sheet["B4"].number_format = "000"
    sheet["XFD9"].number_format = "0.0"
    book.save(path := tmp_path / "t.xlsx")
    table = read_table(path)
    assert table.frame.index.tolist() == [4, 5]
    assert [table.texts(name).tolist() for name in table.frame] == [
        ["007", "1e5"],
        ["=A1 is odd", "plain"],
        ["2024-01-02", ""],
        ["True", "False"],
    ]
    with pytest.raises(FewaskError, match="Did you mean 'Data'"):
        read_table(path, Options(sheet="Dat"))


@pytest.mark.parametrize(
    "text",
    [
        '{"text": "a", "meta": {"id": 1}}\n\n{"text": "b", "meta": {"id": null}}\n',
        '[{"text": "a", "meta": {"id": 1}}, {"text": "b"}]',
        '{"rows": [{"text": "a", "meta.id": 1}, {"text": "b"}], "count": 2}',
        '{"text": ["a", "b"], "meta.id": [1, null]}',
        '{"text": {"0": "a", "1": "b"}, "meta.id": {"0": 1, "1": null}}',
    ],
)
def test_shapes_of_json(write, text):
    table = read_table(write("t.json", text))
    assert {name: table.texts(name).tolist() for name in table.frame} == {"text": ["a", "b"], "meta.id": ["1", ""]}


def test_texts_with_no_table_around_them(write, tmp_path):
    lines = ["refund, please and thank you", 'the "lamp" is broken']
    for name in ("t.txt", "t.csv"):
        text = "\n\n".join(lines) if name == "t.txt" else "text\n" + "\n".join(lines)
        assert read_table(write(name, text)).frame["text"].tolist() == lines
    for name in ("10.txt", "2.txt", ".hidden.txt", "notes.pdf"):
        write(f"folder/{name}", f"from {name}")
    table = read_table(tmp_path / "folder")
    assert table.frame.to_numpy().tolist() == [["2.txt", "from 2.txt"], ["10.txt", "from 10.txt"]]
    assert "notes.pdf" in table.notes[0]


@pytest.mark.parametrize("cell", ["a; b", "A,B", "b|a", "a#b", "['a', 'b']", '["b","a"]'])
def test_one_column_of_names(write, cell):
    rows = pd.DataFrame({"x": [0.5, 1.5, 2.5, 3.5], "tags": [cell, "a", "none", ""]})
    path = write("t.csv", rows.to_csv(index=False))
    assert_array_equal(read_dataset(path, "a,b").truth, [[1, 1], [1, 0], [0, 0], [NAN, NAN]])
    assert_array_equal(read_dataset(path, "tags", partial=True, empty="no").truth, [[1, 1], [1, NAN], [0, 0], [0, 0]])


def test_a_class_column_and_a_class_that_only_the_test_file_has(write):
    train, test = read_split(
        write("a.csv", "x,kind\n0.5,b\n1.5,a\n"), write("b.csv", "kind,x\nc,9\n"), "kind", single=True
    )
    assert (train.labels.names, train.labels.single) == (("a", "b", "c"), True)
    assert (train.truth.tolist(), test.truth.tolist(), test.items.tolist()) == (
        [[0, 1, 0], [1, 0, 0]],
        [[0, 0, 1]],
        [[9]],
    )


def test_a_table_with_no_header_keeps_its_first_row(write):
    data = read_dataset(write("t.csv", "0.5,7,1,0\n1.5,8,0,1\n"))
    assert (data.items.tolist(), data.labels.names) == ([[0.5, 7], [1.5, 8]], ("column3", "column4"))


def test_what_each_column_is_taken_to_be(write):
    count = np.arange(30)
    columns = {
        "Unnamed: 0": (count, "unused"),
        "ticketId": (count[::-1] * 7, "id"),
        "customer_id": (count % 4, "unused"),
        "note": ([f"the parcel number {n} is late" for n in count], "text"),
        "town": ([f"{chr(65 + n % 26) * (1 + n // 26)} upon" for n in count], "unused"),
        "channel": (["mail", "chat", "Mail"] * 10, "category"),
        "price": ([f"${n},000.50" for n in count + 1], "number"),
        "day": ([f"{n + 1}/01/2024" for n in count], "date"),
        "label": (count % 2, "unused"),
        "nothing": ([""] * 30, "unused"),
    }
    table = read_table(
        write("t.csv", pd.DataFrame({name: cells for name, (cells, _) in columns.items()}).to_csv(index=False))
    )
    assert roles_of(table) == {name: kind for name, (_, kind) in columns.items()}
    chosen = roles_of(table, text="town", features=["customer_id"])
    assert [name for name in chosen if chosen[name] != "unused"] == ["ticketId", "customer_id", "town"]


def test_labels_that_were_not_asked_for_are_no_features(write):
    path = write("t.csv", "text,anger,joy,fear\nwhat a very fine day,0,1,0\nthat is just not fair,1,0,1\n")
    assert read_dataset(path, "joy").items == ["what a very fine day", "that is just not fair"]


@pytest.mark.parametrize(
    ("cells", "options", "days"),
    [
        (["2024-02-01T00:00:00Z", "2024/2/3"], {}, [1, 3]),
        (["01/02/2024", "13/02/2024 10:30"], {}, [1, 13]),
        (["2/1/24", "2/13/24 1:05 PM"], {}, [1, 13]),
        (["01.02.2024", "03.02.2024"], {}, [1, 3]),
        (["1 Feb 2024", "February 3, 2024"], {}, [1, 3]),
        (["2024年2月1日", "2024年2月3日"], {}, [1, 3]),
        (["01/02/2024", "03/02/2024"], {"dates": "dmy"}, [1, 3]),
    ],
)
def test_spellings_of_dates(write, cells, options, days):
    dates = read_dataset(write("t.csv", f"day;a\n{cells[0]};1\n{cells[1]};0\n"), "a", **options).items["day"]
    assert (dates.dt.month.tolist(), dates.dt.day.tolist()) == ([2, 2], days)


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("t.csv", "x,a\n1.5,0\n2.5,maybe\n", "row 3: the label column 'a' holds 'maybe'"),
        ("t.csv", "x,a\n1.5,0\n2.5,1,7\n3.5,0\n", "row 3: 3 cells"),
        ("t.csv", 'x,a\n1.5,0\n"2.5,1\n3.5,0\n', "line 3: a quoted cell is broken"),
        ("t.csv", "x,a\n1.5,0\ninf,1\n", "row 3: 'inf' in 'x' is not a finite"),
        ("t.csv", "x,a\n1.5,0\n2.5,0\n3.5,0\nabout 4,1\n", "row 5: 'about 4' in 'x' is not a number"),
        ("t.csv", "x;a\n1.234;0\n950;1\n", "row 2: .*--decimal"),
        ("t.csv", "x,a\n01/02/2024,0\n03/04/2024,1\n", "row 2: .*--dates"),
        ("t.csv", "x,a\n13/02/2024,0\n02/14/2024,1\n", "row 3: .* is not a date"),
        ("t.csv", "x,x,a\n1,2,0\n", "several columns are named 'x'"),
        ("t.csv", "x,tags\n1.5,a\n2.5,a;z\n", "row 3: Unknown label 'z'"),
        ("t.csv", "x,aa\n1.5,0\n", "Did you mean 'aa'"),
        ("t.csv", "x,a\n", "no rows"),
        ("t.jsonl", '{"x": 1}\n{"x": \n', "line 3: this is not JSON"),
        ("t.jsonl", "[" * 100_000, "nested too deeply"),
        ("t.xlsx", "x,a\n1,0\n", "not a whole .xlsx"),
        ("t.parquet", "x,a\n1,0\n", "as Parquet"),
        ("t.xls", "", r"\.xls files are not read"),
    ],
    ids=lambda value: value[:25],
)
def test_a_bad_or_ambiguous_file_is_refused_with_its_cause(write, name, text, problem):
    with pytest.raises(FewaskError, match=problem):
        read_dataset(write(name, text), "a")


def test_a_workbook_that_unpacks_too_far(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EXPANDED_BYTES", 10_000)
    with zipfile.ZipFile(path := tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 20_000)
    with pytest.raises(FewaskError, match="once unpacked"):
        read_table(path)


def test_a_day_is_written_without_a_time(tmp_path):
    days = pd.to_datetime(["2024-01-02", None])
    write_table(pd.DataFrame({"day": days, "at": days + pd.Timedelta(hours=5)}), path := tmp_path / "t.xlsx")
    sheet = openpyxl.load_workbook(path).active
    assert ["h" in cell.number_format for cell in sheet[2]] == [False, True]
    assert sheet["A2"].value == days[0] and sheet.auto_filter.ref == "A1:B3"


FORMULAS = ["=1+1", "=cmd|' /C calc'!A0", "+49 30 1", "-x", "@sum", "'=kept", "#N/A", "a\x0bb", "_x0041_"]


@pytest.mark.parametrize("suffix", WRITTEN_SUFFIXES)
def test_text_that_looks_like_a_formula_stays_text_and_comes_back(tmp_path, suffix):
    write_table(pd.DataFrame({"id": "-5", "=text": FORMULAS}), path := tmp_path / f"t{suffix}")
    assert read_table(path).frame.to_dict("list") == {"id": ["-5"] * len(FORMULAS), "=text": FORMULAS}
    if suffix == ".xlsx":
        assert {cell.data_type for row in openpyxl.load_workbook(path).active for cell in row} == {"s"}
    if suffix == ".csv":
        assert not pd.read_csv(path, header=None, keep_default_na=False)[1].str.match("[=+@-]").any()


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.tuples(*[st.text("ab é,;|\t\n\"'=-0", max_size=8)] * 2), min_size=1, max_size=5),
    st.sampled_from([".csv", ".tsv"]),
)
def test_any_text_survives_a_round_trip(tmp_path, rows, suffix):
    frame = pd.DataFrame([(f"r{number}", *row) for number, row in enumerate(rows)], columns=["id", "text", "more"])
    write_table(frame, path := tmp_path / f"t{suffix}")
    assert read_table(path, expect=["id"]).frame.fillna("").to_numpy().tolist() == frame.to_numpy().tolist()


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_large_file_keeps_its_cells_and_row_numbers(write, end):
    rows = [f'{row:06};"one{end}two; ""{row}""";{"NA" if row % 7 == 3 else f"{row},25"};\'=1' for row in range(60_000)]
    table = read_table(write("t.csv", end.join(["Title", "", "id;text;amount;sum", *rows, ""])))
    assert table.frame.index.tolist() == list(range(4, 60_004))
    assert table.frame["text"].tolist() == [f'one\ntwo; "{row}"' for row in range(60_000)]
    assert (table.frame["id"].iloc[7], set(table.frame["sum"])) == ("000007", {"=1"})
    assert_array_equal(
        to_numbers(table, "amount", None), [NAN if row % 7 == 3 else row + 0.25 for row in range(60_000)]
    )


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,5", "n/a", "-2"], [1.5, NAN, -2]),
        (["1,5", "1.234", "-"], [1.5, 1234, NAN]),
        (["1.5", " NA ", "5-"], [1.5, NAN, -5]),
        (["(1\u202f200,5 €)", "１２％", "−3"], [-1200.5, 0.12, -3]),
    ],
)
def test_spellings_of_numbers(write, cells, numbers):
    table = read_table(write("t.csv", "id;x\n" + "".join(f"a;{cell}\n" for cell in cells)))
    assert_array_equal(to_numbers(table, "x", None), numbers)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "t.xlsx").write_text("old")
    with pytest.raises(FewaskError, match="Row 2 of the column 'text'"):
        write_table(pd.DataFrame({"text": ["x" * 40_000]}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
