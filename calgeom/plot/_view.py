"""The part of the simplex that a figure shows: the mixtures of two, three or four distributions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from fractions import Fraction
from itertools import count, product
from numbers import Integral
from typing import Any

import numpy as np

from calgeom._exact.linalg import rank, solve, transpose
from calgeom._exact.numbers import ZERO, Vector, distribution, dot, normalised
from calgeom._support.errors import InputError
from calgeom._support.text import list_text
from calgeom.plot._text import number_text


@dataclass(frozen=True)
class View:
    """Independent distributions, drawn as the corners of an interval, a triangle or a tetrahedron.

    A point of the figure is a vector of *weights* on the corners. `given` holds any names that the user gave them.
    Other corners are lettered, avoiding the names of the labels and the `predictions`.
    """

    labels: tuple[str, ...]
    corners: tuple[Vector, ...]
    given: tuple[str, ...] = ()
    predictions: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return len(self.corners)

    @property
    def is_whole(self) -> bool:
        return self.size == len(self.labels) and all(1 in corner for corner in self.corners)

    def pull(self, vector: Sequence[Fraction | int]) -> Vector:
        """The linear function p ↦ vector·p, in terms of the weights."""
        return tuple(dot(corner, vector) for corner in self.corners)

    def lift(self, weights: Sequence[Fraction | int]) -> Vector:
        return tuple(dot(weights, column) for column in zip(*self.corners, strict=True))

    def weights(self, p: Vector) -> Vector | None:
        """The weights that give p, if it is in view."""
        found = solve(transpose(self.corners), p)
        return found if found is not None and min(found) >= 0 else None

    def nearly(self, p: Vector) -> Vector | None:
        """The weights of a point in view that differs from p by rounding alone."""
        corners = np.array(self.corners, dtype=float)
        point = np.array(p, dtype=float)
        found = np.linalg.lstsq(corners.T, point)[0].clip(0)
        return normalised(list(map(Fraction, found))) if abs(found @ corners - point).max() < 1e-6 else None

    @property
    def names(self) -> tuple[str, ...]:
        if self.given:
            return self.given
        letters = (letter + "′" * primes for primes in count() for letter in "ABCDEFGHJKMN")
        spare = (name for name in letters if name not in self.labels and name not in self.predictions)
        return tuple(self.labels[corner.index(1)] if 1 in corner else next(spare) for corner in self.corners)

    @property
    def notes(self) -> list[str]:
        """What a reader needs to be told, if this is not the whole simplex."""
        n = len(self.labels)
        pairs = zip(self.names, self.corners, strict=True)
        mixed = [f"{name}: {mixture_text(c, self.labels)}." for name, c in pairs if 1 not in c]
        if mixed:
            return [f"A slice of the simplex on {n} labels.", *mixed]
        return [] if self.is_whole else [f"A face of the simplex: {self.size} of the {n} labels."]


def mixture_text(p: Vector, labels: Sequence[str]) -> str:
    """A distribution in few words, however many labels it has."""
    groups: dict[Fraction, list[str]] = {}
    for label, x in zip(labels, p, strict=True):
        groups.setdefault(x, []).append(label)
    absent = groups.pop(ZERO, [])
    if len(groups) == 1 and len(present := next(iter(groups.values()))) > 1:
        if len(present) > 4 and len(absent) < len(present):
            return f"uniform on all but {list_text(absent, most=4)}" if absent else "uniform"
        return f"uniform on {list_text(present, most=4)}"
    parts = []
    for x in sorted(groups, reverse=True)[:3]:
        names = list_text(groups[x]) if len(groups[x]) <= 3 else f"{len(groups[x])} labels"
        parts.append(f"{number_text(x, 9)} {'each on' if len(groups[x]) > 1 else 'on'} {names}")
    if len(groups) > 3:
        parts.append("the rest spread thinner")
    return ", ".join(parts)


def unit(y: int, n: int) -> Vector:
    return tuple(Fraction(i == y) for i in range(n))


def lattice(size: int, steps: int) -> list[Vector]:
    """The weights that are multiples of 1/steps."""
    heads = (head for head in product(range(steps + 1), repeat=size - 1) if sum(head) <= steps)
    return [normalised([*head, steps - sum(head)]) for head in heads]


def read_view(labels: tuple[str, ...], through: Any, most: int = 4) -> View:
    """The view that `through=` asks for. By default: the whole simplex, or else the face of the first three labels."""
    n = len(labels)
    if n < 2:
        raise InputError("With one label there is just one distribution, and nothing to draw. Give two or more.")
    if through is None:
        return View(labels, tuple(unit(y, n) for y in range(n if n <= most else 3)))
    listed = isinstance(through, Iterable) and not isinstance(through, str | bytes | Set)
    items = list(through.values() if isinstance(through, Mapping) else through) if listed else []
    if not 2 <= len(items) <= most:
        raise InputError(
            f"through must list 2 to {most} corners, but is {through!r:.60}. Give each as a label or a distribution."
        )
    corners = tuple(_read_corner(item, labels) for item in items)
    if rank(corners) < len(corners):
        raise InputError("The corners in through= repeat, or lie on one line or plane. Replace or drop one of them.")
    return View(labels, corners, tuple(map(str, through)) if isinstance(through, Mapping) else ())


def _read_corner(item: Any, labels: tuple[str, ...]) -> Vector:
    if isinstance(item, str) and item in labels:
        return unit(labels.index(item), len(labels))
    if isinstance(item, Integral) and 0 <= int(item) < len(labels):
        return unit(int(item), len(labels))
    if isinstance(item, str | Integral):
        raise InputError(
            f"There is no label {item!r}. Give a row from 0 to {len(labels) - 1}, or one of {list_text(labels, 'or')}."
        )
    return distribution(item, len(labels))


def view_showing(labels: tuple[str, ...], points: Sequence[Vector], wanted: Sequence[str] = ()) -> View:
    """A view that holds the distributions, or as many as four corners can. It is a triangle where one will do.

    Spare corners go to the `wanted` labels first.
    """
    n = len(labels)
    if n <= 3:
        return read_view(labels, None)
    support = [y for y in range(n) if any(p[y] for p in points)]
    units = [unit(y, n) for y in range(n)]
    if len(support) <= 3:
        first = [units[y] for y in support] + [units[labels.index(name)] for name in wanted if name in labels]
        return View(labels, tuple(sorted(_independent(first + units, 3), reverse=True)))
    if len(points) == 1:
        left, right = (units[y] for y in sorted(support, key=lambda y: -points[0][y])[:2])
        return View(labels, (left, *_remainder(points[0], [left, right]), right))
    if len(points) > 2:
        if n == 4:
            return read_view(labels, None)
        return View(labels, tuple(_independent([*points, *units], 4 if rank(points) > 3 else 3)))
    # One corner is what p has more of, one is what q has more of, and the third is the rest of what they share.
    p, q = points
    ends = [normalised([max(x - y, ZERO) for x, y in zip(a, b, strict=True)]) for a, b in ((p, q), (q, p))]
    left, right, top = _independent([*ends, *_remainder(tuple(map(min, p, q)), ends), *units], 3)
    return View(labels, (left, top, right))


def _remainder(mass: Vector, parts: Sequence[Vector]) -> list[Vector]:
    """The distribution, if any, that is left when as much as possible of each part is taken away."""
    for part in parts:
        share = min(x / y for x, y in zip(mass, part, strict=True) if y)
        mass = tuple(x - share * y for x, y in zip(mass, part, strict=True))
    return [normalised(mass)] if any(mass) else []


def _independent(candidates: Iterable[Vector], most: int) -> list[Vector]:
    chosen: list[Vector] = []
    for candidate in candidates:
        if len(chosen) < most and rank([*chosen, candidate]) > len(chosen):
            chosen.append(candidate)
    return chosen
