"""The chain rule for the bound M, one operation at a time. It serves where the losses have no simpler form.

The first two derivatives of each part x of a loss are at most a multiple of 1, of |x|, or of 1 + |x|.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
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
    ratio,
    total,
)
from calgeom._answers.propositions.formulas.calculus import derivative
from calgeom._answers.propositions.formulas.losses import NORMALISER, swapped
from calgeom._answers.propositions.formulas.polynomials import factorised
from calgeom._answers.propositions.formulas.typesetting import inline
from calgeom._answers.propositions.inequalities.extents import Extents, is_affine
from calgeom._answers.propositions.inequalities.functions import derivatives_are_bounded
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.inequalities.rewriting import plainest
from calgeom._answers.propositions.inequalities.termwise import summands
from calgeom._kernel.calculus.ranges import BOUNDED, NONNEGATIVE, UNIFORMLY_POSITIVE, hull
from calgeom._kernel.calculus.smoothness import Gauge

REGULAR, LOG_SMOOTH, TAME = Gauge.ABSOLUTE, Gauge.RELATIVE, Gauge.MIXED
_WORDS = {REGULAR: "regular", LOG_SMOOTH: "log-smooth", TAME: "tame"}
_MEANINGS = {
    "regular": r"\emph{regular} if its first two derivatives are bounded",
    "log-smooth": r"\emph{log-smooth} if it is never $0$ and they are at most a multiple of $\lvert f \rvert$",
    "tame": r"\emph{tame} if they are at most a multiple of $1 + \lvert f \rvert$",
}


def definitions(lines: Sequence[str], has_softmax: bool) -> str:
    """Of the words that the lines use, with the rules that they take for granted."""
    text = " ".join(line.partition(", where")[0] for line in lines)
    has_logarithms = any(word in text for word in ("log-smooth", r"\ln", "e^", r"\exp"))
    used = ["regular", *["log-smooth"] * has_logarithms, *["tame"] * ("tame" in text)]
    sentences = [f"Call {'it' if word != 'regular' else 'a function $f$'} {_MEANINGS[word]}." for word in used]
    if has_logarithms:
        sentences.append(
            "Exponentials of affine functions are log-smooth, as are positive sums, products and powers of log-smooth "
            "functions" + r", such as $\sigma_{j}$" * has_softmax + ". Their logarithms are regular."
        )
    return " ".join([*sentences, "The chain rule gives the following, and likewise for the other terms."])


def conclusion(lines: Sequence[str]) -> str:
    if all("$ is regular" in line for line in lines if line.startswith("The loss")):
        return r"So each $\psi_{y}$ is regular, and the second derivatives of $R_{p}$ are at most some $M$ in size."
    return (
        r"So each $\psi_{y}$ is tame and bounded below. Since $\Delta \le 1$ bounds $R_{p}(u)$, the second derivatives "
        r"of $R_{p}$ are at most some $M$ in size within a step of $u$."
    )


class Fact(NamedTuple):
    x: Formula
    growth: Gauge
    reason: str = ""
    """Empty if it follows from its parts by the rules that come with the definitions."""
    parts: Sequence[Fact] = ()

    @property
    def steps(self) -> list[Fact]:
        return [*(step for part in self.parts for step in part.steps), self]


def growth_lines(losses: Sequence[Formula], everywhere: Region) -> list[str] | None:
    """The steps between the definitions and the conclusion. None if some loss is not seen to have what that says."""
    rules = Rules(everywhere)
    facts = []
    for position, loss in enumerate(losses):
        if not position or not _is_relabelled(loss, losses[0], everywhere):
            has_floor = rules.extent(loss).low >= BOUNDED
            facts.append(rules.fact(loss, REGULAR) or (rules.fact(loss, TAME) if has_floor else None))
    return _lines(facts, {})


def term_lines(names: Mapping[Formula, str], everywhere: Region) -> list[str] | None:
    """That each of these formulas is tame, or better. None if one is not seen to be."""
    rules = Rules(everywhere)
    return _lines([rules.fact(x, REGULAR) or rules.fact(x, TAME) for x in names], names)


def _lines(facts: Sequence[Fact | None], names: Mapping[Formula, str]) -> list[str] | None:
    """Each step that needs a reason, once. The formulas are losses, unless they have names."""
    letters = Abbreviations("B")
    lines: dict[str, str] = {}
    for fact in facts:
        if fact is None:
            return None
        for step in fact.steps:
            claim = f"is {_WORDS[step.growth]}{step.reason and ', as ' + step.reason}."
            is_named = any(factor.function for factor, _ in step.x.powers) and len(step.x.terms) == 1
            key = _up_to_labels(claim if is_named and step.reason else f"{inline(_without_factor(step.x))} {claim}")
            if step is fact and step.x in names:
                lines[key if key not in lines else names[step.x]] = f"${names[step.x]}$ {claim}"
            elif step is fact:
                lines.setdefault(f"loss {claim}", f"The loss ${inline(letters.shortened(step.x))}$ {claim}")
            elif step.reason and key not in lines:
                lines[key] = f"${letters.introduced(step.x)}$ {claim}"
    return list(lines.values())


def _without_factor(x: Formula) -> Formula:
    return product(x.powers) if len(x.terms) == 1 else x


def _is_relabelled(loss: Formula, first_loss: Formula, everywhere: Region) -> bool:
    """By swapping the first score with another, and up to a positive factor."""
    first, *others = everywhere.scores
    return any(ratio(swapped(first_loss, first, other), loss) > 0 for other in others)


def _up_to_labels(line: str) -> str:
    """With the scores numbered in the order in which they appear."""
    order: dict[str, int] = {}
    return re.sub(r"(?<=_\{)\d+(?=\})", lambda label: str(order.setdefault(label[0], len(order))), line)


class Rules:
    def __init__(self, everywhere: Region) -> None:
        self.extent = Extents(everywhere).of
        self.fact = cache(self._fact)
        self._direct = cache(lambda x: list(self._of_sum(x) if len(x.terms) > 1 else self._of_term(x)))

    def _fact(self, x: Formula, growth: Gauge) -> Fact | None:
        found = self._direct(x)
        if own := next((fact for fact in found if fact.growth is growth), None):
            return own
        for fact in found:
            if growth is TAME:
                return fact
            if growth is REGULAR and self.extent(x).is_bounded:
                return _also(fact, growth, "bounded")
            if growth is LOG_SMOOTH and max(self.extent(x)) >= UNIFORMLY_POSITIVE:
                return _also(fact, growth, "bounded away from $0$")
        return None

    def _all(self, xs: Sequence[Formula], growth: Gauge) -> list[Fact]:
        """A fact for each, or none at all."""
        found = [fact for x in xs if (fact := self.fact(x, growth))]
        return found if len(found) == len(xs) else []

    def _of_sum(self, x: Formula) -> Iterator[Fact]:
        terms = summands(x)
        if hull(map(self.extent, terms)).has_sign and (parts := self._all(terms, LOG_SMOOTH)):
            yield Fact(x, LOG_SMOOTH, "", parts)
        if parts := self._all(terms, REGULAR):
            yield Fact(x, REGULAR, "", parts)
        steep = [term for term in terms if not self.fact(term, REGULAR)]
        rest = x - total(steep)
        has_floors = steep and all(self.extent(z).low >= BOUNDED for z in [*steep, rest])
        if has_floors and (parts := self._all(steep, TAME)):
            reason = "its terms are tame and bounded below"
            if rest.varies:
                reason = "the sum of its regular terms is bounded below, as is each other term, which is tame"
            yield Fact(x, TAME, reason, [*parts, *self._all([rest], REGULAR)])
        if len(terms) == 2 and x.constant and not (x.is_positive or (-x).is_positive):  # such as 1 - σ
            form = factorised(x)
            is_product = len(form.terms) == 1 and product(form.powers).is_positive
            if is_product and (part := self.fact(form, LOG_SMOOTH)):
                yield Fact(x, LOG_SMOOTH, f"it equals ${inline(form)}$", [part])

    def _of_term(self, x: Formula) -> Iterator[Fact]:
        if not x.varies:
            yield Fact(x, REGULAR)
            if self.extent(x).is_nonzero:
                yield Fact(x, LOG_SMOOTH)
            return
        factors = sorted((z for pair in x.powers if (z := product([pair])).varies), key=inline)
        if len(factors) == 1:
            yield from self._of_power(x, *next(pair for pair in x.powers if product([pair]).varies))
            return
        smooth = [z for z in factors if self.fact(z, LOG_SMOOTH)]
        others = [z for z in factors if z not in smooth]
        parts = self._all(smooth, LOG_SMOOTH)
        if not others:
            yield Fact(x, LOG_SMOOTH, "", parts)
        if all(self.extent(z).is_bounded for z in factors) and (regular := self._all(factors, REGULAR)):
            yield Fact(x, REGULAR, "its factors are bounded and regular", regular)
        if len(others) == 1 and (tame := self.fact(others[0], TAME)):
            weight = product(pair for pair in x.powers if product([pair]) in smooth)
            if self.extent(weight).is_bounded:
                reason = f"${inline(weight)}$ is bounded and log-smooth, and the other factor is {_WORDS[tame.growth]}"
                yield Fact(x, TAME, reason, [*parts, tame])

    def _of_power(self, x: Formula, factor: Factor, exponent: Formula) -> Iterator[Fact]:
        """x is a constant multiple of this power."""
        k = exponent.rational
        if factor == E:
            if part := self.fact(exponent, REGULAR):
                yield Fact(x, LOG_SMOOTH, "" if is_affine(exponent) else "its exponent is regular", [part])
            elif self.extent(exponent).negated >= BOUNDED and (part := self.fact(-exponent, TAME)):
                yield Fact(x, REGULAR, "its exponent is tame and bounded above", [part])
        elif k is None:
            return
        elif factor.kind is Kind.POSITIVE:
            yield Fact(x, LOG_SMOOTH)
        elif k == 1 and factor.function:
            yield from self._of_function(x, factor.function, factor.args[0])
        elif k == 1 and factor.kind is Kind.VARIABLE:
            yield Fact(x, REGULAR)
        elif k == 1 and factor.kind is Kind.LOG:
            if part := self.fact(factor.args[0], LOG_SMOOTH):
                yield Fact(x, REGULAR, "", [part])
        elif factor.kind is Kind.MAXIMUM:
            if k >= 2 and factor.args[1:] == (ZERO,) and (part := self.fact(factor.args[0], TAME)):
                yield Fact(x, TAME, f"it is a power, at least $2$, of a {_kind(part)}'s positive part", [part])
        elif exponent == ONE and factor.kind is Kind.BRACKET:
            yield from (Fact(x, part.growth, "", [part]) for part in self._direct(factor.args[0]))
        elif k != 1:
            if part := self.fact(factor.formula, LOG_SMOOTH):
                yield Fact(x, LOG_SMOOTH, "", [part])
            elif k >= 2 and k.denominator == 1 and (part := self.fact(factor.formula, TAME)):
                yield Fact(x, TAME, f"it is a whole power of a {_kind(part)}", [part])

    def _of_function(self, x: Formula, f: Function, inner: Formula) -> Iterator[Fact]:
        """If the derivatives of z are at most a multiple of g, those of f(z) are at most one of g·|f'| + g²·|f''|."""
        assert f.slope is not None
        z = ARGUMENT.formula
        gauges: list[tuple[Formula, str, list[Fact]]] = []
        if _is_share(inner):
            given = "the derivatives of its argument $z$ are at most a multiple of $z (1 - z)$"
            gauges.append((z * (ONE - z), given, []))
        for growth, gauge in ((REGULAR, ONE), (LOG_SMOOTH, z), (TAME, ONE + z)):
            is_gauge = growth is not TAME or f.domain.low >= NONNEGATIVE
            if is_gauge and not _is_share(inner) and (part := self.fact(inner, growth)):
                gauges.append((gauge, "" if is_affine(inner) else f"its argument $z$ is {_WORDS[growth]}", [part]))
        for gauge, given, parts in gauges:
            if (are_bounded := derivatives_are_bounded(f, gauge)) is not None:
                second = plainest(derivative(f.slope.body, {ARGUMENT: ONE}), Region({ARGUMENT: f.domain}))
                bend = Function(f.name + "''", second, f.domain).at(z)
                products = f"${inline(gauge * f.slope.at(z))}$ and ${inline(gauge * gauge * bend)}$"
                bound = "bounded" if are_bounded else rf"at most a multiple of $1 + \lvert {f.name}(z) \rvert$"
                reason = f"{products} are {bound}, where ${inline(bend)} = {inline(second)}$"
                growth = REGULAR if are_bounded else TAME
                yield Fact(x, growth, f"{given}, and {reason}" if given else reason, parts)


def _is_share(x: Formula) -> bool:
    """A softmax value: its letter, or 1/(1 + a sum of exponentials of affine functions)."""
    if len(x.powers) == 1 and x.powers[0][0].kind is Kind.POSITIVE:
        return x == x.powers[0][0].formula != NORMALISER.formula
    odds = ONE / x - ONE
    return odds.is_positive and all(factor == E and is_affine(k) for factor, k in odds.powers)


def _kind(fact: Fact) -> str:
    return f"{_WORDS[fact.growth]} function"


def _also(fact: Fact, growth: Gauge, bound: str) -> Fact:
    """Where x is bounded, or bounded away from 0, the gauges 1 + |x| and 1, or 1 + |x| and |x|, are comparable."""
    reason = f"it is {_WORDS[fact.growth]}{fact.reason and f' ({fact.reason})'} and {bound}"
    return Fact(fact.x, growth, reason, fact.parts)
