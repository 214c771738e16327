"""False claims for the rules that recover means of the labels from a minimiser."""

import pytest
from forgery import assert_incomplete, assert_needed, assert_refused
from small_certificates import (
    COSTLY,
    EVERYWHERE,
    NOWHERE,
    SQUARES,
    Reader,
    best,
    no,
    numbers,
    regions,
    row,
    sign,
    surrogate,
    weights,
    yes,
)

from calgeom._kernel.checker import check_document

UNRELATED = "not shown to follow the estimates"
NO_COMBINATION = "not shown to be a combination"
NOT_WRONG = "not shown to end at a wrong prediction"
NOT_PREDICTED = "not shown to make the stated prediction"

PAST_THE_ENDS = {"left": {"beyond": "2"}, "right": {"beyond": "2"}, "signs": {}}
LINE = {"labels": [1, 0], "weights": ["1", "1"]}
SUMS, ORDER = {"by": "sums"}, {"by": "order"}


def chart(*scores, softmaxes=()):
    """Each softmax has one more logit, which is 0."""
    return {"scores": list(map(row, scores)), "softmaxes": [{"logits": own, "zero": True} for own in softmaxes]}


def largest(*scores, dim=1):
    read = Reader("uvw"[:dim])
    return {"regions": [], "otherwise": None, "largest": list(enumerate(map(read, scores))), "nodes": read.nodes}


def on_a_line(kind="recovery", **fields):
    """For `SQUARES`, where (u + 1)/2 estimates the probability of label 1."""
    return {"kind": kind, "chart": chart("u"), "lines": {"0": LINE}, "functions": [PAST_THE_ENDS]} | fields


def by_scores(by=SUMS, scale=1, **fields):
    return on_a_line(scale=str(scale), largest=by, **fields)


def of_shares(formula, *more):
    """Label y has the formula in share y of the softmax of u, v and 0."""
    losses = [formula.format(f"exp({logit} - lse(u, v, 0))") for logit in ("u", "v", "0")]
    return surrogate(*(f"{loss} + {own}" for loss, own in zip(losses, more or [0] * 3, strict=True)))


CROSS_ENTROPY = of_shares("neglog({})")
SHARE = {"rate": "1", "signs": {}}
SOFTMAX = {"chart": chart("u", "v", softmaxes=[[0, 1]]), "lines": {}, "functions": [SHARE]}
FIRST_OF_TWO = [[0, 1], [1, 0], [0, 0]]
MAJORITY = [[1, 0], [0, 1], [0, 1]]  # column 1 says that label 0 has half the probability
FIRST_SHARE = "exp(u - lse(u, v, 0))"


def test_the_proofs_hold_for_true_claims():
    check_document(yes(SQUARES, by_scores(), sign()))
    check_document(yes(SQUARES, by_scores(ORDER, "1/2"), sign()))
    check_document(yes(CROSS_ENTROPY, by_scores(ORDER, **SOFTMAX), largest("u", "v", dim=2), FIRST_OF_TWO))
    check_document(no(CROSS_ENTROPY, at_shares(), regions((1,)), MAJORITY))


# The chart


def test_a_chart_has_one_function_for_each_score():
    """With the second left unused, u is always -1."""
    areas = [EVERYWHERE, NOWHERE]
    proof = on_a_line(chart=chart("-1", "u"), functions=[], largest=SUMS, areas=areas)
    assert_needed(yes(surrogate("square(u - 1)"), proof, sign()), "not onto")


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        (chart("u + v"), "not onto"),  # v is the first node
        (chart("u", softmaxes=[[0], [0]]), "a chart is malformed"),
        (chart("u", softmaxes=[[]]), "a chart is malformed"),
    ],
)
def test_a_malformed_chart(entry, complaint):
    assert_refused(yes(SQUARES, by_scores(chart=entry), sign()), complaint)


def test_the_losses_must_be_sums_over_the_variables():
    """The product pulls u below 0 where the labels tie."""
    psi = surrogate("u*v + square(u + 1) + square(v - 3)", "square(u - 1) + square(v - 5)")
    functions = [PAST_THE_ENDS, {"left": {"beyond": "6"}, "right": {"beyond": "6"}, "signs": {}}]
    proof = by_scores(chart=chart("u", "v"), lines={"0": LINE, "1": LINE}, functions=functions)
    assert_refused(yes(psi, proof, sign()), "a sum of functions of one variable")


