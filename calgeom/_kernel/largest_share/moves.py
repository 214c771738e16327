"""For the risk Σ m_j·f(s_j) + g(s_j), where f and g are convex, f does not rise, and the m_j >= 0 sum to at most 1.

Let s_t be the largest of the n shares, and let m_r = m_t + ε be the largest weight. Move s toward a point with less
risk, whose largest share is that of r, until s_t first ties with another share. Exchange that share with s_r. Neither
step raises the risk. So it is enough to bound the regret where s_t = s_r = x is the largest, and 1/n <= x <= 1/2.

There, add `rise`·x to s_r. Take `spare`·x of it from the other shares, in proportion, and the rest from s_t. With
φ = x·|f′(x)|, f falls at r by φ·rise - A, and rises at t by φ·(rise - spare) + B, for Taylor's remainders A and B.
Let it rise by at most C at each other share, and let Σ g rise by at most G. Then

    regret >= ε·(φ·rise - A) - (1 - ε)·max((A + B - φ·spare)/2, C) - G.

That is a line in ε, and some such lines are to stay above the parabola ε²/c².

With weights on the labels and no g, the m_j may sum to some M < 1. Apply this to m/M: it is then enough that the lines
stay above M·ε²/c². The share with the weight 1 has at most (1 + ε)/2 of m/M. If the others have weights up to `second`,
then 1/M >= (1 + ε)/2 + (1 - ε)/(2·second). With that M the curve is still convex, and its ratio to ε² rises.
"""

from bisect import bisect_left, bisect_right
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from calgeom._kernel.calculus.ranges import between
from calgeom._kernel.calculus.rewriting import derivative
from calgeom._kernel.calculus.terms import Term
from calgeom._kernel.errors import require
from calgeom._kernel.numbers import Json, number
from calgeom._kernel.polling import poll
from calgeom._kernel.recovery.chart import OPEN_UNIT_INTERVAL, SHARE
from calgeom._kernel.recovery.variances import enclosure, on_cell
from calgeom._kernel.regret.divergences import log_above
from calgeom._kernel.regret.pairs import NO_BOUND
from calgeom._kernel.regret.tilts import square_at

HALF = Fraction(1, 2)
MARKS = sorted(
    {Fraction(k, 2**e) for e in range(7, 25) for k in range(4, 8)}
    | {Fraction(k, 2**e) for e in (6, 7) for k in range(8, 16)}
    | {Fraction(k, 2**e) for e in (5, 6) for k in range(16, 32)}
    | {Fraction(63, 64), Fraction(255, 256)}
)
"""The ends of the cells on which the derivatives of f are enclosed."""
FACTORS = [*MARKS, Fraction(1), *(1 / mark for mark in reversed(MARKS))]
TAIL = Fraction(1, 64)
NOT_A_MOVE = "a move leaves the simplex"


class Shape(NamedTuple):
    f: Term
    g: Term


@lru_cache(maxsize=16)
def steepness(f: Term) -> Term:
    """s·|f′|, which is 1 for the cross-entropy."""
    return -derivative(f, SHARE) * SHARE.term


@lru_cache(maxsize=16)
def curvature(f: Term) -> Term:
    """s²·f″, which is 1 for the cross-entropy."""
    return derivative(derivative(f, SHARE), SHARE) * SHARE.term * SHARE.term


@lru_cache(maxsize=4096)
def on_marked_cell(x: Term, i: int) -> tuple[Any, Any]:
    found = on_cell(x, SHARE, MARKS[i], MARKS[i + 1])
    return found.low.value, found.high


def extremes(x: Term, low: Fraction, high: Fraction) -> tuple[Any, Any]:
    """Bounds on x for the shares from low up to high, which is larger."""
    require(MARKS[0] <= low < high <= MARKS[-1], NOT_A_MOVE)
    cells = [on_marked_cell(x, i) for i in range(bisect_right(MARKS, low) - 1, bisect_left(MARKS, high))]
    return min(least for least, _ in cells), max(most for _, most in cells)


def largest_up_to(x: Term, high: Fraction) -> Any:
    in_tail = enclosure(x, SHARE, OPEN_UNIT_INTERVAL & between(0, TAIL)).high
    return max(in_tail, extremes(x, TAIL, high)[1]) if high > TAIL else in_tail


def log_below(x: Fraction) -> Fraction:
    return 2 * (x - 1) / (x + 1) if x >= 1 else (x - 1 / x) / 2


