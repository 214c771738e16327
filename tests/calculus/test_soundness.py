"""Whatever the calculus says of a random expression is compared with its value, computed directly to 60 digits."""

from decimal import Decimal, localcontext
from fractions import Fraction
from math import inf

from hypothesis import assume, given, settings
from hypothesis import strategies as st
from random_terms import EXPRESSIONS, NUMBERS, SIDES, SLACK, VARIABLES, Decimals, build, decimal

from calgeom._kernel.calculus.boxes import box
from calgeom._kernel.calculus.evaluation import Terms, Undefined
from calgeom._kernel.calculus.growth import Unbounded, growth
from calgeom._kernel.calculus.ranges import Gap, between
from calgeom._kernel.calculus.rewriting import derivative, substitute
from calgeom._kernel.calculus.signs import is_uniformly_positive, lower_bound
from calgeom._kernel.calculus.terms import NAMED, Kind, as_term, positive, power, total
from calgeom._provers.general.inequalities import Unproved, prove


def value(term, point):
    def of_atom(a):
        if a.kind in NAMED:
            return point[VARIABLES.index(a)]
        x = value(a.argument, point)
        outer = {Kind.EXP: x.exp, Kind.LOG: x.ln, Kind.POSITIVE: lambda: max(x, Decimal(0))}
        return Decimal(x > 0) if a.kind is Kind.STEP else outer.get(a.kind, lambda: x)()

    result = Decimal(0)
    for monomial, c in term.coefficients.items():
        summand = decimal(c)
        for a, e in monomial:
            summand *= of_atom(a) ** decimal(e)
        result += summand
    return result


@st.composite
def cases(draw):
    """An expression, a box on which it is defined, its term, and some points of the box, ends included."""
    tree = draw(EXPRESSIONS)
    sides = [draw(st.sampled_from(SIDES)) for _ in VARIABLES]
    where = box({x: between(*side) for x, side in zip(VARIABLES, sides, strict=True)})
    coordinates = [st.fractions(max(low, -4), min(high, 4), max_denominator=7) for low, high in sides]
    points = draw(st.lists(st.tuples(*coordinates), min_size=4, max_size=4))
    try:
        term = build(tree, Terms(where), [x.term for x in VARIABLES])
    except Undefined:
        assume(False)
    return tree, where, term, points


def evaluated(tree, points):
    """Each point at which the value is of a size that 60 digits can handle, with that value."""
    for point in points:
        with localcontext(prec=60, traps=[]):
            x = list(map(decimal, point))
            true = build(tree, Decimals(), x)
            if true.is_finite() and (true == 0 or Decimal("1e-12") < abs(true) < Decimal("1e12")):
                yield point, x, true


MANY = settings(max_examples=5 * settings().max_examples)


@MANY
@given(cases())
def test_the_normal_form_is_the_same_function(case):
    tree, where, term, points = case
    for point, x, true in evaluated(tree, points):
        assert abs(value(term, x) - true) < Decimal("1e-20")
        fixed = substitute(term, {VARIABLES[0]: as_term(point[0])}, where.positive_part)
        assert abs(value(fixed, x) - true) < Decimal("1e-20")


@MANY
@given(cases())
def test_a_range_holds_every_value(case):
    tree, where, term, points = case
    found = where.range(term, lambda _: False)  # never enough, so that every method is tried
    for _, _, true in evaluated(tree, points):
        for end, signed in zip(found, (true, -true), strict=True):
            assert signed >= decimal(end.value) - SLACK
            assert end.gap is Gap.TOUCHING or signed != 0 or end.value != 0


@MANY
@given(cases())
def test_a_derivative_is_a_limit_of_differences_and_obeys_its_growth_bound(case):
    tree, where, term, points = case
    slope = derivative(term, VARIABLES[0])
    try:
        bound = growth(slope, term, where)
    except Unbounded:
        bound = None
    h = Decimal("1e-22")
    for _, x, true in evaluated(tree, points):
        left, right = (build(tree, Decimals(), [x[0] + s * h, *x[1:]]) for s in (-1, 1))
        if (left + right).is_finite() and abs(left + right - 2 * true) < h / 10**9:  # not on a kink
            if "max" not in str(tree):
                assert abs(value(slope, x) - (right - left) / (2 * h)) < Decimal("1e-8") * (1 + abs(true))
            if bound is not None:
                allowed = decimal(bound.constant.high) * (1 if bound.is_absolute else 1 + abs(true))
                assert abs(right - left) / (2 * h) <= allowed + Decimal("1e-8")


@given(cases(), NUMBERS)
def test_a_proved_bound_holds(case, shift):
    tree, where, term, points = case
    try:
        proof = prove(term + shift, where, is_uniformly_positive, effort=12)
    except Unproved:
        return
    end = lower_bound(term + shift, where, proof, is_uniformly_positive)
    for _, _, true in evaluated(tree, points):
        assert true + decimal(shift) > max(decimal(end.value) - SLACK, 0)


SMALL = st.fractions(-3, 3, max_denominator=3)


@MANY
@given(st.lists(st.tuples(SMALL, SMALL, SMALL), max_size=4), SMALL, st.sampled_from(SIDES), st.sampled_from([1, 2]))
def test_the_range_of_a_sum_of_hinges_holds_every_value(hinges, slope, side, exponent):
    x = VARIABLES[0]
    pairs = [(-c, a, b - 1) for c, a, b in hinges[:1]]  # as in Huber's function
    term = x.term * slope + total(power(positive(x.term * a + b), exponent) * c for c, a, b in [*hinges, *pairs])
    found = box({x: between(*side)}).range(term, lambda _: False)
    corners = [-b / a for _, a, b in [*hinges, *pairs] if a]
    points = [t for t in [*corners, *side, -1000, 1000, 0] if side[0] <= t <= side[1] and abs(t) < inf]
    values = [substitute(term, {x: as_term(Fraction(t))}).rational for t in points]
    assert found.low.value <= min(values) and max(values) <= found.high
    if exponent == 1:
        assert found.low.value in (min(values), -inf) and found.high in (max(values), inf)