# The estimates


def with_a_narrow_estimate(functions):
    """It stays between 1/3 and 2/3, so the link predicts 1 even if label 1 cannot occur."""
    psi = surrogate("square(sigmoid(u) + 1)", "square(sigmoid(u) - 2)")
    proof = by_scores(chart=chart("u", softmaxes=[[0]]), functions=functions)
    return yes(psi, proof, largest(0, "4*(sigmoid(u) + 1)/3 - 1"), COSTLY)


def test_every_function_needs_a_proof():
    assert_incomplete(with_a_narrow_estimate([]))


def test_the_weights_on_a_line_are_not_negative():
    psi = surrogate("-square(u + 1)", "-square(u - 1)")
    assert_needed(yes(psi, by_scores(lines={"0": LINE | {"weights": ["-1", "-1"]}}), sign()), "a negative weight")


@pytest.mark.parametrize(
    ("psi", "fields", "complaint"),
    [
        (surrogate(0, "square(u - 1)", "square(u + 1)"), {}, NO_COMBINATION),
        (of_shares("neglog({})", 0, f"square({FIRST_SHARE})", 0), SOFTMAX, NO_COMBINATION),
        (surrogate(*[f"neglog({FIRST_SHARE})"] * 3), SOFTMAX, "no loss uses one of the shares"),
    ],
)
def test_losses_that_give_no_estimate(psi, fields, complaint):
    assert_refused(yes(psi, by_scores(**fields), sign(), FIRST_OF_TWO), complaint)


@pytest.mark.parametrize(
    "end",
    [{"beyond": "-3/2"}, *({"beyond": "1", "rates": rates} for rates in (["1", "1"], ["2", "1"], ["1", "1/2"]))],
    ids=["no points beyond", "equal rates", "too slow a decay", "too small a gap"],
)
def test_an_estimate_must_reach_both_ends(end):
    assert_needed(with_a_narrow_estimate([{"left": end, "right": end, "signs": {}}]), "not shown to reach 0 and 1")


def test_a_sigmoid_has_ends_at_which_a_convex_loss_need_not_be_level():
    end = {"beyond": "1", "convex": True}
    assert_needed(with_a_narrow_estimate([{"left": end, "right": end, "signs": {}}]), "not shown to reach 0 and 1")


def test_a_convex_loss_must_level_off():
    """The slopes are tanh(u/2) ± 3, so the estimate stays between 1/3 and 2/3, and one loss has no floor."""
    psi = surrogate("2*lse(u, 0) + 2*u", "2*lse(u, 0) - 4*u")
    end = {"beyond": "1", "convex": True}
    proof = by_scores(functions=[{"left": end, "right": end, "signs": {}}])
    assert_needed(yes(psi, proof, largest(0, "4*(sigmoid(u) + 1)/3 - 1"), COSTLY), "not shown to reach 0 and 1")


def test_a_share_must_be_infinitely_steep_at_zero():
    """The mean absolute error puts all on label 2 if that is the likeliest, and leaves the others in any order."""
    proof = by_scores(ORDER, **SOFTMAX | {"functions": [SHARE | {"rate": "0"}]})
    assert_needed(yes(of_shares("-{}"), proof, largest("u", "v", dim=2), FIRST_OF_TWO), "infinitely steep")


# Comparing a link's scores with the estimates


def test_the_order_of_the_scores_must_not_be_reversed():
    assert_needed(yes(SQUARES, by_scores(ORDER | {"rate": "-1"}, "1/2"), sign("-u")), UNRELATED)
    assert_needed(yes(SQUARES, by_scores(scale=-1), sign("-u")), "a column cannot be predicted")


def test_scores_in_order_must_be_logits():
    assert_needed(yes(SQUARES, by_scores(ORDER, "1/2"), largest(0, "exp(u)")), "are not logits")


def test_a_share_has_another_logit_than_a_sigmoid():
    """No share reaches 1, so the link never predicts 1."""
    link = largest(0, "u - lse(u, v, 0)", dim=2)
    proof = by_scores(ORDER, "1/2", **SOFTMAX)
    assert_needed(yes(CROSS_ENTROPY, proof, link, MAJORITY), "a share is compared with a constant")


