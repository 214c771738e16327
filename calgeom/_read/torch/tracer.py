"""Running torch code, and recording a term for each number that it computes.

The code runs on real tensors. Beside the storage of each tensor that it computes is an array of terms with the same
layout, so views and operations in place behave as they do in torch.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_stack
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import as_strided
from torch.overrides import TorchFunctionMode

from calgeom._expression.form import Unreadable
from calgeom._read.torch.doubles import InDoubles, mapped, tensors_in
from calgeom._read.torch.items import Item
from calgeom._read.torch.moving import MOVING, moved
from calgeom._read.torch.operations import OPERATIONS
from calgeom._read.torch.selection import Selections
from calgeom._read.tracing import formulas
from calgeom._read.tracing.arrays import SCORE_INDEX, Entries, TermArray
from calgeom._read.tracing.source_lines import current_line
from calgeom._read.tracing.terms import Graph

_SHAPE_ONLY = ("full_like", "new_full", "new_ones", "new_zeros", "ones_like", "zeros_like")
_UNINITIALISED = ("empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided")
_CHECKS = ("_assert_async", "_assert_tensor_metadata")
_SIZES = ("__iter__", "__len__", "nelement", "numel", "shape", "size")
_TESTS = ("__bool__", "allclose", "equal")
_TEXT = ("__format__", "__repr__")
_TO_PYTHON = {
    "item": "a call of .item() on a score",
    "tolist": "a call of .tolist() on the scores",
    "numpy": "a call of .numpy() on the scores",
    "__array__": "scores that are passed to numpy",
    "__bool__": "a Python branch on a score",
    "__float__": "a score converted to a Python number",
    "__int__": "a score converted to a Python number",
    "__index__": "an index that depends on the scores",
}


class Tracer(InDoubles):
    """Sees each ATen operation, below autograd."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.detached: str | None = None
        """The last place at which a value was hidden from autograd."""
        self.selections = Selections(self)
        self.is_validating = False
        """Whether the call in progress only validates the scores, and so may see their values."""
        self._is_tracing = False
        self._stored: dict[int, tuple[Any, Entries]] = {}  # by address: a storage, kept alive, and its entries

    @contextmanager
    def tracing(self) -> Iterator[None]:
        self._is_tracing = True
        try:
            with self.running(), _PythonCalls(self):
                yield
        finally:
            self._is_tracing = False

    def item_of(self, value: Any) -> Item:
        reason = _TO_PYTHON["item"] + current_line()

        def on_use() -> None:
            if self._is_tracing:
                self.graph.refusal = self.graph.refusal or Unreadable(reason)
                raise self.graph.refusal

        return Item(value, on_use)

    # The terms of a tensor

    def array(self, value: Any) -> TermArray:
        """A copy of the terms of a tensor or a number."""
        if not isinstance(value, torch.Tensor):
            return self._zero.lift(value)
        if self._is_stored(value):
            return self._zero.like(self._entries(value).copy())
        return self._numbers(value)

    def varies(self, tensor: Any) -> bool:
        return self._is_stored(tensor) and self._zero.like(self._entries(tensor)).varies

    def store(self, tensor: Any, array: TermArray) -> None:
        """From now on the tensor holds these terms."""
        if tensor.numel() == 0:
            return
        if not self._is_stored(tensor):
            storage = tensor.untyped_storage()
            length = storage.nbytes() // tensor.element_size()
            entries = np.zeros(length, dtype=np.int64)
            if length > tensor.numel():  # the rest of the storage keeps its numbers
                entries = self.array(tensor.detach().as_strided((length,), (1,), 0)).entries
            self._stored[storage.data_ptr()] = (storage, entries)
        self._entries(tensor)[...] = array.entries

    def _widened(self, numbers: TermArray) -> Any:
        tensor = super()._widened(numbers)
        self.store(tensor, numbers)
        return tensor

    def _is_stored(self, tensor: Any) -> bool:
        return tensor.numel() > 0 and tensor.untyped_storage().data_ptr() in self._stored

    def _entries(self, tensor: Any) -> Entries:
        entries = self._stored[tensor.untyped_storage().data_ptr()][1]
        strides = [stride * entries.itemsize for stride in tensor.stride()]
        return as_strided(entries[tensor.storage_offset() :], tuple(tensor.shape), strides)

    # Operations

    def run(self, operation: Any, args: Any, options: Any) -> Any:
        name = operation.overloadpacket.__name__.removesuffix("_")
        if self.is_validating:
            return operation(*args, **options)
        result = self.selections.run(name, operation, args, options)
        return self.run_plainly(name, operation, args, options) if result is None else result

    def run_plainly(self, name: str, operation: Any, args: Any, options: Any) -> Any:
        if torch.Tag.nondeterministic_seeded in operation.tags:
            self.graph.refuse(f"randomness, from {name}")
        if name in _UNINITIALISED:
            return operation(*args, **options).zero_()
        inputs = tensors_in([args, options])
        if not torch.is_grad_enabled() and name not in _SHAPE_ONLY and any(map(self.varies, inputs)):
            self._outside_autograd()
        is_view = operation.is_view or torch.Tag.inplace_view in operation.tags or name == "_unsafe_view"
        if is_view or name in _SHAPE_ONLY or name in _CHECKS:
            return operation(*args, **options)
        varies = any(map(self.varies, inputs))
        if name == "_local_scalar_dense" and varies:
            self.graph.refuse(_TO_PYTHON["__float__"])
        # The terms come first, since an operation in place overwrites its argument.
        arrays = None
        if varies or any(tensor.is_floating_point() for tensor in inputs):
            arrays = self._exact(name, operation, args, options, varies)
        result = operation(*args, **options)
        if not operation._schema.is_mutable:
            result = mapped(_without_scratch, result)
        if varies and not isinstance(result, torch.Tensor | tuple | list):
            self.graph.refuse(f"a Python value computed from the scores, by {name}")
        for position, tensor in enumerate(tensors_in(result)):
            array = arrays[position] if isinstance(arrays, tuple) else arrays
            self._record(tensor, array, name, varies)
        return result

    def _exact(self, name: str, operation: Any, args: Any, options: Any, varies: bool) -> Any:
        """The terms of the result, or None if the operation has no exact reading."""
        options = {key: value for key, value in options.items() if key != "out"}
        if name in MOVING:
            names = [argument.name for argument in operation._schema.arguments]
            given = dict(zip(names, args, strict=False)) | options
            result = moved(name, operation.overloadpacket, given, self.array)
            if name == "copy" and not given["self"].is_floating_point():
                return OPERATIONS["_to_copy"](result, given["self"].dtype)
            return result
        if name not in OPERATIONS:
            if varies and torch.Tag.dynamic_output_shape in operation.tags:
                self.graph.refuse(f"the operation {name}, whose shape depends on the scores")
            return None
        return OPERATIONS[name](self.array(args[0]), *mapped(self._operand, args[1:]), **mapped(self._operand, options))

    def _operand(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        return self.array(value) if value.is_floating_point() or self.varies(value) else value.numpy()

    def _record(self, tensor: Any, array: TermArray | None, name: str, varies: bool) -> None:
        if varies and array is None:
            array = formulas.unreadable(self._zero, f"the operation {name}")
        elif array is None or not (varies or tensor.is_floating_point()):
            # Constants are read from their values when they are needed, unless older terms would stand in the way.
            if not self._is_stored(tensor):
                return
            array = self._numbers(tensor)
        self.store(tensor, formulas.truth(array) if tensor.dtype == torch.bool and name in ("add", "copy") else array)

    def _outside_autograd(self) -> None:
        """Scores are being used with gradients off: under `no_grad`, or inside a custom `autograd.Function`."""
        for frame, _ in walk_stack(sys._getframe()):
            if frame.f_code.co_name == "apply" and frame.f_globals.get("__name__") == "torch.autograd.function":
                self.graph.refuse(f"the custom autograd.Function {frame.f_locals['cls'].__name__}")
        self.detached = f"a value computed under no_grad{current_line()}"


def _without_scratch(result: Any) -> Any:
    """Some reductions leave their working in the storage behind the result, where it would pass for constants."""
    has_scratch = isinstance(result, torch.Tensor) and result.untyped_storage().nbytes() > result.nbytes
    return result.clone() if has_scratch else result


class _PythonCalls(TorchFunctionMode):
    """Sees what never becomes an ATen operation, or cannot be told there from autograd's own work."""

    def __init__(self, tracer: Tracer) -> None:
        super().__init__()
        self.tracer = tracer

    def __torch_function__(self, function: Any, types: Any, args: Any = (), options: Any = None) -> Any:
        name = getattr(function, "__name__", "")
        if name == "__get__":
            name = function.__self__.__name__
        mapped(lambda value: value.used() if isinstance(value, Item) else value, [args, options])
        if name in _SIZES and self.tracer.selections.mask_of(args[0]) is not None:
            self.tracer.graph.refuse(SCORE_INDEX)
        if name in (*_TESTS, *_TEXT, "item") and any(map(self.tracer.varies, tensors_in(args))):
            if name in _TEXT:
                return "<scores>"
            if self.tracer.graph.allows_validation():
                return self._unseen(function, args, options)
            if name == "item":
                return self.tracer.item_of(self._unseen(function, args, options))
        if name in (*_TO_PYTHON, "detach", "detach_", "data", "tensor", "as_tensor", "new_tensor"):
            self._look(name, args[1:2] if name == "new_tensor" else args[:1])
        return function(*args, **(options or {}))

    def _unseen(self, function: Any, args: Any, options: Any) -> Any:
        self.tracer.is_validating = True
        try:
            return function(*args, **(options or {}))
        finally:
            self.tracer.is_validating = False

    def _look(self, name: str, args: Any) -> None:
        if not any(map(self.tracer.varies, tensors_in(args))):
            return
        if name in _TO_PYTHON:
            self.tracer.graph.refuse(_TO_PYTHON[name])
        if isinstance(args[0], list | tuple):
            self.tracer.graph.refuse(f"scores copied out of autograd by torch.{name}, where torch.stack would do")
        if name != "as_tensor":
            self.tracer.detached = f"a detached value{current_line()}"
