"""Minimisers of a surrogate risk under many distributions at once, in floats. Nothing here is a proof.

Every distribution gets its own quasi-Newton descent, and all descend together. Each starts from the best of the
points found so far, which is what guards against the local minima of a surrogate that is not convex.
"""

from __future__ import annotations

from contextlib import suppress
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from calgeom._expression.definition import Definition
from calgeom._expression.domain import affine_hull, inequalities
from calgeom._expression.floating import FloatProgram, Floats
from calgeom._support.budget import poll, step
from calgeom._support.errors import UndecidedError

_ITERATIONS, _ROUGH_ITERATIONS = 150, 70
_BACKTRACKS = 14
_LONGEST_STEP = 8.0  # a longer one may land where a sigmoid is flat to within rounding
_LEAST_GAIN, _ROUGH_GAIN = 1e-16, 1e-11  # a step that promises less than this is not taken
_STATIONARY = 1e-6
_NEGLIGIBLE = 1e-9
_RANDOM_STARTS = 400
_MOST_KNOWN = 3000
_INFINITE = 1e200  # stands for an infinite loss, which a probability of 0 must cancel


class Minimisers:
    """Scores here include any hidden ones, after those that a link sees."""

    def __init__(self, psi: Definition) -> None:
        self._definition = psi
        form = psi.form
        self.numerical = psi.numerical
        self.is_convex = form is not None and form.is_convex
        self._is_polyhedral = form is not None and self.is_convex and form.is_piecewise_linear
        self.origin, self.basis = affine_hull(form, self.numerical.dim)
        rows = () if form is None else inequalities(form)
        self._slacks = FloatProgram(form.dim, form.nodes, [row.unit() for row in rows]) if form and rows else None
        kinks = form is None or any(node.is_piecewise_linear for node in form.nodes)
        self.is_smooth = not kinks and not rows
        """Whether descent alone finds the minimisers, which is much the quicker way."""
        self._known = np.empty((0, self.numerical.dim))
        self._known_losses = np.empty((0, self.numerical.n))

        self.remember(self.origin[None])
        self.solve(np.full(self.numerical.n, 1 / self.numerical.n))
        if not len(self._known):
            raise UndecidedError("no score vector with finite losses was found in the surrogate's domain")
        self.centre = self._known[0]
        """A point of the domain, as near the origin as was found."""
        slopes = np.abs(self.numerical.jacobian(self.centre))
        self._unit = float(slopes[slopes < 1e100].max(initial=0)) or 1.0  # so that rescaling the loss changes nothing
        self.steepness = np.where(slopes < 1e100, slopes, 0).max(axis=1, initial=1e-9 * self._unit) / self._unit
        """Of each label's loss at the centre, as a share of the largest. It shows the weights of the labels."""
        if not self.is_convex:
            random = np.random.default_rng(0)
            self.remember(self.centre + self.noise(random, np.geomspace(0.3, 10, _RANDOM_STARTS)))

    def noise(self, random: np.random.Generator, sizes: Floats) -> Floats:
        """Random steps of about these sizes that keep to the domain's equations."""
        return (sizes[:, None] * random.normal(size=(len(sizes), len(self.basis)))) @ self.basis

    def inside(self, scores: Floats) -> NDArray[np.bool_]:
        """Which rows meet the domain's inequalities, up to a solver's error."""
        if self._slacks is not None:
            return self._slacks(scores).min(axis=1) >= -1e-9
        if self._definition.form is None:
            return np.array([self.numerical.violation(u) <= 1e-9 for u in scores], dtype=bool)
        return np.ones(len(scores), dtype=bool)

    def losses(self, scores: Floats) -> Floats:
        """The loss vectors, huge where they are undefined or the scores are outside the domain."""
        losses = np.nan_to_num(self.numerical.losses(scores), nan=_INFINITE, posinf=_INFINITE, neginf=_INFINITE)
        return np.where(self.inside(scores)[:, None], losses, _INFINITE)

    def risks(self, scores: Floats, p: Floats) -> Floats:
        return (self.losses(scores) * p).sum(axis=1)

    def remember(self, scores: Floats) -> None:
        """Keep these points as starts for later descents."""
        losses = self.losses(scores)
        finite = (losses < _INFINITE).all(axis=1)
        self._known = np.vstack([self._known, scores[finite]])[-_MOST_KNOWN:]
        self._known_losses = np.vstack([self._known_losses, losses[finite]])[-_MOST_KNOWN:]

    def best_known(self, p: Floats) -> Floats:
        return self._known[(p @ self._known_losses.T).argmin(axis=1)]

    def least_known(self, p: Floats) -> Floats:
        return (p @ self._known_losses.T).min(axis=1)

    def as_good(self, scores: Floats, p: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """The known points, and for each row of p, those whose risk is all but as low as that of its scores."""
        allowed = self.risks(scores, p) + _NEGLIGIBLE * self._unit
        return self._known, p @ self._known_losses.T <= allowed[:, None]

    def solve(self, p: Floats) -> Floats | None:
        """One minimiser from the surrogate's own solver, which is slow but copes with kinks and constraints."""
        found = None
        poll()
        if self._is_polyhedral:
            step()
            epigraph = self._definition.epigraph
            solution = epigraph.minimise([Fraction(round(x * 10**9)) for x in p.tolist()])
            found = np.array(solution.point[: epigraph.form.dim], dtype=float) if solution.optimal else None
        else:
            with suppress(UndecidedError):  # the solver failed; a spent budget is raised again by the next poll
                found = self.numerical.minimise(p)[1]
        if found is not None:
            self.remember(found[None])
        return found

    def estimate(self, p: Floats) -> Floats:
        """For each row of p, a minimiser if the risk is smooth there, and otherwise a point that may fall short."""
        return self.best_known(p) if self._is_polyhedral else self._descended(p, rough=True)[0]

    def __call__(self, p: Floats) -> Floats:
        """For each row of p, a minimiser, or a point far along a minimising sequence."""
        if self._is_polyhedral:
            scores, settled = self.best_known(p), np.zeros(len(p), dtype=bool)
        else:
            scores, settled = self._descended(p, rough=False)
        for i in np.flatnonzero(~settled):
            found = self.solve(p[i])
            if found is not None and self.numerical.risks(found[None], p[[i]])[0] < self.risks(scores[[i]], p[[i]]):
                scores[i] = found
        self.remember(scores[:: 1 + len(scores) // 200])
        return scores

    def least_from(self, starts: Floats, p: Floats) -> Floats:
        """The risks after a descent from each start. On a slow tail, a start may be farther out than any minimiser."""
        return self.risks(starts if self._is_polyhedral else self._descend(p, starts, rough=False)[0], p)

    def _descended(self, p: Floats, rough: bool) -> tuple[Floats, NDArray[np.bool_]]:
        """The end of the better descent for each row of p, and whether the gradient vanishes there."""
        scores, settled = self._descend(p, self.best_known(p), rough)
        if not self.is_convex:  # the best known point may be stuck where the risk is flat
            others, also_settled = self._descend(p, np.tile(self.centre, (len(p), 1)), rough)
            better = self.risks(others, p) < self.risks(scores, p)
            scores[better] = others[better]
            settled[better] = also_settled[better]
        return scores, settled

    def _objective(self, scores: Floats, p: Floats) -> tuple[Floats, Floats]:
        """The risks, and their gradients in the directions of `basis`."""
        values, gradients = self.numerical.risks(scores, p)
        usable = self.inside(scores) & np.isfinite(values) & (np.abs(gradients) < 1e100).all(axis=1)
        return np.where(usable, values, np.inf), np.where(usable[:, None], gradients, 0) @ self.basis.T

    def _descend(self, p: Floats, starts: Floats, rough: bool) -> tuple[Floats, NDArray[np.bool_]]:
        """BFGS with backtracking. Rows drop out as they stop making progress."""
        scores = starts.copy()
        values, gradients = self._objective(scores, p)
        least_gain = (_ROUGH_GAIN if rough else _LEAST_GAIN) * self._unit
        inverse_hessians = np.tile(np.eye(len(self.basis)) / self._unit, (len(p), 1, 1))
        active = np.arange(len(p))
        step(1 + len(p) // 100)
        for _ in range(_ROUGH_ITERATIONS if rough else _ITERATIONS):
            poll()
            moves = -np.einsum("kij,kj->ki", inverse_hessians[active], gradients[active])
            promising = -(moves * gradients[active]).sum(axis=1) > least_gain
            active, moves = active[promising], moves[promising]
            if not len(active):
                break
            reach = _LONGEST_STEP + np.abs(scores[active]).max(axis=1)
            moves /= np.maximum(np.abs(moves).max(axis=1) / reach, 1)[:, None]

            before = gradients[active]
            waiting = np.arange(len(active))  # places in `active` whose step is still too long
            for _ in range(_BACKTRACKS):
                rows = active[waiting]
                trial = scores[rows] + moves[waiting] @ self.basis
                new_values, new_gradients = self._objective(trial, p[rows])
                enough = new_values < values[rows] + 1e-4 * (moves[waiting] * before[waiting]).sum(axis=1)
                scores[rows[enough]] = trial[enough]
                values[rows[enough]] = new_values[enough]
                gradients[rows[enough]] = new_gradients[enough]
                waiting = waiting[~enough]
                if not len(waiting):
                    break
                moves[waiting] /= 4

            inverse_hessians[active] = _updated(inverse_hessians[active], moves, gradients[active] - before)
            active = np.delete(active, waiting)
        return scores, np.isfinite(values) & (np.abs(gradients).max(axis=1, initial=0) < _STATIONARY * self._unit)


def _updated(inverses: Floats, moves: Floats, changes: Floats) -> Floats:
    """The BFGS update of each inverse Hessian. Where a step met no positive curvature, the next is longer."""
    curvatures = (moves * changes).sum(axis=1)
    curved = curvatures > 1e-10 * np.linalg.norm(moves, axis=1) * np.linalg.norm(changes, axis=1) + 1e-100
    scaled_moves = moves / np.where(curved, curvatures, np.inf)[:, None]
    left = np.eye(moves.shape[1]) - scaled_moves[:, :, None] * changes[:, None, :]
    updated = left @ inverses @ left.transpose(0, 2, 1) + scaled_moves[:, :, None] * moves[:, None, :]
    return np.where(curved[:, None, None], updated, 2 * inverses)
