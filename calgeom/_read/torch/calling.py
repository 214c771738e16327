"""How a loss on batches wants to be called: the kind of its targets, and the shape of its scores."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from calgeom._read.torch.items import Item
from calgeom._read.tracing.guard import Indices
from calgeom._support.errors import InputError


class NotOneTensor(InputError):
    """No other way of calling the loss would mend this."""


@dataclass(frozen=True)
class BatchCall:
    """Calls the loss on scores, given the labels of their rows."""

    loss: Callable[..., Any]
    targets: Any
    """A tensor with one row for each label."""
    as_pixels: bool
    """Whether the examples are passed as the pixels of one image, as a loss for segmentation needs."""
    wording: str
    """What the targets are, if the user did not say and they are not the labels' indices."""

    def __call__(self, labels: Indices, scores: Any) -> Any:
        return self.on(scores, self.targets[torch.tensor(labels)])

    def on(self, scores: Any, targets: Any) -> Any:
        if self.as_pixels:
            scores, targets = _as_image(scores), _as_image(targets)
        result = self.loss(scores, targets)
        result = getattr(result, "loss", result)  # AdaptiveLogSoftmaxWithLoss returns a pair
        if isinstance(result, Mapping):
            result = result.get("loss", result)
        if not isinstance(result, torch.Tensor | Real | Item):
            raise NotOneTensor(
                f"The loss returned a {type(result).__name__}, and not one tensor. "
                "Pick out the part that you train on, as in lambda u, y: loss(u, y)[0]."
            )
        return result


def _as_image(rows: Any) -> Any:
    """From the shape (batch, channels) to (1, channels, batch, 1), and from (batch,) to (1, batch, 1)."""
    return rows.movedim(0, -1)[None, ..., None].contiguous()


def possible_calls(loss: Callable[..., Any], target: Any, n: int, dim: int) -> Iterator[BatchCall]:
    """In order of preference. The first that the loss accepts is meant."""
    tables = list(_default_targets(loss, n, dim)) if target is None else [(_given_targets(target, n), "")]
    variants = list(tables)
    for table, wording in tables:
        if table.ndim == 1:
            variants.append((table[:, None], wording))
    for table, wording in list(variants):
        if not table.is_floating_point() and (target is not None or dim == 1):
            variants.append((table.double(), wording))
    for as_pixels in (False, True):
        for table, wording in variants:
            yield BatchCall(loss, table, as_pixels, wording)


def _default_targets(loss: Any, n: int, dim: int) -> Iterator[tuple[Any, str]]:
    """A few of torch's own losses would accept one-hot targets, but give them another meaning."""
    loss = loss.func if isinstance(loss, partial) else loss
    index = torch.arange(n)
    one_hot = torch.eye(n, dtype=torch.float64) if n == dim else None
    if isinstance(loss, nn.SoftMarginLoss | nn.HingeEmbeddingLoss) or loss in (
        F.soft_margin_loss,
        F.hinge_embedding_loss,
    ):
        if one_hot is not None:
            yield 2 * one_hot - 1, "+1 for the label's own score, and -1 for the others"
        elif (n, dim) == (2, 1):
            yield 2.0 * index[:, None] - 1, "-1 for the first label, and +1 for the second"
    elif isinstance(loss, nn.MultiLabelMarginLoss) or loss is F.multilabel_margin_loss:
        yield F.pad(index[:, None], (0, dim - 1), value=-1), "lists of one class"
    else:
        yield index, ""
        if one_hot is not None:
            yield one_hot, "one-hot rows"


def _given_targets(target: Any, n: int) -> Any:
    if not callable(target):
        raise InputError(f"target must be a function of the label, but is {target!r:.60}. Pass lambda y: rows[y].")
    try:
        rows = [target(y) for y in range(n)]
        arrays = [row.detach().cpu().numpy() if isinstance(row, torch.Tensor) else np.asarray(row) for row in rows]
        table = np.stack(arrays)
        return torch.from_numpy(table.astype(float) if table.dtype == object else table)
    except Exception as error:
        raise InputError(
            f"target(y) must give an array of numbers of one shape for each y in 0..{n - 1}, "
            f"but that failed with {type(error).__name__}: {str(error)[:200]}"
        ) from error
