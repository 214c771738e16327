"""The range of a composed formula, from the inside out. A part of a positive sum is less than the whole."""

from __future__ import annotations

from functools import cache, reduce
from operator import add, mul

from calgeom._answers.propositions.formulas.algebra import (
    ONE,
    E,
    Factor,
    Formula,
    Kind,
    exp,
    numeral,
    power,
    product,
    total,
)
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.inequalities.termwise import Ranges
from calgeom._kernel.calculus.ranges import NONNEGATIVE, POSITIVE, End, Range, point

_SHARE = Range(POSITIVE, End(-1))


def terms_of(x: Formula) -> list[Formula]:
    return [Formula({monomial: c}) for monomial, c in x.terms.items()]


def is_affine(x: Formula) -> bool:
    pairs = [pair for monomial in x.terms if len(monomial) == 1 for pair in monomial]
    return len(pairs) == len(x.powers) and all(f.kind is Kind.VARIABLE and k == ONE for f, k in pairs)


class Extents:
    """So it sees that a softmax value which is written out lies between 0 and 1, and that its logarithm is negative."""

    def __init__(self, region: Region, termwise: Ranges | None = None) -> None:
        self.termwise = termwise or Ranges(region)
        self.of = cache(self._of)

    def _of(self, x: Formula) -> Range:
        found = self.termwise(x) & reduce(add, map(self._of_term, terms_of(x)), point(0))
        linear = total(term for term in terms_of(x) if term.powers and is_affine(term))
        for term in terms_of(x):
            if len(term.powers) == 1 and term.powers[0][0].kind is Kind.LOG and term.powers[0][1] == ONE:
                (c,) = term.terms.values()
                for beside in (linear, x - term - numeral(x.constant)):  # term + beside = c·ln(whole/part)
                    if _is_part(exp(beside.scaled(-1 / c)), term.powers[0][0].args[0]):
                        found &= point(c) * Range(NONNEGATIVE) + self.of(x - term - beside)
        return found

    def _of_term(self, term: Formula) -> Range:
        ((monomial, c),) = term.terms.items()
        exponent = dict(monomial).get(E)
        for factor, k in monomial:
            is_divisor = factor.kind is Kind.BRACKET and (k.rational or 0) < 0
            if exponent and is_divisor and _is_part(power(exp(exponent), -ONE / k), factor.args[0]):
                return _SHARE * self.of(product(monomial - {(factor, k), (E, exponent)}).scaled(c))
        return reduce(mul, (self._of_power(*pair) for pair in monomial), point(c))

    def _of_power(self, factor: Factor, k: Formula) -> Range:
        found = self.termwise(product([(factor, k)]))
        if factor == E:
            return found & self.of(k).exp()
        if k.rational is None or factor.kind not in (Kind.BRACKET, Kind.LOG):
            return found
        inner = self.of(factor.args[0])
        return found & (inner.log() if factor.kind is Kind.LOG else inner).power(k.rational)


def _is_part(part: Formula, whole: Formula) -> bool:
    return part.is_positive and (whole - part).is_positive
