"""The range of a formula, term by term and factor by factor, as a reader would find it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from decimal import ROUND_FLOOR, Context
from fractions import Fraction
from functools import lru_cache, reduce
from math import inf
from operator import add, mul

from calgeom._answers.propositions.formulas.algebra import (
    ARGUMENT,
    INDEX,
    ONE,
    ZERO,
    E,
    Factor,
    Formula,
    Function,
    Kind,
    Monomial,
    product,
    total,
)
from calgeom._answers.propositions.formulas.losses import NORMALISER, score, softmax
from calgeom._answers.propositions.formulas.typesetting import inline
from calgeom._answers.propositions.inequalities.functions import function_range
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.notation import decimal
from calgeom._kernel.calculus.ranges import (
    BOUNDED,
    NONNEGATIVE,
    POSITIVE,
    UNIFORMLY_POSITIVE,
    End,
    Gap,
    Range,
    between,
    point,
)
from calgeom._kernel.recovery.chart import OPEN_UNIT_INTERVAL
from calgeom._support.text import latex_number

_SHORT = 1000  # a larger denominator is rounded
_INVERSE_OF_E = Fraction(368, 1000)  # rounded up


def rounded(end: End, digits: int = 3) -> End:
    """A bound that is no stronger, and short enough to print."""
    if end.value == -inf or Fraction(end.value).denominator <= _SHORT:
        return end
    return End(decimal_below(Fraction(end.value), digits), end.gap)


def decimal_below(x: Fraction, digits: int) -> Fraction:
    return Fraction(Context(digits, ROUND_FLOOR).divide(x.numerator, x.denominator))


def number(x: Fraction | int) -> str:
    """A bound that was rounded is a decimal."""
    x = Fraction(x)
    if x.denominator < 25 or x.denominator % 5 or 10**30 % x.denominator or Fraction(f"{float(x):.7g}") != x:
        return latex_number(x)
    return decimal(x, 7)


def bounds_text(x: Formula, known: Range) -> str:
    """Running text for the ends that `known` has."""
    has_low, has_high = (end.value > -inf for end in known)
    if not has_low and not has_high:
        return f"${inline(x)}$ is bounded"
    if known.low.value == known.high:
        return f"${inline(x)} = {number(known.high)}$"
    if x.varies and any(map(_is_uniform, known)):
        sides = zip(("above", "below"), (1, -1), known, strict=True)
        words = [
            f"{'a constant ' if _is_uniform(end) else '' if end.gap else 'at or '}{side} ${number(sign * end.value)}$"
            for side, sign, end in sides
            if end.value > -inf
        ]
        if words == ["a constant above $0$"]:
            return f"${inline(x)}$ is bounded away from $0$"
        return f"${inline(x)}$ stays {' and '.join(words)}"
    first, second = ("<" if end.gap else r"\le" for end in known)
    if has_low and has_high:
        return f"${number(known.low.value)} {first} {inline(x)} {second} {number(known.high)}$"
    relation = (">" if known.low.gap else r"\ge") if has_low else second
    bound = known.low.value if has_low else known.high
    left = total(term for term in summands(x) if max(term.terms.values()) > 0)
    if bound == 0 and len(x.terms) == 2 and len(left.terms) == 1:
        return f"${inline(left)} {relation} {inline(left - x)}$"
    return f"${inline(x)} {relation} {number(bound)}$"


def _is_uniform(end: End) -> bool:
    return end.gap is Gap.UNIFORM and end.value > -inf


def _is_share(x: Formula) -> bool:
    return len(x.powers) == 1 and x.powers[0][0].kind is Kind.POSITIVE


def is_rest_of_softmax(x: Formula) -> bool:
    """Whether x is 1 less some softmax values."""
    labels = [factor.labels[0] for factor, _ in x.powers if factor.kind is Kind.POSITIVE and factor.labels]
    return INDEX not in labels and x == ONE - total(softmax(label).formula for label in set(labels))


def summands(x: Formula) -> list[Formula]:
    """In a fixed order, with the simplest first."""
    terms = [Formula({monomial: c}) for monomial, c in x.terms.items()]
    return sorted(terms, key=lambda term: (term.size, inline(term)))


class Ranges:
    """Ranges that rest on a few `premises`: those of single symbols, and of linear functions of the scores."""

    def __init__(
        self, region: Region, given: Mapping[Formula, Range] = {}, lemmas: Mapping[Factor, Range] = {}
    ) -> None:
        self.region = region
        self.premises = dict(given)
        self.lemmas = lemmas
        self.scores = {score(label) for label in region.scores}
        self._factors: dict[Factor, Range] = {}

    def __call__(self, x: Formula) -> Range:
        return reduce(add, (found for _, found in self.parts(x)), point(0))

    def parts(self, x: Formula) -> Iterator[tuple[Formula, Range]]:
        """The terms, with their ranges. A multiple of a linear function of the scores counts as one."""
        linear: dict[Monomial, Formula] = {}
        for monomial, c in x.terms.items():
            own = [pair for pair in monomial if pair[0] in self.scores]
            if len(own) == 1 and own[0][1] == ONE:
                rest = monomial.difference(own)
                linear[rest] = linear.get(rest, ZERO) + own[0][0].formula.scaled(c)
            else:
                yield Formula({monomial: c}), self._monomial(monomial) * point(c)
        for rest, function in linear.items():
            _, leading = min((factor.labels, c) for ((factor, _),), c in function.terms.items())
            scale = max(map(abs, function.terms.values())) * (1 if leading > 0 else -1)
            found = self._premise(function.scaled(1 / scale)) * point(scale)
            yield product(rest) * function, found * self._monomial(rest)

    def _monomial(self, monomial: Monomial) -> Range:
        found = reduce(mul, (self._power(*pair) for pair in monomial), point(1))
        for logarithm, k in monomial if not found.is_bounded else ():
            for factor, a in monomial if logarithm.kind is Kind.LOG and (k.rational or 0) > 0 else ():
                # x^a·(ln x)^k is bounded where x is.
                is_paired = logarithm.args[0] == factor.formula and (a.rational or 0) > 0
                if is_paired and self.factor(factor).is_bounded:
                    # The least x^a·ln x is -1/(a·e).
                    pair = Range(End(-_INVERSE_OF_E / a.constant) if k == ONE else BOUNDED, BOUNDED)
                    pair &= self._power(logarithm, k) * self._power(factor, a)
                    found &= pair * self._monomial(monomial - {(logarithm, k), (factor, a)})
        return found

    def _power(self, factor: Factor, exponent: Formula) -> Range:
        if factor == E:
            return self(exponent).exp()
        base = self.factor(factor)
        if exponent.rational is not None:
            return Range() if exponent.rational < 0 and base == point(0) else base.power(exponent.rational)
        if base.low < POSITIVE:
            return Range(NONNEGATIVE)
        return (base.log() * self(exponent)).exp()

    def factor(self, factor: Factor) -> Range:
        if factor not in self._factors:
            self._factors[factor] = self._new_factor(factor) & self.lemmas.get(factor, Range())
        return self._factors[factor]

    def _new_factor(self, factor: Factor) -> Range:
        if not factor.args:
            return self._premise(factor.formula) & evident(factor.formula)
        args = list(map(self, factor.args))
        match factor.kind:
            case Kind.BRACKET:
                return args[0] & Range(NONNEGATIVE) if is_rest_of_softmax(factor.args[0]) else args[0]
            case Kind.LOG:
                return args[0].log() if args[0].high > 0 else Range()
            case Kind.STEP:
                return between(0, 1)
            case Kind.MAXIMUM:
                is_absolute = factor.args[1:] == (-factor.args[0],)
                largest = Range(max(x.low for x in args), min(x.negated for x in args))
                return abs(args[0]) if is_absolute else largest
            case Kind.FUNCTION if factor.function:
                return function_range(factor.function, args[0]) & _between_ends(factor.function, args[0])
            case Kind.SUM_OVER:
                return Range(NONNEGATIVE, BOUNDED) * args[0]  # it may have no terms
        return Range()

    def _premise(self, x: Formula) -> Range:
        if x not in self.premises:
            self.premises[x] = Range(*map(rounded, self._true_range(x)))
        return self.premises[x]

    def _true_range(self, x: Formula) -> Range:
        region = self.region
        symbol, _ = x.powers[0]
        if symbol in region.sides:
            side = region.sides[symbol]
            return side.of_constant() if symbol.kind is Kind.CONSTANT else side
        exact = Ranges(Region(region.sides))
        if symbol in self.scores:
            return exact(region.in_chart(x))
        if symbol.labels and symbol == softmax(symbol.labels[0]):
            # 1/σ_i is the sum of the exp(u_j - u_i).
            (own,) = symbol.labels
            inverse = point(1)
            for label in region.softmax.labels:
                ratio = exact((region.scores[label] - region.scores[own]).scaled(region.softmax.scale)).exp()
                if label == INDEX == own:
                    inverse += Range(NONNEGATIVE)
                elif label == INDEX:
                    inverse += exact(region.unnamed) * ratio
                elif label != own:
                    inverse += ratio
            return inverse.power(-1)
        return Range()


@lru_cache(maxsize=1024)
def _between_ends(f: Function, side: Range) -> Range:
    """A monotone function is bounded by its values at the ends of an interval."""
    found = Range()
    for sign, end, outermost in zip((1, -1), side, f.domain, strict=True):
        if f.slope and outermost.value < end.value:
            at_end = Ranges(Region({ARGUMENT: point(sign * end.value)}))(f.body)
            is_least = (f.slope.sign.low >= NONNEGATIVE) == (sign > 0)
            found &= Range(low=at_end.low) if is_least else Range(negated=at_end.negated)
    return found


def evident(x: Formula) -> Range:
    """What is known of a symbol without being said."""
    if x.powers[0][0].kind is Kind.CONSTANT:
        return Range(BOUNDED, BOUNDED)
    if not _is_share(x):
        return Range()
    return Range(POSITIVE) if x == NORMALISER.formula else OPEN_UNIT_INTERVAL


def needed(region: Region, claims: Mapping[Formula, End], lemmas: Mapping[Factor, Range] = {}) -> Ranges | None:
    """Ranges that give each formula its lower bound, with no premise that could be dropped. None if they do not."""

    def suffice(ranges: Ranges) -> bool:
        return all(ranges(x).low >= least for x, least in claims.items())

    ranges = Ranges(region, lemmas=lemmas)
    if not suffice(ranges):
        return None
    premises = dict(ranges.premises)
    for x in sorted(premises, key=inline):
        for name in ("low", "negated"):
            end = getattr(premises[x], name)
            signs = [own for own in (NONNEGATIVE, POSITIVE) if own < end]
            for weaker in [Range().low, *signs, *([end._replace(gap=Gap.TOUCHING)] if end.value > -inf else [])]:
                trial = premises | {x: premises[x]._replace(**{name: weaker})}
                if suffice(Ranges(region, trial, lemmas)):
                    premises = trial
                    break
    ranges = Ranges(region, premises, lemmas)
    suffice(ranges)
    return ranges


def premises_text(ranges: Ranges) -> list[str]:
    """What the ranges rest on. The signs of the parameters, and the domain of a function, are not repeated."""
    texts = []
    for x, known in sorted(ranges.premises.items(), key=lambda pair: inline(pair[0])):
        is_sign = known.negated.value == -inf and known.low <= UNIFORMLY_POSITIVE and known.low.value == 0
        is_constant = x.powers[0][0].kind is Kind.CONSTANT
        if known & evident(x) != evident(x) and not (is_constant and is_sign) and x != ARGUMENT.formula:
            is_negative = len(x.terms) > 1 and known.high <= 0
            texts.append(bounds_text(-x, -known) if is_negative else bounds_text(x, known))
    return texts
