"""Links that estimate means from the scores, and predict what would cost least under those means."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import numpy as np
from flint import arb, ctx

from calgeom._exact.affine import Affine
from calgeom._exact.linalg import coefficients
from calgeom._exact.numbers import Vector
from calgeom._expression.floating import FloatMap, Floats
from calgeom._expression.form import Form
from calgeom._expression.numerical.inner_minimum import InnerMinimum
from calgeom._model.certificate import Json, vector_json
from calgeom._model.enclosures import BALLS, affine_value, node_values
from calgeom._model.formula import Formula
from calgeom._model.loss import as_loss, regret_columns
from calgeom._model.mean_forms import closed_mean_rule, mean_formula
from calgeom._model.rules import TIE, Predictions, Rule, clear_winners
from calgeom._model.surrogate import Surrogate, definition
from calgeom._model.triggers import Columns
from calgeom._provers.convex.means.estimates import Means, determined_means
from calgeom._provers.convex.structure import Structure, slope
from calgeom._support.budget import polled
from calgeom._support.errors import InputError

Choices = dict[int, Vector]
"""For each prediction, its expected cost's coefficients on 1 and on each estimated mean."""

_PRECISIONS = (128, 4096)  # bits, besides those that the sizes of the costs and the scores call for


class MeanRule(Rule):
    """Predicts the choice with the least expected cost, which is affine in the estimated means.

    Any hidden scores are first set to the inner minimiser, which is found in floats.
    """

    def __init__(self, psi: Surrogate, means: Means, choices: Choices) -> None:
        super().__init__(psi.dim, list(choices))
        self.psi = psi
        self.means = means
        self.choices = choices
        self.description = "the least expected loss, under the probabilities that the scores estimate"

    @cached_property
    def mean(self) -> MeanRule:
        return self

    @cached_property
    def closed_form(self) -> Rule | None:
        return None if self.form.hidden else closed_mean_rule(self.form, self.json())

    def formula(self, names: Sequence[str] | None = None) -> Formula:
        return mean_formula(self.form, self.json(), self.notation(names))

    def _completed(self, scores: Floats) -> Floats:
        """Each row, followed by its hidden scores."""
        inner = definition(self.psi).visible
        assert isinstance(inner, InnerMinimum)
        return inner.all_completed(scores)

    @property
    def form(self) -> Form:
        form = definition(self.psi).form
        assert form is not None
        return form

    @cached_property
    def costs(self) -> list[Vector]:
        """For each choice, the S for which its expected cost estimates p·S / p·weights."""
        codes = [Affine.of(code) for code in self.means.codes]
        return [Affine.combination(b, codes).dense(self.psi.n_labels) for b in polled(self.choices.values())]

    def json(self) -> Json:
        weights = self.means.weights
        return {
            "weights": vector_json(weights),
            "estimates": [estimate.json(weights) for estimate in self.means.estimates],
            "choices": [[t, vector_json(b)] for t, b in self.choices.items()],
        }

    def predict(self, u: Vector) -> int:
        """Balls are refined until one choice is the cheapest. Choices that they never separate are tied."""
        if self.form.hidden:
            u = (*u, *map(Fraction, self._completed(np.array([u], dtype=float))[0, self.dim :].tolist()))
        candidates = list(self.choices)
        score_bits = max(abs(x.numerator) // x.denominator for x in u).bit_length()
        for bits in _PRECISIONS:
            with ctx.workprec(bits + self._cost_bits + 2 * score_bits):
                means = self._enclosed_means(u)
                costs = {t: _enclosed_dot(self.choices[t], means) for t in candidates}
                ceiling = min(cost.upper() for cost in costs.values())
                candidates = [t for t in candidates if not costs[t] > ceiling]
            if len(candidates) == 1:
                break
        return candidates[0]

    @cached_property
    def _cost_bits(self) -> int:
        entries = {x for b in self.choices.values() for x in b}
        return 2 * max(x.numerator.bit_length() + x.denominator.bit_length() for x in entries)

    def _enclosed_means(self, u: Vector) -> list[arb]:
        """1, and then each estimate."""
        form = self.form
        values = node_values(BALLS, form.nodes, [BALLS.constant(x) for x in u])

        @cache
        def partials(i: int) -> list[arb]:
            node = form.nodes[i - form.dim]
            assert node.operation.partials is not None
            return node.operation.partials(BALLS, [affine_value(BALLS, a, values) for a in node.args], node.parameter)

        def derivative(y: int, direction: Affine) -> arb:
            """Of ψ_y / w_y. The nodes' arguments are affine in u."""
            total = BALLS.constant(slope(form.outputs[y], direction))
            for i, c in form.outputs[y].terms.items():
                rates = [c * slope(arg, direction) for arg in form.nodes[i - form.dim].args] if i >= form.dim else []
                if any(rates):
                    total += _enclosed_dot(rates, partials(i))
            return total / BALLS.constant(self.means.weights[y])

        means = [arb(1)]
        for estimate in self.means.estimates:
            rise = BALLS.positive(derivative(estimate.low, estimate.direction))
            fall = BALLS.positive(-derivative(estimate.high, estimate.direction))
            means.append(rise / (rise + fall))
        return means

    def predict_floats(self, scores: Floats) -> Predictions:
        if self.form.hidden:
            scores = self._completed(scores)
        g, f = self._derivatives(scores)
        separations = np.maximum(g, 0) + np.maximum(-f, 0)
        means = np.maximum(g, 0) / separations
        # Rounding grows with the nodes' arguments, and with the terms that cancel in g and f.
        argument_sizes, term_sizes = self._float_sizes
        spread = 1 + argument_sizes(np.abs(scores)).max(axis=1, keepdims=True, initial=0)
        errors = TIE * spread * (1 + term_sizes / separations)
        table = self._float_parts[1]
        noise = TIE * np.abs(table[:, 0]) + errors @ np.abs(table[:, 1:]).T
        return clear_winners(-table[:, 0] - means @ table[:, 1:].T, noise.max(axis=1) + 1e-300, self.outcomes)

    @cached_property
    def _float_parts(self) -> tuple[Floats, Floats]:
        """The direction of each estimate, and each choice's coefficients."""
        directions = np.array([e.direction.dense(self.form.dim) for e in self.means.estimates], dtype=float)
        return directions.reshape(-1, self.form.dim), np.array(list(self.choices.values()), dtype=float)

    @cached_property
    def _float_sizes(self) -> tuple[FloatMap, Floats]:
        """Bounds from |u| on the nodes' arguments; and for each estimate, how large the terms of g and f are."""
        form = self.form
        arguments = [arg for node in form.nodes for arg in node.args]
        bounds = [Affine({i: abs(c) for i, c in a.terms.items() if i < form.dim}, abs(a.constant)) for a in arguments]
        sizes = []
        for estimate in self.means.estimates:
            size = Fraction(0)
            for y in (estimate.low, estimate.high):
                for i, c in form.outputs[y].terms.items():
                    inner = form.nodes[i - form.dim].args if i >= form.dim else [Affine.variable(i)]
                    size += abs(c) / self.means.weights[y] * max(abs(slope(a, estimate.direction)) for a in inner)
            sizes.append(size)
        return FloatMap(bounds), np.array(sizes, dtype=float)

    def _derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        """The functions g and f of each estimate, in floats."""
        estimates = self.means.estimates
        rates = {}
        for y in {y for e in estimates for y in (e.low, e.high)}:
            weights = np.zeros((len(scores), self.psi.n_labels))
            weights[:, y] = 1 / self.means.weights[y]
            rates[y] = definition(self.psi).numerical.risks(scores, weights)[1] @ self._float_parts[0].T
        g, f = np.zeros((2, len(scores), len(estimates)))
        for j, estimate in enumerate(estimates):
            g[:, j] = rates[estimate.low][:, j]
            f[:, j] = rates[estimate.high][:, j]
        return g, f


def _enclosed_dot(weights: Sequence[Fraction], values: Sequence[arb]) -> arb:
    return sum((BALLS.constant(w) * x for w, x in zip(weights, values, strict=True) if w), arb(0))


def spanned_columns(means: Means, columns: Columns, among: Sequence[int]) -> Choices:
    """Those of the columns whose difference from the first is a combination of the codes, with its coefficients."""
    first = columns.vectors[among[0]]
    gaps = [tuple(a - b for a, b in zip(columns.vectors[t], first, strict=True)) for t in polled(among)]
    return {t: b for t, b in zip(among, coefficients(means.codes, gaps), strict=True) if b}


def mean_rule(psi: Surrogate, costs: Any) -> MeanRule:
    """The link that minimises the expected costs, as far as psi's minimisers determine them."""
    structure = Structure.of(psi)
    columns = regret_columns(as_loss(costs))
    if structure is not None and columns.n == psi.n_labels:
        for essential_only in (False, True):
            among = columns.essential if essential_only else columns.distinct
            for means in determined_means(structure):
                if len(choices := spanned_columns(means, columns, among)) == len(among):
                    return MeanRule(psi, means, choices)
    raise InputError(
        "The surrogate's minimisers are not shown to determine the expected costs. Use differentiable terms, and a "
        "code that spans the differences of the columns."
    )
