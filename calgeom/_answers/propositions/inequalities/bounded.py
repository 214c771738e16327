"""What follows from a bound on a formula, from the outside in. If ln(1 + e^z) is bounded above, then so is z."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from calgeom._answers.propositions.formulas.algebra import (
    ARGUMENT,
    ZERO,
    E,
    Factor,
    Formula,
    Kind,
    exp,
    numeral,
    power,
    product,
    ratio,
)
from calgeom._answers.propositions.formulas.typesetting import inline
from calgeom._answers.propositions.inequalities.functions import preimage_of
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.inequalities.termwise import Ranges, number, summands
from calgeom._kernel.calculus.ranges import BOUNDED, Gap, Range, point


class RangesGiven(Ranges):
    """Term by term, with the ranges of some formulas given."""

    def __init__(self, region: Region, known: Mapping[Formula, Range]) -> None:
        super().__init__(region)
        self.known = known

    def __call__(self, x: Formula) -> Range:
        found = super().__call__(x)
        for z, own in self.known.items():
            if c := ratio(x - numeral(x.constant), z - numeral(z.constant)):
                found &= (own + point(-z.constant)) * point(c) + point(x.constant)
        return found


def consequences(x: Formula, known: Range, ranges: Ranges) -> Iterator[tuple[Formula, Range]]:
    """The inner formulas of x that keep away from an end of their range, while x is in the known range."""
    terms = [term for term in summands(x) if term.varies]
    if len(x.terms) > 1:
        for term in terms:
            yield from consequences(term, known + -ranges(x - term), ranges)
    elif terms and (outer := _outer_function(x)):
        body, inner = outer
        free = ranges(inner)
        ends = zip(preimage_of(body, free, known), free, strict=True)
        side = Range(*(end if end > outermost else Range().low for end, outermost in ends))
        if side != Range():
            yield inner, side
            yield from consequences(inner, side, ranges)


def _outer_function(term: Formula) -> tuple[Formula, Formula] | None:
    """The term as a function of z, and the formula that z stands for."""
    varying = [pair for pair in term.powers if product([pair]).varies]
    if len(varying) != 1:
        return None
    ((factor, k),) = varying
    scale = term / product(varying)
    z = ARGUMENT.formula
    if factor == E:
        return scale * exp(z), k
    if factor.function:
        base = factor.function.body
    elif factor.kind is Kind.BRACKET:
        base = z
    elif factor.kind is Kind.LOG or (factor.kind is Kind.MAXIMUM and factor.args[1:] == (ZERO,)):
        base = Factor(factor.kind, (z, *factor.args[1:])).formula
    else:
        return None
    return scale * power(base, k), factor.args[0]


def away_text(x: Formula, side: Range) -> str:
    """For a side that `consequences` gives."""
    if max(x.terms.values()) < 0:
        return away_text(-x, -side)
    words = [
        word if end == BOUNDED else f"away from ${number(sign * end.value)}$"
        for word, sign, end in zip(("below", "above"), (1, -1), side, strict=True)
        if end.gap is Gap.UNIFORM
    ]
    return f"${inline(x)}$ is bounded {' and '.join(words)}"
