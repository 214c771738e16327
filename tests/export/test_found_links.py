"""Found links that solve a problem of their own at each u can be exported, and passed back."""

import cvxpy as cp
import numpy as np
import pytest

import calgeom as cg
from calgeom import losses, surrogates

COSTS = cg.Loss([[0, 1, 4], [2, 0, 1], [3, 5, 0]])


def two_sparsemaxes():
    levels = cp.Variable(2)

    def loss(y, u):
        halves = [levels[i] + cp.sum_squares(cp.pos(u[2 * i : 2 * i + 2] - levels[i])) / 2 for i in range(2)]
        return halves[0] + halves[1] - u[y // 2] - u[2 + y % 2] + 1

    return cg.Surrogate(loss, 4, 4)


def pairwise_logistic():
    return surrogates.weston_watkins(3, margin="logistic")


@pytest.mark.parametrize("library", ["numpy", "torch"])
@pytest.mark.parametrize(
    ("build", "loss"),
    [(lambda: surrogates.sparsemax(3), COSTS), (two_sparsemaxes, losses.ordinal(4, 2)), (pairwise_logistic, COSTS)],
)
def test_the_exported_link_predicts_as_the_link_does(build, loss, library):
    pytest.importorskip(library)
    psi = build()
    link = cg.check(psi, loss).link
    module = {}
    exec(getattr(psi, f"to_{library}")(link), module)
    scores = np.random.default_rng(0).normal(size=(20, psi.dim)) * np.geomspace(0.2, 8, 20)[:, None]
    expected = link(scores).tolist()
    assert len(set(expected)) > 2 and module["link"](scores).tolist() == expected
    assert module["link"](scores[-1]) == expected[-1]


def test_the_most_stationary_link_is_accepted_for_its_own_question_alone():
    link = cg.check(pairwise_logistic(), COSTS).link
    again = cg.check(pairwise_logistic(), 3 * np.array(COSTS) + 1, link)
    assert again.calibrated and again.link is link
    for psi, loss in [(pairwise_logistic(), losses.zero_one(3)), (surrogates.softmax(3), COSTS)]:
        other = cg.check(psi, loss, link, max_steps=5)
        assert other.calibrated is None and "made for another surrogate or loss" in other.reason
