"""The least of regret - slope·ε where a link makes one prediction, as a linear program in floats.

Its unknowns are p, then each Q_j = W_j·q_j, then weights that spread each W_j over points (η, q), which cost D(η, q).
Points are added as the dual solution calls for them. That solution is the tilts and multipliers of a line. If D is
convex in both its arguments, as all but a table are, then spreading gains nothing and the program is exact.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import highspy
import numpy as np

from calgeom._expression.floating import Floats
from calgeom._kernel.affine import CONSTANT, Affine
from calgeom._kernel.regret.divergences import Span, Tabulated
from calgeom._kernel.regret.pairs import Means
from calgeom._provers.bounds.cumulants import Cumulants, cumulants, table_of
from calgeom._support.budget import poll

_ROUNDS = 40
_SPARE = 0.15  # this share of the room below the allowed offset may be wasted
_MOST_POINTS = 60  # for each mean. Past that, those that are out of use are dropped.
_OPTIONS = {
    "output_flag": False,
    "presolve": "off",
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-8,
    "small_matrix_value": 1e-12,
    "simplex_iteration_limit": 20_000,
    "simplex_strategy": 4,  # the primal method, since new costs and new columns keep a basis feasible
}


def size(row: Affine) -> Fraction:
    return max(map(abs, row.values()), default=Fraction(1))


def dense(rows: Iterable[Affine], coordinates: Iterable[int]) -> Floats:
    places = {j: i for i, j in enumerate(coordinates)}
    rows = list(rows)
    table = np.zeros((len(rows), len(places)))
    for own, row in zip(table, rows, strict=True):
        for j in row.keys() & places.keys():
            own[places[j]] = row[j]
    return table


class FloatMeans:
    def __init__(self, n: int, means: Means) -> None:
        self.exact = means
        self.numbers = np.array(list(means.of))
        self.scales = np.array([mean.scale for mean in means.of.values()], dtype=float)
        self.codes = dense((mean.code for mean in means.of.values()), range(n))
        self.weights = dense((mean.weights for mean in means.of.values()), range(n))


class FloatRows:
    """Of one piece of the link, and of one area. Each row is divided by its largest coefficient."""

    def __init__(self, means: FloatMeans, rows: list[Affine], area: list[Affine]) -> None:
        table = dense(rows, [*means.exact.of, CONSTANT])
        self.sizes = np.abs(table).max(axis=1, initial=1e-300)
        table /= self.sizes[:, None]
        self.slopes = table[:, :-1]
        self.constants = table[:, -1:] * means.weights[np.abs(self.slopes).argmax(axis=1)]
        """Times W, as functions of p."""
        table = dense(area, range(means.codes.shape[1]))
        self.area_sizes = np.abs(table).max(axis=1, initial=1e-300)
        self.area = table / self.area_sizes[:, None]


class Proposal(NamedTuple):
    offset: float
    tilts: Floats
    rows: Floats
    area: Floats
    """Multipliers, on the rows as they are scaled."""
    p: Floats
    estimates: Floats
    regret: float
    """The program's own solution: a distribution, the mean of each q, and the least regret."""


class Relaxation:
    """For the means that are `used`, and the rows that have no others. Tilts and multipliers are for these alone."""

    def __init__(self, means: FloatMeans, rows: FloatRows, spans: Mapping[int, Span], used: Any) -> None:
        self.numbers: list[int] = means.numbers[used].tolist()
        self.scales = means.scales[used]
        self.codes = means.codes[used]
        self.weights = means.weights[used]
        self.divergences = [means.exact.divergence(j) for j in self.numbers]
        counts = np.count_nonzero(rows.slopes, axis=1)
        self.row_numbers = np.flatnonzero((np.count_nonzero(rows.slopes[:, used], axis=1) == counts) & (counts > 0))
        self.rows = rows.slopes[np.ix_(self.row_numbers, used)]
        self.constants = rows.constants[self.row_numbers]
        self.area = rows.area

        groups: dict[Cumulants, list[int]] = {}
        for i, (j, divergence) in enumerate(zip(self.numbers, self.divergences, strict=True)):
            groups.setdefault(cumulants(divergence, spans[j]), []).append(i)
        self.groups = [(own, np.array(members)) for own, members in groups.items()]
        self.estimates = np.zeros((len(used), max(len(own.estimates) for own in groups)))
        self.tilt_limits = np.zeros((2, len(used)))
        for own, members in self.groups:  # a shorter grid repeats its last point
            self.estimates[members] = own.estimates[-1]
            self.estimates[members, : len(own.estimates)] = own.estimates
            self.tilt_limits[:, members] = np.outer(own.tilt_limits, self.scales[members])

    @cached_property
    def lines(self) -> Program:
        return Program(self, is_local=False)

    @cached_property
    def local_lines(self) -> Program:
        return Program(self, is_local=True)

    def tilted(self, tilts: Floats, is_local: bool) -> tuple[Floats, Floats]:
        """For each mean and each q of its grid: the η to which the tilt moves q, and the cumulant, times the scale."""
        moved = self.estimates.copy()
        values = np.full(moved.shape, -np.inf)
        for own, members in self.groups:
            column = (tilts[members] / self.scales[members])[:, None]
            count = len(own.estimates)
            moved[members, :count], values[members, :count] = own.local(column) if is_local else own.tilted(column)
        return moved, values * self.scales[:, None]

    def all_multipliers(self, found: Proposal) -> Floats:
        """On the rows. A row with one estimate also ends that estimate's span, where it acts through the tilt alone."""
        multipliers = found.rows.copy()
        for i in np.flatnonzero(np.count_nonzero(self.rows, axis=1) == 1):
            (j,) = np.flatnonzero(self.rows[i])
            unexplained = -found.tilts[j] - multipliers @ self.rows[:, j]
            multipliers[i] += max(unexplained / self.rows[i, j], 0)
        return multipliers

    def gains_by_spreading(self, found: Proposal) -> Floats:
        """For each mean, how much more it would cost at the one point that is the average of its points."""
        costs = self.lines.costs_by_mean()
        gains = np.zeros(len(costs))
        for i, divergence in enumerate(self.divergences):
            if isinstance(divergence, Tabulated) and (weight := self.weights[i] @ found.p) > 0:
                whole = table_of(divergence).divergence(self.codes[i] @ found.p / weight, found.estimates[i])
                gains[i] = max(self.scales[i] * weight * whole - costs[i], 0)
        return gains


