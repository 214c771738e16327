"""Random symmetries of the means and the loss, by colour refinement. They are kept if they join orbits.

The vertices of a bipartite graph are the labels, and then the means and the columns. Two copies of it are coloured
alike. A vertex of the first and a random one of its colour in the second get a new colour, until all colours differ.
Nothing here is trusted: the kernel confirms each guess, and that it preserves the link.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from calgeom._kernel.claim import Target
from calgeom._kernel.errors import Invalid
from calgeom._kernel.regret.symmetry import Outline, Relabelling, read_relabelling
from calgeom._model.certificate import Json
from calgeom._provers.bounds.relaxation import FloatMeans
from calgeom._support.budget import poll

# While the orbits can still be joined, each guess has at least an even chance to join some. So many may fail in a row.
_MISSES = 10
_MISSES_OF_MANY = 2
_FEW = 40  # labels and means


def _hashed(x: Any) -> Any:
    """Of 64 bits each, with multiplication modulo 2^64."""
    for _ in range(2):
        x = (x ^ (x >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return x ^ (x >> np.uint64(29))


def _bits(x: Any) -> Any:
    return _hashed(np.array(x, dtype=float).view(np.uint64))


def _refined(edges: Any, colours: Any) -> Any:
    n = edges.shape[1]
    count = 0
    while count < (count := len(np.unique(colours))):
        colours = _hashed(colours + np.concatenate([colours[n:] @ edges, edges @ colours[:n]]))
    return colours


def _random_image(edges: Any, colours: Any, moved: int, random: Any) -> Any:
    """Of the first vertices, or None if a choice leads nowhere."""
    first = colours.copy()
    second = colours.copy()
    for vertex in range(moved):
        poll()
        alike = np.flatnonzero(second == first[vertex])
        if not len(alike):
            return None
        if len(alike) > 1:
            first[vertex] = second[random.choice(alike)] = ~first[vertex]
            first = _refined(edges, first)
            second = _refined(edges, second)
    return (first[:moved, None] == second[:moved]).argmax(axis=1)


def relabellings(target: Target, means: FloatMeans, outlines: Sequence[Outline]) -> list[tuple[Json, Relabelling]]:
    n = target.n
    order = np.argsort(means.numbers)
    edges = np.vstack([(_hashed(_bits(means.codes)) + _bits(means.weights))[order], _bits(target.columns)])
    colours = _bits([*[-1] * n, *means.scales[order], *[-2] * target.k])
    if rows := [row for weak, strict in target.areas for row in weak + strict]:
        edges = np.vstack([edges, _bits([[row.get(y, 0) for y in range(n)] for row in rows])])
        colours = np.append(colours, _bits([-3] * len(rows)))
    colours = _refined(edges, colours)

    random = np.random.default_rng(0)
    moved = n + len(order)
    seen = {tuple(range(moved))}
    found: list[tuple[Json, Relabelling]] = []
    orbits = len(outlines) * target.k * len(target.areas)
    misses = 0
    while misses < (_MISSES if moved <= _FEW else _MISSES_OF_MANY):
        misses += 1
        image = _random_image(edges, colours, moved, random)
        if image is None or tuple(image.tolist()) in seen:
            continue
        seen.add(tuple(image.tolist()))
        entry = {"labels": image[:n].tolist(), "means": means.numbers[order][image[n:] - n].tolist()}
        with suppress(Invalid):
            relabelling = read_relabelling(target, means.exact, outlines, entry)
            if (fewer := _count_orbits([relabelling, *(each for _, each in found)])) < orbits:
                found.append((entry, relabelling))
                orbits = fewer
                misses = 0
    return found


def _count_orbits(generators: Sequence[Relabelling]) -> int:
    """Of the triples of a piece, a column and an area."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    shape = tuple(map(len, generators[0]))
    size = int(np.prod(shape))
    images = np.concatenate([np.arange(size).reshape(shape)[np.ix_(*each)].ravel() for each in generators])
    graph = coo_array((np.ones(len(images)), (np.arange(len(images)) % size, images)), shape=(size, size))
    return int(connected_components(graph, directed=False)[0])
