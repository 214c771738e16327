"""A link that counts is decided without its 2ⁿ regions: by the terms of a sum, an ordered domain, or its signs."""

import json
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pytest
from forgery import assert_incomplete, assert_needed, assert_refused, changed
from hypothesis import given, settings
from hypothesis import strategies as st

import calgeom as cg
from calgeom import links, losses, surrogates
from calgeom._answers.explanation import explanation
from calgeom._answers.propositions.document import Proposition
from calgeom._answers.verdict import answer_of
from calgeom._kernel.checker import check_document
from calgeom._kernel.claim import RegretBound
from calgeom._kernel.errors import Invalid
from calgeom._kernel.reductions import counts, sums
from calgeom._kernel.refutation import signs
from calgeom._model.certificate import certificate_json, claim_json, form_json, link_json
from calgeom._model.link import rule_of
from calgeom._model.question import read_question
from calgeom._model.rules import RegionRule
from calgeom._model.surrogate import definition
from calgeom._provers.polyhedral.route import decide
from calgeom._provers.polyhedral.sums import counting
from calgeom.verify import verify

FIXTURES = Path(__file__).parents[1] / "certificates" / "format2"  # released: never regenerate these
COUNT = "predict the number of j with u[j] > 0 (count the positive scores)"


def hinge(margins):
    return cp.pos(1 - margins)


def logistic(margins):
    return cp.logistic(-margins)


def falling(u):
    return [u[:-1] >= u[1:]]


def sides(n):
    return np.where(np.arange(n)[:, None] > np.arange(n - 1), 1, -1)


def thresholds(n, margin=hinge, weights=1, domain=None):
    """A loss for each question "is the label above j?"."""
    weights = np.broadcast_to(weights, (n, n - 1))
    return cg.Surrogate(lambda y, u: weights[y] @ margin(cp.multiply(sides(n)[y], u)), n, n - 1, domain)


def with_steps(steps):
    """The loss in which predicting j + 1 for label y costs steps[y, j] less than predicting j."""
    return np.column_stack([np.zeros(len(steps), dtype=int), -np.cumsum(steps, axis=1)]).tolist()


def by_regions(link):
    """The same link, which the provers now see as any other."""
    return cg.Link(RegionRule(link.dim, rule_of(link).regions), link.dim)


def certificate(*question):
    return json.loads(json.dumps(answer_of(cg.check(*question)).certificate()))


def stored(name):
    return json.loads((FIXTURES / f"{name}.json").read_text())


@pytest.mark.parametrize(
    ("psi", "loss", "link", "constant"),
    [
        (thresholds(14), losses.ordinal(14), links.count(13), 1),
        (thresholds(14), losses.ordinal(14), links.count(13, "1/2"), 2),
        (surrogates.all_threshold(14), losses.ordinal(14), links.count(13), 1),
        (thresholds(14, weights=2 + sides(14)), with_steps(sides(14) * (2 + sides(14))), links.count(13), 1),
        (thresholds(14), with_steps(sides(14) * np.arange(1, 14)), links.count(13), 13),
    ],
)
def test_a_sum_of_hinges_gets_its_smallest_constant(psi, loss, link, constant):
    verdict = cg.check(psi, loss, link)
    assert verdict.regret_constant == constant
    written = " ".join(explanation(answer_of(verdict).certificate()).text().split())
    assert "at most the sum of the terms'" in written and "u[j], and c[j](y) is 1 if y > j" in written


@pytest.mark.parametrize("psi", [thresholds(18), surrogates.all_threshold(18), thresholds(18, logistic)])
def test_the_link_that_is_found_counts(psi):
    verdict = cg.check(psi, losses.ordinal(18))
    assert str(verdict.link) == COUNT
    assert answer_of(verdict).certificate()["proof"]["link"]["count"]


@pytest.mark.parametrize(
    ("margin", "loss", "link"),
    [
        (hinge, losses.ordinal(14), links.count(13, 1)),
        (hinge, losses.ordinal(14, 2), links.count(13)),
        (hinge, with_steps(sides(14) * (100 + sides(14))), links.count(13)),
        (logistic, losses.ordinal(14), links.count(13, "1/1000")),
        (logistic, losses.ordinal(14), links.count(13, np.log(2))),
        (logistic, losses.ordinal(14), links.count(13, [0] * 12 + [-1])),
        (logistic, losses.ordinal(14), links.count(13, 0, "below")),
    ],
)
def test_a_wrong_count_is_refuted(margin, loss, link):
    psi = thresholds(14, margin)
    verdict = cg.check(psi, loss, link)
    (p,) = verdict.witness.distributions
    risks = np.array(p) @ np.array(cg.Loss(loss).matrix)
    assert risks[verdict.witness.prediction] > risks.min()
    assert psi.regret(verdict.witness.u, p) < 1e-6
    assert Proposition([], explanation(answer_of(verdict).certificate()).proof).is_complete