class Program:
    """It keeps its points and its basis from one slope, and one rival, to the next."""

    def __init__(self, relaxation: Relaxation, is_local: bool) -> None:
        self.of = relaxation
        self.is_local = is_local
        count, n = relaxation.codes.shape
        self.count = count
        self.n = n
        nothing = np.zeros((count, count))
        matrix = np.block(
            [
                [-relaxation.weights, nothing],  # the points' weights sum to W,
                [-relaxation.codes, nothing],  # their η to p·code,
                [np.zeros((count, n)), -np.eye(count)],  # and their q to Q
                [np.ones((1, n)), np.zeros((1, count))],
                [relaxation.constants, relaxation.rows],
                [relaxation.area, np.zeros((len(relaxation.area), count))],
            ]
        )
        lower = np.zeros(len(matrix))
        lower[3 * count] = 1
        upper = np.where(np.arange(len(matrix)) > 3 * count, np.inf, lower)
        self.highs = highspy.Highs()
        for option, value in _OPTIONS.items():
            self.highs.setOptionValue(option, value)
        self.highs.addVars(n + count, np.append(np.zeros(n), np.full(count, -np.inf)), np.full(n + count, np.inf))
        rows, columns = np.nonzero(matrix)
        starts = np.searchsorted(rows, np.arange(len(matrix))).astype(np.int32)
        self.highs.addRows(
            len(matrix), lower, upper, len(rows), starts, columns.astype(np.int32), matrix[rows, columns]
        )
        # For each point: its mean, its cost, and how much of it is used. A local cumulant is the larger of two, and
        # the second is for the first tilts. A point for that one has a place in the grid, and a cost that changes.
        self.owners = np.zeros(0, dtype=int)
        self.places = np.zeros(0, dtype=int)
        self.costs = np.zeros(0)
        self.amounts = np.zeros(0)
        self.lasting = 0  # the first points, which keep the program feasible
        self.at_first = np.zeros(relaxation.estimates.shape)
        self.unit = 1.0  # of the objective

    def solve(self, gains: Floats, tilts: Floats, allowed: float, close: float) -> Proposal | None:
        """A line for slope·ε = gains·p, whose offset is near the least: within the share `close` of the allowed one.

        The tilts are a first guess, and are the first tilts of a local line. For that, the search ends as soon as it is
        seen whether the offset can be less than is allowed.
        """
        of = self.of
        self._start(gains, tilts, allowed)
        best = None
        for _ in range(_ROUNDS):
            if not self._run():
                break
            solution = self.highs.getSolution()
            duals = np.array(solution.row_dual) * allowed
            p, totals, self.amounts = np.split(np.array(solution.col_value), [self.n, self.n + self.count])
            least = -self.highs.getObjectiveValue() * allowed  # no offset is smaller
            tilts = np.clip(duals[self.count : 2 * self.count], *of.tilt_limits)
            rows, area = np.split(np.maximum(duals[3 * self.count + 1 :], 0), [len(of.rows)])
            prices = rows @ of.rows
            largest, places = self._priced(tilts, prices)
            below_regret = tilts @ of.codes - largest @ of.weights - rows @ of.constants
            offset = float((gains + area @ of.area - below_regret).max())
            if best is None or offset < best.offset:
                best = Proposal(offset, tilts, rows, area, p, totals, 0)
            best = best._replace(p=p, estimates=totals / (of.weights @ p + 1e-300), regret=float(gains @ p - least))
            if best.offset - least <= close * max(allowed, least) + _SPARE * max(allowed - least, 0):
                break
            if self.is_local and (least > allowed or best.offset < allowed * (1 - close)):
                break
            self._add_points(tilts, places[:, None])
            for factor in (0.8, 1.25):
                self._add_points(factor * tilts, places[:, None])
            if self.is_local:
                self._add_first_points(tilts + prices)
        return best

    def costs_by_mean(self) -> Floats:
        used = len(self.amounts)
        return np.bincount(self.owners[:used], self.costs[:used] * self.amounts, self.count).astype(float)

    def _run(self) -> bool:
        """Whether HiGHS finds the optimum, from the last basis or else from none."""
        for _ in range(2):
            poll()
            self.highs.run()
            if self.highs.getModelStatus() == highspy.HighsModelStatus.kOptimal:
                return True
            self.highs.clearSolver()
        return False

    def _start(self, gains: Floats, tilts: Floats, allowed: float) -> None:
        of = self.of
        self.unit = allowed
        if len(self.costs) > _MOST_POINTS * self.count:
            self._drop_unused()
        if self.is_local:
            self.at_first = of.tilted(np.clip(tilts, *of.tilt_limits), is_local=True)[1]
        lasts = np.zeros((self.count, 1), dtype=int)
        far = np.zeros(self.count)  # a tilt with which every η can be reached
        for own, members in of.groups:
            lasts[members] = len(own.estimates) - 1
            far[members] = 3 * of.scales[members] / own.largest
        middles = np.minimum((of.estimates[:, :, None] < np.array([0.1, 0.5])).sum(axis=1), lasts)
        if not self.lasting:
            for side in (0, 1, -1):
                self._add_points(side * far, np.hstack([0 * lasts, middles, lasts]))
            for own, members in of.groups:
                for side in own.rays:
                    self._add(members, np.tile([0.0, side, side], (len(members), 1)), np.zeros(len(members)))
            self.lasting = len(self.costs)
        for factor in (0.7, 1.3):
            self._add_points(factor * tilts, middles)
        changing = self.places >= 0
        self.costs[changing] = -self.at_first[self.owners[changing], self.places[changing]]
        costs = np.concatenate([-gains, np.zeros(self.count), self.costs]) / allowed
        self.highs.changeColsCost(len(costs), np.arange(len(costs), dtype=np.int32), costs)

    def _drop_unused(self) -> None:
        kept = np.zeros(len(self.costs), dtype=bool)
        kept[: len(self.amounts)] = self.amounts > 0
        kept[: self.lasting] = kept[-_MOST_POINTS * self.count // 4 :] = True
        dropped = (self.n + self.count + np.flatnonzero(~kept)).astype(np.int32)
        self.highs.deleteCols(len(dropped), dropped)
        self.owners = self.owners[kept]
        self.places = self.places[kept]
        self.costs = self.costs[kept]
        self.amounts = np.zeros(0)

    def _priced(self, tilts: Floats, prices: Floats) -> tuple[Floats, Any]:
        """The kernel's largest cumulants, and where on the grid they are if the first tilts are left aside."""
        slopes = (tilts + prices)[:, None] * self.of.estimates
        values = self.of.tilted(tilts, self.is_local)[1] + slopes
        largest = values.max(axis=1)
        if self.is_local:
            largest = np.maximum(largest, (self.at_first + slopes).max(axis=1))
        return largest, values.argmax(axis=1)

    def _add_points(self, tilts: Floats, places: Any) -> None:
        """At these places of each mean's grid, the point (η, q) at which its tilt is the best."""
        tilts = np.clip(tilts, *self.of.tilt_limits)
        moved, values = self.of.tilted(tilts, self.is_local)
        is_new = np.diff(places, axis=1, prepend=-1) != 0
        owners = np.nonzero(is_new)[0]
        at = owners, places[is_new]
        q = self.of.estimates[at]
        costs = tilts[owners] * (moved[at] - q) - values[at]
        self._add(owners, np.column_stack([np.ones(len(q)), moved[at], q]), costs)

    def _add_first_points(self, slopes: Floats) -> None:
        owners = np.arange(self.count)
        places = (self.at_first + slopes[:, None] * self.of.estimates).argmax(axis=1)
        q = self.of.estimates[owners, places]
        self._add(owners, np.column_stack([np.ones(len(q)), q, q]), -self.at_first[owners, places], places)

    def _add(self, owners: Any, entries: Floats, costs: Floats, places: Any = None) -> None:
        """Columns with a weight, an η and a q. Most are scaled, since a large tilt gives a large η."""
        count = len(owners)
        if places is None:
            units = np.abs(entries).max(axis=1)
            entries = entries / units[:, None]
            costs = costs / units
            places = np.full(count, -1)
        rows = (owners[:, None] + self.count * np.arange(3)).astype(np.int32)
        starts = np.arange(0, 3 * count, 3, dtype=np.int32)
        limits = np.zeros(count), np.full(count, np.inf)
        self.highs.addCols(count, costs / self.unit, *limits, 3 * count, starts, rows.ravel(), entries.ravel())
        self.owners = np.append(self.owners, owners)
        self.places = np.append(self.places, places)
        self.costs = np.append(self.costs, costs)
