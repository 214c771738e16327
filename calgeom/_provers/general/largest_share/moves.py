"""Moves from a tie between the two largest shares, for the kernel's bound on a link that takes the largest share."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise

import numpy as np

from calgeom._expression.floating import Floats
from calgeom._kernel.calculus.terms import Term
from calgeom._kernel.largest_share.moves import (
    FACTORS,
    HALF,
    MARKS,
    Shape,
    costs_of_sparing,
    curvature,
    extremes,
    on_marked_cell,
    steepness,
)
from calgeom._model.certificate import Json
from calgeom._provers.bounds.rounding import NoBound
from calgeom._support.budget import report, step

_MARKS = np.array(MARKS, dtype=float)
_FACTORS = np.array(FACTORS, dtype=float)
_LEAST_KEPT = 1 / 60  # of the share that was the largest
_LOCAL_RISES = np.geomspace(0.003, 0.45, 24)
_RISES = 96
_ROOM = 1.02  # c² is this much above the largest ratio, so that each line serves for an interval
_HALVINGS = 20
_INSIDE = 0.9999  # so that rounding keeps a move within its limits


class _Remainders:
    """Of one function, for the shares x from low to high."""

    def __init__(self, f: Term, low: float, high: float, farthest: float) -> None:
        self._curvature = curvature(f)
        self._low = low
        self._high = high
        self._rising = self._pieces(farthest)
        self._falling = self._pieces(_LEAST_KEPT)
        self._local_rising = [self._largest(1, 1 + r) * r**2 / 2 for r in _LOCAL_RISES]
        self._local_falling = [self._largest(1 - r, 1) * (r / (1 - r)) ** 2 / 2 for r in _LOCAL_RISES]

    def _largest(self, a: float, b: float) -> float:
        if not self._curvature:
            return 0
        cells = range(bisect_right(_MARKS, self._low * min(a, b)) - 1, bisect_left(_MARKS, self._high * max(a, b)))
        return max(float(on_marked_cell(self._curvature, i)[1]) for i in cells)

    def _pieces(self, farthest: float) -> Floats:
        """The start and the end of each, and the largest curvature on it."""
        inner = _FACTORS[(min(farthest, 1) < _FACTORS) & (max(farthest, 1) > _FACTORS)]
        steps = [1, *(inner if farthest > 1 else inner[::-1]), farthest]
        return np.array([(a, b, self._largest(a, b)) for a, b in pairwise(steps)]).T

    def at(self, ends: Floats, is_rising: bool) -> Floats:
        """The first ends are those of the local moves."""
        a, last, largest = self._rising if is_rising else self._falling
        b = np.clip(ends[:, None], np.minimum(a, last), np.maximum(a, last))
        logs = 2 * (b - a) / (b + a) if is_rising else (b / a - a / b) / 2
        found: Floats = np.where(a == b, 0, largest * (ends[:, None] * (1 / a - 1 / b) - logs)).sum(axis=1)
        found[: len(_LOCAL_RISES)] = self._local_rising if is_rising else self._local_falling
        return found


class _Cell:
    """The kernel's lines in floats, for the shares x between two of its marks, and for a grid of moves."""

    def __init__(self, shape: Shape, first: int, last: int, second: float) -> None:
        step()
        self.first = first
        self.last = last
        self._a, self._b = (1 / second + 1) / 2, (1 / second - 1) / 2  # the mass is 1/(a - b·ε)
        most = (_MARKS[-1] / _MARKS[last] - 1) * _INSIDE if MARKS[last] < HALF else 1 - _LEAST_KEPT
        self.rises = np.append(_LOCAL_RISES, np.geomspace(_LOCAL_RISES[0], most, _RISES))
        self.is_local = np.arange(len(self.rises)) < len(_LOCAL_RISES)
        self.spares, self.slopes, self.offsets = self._lines(shape, MARKS[first], MARKS[last])

        # The largest ε²/regret. Below the gap of the smallest local move, only that move's ratio counts.
        local = 4 * self.offsets[0] / self.slopes[0] ** 2 if self.slopes[0] > 0 else np.inf
        gaps = np.geomspace(np.clip(local * self.slopes[0], 1e-9, 1), 1, 200)
        regrets = (np.outer(gaps, self.slopes) - self.offsets)[:, ~self.is_local].max(axis=1)
        masses = 1 / (self._a - self._b * gaps)
        self.ratio = max(local * masses[0], np.where(regrets > 0, masses * gaps**2 / regrets, np.inf).max())

    def _lines(self, shape: Shape, low: Fraction, high: Fraction) -> tuple[Floats, Floats, Floats]:
        """For each rise, the spare that makes the two terms of the maximum equal, with its slope and offset."""
        rises = self.rises
        phi = float(extremes(steepness(shape.f), low, high)[0])
        of_f, of_g = (_Remainders(x, float(low), float(high), 1 + rises.max()) for x in shape)
        a = of_f.at(1 + rises, is_rising=True)
        steepest, per_unit = map(float, costs_of_sparing(shape, low, high))
        others = float((1 - 2 * high) / high) if np.isfinite(steepest + per_unit) else 0

        def terms(spares: Floats) -> tuple[Floats, Floats]:
            b = of_f.at(1 - rises + spares, is_rising=False)
            c = np.where(spares < others * _INSIDE, -steepest * np.log1p(-spares / (others or 1)), np.inf)
            return (a + b - phi * spares) / 2, np.where(spares > 0, c, 0)

        spares = np.maximum(rises - 1 + _LEAST_KEPT, 0)
        most = rises * _INSIDE
        for _ in range(_HALVINGS):
            middle = (spares + most) / 2
            is_small = np.greater(*terms(middle))
            spares = np.where(is_small, middle, spares)
            most = np.where(is_small, most, middle)
        weighted = np.maximum(*terms(spares))
        g = of_g.at(1 + rises, is_rising=True) + of_g.at(1 - rises + spares, is_rising=False)
        offsets = weighted + g + np.where(spares > 0, per_unit * spares * float(high), 0)
        slopes = phi * rises - a + np.where(self.is_local, 0, weighted)
        is_finite = np.isfinite(slopes + offsets)
        return spares, np.where(is_finite, slopes, 0), np.where(is_finite, offsets, np.inf)

    def moves(self, square: float) -> list[Json] | None:
        """From ε = 0 up, each time the move that stays above the parabola the longest."""
        leading = 1 / square + self.slopes * self._b  # of ε²/c² - (slope·ε - offset)·(a - b·ε)
        middles = (self.slopes * self._a + self.offsets * self._b) / leading / 2
        radii = np.sqrt(middles**2 - self.offsets * self._a / leading)  # not a number if the line is never above
        usable = self.is_local
        level = 0.0
        moves = []
        while level < 1:
            ends = np.where(usable & (self.slopes > 0) & (radii > 0), middles + 0.999 * radii, 0)
            i = ends.argmax()
            if not ends[i] > level:
                return None
            level = min(ends[i], 1)
            numbers = {"rise": self.rises[i], "spare": self.spares[i], "end": level}
            moves.append({name: str(Fraction(f"{x:.6e}")) for name, x in numbers.items()})
            usable = ~self.is_local & (middles - 0.999 * radii < level)
        return moves


