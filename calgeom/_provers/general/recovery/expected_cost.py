"""The link that predicts the column with the least expected cost, under probabilities that the scores estimate."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import numpy as np
from flint import arb_mat, ctx, fmpz_mat
from numpy.typing import NDArray

from calgeom._exact.affine import Affine
from calgeom._exact.numbers import Vector
from calgeom._expression.floating import Floats
from calgeom._expression.form import Node
from calgeom._model.closed_forms import largest_formula
from calgeom._model.closed_forms.gains import SOFTMAX, Shares
from calgeom._model.closed_forms.shares import least_cost_formula
from calgeom._model.enclosures import RowBounds
from calgeom._model.formula import Formula, shortest
from calgeom._model.rules import UNSURE, LargestRule, Predictions, Rule
from calgeom._provers.bounds.rounding import enclose
from calgeom._support.budget import polled

_PRECISIONS = (128, 4096)  # bits, besides those that the sizes of the costs call for
_ROUNDING = 1e-15  # of each term of a sum in floats
_FEW_COSTS = 400  # up to this many, the scores are also tried as a formula
_MOST_COSTS = 40_000  # and up to this many, if each estimate would need its own line


class ExpectedCostRule(LargestRule):
    """Predicts `outcomes[i]` where row i of the integer `costs`, times the `estimates`, is the least.

    The estimates are affine in the scores and the nodes. `shares` says in LaTeX what they are.
    """

    description = "the least expected loss, under the probabilities that the scores estimate"

    def __init__(
        self,
        dim: int,
        nodes: Sequence[Node],
        estimates: Sequence[Affine],
        costs: NDArray[Any],
        outcomes: Sequence[int],
        shares: Shares,
    ) -> None:
        Rule.__init__(self, dim, tuple(outcomes))  # the scores are written out only when they are asked for
        self.nodes = tuple(nodes)
        self.estimates = tuple(estimates)
        self.costs = costs
        self._shares = shares

    @cached_property
    def scores(self) -> tuple[Affine, ...]:  # type: ignore[override]
        multiple = cache(lambda j, cost: self.estimates[j] * -cost)
        rows = polled(self.costs.tolist())
        return tuple(Affine.sum(multiple(j, cost) for j, cost in enumerate(row) if cost) for row in rows)

    @cached_property
    def _float_parts(self) -> tuple[RowBounds, Floats]:
        return RowBounds(self.nodes, self.estimates), self.costs.T.astype(float)

    def predict_floats(self, scores: Floats) -> Predictions:
        enclosed, costs = self._float_parts
        bounds = enclosed(scores)
        middle = (bounds.low + bounds.high) / 2
        centres = middle @ costs
        radii = (bounds.high - bounds.low + _ROUNDING * len(costs) * np.abs(middle)) @ np.abs(costs)
        ceilings = centres + radii
        dearer = centres - radii > ceilings.min(axis=1, keepdims=True)
        return np.where((~dearer).sum(axis=1) == 1, np.array(self.outcomes)[ceilings.argmin(axis=1)], UNSURE)

    def predict(self, u: Vector) -> int:
        """Balls are refined until one column is the cheapest. Columns that they never separate are tied."""
        candidates = np.arange(len(self.outcomes))
        cost_bits = 2 * int(np.abs(self.costs).max()).bit_length()
        for bits in _PRECISIONS:
            with ctx.workprec(bits + cost_bits):
                estimates = enclose(self.nodes, self.estimates, u)
                if not all(estimate.is_finite() for estimate in estimates):
                    continue
                # Taking one candidate's costs from all cancels what they share, however large it is.
                gaps = (self.costs[candidates] - self.costs[candidates[0]]).tolist()
                totals = (arb_mat(fmpz_mat(gaps)) * arb_mat(len(estimates), 1, estimates)).entries()
                ceiling = min(total.upper() for total in totals)
                candidates = candidates[[not total > ceiling for total in totals]]
            if len(candidates) == 1:
                break
        if not all(estimate.is_finite() for estimate in estimates) and max(map(abs, u)) > 1:
            # A softmax value is 1 to a thousand digits. The estimate is then that label, as at smaller scores.
            largest = max(map(abs, u))
            return self.predict(tuple(x * min(Fraction(1, 2), 1000 / largest) for x in u))
        return self.outcomes[int(candidates[0])]

    def formula(self, names: Sequence[str] | None = None) -> Formula:
        notation = self.notation(names)
        shares = self._shares
        if shares is not SOFTMAX:
            shares = shares._replace(rows=self.estimates[: len(self.estimates) - shares.has_one])
        formula = least_cost_formula(notation, shares, self.costs, self.outcomes)
        most = _MOST_COSTS if len(shares.definitions) > 2 else _FEW_COSTS
        if (shares is SOFTMAX and not formula.is_listed) or self.costs.size > most:
            return formula
        return shortest([formula, largest_formula(notation, self.scores, self.outcomes)])