@settings(max_examples=6)
@given(
    st.lists(st.integers(1, 3), min_size=8, max_size=8),
    st.lists(st.sampled_from([0, 0, 0, Fraction(1, 2), Fraction(-1, 3), 1]), min_size=4, max_size=4),
    st.sampled_from([1, 1, 2]),
    st.sampled_from([None, falling]),
)
def test_the_verdict_and_the_constant_are_those_of_the_regions(sizes, cuts, tilt, domain):
    psi = thresholds(5, weights=sizes[:4], domain=domain)
    loss = with_steps(np.where(sides(5) > 0, tilt, -1) * sizes[4:])
    verdict = cg.check(psi, loss, links.count(4, cuts))
    expected = cg.check(psi, loss, by_regions(links.count(4, cuts)))
    assert (verdict.calibrated, verdict.regret_constant) == (expected.calibrated, expected.regret_constant)
    check_document(answer_of(verdict).certificate())


def test_a_constant_that_no_pair_is_found_to_attain_is_only_a_bound():
    on = cg.Distributions(14, lambda p: [p >= 1 / 100])
    verdict = cg.check(thresholds(14), losses.ordinal(14), links.count(13), on=on)
    assert verdict.regret_constant is None and verdict.regret_bound.constant == 1
    document = answer_of(verdict).certificate()
    assert_needed(changed(document, {"regret_bound": {"constant": "1/2", "exponent": "1"}}), sums.NOT_OF_TERMS)
    assert_refused(changed(document, {"regret_bound": {"constant": "1", "exponent": "2"}}), sums.NOT_OF_TERMS)


@pytest.mark.parametrize(("threshold", "calibrated"), [(0, True), ("1/2", False)])
def test_an_ordered_domain_leaves_one_region_for_each_count(threshold, calibrated):
    psi = thresholds(5, lambda margins: cp.square(1 - margins), domain=falling)
    verdict = cg.check(psi, losses.ordinal(5), links.count(4, threshold))
    document = answer_of(verdict).certificate()
    assert verdict.calibrated is calibrated and document["proof"]["kind"].startswith("count-ordered")
    assert "the scores that the link counts are always the first ones" in explanation(document).text()


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("count-*.json")), ids=lambda path: path.stem)
def test_a_stored_certificate_verifies(path):
    assert json.loads(path.read_text())["proof"]["kind"] == path.stem
    assert "the number of these that are positive" in verify(path)


# The stored `count-sum` is for `all_threshold(5)` and |y - t|, with the constant 1.


def texts(matrix):
    return [list(map(str, row)) for row in matrix]


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"link.count.0": {"0": "-1"}, "regret_constant": None}, counts.OTHER_WALLS),
        ({"loss.0.4": "0", "regret_constant": None}, counts.OTHER_STEPS),
        ({"loss": texts(2 * np.array(losses.ordinal(5).matrix))}, counts.TOO_STEEP),
        ({"regret_constant": "1/2"}, sums.NOT_OF_TERMS),
        ({"regret_constant": "2"}, counts.NOT_ATTAINED),
    ],
)
def test_a_false_claim_about_a_sum_is_stopped(changes, complaint):
    assert_needed(changed(stored("count-sum"), changes), complaint)


def test_a_step_must_not_go_against_its_gain():
    negated = texts(-np.array(losses.ordinal(5).matrix))
    assert_needed(stored("count-sum") | {"loss": negated, "regret_constant": None}, counts.OTHER_STEPS)


@pytest.mark.parametrize("domain", [None, falling])
def test_the_surrogate_must_be_the_sum_of_the_terms(domain):
    """With its labels in reverse, it is not calibrated."""
    document = document_by_steps(thresholds(3, domain=domain), losses.ordinal(3), links.count(2))
    document["surrogate"]["outputs"].reverse()
    assert_needed(document | {"regret_constant": None}, sums.NOT_A_SUM)


def test_each_term_must_be_calibrated_and_have_a_constant():
    document = stored("count-sum")
    assert_refused(changed(document, {"proof.terms.0.regret_constant": "1/2"}), "the regret bound fails at a vertex")
    unknown = SimpleNamespace(claim=SimpleNamespace(regret_constant=None))
    with pytest.raises(Invalid, match=sums.NOT_OF_TERMS):
        sums.require_bound_of_terms(RegretBound(Fraction(1), Fraction(1)), [unknown])


