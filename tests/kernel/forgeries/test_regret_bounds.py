"""False constants c in target regret <= c·√(surrogate regret), each with a sound proof of calibration."""

import json
from fractions import Fraction as F
from math import inf
from pathlib import Path

import numpy as np
import pytest
from forgery import assert_incomplete, assert_needed, assert_refused, changed
from small_certificates import (
    EVERYWHERE,
    NOWHERE,
    SQUARES,
    Reader,
    area,
    cuts,
    floors,
    mean_link,
    numbers,
    proper,
    regions,
    row,
    sign,
    surrogate,
    weights,
    yes,
)

import calgeom as cg
from calgeom._answers.verdict import answer_of
from calgeom._kernel.affine import CONSTANT
from calgeom._kernel.checker import check_document
from calgeom._kernel.claim import Target
from calgeom._kernel.errors import Invalid
from calgeom._kernel.regret import pinsker
from calgeom._kernel.regret.bound import short_squares
from calgeom._kernel.regret.divergences import Bernoulli, Poisson
from calgeom._kernel.regret.pairs import Mean, Means, Pair, Softmax
from calgeom._kernel.regret.symmetry import read_relabelling

NO_BOUND = "the regret bound is not shown to hold"
TOO_FLAT = "not shown to rise quadratically"
OTHER_COSTS = "other costs than the loss's own"
STORED = sorted(Path(__file__).parents[2].glob("certificates/format2/bound-*.json"))  # never regenerate these


def bounded(document, constant, exponent="1/2", **proof):
    return document | {"regret_bound": {"constant": str(constant), "exponent": exponent, "proof": proof}}


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_stored_proof_serves_its_own_constant_and_not_half_of_it(path):
    document = json.loads(path.read_text())
    check_document(document)
    document["regret_bound"]["constant"] = str(F(document["regret_bound"]["constant"]) / 2)
    assert_needed(document, NO_BOUND)


# Recovery

BY_SCORES = {"scale": "1", "largest": {"by": "sums"}}
BY_PIECES = {
    "largest": {"by": "sums"},
    "areas": [[{"columns": {"1": weights(0, 1)}}], [{"columns": {"0": weights(1)}}]],
}


def on_a_line(psi, link, end, softmaxes=(), way=BY_SCORES, loss=None, variance="1/8"):
    functions = [{"left": end, "right": end, "signs": {}, "variance": variance}]
    proof = {"kind": "recovery", "chart": {"scores": [row("u")], "softmaxes": softmaxes}, "functions": functions}
    return yes(psi, proof | {"lines": {"0": {"labels": [1, 0], "weights": ["1", "1"]}}} | way, link, loss)


def squares(**fields):
    """The least constant is 1."""
    return on_a_line(SQUARES, sign(), {"beyond": "2"}, **fields)


def of_a_sigmoid(formula, threshold, rates, **fields):
    """The formula is in the probability of the true label. The link predicts 1 where `threshold` is nonnegative."""
    psi = surrogate(formula.format("(1 - sigmoid(u))"), formula.format("sigmoid(u)"))
    read = Reader("u")
    link = sign() | {"largest": [[0, {}], [1, read(threshold)]], "nodes": read.nodes}
    end = {"beyond": "1", "rates": numbers(*rates)}
    return on_a_line(psi, link, end, [{"logits": [0], "zero": True}], **fields)


@pytest.mark.parametrize("way", [BY_SCORES, BY_PIECES])
def test_the_constant_and_the_exponent_must_be_those_of_the_proof(way):
    check_document(bounded(squares(way=way), 1))
    assert_needed(bounded(squares(way=way), "9/10"), NO_BOUND)
    assert_needed(bounded(squares(way=way), 1, exponent="1"), NO_BOUND)


def test_the_variance_must_bound_the_slope_of_the_estimate():
    assert_needed(bounded(squares(variance="1/800"), "1/10"), NO_BOUND)


def line(slope, end, tilt, rows):
    return {"slope": str(slope), "end": str(end), "tilts": {"0": str(tilt)}, "rows": rows}


