"""The user's code for a family: a NumPy function of one example, or a PyTorch loss on batches."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from calgeom._answers.families.arguments import with_parameters
from calgeom._expression.notes import AS_CALLED, TARGETS, Note
from calgeom._model.surrogate import Surrogate, definition
from calgeom._read.torch import first_parameter, is_batch_loss
from calgeom._read.tracing.source_lines import failed_line
from calgeom._support.errors import InputError

_SCORE_NAMES = ("logits", "logit", "scores", "input", "inputs", "pred", "preds", "output", "outputs", "x", "u")
_COUNT_NAMES = ("n", "num_classes", "n_classes", "num_labels", "n_labels")
_FEWEST = 3  # labels of the tensors that torch code runs on, so that no axis over labels has length 1
_MOST = 64


class Code(ABC):
    used: set[str]
    """The parameters that it takes."""
    whole_vectors: str
    """Steps that serve for every n."""
    on_symbols: Callable[..., Any]
    """Of y, u, n and the parameters' values. It is read for every n."""
    on_numbers: Callable[..., Any]
    """What that reading is compared with."""

    @abstractmethod
    def member(self, n: int, dim: int, values: tuple[float, ...]) -> Surrogate: ...

    @abstractmethod
    def with_parameter_scores(self, n: int, dim: int, domain: Any) -> Surrogate:
        """For one n, with the parameters as further scores."""

    @property
    def notes(self) -> list[Note]:
        """On how it was called."""
        return []


def read_code(fn: Any, names: Sequence[str], first: int, dim: int, points: Sequence[tuple[float, ...]]) -> Code:
    """`first` is the least n, `dim` its number of scores, and the `points` are some values of the parameters."""
    if is_batch_loss(fn) and not _needs_third_argument(fn, names):
        code = TorchCode(fn, names, min(max(first, _FEWEST), _MOST), points)
        if first <= _MOST:
            code.exact_member(first, dim, points[0])  # the usual messages, as for a loss that couples its batch
        return code
    return NumpyCode(fn, names)


def _needs_third_argument(fn: Any, names: Sequence[str]) -> bool:
    """So fn(target, scores, n) is NumPy code, although its file may use torch."""
    if not inspect.isfunction(fn) or first_parameter(fn) in _SCORE_NAMES:
        return False
    return any(p.default is p.empty and p.name not in names for p in _third(fn))


def _third(fn: Any) -> list[inspect.Parameter]:
    """What would receive a third argument, if anything would."""
    listed = list(inspect.signature(fn).parameters.values())
    return [p for i, p in enumerate(listed[:3]) if p.kind is p.VAR_POSITIONAL or (i == 2 and p.kind < p.KEYWORD_ONLY)]


class NumpyCode(Code):
    whole_vectors = "u - u[y] and np.delete(u, y)"

    def __init__(self, fn: Any, names: Sequence[str]) -> None:
        takes_n = not callable(fn) or any(p.name not in names for p in _third(fn))
        function, self.used = with_parameters(fn, "The surrogate", names, 3 if takes_n else 2)
        self.fn = function if takes_n else partial(_without_n, function)
        self.on_symbols = self.on_numbers = self.fn
        self.count = len(names)

    def member(self, n: int, dim: int, values: tuple[float, ...]) -> Surrogate:
        return Surrogate.from_callable(partial(_at_values, self.fn, n, values), n, dim)

    def with_parameter_scores(self, n: int, dim: int, domain: Any) -> Surrogate:
        return Surrogate.from_callable(partial(_with_more_scores, self.fn, n, dim), n, dim + self.count, domain)


def _without_n(function: Callable[..., Any], y: Any, u: Any, n: Any, values: Sequence[Any]) -> Any:
    return function(y, u, values)


def _at_values(function: Callable[..., Any], n: int, values: Sequence[float], y: int, u: Any) -> Any:
    return function(y, u, n, values)


def _with_more_scores(function: Callable[..., Any], n: int, dim: int, y: int, u: Any) -> Any:
    return function(y, u[:dim], n, [u[i] for i in range(dim, len(u))])


