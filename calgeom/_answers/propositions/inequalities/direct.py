"""Arguments in one step: term by term, by a geometric mean, or as a sum of products."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import combinations

from calgeom._answers.propositions.formulas.algebra import (
    ARGUMENT,
    ONE,
    Factor,
    Formula,
    Kind,
    Unwritable,
    multiplied,
    ratio,
    total,
)
from calgeom._answers.propositions.formulas.typesetting import inline
from calgeom._answers.propositions.inequalities.arguments import GOALS, PART, Argument
from calgeom._answers.propositions.inequalities.products import as_products
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.inequalities.rewriting import (
    LONGEST_FORMULA,
)
from calgeom._answers.propositions.inequalities.samples import samples
from calgeom._answers.propositions.inequalities.termwise import (
    Ranges,
    bounds_text,
    is_rest_of_softmax,
    needed,
    premises_text,
    rounded,
    summands,
)
from calgeom._kernel.calculus.ranges import (
    BOUNDED,
    NONNEGATIVE,
    POSITIVE,
    End,
    Gap,
    Range,
    hull,
)
from calgeom._support.text import list_text

_NEGLIGIBLE = Fraction(1, 10**4)  # it replaces a bound that is below 0 only by rounding


def term_by_term(x: Formula, region: Region, goal: End, lemmas: dict[Factor, Range] = {}) -> Argument | None:  # noqa: B006
    ranges = needed(region, {x: goal}, lemmas)
    if ranges is None:
        return None
    parts = sorted(ranges.parts(x), key=lambda part: (part[0].size, inline(part[0])))
    lows = {term: rounded(found.low) for term, found in parts}
    lows |= {term: End(-_NEGLIGIBLE) for term, low in lows.items() if -(_NEGLIGIBLE**2) < low.value < 0}
    premises = [*premises_text(ranges), *signs_text(x, ranges, len(parts) == 1 and goal.gap is Gap.UNIFORM)]
    if len(parts) <= 1:
        premises += [f"${PART}$ {GOALS[max(own)]}" for own in lemmas.values()]
        return Argument(x, region, goal, list_text(list(dict.fromkeys(premises)), most=len(premises)))
    if goal == BOUNDED:
        remark = "so is each term"
    elif min(lows.values()) >= NONNEGATIVE:
        remark = "no term is negative"
        if goal > NONNEGATIVE and not x.constant:
            term = next(term for term, low in lows.items() if low >= goal)
            remark += f" and ${inline(term)}$ {GOALS[goal]}"
    elif sum((Range(low if low.value else NONNEGATIVE) for low in lows.values()), Range(NONNEGATIVE)).low >= goal:
        each = [_bound_of(term, low) for term, low in lows.items() if term.powers and low.value]
        if any(not low.value for low in lows.values()):
            each.append("no other term is negative")
        remark = list_text(each, most=len(each))
        premises = [premise for premise in premises if premise not in each]
    else:
        return None
    premises += [f"${PART}$ {GOALS[max(own)]}" for own in lemmas.values()]
    uses_numbers = goal != BOUNDED and min(lows.values()) < NONNEGATIVE
    return Argument(x, region, goal, because(remark, premises), uses_numbers=uses_numbers)


def _bound_of(term: Formula, low: End) -> str:
    """A term that is subtracted is given an upper bound."""
    return bounds_text(-term, -Range(low)) if max(term.terms.values()) < 0 else bounds_text(term, Range(low))


def signs_text(x: Formula, ranges: Ranges, with_sizes: bool = False) -> list[str]:
    """The signs of the logarithms and brackets, unless they are evident from their form."""
    texts = set()
    for factor, exponent in x.powers:
        if factor.kind not in (Kind.LOG, Kind.BRACKET) or factor in ranges.lemmas:
            continue
        (inner,) = factor.args
        is_square = factor.kind is Kind.BRACKET and (exponent.rational or 1) % 2 == 0
        is_plain = _is_plainly_positive(inner if factor.kind is Kind.BRACKET else inner - ONE)
        is_complement = factor.kind is Kind.BRACKET and (ONE - inner).is_positive and inner.size <= 3
        is_evident = inner in (ONE - ARGUMENT.formula, ONE + ARGUMENT.formula) or is_rest_of_softmax(inner)
        is_complement |= factor.kind is Kind.BRACKET and is_evident
        if any(f.function for f in inner.factors):  # the signs of the named functions have been given
            is_plain = hull(map(Ranges(Region({})), summands(inner))).has_sign
        known = ranges.factor(factor)
        if known.has_sign and not (is_square or is_plain or is_complement):
            sign = Range(rounded(max(known)) if with_sizes and max(known).value > 0 else min(max(known), POSITIVE))
            text = bounds_text(factor.formula, sign if known.low >= NONNEGATIVE else -sign)
            texts.add(text + " by the bounds on its terms" * (factor.kind is Kind.BRACKET and len(inner.terms) > 2))
    return sorted(texts)


def _is_plainly_positive(x: Formula) -> bool:
    """By its form, or as a positive number plus squares."""
    are_squares = all((k.rational or 1) % 2 == 0 for _, k in x.powers)
    return x.is_positive or (x.constant > 0 and min(x.terms.values()) > 0 and are_squares)


def because(remark: str, premises: Sequence[str]) -> str:
    listed = list_text(list(dict.fromkeys(premises)), most=len(premises))
    return f"{remark} (as {listed})" if premises else remark


def by_means(x: Formula, region: Region, goal: End) -> Argument | None:
    """The one negative term is at most twice the geometric mean of two others."""
    terms = summands(x)
    others = [term for term in terms if term.is_positive]
    negative = total(others) - x
    if goal != NONNEGATIVE or len(negative.terms) != 1 or not negative.is_positive:
        return None
    for a, b in combinations(others, 2):
        if 4 * ratio(a * b, negative * negative) >= 1:
            pair = f"${inline(a)}$ and ${inline(b)}$"
            return Argument(x, region, goal, f"its one negative term is at most twice the geometric mean of {pair}")
    return None


@lru_cache(maxsize=256)
def by_products(x: Formula, region: Region, goal: End) -> Argument | None:
    found = None
    with suppress(Unwritable):
        found = as_products(x, region, goal) if goal >= NONNEGATIVE else None
    if found is None or found.formula.size > LONGEST_FORMULA or not samples(region).agree(found.formula, x):
        return None
    least = {each.formula: goal if each in found.strict else NONNEGATIVE for each in found.factors if each.why is None}
    ranges = needed(region, least)
    if ranges is None:
        return None
    remark = "no factor is negative"
    if found.strict:
        remark += f" and ${inline(multiplied(each.formula for each in found.strict))}$ {GOALS[goal]}"
    premises = [*premises_text(ranges), *(each.why for each in found.factors if each.why)]
    uses_numbers = any(each.formula.constant.denominator > 10 for each in found.factors)
    return Argument(x, region, goal, because(remark, premises), equals=found.formula, uses_numbers=uses_numbers)
