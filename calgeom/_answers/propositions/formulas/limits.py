"""The limit of a formula as one variable goes to infinity, where that can be read off its parts."""

from __future__ import annotations

from math import inf

from calgeom._answers.propositions.formulas.algebra import (
    ARGUMENT,
    ONE,
    ZERO,
    E,
    Factor,
    Formula,
    Kind,
    Unwritable,
    exp,
    multiplied,
    power,
    product,
    total,
)
from calgeom._answers.propositions.formulas.calculus import rebuilt, substituted
from calgeom._answers.propositions.formulas.polynomials import factorised

Limit = Formula | float
"""A float is infinite."""


def limit(x: Formula, variable: Factor, end: float) -> Formula:
    """Raises Unwritable unless the limit is seen to be finite."""
    found = _limit(x, variable, end)
    if isinstance(found, float):
        raise Unwritable
    return found


def _limit(x: Formula, variable: Factor, end: float) -> Limit:
    try:
        return _of_sum(x, variable, end)
    except Unwritable:  # a quotient such as e^z/(1 + e^z) is written in the exponential that tends to 0
        mirrored = substituted(x, {variable: variable.formula.scaled(1 if end > 0 else -1)})
        return _of_sum(factorised(mirrored), variable, inf)


def _of_sum(x: Formula, variable: Factor, end: float) -> Limit:
    parts = [_of_product(Formula({monomial: c}), variable, end) for monomial, c in x.terms.items()]
    infinite = {part for part in parts if isinstance(part, float)}
    if len(infinite) > 1:
        raise Unwritable
    return infinite.pop() if infinite else total(part for part in parts if isinstance(part, Formula))


def _of_product(term: Formula, variable: Factor, end: float) -> Limit:
    (c,) = term.terms.values()
    parts = [_of_power(*pair, variable, end) for pair in term.powers]
    finite = multiplied(part for part in parts if isinstance(part, Formula))
    infinite = [part for part in parts if isinstance(part, float)]
    if not infinite:
        return finite.scaled(c)
    if not finite.is_positive:
        raise Unwritable
    return inf if (c > 0) == (infinite.count(-inf) % 2 == 0) else -inf


def _of_power(factor: Factor, exponent: Formula, variable: Factor, end: float) -> Limit:
    if variable not in product([(factor, exponent)]).factors:
        return product([(factor, exponent)])
    if factor == E:
        inner = _limit(exponent, variable, end)
        return exp(inner) if isinstance(inner, Formula) else ZERO if inner < 0 else inf
    base = _of_factor(factor, variable, end)
    k = exponent.rational
    if k is None or (base == ZERO and k < 0) or (base == -inf and exponent != ONE):
        raise Unwritable
    if isinstance(base, Formula):
        return power(base, exponent)
    return base if k > 0 else ZERO


def _of_factor(factor: Factor, variable: Factor, end: float) -> Limit:
    if factor == variable:
        return end
    inner, *others = (_limit(arg, variable, end) for arg in factor.args)
    is_ramp = factor.kind is Kind.MAXIMUM and others == [ZERO]
    if not is_ramp and factor.kind not in (Kind.BRACKET, Kind.LOG, Kind.FUNCTION):
        raise Unwritable
    if isinstance(inner, float):
        if factor.function:
            return _limit(factor.function.body, ARGUMENT, inner)
        return ZERO if is_ramp and inner < 0 else inner
    if factor.function and inner.rational in (factor.function.domain.low.value, factor.function.domain.high):
        raise Unwritable  # it may not be defined there
    return -inf if factor.kind is Kind.LOG and not inner else rebuilt(factor, (inner, *factor.args[1:]))
