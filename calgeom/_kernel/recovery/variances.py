"""The variance function of each estimate, which says what its error costs in surrogate regret.

For a line, the risk's derivative is scale·W·(g′ - f′)·(q - η). Suppose that q′ <= v(q)·(g′ - f′). Integrating from the
nearest point where q = η then shows that its part of the regret is at least scale·W·D(η, q).
"""

from bisect import bisect_left
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from math import floor, inf
from typing import Any, NamedTuple

from calgeom._kernel.calculus.boxes import Box, box, is_bounded
from calgeom._kernel.calculus.ranges import POSITIVE, Range, between, hull, point
from calgeom._kernel.calculus.rewriting import Kink, atoms_within, derivative, substitute
from calgeom._kernel.calculus.signs import is_nonnegative, lower_bound
from calgeom._kernel.calculus.terms import ONE, Atom, Kind, Term, power, total, whole
from calgeom._kernel.errors import require
from calgeom._kernel.numbers import Json, number, vector
from calgeom._kernel.polling import poll
from calgeom._kernel.recovery.chart import EVERYWHERE, OPEN_UNIT_INTERVAL, SHARE, Chart, variable_of
from calgeom._kernel.recovery.estimates import CROSS_ENTROPY, Estimate, Functions, Signs, line_term
from calgeom._kernel.recovery.identities import rational_value
from calgeom._kernel.recovery.lines import growth_of_estimate, line_end
from calgeom._kernel.recovery.shares import LARGE_SHARES, RATIO, near_one, require_rising_share
from calgeom._kernel.recovery.slopes import slope
from calgeom._kernel.regret.divergences import GRID, Bernoulli, Divergence, Poisson, Quadratic, Tabulated
from calgeom._kernel.regret.pairs import NO_BOUND, Mean, Means, Softmax

TOO_FLAT = "the surrogate risk is not shown to rise quadratically with the error in its estimate of p"
MARK_SPACING = 2**16
SMALL_EDGES = [*(Fraction(k, 2**e) for e in (9, 8, 7, 6) for k in (2, 3)), *(Fraction(k, 32) for k in range(2, 17))]
# Near 0 the terms of a derivative grow like 1/s and cancel, so there a cell must be short against s.
FINE_EDGES = sorted({*SMALL_EDGES, *(Fraction(k, 2**e) for e in range(7, 12) for k in range(8, 16))})


def recorded_signs(entry: Json) -> Signs:
    return lambda name, x, where, enough: lower_bound(x, where, entry["signs"].get(name), enough)


@lru_cache(maxsize=64)
def variance_term(f: Term, g: Term) -> Term:
    """q′/(g′ - f′), as a function of the line's variable."""
    gap = slope(g) - slope(f)
    return growth_of_estimate(f, g) / gap / gap / gap


def require_variance(f: Term, g: Term, variance: Fraction, signs: Signs) -> None:
    """q′ <= variance·(g′ - f′) everywhere."""
    variable = variable_of(f)
    gap = slope(g) - slope(f)
    excess = gap * gap * gap * variance - growth_of_estimate(f, g)
    require(is_nonnegative(Range(signs("variance", excess, EVERYWHERE[variable], is_nonnegative))), NO_BOUND)


def require_steepest(f: Term, g: Term, steepest: Fraction, signs: Signs) -> None:
    """q >= 0 and q′ <= steepest·q·(g′ - f′) everywhere."""
    variable = variable_of(f)
    rise = slope(g)
    gap = slope(g) - slope(f)
    for name, x in (("estimate", rise), ("steepest", rise * gap * gap * steepest - growth_of_estimate(f, g))):
        require(is_nonnegative(Range(signs(name, x, EVERYWHERE[variable], is_nonnegative))), NO_BOUND)


@lru_cache(maxsize=64)
def bernoulli_factor(f: Term, g: Term) -> Fraction | None:
    """The a with q′ = a·q(1 - q)·(g′ - f′) identically, if there is one. Then q never reaches 0 or 1."""
    q = line_term(f, g)
    return rational_value(variance_term(f, g) / q / (ONE - q))


def without_outer_kinks(x: Term, where: Box) -> Term:
    has_kinks = any(a.kind in (Kind.POSITIVE, Kind.STEP) for a in atoms_within(x))
    return substitute(x, {}, where.positive_part) if has_kinks else x


@lru_cache(maxsize=4096)  # neighbouring cells share an end
def enclosure(x: Term, variable: Atom, side: Range) -> Range:
    where = box({variable: side, RATIO: LARGE_SHARES.side(RATIO)})
    return where.range(without_outer_kinks(x, where), is_bounded)


@lru_cache(maxsize=4096)
def on_cell(x: Term, variable: Atom, low: Fraction, high: Fraction) -> Range:
    """The range of x between two points, narrowed by the mean value theorem unless x may jump there."""
    side = between(low, high)
    x = without_outer_kinks(x, box({variable: side}))
    found = enclosure(x, variable, side)
    try:
        rate = enclosure(derivative(x, variable), variable, side)
    except Kink:
        return found
    radius = (high - low) / 2
    return found & enclosure(x, variable, point(low + radius)) + rate * between(-radius, radius)


