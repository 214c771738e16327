"""Lower bounds on a risk, by monotonicity and by tables. What is printed is read back, and checked in floats."""

import re
from fractions import Fraction
from math import inf

import numpy as np
import printed
import pytest
from scipy.special import expit

import calgeom as cg
from calgeom import links, losses
from calgeom._answers.propositions import proposition
from calgeom._answers.propositions.formulas.algebra import ONE, ZERO, Unwritable, exp, log, maximum, numeral, power
from calgeom._answers.propositions.formulas.limits import limit
from calgeom._answers.propositions.formulas.losses import score
from calgeom._answers.propositions.inequalities.floors import floor_blocks, minimum_blocks
from calgeom._answers.propositions.inequalities.region import charted, coordinate, everywhere
from calgeom._answers.verdict import answer_of
from calgeom._kernel.calculus.ranges import Range, between

a, b = (score(label).formula for label in "01")
GAP, TOP = coordinate("x0"), coordinate("x1")
FIRST_IS_LARGER = charted({"0": TOP.formula, "1": TOP.formula - GAP.formula}, {GAP: between(0, inf), TOP: Range()}, {})
WELL = log(ONE + exp(a)).scaled(2) + log(ONE + exp(-b)) + exp(b - a).scaled(Fraction(1, 2)) + exp(-a)
ROW = re.compile(r"^ +[\[(](\S+), (\S+)[\])] +[\[(](\S+), (\S+)[\])] .* (\S+)$", re.MULTILINE)


def well(u0, u1):
    return 2 * np.logaddexp(0, u0) + np.logaddexp(0, -u1) + np.exp(u1 - u0) / 2 + np.exp(-u0)


def end(text):
    return {"∞": inf, "-∞": -inf}.get(text) or float(Fraction(text))


def test_a_table_covers_its_region_and_each_row_is_true():
    blocks = floor_blocks("R", WELL, numeral(Fraction(345, 100)), FIRST_IS_LARGER)
    text = printed.flat(blocks)
    assert "x[1] = u[0] - u[1] and x[2] = u[0]" in text
    gap, top = np.meshgrid(np.linspace(0, 12, 97), np.linspace(-12, 12, 193))
    values = well(top, top - gap)
    names = {"x[1]": gap, "x[2]": top}
    assert printed.value(printed.equation("f", text), names) == pytest.approx(values)
    slope = (well(top + 1e-6, top + 1e-6 - gap) - well(top - 1e-6, top - 1e-6 - gap)) / 2e-6
    assert printed.value(printed.equation("∂ f / ∂ x[2]", text), names) == pytest.approx(slope, rel=1e-4, abs=1e-6)

    covered = np.zeros_like(values, dtype=bool)
    for *ends, least in (map(end, row) for row in ROW.findall(blocks[-1].text())):
        inside = (ends[0] <= gap) & (gap <= ends[1]) & (ends[2] <= top) & (top <= ends[3])
        assert values[inside].min() >= least >= 3.45
        covered |= inside
    assert covered.all()


def test_a_level_above_the_least_value_gets_no_proof():
    assert well(0.25, 0.125) < 3.51
    assert floor_blocks("R", WELL, numeral(Fraction(351, 100)), FIRST_IS_LARGER) is None
    assert floor_blocks("R", exp(a) + exp(-b), numeral(Fraction(1, 100)), everywhere("01")) is None


@pytest.mark.parametrize(
    ("formula", "at_minus", "at_plus"),
    [
        (exp(a) / (ONE + exp(a)), ZERO, ONE),
        (log(ONE + exp(a) + exp(b)), log(ONE + exp(b)), None),
        (power(maximum([ONE - a, ZERO]), numeral(2)) + b, None, b),
        (exp(-log(ONE + exp(a)).scaled(2)), ONE, ZERO),
        (exp(a) * b, ZERO, None),
        (exp(a) - exp(a + a), ZERO, None),
    ],
)
def test_a_limit_is_given_only_where_it_is_finite(formula, at_minus, at_plus):
    for towards, expected in ((-inf, at_minus), (inf, at_plus)):
        if expected is None:
            with pytest.raises(Unwritable):
                limit(formula, score("0"), towards)
        else:
            assert limit(formula, score("0"), towards) == expected


def test_a_no_by_a_margin_is_written_by_monotonicity():
    def loss(y, u):
        return [1 / 2, 3][y] * (np.exp(-u[y]) + expit(u[1 - y]) / 2)

    verdict = cg.check(cg.Surrogate.from_callable(loss, 2, 2), losses.zero_one(2), links.argmax(2))
    document = answer_of(verdict).certificate()
    found = proposition(document)
    text = printed.flat(found.proof)
    assert document["proof"]["kind"] == "separation" and found.is_complete
    assert "in the limit u[0] -> ∞, where it is 3/4" in text
    u = np.array([0.7, -0.4])
    risk = printed.value(printed.equation("R[p](u)", text), printed.at(u, text))
    assert risk == pytest.approx(0.6 * loss(0, u) + 0.4 * loss(1, u))


def test_a_risk_with_kinks_is_shown_to_be_least_along_a_path():
    def loss(y, u):
        odds = np.exp(np.delete(u, y) - u[y]).sum()
        return 1 - np.maximum(1 - odds, 0) ** 2 + 2 * np.maximum(odds - 1, 0) ** 2

    verdict = cg.check(cg.Surrogate.from_callable(loss, 3, 3), losses.zero_one(3), links.argmax(3))
    found = proposition(answer_of(verdict).certificate())
    text = printed.flat(found.proof)
    assert found.is_complete and "p = (3/5, 2/5, 0)" in text and "u[2] -> -∞" in text
    for u in np.array([[0, 0.5, -50], [0, -0.3, -50]]):
        excess = printed.value(printed.equation("Y", text), printed.at(u, text))
        assert excess == pytest.approx(0.6 * loss(0, u) + 0.4 * loss(1, u) - 1)


def test_a_minimum_in_one_score_is_shown_by_convexity_near_it_and_by_a_table_farther_off():
    wells = (
        exp(a * a).scaled(Fraction(1, 10))
        + log(ONE + a * a).scaled(3)
        + log(ONE + (a - ONE) * (a - ONE))
        + log(ONE + (a + ONE) * (a + ONE))
    )
    blocks = minimum_blocks(wells, Fraction(0))
    text = printed.flat(blocks)
    x = np.linspace(-1, 1, 25)

    def f(x):
        return np.exp(x**2) / 10 + 3 * np.log(1 + x**2) + np.log(1 + (x - 1) ** 2) + np.log(1 + (x + 1) ** 2)

    assert float(re.search(r"f\(u\*\) <= ([\d.]+\d)", text)[1]) - f(0) == pytest.approx(5e-6, abs=5e-6)
    second = (f(x + 1e-4) - 2 * f(x) + f(x - 1e-4)) / 1e-8
    assert printed.value(printed.equation("g", text.partition("f'':")[2]), {"x": x}) == pytest.approx(second, abs=1e-5)


def test_a_local_minimum_is_not_shown_to_be_the_least():
    deeper_at_three = -exp(-a * a) - exp(-(a - numeral(3)) * (a - numeral(3))).scaled(2)
    assert minimum_blocks(deeper_at_three, Fraction(0)) is None