@pytest.mark.parametrize(
    ("name", "path"), [("count-sum", "proof.minimisers.0.0.bounds"), ("count-ordered-yes", "proof.order")]
)
def test_no_vertex_and_no_pair_of_walls_may_be_left_out(name, path):
    assert_incomplete(changed(stored(name), {path: []}))


def test_the_claim_about_the_regions_must_hold():
    with pytest.raises(Invalid):
        check_document(stored("count-ordered-yes") | {"loss": texts(losses.zero_one(5).matrix)})


@pytest.mark.parametrize(("v", "u"), [("0", "-1"), ("-1/2", "0")])
def test_both_points_must_be_in_the_domain(v, u):
    assert_refused(by_signs(BOXED, BINARY, SCORE, "1 0", v, u), "outside the domain")


def test_every_prediction_must_be_a_count():
    document = stored("count-sum")
    assert_incomplete(document | {"loss": [[*row, "0"] for row in document["loss"]]})


def test_the_terms_must_choose_between_their_columns_in_order():
    """Such a term always chooses its column 0, which is always right. But counting its wall is not."""
    document = document_by_steps(thresholds(3), losses.ordinal(3), links.count(2)) | {"regret_constant": None}
    always = certificate(thresholds(2), [[0, 1], [0, 1]], cg.Link.linear([[0], [1]], predictions=[0, 0]))
    for term in document["proof"]["terms"]:
        term |= {key: always[key] for key in ("loss", "link", "regret_constant", "proof")}
    assert_needed(document | {"loss": texts([[0, 1, 2]] * 3)}, counts.OTHER_WALLS)


def document_by_steps(psi, loss, link):
    question = read_question(psi, loss, link, None)
    outcome = counting.decide_by_steps(decide, question, rule_of(link))
    return outcome and json.loads(json.dumps(certificate_json(question, True, outcome.method, outcome.proof_json())))


def test_the_gains_must_fall(monkeypatch):
    """With two tags, 1 is wrong where only the second is present: its step is taken, and the first is paid for."""
    steps = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])
    question = surrogates.hinge_per_bit(2), with_steps(steps), links.count(2)
    assert cg.check(*question).calibrated is False and document_by_steps(*question) is None
    monkeypatch.setattr(
        counting, "falling_gains", lambda columns: [tuple(map(Fraction, own)) for own in steps.T.tolist()]
    )
    assert_needed(document_by_steps(*question), counts.NOT_FALLING)


@pytest.mark.parametrize(("u", "complaint"), [("-1", "outside the domain"), ("1", counts.NOT_LEAST)])
def test_the_domain_must_hold_the_minimisers(u, complaint):
    """No score may be below 1, so the link always predicts 4."""
    document = stored("count-sum") | {"regret_constant": None}
    document["surrogate"]["domain"].append({"3": "1", "constant": "-1"})
    document["feasible"]["u"] = ["1"] * 4
    for low, _ in document["proof"]["minimisers"]:
        low["u"] = [u]
    assert_needed(document, complaint)


def test_the_domain_must_keep_the_walls_in_order():
    """The regions are right. But the last wall is always positive on this domain, so the count never is 0."""
    psi = thresholds(3, domain=lambda u: [u[0] >= u[1], u[1] >= -1])
    regions = [(0, lambda u: [u[0] <= 0]), (1, lambda u: [u[0] >= 0, u[1] <= -2]), (2, lambda u: [u[1] >= -2])]
    on = cg.Distributions(3, lambda p: [p[0] == 1])
    loss = [[0, 1, 0]] * 3
    assert cg.check(psi, loss, links.count(2, [0, -2]), on=on).calibrated is False
    inner = certificate(psi, loss, cg.Link(regions, 2))
    assert inner["calibrated"]
    walls = [{"0": "1"}, {"1": "1", "constant": "2"}]
    proof = {"kind": "count-ordered-yes", "reversed": False, "order": [order_of(psi)], "proof": inner["proof"]}
    link = {"regions": [], "otherwise": None, "count": walls}
    assert_needed(inner | {"link": link, "proof": proof}, counts.NOT_ORDERED)


def order_of(psi):
    return {str(form_json(definition(psi).form)["domain"].index({"0": "1", "1": "-1"})): "1"}


def test_only_a_link_that_counts_has_ordered_walls():
    inner = certificate(thresholds(2), [[1, 0], [1, 0]], cg.Link([(0, lambda u: [])], 1))
    proof = {"kind": "count-ordered-no", "reversed": False, "order": [], "proof": inner["proof"]}
    right = link_json(cg.Link([], 1, otherwise=1))
    assert_needed(inner | {"link": right, "proof": proof}, "this proof is for a link that counts")


