"""Bounds on the target regret in terms of the surrogate regret."""

from __future__ import annotations

import decimal
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from calgeom._expression.floating import Floats
from calgeom._model.question import Question
from calgeom._model.regret_ratio import Worst, largest_ratio, thorough_ratio
from calgeom._support.budget import budget
from calgeom._support.errors import InputError, UndecidedError
from calgeom._support.text import number_text

_NEAR = 1.1  # a constant within this factor of what a quick search finds needs no thorough one
_MOST_LABELS = 2000  # past this, even the quick search waits until it is asked for
_TOO_MANY_PAIRS = "A sharper constant needs a proof for each pair of predictions, and here that would take too long."


class Transform(Protocol):
    """A function T with T(target regret) <= surrogate regret."""

    def inverse(self, regret: Floats) -> Floats: ...


@dataclass(frozen=True, repr=False)
class RegretBound:
    """Call it on a surrogate regret, or an array of them, for a bound on the target regret under the verdict's link.

    Attributes
    ----------
    constant, exponent
        The bound is at most constant · regret ** exponent, which is proved. Both are None if only the ψ-transform
        gives a bound.
    """

    constant: Fraction | float | None
    exponent: Fraction | None
    _transform: Transform | None = field(default=None, compare=False)
    _question: Question | None = field(default=None, compare=False)
    """The question, with the link, unless the constant is known to be the smallest."""
    _statement: dict[str, Any] | None = field(default=None, compare=False)
    """A certificate's `regret_bound`, unless the proof of the yes already has it."""
    _near_worst: Sequence[Worst] = field(default=(), compare=False)
    """From where the search for `lower` starts."""
    _is_cut_short: bool = field(default=False, compare=False)
    """Whether more work might have given a smaller constant."""
    _is_too_large: bool = field(default=False, compare=False)
    """Whether the loss has too many entries for any to be spent."""

    @cached_property
    def lower(self) -> Fraction | float:
        """The largest ratio of target regret to regret ** exponent that a search finds. No valid constant is smaller.

        The search runs on first use, in floats. Where the constant is proved to be the smallest, this is that constant.
        """
        if self._question is None or self.constant is None or self.constant <= _NEAR * self._quick_lower:
            return self._quick_lower
        with budget():
            return max(self._quick_lower, thorough_ratio(self._question, float(self.exponent or Fraction(1, 2))))

    @cached_property
    def _quick_lower(self) -> Fraction | float:
        if self._question is None:
            return self.constant or 0
        with budget():
            return largest_ratio(self._question, float(self.exponent or Fraction(1, 2)), self._near_worst)

    def __call__(self, regret: Any) -> Any:
        array = real_array(regret, "The surrogate regret", 0, np.inf)
        bound = np.full(array.shape, np.inf)
        if self.constant is not None and self.exponent is not None:
            constant = float(self.constant) if self.constant < 1e308 else math.inf
            with np.errstate(invalid="ignore"):  # 0·∞ is 0 here
                bound = np.nan_to_num(constant * array ** float(self.exponent), nan=0.0, posinf=np.inf)
        if self._transform is not None:
            bound = np.minimum(bound, self._transform.inverse(array))
        return bound if array.ndim else float(bound)

    def __repr__(self) -> str:
        if self.constant is None:
            return "target regret <= the inverse ψ-transform of the surrogate regret"
        constant = number_text(Fraction(self.constant))
        if isinstance(self.constant, float) or (self._question is not None and self.exponent != 1):
            with decimal.localcontext(prec=6, rounding=decimal.ROUND_CEILING):
                exact = Fraction(str(self.constant))
                constant = f"{decimal.Decimal(exact.numerator) / exact.denominator:g}"
        if self.exponent == 1:
            return f"target regret <= {constant} * surrogate regret"
        if self.exponent == Fraction(1, 2):
            return f"target regret <= {constant} * sqrt(surrogate regret)"
        return f"target regret <= {constant} * (surrogate regret)^({self.exponent})"


def known_lower(bound: RegretBound) -> Fraction | float | None:
    """`lower` if it has been asked for, and otherwise what a quick search finds. None if there is no such search."""
    if "lower" in vars(bound):
        return bound.lower
    if bound._question is not None and bound._question.loss.n_labels > _MOST_LABELS:
        return None
    with suppress(UndecidedError, OverflowError):  # the solver has failed, or the costs do not fit in floats
        return bound._quick_lower
    return None


def bound_text(bound: RegretBound | str, if_loose: str = "") -> str:
    """The bound with both its numbers, or why there is none. `if_loose` is added unless the two are near."""
    if isinstance(bound, str):
        return f"No regret bound is stated: {bound.rstrip('.')}."
    lower = None if bound.constant is None else known_lower(bound)
    if not lower:
        return f"With this link, {bound}. {if_loose}".rstrip()
    if bound._question is None and lower == bound.constant:
        return f"With this link, {bound}, and no smaller constant works."
    with decimal.localcontext(prec=3, rounding=decimal.ROUND_FLOOR):
        least = +decimal.Decimal(float(lower))
    text = f"With this link, {bound}. A search shows that the constant cannot be below {float(least):.3g}."
    if bound._is_cut_short or bound._is_too_large:
        if_loose = if_loose or _TOO_MANY_PAIRS
    return f"{text} {if_loose}" if if_loose and is_loose(bound) else text


def is_loose(bound: RegretBound | str) -> bool:
    """Whether a quick search stays well below the constant."""
    if isinstance(bound, str) or bound.constant is None:
        return False
    lower = known_lower(bound)
    return lower is not None and bound.constant > _NEAR * lower


def is_cut_short(bound: RegretBound | str) -> bool:
    return not isinstance(bound, str) and bound._is_cut_short


def is_too_large(bound: RegretBound | str) -> bool:
    return not isinstance(bound, str) and bound._is_too_large


def statement_of(bound: RegretBound | str) -> dict[str, Any] | None:
    return None if isinstance(bound, str) else bound._statement


def not_known_smallest(bound: RegretBound, question: Question) -> RegretBound:
    """The bound, with a `lower` that searches among the scores and distributions of this question, which has a link."""
    has_other_labels = bound._question is not None and bound._question.loss is not question.loss  # as after a reduction
    return replace(bound, _question=question, _near_worst=() if has_other_labels else bound._near_worst)


def real_array(values: Any, what: str, low: float, high: float) -> Floats:
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be a number or an array of numbers, but is {values!r:.60}.") from None
    if not ((array >= low) & (array <= high)).all():
        raise InputError(f"{what} must lie between {low:g} and {high:g}, but is {values!r:.60}.")
    return array
