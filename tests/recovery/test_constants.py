"""Regret constants, against closed forms and against pairs of scores and distributions."""

import itertools
import json
import re
from contextvars import ContextVar
from fractions import Fraction
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import log_softmax, logit, rel_entr

import calgeom as cg
from calgeom._answers.explanation import explanation
from calgeom._answers.verdict import answer_of
from calgeom._kernel.calculus.rewriting import atoms_within, derivative, substitute
from calgeom._kernel.calculus.terms import Kind, as_term, positive, power
from calgeom._kernel.recovery.chart import LINE
from calgeom._kernel.recovery.slopes import slope
from calgeom._kernel.recovery.variances import tabulated
from calgeom._kernel.regret.divergences import GRID, Bernoulli, Poisson, Tabulated
from calgeom._kernel.regret.kearns_saul import Gaps
from calgeom._kernel.regret.pairs import Mean, Means, Pair, above_least
from calgeom._model.question import read_question
from calgeom._model.surrogate import definition
from calgeom._provers.bounds import constant, effort
from calgeom._provers.bounds.narrowing import Narrowing
from calgeom._provers.general.recovery.analysis import analysis_of
from calgeom.verify import verify

S, losses, links = cg.surrogates, cg.losses, cg.links


@pytest.mark.parametrize("cost", [1, 5, 100, 10**4])
def test_the_logistic_loss_has_the_kearns_saul_constant(cost):
    level = 1 / (1 + cost)
    sharp = (1 + cost) / np.sqrt(2 if cost == 1 else np.log(cost) / (1 - 2 * level))
    assert sharp <= cg.check(S.logistic(), [[0, 1], [cost, 0]]).regret_bound.constant <= 1.05 * sharp


def test_sets_of_three_labels():
    L = [[1 - members[y] + sum(members) / 4 for members in itertools.product((0, 1), repeat=3)] for y in range(3)]
    weights = np.where(np.eye(3), 0.75, 0.25)
    psi = cg.Surrogate(lambda y, u: weights[y] @ cp.logistic(cp.multiply(1 - 2 * np.eye(3)[y], u)), 3, 3)
    bound = cg.check(psi, L, links.sign(3)).regret_bound
    at_origin = 0.25 / np.sqrt(psi.regret([0, 0, 0], [1 / 3] * 3))
    assert at_origin <= bound.constant <= 1.59
    assert bound.lower <= bound.constant <= 1.1 * bound.lower


def test_least_squares_on_a_code_has_its_distance():
    """The estimate of the mean is u, and the best of 0, 1 and 2 changes at 1/2 and 3/2."""
    L = [[(y - t) ** 2 for t in range(3)] for y in range(3)]
    means = np.linspace(0.501, 2, 500)
    sharp = max(np.maximum(2 * means - 1, 4 * means - 4) / (means - 0.5))
    assert sharp <= cg.check(S.squared_error(3), L).regret_bound.constant <= 1.04 * sharp


SURROGATES = [
    S.softmax(3),
    S.label_smoothing(3),
    S.least_squares(3),
    S.focal(3),
    S.poly_1(3),
    S.one_vs_all(3, margin="logistic"),
    S.one_vs_all(3, margin="exponential"),
    S.one_vs_all(3, margin="squared_hinge"),
    cg.Surrogate(lambda y, u: (1 + 2 * y) * (cp.log_sum_exp(u) - u[y]), 3, 3),
    cg.Surrogate(lambda y, u: cp.quad_form(u - np.eye(3)[y], np.eye(3) + 1), 3, 3),
]


@pytest.mark.parametrize("psi", SURROGATES)
@settings(max_examples=2)
@given(costs=st.lists(st.lists(st.integers(0, 6), min_size=3, max_size=3), min_size=3, max_size=3))
def test_no_pair_breaks_the_bound(psi, costs):
    verdict = cg.check(psi, costs)
    numerical = definition(psi).numerical
    rng = np.random.default_rng(0)
    for p in rng.dirichlet([0.8] * 3, size=4):
        least, best = numerical.minimise(p)
        scores = best + rng.normal(size=(500, 3)) * np.geomspace(0.01, 3, 500)[:, None]
        risks = p @ np.array(costs)
        excess = np.maximum(numerical.losses(scores) @ p - least, 0)
        assert ((risks - risks.min())[verdict.link(scores)] <= verdict.regret_bound(excess + 1e-8)).all()


