"""The meaning of the result of each torch operation, from the meanings of its arguments.

Torch has run the operation already. So its arguments are known to be valid, and the shape of its result says which
axis it was along.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import special

from calgeom._kernel.affine import variable
from calgeom._kernel.families.indexed import OWN
from calgeom._kernel.operations import LSE
from calgeom._read.indexed.formula import Formula
from calgeom._read.indexed.functions import where
from calgeom._read.indexed.values import UNEVEN_INDEX, Identity, Label, Positions, Scalar, Symbolic, Vector

Operation = Callable[..., Any]


class Call(NamedTuple):
    formula: Formula
    n: int
    """The number of labels that the real tensors have."""
    args: Sequence[Any]
    result: Any


# Entry by entry


def _entrywise(function: Callable[..., Any]) -> Operation:
    return lambda call, *args, inplace=False, **options: function(*args, **options)


def _clamp(x: Any, min: Any = None, max: Any = None) -> Any:
    raised = x if min is None else np.maximum(x, min)
    return raised if max is None else np.minimum(raised, max)


def _softplus(x: Any, beta: Any = 1, threshold: Any = 20) -> Any:
    """It is taken to be smooth past the threshold, as it is for one n."""
    return np.logaddexp(0, beta * x) / beta


def _choice(mask: Any, a: Any, b: Any) -> Any:
    if isinstance(mask, Vector):
        return where(mask, a, b)
    return a if mask else b


def _where(call: Call, first: Any, second: Any, otherwise: Any) -> Any:
    """torch.where(mask, a, b), or the method a.where(mask, b)."""
    is_method = call.args[0].dtype != torch.bool
    return _choice(second, first, otherwise) if is_method else _choice(first, second, otherwise)


def _converted(call: Call, x: Any, *args: Any, **options: Any) -> Any:
    """A change of type or device. Only a mask may be rounded."""
    if call.result.is_floating_point() or call.result.dtype == call.args[0].dtype:
        return x
    return x.astype(int) if isinstance(x, Vector) else call.formula.refuse("a conversion that rounds")


# Over the labels


def _reduction(reduce: Callable[[Vector], Scalar]) -> Operation:
    """Over the batch, which has one example, it changes nothing."""
    return lambda call, x, *axes, **options: reduce(x) if isinstance(x, Vector) and call.result.numel() == 1 else x


def _extreme(pair: Callable[..., Any], reduce: Callable[[Vector], Scalar]) -> Operation:
    """torch.max or torch.min, which may also compare two tensors."""

    def operation(call: Call, x: Any, *others: Any, **options: Any) -> Any:
        is_pair = others and isinstance(call.args[1], torch.Tensor)
        return pair(x, others[0]) if is_pair else _reduction(reduce)(call, x)

    return operation


def _norm(call: Call, x: Any, p: Any = 2, *axes: Any, ord: Any = None, **options: Any) -> Any:
    p = ord or (2 if p in ("fro", None) else p)
    return _reduction(Vector.sum)(call, np.absolute(x) ** p if p % 2 else x**p) ** (1 / p)


def _log_softmax(call: Call, x: Any, dim: int | None = None, *args: Any, **options: Any) -> Any:
    if not isinstance(x, Vector) or call.result.shape[1 if dim is None else dim] == 1:
        call.formula.refuse("a softmax that is not over the labels")
    return x - x.reduce(LSE.name)


# Shapes, and new tensors


def _filled(call: Call, value: Any, *sizes: Any) -> Any:
    """The value in each entry of the result, which has these sizes if they were given."""
    listed = sizes[0] if len(sizes) == 1 and isinstance(sizes[0], tuple | list) else sizes
    if any(not isinstance(size, Symbolic) and abs(size) != 1 for size in listed):
        call.formula.refuse("a definite length, where that of the scores would serve for every n")
    if call.result.numel() == 1 or isinstance(value, Vector | Positions):
        return value
    return Vector(call.formula, {}, [{}] * (call.result.numel() - call.n)) + value


def _like(x: Any, value: Any) -> Any:
    return 0 * x + value if isinstance(x, Vector) else value


def _joined(call: Call, parts: Sequence[Any], dim: int = 0) -> Vector:
    """A vector over the labels, and one more entry."""
    first, *others = parts
    if not isinstance(first, Vector) or first.extras or len(others) != 1 or isinstance(others[0], Vector):
        call.formula.refuse("a concatenation that adds more than one last entry")
    last = Scalar(call.formula, {}) + others[0]
    return Vector(call.formula, first.body, [last.value], first.over)


def _extras(call: Call, length: Any) -> int:
    if not isinstance(length, Scalar):
        call.formula.refuse("a one-hot row whose length is not taken from the scores")
    return length.beyond_n()


def _one_hot(call: Call, y: Any, num_classes: Any = None) -> Vector:
    return Identity(call.formula, _extras(call, num_classes))[y]


# Indices


def _along_labels(call: Call, key: Any) -> Any:
    """The part of an index that picks among the labels, or None. The other parts can only pick the one example."""

    def is_idle(part: Any) -> bool:
        if isinstance(part, np.bool_):  # a mask of the examples
            return bool(part)
        return not isinstance(part, Symbolic) and part in (None, ..., slice(None), 0, [0], range(1))

    picks = [part for part in (key if isinstance(key, tuple) else [key]) if not is_idle(part)]
    if len(picks) > 1:
        call.formula.refuse(UNEVEN_INDEX)
    return picks[0] if picks else None


def _get_item(call: Call, x: Any, key: Any) -> Any:
    pick = _along_labels(call, key)
    if pick is None and call.result.numel() == call.args[0].numel():
        return x
    if not isinstance(x, Vector | Identity):
        call.formula.refuse(UNEVEN_INDEX)
    return _picked(x, pick)


def _picked(x: Vector | Identity, pick: Any) -> Any:
    """A mask that is true at the label alone picks one entry."""
    is_own = isinstance(pick, Vector) and pick.body == variable(OWN) and not any(pick.extras)
    return x[Label(x.formula) if is_own else pick]


def _set_item(call: Call, x: Any, key: Any, value: Any) -> Any:
    pick = _along_labels(call, key)
    if isinstance(pick, np.bool_):  # no example is picked
        return x
    if not isinstance(x, Vector):
        return value
    if isinstance(pick, Vector) and not isinstance(value, Vector):
        return where(pick, value, x)
    return _scatter(call, x, None, pick, value)


def _scatter(call: Call, x: Any, dim: Any, index: Label, src: Any = None, value: Any = None) -> Vector:
    changed = x.copy()
    changed[index] = value if src is None else src
    return changed


_ENTRYWISE: dict[str, Callable[..., Any]] = {
    "add": lambda a, b, alpha=1: a + alpha * b,
    "sub subtract": lambda a, b, alpha=1: a - alpha * b,
    "rsub": lambda a, b: b - a,
    "mul multiply": np.multiply,
    "div divide true_divide": np.divide,
    "rdiv rtruediv": lambda a, b: b / a,
    "pow float_power": lambda a, exponent: a**exponent,
    "rpow": lambda a, b: b**a,
    "neg negative": np.negative,
    "abs absolute": np.absolute,
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "lerp": lambda a, b, weight: a + weight * (b - a),
    "sigmoid special_expit": special.expit,
    "log_sigmoid": special.log_expit,
    "xlogy special_xlogy": special.xlogy,
    "special_entr": special.entr,
    "softplus": _softplus,
    "relu": lambda a: np.maximum(a, 0),
    "clamp clip clamp_min": _clamp,
    "clamp_max": lambda a, max: np.minimum(a, max),
    "masked_fill": lambda a, mask, value: _choice(mask, value, a),
    "fill": _like,
    "zero": lambda a: _like(a, 0),
    "invert logical_not bitwise_not": np.invert,
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    **{f.__name__: f for f in (np.exp, np.expm1, np.log, np.log1p, np.log2, np.logaddexp, np.tanh, np.cosh)},
    **{f.__name__: f for f in (np.sqrt, np.square, np.reciprocal, np.maximum, np.minimum)},
}
_OTHERS: dict[str, Operation] = {
    "where": _where,
    "float double half long int bool to type type_as cpu cuda": _converted,
    "sum": _reduction(Vector.sum),
    "mean": _reduction(Vector.mean),
    "amax": _reduction(Vector.max),
    "amin": _reduction(Vector.min),
    "logsumexp special_logsumexp": _reduction(lambda x: x.reduce(LSE.name)),
    "max": _extreme(np.maximum, Vector.max),
    "min": _extreme(np.minimum, Vector.min),
    "norm linalg_norm linalg_vector_norm": _norm,
    "einsum": lambda call, equation, a, b: _reduction(Vector.sum)(call, a * b),
    "dot": lambda call, a, b: a.dot(b),
    "log_softmax": _log_softmax,
    "softmax": lambda *args, **options: np.exp(_log_softmax(*args, **options)),
    # Whether a detached value changes the gradient is found out when the reading is confirmed.
    "clone contiguous detach data as_tensor": lambda call, x, *args, **options: x,
    "squeeze unsqueeze flatten permute transpose movedim t T view_as reshape_as": lambda call, x, *args, **options: x,
    "unbind": lambda call, x, dim=0: x,
    "view reshape expand repeat": _filled,
    "expand_as": lambda call, x, other: _like(other, 0) + x,
    "zeros empty": lambda call, *sizes, **options: _filled(call, 0, *sizes),
    "ones": lambda call, *sizes, **options: _filled(call, 1, *sizes),
    "full": lambda call, size, fill_value, **options: _filled(call, fill_value, size),
    "new_zeros new_empty": lambda call, x, *sizes, **options: _filled(call, 0, *sizes),
    "new_ones": lambda call, x, *sizes, **options: _filled(call, 1, *sizes),
    "new_full": lambda call, x, size, fill_value, **options: _filled(call, fill_value, size),
    "zeros_like empty_like": lambda call, x, **options: _like(x, 0),
    "ones_like": lambda call, x, **options: _like(x, 1),
    "full_like": lambda call, x, fill_value, **options: _like(x, fill_value),
    "tensor": lambda call, x, **options: x if isinstance(x, Scalar) else call.formula.refuse("a list of symbols"),
    "arange": lambda call, n, **options: Positions(call.formula, _extras(call, n)),
    "eye": lambda call, n, **options: Identity(call.formula, _extras(call, n)),
    "one_hot": _one_hot,
    "cat concat": _joined,
    "getitem": _get_item,
    "setitem": _set_item,
    "gather index_select": lambda call, x, dim, index: x[index],
    "take_along_dim": lambda call, x, indices, dim=None: x[indices],
    "masked_select": lambda call, x, mask: _picked(x, mask),
    "scatter": _scatter,
    "scatter_add": lambda call, x, dim, index, src: _scatter(call, x, dim, index, x[index] + src),
}
OPERATIONS: dict[str, Operation] = {
    **{name: _entrywise(function) for names, function in _ENTRYWISE.items() for name in names.split()},
    **{name: operation for names, operation in _OTHERS.items() for name in names.split()},
}
