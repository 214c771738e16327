"""False constants for a link that takes the largest share. The yes is granted, since the bound does not use it."""

from fractions import Fraction

import pytest
from forgery import assert_needed, assert_refused
from small_certificates import largest, row, surrogate, yes

from calgeom._kernel import rules
from calgeom._kernel.calculus.terms import ZERO
from calgeom._kernel.checker import check_document
from calgeom._kernel.errors import Invalid
from calgeom._kernel.largest_share.bound import Risk
from calgeom._kernel.largest_share.moves import NOT_A_MOVE, Shape, extremes, line_of
from calgeom._kernel.recovery.chart import SHARE

NO_BOUND = "the regret bound is not shown to hold"
ZERO_ONE = [[0, 1, 1], [1, 0, 1], [1, 1, 0]]
SHARES = [f"exp({logit} - lse(u, v, 0))" for logit in ("u", "v", "0")]


@pytest.fixture(autouse=True)
def granted(monkeypatch):
    monkeypatch.setitem(rules.RULES, "granted", rules.Rule(lambda claim, proof: None, calibrated=True, link=True))


def move(rise="3/4", spare="0", end="1"):
    return {"rise": rise, "spare": spare, "end": end}


def claiming(constant, losses=None, link=("u", "v", 0), loss=ZERO_ONE, moves=None, least="21/64", **fields):
    """By default the losses are the negated shares, whose least constant is √2."""
    psi = surrogate(*(losses or [f"-{share}" for share in SHARES]))
    chart = {"scores": [row("u"), row("v")], "softmaxes": [{"logits": [0, 1], "zero": True}]}
    entry = {"chart": chart, "shares": [0, 1, 2], "rate": "1", "own": 0, "scale": "1"}
    entry |= {"f": {"signs": {}}, "g": {"signs": {}}, "cells": [{"from": least, "moves": moves or [move()]}]}
    bound = {"constant": constant, "exponent": "1/2", "proof": {"largest share": entry | fields}}
    return yes(psi, {"kind": "granted"}, largest(*link), loss, regret_bound=bound)


def test_the_constant_must_be_that_of_the_moves():
    check_document(claiming("21/10"))
    assert_needed(claiming("1"), NO_BOUND)


@pytest.mark.parametrize(("link", "rate"), [(("-u", "-v", 0), "-1"), (("u + 1", "v", 0), "1"), (("v", "u", 0), "1")])
def test_the_link_must_take_the_largest_share(link, rate):
    assert_needed(claiming("3", link=link, rate=rate), "not shown to take the largest share")


def test_the_link_must_compare_all_the_shares():
    document = claiming("3", link=("u", "v"), loss=[[0, 1], [1, 0], [0, 0]], shares=[0, 1])
    assert_needed(document, "not shown to take the largest share")


def test_two_shares_need_a_cell_too():
    psi = surrogate("sigmoid(u)", "1 - sigmoid(u)")
    chart = {"scores": [row("u")], "softmaxes": [{"logits": [0], "zero": True}]}
    fields = {"chart": chart, "shares": [1, 0], "second": [0], "least": "31/64"}
    setting = {"surrogate": psi, "link": largest(0, "u")}
    check_document(claiming("2", loss=[[0, 1], [1, 0]], **fields) | setting)
    assert_needed(claiming("1", loss=[[0, 1], [1, 0]], cells=[], **fields) | setting, NO_BOUND)


def test_the_weights_must_be_the_negated_costs():
    assert_needed(claiming("3", loss=[[0, 9, 9], [1, 0, 1], [1, 1, 0]]), "not shown to estimate the loss")


def test_a_light_label_lowers_the_constant_only_for_small_gaps():
    """Under the heaviest label alone, equal scores have the target regret 9 and the surrogate regret 9/2."""
    weighted = {"losses": [f"-{w}*{share}" for w, share in zip((9, 1, 1), SHARES, strict=True)], "scale": "1/9"}
    weighted["loss"] = [[0, 9, 9], [1, 0, 1], [1, 1, 0]]
    check_document(claiming("63/10", **weighted))
    assert_needed(claiming("4", **weighted), NO_BOUND)
    assert_refused(claiming("4", moves=[move(end="9/8")], **weighted), NO_BOUND)


