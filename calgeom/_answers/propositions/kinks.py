"""The least value of a piecewise-linear risk that is a sum of functions of one linear function each, convex or not."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import combinations, pairwise

from calgeom._answers.propositions.formulas.algebra import ONE, ZERO, Formula, Kind, Unwritable, numeral, total
from calgeom._answers.propositions.formulas.calculus import substituted
from calgeom._answers.propositions.formulas.losses import score
from calgeom._exact.affine import Affine
from calgeom._exact.lp import LinearProgram


def least_by_direction(risk: Formula, dim: int, rows: Sequence[Affine]) -> dict[Affine, Fraction]:
    """For each linear function that some terms depend on, their least sum where the rows hold.

    Raises `Unwritable` if a term depends on two, or a sum is unbounded.
    """
    linear = linear_part(risk)
    groups: dict[Affine, Formula] = {}
    parts = [Formula({m: c}) for m, c in risk.terms.items() if any(factor.args for factor, _ in m)]
    for part in [*parts, total(score(str(i)).formula.scaled(c) for i, c in linear.terms.items())]:
        directions = _directions(part)
        if len(directions) > 1:
            raise Unwritable
        for w in directions:
            groups[w] = groups.get(w, ZERO) + part
    program = LinearProgram(dim, rows)
    return {w: _least(groups[w], w, program) for w in sorted(groups, key=lambda w: sorted(w.terms.items()))}


def linear_part(x: Formula) -> Affine:
    scores = [(factor, c) for m, c in x.terms.items() for factor, e in m if not factor.args and e == ONE]
    return Affine({int(factor.labels[0]): c for factor, c in scores})


def _directions(x: Formula) -> set[Affine]:
    """The linear functions in x, at any depth, each scaled to start with the coefficient 1."""
    linear = [linear_part(z) for z in [x, *(arg for factor in x.factors for arg in factor.args)]]
    return {w * (1 / w.terms[min(w.terms)]) for w in linear if w.terms}


def _least(x: Formula, w: Affine, program: LinearProgram) -> Fraction:
    def value(z: Formula, at: Fraction) -> Fraction:
        point = {score(str(i)): numeral(at if i == min(w.terms) else 0) for i in w.terms}
        found = substituted(z, point).rational
        if found is None:
            raise Unwritable
        return found

    lowest, highest = program.minimise(w), program.minimise(-w)
    points = _kinks(x, value)
    if lowest.optimal:
        points = [lowest.value, *(at for at in points if at > lowest.value)]
    if highest.optimal:
        points = [*(at for at in points if at < -highest.value), -highest.value]
    for end, outward, solution in ((points[0], -1, lowest), (points[-1], 1, highest)):
        if not solution.optimal and value(x, end + outward) < value(x, end):
            raise Unwritable
    return min(value(x, at) for at in points)


def _kinks(x: Formula, value: Callable[[Formula, Fraction], Fraction]) -> list[Fraction]:
    """Sorted points, between and beyond which x is affine. The inner maxima are taken first."""
    points = {Fraction(0)}
    for factor in sorted(x.factors, key=lambda factor: factor.formula.size):
        if factor.kind is Kind.TOP:
            raise Unwritable
        for first, second in combinations(factor.args, 2):
            known = sorted(points)
            for a, b in pairwise([known[0] - 1, *known, known[-1] + 1]):
                here, there = value(first - second, a), value(first - second, b)
                if here != there:
                    points.add(a + (b - a) * here / (here - there))
    return sorted(points)
