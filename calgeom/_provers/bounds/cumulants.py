"""The kernel's divergences in floats, on a grid of estimates q. A column of tilts gives a table with a row for each."""

from __future__ import annotations

from functools import lru_cache
from math import inf, isfinite

import numpy as np
from scipy.special import expit

from calgeom._expression.floating import Floats
from calgeom._kernel.regret.divergences import GRID, Bernoulli, Divergence, Poisson, Quadratic, Span, Tabulated

_LARGEST_TILT = 24.0  # beyond this, exp(tilt) would swamp the other entries of a linear program


class Cumulants:
    """For a quadratic divergence. Its cumulant does not depend on q, so the ends of the span are grid enough."""

    def __init__(self, divergence: Divergence, span: Span) -> None:
        self.largest = float(divergence.largest)
        ends = [float(end) for end in span]
        self.estimates = np.unique(np.clip([*self._grid(), *filter(isfinite, ends)], ends[0], ends[1]))
        self.rays = [side for side, end in zip((-1, 1), ends, strict=True) if not isfinite(end)]
        """The directions in which the span has no end."""

    def _grid(self) -> Floats:
        return np.array([0.0, 1.0])

    @property
    def tilt_limits(self) -> tuple[float, float]:
        return -inf, inf

    def tilted(self, tilts: Floats) -> tuple[Floats, Floats]:
        """The mean to which each tilt moves each q, and K_q(tilt). The first is q plus the derivative of the second."""
        return self.estimates + self.largest * tilts, self.largest * tilts**2 / 2 + 0 * self.estimates

    def local(self, tilts: Floats) -> tuple[Floats, Floats]:
        """The same, for the kernel's bound on K_q(θ·tilt)/θ²."""
        return self.tilted(tilts)


class _PoissonCumulants(Cumulants):
    @property
    def tilt_limits(self) -> tuple[float, float]:
        return -inf, _LARGEST_TILT

    def tilted(self, tilts: Floats) -> tuple[Floats, Floats]:
        return self.estimates * np.exp(tilts), self.estimates * (np.expm1(tilts) - tilts)

    def local(self, tilts: Floats) -> tuple[Floats, Floats]:
        slopes = np.where(tilts > 0, np.expm1(tilts), tilts)
        return self.estimates * (1 + slopes), self.estimates * np.where(tilts > 0, slopes - tilts, tilts**2 / 2)


class _BernoulliCumulants(Cumulants):
    def _grid(self) -> Floats:
        grid: Floats = expit(np.concatenate([[-inf, inf], 3 * np.sinh(np.linspace(-2.8, 2.8, 201))]))
        return grid

    @property
    def tilt_limits(self) -> tuple[float, float]:
        most = _LARGEST_TILT / (4 * self.largest)
        return -most, most

    def tilted(self, tilts: Floats) -> tuple[Floats, Floats]:
        a = 4 * self.largest
        q = self.estimates
        growths = q * np.expm1(a * tilts)
        return q * np.exp(a * tilts) / (1 + growths), np.log1p(growths) / a - tilts * q

    def local(self, tilts: Floats) -> tuple[Floats, Floats]:
        a = 4 * self.largest
        sizes = a * np.abs(tilts)
        variances = self.estimates * (1 - self.estimates)
        return self.estimates + variances * np.sign(tilts) * np.expm1(sizes), variances * (np.expm1(sizes) - sizes) / a


class _Table:
    def __init__(self, divergence: Tabulated) -> None:
        self.means = np.array(divergence.marks, dtype=float) / GRID
        cells = [divergence.cells[i] for i in range(len(self.means) - 1)]
        variances = np.maximum([rise / width for rise, width in cells], 1e-12) * float(divergence.largest)
        widths = np.diff(self.means) / variances
        self.variances = np.concatenate([[0], variances, [0]])  # by the number of parameters that are passed
        self.parameters = np.append(0, np.cumsum(widths))
        self.potentials = np.append(0, np.cumsum(widths * (self.means[1:] + self.means[:-1]) / 2))
        count = len(self.variances)
        self.largest_between = np.maximum.accumulate(np.triu(np.broadcast_to(self.variances, (count, count))), axis=1)

    def parameter(self, q: Floats) -> Floats:
        return np.interp(q, self.means, self.parameters)

    def at(self, parameters: Floats) -> tuple[Floats, Floats]:
        """q and G."""
        passed = np.searchsorted(self.parameters, parameters, side="right")
        i = np.maximum(passed - 1, 0)
        distances = parameters - self.parameters[i]
        q = self.means[i] + self.variances[passed] * distances
        return q, self.potentials[i] + (self.means[i] + q) * distances / 2

    def divergence(self, mean: float, estimate: float) -> float:
        parameters = self.parameter(np.array([mean, estimate]))
        return float(np.diff(self.at(parameters)[1] - mean * parameters)[0])


table_of = lru_cache(maxsize=4)(_Table)


class _TabulatedCumulants(Cumulants):
    def __init__(self, divergence: Tabulated, span: Span) -> None:
        self._table = table_of(divergence)
        super().__init__(divergence, span)
        self._parameters = self._table.parameter(self.estimates)
        self._potentials = self._table.at(self._parameters)[1]

    def _grid(self) -> Floats:
        """A cumulant can be largest inside a cell. A cell can be long, and small tilts bend it near the ends."""
        means = self._table.means
        thirds = np.interp(np.arange(3 * len(means) - 2) / 3, np.arange(len(means)), means)
        near_an_end = np.geomspace(1e-5, 0.1, 33)
        return np.concatenate([thirds, np.linspace(0, 1, 65), near_an_end, 1 - near_an_end])

    def tilted(self, tilts: Floats) -> tuple[Floats, Floats]:
        moved, potentials = self._table.at(self._parameters + tilts)
        return moved, potentials - self._potentials - tilts * self.estimates

    def local(self, tilts: Floats) -> tuple[Floats, Floats]:
        first = np.searchsorted(self._table.parameters, self._parameters + np.minimum(tilts, 0), side="left")
        last = np.searchsorted(self._table.parameters, self._parameters + np.maximum(tilts, 0), side="right")
        variances = self._table.largest_between[first, last]
        return self.estimates + variances * tilts, variances * tilts**2 / 2


_KINDS: dict[type, type[Cumulants]] = {
    Quadratic: Cumulants,
    Poisson: _PoissonCumulants,
    Bernoulli: _BernoulliCumulants,
    Tabulated: _TabulatedCumulants,
}


@lru_cache(maxsize=128)
def cumulants(divergence: Divergence, span: Span) -> Cumulants:
    return _KINDS[type(divergence)](divergence, span)
