import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file

from fewask import FewaskError, read_dataset, read_split

NAN = np.nan
X = np.arange(12.0).reshape(3, 4)


@pytest.mark.parametrize(
    ("target", "truth"),
    [
        ([[1, 0, 1], [0, 0, 1]], [[1, 0], [0, 0], [1, 1]]),
        ([[1, -1], [-1, -1], [1, 1]], [[1, 0], [0, 0], [1, 1]]),
        ([[1, 0, 1], [-1, -1, 0]], [[1, 0], [NAN, 0], [1, NAN]]),
        ([[3], [5], [3]], [[1, 0], [0, 1], [1, 0]]),
    ],
)
def test_matlab_codings_and_orientations(tmp_path, target, truth):
    savemat(path := tmp_path / "t.mat", {"dataset": X, "class": target})
    data = read_dataset(path)
    assert_array_equal(data.items, X)
    assert_array_equal(data.truth, truth)


def test_matlab_parts_share_one_coding(tmp_path):
    parts = {"train_data": sparse.csc_array(X), "train_target": [[1, -1, 0]] * 2}
    savemat(path := tmp_path / "t.mat", parts | {"test_data": sparse.csc_array(X[:1]), "test_target": [[1], [0]]})
    train, test = read_split(path, labels="a,b")
    assert (sparse.issparse(train.items), train.labels.names, len(read_dataset(path))) == (True, ("a", "b"), 4)
    assert_array_equal(test.truth, [[1, NAN]])


def test_a_whole_matlab_set_is_not_the_test_part_of_its_own_rows(tmp_path):
    part = {"train_data": X[:2], "train_target": np.ones((2, 5))}
    savemat(path := tmp_path / "t.mat", part | {"data": X, "target": np.ones((3, 5))})
    train, test = read_split(path)
    assert (len(train), test) == (3, None)


@pytest.mark.parametrize(
    ("variables", "problem"),
    [
        ({"foo": X}, "holds foo"),
        ({"data": X, "target": np.ones((2, 5))}, "no number of rows"),
        ({"data": X, "target": X}, "take the value 2"),
    ],
)
def test_bad_matlab_files(tmp_path, variables, problem):
    savemat(path := tmp_path / "t.mat", variables)
    with pytest.raises(FewaskError, match=problem):
        read_dataset(path)
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(FewaskError, match="Cannot read"):
        read_dataset(path)


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm_as_scikit_learn_writes_it(tmp_path, zero_based):
    rng = np.random.default_rng(0)
    items, truth = rng.normal(size=(30, 6)) * (rng.random((30, 6)) < 0.6), rng.random((30, 4)) < 0.3
    items[:, 0] = 1
    dump_svmlight_file(
        items, truth, path := str(tmp_path / "t.txt"), multilabel=True, zero_based=zero_based, comment="a"
    )
    data = read_dataset(path)
    assert_allclose(data.items.toarray(), items, rtol=1e-6)
    assert_array_equal(data.truth, truth)


def test_a_libsvm_test_file_keeps_the_training_files_numbering(write):
    paths = write("a.txt", "1 0:1 2:3\n5 1:2\n"), write("b.txt", "3,5 1:7 9:9\n")
    train, test = read_split(*paths)
    assert train.labels.names == test.labels.names == ("1", "5", "3")
    assert (train.truth.tolist(), test.truth.tolist()) == ([[1, 0, 0], [0, 1, 0]], [[0, 1, 1]])
    assert test.items.toarray().tolist() == [[0, 7, 0]]
    with pytest.raises(FewaskError, match="training data lacks"):
        read_dataset(paths[1], like=read_dataset(paths[0]))


def test_extreme_classification_shapes(write):
    joined = read_dataset(write("all.txt", "3 4 3\n0,2 1:0.5\n 3:1\n0\n"), "p,q,r")
    write("trn_X_Y.txt", "3 3\n0:1 2:1\n\n0:1\n")
    apart = read_dataset(write("trn_X_Xf.txt", "3 4\n1:0.5\n3:1\n\n"))
    assert joined.labels.names == ("p", "q", "r")
    for data in (joined, apart):
        assert data.items.toarray().tolist() == [[0, 0.5, 0, 0], [0, 0, 0, 1], [0, 0, 0, 0]]
        assert data.truth.tolist() == [[1, 0, 1], [0, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("0 1:1\n1 1:x\n", "line 2: 'x' is not a finite"),
        ("0 1:1\n1 1:1 7\n", "line 2: '7' is not of the form"),
        ("0 1:1\ncat 1:1\n", "line 2: 'cat' is not a label's number"),
        ("0 1:1\n0 4000000000:1\n", "line 2: the index"),
        ("3 2 2\n0 1:1\n", "first line says 3"),
        ("1 2 999999999\n0 1:1\n", "past the limit"),
    ],
)
def test_bad_libsvm_files(write, text, problem):
    with pytest.raises(FewaskError, match=problem):
        read_dataset(write("t.txt", text))
