"""Links that follow the order of the shares, or of the scores, whatever the order of the columns."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from calgeom._geometry.cover import Region
from calgeom._model.closed_forms.gains import SOFTMAX, Gains, Table, variables
from calgeom._model.formula import ARGMAX, ARGMIN, OTHERWISE, Case, Formula, Notation, listing, shortest
from calgeom._support.text import latex_number

_MOST_RANKED = 10


def by_order(gains: Gains) -> Formula | None:
    """The n - 1 largest are all but the smallest, so two formulas may fit."""
    if gains.weights.shape[1] < 2:
        return None
    top = _by_top(gains, rising=True)
    if top is not None and top.cases[0].prediction.startswith(ARGMAX):  # with no table of columns
        return top
    largest = _by_rank(gains, rising=True)
    if largest is not None and largest.cases[0].prediction.startswith(r"\text{the"):  # likewise
        return largest
    negated = gains.negated()
    found = [top, _by_top(negated, rising=False), largest, _by_rank(negated, rising=False)]
    return shortest(found) if any(found) else None


def _by_top(gains: Gains, rising: bool) -> Formula | None:
    """The share that is best, perhaps after a weight and an offset each, and perhaps only if it is good enough.

    Unless `rising`, the gains have been negated, and the least is the best.
    """
    count, dim = gains.weights.shape
    if count not in (dim, dim + 1):
        return None
    for fallback in _fallbacks(gains.weights) if count > dim else [None]:
        choices = [i for i in range(count) if i != fallback]
        base = gains.weights[choices].min(axis=0)
        rows, places = np.nonzero(gains.weights[choices] != base)
        if dim == len(rows) == len(set(rows)) == len(set(places)):
            return _top_formula(gains, rising, base, [choices[i] for i in rows[np.argsort(places)]], fallback)
    return None


def _fallbacks(weights: Table) -> Sequence[int]:
    """The choices that may belong to no share. Of five others, at least three have the base weight on each share."""
    if len(weights) < 5:
        return range(len(weights) - 1, -1, -1)
    base = np.sort(weights[:5], axis=0)[2]
    return [int(i) for i in np.flatnonzero((weights != base).sum(axis=1) != 1)[:1]]


def _top_formula(gains: Gains, rising: bool, base: Table, choices: list[int], fallback: int | None) -> Formula | None:
    """Choice `choices[j]` has more than the base weight on share j, and on no other."""
    notation = gains.notation
    shares = gains.shares
    weights = [Fraction(gains.weights[i, j] - base[j]) for j, i in enumerate(choices)]
    unit = 1 / min(weights)
    offsets = [(gains.offsets[i] - gains.offsets[choices[0]]) * unit for i in choices]
    is_weighted = len(set(weights)) > 1
    is_shifted = len(set(offsets)) > 1
    definitions = []
    value = shares.entry
    if is_weighted:
        value = f"w_{{j}} {value}"
        definitions.append(f"w = {listing([latex_number(w * unit) for w in weights])}")
    if is_shifted:
        value = f"({value} + b_{{j}})"
        definitions.append(f"b = {listing(notation.expressions(offsets))}")

    compared = value if definitions else gains.in_order.entry
    if shares is SOFTMAX and is_weighted and not is_shifted:
        compared = r"(u_{j} + \ln w_{j})"
    outcomes = [gains.outcomes[i] for i in choices]
    top, table = notation.looked_up(f"{ARGMAX if rising else ARGMIN}_{{j}} {compared}", outcomes)
    if fallback is None:
        return Formula([Case(top)], [*definitions, *(shares.definitions if compared == value else ()), *table])

    levels = [x * unit for x in gains.weights[fallback] - base]
    is_level = levels[0] == 0 or shares.sum_to_one or (0 < levels[0] < 1 and not definitions)
    if len(set(levels)) > 1 or not is_level or (definitions and len(choices) == 2):  # any three lines would fit
        return None
    threshold = gains.linear(levels, (gains.offsets[fallback] - gains.offsets[choices[0]]) * unit)
    extreme, beats, loses = (r"\max", ">", r"\le") if rising else (r"\min", "<", r"\ge")
    if fallback > min(choices):  # calling the link gives some tie to a share
        beats = r"\ge" if rising else r"\le"
    best = f"{extreme}_{{j}} {value}"
    otherwise = f"{best} {loses} {threshold}" if min(choices) < fallback < max(choices) else OTHERWISE
    cases = [Case(top, f"{best} {beats} {threshold}"), Case(notation.column(gains.outcomes[fallback]), otherwise)]
    is_chow = rising and not definitions and (shares.sum_to_one or (levels[0] > 0 and gains.is_homogeneous))
    return Formula(cases, [*definitions, *shares.definitions, *table], "Chow's rule" if is_chow else "")


def _by_rank(gains: Gains, rising: bool) -> Formula | None:
    """The few best shares, or their ranking: the choices have the same weights, in every arrangement."""
    count, dim = gains.weights.shape
    is_ranking = 2 < dim <= _MOST_RANKED and count == math.factorial(dim)
    sizes = [k for k in range(2, min(dim, count + 1)) if math.comb(dim, k) == count]
    if not gains.is_homogeneous or not (is_ranking or sizes):
        return None
    rows = list(map(tuple, (gains.weights - gains.weights.min(axis=0)).tolist()))
    values = sorted(rows[0])
    if len(set(rows)) < count or any(sorted(row) != values for row in rows):
        return None
    shares = gains.in_order
    size = dim - values.count(0)
    if is_ranking and len(set(values)) == dim:
        kind = "ranking"
        how = rf"\text{{the ranking by {'falling' if rising else 'rising'}"
        prediction = how + (" score}" if shares.symbol == "u" else f" }} {shares.entry}")
    elif size in sizes and len(set(values)) == 2:
        kind = "set"
        how = rf"\text{{the set of the }} {size} \text{{ {'largest' if rising else 'smallest'}"
        prediction = how + (" scores}" if shares.symbol == "u" else f" }} {shares.entry}")
    else:
        return None

    lexicographic = sorted(range(count), key=lambda i: sorted(range(dim), key=lambda j: -rows[i][j]))
    outcomes = [gains.outcomes[i] for i in lexicographic]
    if outcomes == list(range(count)):
        numbering = rf"\text{{the columns are the {kind}s in lexicographic order}}"
        return Formula([Case(prediction)], [numbering, *shares.definitions])
    column, table = gains.notation.looked_up("i", outcomes)
    numbering = rf"i \text{{ is the place of }} {prediction} \text{{ in lexicographic order, from }} 0"
    return Formula([Case(column)], [numbering, *shares.definitions, *table])


def by_lead(notation: Notation, regions: Sequence[tuple[int, Region]], otherwise: int | None) -> Formula | None:
    """The largest score, if it leads every other by a margin."""
    dim = notation.dim
    if otherwise is None or dim < 3 or len(regions) != dim or not regions[0][1]:
        return None
    margin = -regions[0][1][0].unit().constant
    u = variables(dim)
    outcome_of = {frozenset(row.unit() for row in rows): t for t, rows in regions}
    leading = [frozenset(own - rival - margin for rival in u if rival is not own) for own in u]
    if margin < 0 or not all(rows in outcome_of for rows in leading):
        return None
    top, table = notation.looked_up(ARGMAX + "_{j} u_{j}", [outcome_of[rows] for rows in leading])
    leader = "it" if top.startswith(ARGMAX) else "that score"
    condition = rf"\text{{{leader} leads every other score by at least }} {latex_number(margin)}"
    return Formula([Case(top, condition), Case(notation.column(otherwise), OTHERWISE)], table)