def poisson_table():
    marks = [0, *(int(GRID * x) for x in np.geomspace(1e-7, 1, 800))]
    return Tabulated(marks, [Fraction(mark, GRID) for mark in marks[1:]])


DIVERGENCES = {
    "poisson": (Poisson(), lambda eta, q: rel_entr(eta, q) - eta + q, np.log),
    "table": (poisson_table(), lambda eta, q: rel_entr(eta, q) - eta + q, np.log),
    "one long cell": (Tabulated([0, GRID], [Fraction(1)]), lambda eta, q: (eta - q) ** 2 / 2, float),
    "bernoulli": (Bernoulli(Fraction(1)), lambda eta, q: rel_entr(eta, q) + rel_entr(1 - eta, 1 - q), logit),
}


@pytest.mark.parametrize("name", DIVERGENCES)
@given(points=st.tuples(*[st.floats(1e-6, 1 - 1e-6)] * 4))
def test_a_tangent_lies_below_the_divergence_and_touches_it(name, points):
    kernel, divergence, parameter = DIVERGENCES[name]
    eta, q, other_eta, other_q = points
    tilt = parameter(eta) - parameter(q)

    def tangent(eta, q):
        return tilt * (eta - q) - float(kernel.cumulant(Fraction(tilt), Fraction(0), (Fraction(q), Fraction(q))))

    assert tangent(other_eta, other_q) <= divergence(other_eta, other_q) + 1e-12
    assert divergence(eta, q) <= tangent(eta, q) * 1.03 + 1e-12


@pytest.mark.parametrize("name", DIVERGENCES)
@given(
    tilt=st.fractions(-3, 3, max_denominator=50), slope=st.fractions(-1, 1, max_denominator=50), q=st.fractions(0, 1)
)
def test_a_cumulant_is_bounded_over_a_span_and_for_smaller_tilts(name, tilt, slope, q):
    kernel = DIVERGENCES[name][0]
    span = (q / 2, (1 + q) / 2)
    assert kernel.cumulant(tilt, slope, (q, q)) <= kernel.cumulant(tilt, slope, span) + 1e-12
    for share in (Fraction(1), Fraction(1, 3), Fraction(1, 50)):
        scaled = kernel.cumulant(share * tilt, Fraction(0), (q, q)) / share**2
        assert scaled + slope * q <= kernel.local_cumulant(tilt, slope, span) + 1e-9


@given(tilt=st.fractions(-1, 1, max_denominator=50), slope=st.fractions(-1, 1, max_denominator=50))
def test_the_cumulant_over_a_long_cell_is_its_largest_value(tilt, slope):
    table = DIVERGENCES["one long cell"][0]
    q = np.linspace(0, 1, 2001)
    moved = np.clip(q + float(tilt), 0, 1)
    largest = (float(tilt) * (moved - q) - (moved - q) ** 2 / 2 + float(slope) * q).max()
    assert largest - 1e-12 <= table.cumulant(tilt, slope, table.span) <= largest + 1e-6


def weighted_cross_entropy(weights):
    return cg.Surrogate(lambda y, u: weights[y] * (cp.log_sum_exp(u) - u[y]), len(weights), len(weights))


def all_thresholds(n):
    return cg.Surrogate(lambda y, u: cp.sum(cp.logistic(cp.multiply(1 - 2 * (np.arange(n - 1) < y), u))), n, n - 1)


def weighted_squares():
    return cg.Surrogate(lambda y, u: (1 + 4 * y) * cp.square(u[0] + 1 - 2 * y), 2, 1)


def on_the_simplex(loss):
    return cg.Surrogate(loss, 3, 3, lambda u: [cp.sum(u) == 1, u >= 0])


