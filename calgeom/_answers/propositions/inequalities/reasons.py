"""The search for a short argument that a formula has a lower bound on a region."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from itertools import combinations, count, islice, pairwise
from math import inf

from calgeom._answers.propositions.formulas.algebra import (
    ARGUMENT,
    ONE,
    ZERO,
    E,
    Factor,
    Formula,
    Kind,
    Unwritable,
    multiplied,
    numeral,
    power,
    product,
    ratio,
    total,
)
from calgeom._answers.propositions.formulas.calculus import derivative, expanded, substituted
from calgeom._answers.propositions.formulas.polynomials import distributed, factorised
from calgeom._answers.propositions.formulas.typesetting import MOST_SYMBOLS, inline
from calgeom._answers.propositions.inequalities.products import as_products
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.inequalities.samples import samples
from calgeom._answers.propositions.inequalities.termwise import (
    Ranges,
    bounds_text,
    is_rest_of_softmax,
    needed,
    number,
    premises_text,
    rounded,
    summands,
)
from calgeom._kernel.calculus.ranges import (
    BOUNDED,
    NONNEGATIVE,
    POSITIVE,
    UNIFORMLY_POSITIVE,
    End,
    Gap,
    Range,
    between,
    hull,
)
from calgeom._provers.general.inequalities import middle
from calgeom._support.budget import poll
from calgeom._support.text import list_text

_DEPTH = 3
_EFFORT = 2000  # symbols in all the claims that one search may look at
_LEAST_COST = 25  # of one claim
_LONGEST_FORMULA = 90  # symbols
_MOST_PARTS = 6
_NEGLIGIBLE = Fraction(1, 10**4)  # it replaces a bound that is below 0 only by rounding
_LONGEST = 1500  # characters of LaTeX
GOALS = {
    BOUNDED: "is bounded below",
    NONNEGATIVE: "is nonnegative",
    POSITIVE: "is positive",
    UNIFORMLY_POSITIVE: "is bounded away from $0$",
}
_SELF = "\x03"  # in an argument's words, stands for the name of its formula
_PART = "\x04"  # and this, for that of each of its parts in turn


@dataclass(frozen=True)
class Argument:
    """That x meets the goal on the region, for a reason that may rest on further arguments."""

    x: Formula
    region: Region
    goal: End
    reason: str
    """A clause to follow "since". It is empty if the claim is evident."""
    parts: Sequence[Argument] = ()
    equals: Formula | None = None
    """Another way of writing x, which the reason is about."""
    where: str = ""
    """The condition under which a part is claimed."""
    uses_numbers: bool = False
    """Whether the reader has to add up bounds, and not only to look at signs."""
    given: str = ""
    """On which side of each kink the region lies, if `equals` rests on that."""

    def text(self, name: str, names: Iterator[int] | None = None) -> str:
        """Sentences, the first of which starts with this formula."""
        names = names or count(1)
        symbols = [self._symbol(part, name, names) for part in self.parts]
        reason = self.reason.replace(_SELF, name.partition(" = ")[0])
        for symbol in symbols:
            reason = reason.replace(_PART, symbol, 1)
        subject = name if self.equals is None else f"{name} = {inline(self.equals)}"
        value = (self.x if self.equals is None else self.equals).rational
        claim = "" if value is not None else f" {GOALS[self.goal]}"
        if value is not None and self.equals is None and not name.endswith(f"= {inline(self.x)}"):
            subject += f" = {inline(self.x)}"
        given = f" (as {self.given})" if self.given and self.equals is not None else ""
        sentences = [f"${subject}${given}{claim}{self.where}{reason and ', since ' + reason}."]
        for symbol, part in zip(symbols, self.parts, strict=True):
            if symbol == inline(part.x) and not part.reason and part.equals is None:
                continue
            if symbol.startswith("X_") and part.x != self.x:
                symbol += f" = {inline(part.x)}"
            sentences.append("Here " + part.text(symbol, names))
        return " ".join(sentences)

    def _symbol(self, part: Argument, name: str, names: Iterator[int]) -> str:
        """A part needs no name of its own if it is the same formula, or is very short."""
        if part.x == self.x:
            return name.partition(" = ")[0]
        return inline(part.x) if part.x.size <= 2 else f"X_{{{next(names)}}}"

    @property
    def length(self) -> int:
        return len(self.text(""))

    @property
    def steps(self) -> list[Argument]:
        return [self, *(step for part in self.parts for step in part.steps)]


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
    return Argument(x, region, goal, f"it equals ${' + '.join([_PART] * len(parts))}$", reasons)


Method = Callable[[Formula, Region, End, int], Iterator[Argument]]


class _Search:
    def __init__(self) -> None:
        self.effort = _EFFORT

    def prove(self, x: Formula, region: Region, goal: End, depth: int) -> Argument | None:
        found = self._prove(x, region, goal, depth)
        if found is None or found.equals is None:
            return found
        sides = sorted({bounds_text(z.scaled(sign), Range(NONNEGATIVE)) for z, sign in _settled(x, region).items()})
        return replace(found, given=list_text(sides, most=len(sides)))

    def _prove(self, x: Formula, region: Region, goal: End, depth: int) -> Argument | None:
        poll()
        self.effort -= max(x.size, _LEAST_COST)
        if self.effort < 0 or depth < 0:
            return None
        with suppress(Unwritable, ArithmeticError):
            if goal >= NONNEGATIVE and not samples(region).is_nonnegative(x):
                return None
            plain = _term_by_term(x, region, goal)
            if plain is not None and not plain.uses_numbers:
                return plain
            forms = _forms(x, region)
            direct = [plain, *(_about(x, form, _term_by_term(form, region, goal)) for form in forms if form != x)]
            if not any(direct) and (found := next(self.by_intervals(forms[0], region, goal, depth - 1), None)):
                return _about(x, forms[0], found)
            if all(each is None or each.uses_numbers or each.length > _LONGEST / 10 for each in direct):
                direct += [
                    _about(x, form, _by_products(form, region, goal)) for form in forms[:2] if _is_polynomial(form)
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
            if claim[0].size > 2 * _LONGEST_FORMULA or (each := self.prove(*claim, depth)) is None:
                return None
            found.append(each)
        return found

    def by_one_term(self, x: Formula, region: Region, goal: End, depth: int) -> Iterator[Argument]:
        """No term is negative, so it is enough that one meets the goal, though that takes some rewriting."""
        terms = summands(x)
        if len(terms) > 1 and (ranges := needed(region, dict.fromkeys(terms, NONNEGATIVE))):
            reason = _because("no term is negative", [*premises_text(ranges), *_signs_text(x, ranges)])
            for term in terms:
                if parts := self.all([(term, region, goal)], 0):
                    yield Argument(x, region, goal, f"{reason} and one of them is ${_PART}$", parts)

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
            if lemmas and (found := _term_by_term(x, region, goal, lemmas)):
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
            yield Argument(x, region, goal, f"it equals ${over} {_PART} + {_PART}$", parts)

    def by_roots(self, x: Formula, region: Region, goal: End, depth: int) -> Iterator[Argument]:
        """a + b >= 0 if a >= 0 and a² >= b²."""
        has_root = any(f.kind is Kind.BRACKET and (k.rational or 0).denominator == 2 for f, k in x.powers)
        for a in summands(x) if has_root and len(x.terms) > 1 and goal in (NONNEGATIVE, POSITIVE) else ():
            if Ranges(region)(a).low >= NONNEGATIVE:
                gap = factorised(power(a, numeral(2)) - power(x - a, numeral(2)))
                if parts := self.all([(_with_given_brackets(gap, x), region, goal)], 0):
                    reason = f"the square of ${inline(x - a)}$ is ${inline(power(a, numeral(2)))} - {_PART}$"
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
            yield Argument(x, region, goal, rf"$1 - 1/x \le \ln x \le x - 1$ gives ${_SELF} \ge {_PART}$", parts)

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
                            yield Argument(x, region, goal, f"it equals ${_PART} + {_PART}$", parts)

    def by_intervals(self, x: Formula, region: Region, goal: End, depth: int) -> Iterator[Argument]:
        """The kinks are all at fixed values of one variable."""
        roots = {_root(region.in_chart(kink)) for kink in _kinks(x).values()}
        variables = {root and root[0] for root in roots}
        variable = variables.pop() if len(variables) == 1 else None
        if variable is None or variable not in region.sides:
            return
        side = region.sides[variable]
        points = sorted(root[1] for root in roots if root and side.low.value < root[1] < side.high)
        intervals = [between(low, high) for low, high in pairwise([-inf, *points, inf])]
        regions = [region.having(variable, side & interval) for interval in intervals]
        claims = [(plainest(_forms(x, own)[0], own), own, goal) for own in regions]
        if points and (parts := self.all(claims, depth)):
            name = region.in_scores(variable.formula)
            cases = [f"${_PART}$ where {bounds_text(name, interval)}" for interval in intervals]
            parts = [replace(part, where=" there") for part in parts]
            yield Argument(x, region, goal, f"it equals {list_text(cases, most=len(cases))}", parts)

    def by_kinks(self, x: Formula, region: Region, goal: End, depth: int) -> Iterator[Argument]:
        kinks = sorted(set(_kinks(x).values()), key=lambda kink: (kink.size, inline(kink)))
        for kink in kinks[:1]:
            claims = [(_beside(x, {kink: sign}), region.assuming(kink.scaled(sign)), goal) for sign in (1, -1)]
            if parts := self.all(claims, depth):
                sides = [bounds_text(kink, Range(NONNEGATIVE)), bounds_text(kink, -Range(NONNEGATIVE))]
                parts = [replace(part, where=" there") for part in parts]
                reason = f"it equals ${_PART}$ where {sides[0]}, and ${_PART}$ where {sides[1]}"
                yield Argument(x, region, goal, reason, parts)

    def by_monotonicity(self, x: Formula, region: Region, goal: End, depth: int) -> Iterator[Argument]:
        charted = region.in_chart(region.without_softmax(x))
        if region.assumed or any(f.kind is Kind.STEP for f in x.factors):
            return
        for variable in _variables(charted, region):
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
                            f"it rises at the rate ${_PART}$ as ${name}$ {'rises' if sign > 0 else 'falls'} from "
                            f"${number(sign * end.value)}${held_text(charted, variable, region)}, where it is ${_PART}$"
                        )
                        yield Argument(x, region, goal, reason, parts)

    def by_halves(self, x: Formula, region: Region, goal: End, depth: int) -> Iterator[Argument]:
        variables = _variables(region.in_chart(region.without_softmax(x)), region)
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


@lru_cache(maxsize=256)
def _forms(x: Formula, region: Region) -> list[Formula]:
    """Ways of writing x. Each is compared with x in floats, as a guard against a slip in the algebra."""
    settled = _settled(x, region)
    forms = [_beside(x, settled) if settled else x]
    for rewrite in (_in_factors, _expanded, _each_in_factors, _in_exponentials, _as_written, _with_common_factor):
        with suppress(Unwritable, ArithmeticError):
            form = _with_positive_brackets(rewrite(forms[0], region), region)
            if form.size <= _LONGEST_FORMULA and samples(region).agree(form, x):
                forms.append(form)
    return list(dict.fromkeys(forms))


def _in_factors(x: Formula, region: Region) -> Formula:
    """A variable that is negative is first reflected, so that the exponentials are at most 1."""
    mirror = {z: -z.formula for z, side in region.sides.items() if side.high <= 0 and z.kind is Kind.VARIABLE}
    return region.in_scores(substituted(factorised(substituted(region.in_chart(x), mirror)), mirror))


def _expanded(x: Formula, region: Region) -> Formula:
    return expanded(x)


def _with_common_factor(x: Formula, region: Region) -> Formula:
    common = frozenset.intersection(*x.terms) if x else frozenset()
    return product(common) * Formula({monomial - common: c for monomial, c in x.terms.items()})


def _each_in_factors(x: Formula, region: Region) -> Formula:
    return total(_in_factors(term, region) for term in summands(x))


def _as_written(x: Formula, region: Region) -> Formula:
    """In factors, without the chart."""
    return factorised(x)


def _with_positive_brackets(x: Formula, region: Region) -> Formula:
    """A product, with each bracket that seems never to be positive turned round."""
    if len(x.terms) != 1:
        return x
    ((monomial, c),) = x.terms.items()
    powers = []
    for factor, exponent in monomial:
        is_whole = exponent.rational is not None and exponent.rational.denominator == 1
        if factor.kind is Kind.BRACKET and is_whole and samples(region).sign(factor.formula) < 0:
            factor = Factor(Kind.BRACKET, (-factor.args[0],))
            c *= (-1) ** abs(exponent.constant.numerator)
        powers.append((factor, exponent))
    return product(powers).scaled(c)


def _in_exponentials(x: Formula, region: Region) -> Formula:
    return _in_factors(region.without_softmax(x), region)


def plainest(x: Formula, region: Region) -> Formula:
    """x, which may be in the chart's variables, or another way of writing it that is clearly shorter."""
    forms = [region.in_scores(x), region.in_scores(expanded(x))]
    for sign in (1, -1):
        mirror = {z: z.formula.scaled(sign) for z, side in region.sides.items() if side == Range()}
        with suppress(Unwritable, ArithmeticError):
            forms.append(region.in_scores(substituted(factorised(substituted(x, mirror)), mirror)))
    best = min(forms, key=lambda form: (form.size, inline(form).count("-")) if form.size < MOST_SYMBOLS else (inf, 0))
    best = _with_positive_brackets(best, region)
    return best if 4 * best.size < 3 * forms[0].size or len(best.terms) < len(forms[0].terms) else forms[0]


