"""The losses of `torch.nn.functional`, in operations whose meaning for every n is known.

Each takes the arguments of torch's own. Those that torch has deprecated are passed over.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

Tensor = Any
_LEAST_LOGARITHM = -100  # at which binary_cross_entropy stops


def _reduced(losses: Tensor, reduction: str, weight: Tensor = None) -> Tensor:
    losses = losses if weight is None else losses * weight
    if reduction == "none":
        return losses
    return losses.mean() if reduction == "mean" else losses.sum()  # "batchmean" divides by the one example


def _own(x: Tensor, target: Tensor) -> Tensor:
    return x.gather(_label_axis(x), target.unsqueeze(_label_axis(x))).squeeze(_label_axis(x))


def _label_axis(x: Tensor) -> int:
    return min(x.ndim - 1, 1)


def _counted(losses: Tensor, target: Tensor, weight: Tensor, ignore_index: int) -> Tensor:
    """The comparison is refused if some n has a label that is ignored."""
    losses = losses if weight is None else losses * weight[target]
    return losses if target != ignore_index else 0 * losses


def nll_loss(
    x: Tensor, target: Tensor, weight: Tensor = None, ignore_index: int = -100, reduction: str = "mean", **_: Any
) -> Tensor:
    return _reduced(_counted(-_own(x, target), target, weight, ignore_index), reduction)


def cross_entropy(
    x: Tensor,
    target: Tensor,
    weight: Tensor = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: Any = 0.0,
    **_: Any,
) -> Tensor:
    axis = _label_axis(x)
    surprises = -x.log_softmax(axis)
    has_indices = x.ndim > target.ndim
    own = _own(surprises, target) if has_indices else (target * surprises).sum(axis)
    losses = (1 - label_smoothing) * own + label_smoothing * surprises.mean(axis)
    if has_indices:
        return _reduced(_counted(losses, target, weight, ignore_index), reduction)
    return _reduced(losses, reduction, weight)


def binary_cross_entropy_with_logits(
    x: Tensor, target: Tensor, weight: Tensor = None, reduction: str = "mean", pos_weight: Tensor = None, **_: Any
) -> Tensor:
    positive = target if pos_weight is None else pos_weight * target
    return _reduced(positive * F.softplus(-x) + (1 - target) * F.softplus(x), reduction, weight)


def binary_cross_entropy(p: Tensor, target: Tensor, weight: Tensor = None, reduction: str = "mean", **_: Any) -> Tensor:
    yes, no = (q.log().clamp(min=_LEAST_LOGARITHM) for q in (p, 1 - p))
    return _reduced(-target * yes - (1 - target) * no, reduction, weight)


def multilabel_soft_margin_loss(
    x: Tensor, target: Tensor, weight: Tensor = None, reduction: str = "mean", **_: Any
) -> Tensor:
    return _reduced(binary_cross_entropy_with_logits(x, target, weight, "none").mean(-1), reduction)


def soft_margin_loss(x: Tensor, target: Tensor, reduction: str = "mean", **_: Any) -> Tensor:
    return _reduced(F.softplus(-target * x), reduction)


def multi_margin_loss(
    x: Tensor, target: Tensor, p: int = 1, margin: Any = 1.0, weight: Tensor = None, reduction: str = "mean", **_: Any
) -> Tensor:
    n = x.shape[-1]
    hinges = (margin + x - _own(x, target).unsqueeze(-1)).relu() ** p
    others = hinges[F.one_hot(target, n) == 0]
    return _reduced(others.sum().expand_as(target) / n, reduction, None if weight is None else weight[target])


def kl_div(log_p: Tensor, target: Tensor, reduction: str = "mean", log_target: bool = False, **_: Any) -> Tensor:
    losses = target.exp() * (target - log_p) if log_target else torch.xlogy(target, target) - target * log_p
    return _reduced(losses, reduction)


def mse_loss(x: Tensor, target: Tensor, reduction: str = "mean", weight: Tensor = None, **_: Any) -> Tensor:
    return _reduced((x - target) ** 2, reduction, weight)


def l1_loss(x: Tensor, target: Tensor, reduction: str = "mean", weight: Tensor = None, **_: Any) -> Tensor:
    return _reduced((x - target).abs(), reduction, weight)


def huber_loss(x: Tensor, target: Tensor, reduction: str = "mean", delta: Any = 1.0, weight: Tensor = None) -> Tensor:
    error = x - target
    twice = sum(side.relu() ** 2 - (side - delta).relu() ** 2 for side in (error, -error))
    return _reduced(twice / 2, reduction, weight)


def smooth_l1_loss(x: Tensor, target: Tensor, reduction: str = "mean", beta: Any = 1.0, **_: Any) -> Tensor:
    return l1_loss(x, target, reduction) if beta == 0 else huber_loss(x, target, reduction, beta) / beta


def normalize(x: Tensor, p: Any = 2.0, dim: int = 1, eps: float = 1e-12, **_: Any) -> Tensor:
    return x / x.norm(p, dim, keepdim=True).clamp(min=eps)


FUNCTIONAL: dict[str, Callable[..., Tensor]] = {
    function.__name__: function
    for function in (
        *(nll_loss, cross_entropy, binary_cross_entropy, binary_cross_entropy_with_logits, kl_div),
        *(multi_margin_loss, multilabel_soft_margin_loss, soft_margin_loss),
        *(mse_loss, l1_loss, huber_loss, smooth_l1_loss, normalize),
    )
}
