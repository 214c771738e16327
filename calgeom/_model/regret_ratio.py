"""The largest ratio of target regret to a power of the surrogate regret that a quick search finds. It is no proof.

On a segment of distributions, the best prediction changes at some tie. The minimiser just before the tie is at the edge
of its prediction's region, and has little surrogate regret under the distributions beyond. The search tries many
segments and varies the best. Last, it moves the best scores to the least risk that keeps their prediction.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from calgeom._exact.affine import Affine
from calgeom._expression.floating import FloatProgram, Floats
from calgeom._expression.minimisers import Minimisers
from calgeom._expression.numerical import Unbounded
from calgeom._model.calibration_function import allowed_polytopes, calibration_function
from calgeom._model.link import rule_of
from calgeom._model.question import Question
from calgeom._model.rules import UNSURE, LargestRule, NoRegions
from calgeom._model.surrogate import definition
from calgeom._support.budget import poll, report
from calgeom._support.errors import InputError

_FEW_SCORES = 6  # up to this many, the best segments are varied
_MANY_SCORES = 40  # past this many, the risks are minimised one at a time
_MOST_SCORES = 120  # past this many, none is minimised within a region
_SEGMENTS = 48
_ROUNDS = 3
_KEPT = 3
_NUDGES = 64
_BEFORE = 1e-4  # how far before the tie the minimiser is taken, relative to the nearer end of the segment
_WELL_BEFORE = 0.02  # the same, for the solver of single risks, whose error could otherwise pass the tie
_HALVINGS = 12
_BEYOND = (0.05, 0.3, 1)  # how far beyond it p is, relative to the far end
_LEAST_WEIGHT = 1e-10
_SOLVER_ERROR = 1e-9  # added to each surrogate regret, and a thousand times that relatively


class Worst(NamedTuple):
    """Where a prover saw the largest gap² over regret: under p, with this prediction and these estimates."""

    ratio: Fraction
    p: Floats
    prediction: int
    estimates: dict[int, float]
    u: Floats | None = None
    """Scores with those estimates."""


class _Candidate(NamedTuple):
    ratio: float
    p: Floats
    u: Floats
    prediction: int
    segment: Floats | None = None
    """Its two ends as weights on the vertices, and then how far beyond the tie p is."""


def thorough_ratio(question: Question, exponent: float) -> float:
    """From the search for the whole calibration function, which takes some seconds."""
    try:
        pairs = calibration_function(question)
    except Unbounded:
        return 0.0
    return max((float(_ratios(pair.target, pair.surrogate, exponent)) for pair in pairs), default=0.0)


def _ratios(gaps: Any, regrets: Any, exponent: float) -> Floats:
    return np.nan_to_num(gaps / (np.maximum(regrets, 0) * (1 + 1000 * _SOLVER_ERROR) + _SOLVER_ERROR) ** exponent)


def largest_ratio(question: Question, exponent: float, near_worst: Sequence[Worst] = ()) -> float:
    report("searching for a lower bound on the regret constant")
    with np.errstate(all="ignore"), suppress(Unbounded):  # the risk need be bounded only under the allowed p
        search = _Search(question, exponent)
        starts = [each for each in near_worst if each.u is not None][:2]
        starts += [each._replace(u=None) for each in near_worst][: 4 - len(starts)]  # at a kink, u may be stuck
        candidates = [candidate for each in starts for candidate in search.in_region(each.p, each.prediction, each.u)]
        candidates += [candidate for each in near_worst for candidate in search.beside(each)]
        found = [candidate for vertices in allowed_polytopes(question) for candidate in search.on_segments(vertices)]
        found = _best(found)
        if search.has_few_scores:
            candidates += [moved for each in found for moved in search.in_region(each.p, each.prediction, each.u)]
        return search.measured(candidates + found)
    return 0.0


def _best(candidates: list[_Candidate]) -> list[_Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.ratio)[:_KEPT]


class _Search:
    def __init__(self, question: Question, exponent: float) -> None:
        assert question.link is not None
        self.rule = rule_of(question.link)
        self.exponent = exponent
        self.costs = np.array(question.loss)
        self.minimisers = Minimisers(definition(question.psi))
        self.random = np.random.default_rng(0)
        self.has_few_scores = len(self.minimisers.basis) <= _FEW_SCORES
        self.in_batches = self.minimisers.is_smooth and len(self.minimisers.basis) <= _MANY_SCORES
        self._solved: set[bytes] = set()

    def on_segments(self, vertices: Floats) -> list[_Candidate]:
        count = len(vertices)
        tries = _SEGMENTS if self.in_batches else 8 if self.has_few_scores else 2
        ends = self._first_ends(vertices, tries)
        beyond = self.random.choice(_BEYOND, (len(ends), 1))
        if not self.in_batches:  # with so few segments, the likeliest is tried at every distance
            ends = np.vstack([ends[[0] * len(_BEYOND)], ends[1:]])
            beyond = np.vstack([np.array(_BEYOND)[:, None], beyond[1:]])
        best = _best(self._tried(vertices, np.hstack([ends, beyond])))
        for done in range(_ROUNDS if self.in_batches and self.has_few_scores and best else 0):
            segments = np.repeat([candidate.segment for candidate in best], tries // _KEPT, axis=0)
            sizes = self.random.choice([0, 0.1, 0.5, 2], (len(segments), 1)) / (1 + done)
            noise = self.random.exponential(size=segments.shape) * self.random.choice([0, 0.03], (len(segments), 1))
            segments = (segments + noise * sizes) * np.exp(sizes * self.random.normal(size=segments.shape))
            segments[:, 2 * count] *= np.exp(self.random.normal(size=len(segments)) / (1 + done))
            best = _best(best + self._tried(vertices, segments))
        return best

    def _first_ends(self, vertices: Floats, tries: int) -> Floats:
        """The edges on which a mistake costs the most for its labels' weights; then some from inside to a vertex."""
        count = len(vertices)
        risks = vertices @ self.costs
        regrets = (risks - risks.min(axis=1, keepdims=True))[:, risks.argmin(axis=1)]
        weights = vertices @ self.minimisers.steepness  # of an edge's two directions, the costlier goes first
        promise = np.nan_to_num((1.1 * regrets + regrets.T) / np.add.outer(weights, weights) ** self.exponent)
        order = np.argsort(-promise * (1 + 0.01 * self.random.random(regrets.shape)), axis=None)
        targets, starts = np.divmod(order[: min(tries // 2, count * (count - 1))], count)
        corners = np.eye(count)
        rest = tries - len(starts)
        supports = self.random.random((rest, count)) < self.random.choice([3 / count, 1], (rest, 1))
        inside = self.random.exponential(size=(rest, count)) ** self.random.choice([0.1, 1], (rest, 1)) * supports
        others = corners[self.random.integers(count, size=rest)]
        return np.vstack([np.hstack([corners[starts], corners[targets]]), np.hstack([inside, others])])

    def _tried(self, vertices: Floats, segments: Floats) -> list[_Candidate]:
        """For each segment, its point beyond the tie, with the best of all the segments' scores."""
        count = len(vertices)
        weights = np.maximum(segments[:, : 2 * count].reshape(-1, 2, count), _LEAST_WEIGHT)
        starts, ends = (weights / weights.sum(axis=2, keepdims=True) @ vertices).transpose(1, 0, 2)
        at_start = starts @ self.costs
        at_end = ends @ self.costs
        own = at_start.argmin(axis=1)[:, None]
        lead = at_start - np.take_along_axis(at_start, own, axis=1)
        deficit = np.take_along_axis(at_end, own, axis=1) - at_end
        ties = np.where(deficit > 0, lead / (lead + deficit), np.inf).min(axis=1, keepdims=True)
        crossing = np.flatnonzero(ties[:, 0] < 1)
        if not len(crossing):
            return []
        distance = _BEFORE if self.in_batches else _WELL_BEFORE
        before = starts + (ties - distance * np.minimum(ties, 1 - ties)) * (ends - starts)
        beyond = starts + (ties + np.minimum(segments[:, -1:], 1) * (1 - ties)) * (ends - starts)
        p = beyond[crossing]
        scores, best = np.split(self._minimised(np.vstack([before[crossing], p])), 2)

        predictions = self._predict(scores)
        if not self.in_batches:
            scores = self._toward(scores, best, predictions)
        risks = p @ self.costs
        gaps = (risks - risks.min(axis=1, keepdims=True))[:, predictions] * (predictions != UNSURE)
        regrets = p @ self.minimisers.losses(scores).T - self.minimisers.risks(best, p)[:, None]
        ratios = _ratios(gaps, regrets, self.exponent)
        return [
            _Candidate(ratios[i, j], p[i], scores[j], int(predictions[j]), segments[crossing[i]])
            for i, j in enumerate(ratios.argmax(axis=1).tolist())
            if ratios[i, j] > 0
        ]

    def _toward(self, scores: Floats, ends: Floats, predictions: Floats) -> Floats:
        """Each row of scores, moved toward its end for as long as it keeps its prediction."""
        for _ in range(_HALVINGS):
            middles = (scores + ends) / 2
            is_kept = (self._predict(middles) == predictions)[:, None]
            scores, ends = np.where(is_kept, middles, scores), np.where(is_kept, ends, middles)
        return scores

    def beside(self, worst: Worst) -> list[_Candidate]:
        """Its scores are at a tie. Of some that are very near, the best that the link takes to its prediction."""
        if worst.u is None:
            return []
        p = np.maximum(worst.p, 0) / np.maximum(worst.p, 0).sum()
        scores = worst.u + np.geomspace(1e-4, 1e-2, _NUDGES)[:, None] * self.random.normal(size=(_NUDGES, len(worst.u)))
        scores = scores[self._predict(scores) == worst.prediction]
        if not len(scores):
            return []
        return [_Candidate(0, p, scores[(self.minimisers.losses(scores) @ p).argmin()], worst.prediction)]

    def in_region(self, p: Floats, t: int, start: Floats | None = None) -> list[_Candidate]:
        """Scores with about the least risk under p among those that the link takes to t."""
        from scipy.optimize import minimize

        minimisers = self.minimisers
        p = np.maximum(p, 0) / np.maximum(p, 0).sum()
        if start is None:
            start = self._minimised(0.9 * p[None] + 0.1 / len(p))[0]
        walls = self._walls(t, start)
        if walls is None or len(minimisers.basis) > _MOST_SCORES:
            return []
        origin = start

        def rows(moves: Floats) -> Floats:
            return walls((origin + moves @ minimisers.basis)[:, : self.rule.dim])

        def slopes(x: Floats) -> Floats:
            steps = 1e-6 * np.eye(len(x))
            return (rows(x + steps) - rows(x - steps)).T / 2e-6

        def risk(x: Floats) -> tuple[float, Floats]:
            poll()
            values, gradients = minimisers.numerical.risks((origin + x @ minimisers.basis)[None], p[None])
            return float(values[0]), minimisers.basis @ gradients[0]

        x = np.zeros(len(minimisers.basis))
        for _ in range(2):  # the second time, the walls are scaled as they are near the solution
            sizes = np.linalg.norm(slopes(x), axis=1) + 1e-300
            inside = {
                "type": "ineq",
                "fun": lambda x, sizes=sizes: rows(x[None])[0] / sizes - 1e-6,
                "jac": lambda x, sizes=sizes: slopes(x) / sizes[:, None],
            }
            x = minimize(risk, x, jac=True, method="SLSQP", constraints=inside, options={"ftol": 1e-11}).x
        u = origin + x @ minimisers.basis
        if not (np.isfinite(u).all() and minimisers.inside(u[None])[0]):
            return []
        with suppress(InputError):  # it may have left the link's regions
            if self.rule.predict(tuple(map(Fraction, u[: self.rule.dim].tolist()))) == t:
                return [_Candidate(0, p, u, t)]
        return []

    def _walls(self, t: int, near: Floats) -> FloatProgram | None:
        """The rows of the nearest region in which the link predicts t."""
        rule = self.rule.closed_form or self.rule
        regions: list[Sequence[Affine]]
        if isinstance(rule, LargestRule):
            own = [score for s, score in zip(rule.outcomes, rule.scores, strict=True) if s == t]
            regions = [[score - rival for rival in rule.scores] for score in own]
        else:
            try:
                regions = [rows for s, rows in rule.curved_regions if s == t]
            except NoRegions:
                return None
        walls = [[row for row in rows if row.terms] for rows in regions]
        programs = [FloatProgram(rule.dim, rule.nodes, rows) for rows in walls if rows]
        return max(programs, key=lambda program: program(near[None, : rule.dim]).min(), default=None)

    def measured(self, candidates: list[_Candidate]) -> float:
        """The largest of their ratios, with the accurate solver's least risks."""
        if not candidates:
            return 0.0
        p = np.array([candidate.p for candidate in candidates])
        try:
            best = self.minimisers(p) if self.in_batches else self._minimised(p)
        except Unbounded:  # rounding has taken some p just outside the allowed distributions
            return max(self.measured([each]) for each in candidates) if len(candidates) > 1 else 0.0
        scores = np.array([candidate.u for candidate in candidates])
        least = np.minimum(self.minimisers.risks(best, p), self.minimisers.least_known(p))
        regrets = self.minimisers.risks(scores, p) - np.minimum(least, self.minimisers.least_from(scores, p))
        risks = p @ self.costs
        gaps = risks[np.arange(len(p)), [candidate.prediction for candidate in candidates]] - risks.min(axis=1)
        return float(_ratios(gaps, regrets, self.exponent).max())

    def _minimised(self, p: Floats) -> Floats:
        if self.in_batches:
            return self.minimisers.estimate(p)
        for row in p:
            if row.tobytes() not in self._solved:
                self._solved.add(row.tobytes())
                self.minimisers.solve(row)
        return self.minimisers.best_known(p)

    def _predict(self, scores: Floats) -> Floats:
        """UNSURE at a tie, and outside the surrogate's domain."""
        return np.where(self.minimisers.inside(scores), self.rule.predict_floats(scores[:, : self.rule.dim]), UNSURE)
