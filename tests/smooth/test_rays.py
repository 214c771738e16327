"""Refutations where the least risk is approached only as the scores go to infinity."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import calgeom as cg
from calgeom._exact.affine import Affine
from calgeom._kernel.format1.convex.rays import surrogate_at_infinity
from calgeom._kernel.jet import Jet
from calgeom._model.surrogate import definition
from calgeom._provers.convex.structure import Structure

zero_one = cg.losses.zero_one
DECAYS = [lambda z: cp.exp(-z), lambda z: cp.logistic(-z)]


def own_margin(phi, n):
    return cg.Surrogate(lambda y, u: phi(u[y]), n, n, lambda u: [cp.sum(u) == 0])


def assert_minimising(psi, witness):
    """By cvxpy's own values, and its own minimum."""
    reading, far = definition(psi).reading, np.array(witness.u) + 10 * np.array(witness.ray, dtype=float)
    for p in witness.distributions:
        risk = sum(float(x) * cp.sum(f) for x, f in zip(p, reading.expressions, strict=True) if x)
        least = cp.Problem(cp.Minimize(risk), reading.constraints).solve(solver="CLARABEL")
        reading.variable.value = far
        assert risk.value <= least + 1e-5 and all(np.max(c.violation()) < 1e-9 for c in reading.constraints)


@pytest.mark.parametrize("phi", DECAYS)
@pytest.mark.parametrize("n", [3, 5])
def test_a_margin_for_the_true_label_alone_fails_on_the_boundary(certified, phi, n):
    """Where one label is impossible, its score can pay for all the others to grow, in any order."""
    psi = own_margin(phi, n)
    for link in (None, cg.links.argmax(n)):
        verdict = cg.check(psi, zero_one(n), link)
        assert certified(verdict) is False and all(0 in p for p in verdict.witness.distributions)
        assert "The ray from" in str(verdict) and r"s \to \infty" in verdict.to_latex()
        assert_minimising(psi, verdict.witness)
    inside = cg.Distributions(n, lambda p: [p >= 0.01])
    assert cg.check(psi, zero_one(n), on=inside, time_limit=12).calibrated is not False  # the yes can take minutes
    assert cg.check(own_margin(phi, 2), zero_one(2)).calibrated is True


def test_training_is_not_promised_to_fail_at_infinity():
    with pytest.raises(cg.UndecidedError, match="nearly optimal"):
        cg.learn.failing_distribution(cg.check(own_margin(DECAYS[0], 3), zero_one(3)))


ATOMS = [cp.exp, cp.logistic, cp.pos, cp.square, lambda z: cp.huber(cp.pos(z)), lambda z: cp.exp(cp.maximum(z, 2 * z))]
ATOMS += [lambda z: cp.norm(cp.hstack([cp.exp(z), 1])), lambda z: cp.logistic(cp.logistic(z) + z - 1)]


@st.composite
def surrogates(draw):
    lines = st.lists(st.integers(-1, 1), min_size=3, max_size=3).filter(lambda a: any(a[:2]))
    terms = draw(
        st.lists(st.lists(st.tuples(st.sampled_from(ATOMS), lines), min_size=1, max_size=2), min_size=3, max_size=3)
    )
    domain = draw(st.sampled_from([None, lambda u: [u[0] >= u[1] + 1]]))
    return cg.Surrogate(lambda y, u: sum(f(a[0] * u[0] + a[1] * u[1] + a[2]) for f, a in terms[y]), 3, 2, domain)


@settings(max_examples=20)
@given(surrogates(), st.sampled_from([None, cg.Link.linear([[1, 0], [0, 1], [-1, -1]])]))
def test_every_ray_minimises(certified, psi, link):
    verdict = cg.check(psi, zero_one(3), link, time_limit=None, max_steps=500)
    if certified(verdict) is False and getattr(verdict.witness, "ray", None):
        assert_minimising(psi, verdict.witness)


@given(surrogates(), st.tuples(*[st.integers(-1, 1)] * 4))
def test_the_checkers_limit_is_the_limit(psi, numbers):
    if psi.is_piecewise_linear:
        return
    u, ray = numbers[:2], numbers[2:]
    far, lost = surrogate_at_infinity(Structure.of(psi).psi, Affine.of(ray).terms)
    jet = Jet.at(far, u)
    near, distant = definition(psi).numerical.losses(np.array(u) + np.outer([30, 60], ray))
    for y, f in enumerate(far.outputs):
        if y in lost:
            assert distant[y] > near[y] + 1
        else:
            assert float(jet.interval(jet(f))[0]) == pytest.approx(distant[y], abs=1e-9)
