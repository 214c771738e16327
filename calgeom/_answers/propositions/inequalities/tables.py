"""A lower bound on a function of one or two variables, by a table of boxes that a reader can check with a calculator.

On each box the function is bounded term by term. Where that loses too much, the mean value theorem first fixes a
variable: at an end if its derivative has a sign, and otherwise in the middle.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import permutations
from itertools import product as cartesian_product
from math import inf
from typing import NamedTuple

from calgeom._answers.propositions.document import MOST_ROWS, Block, Continuation, Table
from calgeom._answers.propositions.formulas.algebra import ONE, Formula, total
from calgeom._answers.propositions.formulas.calculus import derivative
from calgeom._answers.propositions.formulas.typesetting import latex
from calgeom._answers.propositions.inequalities.blocks import display
from calgeom._answers.propositions.inequalities.extents import Extents
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.inequalities.rewriting import plainest
from calgeom._answers.propositions.inequalities.termwise import Ranges, decimal_below, summands
from calgeom._answers.propositions.notation import decimal
from calgeom._kernel.calculus.ranges import BOUNDED, NONNEGATIVE, Range, between, point
from calgeom._provers.general.inequalities import middle
from calgeom._support.budget import poll

_MOST_BOXES = 3 * MOST_ROWS  # before those that are side by side are joined
Box = tuple[Range, ...]


class Row(NamedTuple):
    box: Box
    slopes: tuple[Range | None, ...]
    """For each variable that is fixed, the range of the derivative once the earlier ones are."""
    least: Fraction | float


class Tabulation:
    """The sides of the region are closed intervals."""

    def __init__(self, x: Formula, region: Region, level: Fraction) -> None:
        self.x = x
        self.region = region
        self.level = level
        self.variables = list(region.sides)
        self.slopes = [_in_plain_terms(derivative(x, {z: ONE}), region) for z in self.variables]
        self._range = cache(self._new_range)

    def _new_range(self, x: Formula, box: Box) -> Range:
        region = Region(dict(zip(self.variables, box, strict=True)))
        termwise = Ranges(region, {z.formula: side for z, side in region.sides.items()})  # with no side rounded
        found = termwise(x)
        is_enough = found.low >= BOUNDED if x == self.x else found.is_bounded
        return found if is_enough else Extents(region, termwise).of(x)

    def _row(self, box: Box, fixed: Sequence[bool]) -> Row | None:
        sides = list(box)
        slopes: list[Range | None] = [None] * len(box)
        cost = Fraction(0)
        for i in (i for i, is_fixed in enumerate(fixed) if is_fixed):
            slope = self._range(self.slopes[i], tuple(sides))
            low, high = box[i].low.value, box[i].high
            if slope.low >= NONNEGATIVE and low > -inf:
                slopes[i], sides[i] = Range(NONNEGATIVE), point(low)
            elif slope.negated >= NONNEGATIVE and high < inf:
                slopes[i], sides[i] = -Range(NONNEGATIVE), point(high)
            elif min(slope).value > -inf and high - low < inf:
                size = -decimal_below(Fraction(min(slope).value), 2)
                slopes[i], sides[i] = between(-size, size), point(Fraction(low + high, 2))
                cost += size * Fraction(high - low, 2)
            else:
                return None
        return Row(box, tuple(slopes), self._range(self.x, tuple(sides)).low.value - cost)

    def _best_row(self, box: Box) -> Row:
        """The simplest that reaches the level, or else the one that comes nearest."""
        poll()
        rows = []
        for fixed in cartesian_product((False, True), repeat=len(box)):
            if row := self._row(box, fixed):
                rows.append(row)
                if row.least >= self.level:
                    break
        return max(rows, key=lambda row: row.least)

    def _halves(self, box: Box) -> Iterator[list[Row]]:
        for i, side in enumerate(box):
            halves = (between(side.low.value, middle(side)), between(middle(side), side.high))
            yield [self._best_row((*box[:i], half, *box[i + 1 :])) for half in halves]

    def _progress(self, halves: list[Row]) -> tuple[int, Fraction | float]:
        reached = [min(row.least, self.level) for row in halves]
        return reached.count(self.level), -inf if -inf in reached else sum(reached)

    def rows(self, boxes: Sequence[Box] = ()) -> list[Row] | None:
        """For these parts of the region, or for all of it. None if they would not fit on a page."""
        done: list[Row] = []
        waiting = list(map(self._best_row, boxes or [tuple(self.region.sides.values())]))
        while waiting and len(done) + len(waiting) <= _MOST_BOXES:
            row = waiting.pop(0)
            if row.least >= self.level:
                done.append(row)
            elif self._range(self.x, tuple(point(middle(side)) for side in row.box)).high < self.level:
                return None  # the box may be larger than the set on which the bound holds
            else:
                waiting += max(self._halves(row.box), key=self._progress)
        if waiting:
            return None
        done = self._joined(done)
        return sorted(done, key=lambda row: [side.low for side in row.box]) if len(done) <= MOST_ROWS else None

    def _joined(self, rows: list[Row]) -> list[Row]:
        """Two boxes that make up one are replaced by it, if that is still enough."""
        tried = set()
        while True:
            unions = ((a, b, box) for a, b in permutations(rows, 2) if (box := _union(a.box, b.box)))
            for a, b, box in unions:
                if box not in tried and (row := self._best_row(box)).least >= self.level:
                    rows = [row, *(other for other in rows if other not in (a, b))]
                    break
                tried.add(box)
            else:
                return rows

    def blocks(self, rows: Sequence[Row], f: str = "f", is_explained: bool = False) -> list[Block]:
        names = [z.name for z in self.variables]
        used = [i for i in range(len(names)) if any(row.slopes[i] for row in rows)]
        partials = [rf"\partial {f} / \partial {name}" for name in names]
        lines = [f"{f} = {latex(self.x)}", *(f"{partials[i]} = {latex(self.slopes[i])}" for i in used)]
        words = "On each box in the table, the bounds follow from those on each term."
        if used:
            order = ", from left to right" * (len(used) > 1)
            words += (
                f" Where a derivative is bounded, its variable is then fixed{order}. A sign puts it at the end where "
                "the function is least. A bound on the size puts it in the middle, at a cost of that bound times half "
                "the width."
            )
        header = [*names, *(partials[i] for i in used), rf"{f} \ge"]
        cells = [
            [*map(_interval, row.box), *(_slope_text(row.slopes[i]) for i in used), self._least_text(row)]
            for row in rows
        ]
        table = Table([f"${name}$" for name in header], [[cell and f"${cell}$" for cell in own] for own in cells])
        return [display(lines), Continuation("Likewise:" if is_explained else words), table]

    def _least_text(self, row: Row) -> str:
        shown = (decimal_below(Fraction(row.least), digits) for digits in range(3, 15))
        return decimal(next((x for x in shown if x >= self.level), self.level), 15)


def _in_plain_terms(x: Formula, region: Region) -> Formula:
    return total(plainest(term, region) for term in summands(x))


def _union(a: Box, b: Box) -> Box | None:
    """If b lies beside a, along one variable."""
    differing = [i for i in range(len(a)) if a[i] != b[i]]
    if len(differing) != 1 or a[differing[0]].high != b[differing[0]].low.value:
        return None
    return tuple(between(first.low.value, second.high) for first, second in zip(a, b, strict=True))


def _interval(side: Range) -> str:
    low = r"(-\infty" if side.low.value == -inf else f"[{side.low.value}"
    high = r"\infty)" if side.high == inf else f"{side.high}]"
    return f"{low}, {high}"


def _slope_text(slope: Range | None) -> str:
    if slope is None:
        return ""
    if slope.has_sign:
        return r"\ge 0" if slope.low >= NONNEGATIVE else r"\le 0"
    return rf"\pm {decimal(slope.high)}"
