"""Other ways of writing a formula, in which its sign may be plain."""

from __future__ import annotations

from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from math import inf

from calgeom._answers.propositions.formulas.algebra import (
    Factor,
    Formula,
    Kind,
    Unwritable,
    numeral,
    product,
    total,
)
from calgeom._answers.propositions.formulas.calculus import expanded, substituted
from calgeom._answers.propositions.formulas.polynomials import factorised
from calgeom._answers.propositions.formulas.typesetting import MOST_SYMBOLS, inline
from calgeom._answers.propositions.inequalities.branches import beside, settled_kinks
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.inequalities.samples import samples
from calgeom._answers.propositions.inequalities.termwise import (
    summands,
)
from calgeom._kernel.calculus.ranges import (
    Range,
)
from calgeom._support.text import list_text

LONGEST_FORMULA = 90  # symbols


@lru_cache(maxsize=256)
def forms_of(x: Formula, region: Region) -> list[Formula]:
    """Ways of writing x. Each is compared with x in floats, as a guard against a slip in the algebra."""
    settled = settled_kinks(x, region)
    forms = [beside(x, settled) if settled else x]
    for rewrite in (_in_factors, _expanded, _each_in_factors, _in_exponentials, _as_written, _with_common_factor):
        with suppress(Unwritable, ArithmeticError):
            form = _with_positive_brackets(rewrite(forms[0], region), region)
            if form.size <= LONGEST_FORMULA and samples(region).agree(form, x):
                forms.append(form)
    return list(dict.fromkeys(forms))


def _in_factors(x: Formula, region: Region) -> Formula:
    """A variable that is negative is first reflected, so that the exponentials are at most 1."""
    mirror = {z: -z.formula for z, side in region.sides.items() if side.high <= 0 and z.kind is Kind.VARIABLE}
    return region.in_scores(substituted(factorised(substituted(region.in_chart(x), mirror)), mirror))


def _expanded(x: Formula, region: Region) -> Formula:
    return expanded(x)


def _with_common_factor(x: Formula, region: Region) -> Formula:
    common = frozenset.intersection(*x.terms) if x else frozenset()
    return product(common) * Formula({monomial - common: c for monomial, c in x.terms.items()})


def _each_in_factors(x: Formula, region: Region) -> Formula:
    return total(_in_factors(term, region) for term in summands(x))


def _as_written(x: Formula, region: Region) -> Formula:
    """In factors, without the chart."""
    return factorised(x)


def _with_positive_brackets(x: Formula, region: Region) -> Formula:
    """A product, with each bracket that seems never to be positive turned round."""
    if len(x.terms) != 1:
        return x
    ((monomial, c),) = x.terms.items()
    powers = []
    for factor, exponent in monomial:
        is_whole = exponent.rational is not None and exponent.rational.denominator == 1
        if factor.kind is Kind.BRACKET and is_whole and samples(region).sign(factor.formula) < 0:
            factor = Factor(Kind.BRACKET, (-factor.args[0],))
            c *= (-1) ** abs(exponent.constant.numerator)
        powers.append((factor, exponent))
    return product(powers).scaled(c)


def _in_exponentials(x: Formula, region: Region) -> Formula:
    return _in_factors(region.without_softmax(x), region)


def plainest(x: Formula, region: Region) -> Formula:
    """x, which may be in the chart's variables, or another way of writing it that is clearly shorter."""
    forms = [region.in_scores(x), region.in_scores(expanded(x))]
    for sign in (1, -1):
        mirror = {z: z.formula.scaled(sign) for z, side in region.sides.items() if side == Range()}
        with suppress(Unwritable, ArithmeticError):
            forms.append(region.in_scores(substituted(factorised(substituted(x, mirror)), mirror)))
    best = min(forms, key=lambda form: (form.size, inline(form).count("-")) if form.size < MOST_SYMBOLS else (inf, 0))
    best = _with_positive_brackets(best, region)
    return best if 4 * best.size < 3 * forms[0].size or len(best.terms) < len(forms[0].terms) else forms[0]


def value_at(x: Formula, variable: Factor, value: Fraction, region: Region) -> Formula:
    """x with a value for the variable, if that makes no logarithm or negative power infinite."""
    place = {variable: numeral(value)}
    for factor in x.factors:
        if factor.kind is Kind.LOG and not substituted(factor.args[0], place):
            raise ArithmeticError
    powers = [*x.powers, *(pair for factor in x.factors for arg in factor.args for pair in arg.powers)]
    if any((e.rational or 0) <= 0 and not substituted(factor.formula, place) for factor, e in powers):
        raise ArithmeticError
    return plainest(substituted(x, place), region)


def variables_of(charted: Formula, region: Region) -> list[Factor]:
    """The variables of the box that the formula still has when it is simplified."""
    used = factorised(charted).factors
    return [
        x
        for x, side in region.sides.items()
        if x in used and x.kind is not Kind.CONSTANT and not x.is_indexed and side.low.value < side.high
    ]


def held_text(charted: Formula, variable: Factor, region: Region) -> str:
    """What stays the same while a chart's variable changes."""
    used = factorised(charted).factors
    meanings = [z - numeral(z.constant) for x, z in region.meanings.items() if x != variable and x in used]
    others = [inline(z if max(z.terms.values()) > 0 else -z) for z in meanings]
    return f" with {list_text([f'${other}$' for other in others])} fixed" if others else ""
