"""The checker's nodes and terms as formulas, and formulas as its terms."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from math import prod

from calgeom._answers.propositions.formulas.algebra import (
    FORMULAS,
    E,
    Factor,
    Formula,
    Formulas,
    Kind,
    Unwritable,
    exp,
    log,
    multiplied,
    numeral,
    power,
    step,
    total,
)
from calgeom._kernel.affine import Affine
from calgeom._kernel.calculus import terms
from calgeom._kernel.calculus.evaluation import Terms
from calgeom._kernel.expression import Node, affine_value, evaluate

MOST_NODES = 500
_FUNCTIONS = {terms.Kind.EXP: exp, terms.Kind.LOG: log, terms.Kind.STEP: step, terms.Kind.POSITIVE: FORMULAS.positive}


def coordinates(nodes: Sequence[Node], point: Sequence[Formula], arithmetic: Formulas = FORMULAS) -> list[Formula]:
    if len(nodes) > MOST_NODES:
        raise Unwritable
    return evaluate(nodes, point, arithmetic)


def values(
    nodes: Sequence[Node], functions: Sequence[Affine], point: Sequence[Formula], arithmetic: Formulas = FORMULAS
) -> list[Formula]:
    x = coordinates(nodes, point, arithmetic)
    return [affine_value(f, x, arithmetic) for f in functions]


def from_term(x: terms.Term, named: Mapping[str, Formula]) -> Formula:
    """`named` has a formula for each of the term's variables and parameters."""

    def of_atom(a: terms.Atom) -> Formula:
        if a.kind in terms.NAMED:
            return named[a.argument]
        inner = from_term(a.argument, named)
        return _FUNCTIONS[a.kind](inner) if a.kind in _FUNCTIONS else inner

    pairs = x.coefficients.items()
    return total(multiplied(power(of_atom(a), numeral(e)) for a, e in monomial).scaled(c) for monomial, c in pairs)


def to_term(x: Formula, symbols: Mapping[Factor, terms.Term], arithmetic: Terms) -> terms.Term:
    def of_power(factor: Factor, exponent: Formula) -> terms.Term:
        if factor == E:
            return arithmetic.exp(to_term(exponent, symbols, arithmetic))
        if exponent.rational is None:
            raise Unwritable
        return arithmetic.power(of_factor(factor), exponent.rational)

    def of_factor(factor: Factor) -> terms.Term:
        args = [to_term(arg, symbols, arithmetic) for arg in factor.args]
        if factor.kind is Kind.BRACKET:
            return args[0]
        if factor.kind is Kind.LOG:
            return arithmetic.log(args[0])
        if factor.kind is Kind.MAXIMUM:
            return arithmetic.sum_largest(args, Fraction(1))
        if factor not in symbols:
            raise Unwritable
        return symbols[factor]

    pairs = x.terms.items()
    return terms.total(prod((of_power(*pair) for pair in monomial), start=terms.as_term(c)) for monomial, c in pairs)
