"""The chain rule for what a reflection gains: which way each part of the risk moves, from the inside out.

Only the two points are compared, so what is the same at both drops out. A change is *firm* if its size is at least a
positive multiple of min(θ, 1).
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from calgeom._answers.propositions.formulas.abbreviations import Abbreviations
from calgeom._answers.propositions.formulas.algebra import (
    ARGUMENT,
    ONE,
    ZERO,
    E,
    Factor,
    Formula,
    Function,
    Kind,
    product,
    total,
)
from calgeom._answers.propositions.formulas.calculus import substituted
from calgeom._answers.propositions.formulas.losses import score
from calgeom._answers.propositions.formulas.typesetting import inline
from calgeom._answers.propositions.inequalities.extents import Extents, is_affine
from calgeom._answers.propositions.inequalities.functions import function_range
from calgeom._answers.propositions.inequalities.reasons import argument
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.inequalities.termwise import bounds_text, rounded, summands
from calgeom._kernel.calculus.ranges import BOUNDED, NONNEGATIVE, UNIFORMLY_POSITIVE, End, Range, between

DEFINITION = (
    r"We compare each part of $R_{v}$ before and after the reflection. It \emph{falls} if it is no greater after, and "
    r"\emph{rises} if it is no less. It does so \emph{firmly} if by at least a positive multiple of $\min(\theta, 1)$."
)
_PART = "\x04"  # in a reason, stands for the formula of the first part


class Change(NamedTuple):
    """x falls if the sign is 1, and rises if it is -1."""

    x: Formula
    sign: int
    reason: str
    """Empty if the reader needs no telling."""
    parts: Sequence[Change] = ()
    premises: Sequence[str] = ()
    """Sentences that prove the bounds which the reason uses."""
    is_firm: bool = False

    @property
    def steps(self) -> list[Change]:
        return [*(step for part in self.parts for step in part.steps), self]

    @property
    def verb(self) -> str:
        return ("falls" if self.sign > 0 else "rises") + " firmly" * self.is_firm

    @property
    def lines(self) -> list[str]:
        names = Abbreviations("A")
        lines: dict[tuple[Formula, bool], str] = {}
        for step in self.steps:
            if step.reason and (step.x, step.is_firm) not in lines:
                subject = names.introduced(step.x)
                reason = (
                    step.reason.replace(_PART, inline(names.shortened(step.parts[0].x))) if step.parts else step.reason
                )
                sentences = [f"${subject}$ {step.verb}, as {reason}.", *filter(None, step.premises)]
                lines[step.x, step.is_firm] = " ".join(sentences)
        return list(lines.values())


class Changes:
    def __init__(self, region: Region, theta: Factor, reflection: Mapping[Factor, Formula]) -> None:
        self.region = region
        self.theta = theta
        self.extent = Extents(region).of
        self.after = cache(lambda x: substituted(x, reflection))
        self.of = cache(self._of)

    def _of(self, x: Formula, firmly: bool) -> Change | None:
        """For an x that is not the same at both points."""
        if is_affine(x):
            rate = (self.region.in_chart(x - self.after(x)) / self.theta.formula).rational if x != self.after(x) else 0
            return Change(x, 1 if rate > 0 else -1, "", is_firm=True) if rate else None
        if len(x.terms) > 1:
            return self._of_sum(x, firmly)
        if (form := _divided_out(x)) and (part := self.of(form, firmly)):
            return Change(x, part.sign, f"it equals ${_PART}$", [part], is_firm=firmly)
        if (found := self._of_product(x)) is None or not firmly:
            return found
        return next(self._firm_product(found), None)

    def _of_sum(self, x: Formula, firmly: bool) -> Change | None:
        kept = self._without_invariant_terms(x)
        linear = total(filter(is_affine, summands(kept)))
        terms = [z for z in [linear, *summands(kept - linear)] if z != self.after(z)]
        parts = [part for z in terms if (part := self.of(z, False))]
        if len(parts) < len(terms) or len({part.sign for part in parts}) != 1:
            return None
        if firmly:
            firm = next((part for z in terms if (part := self.of(z, True))), None)
            if firm is None:
                return None
            parts = [firm, *(part for part in parts if part.x != firm.x)]
        reason = f"its terms all {'fall' if parts[0].sign > 0 else 'rise'}" + f", and ${_PART}$ firmly" * firmly
        if len(parts) == 1:
            reason = f"${_PART}$ does"
        if (x - total(terms)).varies:
            reason += (
                ", apart from terms whose sum stays the same" if len(parts) > 1 else " and the rest stays the same"
            )
        elif len(parts) == 1:
            reason = ""
        return Change(x, parts[0].sign, reason, parts, is_firm=firmly)

    def _without_invariant_terms(self, x: Formula) -> Formula:
        """Two terms that change places, as far as their coefficients agree."""
        kept = x
        for term in summands(x):
            ((monomial, c),) = term.terms.items()
            image = self.after(product(monomial))
            if len(image.terms) == 1 and self.after(image) == product(monomial):
                ((other, scale),) = image.terms.items()
                if scale == 1 and c * (d := x.terms.get(other, 0)) > 0:
                    kept -= Formula({monomial: Fraction(min(c, d) if c > 0 else max(c, d))})
        return kept if kept - self.after(kept) == x - self.after(x) else x

    def _of_product(self, x: Formula) -> Change | None:
        """Each factor keeps one sign, and their sizes move the same way."""
        (c,) = x.terms.values()
        sign = 1 if c > 0 else -1
        parts, ways = [], set()
        for factor, exponent in _powers(x):
            power = product([(factor, exponent)])
            is_monotone = len(x.powers) == 1 and exponent == ONE
            own = 1 if is_monotone else self._sign(factor.formula)
            if not own or (own < 0 and (exponent.rational is None or exponent.rational.denominator > 1)):
                return None
            sign *= -1 if own < 0 and exponent.constant % 2 else 1
            if power != self.after(power):
                part = self._of_base(factor, exponent, False)
                if part is None or (factor != E and exponent.rational is None):
                    return None
                parts.append(part)
                ways.add(part.sign * own * (1 if factor == E or exponent.constant > 0 else -1))
        if len(ways) != 1:
            return None
        way = ways.pop()
        reason = ""
        if len(x.powers) > 1:
            reason = f"each factor keeps its sign, and none {'grows' if way > 0 else 'shrinks'} in size"
        elif function := x.powers[0][0].function:
            monotone = "increasing" if parts[0].sign == parts[0].parts[0].sign else "decreasing"
            reason = f"its argument {parts[0].parts[0].verb} and ${function.name}$ is {monotone}"
        elif not is_affine(parts[0].x) and x != parts[0].x.scaled(c):
            reason = f"it is monotone in ${_PART}$, which {parts[0].verb.removesuffix(' firmly')}"
        return Change(x, sign * way, reason, parts)

    def _of_base(self, factor: Factor, exponent: Formula, firmly: bool) -> Change | None:
        """Of the exponent of e, and otherwise of the factor."""
        x = factor.formula
        if factor == E:
            return self.of(exponent, firmly)
        if factor.kind in (Kind.BRACKET, Kind.VARIABLE):
            return self.of(x, firmly)
        if factor.kind is Kind.POSITIVE:
            part = self._of_share(factor)
            if part and firmly:
                return self._given(part, "its logarithm does", [part], self._higher(part), UNIFORMLY_POSITIVE)
            return part
        if factor.kind is Kind.LOG:
            part = self._in_logarithm(factor.args[0]) if firmly else self.of(factor.args[0], False)
            return part and Change(x, part.sign, "", [part], is_firm=firmly)
        if factor.function and factor.function.slope and (part := self.of(factor.args[0], firmly)):
            slope = factor.function.slope
            found = Change(x, part.sign if slope.sign.low >= NONNEGATIVE else -part.sign, "", [part])
            return self._firm_function(found, slope) if firmly else found
        if factor.kind is Kind.MAXIMUM and factor.args[1:] == (ZERO,) and (part := self.of(factor.args[0], firmly)):
            found = Change(x, part.sign, "", [part])
            if firmly:
                return self._given(found, f"${inline(part.x)}$ does", [part], self._higher(part), UNIFORMLY_POSITIVE)
            return found
        return None

    def _firm_function(self, found: Change, slope: Function) -> Change | None:
        """If the argument's higher value is at least a, and its lower at most b, it passes a point between a and b.

        A slope that is bounded away from 0 there is so on a stretch nearby, since it is continuous.
        """
        (part,) = found.parts
        lower = self.after(part.x) if part.sign > 0 else part.x
        ends = rounded(self.extent(self._higher(part)).low).value, -rounded(self.extent(lower).negated).value
        passed = between(min(ends), max(ends))
        if max(function_range(slope, passed)) < UNIFORMLY_POSITIVE:
            return None
        place = "" if passed == Range() else f" passes a point with {bounds_text(ARGUMENT.formula, passed)}, where"
        reason = f"its argument {part.verb}, and{place} ${slope.name}$ is bounded away from $0$ in size"
        return found._replace(reason=reason, is_firm=True)

    def _of_share(self, factor: Factor) -> Change | None:
        """A softmax value that becomes another: the logarithm of their ratio is a difference of scores."""
        image = self.after(factor.formula).powers[0][0]
        if not factor.labels or image == factor:
            return None
        gap = score(factor.labels[0]).formula - score(image.labels[0]).formula
        rate = (self.region.in_chart(gap) / self.theta.formula).rational
        return Change(factor.formula, 1 if rate > 0 else -1, "") if rate else None

    def _in_logarithm(self, x: Formula) -> Change | None:
        """That ln|x| changes firmly. The sign is that of the change in x."""
        found = self.of(x, False)
        if found is None or not (own := self._sign(x)):
            return None
        name = rf"\ln({inline(x.scaled(own))})"
        verb = "falls firmly" if found.sign * own > 0 else "rises firmly"
        if len(x.terms) == 1 and self._of_product(x):  # no factor works against the one that is found
            for factor, exponent in _powers(x):
                if factor.kind is Kind.POSITIVE and self._of_share(factor):
                    return found
                if factor == E and exponent != self.after(exponent) and (part := self.of(exponent, True)):
                    return found._replace(parts=[*found.parts, part])
                if factor.kind is Kind.BRACKET and (part := self._in_logarithm(factor.args[0])):
                    return found._replace(parts=[*found.parts, part])
        elif firm := self.of(x, True):
            lower = self.after(x) if found.sign * own > 0 else x
            if premises := self._shown(lower.scaled(-own), BOUNDED):
                return firm._replace(
                    reason=firm.reason or "its varying term does", premises=[*premises, f"So ${name}$ {verb}."]
                )
        return None

    def _firm_product(self, found: Change) -> Iterator[Change]:
        x = found.x
        powers = _powers(x)
        if len(powers) == 1 and powers[0][1] == ONE and powers[0][0] != E:
            if part := self._of_base(*powers[0], True):
                yield Change(x, found.sign, "", [part], is_firm=True)
            return
        if not (own := self._sign(x)):
            return
        larger = (lambda z: z) if found.sign * own > 0 else self.after  # the point at which |x| is larger
        if part := self._in_logarithm(x):
            reason = "the logarithm of its size changes firmly"
            if len(powers) == 1 and powers[0][0] == E:
                reason = f"its exponent {part.parts[-1].verb}"
            if firm := self._given(found, reason, part.parts, larger(x).scaled(own), UNIFORMLY_POSITIVE):
                yield firm
        for factor, exponent in powers:  # |a·b| - |a'·b'| >= |a|·(|b| - |b'|), at the larger point
            if factor != E and (exponent.rational or 0) >= 1 and (part := self._of_base(factor, exponent, True)):
                rest = larger(x / factor.formula).scaled(own * self._sign(factor.formula))
                reason = f"the factor ${inline(part.x)}$ {part.verb}"
                parts = [part if each.x == part.x else each for each in found.parts]
                if firm := self._given(found, reason, parts, rest, UNIFORMLY_POSITIVE):
                    yield firm

    def _given(self, found: Change, reason: str, parts: Sequence[Change], x: Formula, goal: End) -> Change | None:
        """The change is firm for this reason, if x meets the goal."""
        premises = self._shown(x, goal)
        if not premises:
            return None
        reason = f"{found.reason}, and {reason}" if found.reason else reason
        return Change(found.x, found.sign, reason, parts, premises, True)

    def _shown(self, x: Formula, goal: End) -> list[str]:
        """A sentence on why x meets the goal, which is blank for a number. No sentence if it is not seen to."""
        if x.rational is not None and (goal == BOUNDED or x.rational > 0):
            return [""]
        if goal == BOUNDED and self.extent(x).low >= goal:
            return [f"This uses a bound: ${inline(-x)}$ is bounded above."]
        found = argument(x, self.region, goal, depth=1)
        return [f"This uses a bound: {found.text(f'Y = {inline(x)}')}"] if found else []

    def _higher(self, change: Change) -> Formula:
        return change.x if change.sign > 0 else self.after(change.x)

    def _sign(self, x: Formula) -> int:
        """At both points, or 0."""
        for sign in (1, -1):
            if all(self.extent(z.scaled(sign)).low >= NONNEGATIVE for z in (x, self.after(x))):
                return sign
        return 0


def _divided_out(x: Formula) -> Formula | None:
    """A quotient such as z/(1 + z), whose factors move opposite ways, as 1 - 1/(1 + z)."""
    for factor, exponent in x.powers:
        if factor.kind is Kind.BRACKET and exponent == -ONE:
            (below,) = factor.args
            above = x * below
            ratios = (above.terms[m] / c for m, c in below.terms.items() if m and m in above.terms)
            if (k := next(ratios, 0)) and (remainder := above - below.scaled(k)).rational:
                return ONE.scaled(k) + remainder / below
    return None


def _powers(x: Formula) -> list[tuple[Factor, Formula]]:
    return sorted(x.powers, key=lambda pair: inline(product([pair])))
