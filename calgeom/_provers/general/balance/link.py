"""The link that predicts as is best under the distribution for which the scores are most nearly stationary."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from itertools import chain

import numpy as np

from calgeom._exact.affine import Affine
from calgeom._exact.numbers import Vector
from calgeom._expression.export.links import MostStationary
from calgeom._expression.floating import FloatProgram, Floats
from calgeom._expression.form import Form
from calgeom._model.certificate import form_json
from calgeom._model.derivatives import Derivatives, Kink, constant_direction
from calgeom._model.formula import ARGMIN, THE_LOSS, Case, Formula
from calgeom._model.rules import Predictions, Rule
from calgeom._model.triggers import Columns
from calgeom._provers.general.balance.parts import jacobians
from calgeom._support.budget import polled

DEFINITION = r"q \text{ is the distribution with the least } \lVert \nabla R_{q}(u) \rVert^2 + (R_{q}(u) - B)_+^2"
LEVEL = r"B = \max_{y} \psi_{y}(0)"


class StationaryRule(Rule):
    """It solves a small least-squares problem for each u, in floats."""

    description = "the least expected loss, under the distribution for which the scores are most nearly stationary"

    def __init__(self, form: Form, columns: Columns) -> None:
        super().__init__(form.dim, range(len(columns.integers)))
        self.form = form
        self.columns = columns
        integers = columns.integers.astype(object)
        self.costs = np.array(integers / max(integers.max(), 1), dtype=float)

    def is_for(self, form: Form, columns: Columns) -> bool:
        """Whether it is the link for this surrogate and these costs, whatever their unit."""
        own, given = (Affine.of(chain(*each.shifted)).unit() for each in (self.columns, columns))
        is_same_loss = self.columns.integers.shape == columns.integers.shape and own == given
        return is_same_loss and form_json(self.form) == form_json(form)

    @cached_property
    def _float_losses(self) -> FloatProgram:
        return FloatProgram(self.dim, self.form.nodes, self.form.outputs)

    @property
    def _level(self) -> float:
        return float(self._float_losses(np.zeros((1, self.dim))).max())

    @property
    def exported(self) -> MostStationary | None:
        derivatives = Derivatives(self.form)
        directions = (constant_direction(Affine.variable(i), self.dim) for i in range(self.dim))
        try:
            slopes = [derivatives.rates(self.form.outputs, direction) for direction in polled(directions)]
        except Kink:
            return None
        excesses = [derivatives.value(loss) - Fraction(self._level) for loss in self.form.outputs]
        return MostStationary(
            *derivatives.builder.finish(list(chain(*zip(*slopes, excesses, strict=True)))), self.costs
        )

    def distributions(self, scores: Floats) -> Floats:
        gradients = jacobians(self._float_losses, scores, len(self.form.outputs))
        excesses = self._float_losses(scores) - self._level
        return np.array(list(map(_most_stationary, gradients, excesses))).reshape(excesses.shape)

    def predict_floats(self, scores: Floats) -> Predictions:
        predictions: Predictions = (self.distributions(scores) @ self.costs.T).argmin(axis=1)
        return predictions

    def predict(self, u: Vector) -> int:
        with np.errstate(all="ignore"):
            return int(self.predict_floats(np.array([[min(max(x, -1e100), 1e100) for x in u]], dtype=float))[0])

    def formula(self, names: Sequence[str] | None = None) -> Formula:
        risk = r"R_{q}(u) = \sum_{y} q_{y} \psi_{y}(u)"
        return Formula([Case(ARGMIN + r"_{t} \sum_{y} L_{y,t} q_{y}")], [DEFINITION, risk, LEVEL, THE_LOSS])


def _most_stationary(gradients: Floats, excesses: Floats) -> Floats:
    """The least ‖M·q‖ on the simplex is at a multiple of the q >= 0 with the least ‖M·q‖² + (Σq - 1)².

    One more unknown takes up a negative excess. Each column is scaled, since the losses may differ vastly in size.
    """
    from scipy.optimize import nnls

    columns = np.clip(np.nan_to_num(np.column_stack([gradients, excesses]), nan=np.inf), -1e150, 1e150)
    sizes = np.abs(columns).max(axis=1) + 1e-150
    shares = sizes.min() / sizes
    slack = np.eye(columns.shape[1] + 1)[-2]
    matrix = np.vstack([np.column_stack([columns / sizes[:, None], shares]), slack]).T
    solution, _ = nnls(matrix, np.eye(len(matrix))[-1], maxiter=100 * len(matrix))
    q: Floats = solution[:-1] * shares
    return q / q.sum()
