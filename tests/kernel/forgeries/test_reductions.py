"""False claims for the rules that reduce one claim to others: sums, mixtures and changes of variables."""

import pytest
from forgery import assert_needed, assert_positivity_needed, assert_refused, changed
from polyhedral_proofs import RIGHT, extremal, link_constant, tiling, vertices
from small_certificates import (
    COSTLY,
    EVERYWHERE,
    HINGE,
    NEVER_1,
    area,
    best,
    cover_by_scores,
    cuts,
    floors,
    largest,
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

from calgeom._kernel.charts.shear import sheared
from calgeom._kernel.checker import check_document
from calgeom._kernel.errors import Invalid
from calgeom._kernel.expression import read_surrogate
from calgeom._kernel.link import read_link

LEFT_OF_0 = surrogate("square(u + 1)")
SIGN = regions((0, "-u"), (1, "u"))
BY_SIGN = cover_by_scores("-u", "u")
NO_REGIONS = [best(1), mean_link([], [(1, 0)], w=[1])]
NO_CUTS = {"cuts": [], "areas": EVERYWHERE}

# Sums


def term(document, coordinates=None, classes=None):
    size = document["surrogate"]["dim"] + len(document["surrogate"]["nodes"])
    return document | {"coordinates": coordinates or list(range(size)), "classes": classes or [0]}


def summed(*terms, columns=((0,), (1,))):
    return {"kind": "sum", "terms": list(terms), "columns": list(map(list, columns))}


SQUARE = term(yes(LEFT_OF_0, cuts(), sign()))


def test_a_sum_of_one_term():
    check_document(yes(LEFT_OF_0, summed(SQUARE), sign()))


def test_two_nodes_of_a_term_must_not_share_a_place():
    """The term doubles the first hinge by a copy of its node, and the whole does not."""
    whole = surrogate("pos(1 + u)", "2*pos(1 - u)")
    doubled = whole | {
        "nodes": [*whole["nodes"], whole["nodes"][0]],
        "outputs": [weights(0, 1, 0, 1), weights(0, 0, 2)],
    }
    own = term(yes(doubled, vertices(tiling(doubled))), [0, 1, 2, 1], [0, 1])
    assert_needed(yes(whole, summed(own)), "not the sum of the terms")


def test_a_node_of_a_term_must_not_be_placed_on_a_score():
    first = term(yes(LEFT_OF_0, cuts() | BY_SIGN, SIGN))
    trivial = cuts() | cover_by_scores(0) | {"pieces": {"0": NO_CUTS}}
    second = term(yes(surrogate("square(u)"), trivial, regions((0,)), [[0]]), [1, 2])
    whole = surrogate("square(v) + v + 0*square(u + 1)")
    assert_needed(yes(whole, summed(first, second, columns=[(0, 0), (1, 0)]), SIGN), "not the sum of the terms")


@pytest.mark.parametrize("fields", [{"coordinates": [0]}, {"classes": [0, 0]}])
def test_a_term_has_a_place_for_each_coordinate_and_a_class_for_each_label(fields):
    assert_refused(yes(LEFT_OF_0, summed(SQUARE | fields), sign()), "not the sum of the terms")


def test_every_column_must_be_split():
    assert_needed(yes(LEFT_OF_0, summed(SQUARE), sign(), [[1, 2, 0]]), "not split among the terms")


def hinge_term(classes):
    """Its constant is 2, which the second class attains."""
    link = sign("u - 1/2")
    proof = link_constant(HINGE, link, tiling(HINGE), extremal=extremal(HINGE, "1/2", RIGHT, 0))
    return term(yes(HINGE, proof, link, constant="2"), classes=classes)


def test_a_terms_constant_must_be_attained_in_the_whole():
    document = yes(HINGE, summed(hinge_term([0, 1])), sign("u - 1/2"), constant="2")
    check_document(document)
    assert_needed(document | {"link": None}, "not that of the terms")
    assert_needed(document | {"on": [area("-q")]}, "not that of the terms")
    first_label = HINGE | {"outputs": HINGE["outputs"][:1]}
    assert_needed(yes(first_label, summed(hinge_term([0])), sign("u - 1/2"), constant="2"), "a class with no label")


def test_every_term_needs_a_constant():
    psi = surrogate("pos(1 + u)")
    proof = link_constant(psi, sign(), tiling(psi, [-1], [[1]]), extremal=extremal(psi, 0, [1], 1))
    first = term(yes(psi, proof, sign(), constant="1"), [0, 2])
    second = term(yes(surrogate("square(u + 1)/9"), cuts(), sign()), [1, 3])
    proof = summed(first, second, columns=[(0, 0), (0, 1), (1, 0), (1, 1)])
    whole = surrogate("pos(1 + u) + square(v + 1)/9")
    assert_needed(yes(whole, proof, largest(0, "v", "u", "u + v"), [[0, 1, 1, 2]], constant="1"), "not that of the")


def test_the_links_must_have_nothing_but_regions():
    proof = cuts() | {"cover": {"cases": [{"region": None}]}, "pieces": {"0": NO_CUTS, "1": NO_CUTS}}
    own = term(yes(LEFT_OF_0, proof, regions((0, "-u - 5"), otherwise=0)))
    assert_needed(yes(LEFT_OF_0, summed(own), regions((0, "-u - 5"), otherwise=1)), "side by side")
    flat = surrogate(0)
    own = term(yes(flat, {"kind": "best-link", "tiling": tiling(flat, [0], [[1]])}, best(0)))
    assert_needed(yes(flat, summed(own), best(1)), "side by side")
    curved = SQUARE | {"link": sign() | {"nodes": LEFT_OF_0["nodes"]}}
    assert_refused(yes(LEFT_OF_0, summed(curved), sign()), "side by side")


def test_a_product_of_links_is_counted_before_it_is_listed():
    twice = sign() | {"largest": sign()["largest"] * 2}
    assert_refused(yes(LEFT_OF_0, summed(SQUARE), twice), "side by side")
    own = SQUARE | {"link": SIGN | {"regions": SIGN["regions"] * 2}}
    assert_refused(yes(LEFT_OF_0, summed(own), SIGN), "side by side")


# Mixtures


def mixtures(proof, *labels):
    return {"kind": "mixtures-yes", "labels": [numbers(*v) for v in labels], "proof": proof}


def test_the_claim_about_the_mixtures_must_hold():
    document = yes(HINGE, mixtures(vertices(tiling(HINGE)), (1, 0), (0, 1)), loss=COSTLY)
    assert_needed(document, "does not lie in the trigger set")


def test_a_mean_would_change_with_the_labels():
    """The link turns at the weight 1/2, which is right for the mixtures. For the labels it should turn at 1/4."""
    estimate = {"direction": row("u"), "labels": [0, 1], "code": numbers(0, 1), "ratio": "1"}
    link = mean_link([estimate], [(0, 0, 1), (1, 1, -1)])
    areas = [[{"columns": {"1": weights(0, 1)}}], [{"columns": {"0": weights(1)}}]]
    proof = mixtures({"kind": "means", "floors": floors({}, {}), "areas": areas}, (1, 0), ("1/2", "1/2"))
    document = yes(surrogate("square(u)", "square(u - 1)"), proof, link, COSTLY, [area("p - q")])
    assert_needed(document, "defined by the labels")


def test_the_best_link_would_change_with_the_labels():
    """With both labels each column has an infinite ratio, so the link may predict either."""
    proof = mixtures({"kind": "best-link", "tiling": tiling(surrogate(0), [0], [[1]])}, (1, 0))
    assert_needed(yes(surrogate(0, 0), proof, best(0, 1), on=[area("-q")]), "defined by the labels")


# Probabilities


def in_probabilities(*centre, wall="u - 1/2", domain=(), link=None, given=None, own=None, **fields):
    """The loss is the squared distance from the sigmoids to a centre. In the chart, region 1 is `wall` >= 0."""
    names = "uvw"[: len(centre)]
    formula = " + ".join(f"square({{}}({name}) - {c})" for name, c in zip(names, centre, strict=True))
    cube = [f for name in names for f in (name, f"1 - {name}")]
    inner = surrogate(formula.replace("{}", ""), domain=[*cube, *domain])
    proof = (own or proper(centre)) | cover_by_scores(f"-({wall})", wall)
    proof = {"kind": "probabilities", "chart": "sigmoid", "surrogate": inner, "proof": proof | fields}
    return yes(given or surrogate(formula.replace("{}", "sigmoid")), proof, link or sign())


def test_the_claim_in_probabilities_must_be_the_same_and_hold():
    check_document(in_probabilities("1/4"))
    assert_needed(in_probabilities("3/4"), "not shown to be empty")
    assert_needed(in_probabilities("1/4", given=surrogate("square(sigmoid(u) - 3/4)")), "is another one")


def test_the_domain_in_probabilities_must_be_the_same():
    assert_needed(in_probabilities("1/4", given=surrogate("square(sigmoid(u) - 1/4)", domain=["u"])), "domain is wrong")
    document = in_probabilities("3/4", domain=["1/4 - u"], own=cuts(), empty={"1": weights(0, 0, 1, 1)})
    assert_needed(document, "domain is wrong")
    assert_refused(changed(in_probabilities("1/4"), {"proof.surrogate.hidden": 1}), "domain is wrong")


def test_the_chart_has_as_many_probabilities_as_scores():
    """With one coordinate too many, the second node would be read for the first."""
    inner = surrogate("square(u - 1/4) + 0*square(u - 3/4)", domain=["u", "1 - u"], dim=2)
    document = in_probabilities("3/4", own=proper(["1/4", 0]))
    assert_needed(changed(document, {"proof.surrogate": inner}), "domain is wrong")


def test_a_row_of_the_domain_must_not_use_a_node():
    """The domain is u >= 0. In the chart, its row would speak of another node."""
    given = surrogate("0*max(-u) + square(sigmoid(u) - 1/4)", domain=["-max(-u)"])
    document = in_probabilities("1/4", domain=["1/2 - square(u - 1/4)"], given=given, own=cuts())
    assert_needed(document, "a wall is not flat in the chart")


def test_a_loss_must_be_finite_at_all_probabilities():
    """The root and its square cancel, but are defined only for u >= 0."""
    given = surrogate("square(sigmoid(u) - 1/4) + square(power(sigmoid(u) - 1/2, e=1/2)) - sigmoid(u)")
    document = in_probabilities("1/4", given=given) | {"feasible": {"p": ["1"], "u": ["1"]}}
    assert_positivity_needed(document, "a logarithm or a power")


def test_a_link_in_probabilities_must_not_read_a_hidden_score():
    losses = "square({} - 1/4)", "square({} - 3/4)"
    inner = surrogate(*(loss.format("u") for loss in losses), domain=["u", "1 - u"])
    pieces = {str(t): {"cuts": [{"row": 0}], "areas": [{"columns": {str(1 - t): weights(4)}}]} for t in (0, 1)}
    own = proper(["1/4"], ["3/4"]) | {"pieces": pieces, "link": sign("u - 1/2")}
    proof = {"kind": "probabilities", "chart": "sigmoid", "surrogate": inner, "proof": own}
    document = yes(surrogate(*(loss.format("sigmoid(u)") for loss in losses)), proof)
    check_document(document)
    assert_needed(changed(document, {"surrogate.hidden": 1}), "and no hidden ones")


@pytest.mark.parametrize(
    ("centre", "wall"), [(["9/10"], "u - 1"), (["1/4", "1/4"], "-u - v"), (["99/100", "1/2", "4/5"], "u + v - 2*w")]
)
def test_a_wall_must_mean_the_same_in_probabilities(centre, wall):
    assert_needed(in_probabilities(*centre, wall=wall, link=sign(wall)), "a wall is not flat in the chart")


def test_what_the_chart_of_probabilities_does_not_cover():
    curved = surrogate("square(sigmoid(u) - 1/4)", domain=["exp(u) - u"])
    assert_refused(in_probabilities("1/4", given=curved), "a wall is not flat in the chart")
    assert_refused(in_probabilities("1/4", given=surrogate(0, dim=0), link=regions((0,))), "a surrogate with scores")
    assert_refused(in_probabilities("1/4", link=NO_REGIONS[1]), "a link with flat walls")
    concave = changed(in_probabilities("1/4"), {"proof.proof.kind": "none"})
    for psi in (concave["surrogate"], concave["proof"]["surrogate"]):
        psi["outputs"] = [dict.fromkeys(psi["outputs"][0], "-1")]
    assert_refused(concave, "is not shown convex")


def test_a_curved_wall_must_be_flat_in_probabilities():
    def with_wall(wall):
        return in_probabilities("1/4", link=regions((0, f"-({wall})"), (1, wall), dim=1))

    check_document(with_wall("exp(u - lse(u, 0)) - 1/2"))
    check_document(with_wall("1/2 - exp(-lse(u, 0))"))
    assert_refused(with_wall("exp(2*u - 2*lse(u, 0)) - 1/100"), "a wall is not flat in the chart")
    assert_refused(with_wall("u + neglog(exp(0) - 1/2)"), "a link is not shown to be defined everywhere")


def test_a_shear_takes_no_curved_link():
    psi = read_surrogate(surrogate("abs(v) + u"))
    with pytest.raises(Invalid, match="flat walls"):
        sheared(psi, read_link(regions((0, "exp(u)"), dim=2), psi, 1), 0, 2, 1)


# Shears


def shear(loss, point, link=None, copies=1, **fields):
    """u is measured from the first node, whose `copies` arguments are all v. So the wall becomes u - v."""
    own = proper(point) | cover_by_scores(*["v - u"] * copies, *["u - v"] * copies)
    own["pieces"] = {str(j): own["pieces"][str(j // copies)] for j in range(2 * copies)}
    proof = {"kind": "shear", "score": 0, "node": 2, "weight": "1", "proof": own}
    return yes(surrogate(loss, **fields), proof, link or sign())


def test_the_sheared_claim_must_hold():
    check_document(shear("square(u + max(v) + 1) + square(v)", [-1, 0]))
    assert_needed(shear("square(u + max(v) - 1) + square(v)", [1, 0]), "not shown to be empty")


def test_a_shear_is_by_a_maximum():
    """Both are least at u = 0."""
    assert_needed(shear("square(u + square(v) - 1/4) + square(v - 1/2)", ["1/4", "1/2"]), "a shear is not onto")
    assert_needed(shear("square(u + top(v, v, e=2) + 2) + square(v + 1)", [-2, -1], copies=2), "a shear is not onto")


@pytest.mark.parametrize(
    ("document", "complaint"),
    [
        (shear("square(u + max(u) + 1) + square(v)", [-1, 0]), "a shear is not onto"),
        (changed(shear("square(u + max(exp(v)))", [-1, 0]), {"proof.node": 3}), "a shear is not onto"),
        (shear("0*max(v) + square(u + 1)", [-1, 0]), "does not drop out"),
        (shear("square(u + max(v) + 1) + square(v)", [-1, 0], hidden=1), "no hidden scores"),
        (shear("square(u + max(v) + 1)", [-1, 0], NO_REGIONS[1]), "a link with flat walls"),
    ],
)
def test_what_a_shear_does_not_cover(document, complaint):
    assert_refused(document, complaint)


# Units


def in_units(psi, inner=None, link=None, square=1):
    proof = {"kind": "units", "squares": numbers(square), "surrogate": inner or psi, "proof": cuts() | BY_SIGN}
    return yes(psi, proof, link or sign(), NEVER_1)


def test_the_claim_in_other_units_must_be_the_same_and_hold():
    check_document(in_units(surrogate("square(u/2 + 1)"), LEFT_OF_0, sign("u/2"), square=4))
    assert_needed(in_units(surrogate("square(u - 1)")), "scale is not shown to be positive")
    assert_needed(in_units(surrogate("square(u - 1)"), LEFT_OF_0), "is another one")
    assert_needed(in_units(surrogate("square(u + 1)", domain=["u"]), LEFT_OF_0), "with no domain or hidden scores")


def test_the_chart_has_as_many_units_as_scores():
    """With one coordinate too many, the second node would be read for the first."""
    inner = surrogate("square(u + 1) + 0*square(u - 1)", dim=2)
    assert_needed(in_units(surrogate("square(u - 1)"), inner), "has other scores")


def test_a_unit_must_not_be_zero():
    """The chart would reach u = 0 alone, and miss the minimiser."""
    document = in_units(surrogate("square(u - 2)"), surrogate(4), sign("u - 1"), square=0)
    document["proof"]["proof"] |= cover_by_scores(1, 0) | {"empty": {"1": weights(1)}}
    assert_needed(document, "a unit is not positive")


@pytest.mark.parametrize(
    ("document", "complaint"),
    [
        (in_units(LEFT_OF_0, surrogate("square(u + 1)", hidden=1)), "with no domain or hidden scores"),
        (in_units(surrogate("square(u + 1) + xexp(u) - u*exp(u)"), LEFT_OF_0), "not shown to be nonnegative"),
        *[(in_units(LEFT_OF_0, link=link), "a link with regions") for link in NO_REGIONS],
    ],
)
def test_what_other_units_do_not_cover(document, complaint):
    assert_refused(document, complaint)