def brier(y, u):
    return cp.sum_squares(u - np.eye(3)[y])


def softmax_brier(y, u):
    return ((np.exp(u) / np.exp(u).sum() - np.eye(3)[y]) ** 2).sum()


def sigmoid(y, u):
    return 1 / (1 + np.exp((2 * y - 1) * u[0]))


def smoothed_pair():
    codes = np.array([[45, 5], [0.5, 4.5]])
    return cg.Surrogate(lambda y, u: codes[y] @ (cp.log_sum_exp(u) - u), 2, 2)


def weighted_focal(y, u):
    return (5 - 3 * y) * sigmoid(y, u) ** 2 * np.log1p(np.exp((1 - 2 * y) * u[0]))


def on_a_plane(n):
    return cg.Surrogate(lambda y, u: cp.sum_squares(u - np.eye(n)[y]), n, n, lambda u: [cp.sum(u) == 1])


def cost_weighted_exponential(costs):
    return cg.Surrogate(lambda y, u: (costs.max() - costs[y]) @ cp.exp(-u) + costs[y] @ cp.exp(u), *costs.shape)


def dense_costs(n):
    return (1 - np.eye(n, dtype=int)) * np.random.default_rng(0).integers(1, 10, size=(n, n))


COSTS = [[0, 6, 5, 3], [3, 0, 1, 1], [2, 7, 0, 8], [5, 5, 8, 0]]
SHARP = {
    "weighted": lambda: (weighted_cross_entropy([1, 2, 3, 0.5, 1.5, 4, 2.5, 1, 0.25, 5]), losses.zero_one(10)),
    "weighted, many labels": lambda: (weighted_cross_entropy([1, *[3] * 20, *[9] * 20]), losses.zero_one(41)),
    "softmax": lambda: (S.softmax(4), COSTS),
    "smoothed": lambda: (S.label_smoothing(4), COSTS),
    "abstention": lambda: (S.softmax(5), losses.abstain(5, "1/20")),
    "Chow's rule": lambda: (S.softmax(3), losses.abstain(3, "1/10"), links.chow(3, "1/10")),
    "restricted": lambda: (S.softmax(4), COSTS, None, cg.Distributions(4, lambda p: [p[0] >= 0.7])),
    "one-vs-all": lambda: (S.one_vs_all(5, margin="logistic"), losses.kdd99()),
    "exponential": lambda: (S.exponential(), [[0, 1], [20, 0]]),
    "exponential, one-vs-all": lambda: (S.one_vs_all(3, margin="exponential"), [[0, 1, 1], [9, 0, 9], [9, 9, 0]]),
    "all thresholds": lambda: (all_thresholds(4), losses.ordinal(4), links.count(3)),
    "least squares": lambda: (S.least_squares(6), losses.ordinal(6)),
    "squared hinge": lambda: (S.one_vs_all(6, margin="squared_hinge"), np.array(losses.ordinal(6)) ** 2),
    "focal": lambda: (S.focal(3), losses.zero_one(3), links.argmax(3)),
    "poly-1": lambda: (S.poly_1(3, 2), losses.zero_one(3), links.argmax(3)),
    "generalised cross-entropy": lambda: (S.generalised_cross_entropy(10), losses.zero_one(10), links.argmax(10)),
    "weighted squares": lambda: (weighted_squares(), [[0, 1], [5, 0]], links.sign()),
    "log loss on the simplex": lambda: (on_the_simplex(lambda y, u: -cp.log(u[y])), losses.abstain(3, "1/10")),
    "Brier on the simplex": lambda: (on_the_simplex(brier), losses.abstain(3, "1/10")),
    "Brier of the softmax": lambda: (cg.Surrogate.from_callable(softmax_brier, 3, 3), losses.abstain(3, "1/10")),
    "sigmoid": lambda: (cg.Surrogate.from_callable(sigmoid, 2, 1), losses.zero_one(2), links.sign()),
    "weighted and smoothed, two labels": lambda: (smoothed_pair(), losses.zero_one(2)),
    "weighted focal, two labels": lambda: (
        cg.Surrogate.from_callable(weighted_focal, 2, 1),
        [[0, 5], [2, 0]],
        links.sign(),
    ),
    "one heavy label of many": lambda: (S.softmax(40), (1 - np.eye(40)) * np.append(10, np.ones(39))[:, None]),
    "costs in the surrogate": lambda: (cost_weighted_exponential(np.array(COSTS)), COSTS, links.argmax(4)),
    "Brier of the softmax, argmax": lambda: (
        cg.Surrogate.from_callable(softmax_brier, 3, 3),
        losses.zero_one(3),
        links.argmax(3),
    ),
    "squared hinge, many labels": lambda: (S.one_vs_all(10, margin="squared_hinge"), losses.ordinal(10)),
    "squared costs, many labels": lambda: (S.softmax(20), losses.ordinal(20, 2)),
    "dense costs": lambda: (S.softmax(12), dense_costs(12)),
    "regression, rounded": lambda: (S.squared_error(5), losses.ordinal(5, 2), links.rounding(5)),
    "on a plane": lambda: (on_a_plane(4), losses.ordinal(4)),
}


