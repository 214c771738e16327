"""A term of one variable, evaluated in any arithmetic."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, reduce
from operator import mul

import numpy as np
from flint import ctx

from calgeom._exact.affine import Affine
from calgeom._exact.numbers import ONE
from calgeom._expression.builder import Builder
from calgeom._expression.floating import Floats
from calgeom._expression.form import Node
from calgeom._kernel.arithmetic import Arithmetic, Value
from calgeom._kernel.calculus.rewriting import Kink
from calgeom._kernel.calculus.terms import Atom, Kind, Rational, Term
from calgeom._kernel.operations import EXP, NEGLOG, POWER, PRODUCT, RECIPROCAL, SQUARE, TOP, Operation
from calgeom._model.enclosures import BALLS, FLOAT_BOUNDS, Bounds

BITS = 2048  # enough for what cancels at far points


def _no_step(x: Value) -> Value:
    raise Kink("a function jumps")


def term_value(x: Term, variable: Value, arithmetic: Arithmetic, step: Callable[[Value], Value] = _no_step) -> Value:
    """`step` is 1 for a positive argument, and otherwise 0."""
    functions = {
        Kind.BASE: lambda argument: argument,
        Kind.BRACKET: lambda argument: argument,
        Kind.LOG: arithmetic.log,
        Kind.POSITIVE: arithmetic.positive,
        Kind.STEP: step,
    }

    @cache
    def power(a: Atom, exponent: Rational) -> Value:
        if a.kind is Kind.EXP:
            return arithmetic.exp(value(a.argument.scaled(exponent)))
        if exponent != 1:
            return arithmetic.power(power(a, 1), Fraction(exponent))
        return variable if a.kind is Kind.VARIABLE else functions[a.kind](value(a.argument))

    def value(term: Term) -> Value:
        summands = [arithmetic.constant(Fraction(0))]
        for monomial, c in term.coefficients.items():
            factors = [power(a, exponent) for a, exponent in sorted(monomial, key=_order)]
            summands.append(reduce(mul, factors, arithmetic.constant(Fraction(c))))
        return arithmetic.sum(summands)

    return value(x)


def step_bounds(x: Bounds) -> Bounds:
    return Bounds(np.where(x.low > 0, 1.0, 0.0), np.where(x.high <= 0, 0.0, 1.0))


def float_values(x: Term, points: Floats) -> Floats:
    with np.errstate(all="ignore"):
        values = term_value(x, Bounds(points, points), FLOAT_BOUNDS, step_bounds).low
    return np.broadcast_to(values, points.shape)


def ball_value(x: Term, at: Fraction | int) -> Value:
    with ctx.workprec(BITS):
        return term_value(x, BALLS.constant(Fraction(at)), BALLS)


def _order(power: tuple[Atom, Rational]) -> tuple[bool, int, str, Rational]:
    """A monomial is a set. Numerators come first, and then simple factors, so that each run gives one formula."""
    a, exponent = power
    return exponent < 0, a.depth, a.kind.value, exponent


@dataclass(frozen=True)
class Built:
    """A value in a builder's graph, with the operators that an arithmetic needs."""

    building: Building
    affine: Affine

    def __add__(self, other: Built) -> Built:
        return Built(self.building, self.affine + other.affine)

    def __mul__(self, other: Built) -> Built:
        for number, factor in ((self.affine, other.affine), (other.affine, self.affine)):
            if not number.terms:
                return Built(self.building, factor * number.constant)
        # A rational factor stays outside the product.
        scales = [x.affine.scale if len(x.affine.terms) == 1 and not x.affine.constant else ONE for x in (self, other)]
        product = self.building.node(PRODUCT, [self.affine * (1 / scales[0]), other.affine * (1 / scales[1])])
        return Built(self.building, product.affine * (scales[0] * scales[1]))


class Building(Arithmetic):
    """Adds a term's operations to a builder as they stand. Its rewriting would hide from the kernel what they are."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self._logarithms: dict[Affine, Affine] = {}

    def node(self, operation: Operation, args: Sequence[Affine], parameter: Fraction = ONE) -> Built:
        if all(map(self.builder.is_constant, args)):
            return Built(self, self.builder.apply(operation, args, parameter))
        return Built(self, self.builder.add(Node(operation.name, tuple(args), parameter)))

    def constant(self, c: Fraction) -> Built:
        return Built(self, Affine(None, c))

    def exp(self, x: Built) -> Built:
        value = self.node(EXP, [x.affine])
        self._logarithms[value.affine] = x.affine
        return value

    def log(self, x: Built) -> Built:
        if x.affine in self._logarithms:
            return Built(self, self._logarithms[x.affine])
        return Built(self, -self.node(NEGLOG, [x.affine]).affine)

    def power(self, x: Built, exponent: Fraction) -> Built:
        if exponent < 0:
            return self.node(RECIPROCAL, [self.power(x, -exponent).affine])
        if exponent.denominator > 1:
            return self.node(POWER, [x.affine], exponent)
        if exponent == 1:
            return x
        if exponent % 2:
            return x * self.power(x, exponent - 1)
        return self.node(SQUARE, [self.power(x, exponent / 2).affine])

    def sum_largest(self, xs: Sequence[Built], count: Fraction) -> Built:
        return self.node(TOP, [x.affine for x in xs], count)
