import gzip

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io.arff import loadarff

from fewask import FewaskError, read_dataset, read_split

NAN = np.nan
HEAD = (
    "@relation 't: -C 2'\n@attribute a {0,1}\n@attribute 'b c' {0,1}\n@attribute x numeric\n@attribute y real\n@data\n"
)
LABELS_LAST = "@relation t\n@attribute x numeric\n@attribute a {0,1}\n@attribute b {0,1}\n@data\n"
quick = settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))


def test_meka_file_with_sparse_rows_comments_and_windows_line_ends(write):
    text = "% made for a test\n" + HEAD + "{0 1,3 0.5}\n\n% between rows\n{}\n{1 ?, 2 -2e1} % after a row\n1,1,?,4\n"
    data = read_dataset(write("t.arff", text.replace("\n", "\r\n")))
    assert data.labels.names == ("a", "b c")
    assert sparse.issparse(data.items)
    assert_array_equal(data.items.toarray(), [[0, 0.5], [0, 0], [-20, 0], [NAN, 4]])
    assert_array_equal(data.truth, [[1, 0], [0, 0], [0, NAN], [1, 1]])


def test_a_negative_count_takes_the_last_columns(write):
    data = read_dataset(write("t.arff", LABELS_LAST.replace("relation t", "RELATION 't: -C -2'") + "0.5, 1, ?\n"))
    assert (data.labels.names, data.items.tolist()) == (("a", "b"), [[0.5]])
    assert_array_equal(data.truth, [[1, NAN]])


def test_nested_xml_gives_a_taxonomy_and_outranks_a_stale_count(write):
    write(
        "set.xml",
        '<labels xmlns="http://mulan.sourceforge.net/labels"><label name="a"><label name="b"/></label></labels>',
    )
    data = read_dataset(
        write("set-train.arff", LABELS_LAST.replace("relation t", "relation 't -C 1'") + "2,?,1\n3,0,?\n")
    )
    assert (data.name, data.labels.parents) == ("set", ((), (0,)))
    assert_array_equal(data.truth, [[1, 1], [0, 0]])


def test_declared_order_decides_what_a_left_out_value_is(write):
    head = "@relation 't -C 1'\n@attribute a {1,0}\n@attribute c {red,'dark, green'}\n@data\n"
    data = read_dataset(write("t.arff", head + "{}\n{0 0,1 'dark, green'}\n"))
    assert_array_equal(data.truth, [[1], [0]])
    assert_array_equal(data.items.toarray(), [[1, 0], [0, 1]])


def test_nominal_text_and_date_attributes(write):
    head = (
        "@relation 't -C 1'\n@attribute a {no,yes}\n@attribute c {x,y}\n@attribute s string\n@attribute d date\n@data\n"
    )
    data = read_dataset(write("t.arff", head + "yes,y,'it\\'s 5%, ok',2024-01-31\nno,?,'?',?\n"))
    assert data.items["c"].dtype == "category"
    assert data.items["s"].tolist() == ["it's 5%, ok", "?"]
    assert data.items["d"].dt.day.iloc[0] == 31
    assert data.items[["c", "d"]].iloc[1].isna().all()
    assert_array_equal(data.truth, [[1], [0]])


def test_a_class_attribute_is_single_label(write):
    path = write("t.arff", "@relation t\n@attribute x numeric\n@attribute class {p,q,r}\n@data\n1,q\n2,?\n")
    for data in (read_dataset(path, "class"), read_dataset(path, single=True)):
        assert data.labels.single
        assert_array_equal(data.truth, [[0, 1, 0], [NAN] * 3])


def test_clus_tree_names_children_by_path(write):
    head = "@relation t\n@attribute x numeric\n@attribute class hierarchical 1/2,1,2,2/1,1/2\n@data\n"
    data = read_dataset(write("t.arff", head + "0,1/2@2\n1,1\n2,?\n"))
    assert data.labels.names == ("1", "1/2", "2", "2/1")
    assert_array_equal(data.truth, [[1, 1, 1, 0], [1, 0, 0, 0], [NAN] * 4])


