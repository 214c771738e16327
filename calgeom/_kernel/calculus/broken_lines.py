"""The range of a piecewise-linear function of one term. Its extremes are at its corners, or at the ends."""

from fractions import Fraction
from math import inf
from typing import Any, NamedTuple

from calgeom._kernel.calculus.ranges import Range, between
from calgeom._kernel.calculus.terms import Atom, Kind, Rational, Term, total


class Hinge(NamedTuple):
    """weight·max(slope·t + offset, 0)"""

    weight: Rational
    slope: Fraction
    offset: Rational


class BrokenLine(NamedTuple):
    """slope·t plus the hinges."""

    t: Term
    slope: Fraction
    hinges: list[Hinge]

    def value(self, t: Any) -> Any:
        return self.slope * t + sum(weight * max(slope * t + offset, 0) for weight, slope, offset in self.hinges)

    def range(self, side: Range) -> Range:
        """While t is in the `side`."""
        low, high = side.low.value, side.high
        corners = [-offset / slope for _, slope, offset in self.hinges]
        values = [self.value(t) for t in [low, *corners, high] if low <= t <= high and abs(t) < inf]
        for end, last, outward in ((low, min(corners), -1), (high, max(corners), 1)):
            if abs(end) == inf and (rise := self.value(last + outward) - self.value(last)):
                values.append(inf if rise > 0 else -inf)
        return between(min(values), max(values))


def broken_line(x: Term) -> tuple[BrokenLine, Term] | None:
    """x as a broken line and the rest, if some of its summands are hinges, and all of those are in one t."""
    kinks = [(c, a) for c, a, e in powers_of_kinks(x) if e == 1]
    if not kinks:
        return None
    t = total(summand for summand in kinks[0][1].argument.summands if not summand.is_constant)
    hinges = []
    for c, a in kinks:
        slope = multiple(a.argument, of=t)
        offset = (a.argument - t * slope).rational
        if offset is None or not slope:
            return None
        hinges.append(Hinge(c, slope, offset))
    line = BrokenLine(t, multiple(x, of=t), hinges)
    return line, x - t * line.slope - total(a.term * c for c, a in kinks)


def powers_of_kinks(x: Term) -> list[tuple[Rational, Atom, Rational]]:
    """The summands c·max(a, 0)^e."""
    return [(c, a, e) for m, c in x.coefficients.items() for a, e in m if len(m) == 1 and a.kind is Kind.POSITIVE]


def multiple(x: Term, of: Term) -> Fraction:
    """The one ratio of their coefficients, over the summands `of` that vary. If there is none, 0."""
    varying = [(m, c) for m, c in of.coefficients.items() if not all(a.is_constant for a, _ in m)]
    ratios = {Fraction(x.coefficients.get(m, 0)) / c for m, c in varying}
    return ratios.pop() if len(ratios) == 1 else Fraction(0)
