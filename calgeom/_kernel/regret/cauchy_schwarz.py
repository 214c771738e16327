"""A constant for a pair, from the largest value V of each variance function.

Mean j costs at least scale_j·e_j² / (2·V_j·W_j). A softmax counts as one such mean, with V = factor/4, and with the
range of its slopes for b. By Cauchy–Schwarz, (Σ b_j·e_j)² is at most 2·Σ b_j²·V_j·W_j / scale_j times the surrogate
regret. That sum is linear in p, so it is largest at a label.
"""

from collections.abc import Sequence
from fractions import Fraction

from calgeom._kernel.affine import Affine
from calgeom._kernel.polling import poll
from calgeom._kernel.regret.pairs import Means, Softmax


def squared_constant(means: Means, slopes: Affine) -> Fraction:
    terms = line_terms(means, slopes) + [softmax_term(means, own, spread(slopes, own)) for own in means.softmaxes]
    return 2 * means.heaviest(terms)


def line_terms(means: Means, slopes: Affine) -> list[tuple[int, Fraction]]:
    squares: Affine = {}
    for j, b in slopes.items():
        if (first := means.first_alike.get(j)) is not None:
            squares[first] = squares.get(first, 0) + b * b
    return [(j, square * means.variances[j]) for j, square in squares.items()]


def softmax_term(means: Means, softmax: Softmax, size: Fraction) -> tuple[int, Fraction]:
    first = softmax.entries[0]
    return first, size**2 * softmax.factor / 4 / means.of[first].scale


def spread(slopes: Affine, softmax: Softmax) -> Fraction:
    own = [slopes[j] for j in softmax.entries if j in slopes]
    if len(own) < len(softmax.entries):
        own.append(Fraction(0))
    return max(own) - min(own)


def squared_ceiling(means: Means, scores: Sequence[Affine]) -> Fraction:
    """At least the squared constant for the difference of any two scores, whose coefficients are nonnegative.

    For then (a - b)² <= a² + b², and the range of a difference is at most the sum of the ranges.
    """
    of_lines = Fraction(0)
    for score in scores:
        poll()
        of_lines = max(of_lines, means.heaviest(line_terms(means, score)))
    terms = [softmax_term(means, own, 2 * max(spread(score, own) for score in scores)) for own in means.softmaxes]
    return 2 * (2 * of_lines + means.heaviest(terms))
