"""The link that lets each term's link choose its own part of the prediction."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import product

import numpy as np

from calgeom._exact.affine import Affine
from calgeom._exact.numbers import Vector
from calgeom._expression.epigraph import Epigraph
from calgeom._expression.floating import Floats
from calgeom._expression.form import Form
from calgeom._model.closed_forms import product_formula
from calgeom._model.closed_forms.regions import FEW
from calgeom._model.formula import Formula, shortest
from calgeom._model.link import link_of
from calgeom._model.rules import UNSURE, LinearRule, Predictions, Regions, Rule
from calgeom._provers.common.link_cover import cover
from calgeom._support import limits
from calgeom._support.budget import polled


class ProductRule(Rule):
    """Rule i reads the scores `places[i]`. `column_of` gives the prediction for what they choose together."""

    description = "one choice for each group of scores"

    def __init__(
        self, rules: Sequence[Rule], places: Sequence[list[int]], column_of: dict[tuple[int, ...], int]
    ) -> None:
        super().__init__(sum(map(len, places)), sorted(column_of.values()))
        self._rules = rules
        self._places = places
        self._column_of = column_of

    def predict(self, u: Vector) -> int:
        pairs = zip(self._rules, self._places, strict=True)
        return self._column_of[tuple(rule.predict(tuple(u[i] for i in own)) for rule, own in pairs)]

    def predict_floats(self, scores: Floats) -> Predictions:
        pairs = zip(self._rules, self._places, strict=True)
        choices = np.column_stack([rule.predict_floats(scores[:, own]) for rule, own in pairs])
        return np.array([self._column_of.get(tuple(choice), UNSURE) for choice in choices.tolist()], dtype=np.intp)

    def formula(self, names: Sequence[str] | None = None) -> Formula:
        parts = [rule.with_own_labels().formula() for rule in self._rules]
        by_parts = product_formula(self.notation(names), parts, self._places, self._column_of)
        if len(self._column_of) > FEW or any(rule.dim > 1 for rule in self._rules):
            return by_parts
        return shortest([super().formula(names), by_parts])

    @cached_property
    def regions(self) -> Regions:
        by_term = []
        for rule, own in zip(self._rules, self._places, strict=True):
            scores = list(map(Affine.variable, own))
            by_term.append([(s, [row.substitute(scores) for row in rows]) for s, rows in _all_regions(rule)])
        limits.require_at_most(math.prod(map(len, by_term)), limits.REGION_PIECES, "regions", "Use it by calling it.")
        return tuple(
            (self._column_of[tuple(s for s, _ in picks)], tuple(row for _, rows in picks for row in rows))
            for picks in polled(product(*by_term))
        )


class LinearProductRule(LinearRule):
    """The same link, where each rule takes its largest score. It then takes the largest of their sums."""

    def __init__(
        self, rules: Sequence[LinearRule], places: Sequence[list[int]], column_of: dict[tuple[int, ...], int]
    ) -> None:
        self._by_parts = ProductRule(rules, places, column_of)
        options = [
            [
                (s, score.substitute(list(map(Affine.variable, own))))
                for s, score in zip(rule.outcomes, rule.scores, strict=True)
            ]
            for rule, own in zip(rules, places, strict=True)
        ]
        picks = list(polled(product(*options)))
        scores = [Affine.sum(score for _, score in each) for each in polled(picks)]
        super().__init__(self._by_parts.dim, scores, [column_of[tuple(s for s, _ in each)] for each in picks])

    def formula(self, names: Sequence[str] | None = None) -> Formula:
        return self._by_parts.formula(names)


def _all_regions(rule: Rule) -> Regions:
    """With convex pieces for what it predicts otherwise."""
    if rule.otherwise is None:
        return rule.regions
    pieces = cover(link_of(rule), Epigraph(Form(rule.dim, (), (), ()))).pieces
    return tuple((piece.prediction, piece.rows) for piece in pieces)
