"""Lines below one pair's calibration function, from the largest gap ε down, until a local line takes the rest.

The floats here measure ε in units of its largest value.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from calgeom._exact.affine import Affine
from calgeom._exact.lp import LinearProgram
from calgeom._expression.floating import Floats
from calgeom._kernel.affine import combine, linear, times
from calgeom._kernel.claim import Target
from calgeom._kernel.errors import Invalid
from calgeom._kernel.regret.divergences import Tabulated
from calgeom._kernel.regret.pairs import Pair
from calgeom._kernel.regret.tilts import Region, line_offset, region_of
from calgeom._model.certificate import Json, sparse_json
from calgeom._model.regret_ratio import Worst
from calgeom._provers.bounds.effort import Effort
from calgeom._provers.bounds.relaxation import FloatMeans, FloatRows, Program, Proposal, Relaxation, dense, size
from calgeom._provers.bounds.rounding import decimal_above
from calgeom._support.budget import step

_FEW_LINES = 3
_MANY_LINES = 8
_WORTH_OF_A_LINE = 0.005  # past that many, c² may rise by this share for each line, if that ends the search
_MOST_TRIES = 80
_MOST_SPLITS = 60  # for each pair
_SPREAD = 1.04  # a relaxed ratio that is within this factor of an attained one is not worth a split
_SPARSE = 4  # a pair that uses at most one mean in so many is first tried with those alone


@dataclass
class Search:
    """What the pairs share. `square` is the c² so far, which only rises."""

    target: Target
    means: FloatMeans
    effort: Effort
    room: float
    """c² is this much above the largest ratio, so that each line serves for an interval."""
    square: Fraction = Fraction(0)
    worst: dict[str, Worst] = field(default_factory=dict)
    pieces: dict[tuple[int, int], _Piece] = field(default_factory=dict)

    @property
    def attained(self) -> Fraction:
        return max((each.ratio for each in self.worst.values()), default=Fraction(0))

    def lines_for(self, pair: Pair) -> PairLines:
        if (pair.piece, pair.area) not in self.pieces:
            self.pieces[pair.piece, pair.area] = _Piece(self, pair)
        return PairLines(self, self.pieces[pair.piece, pair.area], pair)


class _Part(NamedTuple):
    """Some of a piece's region."""

    region: Region
    relaxation: Relaxation


class _Piece:
    """The pairs of one piece and one area share their linear programs."""

    def __init__(self, search: Search, pair: Pair) -> None:
        self._means = search.means
        self.region = region_of(search.means.exact, pair)
        search.effort.spend(4 * sum(map(len, self.region.rows)))
        weak, strict = search.target.areas[pair.area]
        self.area = weak + strict
        self.rows = FloatRows(search.means, self.region.rows, self.area)

    def part(self, region: Region, used: Any = None) -> _Part:
        used = np.arange(len(self._means.numbers)) if used is None else used
        return _Part(region, Relaxation(self._means, self.rows, region.spans, used))

    @cached_property
    def whole(self) -> _Part:
        return self.part(self.region)


