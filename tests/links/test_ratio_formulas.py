"""The best link and the heaviest minimiser print as formulas. Each is read here with NumPy and SciPy alone."""

import re
from fractions import Fraction
from itertools import permutations, product

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import linprog
from spoken_links import predictions_allowed

import calgeom as cg
from calgeom import losses, surrogates
from calgeom._answers.verdict import answer_of
from calgeom._cli import main
from calgeom._model.link import link_of, rule_of
from calgeom._model.surrogate import definition
from calgeom._provers.polyhedral.links import found

TWO_PAIRS = [[0, 1, 2, 2], [1, 0, 2, 2], [3, 3, 0, 1], [3, 3, 1, 0]]
AND_ONE_MORE = [*([*row, 4] for row in TWO_PAIRS), [4, 4, 4, 4, 0]]


def numbers(text):
    return np.array([float(Fraction(x)) for x in text.split(", ")])


def listed(text, name):
    return np.array([numbers(row) for row in re.findall(rf"^ *{name} = \((.*?)\)", text, re.MULTILINE)])


def groups(text, n, symmetry):
    line = next((line for line in text.splitlines() if symmetry in line), None)
    if line is None:
        return []
    return [list(map(int, own.split(", "))) for own in re.findall(r"\{(.*?)\}", line)] or [list(range(n))]


def rearranged(p, within):
    for orders in product(*map(permutations, within)):
        image = p.copy()
        for group, order in zip(within, orders, strict=True):
            image[group] = p[list(order)]
        yield image


def looked_up(text, indices):
    table = re.search(r"T\(\d+\)\) = \((.*)\)", text)
    return {int(numbers(table[1])[j]) if table else j for j in indices}


def by_ratios(text, psi_u, loss):
    """The columns that the formula of the best link allows."""
    within = groups(text, len(psi_u), "rearrangements")
    costs = listed(text, r"z\^\d+") if "z^j" in text else loss.T
    risks = map(Fraction, re.findall(r"H\(p\) = (\S+)$", text, re.MULTILINE))
    merits = np.full(len(costs), np.inf)
    for vertex in listed(text, "p"):
        least = (costs @ vertex).min() if "z^j" in text else float(next(risks))
        for p in rearranged(vertex, within):
            regrets = costs @ p - (costs @ p).min()
            has_regret = regrets > 1e-9
            merits[has_regret] = np.minimum(merits[has_regret], (p @ psi_u - least) / regrets[has_regret])
    return looked_up(text, np.flatnonzero(merits > merits.max() - 1e-9))


def by_mixture(text, psi_u, loss):
    """The columns that the formula of the heaviest minimiser allows, for one way of sorting."""
    within = groups(text, len(psi_u), "sorts")
    sigma = np.arange(len(psi_u))
    prefixes = np.eye(len(psi_u))
    for group in within:
        sigma[group] = sorted(group, key=psi_u.__getitem__)
        prefixes[np.ix_(group, group)] = np.tri(len(group))
    if fixed := re.search(r"= L\[y,(\d+)\]", text):
        chosen = {int(fixed[1])}
    else:
        z = listed(text, r"z\^\d+")
        unit = np.eye(len(z))
        bounds = np.append(prefixes @ psi_u[sigma] + 1e-9, np.zeros(len(z)))
        programs = [
            linprog(unit[j], np.vstack([prefixes @ z.T, unit - unit[j]]), bounds, [np.ones(len(z))], [1])
            for j in range(len(z))
        ]
        chosen = looked_up(text, [j for j, program in enumerate(programs) if program.success])
    if "less the least cost" in text:
        loss = loss - loss.min(axis=1, keepdims=True)
    return {t for s in chosen for t in range(loss.shape[1]) if (loss[sigma, t] == loss[:, s]).all()}


def found_link(psi, loss, on=None):
    """As the prover found it, before any plain link is tried."""
    return answer_of(cg.check(psi, loss, on=on)).link


def points(psi):
    """Scores in the domain, between random minimisers."""
    rng = np.random.default_rng(0)
    distributions = rng.integers(0, 9, size=(12, psi.n_labels)) ** 2 + 1
    minimisers = np.array([definition(psi).epigraph.minimiser(p.tolist()) for p in distributions])
    weights = rng.integers(0, 4, size=(10, 12)) ** 4
    return distributions, minimisers, [own @ minimisers / int(own.sum()) for own in weights]


