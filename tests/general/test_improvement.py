"""Yes by improvement and by a change of variables, on surrogates that fit no table."""

import copy
import json

import numpy as np
import pytest
from forgery import assert_needed, assert_refused
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax

import calgeom as cg
from calgeom._answers.verdict import answer_of
from calgeom.verify import verify


def others(y, u):
    return np.delete(u, y)


def entropy(y, u):
    return logsumexp(u) - u[y]


SYMMETRIC = {
    "margin": lambda y, u: entropy(y, 30 * (u - 0.35 * np.eye(len(u))[y])),
    "focal with a margin": lambda y, u: (
        (1 - softmax(u - np.eye(len(u))[y])[y]) ** 2 * entropy(y, u - np.eye(len(u))[y])
    ),
    "log of sigmoids": lambda y, u: np.log(1 + expit(others(y, u) - u[y]).sum()),
    "product": lambda y, u: entropy(y, u) * expit(others(y, u) - u[y]).sum(),
    "spherical": lambda y, u: 1 - softmax(u)[y] / np.sqrt((softmax(u) ** 2).sum()),
    "cubed hinges": lambda y, u: (np.maximum(1 + others(y, u) - u[y], 0) ** 3).sum(),
    "smoothed hinges": lambda y, u: (np.sqrt(1 + (u[y] - others(y, u)) ** 2) - u[y] + others(y, u)).sum(),
    "saturating": lambda y, u: 1 - np.exp(-(np.logaddexp(0, others(y, u) - u[y]) ** 2).sum()),
    "a share of a sum": lambda y, u: (total := (np.logaddexp(0, others(y, u) - u[y]) ** 2).sum()) / (1 + total),
    "root of a sum": lambda y, u: np.sqrt(1 + (expit(others(y, u) - u[y]) ** 3).sum()),
    "levelling off": lambda y, u: expit(-u[y]) ** 2 + 2 * (expit(others(y, u)) ** 2).sum(),
    "centred sigmoids": lambda y, u: expit(others(y, u) - u.mean()).sum(),
    "squares of the wrong scores": lambda y, u: entropy(y, u) + (others(y, u) ** 2).sum() / 2,
    "one summand for each end": lambda y, u: (
        np.logaddexp(0, -u[y]) ** 2 + (np.logaddexp(0, others(y, u)) ** 2).sum() ** 2
    ),
    "clipped": lambda y, u: np.minimum(entropy(y, u), 3) + expit(others(y, u) - u[y]).sum(),
    "slow far out": lambda y, u: (
        np.maximum(1 - u[y], 0) ** 2 + np.log(1 + (np.maximum(1 + others(y, u), 0) ** 2).sum())
    ),
}


def checked(fn, loss, link, dim=None, domain=None, on=None):
    n = len(cg.Loss(loss).matrix) if isinstance(loss, list) else loss.n_labels
    return cg.check(cg.Surrogate.from_callable(fn, n, dim or n, domain), loss, link, on, time_limit=None)


@pytest.mark.parametrize("name", SYMMETRIC)
def test_argmax_is_proved_with_a_bound_that_holds(name, tmp_path):
    fn = SYMMETRIC[name]
    verdict = checked(fn, cg.losses.zero_one(3), cg.links.argmax(3))
    assert verdict.calibrated is True
    verdict.save(tmp_path / "proof.json")
    assert "is calibrated" in verify(tmp_path / "proof.json")

    random = np.random.default_rng(0)
    for p in random.dirichlet(np.ones(3), 3):

        def risk(u, p=p):
            return sum(p[y] * fn(y, u) for y in range(3))

        best = minimize(risk, np.zeros(3), method="Nelder-Mead")
        top, second = np.argsort(-p)[:2]
        u = best.x.copy()
        u[[top, second]] = u[[top, second]].mean()  # a tie, at which the link may predict the second
        if u[second] >= u.max():
            assert p[top] - p[second] <= verdict.regret_bound(max(risk(u) - best.fun, 0)) + 1e-6


@pytest.mark.parametrize(
    "phi", [lambda z: 1 - np.exp(-((1 - z) ** 2)), lambda z: 1 - 1 / (np.exp(1 - z) - (1 - z))], ids=["bell", "linex"]
)
def test_a_margin_loss_may_rise_again_and_level_off(phi):
    sign = cg.Link.linear([[-1], [1]])
    assert checked(lambda y, u: phi((2 * y - 1) * u[0]), cg.losses.zero_one(2), sign, dim=1).calibrated is True


def test_weights_that_match_the_loss_are_proved():
    weights = [5, 2, 1]
    loss = [[w * (y != t) for t in range(3)] for y, w in enumerate(weights)]
    assert checked(lambda y, u: weights[y] * SYMMETRIC["log of sigmoids"](y, u), loss, cg.links.argmax(3)).calibrated


