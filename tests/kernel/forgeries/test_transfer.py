"""False claims for the rule `transfer`. With three labels, the link compares u, v and w."""

import pytest
from forgery import assert_incomplete, assert_needed, assert_refused
from small_certificates import largest, numbers, row, surrogate, weights, yes

from calgeom._kernel.checker import check_document
from calgeom._kernel.claim import Claim
from calgeom._kernel.errors import Invalid
from calgeom._kernel.transfer import NOT_FREE, OTHER_COSTS, OTHER_SUM, TOO_CURVED, centred_scores, free_scores

NO_BOUND = "the regret bound is not shown to hold"
ZERO_ONE = [[0, 1, 1], [1, 0, 1], [1, 1, 0]]
PLANE = ["u + v + w", "-u - v - w"]
SQUARED_HINGE = "square(pos(1 + {}))"


def claiming(losses, proof, constant=None, link="uvw", loss=ZERO_ONE, domain=(), **bound_proof):
    proof = {"kind": "transfer", "label": 0, "weight": "1", "signs": {}} | proof
    document = yes(surrogate(*losses, domain=domain, dim=3), proof, largest(*link), loss)
    return document | {"regret_bound": constant and {"constant": constant, "exponent": "1/2", "proof": bound_proof}}


def by_columns(phi="exp({})", ceiling=(0, 1), scores="uvw", domain=PLANE, **fields):
    """For exp, the least constant is at least √(8/3), which is approached at the uniform distribution."""
    losses = [" + ".join(phi.format(f"({x})") for j, x in enumerate(scores) if j != y) for y in range(3)]
    return claiming(losses, {"direction": row("v - u"), "ceiling": numbers(*ceiling)}, domain=domain, **fields)


def by_pairs(phi=SQUARED_HINGE, ceiling=(2, 0), most=2, loss=ZERO_ONE, **fields):
    """For the squared hinge, the least constant is √(5/4)."""
    losses = [
        " + ".join(f"{cost}*{phi.format(f'({x} - {own})')}" for x, cost in zip("uvw", costs, strict=True) if cost)
        for own, costs in zip("uvw", loss, strict=True)
    ]
    proof = {"direction": row("v"), "weight": str(loss[0][1]), "ceiling": numbers(*ceiling), "largest": str(most)}
    return claiming(losses, proof, loss=loss, **fields)


def test_the_constants():
    check_document(by_columns(constant="7/4"))
    assert_needed(by_columns(constant="8/5"), NO_BOUND)
    check_document(by_pairs(constant="9/8"))
    assert_needed(by_pairs(constant="11/10"), NO_BOUND)


def test_a_mixture_must_be_one():
    check_document(by_columns(constant="2", mixtures=[weights(1)] * 3))
    assert_needed(by_columns(constant="3/2", mixtures=[{}] * 3), "do not sum to 1")
    assert_incomplete(by_columns(constant="2", mixtures=[weights(1)]))


def test_the_losses_must_be_the_sums_for_this_link_and_these_costs():
    assert_needed(by_columns(link="vuw"), OTHER_SUM)
    assert_needed(by_columns(loss=[[0, 1, 1], [9, 0, 9], [1, 1, 0]]), OTHER_SUM)
    assert_needed(by_columns(domain=()), OTHER_SUM)  # every loss vanishes as the scores fall together


def test_the_scores_must_vary_freely():
    """Each domain keeps u from being the only largest score."""
    assert_needed(by_columns(domain=[*PLANE, "v - u"]), NOT_FREE)
    assert_needed(by_pairs(domain=["u - v", "v - u"]), NOT_FREE)


def test_every_column_must_have_one_affine_score():
    document = by_pairs()
    document["link"]["largest"][2][0] = 1
    assert_needed(document, NOT_FREE)
    document = by_pairs()
    document["link"] |= {"nodes": [{"op": "exp", "parameter": "1", "args": [row("u")]}]}
    document["link"]["largest"][0][1] = {"3": "1"}
    assert_refused(document, "does not cover a link with nodes")


def test_for_pairs_a_mistake_must_cost_a_weight_of_its_label():
    assert_needed(by_pairs(loss=[[0, 1, 9], [1, 0, 1], [1, 1, 0]]), OTHER_COSTS)


def test_the_loss_must_rise_at_0():
    assert_needed(by_columns("square(1 - {})", (2, 0)), "not shown to rise at 0")


def test_the_loss_must_be_convex():
    """It falls toward a second minimum, at which a score is large."""
    assert_refused(by_columns("exp(-square({} - 1))", (9, 0)), "not shown to be convex")


def test_the_loss_must_be_bounded_below():
    assert_needed(by_columns("{}", (1, 0)), "not shown to be bounded below")


def test_the_ceiling_must_bound_the_curvature():
    assert_needed(by_columns(ceiling=(0, "1/4"), constant="1"), TOO_CURVED)
    assert_needed(by_pairs(most="1/4", constant="3/4"), TOO_CURVED)
    assert_needed(by_pairs(ceiling=(0, 0), constant="1"), TOO_CURVED)


def test_the_ceiling_must_not_fall_as_the_slope_rises():
    """It does hold, since the slope of this loss is below 1."""
    assert_needed(by_columns("lse(0, {})", (9, -1)), TOO_CURVED)


@pytest.mark.parametrize("domain", [["exp(u) - 1", "1 - exp(u)"], ["0", "0"]])
def test_the_domain_must_be_a_hyperplane(domain):
    claim = Claim(by_pairs(domain=domain))
    with pytest.raises(Invalid, match=NOT_FREE):
        free_scores(claim.psi)


def test_a_score_must_not_use_a_node():
    claim = Claim(by_pairs())
    claim.link.largest[0] = (0, {claim.psi.dim: 1})
    with pytest.raises(Invalid, match=NOT_FREE):
        centred_scores(claim, claim.psi, claim.link)


def test_for_pairs_each_column_must_have_its_label():
    document = by_pairs()
    document["loss"].pop()
    document["surrogate"]["outputs"].pop()
    assert_needed(document, OTHER_COSTS)


def test_for_pairs_the_loss_must_rise_everywhere():
    assert_refused(by_pairs("square(1 + {})"), "not shown to rise everywhere")
