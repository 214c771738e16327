"""The tables that prove a verdict's own constant are read back, and each row is checked in floats as the text says."""

import re
from itertools import product

import numpy as np
import printed
import pytest
from scipy.special import logsumexp

import calgeom as cg
from calgeom._answers.propositions import proposition
from calgeom._answers.propositions.document import Table
from calgeom._answers.verdict import answer_of
from calgeom._model.plain_math import plain_text

S, losses = cg.surrogates, cg.losses
COSTS = [[0, 1, 4], [2, 0, 1], [3, 2, 0]]
WEIGHTS = np.array([1, 2, 5])
SIMPLEX = np.array([q for q in product(range(61), repeat=3) if sum(q) == 60]) / 60
CUBE = np.array(list(product(np.linspace(0, 1, 21), repeat=3)))


def weighted():
    return cg.Surrogate.from_callable(lambda y, u: WEIGHTS[y] * (logsumexp(u) - u[y]), 3, 3)


CASES = {  # each with the loss, the values of q, and the means under each label
    "cross-entropy": (lambda: S.softmax(3), COSTS, SIMPLEX, np.eye(3)),
    "Chow": (lambda: S.softmax(3), 1 - np.column_stack([np.eye(3), [0.75] * 3]), SIMPLEX, np.eye(3)),
    "weighted": (weighted, 1 - np.eye(3), SIMPLEX, np.diag(WEIGHTS / 5)),
    "one-vs-all": (lambda: S.one_vs_all(3, margin="logistic"), COSTS, CUBE, np.eye(3)),
    "least squares": (
        lambda: S.least_squares(3),
        1 - np.column_stack([np.eye(3), [0.75] * 3]),
        5 * CUBE - 2,
        np.eye(3),
    ),
    "squared hinge": (lambda: S.one_vs_all(3, margin="squared_hinge"), COSTS, CUBE, np.eye(3)),
    "binary": (S.logistic, [[0, 1], [5, 0]], np.linspace(0, 1, 601)[:, None], np.array([[0], [1]])),
}


def numbers(text):
    return np.array([printed.value(x, {}) for x in text.strip("()").split(", ")])


def charges(text):
    """K, and what replaces it in a first row."""
    inner = re.search(r"be the largest (.*?) for x in", text)
    formula = inner[1] if inner else printed.equation("K(q, mu)", text)
    other = re.search(r"K is replaced by (.*?)( if mu < 0)?, so that", text)

    def charge(q, mu):
        if inner:
            distinct, places = np.unique(q, return_inverse=True)
            return printed.value(formula, {"q": distinct, "mu": mu, "x": np.linspace(0, 1, 1001)[:, None]}).max(0)[
                places
            ]
        return printed.value(formula, {"q": q, "mu": mu})

    def local(q, mu):
        if other is None or (other[2] and mu >= 0):
            return charge(q, mu)
        return printed.value(other[1].replace("|mu|", "size"), {"q": q, "mu": mu, "size": abs(mu)})

    return charge, local


@pytest.mark.parametrize("name", CASES)
def test_each_row_is_a_line_below_the_regret_and_together_they_give_the_verdicts_constant(name):
    build, matrix, points, means = CASES[name]
    matrix = np.array(matrix, dtype=float)
    verdict = cg.check(build(), matrix)
    written = proposition(answer_of(verdict).certificate())
    text = printed.flat(written.proof)
    constant = float(verdict.regret_bound.constant)
    assert written.is_complete and "machine-checked" not in written.text()
    assert float(re.search(r"<= ([\d.]+) sqrt", printed.flat(written.statement))[1]) == constant
    charge, local = charges(text)
    weights = means.sum(axis=1) if points is SIMPLEX else np.ones(len(means))

    tables = [(written.proof[i - 1], block) for i, block in enumerate(written.proof) if isinstance(block, Table)]
    assert tables
    for heading, table in tables:
        t, s, beta, facts = re.fullmatch(
            r"For t = (\d) and s = (\d): beta = (.*?); (.*)\.", printed.flat([heading])
        ).groups()
        gap = matrix[:, int(t)] - matrix[:, int(s)]
        q = points
        for j, relation, bound in re.findall(r"q\[(\d)\] ([<>])= ([\d/]+)", facts):
            q = q[(q[:, int(j)] - printed.value(bound, {})) * (1 if relation == ">" else -1) >= -1e-12]
        names = {f"q[{j}]": column for j, column in enumerate(q.T)}
        conditions = [printed.value(x, names) for x in re.findall(r"c\[\d\] = (.*?)(?=,| and |$)", facts)]
        start = 0
        for row in table.rows:
            (end,), (a,), (b,), mu, multipliers = (numbers(plain_text(cell)) for cell in row)
            is_local = not start and b > 0
            cost = sum(w * condition for w, condition in zip(multipliers, conditions, strict=True)) + q @ mu
            for column, tilt, first in zip(q.T, mu, a * numbers(beta), strict=True):
                cost = cost + (
                    np.maximum(local(column, tilt), local(column, first)) if is_local else charge(column, tilt)
                )
            assert (means @ mu - weights * cost.max() >= a * gap - b - 1e-9).all()
            assert all(a * level - b >= (level / constant) ** 2 - 1e-12 for level in [end, *[start] * (not is_local)])
            start = end
        assert start >= gap.max()


@pytest.mark.parametrize("name", ["cross-entropy", "binary", "squared hinge"])
def test_the_charge_in_a_first_row_bounds_the_others_near_zero(name):
    build, matrix, _, _ = CASES[name]
    charge, local = charges(printed.flat(proposition(answer_of(cg.check(build(), matrix)).certificate()).proof))
    q = np.linspace(0, 1, 41)
    for mu, theta in product((-3, -0.4, 0.4, 3), (0.01, 0.5, 1)):
        assert (charge(q, theta * mu) <= theta**2 * local(q, mu) + 1e-12).all()


def test_each_pair_may_have_the_short_proof_that_suits_it():
    weights = [3, 3, 1, 3]
    psi = cg.Surrogate.from_callable(lambda y, u: weights[y] * (logsumexp(u) - u[y]), 4, 4)
    verdict = cg.check(psi, [[0, 3, 1, 5], [3, 0, 2, 3], [1, 5, 0, 3], [6, 4, 6, 0]])
    text = " ".join(proposition(answer_of(verdict).certificate()).text().split())
    assert "machine-checked" not in text and text.count("The softmax adds") == 1 and "take the smaller" in text
