"""Links whose boundaries are curved or irrational. Coordinate `dim + j` of a row is the value of `nodes[j]`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import product

import numpy as np

from calgeom._exact.affine import Affine
from calgeom._exact.numbers import Vector
from calgeom._expression.floating import Floats
from calgeom._expression.form import Node
from calgeom._geometry.cover import Region
from calgeom._model.closed_forms.thresholds import count_formula
from calgeom._model.enclosures import RowBounds, Signs
from calgeom._model.formula import Formula
from calgeom._model.rules import UNSURE, LargestRule, LinearRule, Predictions, RegionRule, Regions, Rule, outcomes_of
from calgeom._support import limits
from calgeom._support.budget import polled
from calgeom._support.errors import InputError
from calgeom._support.text import vector_text

MOST_LISTED_WALLS = 8


class CurvedRegionRule(Rule):
    """Predicts by the first of the listed regions that holds the scores. None does where a row of it is undefined."""

    def __init__(
        self, dim: int, nodes: Sequence[Node], regions: Iterable[tuple[int, Region]], otherwise: int | None
    ) -> None:
        self.nodes = tuple(nodes)
        self.curved_regions: Regions = tuple(regions)
        super().__init__(dim, outcomes_of(self.curved_regions, otherwise), otherwise)

    def predict(self, u: Vector) -> int:
        signs = Signs(self.nodes, u)
        for t, rows in self.curved_regions:
            if all(signs.of(row) in (0, 1) for row in rows):
                return t
        return self.predict_outside(u)

    @cached_property
    def _float_rows(self) -> RowBounds:
        return RowBounds(self.nodes, [row for _, rows in self.curved_regions for row in rows])

    def predict_floats(self, scores: Floats) -> Predictions:
        predictions = np.full(len(scores), UNSURE if self.otherwise is None else self.otherwise, dtype=np.intp)
        bounds = self._float_rows(scores)
        end = bounds.low.shape[1]
        for t, rows in reversed(self.curved_regions):  # the first region wins, so it is written last
            own = slice(end - len(rows), end)
            predictions[~(bounds.high[:, own] < 0).any(axis=1)] = UNSURE
            predictions[(bounds.low[:, own] > 0).all(axis=1)] = t
            end -= len(rows)
        return predictions


class CurvedLargestRule(LargestRule):
    """Predicts by the largest of some scores that are not affine in u."""

    def __init__(self, dim: int, nodes: Sequence[Node], scores: Sequence[Affine], outcomes: Sequence[int]) -> None:
        super().__init__(dim, scores, outcomes)
        self.nodes = tuple(nodes)

    def predict(self, u: Vector) -> int:
        signs = Signs(self.nodes, u)
        best = 0
        for j in range(1, len(self.scores)):
            sign = signs.of(self.scores[j] - self.scores[best])
            if sign is None:
                raise InputError(f"The link's scores are not defined at u = {vector_text(u)}. Give another point.")
            if sign > 0:
                best = j
        return self.outcomes[best]

    @cached_property
    def _float_scores(self) -> RowBounds:
        return RowBounds(self.nodes, self.scores)

    def predict_floats(self, scores: Floats) -> Predictions:
        bounds = self._float_scores(scores)
        table = np.array(self.outcomes, dtype=np.intp)
        winners = table[bounds.low.argmax(axis=1)]
        beaten = bounds.high < bounds.low.max(axis=1, keepdims=True)
        return np.where((beaten | (table == winners[:, None])).all(axis=1), winners, UNSURE)


class CountRule(Rule):
    """Predicts how many of the `walls` are positive. Its 2ⁿ regions are listed only for a prover."""

    def __init__(self, dim: int, nodes: Sequence[Node], walls: Sequence[Affine]) -> None:
        super().__init__(dim, range(len(walls) + 1))
        self.nodes = tuple(nodes)
        self.walls = tuple(walls)
        self.is_long = len(walls) > MOST_LISTED_WALLS
        """Whether a proof region by region, which comes with a regret bound, would be slow."""

    @cached_property
    def curved_regions(self) -> Regions:
        remedy = "The link can be called, but has too many regions to be examined."
        limits.require_at_most(2 ** len(self.walls), limits.REGION_PIECES, "regions", remedy)
        sides = polled(product((-1, 1), repeat=len(self.walls)))
        return tuple((signs.count(1), tuple(map(Affine.__mul__, self.walls, signs))) for signs in sides)

    @cached_property
    def regions(self) -> Regions:
        return super().regions if self.nodes else self.curved_regions

    def predict(self, u: Vector) -> int:
        return list(map(Signs(self.nodes, u).of, self.walls)).count(1)

    def allowed(self, u: Vector) -> range:
        """The counts that a proof must allow for, since each wall that is 0 may count or not. There are no nodes."""
        values = [wall(u) for wall in self.walls]
        return range(sum(x > 0 for x in values), sum(x >= 0 for x in values) + 1)

    @cached_property
    def _float_walls(self) -> RowBounds:
        return RowBounds(self.nodes, self.walls)

    def predict_floats(self, scores: Floats) -> Predictions:
        bounds = self._float_walls(scores)
        is_clear = ((bounds.low > 0) | (bounds.high < 0)).all(axis=1)
        return np.where(is_clear, (bounds.low > 0).sum(axis=1), UNSURE)

    def formula(self, names: Sequence[str] | None = None) -> Formula:
        return count_formula(self.notation(names), self.walls)

    def summary(self) -> str:
        return self.text().splitlines()[0]


def region_rule(
    dim: int, nodes: Sequence[Node], regions: Iterable[tuple[int, Region]], otherwise: int | None = None
) -> Rule:
    """The rule with these regions, whose rows are affine in the scores and the nodes."""
    if nodes:
        return CurvedRegionRule(dim, nodes, regions, otherwise)
    return RegionRule(dim, regions, otherwise)


def largest_rule(dim: int, nodes: Sequence[Node], scores: Sequence[Affine], outcomes: Sequence[int]) -> LargestRule:
    """The rule that predicts `outcomes[j]` where `scores[j]` is the largest. On a tie, calling it takes the first."""
    if nodes:
        return CurvedLargestRule(dim, nodes, scores, outcomes)
    return LinearRule(dim, scores, outcomes)
