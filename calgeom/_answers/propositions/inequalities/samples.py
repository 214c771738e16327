"""Points of a region, and formulas at them in floats."""

from __future__ import annotations

from functools import lru_cache, reduce
from math import inf

import numpy as np
from numpy.typing import NDArray

from calgeom._answers.propositions.formulas.algebra import ARGUMENT, INDEX, E, Factor, Formula, Kind, Unwritable
from calgeom._answers.propositions.formulas.calculus import substituted
from calgeom._answers.propositions.formulas.losses import NORMALISER, score, softmax
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._kernel.calculus.ranges import Range

_POINTS = 300
_UNNAMED = 3  # distinct scores among the labels that have no name
_TOLERANCE = 1e-7
Floats = NDArray[np.float64]


class Samples:
    """Each value has a row for each point. One that depends on the index has a column for each unnamed score."""

    def __init__(self, region: Region, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self.known: dict[Factor, Floats] = {E: np.full((_POINTS, 1), np.e)}
        for x, side in region.sides.items():
            self.known[x] = _draw(rng, side, _UNNAMED if x.is_indexed else 1, x.kind is Kind.CONSTANT)
            if x in region.unnamed.factors:
                self.known[x] = np.round(self.known[x])
        # How many of the unnamed labels have each of those scores.
        self.copies = (self(region.unnamed) + np.arange(_UNNAMED)) // _UNNAMED
        self.known |= {score(label): self(value) for label, value in region.scores.items()}
        if region.softmax:
            terms = {label: self(region.exponential(label)) for label in region.softmax.labels}
            normaliser = sum(self._sum(x) if label == INDEX else x for label, x in terms.items())
            self.known |= {softmax(label): x / normaliser for label, x in terms.items()}
            self.known[NORMALISER] = np.asarray(normaliser)
        self.inside = np.full((_POINTS, 1), True)
        for condition in region.assumed:
            self.inside &= np.all(self(condition) >= 0, axis=1, keepdims=True)

    def _sum(self, x: Floats) -> Floats:
        return np.sum(x * self.copies, axis=1, keepdims=True)

    def terms(self, x: Formula) -> list[Floats]:
        ones = np.ones((_POINTS, 1))
        with np.errstate(all="ignore"):
            return [
                reduce(np.multiply, (self._factor(factor) ** self(e) for factor, e in monomial), float(c) * ones)
                for monomial, c in x.terms.items()
            ]

    def __call__(self, x: Formula) -> Floats:
        with np.errstate(all="ignore"):
            return sum(self.terms(x), np.zeros((_POINTS, 1)))

    def _factor(self, factor: Factor) -> Floats:
        if factor not in self.known:
            args = list(map(self, factor.args))
            match factor.kind:
                case Kind.BRACKET:
                    self.known[factor] = args[0]
                case Kind.LOG:
                    self.known[factor] = np.log(args[0])
                case Kind.STEP:
                    self.known[factor] = np.where(args[0] == 0, np.nan, args[0] > 0)
                case Kind.MAXIMUM:
                    self.known[factor] = reduce(np.maximum, args)
                case Kind.SUM_OVER:
                    self.known[factor] = self._sum(args[0])
                case Kind.FUNCTION if factor.function:
                    self.known[factor] = self(substituted(factor.function.body, {ARGUMENT: factor.args[0]}))
                case _:
                    raise Unwritable
        return self.known[factor]

    def is_nonnegative(self, x: Formula) -> bool:
        """At every point where it is defined, up to rounding."""
        terms = self.terms(x)
        with np.errstate(all="ignore"):
            negative = sum(terms, np.zeros((1, 1))) < -_TOLERANCE * (1 + sum(map(np.abs, terms)))
        return not np.any(negative & self.inside & (self.copies > 0 if x.is_indexed else True))

    def sign(self, x: Formula) -> int:
        """0 if it takes both."""
        return 1 if self.is_nonnegative(x) else -self.is_nonnegative(-x)

    def agree(self, x: Formula, z: Formula) -> bool:
        return self.is_nonnegative(x - z) and self.is_nonnegative(z - x)


@lru_cache(maxsize=64)
def samples(region: Region) -> Samples:
    return Samples(region)


def _draw(rng: np.random.Generator, side: Range, columns: int, is_constant: bool) -> Floats:
    """Inside the interval, and often near an end. A parameter stays small, so that its powers do not overflow."""
    shape = _POINTS, columns
    low, high = float(side.low.value), float(side.high)
    distance = np.exp(rng.uniform(-4, 1.2 if is_constant else 2, shape))
    if -inf < low and high < inf:
        return low + (high - low) * np.clip(rng.beta(0.5, 0.5, shape), 1e-4, 1 - 1e-4)
    if low == -inf and high == inf:
        return distance * rng.choice([-1, 1], shape)
    return low + distance if high == inf else high - distance
