"""Proofs in terms of named functions. Each printed formula is read back, and compared with the user's own code."""

import json
import re
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
import printed
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logsumexp, softmax

import calgeom as cg
from calgeom import links, losses
from calgeom._answers.explanation import explanation
from calgeom._answers.propositions import proposition
from calgeom._answers.propositions.certified import Certified
from calgeom._answers.propositions.compositions import ComposedLosses, composed
from calgeom._answers.propositions.forms import introduction
from calgeom._answers.propositions.formulas.algebra import ARGUMENT, ONE, Function, exp, log, numeral, power, total
from calgeom._answers.propositions.formulas.losses import score
from calgeom._answers.propositions.formulas.typesetting import latex
from calgeom._answers.propositions.inequalities.functions import derivatives_are_bounded, function_range
from calgeom._answers.verdict import answer_of
from calgeom._expression.floating import FloatProgram
from calgeom._kernel.calculus.ranges import POSITIVE, UNIFORMLY_POSITIVE, End, Range, between
from calgeom._kernel.expression import read_surrogate
from calgeom._model.certificate import form_json
from calgeom._model.surrogate import definition
from calgeom.strategies import smooth_surrogates

POINTS = np.random.default_rng(0).normal(size=(6, 3))
STEP = 1e-5
z = ARGUMENT.formula


def margins(y, u):
    return u[y] - np.delete(u, y)


def smooth_hinge(x):
    return np.sqrt(1 + x**2) - x


SURROGATES = {
    "terms that move both ways": lambda y, u: smooth_hinge(margins(y, u) - 1).sum() + logsumexp(u) - u[y],
    "two temperatures": lambda y, u: (1 - softmax(2 * u)[y]) ** 2 + 1 - softmax(u)[y],
    "a margin": lambda y, u: (lambda s: -((1 - s) ** 2) * np.log(s))(softmax(4 * u - np.eye(3)[y])[y]),
    "nested": lambda y, u: np.log(1 + (expit(-margins(y, u)) ** 3).sum()) + expit(-u[y]),
}


@cache
def certificate(name):
    verdict = cg.check(cg.Surrogate.from_callable(SURROGATES[name], 3, 3), losses.zero_one(3), links.argmax(3))
    return answer_of(verdict).certificate()


@cache
def written(name):
    return explanation(certificate(name))


@pytest.mark.parametrize("name", SURROGATES)
def test_the_printed_move_is_that_of_the_users_code(name):
    loss = SURROGATES[name]
    text = printed.flat(written(name).proof)
    assert written(name).is_complete and "theta = u[0] - u[1], and let it vary by moving u[1]" in text

    def shown(symbol, u):
        return printed.value(printed.equation(symbol, text), printed.at(u, text))

    def gain(u):
        return loss(1, u) - loss(1, u[[1, 0, 2]])

    lower = STEP * np.array([0, -1, 0])
    across = STEP * np.array([-1, 1, 0])
    for u in POINTS:
        wall = u[[0, 0, 2]]
        assert shown("psi[0]", u) == pytest.approx(loss(0, u))
        assert shown("G[v]", u) == pytest.approx(gain(u))
        assert shown("G'[v]", u) == pytest.approx((gain(u + lower) - gain(u - lower)) / (2 * STEP))
        assert shown("S[v]", wall) == pytest.approx((loss(1, wall - across) - loss(1, wall + across)) / (2 * STEP))


@pytest.mark.parametrize("name", SURROGATES)
def test_the_printed_derivatives_of_each_function_are_right(name):
    functions = printed.functions(printed.flat(written(name).proof))
    assert "phi'" in functions
    x = np.linspace(0.1, 0.9, 5)
    for derived in (each for each in functions if each.endswith("'")):
        f = functions[derived[:-1]]
        assert functions[derived](x) == pytest.approx((f(x + STEP) - f(x - STEP)) / (2 * STEP), rel=1e-5)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(smooth_surrogates(labels=3), st.integers(0, 2))
def test_regrouping_changes_no_loss(psi, y):
    named = composed(read_surrogate(form_json(definition(psi).form)))
    text = printed.flat(introduction(named, [str(y)]))
    for u in POINTS[:2]:
        assert printed.value(printed.equation(f"psi[{y}]", text), printed.at(u, text)) == pytest.approx(psi(u)[y])