@pytest.mark.parametrize("name", SHARP)
def test_the_certificate_carries_a_constant_within_a_tenth_of_the_best(name, tmp_path):
    verdict = cg.check(*SHARP[name]())
    verdict.save(tmp_path / "proof.json")
    stated = json.loads((tmp_path / "proof.json").read_text())["regret_bound"]["constant"]
    bound = verdict.regret_bound
    assert float(Fraction(stated)) == bound.constant
    assert f"Target regret <= {stated} * " in verify(tmp_path / "proof.json")
    assert bound.lower <= bound.constant <= 1.1 * bound.lower


@pytest.mark.parametrize(
    "psi",
    [
        S.focal(3),
        S.weston_watkins(3, margin="squared_hinge"),
        S.weston_watkins(3, margin="exponential"),
        on_the_simplex(lambda y, u: -cp.log(u[y])),
        cg.Surrogate(lambda y, u: cp.log_sum_exp(u) - u[y], 3, 3, lambda u: [cp.sum(u) == 0]),
    ],
)
def test_any_other_bound_is_in_the_certificate_too_and_is_printed_with_its_lower_bound(psi, tmp_path):
    verdict = cg.check(psi, losses.zero_one(3))
    shown = float(re.search(r"cannot be below ([\d.]+)\.", str(verdict))[1])
    verdict.save(tmp_path / "proof.json")
    stated = json.loads((tmp_path / "proof.json").read_text())["regret_bound"]["constant"]
    assert 0 < shown <= verdict.regret_bound.constant == pytest.approx(float(Fraction(stated)), rel=1e-12)
    assert "Target regret <= " in verify(tmp_path / "proof.json")


@pytest.mark.parametrize("factor", [10**-200, 10**-20, 10**20])
def test_a_constant_scales_with_the_costs(factor):
    L = [[Fraction(factor) * x for x in row] for row in losses.zero_one(3).matrix]
    for psi in (S.softmax(3), S.weston_watkins(3, margin="squared_hinge")):
        plain = cg.check(psi, losses.zero_one(3), psi.link).regret_bound.constant
        assert cg.check(psi, L, psi.link).regret_bound.constant / factor == pytest.approx(plain, rel=1e-4)


