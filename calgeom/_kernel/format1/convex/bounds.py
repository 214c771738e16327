"""The constant c with target regret <= c·√(surrogate regret), for the rules `cuts`, `means` and `scores`."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from itertools import combinations
from typing import NamedTuple

from calgeom._kernel.affine import (
    CONSTANT,
    UNIT,
    Affine,
    affine,
    along,
    combine,
    is_constant,
    linear,
    minus,
    plus,
    rank,
    times,
    value,
    variable,
)
from calgeom._kernel.claim import Target
from calgeom._kernel.containment import regret_weights
from calgeom._kernel.errors import require
from calgeom._kernel.expression import Surrogate
from calgeom._kernel.farkas import lower_bound
from calgeom._kernel.format1.convex.curvature import UNBOUNDED, Curvature, root_above
from calgeom._kernel.format1.convex.walls import Cut, is_level
from calgeom._kernel.link import Estimate, MeanLink
from calgeom._kernel.numbers import Json, Vector, number, vector
from calgeom._kernel.polling import poll
from calgeom._kernel.regret.divergences import Poisson, Quadratic
from calgeom._kernel.regret.pairs import NO_BOUND, Mean, Means, Piece

NO_LEAST_SCALE = "no explicit lower bound is known for the derivatives on the link's boundaries"
NOT_OF_THE_DOMAIN = "a row of the regret bound is not one of the domain's"


class CutPiece(NamedTuple):
    """A piece of a link: its column, its cuts with their rows, and the containments."""

    column: int
    rows: list[Affine]
    cuts: list[Cut]
    areas: list[Json]


Breach = Callable[[Affine, Cut], Fraction]
"""For a row and its cut D: a c with -D·p <= c·√regret on the piece."""


def cuts_constant(target: Target, pieces: Sequence[CutPiece], breach: Breach) -> Fraction:
    """On a piece, the target regret is at most a weighted sum of the amounts by which p breaks the cuts."""
    constant = Fraction(0)
    for t, rows, cuts, areas in pieces:
        forms = [{y: d for y, d in enumerate(cut.form) if d} for cut in cuts]
        for _, _, weights in regret_weights(target, forms, t, areas):
            constant = max(constant, sum(w * breach(rows[i], cuts[i]) for i, w in weights.items()) or constant)
    return constant


def slope_breach(psi: Surrogate) -> Breach:
    """The risk falls along a cut's direction at a rate of at least its least scale, times -D·p."""
    curvature = Curvature(psi)

    @cache
    def slope_constant(entries: frozenset[tuple[int, Fraction]]) -> Fraction:
        require(is_level(psi, dict(entries)), UNBOUNDED)
        return root_above(2 * curvature([dict(entries)]))

    def breach(row: Affine, cut: Cut) -> Fraction:
        upward = times(1 if cut.direction[max(cut.direction)] > 0 else -1, cut.direction)
        constant = slope_constant(frozenset(upward.items()))
        require(cut.least_scale > 0, NO_LEAST_SCALE)
        return constant / cut.least_scale

    return breach


def proper_variances(psi: Surrogate, proper: Json, ceilings: Json) -> dict[int, Fraction]:
    """For some nodes of a proper score, numbers V such that Σ (a(u) - a(ū))²/V over their arguments a is at most
    regret / p·w. A logarithm has one if `ceilings` bounds its argument, since a - x - x·ln(a/x) >= (a - x)²/(2·max).
    """
    weights = vector(proper["weights"], psi.n)
    variances = {}
    for i, node in psi.varying_nodes.items():  # these have positive weights, by convexity
        if node.op == "square" and i in psi.outputs[0]:
            variances[i] = weights[0] / psi.outputs[0][i]
        elif node.op == "neglog" and str(i) in ceilings:
            largest = -lower_bound(times(-1, node.args[0]), psi.domain, ceilings[str(i)])
            variances[i] = 2 * largest / number(proper["ratios"][str(i)])
    return variances


def proper_rows(psi: Surrogate, proper: Json, entry: Json, field: str = "rows") -> list[tuple[Affine, Affine]]:
    """The entry writes some rows in terms of those arguments, which is right wherever the domain's equations hold."""
    variances = proper_variances(psi, proper, entry["ceilings"])
    equations = [row for row in psi.domain if times(-1, row) in psi.domain]
    inside = vector(proper["points"][0], psi.dim)
    written = []
    for row_json, shares_json in entry[field]:
        row = affine(row_json, psi.dim)
        shares = affine(shares_json, psi.size)
        require(shares.keys() <= variances.keys(), NO_BOUND)
        rest = minus(row, combine((c, psi.node(i).args[0]) for i, c in shares.items()))
        require(rank([*equations, rest], psi.dim) == rank(equations, psi.dim), NO_BOUND)
        written.append((row, combine([(1, shares), (value(rest, inside), UNIT)])))
    return written


def proper_breach(psi: Surrogate, proper: Json, entry: Json) -> Breach:
    """By Cauchy–Schwarz."""
    variances = proper_variances(psi, proper, entry["ceilings"])
    squares = {
        frozenset(row.items()): sum((c * c * variances[i] for i, c in linear(written).items()), Fraction(0))
        for row, written in proper_rows(psi, proper, entry)
    }
    heaviest = max(vector(proper["weights"], psi.n))
    return lambda row, cut: root_above(heaviest * squares[frozenset(row.items())])