def test_like_terms_of_many_labels_are_written_as_one_sum():
    u = [score(str(j)).formula for j in range(7)]
    x = total([*(exp(u[j] - u[0]).scaled(2) for j in (1, 3, 4, 5, 6)), exp(u[2] - u[0]), -u[0]])
    assert latex(x) == r"2 e^{u_{1} - u_{0}} + e^{u_{2} - u_{0}} + \sum_{3 \le j \le 6} 2 e^{u_{j} - u_{0}} - u_{0}"


def test_a_function_has_no_name_if_its_slope_is_infinite_where_its_argument_can_be():
    named = ComposedLosses(read_surrogate(form_json(definition(cg.surrogates.logistic()).form)))
    root = power(z, numeral(Fraction(1, 2)))
    assert named._named(z + root, between(0, np.inf)) is None
    assert named._named(z + root, Range(POSITIVE)).slope.sign == Range(POSITIVE)


def test_a_slope_keeps_from_zero_only_away_from_where_it_fades():
    slope = Function("f'", ONE / (ONE + exp(z)), Range(), Range(POSITIVE))
    assert function_range(slope, between(-np.inf, 1)).low == UNIFORMLY_POSITIVE
    assert function_range(slope, between(-1, np.inf)).low == POSITIVE
    on_shares = Function("g'", ONE - z, Range(POSITIVE, End(-1, POSITIVE.gap)), Range(POSITIVE))
    assert function_range(on_shares, between(0, 1)).low == POSITIVE


def test_the_derivatives_of_a_function_are_bounded_only_against_a_gauge_that_tames_them():
    shares = Range(POSITIVE, End(-1, POSITIVE.gap))
    f = Function("f", -z * log(ONE - z), shares)
    assert derivatives_are_bounded(f, z * (ONE - z)) is True
    assert derivatives_are_bounded(f, z) is None
    assert derivatives_are_bounded(Function("f", exp(z), Range()), ONE) is False
    assert derivatives_are_bounded(Function("f", exp(z * z), Range()), ONE) is None


def test_cases_that_differ_by_a_factor_and_a_permutation_are_proved_once():
    costs = np.array([[0, 1, 4], [2, 0, 1], [3, 2, 0]])

    def loss(y, u):
        return sum(costs[y, j] * np.exp(u[j] - u[k]) for j in range(3) for k in range(3))

    verdict = cg.check(cg.Surrogate.from_callable(loss, 3, 3), costs, links.argmax(3))
    found = proposition(answer_of(verdict).certificate())
    first, second = printed.flat(found.proof).split("Case ")[1:3]
    assert found.is_complete and found.text().count("G'[v] =") == 1
    assert "swapping u[0] and u[1]" in second
    assert "the gains are 1/2 times those at v = e[1] in case 1, with u[0] and u[1] swapped" in second
    for u in POINTS:
        mirrored = u[[1, 0, 2]]
        shown = printed.value(printed.equation("G[v]", first), printed.at(mirrored, first))
        assert shown / 2 == pytest.approx(loss(0, u) - loss(0, mirrored))


def test_a_jump_to_one_point_is_shown_by_a_bound_on_each_loss():
    document = json.loads((Path(__file__).parents[1] / "certificates/format2/improvement-in-parts.json").read_text())
    found = proposition(document)
    case = next(case for case in printed.flat(found.proof).split("Case ") if "and u[0] >= 4, the link" in case)
    assert found.is_complete and "Jump by u[0] -> 0, u[1] -> -1 and u[2] -> -1" in case
    form = Certified(document).form
    psi = FloatProgram(3, form.nodes, form.outputs)
    lows, highs = (np.array(re.findall(rf"psi\[\d\] {sign} ([\d.]*\d)", case), dtype=float) for sign in (">=", "<="))
    inside = 4 + np.column_stack([0 * POINTS[:, 0], -9 * np.abs(POINTS[:, 1:])])
    assert (psi(inside) >= lows).all() and (psi(np.array([[0.0, -1, -1]])) <= highs).all()


def test_a_yes_that_is_proved_again_by_moves_quotes_the_constant_of_its_own_certificate():
    quoted = re.search(r"the constant ([\d.]+) will do", printed.flat(written("a margin").statement))[1]
    assert certificate("a margin")["proof"]["kind"] != "improvement"
    assert Fraction(quoted) == Fraction(certificate("a margin")["regret_bound"]["constant"])