class Cell(NamedTuple):
    """The range of the estimate on some interval of the line, and an upper bound on q′/(g′ - f′) there."""

    estimates: Range
    variance: Fraction


def inner_cell(f: Term, g: Term, low: Fraction, high: Fraction) -> Cell:
    variable = variable_of(f)
    q = line_term(f, g)
    variances = on_cell(variance_term(f, g), variable, low, high)
    if is_nonnegative(variances):  # q rises
        return Cell(hull(enclosure(q, variable, point(end)) for end in (low, high)), variances.high)
    return Cell(on_cell(q, variable, low, high), variances.high)


def end_cell(f: Term, g: Term, side: int, edge: Fraction, rate: Fraction) -> Cell:
    """Beyond the edge. Before a quotient by g′ - f′ is enclosed, both its parts are scaled by exp(rate·distance)."""
    variable = variable_of(f)
    beyond = EVERYWHERE[variable].side(variable) & (between(edge, inf) if side > 0 else between(-inf, edge))
    gap = slope(g) - slope(f)
    decay = line_end(variable, side, Fraction(1)).decay

    def bounds(x: Term) -> Range:
        if variable is SHARE and side > 0:  # the calculus knows more about shares near 0
            return enclosure(substitute(x, {SHARE: ONE - SHARE.term}), SHARE, point(1) + -beyond)
        return enclosure(x, variable, beyond)

    def scaled(x: Term, times: int) -> Range:
        factor = power(decay, whole(-rate * times))
        return bounds(total(part * factor for part in x.summands))

    def over_gap(x: Term, times: int) -> Range:
        found = scaled(x, times) * (scaled(gap, 1) & Range(POSITIVE)).power(-times)
        return found if found.is_bounded and rate else found & bounds(x / power(gap, times))

    return Cell(over_gap(slope(g), 1), over_gap(growth_of_estimate(f, g), 3).high)


def mark_below(q: Fraction) -> int:
    """Marks are kept apart, since across one unit of the grid a variance would be rounded far up."""
    return floor(q * GRID / MARK_SPACING) * MARK_SPACING


@lru_cache(maxsize=16)
def tabulated(
    f: Term, g: Term, edges: tuple[Fraction, ...], rates: tuple[Fraction, ...], most: Any = inf, steepest: Any = inf
) -> Divergence:
    """The cells cover the line, so their estimates cover [0, 1]. Each value of q gets the most of any cell with it.

    The variance is known never to exceed `most`, or `steepest` times the estimate.
    """
    where = EVERYWHERE[variable_of(f)].side(variable_of(f))
    require(all(a < b for a, b in pairwise([where.low.value, *edges, where.high])), "the cells are not in order")
    cells = [end_cell(f, g, -1, edges[0], rates[0]), end_cell(f, g, 1, edges[-1], rates[1])]
    cells += [inner_cell(f, g, low, high) for low, high in pairwise(edges)]
    cells = [Cell(estimates, min(variance, most)) for estimates, variance in cells]
    largest = max(cell.variance for cell in cells)
    require(largest < inf, TOO_FLAT)
    if any(cell.estimates.low.value == -inf or cell.estimates.high == inf for cell in cells):
        return Quadratic(largest)

    spans = [(mark_below(cell.estimates.low.value), -mark_below(-cell.estimates.high)) for cell in cells]
    marks = sorted({mark for span in spans for mark in span})
    variances = [largest / GRID] * (len(marks) - 1)
    for (low, high), cell in zip(spans, cells, strict=True):
        poll()
        for i in range(bisect_left(marks, low), bisect_left(marks, high)):
            variances[i] = max(variances[i], cell.variance)
    starts = [i for i, variance in enumerate(variances) if i == 0 or variance != variances[i - 1]]
    return Tabulated([*(marks[i] for i in starts), marks[-1]], [variances[i] for i in starts], steepest)


def line_divergence(f: Term, g: Term, entry: Json) -> Divergence:
    variance: Any = inf
    if "variance" in entry:
        variance = number(entry["variance"])
        require_variance(f, g, variance, recorded_signs(entry))
    steepest: Any = inf
    if "steepest" in entry:
        steepest = number(entry["steepest"])
        require_steepest(f, g, steepest, recorded_signs(entry))
    if "cells" in entry:
        return tabulated(f, g, tuple(map(number, entry["cells"])), vector(entry["rates"], 2), variance, steepest)
    require(variance < inf, NO_BOUND)
    factor = bernoulli_factor(f, g)
    if factor is not None:
        return Bernoulli(factor)
    estimates = enclosure(line_term(f, g), variable_of(f), EVERYWHERE[variable_of(f)].side(variable_of(f)))
    return Quadratic(variance, (estimates.low.value, estimates.high))