def value_at(x: Formula, variable: Factor, value: Fraction, region: Region) -> Formula:
    """x with a value for the variable, if that makes no logarithm or negative power infinite."""
    place = {variable: numeral(value)}
    for factor in x.factors:
        if factor.kind is Kind.LOG and not substituted(factor.args[0], place):
            raise ArithmeticError
    powers = [*x.powers, *(pair for factor in x.factors for arg in factor.args for pair in arg.powers)]
    if any((e.rational or 0) <= 0 and not substituted(factor.formula, place) for factor, e in powers):
        raise ArithmeticError
    return plainest(substituted(x, place), region)


def _variables(charted: Formula, region: Region) -> list[Factor]:
    """The variables of the box that the formula still has when it is simplified."""
    used = factorised(charted).factors
    return [
        x
        for x, side in region.sides.items()
        if x in used and x.kind is not Kind.CONSTANT and not x.is_indexed and side.low.value < side.high
    ]


def held_text(charted: Formula, variable: Factor, region: Region) -> str:
    """What stays the same while a chart's variable changes."""
    used = factorised(charted).factors
    others = [inline(meaning) for x, meaning in region.meanings.items() if x != variable and x in used]
    return f" with {list_text([f'${other}$' for other in others])} fixed" if others else ""


def _kinks(x: Formula) -> dict[Factor, Formula]:
    """For each step and each maximum of two, what is positive where its first branch is taken."""
    found = {}
    for factor in x.factors:
        if factor.kind is Kind.STEP:
            found[factor] = factor.args[0]
        elif factor.kind is Kind.MAXIMUM and len(factor.args) == 2:
            found[factor] = factor.args[0] - factor.args[1]
    return {factor: kink for factor, kink in found.items() if not kink.is_indexed}


