"""Terms that rise again past their minimum, such as squares of unequal weight and Huber losses, are cut off there."""

import json
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from forgery import assert_incomplete, assert_needed, assert_refused, changed
from small_certificates import best, cuts, mean_link, sign, surrogate, yes

import calgeom as cg
from calgeom._kernel.checker import check_document
from calgeom.verify import verify

STORED = Path(__file__).parents[1] / "certificates/format2/one-sided.json"  # never regenerate it


def rescaled_squares(y, u):
    return 5 * (u[y] - 3) ** 2 + (np.delete(u, y) ** 2).sum()


def huber(bend):
    return cg.Surrogate(lambda y, u: cp.sum(cp.huber(u - np.eye(3)[y], bend)), 3, 3)


def test_the_huber_loss_has_the_constant_of_least_squares():
    verdict = cg.check(huber(1), cg.losses.zero_one(3), cg.links.argmax(3))
    assert verdict.regret_bound.constant == pytest.approx(np.sqrt(2), rel=1e-4)


@pytest.mark.parametrize("psi", [huber(0.5), cg.Surrogate.from_callable(rescaled_squares, 3, 3)])
def test_argmax_is_found_with_a_sharp_constant(psi):
    verdict = cg.check(psi, cg.losses.zero_one(3))
    assert str(verdict.link) == str(cg.links.argmax(3))
    assert verdict.regret_bound.lower <= verdict.regret_bound.constant < 1.1 * verdict.regret_bound.lower
    assert "One-sided terms" in verdict.to_latex() and "Outline" not in verdict.to_latex()


def test_a_curved_link_can_be_passed_back():
    psi = cg.Surrogate.from_callable(rescaled_squares, 3, 3)
    verdict = cg.check(psi, cg.losses.ordinal(3))
    assert "Outline" not in verdict.to_latex()
    link = verdict.link
    assert link([[3, 0, 0], [0, 3, 0], [0, 0, 3]]).tolist() == [0, 1, 2]
    assert cg.check(psi, cg.losses.ordinal(3), link, max_steps=200).calibrated is True


def test_the_stored_certificate_verifies():
    assert json.loads(STORED.read_text())["proof"]["one-sided"]["intervals"] == [["0", "3"]] * 3
    assert verify(STORED).startswith("The surrogate below is calibrated")


def cut_off(given, low, high, inner="power(u + 1, e=2)", link=None, **fields):
    """The inner loss is least where u <= -1, so the sign is right for it."""
    entry = {"surrogate": surrogate(inner), "intervals": [[low, high]]}
    return yes(surrogate(given, **fields), cuts() | {"one-sided": entry}, link or sign())


def test_a_true_claim():
    check_document(cut_off("square(u + 1)", "-1", None))


def test_the_inner_loss_must_be_least_on_the_interval():
    """The two agree for u >= 1, but the given loss is least at u = 1."""
    given = "power(u + 1, e=2) + 8*pos(1 - u)"
    assert_needed(cut_off(given, "1", None), "least on its interval")


def test_the_given_loss_must_lie_above_the_inner_one():
    """The two agree for u <= 0, and the given loss is least at u = 4."""
    assert_needed(cut_off("power(u + 1, e=2) - 10*pos(u)", None, "0"), "lie above its one-sided form")


def test_the_two_must_agree_on_the_interval():
    assert_needed(cut_off("square(u - 1)", None, None), "equal its one-sided form")
    assert_incomplete(changed(cut_off("square(u - 1)", None, None), {"proof.one-sided.intervals": []}))


def test_the_surrogate_must_have_no_domain():
    document = cut_off("square(u + 1)", "-1", None, domain=["u"])
    assert_needed(document, "unconstrained scores")


def test_what_it_does_not_cover():
    assert_refused(cut_off("square(u + 1)", "0", "-1"), "an interval is empty")
    assert_refused(cut_off("square(u + 1)", "-1", None, inner="power(v + 1, e=2)"), "has other scores")
    for link in (best(1), mean_link([], [(1, 0)], w=[1])):
        assert_refused(cut_off("square(u + 1)", "-1", None, link=link), "this link depends on the surrogate")