def with_lines(constant, slope=2, **changes):
    """For `squares`, the tangent to the parabola at the largest gap."""
    pairs = {"0 1 0": [line(slope, 1, 4, weights(0, 2))], "1 0 0": [line(slope, 1, -4, weights(2)) | changes]}
    return bounded(squares(way=BY_PIECES), constant, pairs=pairs)


def test_a_line_must_stay_above_the_parabola():
    check_document(with_lines(1))
    assert_needed(with_lines("9/10"), NO_BOUND)


@pytest.mark.parametrize(
    ("document", "complaint"),
    [
        (with_lines(1, slope=0), "does not rise"),
        (with_lines(1, rows=weights(3)), "is unbounded"),
        (with_lines(1, first={"rows": {}}), NO_BOUND),
    ],
)
def test_a_malformed_line(document, complaint):
    assert_refused(document, complaint)


def test_the_lines_must_reach_the_largest_gap():
    """At the cost 9, the logistic loss has c² = 18 for small gaps, but needs 80/ln 9 = 36.4 for all."""
    document = of_a_sigmoid("neglog({})", "10*sigmoid(u) - 1", [1, 0], loss=[[0, 1], [9, 0]], variance="1")
    pairs = {
        "0 1 0": [line("1/100", "1/8", "1/10", weights(0, "1/100"))],
        "1 0 0": [line("1/100", "1/8", "-1/10", weights("9/1000"))],
    }
    assert_needed(bounded(document, 5, pairs=pairs), NO_BOUND)


def test_a_line_that_is_not_local_must_start_at_the_origin():
    """The logistic loss has c² = 1/ln 2 for the largest gap, but needs 2 for small ones."""
    document = of_a_sigmoid("neglog({})", "2*sigmoid(u) - 1", [1, 0], variance="1")
    pairs = {"0 1 0": [line(5, 1, 10, {}) | {"local": False}], "1 0 0": [line(5, 1, -10, {}) | {"local": False}]}
    assert_needed(bounded(document, "13/10", pairs=pairs), NO_BOUND)


def test_each_half_of_a_split_needs_its_own_lines():
    """Where the estimate is far from the tie, the regret is large."""
    far = line("1/2", 1, 1, {}) | {"local": False}
    near = line(2, 1, 4, weights(0, 2))
    document = with_lines(1)

    def split(*parts):
        return changed(document, {"regret_bound.proof.pairs.0 1 0": [{"split": 0, "at": "-1", "parts": parts}]})

    check_document(split([far], [near]))
    assert_refused(split([far], [far]), NO_BOUND)
    assert_refused(
        split([far], [near | {"end": "1/2", "slope": "1", "tilts": {"0": "2"}, "rows": {"1": "1"}}]), NO_BOUND
    )
    assert_incomplete(split([far]))


def relabelled(document, constant, means=None):
    """With relabellings that would carry the first pair to all the others."""
    symmetries = [{"labels": image, "means": means or image} for image in ([1, 2, 0], [1, 0, 2])]
    return bounded(document, constant, symmetries=symmetries)


def three_squares(scales=(1, 1, 1), costs=None, on=None):
    """With the 0-1 loss, the constant for a pair is the root of the sum of its two reciprocal scales."""
    psi = cg.Surrogate.from_callable(lambda y, u: (np.array(scales) * (u - np.eye(3)[y]) ** 2).sum(), 3, 3)
    return answer_of(cg.check(psi, costs or cg.losses.zero_one(3), on=on)).certificate()


def test_a_relabelling_must_preserve_the_means():
    document = three_squares((1, 1, 0.01))
    assert_needed(relabelled(document, "3/2"), "does not preserve the means")


