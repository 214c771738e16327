"""Links whose predictions lie in a sequence: quantiles, running sums, and thresholds on one statistic."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import numpy as np

from calgeom._exact.affine import Affine
from calgeom._expression.printing.linear import latex_sum
from calgeom._model.closed_forms.gains import Gains
from calgeom._model.closed_forms.regions import FEW, listed, regions_of
from calgeom._model.formula import ARGMAX, ARGMIN, Case, Formula, Notation

_SPELLED_OUT = 4  # this many intervals of one score are easier to read than a rule for them


def by_quantile(gains: Gains) -> Formula | None:
    """The step from t to t + 1 gains a multiple of level·Σq - (q_0 + ... + q_t), which falls with t if q >= 0."""
    count, dim = gains.weights.shape
    if count != dim or dim < 3 or not gains.is_homogeneous:
        return None
    order = np.argsort(gains.weights[:, -1] - gains.weights[:, 0])
    levels = set()
    for t, step in enumerate(np.diff(gains.weights[order], axis=0).tolist()):
        if not step[0] < 0 < step[-1] or step != [step[0]] * (t + 1) + [step[-1]] * (dim - t - 1):
            return None
        levels.add(Fraction(step[-1]) / (step[-1] - step[0]))
    if len(levels) > 1 or not gains.are_positive(strictly=False):
        return None
    shares = gains.shares
    level = levels.pop()
    column, table = gains.notation.looked_up("t", [gains.outcomes[i] for i in order])
    which = r"\text{any } t" if column == "t" else rf"{column} \text{{ for any }} t"
    bounds = rf"\sum_{{j < t}} {shares.entry} \le {shares.part(level)} \le \sum_{{j \le t}} {shares.entry}"
    name = "a median" if level == Fraction(1, 2) else "a quantile"
    return Formula([Case(rf"{which} \text{{ with }} {bounds}")], [*shares.definitions, *table], name)


def by_running_sum(gains: Gains) -> Formula | None:
    """The step from t to t + 1 gains, or else costs, share t less one level."""
    count, dim = gains.weights.shape
    if count != dim + 1 or dim < 2:
        return None
    order = np.argsort(gains.weights.sum(axis=1))
    if gains.weights[order[0], 0] == gains.weights[order[1], 0]:
        order = order[::-1]
    steps = np.diff(gains.weights[order], axis=0)
    slope = Fraction(steps[0, 0])
    prices = {gains.offsets[a] - gains.offsets[b] for a, b in pairwise(order)}
    if not slope or len(prices) > 1 or (steps != np.eye(dim, dtype=object) * slope).any():
        return None
    level = prices.pop() * (1 / slope)
    term = gains.shares.entry
    if level != Affine():
        size = gains.notation.expression(level)
        term = f"({term} - ({size}))" if level.terms or level.constant < 0 else f"({term} - {size})"
    best = rf"{ARGMAX if slope > 0 else ARGMIN}_{{t}} \sum_{{j < t}} {term}"
    column, table = gains.notation.looked_up(best, [gains.outcomes[i] for i in order])
    return Formula([Case(column)], [*gains.shares.definitions, *table])


def by_one_statistic(gains: Gains) -> Formula | None:
    """The gains are lines in one linear function m of the shares, or in one mean under them."""
    count, dim = gains.weights.shape
    if not gains.is_rational or count < 3:
        return None
    leads = gains.weights - gains.weights[0]
    intercepts = [offset.constant for offset in gains.offsets]
    is_mean = dim > 2 and gains.is_homogeneous and (gains.shares.sum_to_one or gains.are_positive(strictly=True))
    if is_mean:  # divide by the shares' sum
        intercepts = leads[:, 0].tolist()
        leads = leads - leads[:, :1]
    last = leads[np.argmax(gains.outcomes)] - leads[np.argmin(gains.outcomes)]
    if not last.any():
        return None
    place = np.flatnonzero(last)[0]
    statistic = last / abs(Fraction(last[place]))
    slopes = leads[:, place] * statistic[place]
    if (np.outer(slopes, statistic) != leads).any():
        return None

    def written(factor: Fraction, shift: Fraction) -> str:
        weights = (statistic * factor).tolist()
        if not is_mean or gains.shares.sum_to_one:
            return gains.linear(weights, Affine(None, shift))
        mean = rf"\frac{{{gains.linear(weights, Affine())}}}{{{gains.shares.total.strip()}}}"
        return latex_sum([(Fraction(1), mean), (shift, "")])

    order = np.argsort(slopes).tolist()
    cuts = [
        (intercepts[a] - intercepts[b]) / (slopes[b] - slopes[a]) for a, b in pairwise(order) if slopes[a] < slopes[b]
    ]
    gaps = {b - a for a, b in pairwise(cuts)}
    if len(cuts) == count - 1 and len(gaps) == 1 and min(gaps) > 0 and (dim > 1 or count > _SPELLED_OUT):
        gap = gaps.pop()
        numbers = "0, 1, 2" if count == 3 else rf"0, \dots, {count - 1}"
        nearest = (
            rf"\text{{the nearest of }} {numbers} \text{{ to }} {written(1 / gap, Fraction(1, 2) - cuts[0] / gap)}"
        )
        column, table = gains.notation.looked_up(nearest, [gains.outcomes[i] for i in order])
        return Formula([Case(column)], [*gains.shares.definitions, *table])
    if dim == 1 or count > FEW:
        return None
    lines = [Affine.of([slope], intercept) for slope, intercept in zip(slopes, intercepts, strict=True)]
    intervals = listed(Notation(1, (), gains.notation.names), regions_of(lines, gains.outcomes), None)
    definitions = [f"m = {written(Fraction(1), Fraction(0))}", *gains.shares.definitions]
    return replace(intervals.renamed("u_{0}", "m"), definitions=definitions, is_listed=False)
