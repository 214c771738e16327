"""Running torch code, with a meaning beside each tensor that is not a plain constant."""

from dataclasses import dataclass
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from calgeom._expression.form import Unreadable
from calgeom._kernel.affine import CONSTANT, variable
from calgeom._kernel.families.indexed import SIZE
from calgeom._read.indexed.formula import Formula
from calgeom._read.indexed.torch.functional import FUNCTIONAL
from calgeom._read.indexed.torch.operations import OPERATIONS, Call
from calgeom._read.indexed.values import Positions, Scalar, Symbolic, Vector
from calgeom._read.torch.doubles import mapped, tensors_in
from calgeom._read.torch.items import Item
from calgeom._read.tracing.source_lines import current_line
from calgeom._read.tracing.validation import is_validating

_THE_SAME_FOR_EVERY_N = (
    *("dim", "ndim", "ndimension", "dtype", "type", "is_floating_point", "is_complex", "is_contiguous"),
    *("device", "is_cuda", "layout", "requires_grad", "format", "repr"),
)
_PLAIN_NUMBER = "a step that needs a plain number, as float(), math.log and range() do"
_SIZES = ("shape", "size", "numel", "nelement")


@dataclass(frozen=True)
class Unknown:
    """The meaning of a result that could not be followed. It does no harm unless the loss depends on it."""

    reason: str


class Shadows(TorchFunctionMode):
    def __init__(self, formula: Formula, n: int) -> None:
        super().__init__()
        self.formula = formula
        self.n = n
        """The number of labels that the real tensors have."""
        self._meanings: dict[int, dict[tuple[int, int], Any]] = {}
        """By storage, and by the part of it that a tensor covers. So views see each other's changes."""
        self._alive: list[Any] = []  # keeps those addresses in use

    def shadowed(self, tensor: Any, meaning: Any) -> Any:
        self._alive.append(tensor)
        self._meanings.setdefault(_address(tensor), {})[_part(tensor)] = meaning
        return tensor

    def meaning(self, x: Any) -> Any:
        """A constant means itself."""
        if isinstance(x, slice):
            return slice(*map(self.meaning, (x.start, x.stop, x.step)))
        if not isinstance(x, torch.Tensor):
            return x
        if parts := self._meanings.get(_address(x)):
            return parts[_part(x)]
        if x.numel() != 1:
            return Unknown("a tensor of a definite length, such as class weights" + current_line())
        return x.detach().reshape(()).numpy()[()]

    def known(self, x: Any) -> Any:
        meaning = self.meaning(x)
        if isinstance(meaning, Unknown):
            self.formula.give_up(meaning.reason)
        return meaning

    def __torch_function__(self, function: Any, types: Any, args: Any = (), options: Any = None) -> Any:
        options = options or {}
        mapped(lambda x: x.used() if isinstance(x, Item) else x, [args, options])
        if not any(_address(x) in self._meanings for x in tensors_in([args, options])):
            return function(*args, **options)
        name, in_place = _name(function)
        if name in FUNCTIONAL:
            with self:
                return FUNCTIONAL[name](*args, **options)

        # The meanings come first, since an operation in place overwrites its argument.
        meanings = mapped(self.meaning, [args, options])
        if name == "scatter":  # it takes a number, but not the tensor with no axes that stands in for one
            args, options = mapped(_as_number, [args, options])
        result = function(*args, **options)
        unknown = next((x for x in _leaves(meanings) if isinstance(x, Unknown)), None)
        outputs = tensors_in(args[0] if in_place else result)
        if not outputs or (len(outputs) > 1 and name not in ("max", "min")):
            return self._python_value(name, result, unknown)

        meaning = unknown or self._follow(name, Call(self.formula, self.n, args, outputs[0]), *meanings)
        if in_place or options.get("inplace"):
            self._overwrite(outputs[0], meaning)
        elif isinstance(meaning, Symbolic | Unknown):
            self.shadowed(outputs[0], meaning)
        elif isinstance(meaning, bool):  # of a comparison, which the real n need not bear out
            outputs[0].fill_(meaning)
        for positions in outputs[1:]:
            self.shadowed(positions, Unknown("the position of a largest score" + current_line()))
        return result

    def _follow(self, name: str, call: Call, args: Any, options: Any) -> Any:
        """A refusal is put off until the result is used."""
        earlier = self.formula.refusal
        try:
            if name not in OPERATIONS:
                self.formula.refuse(f"the operation {name}")
            meaning = OPERATIONS[name](call, *args, **options)
            self._require_fit(meaning, call.result)
            return meaning
        except Unreadable as error:
            self.formula.refusal = earlier
            return Unknown(str(error))

    def _require_fit(self, meaning: Any, tensor: Any) -> None:
        """Only one axis runs over the labels, and it is as long as the meaning says."""
        lengths = [length for length in tensor.shape if length != 1]
        if isinstance(meaning, Vector):
            fits = lengths == [self.n + meaning.size.value.get(CONSTANT, 0)]
        else:
            fits = not lengths or isinstance(meaning, Positions)
        if not fits:
            self.formula.refuse("a table with two axes over the labels, or one of a definite length")

    def _overwrite(self, tensor: Any, meaning: Any) -> None:
        if self._meanings.get(_address(tensor), {}).keys() - {_part(tensor)}:
            self.formula.refuse("a change in place to a tensor that has been sliced")
        self.shadowed(tensor, meaning)

    def _python_value(self, name: str, result: Any, unknown: Unknown | None) -> Any:
        if name in _THE_SAME_FOR_EVERY_N:
            return result
        if name == "bool" and is_validating():
            return result
        if name == "item":  # it may be logged, but not used
            return Item(result, lambda: self.formula.refuse(_PLAIN_NUMBER))
        if unknown is not None:
            self.formula.give_up(unknown.reason)
        if name in _SIZES:
            return tuple(map(self._size, result)) if isinstance(result, tuple) else self._size(result)
        if name == "len" and result == 1:
            return result
        self.formula.refuse(_PLAIN_NUMBER)

    def _size(self, length: int) -> Any:
        """A tensor with no axes serves torch as an integer, and can have a meaning."""
        if length == 1:
            return length
        return self.shadowed(torch.tensor(length), Scalar(self.formula, variable(SIZE)) + (length - self.n))


def _name(function: Any) -> tuple[str, bool]:
    """Without underscores, and whether it works in place."""
    name = function.__self__.__name__ if function.__name__ == "__get__" else function.__name__
    if name in ("__ipow__", "__setitem__"):
        return {"__ipow__": "pow", "__setitem__": "setitem"}[name], True
    return name.strip("_"), name.endswith("_") and not name.endswith("__")


def _as_number(x: Any) -> Any:
    return x.item() if isinstance(x, torch.Tensor) and not x.ndim and x.is_floating_point() else x


def _address(tensor: Any) -> int:
    return tensor.untyped_storage().data_ptr()


def _part(tensor: Any) -> tuple[int, int]:
    return tensor.storage_offset(), tensor.numel()


def _leaves(value: Any) -> list[Any]:
    found: list[Any] = []
    mapped(found.append, value)
    return found
