"""A torch loss on batches, read as the loss of one example.

Training minimises the loss of large batches. So the code is run once, on a batch with one example of each label, and
the result is split into the share of each example. In a batch of one, class weights would cancel out of the mean.
"""

import copy
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import torch

from calgeom._expression.builder import Builder
from calgeom._expression.definition import Reading
from calgeom._expression.floating import Floats
from calgeom._expression.form import Unreadable
from calgeom._expression.notes import AS_CALLED, TARGETS, Note
from calgeom._read.torch import first_parameter
from calgeom._read.torch.calling import BatchCall, NotOneTensor, possible_calls
from calgeom._read.torch.coupling import ONE_PIXEL, Coupled, probe, require_separate_examples, weight_in_batch
from calgeom._read.torch.examples import TorchCode
from calgeom._read.torch.shares import shared_constant, split_by_example, with_constant_sums
from calgeom._read.tracing.guard import Indices
from calgeom._read.tracing.reading import Domain, Rows, SampledCode, confirmed_reading
from calgeom._read.tracing.rounding import constant_values
from calgeom._read.tracing.source_lines import failed_line
from calgeom._read.tracing.terms import Graph, Term
from calgeom._support import limits
from calgeom._support.errors import InputError
from calgeom._support.text import list_text

_SCALE_LABELS = 8
_SHOWN = 3
_TARGET_NAMES = ("y_true", "target", "targets", "label", "labels")


class WrongShape(InputError):
    """The loss accepts no way of calling it with this many scores."""

    def __init__(self, dim: int, cause: str) -> None:
        super().__init__(
            f"The loss does not accept scores of shape (batch, {dim}) with these targets. {cause} - "
            "Give dim=, or wrap it in a function loss(scores, targets) whose targets are the labels' indices."
        )
        self.cause = cause


class BatchNumerical(SampledCode):
    """Samples the loss on batches of one, and restores the class weights that those lose."""

    def __init__(self, call: BatchCall, n: int, domain: Domain) -> None:
        super().__init__(n, domain)
        self.call = call

    @cached_property
    def code(self) -> TorchCode:
        return TorchCode(self.call, True, probe(1, self.domain)[0])

    @cached_property
    def _weights(self) -> Floats:
        weights = weight_in_batch(self.code, self.n, np.arange(self.n), self.domain)
        known = np.isfinite(weights)
        return np.where(known, weights / weights[known].mean(), 1) if weights[known].any() else np.ones(self.n)

    def value(self, y: int, u: Floats) -> float:
        return float(self._weights[y] and self._weights[y] * self.code(np.array([y]), u[None])[0])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "code"}


class _Scaled:
    """The code's result for the batch of all labels, multiplied so that it is the sum of their losses."""

    takes_batches = True

    def __init__(self, code: TorchCode, factor: float) -> None:
        self.code = code
        self.factor = factor
        self.detached = code.detached

    def __call__(self, labels: Indices, scores: Floats) -> tuple[float, Floats | None]:
        value, gradient = self.code(labels, scores)
        return value * self.factor, None if gradient is None else gradient * self.factor


def read_batches(loss: Any, target: Any, n: int, rows: Rows, domain: Domain) -> Reading:
    dim = len(domain.point)
    limits.require_at_most(n * dim, limits.MATRIX_ENTRIES, "scores in a batch of all labels", "Use fewer labels.")
    try:
        return _reading(sampled_batches(loss, target, n, domain), rows)
    except Coupled:
        if _couples_only_pixels(own_copy(loss), target, n, rows, domain):
            raise Coupled("it keeps images apart, but not the pixels of one image", ONE_PIXEL) from None
        raise


def _couples_only_pixels(loss: Any, target: Any, n: int, rows: Rows, domain: Domain) -> bool:
    try:
        one_pixel = sampled_batches(lambda u, y: loss(u[..., None, None], y[..., None, None]), target, n, domain)
        _reading(one_pixel, rows)
    except InputError:
        return False
    if one_pixel.call.as_pixels:  # it was not given one image for each example after all
        return False
    one_image = BatchNumerical(replace(one_pixel.call, loss=loss, as_pixels=True), n, domain)
    try:
        require_separate_examples(one_image.code, n, domain)
        _reading(one_image, rows)
    except Coupled:
        return True
    return False


def _reading(sampled: BatchNumerical, rows: Rows) -> Reading:
    graph = Graph(Builder(sampled.dim))
    graph.builder.notes += _call_notes(sampled.call)
    try:
        losses, factor = _losses(graph, sampled)
        if sampled.n == 2 and not losses[0].varies and not sampled.call.targets[0].any():
            text = "the loss is constant for the target 0. If it expects -1 and +1, use 2 * targets - 1 inside it."
            graph.builder.notes.append(Note(AS_CALLED, text))
        code = _Scaled(sampled.code, constant_values([factor])[0])
        return confirmed_reading(graph, losses, rows, code, sampled)
    except Unreadable as error:
        return Reading(None, tuple(graph.builder.notes), str(error), sampled)


def _call_notes(call: BatchCall) -> Iterator[Note]:
    if call.wording:
        remedy = "If it needs others, wrap it in a function that makes them from the labels' indices."
        yield Note(TARGETS, f"the loss was given targets that are {call.wording}. {remedy}")
    parameters = call.loss.named_parameters() if isinstance(call.loss, torch.nn.Module) else ()
    if trained := [name for name, tensor in parameters if tensor.requires_grad]:
        shown = list_text(list(map(repr, trained)), most=_SHOWN)
        yield Note(AS_CALLED, f"training may change the loss's own {shown}. The verdict is about the present values.")


