"""Refuting a link that counts, for a convex sum over the scores. The slope at its threshold shows where each ends."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, pairwise

import numpy as np

from calgeom._exact.affine import Affine
from calgeom._exact.numbers import Vector, between
from calgeom._expression.floating import FloatProgram, Floats
from calgeom._expression.form import Form, used_coordinates
from calgeom._model.certificate import count_json, vector_json
from calgeom._model.curved_rules import CountRule
from calgeom._model.outcome import Outcome
from calgeom._model.question import Question
from calgeom._provers.common.ordered_count import large_count
from calgeom._provers.convex.refutation.limits import limit_outcome
from calgeom._provers.convex.refutation.samples import segments
from calgeom._provers.convex.structure import Structure
from calgeom._support.budget import polled, report

_SEGMENTS = 24
_MOST_TRIED = 3
_NOISE = 1e-9
_MOVES = [Fraction(1, 10**digits) for digits in (0, 1, 2, 4, 7)]  # of each score away from its threshold


def refute(question: Question) -> Outcome | None:
    """None proves nothing."""
    rule = large_count(question)
    structure = Structure.of(question.psi)
    if rule is None or structure is None or not _is_separable(question.form):
        return None
    scores = [i for wall in rule.walls for i in wall.terms if i < rule.dim]
    if not len(scores) == len(rule.walls) == question.form.dim or question.form.hidden:
        return None
    report("comparing the signs of the minimisers with the loss")
    slopes = np.array([float(wall.terms[i]) for wall, i in zip(rule.walls, scores, strict=True)])
    thresholds = np.zeros(rule.dim)
    thresholds[scores] = -FloatProgram(rule.dim, rule.nodes, rule.walls)(thresholds[None])[0] / slopes
    n = question.loss.n_labels
    _, jacobian = FloatProgram(rule.dim, question.form.nodes, question.form.outputs).weighted(
        np.tile(thresholds, (n, 1)), np.eye(n)
    )
    if not np.isfinite(jacobian).all():
        return None
    pulls = -jacobian[:, scores] * np.sign(slopes)  # wall j ends with the sign of p·pulls[:, j]

    for _, (p, t) in zip(range(_MOST_TRIED), _failures(question, pulls), strict=False):
        directions = np.sign(-np.array(p, dtype=float) @ jacobian).astype(int).tolist()
        for move in polled(_MOVES):
            v = [_near_threshold(rule, x, sign, move) for x, sign in zip(thresholds.tolist(), directions, strict=True)]
            u = [x + sign * move for x, sign in zip(v, directions, strict=True)]
            points = {"p": vector_json(p), "u": vector_json(u), "v": vector_json(v)}
            proof = {"kind": "count-signs", "given_link": count_json(rule), **points}
            if (outcome := limit_outcome(question, structure, proof, p, t)) is not None:
                return outcome
    return None


def _is_separable(form: Form) -> bool:
    parts = [*form.domain, *map(Affine.variable, range(form.dim, form.size))]
    return all(sum(i < form.dim for i in used_coordinates(form.dim, form.nodes, [f])) <= 1 for f in polled(parts))


def _near_threshold(rule: CountRule, threshold: float, sign: int, move: Fraction) -> Fraction:
    """The threshold itself if it is a simple fraction, and otherwise a short decimal just past it."""
    simple = Fraction(threshold).limit_denominator(1000)
    if not rule.nodes and float(simple) == threshold:
        return simple
    return (round(Fraction(threshold) * 10 / move) + sign) * move / 10


def _failures(question: Question, pulls: Floats) -> Iterator[tuple[Vector, int]]:
    """Distributions at which floats find the count wrong, with that count.

    Along a segment, the count and the best prediction change only where a pull or a step of the loss changes its sign.
    """
    columns = question.columns
    costs = np.array(columns.vectors, dtype=float)
    for ends in polled(chain(_edges(question), segments(question, _SEGMENTS))):
        a, b = np.array(ends, dtype=float)
        first, last = (np.concatenate([p @ pulls, np.diff(costs @ p)]) for p in (a, b))
        crosses = first * last < 0
        changes = np.unique([0, 1, *first[crosses] / (first - last)[crosses]])
        for low, high in sorted(pairwise(changes.tolist()), key=lambda pair: pair[0] - pair[1]):
            middle = a + (b - a) * (low + high) / 2
            signs = middle @ pulls
            risks = costs @ middle
            t = int((signs > 0).sum())
            if high - low > _NOISE and signs.all() and risks[t] > risks.min() + _NOISE * np.ptp(risks):
                p = between(*ends, _simple_fraction(low, high))
                if any(p in area for area in question.areas):
                    yield p, t
                    break


def _edges(question: Question) -> Iterator[tuple[Vector, Vector]]:
    """From the first label to the last, and from each to the next."""
    n = question.loss.n_labels
    for y, z in [(0, n - 1), *pairwise(range(n))]:
        yield Affine.variable(y).dense(n), Affine.variable(z).dense(n)


def _simple_fraction(low: float, high: float) -> Fraction:
    """In the middle half of the interval."""
    middle = Fraction((low + high) / 2)
    candidates = (middle.limit_denominator(2**bits) for bits in range(1, 64))
    return next(x for x in candidates if abs(x - middle) <= (high - low) / 4)