@lru_cache(maxsize=1024)  # a proof is checked when it is found, and again as a whole
def remainder(f: Term, low: Fraction, high: Fraction, end: Fraction) -> Any:
    """At least f(end·x) - f(x) - (end - 1)·x·f′(x), which is ∫ (end - w)/w² · (wx)²·f″(wx) dw from 1 to end."""
    inner = FACTORS[bisect_right(FACTORS, min(end, 1)) : bisect_left(FACTORS, max(end, 1))]
    steps = [Fraction(1), *(inner if end > 1 else reversed(inner)), end]
    total = Fraction(0)
    for a, b in pairwise(steps):
        _, most = extremes(curvature(f), low * min(a, b), high * max(a, b))
        total += most * (end * (1 / a - 1 / b) - log_below(b / a))
    return total


def remainders(f: Term, low: Fraction, high: Fraction, rise: Fraction, spare: Fraction, is_local: bool) -> Any:
    """Bounds on A and B."""
    if not curvature(f):
        return 0, 0
    if not is_local:
        return remainder(f, low, high, 1 + rise), remainder(f, low, high, 1 - rise + spare)
    _, above = extremes(curvature(f), low, high * (1 + rise))
    _, below = extremes(curvature(f), low * (1 - rise), high)
    return above * rise**2 / 2, below * (rise / (1 - rise)) ** 2 / 2


def costs_of_sparing(shape: Shape, low: Fraction, high: Fraction) -> tuple[Any, Any]:
    """The other shares' largest s·|f′|, and what Σ g gains for each unit that goes from them to the tie.

    Their f rises by at most the first for each unit by which their logarithms fall. The second is by convexity.
    """
    others = min(high, 1 - 2 * low)
    slope = derivative(shape.g, SHARE)
    return largest_up_to(steepness(shape.f), others), extremes(slope, low, high)[1] + largest_up_to(-slope, others)


def line_of(shape: Shape, low: Fraction, high: Fraction, move: Json, is_local: bool) -> tuple[Any, Any]:
    """A slope and an offset with regret >= slope·ε - offset, for each x from low to high.

    A *local* move is to serve down to ε = 0. With θ·rise and θ²·spare, each of A, B, C and G is at most θ² times its
    bound here. So if the line is above the parabola at h, then θ = ε/h gives regret >= ε²/c² for every ε <= h.
    """
    poll()
    rise = number(move["rise"])
    spare = number(move["spare"])
    require(0 <= spare <= rise and spare * high <= (1 - 2 * high), NOT_A_MOVE)
    least = 1 - rise + (0 if is_local else spare)  # that is left of s_t, for any θ
    require(MARKS[0] <= low * least and high * (1 + rise) <= MARKS[-1], NOT_A_MOVE)
    phi, _ = extremes(steepness(shape.f), low, high)
    a, b = remainders(shape.f, low, high, rise, spare, is_local)
    c = 0
    g = sum(remainders(shape.g, low, high, rise, spare, is_local))
    if spare:
        steepest, per_unit = costs_of_sparing(shape, low, high)
        c = steepest * log_above(1 / (1 - spare * high / (1 - 2 * high)))
        g += per_unit * spare * high
    weighted = max((a + b - phi * spare) / 2, c)
    return phi * rise - a + (0 if is_local else weighted), weighted + g


def square_on_cell(shape: Shape, low: Fraction, high: Fraction, moves: list[Json], second: Fraction) -> Any:
    """Each move serves from the end of the one before it to its own. The first is local, and the last ends at 1."""
    square = Fraction(0)
    ends: list[Fraction] = []
    for move in moves:
        slope, offset = line_of(shape, low, high, move, is_local=not ends)
        ends = [*ends[-1:], min(number(move["end"]), Fraction(1))]
        for level in ends:
            inverse_mass = (1 + level + (1 - level) / second) / 2
            square = max(square, square_at(level, (slope * level - offset) * inverse_mass))
    require(ends[-1] >= 1, NO_BOUND)
    return square


def square_at_ties(shape: Shape, n: int, cells: list[Json], second: Fraction) -> Any:
    """A c² with ε² <= c²·regret. The cells of x go from 1/2 down to 1/n."""
    square = Fraction(0)
    high = HALF
    for cell in cells:
        low = number(cell["from"])
        square = max(square, square_on_cell(shape, low, high, cell["moves"], second))
        high = low
    require(cells and high <= Fraction(1, n), NO_BOUND)
    return square