@lru_cache(maxsize=16)
def moves_from_ties(shape: Shape, n: int, second: float) -> list[Json]:
    """The cell with the largest ratio is halved, until it lies between neighbouring marks."""
    report("bounding the regret where two shares tie")
    first = min(bisect_right(MARKS, Fraction(1, n)), MARKS.index(HALF)) - 1
    if _MARKS[max(first, 0)] * _LEAST_KEPT < _MARKS[0]:
        raise NoBound("the softmax has too many entries")
    with np.errstate(all="ignore"):
        cells = [_Cell(shape, first, MARKS.index(HALF), second)]
        while (worst := max(cells, key=lambda cell: cell.ratio)).last > worst.first + 1:
            middle = (worst.first + worst.last) // 2
            place = cells.index(worst)
            cells[place : place + 1] = [
                _Cell(shape, *ends, second) for ends in pairwise([worst.first, middle, worst.last])
            ][::-1]
        for square in worst.ratio * _ROOM * 1.01 ** np.arange(30):
            found = [cell.moves(square) for cell in cells]
            if all(found):
                return [{"from": str(MARKS[cell.first]), "moves": own} for cell, own in zip(cells, found, strict=True)]
    raise NoBound("the slope of a loss is not shown to stay away from 0 where two softmax values tie")