@pytest.mark.parametrize(
    ("g", "codes", "second"),
    [
        (ZERO, [{0: 1}, {1: Fraction(1, 2)}, {2: Fraction(1, 9)}], Fraction(1, 2)),
        (SHARE.term, [{0: 1}, {1: Fraction(1, 2)}], 1),
        (ZERO, [{0: Fraction(1, 2), 1: Fraction(1, 9)}, {0: Fraction(1, 2)}], 1),
    ],
)
def test_the_weights_count_only_with_no_common_function_and_no_shared_label(g, codes, second):
    assert Risk(Shape(-SHARE.term, g), codes).second_weight == second


def test_the_losses_must_share_their_functions():
    assert_refused(claiming("3", [f"-{SHARES[0]}", f"-{SHARES[1]}", f"neglog({SHARES[2]})"]), "combination")
    assert_refused(claiming("3", [f"-{SHARES[0]}", f"-{SHARES[1]}", SHARES[2]]), "negative weight")


def with_common(term):
    common = " + ".join(term.format(share) for share in SHARES)
    return [f"{common} - {share}" for share in SHARES]


def test_every_label_must_have_the_common_function():
    losses = with_common("square({})")
    losses[2] = f"square({SHARES[2]}) - {SHARES[2]}"
    assert_needed(claiming("100", losses, other=1, moves=[move("1/8")]), "combination")


def test_the_functions_must_be_convex():
    """Each vertex is a local minimum, where the regret is only the gap."""
    assert_needed(claiming("1/2", with_common("-100*square({})"), other=1, moves=[move("1/2")]), "not shown to rise")


def test_the_loss_must_fall_with_its_share():
    assert_refused(claiming("100", [f"square({share} - 4/5)" for share in SHARES]), "not shown to fall")


@pytest.mark.parametrize("moves", [[move("10")], [move("1/100", end="1/100"), move("10")], [move("1/2", "1/4")]])
def test_a_move_must_stay_in_the_simplex(moves):
    assert_refused(claiming("1", moves=moves), "leaves the simplex")


def test_a_long_move_would_prove_too_much():
    assert_needed(claiming("3/5", moves=[move("10")]), "leaves the simplex")


def test_the_moves_must_reach_the_largest_gap_and_the_smallest_tie():
    assert_needed(claiming("1/2", moves=[move(end="1/100")]), NO_BOUND)
    assert_refused(claiming("3", least="7/16"), NO_BOUND)


@pytest.mark.parametrize(
    ("low", "high", "rise", "spare"),
    [
        ("1/8", "1/7", "1/2", "-1/4"),
        ("1/8", "1/7", "1/10", "1/2"),
        ("1/5", "1/4", "1", "0"),
        ("2/5", "1/2", "0.999", "0"),
    ],
)
def test_each_limit_on_a_move_is_checked(low, high, rise, spare):
    """For a linear f, whose remainders need no bounds along the move."""
    with pytest.raises(Invalid, match=NOT_A_MOVE):
        line_of(Shape(-SHARE.term, ZERO), Fraction(low), Fraction(high), move(str(Fraction(rise)), spare), True)


@pytest.mark.parametrize(("low", "high"), [("0", "1/2"), ("1/2", "1"), ("1/3", "1/3")])
def test_a_function_is_enclosed_only_between_the_marks(low, high):
    with pytest.raises(Invalid, match=NOT_A_MOVE):
        extremes(SHARE.term, Fraction(low), Fraction(high))


def test_a_loss_that_falls_must_be_convex_too():
    assert_refused(claiming("100", [f"-square({share})" for share in SHARES]), "not shown to rise")


def test_the_labels_own_function_must_differ_from_the_common_one():
    same = with_common("square({})")[0].rpartition(" - exp")[0]
    assert_refused(claiming("100", [same] * 3, other=1), "combination")
