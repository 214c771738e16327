"""Gains that repeat earlier ones, up to a positive factor and a permutation of the scores, need no second proof."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from itertools import combinations, permutations
from typing import NamedTuple

from calgeom._answers.propositions.formulas.algebra import Formula, ratio
from calgeom._answers.propositions.formulas.calculus import substituted
from calgeom._answers.propositions.formulas.losses import relabelling
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._support.text import latex_number

_FEW_SCORES = 4  # with more, only swaps are tried


class Gains(NamedTuple):
    """What is claimed at one vertex."""

    region: Region
    theta: Formula
    """In the scores, or 0 if the move is no reflection."""
    formulas: dict[str, Formula]


class Earlier:
    """The gains that a proof has shown to have their signs."""

    def __init__(self) -> None:
        self.case = 0
        """The number of the case that is being written."""
        self._shown: list[tuple[Gains, str, int]] = []

    def add(self, gains: Gains, place: str) -> None:
        self._shown.append((gains, place, self.case))

    def likeness(self, gains: Gains) -> str | None:
        """Words such as "2 times those at v = e_1"."""
        for old, place, case in self._shown:
            if old.formulas.keys() != gains.formulas.keys() or old.region.softmax != gains.region.softmax:
                continue
            for images in _permutations(gains.region):
                if c := _factor(old, gains, images):
                    where = f"${place}$" + f" in case {case}" * (case != self.case)
                    return f"{f'${latex_number(c)}$ times ' * (c != 1)}those at {where}{_images_text(images)}"
        return None


def _permutations(region: Region) -> Iterator[dict[str, str]]:
    """Each lists the scores that it moves. It keeps the softmax."""
    yield {}
    labels = list(filter(str.isdigit, region.scores))
    for size in range(2, len(labels) + 1 if len(labels) <= _FEW_SCORES else 3):
        for moved in combinations(labels, size):
            for order in permutations(moved):
                images = dict(zip(moved, order, strict=True))
                if all(i != j and (i in region.softmax) == (j in region.softmax) for i, j in images.items()):
                    yield images


def _factor(old: Gains, new: Gains, images: dict[str, str]) -> Fraction | None:
    """The c > 0 for which the new gains are c times the old, with the scores relabelled."""
    relabelled = partial(substituted, values=relabelling(images))
    if {(relabelled(x), side) for x, side in old.region.bounds} != new.region.bounds:
        return None
    pairs = [(new.formulas[name], relabelled(x)) for name, x in old.formulas.items()]
    c = next(ratio(*pair) for pair in pairs if pair[1])
    return c if c > 0 and relabelled(old.theta) == new.theta and all(x == z.scaled(c) for x, z in pairs) else None


def _images_text(images: dict[str, str]) -> str:
    old, new = ([f"u_{{{i}}}" for i in labels] for labels in (images, images.values()))
    if len(images) == 2:
        return f", with ${old[0]}$ and ${old[1]}$ swapped"
    return f", with $({', '.join(new)})$ in place of $({', '.join(old)})$" if images else ""
