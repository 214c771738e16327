"""The range of a term while each variable is in an interval.

Every method below gives a valid range, so their intersection is one. The costly ones run only if they are needed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import lru_cache
from itertools import permutations
from itertools import product as cartesian_product

from calgeom._kernel.calculus import terms
from calgeom._kernel.calculus.bernstein import quotient_range
from calgeom._kernel.calculus.broken_lines import broken_line, multiple, powers_of_kinks
from calgeom._kernel.calculus.magnitudes import Magnitudes, is_log_linear
from calgeom._kernel.calculus.quotients import is_algebraic, is_any, quotient
from calgeom._kernel.calculus.ranges import NONNEGATIVE, POSITIVE, UNIFORMLY_POSITIVE, Range, between, hull, point
from calgeom._kernel.calculus.terms import (
    COUNT,
    NAMED,
    ZERO,
    Atom,
    Kind,
    Monomial,
    Rational,
    Term,
    merge,
    product,
    total,
)
from calgeom._kernel.polling import poll

MAX_ROOTS = 5
FEW_SUMMANDS = 4
MAX_POWER_OF_LOGARITHM = 10_000

Enough = Callable[[Range], bool]


def is_settled(x: Range) -> bool:
    return x.is_settled


def is_bounded(x: Range) -> bool:
    return x.is_bounded


def has_sign(x: Range) -> bool:
    return x.has_sign


def is_nonzero(x: Range) -> bool:
    return x.is_nonzero


def keeps_from_zero(x: Range) -> bool:
    return max(x) >= UNIFORMLY_POSITIVE


def _has_logarithm_of_one_sign(x: Range) -> bool:
    return x.is_settled and (x.low.value >= 1 or x.high <= 1)


class Box:
    """A range for each variable; one that is left out is any real number. Make one with `box`."""

    def __init__(self, sides: Mapping[Atom, Range]) -> None:
        self.sides = sides
        self._atoms: dict[Atom, Range] = {}
        self._powers: dict[tuple[Atom, Rational], Range] = {}
        self._monomials: dict[Monomial, Range] = {}
        self._terms: dict[tuple[Term, Enough], Range] = {}
        self._magnitude = Magnitudes(self.atom_range, self._product_range)

    def side(self, variable: Atom) -> Range:
        return self.sides.get(variable, Range())

    def having(self, variable: Atom, side: Range) -> Box:
        return box({**self.sides, variable: side})

    def range(self, x: Term, enough: Enough = is_settled) -> Range:
        """A range of x over the points of the box where x is defined. It is narrowed until it is `enough`."""
        if x.rational is not None:
            return point(x.rational)
        if (x, enough) not in self._terms:
            poll()
            found = Range()
            for narrower in self._ranges(x):
                found &= narrower.of_constant() if x.is_constant else narrower
                if enough(found):
                    break
            self._terms[x, enough] = found
        return self._terms[x, enough]

    def positive_part(self, x: Term) -> Term:
        """max(x, 0), as a term that is valid on the box."""
        found = self.range(x, has_sign)
        if found.has_sign:
            return x if found.low >= NONNEGATIVE else ZERO
        return terms.positive(x)

    def is_positive(self, a: Atom) -> bool:
        return a.is_positive or self.atom_range(a).low >= POSITIVE

    def atom_range(self, a: Atom) -> Range:
        if a not in self._atoms:
            found = self._new_atom_range(a)
            self._atoms[a] = found.of_constant() if a.is_constant else found
        return self._atoms[a]

    def _new_atom_range(self, a: Atom) -> Range:
        if a.kind is Kind.SWITCH:
            return between(0, 1)
        if a.kind in NAMED:
            return self.side(a)
        inner = self.range(a.argument)
        match a.kind:
            case Kind.BASE | Kind.BRACKET:
                return inner
            case Kind.EXP:
                return inner.exp()
            case Kind.LOG:
                return inner.log()
            case Kind.POSITIVE:
                return point(0) if inner.negated >= NONNEGATIVE else inner & Range(NONNEGATIVE)
            case Kind.STEP:
                return between(int(inner.low >= POSITIVE), int(inner.negated < NONNEGATIVE))
            case Kind.TOTAL:
                return self.atom_range(COUNT) * inner
        raise LookupError(a.kind)

    def _ranges(self, x: Term) -> Iterator[Range]:
        yield self._termwise(x)
        if len(x.coefficients) > 1:
            yield from self._by_common_factor(x)
            yield from self._by_logarithms(x)
            yield from self._by_groups(x)
            yield from self._by_kinks(x)
            yield from self._by_corners(x)
            yield from self._by_squared_kinks(x)
            yield from self._by_roots(x)
            yield from self._by_completing_square(x)
            yield from self._by_tangent(x)
        yield from self._by_indices(x)
        for opens in (is_algebraic, is_any):
            yield from self._by_quotient(quotient(x, opens))

    def _termwise(self, x: Term) -> Range:
        return sum((self._monomial_range(monomial) * point(c) for monomial, c in x.coefficients.items()), point(0))

    def _product_range(self, monomial: Monomial) -> Range:
        found = point(1)
        for a, e in monomial:
            if (a, e) not in self._powers:
                self._powers[a, e] = self.atom_range(a).power(e)
            found *= self._powers[a, e]
        return found

    def _monomial_range(self, monomial: Monomial) -> Range:
        if monomial in self._monomials:
            return self._monomials[monomial]
        found = self._product_range(monomial)
        exponentials = frozenset((a, e) for a, e in monomial if a.kind is Kind.EXP)
        # The parts of an exponent may offset each other. Those of single variables may instead offset a bracket.
        for joined in (exponentials, frozenset((a, e) for a, e in exponentials if len(a.variables) > 1)):
            if not found.is_settled and len(joined) > 1 and any(a.depth > 2 for a, _ in joined):
                exponent = total(a.argument.scaled(e) for a, e in joined)
                found &= self.range(exponent).exp() * self._monomial_range(monomial - joined)
        if not found.is_bounded:
            size = self._magnitude(monomial)
            found &= Range(size.negated, size.negated)
        if found.is_nonzero and not found.is_settled:
            size = self._magnitude(frozenset((a, -e) for a, e in monomial)).power(-1)
            found &= size if found.low >= POSITIVE else -size
        self._monomials[monomial] = found
        return found

    def _by_common_factor(self, x: Term) -> Iterator[Range]:
        c, monomial = x.factored
        if len(monomial) > 1:
            yield self._monomial_range(monomial) * point(c)

    def _by_logarithms(self, x: Term) -> Iterator[Range]:
        """log(a) - log(b) + u = log(a·exp(u)/b), and the range of that quotient may be easier to find."""
        logs = total(summand for summand in x.summands if is_log_linear(summand))
        if (
            len(logs.coefficients) > 1
            and logs.scale <= MAX_POWER_OF_LOGARITHM
            and any(a.kind is Kind.LOG for a in logs.atoms)
        ):
            yield self.range(terms.exp(logs), _has_logarithm_of_one_sign).log() + self.range(x - logs)

    def _by_groups(self, x: Term) -> Iterator[Range]:
        """Add up the ranges of groups of summands. Those that have most in common are the likeliest to cancel."""
        for likeness in (_variables_of, _irrational_part):
            groups: dict[object, list[Term]] = {}
            for summand in x.summands:
                groups.setdefault(likeness(summand), []).append(summand)
            if 1 < len(groups) < len(x.coefficients):
                yield sum((self.range(total(group)) for group in groups.values()), point(0))

    def _by_kinks(self, x: Term) -> Iterator[Range]:
        """max(a, 0) - max(b, 0) lies between 0 and a - b."""
        kinks = [(c, a) for c, a, e in powers_of_kinks(x) if e == 1]
        if len(kinks) == 2 and kinks[0][0] * kinks[1][0] < 0:
            difference = total(a.argument * c for c, a in kinks)
            rest = x - total(a.term * c for c, a in kinks)
            yield hull([point(0), self.range(difference)]) + self.range(rest)

    def _by_corners(self, x: Term) -> Iterator[Range]:
        if (found := broken_line(x)) is not None:
            line, rest = found
            yield line.range(self.range(line.t)) + self.range(rest)

    def _by_squared_kinks(self, x: Term) -> Iterator[Range]:
        """max(a, 0)² >= max(b, 0)² if a >= b, as in Huber's function. Each such difference is left out."""
        squares = [(c, a) for c, a, e in powers_of_kinks(x) if e == 2]
        rest = x
        for (c, a), (d, b) in permutations(squares, 2):
            ratio = multiple(b.argument, of=a.argument)
            pair = product(c, [(a, 2)]) + product(d, [(b, 2)])
            is_difference = (
                ratio > 0 and c == -d * ratio**2 > 0 and pair.coefficients.items() <= rest.coefficients.items()
            )
            if is_difference and self.range(a.argument * ratio - b.argument, has_sign).low >= NONNEGATIVE:
                rest -= pair
        if rest != x:
            yield Range(self.range(rest).low)

    def _by_roots(self, x: Term) -> Iterator[Range]:
        """√(a² + b) exceeds both a and -a, if b > 0."""
        choices = []
        for monomial, c in x.coefficients.items():
            if c > 0 and len(monomial) == 1:
                ((root, e),) = monomial
                if root.kind is Kind.BRACKET and 2 * e == 1 and (a := self._root_of_leading_square(root.argument)):
                    choices.append([(a * sign - Term({monomial: 1})) * c for sign in (1, -1)])
        for changes in cartesian_product(*choices) if 0 < len(choices) <= MAX_ROOTS else ():
            smaller = x + total(changes)
            if len(smaller.atoms) < len(x.atoms) - len(choices):  # something has cancelled
                yield Range(self.range(smaller).low) + Range(POSITIVE)

    def _root_of_leading_square(self, x: Term) -> Term | None:
        squares = [(m, c) for m, c in x.coefficients.items() if c > 0 and m and all(e % 2 == 0 for _, e in m)]
        if len(squares) != 1 or self.range(x - Term(dict(squares)), is_nonzero).low < POSITIVE:
            return None
        ((monomial, c),) = squares
        return terms.power(terms.as_term(c), Fraction(1, 2)) * product(1, [(a, e // 2) for a, e in monomial])

    def _by_completing_square(self, x: Term) -> Iterator[Range]:
        """If s, t >= 0 and s·t = m², then a·s + b·m + (b²/4a)·t has the sign of a. Here t is 1, or is in x."""
        summands = x.coefficients.items() if len(x.coefficients) <= FEW_SUMMANDS else ()
        for (s, a), (m, b) in permutations(summands, 2):
            t = merge([*((z, 2 * e) for z, e in m), *((z, -e) for z, e in s)])
            if (not t or t in x.coefficients) and hull(map(self._monomial_range, (s, t))).low >= NONNEGATIVE:
                rest = x - total(Term({own: c}) for own, c in ((s, a), (m, b), (t, Fraction(b * b) / (4 * a))))
                yield self.range(rest) + Range(NONNEGATIVE) * point(a)

    def _by_tangent(self, x: Term) -> Iterator[Range]:
        """exp(t) >= 1 + t. That is used where the variables of t then cancel."""
        for summand in x.summands if len(x.coefficients) <= FEW_SUMMANDS else ():
            c, monomial = summand.factored
            if monomial and all(a.kind is Kind.EXP and a.depth <= 2 for a, _ in monomial):
                rest = x - summand + (total(a.argument.scaled(e) for a, e in monomial) + 1) * c
                if summand.variables and rest.variables.isdisjoint(summand.variables):
                    yield self.range(rest) + Range(NONNEGATIVE) * point(c)

    def _by_indices(self, x: Term) -> Iterator[Range]:
        """a·Σ f + b·Σ g = Σ (a·f + b·g)"""
        outside, inside = [], []
        for monomial, c in x.coefficients.items():
            sums = [a for a, e in monomial if a.kind is Kind.TOTAL and e == 1]
            if len(sums) == 1 and not any(a.is_indexed for a, _ in monomial):
                inside.append(product(c, [*monomial, (sums[0], -1)]) * sums[0].argument)
            elif (COUNT, 1) in monomial and not any(a.is_indexed for a, _ in monomial):
                inside.append(product(c, [*monomial, (COUNT, -1)]))
            else:
                outside.append(Term({monomial: c}))
        if any(a.is_indexed for part in inside for a in part.atoms) and len(inside) > 1:
            yield self.range(total(outside)) + self.atom_range(COUNT) * self.range(total(inside))

    def _by_quotient(self, pair: tuple[Term, Term] | None) -> Iterator[Range]:
        if pair is None:
            return
        numerator, denominator = pair
        yield self._termwise(numerator) * self._termwise(denominator).power(-1)
        if numerator.atoms or denominator.atoms:
            # The coefficients of a constant are rational, so this does not call itself for ever.
            for signs_only in (True, False):
                yield quotient_range(numerator, denominator, self.atom_range, self.range, signs_only)


def _variables_of(summand: Term) -> object:
    return summand.variables


def _irrational_part(summand: Term) -> object:
    """What is left when a rational function of exponentials is taken out, as log(x) is from a·log(x)."""
    return merge((a, e % 1 if _is_rational(a) else e) for a, e in summand.factored[1] if not a.is_constant)


def _is_rational(a: Atom) -> bool:
    """Whether the atom is built from exponentials of single variables, by sums and products."""
    if a.kind in (Kind.BRACKET, Kind.TOTAL):
        return all(map(_is_rational, a.argument.atoms))
    return a.is_constant or (a.kind is Kind.EXP and a.depth == 2)


def box(sides: Mapping[Atom, Range]) -> Box:
    """Equal boxes are one object, so what is found on one wall serves each wall that is like it."""
    return (_interval if len(sides) == 1 else _box)(frozenset(sides.items()))


def _new_box(sides: frozenset[tuple[Atom, Range]]) -> Box:
    return Box(dict(sides))


_box = lru_cache(maxsize=64)(_new_box)
_interval = lru_cache(maxsize=1024)(_new_box)  # the chain rule makes many, which would crowd out the others