@lru_cache(maxsize=16)
def pinsker_factor(functions: frozenset[Term]) -> Fraction:
    """For a softmax with these convex f, whose h = 1/|f′| has the derivative ρ = f″/f′².

    Along b, the Bayes risk at z = h/Σh has the inverse curvature Σ z_j·ρ_j·(b_j - z·b)². The shares up to 1/2 give at
    most (their largest ρ)·R²/4. At most one share s is larger. There the other h sum to r·h(s), where r·h(s) is at most
    (1 - s) times their largest h/s, and it gives at most ρ(s)·R²·r²/(1 + r)³.
    """
    near_0 = OPEN_UNIT_INTERVAL & between(0, SMALL_EDGES[0])
    near_1 = OPEN_UNIT_INTERVAL & between(1 - SMALL_EDGES[0], 1)
    rest = ONE - SHARE.term

    def finite(bounds: Range) -> Fraction:
        require(bounds.high < inf, TOO_FLAT)
        return Fraction(bounds.high)

    def on_small_shares(x: Term) -> Fraction:
        cells = [on_cell(x, SHARE, *cell) for cell in pairwise(FINE_EDGES)]
        return finite(hull([enclosure(x, SHARE, near_0), *cells]))

    steepnesses = [-derivative(f, SHARE) for f in functions]
    growth = max(on_small_shares(ONE / steepness / SHARE.term) for steepness in steepnesses)
    of_small = of_large = Fraction(0)
    for steepness in steepnesses:
        curvature = -derivative(steepness, SHARE)
        rho = curvature / steepness / steepness
        of_small = max(of_small, on_small_shares(rho))
        for low, high in pairwise(SMALL_EDGES):
            r = growth * finite(on_cell(rest * steepness, SHARE, 1 - high, 1 - low))
            share = min(Fraction(4, 27), r**2 / (1 + 3 * r + 3 * r**2))  # above r²/(1 + r)³, and rising
            of_large = max(of_large, share * finite(on_cell(rho, SHARE, 1 - high, 1 - low)))
        at_end = curvature * rest * rest
        bounds = enclosure(at_end, SHARE, near_1) & enclosure(near_one(at_end), SHARE, near_1)
        of_large = max(of_large, growth**2 * finite(bounds))
    return of_small + 4 * of_large


@lru_cache(maxsize=16)
def fastest_growth(functions: frozenset[Term]) -> Any:
    """The largest ρ = h′, for a softmax with these convex f. The regret is at least the relative entropy over that.

    For a minimiser z has m_j = ν·h(z_j), and the regret is ν·Σ ∫ (h(z_j) - h)/h ds, from each s_j to z_j. Now
    ds >= dh/ρ, so that is at least 1/ρ times the Poisson divergence of m from ν·h(s), and so from W·q.
    """
    ends = [OPEN_UNIT_INTERVAL & between(0, FINE_EDGES[0]), OPEN_UNIT_INTERVAL & between(1 - SMALL_EDGES[0], 1)]
    cells = [*pairwise(FINE_EDGES), *((1 - high, 1 - low) for low, high in pairwise(SMALL_EDGES))]
    largest = Fraction(0)
    for f in functions:
        scaled = total(term * SHARE.term for term in slope(f).summands)  # s·f′, whose terms are not large near 0
        rho = derivative(slope(f), SHARE) * SHARE.term * SHARE.term / scaled / scaled
        largest = max(largest, *(enclosure(rho, SHARE, end).high for end in ends))
        if largest < inf:
            largest = max(largest, *(on_cell(rho, SHARE, *cell).high for cell in cells))
    return largest


def estimated_means(chart: Chart, estimates: Mapping[int, Estimate], entries: Mapping[Functions, Json]) -> Means:
    """`entries` has, for each distinct function, the proof of what its errors cost."""
    divergences: dict[Functions, Divergence | None] = {}
    for (f, g), entry in entries.items():
        if g is not None:
            divergences[Functions(f, g)] = line_divergence(f, g, entry)
    by_variable = {j: divergences.get(estimate.functions) for j, estimate in estimates.items()}

    softmaxes = []
    scales = {j: estimate.scale for j, estimate in estimates.items()}
    for shares in chart.large_softmaxes:
        if shares[0] not in estimates:  # no loss uses it
            continue
        functions = frozenset(estimates[j].functions.f for j in shares)
        growth = factor = Fraction(1)
        if functions != {CROSS_ENTROPY}:
            for f in functions:
                require_rising_share(f, recorded_signs(entries[Functions(f)]))
            growth = fastest_growth(functions)
            factor = pinsker_factor(functions)
        if growth <= factor:
            by_variable |= dict.fromkeys(shares, Poisson())
            scales |= {j: scales[j] / growth for j in shares}
            factor = Fraction(1)
        softmaxes.append(Softmax(shares, factor))
    return Means(
        {j: Mean(e.code, e.weights, scales[j], by_variable[j]) for j, e in sorted(estimates.items())}, softmaxes
    )
