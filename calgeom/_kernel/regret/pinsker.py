"""A constant for a pair whose rows have no constant term, from Pinsker's inequality on the means that they use.

Write m_j = W_j·η_j and n_j = W_j·q_j. The rows give b·n >= 0, and the gap is at most -b·m. If v(τ) <= a·τ, then mean j
costs at least scale_j/a times P(m_j, n_j) = m_j·ln(m_j/n_j) - m_j + n_j. Now P is homogeneous, so each mean may be
measured in a unit of its own, which undoes a weight on its label. In those units, let M = Σ m_j over the means that b
uses. Their P sum to at least M times the relative entropy of m and n, once both are normalised. By Pinsker's
inequality that is at least 2·(b·m)² / (M·R²), where R is the range of b.
"""

from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from math import inf
from typing import Any

from calgeom._kernel.affine import CONSTANT, Affine, linear
from calgeom._kernel.polling import poll
from calgeom._kernel.regret.pairs import Rescaled

FEW_MEANS = 32  # with more, M is taken over all the means


def factor(means: Rescaled, used: Collection[int]) -> Any:
    """The squared constant for R = 1. It is infinite if the argument does not apply to one of these means."""
    if any(j not in means.units for j in used):
        return inf
    if not used:
        return Fraction(0)
    mass = means.whole_mass if len(used) > FEW_MEANS else means.mass(used)
    return mass / next(scale for j, scale in means.lightest_first if j in used) / 2


def squared_constant(means: Rescaled, slopes: Affine) -> Any:
    if (of_unit_range := factor(means, slopes)) == inf:
        return inf
    entries = [b * means.units[j] for j, b in slopes.items()]
    return of_unit_range * (max([0, *entries]) - min([0, *entries])) ** 2


def factor_for_scores(means: Rescaled, scores: Sequence[Affine]) -> Any:
    """One that serves for the difference of any two scores."""
    if len({score.get(CONSTANT) for score in scores}) > 1:
        return inf
    return factor(means, {j for score in scores for j in linear(score)})


def largest_coefficients(means: Rescaled, scores: Sequence[Affine]) -> Iterator[Fraction]:
    for score in scores:
        poll()
        yield max((b * means.units[j] for j, b in linear(score).items()), default=Fraction(0))


def squared_ceiling(means: Rescaled, scores: Sequence[Affine]) -> Any:
    """At least the squared constant for the difference of any two scores, whose coefficients are nonnegative."""
    if (of_unit_range := factor_for_scores(means, scores)) == inf:
        return inf
    return of_unit_range * (2 * max(largest_coefficients(means, scores))) ** 2
