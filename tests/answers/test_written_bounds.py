"""A proposition proves the constant that it states."""

import json
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest

import calgeom as cg
from calgeom._answers.propositions import proposition
from calgeom._answers.propositions.document import ProvedBound
from calgeom._answers.verdict import answer_of
from calgeom._model.bound import known_lower

S, losses, links = cg.surrogates, cg.losses, cg.links
COSTS = [[0, 6, 5], [3, 0, 1], [2, 7, 0]]


def cross_entropy(weights, constraints=None):
    n = len(weights)
    return cg.Surrogate(lambda y, u: weights[y] * (cp.log_sum_exp(u) - u[y]), n, n, constraints)


def summing_to_one(loss, n, nonnegative=False):
    return cg.Surrogate(loss, n, n, lambda u: [cp.sum(u) == 1, *[u >= 0] * nonnegative])


CASES = {  # each with its c², where that is easily found by hand, and words of its proof
    "weighted": (lambda: (cross_entropy([1, 2, 0.25]), losses.zero_one(3)), 8, "is homogeneous"),
    "many labels": (lambda: (S.softmax(40), losses.zero_one(40)), 2, "for all t and s"),
    "skewed": (
        lambda: (S.softmax(40), (1 - np.eye(40)) * np.r_[9, [1] * 39][:, None]),
        80 / np.log(9),
        "Kearns and Saul",
    ),
    "smoothed": (lambda: (S.label_smoothing(5), losses.zero_one(5), links.argmax(5)), Fraction(188, 81), "homogeneous"),
    "poly-1 with costs": (lambda: (S.poly_1(3), COSTS), Fraction(81, 2), "as the variable"),
    "focal": (lambda: (S.focal(3), losses.zero_one(3), links.argmax(3)), None, "exchange that value"),
    "on a plane": (
        lambda: (summing_to_one(lambda y, u: cp.sum_squares(u - np.eye(4)[y]), 4), losses.ordinal(4)),
        20,
        "second derivative is at most K = 10",
    ),
    "proper": (
        lambda: (summing_to_one(lambda y, u: cp.sum_squares(u - np.eye(3)[y]), 3, True), COSTS),
        Fraction(146, 3),
        "Cauchy",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_proof_derives_a_constant_that_no_search_breaks(name):
    question, square, words = CASES[name]
    verdict = cg.check(*question())
    document = json.loads(json.dumps(answer_of(verdict).certificate()))
    document["regret_bound"].get("proof", {}).pop("pairs", None)  # with the lines, a table would follow the short proof
    written = proposition(document)
    bound = [block for block in written.proof if isinstance(block, ProvedBound)][-1]
    assert written.is_complete and words in " ".join(written.text().split())
    assert known_lower(verdict.regret_bound) ** 2 <= bound.square * (1 + 1e-6) <= 4 * verdict.regret_bound.constant**2
    assert square is None or bound.square == pytest.approx(square, rel=1e-15)
