"""The bound for argmax on a softmax, against gains and regrets that are computed from the losses' own formulas."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import softmax

import calgeom as cg
from calgeom._kernel.calculus.terms import ONE, ZERO, log, power
from calgeom._kernel.largest_share.moves import Shape, line_of
from calgeom._kernel.recovery.chart import SHARE

S = SHARE.term
SHAPES = {
    "focal": (Shape(-log(S) * (ONE - S) * (ONE - S), ZERO), lambda s: -np.log(s) * (1 - s) ** 2, np.zeros_like),
    "root": (Shape(-power(S, Fraction(7, 10)), ZERO), lambda s: -(s**0.7), np.zeros_like),
    "Brier": (Shape(S * -2, S * S), lambda s: -2 * s, np.square),
}


@pytest.mark.parametrize("name", SHAPES)
@given(numbers=st.tuples(*[st.fractions(0, 1, max_denominator=64)] * 3), is_local=st.booleans(), seed=st.integers(0))
def test_a_move_gains_at_least_its_line(name, numbers, is_local, seed):
    shape, f, g = SHAPES[name]
    low, high = Fraction(5, 16), Fraction(11, 32)
    rise = numbers[0] * Fraction(9, 10)
    spare = numbers[1] * rise / 2
    slope, offset = line_of(shape, low, high, {"rise": str(rise), "spare": str(spare)}, is_local)

    rng = np.random.default_rng(seed)
    theta = float(numbers[2]) if is_local else 1.0
    x = rng.uniform(float(low), float(high))
    others = (1 - 2 * x) * np.array([0.7, 0.3])
    up, spared = theta * float(rise) * x, theta**2 * float(spare) * x
    before = np.array([x, x, *others])
    after = np.array([x + up, x - up + spared, *(others * (1 - spared / others.sum()))])
    weights = rng.dirichlet([0.3] * 4, size=50)
    weights[:, :2] = -np.sort(-weights[:, :2])
    gains = weights @ (f(before) - f(after)) + (g(before) - g(after)).sum()
    gaps = weights[:, 0] - weights[:, 1]
    assert (gains >= theta * float(slope) * gaps - theta**2 * float(offset) - 1e-12).all()


LOSSES = {
    "absolute error": lambda y, s: 1 - s[y],
    "Taylor": lambda y, s: (1 - s[y]) + (1 - s[y]) ** 2 / 2,
    "Brier": lambda y, s: ((s - np.eye(3)[y]) ** 2).sum(),
    "confidence penalty": lambda y, s: -np.log(s[y]) + (s * np.log(s)).sum() / 10,
}


@pytest.mark.parametrize("name", LOSSES)
def test_the_constant_is_a_little_above_the_worst_tie(name):
    loss = LOSSES[name]
    psi = cg.Surrogate.from_callable(lambda y, u: loss(y, np.exp(u) / np.exp(u).sum()), 3, 3)
    constant = cg.check(psi, cg.losses.zero_one(3), cg.links.argmax(3)).regret_bound.constant

    ties = [np.array([x, x, 1 - 2 * x]) for x in np.linspace(1 / 3, 0.5 - 1e-9, 12)]
    at_ties = np.array([[loss(y, s) for y in range(3)] for s in ties])
    ratios = []
    for p in np.array([[0.55, 0.45, 0], [0.8, 0.2, 0], [1, 0, 0], [0.4, 0.3, 0.3], [0.6, 0, 0.4]]):
        least = minimize(lambda u, p=p: p @ [loss(y, softmax(u)) for y in range(3)], np.zeros(3), tol=1e-9).fun
        ratios.append((p[0] - p[1]) / np.sqrt((at_ties @ p).min() - least))
    assert max(ratios) <= constant <= 1.15 * max(ratios)


def test_one_heavy_label_does_not_count_twice():
    weights = np.array([1, 1, 10])
    psi = cg.Surrogate.from_callable(lambda y, u: -weights[y] * (1 - softmax(u)[y]) ** 2 * np.log(softmax(u)[y]), 3, 3)
    bound = cg.check(psi, weights[:, None] * (1 - np.eye(3, dtype=int)), cg.links.argmax(3)).regret_bound
    assert 10 / np.sqrt(10 * np.log(2) / 4) <= bound.constant <= 1.1 * bound.lower


@settings(max_examples=2)
@given(weights=st.lists(st.integers(1, 9), min_size=3, max_size=3))
def test_weights_on_the_labels_are_matched_by_costs(weights):
    def loss(y, u):
        s = np.exp(u[y]) / np.exp(u).sum()
        return weights[y] * (1 - s**0.7)

    costs = np.array(weights)[:, None] * (1 - np.eye(3, dtype=int))
    bound = cg.check(cg.Surrogate.from_callable(loss, 3, 3), costs, cg.links.argmax(3)).regret_bound
    at_a_vertex = max(weights) / np.sqrt(max(weights) * (1 - 0.5**0.7))
    assert at_a_vertex <= bound.constant <= 1.1 * at_a_vertex
