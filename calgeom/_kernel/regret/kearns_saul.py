"""A constant for a pair of a link that takes the largest score, from the two ends of its gap. It needs no lines.

As in `pinsker`, the regret is at least a multiple of the relative entropy of m from n. The gap is at most d·m, for the
difference d of two scores, and the rows give d·n <= 0. Take n for a distribution, and suppose that d <= b and that

    (d + a)² has a mean of at most a·(a + b).

That is so if d >= -a, and multipliers on the other rows may *narrow* the gap, by showing it for a smaller a. Up to b,
exp(λd) is below the parabola in d + a that touches it at -a and meets it at b, whose coefficients are positive. So its
mean is at most that for the two values -a and b with the mean 0 (Bennett). By the inequality of Kearns and Saul, the
square of the gap is then at most (b² - a²)/ln(b/a) times the relative entropy. If a >= b then 2ab will do, since a
positive tilt only lowers the variance of the two values.

The rows may even show that d·n <= -σ. Then all this holds for d + σ, and a gap of at most b is at most the share
b/(b + σ) of its sum with σ.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from math import floor, inf, lcm
from typing import Any

from calgeom._kernel.affine import Affine, linear
from calgeom._kernel.errors import require
from calgeom._kernel.farkas import Multipliers
from calgeom._kernel.numbers import Json, index, number
from calgeom._kernel.polling import poll
from calgeom._kernel.regret import pinsker
from calgeom._kernel.regret.divergences import log_above
from calgeom._kernel.regret.pairs import Pair, Rescaled

PRECISION = 2**20  # so that rounding to integers loses next to nothing


@lru_cache(maxsize=4096)
def of_two_values(a: Fraction | int, b: Fraction | int) -> Fraction:
    """It rises with both a and b. Hoeffding's (a + b)²/2 is never smaller."""
    if not 0 < a < b:
        return Fraction(2 * a * b)
    hoeffding = Fraction(a + b) ** 2 / 2
    logarithm = -log_above(Fraction(a, b))
    return min(hoeffding, (b * b - a * a) / logarithm) if logarithm > 0 else hoeffding


def squared_ceiling(means: Rescaled, scores: Sequence[Affine]) -> Any:
    """For every pair at once. The coefficients are nonnegative, so each end of a gap is at most one score's largest."""
    if (factor := pinsker.factor_for_scores(means, scores)) == inf:
        return inf
    *_, a, b = sorted([Fraction(0), *pinsker.largest_coefficients(means, scores)])
    return 2 * factor * of_two_values(a, b)


class Gaps:
    """The scores in the units of the means, as integers for speed. Their `pinsker.factor_for_scores` is finite."""

    def __init__(self, means: Rescaled, scores: Sequence[Affine]) -> None:
        of_scores = lcm(*{c.denominator for score in scores for c in score.values()})
        of_units = lcm(*(unit.denominator for unit in means.units.values())) * PRECISION
        units = {j: int(unit * of_units) for j, unit in means.units.items()}
        self.denominator = of_scores * of_units
        self.factor = 2 * pinsker.factor_for_scores(means, scores) / self.denominator**2
        self.scores = [{j: int(c * of_scores) * units[j] for j, c in linear(score).items()} for score in scores]
        self.numbers = sorted({j for score in self.scores for j in score})

    def squared_constant(self, pair: Pair, narrowing: Json | None = None) -> Any:
        """A narrowing has `rows` that are to show that its `a` will do, and perhaps others that show a `slack` σ."""
        poll()
        (rival,) = pair.multipliers  # the row that compares the two scores
        own = self.scores[pair.piece]
        other = self.scores[rival]
        gap = {j: other.get(j, 0) - own.get(j, 0) for j in own.keys() | other.keys()}
        b = max([0, *gap.values()])
        if narrowing is None or not b:
            return self.factor * of_two_values(-min([0, *gap.values()]), b)
        gap = {j: gap.get(j, 0) for j in self.numbers}

        slack = 0  # σ
        if "slack" in narrowing:
            prices = self._prices(own, narrowing["slack"])
            slack = max(0, -max(d + -(-prices.get(j, 0) // self.denominator) for j, d in gap.items()))  # rounded down
        top = b + slack
        a = floor(number(narrowing["a"]) * self.denominator)
        prices = self._prices(own, narrowing["rows"])
        largest = max((d + slack + a) ** 2 + prices.get(j, 0) for j, d in gap.items())
        if a <= 0 or largest > a * (a + top):
            return inf
        return self.factor * of_two_values(a, top) * Fraction(b, top) ** 2

    def _prices(self, own: dict[int, int], multipliers: Multipliers) -> dict[int, int]:
        """A nonnegative combination of the rows, which are this score less each of the others.

        It has one more factor of the denominator than they have.
        """
        weights = {index(i, len(self.scores)): floor(number(w) * self.denominator) for i, w in multipliers.items()}
        require(all(weight >= 0 for weight in weights.values()), "a multiplier is not positive")
        total = sum(weights.values())
        prices = {j: total * c for j, c in own.items()}
        for i, weight in weights.items():
            for j, c in self.scores[i].items():
                prices[j] = prices.get(j, 0) - weight * c
        return prices


def gaps_of(means: Rescaled, scores: Sequence[Affine]) -> Gaps | None:
    return Gaps(means, scores) if pinsker.factor_for_scores(means, scores) < inf else None
