"""The two forms of a link that follows estimated means, and a first constant for each, which has a short proof."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import inf

import numpy as np

from calgeom._expression.floating import Floats
from calgeom._kernel.affine import CONSTANT, Affine
from calgeom._kernel.regret import kearns_saul, pinsker
from calgeom._kernel.regret.bound import short_squares
from calgeom._kernel.regret.cauchy_schwarz import softmax_term
from calgeom._kernel.regret.pairs import Means, Pair, Piece, above_least, pairs_of_pieces, pairs_of_scores
from calgeom._kernel.regret.symmetry import Outline
from calgeom._model.certificate import target_of
from calgeom._model.question import Question
from calgeom._provers.bounds.relaxation import dense
from calgeom._support.budget import polled

_FEW_SCORES = 32  # with more, the first constant is the kernel's ceiling over all the pairs at once


@dataclass
class Pieces:
    """A link with a column, rows in the estimates, and containments for each piece."""

    question: Question
    pieces: Sequence[Piece]

    @property
    def outlines(self) -> list[Outline]:
        return [(t, rows) for t, rows, _ in self.pieces]

    @property
    def is_large(self) -> bool:
        return len(self.pieces) > _FEW_SCORES

    def pairs(self, means: Means) -> Iterator[Pair]:
        return pairs_of_pieces(target_of(self.question), means, self.pieces)

    def gaps(self, means: Means) -> None:
        """Only scores have them."""

    def first_square(self, means: Means) -> Fraction:
        return _largest_square(means, self.pairs(means))


@dataclass
class Scores:
    """A link that takes the largest of some scores in the estimates, whose limits are the columns' negated risks."""

    question: Question
    columns: Sequence[int]
    exact: Callable[[], Sequence[Affine]]
    floats: Callable[[Sequence[int]], Floats] | None = None
    """The scores' coefficients on the given estimates and on CONSTANT, if there is a quicker way than by `exact`."""

    @cached_property
    def _scores(self) -> list[Affine]:
        return above_least(self.exact())

    @property
    def outlines(self) -> list[Outline]:
        return [(t, [score]) for t, score in zip(self.columns, self._scores, strict=True)]

    @property
    def is_large(self) -> bool:
        return len(self.columns) > _FEW_SCORES

    def pairs(self, means: Means) -> Iterator[Pair]:
        return pairs_of_scores(target_of(self.question), self.columns, self._scores)

    def gaps(self, means: Means) -> kearns_saul.Gaps | None:
        return kearns_saul.gaps_of(means.in_own_units, self._scores)

    def first_square(self, means: Means) -> Fraction:
        if not self.is_large:
            return _largest_square(means, self.pairs(means))
        # The kernel's two `squared_ceiling`, in floats and with every weight at its largest.
        places = [*means.of, CONSTANT]
        table = dense(polled(self.exact()), places) if self.floats is None else self.floats(places)
        has_constants = bool(table[:, -1].any())
        table = table[:, :-1]
        noise = 1e-12 * np.abs(table).max(axis=0)
        table = table - table.min(axis=0)
        unit = table.max()
        if not 1e-250 < unit < 1e250:
            raise OverflowError
        table = (table + noise) / unit

        variances = np.array([means.variances.get(j, 0) for j in means.of], dtype=float)
        total = 2 * Fraction((table**2 @ variances).max())
        place = {j: i for i, j in enumerate(means.of)}
        for softmax in means.softmaxes:
            own = [place[j] for j in softmax.entries]
            spread = np.ptp(table[:, own], axis=1).max() + 2 * noise[own].max() / unit
            total += softmax_term(means, softmax, 2 * Fraction(spread))[1]
        square = 2 * total
        if not has_constants and (factor := pinsker.factor(means.in_own_units, means.of)) < inf:
            units = np.array([means.in_own_units.units[j] for j in means.of], dtype=float)
            *_, a, b = map(Fraction, np.sort((table * units).max(axis=1)).tolist())
            square = min(square, 2 * factor * kearns_saul.of_two_values(a, b))
        return square * Fraction(unit) ** 2 * (1 + Fraction(1, 10**9))


Following = Pieces | Scores


def _largest_square(means: Means, pairs: Iterator[Pair]) -> Fraction:
    distinct = {(frozenset(pair.slopes.items()), pair.is_homogeneous): pair for pair in polled(pairs)}
    return max((min(short_squares(means, pair)) for pair in polled(distinct.values())), default=Fraction(0))
