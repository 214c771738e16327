"""Multipliers that narrow a pair's gap, for the kernel's `kearns_saul`. Each takes a small linear program.

Among many pairs, few are near the worst. This settles the others at a small share of what their lines would cost.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from math import inf

import highspy
import numpy as np

from calgeom._expression.floating import Floats
from calgeom._kernel.regret.kearns_saul import Gaps
from calgeom._kernel.regret.pairs import Pair
from calgeom._model.certificate import Json
from calgeom._provers.bounds.effort import Effort
from calgeom._provers.bounds.rounding import decimal_above
from calgeom._support.budget import report

_OPTIONS = {"output_flag": False, "presolve": "off", "simplex_strategy": 4}  # new costs keep a basis feasible
_HALVINGS = 20
_LEAST_SLACK = 0.001
_MARGIN = 0.995  # of the a that would just do, so that it can be rounded up


class Narrowing:
    """The floats measure the scores in units of their largest coefficient."""

    def __init__(self, gaps: Gaps, effort: Effort) -> None:
        self.gaps = gaps
        self._effort = effort
        self._unit = max(c for score in gaps.scores for c in score.values())
        self._table = np.array([[score.get(j, 0) / self._unit for j in gaps.numbers] for score in gaps.scores])
        self._work = 400 + self._table.size / 5
        self._piece = -1
        self._highs = highspy.Highs()
        for option, value in _OPTIONS.items():
            self._highs.setOptionValue(option, value)

    def settle_most(
        self, pairs: Sequence[Pair], square: Fraction
    ) -> tuple[list[tuple[Pair, Json]], list[tuple[Fraction, Pair]]]:
        """Those for which this c² is proved, and the others by their estimates, the largest first."""
        self._effort.expect(len(pairs) * self._work)
        settled = []
        others = []
        for done, pair in enumerate(sorted(pairs, key=lambda pair: pair.piece)):  # a piece keeps its program
            report(f"sharpening the regret bound: pair {done + 1} of {len(pairs)}")
            found = self.settle(pair, square)
            if isinstance(found, dict):
                settled.append((pair, found))
            else:
                others.append((found, pair))
        return settled, sorted(others, key=lambda entry: -entry[0])

    def settle(self, pair: Pair, square: Fraction) -> Json | Fraction:
        """An entry that proves this c², which is empty if none is needed. Failing that, about the c² that one could."""
        first: Fraction = self.gaps.squared_constant(pair)
        if first <= square:
            return {}
        (rival,) = pair.multipliers
        gap = self._table[rival] - self._table[pair.piece]
        found = self._narrowed(pair, gap, 0.0, {}, square)
        if isinstance(found, dict):
            return found
        if (largest := self._maximise(pair.piece, gap)) is not None:
            shares, weights = largest
            if (slack := -shares @ gap) > _LEAST_SLACK * gap.max():
                rows = {str(i): _short(Fraction(weights[i]), 6) for i in np.flatnonzero(weights > 1e-9)}
                found = self._narrowed(pair, gap, slack, {"slack": rows}, square)
        return found if isinstance(found, dict) else min(found, first)

    def _narrowed(self, pair: Pair, gap: Floats, slack: float, entry: Json, square: Fraction) -> Json | Fraction:
        """As `settle`, where the entry shows that the mean of the gap is at most -slack."""
        raised = gap + slack
        b = raised.max()
        scale = self.gaps.factor * self._unit**2 * Fraction(gap.max() / b) ** 2
        a = _MARGIN * _lower_end(b, float(square / scale))
        found = self._maximise(pair.piece, (raised + a) ** 2)
        if found is None:
            return Fraction(self.gaps.squared_constant(pair))
        shares, weights = found
        needed = (shares @ raised**2) / (b - 2 * shares @ raised)  # the least a that will do for this distribution
        if needed > a:
            return scale * Fraction(_of_two_values(needed, b))
        in_costs = Fraction(self._unit, self.gaps.denominator)
        for digits in (2, 3, 6):
            rows = {str(i): _short(in_costs * Fraction(weights[i]), digits) for i in np.flatnonzero(weights > 1e-9)}
            entry = entry | {"a": _short(in_costs * Fraction(a), digits + 1), "rows": rows}
            if self.gaps.squared_constant(pair, entry) <= square:
                return entry
        return square

    def _maximise(self, piece: int, values: Floats) -> tuple[Floats, Floats] | None:
        """The distribution with the largest mean of these values where this score is the largest, and its dual."""
        self._effort.spend(self._work)
        highs = self._highs
        count = self._table.shape[1]
        if piece != self._piece:
            self._piece = piece
            matrix = np.vstack([np.ones(count), self._table[piece] - self._table])
            rows, columns = np.nonzero(matrix)
            starts = np.searchsorted(rows, np.arange(len(matrix))).astype(np.int32)
            lower = np.append(1.0, np.zeros(len(self._table)))
            upper = np.append(1.0, np.full(len(self._table), inf))
            highs.clearModel()
            highs.addVars(count, np.zeros(count), np.full(count, inf))
            highs.addRows(len(matrix), lower, upper, len(rows), starts, columns.astype(np.int32), matrix[rows, columns])
        highs.changeColsCost(count, np.arange(count, dtype=np.int32), -values)
        highs.run()
        if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            return None
        solution = highs.getSolution()
        return np.array(solution.col_value), np.array(solution.row_dual[1:])


def _of_two_values(a: float, b: float) -> float:
    return 2 * a * b if a >= b * (1 - 1e-9) else (b * b - a * a) / float(np.log(b / a))


def _lower_end(b: float, square: float) -> float:
    """About the largest a with which the two values have this c²."""
    low = 0.0
    high = square / (2 * b)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if _of_two_values(middle, b) <= square else (low, middle)
    return low


def _short(x: Fraction, digits: int) -> str:
    return str(decimal_above(x, digits))
