"""Every link prints as a formula, and a found one as the simplest that is as good."""

from fractions import Fraction
from operator import eq, gt

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import softmax

import calgeom as cg
from calgeom import links, losses, surrogates
from calgeom._exact.affine import Affine
from calgeom._geometry.cover import Piece
from calgeom._model.closed_forms.gains import Shares
from calgeom._model.closed_forms.regions import joined_intervals
from calgeom._model.closed_forms.shares import least_cost_formula
from calgeom._model.formula import Notation
from calgeom._model.link import link_of, rule_of
from calgeom._model.mean_forms import closed_mean_rule
from calgeom._model.plain_math import plain_text
from calgeom._model.rules import RegionRule
from calgeom._provers.convex.means.rule import mean_rule
from calgeom._support.text import latex_text
from calgeom.strategies import losses as random_losses

FORMULAS = [
    (lambda: links.argmax(40), "predict argmax_j u[j]"),
    (lambda: cg.Link.linear(-np.eye(3)), "predict argmin_j u[j]"),
    (lambda: cg.Link.linear(2 * np.eye(3), [2, 0, 1]), "predict argmax_j (u[j] + b[j])\nwhere b = (0, -1, -1/2)"),
    (
        lambda: cg.Link.linear(np.eye(3), predictions=[1, 0, 2]),
        "predict T(argmax_j u[j])\nwhere (T(0), ..., T(2)) = (1, 0, 2)",
    ),
    (lambda: links.top_k(4, 2), "predict the set of the 2 largest scores"),
    (lambda: links.sorting(3), "predict the ranking by falling score"),
    (lambda: links.rounding(3), "predict 0 if u[0] <= 1/2\npredict 1 if 1/2 <= u[0] <= 3/2\npredict 2 if u[0] >= 3/2"),
    (lambda: links.sign(3, threshold=[0, 1, 2]), "predict the column with the binary digits b[0] b[1] b[2]"),
    (lambda: links.count(3), "predict the number of j with u[j] > 0 (count the positive scores)"),
    (lambda: links.count(3, 1, "below"), "predict the number of j with u[j] < 1"),
    (lambda: links.one_vs_all_abstain(3, 2), "predict argmax_j u[j] if max_j u[j] >= 2\npredict 3 otherwise"),
    (lambda: links.crammer_singer_abstain(3), "predict argmax_j u[j] if it leads every other score by at least 1/2"),
    (lambda: links.bep_abstain(8), "predict the column with the binary digits b[0] b[1] b[2] if min_j |u[j]| >= 1/2\n"),
    (lambda: links.chow(3, 0.3), "predict argmax_j u[j] if max_j softmax(u)[j] >= 7/10 (Chow's rule)"),
    (
        lambda: cg.Link.linear([[1, 2, 0], [0, 0, 1], [0, 0, 0]]),
        "predict argmax_t s[t](u)\nwhere s[0](u) = u[0] + 2 u[1]",
    ),
]


@pytest.mark.parametrize(("build", "start"), FORMULAS)
def test_a_link_prints_as_a_formula_even_when_given_by_its_regions(build, start):
    link = build()
    assert str(link).startswith(start)
    assert r"\operatorname{pred}(u)" in link.to_latex()
    rule = rule_of(link)
    if not rule.nodes and "s[t]" not in start:
        assert str(link_of(RegionRule(rule.dim, rule.regions, rule.otherwise))) == str(link)


@pytest.mark.parametrize(
    ("build", "start"),
    [
        (lambda: cg.Link.linear(np.diag([1, 1, 2])), "argmax_j w[j] u[j]\nwhere w = (1, 1, 2)"),
        (
            lambda: cg.Link.largest(lambda u: np.append(softmax(u) * [1, 1, 1.01], 0.7), 3),
            "argmax_j (u[j] + ln w[j]) if max_j w[j] softmax(u)[j] >= 7/10\n",
        ),
        (lambda: cg.Link.largest(lambda u: np.append(np.exp(u), 0.7), 3), "argmax_j u[j] if max_j u[j] >= ln(7/10)\n"),
        (lambda: cg.Link.linear([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, -1], [0, 1, 1, 2]), "0 if u[1] <= 0 and"),
    ],
)
def test_a_near_miss_is_not_given_a_known_name(build, start):
    text = str(build())
    assert text.startswith(f"predict {start}") and not any(name in text for name in ("Chow", "number of"))


def estimate_rule(costs, has_one=False):
    rows = np.array(costs, dtype=object)
    return least_cost_formula(Notation(3), Shares("q", has_one=has_one), rows, range(len(rows)))


