"""The nodes of an indexed formula, as they are met."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NoReturn

import numpy as np

from calgeom._exact.affine import Affine as Row
from calgeom._expression.builder import Builder
from calgeom._expression.form import Unreadable
from calgeom._kernel.affine import CONSTANT, UNIT, Affine, combine, is_constant, times, variable
from calgeom._kernel.calculus.ranges import Range
from calgeom._kernel.expression import Node
from calgeom._kernel.families.graphs import Graph
from calgeom._kernel.families.indexed import SUM
from calgeom._kernel.numbers import Json
from calgeom._kernel.operations import EXP, NEGLOG, POWER, PRODUCT, RECIPROCAL, SQUARE, TOP, Operation
from calgeom._kernel.writing import function_json, node_json
from calgeom._read.tracing.source_lines import current_line

ONE = Fraction(1)


class Formula(Graph):
    def __init__(self, inputs: int, bounds: Mapping[int, Range]) -> None:
        super().__init__(inputs)
        self.bounds = bounds
        """Of the inputs that are n or a parameter."""
        self.ranges: dict[int, str] = {}
        self.constants = Builder(0)
        """Reads floats, and keeps the notes on them."""
        self.refusal: Unreadable | None = None

    def refuse(self, what: str) -> NoReturn:
        self.give_up(what + current_line())

    def give_up(self, reason: str) -> NoReturn:
        """The refusal is kept, since the user's code may catch it."""
        self.refusal = self.refusal or Unreadable(reason)
        raise self.refusal

    def number(self, x: Any) -> Affine:
        if not np.isfinite(float(x)):
            self.refuse(f"the number {x}")
        nodes, (row,) = self.constants.finish([self.constants.number(x)])
        copies = [Node(node.op, node.parameter, list(map(_function, node.args))) for node in nodes]
        return self.copy(copies, [_function(row)], [])[0]

    def of(self, operation: Operation, *args: Affine, parameter: Fraction = ONE) -> Affine:
        return self.apply(Node(operation.name, parameter, list(args)))

    def reduction(self, op: str, over: str, body: Affine, *others: Affine) -> Affine:
        key = op, over, *(frozenset(f.items()) for f in (body, *others))
        if key not in self.places:
            self.places[key] = self.dim + len(self.nodes)
            self.ranges[self.places[key]] = over
            self.nodes.append(Node(op, ONE, [body, *others]))
        return variable(self.places[key])

    def at_own_label(self, body: Affine) -> Affine:
        return self.reduction(SUM, "own", body)

    def product(self, a: Affine, b: Affine) -> Affine:
        return self.of(SQUARE, a) if a == b else self.of(PRODUCT, a, b)

    def quotient(self, a: Affine, b: Affine) -> Affine:
        return self.product(a, times(1 / b[CONSTANT], UNIT) if b and is_constant(b) else self.of(RECIPROCAL, b))

    def exp(self, a: Affine) -> Affine:
        return self.of(EXP, a)

    def log(self, a: Affine) -> Affine:
        return times(-1, self.of(NEGLOG, a))

    def maximum(self, a: Affine, b: Affine) -> Affine:
        return self.of(TOP, a, b)

    def power(self, a: Affine, exponent: Affine) -> Affine:
        if not is_constant(exponent):
            return self.exp(self.product(exponent, self.log(a)))
        e = exponent.get(CONSTANT, Fraction(0))
        if e < 0:
            return self.quotient(UNIT, self.power(a, times(-1, exponent)))
        if e.denominator > 1:
            return self.of(POWER, a, parameter=e)
        if e <= 1:
            return a if e else UNIT
        square = self.of(SQUARE, self.power(a, times(e // 2, UNIT)))
        return self.product(square, a) if e % 2 else square

    def choice(self, indicator: Affine, a: Affine, b: Affine) -> Affine:
        """a where the indicator is 1, and b where it is 0."""
        return combine([(1, b), (1, self.product(indicator, combine([(1, a), (-1, b)])))])

    def nodes_json(self) -> list[Json]:
        over = {i: {"over": indices} for i, indices in self.ranges.items()}
        return [node_json(node) | over.get(i, {}) for i, node in enumerate(self.nodes, self.dim)]

    def json(self, output: Affine, extras: int) -> Json:
        return {"extras": extras, "nodes": self.nodes_json(), "output": function_json(output)}


def _function(row: Row) -> Affine:
    return combine([(1, dict(row.terms)), (row.constant, UNIT)])
