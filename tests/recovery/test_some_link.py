"""Surrogates whose minimisers determine p: the links that are found, and the links that are given."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

import calgeom as cg
from calgeom._model.question import read_question
from calgeom._model.surrogate import definition
from calgeom._provers.general.recovery.route import prove
from calgeom.verify import verify

S, losses, links = cg.surrogates, cg.losses, cg.links


@pytest.fixture(scope="module")
def decide(tmp_path_factory):
    path = tmp_path_factory.mktemp("recovery") / "c.json"

    def run(psi, L, link=None):
        verdict = cg.check(psi, L, link, None, None, max_steps=20_000)
        verdict.save(path)
        verify(path)
        return verdict

    return run


def one_vs_all(phi):
    return cg.Surrogate.from_callable(lambda y, u: sum(phi(u[j] if j == y else -u[j]) for j in range(3)), 3, 3)


RECOVERING = {
    "focal": lambda: S.focal(3),
    "focal below 1": lambda: S.focal(3, gamma=0.5),
    "generalised cross-entropy": lambda: S.generalised_cross_entropy(3),
    "poly-1": lambda: S.poly_1(3),
    "LDAM": lambda: S.ldam([8, 2, 1]),
    "label smoothing": lambda: S.label_smoothing(3),
    "a sum of exponentials": lambda: cg.Surrogate(lambda y, u: cp.sum(cp.exp(u - u[y])), 3, 3),
    "one logit fixed": lambda: cg.Surrogate(lambda y, u: cp.log_sum_exp(cp.hstack([0, u])) - [0, *u][y], 3, 2),
    "weighted focal": lambda: cg.Surrogate.from_callable(
        lambda y, u: -(y + 1) * (1 - softmax(u)[y]) ** 2 * np.log(softmax(u)[y]), 3, 3
    ),
    "sigmoid focal": lambda: one_vs_all(lambda z: expit(-z) ** 2 * np.logaddexp(0, -z)),
    "Savage": lambda: one_vs_all(lambda z: expit(-z) ** 2),
    "modified Huber": lambda: S.one_vs_all(3, margin="modified_huber"),
}
COSTS = st.lists(st.lists(st.integers(0, 6), min_size=4, max_size=4), min_size=3, max_size=3)


@pytest.mark.parametrize("name", RECOVERING)
@settings(max_examples=2)
@given(costs=COSTS)
def test_the_found_link_is_right_at_each_minimiser_and_can_be_passed_back(name, decide, costs):
    psi = RECOVERING[name]()
    verdict = decide(psi, costs)
    assert verdict.calibrated and decide(psi, costs, verdict.link).calibrated
    for p in np.random.default_rng(0).dirichlet([1.5] * 3, 3):
        risks = p @ np.array(costs)
        assert risks[verdict.link(definition(psi).numerical.minimise(p)[1])] <= risks.min() + 1e-3


def test_focal_loss_on_the_kdd_costs(decide):
    psi, L = S.focal(5), losses.kdd99()
    link = decide(psi, L).link
    shares = softmax(scores := np.random.default_rng(0).normal(size=(200, 5)) * 2, axis=1)
    estimates = 1 / ((1 - shares) ** 2 / shares - 2 * (1 - shares) * np.log(shares))
    assert (link(scores) == (estimates @ np.array(L)).argmin(axis=1)).all()
    assert "ln(z[j])" in str(link) and "softmax(u)[j]" in str(link)
    leads = [40, 800, 10**4, 1e200]
    assert pickle.loads(pickle.dumps(link))([[0, 0, 0, lead, 0] for lead in leads]).tolist() == [3] * len(leads)

    plug_in = cg.Link.largest(lambda u: -softmax(u) @ np.array(L), 5)
    for wrong in (plug_in, links.argmax(5)):
        witness = decide(psi, L, wrong).witness
        (p,) = witness.distributions
        assert psi.regret(witness.u, p) < 1e-6 and L.regret(wrong(witness.u), p) > 0


@pytest.mark.parametrize(
    ("psi", "L", "text"),
    [
        (S.logistic(), losses.german_credit(), "u[0] >= -ln(5)"),
        (S.softmax(3), losses.abstain(3, "1/5"), "Chow"),
        (S.focal(3), losses.zero_one(3), "argmax_j u[j]"),
        (cg.Surrogate(lambda y, u: cp.log_sum_exp(u + 1 - np.eye(3)[y]) - u[y], 3, 3), losses.zero_one(3), "argmax_j"),
    ],
)
def test_a_plain_link_is_preferred(decide, psi, L, text):
    assert text in str(decide(psi, L).link)


def chow_by_regions(level):
    return cg.Link([(t, lambda u, t=t: [u[t] - cp.log_sum_exp(u) >= np.log(level)]) for t in range(3)], 3, otherwise=3)


@pytest.mark.parametrize(
    ("psi", "L", "link", "exact", "miss"),
    [
        (S.softmax(3), losses.abstain(3, 0.3), lambda c: links.chow(3, c), 0.3, 0.303),
        (S.softmax(3), losses.abstain(3, 0.3), chow_by_regions, 0.7, 0.707),
        (S.softmax(3), losses.abstain(3, 0.3), chow_by_regions, 0.7, 0.693),
        (S.logistic(), [[0, 1], [5, 0]], lambda odds: links.thresholds([np.log(odds)]), 1 / 5, 1 / 4),
        (
            S.softmax(3),
            [[0, 7, 7], [2, 0, 2], [1, 1, 0]],
            lambda last: cg.Link.linear(np.eye(3), np.log([0.7, 0.2, last])),
            0.1,
            0.11,
        ),
    ],
)
def test_a_curved_link_and_its_near_miss(decide, psi, L, link, exact, miss):
    assert decide(psi, L, link(exact)).calibrated is True
    assert decide(psi, L, link(miss)).calibrated is False


def test_a_link_may_compare_a_softmax_with_a_sigmoid(decide):
    def loss(y, u):
        return cp.log_sum_exp(u[:3]) - u[y // 2] + cp.logistic((1 - 2 * (y % 2)) * u[3])

    L = [[*(int(y // 2 != t) for t in range(3)), 1 - y % 2] for y in range(6)]
    link = cg.Link.largest(lambda u: [*softmax(u[:3]), expit(u[3])], 4)
    assert decide(cg.Surrogate(loss, 6, 4), L, link).calibrated


def test_a_failed_hypothesis_is_named():
    question = read_question(S.mean_absolute_error(3), losses.ordinal(3))
    assert prove(question) is None and "infinitely steep" in question.attempt.notes["recovery"]


@pytest.mark.parametrize("link", [None, links.argmax(200)])
def test_a_large_proof_is_checked_when_it_is_saved(decide, link):
    L = losses.ordinal(200) if link is None else losses.zero_one(200)
    verdict = decide(S.softmax(200) if link is None else S.focal(200), L, link)
    assert verdict.calibrated and verdict.link(40.0 * np.eye(200)[[3, 150]]).tolist() == [3, 150]


@pytest.mark.parametrize(
    ("psi", "L", "link", "phrase"),
    [
        (S.focal(3), losses.ordinal(3), None, r"\sum_{y} L_{y,t} r_{y}"),
        (S.logistic(), losses.german_credit(), None, "binary relative entropy"),
        (S.softmax(3), losses.abstain(3, 0.3), chow_by_regions(0.6), "not optimal"),
        (S.focal(3), losses.abstain(3, 0.3), links.chow(3, 0.3), "the same slope"),
    ],
)
def test_the_proposition_needs_no_certificate(psi, L, link, phrase):
    latex = cg.check(psi, L, link).to_latex()
    proof = latex.partition(r"\end{proposition}")[2]  # the statement may remark on the certificate's sharper constant
    assert phrase in latex and "Outline" not in proof and "certificate" not in proof