@given(seed=st.integers(0), is_narrowed=st.booleans())
def test_no_tilt_of_a_distribution_in_the_region_breaks_a_gaps_constant(seed, is_narrowed):
    costs = dense_costs(6)
    means = Means(
        {j: Mean({j: Fraction(1)}, dict.fromkeys(range(6), Fraction(1)), Fraction(1), Poisson()) for j in range(6)}
    )
    scores = above_least([{j: Fraction(-c) for j, c in enumerate(column) if c} for column in costs.T.tolist()])
    gaps = Gaps(means.in_own_units, scores)
    rng = np.random.default_rng(seed)
    t, s = rng.permutation(6)[:2].tolist()
    pair = Pair(t, t, s, 0, [], {s: Fraction(1)})
    square = gaps.squared_constant(pair)
    if is_narrowed and isinstance(entry := Narrowing(gaps, effort.Effort()).settle(pair, square * 4 / 5), dict):
        square = gaps.squared_constant(pair, entry)

    q = rng.dirichlet([0.15] * 6, size=3000)
    q = q[(q @ costs).argmin(axis=1) == t]
    gap = costs[:, t] - costs[:, s]
    p = q * np.exp(rng.uniform(0, 1, size=(len(q), 1)) * gap)
    p /= p.sum(axis=1, keepdims=True)
    assert (np.maximum(p @ gap, 0) ** 2 <= float(square) * rel_entr(p, q).sum(axis=1) + 1e-12).all()


def test_a_constant_that_is_too_costly_to_sharpen_says_so(monkeypatch):
    monkeypatch.setattr(constant, "_LARGEST_TABLE", 10)
    assert "would take too long" in str(cg.check(S.softmax(7), losses.abstain(7, "1/20")))


def test_the_lower_bound_finds_the_lightest_of_many_labels():
    weights = np.append([0.25, 0.25], np.ones(128))
    psi = cg.Surrogate.from_callable(lambda y, u: -weights[y] * log_softmax(u)[y], 130, 130)
    assert 0.97 * 8**0.5 < cg.check(psi, losses.zero_one(130)).regret_bound.lower <= 8**0.5


def test_a_written_proof_does_not_take_a_table_for_the_logistic_loss():
    document = json.loads((Path(__file__).parents[1] / "certificates/format2/bound-by-steepest.json").read_text())
    assert "steepest" in document["regret_bound"]["proof"]["functions"][0]
    assert "q (1 - q)" not in explanation(document).text()


def test_one_heavy_label_is_sharp_where_the_pairs_are_too_many(monkeypatch):
    monkeypatch.setattr(constant, "_LARGEST_TABLE", 10)
    weights = np.array([10, 1, 1, 1])
    bound = cg.check(weighted_cross_entropy(weights), weights[:, None] * (1 - np.eye(4)), links.argmax(4)).regret_bound
    assert 10 / np.sqrt(10 * np.log(2)) <= bound.constant <= 1.1 * bound.lower


@pytest.mark.parametrize(("n", "cost"), [(3, "1/10"), (4, "3/10"), (5, "1/5")])
def test_pairs_that_are_alike_have_their_lines_once(n, cost):
    """Both predictions are labels, or one of them abstains."""
    document = answer_of(cg.check(S.softmax(n), losses.abstain(n, cost))).certificate()
    kinds = [tuple(int(x) == n for x in name.split()[:2]) for name in document["regret_bound"]["proof"]["pairs"]]
    assert kinds and len(kinds) == len(set(kinds))


def test_a_missing_bound_says_why():
    verdict = cg.check(S.generalised_cross_entropy(3), losses.ordinal(3))
    assert verdict.regret_bound is None and "not shown to rise quadratically" in str(verdict)


def test_the_smallest_constant_is_its_own_lower_bound():
    bound = cg.check(S.hinge(), losses.zero_one(2), links.sign()).regret_bound
    assert bound.lower == bound.constant == 1


def test_a_table_keeps_the_variance_where_two_cells_overlap():
    ((f, g),) = analysis_of(read_question(S.exponential(), losses.zero_one(2))).entries
    table = tabulated(f, g, tuple(Fraction(k, 4) for k in range(-8, 9)), (Fraction(-1), Fraction(-1)))
    in_tail = table.local_cumulant(Fraction(1, 1000), Fraction(0), (Fraction(0), Fraction(1, 20)))
    assert in_tail < table.local_cumulant(Fraction(1, 1000), Fraction(0), table.span) / 3


