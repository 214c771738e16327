"""The functions that take no part in NumPy's dispatch, or that make arrays, for a length that is a symbol."""

import math
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np
from scipy import special

from calgeom._kernel.affine import UNIT, minus, variable
from calgeom._kernel.families.indexed import OWN
from calgeom._kernel.operations import LSE
from calgeom._read.indexed.values import UNEVEN_INDEX, Identity, Label, Positions, Scalar, Symbolic, Vector, entrywise


def _filled(length: Any, value: Any) -> Vector:
    length = length[0] if isinstance(length, tuple) and len(length) == 1 else length
    return Vector(length.formula, {}, [{}] * length.beyond_n()) + value


def where(mask: Vector, a: Any, b: Any) -> Vector:
    if mask.body in ({}, UNIT) and all(extra == mask.body for extra in mask.extras):
        return 0 * mask + (a if mask.body else b)
    if mask.body not in (variable(OWN), minus(UNIT, variable(OWN))):
        mask.formula.refuse("a choice that depends on more than the label")
    at_own, elsewhere = (a, b) if mask.body == variable(OWN) else (b, a)
    if isinstance(at_own, float) and at_own == -np.inf and not mask.extras:
        result = 0 * mask + elsewhere
        result[Label(mask.formula)] = at_own
        return result
    return entrywise(mask.formula, "where", [mask, a, b])


def _delete(x: Vector, y: Any) -> Vector:
    if not isinstance(y, Label):
        x.formula.refuse(UNEVEN_INDEX)
    return x.without_own()


def _log_sum_exp(x: Any, axis: Any = None, keepdims: bool = False) -> Scalar:
    return x.reduce(LSE.name) if isinstance(x, Vector) else reduce(np.logaddexp, x)


def _array(x: Any, dtype: Any = None) -> Any:
    if isinstance(x, Symbolic):
        return x.astype(dtype or float) if isinstance(x, Vector) else x
    return table(x)


def table(rows: Any) -> Any:
    """Nested lists as an array of objects, without NumPy looking inside them."""
    if not isinstance(rows[0], list | tuple | np.ndarray):
        return np.fromiter(rows, dtype=object, count=len(rows))
    return np.stack([table(row) for row in rows])


def _holds_symbols(x: Any) -> bool:
    return isinstance(x, Symbolic) or (isinstance(x, list | tuple) and any(map(_holds_symbols, x)))


def _dispatching(original: Callable[..., Any], reading: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **options: (reading if _holds_symbols(args) else original)(*args, **options)


def _extreme(pair: Callable[..., Any], method: str) -> Callable[..., Any]:
    """Python's max or min, or NumPy's."""

    def function(*args: Any, axis: Any = None, keepdims: bool = False) -> Any:
        items = args[0] if len(args) == 1 else args
        return getattr(items, method)() if isinstance(items, Vector) else reduce(pair, items)

    return function


def _sum(x: Any, axis: Any = None, keepdims: bool = False) -> Any:
    return x.sum() if isinstance(x, Vector) else reduce(np.add, x)


READINGS: list[tuple[tuple[Any, ...], Callable[..., Any]]] = [
    ((len,), lambda x: x.size if isinstance(x, Vector) else len(x)),
    ((float,), lambda x: x),
    ((sum, np.sum), _sum),
    ((max, np.max, np.amax), _extreme(np.maximum, "max")),
    ((min, np.min, np.amin), _extreme(np.minimum, "min")),
    ((np.mean,), lambda x, axis=None: x.mean()),
    ((np.dot, np.inner), lambda a, b: (a * b).sum()),
    ((np.clip,), lambda x, low, high: Vector.clip(x, low, high)),
    ((np.array, np.asarray, np.copy), _array),
    ((np.arange,), lambda n: Positions(n.formula, n.beyond_n())),
    ((np.eye, np.identity), lambda n, dtype=float: Identity(n.formula, n.beyond_n())),
    ((np.zeros,), lambda n, dtype=float: _filled(n, 0)),
    ((np.ones,), lambda n, dtype=float: _filled(n, 1)),
    ((np.full,), lambda n, value, dtype=float: _filled(n, value)),
    ((np.zeros_like,), lambda x, dtype=float: 0 * x),
    ((np.ones_like,), lambda x, dtype=float: 0 * x + 1),
    ((np.full_like,), lambda x, value, dtype=float: 0 * x + value),
    ((np.where,), where),
    ((np.delete,), _delete),
    ((special.logsumexp,), _log_sum_exp),
    ((special.log_softmax,), lambda x, axis=None: x - _log_sum_exp(x)),
    ((special.softmax,), lambda x, axis=None: np.exp(x - _log_sum_exp(x))),
    *(((getattr(math, name),), getattr(np, name)) for name in ("exp", "expm1", "log", "log1p", "sqrt", "tanh")),
]


def replacements() -> Iterator[tuple[Any, Any]]:
    for originals, reading in READINGS:
        for original in originals:
            replacement = _dispatching(original, reading)
            if original is float:
                replacement.dtype = np.dtype(float)  # type: ignore[attr-defined]
            yield original, replacement