def test_what_else_a_relabelling_must_preserve():
    check_document(relabelled(three_squares(), "3/2"))
    uneven = three_squares(costs=[[0, 1, 9], [1, 0, 9], [1, 1, 0]])
    assert_refused(relabelled(uneven, "3/2"), "does not preserve the columns")
    restricted = three_squares(on=cg.Distributions(3, lambda p: [p[0] >= 0.1]))
    assert_refused(relabelled(restricted, 1), "does not preserve the allowed distributions")
    assert_refused(relabelled(three_squares(), 1, means=[0, 0, 1]), "not a permutation")


def test_a_relabelling_must_preserve_the_link_and_what_is_known_of_the_estimates():
    target = Target([["0", "1"], ["1", "0"]], None)
    of = {j: Mean({j % 2: F(1)}, {0: F(1), 1: F(1)}, F(1), Poisson()) for j in range(4)}
    outlines = [(0, [{0: F(1)}]), (1, [{1: F(1)}])]
    entry = {"labels": [1, 0], "means": [1, 0, 3, 2]}
    assert read_relabelling(target, Means(of), outlines, entry).pieces == [1, 0]
    with pytest.raises(Invalid, match="the link"):
        read_relabelling(target, Means(of), [outlines[0], (1, [{1: F(2)}])], entry)
    with pytest.raises(Invalid, match="the softmaxes"):
        read_relabelling(target, Means(of, [Softmax([0, 3], F(1))]), outlines, entry)
    with pytest.raises(Invalid, match="the domain"):
        read_relabelling(target, Means(of, rows=[{0: F(1)}]), outlines, entry)


@pytest.mark.parametrize("threshold", [F(0), F(1, 2)])
def test_pinskers_constant_is_not_used_for_a_row_with_a_constant(threshold):
    """Let three logistic estimates sum to 1/2. Near 1/6 each, c² is 2·3·(1/6)(5/6), and not Pinsker's 1/2."""
    means = Means({j: Mean({j: F(1)}, dict.fromkeys(range(4), F(1)), F(1), Bernoulli(F(1))) for j in range(3)})
    score = dict.fromkeys(range(3), F(1)) | ({CONSTANT: -threshold} if threshold else {})
    squares = [*short_squares(means, Pair(0, 0, 1, 0, [score], {0: F(1)}))]
    squares.append(pinsker.squared_ceiling(means.in_own_units, [score, {}]))
    assert (min(squares) >= F(5, 6)) == bool(threshold)
    assert (squares[-1] == inf) == bool(threshold)


def narrowed(constant, a, rows, **fields):
    """Abstaining at the cost 3 keeps the predicted label at 7/10 or more. The least constant is 10/√ln(10/3) = 9.11."""
    psi = cg.Surrogate.from_callable(lambda y, u: np.log(np.exp(u).sum()) - u[y], 3, 3)
    document = answer_of(cg.check(psi, np.hstack([10 - 10 * np.eye(3), np.full((3, 1), 3)]))).certificate()
    pairs = {f"{t} {s} 0": {"a": a, "rows": rows, **fields} for t in range(3) for s in range(3)}
    return bounded(document, constant, narrowed=pairs)


def test_a_narrowed_gap_must_follow_from_the_rows():
    check_document(narrowed("11", "28/5", {"3": "224/10"}))
    assert_needed(narrowed("9", "3", {"3": "224/10"}), NO_BOUND)
    assert_refused(narrowed("11", "28/5", {}), NO_BOUND)
    assert_refused(narrowed("9", "-30", {}), NO_BOUND)


def test_a_narrowing_has_no_negative_multiplier():
    """Taking the pair's own row away would hide the labels at which the gap is large."""
    document = narrowed("5", "1", {})
    for name, entry in document["regret_bound"]["proof"]["narrowed"].items():
        entry["rows"] = {name.split()[1]: "-1"}
    assert_refused(document, "a multiplier is not positive")


def test_the_slack_of_a_gap_is_what_its_rows_show():
    """The row against abstaining, twice over, gives the slack 4. Then the gap and its slack lie between -6 and 14."""
    check_document(narrowed("99/10", "6", {"3": "40"}, slack={"3": "2"}))
    assert_refused(narrowed("99/10", "6", {"3": "40"}, slack={"3": "1"}), NO_BOUND)
    assert_needed(narrowed("9", "6", {"3": "40"}, slack={"3": "2"}), NO_BOUND)
    assert_needed(narrowed("9", "1/100", {}, slack={"3": "2"}), NO_BOUND)


