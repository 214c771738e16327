"""A polynomial as a sum of products of factors that are plainly nonnegative. A linear program finds the weights."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import permutations
from math import inf
from typing import NamedTuple

from flint import fmpq_mpoly

from calgeom._answers.propositions.formulas.algebra import (
    INDEX,
    ONE,
    ZERO,
    Factor,
    Formula,
    Kind,
    numeral,
    product,
    total,
)
from calgeom._answers.propositions.formulas.calculus import substituted
from calgeom._answers.propositions.formulas.losses import score, softmax
from calgeom._answers.propositions.formulas.polynomials import Ring, multiplied_out
from calgeom._answers.propositions.formulas.typesetting import inline
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.inequalities.termwise import Ranges, rounded
from calgeom._exact.affine import Affine
from calgeom._exact.linalg import from_flint
from calgeom._exact.lp import LinearProgram
from calgeom._kernel.calculus.ranges import NONNEGATIVE, UNIFORMLY_POSITIVE, End

_MOST_PRODUCTS = 600
_MOST_ATOMS = 8
_MOST_SHOWN = 7
_HEAVIEST = 50  # times the largest coefficient; larger weights mean that the summands nearly cancel


class Known(NamedTuple):
    """A formula that is nonnegative."""

    formula: Formula
    low: End
    why: str | None = None
    """None if that can be seen term by term."""


class SumOfProducts(NamedTuple):
    formula: Formula
    factors: list[Known]
    strict: list[Known]
    """The factors of a summand that has the lower bound which was asked for, if that is more than 0."""


def as_products(x: Formula, region: Region, goal: End) -> SumOfProducts | None:
    def opened(z: Formula) -> Formula:
        return multiplied_out(region.in_chart(_without_last_share(z, region)))

    target = opened(x)
    if not target.powers or len(Ring([target], allows_negative=False).atoms) > _MOST_ATOMS:
        return None
    atoms = [region.in_scores(atom) for atom in Ring([target], allows_negative=False).atoms]
    known = list({each.formula: each for each in _known(x, atoms, region)}.values())
    expansions = [opened(each.formula) for each in known]
    ring = Ring([target, *expansions], allows_negative=False)
    wanted = ring.polynomial(target)
    polynomials = list(map(ring.polynomial, expansions))
    heaviest = _HEAVIEST * max(map(abs, target.terms.values()))
    for extra in (0, 1, 2):
        products = _products(polynomials, wanted, wanted.total_degree() + extra)
        if len(products) > _MOST_PRODUCTS:
            break
        lows = {chosen: min((known[i].low for i in chosen), default=UNIFORMLY_POSITIVE) for chosen in products}
        strict = [chosen for chosen in products if lows[chosen] >= goal > NONNEGATIVE]
        costs = [1 + sum(len(inline(known[i].formula)) for i in chosen) for chosen in products]
        weights = _weights(wanted, products, costs, strict if goal > NONNEGATIVE else None)
        if weights is not None and len(weights) <= _MOST_SHOWN and max(weights.values(), default=0) <= heaviest:
            terms = {chosen: _product([known[i].formula for i in chosen], w) for chosen, w in weights.items()}
            used = [known[i] for i in sorted({i for chosen in weights for i in chosen})]
            leading = [known[i] for i in next((chosen for chosen in strict if chosen in terms), ())]
            return SumOfProducts(total(terms.values()), used, leading)
    return None


def _product(factors: Sequence[Formula], weight: Fraction) -> Formula:
    """A sum stays in its brackets even when it stands alone."""
    powers: list[tuple[Factor, Formula]] = []
    for x in factors:
        if len(x.terms) == 1:
            ((monomial, c),) = x.terms.items()
            powers += monomial
            weight *= c
        else:
            powers.append((Factor(Kind.BRACKET, (x,)), ONE))
    if len(powers) == 1:
        return Formula({frozenset(powers): weight})
    return product(powers).scaled(weight)


def _without_last_share(x: Formula, region: Region) -> Formula:
    if not region.softmax or INDEX in region.softmax:
        return x
    *others, last = map(softmax, region.softmax.labels)
    rest = ONE - total(share.formula for share in others)
    # Only where it is a polynomial's variable: inside a logarithm it is left alone.
    parts = []
    for monomial, c in multiplied_out(x).terms.items():
        own = [(factor, e) for factor, e in monomial if factor == last and e in (ONE, numeral(2), numeral(3))]
        parts.append(product(monomial.difference(own)).scaled(c) * substituted(product(own), {last: rest}))
    return total(parts)


def _known(x: Formula, atoms: Sequence[Formula], region: Region) -> Iterator[Known]:
    ranges = Ranges(region)
    labels = [label for label in region.softmax.labels if softmax(label) in x.factors]
    shares = [softmax(label).formula for label in labels]
    for atom in [*atoms, *shares]:
        # Its sign, its side of 1, and its best bound, roughly and closely.
        for sign, end in zip((1, -1), ranges(atom), strict=True):
            best = rounded(end).value
            rough = rounded(end, digits=1).value
            for bound in sorted({0, sign, rough, best}) if best > -inf else ():
                if bound <= best:
                    formula = atom.scaled(sign) - numeral(bound)
                    yield Known(formula, min(ranges(formula).low, UNIFORMLY_POSITIVE))
        for factor, exponent in atom.powers:
            if exponent == ONE:
                yield from _standard_bounds(factor)
    for a, b in permutations(labels, 2):
        if ranges(score(a).formula - score(b).formula).low >= NONNEGATIVE:
            yield Known(softmax(a).formula - softmax(b).formula, NONNEGATIVE, rf"$u_{{{a}}} \ge u_{{{b}}}$")
    if len(shares) > 1 and INDEX in region.softmax:
        yield Known(ONE - total(shares), NONNEGATIVE, r"the $\sigma_{j}$ sum to $1$")
    for assumption in region.assumed:
        yield Known(assumption, NONNEGATIVE, "")


def _standard_bounds(factor: Factor) -> Iterator[Known]:
    if factor.kind is Kind.LOG:
        (a,) = factor.args
        yield Known(a - ONE - factor.formula, NONNEGATIVE, r"$\ln x \le x - 1$")
        yield Known(a * factor.formula + ONE - a, NONNEGATIVE, r"$x \ln x \ge x - 1$")
    if factor.kind is Kind.MAXIMUM:
        for arg in sorted(factor.args, key=inline):
            if arg != ZERO:
                yield Known(factor.formula - arg, NONNEGATIVE, "a maximum is at least each of its terms")


Products = dict[tuple[int, ...], fmpq_mpoly]


def _products(factors: Sequence[fmpq_mpoly], target: fmpq_mpoly, degree: int) -> Products:
    """Those of at most this degree, and of no higher degree in any one atom than the target or a factor has."""
    highest = [max(own, 1) for own in target.degrees()]
    found: Products = {(): target.context().constant(1)}
    latest = dict(found)
    while latest and len(found) <= _MOST_PRODUCTS:
        longer = {}
        for chosen, polynomial in latest.items():
            for i in range(chosen[-1] if chosen else 0, len(factors)):
                new = polynomial * factors[i]
                fits = all(own <= most for own, most in zip(new.degrees(), highest, strict=True))
                if fits and factors[i].total_degree() > 0 and new.total_degree() <= degree:
                    longer[*chosen, i] = new
        found |= longer
        latest = longer
    return found


def _weights(
    target: fmpq_mpoly, products: Products, costs: Sequence[int], strict: Sequence[tuple[int, ...]] | None
) -> dict[tuple[int, ...], Fraction] | None:
    """The cheapest nonnegative weights. If some products are strict, they first get as much weight as they can."""
    table: dict[tuple[int, ...], dict[int, Fraction]] = {}
    for i, polynomial in enumerate(products.values()):
        for exponents, c in polynomial.to_dict().items():
            table.setdefault(exponents, {})[i] = from_flint(c)
    wanted = {exponents: from_flint(c) for exponents, c in target.to_dict().items()}
    equations = [Affine(table.get(key, {}), -wanted.get(key, Fraction(0))) for key in sorted({*table, *wanted})]
    size = len(products)
    rows = []
    if strict is not None:
        share = Affine({i: Fraction(1) for i, chosen in enumerate(products) if chosen in strict})
        most = LinearProgram(size, [], equations, range(size)).minimise(-share)
        if not most.optimal or most.value == 0:
            return None
        rows.append(share + most.value)
    solution = LinearProgram(size, rows, equations, range(size)).minimise(Affine.of(costs))
    if not solution.optimal:
        return None
    return {chosen: weight for chosen, weight in zip(products, solution.point, strict=True) if weight}
