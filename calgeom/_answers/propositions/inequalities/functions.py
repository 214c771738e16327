"""What a reader sees at once in a function of one variable: its sign on an interval, and how it behaves at the ends.

The checker's calculus confirms each such fact.
"""

from __future__ import annotations

from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from math import inf

from calgeom._answers.propositions.formulas.algebra import ARGUMENT, Formula, Function, Unwritable, numeral
from calgeom._answers.propositions.formulas.calculus import substituted
from calgeom._answers.propositions.formulas.conversion import to_term
from calgeom._kernel.calculus.boxes import box
from calgeom._kernel.calculus.compositions import Z
from calgeom._kernel.calculus.evaluation import Terms
from calgeom._kernel.calculus.growth import Growth, growth
from calgeom._kernel.calculus.ranges import BOUNDED, POSITIVE, UNIFORMLY_POSITIVE, End, Gap, Range
from calgeom._kernel.calculus.rates import preimage
from calgeom._kernel.calculus.rewriting import derivative
from calgeom._kernel.calculus.terms import Term
from calgeom._kernel.errors import Invalid


@lru_cache(maxsize=256)
def _term(x: Formula, domain: Range) -> Term:
    return to_term(x, {ARGUMENT: Z.term}, Terms(box({Z: domain})))


def is_defined(x: Formula, domain: Range) -> bool:
    """Whether this formula in z is shown to be defined, and so continuous, on all of the domain."""
    try:
        _term(x, domain)
    except (Invalid, Unwritable, ArithmeticError):
        return False
    return True


@lru_cache(maxsize=1024)
def function_range(f: Function, side: Range) -> Range:
    """While its argument is in this side. Of a derivative no number is kept, since none could be seen at once."""
    side &= f.domain
    found = f.sign
    with suppress(Invalid, Unwritable, ArithmeticError):
        found &= box({Z: side}).range(_term(f.body, f.domain))
    if all(map(_stays_inside, side, f.domain)):  # f is continuous on a compact set
        found &= Range(*(UNIFORMLY_POSITIVE if end >= POSITIVE else BOUNDED for end in f.sign))
    return found if f.slope else Range(*map(_without_number, found))


def preimage_of(body: Formula, side: Range, known: Range) -> Range:
    """The side, less each end towards which the function of z leaves the known range."""
    try:
        return preimage(_term(body, side), side, known)
    except (Invalid, Unwritable, ArithmeticError):
        return side


def _stays_inside(end: End, outermost: End) -> bool:
    is_closed = outermost.value > -inf and outermost.gap is Gap.TOUCHING
    return is_closed or end >= End(outermost.value, Gap.UNIFORM)


def _without_number(end: End) -> End:
    return min(end, UNIFORMLY_POSITIVE if end.value >= 0 else BOUNDED)


@lru_cache(maxsize=256)
def derivatives_are_bounded(f: Function, gauge: Formula) -> bool | None:
    """True if g·f' and g²·f'' are bounded, False if they are at most a multiple of 1 + |f|, and otherwise None."""
    parts = [(f.body, gauge, f.domain)]
    if (
        -inf < f.domain.low.value and f.domain.high < inf
    ):  # the calculus knows x·ln x at 0 alone, so each end goes there
        half = Range(negated=End(Fraction(f.domain.low.value - f.domain.high, 2)))
        parts = []
        for sign, end in zip((1, -1), f.domain, strict=True):
            place = {ARGUMENT: (ARGUMENT.formula + numeral(end.value)).scaled(sign)}
            parts.append((substituted(f.body, place), substituted(gauge, place), half & Range(End(0, end.gap))))
    try:
        bounds = [bound for part in parts for bound in _growths(*part)]
    except (Invalid, Unwritable, ArithmeticError):
        return None
    return all(bound.is_absolute for bound in bounds)


def _growths(body: Formula, gauge: Formula, side: Range) -> list[Growth]:
    value = _term(body, side)
    g = _term(gauge, side)
    first = derivative(value, Z)
    return [growth(x, value, box({Z: side})) for x in (g * first, g * g * derivative(first, Z))]
