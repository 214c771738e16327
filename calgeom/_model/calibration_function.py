"""The calibration function of a surrogate and its link, by numerical search. Nothing here is a proof.

    δ(ε) = the least surrogate regret of scores u under a distribution p, where link(u) has target regret ≥ ε.

Each pair (p, u) that is tried bounds δ from above, at every ε up to its target regret. The search keeps the best pair
for each level of ε, and improves it by random changes. A changed p is moved back to its level, and a changed u is
moved towards p's minimiser until the link is about to change its prediction. The link is only ever called, so it may
be of any kind, and the surrogate need not be convex or smooth.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from calgeom._expression.floating import Floats
from calgeom._expression.minimisers import Minimisers
from calgeom._geometry.polytope import polytope_of, simplex_rows
from calgeom._model.link import rule_of
from calgeom._model.question import Question
from calgeom._model.rules import UNSURE, Predictions
from calgeom._model.surrogate import definition
from calgeom._support.budget import report, seconds_left

_LEVELS = 24
_ROUNDS = 5  # after each, the best pairs are measured with the accurate solver
_GENERATIONS = 7  # in a round
_CHILDREN = 20  # of each level, in a generation
_SEEDS = 80
_MOST_TIED = 32
_TIE_SIZES = 12
_FAR = 10  # typical distances between scores
_HALVINGS = 16
_LEAST_WEIGHT = 1e-12


@dataclass(frozen=True)
class RegretPair:
    """Under the distribution p, the scores u have these two regrets. The link takes u to `prediction`."""

    target: float
    surrogate: float
    p: Floats
    u: Floats
    prediction: int


def allowed_polytopes(question: Question) -> list[Floats]:
    """The vertices of the closure of each area."""
    n = question.loss.n_labels
    if question.on is None:
        return [np.eye(n)]
    closures = (polytope_of(n, (*simplex_rows(n), *area.closure)) for area in question.areas)
    return [np.array(closure.vertices, dtype=float) for closure in closures]


def calibration_function(question: Question, levels: Sequence[float] | None = None) -> list[RegretPair]:
    """For each level of target regret that can be reached, the pair with the least surrogate regret that was found.

    The default levels run from 2% of the largest regret that the link can have to nearly all of it.
    """
    assert question.link is not None
    polytopes = allowed_polytopes(question)
    if levels is None:
        risks = np.vstack(polytopes) @ np.array(question.loss)
        regrets = risks - risks.min(axis=1, keepdims=True)
        largest = regrets[:, list(rule_of(question.link).outcomes) or slice(None)].max()
        levels = (0.999 * largest * np.linspace(0, 1, _LEVELS + 1)[1:] ** 1.25).tolist() if largest > 0 else []
    if not len(levels):
        return []
    minimisers = Minimisers(definition(question.psi))
    with np.errstate(all="ignore"):
        found = [pair for vertices in polytopes for pair in _Search(question, minimisers, vertices, levels).run()]
    reaching = ([pair for pair in found if pair.target >= level] for level in levels)
    return [min(pairs, key=lambda pair: pair.surrogate) for pairs in reaching if pairs]


@dataclass
class _Pairs:
    """A pair in each row. A distribution is given by its `weights` on the vertices of the polytope."""

    weights: Floats
    scores: Floats
    minimisers: Floats
    predictions: Predictions

    def __getitem__(self, rows: NDArray[np.intp]) -> _Pairs:
        return _Pairs(self.weights[rows], self.scores[rows], self.minimisers[rows], self.predictions[rows])

    def __add__(self, other: _Pairs) -> _Pairs:
        return _Pairs(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def __len__(self) -> int:
        return len(self.weights)


class _Search:
    """The search on one polytope of distributions."""

    def __init__(self, question: Question, minimisers: Minimisers, vertices: Floats, levels: Sequence[float]) -> None:
        assert question.link is not None
        self.rule = rule_of(question.link)
        self.minimisers = minimisers
        self.vertices = vertices
        self.costs = vertices @ np.array(question.loss)  # of each prediction, at each vertex
        self.levels = np.array(levels)
        self.generations = _GENERATIONS if definition(question.psi).form is not None else 1  # code is slow to call
        self.random = np.random.default_rng(0)

    def run(self) -> list[RegretPair]:
        seeds = self._seeds()
        spread = float(np.median(np.abs(seeds.minimisers - np.median(seeds.minimisers, axis=0))))
        self.scale = min(spread, 10.0) or 1.0  # a typical distance between scores
        fresh = self._fresh(seeds, 3 * _CHILDREN * len(self.levels))
        if not len(fresh):  # the link has no quick answer anywhere
            return []
        best = self._best(seeds + fresh + self._many_way_ties())
        measured = []
        for done in range(_ROUNDS):
            started = time.monotonic()
            report(f"searching for the least surrogate regret: round {done + 1} of {_ROUNDS}")
            for _ in range(self.generations):
                best = self._best(best + self._changed(best) + self._fresh(seeds, 4 * len(self.levels)))
            best.minimisers = self.minimisers(best.weights @ self.vertices)
            measured += self._results(best)
            if 2 * (time.monotonic() - started) > seconds_left():  # a coarser curve is better than none
                break
        return measured

    def _seeds(self) -> _Pairs:
        """Minimisers under random distributions. Most of these give weight to only a few vertices."""
        count = len(self.vertices)
        support = self.random.choice([2, 3, count], _SEEDS)
        ranks = self.random.permuted(np.tile(np.arange(count), (_SEEDS, 1)), axis=1)
        weights = _normalised(self.random.exponential(size=ranks.shape) * np.where(ranks < support[:, None], 1, 1e-4))
        scores = self.minimisers(weights @ self.vertices)
        return _Pairs(weights, scores, scores, self._predict(scores))

    def _many_way_ties(self) -> _Pairs:
        """Scores that just favour the first of several vertices, under distributions that are even on the others.

        The least regret is often there, and random changes would have to line up all those scores at once.
        """
        count = len(self.vertices)
        order = self.random.permutation(count)[:_MOST_TIED]
        corners = self._scores_for(_normalised(np.eye(count)[order] + 1e-9) @ self.vertices)
        sizes = np.unique(np.geomspace(min(3, len(order)), len(order), _TIE_SIZES).round().astype(int))
        weights, scores = [], []
        for size in sizes:
            tie = np.average(corners[:size], axis=0, weights=1 + 1e-5 * (np.arange(size) == 0))
            # Some weight also goes to the favoured vertex, or to one that is not in the tie.
            for other, share in product([order[0], *order[size : size + 1]], np.arange(_LEVELS) / _LEVELS):
                row = np.zeros(count)
                row[order[1:size]] = 1
                row[other] = share
                weights.append(row)
                scores.append(tie)
        p = _normalised(np.array(weights))
        tied = np.array(scores)
        return _Pairs(p, tied, self.minimisers.estimate(p @ self.vertices), self._predict(tied))

    def _scores_for(self, p: Floats) -> Floats:
        """Good scores for each row of p that treat the other labels alike. A non-convex minimiser need not."""
        minimisers = self.minimisers
        if minimisers.is_convex:
            return minimisers(p)
        slopes = minimisers.numerical.risks(np.tile(minimisers.centre, (len(p), 1)), p)[1]
        reach = _FAR * max(self.scale, 1) * len(p)  # so that a mean of the rows is still far out
        return minimisers.centre - reach * np.nan_to_num(slopes / np.abs(slopes).max())

    def _fresh(self, seeds: _Pairs, count: int) -> _Pairs:
        """New pairs. Some have scores far from any minimiser, where the link may make other predictions."""
        pairs = seeds[self.random.integers(len(seeds), size=count)]
        sizes = self.scale * self.random.choice([0, 0.1, 1, 4], count)
        pairs.scores = pairs.scores + self.minimisers.noise(self.random, sizes)
        pairs.predictions = self._predict(pairs.scores)
        pairs = pairs[np.flatnonzero(pairs.predictions != UNSURE)]
        if not len(pairs):
            return pairs
        return self._improved(pairs, pairs.weights, pairs.scores, self.random.choice(self.levels, len(pairs)))

    def _changed(self, best: _Pairs) -> _Pairs:
        """Children of the best pair at each level, and of its neighbours, with changes of many sizes."""
        own_level = np.repeat(np.arange(len(self.levels)), _CHILDREN)
        count = len(own_level)
        parents = best[(own_level + self.random.choice([0, 0, 0, 1, -1, 3, -3], count)).clip(0, len(best) - 1)]

        def sizes(least: float, most: float) -> Floats:
            """Log-uniform, and 0 for a third of the children, so that one thing can change at a time."""
            drawn = np.exp(self.random.uniform(np.log(least), np.log(most), count))
            return drawn * (self.random.random(count) > 1 / 3)

        weights = parents.weights * np.exp(sizes(0.02, 8)[:, None] * self.random.normal(size=parents.weights.shape))
        weights = _normalised(weights) + sizes(1e-9, 0.1)[:, None] * self.random.exponential(size=weights.shape)
        distances = np.abs(parents.scores - parents.minimisers).max(axis=1).clip(1e-3 * self.scale, 3 * self.scale)
        scores = parents.scores + self.minimisers.noise(self.random, distances * sizes(0.01, 3))
        return self._improved(parents, _normalised(weights), scores, self.levels[own_level])

    def _improved(self, parents: _Pairs, weights: Floats, scores: Floats, levels: Floats) -> _Pairs:
        """Pairs near the given weights and scores that keep the parents' predictions, and have these target regrets."""
        predictions = parents.predictions
        weights = self._at_levels(weights, predictions, levels)
        minimisers = self.minimisers.estimate(weights @ self.vertices)
        follows = self.random.random(len(scores)) < 0.5  # these scores move as the minimiser has moved
        scores = scores + follows[:, None] * (minimisers - parents.minimisers)

        # Find a point with the prediction, on the ray from the minimiser through the scores if there is one.
        outer = parents.scores.copy()
        for stretch in (4, 1.5, 1):
            trial = minimisers + stretch * (scores - minimisers)
            kept = self._predict(trial) == predictions
            outer[kept] = trial[kept]
        # A convex risk only falls on the way from there to the minimiser. Go as far as the prediction lasts.
        inner, nearest = minimisers.copy(), outer.copy()
        for _ in range(_HALVINGS):
            middle = (inner + nearest) / 2
            kept = self._predict(middle) == predictions
            nearest[kept] = middle[kept]
            inner[~kept] = middle[~kept]
        p = weights @ self.vertices
        risen = self.minimisers.risks(nearest, p) > self.minimisers.risks(outer, p)
        return _Pairs(weights, np.where(risen[:, None], outer, nearest), minimisers, predictions)

    def _at_levels(self, weights: Floats, predictions: Predictions, levels: Floats) -> Floats:
        """Tilt each distribution exponentially, until its prediction costs `levels` more than some rival."""
        risks = weights @ self.costs
        gaps = self.costs.T[predictions][:, :, None] - self.costs  # for each pair, vertex and rival
        rivals = np.where(gaps.max(axis=1) > levels[:, None], risks, np.inf).argmin(axis=1)
        gap = gaps[np.arange(len(weights)), :, rivals]
        direction = gap / np.maximum(np.ptp(gap, axis=1, keepdims=True), 1e-300)

        def tilted(amounts: Floats) -> Floats:
            exponents = amounts[:, None] * direction
            return _normalised(weights * np.exp(exponents - exponents.max(axis=1, keepdims=True)))

        low, high = np.full(len(weights), -100.0), np.full(len(weights), 100.0)
        for _ in range(2 * _HALVINGS):
            middle = (low + high) / 2
            reached = (tilted(middle) * gap).sum(axis=1) >= levels * (1 + 1e-9)
            low = np.where(reached, low, middle)
            high = np.where(reached, middle, high)
        return tilted(high)

    def _predict(self, scores: Floats) -> Predictions:
        """UNSURE at a tie, and outside the surrogate's domain."""
        predictions = self.rule.predict_floats(scores[:, : self.rule.dim])
        return np.where(self.minimisers.inside(scores), predictions, UNSURE)

    def _regrets(self, pairs: _Pairs) -> tuple[Floats, Floats]:
        """The target regret and the surrogate regret of each pair."""
        risks = pairs.weights @ self.costs
        target = risks[np.arange(len(pairs)), pairs.predictions] - risks.min(axis=1)
        p = pairs.weights @ self.vertices
        least = np.minimum(self.minimisers.risks(pairs.minimisers, p), self.minimisers.least_known(p))
        surrogate = np.maximum(self.minimisers.risks(pairs.scores, p) - least, 0)
        return np.where(pairs.predictions == UNSURE, -np.inf, target), surrogate

    def _best(self, pairs: _Pairs) -> _Pairs:
        """For each level, the best pair that reaches it, or if there is none the one that comes nearest."""
        target, surrogate = self._regrets(pairs)
        reaches = target >= self.levels[:, None]
        return pairs[
            np.where(reaches.any(axis=1), np.where(reaches, surrogate, np.inf).argmin(axis=1), target.argmax())
        ]

    def _results(self, pairs: _Pairs) -> list[RegretPair]:
        target, surrogate = self._regrets(pairs)
        p = pairs.weights @ self.vertices
        gains = self.minimisers.risks(pairs.scores, p) - self.minimisers.least_from(pairs.scores, p)
        surrogate = np.maximum(surrogate, gains)
        return [
            RegretPair(float(target[i]), float(surrogate[i]), p[i], pairs.scores[i, : self.rule.dim], int(t))
            for i, t in enumerate(pairs.predictions)
            if surrogate[i] < 1e100
        ]


def _normalised(weights: Floats) -> Floats:
    """Rows that sum to 1, with no weight so small that tilting could not bring it back."""
    weights = np.maximum(weights / weights.sum(axis=1, keepdims=True), _LEAST_WEIGHT)
    return weights / weights.sum(axis=1, keepdims=True)
