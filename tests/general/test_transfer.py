"""Lee-Lin-Wahba's and Weston-Watkins's surrogates, against regrets that are computed from their own formulas."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

import calgeom as cg
from calgeom._answers.explanation import explanation
from calgeom._answers.verdict import answer_of

MARGINS = {
    "logistic": lambda x: np.logaddexp(0, x),
    "shifted logistic": lambda x: np.logaddexp(0, x - 1),
    "squared hinge": lambda x: np.maximum(1 + x, 0) ** 2,
    "exponential": np.exp,
    "squared": lambda x: (1 + x) ** 2,
}
CASES = [(name, False) for name in MARGINS] + [(name, True) for name in list(MARGINS)[:3]]


def question(name, is_pairwise, costs):
    def loss(y, u):
        return costs[y] @ MARGINS[name](u - (u[y] if is_pairwise else u.mean()))

    return loss, cg.check(cg.Surrogate.from_callable(loss, *costs.shape), costs, cg.links.argmax(costs.shape[1]))


@pytest.mark.parametrize(("name", "is_pairwise"), CASES)
@settings(max_examples=2)
@given(seed=st.integers(0))
def test_no_tie_breaks_the_bound(name, is_pairwise, seed):
    rng = np.random.default_rng(seed)
    costs = (1 - np.eye(3, dtype=int)) * rng.integers(1, 4, size=(3, 1 if is_pairwise else 3))
    loss, verdict = question(name, is_pairwise, costs)
    for p in rng.dirichlet([2] * 3, size=2):

        def risk(u, p=p):
            return sum(p[y] * loss(y, u) for y in range(3))

        risks = p @ costs
        t = np.argsort(risks)[1]
        in_region = minimize(risk, np.zeros(3), constraints={"type": "ineq", "fun": lambda u, t=t: u[t] - u}).fun
        assert risks[t] - risks.min() <= verdict.regret_bound(in_region - minimize(risk, np.zeros(3)).fun + 1e-6)


@pytest.mark.parametrize(
    ("name", "is_pairwise", "costs"),
    [
        ("logistic", True, 1 - np.eye(8)),
        ("squared hinge", True, 1 - np.eye(8)),
        ("exponential", False, 1 - np.eye(8)),
        ("squared", False, 1 - np.eye(3)),
        ("logistic", False, np.array(cg.losses.ordinal(5))),
    ],
)
def test_the_constant_is_within_a_tenth_of_the_best_and_its_proof_is_written(name, is_pairwise, costs):
    _, verdict = question(name, is_pairwise, costs)
    bound = verdict.regret_bound
    assert bound.lower <= bound.constant <= 1.1 * bound.lower
    written = explanation(answer_of(verdict).certificate())
    assert written.is_complete and "certificate" not in written.text().partition("Proof.")[2]


def test_scores_that_sum_to_zero_with_no_link_given():
    psi = cg.Surrogate(lambda y, u: cp.sum(cp.exp(u[np.arange(12) != y])), 12, 12, lambda u: [cp.sum(u) == 0])
    verdict = cg.check(psi, cg.losses.zero_one(12))
    assert verdict.link(np.arange(12) - 5.5) == 11
    assert np.sqrt(4 * 11 / 12) <= verdict.regret_bound.constant <= 2  # the first is its limit at the uniform p
