"""Running the user's code on symbols, and comparing what was read with what the code computes."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from calgeom._expression.form import Unreadable
from calgeom._kernel.affine import variable
from calgeom._kernel.calculus.ranges import between
from calgeom._kernel.expression import Node
from calgeom._kernel.families.family import Cell
from calgeom._kernel.families.indexed import FIRST_EXTRA, SCORE, SIZE, SUM, Evaluation, Indexed, read_indexed
from calgeom._kernel.intervals import INTERVALS, Interval, exactly
from calgeom._kernel.numbers import Json
from calgeom._kernel.writing import function_json
from calgeom._read.indexed.formula import Formula
from calgeom._read.indexed.functions import replacements, table
from calgeom._read.indexed.values import Label, Scalar, Vector
from calgeom._read.numpy.stand_ins import NumpyRebinding
from calgeom._read.tracing.source_lines import failed_line
from calgeom._support.budget import poll

CHECKED_SIZES = (0, 1, 2, 5, 21)  # added to the least n


class _Rebinding(NumpyRebinding):
    def _replacements(self) -> Iterator[tuple[Any, Any]]:
        return replacements()


def _run(formula: Formula, function: Callable[..., Any], *args: Any) -> Any:
    try:
        result = _Rebinding(args[0])(function)(*args)
    except Exception as error:
        problem = f"{type(error).__name__}: {str(error)[:120]}"
        unknown = Unreadable(f"a step that needs plain numbers{failed_line(error)}, and raised {problem}")
        raise formula.refusal or unknown from None
    if formula.refusal is not None:
        raise formula.refusal
    return result


def read_formula(function: Callable[..., Any], extras: int, whole: Cell) -> tuple[Json, Formula]:
    """`function(y, u, n, values)` for every member at once. Raises `Unreadable`."""
    first = FIRST_EXTRA + extras
    bounds = {SIZE: between(whole.first, whole.last), **dict(enumerate(whole.sides.values(), first))}
    formula = Formula(first + len(whole.spans), bounds)
    inputs = list(map(variable, range(FIRST_EXTRA, formula.dim)))
    u = Vector(formula, variable(SCORE), inputs[:extras])
    values = [Scalar(formula, f) for f in inputs[extras:]]
    result = _run(formula, function, Label(formula), u, Scalar(formula, variable(SIZE)), values)
    if not isinstance(result, Scalar):
        raise Unreadable("a result that is not one number that depends on u")
    return formula.json(result.value, extras), formula


def read_matrix(function: Callable[..., Any], whole: Cell) -> Json:
    """`function(values)`, a table of costs. Raises `Unreadable`."""
    formula = Formula(len(whole.spans), dict(enumerate(whole.sides.values())))
    rows = table(_run(formula, function, [Scalar(formula, variable(i)) for i in range(formula.dim)]))
    entries = [[x.value if isinstance(x, Scalar) else formula.number(x) for x in row] for row in rows]
    return {"nodes": formula.nodes_json(), "matrix": [list(map(function_json, row)) for row in entries]}


class _InIntervals(Evaluation):
    def combine(self, constant: Fraction, terms: list[tuple[Fraction, Interval]]) -> Interval:
        return INTERVALS.sum([exactly(constant), *(exactly(c) * x for c, x in terms)])

    def apply(self, node: Node, args: list[Interval]) -> Interval:
        return node.operation.value(INTERVALS, args, node.parameter)

    def reduce(self, i: int, node: Node, named: list[Interval]) -> Interval:
        return INTERVALS.sum(named) if node.op == SUM else self.apply(node, named)


def confirm(entry: Json, function: Callable[..., Any], sizes: range, points: Sequence[Sequence[Fraction]]) -> None:
    """Compare values at several n and parameter values, with ties and far-apart scores. Raises `Unreadable`."""
    formula: Indexed = read_indexed(entry, len(points[0]))
    random = np.random.default_rng(0)
    for n in (sizes[k] for k in CHECKED_SIZES if k < len(sizes)):
        for trial in range(12 if n < 10 else 2):
            poll()
            values = points[trial % len(points)]
            u = np.round(random.normal(size=n + formula.extras) * (1, 3, 0.6)[trial % 3], 0 if trial % 2 else 2)
            y = int(random.integers(n))
            with np.errstate(all="ignore"), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                theirs = float(function(y, u.copy(), n, tuple(map(float, values))))
            exact = [exactly(Fraction(x).limit_denominator(100)) for x in u]
            scalars = [exactly(n), *exact[n:], *map(exactly, values)]
            ours = _InIntervals(formula, dict(enumerate(exact[:n])), scalars, y).loss()
            if np.isinf(theirs) and abs(ours).low > 1e300:
                continue
            if not np.isfinite(theirs):
                raise Unreadable(f"no finite value at u = {u}, though a family's scores may be any real numbers")
            if not (ours.is_bounded and abs(ours.low - Fraction(theirs)) <= 1e-6 * (1 + abs(theirs))):
                raise Unreadable(f"a value that differs from the formula that was read, at n = {n}, y = {y}, u = {u}")
