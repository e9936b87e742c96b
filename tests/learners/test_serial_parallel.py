import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from torch import nn

from fewask import FewaskError, Labels, SerialParallelClassifier
from fewask.learners.losses import cell_weights
from fewask.learners.serial_parallel.network import Network, probability
from fewask.learners.serial_parallel.options import Options
from fewask.learners.serial_parallel.products import Sparse, as_input
from fewask.learners.serial_parallel.training import Moments, row_batches, train

CPU = torch.device("cpu")
SHARES = {"complete": [1] * 5, "even": [0.3] * 5, "uneven": [1, 0.05, 0.02, 0, 0.02]}


def classifier(**settings):
    return SerialParallelClassifier(**{"steps": 60, "tol": None, "device": "cpu"} | settings)


def linear(weight, bias):
    layer = nn.Linear(*weight.shape[::-1])
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


class Plain(nn.Module):
    """The same weights as two shared layers and one module a label, with every head run on every row."""

    def __init__(self, network):
        super().__init__()
        w, b = network.weights, network.biases
        self.shared = nn.Sequential(linear(w[0].T, b[0]), nn.Sigmoid(), linear(w[1].T, b[1]), nn.ReLU())
        self.heads = nn.ModuleList(
            nn.Sequential(linear(w[2][k], b[2][k, :, 0]), nn.Sigmoid(), linear(w[3][k], b[3][k, :, 0]), nn.Sigmoid())
            for k in range(5)
        )

    def forward(self, x):
        return torch.stack([head(self.shared(x)) for head in self.heads], dim=1)

    def loss(self, x, truth):
        known, outputs = ~truth.isnan(), self(x)
        if outputs.shape[2] == 1:
            return nn.functional.binary_cross_entropy(outputs[known][:, 0], truth[known])
        return nn.functional.mse_loss(outputs[known], torch.stack([1 - truth, truth], dim=2)[known])

    def stacked(self, get):
        shared, heads = self.shared[::2], [[head[at] for head in self.heads] for at in (0, 2)]
        weights = [get(one.weight).T for one in shared] + [torch.stack([get(h.weight) for h in at]) for at in heads]
        biases = [get(one.bias) for one in shared] + [torch.stack([get(h.bias)[:, None] for h in at]) for at in heads]
        return weights + biases


@pytest.mark.parametrize("loss", ["squared", "cross_entropy"])
@pytest.mark.parametrize("density", [1, 0.1])
@pytest.mark.parametrize("shares", SHARES)
def test_outputs_gradients_and_steps_equal_a_plain_network(loss, density, shares):
    rng = np.random.default_rng(0)
    x = sparse.random_array((200, 9), density=density, rng=0, dtype=np.float32).toarray()
    truth = np.where(rng.random((200, 5)) < SHARES[shares], rng.integers(2, size=(200, 5)), np.nan).astype(np.float32)
    options = Options(shared=(7, 6), head=(4,), loss=loss, steps=5, tol=None)
    network = Network.fresh((9, 7, 6), (4, options.outputs), 5, options.layer_activations(), 0)
    plain, weights = Plain(network), cell_weights(truth, Labels(list("abcde")), loss, 0)
    (batch,) = row_batches(x, truth, weights, options, rng, CPU)
    assert isinstance(batch.x, Sparse) == (density < 1)
    assert (batch.cells.rows is None, batch.cells.heads is None) == (shares == "complete", shares != "uneven")

    outputs = network.heads(network.embed(as_input(x, CPU))).sigmoid().permute(2, 0, 1)
    torch.testing.assert_close(outputs, plain(torch.tensor(x)))

    tracked = network.map(lambda part: part.clone().requires_grad_())
    ours, theirs = batch.loss(tracked), plain.loss(torch.tensor(x), torch.tensor(truth))
    theirs.backward()
    torch.testing.assert_close(ours, theirs)
    gradients = list(torch.autograd.grad(ours, tracked.parameters))
    torch.testing.assert_close(gradients, plain.stacked(lambda part: part.grad), rtol=1e-3, atol=1e-7)

    adam = torch.optim.Adam(plain.parameters(), lr=0.01)
    for _ in range(5):
        adam.zero_grad()
        plain.loss(torch.tensor(x), torch.tensor(truth)).backward()
        adam.step()
    trained, _ = train(network, Moments.zero(network), [batch], options, rng)
    torch.testing.assert_close(trained.parameters, plain.stacked(torch.Tensor.detach), rtol=0, atol=2e-4)


