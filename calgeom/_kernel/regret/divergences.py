"""What the error in one estimate costs.

Let the scores estimate a mean η as q. Each unit of weight then costs a surrogate regret of at least

    D(η, q) = ∫ (η - τ) / v(τ) dτ,  over τ from q to η.

Here v is the *variance function*: a constant for least squares, τ(1 - τ) for the logistic loss, and τ for one entry of
a softmax. For any *tilt* μ, D(η, q) >= μ·(η - q) - K_q(μ), where K_q is the conjugate of D(·, q). Its second derivative
is v, at the mean to which the tilt moves q.
"""

from bisect import bisect_right
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from itertools import pairwise
from math import ceil, floor, inf
from typing import Any, Protocol

from calgeom._kernel.polling import poll

Span = tuple[Any, Any]  # the ends of an interval, each rational or infinite
UNIT_SPAN = (Fraction(0), Fraction(1))
GRID = 2**80
UP = Context(24, ROUND_CEILING, Emin=-9999, Emax=9999, traps=[])


class Divergence(Hashable, Protocol):
    @property
    def span(self) -> Span:
        """Where q lies."""

    @property
    def largest(self) -> Fraction:
        """An upper bound on v."""

    @property
    def steepest(self) -> Any:
        """An a with v(τ) <= a·τ, where q is never negative. It is infinite if none is known."""

    def cumulant(self, tilt: Fraction, slope: Fraction, span: Span) -> Any:
        """An upper bound on K_q(tilt) + slope·q over the span. It may be infinite."""

    def local_cumulant(self, tilt: Fraction, slope: Fraction, span: Span) -> Any:
        """The same, with the largest K_q(θ·tilt)/θ² for 0 < θ <= 1 in place of K_q(tilt)."""


def exp_above(x: Fraction) -> Fraction:
    """Raises `OverflowError` if it is too large to write. Decimal's exp and ln are correctly rounded."""
    if not x:
        return Fraction(1)
    return Fraction(UP.next_plus(UP.exp(UP.divide(x.numerator, x.denominator))))


def log_above(x: Fraction) -> Fraction:
    if x == 1:
        return Fraction(0)
    return Fraction(UP.next_plus(UP.ln(UP.divide(x.numerator, x.denominator))))


def linear_maximum(slope: Fraction, span: Span) -> Any:
    """The largest slope·q over the span. An infinite end is kept from the product, where a tiny slope would be 0.0."""
    if not slope:
        return Fraction(0)
    end = span[1] if slope > 0 else span[0]
    return inf if end in (-inf, inf) else slope * end


def nearest(q: Fraction, span: Span) -> Fraction:
    found: Fraction = min(max(q, span[0]), span[1])
    return found


@dataclass(frozen=True)
class Quadratic:
    """v <= largest, so that K_q(μ) = largest·μ²/2."""

    largest: Fraction
    span: Span = (-inf, inf)
    steepest = inf

    def cumulant(self, tilt: Fraction, slope: Fraction, span: Span) -> Any:
        return self.largest * tilt**2 / 2 + linear_maximum(slope, span)

    local_cumulant = cumulant


@dataclass(frozen=True)
class Poisson:
    """v(τ) = τ, so that K_q(μ) = q·(exp(μ) - 1 - μ). Over the entries of a softmax, D sums to the relative entropy."""

    largest: Fraction = Fraction(1)
    span: Span = UNIT_SPAN
    steepest = Fraction(1)

    def cumulant(self, tilt: Fraction, slope: Fraction, span: Span) -> Any:
        return linear_maximum(exp_above(tilt) - 1 - tilt + slope, span)

    def local_cumulant(self, tilt: Fraction, slope: Fraction, span: Span) -> Any:
        """(exp(μ) - 1 - μ)/μ² rises with μ, and is 1/2 at 0."""
        return self.cumulant(tilt, slope, span) if tilt > 0 else linear_maximum(tilt**2 / 2 + slope, span)


@dataclass(frozen=True)
class Bernoulli:
    """v(τ) = a·τ(1 - τ), so that a·K_q(μ) = ln(1 + q·(exp(aμ) - 1)) - aμq."""

    a: Fraction
    span: Span = UNIT_SPAN

    @property
    def largest(self) -> Fraction:
        return self.a / 4

    @property
    def steepest(self) -> Fraction:
        return self.a

    def cumulant(self, tilt: Fraction, slope: Fraction, span: Span) -> Any:
        """The function is concave in q, and its derivative has the sign of growth + rest·(1 + q·growth)."""
        growth = exp_above(self.a * tilt) - 1
        rest = self.a * (slope - tilt)
        q = span[1] if growth + rest > 0 else span[0]
        if growth * rest < 0:  # the derivative has a zero
            q = nearest(-1 / rest - 1 / growth, span)
        return (log_above(1 + q * growth) + rest * q) / self.a

    def local_cumulant(self, tilt: Fraction, slope: Fraction, span: Span) -> Any:
        """A tilt μ raises v by a factor of at most exp(a·|μ|)."""
        if not tilt:
            return linear_maximum(slope, span)
        size = self.a * abs(tilt)
        factor = (exp_above(size) - 1 - size) / self.a
        q = nearest((1 + slope / factor) / 2, span)
        return (factor * (1 - q) + slope) * q


