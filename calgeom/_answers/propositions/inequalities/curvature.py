"""Why the second derivatives of the risk are bounded where the regret is, from the way the losses are built.

A function is *regular* if its first and second derivatives are bounded, and *log-smooth* if its logarithm is regular.
Positive sums, products and powers of log-smooth functions are log-smooth. Let a term be A·B^k, with A log-smooth, B
regular, and A bounded unless k = 0. Then its first and second derivatives are at most a multiple of 1 + |term|.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum

from calgeom._answers.propositions.formulas.algebra import (
    ONE,
    ZERO,
    E,
    Factor,
    Formula,
    Kind,
    exp,
    log,
    power,
    product,
    total,
)
from calgeom._answers.propositions.formulas.calculus import expanded, shortest
from calgeom._answers.propositions.formulas.losses import NORMALISER
from calgeom._answers.propositions.formulas.polynomials import distributed, factorised
from calgeom._answers.propositions.inequalities.reasons import argument
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.inequalities.termwise import Ranges, summands
from calgeom._kernel.calculus.ranges import BOUNDED, NONNEGATIVE


class Shape(Enum):
    """Of a term, apart from a constant factor."""

    AFFINE = "an affine function"
    SQUARE = "the square of an affine function or of its positive part"
    LOGARITHM = "the logarithm of a log-smooth function"
    BOUNDED = "a bounded log-smooth function"
    UNBOUNDED = "a log-smooth function"
    POLYNOMIAL = "a polynomial in bounded log-smooth functions"
    PRODUCT = "a bounded log-smooth function times one whose first two derivatives are bounded"
    POWER = "a bounded log-smooth function times a power of one whose first two derivatives are bounded"


_REGULAR = {Shape.AFFINE, Shape.LOGARITHM, Shape.BOUNDED, Shape.POLYNOMIAL}
_FLAT = {*_REGULAR, Shape.SQUARE}  # their second derivatives are bounded outright


def curvature_text(losses: list[Formula], everywhere: Region, outright: bool = False) -> str | None:
    """A paragraph that gives the bound M, `outright` if asked. None if the losses are not built in this way."""
    shapes = _Shapes(everywhere)
    found: set[Shape] = set()
    for loss in losses:
        terms = shapes.terms(loss)
        if None in terms.values():
            return None
        growing = [term for term, shape in terms.items() if shape not in _FLAT]
        rest = total(term for term in terms if term not in growing)
        if growing and (outright or not all(_is_bounded_below(x, everywhere) for x in [*growing, rest])):
            return None
        found |= set(filter(None, terms.values()))

    sentences = []
    if found - {Shape.AFFINE, Shape.SQUARE}:
        has_softmax = any(f.kind is Kind.POSITIVE for loss in losses for f in loss.factors)
        exponents = [k for loss in losses for f, k in loss.powers if f == E]
        is_nested = any(
            f.kind is not Kind.CONSTANT and f.kind is not Kind.VARIABLE for k in exponents for f in k.factors
        )
        sentences.append(
            r"Call a positive function \emph{log-smooth} if its logarithm has bounded first and second derivatives. "
            f"Exponentials of affine functions{', or of any with two bounded derivatives,' * is_nested} are "
            "log-smooth, and so are sums, products and powers of log-smooth functions"
            + (r", such as $\sigma_{j}$ and $1 - \sigma_{j}$." if has_softmax else ".")
        )
    kinds = [shape.value for shape in Shape if shape in found]
    sentences.append(rf"Up to a constant factor, each term of $\psi_{{y}}$ is {', or '.join(kinds)}.")
    if found <= _FLAT:
        sentences.append("So the second derivatives of $R_{p}$ are at most some $M$ in size.")
    else:
        sentences.append(
            r"So the first two derivatives of $\psi_{y}$ are at most a multiple of $1 + \lvert \psi_{y} \rvert$, "
            r"because the terms that grow are each bounded below, and so is the rest. Since $\Delta \le 1$ bounds "
            r"$R_{p}(u)$, the second derivatives of $R_{p}$ are at most some $M$ in size within a step of $u$."
        )
    return " ".join(sentences)


def by_shares(x: Formula) -> Formula:
    """With the terms that differ only in their softmax values taken together, so that e^z - σ·e^z is (1 - σ)·e^z."""
    weights: dict[Formula, Formula] = {}
    for term in summands(x):
        rest = product(pair for pair in term.powers if pair[0].kind is not Kind.POSITIVE)
        weights[rest] = weights.get(rest, ZERO) + term / rest
    return total(rest * weight for rest, weight in weights.items())


def _is_bounded_below(x: Formula, everywhere: Region) -> bool:
    """The logarithm of a sum of positive terms is at least that of any one of them."""
    if argument(x, everywhere, BOUNDED, depth=0):
        return True
    for term in summands(x):
        factor, exponent = term.powers[0] if len(term.powers) == 1 else (E, ZERO)
        if factor.kind is Kind.LOG and exponent == ONE and max(term.terms.values()) > 0 and factor.args[0].is_positive:
            smaller = (x - term + log(part).scaled(max(term.terms.values())) for part in summands(factor.args[0]))
            if any(argument(shortest(z), everywhere, BOUNDED, depth=0) for z in smaller):
                return True
    return False


def is_piecewise_linear(x: Formula) -> bool:
    kinds = (Kind.VARIABLE, Kind.MAXIMUM, Kind.MAXIMUM_OVER, Kind.SUM_OVER, Kind.BRACKET)
    for term in summands(x):
        for factor, exponent in (varying := _varying(term)):
            if len(varying) > 1 or exponent != ONE or factor.kind not in kinds:
                return False
            if not all(map(is_piecewise_linear, factor.args)):
                return False
    return True


def _varying(term: Formula) -> list[tuple[Factor, Formula]]:
    return [pair for pair in term.powers if product([pair]).varies]


def _quotients(x: Formula) -> Iterator[Formula]:
    """Ways of writing a product that may show it to be bounded, such as 1/(1 + e^(b - a)) for e^a/(e^a + e^b)."""
    yield x
    yield (in_factors := factorised(x))
    for form in (x, in_factors):
        exponent = dict(form.powers).get(E, ZERO)
        for factor, k in form.powers:
            if factor.kind is Kind.BRACKET and (k.rational or 0) < 0:
                share = exp(exponent.scaled(1 / k.constant))
                yield form / product([(factor, k), (E, exponent)]) * power(distributed(factor.args[0], share), k)


class _Shapes:
    def __init__(self, everywhere: Region) -> None:
        self.ranges = Ranges(everywhere)

    def terms(self, x: Formula) -> dict[Formula, Shape | None]:
        """Constant multiples of brackets and of sums over the labels are opened, where they have no shape whole."""
        found: dict[Formula, Shape | None] = {}
        for term in summands(x):
            varying = _varying(term)
            shape = self.shape(varying)
            sums = [pair for pair in varying if pair[0].kind in (Kind.BRACKET, Kind.SUM_OVER) and pair[1] == ONE]
            if sums and (len(varying) == 1 or shape is None):
                found |= self.terms(distributed(term / sums[0][0].formula, sums[0][0].args[0]))
            elif varying:
                found[term] = shape
        return found

    def shape(self, powers: list[tuple[Factor, Formula]]) -> Shape | None:
        smooth = product(pair for pair in powers if self.is_log_smooth(*pair))
        others = [pair for pair in powers if not self.is_log_smooth(*pair)]
        is_bounded = any(self.ranges(x).is_bounded for x in _quotients(smooth))
        if is_bounded and not others:
            return Shape.BOUNDED
        rest = [pair for pair in powers if not self._is_polynomial(*pair)]
        if len(rest) < len(powers) and self.shape(rest) is Shape.BOUNDED:
            return Shape.POLYNOMIAL
        if not others:
            return Shape.UNBOUNDED
        factor, exponent = others[0]
        if len(others) > 1 or not is_bounded or exponent.rational is None:
            return None
        k = exponent.rational
        is_positive_part = factor.kind is Kind.MAXIMUM and factor.args[1:] in ((ZERO,), (-factor.args[0],))
        if k == 1 and factor.kind is Kind.VARIABLE:
            return Shape.AFFINE if smooth == ONE else Shape.PRODUCT
        if k == 1 and factor.kind is Kind.LOG and self.is_sum_of_log_smooth(factor.args[0]):
            return Shape.LOGARITHM if smooth == ONE else Shape.PRODUCT
        if k < 2 or (k.denominator > 1 and not is_positive_part):
            return None
        inner = set(self.terms(factor.args[0] if is_positive_part else factor.formula).values())
        if k == 2 and smooth == ONE and inner == {Shape.AFFINE}:
            return Shape.SQUARE
        return Shape.POWER if inner <= _REGULAR else None

    def _is_polynomial(self, factor: Factor, exponent: Formula) -> bool:
        k = exponent.rational
        if factor.kind is not Kind.BRACKET or k is None or k.denominator > 1 or k < 1:
            return False
        return set(self.terms(factor.args[0]).values()) <= {Shape.BOUNDED, Shape.POLYNOMIAL}

    def is_log_smooth(self, factor: Factor, exponent: Formula) -> bool:
        if factor == E:
            return set(self.terms(exponent).values()) <= _REGULAR
        if exponent.varies:
            return False
        if factor.kind in (Kind.BRACKET, Kind.SUM_OVER):
            signs = (1, -1) if (exponent.rational or 1) % 2 == 0 else (1,)
            return any(self.is_sum_of_log_smooth(factor.args[0].scaled(sign)) for sign in signs)
        return factor.kind is Kind.POSITIVE

    def is_sum_of_log_smooth(self, x: Formula) -> bool:
        return any(map(self._is_positive_sum, (x, expanded(x)))) or self._is_mean(x) or self._is_product(factorised(x))

    def _is_positive_sum(self, x: Formula) -> bool:
        for term in summands(x):
            varying = _varying(term)
            if self.ranges(term / product(varying)).low < NONNEGATIVE:
                return False
            if not all(self.is_log_smooth(*pair) for pair in varying):
                return False
        return True

    def _is_product(self, x: Formula) -> bool:
        plainly = all(f.kind is not Kind.BRACKET or f.args[0].is_positive for f, _ in x.powers)
        return plainly and self._is_positive_sum(x)

    def _is_mean(self, x: Formula) -> bool:
        """c + Σ c_j·σ_j is Σ (c + c_j)·σ_j."""
        weights: dict[Formula, Formula] = {ONE: ZERO}
        for term in summands(expanded(x)):
            varying = _varying(term)
            if varying and (len(varying) > 1 or varying[0][0].kind is not Kind.POSITIVE or varying[0][1] != ONE):
                return False
            share = product(varying)
            weights[share] = weights.get(share, ZERO) + term / share
        constant = weights.pop(ONE)
        sums = [constant, *(constant + weight for weight in weights.values())]
        return NORMALISER.formula not in weights and all(self.ranges(z).low >= NONNEGATIVE for z in sums)
