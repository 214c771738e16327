"""Relabellings that carry one pair to another, so that a constant for one serves its whole orbit.

What is to be shown for a pair concerns only the means, the pair's region, its gap and its area. So it is enough that
a permutation of the labels, with one of the means, preserves (1) the means, (2) the columns, (3) the link's pieces and
(4) the areas. It need not be a symmetry of the surrogate.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from calgeom._kernel.affine import CONSTANT, Affine, whole_number_key
from calgeom._kernel.claim import Target
from calgeom._kernel.errors import require
from calgeom._kernel.numbers import Json, index
from calgeom._kernel.polling import poll
from calgeom._kernel.regret.pairs import Means, Pair

NOT_PRESERVED = "a relabelling does not preserve "

Outline = tuple[int, Sequence[Affine]]
"""A piece's column, and what determines its region: its rows, or its score if the link takes the largest."""


class Relabelling(NamedTuple):
    """The image of each piece, column and area."""

    pieces: list[int]
    columns: list[int]
    areas: list[int]


def permutation(images: list[int], points: Sequence[int]) -> dict[int, int]:
    read = [index(image, 1 + max(points)) for image in images]
    require(sorted(read) == sorted(points), "a relabelling is not a permutation")
    return dict(zip(points, read, strict=True))


def moved(f: Affine, image: Mapping[int, int]) -> Affine:
    return {i if i == CONSTANT else image[i]: c for i, c in f.items()}


def as_set(functions: Iterable[Affine], image: Mapping[int, int] | None = None) -> Hashable:
    poll()
    return frozenset(whole_number_key(f if image is None else moved(f, image)) for f in functions)


def places(images: Iterable[Hashable], originals: Iterable[Hashable], what: str) -> list[int]:
    """Where each image is among the originals."""
    first: dict[Hashable, int] = {}
    for i, original in enumerate(originals):
        first.setdefault(original, i)
    found = [first.get(image, -1) for image in images]
    require(-1 not in found, NOT_PRESERVED + what)
    return found


def read_relabelling(target: Target, means: Means, outlines: Sequence[Outline], entry: Json) -> Relabelling:
    of_label = permutation(entry["labels"], range(target.n))
    of_mean = permutation(entry["means"], sorted(means.of))

    for j, mean in means.of.items():  # (1)
        poll()
        image = mean._replace(code=moved(mean.code, of_label), weights=moved(mean.weights, of_label))
        require(image == means.of[of_mean[j]], NOT_PRESERVED + "the means")
    softmaxes = {(frozenset(entries), factor) for entries, factor in means.softmaxes}
    places(((frozenset(map(of_mean.get, own)), factor) for own, factor in softmaxes), softmaxes, "the softmaxes")
    require(as_set(means.rows, of_mean) == as_set(means.rows), NOT_PRESERVED + "the domain")

    vectors = [[dict(enumerate(column))] for column in target.columns]  # (2)
    keys = [as_set(vector) for vector in vectors]
    columns = places((as_set(vector, of_label) for vector in vectors), keys, "the columns")

    originals = [(keys[t], as_set(functions)) for t, functions in outlines]  # (3)
    images = ((keys[columns[t]], as_set(functions, of_mean)) for t, functions in outlines)
    pieces = places(images, originals, "the link")

    closures = [weak + strict for weak, strict in target.areas]  # (4): a bound on an area is shown on its closure
    areas = places((as_set(rows, of_label) for rows in closures), map(as_set, closures), "the allowed distributions")
    return Relabelling(pieces, columns, areas)


def representatives(pairs: Iterable[Pair], relabellings: Sequence[Relabelling]) -> Iterator[Pair]:
    """The pairs, without those that are an image of an earlier one."""
    reached = set()
    for pair in pairs:
        waiting = [(pair.piece, pair.rival, pair.area)]
        if waiting[0] in reached:
            continue
        yield pair
        while waiting:
            piece, rival, area = waiting.pop()
            for each in relabellings:
                image = each.pieces[piece], each.columns[rival], each.areas[area]
                if image not in reached:
                    reached.add(image)
                    waiting.append(image)
