"""The search for a short argument that a formula has a lower bound on a region."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import combinations, islice, pairwise
from math import inf

from calgeom._answers.propositions.formulas.algebra import (
    ONE,
    ZERO,
    Formula,
    Kind,
    Unwritable,
    numeral,
    power,
    product,
    ratio,
    total,
)
from calgeom._answers.propositions.formulas.calculus import derivative, expanded, substituted
from calgeom._answers.propositions.formulas.polynomials import distributed, factorised
from calgeom._answers.propositions.formulas.typesetting import inline
from calgeom._answers.propositions.inequalities.arguments import PART, SELF, Argument
from calgeom._answers.propositions.inequalities.branches import beside, kinks_of, root_of, settled_kinks
from calgeom._answers.propositions.inequalities.direct import because, by_means, by_products, signs_text, term_by_term
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.inequalities.rewriting import (
    LONGEST_FORMULA,
    forms_of,
    held_text,
    plainest,
    value_at,
    variables_of,
)
from calgeom._answers.propositions.inequalities.samples import samples
from calgeom._answers.propositions.inequalities.termwise import (
    Ranges,
    bounds_text,
    needed,
    number,
    premises_text,
    summands,
)
from calgeom._kernel.calculus.ranges import (
    BOUNDED,
    NONNEGATIVE,
    POSITIVE,
    UNIFORMLY_POSITIVE,
    End,
    Range,
    between,
)
from calgeom._provers.general.inequalities import middle
from calgeom._support.budget import poll
from calgeom._support.text import list_text

_DEPTH = 3
_EFFORT = 2000  # symbols in all the claims that one search may look at
_LEAST_COST = 25  # of one claim
_MOST_PARTS = 6
_LONGEST = 1500  # characters of LaTeX


@lru_cache(maxsize=256)
def argument(x: Formula, region: Region, goal: End, depth: int = _DEPTH) -> Argument | None:
    """For a goal of BOUNDED, NONNEGATIVE, POSITIVE or UNIFORMLY_POSITIVE. None if no short one is found."""
    search = _Search()
    for allowed in range(min(depth, 1), depth + 1):
        found = search.prove(x, region, goal, allowed)
        if found is not None and found.length <= _LONGEST:
            return found
    return None


def argument_by_parts(x: Formula, parts: Sequence[Formula], region: Region, goal: End) -> Argument | None:
    """For an x that is the sum of the parts: none is negative, and one of them meets the goal."""
    parts = list(filter(None, parts))
    found = [argument(part, region, NONNEGATIVE) for part in parts] if 1 < len(parts) <= _MOST_PARTS else [None]
    reasons = list(filter(None, found))
    if len(reasons) < len(found) or not samples(region).agree(total(parts), x):
        return None
    if goal > NONNEGATIVE:
        strict = ((i, argument(part, region, goal)) for i, part in enumerate(parts))
        i, reason = next((pair for pair in strict if pair[1]), (0, None))
        if reason is None:
            return None
        reasons[i] = reason
    return Argument(x, region, goal, f"it equals ${' + '.join([PART] * len(parts))}$", reasons)


Method = Callable[[Formula, Region, End, int], Iterator[Argument]]


class _Search:
    def __init__(self) -> None:
        self.effort = _EFFORT

    def prove(self, x: Formula, region: Region, goal: End, depth: int) -> Argument | None:
        found = self._prove(x, region, goal, depth)
        if found is None or found.equals is None:
            return found
        sides = sorted(
            {bounds_text(z.scaled(sign), Range(NONNEGATIVE)) for z, sign in settled_kinks(x, region).items()}
        )
        return replace(found, given=list_text(sides, most=len(sides)))

    def _prove(self, x: Formula, region: Region, goal: End, depth: int) -> Argument | None:
        poll()
        self.effort -= max(x.size, _LEAST_COST)
        if self.effort < 0 or depth < 0:
            return None
        with suppress(Unwritable, ArithmeticError):
            if goal >= NONNEGATIVE and not samples(region).is_nonnegative(x):
                return None
            plain = term_by_term(x, region, goal)
            if plain is not None and not plain.uses_numbers:
                return plain
            forms = forms_of(x, region)
            direct = [plain, *(_about(x, form, term_by_term(form, region, goal)) for form in forms if form != x)]
            if not any(direct) and (found := by_means(x, region, goal)):
                return found
            if not any(direct) and (found := next(self.by_intervals(forms[0], region, goal, depth - 1), None)):
                return _about(x, forms[0], found)
            if all(each is None or each.uses_numbers or each.length > _LONGEST / 10 for each in direct):
                direct += [
                    _about(x, form, by_products(form, region, goal)) for form in forms[:2] if _is_polynomial(form)
                ]
            if any(direct) and min(each.length for each in direct if each) > _LONGEST / 5:
                direct += islice(self.by_one_term(x, region, goal, 0), 1)
            if any(direct):
                return min(filter(None, direct), key=lambda each: each.length * (1 + each.uses_numbers))
            if depth:
                return next(self._indirect(x, forms, region, goal, depth - 1), None)
        return None

    def _indirect(self, x: Formula, forms: list[Formula], region: Region, goal: End, depth: int) -> Iterator[Argument]:
        methods: list[Method] = [self.by_one_term, self.by_factors, self.by_sums, self.by_roots, self.by_logarithms]
        methods += [self.by_groups, self.by_kinks, self.by_monotonicity, self.by_halves]
        for method in methods:
            for form in forms if method in (self.by_factors, self.by_groups) else forms[:1]:
                with suppress(Unwritable, ArithmeticError):
                    for found in method(form, region, goal, depth):
                        yield _about(x, form, found) or found

    def all(self, claims: Sequence[tuple[Formula, Region, End]], depth: int) -> list[Argument] | None:
        found = []
        for claim in claims:
            if claim[0].size > 2 * LONGEST_FORMULA or (each := self.prove(*claim, depth)) is None:
                return None
            found.append(each)
        return found

    def by_one_term(self, x: Formula, region: Region, goal: End, depth: int) -> Iterator[Argument]:
        """No term is negative, so it is enough that one meets the goal, though that takes some rewriting."""
        terms = summands(x)
        if len(terms) > 1 and (ranges := needed(region, dict.fromkeys(terms, NONNEGATIVE))):
            reason = because("no term is negative", [*premises_text(ranges), *signs_text(x, ranges)])
            for term in terms:
                if parts := self.all([(term, region, goal)], 0):
                    yield Argument(x, region, goal, f"{reason} and one of them is ${PART}$", parts)

    def by_factors(self, x: Formula, region: Region, goal: End, depth: int) -> Iterator[Argument]:
        """Some brackets have a sign that cannot be seen term by term."""
        ranges = Ranges(region)
        factors = {f for f, _ in x.powers if f.kind in (Kind.BRACKET, Kind.LOG) and f.formula.size < x.size}
        signs = {f: samples(region).sign(f.formula) for f in sorted(factors, key=lambda f: inline(f.formula))}
        for least in (NONNEGATIVE, POSITIVE, UNIFORMLY_POSITIVE):
            hard = {f: sign for f, sign in signs.items() if sign and max(ranges.factor(f)) < least}
            lemmas = {f: Range(least) if sign > 0 else -Range(least) for f, sign in hard.items()}
            for f in list(lemmas):
                if needed(region, {x: goal}, fewer := {g: own for g, own in lemmas.items() if g != f}):
                    lemmas = fewer
            if lemmas and (found := term_by_term(x, region, goal, lemmas)):
                if parts := self.all([(f.formula.scaled(hard[f]), region, least) for f in lemmas], depth):
                    yield replace(found, parts=parts)
                return

    def by_sums(self, x: Formula, region: Region, goal: End, depth: int) -> Iterator[Argument]:
        """Sums over the labels are taken together, label by label."""
        inside, outside, sums = [], [], []
        for monomial, c in expanded(x).terms.items():
            own = [pair for pair in monomial if pair[0].kind is Kind.SUM_OVER and pair[1] == ONE]
            if len(own) == 1:
                inside.append(distributed(product(monomial.difference(own)).scaled(c), own[0][0].args[0]))
                sums.append(own[0][0])
            else:
                outside.append(Formula({monomial: c}))
        claims = [(total(inside), region, min(goal, NONNEGATIVE)), (total(outside), region, goal)]
        if sums and (parts := self.all(claims, depth)):
            over = rf"\sum_{{j \ne {', '.join(sums[0].labels)}}}"
            yield Argument(x, region, goal, f"it equals ${over} {PART} + {PART}$", parts)

    def by_roots(self, x: Formula, region: Region, goal: End, depth: int) -> Iterator[Argument]:
        """a + b >= 0 if a >= 0 and a² >= b²."""
        has_root = any(f.kind is Kind.BRACKET and (k.rational or 0).denominator == 2 for f, k in x.powers)
        for a in summands(x) if has_root and len(x.terms) > 1 and goal in (NONNEGATIVE, POSITIVE) else ():
            if Ranges(region)(a).low >= NONNEGATIVE:
                gap = factorised(power(a, numeral(2)) - power(x - a, numeral(2)))
                if parts := self.all([(_with_given_brackets(gap, x), region, goal)], 0):
                    reason = f"the square of ${inline(x - a)}$ is ${inline(power(a, numeral(2)))} - {PART}$"
                    yield Argument(x, region, goal, reason, parts)

    def by_logarithms(self, x: Formula, region: Region, goal: End, depth: int) -> Iterator[Argument]:
        """1 - 1/a <= ln a <= a - 1"""
        ranges = Ranges(region)
        bounds = []
        for term in summands(expanded(x)):
            logs = [f for f, e in term.powers if f.kind is Kind.LOG and e == ONE and f.args[0].powers]
            weight = term / logs[0].formula if len(logs) == 1 else ZERO
            if weight and ranges(weight).has_sign and ranges(term).low < min(goal, NONNEGATIVE):
                (a,) = logs[0].args
                term = weight * ((a - ONE) / a if ranges(weight).low >= NONNEGATIVE else a - ONE)
            bounds.append(term)
        if total(bounds) != expanded(x) and (parts := self.all([(total(bounds), region, goal)], depth)):
            yield Argument(x, region, goal, rf"$1 - 1/x \le \ln x \le x - 1$ gives ${SELF} \ge {PART}$", parts)

    def by_groups(self, x: Formula, region: Region, goal: End, depth: int) -> Iterator[Argument]:
        """A term that may be negative is outweighed by one or two others."""
        terms = summands(x)
        at = samples(region)
        negative = next((term for term in reversed(terms) if not at.is_nonnegative(term)), None)
        if negative is None or goal == BOUNDED:
            return
        others = [term for term in terms if term != negative]
        for size in (1, 2):
            for chosen in combinations(others, size) if size < len(others) else ():
                group = total([negative, *chosen])
                if at.is_nonnegative(group) and at.is_nonnegative(x - group):
                    for first, second in dict.fromkeys([(NONNEGATIVE, goal), (goal, NONNEGATIVE)]):
                        if parts := self.all([(group, region, first), (x - group, region, second)], depth):
                            yield Argument(x, region, goal, f"it equals ${PART} + {PART}$", parts)

    def by_intervals(self, x: Formula, region: Region, goal: End, depth: int) -> Iterator[Argument]:
        """The kinks are all at fixed values of one variable."""
        roots = {root_of(region.in_chart(kink)) for kink in kinks_of(x).values()}
        variables = {root and root[0] for root in roots}
        variable = variables.pop() if len(variables) == 1 else None
        if variable is None or variable not in region.sides:
            return
        side = region.sides[variable]
        points = sorted(root[1] for root in roots if root and side.low.value < root[1] < side.high)
        intervals = [between(low, high) for low, high in pairwise([-inf, *points, inf])]
        regions = [region.having(variable, side & interval) for interval in intervals]
        claims = [(plainest(forms_of(x, own)[0], own), own, goal) for own in regions]
        if points and (parts := self.all(claims, depth)):
            name = region.in_scores(variable.formula)
            cases = [f"${PART}$ where {bounds_text(name, interval)}" for interval in intervals]
            parts = [replace(part, where=" there") for part in parts]
            yield Argument(x, region, goal, f"it equals {list_text(cases, most=len(cases))}", parts)

    def by_kinks(self, x: Formula, region: Region, goal: End, depth: int) -> Iterator[Argument]:
        kinks = sorted(set(kinks_of(x).values()), key=lambda kink: (kink.size, inline(kink)))
        for kink in kinks[:1]:
            claims = [(beside(x, {kink: sign}), region.assuming(kink.scaled(sign)), goal) for sign in (1, -1)]
            if parts := self.all(claims, depth):
                sides = [bounds_text(kink, Range(NONNEGATIVE)), bounds_text(kink, -Range(NONNEGATIVE))]
                parts = [replace(part, where=" there") for part in parts]
                reason = f"it equals ${PART}$ where {sides[0]}, and ${PART}$ where {sides[1]}"
                yield Argument(x, region, goal, reason, parts)

    def by_monotonicity(self, x: Formula, region: Region, goal: End, depth: int) -> Iterator[Argument]:
        charted = region.in_chart(region.without_softmax(x))
        if region.assumed or any(f.kind is Kind.STEP for f in x.factors):
            return
        for variable in variables_of(charted, region):
            for sign, end in zip((1, -1), region.sides[variable], strict=True):
                if end.value == -inf:
                    continue
                with suppress(Unwritable, ArithmeticError):
                    at_end = value_at(charted, variable, sign * end.value, region)
                    slope = plainest(derivative(charted, {variable: numeral(sign)}), region)
                    claims = [(slope, region, NONNEGATIVE), (at_end, region, goal)]
                    if parts := self.all(claims, depth):
                        name = inline(region.in_scores(variable.formula))
                        reason = (
                            f"it rises at the rate ${PART}$ as ${name}$ {'rises' if sign > 0 else 'falls'} from "
                            f"${number(sign * end.value)}${held_text(charted, variable, region)}, where it is ${PART}$"
                        )
                        yield Argument(x, region, goal, reason, parts)

    def by_halves(self, x: Formula, region: Region, goal: End, depth: int) -> Iterator[Argument]:
        variables = variables_of(region.in_chart(region.without_softmax(x)), region)
        for variable in sorted(variables, key=lambda z: sum(end.value > -inf for end in region.sides[z])):
            side = region.sides[variable]
            at = middle(side)
            halves = [Range(negated=End(-at)), Range(End(at))]
            if parts := self.all([(x, region.having(variable, side & half), goal) for half in halves], depth):
                name = region.in_scores(variable.formula)
                parts = [
                    replace(part, where=f" where {bounds_text(name, half)}")
                    for part, half in zip(parts, halves, strict=True)
                ]
                yield Argument(x, region, goal, f"that is so on both sides of ${inline(name)} = {number(at)}$", parts)


def _with_given_brackets(x: Formula, given: Formula) -> Formula:
    """With each bracket that was multiplied out, such as 1 + (1 - z)², as it was given."""
    brackets = [f for f, _ in given.powers if f.kind is Kind.BRACKET]
    images = [(factorised(f.formula), f.formula) for f in brackets]
    own = [f for f, _ in x.powers if f.kind is Kind.BRACKET]
    return substituted(x, {f: old.scaled(c) for f in own for new, old in images if (c := ratio(f.formula, new))})


def _is_polynomial(x: Formula) -> bool:
    """A sum with no bracket below the line. A fraction is better put in factors first."""
    return len(x.terms) > 1 and not any(f.kind is Kind.BRACKET and e.constant < 0 for f, e in x.powers)


def _about(x: Formula, form: Formula, found: Argument | None) -> Argument | None:
    """An argument about another form of x, as one about x."""
    if found is None or form == x:
        return found
    return replace(found, x=x, equals=form if found.equals is None else found.equals)