def own_copy(loss: Any) -> Any:
    """A module may keep what it computes, and the user's must not come back changed."""
    if isinstance(loss, type) and issubclass(loss, torch.nn.Module):
        raise InputError(f"{loss.__name__} is a class. Pass an instance of it, such as {loss.__name__}().")
    if not callable(loss):
        raise InputError(f"Expected loss(scores, targets), but got {loss!r:.60}. Pass a function or a torch module.")
    if first_parameter(getattr(loss, "forward", loss)) in _TARGET_NAMES:
        raise InputError("The loss takes the targets first, and then the scores. Pass lambda u, y: loss(y, u).")
    if not isinstance(loss, torch.nn.Module):
        return loss
    # deepcopy refuses a tensor that has a history, such as one that the module kept from its last batch.
    kept = [x for module in loss.modules() for x in vars(module).values() if isinstance(x, torch.Tensor)]
    return copy.deepcopy(loss, {id(x): x.detach().clone() for x in kept})


def sampled_batches(loss: Any, target: Any, n: int, domain: Domain) -> BatchNumerical:
    """The first way of calling it that it accepts."""
    loss = own_copy(loss)
    dim = len(domain.point)
    size = 3 if dim == 2 else 2  # a batch whose axes cannot be mistaken for each other
    failures: list[Exception] = []
    for call in possible_calls(loss, target, n, dim):
        sampled = BatchNumerical(call, n, domain)
        try:
            for labels in (np.arange(size) % n, np.arange(n)):
                sampled.code.run(labels, probe(len(labels), domain))
            require_separate_examples(sampled.code, n, domain)
            return sampled
        except NotOneTensor:
            raise
        except Coupled as error:
            if dim > 1:
                raise
            failures.insert(0, error)  # with one score, targets of the wrong shape are broadcast across the batch
        except Exception as error:
            failures.append(error)
    if failures and isinstance(failures[0], Coupled):
        raise failures[0]
    cause = f"{type(failures[0]).__name__}: {str(failures[0])[:200]}{failed_line(failures[0])}" if failures else ""
    raise WrongShape(dim, cause) from next(iter(failures), None)


def _losses(graph: Graph, sampled: BatchNumerical) -> tuple[list[Term], Term]:
    """Each label's loss, and the factor that turns the code's result into their sum."""
    n = sampled.n
    total = _separable_total(graph, sampled, np.arange(n))
    factor = _factor(graph, sampled)
    shares, rest = split_by_example(graph, total, n, factor)
    if rest is not graph.zero and _adds_up(sampled, constant_values([factor])[0]):
        # A constant that was added after the reduction, as in 1 - p.mean(). Batches of one say whose it is.
        totals = [_separable_total(graph, sampled, np.array([y])) for y in range(n)]
        alone = [split_by_example(graph, total, 1, graph.one) for total in totals]
        return [graph.add(share[0], constant) for share, constant in alone], factor
    rest = graph.scale(Fraction(1, n), rest)
    return [graph.add(share, rest) for share in shares], factor


def _adds_up(sampled: BatchNumerical, factor: float) -> bool:
    """Whether the results for batches of one sum to this multiple of the result for all the labels together."""
    labels = np.arange(sampled.n)
    scores = probe(sampled.n, sampled.domain)
    alone = sum(sampled.code(labels[y : y + 1], scores[y : y + 1])[0] for y in labels)
    return math.isclose(alone, factor * sampled.code(labels, scores)[0], rel_tol=1e-11)


def _separable_total(graph: Graph, sampled: BatchNumerical, labels: Indices) -> Term:
    """The code's result for a batch, written as a sum over its examples if it can be."""
    total = sampled.code.trace(labels, graph)
    try:
        split_by_example(graph, total, len(labels), graph.one)
        return total
    except Coupled:
        # A loss for images may pool the classes only because rows of scores have none of the axes that it sums over.
        call = sampled.call
        for targets in (call.targets, call.targets[:, None]):
            as_pixels = BatchNumerical(replace(call, targets=targets, as_pixels=True), sampled.n, sampled.domain)
            with suppress(IndexError, TypeError):
                require_separate_examples(as_pixels.code, sampled.n, sampled.domain)
        return with_constant_sums(graph, total, len(labels))


def _factor(graph: Graph, sampled: BatchNumerical) -> Term:
    """What the reduction divided by: 1 for a sum, n for a mean, and the total weight for a weighted mean."""
    n = sampled.n
    labels = np.unique(np.linspace(0, n - 1, _SCALE_LABELS).astype(int))
    weights = weight_in_batch(sampled.code, n, labels, sampled.domain)
    weights = weights[np.isfinite(weights) & (weights != 0)]
    for plain in (n, 1):
        if np.allclose(weights * plain, 1, rtol=1e-9):
            return graph.number(plain)
    # Any positive factor gives the same verdicts. The first division of the batch's sum gives the usual one.
    divisors = [shared_constant(graph, divisor) for divisor in graph.divisors[:1]]
    return divisors[0] if divisors and constant_values(divisors)[0] > 0 else graph.number(n)
