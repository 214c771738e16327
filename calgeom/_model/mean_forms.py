"""The closed form of a link that decodes estimated means, from its entry in a certificate.

An estimate is g₊ / (g₊ + (-f)₊), for two derivatives g and f of which g > 0 or f < 0 at every u.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from calgeom._exact.affine import Affine
from calgeom._exact.numbers import ONE, ZERO, Vector
from calgeom._expression import signs
from calgeom._expression.builder import Builder
from calgeom._expression.cancellation import cancelled
from calgeom._expression.form import Form
from calgeom._kernel.numbers import number
from calgeom._model.closed_forms.gains import Shares, definitions_of
from calgeom._model.closed_forms.shares import least_cost_formula
from calgeom._model.curved_rules import largest_rule
from calgeom._model.derivatives import Derivatives, Kink, constant_direction
from calgeom._model.formula import Formula, Notation, shortest
from calgeom._model.link_reading import rule_of_regions
from calgeom._model.rules import Rule


class Estimate(NamedTuple):
    direction: Affine
    g: Affine
    f: Affine


def estimates_of(derivatives: Derivatives, entry: Mapping[str, Any]) -> list[Estimate]:
    form = derivatives.form
    found = []
    for estimate in entry["estimates"]:
        direction = Affine({int(i): number(c) for i, c in estimate["direction"].items() if i != "constant"})
        losses = [form.outputs[int(y)] * (1 / number(entry["weights"][int(y)])) for y in estimate["labels"]]
        found.append(Estimate(direction, *derivatives.rates(losses, constant_direction(direction, form.dim))))
    return found


def closed_mean_rule(form: Form, entry: Mapping[str, Any]) -> Rule:
    """The same link, but perhaps for how it breaks ties."""
    derivatives = Derivatives(form)
    builder = derivatives.builder
    estimates = estimates_of(derivatives, entry)
    choices = [(int(t), tuple(map(number, b))) for t, b in entry["choices"]]
    if len(estimates) == 1:
        return _thresholds(builder, estimates[0], choices)
    means = [Affine(None, ONE), *(mean_of(builder, estimate) for estimate in estimates)]
    nodes, scores = builder.finish([-Affine.combination(b, means) for _, b in choices])
    return largest_rule(form.dim, nodes, scores, [t for t, _ in choices])


def mean_formula(form: Form, entry: Mapping[str, Any], notation: Notation) -> Formula:
    """The notation gives the names and the loss. Hidden scores are written as v, as in the surrogate."""
    rule = closed_mean_rule(form, entry)
    rule.target = notation.target
    formulas = [rule.formula(notation.names)]
    solved = r"v \text{ attains the losses' inner minimum}"
    if len(entry["estimates"]) > 1:
        derivatives = Derivatives(form)
        estimates = estimates_of(derivatives, entry)
        means = _balanced_means(derivatives, estimates)
        if is_balanced := means is not None:
            solved = r"v \text{ is such that } \sum_{j} q_{j} = 1"
            formulas.clear()
        means = means or [mean_of(derivatives.builder, estimate) for estimate in estimates]
        sum_to_one = is_balanced or cancelled(derivatives.builder, Affine.sum(means) - 1) == Affine()
        nodes, rows = derivatives.builder.finish(means)
        notation = replace(notation, dim=form.dim, nodes=nodes)
        shares = Shares("q", definitions_of("q", notation.expressions(rows)), sum_to_one, has_one=True, rows=rows)
        costs = np.array([list(map(number, [*b[1:], b[0]])) for _, b in entry["choices"]], dtype=object)
        formulas.append(least_cost_formula(notation, shares, costs, [int(t) for t, _ in entry["choices"]]))
    formula = shortest(formulas)
    visible = form.dim - form.hidden
    for i in range(form.hidden):
        formula = formula.renamed(f"u_{{{visible + i}}}", f"v_{{{i}}}" if form.hidden > 1 else "v")
    return replace(formula, definitions=[*formula.definitions, solved]) if form.hidden else formula


def _balanced_means(derivatives: Derivatives, estimates: Sequence[Estimate]) -> list[Affine] | None:
    """The estimates, if one free hidden score is stationary just where they sum to 1, as for sparsemax.

    Each is g / (g - f) cut off at 0 and 1. If none is negative and they sum to 1, nothing is cut off.
    """
    form = derivatives.form
    builder = derivatives.builder
    gaps = [cancelled(builder, estimate.g - estimate.f) for estimate in estimates]
    if form.hidden != 1 or form.domain or any(gap.terms for gap in gaps):
        return None
    means = [estimate.g * (1 / gap.constant) for estimate, gap in zip(estimates, gaps, strict=True)]
    excess = (Affine.sum(means) - 1).unit()
    try:
        rates = derivatives.rates(form.outputs, constant_direction(Affine.variable(form.dim - 1), form.dim))
    except Kink:
        return None
    is_balanced = all(rate.unit() in (excess, -excess) for rate in rates) and bool(excess.terms)
    return means if is_balanced and all(signs.is_nonnegative(builder, mean) for mean in means) else None


def mean_of(builder: Builder, estimate: Estimate) -> Affine:
    rise, fall = (x if signs.is_nonnegative(builder, x) else None for x in (estimate.g, -estimate.f))
    gap = cancelled(builder, estimate.g - estimate.f)
    if rise is not None and fall is not None:
        return builder.quotient(rise, gap)
    if not gap.terms:  # then the estimate is g / gap, cut off at 0 and 1
        return builder.minimum([builder.maximum([estimate.g * (1 / gap.constant), Affine()]), Affine(None, ONE)])
    rise, fall = (builder.maximum([x, Affine()]) for x in (estimate.g, -estimate.f))
    return builder.quotient(rise, rise + fall)


def _thresholds(builder: Builder, estimate: Estimate, choices: Sequence[tuple[int, Vector]]) -> Rule:
    """For 0 < τ < 1, the estimate is at least τ just where (1 - τ)·g + τ·f >= 0."""

    def at_least(level: Fraction) -> Affine:
        return builder.constraint(cancelled(builder, estimate.g * (1 - level) + estimate.f * level))

    regions = []
    for t, (intercept, slope) in {b: (t, b) for t, b in reversed(choices)}.values():
        low = max([ZERO, *((intercept - b0) / (b1 - slope) for _, (b0, b1) in choices if b1 > slope)])
        high = min([ONE, *((intercept - b0) / (b1 - slope) for _, (b0, b1) in choices if b1 < slope)])
        if low < high and not any(b1 == slope and b0 < intercept for _, (b0, b1) in choices):
            rows = [at_least(low)] if low > 0 else []
            if high < 1:
                rows.append(-at_least(high))
            regions.append((t, tuple(rows)))
    return rule_of_regions(builder, sorted(regions, key=lambda region: region[0]), None)
