"""Log losses and squared errors whose scores are confined, as probabilities are."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import calgeom as cg
from calgeom._model.surrogate import definition
from calgeom.strategies import losses

E, zero_one, argmax = np.eye(3), cg.losses.zero_one, cg.links.argmax(3)


def simplex(u):
    return [u >= 0, cp.sum(u) == 1]


def box(u):
    return [u >= 0, u <= 1]


PROPER = {
    "log loss": (lambda y, u: -cp.log(u[y]), simplex),
    "log loss, at most one in all": (lambda y, u: -cp.log(u[y]), lambda u: [cp.sum(u) <= 1]),
    "relative entropy": (lambda y, u: cp.sum(cp.rel_entr(0.7 * E[y] + 0.1, u)), simplex),
    "divergence": (lambda y, u: cp.sum(cp.kl_div(E[y], u)), box),
    "smoothed labels": (lambda y, u: -(0.7 * E[y] + 0.1) @ cp.log(u), simplex),
    "a log loss for each label": (lambda y, u: -E[y] @ cp.log(u) - (1 - E[y]) @ cp.log(1 - u), box),
    "Poisson": (lambda y, u: cp.sum(u) - cp.log(u[y]), None),
    "Brier": (lambda y, u: cp.sum_squares(u - E[y]), simplex),
    "Brier, expanded": (lambda y, u: cp.sum_squares(u) - 2 * u[y] + 5 * cp.sum(u), simplex),
    "Brier, in a box": (lambda y, u: cp.quad_form(u - E[y], E + 1), box),
    "both": (lambda y, u: cp.sum_squares(u - E[y]) - cp.log(u[y]), simplex),
}


@pytest.mark.parametrize("name", PROPER)
@settings(max_examples=4)
@given(losses(labels=3), st.lists(st.integers(1, 3), min_size=3, max_size=3))
def test_a_proper_score_fits_every_loss_with_its_bound(certified, name, L, w):
    fn, domain = PROPER[name]
    psi = cg.Surrogate(lambda y, u: w[y] * fn(y, u), 3, 3, domain)
    assert certified(cg.check(psi, np.array(w)[:, None] * (1 - E), argmax)) is True
    assert certified(cg.check(psi, zero_one(3), argmax)) is (len(set(w)) == 1)
    verdict, random = cg.check(psi, L), np.random.default_rng(0)
    assert certified(verdict) is True
    if name != "Poisson":  # its curvature fades as the scores grow
        for p in random.dirichlet([0.7] * 3, size=3):
            scores, risks = random.dirichlet([1] * 3, size=300), p @ np.array(L, dtype=float)
            excess = definition(psi).numerical.losses(scores) @ p - psi.bayes_risk(p)
            assert ((risks - risks.min())[verdict.link(scores)] <= verdict.regret_bound(excess + 1e-7)).all()


def test_constants_for_argmax():
    bounds = [cg.check(cg.Surrogate(fn, 3, 3, domain), zero_one(3), argmax) for fn, domain in PROPER.values()]
    constants = dict(zip(PROPER, (v.regret_bound and v.regret_bound.constant for v in bounds), strict=True))
    assert constants["Brier"] == pytest.approx(2**0.5, rel=1e-5)
    assert constants["log loss"] == pytest.approx(2**0.5, rel=1e-5)  # Pinsker's, which is the least


@pytest.mark.parametrize("name", ["log loss", "Brier"])
def test_a_domain_that_cuts_off_minimisers(decide, name):
    """Scores of at most 3/5 cannot tell whether a probability exceeds 4/5."""
    psi = cg.Surrogate(PROPER[name][0], 3, 3, lambda u: [*simplex(u), u <= 0.6])
    assert decide(psi, cg.losses.abstain(3, "1/5")) is False


def test_too_few_scores(decide):
    psi = cg.Surrogate(lambda y, u: cp.square(u[0] - y), 3, 1, lambda u: [u >= 0, u <= 2])
    assert decide(psi, [[(y - t) ** 2 for t in range(3)] for y in range(3)]) is True
    assert decide(psi, cg.losses.ordinal(3)) is False


def test_a_link_that_reads_a_score_which_no_loss_depends_on(decide):
    psi = cg.Surrogate(lambda y, u: cp.square(u[0] - y), 2, 2, box)
    assert decide(psi, zero_one(2), cg.Link.linear([[0, 0], [2, 0]], [0, -1])) is True
    assert decide(psi, zero_one(2), cg.Link.linear([[0, 0], [2, 1]], [0, -1])) is False


def test_the_brier_score_of_the_softmax_with_chows_rule():
    psi = cg.Surrogate.from_callable(lambda y, u: ((np.exp(u) / np.exp(u).sum() - np.eye(3)[y]) ** 2).sum(), 3, 3)
    verdict = cg.check(psi, cg.losses.abstain(3, "1/4"), cg.links.chow(3, "1/4"))
    assert verdict.calibrated is True and "Outline" not in verdict.to_latex()
    assert cg.check(psi, cg.losses.abstain(3, "1/4"), cg.links.chow(3, "1/3"), max_steps=100).calibrated is not True
