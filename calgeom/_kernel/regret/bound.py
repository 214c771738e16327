"""The check of a stated constant, for a link that follows estimated means."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

from calgeom._kernel.affine import Affine
from calgeom._kernel.claim import Claim
from calgeom._kernel.errors import require
from calgeom._kernel.regret import cauchy_schwarz, kearns_saul, pinsker
from calgeom._kernel.regret.pairs import NO_BOUND, Means, Pair, Piece, above_least, pairs_of_pieces, pairs_of_scores
from calgeom._kernel.regret.symmetry import Outline, read_relabelling, representatives
from calgeom._kernel.regret.tilts import Region, needed_square, region_of


def stated_square(claim: Claim) -> Fraction:
    """The c² of a claim that target regret <= c·√(surrogate regret)."""
    bound = claim.regret_bound
    assert bound is not None
    require(bound.exponent == Fraction(1, 2), NO_BOUND)
    return bound.constant**2


def short_squares(means: Means, pair: Pair) -> Iterator[Any]:
    """The c² that need no lines."""
    slopes = pair.slopes
    if pair.is_homogeneous:
        for rescaled in means.rescalings:
            yield pinsker.squared_constant(rescaled, slopes)
    yield cauchy_schwarz.squared_constant(means, slopes)


def require_bound_on_pairs(
    claim: Claim, means: Means, outlines: Sequence[Outline], pairs: Iterable[Pair], gaps: kearns_saul.Gaps | None
) -> None:
    """The target regret is the gap of some pair. Up to symmetry, each pair has lines, or else a short proof will do."""
    square = stated_square(claim)
    sharpened = claim.bound_proof.get("pairs", {})
    narrowed = claim.bound_proof.get("narrowed", {})
    relabellings = [read_relabelling(claim, means, outlines, each) for each in claim.bound_proof.get("symmetries", [])]
    regions: dict[int, Region] = {}
    for pair in representatives(pairs, relabellings):
        if pair.name in sharpened:
            if pair.piece not in regions:
                regions[pair.piece] = region_of(means, pair)
            require(needed_square(claim, means, pair, regions[pair.piece], sharpened[pair.name]) <= square, NO_BOUND)
        elif gaps and gaps.squared_constant(pair, narrowed.get(pair.name)) <= square:
            continue
        elif all(own > square for own in short_squares(means, pair)):
            require(not pair.can_lose(claim), NO_BOUND)


def require_bound_on_pieces(claim: Claim, means: Means, pieces: Sequence[Piece]) -> None:
    outlines = [(t, rows) for t, rows, _ in pieces]
    require_bound_on_pairs(claim, means, outlines, pairs_of_pieces(claim, means, pieces), None)


def require_bound_on_scores(claim: Claim, means: Means, columns: Sequence[int], scores: Sequence[Affine]) -> None:
    """The link takes the largest score, and the limits of the scores are the negated risks of all the columns."""
    scores = above_least(scores)
    square = stated_square(claim)
    if (
        cauchy_schwarz.squared_ceiling(means, scores) > square
        and kearns_saul.squared_ceiling(means.in_own_units, scores) > square
    ):
        gaps = kearns_saul.gaps_of(means.in_own_units, scores)
        outlines = [(t, [score]) for t, score in zip(columns, scores, strict=True)]
        require_bound_on_pairs(claim, means, outlines, pairs_of_scores(claim, columns, scores), gaps)