def test_an_estimate_that_grows_exponentially_is_refused_with_its_reason():
    psi = cg.Surrogate(lambda y, u: cp.sum(cp.exp(u)) - u[y], 3, 3)
    assert "grows exponentially" in str(cg.check(psi, losses.abstain(3, "3/10")))


def test_a_verdict_prints_and_saves_the_constant_that_it_gives():
    verdict = cg.check(*SHARP["weighted"]())
    printed = re.search(r"<= ([\d.]+) \*", str(verdict))[1]
    assert float(printed) == verdict.regret_bound.constant and "sharper" not in str(verdict)
    assert printed in verdict.to_latex()


def test_a_constant_that_would_take_long_to_sharpen_says_how_to_get_a_sharper_one(monkeypatch):
    monkeypatch.setattr(effort, "_allowed", ContextVar("allowed", default=1000))
    verdict = cg.check(S.softmax(7), losses.abstain(7, "1/20"))
    assert "<= 1.41422 *" in str(verdict) and "sharper" in str(verdict)
    assert verdict.regret_bound.constant < 0.6 and "sharper" not in str(verdict)


@pytest.mark.parametrize("most", [1, 0.6])  # the allowed distributions have 3 vertices, or 6
def test_the_lower_bound_is_found_for_a_risk_that_is_unbounded_just_outside(most):
    corrected = np.linalg.inv(np.full((3, 3), 0.1) + 0.7 * np.eye(3))
    psi = cg.Surrogate.from_callable(lambda y, u: -corrected[y] @ log_softmax(u), 3, 3)
    on = cg.Distributions(3, lambda p: [p >= 0.1, p <= most])
    bound = cg.check(psi, losses.zero_one(3), links.argmax(3), on).regret_bound
    assert bound.lower <= bound.constant <= 1.1 * bound.lower


def test_a_loss_that_levels_off_slowly():
    """Matsushita's margin has the binary regret 1 - √(1 - ε²) at 0. Two scores pay it, so the best constant is 1."""

    def one_vs_all(y, u):
        return (np.sqrt(1 + u**2) - (2 * np.eye(4)[y] - 1) * u).sum()

    verdict = cg.check(cg.Surrogate.from_callable(one_vs_all, 4, 4), cg.losses.zero_one(4), cg.links.argmax(4))
    assert verdict.regret_bound.constant == pytest.approx(1, abs=1e-4)
    assert 0.95 < verdict.regret_bound.lower <= 1


def test_a_loss_whose_kinks_cancel():
    """With 1/(1 + z) for z >= 0 and its tangent before, the binary regret at 0 is about ε²/2, and two scores pay it."""

    def one_vs_all(y, u):
        margins = (2 * np.eye(3)[y] - 1) * u
        return (np.maximum(-margins, 0) + 1 / (1 + np.maximum(margins, 0))).sum()

    verdict = cg.check(cg.Surrogate.from_callable(one_vs_all, 3, 3), cg.losses.zero_one(3), cg.links.argmax(3))
    assert 1 <= verdict.regret_bound.constant < 1.1 * verdict.regret_bound.lower
    assert "the slopes from the two sides agree" in verdict.to_latex() and "Outline" not in verdict.to_latex()


@given(
    st.lists(st.tuples(st.integers(-2, 2), st.integers(-2, 2), st.integers(1, 3)), min_size=1, max_size=3),
    st.booleans(),
)
def test_a_slope_loses_its_steps_just_when_the_kinks_cancel(parts, has_kink):
    """Each part is a multiple of m + 1/(1 + m) for a hinge m. That is level where m starts."""
    x = LINE.term
    f = x * x + positive(x - 5) * has_kink
    for weight, corner, rate in parts:
        hinge = positive((x - corner) * rate * (-1) ** rate)
        f += (hinge + power(hinge + 1, -1)) * weight
    assert any(a.kind is Kind.STEP for a in atoms_within(slope(f))) == has_kink
    for point in (Fraction(k, 2) + Fraction(1, 7) for k in range(-7, 12)):
        assert substitute(slope(f) - derivative(f, LINE), {LINE: as_term(point)}).rational == 0
