"""A link that counts many scores is proved without its regions, and only when it is right."""

from fractions import Fraction
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pytest
from forgery import assert_incomplete, assert_needed, assert_refused, changed

import calgeom as cg
from calgeom import links, losses, surrogates
from calgeom._answers import deciding
from calgeom._answers.explanation import explanation
from calgeom._answers.verdict import answer_of
from calgeom._exact.affine import Affine
from calgeom._kernel.checker import check_document
from calgeom._kernel.errors import Invalid
from calgeom._kernel.recovery.counting import NOT_NESTED, SHARED, squared_constant_of_count
from calgeom._kernel.reductions.counts import OTHER_STEPS
from calgeom._model.certificate import certificate_json, link_json
from calgeom._model.curved_rules import CountRule
from calgeom._model.link import link_of, rule_of
from calgeom._model.question import read_question
from calgeom._provers.general.recovery import counting
from calgeom._provers.general.recovery.analysis import analysis_of


@pytest.fixture(autouse=True)
def as_a_whole(monkeypatch):
    """These sums would otherwise be decided term by term, as those with uneven steps or with `on` are not."""
    monkeypatch.setattr(deciding, "decide_curved_sum", lambda route, question: None)


def thresholds(n, side=1):
    """A logistic loss for each question "is the label above j?"."""
    signs = side * np.where(np.arange(n)[:, None] > np.arange(n - 1), 1, -1)
    return cg.Surrogate(lambda y, u: cp.sum(cp.logistic(-cp.multiply(signs[y], u))), n, n - 1)


def pinball(n):
    return [[max(3 * (y - t), t - y) for t in range(n)] for y in range(n)]


def document_of(psi, loss, link, on=None):
    question = read_question(psi, loss, link, on)
    outcome = counting.prove_count(question, analysis_of(question), rule_of(link))
    return outcome and certificate_json(question, True, outcome.method, outcome.proof_json())


def weight(loss):
    """Of the two kinds of mistake by one step, on average."""
    return (np.array(loss)[0, 1] + np.array(loss)[1, 0]) / 2


@pytest.mark.parametrize(
    ("side", "loss", "link"),
    [
        (1, losses.ordinal(20), links.count(19)),
        (1, pinball(20), links.count(19, -np.log(3))),
        (-1, pinball(20), links.count(19, np.log(3), "below")),
    ],
)
def test_counting_many_scores_is_proved(side, loss, link):
    verdict = cg.check(thresholds(20, side), loss, link)
    assert verdict.calibrated and verdict.regret_bound.constant == pytest.approx(38**0.5 * weight(loss), rel=1e-5)
    check_document(answer_of(verdict).certificate())


def test_the_proof_is_written_in_full():
    written = explanation(answer_of(cg.check(thresholds(10), losses.ordinal(10), links.count(9))).certificate())
    assert written.is_complete and "f[0] = q[0] - 1/2 has D[0] = (-1/2, 1/2, ..., 1/2)" in written.text()
    assert "<= sqrt(18) sqrt(" in written.text()


def with_bound(document, constant):
    functions = [entry | {"variance": "1"} for entry in document["proof"]["functions"]]
    return document | {"regret_bound": {"constant": constant, "exponent": "1/2", "proof": {"functions": functions}}}


def test_the_constant_is_attained_where_every_score_is_just_wrong():
    psi = thresholds(3)
    attained = 2 * 0.02 / np.sqrt(psi.regret([0, 0], [0.49, 0, 0.51]))
    document = document_of(psi, losses.ordinal(3), links.count(2))
    check_document(with_bound(document, "2"))
    assert attained > 1.99
    assert_needed(with_bound(document, "199/100"), "the regret bound is not shown to hold")


def test_each_score_must_have_its_own_estimate():
    """Counting one score twice doubles the target regret, and not the surrogate regret."""
    twice = cg.Surrogate(lambda y, u: cp.logistic((1 - 2 * y) * u[0]) + 0 * u[1], 2, 2)
    loss = [[0, 1, 2], [2, 1, 0]]
    document = document_of(twice, loss, link_of(CountRule(2, (), [Affine.variable(0)] * 2)))
    assert_needed(with_bound(document, "2"), SHARED)


def test_the_steps_of_the_loss_must_be_the_limits():
    """The last cost is too high, which is no matter while that label is never likely."""
    on = cg.Distributions(3, lambda p: [p[2] == 0])
    document = document_of(thresholds(3), [[0, 1, 2], [1, 0, 9], [2, 1, 0]], links.count(2), on)
    assert_needed(with_bound(document, "2"), OTHER_STEPS)


