"""A lower bound on a risk that is convex or concave in the probabilities: the softmax, or each score's sigmoid.

A convex risk lies above a tangent plane, which is least at a vertex of the region. A concave one is least at a vertex.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import product as cartesian_product

import numpy as np
from scipy.optimize import minimize

from calgeom._answers.propositions.document import Block, Continuation
from calgeom._answers.propositions.formulas.algebra import (
    ARGUMENT,
    ONE,
    Factor,
    Formula,
    Kind,
    Unwritable,
    log,
    total,
)
from calgeom._answers.propositions.formulas.calculus import derivative, substituted
from calgeom._answers.propositions.formulas.losses import NORMALISER, score, softmax
from calgeom._answers.propositions.formulas.polynomials import factorised
from calgeom._answers.propositions.formulas.typesetting import inline, latex
from calgeom._answers.propositions.inequalities.blocks import display, listed, reasoned
from calgeom._answers.propositions.inequalities.reasons import argument
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.inequalities.rewriting import plainest, value_at
from calgeom._answers.propositions.inequalities.termwise import Ranges, decimal_below, number, summands
from calgeom._answers.propositions.notation import decimal, listing, series, vector
from calgeom._exact.affine import Affine
from calgeom._exact.numbers import Vector, dot, mean
from calgeom._geometry.polytope import polytope_of, simplex_rows
from calgeom._kernel.calculus.ranges import NONNEGATIVE, POSITIVE, End, Range, point
from calgeom._kernel.recovery.chart import OPEN_UNIT_INTERVAL
from calgeom._support.text import list_text

_MOST_SHARES = 6
_MOST_VERTICES = 12
_MOST_SIGMOIDS = 4
_DIGITS = range(2, 7)
Z = ARGUMENT.formula


def in_shares(x: Formula, labels: Sequence[str]) -> Vector | None:
    """The values at the corners of the simplex, if x is affine in these softmax values."""
    values = tuple(x.terms.get(next(iter(softmax(j).formula.terms)), Fraction(0)) + x.constant for j in labels)
    rest = x - total(softmax(j).formula.scaled(value - x.constant) for j, value in zip(labels, values, strict=True))
    return values if rest.rational is not None else None


def _as_function(term: Formula, labels: Sequence[str]) -> tuple[Formula, Range]:
    """The term as a function of z, which is affine in the softmax, and the range of z."""
    shares = [softmax(j).formula for j in labels if softmax(j) in term.factors]
    inner = sorted((arg for factor in term.factors for arg in factor.args), key=lambda x: (x.size, inline(x)))
    for z in [*shares, *inner]:
        values = in_shares(z, labels)
        if values is not None and min(values) < max(values):
            share = min((factor for factor, _ in z.powers), key=lambda factor: factor.labels)
            body = substituted(term, {share: share.formula + (Z - z) / derivative(z, {share: ONE})})
            if not any(factor.kind is Kind.POSITIVE for factor in body.factors):
                return body, Range(End(min(values), POSITIVE.gap), End(-max(values), POSITIVE.gap))
    raise Unwritable


def _convexity(risk: Formula, labels: Sequence[str], subject: str) -> list[Block]:
    functions: dict[Formula, Range] = {}
    for term in summands(risk):
        if in_shares(term, labels) is None:
            body, side = _as_function(term, labels)
            shape = body.scaled(1 / max(map(abs, body.terms.values())))
            functions[shape] = Range(*map(min, side, functions.get(shape, side)))
    blocks: list[Block] = []
    for body, side in functions.items():
        region = Region({ARGUMENT: side})
        bend = plainest(derivative(derivative(body, {ARGUMENT: ONE}), {ARGUMENT: ONE}), region)
        name = rf"\bigl({latex(body)}\bigr)'' = {latex(bend)}"
        if argument(bend, region, NONNEGATIVE) is None:
            raise Unwritable
        where = f" for ${number(side.low.value)} < z < {number(side.high)}$"
        blocks += reasoned(name, bend, region, NONNEGATIVE, where) or listed([f"${name}$."])
    opening = rf"{subject} is convex in $\sigma$, since each term is convex in an affine function $z$ of $\sigma$"
    return [Continuation(opening + (":" if blocks else ".")), *blocks]


def _enclosed(x: Formula, at: dict[Factor, Fraction]) -> Range:
    sides = {z: point(value) for z, value in at.items()}
    return Ranges(Region(sides), {z.formula: side for z, side in sides.items()})(x)


def _lowest(risk: Callable[[Vector], float], vertices: Sequence[Vector]) -> Vector:
    """Near the least point of their hull, and inside it."""

    def mixture(logits: np.ndarray) -> Vector:
        weights = np.exp(logits - logits.max()) + 1e-9
        return tuple(map(Fraction, weights / weights.sum() @ np.array(vertices, dtype=float)))

    found = minimize(lambda logits: risk(mixture(logits)), np.zeros(len(vertices)), options={"maxiter": 60})
    return mixture(found.x)


def _tangents(risk: Formula, labels: Sequence[str], vertices: Sequence[Vector]) -> Iterator[tuple[Vector, Vector]]:
    """Points, ever nearer the least, with lower bounds on each tangent plane at the corners of the simplex."""
    shares = list(map(softmax, labels))
    slopes = [derivative(risk, {share: ONE}) for share in shares]
    base = risk - total(share.formula * slope for share, slope in zip(shares, slopes, strict=True))
    lowest = _lowest(lambda x: float(_enclosed(risk, dict(zip(shares, x, strict=True))).high), vertices)
    for digits in _DIGITS:
        at = [max(round(x, digits), Fraction(1, 10**digits)) for x in lowest]
        at[at.index(max(at))] += 1 - sum(at)
        place = dict(zip(shares, at, strict=True))
        heights = [(_enclosed(base, place) + _enclosed(slope, place)).low.value for slope in slopes]
        with suppress(OverflowError):  # an infinite slope
            yield tuple(at), tuple(decimal_below(Fraction(x), digits + 1) for x in heights)


def _by_tangent(risk: Formula, labels: Sequence[str], level: Fraction, vertices: Sequence[Vector]) -> str:
    for at, heights in _tangents(risk, labels, vertices):
        if min(dot(heights, v) for v in vertices) >= level:
            place, plane = (listing(decimal(x, 9) for x in values) for values in (at, heights))
            return rf"The tangent plane at ${place}$ gives $R_{{p}} \ge {plane} \cdot \sigma$, which is"
    raise Unwritable


def _at_vertices(risk: Formula, labels: Sequence[str], level: Fraction, vertices: Sequence[Vector]) -> str:
    if any(_enclosed(risk, dict(zip(map(softmax, labels), v, strict=True))).low.value < level for v in vertices):
        raise Unwritable
    return "So the risk is least at a vertex, and it is"


def softmax_blocks(
    risk: Formula, labels: Sequence[str], level: Fraction, regions: Sequence[tuple[str, Sequence[Vector]]]
) -> list[Block]:
    """That a risk in the softmax is at least the level. Each region has some words, and rows that are linear in it."""
    n = len(labels)
    if n > _MOST_SHARES or any(factor.kind is Kind.VARIABLE or factor == NORMALISER for factor in risk.factors):
        raise Unwritable
    try:
        blocks, bound = _convexity(-risk, labels, "$-R_{p}$"), _at_vertices
    except Unwritable:
        blocks, bound = _convexity(risk, labels, "The risk"), _by_tangent
    for words, rows in regions:
        vertices = sorted(polytope_of(n, (*simplex_rows(n), *map(Affine.of, rows))).vertices, reverse=True)
        if not 0 < len(vertices) <= _MOST_VERTICES or not all(mean(vertices)):
            raise Unwritable
        text = (
            rf"{words} $\sigma$ is a mixture of {series(list(map(vector, vertices)))}. "
            f"{bound(risk, labels, level, vertices)} at least ${decimal(level, 15)}$ at each of those."
        )
        blocks.append(Continuation(text))
    return blocks


def _concavity(terms: Sequence[Formula], cube: Region) -> list[Block]:
    """Each term in each of its variables, which is renamed to be the first."""
    variables = list(cube.sides)
    shapes: dict[Formula, None] = {}
    for term, z in cartesian_product(terms, variables):
        if z in term.factors:
            own = [z, *(other for other in variables if other != z and other in term.factors)]
            renamed = substituted(term, {old: new.formula for old, new in zip(own, variables, strict=False)})
            shapes[renamed.scaled(1 / max(map(abs, term.terms.values())))] = None
    blocks: list[Block] = []
    for shape in shapes:
        if bend := -derivative(derivative(shape, {variables[0]: ONE}), {variables[0]: ONE}):
            if (found := argument(bend, cube, NONNEGATIVE, 1)) is None:
                raise Unwritable
            name = rf"-\partial_{{0}}^2 \bigl({latex(shape)}\bigr) = {latex(bend)}"
            blocks += reasoned(name, bend, cube, NONNEGATIVE, found=found) or listed([f"${name}$."])
    how = r" Up to symmetry and positive factors, with $\partial_{0}$ for the derivative in $z_{0}$:" * bool(blocks)
    return [Continuation("Each term is concave in each $z_{j}$." + how), *blocks]


def corner_blocks(name: str, risk: Formula, level: Formula, labels: Sequence[str]) -> list[Block]:
    """That a risk which is finite at all scores is at least the level, if it is concave in each score's sigmoid."""
    if len(labels) > _MOST_SIGMOIDS:
        raise Unwritable
    sigmoids = {j: Factor(Kind.VARIABLE, name="z_{{}}", labels=(j,)) for j in labels}
    logits = {score(j): log(z.formula / (ONE - z.formula)) for j, z in sigmoids.items()}
    terms = [factorised(substituted(term, logits)) for term in summands(risk)]
    cube = Region(dict.fromkeys(sigmoids.values(), OPEN_UNIT_INTERVAL))
    values = []
    for corner in cartesian_product((0, 1), repeat=len(labels)):
        value = total(terms)
        for z, end in zip(sigmoids.values(), corner, strict=True):
            value = value_at(value, z, Fraction(end), cube)
        if value != level and Ranges(cube)(value - level).low < POSITIVE:
            raise Unwritable
        is_exact = value == level or value.rational is not None
        shown = latex(value) if is_exact else decimal(Ranges(cube)(value).high, 5, r"\ldots")
        values.append(f"${shown}$ at ${listing(map(str, corner))}$")
    return [
        Continuation(r"In the sigmoids $z_{j} = 1/(1 + e^{-u_{j}})$,"),
        display([f"{name} = {latex(total(terms))}"]),
        *_concavity(terms, cube),
        Continuation(f"So the risk is least at a corner of the cube. It is {list_text(values, most=len(values))}."),
    ]
