"""The links that a paper would state for a surrogate whose scores estimate means. Each is a guess until it is proved.

An estimate rises with its score. So where the best prediction follows from the order of the means, or from which of
them pass some levels, a link can compare the scores themselves, with each other or with thresholds.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations, permutations, product

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from calgeom._exact.affine import Affine
from calgeom._exact.linalg import coefficients
from calgeom._exact.numbers import ONE
from calgeom._expression.builder import Builder
from calgeom._expression.floating import Floats
from calgeom._expression.form import Form, pruned
from calgeom._kernel.calculus.quotients import quotient
from calgeom._kernel.calculus.terms import Kind, Term, as_term, atom, log
from calgeom._kernel.recovery.chart import LINE, variable_of
from calgeom._kernel.recovery.estimates import Estimate
from calgeom._model.curved_rules import CountRule, largest_rule
from calgeom._model.link import Link, link_of
from calgeom._model.question import Question
from calgeom._provers.common.relabelling import relabelling
from calgeom._provers.general.recovery.analysis import Analysis
from calgeom._provers.general.recovery.evaluation import Building, ball_value, term_value
from calgeom._support.budget import polled

_EXPONENTIAL = atom(Kind.EXP, LINE.term)
_MOST_CHOICES = 64  # the proof for such a link has a case for each
_SAMPLES = 2000
_TOLERANCE = 1e-9
_FAR = 64  # a threshold that has no closed form is sought within this distance of 0


def logits_in_builder(form: Form, analysis: Analysis) -> tuple[Builder, list[Affine]]:
    """A builder for a link, and the chart's coordinates in it."""
    builder = Builder(form.dim)
    nodes, rows = pruned(form.dim, form.nodes, analysis.coordinates.rows)
    values = builder.copy_nodes(Form(form.dim, nodes, (), ()), list(map(Affine.variable, range(form.dim))))
    return builder, [row.substitute(values) for row in rows]


def threshold(builder: Builder, estimate: Estimate, level: Fraction) -> Affine | None:
    """The logit at which the estimate has this level, if that has a closed form."""
    place = _solution(estimate.term - level)
    if place is None:
        place = _rational_root(estimate.term - level)
    return None if place is None else term_value(place, None, Building(builder)).affine


def _solution(x: Term) -> Term | None:
    """The x at which a term vanishes, if its numerator is a·exp(kx) + b·exp(lx), or is affine in x or its sigmoid."""
    pair = quotient(x)
    if pair is None:
        return None
    summands = sorted((dict(monomial).get(_EXPONENTIAL, 0), c) for monomial, c in pair[0].coefficients.items())
    if pair[0].atoms == {_EXPONENTIAL} and len(summands) == 2 and summands[0][1] * summands[1][1] < 0:
        (low, a), (high, b) = summands
        return log(as_term(Fraction(-a) / b)).scaled(ONE / (high - low))
    variable = variable_of(x)
    slope = pair[0].coefficients.get(frozenset([(variable, 1)]), 0)
    rest = (pair[0] - variable.term.scaled(slope)).rational
    if not slope or rest is None:
        return None
    root = Fraction(-rest) / slope
    if variable is LINE:
        return as_term(root)
    return log(as_term(root / (1 - root))) if 0 < root < 1 else None


def _rational_root(x: Term) -> Term | None:
    """A simple fraction near which a term in the score changes its sign. The proof will show if it is exact."""

    def value(at: float) -> float:
        return float(ball_value(x, Fraction(at)))

    if variable_of(x) is not LINE or not value(-_FAR) < 0 < value(_FAR):
        return None
    root = brentq(value, -_FAR, _FAR, xtol=1e-15)
    simple = Fraction(root).limit_denominator(10**4)
    return as_term(simple) if abs(simple - Fraction(root)) < 1e-13 else None