def _settled(x: Formula, region: Region) -> dict[Formula, int]:
    """The kinks that have one sign all over the region, with that sign."""
    ranges = Ranges(region)
    signs = {kink: ranges(kink) for kink in _kinks(x).values()}
    return {kink: 1 if own.low >= NONNEGATIVE else -1 for kink, own in signs.items() if own.has_sign}


def _root(x: Formula) -> tuple[Factor, Fraction] | None:
    """The variable and the value at which x vanishes, if x or ln(1 ± x) is an affine function of one variable."""
    if len(x.powers) == 1 and x.powers[0][0] == E and not sum(x.terms.values()):
        x = x.powers[0][1]
    if len(x.powers) != 1 or x.powers[0][1] != ONE or x.powers[0][0].args:
        return None
    variable = x.powers[0][0]
    return variable, -x.constant / derivative(x, {variable: ONE}).constant


def _beside(x: Formula, signs: dict[Formula, int]) -> Formula:
    """x on the given sides of some of its kinks."""
    signs = {-kink: -sign for kink, sign in signs.items()} | signs
    branches = {}
    for factor, kink in _kinks(x).items():
        if kink in signs:
            first, second = (ONE, ZERO) if factor.kind is Kind.STEP else factor.args
            branches[factor] = first if signs[kink] > 0 else second
    return substituted(x, branches)


