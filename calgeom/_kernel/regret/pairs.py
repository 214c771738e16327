"""One prediction t against one rival s.

Under p, let mean j have the weight W_j = p·weights and the value η_j = p·code / W_j, and be estimated as q_j. Its error
is e_j = W_j·(η_j - q_j). The surrogate regret is at least Σ scale_j·W_j·D_j(η_j, q_j).
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import inf
from operator import gt
from typing import Any, NamedTuple

from calgeom._kernel.affine import CONSTANT, Affine, combine, difference, linear, minus, times
from calgeom._kernel.calculus.terms import whole
from calgeom._kernel.claim import Target
from calgeom._kernel.containment import regret_weights
from calgeom._kernel.errors import present
from calgeom._kernel.numbers import Json
from calgeom._kernel.polling import poll
from calgeom._kernel.regret.divergences import Divergence

NO_BOUND = "the regret bound is not shown to hold"

Piece = tuple[int, list[Affine], list[Json]]
"""A column, rows in the estimates, and for each area a proof that the column is optimal where their limits hold."""


class Mean(NamedTuple):
    code: Affine
    weights: Affine
    scale: Fraction
    divergence: Divergence | None
    """None for an entry of a softmax of which only its `Softmax.factor` is known."""


class Softmax(NamedTuple):
    """Means that sum to 1, as their estimates do, and that have one weight and one scale.

    For any b whose entries have the range R, each unit of weight costs at least 2·(b·(η - q))² / (factor·R²). With the
    factor 1 that is Pinsker's inequality.
    """

    entries: list[int]
    factor: Fraction


class Rescaled:
    """The means whose variance function is at most a multiple of τ, each divided by a positive unit.

    Each then costs at least its entry of `scales`, times a Poisson divergence.
    """

    def __init__(self, means: Mapping[int, Mean], units: Mapping[int, Fraction]) -> None:
        self.units: dict[int, Any] = {}
        self.codes: dict[int, Affine] = {}
        self.scales: dict[int, Fraction] = {}
        for j, (code, _, scale, divergence) in means.items():
            if j in units and divergence is not None and divergence.steepest < inf:
                self.units[j] = whole(units[j])
                self.codes[j] = times(1 / units[j], code)
                self.scales[j] = scale * units[j] / divergence.steepest

    def mass(self, used: Iterable[int]) -> Fraction:
        """The largest sum of these means, under any p."""
        return max(combine((1, self.codes[j]) for j in used).values())

    @cached_property
    def lightest_first(self) -> list[tuple[int, Fraction]]:
        return sorted(self.scales.items(), key=lambda entry: entry[1])

    @cached_property
    def whole_mass(self) -> Fraction:
        return self.mass(self.codes)


@dataclass(frozen=True)
class Means:
    of: Mapping[int, Mean]
    softmaxes: Sequence[Softmax] = ()
    rows: Sequence[Affine] = ()
    """Functions of the estimates that are never negative."""

    def divergence(self, j: int) -> Divergence:
        return present(self.of[j].divergence, NO_BOUND)

    @cached_property
    def variances(self) -> dict[int, Fraction]:
        """For each mean outside the softmaxes, the largest value of its variance function, over its scale."""
        grouped = {j for softmax in self.softmaxes for j in softmax.entries}
        return {j: self.divergence(j).largest / mean.scale for j, mean in self.of.items() if j not in grouped}

    @cached_property
    def first_alike(self) -> dict[int, int]:
        """For each of those, the first with the same variance and weights."""
        classes, _ = self._weight_classes
        first: dict[tuple[Fraction, int], int] = {}
        return {j: first.setdefault((variance, classes[j]), j) for j, variance in self.variances.items()}

    @cached_property
    def in_own_units(self) -> Rescaled:
        """The unit of each is the largest entry of its code."""
        return Rescaled(self.of, {j: max(mean.code.values()) for j, mean in self.of.items() if mean.code})

    @cached_property
    def rescalings(self) -> list[Rescaled]:
        """In their own units, and as they are."""
        if all(unit == 1 for unit in self.in_own_units.units.values()):
            return [self.in_own_units]
        return [self.in_own_units, Rescaled(self.of, dict.fromkeys(self.in_own_units.units, Fraction(1)))]

    @cached_property
    def _weight_classes(self) -> tuple[dict[int, int], list[Affine]]:
        distinct: list[Affine] = []
        classes = {}
        for j, mean in self.of.items():
            if mean.weights not in distinct:
                distinct.append(mean.weights)
            classes[j] = distinct.index(mean.weights)
        return classes, distinct

    def weighted(self, amounts: Sequence[tuple[int, Fraction]]) -> Affine:
        """Σ amount·W_j, as a function of p. Most means share their weights, so those amounts are added first."""
        classes, distinct = self._weight_classes
        totals = combine((1, {classes[j]: amount}) for j, amount in amounts)
        return combine((total, distinct[i]) for i, total in totals.items())

    @cached_property
    def _largest_shared_weight(self) -> Fraction | None:
        _, distinct = self._weight_classes
        return max(distinct[0].values(), default=None) if len(distinct) == 1 else None

    def heaviest(self, amounts: Sequence[tuple[int, Fraction]]) -> Fraction:
        """The largest Σ amount·W_j under any p, for amounts that are not negative."""
        if self._largest_shared_weight is not None:
            return self._largest_shared_weight * sum(amount for _, amount in amounts)
        return max(self.weighted(amounts).values(), default=Fraction(0))

    def limit(self, row: Affine) -> Affine:
        """W·row(η) as a function of p, for a row whose estimates have the one weight W."""
        codes = [(c, self.of[j].code) for j, c in linear(row).items()]
        return combine([*codes, (1, self.weighted([(max(row), row.get(CONSTANT, Fraction(0)))]))])


class Differences(Sequence[Affine]):
    """One score less each of the scores. A link with many scores needs few of these rows."""

    def __init__(self, own: Affine, scores: Sequence[Affine]) -> None:
        self.own = own
        self.scores = scores
        self._last: dict[int, Affine] = {}  # a pair reads its row several times

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, i: int) -> Affine:  # type: ignore[override]
        if i not in self._last:
            self._last = {i: minus(self.own, self.scores[i])}
        return self._last[i]


class Pair(NamedTuple):
    """Where the link predicts `column`, the `rows` are nonnegative. They are affine in the estimates.

    At each p of the `area`, the gap ε = p·(L_column - L_rival) is at most -Σ multiplier·W·row(η). Hence it is at most
    -Σ b_j·e_j, for the `slopes` b.
    """

    piece: int
    column: int
    rival: int
    area: int
    rows: Sequence[Affine]
    multipliers: Mapping[int, Fraction]

    @property
    def name(self) -> str:
        return f"{self.piece} {self.rival} {self.area}"

    @property
    def slopes(self) -> Affine:
        return linear(combine((w, self.rows[i]) for i, w in self.multipliers.items()))

    @property
    def is_homogeneous(self) -> bool:
        return all(CONSTANT not in self.rows[i] for i in self.multipliers)

    def gap(self, target: Target) -> Affine:
        return difference(target.columns[self.column], target.columns[self.rival])

    def can_lose(self, target: Target) -> bool:
        """Whether the rival is better under some label."""
        return any(map(gt, target.columns[self.column], target.columns[self.rival]))


def above_least(scores: Sequence[Affine]) -> list[Affine]:
    """The scores less one common function, so that the least coefficient of each estimate is 0."""
    # Integers make the many differences quick. The constants stay fractions, since they are divided by coefficients.
    scores = list(map(_with_integers, scores))
    least = {}
    for j in {j for score in scores for j in linear(score)}:
        poll()
        least[j] = min(score.get(j, 0) for score in scores)
    common: Any = {j: c for j, c in least.items() if c}
    return [_with_integers(minus(score, common)) for score in scores]


def _with_integers(f: Affine) -> Any:
    return f | {j: whole(c) for j, c in linear(f).items()}


def pairs_of_scores(target: Target, columns: Sequence[int], scores: Sequence[Affine]) -> Iterator[Pair]:
    """For a link that takes the largest score, where the limits of the scores are the negated risks of the columns."""
    for piece, (t, own) in enumerate(zip(columns, scores, strict=True)):
        poll()
        rows = Differences(own, scores)
        for i, s in enumerate(columns):
            for area in range(len(target.areas)):
                yield Pair(piece, t, s, area, rows, {i: Fraction(1)})


def pairs_of_pieces(target: Target, means: Means, pieces: Sequence[Piece]) -> Iterator[Pair]:
    for piece, (t, rows, areas) in enumerate(pieces):
        poll()
        limits = [means.limit(row) if linear(row) else constant_limit(row, target.n) for row in rows]
        for area, s, multipliers in regret_weights(target, limits, t, areas):
            yield Pair(piece, t, s, area, rows, multipliers)


def constant_limit(row: Affine, labels: int) -> Affine:
    return dict.fromkeys(range(labels), row[CONSTANT]) if row else {}