def test_a_variance_must_be_below_the_stated_multiple_of_the_estimate():
    """For the logistic loss that multiple is 1, and the least constant is √2."""
    document = of_a_sigmoid("neglog({})", "2*sigmoid(u) - 1", [1, 0], variance="1")
    entry = {"cells": ["1/2"], "rates": ["0", "0"], "variance": "1", "signs": {}}
    check_document(bounded(document, 3, functions=[entry | {"steepest": "1"}]))
    assert_refused(bounded(document, 3, functions=[entry | {"steepest": "1/2"}]), NO_BOUND)
    assert_refused(bounded(squares(), 9, functions=[entry | {"steepest": "9"}]), NO_BOUND)  # its estimate is negative


def test_the_cells_of_a_table_must_be_in_order():
    entry = {"cells": ["1", "-1"], "rates": ["0", "0"]}
    assert_refused(bounded(squares(), 1, functions=[entry]), "not in order")


def of_shares(formula, rate=1):
    psi = surrogate(*(formula.format(f"exp({logit} - lse(u, v, 0))") for logit in ("u", "v", "0")))
    chart = {"scores": [row("u"), row("v")], "softmaxes": [{"logits": [0, 1], "zero": True}]}
    proof = {"kind": "recovery", "chart": chart, "lines": {}, "functions": [{"rate": str(rate), "signs": {}}]}
    link = sign() | {"largest": [[0, row("u")], [1, row("v")]]}
    return yes(psi, proof | {"scale": "1", "largest": {"by": "order"}}, link, [[0, 1], [1, 0], [0, 0]])


def test_the_risk_must_rise_quadratically():
    document = of_a_sigmoid("-power({}, e=3/4)", "u", [1, "3/4"], way={"scale": "1/2", "largest": {"by": "order"}})
    assert_refused(bounded(document, 100, functions=[{"cells": ["1/2"], "rates": ["0", "0"]}]), TOO_FLAT)
    assert_refused(bounded(of_shares("-power({}, e=3/4)", rate="1/4"), 100), TOO_FLAT)


def test_the_function_of_a_share_must_be_convex():
    assert_refused(bounded(of_shares("neglog({0}) - 3*square({0})"), 100), "an estimate is not shown to rise")


def test_a_share_whose_curvature_is_unbounded_has_no_divergence_of_its_own():
    assert_refused(bounded(of_shares("neglog({0})*square(1 - {0})"), "1/10", pairs={"0 1 0": []}), NO_BOUND)


# Cuts and proper scores

RIGHT = surrogate("square(u + 1)")


def test_the_constant_of_a_cut():
    check_document(bounded(yes(RIGHT, cuts(), sign()), 1))
    assert_needed(bounded(yes(RIGHT, cuts(), sign()), "9/10"), NO_BOUND)


def test_a_step_that_gives_a_constant_must_not_leave_the_domain():
    """The regret at u = 0 is only 19/100."""
    psi = surrogate("square(u + 1)", domain=["u + 1/10"])
    assert_needed(bounded(yes(psi, cuts(), sign()), 1), "not shown to be bounded")


def test_a_constant_needs_a_ceiling_on_the_curvature_and_a_floor_on_the_slope():
    assert_refused(bounded(yes(surrogate("exp(u)"), cuts(), sign()), 100), "not shown to be bounded")
    slopes = dict.fromkeys("23", numbers(1, 0))
    proof = cuts(slopes=slopes, terms=[[0, 1, "1", "2"], [1, 1, "1", "1"]], multipliers=[{}, {}])
    document = yes(surrogate("lse(0, u + v) + lse(0, u - 2*v)"), proof, sign())
    assert_refused(bounded(document, 100), "no explicit lower bound")


