"""A printed formula allows what calling the link gives, and only what the link allows, ties included."""

from itertools import combinations, permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from spoken_links import predictions_allowed

import calgeom as cg
from calgeom import links, losses, surrogates
from calgeom._model.link import link_of, rule_of
from calgeom._model.rules import RegionRule

ORDINAL = np.array(losses.ordinal(4).matrix, dtype=int).T
TABLES = {  # a row of weights for each choice, and an offset
    "argmax": np.eye(3, 4),
    "weights and offsets": np.column_stack([np.diag([1, 2, 2]), [0, 1, -1]]),
    "threshold": np.vstack([np.eye(3, 4), [0, 0, 0, 1]]),
    "threshold among five": np.vstack([np.eye(4, 5), [0, 0, 0, 0, 1]]),
    "Chow": np.vstack([2 * np.eye(3, 4), [1, 1, 1, 0]]),
    "two largest": np.array([[*sum(rows), 0] for rows in combinations(np.eye(4), 2)]),
    "ranking": np.array([[*np.array([4, 1, 0])[np.argsort(order)], 0] for order in permutations(range(3))]),
    "signs": np.array([[*bits, -sum(bits)] for bits in product((0, 1), repeat=3)]),
    "shares": np.array([[*(3 * np.array(bits) - sum(bits)), 0] for bits in product((0, 1), repeat=3)]),
    "running sum": np.column_stack([np.tri(4, 3, -1), -np.arange(4)]),
    "median": np.column_stack([-ORDINAL, [0] * 4]),
    "mean": np.column_stack([-(ORDINAL**2), [0] * 4]),
    "one statistic": np.array([[0, 0, 0, 0], [1, 2, 0, -1], [2, 4, 0, -3], [3, 6, 0, -7]]),
}
SHARES = {"scores": lambda u: u, "softmax": softmax, "sigmoids": expit}


def grid(dim, count=12):
    """Points with many ties."""
    return [np.zeros(dim), np.ones(dim), *np.random.default_rng(dim).integers(-1, 3, size=(count, dim))]


@given(st.sampled_from(list(TABLES)), st.sampled_from(list(SHARES)), st.data())
def test_the_formula_of_a_largest_score_survives_any_change_of_its_table(name, shares, data):
    table = TABLES[name].astype(int)
    count, dim = len(table), table.shape[1] - 1
    order = data.draw(st.sampled_from([range(count), range(count)[::-1]]) | st.permutations(range(count)))
    common = data.draw(st.lists(st.integers(-1, 1), min_size=dim + 1, max_size=dim + 1))
    table = table[list(order)] * data.draw(st.sampled_from([1, 3, -1])) + common
    table[-1, data.draw(st.integers(0, dim))] += data.draw(st.sampled_from([0, 0, 1]))  # a near miss
    offsets = table[:, -1] * data.draw(st.sampled_from([1, 1, np.log(2 / 3)]))

    def gains(u):
        return table[:, :-1] @ SHARES[shares](u) + offsets

    link = cg.Link.largest(gains, dim)
    text = str(link)
    for u in grid(dim, 4):
        best = set(np.flatnonzero(gains(u) > gains(u).max() - 1e-9))
        assert {min(best)} <= predictions_allowed(text, u) <= best, text


@pytest.mark.parametrize("name", ["argmax", "threshold", "Chow", "two largest", "ranking", "signs", "running sum"])
def test_a_rule_is_recognised_whatever_the_order_of_the_columns(name):
    table = TABLES[name]
    order = np.random.default_rng(0).permutation(len(table))
    link = cg.Link.linear(table[:, :-1], table[:, -1], order)
    assert not rule_of(link).formula().is_listed
    for u in grid(link.dim):
        gains = table @ [*u, 1]
        assert {link(u)} <= predictions_allowed(str(link), u) <= set(order[gains == gains.max()])


@pytest.mark.parametrize("is_renumbered", [False, True])
@pytest.mark.parametrize(
    "link",
    [links.crammer_singer_abstain(3, 1), links.bep_abstain(3, 1), links.bep_abstain(4, 0), links.count(3, 1, "below")],
)
def test_the_formula_of_a_link_by_regions_breaks_ties_as_the_link_does(link, is_renumbered):
    rule = rule_of(link)
    last = max(rule.outcomes)
    column = [last, *range(last)] if is_renumbered else range(last + 1)
    otherwise = None if rule.otherwise is None else column[rule.otherwise]
    link = link_of(RegionRule(rule.dim, [(column[t], rows) for t, rows in rule.regions], otherwise))
    assert not rule_of(link).formula().is_listed
    for u in product((-1, 0, 1, 2), repeat=link.dim):
        assert predictions_allowed(str(link), u) == {link(u)}


