"""How a link decides. A `Link` is the public face of one `Rule`, which the provers read through `rule_of`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calgeom._exact.affine import Affine
from calgeom._exact.numbers import Vector
from calgeom._expression.export.links import LinkSource
from calgeom._expression.floating import FloatMap, Floats
from calgeom._expression.form import Node
from calgeom._expression.notes import Note
from calgeom._geometry.cover import Piece, Region
from calgeom._model.closed_forms import largest_formula, regions_formula
from calgeom._model.formula import Formula, Notation, in_words
from calgeom._support import limits
from calgeom._support.budget import polled
from calgeom._support.errors import InputError
from calgeom._support.text import vector_text

Predictions = NDArray[np.intp]
Regions = tuple[tuple[int, Region], ...]
"""Closed sets, each with its prediction. A set is where all of its rows are nonnegative."""

_SUMMARY_CHARACTERS = 140
_SUMMARY_ENTRIES = 20_000
UNSURE = -1
TIE = 2e-7  # floats this close, relative to the terms, leave the decision to rationals; it covers a float32


class NoRegions(InputError):
    """A link can be called, but has no description as piecewise-linear regions."""


class Rule:
    """A map from `dim` scores to the columns in `outcomes`. A subclass gives `regions`, or both ways to predict."""

    description: str | None = None
    """The rule in a few words, such as "the index of the largest score"."""
    nodes: tuple[Node, ...] = ()
    """Functions of the scores, as in a `Form`. Only a curved link has any."""
    notes: tuple[Note, ...] = ()
    """What reading the link's numbers assumed."""
    target: NDArray[Any] | None = None
    """For a link that was found for a loss: its columns, as in a `Notation`."""
    has_own_labels = False
    """Whether it was found for other labels than the user's: the classes of one term, or some mixtures."""

    def __init__(self, dim: int, outcomes: Sequence[int], otherwise: int | None = None) -> None:
        self.dim = dim
        self.outcomes = outcomes
        """The columns that it can predict. Empty if they are not known."""
        self.otherwise = otherwise
        """The prediction outside every region."""

    @cached_property
    def regions(self) -> Regions:
        """Convex polyhedra in the scores. A subclass may find them only when they are needed."""
        if self.nodes:
            raise NoRegions("The link has curved or irrational boundaries, and one method needs polyhedral regions.")
        raise NoRegions("The link is not made of piecewise-linear regions. Use it by calling it on scores.")

    @cached_property
    def curved_regions(self) -> Regions:
        """The regions of any link that has some, with rows that are affine in the scores and then the `nodes`."""
        return self.regions

    @cached_property
    def closed_form(self) -> Rule | None:
        """For a link that a prover found: the same link by regions or by a largest score, if it has such a form."""
        return None

    @property
    def exported(self) -> LinkSource | None:
        """How to write the link as code, for a rule that has a shorter way than by its closed form or regions."""
        return None

    @cached_property
    def mean(self) -> Any:
        """For a link that decodes the means which a smooth surrogate estimates: the rule that `check` examines."""
        return None

    def predict(self, u: Vector) -> int:
        """The prediction at one point, decided exactly."""
        for t, rows in self.regions:
            if u in Piece(rows):
                return t
        return self.predict_outside(u)

    def predict_outside(self, u: Vector) -> int:
        """The prediction at a point that no region holds."""
        if self.otherwise is None:
            raise InputError(f"No region of the link holds u = {vector_text(u)}. Add one, or give otherwise=.")
        return self.otherwise

    def predict_floats(self, scores: Floats) -> Predictions:
        """Predictions for many points, with UNSURE wherever rounding could matter."""
        predictions = np.full(len(scores), UNSURE if self.otherwise is None else self.otherwise, dtype=np.intp)
        noise = TIE * np.abs(scores).sum(axis=1, keepdims=True) + 1e-300
        for t, values, offsets in reversed(self._float_regions):  # the first region wins, so it is written last
            slack = values(scores)
            error = noise + TIE * offsets
            predictions[(slack >= -error).all(axis=1)] = UNSURE
            predictions[(slack > error).all(axis=1)] = t
        return predictions

    @cached_property
    def _float_regions(self) -> list[tuple[int, Callable[[Floats], Floats], Floats]]:
        units = [(t, [row.unit() for row in rows]) for t, rows in self.regions]
        return [(t, FloatMap(rows), np.array([float(abs(row.constant)) for row in rows])) for t, rows in units]

    def found_for(self, target: NDArray[Any]) -> Rule:
        """The same rule, whose formula may speak of this loss."""
        rule = copy(self)
        rule.target = target
        return rule

    def with_own_labels(self) -> Rule:
        rule = copy(self)
        rule.has_own_labels = True
        return rule

    def notation(self, names: Sequence[str] | None) -> Notation:
        return Notation(self.dim, self.nodes, names, self.target)

    def formula(self, names: Sequence[str] | None = None) -> Formula:
        """The link written out, with these names for the columns."""
        if self.closed_form is not None:
            return self.closed_form.formula(names)
        try:
            return regions_formula(self.notation(names), self.curved_regions, self.otherwise)
        except InputError:  # it has no regions, or too many
            return in_words(self.description or "what its own code returns")

    def text(self, names: Sequence[str] | None = None) -> str:
        return self.formula(names).text()

    def latex(self, names: Sequence[str] | None = None) -> str:
        return self.formula(names).latex()

    def summary(self) -> str | None:
        """A few words, or a short formula, that take no search to find."""
        rule = self.closed_form or self
        is_explicit = isinstance(rule, LargestRule | RegionRule) or rule.nodes or self.mean is not None
        if is_explicit and len(rule.outcomes) * rule.dim <= _SUMMARY_ENTRIES:
            lines = self.text().splitlines()
            if sum(map(len, lines)) <= _SUMMARY_CHARACTERS:
                return "; ".join(line.strip() for line in lines)
        return self.description

    def __getstate__(self) -> dict[str, Any]:
        """Compiled float functions are rebuilt on use."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_float")}


class RegionRule(Rule):
    """Predicts by the first of the listed polyhedra that holds the scores."""

    def __init__(self, dim: int, regions: Iterable[tuple[int, Region]], otherwise: int | None = None) -> None:
        self.regions = tuple(regions)
        super().__init__(dim, outcomes_of(self.regions, otherwise), otherwise)


class LargestRule(Rule):
    """Predicts `outcomes[j]` where `scores[j]` is the largest, so its regions cover every u."""

    def __init__(self, dim: int, scores: Sequence[Affine], outcomes: Sequence[int]) -> None:
        super().__init__(dim, tuple(outcomes))
        self.scores = tuple(scores)

    @cached_property
    def curved_regions(self) -> Regions:
        remedy = "The link can be called, but has too many choices to be examined."
        limits.require_at_most(len(self.scores) ** 2, 30 * limits.REGION_PIECES, "inequalities", remedy)
        return tuple(
            (t, tuple(dict.fromkeys(score - rival for rival in self.scores if rival != score)))
            for t, score in polled(zip(self.outcomes, self.scores, strict=True))
        )

    @cached_property
    def digits(self) -> list[Affine]:
        """If choice b is made where wall j is positive just for the binary digits 2^j of b: those walls. Else none."""
        sums = [self.scores[0]]
        walls = []
        while 2 * len(sums) <= len(self.scores) and sums[-1] == self.scores[len(sums) - 1]:
            walls.append(self.scores[len(sums)] - sums[0])
            sums += [own + walls[-1] for own in polled(sums)]
        return walls if tuple(sums) == self.scores else []

    def formula(self, names: Sequence[str] | None = None) -> Formula:
        return largest_formula(self.notation(names), self.scores, self.outcomes)


class LinearRule(LargestRule):
    """Predicts by the largest of some scores that are affine in u."""

    @cached_property
    def regions(self) -> Regions:
        return self.curved_regions

    def predict(self, u: Vector) -> int:
        values = [score(u) for score in self.scores]
        return self.outcomes[values.index(max(values))]

    @cached_property
    def _float_scores(self) -> tuple[Callable[[Floats], Floats], float]:
        unit = 1 / max(score.scale for score in self.scores)
        scaled = [score * unit for score in self.scores]
        return FloatMap(scaled), max(float(abs(score.constant)) for score in scaled)

    def predict_floats(self, scores: Floats) -> Predictions:
        values, offset = self._float_scores
        return clear_winners(values(scores), TIE * (np.abs(scores).sum(axis=1) + offset), self.outcomes)


def outcomes_of(regions: Regions, otherwise: int | None) -> list[int]:
    outcomes = [t for t, _ in regions]
    if otherwise is not None:
        outcomes.append(otherwise)
    return outcomes


def clear_winners(values: Floats, noise: Floats, predictions: Sequence[int]) -> Predictions:
    """For each row, the prediction with the largest value, or UNSURE if another is within `noise` of it."""
    table = np.array(predictions, dtype=np.intp)
    winners = table[values.argmax(axis=1)]
    close = ~(values < (values.max(axis=1) - noise)[:, None])
    return np.where((close & (table != winners[:, None])).any(axis=1), UNSURE, winners)
