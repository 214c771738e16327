"""Links that take the least expected cost, under the softmax or under other estimates of the probabilities."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from calgeom._exact.affine import Affine
from calgeom._exact.linalg import coefficients, null_space
from calgeom._exact.numbers import ONE
from calgeom._model.closed_forms.gains import Gains, Shares, Table, definitions_of
from calgeom._model.closed_forms.order import by_order
from calgeom._model.closed_forms.regions import commonest
from calgeom._model.closed_forms.sequence import by_one_statistic, by_quantile, by_running_sum
from calgeom._model.closed_forms.thresholds import by_signs
from calgeom._model.formula import ARGMIN, THE_LOSS, Case, Formula, Notation, listing
from calgeom._support.text import latex_number

_MOST_LISTED = 20_000  # costs
_ESTIMATE = r"\hat{p}"


def least_cost_formula(notation: Notation, shares: Shares, costs: Table, outcomes: Sequence[int]) -> Formula:
    """The link that predicts `outcomes[i]` where row i of the costs, times the shares, is the least."""
    weights = -costs.astype(object)
    offsets = [Affine()] * len(costs)
    if shares.has_one:
        offsets = [Affine(None, Fraction(x)) for x in weights[:, -1]]
        weights = weights[:, :-1]
    gains = Gains(notation, shares, weights, offsets, outcomes)
    return by_rule(gains) or by_loss(gains) or listed_costs(gains)


def by_rule(gains: Gains) -> Formula | None:
    """A formula whose length does not grow with the number of choices."""
    homogeneous = gains.homogeneous()
    for each in (gains,) if homogeneous is gains else (homogeneous, gains):
        for shape in (by_order, by_signs, by_quantile, by_running_sum, by_one_statistic):
            if (formula := shape(each)) is not None:
                return formula
    return None


def by_loss(gains: Gains) -> Formula | None:
    """The least expected loss under some estimates of p: the shares, perhaps weighted, or affine functions of them."""
    target = gains.notation.target
    if target is None or not gains.is_rational or len(set(gains.outcomes)) < len(gains.outcomes):
        return None
    gains = gains.homogeneous()
    columns = target[list(gains.outcomes)].astype(object)
    factors = _factors(gains, columns)
    if factors is not None:
        return _least_expected_loss(gains, factors)
    if columns.size > _MOST_LISTED or not (gains.weights != gains.weights[0]).any():
        return None
    definitions = min(_estimates(gains, columns), key=lambda lines: len("".join(lines)), default=None)
    if definitions is None:
        return None
    shares = Shares(_ESTIMATE, [*definitions, *gains.shares.definitions], sum_to_one=True)
    gains = Gains(gains.notation, shares, -columns, [Affine()] * len(columns), gains.outcomes)
    return by_rule(gains) or _least_expected_loss(gains, [ONE])


def _factors(gains: Gains, columns: Table) -> list[Fraction] | None:
    """The w > 0 for which each gain is -Σ_y L_yt·w_y·q_y, up to a common term."""
    if gains.weights.shape != columns.shape or not gains.is_homogeneous:
        return None
    factors = {}
    for y, (lead, saving) in enumerate(
        zip((gains.weights - gains.weights[0]).T, (columns[0] - columns).T, strict=True)
    ):
        i = (saving != 0).argmax()
        if saving[i] and lead[i] * saving[i] > 0 and (lead * saving[i] == saving * lead[i]).all():
            factors[y] = Fraction(lead[i]) / saving[i]
        elif saving[i] or lead.any():
            return None
    least = min(factors.values(), default=ONE)
    return [factors.get(y, least) / least for y in range(columns.shape[1])]


def _least_expected_loss(gains: Gains, factors: Sequence[Fraction]) -> Formula:
    notation = gains.notation
    assert notation.target is not None
    unused = sorted(set(range(len(notation.target))) - set(gains.outcomes))
    relation, named = min((r"\notin", unused), (r"\in", sorted(gains.outcomes)), key=lambda pair: len(pair[1]))
    among = rf"t {relation} \{{{', '.join(map(notation.column, named))}\}}" if unused else "t"
    weights = [f"w = {listing(list(map(latex_number, factors)))}"] if set(factors) != {1} else []
    risk = rf"\sum_{{y}} L_{{y,t}} {'w_{y} ' if weights else ''}{gains.shares.at('y')}"
    return Formula([Case(f"{ARGMIN}_{{{among}}} {risk}")], [*weights, *gains.shares.definitions, THE_LOSS])


def _estimates(gains: Gains, columns: Table) -> Iterator[list[str]]:
    """Definitions of some p̂ that sum to 1, and for which the gains are a multiple of -p̂·L_t plus a common term."""
    n = columns.shape[1]
    table = np.column_stack([gains.weights, np.array([offset.constant for offset in gains.offsets])])
    savings = (columns[0] - columns).tolist()
    solutions = coefficients(list(zip(*savings, strict=True)), (table - table[0]).T.tolist())
    ties = null_space(savings, n)
    if len(ties) > 1 or (ties and not sum(ties[0])):
        yield from _rescaled(gains, columns)
        return
    if None in solutions:
        return
    solved = np.array(solutions, dtype=object).T  # a row for each label, a column for each share and one for 1
    sums = np.array([gains.shares.sum_to_one] * gains.weights.shape[1] + [not gains.shares.sum_to_one], dtype=object)
    if not ties:
        scale = solved.sum(axis=0)[sums.argmax()]
        if scale > 0 and (solved.sum(axis=0) == sums * scale).all():
            yield _defined(gains, _sparse(gains, solved / scale))
        return

    # All the columns tie at one point, and stretching p̂ away from it changes no prediction. Some stretches
    # make two constants equal, or one of them 0.
    tie = np.array(ties[0], dtype=object) / sum(ties[0])
    away = _sparse(gains, solved - np.outer(tie, solved.sum(axis=0)))
    constants = {(a, b) for a, b in zip(tie, away[:, -1], strict=True)}
    stretches = {(c - a) / (b - d) for a, b in constants for c, d in [(0, 0), min(constants)] if b != d}
    for stretch in sorted({1 / abs(away[:, :-1]).max(), *stretches}):
        if stretch > 0:
            yield _defined(gains, np.column_stack([away[:, :-1] * stretch, away[:, -1] * stretch + tie]))


def _rescaled(gains: Gains, columns: Table) -> Iterator[list[str]]:
    """The loss leaves p̂ open, so only a·q_j + b is tried, as would undo label smoothing."""
    if not gains.shares.sum_to_one or gains.weights.shape != columns.shape:
        return
    n = columns.shape[1]
    savings = columns[0] - columns
    totals = np.repeat(savings.sum(axis=1), n)
    (found,) = coefficients(
        [savings.ravel().tolist(), totals.tolist()], [(gains.weights - gains.weights[0]).ravel().tolist()]
    )
    if found is not None and (total := found[0] + n * found[1]) > 0:
        yield _defined(gains, np.column_stack([np.eye(n, dtype=object) * found[0], np.full(n, found[1])]) / total)


def _sparse(gains: Gains, rows: Table) -> Table:
    """If the shares sum to one, each row's commonest weight can be moved to its constant."""
    if not gains.shares.sum_to_one:
        return rows
    common = np.array([commonest(row[:-1]) for row in rows.tolist()], dtype=object)
    return np.column_stack([rows[:, :-1] - common[:, None], rows[:, -1] + common])