class PairLines:
    def __init__(self, search: Search, piece: _Piece, pair: Pair) -> None:
        self._search = search
        self._piece = piece
        self._pair = pair
        gap = pair.gap(search.target)
        self._unit = max(gap.values())
        self._gaps = dense([times(1 / self._unit, gap)], range(search.target.n))[0]
        self._slopes = times(1 / self._unit, pair.slopes)
        self._splits = 0

    @property
    def _square(self) -> float:
        return float(self._search.square / self._unit**2)

    def _raise_to(self, square: float | Fraction) -> None:
        self._search.square = max(self._search.square, Fraction(square) * self._unit**2)

    def probe(self, aim: float, guess: Fraction) -> Fraction:
        """A ratio that is attained, or 0. It is sought where the parabola with this c² has the slope for ε = aim."""
        part = self._piece.whole
        found = self._proposal(part, aim, float(guess / self._unit**2))
        return Fraction(0) if found is None else Fraction(self._attained(part, found)) * self._unit**2

    def cover(self, most: Fraction) -> list[Json] | None:
        """The lines. The search's c² rises as far as they need, and they are given up once it reaches `most`."""
        piece = self._piece
        numbers = self._search.means.numbers
        used = {j for i in self._pair.multipliers for j in linear(piece.region.rows[i])}
        if 0 < _SPARSE * len(used) <= len(numbers):
            sparse = piece.part(piece.region, np.flatnonzero(np.isin(numbers, list(used))))
            if (lines := self._cover(sparse, Fraction(1), None)) is not None:
                return lines
        return self._cover(piece.whole, Fraction(1), most)

    def _cover(self, part: _Part, level: Fraction, most: Fraction | None) -> list[Json] | None:
        """For the gaps up to this level. Without a `most`, c² may not rise at all."""
        room = self._search.room
        lines: list[Json] = []
        rows = None
        tightness = 1 / room  # the least offset, over the one at which a line touches the parabola
        for _ in range(_MOST_TRIES):
            step()
            if most is not None and self._search.square >= most:
                return None
            excess = 0 if most is None else _WORTH_OF_A_LINE * max(len(lines) - _MANY_LINES, 0)
            local = self._local_line(part, level, excess, None)
            if local is None and rows is not None and len(lines) >= _FEW_LINES:
                local = self._local_line(part, level, excess, rows)
            if local is not None:
                return [local, *lines]

            # A line with that tightness is above the parabola within the share √(1 - tightness) of its aim.
            square = self._square
            aim = float(level) / (1 + 0.85 * math.sqrt(1 - tightness))
            slope = 2 * aim / square
            found = self._proposal(part, aim, square)
            if found is None:
                return None
            was_hopeful = tightness < 1 / room
            tightness = min(max(found.offset * square / aim**2, 0) + 0.15, 1 / room)
            if (relaxed := self._ratio(found.p, found.regret)) * room > square * 1.005:
                if most is None:
                    return None
                self._raise_to(self._attained(part, found) * room)
                is_spread = relaxed > _SPREAD * float(self._search.attained / self._unit**2)
                if is_spread and relaxed * room > self._square and (split := self._split(part, found, level, most)):
                    return [split, *lines]
                self._raise_to(relaxed * room)
            elif most is not None:
                self._attained(part, found)

            line = self._written(part, found, slope, level)
            start = None
            if level**2 <= self._square * (slope * level - found.offset):
                start = self._start(line, self._offset(part, line, is_local=False))
            if start == 0:
                return [line | {"local": False}, *lines]
            if start is not None:
                lines.insert(0, line)
                level = start
                rows = part.relaxation.all_multipliers(found) / slope
            elif was_hopeful:
                tightness = 1 / room
            elif self._square == square:  # the floats have misled
                if most is None:
                    return None
                self._raise_to(square * 1.02)
        return None

    def _split(self, part: _Part, found: Proposal, level: Fraction, most: Fraction) -> Json | None:
        """Lines for the two halves of the region, at the estimate whose mean gains the most by spreading."""
        self._splits += 1
        if self._splits > _MOST_SPLITS:
            return None
        i = int(part.relaxation.gains_by_spreading(found).argmax())
        j = part.relaxation.numbers[i]
        at = Fraction(f"{found.estimates[i]:.3e}")
        parts = []
        for half in part.region.halves(j, at):
            if (lines := self._cover(self._piece.part(half), level, most)) is None:
                return None
            parts.append(lines)
        return {"split": j, "at": str(at), "parts": parts}

    def _solve(self, program: Program, slope: float, slopes: dict[int, Fraction], allowed: float) -> Proposal | None:
        of = program.of
        tables = sum(isinstance(divergence, Tabulated) for divergence in of.divergences)
        rows = np.count_nonzero(np.count_nonzero(of.rows, axis=1) > 1)  # the others are as cheap as bounds
        self._search.effort.spend(1500 + 10 * program.n + program.count * (100 + 5 * int(rows)) + 500 * tables)
        tilts = -slope * dense([slopes], of.numbers)[0]
        return program.solve(slope * self._gaps, tilts, allowed, (self._search.room - 1) / 7)

    def _proposal(self, part: _Part, aim: float, square: float) -> Proposal | None:
        """For the slope that the parabola has at ε = aim."""
        return self._solve(part.relaxation.lines, 2 * aim / square, self._slopes, aim**2 / square)

    def _ratio(self, p: Floats, regret: float) -> float:
        gap = float(self._gaps @ p)
        return gap**2 / regret if gap > 1e-7 and regret > 0 else 0.0

    def _attained(self, part: _Part, found: Proposal) -> float:
        """The ratio at the solution's p and its mean estimates, which joins the record."""
        ratio = self._ratio(found.p, found.regret + part.relaxation.gains_by_spreading(found).sum())
        exact = Fraction(ratio) * self._unit**2
        known = self._search.worst.get(self._pair.name)
        if exact > (0 if known is None else known.ratio):
            estimates = dict(zip(part.relaxation.numbers, found.estimates.tolist(), strict=True))
            self._search.worst[self._pair.name] = Worst(exact, found.p, self._pair.column, estimates)
        return ratio

    def _local_line(self, part: _Part, level: Fraction, excess: float, rows: Floats | None) -> Json | None:
        """A local line up to the level, for which c² may rise by the share `excess`.

        Its first tilts come from the pair's slopes, or else from about these multipliers on the rows.
        """
        slope = 2 * float(level) / self._square
        slopes = self._slopes
        extra = {}
        if rows is not None:
            first = self._first_multipliers(dict(zip(part.relaxation.row_numbers.tolist(), rows, strict=True)))
            if first is None:
                return None
            on_rows, on_area = (sparse_json({i: w * _short(slope) for i, w in own.items()}) for own in first)
            extra = {"first": {"rows": on_rows, "area": on_area}}
            slopes = combine((w, part.region.rows[i]) for i, w in first[0].items())
        allowed = slope * float(level) - float(level) ** 2 / (self._square * (1 + excess))
        found = self._solve(part.relaxation.local_lines, slope, slopes, allowed)
        if found is None or found.offset > allowed:
            return None
        line = self._written(part, found, slope, level) | extra
        offset = self._offset(part, line, is_local=True)
        if offset is None or not self._is_above(line, offset, level, excess):
            return None
        self._raise_to(level**2 / (_short(slope) * level - offset))
        return line

    def _first_multipliers(self, wanted: dict[int, float]) -> tuple[dict[int, Fraction], dict[int, Fraction]] | None:
        """The nearest multipliers on the rows, with some on the area, whose limits bound the gap at every label.

        The unknowns are those multipliers, and then each one's distance from what is wanted.
        """
        piece = self._piece
        target = self._search.target
        used = [i for i, w in wanted.items() if w > 0 or i in self._pair.multipliers]
        self._search.effort.spend(50 * target.n * len(used))
        functions = [*(self._search.means.exact.limit(piece.region.rows[i]) for i in used), *piece.area]
        gap = self._pair.gap(target)
        rows = [-Affine.of([f.get(y, 0) for f in functions], gap.get(y, 0) / self._unit) for y in range(target.n)]
        for place, i in enumerate(used):
            error = Affine.variable(place) * size(piece.region.rows[i]) - Fraction(f"{wanted[i]:.3e}")
            rows += [Affine.variable(len(functions) + place) + error * sign for sign in (1, -1)]
        count = len(functions) + len(used)
        nearest = LinearProgram(count, rows, nonnegative=range(count)).minimise(
            Affine.of([0] * len(functions) + [1] * len(used))
        )
        if not nearest.optimal:
            return None
        on_area = nearest.point[len(used) : len(functions)]
        on_rows = {i: w for i, w in zip(used, nearest.point, strict=False) if w}
        return on_rows, {i: w for i, w in enumerate(on_area) if w}

    def _written(self, part: _Part, found: Proposal, slope: float, level: Fraction) -> Json:
        floats = self._piece.rows
        numbers = part.relaxation.row_numbers
        rows = _rounded(numbers.tolist(), found.rows / floats.sizes[numbers])
        tilts = _rounded(part.relaxation.numbers, found.tilts)
        unbounded = [j for j in part.relaxation.numbers if math.inf in map(abs, part.region.spans[j])]
        prices = combine((w, part.region.rows[i]) for i, w in rows.items()) if unbounded else {}
        for j in unbounded:  # toward an infinite end, a tilt must cancel its price
            if any(end * (tilts.get(j, 0) + prices.get(j, 0)) == math.inf for end in part.region.spans[j]):
                tilts[j] = -prices.get(j, Fraction(0))
        line: Json = {"slope": str(_short(slope) / self._unit), "end": str(level * self._unit)}
        line |= {"tilts": sparse_json(tilts), "rows": sparse_json(rows)}
        if area := _rounded(range(len(found.area)), found.area / floats.area_sizes):
            line["area"] = sparse_json(area)
        return line

    def _offset(self, part: _Part, line: Json, is_local: bool) -> Fraction | None:
        """As the kernel finds it."""
        try:
            return line_offset(self._search.target, self._search.means.exact, self._pair, part.region, line, is_local)
        except (Invalid, OverflowError):
            return None

    def _is_above(self, line: Json, offset: Fraction, level: Fraction, excess: float = 0) -> bool:
        gap = level * self._unit
        return gap**2 <= self._search.square * Fraction(1 + excess) * (Fraction(line["slope"]) * gap - offset)

    def _start(self, line: Json, offset: Fraction | None) -> Fraction | None:
        """From where up to its end the line is above the parabola, if that is a stretch worth having."""
        level = Fraction(line["end"]) / self._unit
        if offset is None or not self._is_above(line, offset, level):
            return None
        if offset <= 0:
            return Fraction(0)
        middle = float(Fraction(line["slope"]) * self._unit) * self._square / 2
        root = middle - math.sqrt(max(middle**2 - float(offset) * self._square, 0))
        start = decimal_above(max(Fraction(root * 1.0001), level / 1000), 3)
        return start if start < level * Fraction(19, 20) and self._is_above(line, offset, start) else None


def _short(x: float) -> Fraction:
    return Fraction(f"{x:.8e}")


def _rounded(numbers: Any, values: Floats) -> dict[int, Fraction]:
    return {i: _short(x) for i, x in zip(numbers, values.tolist(), strict=True) if x}
