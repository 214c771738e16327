"""A sharp constant for a pair: lines, regret >= slope·ε - offset, that together stay above the parabola ε²/c²."""

from fractions import Fraction
from functools import lru_cache
from math import inf
from typing import Any, NamedTuple

from calgeom._kernel.affine import CONSTANT, UNIT, Affine, affine, combine, linear, minus, times, variable
from calgeom._kernel.claim import Target
from calgeom._kernel.errors import require
from calgeom._kernel.farkas import weighted
from calgeom._kernel.numbers import Json, index, number
from calgeom._kernel.polling import poll
from calgeom._kernel.regret.divergences import Divergence, Span
from calgeom._kernel.regret.pairs import NO_BOUND, Means, Pair


class Region(NamedTuple):
    """What is known of the estimates where the link makes a pair's prediction."""

    rows: list[Affine]
    spans: dict[int, Span]

    def halves(self, j: int, level: Fraction) -> tuple["Region", "Region"]:
        """Where q_j is at most the level, and where it is at least that."""
        low, high = self.spans[j]
        level = min(max(level, low), high)
        return Region(self.rows, self.spans | {j: (low, level)}), Region(self.rows, self.spans | {j: (level, high)})


def region_of(means: Means, pair: Pair) -> Region:
    rows = [*pair.rows, *means.rows]
    for softmax in means.softmaxes:
        excess = dict.fromkeys(softmax.entries, Fraction(1)) | {CONSTANT: Fraction(-1)}
        rows += [excess, times(-1, excess)]
    for j in means.of:  # where a variance need not vanish at the ends of its span, first tilts may need those
        if (divergence := means.divergence(j)).steepest == inf:
            ends = zip((1, -1), divergence.span, strict=True)
            rows += [times(side, minus(variable(j), times(end, UNIT))) for side, end in ends if abs(end) < inf]
    region = Region(rows, {j: means.divergence(j).span for j in means.of})
    for row in rows:
        if len(linear(row)) == 1:
            j = max(row)
            below, above = region.halves(j, -row.get(CONSTANT, Fraction(0)) / row[j])
            region = above if row[j] > 0 else below
    return region


@lru_cache(maxsize=2**14)  # a proof is checked when it is found, and again as a whole
def largest_cumulant(divergence: Divergence, tilt: Fraction, price: Fraction, span: Span, is_local: bool) -> Any:
    return divergence.local_cumulant(tilt, price, span) if is_local else divergence.cumulant(tilt, price, span)


def line_offset(target: Target, means: Means, pair: Pair, region: Region, line: Json, is_local: bool) -> Fraction:
    """An offset with regret >= slope·ε - offset, throughout the region and the area.

    (1) Take from the regret a nonnegative combination of W·row(q), and let ν_j be its coefficient on W_j·q_j.
    (2) With the tilt μ_j, what is left of mean j is at least μ_j·(p·code), less W_j times a cumulant's largest value.
    (3) That leaves a linear function of p. Compare it with slope·ε, plus the area's rows, at each label.

    A *local* line is to serve down to ε = 0. Let μ⁰ be its `first_tilts`. For θ in (0, 1], use the tilts
    θ·μ⁰ + θ²·(μ - μ⁰). Their cumulants are at most θ² times the larger of the local ones for μ⁰ and μ, since K is
    convex. Hence regret >= θ·slope·ε - θ²·offset.
    """
    poll()
    slope = number(line["slope"])
    require(slope > 0, "a line of the regret bound does not rise")
    tilts = affine(line["tilts"], 1 + max(means.of))
    first = first_tilts(target, means, pair, region, line) if is_local else {}

    prices = weighted(line["rows"], region.rows.__getitem__, len(region.rows))  # (1)
    charges = []
    for i, multiplier in line["rows"].items():
        row = region.rows[index(i, len(region.rows))]
        charges.append((max(row), number(multiplier) * row.get(CONSTANT, 0)))

    for j in {*tilts, *first, *linear(prices)}:  # (2): the other means cost at least 0
        mean = means.of[j]
        tilt = tilts.get(j, Fraction(0)) / mean.scale
        price = tilt + prices.get(j, 0) / mean.scale
        used = {tilt, first.get(j, 0) / mean.scale} if is_local else {tilt}
        largest = max(largest_cumulant(means.divergence(j), each, price, region.spans[j], is_local) for each in used)
        require(largest < inf, "a line of the regret bound is unbounded")
        charges.append((j, mean.scale * largest))
    below_regret = minus(combine((mu, means.of[j].code) for j, mu in tilts.items()), means.weighted(charges))

    excess = combine([(slope, pair.gap(target)), (1, on_area(target, pair, line)), (-1, below_regret)])  # (3)
    return max(excess.get(y, Fraction(0)) for y in range(target.n))


def first_tilts(target: Target, means: Means, pair: Pair, region: Region, line: Json) -> Affine:
    """Tilts with μ⁰·e >= slope·ε: from the pair's own slopes, or from the line's `first` combination of the rows."""
    slope = number(line["slope"])
    if "first" not in line:
        return times(-slope, pair.slopes)
    multipliers = line["first"]["rows"]
    limit = weighted(multipliers, lambda i: means.limit(region.rows[i]), len(region.rows))
    excess = combine([(slope, pair.gap(target)), (1, on_area(target, pair, line["first"])), (1, limit)])
    require(all(c < 0 for c in excess.values()), NO_BOUND)
    return times(-1, linear(weighted(multipliers, region.rows.__getitem__, len(region.rows))))


def on_area(target: Target, pair: Pair, entry: Json) -> Affine:
    """A linear function of p that is nonnegative on the pair's area."""
    weak, strict = target.areas[pair.area]
    return weighted(entry.get("area", {}), (weak + strict).__getitem__, len(weak + strict))


def needed_square(target: Target, means: Means, pair: Pair, region: Region, lines: list[Json]) -> Any:
    """A c² with ε² <= c²·regret for every gap ε, which is infinite if the lines show none."""
    square, end = square_up_to(target, means, pair, region, lines)
    return square if all(gap <= end for gap in pair.gap(target).values()) else inf


def square_up_to(target: Target, means: Means, pair: Pair, region: Region, lines: list[Json]) -> tuple[Any, Fraction]:
    """A c² and an h, with ε² <= c²·regret for ε <= h. Each line serves from the end of the one before it to its own.

    (1) A line that is above the parabola at two points is above it between them.
    (2) The first line is local, unless it says otherwise. If it ends at h, then θ = ε/h shows that
        regret >= (ε/h)²·(slope·h - offset) for ε <= h.
    (3) In its place there may be a `split` of the region by one estimate, with lines for each half.
    """
    square = start = Fraction(0)
    for i, line in enumerate(lines):
        if i == 0 and "split" in line:  # (3)
            halves = region.halves(index(line["split"], 1 + max(means.of)), number(line["at"]))
            parts = [square_up_to(target, means, pair, *each) for each in zip(halves, line["parts"], strict=True)]
            square = max(own for own, _ in parts)
            start = min(end for _, end in parts)
            continue
        is_local = i == 0 and line.get("local") is not False  # (2)
        offset = line_offset(target, means, pair, region, line, is_local)
        end = number(line["end"])
        for level in [end] if is_local else [start, end]:  # (1)
            square = max(square, square_at(level, number(line["slope"]) * level - offset))
        start = end
    return square, start


def square_at(level: Fraction, regret: Fraction) -> Any:
    """The least c² with level² <= c²·regret."""
    if regret > 0:
        return level**2 / regret
    return Fraction(0) if level == regret == 0 else inf
