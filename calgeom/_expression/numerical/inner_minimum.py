"""Minimising over the hidden scores, with the others held fixed."""

from __future__ import annotations

from typing import Any

import numpy as np

from calgeom._expression.floating import FloatProgram, Floats
from calgeom._expression.numerical.conic import solve
from calgeom._expression.numerical.errors import EmptyDomain
from calgeom._expression.numerical.local import DESCENTS, SLACK, Numerical, descend
from calgeom._expression.numerical.of_form import FormNumerical
from calgeom._support.budget import polled

_SECANT_STEPS = 60
_SETTLED = 1e-12  # a slope, relative to those at the origin


class InnerMinimum(Numerical):
    """A surrogate with hidden scores, as a function of the others: each loss is minimised over the hidden ones."""

    def __init__(self, joint: FormNumerical) -> None:
        self.joint = joint
        self.n = joint.n
        self.dim = joint.dim - joint.form.hidden

    def losses(self, scores: Floats) -> Floats:
        return np.array([[self._least(u, p)[0] for p in np.eye(self.n)] for u in scores]).reshape(len(scores), self.n)

    def risks(self, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
        values, slopes = zip(*map(self._least, scores, weights), strict=True)
        return np.array(values), np.array(slopes)

    def violation(self, u: Floats) -> float:
        return 0.0 if not self.joint.form.domain or np.isfinite(self._least(u, np.zeros(self.n))[0]) else np.inf

    def minimise(self, p: Floats) -> tuple[float, Floats]:
        value, x = self.joint.minimise(p)
        return value, x[: self.dim]

    def completed(self, u: Floats) -> Floats:
        """The scores, followed by hidden ones that minimise every loss at once."""
        p = np.full(self.n, 1 / self.n)
        has_kinks = any(node.is_piecewise_linear for node in self.joint.form.nodes)
        hidden = None if has_kinks else self._descended(u, p)[1]
        if hidden is None:
            x, risk, constraints = self.joint.problem(p)
            hidden = solve(x, risk, [*constraints, x[: self.dim] == u])[1][self.dim : self.joint.dim]
        return np.concatenate([u, hidden])

    def all_completed(self, scores: Floats) -> Floats:
        """As `completed`, for each row. Secant steps settle most rows together, where the risk is smooth and convex."""
        joint = self.joint
        points = np.hstack([scores, np.zeros((len(scores), joint.form.hidden))])
        unsettled = np.arange(len(scores))
        if joint.form.is_convex and joint.is_smooth and not joint.form.domain:
            with np.errstate(all="ignore"):
                unsettled = self._by_secants(points)
        for i in polled(unsettled.tolist()):
            points[i] = self.completed(scores[i])
        return points

    def _by_secants(self, points: Floats) -> Any:
        """Moves the hidden scores in place, and returns the rows at which their slopes have not vanished."""

        def slopes(rows: Any) -> Floats:
            return self.joint.risks(points[rows], np.full((len(rows), self.n), 1 / self.n))[1][:, self.dim :]

        rows = np.arange(len(points))
        before = slopes(rows)
        unit = np.abs(self.joint.jacobian(np.zeros(self.joint.dim))).max() or 1.0
        lengths = np.full((len(rows), 1), 0.1 / unit)
        for _ in range(_SECANT_STEPS):
            moving = ~(np.abs(before).max(axis=1) <= _SETTLED * unit)
            rows, before, lengths = rows[moving], before[moving], lengths[moving]
            if not len(rows):
                break
            move = -lengths * before
            points[rows, self.dim :] += move
            after = slopes(rows)
            bend = (move * (after - before)).sum(axis=1, keepdims=True)
            secant = np.where(bend > 0, (move * move).sum(axis=1, keepdims=True) / bend, np.inf)
            lengths, before = np.minimum(secant, 4 * lengths), after
        return rows

    def _least(self, u: Floats, p: Floats) -> tuple[float, Floats]:
        """The risk at u, and a subgradient of it."""
        if self.joint.form.is_convex and not self.joint.is_smooth:
            return self._solved(u, p)
        value, hidden = self._descended(u, p)
        if hidden is None:
            return np.inf, np.zeros(self.dim)
        return value, self.joint.risks(np.concatenate([u, hidden])[None], p[None])[1][0, : self.dim]

    def _descended(self, u: Floats, p: Floats) -> tuple[float, Floats | None]:
        """The least risk that descents find, and the hidden scores there. None if they all end outside the domain."""
        joint = self.joint
        domain = FloatProgram(joint.dim, joint.form.nodes, joint.form.domain)

        def whole(hidden: Floats) -> Floats:
            return np.concatenate([u, hidden])[None]

        def risk(hidden: Floats) -> tuple[float, Floats]:
            values, slopes = joint.risks(whole(hidden), p[None])
            return float(values[0]), slopes[0, self.dim :]

        starts = [np.zeros(joint.form.hidden)]
        if not joint.form.is_convex:
            starts += list(np.random.default_rng(0).normal(size=(DESCENTS, joint.form.hidden)) * (1 + np.abs(u).max()))
        constraints = (lambda hidden: domain(whole(hidden))[0]) if joint.form.domain else None
        ends = [descend(risk, start, constraints) for start in starts]
        inside = [end for end in ends if joint.violation(whole(end[1])[0]) <= SLACK]
        return min(inside, key=lambda end: end[0], default=(np.inf, None))

    def _solved(self, u: Floats, p: Floats) -> tuple[float, Floats]:
        x, risk, constraints = self.joint.problem(p)
        fixed = x[: self.dim] == u
        try:
            value, _ = solve(x, risk, [*constraints, fixed])
        except EmptyDomain:
            return np.inf, np.zeros(self.dim)
        return value, -fixed.dual_value
