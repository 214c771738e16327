"""What the kernel needs to bound a line's variance function: its largest value, or cells on which to enclose it."""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from math import inf

import numpy as np

from calgeom._exact.numbers import ZERO
from calgeom._expression.floating import Floats
from calgeom._kernel.calculus.terms import NAMED, Atom, Kind, Term
from calgeom._kernel.errors import Invalid
from calgeom._kernel.recovery.chart import LINE, SHARE, variable_of
from calgeom._kernel.recovery.estimates import line_term
from calgeom._kernel.recovery.slopes import slope
from calgeom._kernel.recovery.variances import TOO_FLAT, inner_cell, require_steepest, require_variance, variance_term
from calgeom._kernel.regret.divergences import GRID, Tabulated
from calgeom._model.certificate import Json, vector_json
from calgeom._provers.bounds.rounding import NoBound, decimal_above
from calgeom._provers.general.inequalities import Recorder, Unproved
from calgeom._provers.general.recovery.analysis import Analysis, decay_rate
from calgeom._provers.general.recovery.evaluation import ball_value, float_values
from calgeom._support.budget import report, step

_POINTS = np.sinh(np.linspace(-3, 3, 241))
_LEAST_SHARE = 1e-12
_ROOM = Fraction(21, 20)
_FINE = 1.07  # on a cell, the bound on the variance is at most this times its least value
_COARSE = 3.0  # the same, where the estimate is too near an end to matter much
_SETTLED = 0.01  # the cells end where the estimate is this share of the least that matters from its limit
_REACH = 2**12
_MOST_CELLS = 1500
_NARROWEST = Fraction(1, 2**40)
_INSIDE = np.linspace(0.001, 0.999, 7)


def _sample(f: Term) -> Floats:
    return _POINTS if variable_of(f) is LINE else 1 / (1 + np.exp(-_POINTS))


def scores_for(analysis: Analysis, estimates: dict[int, float]) -> Floats | None:
    """Scores with about these estimates, if each estimate can be inverted alone."""
    chart = analysis.chart
    logs = np.zeros(len(chart.variables))  # of the shares; a line stands for itself
    for j, estimate in analysis.estimates.items():
        if chart.is_share(j) and estimate.term != SHARE.term:
            return None
        value = estimates[j] if chart.is_share(j) else np.interp(estimates[j], *_inverse(estimate.term))
        if j not in chart.softmax_of:
            logs[j] = value
            continue
        if not chart.is_share(j):  # the other share of a sigmoid
            logs[chart.softmaxes[chart.softmax_of[j]]] = np.log(max(1 - value, _LEAST_SHARE))
        logs[j] = np.log(max(value, _LEAST_SHARE))
    for shares in chart.softmaxes:
        logs[shares] -= logs[shares[-1]]

    def coordinate(i: int) -> float:
        return float(logs[i] if 0 <= i < chart.dim else ball_value(chart.coordinate(i), 0))

    return np.array([sum(float(c) * coordinate(i) for i, c in score.items()) for score in chart.scores])


@lru_cache(maxsize=16)
def _inverse(q: Term) -> tuple[Floats, Floats]:
    """Rising values of an estimate, and where its variable has them."""
    points = np.sinh(np.linspace(-3.5, 3.5, 4001))
    points = points if variable_of(q) is LINE else 1 / (1 + np.exp(-points))
    values = float_values(q, points)
    rises = np.diff(values) > 0
    kept = np.append(rises, False) | np.append(False, rises)
    return np.maximum.accumulate(values[kept]), points[kept]


def _is_algebraic(a: Atom) -> bool:
    return a.kind in NAMED or (a.kind is not Kind.LOG and all(map(_is_algebraic, a.argument.atoms)))


def proved_variance(f: Term, g: Term, proofs: Json) -> str | None:
    """The largest value of the variance function if that is a simple fraction, and otherwise a little more."""
    if not all(map(_is_algebraic, variance_term(f, g).atoms)):  # the search would be long, and would seldom succeed
        return None
    values = float_values(variance_term(f, g), _sample(f))
    largest = float(np.where(np.isfinite(values), values, 0).max())
    if not 1e-100 < largest < 1e100:
        return None
    simple = Fraction(largest).limit_denominator(1000)
    candidates = [simple] if abs(simple - largest) < 1e-9 * largest else []
    for variance in [*candidates, decimal_above(Fraction(largest) * _ROOM, 2)]:
        recorder = Recorder()
        try:
            require_variance(f, g, variance, recorder)
        except (Unproved, Invalid):
            continue
        proofs |= recorder.proofs
        return str(variance)
    return None


