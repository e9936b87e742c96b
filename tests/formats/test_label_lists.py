import json

import pytest

from fewask import FewaskError, Labels, read_labels

TREE = {
    "a.txt": "# our tags\r\nmoney: about pay\r\n\t- refund: wants it back\r\n\r\nno\r\n",
    "a.yaml": "money:\n  description: about pay\n  children:\n    refund: wants it back\nno:\n",
    "b.yml": "labels:\n- {name: money, description: about pay}\n"
    "- {name: refund, parent: money, description: wants it back}\n- no\n",
    "a.json": '{"money": "about pay", "refund": {"description": "wants it back", "parent": "money"}, "no": null}',
    "a.csv": "Name;Description;Parent\nmoney;about pay;\nrefund;wants it back;MONEY\nno;;\n",
}


@pytest.mark.parametrize("name", TREE)
def test_every_form_gives_the_same_labels(write, name):
    labels = read_labels(str(write(name, TREE[name], "utf-8-sig")))
    assert labels.names == ("money", "refund", "no")
    assert labels.descriptions == ("about pay", "wants it back", "")
    assert labels.parents == ((), (0,), ())


def test_paths_make_their_parents():
    labels = read_labels("Money/Refund, Money > Fees, Shipping")
    assert labels.names == ("Money", "Money/Refund", "Money/Fees", "Shipping")
    assert labels.parents == ((), (0,), (0,), ())


def test_one_name_under_two_parents_is_two_labels(write):
    labels = read_labels(write("a.txt", "a\n  other\nb\n  other\n"))
    assert labels.names == ("a", "a/other", "b", "b/other")


def test_a_mapping_from_child_to_parent():
    assert read_labels({"a": None, "a/b": "a"}).parents == ((), (0,))


def test_a_table_with_no_header(write):
    assert read_labels(write("a.csv", "billing\ndelay\n")).names == ("billing", "delay")
    assert read_labels(write("b.csv", "billing,delay,refund\n")).names == ("billing", "delay", "refund")


def test_the_labels_own_json_is_a_label_file(write):
    labels = Labels({"CI/CD": "builds", "low": "", "high": "", "x": ""}, {"x": ["low", "CI/CD"]}, [["low", "high"]])
    assert read_labels(write("a.json", json.dumps(labels.to_json()))).to_json() == labels.to_json()


@pytest.mark.parametrize("spec", ["tag_a:tag/b", "tag*", "-2", -2, ["tag_a", "tag/b"]])
def test_choosing_among_columns(spec):
    assert read_labels(spec, ["x", "y", "tag_a", "tag/b"]).names == ("tag_a", "tag/b")


ALIASES = "a0: &a0 [[], []]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("a.json", '["a",\n]', "line 2"),
        ("a.json", "[" * 100_000, "nested deeper"),
        ("a.yaml", ALIASES, "past the limit"),
        ("a.yaml", "a: {parent: b}\nb: {parent: a}", "cycle"),
        ("a.txt", "".join(" " * depth + f"l{depth}\n" for depth in range(70)), "Levels in the taxonomy"),
        ("a.txt", "\n", "no labels"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files_are_named(write, name, text, problem):
    with pytest.raises(FewaskError, match=f"{name}.*{problem}"):
        read_labels(write(name, text))


def test_a_missing_file_is_not_taken_for_a_label():
    with pytest.raises(FewaskError, match=r"Cannot read lables\.txt"):
        read_labels("lables.txt")
