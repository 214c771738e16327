"""The links that come with a yes."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calgeom._exact.affine import Affine
from calgeom._exact.lp import LinearProgram
from calgeom._exact.numbers import Vector, dot, normalised, over_common_denominator
from calgeom._expression.definition import Definition
from calgeom._expression.export.links import HeaviestMinimiser, LeastRatio
from calgeom._expression.floating import Floats
from calgeom._expression.printing.formulas import form_latex
from calgeom._model.closed_forms import regions_formula
from calgeom._model.closed_forms.mixtures import (
    heaviest_minimiser_formula,
    least_ratio_formula,
    nearest_minimiser_formula,
)
from calgeom._model.closed_forms.regions import FEW
from calgeom._model.formula import Formula, listing
from calgeom._model.names import numbered
from calgeom._model.rules import TIE, UNSURE, NoRegions, Predictions, Regions, Rule, clear_winners
from calgeom._model.triggers import Columns
from calgeom._provers.common.symmetry.blocks import Blocks, inverse, rearrangements, swap_test
from calgeom._provers.polyhedral.links.regions import best_regions
from calgeom._provers.polyhedral.tilings.cell import all_cells
from calgeom._provers.polyhedral.tilings.tiling import Tiling
from calgeom._support.budget import poll
from calgeom._support.errors import InputError

_TABLE_ENTRIES = 2_000_000  # vertices times choices that the best link may hold


class VertexTable(NamedTuple):
    """Vertices as rows of integer weights, and the least weighted surrogate risks there, over one denominator."""

    weights: NDArray[Any]
    risks: NDArray[Any]
    denominator: int


class BestRule(Rule):
    """u ↦ the choice t that maximises its *merit*: the least, over vertices, of surrogate regret / regret of t.

    The choices are the `columns`, and choice j predicts `outcomes[j]`. The vertices are listed on first use.
    """

    description = "the least worst-case ratio of regrets"
    compares_minimisers = False
    """Whether the columns are the loss vectors of the surrogate's minimisers, and not those of the target."""

    def __init__(
        self, dim: int, psi: Definition, vertices: Callable[[], VertexTable], columns: Columns, outcomes: Sequence[int]
    ) -> None:
        super().__init__(dim, outcomes)
        self.psi = psi
        self.columns = columns
        self._list_vertices = vertices

    @cached_property
    def vertices(self) -> VertexTable:
        return self._list_vertices()

    @cached_property
    def choices(self) -> list[tuple[int, NDArray[Any]]]:
        """Each choice's prediction, and its regret at each vertex, in proportion to the vertex's weights."""
        rows = []
        for weights in self.vertices.weights.tolist():
            poll()
            rows.append(self.columns.scaled_risks(weights))
        risks = np.array(rows)
        regrets = (risks - risks.min(axis=1, keepdims=True)).T.copy()
        return [(self.outcomes[t], regrets[t]) for t in self.columns.distinct]

    @cached_property
    def always_optimal(self) -> int | None:
        return next((t for t, regrets in self.choices if not regrets.any()), None)

    def predict(self, u: Vector) -> int:
        if self.always_optimal is not None:
            return self.always_optimal
        weights, risks, denominator = self.vertices
        losses, scale = over_common_denominator(self.psi.epigraph.losses(u))
        excess = weights @ np.array(losses, dtype=object) * denominator - risks * scale
        order = np.argsort(excess)  # a choice that falls behind mostly does so where u is nearly optimal
        best = self.choices[0][0]
        best_merit: Fraction | float = -math.inf
        for t, regrets in self.choices:
            merit: Fraction | float = math.inf
            for i in order[regrets[order] > 0]:
                merit = min(merit, Fraction(excess[i], int(regrets[i])))
                if merit <= best_merit:
                    break
            else:
                best = t
                best_merit = merit
        return best

    @cached_property
    def _float_table(self) -> tuple[Floats, Floats, list[tuple[NDArray[np.intp], Floats]]]:
        """The vertices, the Bayes risks, and for each choice the vertices where it has regret, with one over that."""
        weights, risks, denominator = self.vertices
        totals = weights.sum(axis=1)
        reciprocals = []
        for _, regrets in self.choices:
            at = np.flatnonzero(regrets)
            reciprocals.append((at, totals[at].astype(float) / regrets[at].astype(float)))
        return (weights / totals[:, None]).astype(float), (risks / (totals * denominator)).astype(float), reciprocals

    def predict_floats(self, scores: Floats) -> Predictions:
        if self.always_optimal is not None:
            return np.full(len(scores), self.always_optimal)
        if self.psi.epigraph.form.hidden:  # a numerical inner minimum is not accurate enough to decide by
            return np.full(len(scores), UNSURE)
        points, risks, reciprocals = self._float_table
        losses = self.psi.numerical.losses(scores)
        excess = losses @ points.T - risks
        merits = np.column_stack([(excess[:, at] * factors).min(axis=1) for at, factors in reciprocals])
        size = np.abs(losses).max(axis=1) + np.abs(scores).max(axis=1) + np.abs(risks).max()
        noise = TIE * size * max(factors.max() for _, factors in reciprocals)
        return clear_winners(merits, noise, [t for t, _ in self.choices])

    def formula(self, names: Sequence[str] | None = None) -> Formula:
        """Past two scores, or a few regions, its regions say less than its ratios."""
        notation = self.notation(names)
        if self.dim <= 2 or self.always_optimal is not None:
            with suppress(InputError):  # it has no regions, or too many
                by_regions = regions_formula(notation, self.regions, None)
                if self.dim == 1 or len(by_regions.cases) <= FEW // 2:
                    return by_regions
        outcomes = [self.outcomes[t] for t in self.columns.distinct]
        vectors = [self.columns.vectors[t] for t in self.columns.distinct]
        least_risks, groups = self._orbits()
        if self.compares_minimisers:
            formula = nearest_minimiser_formula(notation, vectors, outcomes, list(least_risks), groups)
            return _with_own_losses(self, formula, self.psi, {})
        formula = least_ratio_formula(notation, outcomes, least_risks, groups)
        columns = dict(zip(map(notation.column, outcomes), vectors, strict=True))
        return _with_own_losses(self, formula, self.psi, columns)

    def _orbits(self) -> tuple[dict[Vector, Fraction], list[tuple[int, ...]]]:
        """The least risk at one vertex of each orbit, under the swaps of labels that keep both; and their blocks."""
        weights, risks, denominator = self.vertices
        rows = [(*ray, risk) for ray, risk in zip(weights.tolist(), risks.tolist(), strict=True)]
        blocks = Blocks.joined_by(self.columns.n, swap_test(rows))
        least_risks = {}
        for *ray, risk in rows:
            if all(ray[a] >= ray[b] for part in blocks.proper for a, b in pairwise(part)):
                least_risks[normalised(ray)] = Fraction(risk, denominator * sum(ray))
        by_support = sorted(sorted(least_risks, reverse=True), key=lambda p: sum(map(bool, p)))
        return {p: least_risks[p] for p in by_support}, blocks.proper

    @property
    def exported(self) -> LeastRatio:
        form = self.psi.epigraph.form
        points, risks, _ = self._float_table
        totals = self.vertices.weights.sum(axis=1)
        regrets = np.array([own / totals for _, own in self.choices], dtype=float)
        return LeastRatio(form, points, risks, regrets, [t for t, _ in self.choices])

    @cached_property
    def regions(self) -> Regions:
        if self.always_optimal is not None:
            return ((self.always_optimal, ()),)
        form = self.psi.epigraph.form
        if form.hidden:
            raise NoRegions("The link's regions cannot be listed for this surrogate. Use it by calling it on scores.")
        weights, risks, denominator = self.vertices
        excess = []
        for vertex, risk in zip(weights.tolist(), risks, strict=True):
            poll()
            excess.append(Affine.combination(vertex, form.outputs) - Fraction(risk, denominator))
        merits = []
        for t, regrets in self.choices:
            poll()
            merits.append((t, [e * Fraction(1, r) for e, r in zip(excess, regrets.tolist(), strict=True) if r]))
        return best_regions(form, merits)


