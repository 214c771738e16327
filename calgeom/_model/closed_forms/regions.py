"""A link as a list of its regions, each with no more inequalities than it needs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

from calgeom._exact.affine import Affine
from calgeom._geometry.cover import Piece, Region
from calgeom._model.enclosures import Signs
from calgeom._model.formula import OTHERWISE, Case, Formula, Notation

FEW = 12  # this many regions, or rows in a region, can be read as a list


def regions_of(scores: Sequence[Affine], outcomes: Sequence[int]) -> list[tuple[int, list[Affine]]]:
    """Where each score is the largest."""
    return [(t, [own - rival for rival in scores if rival != own]) for t, own in zip(outcomes, scores, strict=True)]


def scores_behind(regions: Sequence[tuple[int, Region]]) -> list[Affine] | None:
    """If each region lists the leads of its own score over all the others, in order: those scores."""
    if len(regions) < 2 or any(len(rows) != len(regions) - 1 for _, rows in regions):
        return None
    scores = [Affine(), *(-row for row in regions[0][1])]
    for own, (_, rows) in zip(scores, regions, strict=True):
        if {row.unit() for row in rows} != {(own - rival).unit() for rival in scores if rival != own}:
            return None
    common = {
        i: commonest([score.terms.get(i, Fraction(0)) for score in scores])
        for i in {i for s in scores for i in s.terms}
    }
    return [score - Affine(common) for score in scores]


def commonest(values: Sequence[Fraction]) -> Fraction:
    return max(sorted(set(values)), key=values.count)


def listed(notation: Notation, regions: Sequence[tuple[int, Sequence[Affine]]], otherwise: int | None) -> Formula:
    if notation.dim == 1 and not notation.nodes:
        regions = joined_intervals(regions)
    cases = []
    for t, rows in regions:
        if len(regions) > 3 * FEW:
            cases.append(Case(notation.column(t), notation.conjunction(rows)))
            continue
        own, simpler = notation.simplified(rows)
        if (needed := irredundant(own, simpler)) is not None:
            cases.append(Case(notation.column(t), own.conjunction(needed)))
    if otherwise is not None:
        cases.append(Case(notation.column(otherwise), OTHERWISE if cases else ""))
    return Formula(cases, is_listed=True)


def joined_intervals(regions: Sequence[tuple[int, Sequence[Affine]]]) -> Sequence[tuple[int, Sequence[Affine]]]:
    """For one score: from left to right, with like neighbours joined. Regions that overlap are left as they are."""
    intervals = []
    for t, rows in regions:
        if not all(row.terms for row in rows):
            return regions
        low = max((-row.constant / row.terms[0] for row in rows if row.terms[0] > 0), default=-math.inf)
        high = min((-row.constant / row.terms[0] for row in rows if row.terms[0] < 0), default=math.inf)
        if low <= high:
            intervals.append((low, high, t))
    joined: list[tuple[Fraction | float, Fraction | float, int]] = []
    for low, high, t in sorted(intervals):
        if joined and low < joined[-1][1]:
            return regions
        if joined and (low, t) == joined[-1][1:]:
            low = joined.pop()[0]
        joined.append((low, high, t))
    u = Affine.variable(0)
    return [
        (t, [(u - end) * sign for end, sign in ((low, 1), (high, -1)) if isinstance(end, Fraction)])
        for low, high, t in joined
    ]


def irredundant(notation: Notation, rows: Sequence[Affine]) -> list[Affine] | None:
    """The rows that the others do not imply, or None if they cannot all hold."""
    kept = list(dict.fromkeys(notation.unit(row) for row in rows if row.terms or row.constant < 0))
    if len(kept) > FEW:
        return kept
    size = notation.dim + len(notation.nodes)  # the linear programs take the nodes for free coordinates
    if Piece(tuple(kept)).point(size) is None:
        return None
    for row in list(kept):
        others = tuple(other for other in kept if other != row)
        is_weaker = any(_is_nonnegative_constant(notation, row - other) for other in others)
        if is_weaker or Piece(others, (-row,)).point(size) is None:
            kept.remove(row)
    return kept


def _is_nonnegative_constant(notation: Notation, row: Affine) -> bool:
    origin = (Fraction(0),) * notation.dim
    return not notation.varying(row).terms and Signs(notation.nodes, origin).of(row) in (0, 1)
