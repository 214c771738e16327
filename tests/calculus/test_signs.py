"""The calculus proves what it is meant to, and each rule of its proofs stops a false bound."""

from fractions import Fraction
from math import inf

import pytest

from calgeom._kernel.calculus.boxes import box
from calgeom._kernel.calculus.evaluation import Terms, Undefined
from calgeom._kernel.calculus.quotients import is_zero
from calgeom._kernel.calculus.ranges import NONNEGATIVE, POSITIVE, UNIFORMLY_POSITIVE, Range, between
from calgeom._kernel.calculus.rewriting import Kink, derivative
from calgeom._kernel.calculus.signs import is_uniformly_positive, lower_bound
from calgeom._kernel.calculus.terms import COUNT, ONE, Kind, atom, exp, log, over_indices, positive, power
from calgeom._kernel.errors import Invalid
from calgeom._provers.general.inequalities import Unproved, prove

X, Z, Q = atom(Kind.VARIABLE, "x"), atom(Kind.MEMBER, "z"), atom(Kind.PARAMETER, "q")
x, z, q = X.term, Z.term, Q.term
LINE = box({X: Range(), Z: Range(), Q: Range(POSITIVE), COUNT: between(0, inf)})
HALF_LINE = LINE.having(X, Range(NONNEGATIVE))


def sigmoid(a):
    return ONE / (exp(-a) + 1)


def test_identities():
    assert is_zero(sigmoid(x) + sigmoid(-x) - 1)
    assert log(exp(x) + 1) - log(exp(-x) + 1) == x
    assert not is_zero(sigmoid(x) + sigmoid(-x * Fraction(101, 100)) - 1)
    assert power(power(x, 2), Fraction(1, 2)) != x


@pytest.mark.parametrize(
    "term", [sigmoid(x) * sigmoid(-x), power(sigmoid(x), Fraction(7, 10)), sigmoid(x) * log(sigmoid(x))]
)
def test_products_of_unbounded_factors_are_seen_to_be_bounded(term):
    assert LINE.range(term).is_bounded


@pytest.mark.parametrize("high", [1, -1])
def test_a_negative_factor_keeps_its_size_when_part_of_its_power_is_used_up(high):
    where = LINE.having(X, between(-inf, high))
    assert not where.range(x * power(x * x + 1, Fraction(-1, 4))).is_bounded
    assert where.range(x * power(x * x + 1, Fraction(-1, 2))).is_bounded


def test_an_exponential_lies_above_its_tangent():
    assert LINE.range(exp(ONE - x) + x - 1) == between(1, inf)


def test_a_quadratic_has_its_exact_range():
    assert LINE.range(x * x * Fraction(1, 2) + x + 1) == between(Fraction(1, 2), inf)
    assert LINE.range(exp(x) + exp(-x) * 4 - 4).low == NONNEGATIVE
    assert LINE.range(exp(x) + exp(-x) * 4 - Fraction(401, 100)).low < NONNEGATIVE
    assert not LINE.range(x * x * x + x * x * 2 + x).has_sign  # x·(x + 1)²


def test_a_constant_may_depend_on_a_parameter_but_not_on_a_variable():
    assert HALF_LINE.range(q * exp(x)).low == UNIFORMLY_POSITIVE
    assert HALF_LINE.range(q * exp(-x)).low == POSITIVE
    with pytest.raises(Unproved):
        prove(q * exp(-x), HALF_LINE, is_uniformly_positive)


def test_a_sum_over_indices_may_be_empty():
    assert LINE.range(over_indices(sigmoid(z))).low == NONNEGATIVE
    assert LINE.range(over_indices(sigmoid(z)) - over_indices(power(sigmoid(z), 2))).low == NONNEGATIVE


def test_monotonicity_removes_a_logarithm():
    term = x - log(x + 1)
    assert lower_bound(term, HALF_LINE, prove(term, HALF_LINE)) == NONNEGATIVE


def test_a_huge_power_is_refused_at_once():
    with pytest.raises(Invalid, match="a power is too large"):
        exp(log(ONE * 3) * 10**15)


RISING = {"slope": None, "end": None}


@pytest.mark.parametrize(
    ("term", "where", "proof", "complaint"),
    [
        (-x, HALF_LINE, {"rising": "x"} | RISING, "not shown to be monotone"),
        (x, LINE, {"rising": "x"} | RISING, "no such end"),
        (-over_indices(exp(z)), LINE, {"rising": "count"} | RISING, "no derivative in its indices"),
        (z, LINE, {"split": "z", "at": "0", "cases": [None, None]}, "need not fall on one side"),
        (x, HALF_LINE, {"split": "x", "at": "-1", "cases": [None, None]}, "split outside itself"),
        (x, LINE, {"split": "y", "at": "0", "cases": [None, None]}, "names a variable"),
        (-derivative(positive(x - 1), X), HALF_LINE, {"rising": "x"} | RISING, "has a kink"),
    ],
)
def test_a_bad_proof_is_refused(term, where, proof, complaint):
    with pytest.raises(Invalid, match=complaint):
        lower_bound(term, where, proof)


@pytest.mark.parametrize("exponent", ["-1", "1/2", "-3/2"])
def test_an_operation_must_be_defined_and_lipschitz_on_the_whole_box(exponent):
    with pytest.raises(Undefined):
        Terms(HALF_LINE).power(x, Fraction(exponent))
    with pytest.raises(Undefined):
        Terms(HALF_LINE).log(x)


def test_a_power_that_may_vanish_has_only_so_many_derivatives():
    slope = derivative(Terms(HALF_LINE).power(x, Fraction(3, 2)), X)
    with pytest.raises(Kink):
        derivative(slope, X)


def test_hubers_function_is_nonnegative():
    huber = power(positive(x), 2) - power(positive(x - 3), 2)
    assert LINE.range(huber).low >= NONNEGATIVE
    assert LINE.range(-huber).low.value == -inf