class MixtureRule(Rule):
    """Write ψ(u) as at least a mixture of the cells' loss vectors, and follow the cell with the largest weight.

    Under a symmetry ψ(u) is sorted first, and the mixture need only be no worse on the chamber.
    """

    description = "the prediction of the minimiser that weighs most in a mixture below ψ(u)"

    def __init__(
        self, psi: Definition, blocks: Blocks, vectors: Sequence[Vector], columns: Columns, choices: Sequence[int]
    ) -> None:
        super().__init__(_visible(psi), ())
        self._psi = psi
        self._blocks = blocks
        self._vectors = vectors
        self._columns = columns
        self._choices = choices

    @cached_property
    def _risks_on_chamber(self) -> list[tuple[tuple[int, ...], Affine]]:
        """Each ray of the chamber, with the risk of a mixture there as a function of its weights."""
        return [(ray, Affine.of([dot(ray, z) for z in self._vectors])) for ray in self._blocks.chamber_rays()]

    def formula(self, names: Sequence[str] | None = None) -> Formula:
        notation = self.notation(names)
        shifted = self._columns.shifted
        outcomes = [shifted.index(shifted[t]) for t in self._choices]
        has_zeros = not self._columns.integers.min(axis=0).any()
        formula = heaviest_minimiser_formula(notation, self._vectors, outcomes, self._blocks.proper, has_zeros)
        columns = {}
        if self._blocks.proper:  # only then does it speak of L
            columns = {notation.column(t): own for t, own in enumerate(self._columns.vectors)}
        return _with_own_losses(self, formula, self._psi, columns)

    @property
    def exported(self) -> HeaviestMinimiser:
        shifted = self._columns.shifted
        tables = (self._blocks.chamber_rays(), self._vectors, [shifted[t] for t in self._choices], shifted)
        floats = [np.array(table, dtype=float) for table in tables]
        return HeaviestMinimiser(self._psi.epigraph.form, self._blocks.parts, *floats)

    def predict_floats(self, scores: Floats) -> Predictions:
        return np.full(len(scores), UNSURE)

    def predict(self, u: Vector) -> int:
        losses = self._psi.epigraph.losses(u)
        order = self._blocks.sorting(losses)
        rising = [losses[y] for y in order]
        count = len(self._choices)
        slack = Affine.variable(count)
        rows = [dot(ray, rising) + slack * sum(ray) - risk for ray, risk in self._risks_on_chamber]
        weights = LinearProgram(count + 1, rows, [Affine.of([1] * count, -1)], range(count)).minimise(slack).point
        column = self._columns.shifted[self._choices[max(range(count), key=weights.__getitem__)]]
        return self._columns.shifted.index(tuple(column[y] for y in inverse(order)))