SETS = [
    [len(bits) / Fraction(4) + (y not in bits) for y in range(3)]
    for bits in ([], [2], [1], [1, 2], [0], [0, 2], [0, 1], [0, 1, 2])
]
RULES_IN_ESTIMATES = [
    (np.array(losses.abstain(3, "1/4").matrix).T, False, "argmax_j q[j] if max_j q[j] >= (3/4) sum_i q[i]"),
    ([[0, 2, 3], [1, 0, 3], [1, 2, 0]], False, "argmax_j w[j] q[j]\nwhere w = (1, 2, 3)"),
    (np.array(losses.top_k(4, 2).matrix).T, False, "the set of the 2 largest q[j]"),
    (SETS, False, "b[j] = 1 if q[j] > (1/4) sum_i q[i]"),
    ([[0, 0, 0], [-3, 0, 1], [-3, -3, 2]], True, "argmax_t sum_{j < t} (q[j] - 1/3)"),
    ([[0, 0, 0], [0, -2, 1], [-2, 0, 1], [-2, -2, 2]], True, "b[j] = 1 if q[j] > 1/2"),
]


@pytest.mark.parametrize(("costs", "has_one", "words"), RULES_IN_ESTIMATES)
def test_a_rule_in_the_estimates_is_named_only_if_every_cost_fits_it(costs, has_one, words):
    assert words in estimate_rule(costs, has_one).text()
    for place in np.ndindex(np.shape(costs)):
        changed = np.array(costs, dtype=object)
        changed[place] += Fraction(1, 7)
        assert words not in estimate_rule(changed, has_one).text()


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(-3, 3), st.integers(0, 2)), max_size=5))
def test_joining_intervals_changes_no_prediction(intervals):
    u = Affine.variable(0)
    regions = [(t, (u - low, low + width - u)) for t, low, width in intervals]
    for x in np.arange(-4, 6, Fraction(1, 2)):
        given_ones, joined = (
            {t for t, rows in each if (x,) in Piece(tuple(rows))} for each in (regions, joined_intervals(regions))
        )
        assert given_ones == joined


def by_scores(n, dim, is_positive, phi):
    """A binary loss on each score."""
    signs = np.array([[1 if is_positive(y, j) else -1 for j in range(dim)] for y in range(n)])
    return cg.Surrogate(lambda y, u: cp.sum(phi(-cp.multiply(signs[y], u))), n, dim)


def hinge(x):
    return cp.pos(1 + x)


ABSTAIN_FIRST = np.array(losses.abstain(3).matrix)[:, [3, 0, 1, 2]]
PINBALL = [[max(3 * (y - t), t - y) for t in range(4)] for y in range(4)]
FOUND = {
    "ordinal": (lambda: by_scores(4, 3, gt, cp.logistic), losses.ordinal(4), "the number of j with u[j] > 0"),
    "quantile": (lambda: by_scores(4, 3, gt, cp.logistic), PINBALL, "the number of j with u[j] > -ln(3)"),
    "abstain": (lambda: by_scores(3, 3, eq, cp.exp), losses.abstain(3, "1/5"), "max_j q[j] >= (4/5) sum_i q[i]"),
    "abstain first": (lambda: surrogates.crammer_singer(3), ABSTAIN_FIRST, "1 + argmax_j u[j] if that score leads"),
    "least squares": (lambda: surrogates.least_squares(4), losses.abstain(4, "1/3"), "if max_j u[j] >= 2/3"),
    "sets": (lambda: one_vs_all(3), np.array(SETS).T, "b[j] = 1 if q[j] > (1/4) sum_i q[i]"),
    "sets by softmax": (lambda: surrogates.softmax(3), np.array(SETS).T, "b[j] = 1 if softmax(u)[j] > 1/4"),
    "top 2": (lambda: surrogates.focal(4), losses.top_k(4, 2), "the set of the 2 largest scores"),
    "Chow for focal": (lambda: surrogates.focal(3), losses.abstain(3, "1/4"), "max_j q[j] >= (3/4) sum_i q[i]"),
    "temperature": (
        lambda: cg.Surrogate(lambda y, u: cp.log_sum_exp(u / 2) - u[y] / 2, 3, 3),
        losses.abstain(3, "1/4"),
        "where q[j] = softmax((1/2) u)[j]",
    ),
    "probabilities": (
        lambda: cg.Surrogate(lambda y, u: -cp.log(u[y]), 3, 3, domain=lambda u: [cp.sum(u) == 1]),
        losses.abstain(3, "1/4"),
        "if max_j u[j] >= (3/4) sum_i u[i] (Chow's rule)",
    ),
    "kinks": (surrogates.squared_hinge, [[0, 1], [5, 0]], "predict 1 if u[0] >= -2/3"),
    "pinball": (
        lambda: cg.Surrogate(lambda y, u: cp.maximum(3 * (y - u[0]), u[0] - y), 4, 1),
        PINBALL,
        "predict 0 if u[0] <= 1/2\npredict 1 if 1/2 <= u[0] <= 3/2\npredict 2 if 3/2 <= u[0] <= 5/2\npredict 3 if",
    ),
    "the middle label": (lambda: surrogates.crammer_singer(3), losses.ordinal(3), "predict 1 otherwise"),
    "bits": (lambda: by_scores(4, 2, lambda y, j: y >> j & 1, hinge), losses.hamming(2), "digits b[1] b[0]"),
}


@pytest.mark.parametrize("name", FOUND)
def test_a_found_link_is_the_one_that_a_paper_would_state(name):
    build, loss, words = FOUND[name]
    psi = build()
    link = cg.check(psi, loss).link
    assert words in str(link)
    assert cg.check(psi, loss, link).calibrated


