"""Some link, for surrogates that are not sums of functions of one variable."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.transforms.partial_optimize import partial_optimize
from scipy.special import log_softmax, logsumexp, softmax

import calgeom as cg
from calgeom._model.question import read_question
from calgeom._model.surrogate import definition
from calgeom._provers.general.balance.route import prove
from calgeom.verify import verify

S = cg.surrogates
COSTS = np.array([[0, 1, 4, 1], [2, 0, 1, 1], [5, 3, 0, 2]])
DISTRIBUTIONS = np.vstack([np.random.default_rng(0).dirichlet([1] * 3, 8), [[0.7, 0.3, 0], [0, 0.4, 0.6], [1, 0, 0]]])


def leads(y, u):
    return np.delete(u, y) - u[y]


def entmax(y, u):
    threshold = cp.Variable()
    return threshold + cp.sum(cp.power(cp.pos(u - threshold), 3)) / 12 - u[y]


def convolutional(y, u):
    mixture = cp.Variable(3)
    inner = cp.Problem(cp.Minimize(cp.log_sum_exp(u + 1 - mixture)), [mixture >= 0, cp.sum(mixture) == 1])
    return partial_optimize(inner, opt_vars=[mixture]) - u[y]


def from_code(loss, dim=3):
    return lambda: cg.Surrogate.from_callable(loss, 3, dim)


BALANCED = {
    "Weston–Watkins": lambda: S.weston_watkins(3, margin="squared_hinge"),
    "weighted": from_code(lambda y, u: (1 + y) * np.logaddexp(0, leads(y, u)).sum()),
    "Gamma-Phi": from_code(lambda y, u: np.log(1 + np.logaddexp(0, leads(y, u)).sum())),
    "negated scores": from_code(lambda y, u: np.exp(-leads(y, u)).sum() ** 2 + np.logaddexp(0, -leads(y, u)).sum()),
    "one score fixed": from_code(lambda y, u: np.logaddexp(0, leads(y, np.append(u, 0))).sum(), dim=2),
    "against the rest": from_code(
        lambda y, u: np.logaddexp(0, logsumexp(leads(y, u))) ** 2 + np.exp(leads(y, u)).sum()
    ),
    "two temperatures": from_code(lambda y, u: -log_softmax(u)[y] + 1 - softmax(2 * u)[y]),
    "one-vs-all and softmax": from_code(lambda y, u: np.exp(u * (1 - 2 * np.eye(3)[y])).sum() - softmax(u)[y]),
}
INNER = {
    "sparsemax": lambda: S.sparsemax(3),
    "entmax": lambda: cg.Surrogate(entmax, 3, 3),
    "convolutional": lambda: cg.Surrogate(convolutional, 3, 3),
}


def assert_right_at_minimisers(psi, link):
    scores = [definition(psi).visible.minimise(p)[1] for p in DISTRIBUTIONS]
    risks = DISTRIBUTIONS @ COSTS
    assert (risks[np.arange(len(risks)), link(scores)] <= risks.min(axis=1) + 1e-4).all()


@pytest.mark.parametrize("name", BALANCED)
def test_competing_labels_give_a_link_for_any_costs(name):
    psi = BALANCED[name]()
    assert_right_at_minimisers(psi, prove(read_question(psi, COSTS)).link)


def test_a_verdict_by_balance(tmp_path):
    verdict = cg.check(BALANCED["Weston–Watkins"](), COSTS)
    verdict.save(tmp_path / "proof.json")
    assert "with some link" in verify(tmp_path / "proof.json")
    assert verdict.regret_bound is None and "gives no rate" in str(verdict)
    assert "certificate" not in verdict.to_latex()
    assert pickle.loads(pickle.dumps(verdict.link))([[9, 0, 0], [0, 1e300, -1e300], [0, 0, 50]]).tolist() == [0, 1, 2]


def test_a_failed_hypothesis_is_named():
    question = read_question(S.weston_watkins(3, margin="sigmoid"), COSTS)
    assert prove(question) is None and "keeps away from 0" in question.attempt.notes["recovery"]


@pytest.mark.parametrize("name", INNER)
def test_an_inner_minimum_gives_a_link_that_can_be_passed_back(name, tmp_path):
    psi = INNER[name]()
    verdict = cg.check(psi, COSTS)
    assert str(verdict.link).endswith(("v is such that sum_j q[j] = 1", "v attains the losses' inner minimum"))
    assert_right_at_minimisers(psi, verdict.link)
    cg.check(psi, COSTS, verdict.link).save(tmp_path / "proof.json")
    assert "is calibrated" in (words := verify(tmp_path / "proof.json")) and "may read the hidden scores" in words
    assert cg.check(psi, COSTS[::-1, :3], cg.check(psi, COSTS[:, :3]).link).calibrated is False


def test_sparsemax_keeps_argmax_where_that_works():
    assert str(cg.check(S.sparsemax(3), cg.losses.zero_one(3)).link) == "predict argmax_j u[j]"
