import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, softplus

from fewask import ChampLoss, FewaskError, SerialParallelClassifier, SeverityLoss
from fewask.learners.association import VISIT_WEIGHT, association_loss, same_class
from fewask.learners.losses import class_cross_entropy

NAMES = [str(label) for label in range(12)]
PARENTS = {str(child): str(parent) for child, parent in enumerate([0, 1, 1, 1, 3, 3, 0, 7, 7, 9, 9], start=1)}
TARGET = torch.tensor(np.isin(np.arange(12), [0, 1, 2, 3, 6, 7, 9])[None], dtype=torch.float32)
LOGITS = torch.linspace(-2, 2, 12)[None]


@pytest.mark.parametrize(("soft", "share"), [(False, 1 / 3), (True, 10 / 19)])
def test_the_worked_case(soft, share):
    loss, logits = ChampLoss(NAMES, PARENTS, beta=0.6, soft=soft), LOGITS.clone().requires_grad_()
    assert loss.severity(TARGET)[0, 8].item() == pytest.approx(0.6 * share)
    loss(logits, TARGET).backward()
    slopes, p = 12 * logits.grad[0], LOGITS[0].sigmoid()
    assert slopes[8].item() == pytest.approx((1 + 0.6 * share) * p[8].item(), rel=1e-5)
    assert slopes[7].item() == pytest.approx(p[7].item() - 1, rel=1e-5)


def test_beta_zero_is_cross_entropy_and_the_term_alone_is_the_rest():
    plain = binary_cross_entropy_with_logits(LOGITS, TARGET)
    torch.testing.assert_close(ChampLoss(NAMES, PARENTS, beta=0)(LOGITS, TARGET), plain)
    alone = SeverityLoss(NAMES, PARENTS)
    torch.testing.assert_close(ChampLoss(NAMES, PARENTS)(LOGITS, TARGET), plain + alone(LOGITS, TARGET))
    torch.testing.assert_close(alone(LOGITS, TARGET), (alone.severity(TARGET) * (1 - TARGET) * softplus(LOGITS)).mean())


def test_unknown_cells_get_no_gradient_and_implied_ones_do():
    target, logits = torch.full((1, 12), torch.nan), LOGITS.clone().requires_grad_()
    target[0, 2], target[0, 9] = 1, 0
    ChampLoss(NAMES, PARENTS)(logits, target).backward()
    assert logits.grad.sign()[0].tolist() == [-1, -1, -1, 0, 0, 0, 0, 0, 0, 1, 1, 1]
    with pytest.raises(FewaskError, match="logits"):
        ChampLoss(NAMES, PARENTS)(LOGITS[:, :5], target)


def test_the_networks_champ_losses(separable):
    x, y = separable
    truth = np.c_[y[:, 0], y[:, 0] * y[:, 1], y[:, 2]]

    def fitted(loss, beta):
        model = SerialParallelClassifier(loss=loss, beta=beta, parents={1: 0}, steps=10, tol=None, device="cpu")
        return model.fit(x, truth).predict_proba(x)

    plain = fitted("cross_entropy", 0.2)
    assert np.array_equal(fitted("champ_hard", 0), plain)
    assert fitted("champ_hard", 5).mean() < plain.mean()
    assert not np.array_equal(fitted("champ_hard", 5), fitted("champ_soft", 5))


def test_a_class_that_is_known_gives_the_usual_cross_entropy():
    possible = torch.arange(12)[None] == 4
    torch.testing.assert_close(class_cross_entropy(LOGITS, possible), cross_entropy(LOGITS, torch.tensor([4])))


def test_association_worked_by_hand():
    apart, same = 30 * torch.eye(2), torch.eye(2)
    even = VISIT_WEIGHT * np.log(2)
    assert association_loss(apart, apart, same).item() == pytest.approx(even, abs=1e-5)  # every walk comes home
    assert association_loss(0 * apart, apart, same).item() == pytest.approx(np.log(2) + even, abs=1e-5)  # half do
    truth = np.array([[1, 0], [1, 1], [0, 1], [0, 0]])
    assert (16 * same_class(truth)).tolist() == [[16, 1, 0, 0], [1, 16, 1, 0], [0, 1, 16, 0], [0, 0, 0, 16]]