def _defined(gains: Gains, rows: Table) -> list[str]:
    return definitions_of(_ESTIMATE, [gains.linear(row[:-1], Affine(None, row[-1])) for row in rows.tolist()])


def listed_costs(gains: Gains) -> Formula:
    """Each share's least cost is taken off, which changes nothing."""
    shares = gains.shares
    if gains.weights.size > _MOST_LISTED:
        meaning = rf"C_{{j,t}} \text{{ is the cost of prediction }} t \text{{ for each unit of }} {shares.entry}"
        cases = [Case(rf"{ARGMIN}_{{t}} \sum_{{j}} C_{{j,t}} {shares.entry}")]
        return Formula(cases, [*shares.definitions, meaning], is_listed=True)
    gains = gains.homogeneous()
    costs = (gains.weights.max(axis=0) - gains.weights).tolist()
    least = max(gains.offsets, key=lambda offset: offset.constant)
    by_outcome: dict[int, list[str]] = {}
    for t, row, offset in zip(gains.outcomes, costs, gains.offsets, strict=True):
        by_outcome.setdefault(t, []).append(gains.linear(row, least - offset))
    definitions = list(shares.definitions)
    for t, own in by_outcome.items():
        value = own[0] if len(own) == 1 else rf"\min({', '.join(own)})"
        definitions.append(f"c_{{{gains.notation.column(t)}}} = {value}")
    return Formula([Case(ARGMIN + "_{t} c_{t}")], definitions, is_listed=True)