def test_a_multiple_of_an_estimate_must_not_be_compared_with_another_estimate():
    """The squared share is less than the probability of label 0, which is compared with that of label 1."""
    psi = of_shares("1/{}", "square(w + 1)", "square(w - 1)", "square(w + 1)")
    fields = {"chart": chart("u", "v", "w", softmaxes=[[0, 1]]), "lines": {"2": LINE}}
    proof = by_scores(functions=[SHARE, PAST_THE_ENDS], **fields)
    link = largest(f"square({FIRST_SHARE})", "(w + 1)/2", dim=3)
    assert_needed(yes(psi, proof, link, FIRST_OF_TWO), "a score is not normalised")


def test_the_shares_that_are_compared_must_be_of_one_softmax():
    read = Reader("uvwx")
    losses = [f"lse(u, v, 0) + lse(w, x, 0) - ({logits})" for logits in ("u + w", "v + x", "0")]
    psi = {"dim": 4, "outputs": list(map(read, losses)), "domain": [], "nodes": read.nodes}
    read = Reader("uvwx")
    link = sign() | {"largest": [[0, read("u - lse(u, v, 0)")], [1, read("x - lse(w, x, 0)")]], "nodes": read.nodes}
    both = chart(softmaxes=[[0, 1], [2, 3]]) | {"scores": list(map(read, "uvwx"))}
    assert_refused(yes(psi, by_scores(ORDER, **SOFTMAX | {"chart": both}), link, FIRST_OF_TWO), "the estimates differ")


def test_an_irrational_offset_is_not_dropped():
    """The minimiser is moved by ln 2, and the link is not."""
    psi = surrogate("square(u + neglog(2) + 1)", "square(u + neglog(2) - 1)")
    assert_refused(yes(psi, by_scores(), largest(0, "u - 1")), NO_COMBINATION)


@pytest.mark.parametrize(
    ("by", "scores", "complaint"),
    [
        (SUMS, [0, "u + exp(1)"], UNRELATED),
        (SUMS, [0, "exp(u)"], NO_COMBINATION),
        (ORDER, [0, 1], UNRELATED),
        (ORDER, [0, "u + v"], UNRELATED),
        (ORDER, [0, "w"], UNRELATED),
        (ORDER, ["exp(1)", "u"], UNRELATED),
    ],
)
def test_scores_that_do_not_follow_the_estimates(by, scores, complaint):
    psi = surrogate("square(u + 1) + square(v + 1)", "square(u - 1) + square(v - 1)", dim=3)
    proof = by_scores(by, chart=chart("u", "v", "w"), lines={"0": LINE, "1": LINE})
    assert_refused(yes(psi, proof, largest(*scores, dim=3)), complaint)


# The yes


def test_each_choice_must_be_shown_right():
    areas = [[{"columns": {"1": weights(0, 1)}}], [{"columns": {"0": weights(1)}}]]
    proof = on_a_line(largest=SUMS, areas=areas)
    check_document(yes(SQUARES, proof, sign()))
    assert_needed(yes(SQUARES, proof, sign(), COSTLY), "not shown to lie in its trigger set")
    assert_incomplete(yes(SQUARES, proof | {"areas": []}, sign(), COSTLY))
    assert_needed(yes(SQUARES, proof | {"areas": []}, regions((1,))), "does not take the largest")


@pytest.mark.parametrize("undefined", ["neglog(-1)", "neglog(u)"])
def test_a_links_rows_must_be_defined_even_if_no_cut_uses_them(undefined):
    """The two regions seem to cover everything. But at the minimiser, u = -1, neither is defined."""
    link = regions((0, undefined), (0, f"-{undefined}"), otherwise=1, dim=1)
    piece = {"cuts": [], "areas": EVERYWHERE}
    cover = {"cases": [{"region": 0}, {"region": 1}, {"empty": weights(1, 1)}]}
    proof = on_a_line(cover=cover, empty={}, pieces={"0": piece, "1": piece})
    assert_refused(yes(SQUARES, proof, link, [[0, 1], [0, 1]]), "a logarithm is not shown to be positive")


# The no in the limit


def in_the_limit(region, *cuts):
    """Under label 0 alone, u tends to -1."""
    return on_a_line("recovery-limit", p=["1", "0"], region=region, cuts=[SUMS | {"row": 0} for _ in cuts])