def test_top_two_is_proved_from_the_same_walls():
    verdict = checked(
        lambda y, u: np.logaddexp(0, others(y, u) - u[y]).sum(), cg.losses.top_k(4, 2), cg.links.top_k(4, 2)
    )
    assert verdict.calibrated is True


def test_a_rejector_needs_a_move_towards_a_corner_of_the_softmax():
    def rejecting(y, u):
        return (1 - softmax(u[:3])[y]) * np.exp(u[3]) + np.exp(-u[3]) / 3

    regions = [(t, lambda u, t=t: [u[:3] <= u[t], u[3] >= 0]) for t in range(3)] + [(3, lambda u: [u[3] <= 0])]
    assert checked(rejecting, cg.losses.abstain(3, "1/3"), cg.Link(regions, 4), dim=4).calibrated is True


def test_an_undecided_link_names_the_wall_and_the_inequality():
    from calgeom._model.question import read_question
    from calgeom._provers.general.improvement.route import prove

    psi = cg.Surrogate.from_callable(lambda y, u: expit(-u[y]) + expit(others(y, u)).sum(), 3, 3)
    question = read_question(psi, cg.losses.zero_one(3), cg.links.argmax(3))
    assert prove(question) is None
    note = question.attempt.notes["improvement"]
    assert 'predicts "0"' in note and "boundary u[0] - u[1] = 0" in note and "fails far out" in note


def cumulative(y, u):
    edges = [0, *expit(u), 1]
    return -np.log(edges[y + 1] - edges[y])


def increasing(u):
    return [u[0] <= u[1]]


COUNT = cg.Link([(0, lambda u: [u >= 0]), (1, lambda u: [u[0] <= 0, u[1] >= 0]), (2, lambda u: [u <= 0])], 2)


@pytest.fixture(scope="module")
def ordinal():
    return answer_of(checked(cumulative, cg.losses.ordinal(3), COUNT, dim=2, domain=increasing)).certificate()


def test_the_cumulative_logit_is_a_log_score_in_the_sigmoids(ordinal):
    assert ordinal["calibrated"] is True and ordinal["proof"]["kind"] == "probabilities"


def test_the_cumulative_logit_fits_any_loss_with_some_link():
    loss = cg.Loss([[0, 1, 4], [2, 0, 1], [3, 2, 0]])
    verdict = checked(cumulative, loss, None, dim=2, domain=increasing)
    for p in np.random.default_rng(0).dirichlet(np.ones(3), 20):
        sums = np.cumsum(p)[:2]
        assert verdict.link(np.log(sums / (1 - sums))) == np.argmin(p @ np.array(loss.matrix, dtype=float))


def test_forward_correction_with_uneven_noise():
    noise = np.array([[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.0, 0.4, 0.6]])
    clean = np.round(np.linalg.inv(noise) * 300).astype(int)  # 300 times the inverse has whole entries
    loss = (clean @ (1 - np.eye(3, dtype=int))).tolist()
    on = cg.Distributions(3, lambda p: [p @ clean >= 0])
    verdict = checked(lambda y, u: -np.log(softmax(u) @ noise[:, y]), loss, cg.links.argmax(3), on=on)
    assert verdict.calibrated is True


def test_the_surrogate_in_the_chart_must_be_the_same(ordinal, monkeypatch):
    document = copy.deepcopy(ordinal)
    document["surrogate"]["outputs"].reverse()
    assert_needed(document, "the surrogate in the chart is another one", monkeypatch)


def test_a_wall_must_be_flat_in_the_chart(ordinal):
    document = json.loads(json.dumps(ordinal))
    document["link"]["regions"][0]["rows"][0]["constant"] = "1"
    assert_refused(document, "a wall is not flat in the chart")


def test_the_chart_has_the_whole_domain(ordinal):
    document = json.loads(json.dumps(ordinal))
    document["proof"]["surrogate"]["domain"].append({"0": "1", "constant": "-1/4"})
    assert_refused(document, "a chart's domain is wrong")


def deferring(y, u):
    """Two classes, and an expert who is right or wrong. The expert's score counts from the lesser of the others."""
    return entropy(y // 2, u[:2]) + np.logaddexp(0, (1 - 2 * (y % 2)) * (u[2] - np.minimum(u[0], u[1])))


def test_a_score_measured_from_a_minimum():
    loss = [[y // 2 != 0, y // 2 != 1, 1 - y % 2] for y in range(4)]
    document = answer_of(
        checked(deferring, np.array(loss, dtype=int).tolist(), cg.links.argmax(3), dim=3)
    ).certificate()
    assert document["calibrated"] is True and document["proof"]["kind"] == "shear"
    assert_refused(document | {"proof": document["proof"] | {"weight": "2"}}, "the maximum does not drop out")
    assert_refused(document | {"proof": document["proof"] | {"score": 0}}, "a shear is not onto")