def proper_means(psi: Surrogate, proper: Json, entry: Json) -> Means:
    """Each of those arguments estimates its value at ū. The entry's `domain` has rows that are never negative."""
    weights = vector(proper["weights"], psi.n)
    points = [vector(u, psi.dim) for u in proper["points"]]
    shared = dict(enumerate(weights))
    means = {}
    for i, variance in proper_variances(psi, proper, entry["ceilings"]).items():
        (argument,) = psi.node(i).args
        code = combine((w * value(argument, points[y]), variable(y)) for y, w in shared.items())
        if psi.node(i).op == "square":
            means[i] = Mean(code, shared, Fraction(1), Quadratic(variance / 2))
        else:
            ratio = number(proper["ratios"][str(i)])
            ceiling = variance * ratio / 2
            means[i] = Mean(code, shared, ratio, Poisson(ceiling, (Fraction(0), ceiling)))
    rows = proper_rows(psi, proper, entry, "domain")
    require(all(row in psi.domain or not row for row, _ in rows), NOT_OF_THE_DOMAIN)
    return Means(means, rows=[written for _, written in rows])


def proper_pieces(psi: Surrogate, proper: Json, entry: Json, pieces: Sequence[CutPiece]) -> list[Piece]:
    written = {frozenset(row.items()): own for row, own in proper_rows(psi, proper, entry)}
    return [(t, [written[frozenset(row.items())] for row in rows], areas) for t, rows, _, areas in pieces]


def means_constant(psi: Surrogate, link: MeanLink, separations: Sequence[Fraction]) -> Fraction:
    """For a link whose choices' costs are the columns, up to a common vector.

    A wrong choice costs at most a combination of the errors in the means. Each error is at most a slope of the risk
    over its `separation`, which is a lower bound on the estimate's denominator.
    """
    factors = [c for estimate in link.estimates if (c := exponential_factor(psi, estimate, link.weights)) is not None]
    if len(factors) == len(link.estimates):
        totals = (sum((abs(b) * c for b, c in zip(gap, factors, strict=True)), Fraction(0)) for gap in gaps_of(link))
        return max(totals, default=Fraction(0))
    return root_above(2 * means_curvature(psi, link, separations))


def gaps_of(link: MeanLink) -> set[Vector]:
    """The differences of two choices' coefficients on the estimates."""
    gaps = set()
    for (_, first), (_, second) in combinations(link.choices, 2):
        poll()
        gaps.add(tuple(a - b for a, b in zip(first[1:], second[1:], strict=True)))
    return gaps


def means_curvature(psi: Surrogate, link: MeanLink, separations: Sequence[Fraction]) -> Fraction:
    """A bound on the second derivatives, along any step whose slope is at least the target regret."""
    curvature = Curvature(psi)
    steps = [times(1 / least, e.direction) for e, least in zip(link.estimates, separations, strict=True)]
    bounds = (curvature([times(b, step) for b, step in zip(gap, steps, strict=True) if b]) for gap in gaps_of(link))
    return max(bounds, default=Fraction(0))


def exponential_factor(psi: Surrogate, estimate: Estimate, w: Vector) -> Fraction | None:
    """If the two losses are a·exp(z) and b·exp(-z) along the direction: a c with p·w·|error| <= c·√regret.

    The regret is then at least 2√(ab)·p·w·error².
    """
    direction = estimate.direction
    product = Fraction(1)
    exponents: Affine = {}
    for y in (estimate.low, estimate.high):
        loss = psi.outputs[y]
        moving = [i for i in loss if i >= psi.dim and any(along(arg, direction) for arg in psi.node(i).args)]
        if [psi.node(i).op for i in moving] != ["exp"] or along(loss, direction):
            return None
        exponents = plus(exponents, psi.node(moving[0]).args[0])
        product *= loss[moving[0]] / w[y]
    if linear(exponents) or exponents.get(CONSTANT, 0) < 0:  # a positive constant only makes ab larger
        return None
    return root_above(max(w) * root_above(1 / (4 * product)))


def conjugate_means(
    weights: Vector, scores: Sequence[Affine], directions: Sequence[Affine], costs: Sequence[Vector]
) -> tuple[Means, list[Affine]]:
    """Along direction i, let label y's derivative be w_y·score_i + cost_iy. On their span the risk is then quadratic.

    Gram–Schmidt makes the directions conjugate, so that the regret is at least a sum of squared errors, each with a
    constant variance. Returns those means, and the scores as functions of their estimates.
    """
    steps: dict[int, Affine] = {}
    estimates: dict[int, Affine] = {}
    means: dict[int, Mean] = {}
    variances: dict[int, Fraction] = {}
    written = []
    for j, (score, direction, cost) in enumerate(zip(scores, directions, costs, strict=True)):
        poll()
        shares = {i: along(score, step) / variances[i] for i, step in steps.items() if along(score, step)}
        rest = minus(score, combine((c, estimates[i]) for i, c in shares.items()))
        if is_constant(rest):
            written.append(plus(shares, rest))
            continue
        estimates[j] = rest
        steps[j] = minus(direction, combine((c, steps[i]) for i, c in shares.items()))
        variances[j] = along(rest, steps[j])
        require(variances[j] > 0, NO_BOUND)
        code = combine([(-1, dict(enumerate(cost))), *((-c, means[i].code) for i, c in shares.items())])
        means[j] = Mean(code, combine([(1, dict(enumerate(weights)))]), Fraction(1), Quadratic(variances[j]))
        written.append(plus(shares, variable(j)))
    return Means(means), written
