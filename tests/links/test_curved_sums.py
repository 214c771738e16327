"""A curved surrogate with one term for each tag or threshold is decided term by term, with a sharp bound."""

import json
from itertools import product
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from forgery import assert_incomplete, assert_needed, assert_refused, changed

import calgeom as cg
from calgeom import links, losses, surrogates
from calgeom._answers.explanation import explanation
from calgeom._answers.verdict import answer_of
from calgeom._kernel.checker import check_document
from calgeom._kernel.reductions import sums
from calgeom._kernel.refutation import signs
from calgeom._model.certificate import link_json
from calgeom._model.surrogate import definition

FIXTURE = Path(__file__).parents[1] / "certificates" / "format2" / "sum-with-bound.json"  # released: never regenerate
TAGS = np.array(list(product((0, 1), repeat=5)))
ABOVE = (np.arange(8)[:, None] > np.arange(7)).astype(int)
STEPS = np.arange(8)[:, None] - np.arange(8)


def logistic(answers, weight=1):
    """A logistic loss on each yes or no, with this weight on a yes."""
    weights = 1 + (weight - 1) * answers
    return cg.Surrogate(lambda y, u: weights[y] @ cp.logistic(cp.multiply(1 - 2 * answers[y], u)), *answers.shape)


def hamming(missed=1):
    return missed * TAGS @ (1 - TAGS).T + (1 - TAGS) @ TAGS.T


@pytest.mark.parametrize(
    ("psi", "loss", "link"),
    [
        (logistic(TAGS), hamming(), links.sign(5)),
        (logistic(TAGS, 3), hamming(3), links.sign(5)),
        (logistic(TAGS), hamming(3), links.sign(5, threshold=-np.log(3))),
        (logistic(TAGS[:, ::-1]), hamming(3), None),
        (logistic(ABOVE, 3), np.maximum(3 * STEPS, -STEPS), links.count(7)),
        (logistic(1 - ABOVE[:, ::-1]), np.maximum(3 * STEPS, -STEPS), None),
    ],
)
def test_the_link_is_right_at_minimisers_and_its_bound_is_nearly_attained(psi, loss, link):
    verdict = cg.check(psi, loss, link)
    document = answer_of(verdict).certificate()
    check_document(document)
    assert document["proof"]["kind"] in ("sum", "count-sum") and document["regret_bound"]
    for p in np.random.default_rng(0).dirichlet(np.full(len(loss), 0.2), 5):
        assert verdict.link(definition(psi).numerical.minimise(p)[1]) == (p @ loss).argmin()
    assert verdict.regret_bound.lower <= verdict.regret_bound.constant <= 1.1 * verdict.regret_bound.lower


@pytest.mark.parametrize("weight", [1, 2])
def test_a_softmax_for_each_position_gets_argmax_for_each(weight):
    words = np.array(list(product(range(3), repeat=2)))
    loss = (words[:, None] != words) @ [1, weight]

    def softmaxes(y, u):
        return cp.log_sum_exp(u[:3]) - u[words[y, 0]] + cp.log_sum_exp(u[3:]) - u[3 + words[y, 1]]

    psi = cg.Surrogate(softmaxes, 9, 6)
    verdict = cg.check(psi, loss)
    assert str(verdict.link).endswith("f(x) = argmax_j x[j]") and verdict.link([0, 1, 0, 0, 0, 1]) == 5
    assert verdict.regret_bound.constant == pytest.approx((2 + 2 * weight**2) ** 0.5, rel=1e-4)
    check_document(answer_of(verdict).certificate())
    assert cg.check(psi, loss, verdict.link).calibrated


def test_the_cumulative_logit_counts_its_positive_scores():
    link = cg.check(surrogates.cumulative_logit(3), np.maximum(3 * STEPS, -STEPS)[:3, :3]).link
    assert str(link) == "predict the number of j with u[j] > -ln(3)"


def test_the_proof_is_written_for_one_term():
    proposition = explanation(json.loads(FIXTURE.read_text()))
    written = " ".join(proposition.text().split())
    assert proposition.is_complete and "a[yj] = -1 if the 5 binary digits of y have a 1 in place j from the" in written
    assert "u[4 - j], and c[j](y) is the binary digit of y that is worth 2^j" in written
    assert "<= sqrt(10) sqrt(" in written and written.count("Every term") == 1 and "Cauchy" in written


@pytest.mark.parametrize(
    ("loss", "link"),
    [
        (hamming(), links.sign(5, threshold="1/100")),
        (hamming(2), links.sign(5)),
        (losses.subset_zero_one(5), links.sign(5)),
    ],
)
def test_a_wrong_threshold_is_refuted(loss, link):
    psi = logistic(TAGS)
    verdict = cg.check(psi, loss, link)
    (p,) = verdict.witness.distributions
    risks = np.array(p) @ np.array(cg.Loss(loss).matrix)
    assert link(verdict.witness.u) == verdict.witness.prediction and risks[verdict.witness.prediction] > risks.min()
    assert psi.regret(verdict.witness.u, p) < 1e-6


def test_the_largest_score_must_be_the_same_on_the_whole_corner():
    wrong = answer_of(cg.check(logistic(TAGS), hamming(), links.sign(5, threshold=1))).certificate()
    assert_needed(wrong | {"link": link_json(links.sign(5))}, signs.NOT_PREDICTED)


# The stored proof is for `logistic_per_bit(5)` and the sign, whose smallest constant is √10.


@pytest.mark.parametrize("changes", [{"regret_bound.constant": "3"}, {"regret_bound.exponent": "3/4"}])
def test_a_bound_must_follow_from_those_of_the_terms(changes):
    assert_needed(changed(json.loads(FIXTURE.read_text()), changes), sums.NOT_OF_TERMS)


def test_every_term_must_have_a_bound():
    document = json.loads(FIXTURE.read_text())
    bounds = document["regret_bound"]["proof"]["terms"]
    assert_incomplete(changed(document, {"regret_bound.proof.terms": bounds[:-1]}))
    assert_refused(changed(document, {"regret_bound.proof.terms": [None, *bounds[1:]]}), sums.NOT_OF_TERMS)


@pytest.mark.parametrize("argument", [{"0": "1", "constant": "1"}, {"constant": "-1"}])
def test_the_link_must_be_defined_everywhere(argument):
    """Each score has a term that is undefined somewhere, and there the link predicts nothing."""
    document = json.loads(FIXTURE.read_text())
    document["link"]["nodes"] = [{"op": "neglog", "parameter": "1", "args": [argument]}]
    for _, score in document["link"]["largest"]:
        score["5"] = "1"
    assert_needed(document, sums.NOT_THRESHOLDS)


def test_an_offered_link_must_be_that_of_the_terms():
    document = answer_of(cg.check(surrogates.logistic_per_bit(5), hamming())).certificate()
    assert_needed(changed(document, {"proof.link.largest.1.1": {"4": "-1"}}), sums.NOT_A_PRODUCT)