@pytest.mark.parametrize("threshold", [2, -2])
def test_a_witness_must_make_the_count(threshold):
    document = certificate(thresholds(10), losses.ordinal(10), links.count(9, threshold))
    right = [{str(j): "1"} for j in range(9)]
    assert_needed(changed(document, {"link.count": right}), "not shown to make the stated prediction")


def by_signs(psi, loss, walls, p, v, u, nodes=()):
    """A claim that counting these walls fails."""
    link = {"regions": [], "otherwise": None, "count": walls, "nodes": list(nodes)}
    proof = {"kind": "count-signs", "p": p.split(), "v": v.split(), "u": u.split()}
    return claim_json(read_question(psi, loss, None, None), link) | {"calibrated": False, "proof": proof}


BINARY = losses.zero_one(2)
SCORE = [{"0": "1"}]
SQUARED = cg.Surrogate(lambda y, u: cp.square(u[0] + 1 - 2 * y), 2, 1)
COUPLED = cg.Surrogate(lambda y, u: cp.square(u[0] + 1 - 2 * y) + 9 * cp.square(u[0] - u[1]), 2, 2)
RAMP = cg.Surrogate(lambda y, u: cp.abs(u[0] + 2 - 4 * y) + 2 * cp.pos(1 - cp.abs(u[0])), 2, 1, convex=False)
BOXED = cg.Surrogate(lambda y, u: cp.square(u[0] + 1 - 2 * y), 2, 1, lambda u: [u[0] >= 0])
TIED = cg.Surrogate(lambda y, u: cp.square(u[0] - 1) + 9 * cp.square(u[1] - 1), 2, 2, lambda u: [u[0] + u[1] <= 0.5])
SQUARE_NODE = [{"op": "square", "parameter": "1", "args": [{"0": "1"}]}]


@pytest.mark.parametrize(
    ("document", "complaint"),
    [
        (by_signs(SQUARED, BINARY, SCORE, "1 0", "0", "1"), signs.NOT_FALLING),
        (by_signs(SQUARED, BINARY, SCORE, "1 0", "-3", "-2"), signs.NOT_PREDICTED),
        (by_signs(SQUARED, BINARY, SCORE, "1 0", "0", "-1"), "the link's prediction is not shown to be wrong"),
        (by_signs(RAMP, BINARY, SCORE, "1 0", "0", "1"), "not shown convex"),
        (by_signs(COUPLED, BINARY, SCORE, "1 0", "0 1", "1 1"), signs.NOT_SEPARABLE),
        (by_signs(TIED, [[0, 1]] * 2, SCORE, "1 0", "0 0", "1/4 1/4"), signs.NOT_SEPARABLE),
        (by_signs(BOXED, [[1, 0]] * 2, [{"0": "1", "constant": "1/2"}], "1 0", "-1/2", "-1"), "outside the domain"),
    ],
)
def test_a_false_refutation_by_signs_is_stopped(document, complaint):
    assert_needed(document, complaint)


def test_each_wall_must_be_a_threshold_on_one_score():
    """At each minimiser, both walls have the sign that the loss needs, although their first terms do not."""
    psi = cg.Surrogate(lambda y, u: cp.square(u[0] + 1 - 2 * y) + cp.square(u[1] + 1 - 2 * y), 2, 2)
    document = by_signs(psi, BINARY, [{"0": "1", "1": "-2"}], "1 0", "0 0", "-1 -1") | {"loss": texts([[1, 0], [0, 1]])}
    assert_needed(document, signs.NOT_PREDICTED)
    cubed = [*SQUARE_NODE, {"op": "product", "parameter": "1", "args": [{"0": "1"}, {"1": "1"}]}]
    on = {"on": [{"weak": [{"1": "-1"}], "strict": []}]}
    document = by_signs(SQUARED, BINARY, [{"0": "-1", "2": "2"}], "1 0", "0", "-1", cubed) | on
    assert_needed(document, signs.NOT_FLAT)


def test_the_signs_of_many_thresholds_are_printed_as_a_rule():
    assert str(thresholds(14)).endswith("where a[y][j] = -1 if j < y, and 1 otherwise")
    swapped = sides(8)[[1, 0, 2, 3, 4, 5, 6, 7]]
    assert "j < y" not in str(cg.Surrogate(lambda y, u: cp.sum(hinge(cp.multiply(swapped[y], u))), 8, 7))