def _with_own_losses(rule: Rule, formula: Formula, psi: Definition, columns: Mapping[str, Vector]) -> Formula:
    """The formula speaks of ψ and L. If those are not the user's, it defines them."""
    if not rule.has_own_labels:
        return formula
    form = psi.epigraph.form
    losses = [line.removeprefix(r"\text{where } ") for line in form_latex(form, numbered(len(form.outputs)))]
    costs = [f"L_{{{t}}} = {listing(list(map(str, column)))}" for t, column in columns.items()]
    return replace(formula, definitions=[*formula.definitions, *losses, *costs])


def best_rule(psi: Definition, tiling: Tiling, columns: Columns, choices: Sequence[int], whole: bool) -> Rule:
    """The link with the smallest regret constant if the vertices fit in memory, else `cell_rule`."""
    if _has_room(tiling, len(columns.distinct)):
        return _over_vertices(psi, tiling, columns, range(len(columns.vectors)))
    return cell_rule(psi, tiling, columns, choices, whole)


def cell_rule(psi: Definition, tiling: Tiling, columns: Columns, choices: Sequence[int], whole: bool) -> Rule:
    """A link that, near a minimiser, predicts the choice of a cell that holds the distribution.

    There is a choice for each cell if `whole`, and otherwise for each in the chamber, under a symmetry of the loss.
    """
    if _has_room(tiling, tiling.cell_count):
        if not whole:
            shifted = columns.shifted
            choices = [shifted.index(cell.placed(shifted[choices[cell.index]])) for cell in all_cells(tiling)]
        rule = _over_vertices(psi, tiling, tiling.columns, choices)
        rule.compares_minimisers = True
        return rule
    if whole:
        return MixtureRule(psi, Blocks.trivial(columns.n), tiling.columns.vectors, columns, choices)
    return MixtureRule(psi, tiling.blocks, tiling.chamber_columns.vectors, columns, choices)


def _visible(psi: Definition) -> int:
    """How many scores a link sees."""
    return psi.epigraph.form.dim - psi.epigraph.form.hidden


def _has_room(tiling: Tiling, choices: int) -> bool:
    if tiling.vertices is None:
        return False
    count = sum(tiling.blocks.orbit_size(tiling.vertices[i].weights) for i in tiling.corners)
    return count * max(choices, 100) <= _TABLE_ENTRIES


def _over_vertices(psi: Definition, tiling: Tiling, columns: Columns, outcomes: Sequence[int]) -> BestRule:
    return BestRule(_visible(psi), psi, partial(_vertex_table, tiling), columns, outcomes)


def _vertex_table(tiling: Tiling) -> VertexTable:
    assert tiling.vertices is not None
    rays = []
    risks = []
    for i in sorted(tiling.corners):
        weights, risk = tiling.vertices[i]
        for image in rearrangements(weights, tiling.blocks.parts):
            rays.append(image)
            risks.append(risk)
    numerators, denominator = over_common_denominator(risks)
    return VertexTable(np.array(rays, dtype=object), np.array(numerators, dtype=object), denominator)
