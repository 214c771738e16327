"""Formulas for people to read. Nothing is proved with them.

The checker's terms are in a normal form that suits its proofs, in which an author would not recognise a loss. These
keep maxima, sums over the labels and powers such as (1 - x)^γ as they were written.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from fractions import Fraction
from functools import cached_property, reduce
from operator import mul
from typing import NamedTuple

from calgeom._kernel.arithmetic import Arithmetic
from calgeom._kernel.calculus.ranges import Range

INDEX = "j"  # in a sum or a maximum over the labels, the label that it runs through


class Unwritable(Exception):
    """A formula is too long or too intricate to show, so the certificate is cited for it."""


class Kind(IntEnum):
    """What a factor is. A product lists its factors in this order."""

    CONSTANT = 0  # a parameter, or n
    VARIABLE = 1
    POSITIVE = 2  # a variable that is positive, such as a softmax value
    EULER = 3
    BRACKET = 4
    STEP = 5  # 1 if its argument is positive, and otherwise 0
    MAXIMUM = 6
    TOP = 7  # the sum of the largest arguments; the first argument says how many
    FUNCTION = 8  # one that has been given a name
    LOG = 9
    MAXIMUM_OVER = 10
    SUM_OVER = 11
    UNIT_VECTOR = 12


class Factor(NamedTuple):
    kind: Kind
    args: tuple[Formula, ...] = ()
    name: str = ""
    """Of a symbol, in LaTeX. `{}` stands for its label."""
    labels: tuple[str, ...] = ()
    """The label of a symbol, or those that a sum or a maximum leaves out."""
    function: Function | None = None

    @property
    def formula(self) -> Formula:
        return product([(self, ONE)])

    @property
    def is_indexed(self) -> bool:
        if self.kind in (Kind.MAXIMUM_OVER, Kind.SUM_OVER):
            return False
        return INDEX in self.labels or any(arg.is_indexed for arg in self.args)


Monomial = frozenset[tuple[Factor, "Formula"]]  # factors and their exponents
E = Factor(Kind.EULER)
ARGUMENT = Factor(Kind.VARIABLE, name="z{}")  # of a named function


@dataclass(frozen=True)
class Function:
    """A continuous function of one variable. Its body is a formula in ARGUMENT."""

    name: str
    body: Formula
    domain: Range
    sign: Range = field(default_factory=Range)
    """What the text has shown of its values."""
    slope: Function | None = None
    """Its derivative, unless it is one itself."""

    def at(self, x: Formula) -> Formula:
        return Factor(Kind.FUNCTION, (x,), function=self).formula


class Formula:
    """Σ coefficient · monomial. It is never changed."""

    def __init__(self, terms: dict[Monomial, Fraction]) -> None:
        self.terms = {monomial: c for monomial, c in terms.items() if c}
        # Integers are far quicker to hash than fractions.
        self._hash = hash(frozenset([(monomial, c.numerator, c.denominator) for monomial, c in self.terms.items()]))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Formula) and self._hash == other._hash and self.terms == other.terms)

    def __bool__(self) -> bool:
        return bool(self.terms)

    @cached_property
    def powers(self) -> list[tuple[Factor, Formula]]:
        return [pair for monomial in self.terms for pair in monomial]

    @cached_property
    def factors(self) -> frozenset[Factor]:
        """At any depth."""
        inner = [x.factors for factor, exponent in self.powers for x in (*factor.args, exponent)]
        return frozenset(factor for factor, _ in self.powers).union(*inner)

    @cached_property
    def size(self) -> int:
        """How many symbols it takes to write."""
        inner = sum(x.size for factor, exponent in self.powers for x in (*factor.args, exponent) if x != ONE)
        return len(self.terms) + len(self.powers) + inner

    @cached_property
    def is_indexed(self) -> bool:
        return any(factor.is_indexed or exponent.is_indexed for factor, exponent in self.powers)

    @property
    def varies(self) -> bool:
        """Whether it depends on more than the parameters and n."""
        return any(factor.kind in (Kind.VARIABLE, Kind.POSITIVE) for factor in self.factors)

    @property
    def has_maximum_over(self) -> bool:
        return any(factor.kind is Kind.MAXIMUM_OVER for factor in self.factors)

    @cached_property
    def constant(self) -> Fraction:
        return self.terms.get(frozenset(), Fraction(0))

    @cached_property
    def rational(self) -> Fraction | None:
        return None if self.powers else self.constant

    @property
    def is_positive(self) -> bool:
        """By its very form."""
        return bool(self) and min(self.terms.values()) > 0 and all(_is_positive(factor) for factor, _ in self.powers)

    def scaled(self, c: Fraction | int) -> Formula:
        return self if c == 1 else Formula({monomial: c * own for monomial, own in self.terms.items()})

    def __add__(self, other: Formula) -> Formula:
        return total([self, other])

    def __neg__(self) -> Formula:
        return self.scaled(-1)

    def __sub__(self, other: Formula) -> Formula:
        return self + -other

    def __mul__(self, other: Formula) -> Formula:
        for a, b in ((self, other), (other, self)):
            if a.rational is not None:
                return b.scaled(a.rational)
        m, n = (common_size(x) for x in (self, other))
        c, first = _as_product(self.scaled(1 / m))
        d, second = _as_product(other.scaled(1 / n))
        return product([*first, *second]).scaled(c * d * m * n)

    def __truediv__(self, other: Formula) -> Formula:
        return self * power(other, -ONE)


def numeral(c: Fraction | int) -> Formula:
    return Formula({frozenset(): Fraction(c)})


ZERO = numeral(0)
ONE = numeral(1)


def total(formulas: Iterable[Formula]) -> Formula:
    sums: dict[Monomial, Fraction] = {}
    for x in formulas:
        for monomial, c in x.terms.items():
            sums[monomial] = sums[monomial] + c if monomial in sums else c
    return Formula(sums)


def product(powers: Iterable[tuple[Factor, Formula]]) -> Formula:
    exponents: dict[Factor, Formula] = {}
    for factor, exponent in powers:
        exponents[factor] = exponents[factor] + exponent if factor in exponents else exponent
    kept = [(factor, exponent) for factor, exponent in exponents.items() if exponent]
    if len(kept) == 1 and kept[0][0].kind is Kind.BRACKET and kept[0][1] == ONE:
        return kept[0][0].args[0]
    return Formula({frozenset(kept): Fraction(1)})


def multiplied(formulas: Iterable[Formula]) -> Formula:
    return reduce(mul, formulas, ONE)


def ratio(x: Formula, z: Formula) -> Fraction:
    """The number c with x = c·z, or 0 if there is none."""
    c = next((x.terms.get(monomial, Fraction(0)) / own for monomial, own in z.terms.items()), Fraction(0))
    return c if x == z.scaled(c) else Fraction(0)


def common_size(x: Formula) -> Fraction:
    """Of the coefficients of a sum such as 2 - 2z, and otherwise 1."""
    sizes = set(map(abs, x.terms.values())) if len(x.terms) > 1 else set()
    return sizes.pop() if len(sizes) == 1 else Fraction(1)


def _as_product(x: Formula) -> tuple[Fraction, Monomial]:
    """A sum goes in brackets. A minus sign comes outside -a - b, and outside σ - 1."""
    if len(x.terms) == 1:
        ((monomial, c),) = x.terms.items()
        return c, monomial
    is_share = x.constant < 0 and all(factor.kind is Kind.POSITIVE for factor, _ in x.powers)
    sign = -1 if is_share or max(x.terms.values()) < 0 else 1
    return Fraction(sign), frozenset([(Factor(Kind.BRACKET, (x.scaled(sign),)), ONE)])


def _is_positive(factor: Factor) -> bool:
    if factor.kind in (Kind.BRACKET, Kind.SUM_OVER):
        return factor.args[0].is_positive
    if factor.kind is Kind.LOG:
        return (factor.args[0] - ONE).is_positive
    return factor.kind in (Kind.EULER, Kind.POSITIVE)


def power(x: Formula, exponent: Formula) -> Formula:
    if not x or exponent == ONE:
        return x if exponent else ONE
    if x.constant < 0 and (exponent.rational or 1) % 2 == 0:  # (a - 1)² is (1 - a)²
        x = -x
    c, monomial = _as_product(x)
    raised = [(factor, own * exponent) for factor, own in monomial]
    if exponent.rational is not None and exponent.rational.denominator == 1:
        return product(raised).scaled(c**exponent.rational.numerator)
    if c == 1 and (x.is_positive or [own for _, own in monomial] == [ONE]):
        return product(raised)
    return product([(Factor(Kind.BRACKET, (x,)), exponent)])  # (x²)^(1/2) is not x


def exp(x: Formula) -> Formula:
    """With exp(a·ln b) written as b^a."""
    parts = []
    for monomial, c in x.terms.items():
        logs = [(factor, own) for factor, own in monomial if factor.kind is Kind.LOG and own == ONE]
        if len(logs) == 1:
            parts.append(power(logs[0][0].args[0], product(monomial.difference(logs)).scaled(c)))
        else:
            parts.append(product([(E, Formula({monomial: c}))]))
    return multiplied(parts)


def log(x: Formula) -> Formula:
    """Exponentials and positive variables come out of a product."""
    if not x:
        raise ArithmeticError
    if len(x.terms) > 1:
        return Factor(Kind.LOG, (x,)).formula
    c, monomial = _as_product(x)
    apart = [(factor, own) for factor, own in monomial if _is_positive(factor)]
    parts = [own if factor == E else own * Factor(Kind.LOG, (factor.formula,)).formula for factor, own in apart]
    rest = product(monomial.difference(apart)).scaled(c)
    return total(parts if rest == ONE else [*parts, Factor(Kind.LOG, (rest,)).formula])


def maximum(args: Sequence[Formula]) -> Formula:
    numbers = [x.rational for x in args if x.rational is not None]
    kept = list(dict.fromkeys(x for x in args if x.rational is None))
    if numbers and (max(numbers) > 0 or not any(x.is_positive for x in kept)):
        kept.append(numeral(max(numbers)))
    return kept[0] if len(kept) == 1 else Factor(Kind.MAXIMUM, tuple(kept)).formula


def step(x: Formula) -> Formula:
    if x.rational == 0:
        raise Unwritable  # exactly at a kink
    return Factor(Kind.STEP, (x,)).formula if x.rational is None else numeral(x.rational > 0)


def summands_over(body: Formula) -> list[tuple[Formula, Formula]]:
    """Each term of a sum over the labels, as what can come outside the sum and what stays inside."""
    pairs = []
    for monomial, c in body.terms.items():
        inside = {(factor, own) for factor, own in monomial if factor.is_indexed or own.is_indexed}
        shift = _shift(dict(inside).get(E, ZERO))
        pairs.append((product([*(monomial - inside), (E, shift)]).scaled(c), product([*inside, (E, -shift)])))
    return pairs


def _shift(exponent: Formula) -> Formula:
    """The multiple of a maximum over the labels that code subtracts to keep exp from overflowing."""
    terms = (Formula({monomial: c}) for monomial, c in exponent.terms.items())
    return total(x for x in terms if x.has_maximum_over and not x.is_indexed)


def _inside_bars(x: Formula) -> Formula | None:
    """a, if x is |a|."""
    if len(x.powers) != 1 or x != x.powers[0][0].formula:
        return None
    factor, _ = x.powers[0]
    return factor.args[0] if factor.kind is Kind.MAXIMUM and factor.args[1:] == (-factor.args[0],) else None


class Formulas(Arithmetic):
    """Evaluates the checker's operations."""

    def constant(self, c: Fraction) -> Formula:
        return numeral(c)

    def exp(self, x: Formula) -> Formula:
        return exp(x)

    def log(self, x: Formula) -> Formula:
        return log(x)

    def power(self, x: Formula, exponent: Fraction) -> Formula:
        if exponent % 2 == 0:
            x = _inside_bars(x) or x
        return power(x, numeral(exponent))

    def positive(self, x: Formula) -> Formula:
        return x if _inside_bars(x) else maximum([x, ZERO])

    def sum_largest(self, xs: Sequence[Formula], count: Fraction) -> Formula:
        return maximum(xs) if count == 1 else Factor(Kind.TOP, (numeral(count), *xs)).formula


FORMULAS = Formulas()
