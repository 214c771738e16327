"""Links that threshold each score or share, and then count the signs or read them as binary digits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from itertools import product

from calgeom._exact.affine import Affine
from calgeom._geometry.cover import Region
from calgeom._model.closed_forms.gains import Gains, variables
from calgeom._model.formula import OTHERWISE, Case, Formula, Notation, listing
from calgeom._support.text import latex_number

Sides = tuple[str, bool, str, list[str]]
"""Wall j is positive where the first side is above the second, or if False below it. Then their definitions."""
_RELATIONS = {(True, True): ">", (True, False): r"\ge", (False, True): "<", (False, False): r"\le"}


def count_formula(notation: Notation, walls: Sequence[Affine]) -> Formula:
    """The number of the walls that are positive."""
    return _counted(_each_wall(notation, walls), is_strict=True)


def _counted(sides: Sides, is_strict: bool) -> Formula:
    left, is_above, right, definitions = sides
    condition = f"{left} {_RELATIONS[is_above, is_strict]} {right}"
    name = {"u_{j} > 0": "count the positive scores", "u_{j} < 0": "count the negative scores"}.get(condition, "")
    return Formula([Case(rf"\text{{the number of }} j \text{{ with }} {condition}")], definitions, name)


def by_signs(gains: Gains) -> Formula | None:
    """If the gains are the sums of the subsets of some walls, the largest is that of the positive ones."""
    count, dim = gains.weights.shape
    if count < 4 or count.bit_count() != 1:
        return None
    # In these rows, the shares come first, and then the notation's own coordinates.
    rows = [
        Affine.of(weights) + Affine({dim + i: c for i, c in offset.terms.items()}, offset.constant)
        for weights, offset in zip(gains.weights.tolist(), gains.offsets, strict=True)
    ]
    size = dim + gains.notation.dim + len(gains.notation.nodes)
    rising = sorted(rows, key=lambda row: (*row.dense(size), row.constant))
    # The least row that is not yet a sum adds one more wall to the least of all.
    walls: list[Affine] = []
    sums = {rising[0]}
    for row in rising:
        if row not in sums and len(sums) < count:
            walls.append(row - rising[0])
            sums |= {each + walls[-1] for each in sums}
    if sums != set(rows) or not count == len(sums) == 2 ** len(walls):
        return None

    upright = sorted((_upright(wall, dim) for wall in walls), key=lambda wall: _own_share(wall, dim))
    corners = [rising[0] + Affine.sum(wall for wall in walls if wall not in upright)]
    for wall in reversed(upright):
        corners += [corner + wall for corner in corners]
    choice_of = {row: i for i, row in enumerate(rows)}
    return _by_bits(
        gains.notation, upright, [choice_of[row] for row in corners], gains.outcomes, partial(_sides, gains)
    )


def _own_share(wall: Affine, dim: int) -> int:
    weights = [wall.terms.get(j, 0) for j in range(dim)]
    return weights.index(max(weights))


def _upright(wall: Affine, dim: int) -> Affine:
    """The wall or its negative: the one in which the weight that stands out is the largest."""
    weights = sorted(wall.terms.get(j, 0) for j in range(dim))
    middle = weights[dim // 2] if dim > 2 else 0
    return wall if weights[-1] - middle >= middle - weights[0] else -wall


def by_orthants(notation: Notation, regions: Sequence[tuple[int, Region]]) -> Formula | None:
    """Regions that take each side of each of some walls, in every combination."""
    if len(regions) < 4 or len(regions) != 2 ** len(regions[0][1]) or not all(row.terms for row in regions[0][1]):
        return None
    walls = sorted((row.unit() for row in regions[0][1]), key=lambda row: min(row.terms))
    walls = [wall if wall.terms[min(wall.terms)] > 0 else -wall for wall in walls]
    found = {frozenset(row.unit() for row in rows): i for i, (_, rows) in enumerate(regions)}
    orthants = [frozenset(map(Affine.__mul__, walls, signs)) for signs in product((-1, 1), repeat=len(walls))]
    if len(found) < len(regions) or set(orthants) != found.keys():
        return None
    choices = [found[orthant] for orthant in orthants]
    return _by_bits(notation, walls, choices, [t for t, _ in regions], partial(_each_wall, notation))


def _by_bits(
    notation: Notation,
    walls: Sequence[Affine],
    choices: Sequence[int],
    outcomes: Sequence[int],
    write: Callable[[Sequence[Affine]], Sides],
) -> Formula:
    """`choices[b]` is made where the binary digits of b say which walls are positive. A tie goes to the first."""
    if outcomes[choices[-1]] == 0:
        walls = [-wall for wall in walls]
        choices = choices[::-1]
    sides = write(walls)
    table = [outcomes[i] for i in choices]
    digits = [2**place for place in range(len(walls))]
    ties_to_zero = {choices[b] < choices[b + d] for b in range(len(choices)) for d in digits if not b & d}
    if len(ties_to_zero) == 1 and all(t == b.bit_count() for b, t in enumerate(table)):
        return _counted(sides, is_strict=True in ties_to_zero)
    left, is_above, right, definitions = sides
    if len(ties_to_zero) == 1:
        digit = _digit(f"{left} {_RELATIONS[is_above, True in ties_to_zero]} {right}")
    else:
        one, zero = (f"{left} {_RELATIONS[side, False]} {right}" for side in (is_above, not is_above))
        digit = rf"b_{{j}} = 1 \text{{ if }} {one} \text{{ and }} 0 \text{{ if }} {zero}"
    column, listed = _column_with_digits(notation, table)
    return Formula([Case(column)], [digit, *definitions, *listed])


def _column_with_digits(notation: Notation, table: Sequence[int]) -> tuple[str, list[str]]:
    count = len(table).bit_length() - 1
    digits = [f"b_{{{j}}}" for j in range(count)]
    if list(table) == [int(f"{b:0{count}b}"[::-1], 2) for b in range(len(table))]:  # the first score's digit is last
        digits.reverse()
        table = range(len(table))
    spelled = " ".join(digits if count < 5 else [digits[0], r"\dots", digits[-1]])
    if list(table) == list(range(len(table))):
        return rf"\text{{the column with the binary digits }} {spelled}", []
    return notation.looked_up(rf"\text{{the number with the binary digits }} {spelled}", table)


def _digit(condition: str) -> str:
    return rf"b_{{j}} = 1 \text{{ if }} {condition} \text{{ and }} 0 \text{{ otherwise}}"


def by_confident_signs(
    notation: Notation, regions: Sequence[tuple[int, Region]], otherwise: int | None
) -> Formula | None:
    """The signs spell the column, unless some score is within a margin of 0, or they spell too large a number."""
    dim = notation.dim
    if dim < 2 or len(regions) != 2**dim + dim or otherwise is not None or not regions[0][1]:
        return None
    margin = -regions[0][1][0].unit().constant
    last = regions[-1][0]
    u = variables(dim)
    table = [t for t, _ in regions[: 2**dim]]
    expected = [
        (t, {x * sign - margin for x, sign in zip(u, code, strict=True)})
        for t, code in zip(table, product((-1, 1), repeat=dim), strict=True)
    ]
    bands = {(last, frozenset([x + margin, -x + margin])) for x in u}
    given = [(t, frozenset(row.unit() for row in rows)) for t, rows in regions]
    if margin < 0 or given[: 2**dim] != expected or set(given[2**dim :]) != bands:
        return None
    condition = rf"\min_{{j}} \lvert u_{{j}} \rvert \ge {latex_number(margin)}"
    if last < 2**dim and table == [min(b, last) for b in range(2**dim)]:
        condition += rf" \text{{ and the digits spell less than }} {last}"
        table = list(range(2**dim))
    column, listed = _column_with_digits(notation, table)
    return Formula([Case(column, condition), Case(notation.column(last), OTHERWISE)], [_digit("u_{j} > 0"), *listed])


def _sides(gains: Gains, walls: Sequence[Affine]) -> Sides:
    """For walls in the shares: thresholds on the scores if they come to that, or else one threshold on each share."""
    shares = gains.shares
    dim = gains.weights.shape[1]
    coordinates = variables(gains.notation.dim + len(gains.notation.nodes))
    if shares.rows:
        in_scores = _each_wall(gains.notation, [wall.substitute([*shares.rows, *coordinates]) for wall in walls])
        if in_scores[0] == "u_{j}":
            return in_scores
    offsets = [wall.substitute([*[Affine()] * dim, *coordinates]) for wall in walls]
    units = [1 / Affine({j: x for j, x in wall.terms.items() if j < dim}).scale for wall in walls]
    texts = [
        gains.linear([wall.terms.get(j, 0) * unit for j in range(dim)], offset * unit)
        for wall, offset, unit in zip(walls, offsets, units, strict=True)
    ]
    one_by_one = "d_{j}(u)", True, "0", [f"d(u) = {listing(texts)}", *shares.definitions]
    if len(walls) != dim:
        return one_by_one
    thresholds = set()
    for j, (wall, offset) in enumerate(zip(walls, offsets, strict=True)):
        others = {wall.terms.get(i, Fraction(0)) for i in range(dim) if i != j}
        level = min(others)
        slope = wall.terms.get(j, 0) - level
        if len(others) > 1 or not slope:
            return one_by_one
        thresholds.add((slope > 0, -level / slope, offset * (-1 / slope)))
    if len(thresholds) > 1:
        return one_by_one
    is_above, level, offset = thresholds.pop()
    return shares.entry, is_above, gains.linear([level] * dim, offset), list(shares.definitions)


def _each_wall(notation: Notation, walls: Sequence[Affine]) -> Sides:
    notation, walls = notation.simplified(walls)
    for sign in (1, -1):
        if [notation.varying(wall).unit() for wall in walls] == [u * sign for u in variables(len(walls))]:
            cuts = [Affine.variable(j) - wall * (1 / wall.terms[j]) for j, wall in enumerate(walls)]
            if len(set(cuts)) == 1:
                return "u_{j}", sign > 0, notation.expression(cuts[0]), []
            return "u_{j}", sign > 0, "c_{j}", [f"c = {listing(notation.expressions(cuts))}"]
    return "d_{j}(u)", True, "0", [f"d(u) = {listing(notation.expressions(list(map(notation.unit, walls))))}"]