@pytest.mark.parametrize(
    ("psi", "loss", "on", "lines"),
    [
        (surrogates.lee_lin_wahba(losses.abstain(4)), losses.abstain(4), None, 5),
        (surrogates.lee_lin_wahba(TWO_PAIRS), TWO_PAIRS, None, 14),
        (surrogates.margin_rescaling(losses.ordinal(4)), losses.ordinal(4), None, 13),
        (surrogates.crammer_singer(3), losses.zero_one(3), cg.Distributions.dominant_label(3), 10),
    ],
)
def test_the_best_link_is_what_it_prints(psi, loss, on, lines):
    link = found_link(psi, loss, on)
    text = str(link)
    assert "min_{p in V" in text and len(text.splitlines()) <= lines and "p \\in V" in link.to_latex()
    decided = 0
    for u in points(psi)[2]:
        allowed = by_ratios(text, np.array(psi(u), dtype=float), np.array(cg.Loss(loss), dtype=float))
        assert link(u) in allowed
        decided += len(allowed) == 1
    assert decided >= 5


@pytest.mark.parametrize(
    ("psi", "loss"),
    [
        (surrogates.adversarial(5), losses.zero_one(5)),
        (surrogates.crammer_singer(5), np.array(losses.abstain(5).matrix) + np.arange(5)[:, None]),
        (surrogates.lee_lin_wahba(AND_ONE_MORE), AND_ONE_MORE),
        (surrogates.margin_rescaling(losses.ordinal(4)), losses.ordinal(4)),
    ],
)
def test_the_heaviest_minimiser_is_what_it_prints_and_that_is_right_at_minimisers(psi, loss, monkeypatch):
    monkeypatch.setattr(found, "_TABLE_ENTRIES", 0)
    link = found_link(psi, loss)
    text = str(link)
    assert isinstance(rule_of(link), found.MixtureRule) and "heaviest" not in text
    costs = np.array(cg.Loss(loss), dtype=float)
    distributions, minimisers, others = points(psi)
    for u in others[:4]:
        assert link(u) in by_mixture(text, np.array(psi(u), dtype=float), costs)
    for p, u in zip(distributions[:4], minimisers, strict=False):
        allowed = list(by_mixture(text, np.array(psi(u), dtype=float), costs))
        assert allowed and np.allclose((p @ costs)[allowed], (p @ costs).min())


def test_a_term_with_several_scores_is_written_once():
    """Each of two positions has a Crammer–Singer loss, and may be passed over."""
    words = np.array(list(product(range(3), repeat=2)))
    costs = np.array(losses.abstain(3).matrix)
    loss = [[costs[y, own].sum() for own in product(range(4), repeat=2)] for y in words]

    def hinges(y, u):
        return sum(cp.max(own + 1 - np.eye(3)[c]) - own[c] for c, own in zip(words[y], (u[:3], u[3:]), strict=True))

    verdict = cg.check(cg.Surrogate(hinges, 9, 6), loss)
    whole, _, _, *cases = str(verdict.link).splitlines()
    assert whole == "predict 4t[0] + t[1]" and verdict.regret_bound.constant == 1
    term = "\n".join(case.replace("f(x) =", "predict").replace("x[", "u[").strip() for case in cases)
    for u in np.random.default_rng(0).normal(size=(10, 6)):
        ((first,), (second,)) = predictions_allowed(term, u[:3]), predictions_allowed(term, u[3:])
        assert verdict.link(u) == 4 * first + second


def test_a_link_for_other_labels_than_the_users_defines_its_losses():
    link = found_link(surrogates.margin_rescaling(losses.ordinal(3)), losses.ordinal(3))
    text = str(link_of(rule_of(link).with_own_labels()))
    assert "psi[y](u) = max_j" in text and "L[2] = (2, 1, 0)" in text and "psi[y](u) =" not in str(link)


def test_a_plain_link_with_a_larger_constant_is_mentioned(capsys):
    assert main(["check", "abstain:3", "lee-lin-wahba"]) == 0
    shown = capsys.readouterr().out
    assert "<= 1/2 * surrogate regret, and no smaller" in shown
    assert "A plainer link works too, with target regret <= 1 * surrogate regret:\n  predict argmax_j u[j]" in shown


def test_a_link_with_no_constant_says_why():
    on = cg.Distributions.dominant_label(3)
    verdict = cg.check(surrogates.crammer_singer(3), losses.zero_one(3), cg.links.argmax(3), on=on)
    assert answer_of(verdict).bound.startswith("there is no finite regret constant: the ratio grows")
