"""That a risk is at least some level all over a region.

Each variable in which it is monotone goes to its best end. What is left has a short argument, or a table.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import reduce
from itertools import combinations, islice
from math import inf

from flint import fmpq, fmpq_poly

from calgeom._answers.propositions.document import MOST_ROWS, Block, Continuation, length
from calgeom._answers.propositions.formulas.algebra import (
    ONE,
    ZERO,
    Factor,
    Formula,
    Kind,
    Unwritable,
    numeral,
    ratio,
    total,
)
from calgeom._answers.propositions.formulas.calculus import derivative, opened, substituted
from calgeom._answers.propositions.formulas.limits import limit
from calgeom._answers.propositions.formulas.losses import score
from calgeom._answers.propositions.formulas.polynomials import factorised, multiplied_out
from calgeom._answers.propositions.formulas.typesetting import inline, latex
from calgeom._answers.propositions.inequalities.blocks import display, listed, reasoned
from calgeom._answers.propositions.inequalities.reasons import argument
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.inequalities.rewriting import held_text, plainest, value_at
from calgeom._answers.propositions.inequalities.samples import samples
from calgeom._answers.propositions.inequalities.tables import Tabulation
from calgeom._answers.propositions.inequalities.termwise import Ranges, decimal_below, number, summands
from calgeom._answers.propositions.notation import decimal, series
from calgeom._kernel.calculus.ranges import NONNEGATIVE, Range, between, point

_MOST_CHARTS = 3
_DIGITS = 6
_UNITS = [Fraction(1, 2**k) for k in range(1, 4)]  # half the width of the interval on which a risk is convex
_TABLE_NAMES = {1: ["x"], 2: ["x_{1}", "x_{2}"]}


def floor_blocks(
    name: str, risk: Formula, level: Formula, region: Region, is_least: bool = False
) -> list[Block] | None:
    """The risk has been displayed under this name. It is defined on the whole region, and has no softmax.

    If the level `is_least`, boxes in two variables seldom come close enough, and take long to fail.
    """
    with suppress(Unwritable, ArithmeticError):
        if samples(region).is_nonnegative(risk - level):
            return _floor(name, risk, level, region, 0, 0) or _floor(name, risk, level, region, 1, 1 if is_least else 2)
    return None


def _floor(name: str, risk: Formula, level: Formula, region: Region, depth: int, most: int) -> list[Block] | None:
    """`depth` is that of the arguments for monotonicity. A table, in at `most` so many variables, is a last resort."""
    faces = []
    for chart in islice(_charts(risk, region), _MOST_CHARTS):
        faces.append(_reduced(name, risk, chart, depth))
        if not faces[-1][1].varies:
            break
    blocks, rest, face = min(faces, key=lambda each: (len(_variables(*each[1:])), length(each[0])))
    if blocks and (excess := (opened(rest) - level).rational) is not None and excess >= 0:
        return blocks
    if blocks and (reasons := _nonnegative("Y", rest - level, face, 1)) is not None:
        return [*blocks, Continuation("The risk there exceeds the bound by $Y$, where"), *reasons]
    if level.rational is None or len(_variables(rest, face)) > most:
        return None
    table = _tabulated(rest, level.rational, face)
    return table and [*blocks, *table]


def _nonnegative(name: str, x: Formula, region: Region, depth: int) -> list[Block] | None:
    """With the named functions written out, if their signs alone do not show it."""
    for form, own_depth in ((x, 0), (opened(x), depth)):
        if found := argument(form, region, NONNEGATIVE, own_depth):
            subject = f"{name} = {latex(form)}"
            return reasoned(subject, form, region, NONNEGATIVE, found=found) or listed([f"${subject}$."])
    return None


def minimum_blocks(risk: Formula, at: Fraction) -> list[Block] | None:
    """That a smooth function of one score is least at this point, at which its derivative is known to vanish."""
    x = Factor(Kind.VARIABLE, name="x")
    line = Region({x: Range()})
    f = substituted(opened(risk), {score("0"): x.formula})
    if any(factor.kind is Kind.MAXIMUM for factor in f.factors):
        return None
    with suppress(Unwritable, ArithmeticError):
        return _by_one_zero(f, x, at)
    bend = total(plainest(term, line) for term in summands(derivative(derivative(f, {x: ONE}), {x: ONE})))
    least = Ranges(line, {x.formula: point(at)})(f)
    convexity = Tabulation(bend, line, Fraction(0))
    far = Tabulation(f, line, -decimal_below(Fraction(least.negated.value), _DIGITS))
    for unit in _UNITS:
        low = (round(at / unit) - 1) * unit
        high = low + 2 * unit
        inside = convexity.rows([(between(low, high),)])
        outside = inside and far.rows([(between(-inf, low),), (between(high, inf),)])
        if inside and outside and len(inside) + len(outside) <= MOST_ROWS:
            interval = f"$[{low}, {high}]$"
            return [
                Continuation(
                    f"Write $x = u_{{0}}$, and $f$ for the risk. Then $f'(u^*) = 0$ and $f(u^*) \\le "
                    f"{decimal(far.level, _DIGITS)}$. Outside {interval}, $f$ is no less than that:"
                ),
                *far.blocks(outside),
                Continuation(f"On {interval}, $f$ is convex, and so is least at $u^*$. For let $g = f''$:"),
                *convexity.blocks(inside, "g", is_explained=any(any(row.slopes) for row in outside)),
            ]
    return None


def _by_one_zero(f: Formula, x: Factor, at: Fraction) -> list[Block]:
    """If f′ is x - at, times polynomials that have no real zero, or their inverses."""
    slope = factorised(derivative(f, {x: ONE}))
    multiples = {factor: ratio(factor.formula, x.formula - numeral(at)) for factor, k in slope.powers if k == ONE}
    zero = next((factor for factor, c in multiples.items() if c), None)
    if zero is None:
        raise Unwritable
    rest = Formula({monomial - {(zero, ONE)}: c * multiples[zero] for monomial, c in slope.terms.items()})
    if len(slope.terms) != 1 or not all(_has_no_zero(factor.formula, x) for factor, _ in rest.powers):
        raise Unwritable
    if substituted(rest, {x: numeral(at)}).constant <= 0:
        raise Unwritable
    return [
        Continuation(r"Write $x = u_{0}$. The derivative of the risk is $(x - u^*)\,g(x)$, where"),
        display([f"g(x) = {latex(rest)}"]),
        Continuation("No factor of $g$ has a real zero, by its discriminant or by Sturm's theorem, and $g(u^*) > 0$."),
    ]


def _has_no_zero(z: Formula, x: Factor) -> bool:
    """False unless z is a polynomial in x. FLINT encloses the roots rigorously."""
    coefficients = {}
    for monomial, c in multiplied_out(z).terms.items():
        degree = dict(monomial).get(x, ZERO).rational
        if len(monomial) > bool(degree) or degree is None or degree < 0 or degree.denominator > 1:
            return False
        coefficients[int(degree)] = fmpq(c.numerator, c.denominator)
    polynomial = fmpq_poly([coefficients.get(k, 0) for k in range(max(coefficients) + 1)])
    return all(not root.imag.contains(0) for root, _ in polynomial.complex_roots())


def _variables(x: Formula, region: Region) -> list[Factor]:
    used = region.in_chart(x).factors
    return [variable for variable in region.meanings if variable in used]


def _charts(risk: Formula, region: Region) -> Iterator[Region]:
    """The variables that bound the region stay. The others may be any scores that make up a chart with them."""
    free = [x for x in region.meanings if region.sides[x] == Range()]
    for labels in combinations(region.scores, len(free)):
        if (chart := region.with_scores_for(free, labels)) is not None:
            yield reduce(Region.in_unit_steps, chart.meanings, chart)
            if set(free).isdisjoint(_variables(risk, chart)):
                return


def _reduced(name: str, risk: Formula, region: Region, depth: int) -> tuple[list[Block], Formula, Region]:
    """The steps, what is then left of the risk, and the face of the region on which that is."""
    blocks: list[Block] = []
    variables = _variables(risk, region)
    is_free = all(side == Range() for side in region.sides.values())
    if variables and is_free and not derivative(risk, dict.fromkeys(map(score, region.scores), ONE)):
        fixed = inline(region.meanings[variables[0]])
        blocks.append(Continuation(f"Adding one number to every score changes nothing, so let ${fixed} = 0$."))
        region = region.having(variables[0], point(0))
        risk = region.in_scores(region.in_chart(risk))
    while step := next(_steps(f"${name}$", risk, region, depth), None):
        own, risk, region = step
        blocks += own
    return blocks, risk, region


def _steps(subject: str, risk: Formula, region: Region, depth: int) -> Iterator[tuple[list[Block], Formula, Region]]:
    charted = region.in_chart(risk)
    for variable in _variables(risk, region):
        slope = region.in_scores(derivative(charted, {variable: ONE}))
        sign = samples(region).sign(slope)
        if not sign or (reasons := _nonnegative("X", slope.scaled(sign), region, depth)) is None:
            continue
        end = sign * region.sides[variable][sign < 0].value
        # Said of u_j, and not of a chart's 3 - u_j.
        offset = region.meanings[variable].constant
        way = 1 if max((region.meanings[variable] - numeral(offset)).terms.values()) > 0 else -1
        meaning = inline((region.meanings[variable] - numeral(offset)).scaled(way))
        with suppress(Unwritable, ArithmeticError):
            if abs(end) == inf:
                rest = region.in_scores(limit(charted, variable, end))
                place = rf"in the limit ${meaning} \to {'-' * (way * end < 0)}\infty$"
                face = region
            else:
                rest = value_at(charted, variable, end, region)
                place = f"at ${meaning} = {number(way * (end - offset))}$"
                face = region.having(variable, point(end))
            moving = f"${meaning}$ {'rises' if way * sign < 0 else 'falls'}{held_text(charted, variable, region)}"
            blocks = [
                Continuation(f"As {moving}, {subject} falls at the rate $X$, where"),
                *reasons,
                Continuation(f"So it is least {place}, where it is" + f" ${latex(rest)}$." * (not rest.varies)),
                *[display([latex(rest)])] * rest.varies,
            ]
            yield blocks, rest, face


def _tabulated(risk: Formula, level: Fraction, region: Region) -> list[Block] | None:
    charted = region.in_chart(opened(risk))
    variables = _variables(risk, region)
    if len(variables) not in _TABLE_NAMES:
        return None
    new = {x: Factor(Kind.VARIABLE, name=name) for x, name in zip(variables, _TABLE_NAMES[len(variables)], strict=True)}
    box = Region({z: between(region.sides[x].low.value, region.sides[x].high) for x, z in new.items()})
    table = Tabulation(substituted(charted, {x: z.formula for x, z in new.items()}), box, level)
    if (rows := table.rows()) is None:
        return None
    meanings = series([f"{z.name} = {inline(region.meanings[x])}" for x, z in new.items()])
    return [Continuation(f"Put {meanings}, and write $f$ for the risk there. Then"), *table.blocks(rows)]