def plain_links(question: Question, analysis: Analysis, with_thresholds: bool) -> Iterator[Link]:
    """Those that are right under some sampled distributions. Any that need no table of predictions come first."""
    columns = question.columns
    variables = sorted(analysis.estimates)
    if not 2 <= len(variables) <= _MOST_CHOICES or len(columns.vectors) > _MOST_CHOICES or columns.n > _MOST_CHOICES:
        return
    estimates = [analysis.estimates[j] for j in variables]
    p = _samples(question)
    costs = np.array(columns.vectors, dtype=float)
    risks = p @ costs.T
    is_optimal = risks <= risks.min(axis=1, keepdims=True) + _TOLERANCE * np.ptp(costs)
    means = np.column_stack([p @ _dense(e.code, columns.n) / (p @ _dense(e.weights, columns.n)) for e in estimates])
    builder, logits = logits_in_builder(question.form, analysis)
    scores = [logits[j] if j < builder.dim else Affine() for j in variables]

    def by_largest(table: NDArray[np.int_], values: Floats, walls: Sequence[Affine]) -> Iterator[tuple[bool, Link]]:
        for sign in (1, -1):
            outcomes = relabelling((values @ table.T * sign).argmax(axis=1), is_optimal, len(table))
            if outcomes is not None:
                sums = [Affine.combination(row, walls) * sign for row in table.tolist()]
                rule = largest_rule(builder.dim, *builder.finish(sums), outcomes)
                yield outcomes != list(range(len(table))), link_of(rule)

    found = [link for table in polled(_orders(len(variables))) for link in by_largest(table, means, scores)]
    if with_thresholds and not any(map(analysis.chart.is_share, variables)):
        levels = [_level(question, estimate) for estimate in polled(estimates)]
        cuts = [level and threshold(builder, e, level) for e, level in zip(estimates, levels, strict=True)]
        walls = [score - cut for score, cut in zip(scores, cuts, strict=True) if isinstance(cut, Affine)]
        if len(walls) == len(scores):
            excess = means - np.array(levels, dtype=float)
            for sign in (1, -1) if 2 ** len(walls) <= _MOST_CHOICES else ():
                counts = (excess * sign > 0).sum(axis=1)
                if relabelling(counts, is_optimal, len(walls) + 1) == list(range(len(walls) + 1)):
                    found.append((False, link_of(CountRule(builder.dim, *builder.finish([w * sign for w in walls])))))
            found += [link for table in _subsets(len(walls)) for link in by_largest(table, excess, walls)]
    for _, link in sorted(found, key=lambda pair: pair[0]):
        yield link


def _orders(dim: int) -> Iterator[NDArray[np.int_]]:
    """For the k largest scores, and for their ranking: each choice's weights on the scores."""
    units = np.eye(dim, dtype=int)
    for k in range(1, dim):
        if math.comb(dim, k) <= _MOST_CHOICES:
            yield np.array([sum(chosen) for chosen in combinations(units, k)])
    if dim > 2 and math.factorial(dim) <= _MOST_CHOICES:
        yield np.array([[dim - ranking.index(j) for j in range(dim)] for ranking in permutations(range(dim))])


def _subsets(dim: int) -> Iterator[NDArray[np.int_]]:
    """The same, for the largest wall unless all are negative, and for the signs of them all."""
    yield np.eye(dim + 1, dim, dtype=int)
    if 2**dim <= _MOST_CHOICES:
        yield np.array(list(product((0, 1), repeat=dim)))


def _samples(question: Question) -> Floats:
    """Allowed distributions, from nearly uniform to nearly certain."""
    rng = np.random.default_rng(0)
    p = np.exp(rng.normal(size=(_SAMPLES, question.columns.n)) * np.geomspace(0.1, 10, _SAMPLES)[:, None])
    p /= p.sum(axis=1, keepdims=True)
    if question.on is None:
        return p
    is_allowed = np.zeros(_SAMPLES, dtype=bool)
    for area in question.areas:
        rows = np.array([row.dense(question.columns.n) for row in area.closure], dtype=float).reshape(-1, p.shape[1])
        is_allowed |= (p @ rows.T >= 0).all(axis=1)
    return p[is_allowed]


def _dense(vector: dict[int, Fraction], n: int) -> Floats:
    return np.array(Affine(vector).dense(n), dtype=float)


def _level(question: Question, estimate: Estimate) -> Fraction | None:
    """The value of this mean at which the most pairs of predictions tie, whatever the other means are."""
    columns = question.columns
    spanning = [Affine(estimate.code).dense(columns.n), Affine(estimate.weights).dense(columns.n)]
    pairs = list(combinations(columns.distinct, 2))
    if not pairs:
        return None
    costs = np.array(columns.vectors, dtype=float)
    gaps = np.array([costs[t] - costs[s] for t, s in pairs])
    basis = np.linalg.qr(np.array(spanning, dtype=float).T)[0]
    is_spanned = np.abs(gaps - gaps @ basis @ basis.T).max(axis=1) <= _TOLERANCE * np.abs(gaps).max(axis=1)
    advantages = [columns.advantage(*pairs[i]).dense(columns.n) for i in np.flatnonzero(is_spanned)]
    levels = Counter(-row[1] / row[0] for row in coefficients(spanning, advantages) if row and row[0])
    return next((level for level, _ in levels.most_common() if 0 < level < ONE), None)