COSTS = [[0, 1, 4], [2, 0, 1], [3, 5, 0]]
TWIN_LABELS = [*COSTS, *COSTS]
ABSTAIN_FIRST = np.array(losses.abstain(3).matrix)[:, [3, 0, 1, 2]]
FOUND = [
    (surrogates.softmax, ABSTAIN_FIRST, "predict 1 + argmax_j u[j] if max_j softmax(u)[j] > 1/2 (Chow's rule)"),
    (surrogates.softmax, COSTS, "predict argmin_t sum_y L[y,t] softmax(u)[y]"),
    (surrogates.softmax, losses.ordinal(3), "<= 1/2 <= sum_{j <= t} softmax(u)[j] (a median)"),
    (surrogates.softmax, losses.ordinal(3, 2), "predict the nearest of 0, 1, 2 to sum_j j softmax(u)[j]"),
    (
        surrogates.sparsemax,
        losses.abstain(3, "1/4"),
        "3/4 (Chow's rule)\npredict 3 otherwise\nwhere q[j] = max(u[j] - v, 0)",
    ),
    (surrogates.sparsemax, COSTS, "predict argmin_t sum_y L[y,t] q[y]"),
    (surrogates.sparsemax, losses.hamming(2), "d(u) = (q[1] + q[3] - q[0] - q[2], q[2] + q[3] - q[0] - q[1])"),
    (surrogates.label_smoothing, COSTS, "where p_hat[j] = (10/9) softmax(u)[j] - 1/27"),
    (surrogates.label_smoothing, TWIN_LABELS, "where p_hat[j] = (10/9) softmax(u)[j] - 1/54"),
    (surrogates.cumulative_logit, COSTS, "p_hat[1] = q[0] - q[1]"),
    (surrogates.cumulative_logit, losses.abstain(3), "if max_j p_hat[j] >= 1/2 (Chow's rule)"),
    (surrogates.least_squares, [[0, 1, 1], [2, 0, 2], [3, 3, 0]], "predict argmax_j w[j] u[j]"),
    (surrogates.focal, COSTS, "predict argmin_t sum_y L[y,t] q[y]"),
    (surrogates.one_vs_all, ABSTAIN_FIRST, "predict 1 + argmax_j u[j] if max_j u[j] >= 0"),
    (surrogates.bep, ABSTAIN_FIRST, "if min_j |u[j]| >= 1/2"),
    (surrogates.epsilon_insensitive, np.array(losses.ordinal(3).matrix)[:, ::-1], "predict 2 if u[0] <= 1/2\n"),
]


@pytest.mark.parametrize(("build", "loss", "words"), FOUND)
def test_a_found_link_is_short_and_is_what_it_prints(build, loss, words):
    verdict = cg.check(build(len(np.array(loss))), loss)
    link = verdict.link
    assert words in str(link)
    points = [*grid(link.dim, 6), *np.random.default_rng(0).normal(size=(12, link.dim))]
    for i, u in enumerate(points):
        allowed = predictions_allowed(str(link), u, np.array(verdict.loss))
        assert link(u) in allowed and (len(allowed) == 1 or i < 8)


def test_a_sum_of_independent_terms_is_linked_term_by_term():
    """Each of two tags may be predicted, or passed over at a fifth of the cost of a mistake."""
    tags = np.array(list(product((0, 1), repeat=2)))
    costs = np.array([[0, 5, 1], [5, 0, 1]])
    loss = np.array([[costs[y, own].sum() for own in product(range(3), repeat=2)] for y in tags])

    def hinges(y, u):
        margins = (2 * tags[y] - 1) * u
        return np.maximum(0, np.maximum(1 - margins, 1 - 4 * margins)).sum()

    link = cg.check(cg.Surrogate.from_callable(hinges, 4, 2), loss).link
    assert str(link).startswith("predict 3t[0] + t[1]\nwhere t[j] = 0 if u[j] <= -1/2; ")
    for u in np.array(grid(2)) * 0.5 - 0.5:
        allowed = predictions_allowed(str(link), u)
        assert link(u) in allowed and len(allowed) == 2 ** (abs(u) == 0.5).sum()