@pytest.mark.parametrize("loss", [losses.ordinal(4), pinball(4), losses.ordinal(4, 2), losses.zero_one(4)])
@pytest.mark.parametrize("threshold", [0, -np.log(3)])
def test_it_agrees_with_the_proof_by_regions(loss, threshold):
    question = thresholds(4), loss, links.count(3, threshold)
    assert (document_of(*question) is not None) == cg.check(*question).calibrated


def test_the_walls_must_be_in_order(monkeypatch):
    """Only the second score is positive on these distributions, so the link predicts 1, which is wrong."""
    on = cg.Distributions(4, lambda p: [p[1] >= 0.9])
    question = surrogates.logistic_per_bit(2), [[0, 1, 0]] * 4, links.count(2), on
    assert cg.check(*question).calibrated is False and document_of(*question) is None
    monkeypatch.setattr(counting, "_are_falling", lambda forms: True)
    assert_needed(document_of(*question), NOT_NESTED)


def with_areas():
    """The steps of this loss are not the limits, so each count has a containment."""
    on = cg.Distributions(3, lambda p: [p[2] == 0])
    return document_of(thresholds(3), [[0, 1, 2], [1, 0, 1], [2, 1, 9]], links.count(2), on)


def test_each_count_must_be_optimal():
    document = document_of(thresholds(3), losses.ordinal(3), links.count(2))
    assert_needed(changed(document, {"loss.0.2": "1/2"}), OTHER_STEPS)
    assert_needed(changed(with_areas(), {"loss.0.2": "-1"}), "not shown to lie in its trigger set")


def test_the_link_must_count():
    """With no walls, the proof would only show that column 0 is always optimal."""
    document = document_of(thresholds(3), [[0, 0, 0]] * 3, links.count(2))
    false_claim = {"loss": [["0", "1"]] * 3, "link": link_json(cg.Link([], 2, otherwise=1))}
    proof = document["proof"] | {"cuts": [], "areas": [[{"columns": {}}]]}
    assert_needed(document | false_claim | {"proof": proof}, "this proof is for a link that counts")


def test_no_other_rule_takes_a_link_that_counts():
    document = document_of(thresholds(3), losses.ordinal(3), links.count(2))
    assert_refused(changed(document, {"proof.kind": "recovery"}), "does not cover a link that counts")


@pytest.mark.parametrize("field", ["cuts", "areas"])
def test_no_wall_and_no_count_may_be_left_out(field):
    document = with_areas()
    assert_incomplete(changed(document, {f"proof.{field}": document["proof"][field][:-1]}))


def test_no_wall_may_be_left_out_with_its_count():
    document = with_areas()
    assert_incomplete(
        changed(document, {f"proof.{field}": document["proof"][field][:-1] for field in ("cuts", "areas")})
    )


def test_the_link_must_be_defined_at_all_scores():
    document = document_of(thresholds(3), losses.ordinal(3), links.count(2))
    undefined = link_json(cg.Link([(0, lambda u: [cp.log(u[0]) + u[0] >= 1])], 2, otherwise=1))["nodes"]
    with pytest.raises(Invalid):
        check_document(changed(document, {"link.nodes": undefined}))


def test_a_bound_needs_a_variance_for_each_function():
    document = with_bound(document_of(thresholds(3), losses.ordinal(3), links.count(2)), "2")
    del document["regret_bound"]["proof"]["functions"][0]["variance"]
    assert_refused(document, "the regret bound is not shown to hold")


@pytest.mark.parametrize(
    ("rows", "known", "columns", "complaint"),
    [
        ([{0: 1, 1: 1}, {0: 1}], [0, 1], [(0, 2), (1, 1), (2, 0)], SHARED),
        ([{0: 1}, {1: 1}], [0], [(0, 2), (1, 1), (2, 0)], SHARED),
        ([{0: 1}, {1: 1}], [0, 1], [(2, 0), (1, 1), (0, 2)], OTHER_STEPS),
    ],
)
def test_each_hypothesis_of_the_bound_is_checked(rows, known, columns, complaint):
    target, means = SimpleNamespace(columns=columns), SimpleNamespace(variances=dict.fromkeys(known, 1))
    with pytest.raises(Invalid, match=complaint):
        squared_constant_of_count(target, means, rows, [{0: Fraction(-1), 1: Fraction(1)}] * 2)