class Tabulated:
    """v is at most `variances[i]` while q·GRID is between `marks[i]` and `marks[i + 1]`.

    Let θ(q) = ∫ dτ / v(τ) be the natural parameter, and G the function with G′(θ(q)) = q. Then G is piecewise
    quadratic, is linear beyond the table, and K_q(μ) = G(θ + μ) - G(θ) - μq. For speed these are kept as integers: v is
    divided by its largest value, θ and q are multiplied by GRID, and G by 2·GRID².
    """

    def __init__(self, marks: Sequence[int], variances: Sequence[Fraction], steepest: Any = inf) -> None:
        self.marks = marks
        self.steepest = steepest
        self.span = Fraction(marks[0], GRID), Fraction(marks[-1], GRID)
        self.largest = max(variances)
        self.parameters = [0]
        self.potentials = [0]
        self.cells = {}  # the rise of q and of θ across each, whose ratio is at least v
        for i, (low, high) in enumerate(pairwise(marks)):
            width = floor((high - low) * self.largest / variances[i])
            self.cells[i] = high - low, width
            self.parameters.append(self.parameters[-1] + width)
            self.potentials.append(self.potentials[-1] + width * (low + high))
        self.cells[-1] = self.cells[len(variances)] = 0, 1

    def cumulant(self, tilt: Fraction, slope: Fraction, span: Span) -> Any:
        """Between two breakpoints the function is quadratic in θ. It exceeds its chord only if it is concave."""
        shift = round(tilt * self.largest * GRID)
        factor = round((slope - tilt) * self.largest * GRID)
        points = self._breakpoints(shift, span)
        values = []
        for theta, own, tilted in points:
            q, potential = self._at(theta, own)
            values.append(self._at(theta + shift, tilted)[1] - potential + 2 * factor * q)
        largest = values[0]
        for ((start, own, tilted), (end, _, _)), ends in zip(pairwise(points), pairwise(values), strict=True):
            (a, b), (c, d) = self.cells[own], self.cells[tilted]
            bulge = max(a * d - c * b, 0) * (end - start) ** 2 // (4 * b * d)  # above the chord, at its middle
            inward = 4 * bulge - abs(ends[1] - ends[0])  # the slope at the higher end, over the whole stretch
            largest = max(largest, max(ends) + (-(-(inward**2) // (16 * bulge)) if inward > 0 else 0))
        rounding = 2 * (2 + abs(factor) + max(-self.marks[0], self.marks[-1]))
        return Fraction(largest + rounding, 2 * GRID**2) / self.largest

    def local_cumulant(self, tilt: Fraction, slope: Fraction, span: Span) -> Any:
        """K_q(θ·tilt)/θ² is at most tilt²/2 times the largest v that the tilt passes.

        So take each cell's v, with the best of the q from which the tilt meets that cell.
        """
        poll()
        size = ceil(abs(tilt) * self.largest * GRID)
        square = size * size
        factor = round(slope * self.largest * GRID)
        low = floor(self._parameter(span[0]))
        high = ceil(self._parameter(span[1]))
        before, after = (size, 0) if tilt > 0 else (0, size)
        values = []
        for i, (start, end) in enumerate(pairwise(self.parameters)):
            if start - before <= high and end + after >= low:
                theta = min(end + after, high) if factor > 0 else max(start - before, low)
                rise, width = self.cells[i]
                values.append(rise * square // width + 2 * factor * self._estimate(theta))
        rounding = 2 * (2 + abs(factor) + max(-self.marks[0], self.marks[-1]))
        return Fraction(max(values) + rounding, 2 * GRID**2) / self.largest

    def _breakpoints(self, shift: int, span: Span) -> list[tuple[int, int, int]]:
        """Each θ in the span at which θ or θ + shift enters a new cell, with the cells that they are in from there."""
        poll()
        low = floor(self._parameter(span[0]))
        high = ceil(self._parameter(span[1]))
        inner = [*self.parameters, *(theta - shift for theta in self.parameters)]
        points = [low, *sorted(theta for theta in inner if low < theta < high), high]
        return [(x, bisect_right(self.parameters, x) - 1, bisect_right(self.parameters, x + shift) - 1) for x in points]

    def _parameter(self, q: Fraction) -> Fraction:
        i = min(bisect_right(self.marks, q * GRID), len(self.marks) - 1) - 1
        rise, width = self.cells[i]
        return self.parameters[i] + (q * GRID - self.marks[i]) * width / rise

    def _estimate(self, theta: int) -> int:
        """q at a θ within the table, rounded down."""
        i = bisect_right(self.parameters, theta) - 1
        rise, width = self.cells[i]
        return self.marks[i] + rise * (theta - self.parameters[i]) // width

    def _at(self, theta: int, cell: int) -> tuple[int, int]:
        """q and G at a θ in this cell, each rounded down by less than 1."""
        rise, width = self.cells[cell]
        i = max(cell, 0)
        distance = theta - self.parameters[i]
        q = self.marks[i] + rise * distance // width
        return q, self.potentials[i] + 2 * self.marks[i] * distance + rise * distance**2 // width