def steepest_entry(f: Term, g: Term, proofs: Json) -> Json:
    """A little more than the largest ratio of the variance function to the estimate, if that is proved."""
    estimates = float_values(line_term(f, g), _sample(f))
    usable = estimates > 1e-9
    largest = float(np.nanmax(float_values(variance_term(f, g), _sample(f))[usable] / estimates[usable], initial=0))
    if not 1e-100 < largest < 1e100:
        return {}
    steepest = decimal_above(Fraction(largest) * _ROOM, 3)
    recorder = Recorder()
    try:
        require_steepest(f, g, steepest, recorder)
    except (Unproved, Invalid):
        return {}
    return {"steepest": str(steepest), "signs": proofs | recorder.proofs}


def sampled_divergence(f: Term, g: Term) -> Tabulated | None:
    """A table from values in floats. It proves nothing, but shows whether a proved one is worth its cost."""
    estimates = float_values(line_term(f, g), _sample(f))
    variances = float_values(variance_term(f, g), _sample(f))
    usable = (variances > 1e-100) & (variances < 1e100) & (estimates > 1e-6) & (estimates < 1 - 1e-6)
    estimates, places = np.unique(estimates[usable], return_index=True)
    if len(estimates) < 2:
        return None
    marks = [0, *(int(q * GRID) for q in ((estimates[1:] + estimates[:-1]) / 2).tolist()), GRID]
    return Tabulated(marks, list(map(Fraction, variances[usable][places].tolist())))


@lru_cache(maxsize=16)
def cells(f: Term, g: Term, least: float) -> Json:
    """Cells that are fine wherever the estimate is at least `least` from its limits. They are halved until then."""
    report("enclosing the curvature of the risk")
    variable = variable_of(f)
    q = line_term(f, g)
    v = variance_term(f, g)
    limits = np.array([float(ball_value(q, _far(variable, side))) for side in (-1, 1)])
    peak = np.nanmax(float_values(v, _sample(f)))
    if not np.isfinite(limits).all():  # the cells would never end
        raise NoBound("an estimate of p grows exponentially with its score")
    low, high = (_where_settled(q, variable, side, least * _SETTLED) for side in (-1, 1))

    def fine(waiting: list[tuple[Fraction, Fraction]]) -> list[bool]:
        """Floats rule out most cells at once. The kernel's enclosure decides the rest."""
        starts, ends = np.array(waiting, dtype=float).T
        points = starts[:, None] + (ends - starts)[:, None] * _INSIDE
        estimates = float_values(q, points.ravel()).reshape(points.shape)
        variances = float_values(v, points.ravel()).reshape(points.shape)
        matters = np.abs(estimates[..., None] - limits).min(axis=2).max(axis=1) > least
        allowed = np.where(matters, _FINE, _COARSE) * variances.min(axis=1)
        generous = np.maximum(np.where(matters, _FINE, least) * peak, 2 * variances.max(axis=1))
        is_narrow = np.ptp(estimates, axis=1) <= 1e-4 * least  # so few estimates cannot spoil much
        allowed = np.where(is_narrow, np.maximum(allowed, generous), allowed)
        found = []
        for (a, b), seen, most in zip(waiting, variances.max(axis=1).tolist(), allowed.tolist(), strict=True):
            step()
            if b - a <= _NARROWEST:
                found.append(inner_cell(f, g, a, b).variance < inf)
            else:
                found.append(not seen > most and inner_cell(f, g, a, b).variance <= most)
        return found

    starts = range(low, high + 1, 1 + (high - low) // 64)
    edges = [_place(variable, x) for x in dict.fromkeys([*starts, high])]
    waiting = list(pairwise(edges))
    while waiting:
        coarse = [cell for cell, is_fine in zip(waiting, fine(waiting), strict=True) if not is_fine]
        edges += [(a + b) / 2 for a, b in coarse]
        if len(edges) > _MOST_CELLS:
            raise NoBound(TOO_FLAT)
        waiting = [half for a, b in coarse for half in ((a, (a + b) / 2), ((a + b) / 2, b))]
    edges.sort()
    gap = slope(g) - slope(f)
    rates = [decay_rate(gap, variable, side) or ZERO for side in (-1, 1)]
    return {"cells": vector_json(edges), "rates": vector_json(rates)}


def _place(variable: Atom, x: int) -> Fraction:
    """x itself on a line, and otherwise a share whose logit is about x·ln 2."""
    if variable is LINE:
        return Fraction(x)
    return Fraction(1, 2) ** (1 - x) if x < 0 else 1 - Fraction(1, 2) ** (1 + x)


def _far(variable: Atom, side: int) -> Fraction:
    return _place(variable, side * (_REACH if variable is LINE else 512))


def _where_settled(q: Term, variable: Atom, side: int, near: float) -> int:
    """Roughly from where on the estimate is near its limit."""
    reach = _REACH if variable is LINE else 40
    limit = ball_value(q, _far(variable, side))
    inner = -side * reach
    outer = side * reach
    while abs(outer - inner) > 1:
        middle = (inner + outer) // 2
        if abs(ball_value(q, _place(variable, middle)) - limit) < near:
            outer = middle
        else:
            inner = middle
    return outer
