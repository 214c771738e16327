"""Substitution in formulas, and their derivatives."""

from collections.abc import Mapping
from functools import cache

from calgeom._answers.propositions.formulas.algebra import (
    ARGUMENT,
    ONE,
    ZERO,
    E,
    Factor,
    Formula,
    Kind,
    Monomial,
    Unwritable,
    exp,
    log,
    maximum,
    multiplied,
    power,
    product,
    step,
    summands_over,
    total,
)

_MOST_TERMS = 200  # that brackets are multiplied out into


def rebuilt(factor: Factor, args: tuple[Formula, ...]) -> Formula:
    if factor.kind is Kind.BRACKET:
        return args[0]
    if factor.kind is Kind.LOG:
        return log(args[0])
    if factor.kind is Kind.STEP:
        return step(args[0])
    if factor.kind is Kind.MAXIMUM:
        return maximum(args)
    if factor.function and args[0].rational is not None:
        value = substituted(factor.function.body, {ARGUMENT: args[0]})
        if value.rational is not None:
            return value
    return factor._replace(args=args).formula


def substituted(x: Formula, values: Mapping[Factor, Formula]) -> Formula:
    @cache
    def new_power(factor: Factor, exponent: Formula) -> Formula:
        if factor == E:
            return exp(new(exponent))
        base = rebuilt(factor, tuple(map(new, factor.args)))
        return power(values.get(factor, base), new(exponent))

    @cache
    def new(old: Formula) -> Formula:
        if old.factors.isdisjoint(values):
            return old
        return total(multiplied(new_power(*pair) for pair in monomial).scaled(c) for monomial, c in old.terms.items())

    return new(x)


def opened(x: Formula) -> Formula:
    """With each named function written out."""
    while named := [factor for factor in x.factors if factor.function]:
        x = substituted(x, {f: substituted(f.function.body, {ARGUMENT: f.args[0]}) for f in named if f.function})
    return x


def derivative(x: Formula, rates: Mapping[Factor, Formula]) -> Formula:
    """As each symbol changes at its rate. Symbols that have none are constant."""

    @cache
    def of(x: Formula) -> Formula:
        return total(of_power(monomial, *pair).scaled(c) for monomial, c in x.terms.items() for pair in monomial)

    def of_power(monomial: Monomial, factor: Factor, exponent: Formula) -> Formula:
        """The summand of the product rule in which this power changes."""
        by_exponent = of(exponent) and product(monomial) * of(exponent) * log(factor.formula)
        if factor.kind is Kind.MAXIMUM and factor.args[1:] == (ZERO,) and (exponent.rational or 0) > 1:
            inner = of(factor.args[0])  # a power of a positive part has no kink
        else:
            inner = of_factor(factor)
        return by_exponent + product([*monomial, (factor, -ONE)]) * exponent * inner

    def of_factor(factor: Factor) -> Formula:
        inner = list(map(of, factor.args))
        if not any(inner) or factor.kind is Kind.STEP:
            return rates.get(factor, ZERO)
        if factor.kind is Kind.BRACKET:
            return inner[0]
        if factor.kind is Kind.LOG:
            return inner[0] / factor.args[0]
        if factor.function and factor.function.slope:
            return factor.function.slope.at(factor.args[0]) * inner[0]
        if factor.kind is Kind.SUM_OVER:
            pairs = summands_over(inner[0])
            return total(outside * factor._replace(args=(inside,)).formula for outside, inside in pairs)
        if factor.kind is Kind.MAXIMUM and len(inner) == 2:
            return inner[1] + step(factor.args[0] - factor.args[1]) * (inner[0] - inner[1])
        raise Unwritable

    return of(x)


def expanded(x: Formula) -> Formula:
    """With brackets multiplied out, where they have a small whole power."""
    parts = []
    for monomial, c in x.terms.items():
        opened = [(factor, e) for factor, e in monomial if factor.kind is Kind.BRACKET and e in (ONE, ONE + ONE)]
        summands = [product(monomial.difference(opened)).scaled(c)]
        for factor, exponent in opened:
            inner = [Formula({own: k}) for own, k in expanded(factor.args[0]).terms.items()]
            for _ in range(1 if exponent == ONE else 2):
                summands = [a * b for a in summands for b in inner]
            if len(summands) > _MOST_TERMS:
                return x
        parts += summands
    return total(parts)


def shortest(x: Formula) -> Formula:
    return min(x, expanded(x), key=lambda form: form.size)


def with_short_exponents(x: Formula) -> Formula:
    """With whatever cancels in the exponents of e cancelled."""

    def new_power(factor: Factor, exponent: Formula) -> tuple[Factor, Formula]:
        if factor == E:
            return factor, shortest(exponent)
        return factor._replace(args=tuple(map(with_short_exponents, factor.args))), exponent

    return total(product(new_power(*pair) for pair in monomial).scaled(c) for monomial, c in x.terms.items())
