"""A torch loss on batches, as a function of the symbols y, u, n and the parameters."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from calgeom._read.indexed.formula import Formula
from calgeom._read.indexed.torch.shadows import Shadows
from calgeom._read.indexed.values import Label, Positions, Scalar, Vector
from calgeom._read.torch.batches import own_copy, sampled_batches
from calgeom._read.torch.calling import BatchCall
from calgeom._read.torch.doubles import InDoubles
from calgeom._read.tracing.reading import Domain

MakeLoss = Callable[[Any, Sequence[Any]], Any]  # from n and the parameters' values


def follow(
    make: MakeLoss, size: int, point: Sequence[float], y: Label, u: Vector, n: Scalar, values: Sequence[Scalar]
) -> Any:
    """What the loss is for one example. The real tensors have `size` labels, and the parameters are at `point`."""
    formula = u.formula
    dim = size + len(u.extras)
    call = _call(make(size, point), size, dim)
    shadows = Shadows(formula, size)
    with warnings.catch_warnings(), InDoubles().running():
        warnings.simplefilter("ignore")
        scores = shadows.shadowed(torch.linspace(0, 1, dim)[None].clone(), u)
        targets = shadows.shadowed(call.targets[:1].clone(), _targets(formula, call.targets.numpy(), y))
        labels = shadows.shadowed(torch.tensor(size), n)
        parameters = [shadows.shadowed(torch.tensor(x), symbol) for x, symbol in zip(point, values, strict=True)]
        with shadows:
            total = replace(call, loss=own_copy(make(labels, parameters))).on(scores, targets).sum()
        return shadows.known(total)


def of_one_example(make: MakeLoss, n: int, dim: int, point: Sequence[float]) -> Callable[[int, Any], Any]:
    """fn(y, u) on tensors, where the parameters follow the scores in u."""
    call = _call(make(n, point), n, dim)

    def function(y: int, u: Any) -> Any:
        return replace(call, loss=make(n, u[dim:].unbind()))(np.array([y]), u[None, :dim]).sum()

    return function


def _call(loss: Any, n: int, dim: int) -> BatchCall:
    return sampled_batches(loss, None, n, Domain(lambda builder: [], dim)).call


def _targets(formula: Formula, table: Any, y: Label) -> Any:
    """The table has a row for each label: its index, or one value at the label's own place and another elsewhere."""
    rows = table.reshape(len(table), -1)
    if np.array_equal(rows, np.arange(len(rows))[:, None]):
        return y
    own, other = rows[0, :2]
    if not np.array_equal(rows, other + (own - other) * np.eye(len(rows))):
        formula.refuse("targets that are neither indices nor one-hot rows")
    return other + (own - other) * Positions(formula, 0).indicator()
