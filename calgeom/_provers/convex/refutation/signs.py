"""Refuting a link that thresholds each score of a convex sum. The slope at its threshold shows where a score ends."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain, pairwise

import numpy as np

from calgeom._exact.affine import Affine
from calgeom._exact.numbers import Vector, between
from calgeom._expression.floating import FloatProgram, Floats
from calgeom._expression.form import Form, used_coordinates
from calgeom._model.certificate import count_json, vector_json
from calgeom._model.curved_rules import CountRule
from calgeom._model.link import rule_of
from calgeom._model.outcome import Outcome
from calgeom._model.question import Question
from calgeom._model.rules import LargestRule, Rule
from calgeom._provers.common.ordered_count import FEW_WALLS, large_count
from calgeom._provers.convex.refutation.limits import limit_outcome
from calgeom._provers.convex.refutation.samples import segments
from calgeom._provers.convex.structure import Structure
from calgeom._support.budget import polled, report

_SEGMENTS = 24
_MOST_EDGES = 128
_MOST_TRIED = 3
_NOISE = 1e-9
_MOVES = [Fraction(1, 10**digits) for digits in (0, 1, 2, 4, 7)]  # of each score away from its threshold


def walls_of(question: Question) -> Sequence[Affine]:
    """Of a link that counts more than a few signs, or reads them as binary digits. Otherwise none."""
    rule = None if question.link is None else rule_of(question.link)
    if isinstance(rule, LargestRule) and rule.dim > FEW_WALLS and len(rule.outcomes) == 2**rule.dim:
        return rule.digits
    count = large_count(question)
    return () if count is None else count.walls


def _prediction(rule: Rule, is_positive: Sequence[bool]) -> int:
    if isinstance(rule, CountRule):
        return sum(is_positive)
    return rule.outcomes[sum(2**j for j, digit in enumerate(is_positive) if digit)]


def refute(question: Question) -> Outcome | None:
    """None proves nothing."""
    assert question.link is not None
    rule = rule_of(question.link)
    walls = walls_of(question)
    structure = Structure.of(question.psi)
    scores = [i for wall in walls for i in wall.terms if i < rule.dim]
    is_one_each = len(walls) == len(scores) and sorted(scores) == list(range(question.form.dim))
    if structure is None or not is_one_each or not _is_separable(question.form):
        return None
    report("comparing the signs of the minimisers with the loss")
    slopes = np.array([float(wall.terms[i]) for wall, i in zip(walls, scores, strict=True)])
    thresholds = np.zeros(rule.dim)
    thresholds[scores] = -FloatProgram(rule.dim, rule.nodes, walls)(thresholds[None])[0] / slopes
    n = question.loss.n_labels
    _, jacobian = FloatProgram(rule.dim, question.form.nodes, question.form.outputs).weighted(
        np.tile(thresholds, (n, 1)), np.eye(n)
    )
    if not np.isfinite(jacobian).all():
        return None
    pulls = -jacobian[:, scores] * np.sign(slopes)  # wall j ends with the sign of p·pulls[:, j]
    given = {"given_link": count_json(rule)} if isinstance(rule, CountRule) else {}

    for _, (p, t) in zip(range(_MOST_TRIED), _failures(question, rule, pulls), strict=False):
        directions = np.sign(-np.array(p, dtype=float) @ jacobian).astype(int).tolist()
        for move in polled(_MOVES):
            v = [_near_threshold(rule, x, sign, move) for x, sign in zip(thresholds.tolist(), directions, strict=True)]
            u = [x + sign * move for x, sign in zip(v, directions, strict=True)]
            points = {"p": vector_json(p), "u": vector_json(u), "v": vector_json(v)}
            proof = {"kind": "count-signs", **given, **points}
            if (outcome := limit_outcome(question, structure, proof, p, t)) is not None:
                return outcome
    return None


def _is_separable(form: Form) -> bool:
    parts = [*form.domain, *map(Affine.variable, range(form.dim, form.size))]
    return all(sum(i < form.dim for i in used_coordinates(form.dim, form.nodes, [f])) <= 1 for f in polled(parts))


def _near_threshold(rule: Rule, threshold: float, sign: int, move: Fraction) -> Fraction:
    """The threshold itself if it is a simple fraction, and otherwise a short decimal just past it."""
    simple = Fraction(threshold).limit_denominator(1000)
    if not rule.nodes and float(simple) == threshold:
        return simple
    return (round(Fraction(threshold) * 10 / move) + sign) * move / 10


def _failures(question: Question, rule: Rule, pulls: Floats) -> Iterator[tuple[Vector, int]]:
    """Distributions at which floats find the link wrong, with its prediction.

    A segment is cut wherever a pull changes its sign, or the cost of making one more wall positive does.
    """
    integers = question.columns.integers
    costs = np.array(integers / max(np.abs(integers).max(), 1), dtype=float)
    staircase = costs[[_prediction(rule, [j < t for j in range(rule.dim)]) for t in range(rule.dim + 1)]]
    for ends in polled(chain(_edges(question), segments(question, _SEGMENTS))):
        a, b = np.array(ends, dtype=float)
        first, last = (np.concatenate([p @ pulls, np.diff(staircase @ p)]) for p in (a, b))
        crosses = first * last < 0
        changes = np.unique([0, 1, *first[crosses] / (first - last)[crosses]])
        for low, high in sorted(pairwise(changes.tolist()), key=lambda pair: pair[0] - pair[1]):
            middle = a + (b - a) * (low + high) / 2
            signs = middle @ pulls
            risks = costs @ middle
            t = _prediction(rule, (signs > 0).tolist())
            if high - low > _NOISE and signs.all() and risks[t] > risks.min() + _NOISE * np.ptp(risks):
                p = between(*ends, _simple_fraction(low, high))
                if any(p in area for area in question.areas):
                    yield p, t
                    break


def _edges(question: Question) -> Iterator[tuple[Vector, Vector]]:
    """From the first label to the last, and from each to the next."""
    n = question.loss.n_labels
    for y, z in [(0, n - 1), *pairwise(range(min(n, _MOST_EDGES)))]:
        yield Affine.variable(y).dense(n), Affine.variable(z).dense(n)


def _simple_fraction(low: float, high: float) -> Fraction:
    """In the middle half of the interval."""
    middle = Fraction((low + high) / 2)
    candidates = (middle.limit_denominator(2**bits) for bits in range(1, 64))
    return next(x for x in candidates if abs(x - middle) <= (high - low) / 4)
