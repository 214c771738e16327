"""The reasons that a proposition gives for its inequalities: each step is true, and false claims get none."""

import re
from fractions import Fraction
from functools import cache
from math import inf

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logsumexp, softmax

import calgeom as cg
from calgeom import links, losses
from calgeom._answers.propositions import proposition
from calgeom._answers.propositions.certified import Certified
from calgeom._answers.propositions.document import ProvedBound
from calgeom._answers.propositions.formulas.algebra import ONE, ZERO, Factor, Kind, exp, log, maximum, numeral, power
from calgeom._answers.propositions.formulas.calculus import derivative
from calgeom._answers.propositions.formulas.losses import ListedLosses, score
from calgeom._answers.propositions.formulas.polynomials import factorised
from calgeom._answers.propositions.inequalities.blocks import Reasoned
from calgeom._answers.propositions.inequalities.curvature import curvature_text
from calgeom._answers.propositions.inequalities.reasons import argument
from calgeom._answers.propositions.inequalities.region import Region, charted, coordinate
from calgeom._answers.propositions.inequalities.samples import Samples
from calgeom._answers.propositions.inequalities.termwise import Ranges
from calgeom._answers.propositions.kinks import least_by_direction
from calgeom._answers.propositions.lemmas import moves_of
from calgeom._answers.propositions.moves import Move, region_of
from calgeom._answers.verdict import answer_of
from calgeom._exact.affine import Affine
from calgeom._kernel.calculus.ranges import BOUNDED, NONNEGATIVE, POSITIVE, UNIFORMLY_POSITIVE, Range, between

X = Factor(Kind.VARIABLE, name="x")
Z = Factor(Kind.POSITIVE, name="z")
x = X.formula
z = Z.formula
REGION = Region({X: between(0, inf), Z: Range(POSITIVE, POSITIVE._replace(value=-1))})
HALF = numeral(Fraction(1, 2))


def formulas():
    def combined(parts):
        return st.one_of(
            st.builds(lambda a, b, c: a + b.scaled(c), parts, parts, st.sampled_from([-2, -1, 1, 3])),
            st.builds(lambda a, b: a * b, parts, parts),
            st.builds(lambda a: maximum([a, ZERO]), parts),
            st.builds(lambda a: ONE / (ONE + a * a), parts),
        )

    leaves = [ONE, x, z, ONE - z, exp(-x), log(z), log(ONE + exp(x)), power(z, HALF)]
    return st.recursive(st.sampled_from(leaves), combined, max_leaves=5)


def assert_true(found):
    """At points that the search has not seen."""
    for step in found.steps:
        at = Samples(step.region, seed=1)
        assert step.equals is None or at.agree(step.x, step.equals)
        assert step.goal == BOUNDED or at.is_nonnegative(step.x)
        ranges = Ranges(step.region)
        for formula in filter(None, (step.x, step.equals)):
            known = ranges(formula)
            assert not np.any((at(formula) < float(known.low.value) - 1e-6) | (at(formula) > float(known.high) + 1e-6))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(formulas())
def test_factors_and_arguments_are_true_even_where_floats_do_not_guard_them(formula):
    assert Samples(REGION, seed=1).agree(factorised(formula), formula)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Samples, "is_nonnegative", lambda self, _: True)
        found = argument.__wrapped__(formula, REGION, NONNEGATIVE, 1)
    if found is not None:
        assert_true(found)


@pytest.mark.parametrize(
    ("formula", "best", "too_much"),
    [
        (exp(-x), POSITIVE, UNIFORMLY_POSITIVE),
        (ONE - exp(-x), NONNEGATIVE, POSITIVE),
        (ONE - z.scaled(4) * (ONE - z), NONNEGATIVE, POSITIVE),
        (z - ONE - log(z), NONNEGATIVE, UNIFORMLY_POSITIVE),
        (exp(-x) - ONE + x, NONNEGATIVE, POSITIVE),
        (maximum([x - ONE, ZERO]) + maximum([ONE - x, ZERO]), NONNEGATIVE, POSITIVE),
        (ONE - z.scaled(Fraction(4000001, 10**6)) * (ONE - z), BOUNDED, NONNEGATIVE),
        (-log(z), POSITIVE, UNIFORMLY_POSITIVE),
    ],
)
def test_a_claim_gets_a_reason_and_a_stronger_one_does_not(formula, best, too_much):
    assert_true(argument(formula, REGION, best))
    assert argument(formula, REGION, too_much) is None


def test_the_second_derivatives_are_bounded_only_where_they_are():
    u = score("0").formula
    everywhere = charted({"0": coordinate("x0").formula}, {coordinate("x0"): Range()}, {})
    assert "at most some $M$" in curvature_text([log(ONE + exp(u)) + u * u], everywhere)
    assert "bounded below" in curvature_text([exp(u)], everywhere)
    for steep in (exp(u * u), exp(exp(u)), maximum([u, ZERO]), exp(u) - exp(u.scaled(2)), u * exp(u)):
        assert curvature_text([steep], everywhere) is None