def test_a_row_must_be_the_stated_combination_of_a_proper_scores_arguments():
    assert_needed(bounded(yes(RIGHT, proper([-1]), sign()), 0, ceilings={}, rows=[[row("u"), {}]]), NO_BOUND)


def test_a_row_that_sharpens_a_proper_scores_constant_must_hold_on_the_domain():
    """With the row u - 1, the regret would be at least 4 wherever the link is wrong. It is 1 at u = 0."""
    rows = [[row("u"), weights(0, 1)], [row("-u"), {"1": "-1"}]]
    lines = [{"slope": "4", "end": "1", "tilts": {"1": "-4"}, "rows": {"1": "4"}, "local": False}]
    pairs = {"1 0 0": lines}
    document = bounded(yes(RIGHT, proper([-1]), sign()), "1/2", ceilings={}, rows=rows, pairs=pairs)
    document["regret_bound"]["proof"]["domain"] = [[row("u - 1"), weights(0, 1)]]
    assert_needed(document, "not one of the domain's")


def test_a_link_that_fails_on_the_edge_of_an_open_area_has_no_constant():
    proof = changed(proper([-1], [0]), {"pieces.1.areas": [{"empty": weights(2, 1)}]})
    document = yes(surrogate("square(u + 1)", "square(u)"), proof, sign(), [[0, 1]] * 2, [area(strict=["p"])])
    check_document(document)
    assert_refused(bounded(document, 100, ceilings={}, rows=[[row("u"), weights(0, 1)]]), "arbitrarily near")


# Means and scores


def means(share=1):
    """Least squares, whose least constant is 2. The link's costs are this share of the loss."""
    estimate = {"direction": row("u"), "labels": [0, 1], "code": numbers(0, 1), "ratio": "1"}
    areas = [[{"columns": {"1": weights(0, 1 / F(share))}}], [{"columns": {"0": weights(1 / F(share))}}]]
    link = mean_link([estimate], [(0, 0, share), (1, share, -F(share))])
    proof = {"kind": "means", "floors": floors({}, {}), "areas": areas}
    return yes(surrogate("square(u)", "square(u - 1)"), proof, link)


def test_the_constant_of_a_link_that_estimates_means():
    check_document(bounded(means(), 2))
    assert_needed(bounded(means(), "19/10"), NO_BOUND)
    assert_needed(bounded(means("1/10"), "1/5"), OTHER_COSTS)


def scores(cost, **fields):
    """The least constant is the cost. The scores compare costs that are 2 apart."""
    proof = {"kind": "scores", "floors": floors({}), "weights": ["1"], "areas": [EVERYWHERE, NOWHERE]}
    proof |= {"scores": [row("-u"), row("u")], "directions": [row("-u/2"), row("u/2")]}
    return yes(RIGHT, proof | fields, regions((0, "-u"), (1, "u")), [[0, cost]])


def test_the_constant_of_a_link_whose_scores_are_derivatives():
    check_document(bounded(scores(2), 2))
    assert_needed(bounded(scores(2), "19/10"), NO_BOUND)
    assert_needed(bounded(scores(20), 2), OTHER_COSTS)


def test_what_the_constant_for_scores_does_not_cover():
    still = scores(0, weights=["0"], directions=[{}, {}])
    assert_refused(bounded(still, 1), NO_BOUND)
    halves = [{"2": numbers(1, 0)}, {"2": numbers(0, 1)}]
    softmax = scores(0, softmax=0, weights=["1", "1"], directions=[row("u"), row("v")], floors=floors(*halves))
    document = yes(surrogate("lse(u, v) - u", "lse(u, v) - v"), softmax["proof"], regions((0, "u - v"), (1, "v - u")))
    assert_refused(bounded(document, 100), OTHER_COSTS)


def test_an_offered_link_has_no_nodes():
    document = scores(2)
    offered = document["link"] | {"nodes": surrogate("exp(u)")["nodes"]}
    assert_refused(changed(document, {"proof.link": offered, "link": None}), "the link is malformed")
