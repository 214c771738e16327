"""What a numerical search saw: the case that came closest to a witness. Nothing here is a proof."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from calgeom._exact.numbers import Vector
from calgeom._expression.floating import Floats
from calgeom._model.question import Question
from calgeom._model.surrogate import definition
from calgeom._model.witness import Witness

_NEGLIGIBLE = 1e-7  # a surrogate regret this far below the square of the target regret looks like zero
_CLEAR = 1e-4  # a target regret below this share of the loss's range is not recorded


class Observations:
    """The minimisers that were found, and the worst case. Scores here include the hidden ones."""

    def __init__(self, question: Question) -> None:
        self._question = question
        self._minima: dict[Vector, tuple[float, Floats]] = {}
        self._closest: dict[str, Any] | None = None
        self._least_ratio = np.inf

    @cached_property
    def _loss_range(self) -> float:
        return float(max(max(row) - min(row) for row in self._question.loss.matrix)) or 1.0

    def minimiser(self, p: Vector) -> Floats:
        return self._minimum(p)[1]

    def _minimum(self, p: Vector) -> tuple[float, Floats]:
        if p not in self._minima:
            self._minima[p] = definition(self._question.psi).numerical.minimise(np.array(p, dtype=float))
        return self._minima[p]

    def _target_regret(self, points: Sequence[Vector], t: int | None) -> float:
        """Of the prediction t, or else of the best one, at the worst of the distributions."""
        worst = [max(own) for own in zip(*map(self._question.columns.regrets, points), strict=True)]
        return float(min(worst) if t is None else worst[t])

    def is_faint(self, witness: Witness) -> bool:
        """Whether its target regret is positive, but too small for a reader to believe."""
        return 0 < self._target_regret(witness.distributions, witness.prediction) <= _CLEAR * self._loss_range

    def record(self, u: Floats, points: Sequence[Vector], t: int | None) -> bool:
        """Note how nearly u is a witness. Returns whether the prediction t, or else every one, is wrong somewhere."""
        question = self._question
        if not all(any(p in area for area in question.areas) for p in points):
            return False
        target = self._target_regret(points, t)
        if target <= _CLEAR * self._loss_range:
            return target > 0

        losses = definition(question.psi).numerical.losses(u[None])[0]
        weights = np.array(points, dtype=float)
        risks = (np.where(weights > 0, losses, 0) * weights).sum(axis=1)
        excess = max(0.0, *(risk - self._minimum(p)[0] for risk, p in zip(risks, points, strict=True)))
        scale = min(1.0, max(abs(least) for least, _ in self._minima.values())) or 1.0
        ratio = max(excess / scale, 1e-12) / (target / self._loss_range) ** 2
        if self._closest is None or ratio < self._least_ratio:
            self._least_ratio = float(ratio)
            self._closest = {
                "u": u[: question.psi.dim].tolist(),
                "distributions": weights.tolist(),
                "prediction": t,
                "surrogate_regret": float(excess),
                "target_regret": target,
            }
        return True

    @property
    def evidence(self) -> dict[str, Any]:
        """How many distributions were tried, the case that came closest to a witness, and whether it looks like one."""
        return {
            "distributions": len(self._minima),
            "suspect": self._least_ratio < _NEGLIGIBLE,
            "closest": self._closest,
        }

    @property
    def text(self) -> str:
        if not self._minima:
            return "No numerical search was made."
        search = f"A numerical search under {len(self._minima)} distributions"
        if self._closest is None:
            return f"{search} saw no wrong prediction."
        excess = self._closest["surrogate_regret"]
        scores = f"whose surrogate risk is {excess:.2g} above the least" if excess else "with the least surrogate risk"
        case = f"a prediction that costs {self._closest['target_regret']:.2g} more than the best, from scores {scores}"
        if self._least_ratio < _NEGLIGIBLE:
            return f"{search} suggests that it is NOT calibrated: it found {case}."
        return f"{search} suggests that it is calibrated: the nearest thing to a counterexample was {case}."