def _term_by_term(x: Formula, region: Region, goal: End, lemmas: dict[Factor, Range] = {}) -> Argument | None:  # noqa: B006
    ranges = needed(region, {x: goal}, lemmas)
    if ranges is None:
        return None
    parts = sorted(ranges.parts(x), key=lambda part: (part[0].size, inline(part[0])))
    lows = {term: rounded(found.low) for term, found in parts}
    lows |= {term: End(-_NEGLIGIBLE) for term, low in lows.items() if -(_NEGLIGIBLE**2) < low.value < 0}
    premises = [*premises_text(ranges), *_signs_text(x, ranges, len(parts) == 1 and goal.gap is Gap.UNIFORM)]
    if len(parts) <= 1:
        premises += [f"${_PART}$ {GOALS[max(own)]}" for own in lemmas.values()]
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
    premises += [f"${_PART}$ {GOALS[max(own)]}" for own in lemmas.values()]
    uses_numbers = goal != BOUNDED and min(lows.values()) < NONNEGATIVE
    return Argument(x, region, goal, _because(remark, premises), uses_numbers=uses_numbers)


def _bound_of(term: Formula, low: End) -> str:
    """A term that is subtracted is given an upper bound."""
    return bounds_text(-term, -Range(low)) if max(term.terms.values()) < 0 else bounds_text(term, Range(low))


def _signs_text(x: Formula, ranges: Ranges, with_sizes: bool = False) -> list[str]:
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


def _because(remark: str, premises: Sequence[str]) -> str:
    listed = list_text(list(dict.fromkeys(premises)), most=len(premises))
    return f"{remark} (as {listed})" if premises else remark


@lru_cache(maxsize=256)
def _by_products(x: Formula, region: Region, goal: End) -> Argument | None:
    found = None
    with suppress(Unwritable):
        found = as_products(x, region, goal) if goal >= NONNEGATIVE else None
    if found is None or found.formula.size > _LONGEST_FORMULA or not samples(region).agree(found.formula, x):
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
    return Argument(x, region, goal, _because(remark, premises), equals=found.formula, uses_numbers=uses_numbers)