def test_every_row_of_the_last_region_must_hold():
    assert_incomplete(no(SQUARES, in_the_limit(0), regions((1, "u"), otherwise=0)))


def test_every_region_must_be_missed_for_otherwise():
    right = regions((0, "-u"), otherwise=1)
    assert_incomplete(no(SQUARES, in_the_limit(None), right))
    assert_needed(no(SQUARES, in_the_limit(None, 0), right), NOT_WRONG)
    assert_refused(no(SQUARES, in_the_limit(None), best(0, 1)), NOT_WRONG)


# The no at a point


def at_shares(shares=("1/3", "1/3", "1/3"), prediction=1, **fields):
    entry = {"shares": numbers(*shares), "prediction": prediction, "better": 1 - prediction}
    return {"kind": "recovery-point"} | SOFTMAX | entry | fields


BY_MAJORITY = regions((1, f"{FIRST_SHARE} - 1/2"), (0, f"1/2 - {FIRST_SHARE}"), dim=2)


def test_the_shares_must_be_a_distribution():
    assert_needed(no(CROSS_ENTROPY, at_shares([1, 1, 1]), BY_MAJORITY, MAJORITY), "not a point of the open simplex")
    never_1 = [[0, 1], [0, 0], [0, 0]]
    assert_needed(no(CROSS_ENTROPY, at_shares([-1, 1, 1], 0), regions((0,)), never_1), "not a point of the open")


def test_a_region_with_the_wrong_column_must_hold_the_point():
    assert_needed(no(CROSS_ENTROPY, at_shares(), BY_MAJORITY, MAJORITY), NOT_PREDICTED)


def test_a_share_must_not_serve_two_labels():
    """Label 0 has half of the first two shares. Twice the first is its probability, so the link is right."""
    logs = [f"(lse(u, v, 0) - {logit})" for logit in ("u", "v", "0")]
    psi = surrogate(f"({logs[0]} + {logs[1]})/2", logs[1], logs[2])
    link = regions((1, f"{FIRST_SHARE} - 1/4"), (0, f"1/4 - {FIRST_SHARE}"), dim=2)
    assert_needed(no(psi, at_shares(["3/10", "1/2", "1/5"]), link, MAJORITY), "one share each")


def test_a_label_must_not_have_two_shares():
    """The first share is p/(1 + p), so the link is right. The stated shares would add up to more than 1."""
    psi = surrogate("2*lse(u, v, 0) - u - v", "lse(u, v, 0)")
    link = regions((1, f"{FIRST_SHARE} - 1/3"), (0, f"1/3 - {FIRST_SHARE}"), dim=2)
    assert_needed(no(psi, at_shares(["2/5", "3/5"]), link, MAJORITY[:2]), "one share each")


def test_the_shares_must_be_of_one_softmax():
    """The sigmoid of u estimates the probability of label 1. That of v has other weights, and need not be the rest."""
    psi = surrogate("lse(0, u) + lse(0, -v)", "lse(0, -u) + 3*lse(0, v)")
    end = {"beyond": "1", "rates": numbers(1, 0)}
    proof = at_shares(
        ["2/5", "3/5"],
        chart=chart("u", "v", softmaxes=[[0], [1]]),
        lines={"0": LINE, "1": {"labels": [0, 1], "weights": numbers(1, 3)}},
        functions=[{"left": end, "right": end, "signs": {}}],
    )
    assert_needed(no(psi, proof, sign()), "one share each")


@pytest.mark.parametrize(
    ("losses", "fields"),
    [
        (["2*lse(u, v, 0) - u - v", "lse(u, v, 0)", 0], {}),
        (["2*lse(u, v, 0) - u - v", "lse(u, v, 0)"], {}),
        (
            ["square(u + 1) + square(v - 1)", "square(u - 1) + square(v + 1)"],
            on_a_line("recovery-point", chart=chart("u", "v"), lines={"0": LINE, "1": LINE | {"labels": [0, 1]}}),
        ),
    ],
)
def test_each_label_must_have_one_share(losses, fields):
    document = no(surrogate(*losses), at_shares(**fields), regions((1,)), MAJORITY[: len(losses)])
    assert_refused(document, "one share each")