class TorchCode(Code):
    """A function takes the parameters after the scores and the targets, and a class takes them when it is built."""

    whole_vectors = "F.one_hot(targets, logits.size(1)) and logits.gather(1, targets[:, None])"

    def __init__(self, loss: Any, names: Sequence[str], size: int, points: Sequence[tuple[float, ...]]) -> None:
        self.loss = loss
        self.names = list(names)
        self.size = size
        self.points = points
        self.keywords = _keywords(loss, names)
        self.used = set(self.keywords) & set(names)
        self.on_symbols = self._follow
        self.on_numbers = self._value
        self._members: dict[tuple[int, tuple[float, ...]], Surrogate] = {}

    def _made(self, n: Any, values: Sequence[Any]) -> Any:
        given = dict.fromkeys(_COUNT_NAMES, n) | dict(zip(self.names, values, strict=True))
        options = {name: given[name] for name in self.keywords}
        if not isinstance(self.loss, type):
            return partial(self.loss, **options) if options else self.loss
        try:
            return self.loss(**options)
        except Exception as error:
            settings = ", ".join(f"{name}={value}" for name, value in options.items())
            raise InputError(
                f"{self.loss.__name__}({settings}) raised {type(error).__name__}{failed_line(error)}. Keep each "
                "parameter's range to the values that it accepts."
            ) from error

    def _follow(self, *symbols: Any) -> Any:
        from calgeom._read.indexed.torch.read import follow

        return follow(self._made, self.size, self.points[0], *symbols)

    def _value(self, y: int, u: Any, n: int, values: tuple[float, ...]) -> float:
        """Through the reader for one n, which also looks at whole batches and at the gradients."""
        return float(self.exact_member(n, len(u), values)(u)[y])

    def exact_member(self, n: int, dim: int, values: tuple[float, ...]) -> Surrogate:
        psi = self.member(n, dim, values)
        form = definition(psi).form
        if form is None:
            raise InputError(f"The loss cannot be read exactly for n = {n}. {psi.why_inexact} Rewrite that step.")
        if form.domain:
            raise InputError(
                "The loss is not defined for all scores, as a family's must be. If it takes probabilities, put the "
                "softmax or sigmoid inside it."
            )
        return psi

    def member(self, n: int, dim: int, values: tuple[float, ...]) -> Surrogate:
        from calgeom._read.torch.batches import WrongShape

        if (n, values) not in self._members:
            try:
                self._members[n, values] = Surrogate.from_torch(self._made(n, values), n, dim)
            except WrongShape as error:
                raise InputError(
                    f"The loss fails on {n} labels and {dim} scores, with {error.cause}. If it is built for one "
                    "size, give that number of labels, and of scores if they differ."
                ) from None
        return self._members[n, values]

    def with_parameter_scores(self, n: int, dim: int, domain: Any) -> Surrogate:
        from calgeom._read.indexed.torch.read import of_one_example

        members = [self.exact_member(n, dim, values) for values in self.points]
        if not self.names:
            return members[0]
        function = of_one_example(self._made, n, dim, self.points[0])
        psi = Surrogate.from_callable(function, n, dim + len(self.names), domain)
        u = np.linspace(-1, 2, dim)
        for member, values in zip(members, self.points, strict=True):
            if not np.allclose(np.array(psi([*u, *values]), dtype=float), np.array(member(u), dtype=float)):
                raise InputError('The loss has class weights that cancel in a batch of one. Use reduction="sum".')
        return psi

    @property
    def notes(self) -> list[Note]:
        found = (note for psi in self._members.values() for note in definition(psi).notes)
        return list(dict.fromkeys(note for note in found if note.kind in (TARGETS, AS_CALLED)))


def _keywords(loss: Any, names: Sequence[str]) -> list[str]:
    """Those of n and the parameters that a torch loss takes."""
    if isinstance(loss, type):
        accepted = list(inspect.signature(loss).parameters.values())
    elif hasattr(loss, "forward"):
        if fixed := [name for name in names if hasattr(loss, name)]:
            raise InputError(f"This loss was built with a fixed {fixed[0]}. Pass its class, {type(loss).__name__}.")
        accepted = list(inspect.signature(loss.forward).parameters.values())[2:]
    else:
        accepted = list(inspect.signature(loss).parameters.values())[2:]
    keywords = [p.name for p in accepted if p.name in (*_COUNT_NAMES, *names)]
    for p in accepted:
        if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name not in keywords:
            raise InputError(
                f"The loss needs a value for {p.name}. Give it a range among the parameters, or a default. If it is "
                "the number of labels, call it n or num_classes."
            )
    return keywords