def test_the_probability_ranks_and_decides_as_the_papers_softmax():
    outputs = torch.randn(1, 2, 50, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close((2 * probability(outputs) - 1).sigmoid(), outputs.sigmoid().softmax(dim=1)[:, 1])


@pytest.mark.parametrize(
    "settings",
    [
        {"batch": 32, "steps": 150},
        {"shared": (16, 8), "head": (4, 3), "activations": ("tanh", "gelu", "identity", "elu")},
        {"head": (), "loss": "cross_entropy", "dropout": 0.2, "input_dropout": 0.1, "scale": "standard"},
        {"weight_decay": 0.1, "averaging": 0.9, "scale": "none", "loss": "champ_soft"},
        {"association": 0.1, "scale": "standard"},
    ],
    ids=lambda settings: ",".join(settings),
)
def test_learns_with_any_settings_and_repeats_itself(settings, separable):
    x, y = separable
    partly = np.where(np.arange(200)[:, None] < 120, y, np.nan)
    model = classifier(**settings).fit(x, partly)
    assert model.score(x[120:], y[120:]) > 0.85
    assert np.array_equal(clone(model).fit(x, partly).predict_proba(x), model.predict_proba(x))
    assert not np.array_equal(classifier().fit(x, partly).predict_proba(x), model.predict_proba(x))


def test_a_warm_start_goes_on_exactly(separable):
    x, y = separable
    twice = classifier(steps=10, warm_start=True).fit(x, y).fit(x, y)
    assert np.array_equal(twice.predict_proba(x), classifier(steps=20).fit(x, y).predict_proba(x))
    with pytest.raises(FewaskError, match="same layers"):
        twice.fit(x, y[:, :2])


def test_training_goes_on_in_hundreds_until_accuracy_levels_off(separable):
    model = classifier(steps=1, tol=0.001).fit(*separable)
    assert model.n_iter_ in (201, 301, 401)
    assert model.score(*separable) > 0.99
    assert classifier(steps=7).fit(*separable).n_iter_ == 7


def test_predictions_obey_parents_and_groups(separable):
    x, y = separable
    truth = pd.DataFrame({"a": y[:, 0], "b": y[:, 0] * y[:, 1], "c": (1 - y[:, 0]) * y[:, 2]})
    by_name = classifier(parents={"b": "a"}, exclusive=[["a", "c"]]).fit(x, truth)
    by_number = classifier(parents={1: [0]}, exclusive=[[0, 2]]).fit(x, truth.to_numpy())
    proba, decided = by_name.predict_proba(3 * x), by_name.predict(3 * x)
    assert np.array_equal(proba, by_number.predict_proba(3 * x))
    assert (proba[:, 1] <= proba[:, 0]).all()
    assert (proba[:, 0] + proba[:, 2] <= 1 + 1e-6).all()
    assert {tuple(row) for row in decided.tolist()} == {(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 0, 1)}


def test_classes_missing_values_and_grid_search(separable):
    x, y = separable
    x[::7, 4] = np.nan
    classes = np.array(["low", "high"])[y[:, 0].astype(int)]
    search = GridSearchCV(classifier(), {"steps": [0, 40]}, cv=2).fit(x, classes)
    assert search.best_params_ == {"steps": 40}
    assert (search.predict(x) == classes).mean() > 0.9
    assert search.best_estimator_.embed(x).shape == (200, 64)


def test_sparse_input_dropout_drops_the_same_entries_both_ways():
    matrix = sparse.random_array((20, 9), density=0.2, rng=0, format="csr", dtype=np.float32)
    kept = torch.arange(matrix.nnz) % 2.0
    dense = torch.tensor(
        sparse.csr_array((matrix.data * kept.numpy(), matrix.indices, matrix.indptr), (20, 9)).toarray()
    )
    weights = torch.ones(9, 3, requires_grad=True)
    gradients = [
        torch.autograd.grad((x @ weights).square().sum(), weights) for x in (Sparse.of(matrix, CPU).times(kept), dense)
    ]
    torch.testing.assert_close(*gradients)


def test_bad_input_is_named(separable):
    x, y = separable
    with pytest.raises(NotFittedError):
        classifier().predict(x)
    with pytest.raises(FewaskError, match="holds -1"):
        classifier().fit(x, 2 * y - 1)
    with pytest.raises(FewaskError, match="both yes and no"):
        classifier(parents={1: 0}).fit(x, y)
    with pytest.raises(FewaskError, match="have 5 features"):
        classifier(steps=1).fit(x, y).predict(x[:, :5])
    with pytest.raises(FewaskError, match="Lower the rate"):
        classifier(rate=1e30, activations="identity", loss="cross_entropy").fit(x, y)
