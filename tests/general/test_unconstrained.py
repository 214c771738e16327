"""A domain that only pins the common shift of the scores changes neither the verdict nor the bound."""

import json
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from forgery import assert_needed
from scipy.special import logsumexp, softmax
from small_certificates import cuts, row, sign, surrogate, yes

import calgeom as cg
from calgeom._kernel.checker import check_document
from calgeom._kernel.expression import read_surrogate
from calgeom._kernel.reductions.unconstrained import ignores_shift
from calgeom.verify import verify

STORED = Path(__file__).parents[1] / "certificates/format2/unconstrained.json"  # never regenerate it
PINS = {"sum": lambda u: [cp.sum(u) == 0], "last": lambda u: [u[2] == 1], "signs": lambda u: [u >= 0]}


def cross_entropy(y, u):
    return cp.log_sum_exp(u) - u[y]


@pytest.mark.parametrize("pin", PINS)
def test_softmax_keeps_its_sharp_constant(pin):
    verdict = cg.check(cg.Surrogate(cross_entropy, 3, 3, PINS[pin]), cg.losses.ordinal(3))
    assert verdict.regret_bound.constant == pytest.approx(2 * np.sqrt(2), rel=1e-4)  # Pinsker, with costs that span 4
    assert verdict.link([[2, 0, -2], [0, 0, 0], [-2, 0, 2]]).tolist() == [0, 1, 2]
    assert "The constraint plays no part" in verdict.to_latex() and "Outline" not in verdict.to_latex()


def test_a_link_in_the_estimates_is_written_out():
    psi = cg.Surrogate(lambda y, u: (1 + y) * cross_entropy(y, u), 3, 3, PINS["sum"])
    assert "Outline" not in cg.check(psi, [[0, 2, 7], [1, 0, 3], [5, 2, 0]]).to_latex()


def test_the_focal_loss_keeps_its_constant():
    def focal(y, u):
        return (1 - softmax(u)[y]) ** 2 * (logsumexp(u) - u[y])

    free, pinned = (
        cg.check(cg.Surrogate.from_callable(focal, 3, 3, domain), cg.losses.zero_one(3), cg.links.argmax(3))
        for domain in (None, PINS["sum"])
    )
    assert pinned.regret_bound.constant == free.regret_bound.constant < 1.1 * pinned.regret_bound.lower


def test_a_link_may_be_right_on_the_domain_alone():
    psi = cg.Surrogate(cross_entropy, 2, 2, PINS["sum"])
    by_second_score = cg.Link([(1, lambda u: [u[1] >= 0])], dim=2, otherwise=0)
    assert cg.check(psi, cg.losses.zero_one(2), by_second_score).calibrated is True


def test_the_stored_certificate_verifies():
    assert json.loads(STORED.read_text())["proof"]["unconstrained"] is True
    assert verify(STORED).startswith("The surrogate below is calibrated")


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("lse(u, v) - u", True),
        ("top(u, v, w, e=2) - 2 * w", True),
        ("exp(u - lse(u, v)) * square(u - v)", True),
        ("lse(u, 0) - u", False),
        ("lse(u, 2 * v) - u", False),
        ("top(u, v, w, e=2) - w", False),
        ("exp(u) - u", False),
        ("u * v - u", False),
    ],
)
def test_which_losses_ignore_a_shift(loss, expected):
    assert ignores_shift(read_surrogate(surrogate(loss))) is expected


def of_difference(*domain):
    """The loss is least at u - v = -1. The link is wrong where u >= v."""
    proof = cuts() | {"unconstrained": True}
    return yes(surrogate("square(u - v + 1)", domain=domain), proof, sign("u - v"))


@pytest.mark.parametrize("domain", [["u + v", "-u - v"], ["u", "v - 1"], ["-u", "3 - v"]])
def test_a_true_claim(domain):
    check_document(of_difference(*domain))


@pytest.mark.parametrize("domain", [["u - v"], ["u - v", "v - u"], ["u", "-v"], ["u", "-u", "v", "-v"]])
def test_the_domain_must_not_hold_back_a_difference(domain):
    assert_needed(of_difference(*domain), "bring all scores into the domain")


def test_nor_may_a_curved_row():
    assert_needed(of_difference("1 - exp(v - u)"), "bring all scores into the domain")


def test_the_loss_must_ignore_the_shift():
    document = yes(surrogate("square(u + 1)", domain=["u"]), cuts() | {"unconstrained": True}, sign())
    assert_needed(document, "leave the losses alone")


def test_the_smallest_constant_is_not_carried_back(tmp_path):
    """The link's threshold is 1/2 where v >= 0, and 0 where v = -1. So its constant is 2, but 1 on that line."""
    psi = cg.Surrogate(lambda y, u: cp.pos(1 - (2 * y - 1) * (u[0] - u[1])), 2, 2)
    regions = [(0, lambda u: [u[0] - u[1] <= 0]), (0, lambda u: [u[0] - u[1] <= 0.5, u[1] >= 0])]
    cg.check(psi, cg.losses.zero_one(2), cg.Link(regions, dim=2, otherwise=1)).save(tmp_path / "c.json")
    document = json.loads((tmp_path / "c.json").read_text())
    assert document["regret_constant"] == "2"
    document["surrogate"]["domain"] = [row("v + 1"), row("-v - 1")]
    document["proof"]["unconstrained"] = True
    document["feasible"]["u"] = ["0", "-1"]
    assert_needed(document, "the smallest regret constant may be another one")