def test_a_sum_of_ramps_is_least_at_a_kink():
    w = score("0").formula - score("1").formula
    ramp = maximum([ONE - w, ZERO]) - maximum([-w, ZERO])
    both = ramp + (maximum([ONE + w, ZERO]) - maximum([w, ZERO])).scaled(2)
    direction = Affine.of([1, -1])
    assert least_by_direction(both, 2, []) == {direction: 1}
    assert least_by_direction(both, 2, [direction + Fraction(1, 2)]) == {direction: 2}


def rest(y, u):
    return np.delete(u, y)


SURROGATES = {
    "absolute error": lambda y, u: 1 - softmax(u)[y],
    "warm": lambda y, u: (1 - softmax(2 * u)[y]) ** 3,
    "sigmoids": lambda y, u: expit(rest(y, u) - u[y]).sum(),
    "centred": lambda y, u: expit(u.mean() - u[y]) + 1 - softmax(u - u.mean())[y],
    "noisy": lambda y, u: -np.log(0.15 + 0.55 * softmax(u)[y]),
    "focal": lambda y, u: -((1 - softmax(u)[y]) ** 0.5) * np.log(softmax(u)[y]),
    "margin": lambda y, u: logsumexp(u - np.eye(3)[y] / 2) - u[y],
    "one against all": lambda y, u: np.logaddexp(0, -u[y]) + np.logaddexp(0, rest(y, u)).sum(),
    "squared hinges": lambda y, u: (np.maximum(0, 1 - (2 * np.eye(3)[y] - 1) * u) ** 2).sum(),
    "smoothed": lambda y, u: logsumexp(u) - 0.9 * u[y] - 0.1 * u.mean(),
    "saturating": lambda y, u: expit(-u[y]) + expit(rest(y, u)).sum(),
}


@cache
def verdict(name):
    return cg.check(cg.Surrogate.from_callable(SURROGATES[name], 3, 3), losses.zero_one(3), links.argmax(3))


@cache
def written(name):
    return proposition(answer_of(verdict(name)).certificate())


@pytest.mark.parametrize("name", SURROGATES)
def test_a_proof_gives_true_reasons_and_needs_no_certificate(name):
    assert written(name).is_complete
    for block in written(name).proof:
        if isinstance(block, Reasoned):
            assert_true(block.argument)


@pytest.mark.parametrize("name", ["absolute error", "warm", "sigmoids", "centred", "noisy"])
def test_the_gains_of_a_move_are_those_of_the_users_code(name):
    c = Certified(answer_of(verdict(name)).certificate())
    cut = next(cut for piece in c.proof["pieces"].values() for cut in piece["cuts"] if "proof" in cut)
    region = region_of(cut["chart"], c.claim.psi, [{0: 1, 1: -1}, {0: 1, 2: -1}])
    move = Move(ListedLosses(c.claim.psi).shortest(), region, moves_of(cut["proof"])[0])
    assert sorted(move.swapped) == ["0", "1"]
    at = Samples(move.region)
    scores = np.hstack([at(score(i).formula) for i in "012"])[:20]
    theta = move.region.meanings[move.theta]
    lower = np.array([0, 1e-6 / float(derivative(theta, {score("1"): ONE}).rational), 0])

    def gain(u):
        return SURROGATES[name](1, u) - SURROGATES[name](1, u[[1, 0, 2]])

    assert at(move.gain(move.risk({"1": ONE})))[:20, 0] == pytest.approx([gain(u) for u in scores], abs=1e-9)
    rises = [(gain(u + lower) - gain(u - lower)) / 2e-6 for u in scores]
    assert at(move.rise(move.risk({"1": ONE})))[:20, 0] == pytest.approx(rises, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "square"), [("one against all", 1), ("squared hinges", 1 / 2), ("smoothed", 29 / 30 * 200 / 81)]
)
def test_the_stated_constant_is_the_one_that_the_proof_derives(name, square):
    """Two smoothed labels have a mass of at most 29/30, which scales Pinsker's bound."""
    (bound,) = [block for block in written(name).proof if isinstance(block, ProvedBound)]
    assert bound.square == pytest.approx(square)
    assert verdict(name).regret_bound.lower ** 2 <= square * (1 + 1e-6)


def test_a_constant_that_only_the_checker_knows_is_a_remark():
    statement = " ".join(written("sigmoids").text().partition("Proof.")[0].split())
    assert re.search(r"<= C sqrt\(.*for a constant C\. \(A machine-checked certificate shows", statement)
