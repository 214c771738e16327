"""What the user's code is given in place of y, u, n and the parameters."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from calgeom._kernel.affine import CONSTANT, UNIT, Affine, linear, minus, plus, times, variable
from calgeom._kernel.families.indexed import OWN, SIZE, SUM
from calgeom._kernel.operations import LSE, TOP
from calgeom._read.indexed.comparisons import COMPARISONS, outcome
from calgeom._read.indexed.formula import Formula
from calgeom._read.indexed.ufuncs import UFUNCS

UNEVEN_INDEX = "an index that does not treat all labels alike"
_COMPARED = {
    True: "a test of the label, such as for ignore_index, that singles out some label once n is large enough",
    False: "a comparison of the scores, n or a parameter that may go either way",
}
ALL, OTHERS = "all", "others"
MASKED = "masked"  # all labels, with -∞ at y


class Symbolic(np.lib.mixins.NDArrayOperatorsMixin):
    """Anything that would need a plain number, or a definite length, is refused."""

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, formula: Formula) -> None:
        self.formula = formula

    def _needs_number(self, *args: Any, **options: Any) -> NoReturn:
        self.formula.refuse("a step that needs a plain number or a definite length")

    __bool__ = __int__ = __index__ = __float__ = __iter__ = _needs_number

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, out: Any = None, **options: Any) -> Any:
        name = ufunc.__name__
        if method == "reduce" and name in ("add", "maximum", "logaddexp"):
            return args[0].reduce({"add": SUM, "maximum": TOP.name, "logaddexp": LSE.name}[name])
        if name in ("equal", "not_equal") and {type(x) for x in args} == {Label, Positions}:
            own = next(x for x in args if isinstance(x, Positions)).indicator()
            return own if name == "equal" else ~own
        if name in COMPARISONS and method == "__call__":
            return compared(self.formula, name, *args)
        if name == "matmul":
            return (args[0] * args[1]).sum()
        if method != "__call__" or options or name not in UFUNCS:
            self.formula.refuse(f"the operation {name}")
        result = entrywise(self.formula, name, args)
        if out and isinstance(out[0], Vector):  # as in v -= 1, which others who hold v see too
            vars(out[0]).update(vars(result))
            return out[0]
        return result

    def __array_function__(self, function: Callable[..., Any], types: Any, args: Any, options: Any) -> Any:
        if function is np.linalg.norm and len(args) == 1 and not options:
            return np.sqrt(args[0].dot(args[0]))
        self.formula.refuse(f"the function {function.__name__}")


class Label(Symbolic):
    """y, which can only pick out an entry."""


class Scalar(Symbolic):
    shape = ()
    ndim = 0

    def __init__(self, formula: Formula, value: Affine) -> None:
        super().__init__(formula)
        self.value = value

    def beyond_n(self) -> int:
        """k, if this is n + k."""
        extra = self.value.get(CONSTANT, 0)
        if linear(self.value) != variable(SIZE) or extra not in (0, 1):
            self.formula.refuse("a length other than n and n + 1")
        return int(extra)

    def item(self) -> Scalar:
        return self


class Vector(Symbolic):
    """`body` for each label in the range `over`, followed by the `extras`."""

    ndim = 1

    def __init__(self, formula: Formula, body: Affine, extras: Sequence[Affine] = (), over: str = ALL) -> None:
        super().__init__(formula)
        self.body = body
        self.extras = list(extras)
        self.over = over

    @property
    def size(self) -> Scalar:
        return Scalar(self.formula, variable(SIZE)) + (len(self.extras) - (self.over == OTHERS))

    @property
    def shape(self) -> tuple[Scalar]:
        return (self.size,)

    def copy(self) -> Vector:
        return Vector(self.formula, self.body, self.extras, self.over)

    def astype(self, dtype: Any) -> Vector:
        is_mask = self.body in (variable(OWN), minus(UNIT, variable(OWN)))
        if not is_mask and np.dtype(dtype).kind != "f":
            self.formula.refuse("a conversion that rounds")
        return self.copy()

    def reduce(self, op: str) -> Scalar:
        if self.over == MASKED and op == SUM:
            self.formula.refuse("a sum with -inf in it")
        over = ALL if self.over == ALL else OTHERS
        return Scalar(self.formula, self.formula.reduction(op, over, self.body, *self.extras))

    def sum(self, axis: Any = None, keepdims: bool = False) -> Scalar:
        return self.reduce(SUM)

    def max(self, axis: Any = None, keepdims: bool = False) -> Scalar:
        return self.reduce(TOP.name)

    def min(self, axis: Any = None, keepdims: bool = False) -> Scalar:
        return -(-self).max()

    def mean(self, axis: Any = None, keepdims: bool = False) -> Scalar:
        return self.sum() / self.size

    def dot(self, other: Any) -> Scalar:
        return (self * other).sum()

    def clip(self, min: Any = None, max: Any = None) -> Vector:
        raised = self if min is None else entrywise(self.formula, "maximum", [self, min])
        return raised if max is None else entrywise(self.formula, "minimum", [raised, max])

    def without_own(self) -> Vector:
        if self.over == OTHERS:
            self.formula.refuse("a second deletion of the label")
        return Vector(self.formula, self.body, self.extras, OTHERS)

    def __getitem__(self, key: Any) -> Any:
        if self.over == OTHERS:
            self.formula.refuse("an index into a vector that has lost an entry")
        if isinstance(key, Label) and self.over == ALL:
            return Scalar(self.formula, self.formula.at_own_label(self.body))
        if isinstance(key, Vector) and key.body == minus(UNIT, variable(OWN)) and len(key.extras) == len(self.extras):
            kept = [extra for extra, mask in zip(self.extras, key.extras, strict=True) if mask]
            return Vector(self.formula, self.body, kept, OTHERS)
        if isinstance(key, slice) and key.start is None and key.step is None and self._is_end_of_labels(key.stop):
            return Vector(self.formula, self.body, [], self.over)
        if self.extras and self._is_end_of_labels(key):
            return Scalar(self.formula, self.extras[0])
        self.formula.refuse(UNEVEN_INDEX)

    def _is_end_of_labels(self, key: Any) -> bool:
        return key.beyond_n() == 0 if isinstance(key, Scalar) else type(key) is int and key == -len(self.extras) < 0

    def __setitem__(self, key: Any, value: Any) -> None:
        if self.over == ALL and self.extras and not isinstance(key, Label) and self._is_end_of_labels(key):
            self.extras[0] = _scalar(self.formula, value)
        elif self.over != ALL or not isinstance(key, Label):
            self.formula.refuse("an assignment that does not treat all labels alike")
        elif isinstance(value, float) and value == -np.inf:
            self.over = MASKED
        else:
            self.body = self.formula.choice(variable(OWN), _scalar(self.formula, value), self.body)


class Positions(Symbolic):
    """np.arange(n), which can only be compared with y. It also stands for np.eye(n), whose row y is the result."""

    def __init__(self, formula: Formula, extras: int) -> None:
        super().__init__(formula)
        self.extras = extras

    def indicator(self) -> Vector:
        return Vector(self.formula, variable(OWN), [{}] * self.extras)


class Identity(Positions):
    def __getitem__(self, key: Any) -> Vector:
        if not isinstance(key, Label):
            self.formula.refuse(UNEVEN_INDEX)
        return self.indicator()


def _scalar(formula: Formula, x: Any) -> Affine:
    if isinstance(x, Scalar):
        return x.value
    if isinstance(x, Real | np.bool_) or (isinstance(x, np.ndarray) and not x.ndim):
        return formula.number(x[()] if isinstance(x, np.ndarray) else x)
    formula.refuse("the label as a number" if isinstance(x, Label | Positions) else "an array of a definite length")


def entrywise(formula: Formula, name: str, args: Sequence[Any]) -> Any:
    function = UFUNCS[name]
    vectors = [x for x in args if isinstance(x, Vector)]
    if not vectors and any(isinstance(x, np.ndarray) and x.ndim for x in args):  # parameters in a table of costs
        tables = [x if isinstance(x, np.ndarray) else np.full((), _Boxed(x)) for x in args]
        return np.frompyfunc(lambda *xs: entrywise(formula, name, list(map(_unboxed, xs))), len(args), 1)(*tables)
    if not vectors:
        return Scalar(formula, function(formula, *(_scalar(formula, x) for x in args)))
    ranges = {x.over for x in vectors}
    keeps_mask = name in ("add", "exp") or (name == "subtract" and getattr(args[1], "over", ALL) == ALL)
    if len({(x.over == OTHERS, len(x.extras)) for x in vectors}) > 1 or (MASKED in ranges and not keeps_mask):
        formula.refuse("vectors of different lengths, or arithmetic on -inf")

    def entry(pick: Callable[[Vector], Affine]) -> Affine:
        return function(formula, *(pick(x) if isinstance(x, Vector) else _scalar(formula, x) for x in args))

    body = entry(lambda x: x.body)
    extras = [entry(lambda x: x.extras[0])] if vectors[0].extras else []
    if MASKED in ranges and name == "exp":
        return Vector(formula, formula.choice(variable(OWN), {}, body), extras)
    return Vector(formula, body, extras, MASKED if MASKED in ranges else vectors[0].over)


def compared(formula: Formula, name: str, a: Any, b: Any) -> bool | Vector:
    """Vectors give a mask, which may tell the label's own entry from the others."""
    if not isinstance(a, Vector) and not isinstance(b, Vector):
        last = minus(variable(SIZE), UNIT)
        ends = [[y if isinstance(x, Label) else _scalar(formula, x) for x in (a, b)] for y in ({}, last)]
        return outcome(formula, name, [minus(*pair) for pair in ends], _COMPARED[Label in (type(a), type(b))])

    def truth(f: Affine) -> Affine:
        return times(outcome(formula, name, [f], _COMPARED[False]), UNIT)

    gap = entrywise(formula, "subtract", [a, b])
    elsewhere = {i: c for i, c in gap.body.items() if i != OWN}
    at_own = plus(elsewhere, times(gap.body.get(OWN, 0), UNIT))
    body = formula.choice(variable(OWN), truth(at_own), truth(elsewhere))
    return Vector(formula, body, list(map(truth, gap.extras)), gap.over)


class _Boxed:
    """Keeps NumPy from looking inside a value."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unboxed(x: Any) -> Any:
    return x.value if isinstance(x, _Boxed) else x