def test_clus_graph_drops_its_root(write):
    head = "@relation t\n@attribute x numeric\n@attribute class hierarchical root/a,root/b,a/c,b/c\n@data\n"
    data = read_dataset(write("t.arff", head + "0,c\n1,root@b\n"))
    assert (data.labels.names, data.labels.parents) == (("a", "b", "c"), ((), (), (0, 1)))
    assert_array_equal(data.truth, [[1, 1, 1], [0, 1, 0]])


def test_a_test_file_follows_the_training_files_order(write):
    head = (
        "@relation t\n@attribute y numeric\n@attribute 'b c' {0,1}\n@attribute x numeric\n@attribute a {0,1}\n@data\n"
    )
    _, test = read_split(write("one.arff", HEAD + "0,0,0,0\n"), write("two.arff", head + "7,1,8,0\n"))
    assert (test.items.tolist(), test.truth.tolist()) == ([[8, 7]], [[0, 1]])


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("1,0,2", "3 values, but 4"),
        ("1,0,two,2", "'two' is not a finite number"),
        ("1,0,inf,2", "'inf' is not a finite number"),
        ("1,2,0,0", "'2' is not a declared value of 'b c'"),
        ("{4 1}", "the index 4 is past"),
        ("{0 1,0 1}", "given twice"),
        ("{0 1,2}", "not of the form"),
        ("{0 1", "does not end with"),
    ],
)
def test_an_error_names_its_line(write, row, problem):
    with pytest.raises(FewaskError, match=f"line 9: .*{problem}"):
        read_dataset(write("t.arff", HEAD + f"0,0,1,1\n\n{row}\n0,0,1,1\n"))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (LABELS_LAST + "1,0,0\n", "Name them with --labels"),
        (HEAD.replace("a {0,1}", "a {0,1,2}") + "2,0,0,0\n", "not multi-label data"),
        (HEAD, "no rows"),
        ("a,b\n1,2\n", "line 1"),
    ],
)
def test_files_that_are_no_multi_label_data(write, text, problem):
    with pytest.raises(FewaskError, match=problem):
        read_dataset(write("t.arff", text))


def test_a_packed_file(tmp_path):
    (path := tmp_path / "t.ARFF.gz").write_bytes(gzip.compress((HEAD + "1,0,2,3\n").encode()))
    assert read_dataset(path).items.tolist() == [[2, 3]]


@quick
@given(
    st.lists(
        st.tuples(*[st.sampled_from([0, 1])] * 2, *[st.floats(-1e6, 1e6, width=32)] * 2, st.booleans()), min_size=1
    )
)
def test_dense_and_sparse_rows_read_alike(write, rows):
    lines = [
        "{" + ",".join(f"{at} {value}" for at, value in enumerate(row) if value) + "}"
        if braced
        else ",".join(map(str, row))
        for *row, braced in rows
    ]
    data = read_dataset(write("t.arff", HEAD + "\n".join(lines)))
    assert_array_equal(np.c_[data.truth, sparse.csr_array(data.items).toarray()], [row[:4] for row in rows])


@quick
@given(st.text("01,{} ?'\"%\\\nx.-", max_size=20))
def test_any_rows_are_read_or_refused(write, rows):
    try:
        assert read_dataset(write("t.arff", HEAD + rows)).items.shape[1] == 2
    except FewaskError as error:
        assert "t.arff" in str(error)


def test_yeast_equals_scipys_reading(public_data):
    path = public_data / "mulan/yeast/yeast-test.arff"
    data = read_dataset(path)
    assert_array_equal(np.c_[data.items, data.truth], np.array(loadarff(path)[0].tolist()).astype(float))


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("mulan/medical/medical-train.arff", (333, 1449, 45)),
        ("mulan/flags/flags-train.arff", (129, 19, 7)),
        ("formats/meka/Enron.arff", (1702, 1001, 53)),
        ("formats/meka/Music-test.arff", (101, 71, 6)),
        ("clus/ImCLEF07A_Test.arff", (1006, 80, 96)),
        ("clus/eisen_GO.valid.arff", (528, 79, 3573)),
        ("formats/mat/emotions_dataset_class.mat", (593, 72, 6)),
        ("formats/libsvm/xc_enron_X.txt", (1532, 1001, 53)),
        ("formats/libsvm/yeast_test.txt", (917, 103, 14)),
    ],
)
def test_published_files_have_their_published_shape(public_data, name, shape):
    data = read_dataset(public_data / name)
    assert (*data.items.shape, len(data.labels)) == shape