def test_a_threshold_is_not_preferred_when_it_is_worse():
    psi, loss = one_vs_all(3), losses.abstain(3, "1/5")
    by_threshold = cg.check(psi, loss, links.one_vs_all_abstain(3, np.log(4))).regret_bound
    assert cg.check(psi, loss).regret_bound.constant < by_threshold.lower


def test_found_links_of_smooth_surrogates_are_in_closed_form():
    assert "predict 1 if u[0] >= -ln(5)" in str(cg.check(surrogates.logistic(), [[0, 1], [5, 0]]).link)
    assert "7/10 (Chow's rule)" in str(cg.check(surrogates.softmax(3), losses.abstain(3, 0.3)))
    assert str(cg.check(surrogates.softmax(4), losses.zero_one(4)).link) == "predict argmax_j u[j]"


def one_vs_all(n):
    return cg.Surrogate(lambda y, u: cp.sum(cp.logistic(u)) - u[y], n, n)


@given(random_losses(labels=2) | random_losses(labels=3))
def test_the_closed_form_of_a_mean_link_predicts_the_same_costs(loss):
    n = loss.n_labels
    assume(len(set(zip(*loss.matrix, strict=True))) > 1)
    binary = [surrogates.logistic(), surrogates.exponential(), surrogates.squared_hinge(), surrogates.squared()]
    for psi in binary if n == 2 else [surrogates.softmax(3), one_vs_all(3)]:
        rule = mean_rule(psi, loss)
        closed = link_of(closed_mean_rule(rule.form, rule.json()))
        scores = np.random.default_rng(0).uniform(-0.99, 0.99, size=(40, psi.dim))
        assert closed(scores).tolist() == link_of(rule)(scores).tolist()


def test_a_plain_link_is_preferred_when_it_is_as_good():
    psi = cg.Surrogate(lambda y, u: cp.sum(cp.pos(1 - cp.multiply([1 if y > j else -1 for j in range(2)], u))), 3, 2)
    verdict = cg.check(psi, losses.ordinal(3))
    assert "count the positive scores" in str(verdict.link) and verdict.regret_bound.constant == 1


@pytest.mark.parametrize("n", [3, 6])
def test_the_ordinal_hinge_on_sorted_scores_counts_them_too(n):
    verdict = cg.check(surrogates.all_threshold(n), losses.ordinal(n))
    assert "count the positive scores" in str(verdict.link) and verdict.regret_bound.constant == 1


def test_softmax_for_top_k_sorts_the_scores():
    link = cg.check(surrogates.softmax(4), losses.top_k(4, 2)).link
    scores = np.random.default_rng(0).normal(size=(20, 4))
    assert "the 2 largest scores" in str(link) and link(scores).tolist() == links.top_k(4, 2)(scores).tolist()


@pytest.mark.parametrize("scale", [1, "2/7"])
def test_a_plain_link_is_seen_to_be_the_best_with_many_labels(scale):
    loss = cg.Loss(np.array(losses.abstain(9).matrix) * Fraction(scale))
    assert "leads every other score by at least 1/2" in str(cg.check(surrogates.crammer_singer(9), loss).link)


def test_a_plain_link_is_not_preferred_among_many_labels_when_it_is_worse():
    psi = cg.Surrogate(
        lambda y, u: cp.pos(1 + cp.max(u[np.arange(5) != y]) - u[y]), 5, 5, link=links.crammer_singer_abstain(5, "1/4")
    )
    assert cg.check(psi, losses.abstain(5), psi.link).regret_constant > 1
    assert cg.check(psi, losses.abstain(5)).regret_bound.constant == 1


def test_a_plain_link_is_not_preferred_when_it_is_worse():
    late = cg.Link([(1, lambda u: [u[0] >= 0.5])], dim=1, otherwise=0)
    psi = cg.Surrogate(lambda y, u: cp.pos(1 - (2 * y - 1) * u[0]), 2, 1, link=late)
    assert cg.check(psi, losses.zero_one(2), late).regret_constant == 2
    assert cg.check(psi, losses.zero_one(2)).regret_bound.constant == 1


@pytest.mark.parametrize(
    ("latex", "text"),
    [
        (r"\frac{1 + x}{2 y}", "(1 + x)/(2 y)"),
        (r"\frac{1}{2} u_{0} - \frac{1}{2}", "(1/2) u[0] - 1/2"),
        (r"e^{-x} \ge \sum_{j \ne y} u_{j}^2", "e^(-x) >= sum_{j != y} u[j]^2"),
        (r"a(\bar u)", "a(u_bar)"),
        (r"\lvert u^* \rvert", "|u*|"),
    ],
)
def test_mathematics_keeps_its_meaning_in_plain_text(latex, text):
    assert plain_text(latex) == text


@pytest.mark.parametrize("name", [r"a_b^c & {d} \e", "50% -- $1 ~ <x> [y] #2|"])
def test_a_name_survives_the_way_through_latex(name):
    assert plain_text(rf"\textsf{{{latex_text(name)}}}") == f'"{name}"'
