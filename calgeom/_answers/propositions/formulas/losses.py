"""A surrogate's losses as formulas, in the scores or in their softmax."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from calgeom._answers.propositions.formulas.algebra import (
    FORMULAS,
    ZERO,
    Factor,
    Formula,
    Formulas,
    Kind,
    exp,
    log,
    numeral,
    total,
)
from calgeom._answers.propositions.formulas.calculus import derivative, substituted
from calgeom._answers.propositions.formulas.conversion import coordinates
from calgeom._answers.propositions.formulas.typesetting import latex
from calgeom._kernel.affine import Affine
from calgeom._kernel.expression import Surrogate, affine_value
from calgeom._kernel.operations import LSE

NORMALISER = Factor(Kind.POSITIVE, name="Z")


def score(label: str) -> Factor:
    return Factor(Kind.VARIABLE, name="u_{{}}", labels=(label,))


def softmax(label: str) -> Factor:
    return Factor(Kind.POSITIVE, name=r"\sigma_{{}}", labels=(label,))


def relabelling(images: Mapping[str, str]) -> dict[Factor, Formula]:
    """Of some scores, and of their softmax values."""
    return {symbol(old): symbol(new).formula for old, new in images.items() for symbol in (score, softmax)}


def swap(first: str, second: str) -> dict[Factor, Formula]:
    return relabelling({first: second, second: first})


def swapped(x: Formula, first: str, second: str) -> Formula:
    return substituted(x, swap(first, second))


@dataclass(frozen=True)
class Softmax:
    """σ_j = exp(scale·u_j)/Z, for the scores with these indices."""

    labels: tuple[str, ...] = ()
    scale: Fraction = Fraction(1)

    def __contains__(self, label: str) -> bool:
        return label in self.labels

    def __bool__(self) -> bool:
        return bool(self.labels)


class Losses(ABC):
    """Within the softmax, u_j is a multiple of ln σ_j + ln Z. The σ_j sum to 1, and so Z drops out of most losses."""

    scores: list[str]
    """The index of each score, in the order in which a certificate has them."""
    softmax: Softmax

    @property
    def uses_normaliser(self) -> bool:
        return False

    @abstractmethod
    def of(self, y: str) -> Formula: ...

    @abstractmethod
    def plain(self) -> Losses:
        """The same losses, without the softmax."""

    def variable(self, label: str) -> Factor:
        return softmax(label) if label in self.softmax else score(label)

    def score(self, label: str) -> Formula:
        if label not in self.softmax:
            return score(label).formula
        return log(softmax(label).formula * NORMALISER.formula).scaled(1 / self.softmax.scale)

    def rate(self, x: Formula, direction: Mapping[str, Formula]) -> Formula:
        """The derivative of x, as the scores move in this direction."""
        speeds = {i: direction.get(i, ZERO) for i in self.softmax.labels}
        mean = total(softmax(i).formula * speed for i, speed in speeds.items())
        rates = {score(i): speed for i, speed in direction.items()}
        logarithmic = {softmax(i): speed - mean for i, speed in speeds.items()} | {NORMALISER: mean}
        rates |= {z: (z.formula * rate).scaled(self.softmax.scale) for z, rate in logarithmic.items()}
        return derivative(x, rates)

    def softmax_words(self) -> str:
        if not self.softmax:
            return ""
        labels = self.softmax.labels
        over = "k" if list(labels) == self.scores else rf"k \in \{{{', '.join(labels)}\}}"
        own, other = (latex(exp(score(i).formula.scaled(self.softmax.scale))) for i in "ik")
        whole = rf"\sum_{{{over}}} {other}"
        return rf"Write $\sigma_{{i}} = {own} / {whole}$" + f" and $Z = {whole}$" * self.uses_normaliser + "."


class ListedLosses(Losses):
    """Of a surrogate with one formula for each label. Its last coordinates may be parameters."""

    def __init__(self, psi: Surrogate, parameters: Sequence[Formula] = (), within: Softmax | None = None) -> None:
        self.psi = psi
        self.parameters = parameters
        self.scores = list(map(str, range(psi.dim - len(parameters))))
        self.softmax = within or Softmax()

    @cached_property
    def _coordinates(self) -> list[Formula]:
        point = [*map(self.score, self.scores), *self.parameters]
        return coordinates(self.psi.nodes, point, _InSoftmax(self.softmax))

    def value(self, f: Affine) -> Formula:
        """Of a function of the surrogate's coordinates."""
        return affine_value(f, self._coordinates, FORMULAS)

    @cached_property
    def all(self) -> list[Formula]:
        return list(map(self.value, self.psi.outputs))

    def of(self, y: str) -> Formula:
        return self.all[int(y)]

    @property
    def uses_normaliser(self) -> bool:
        return any(NORMALISER in x.factors for x in self.all)

    def plain(self) -> ListedLosses:
        return ListedLosses(self.psi, self.parameters)

    def softmaxes(self) -> list[Softmax]:
        """Those whose normaliser the losses use: a log-sum-exp of one multiple of some scores, and constants.

        The largest come first, and one that is part of another is left out.
        """
        found: dict[Softmax, set[int]] = {}
        for node in self.psi.nodes:
            terms = [[(i, c) for i, c in arg.items() if i in range(len(self.scores))] for arg in node.args]
            if node.op == LSE.name and all(len(own) == 1 for own in terms):
                indices = {i for ((i, _),) in terms}
                scales = {c for ((_, c),) in terms}
                if len(indices) == len(terms) > 1 and len(scales) == 1 and min(scales) > 0:
                    found[Softmax(tuple(map(str, sorted(indices))), Fraction(min(scales)))] = indices
        whole = [a for a in found if not any(a.scale == b.scale and found[a] < found[b] for b in found)]
        return sorted(whole, key=lambda each: -len(each.labels))

    def shortest(self) -> ListedLosses:
        """In the softmax of some scores, if that takes fewer symbols."""
        other = ListedLosses(self.psi, self.parameters, next(iter(self.softmaxes()), None))
        without_logarithm = {Factor(Kind.LOG, (NORMALISER.formula,)): score("").formula}
        if any(NORMALISER in substituted(x, without_logarithm).factors for x in other.all):  # only ln Z reads well
            return self
        return min(self, other, key=lambda losses: sum(x.size for x in losses.all))


class _InSoftmax(Formulas):
    def __init__(self, within: Softmax) -> None:
        self.shares = [softmax(label).formula for label in within.labels]

    def log_sum_exp(self, xs: Sequence[Formula]) -> Formula:
        """Z comes out of a sum of its multiples, and the σ_j in what is left sum to 1."""
        inner = total(exp(x) / NORMALISER.formula for x in xs)
        if not self.shares or NORMALISER in inner.factors:
            return super().log_sum_exp(xs)
        weights = Counter(inner.terms.get(next(iter(share.terms)), 0) for share in self.shares)
        commonest = max(weights, key=lambda c: (weights[c], -c))
        return log(NORMALISER.formula) + log(inner + (numeral(1) - total(self.shares)).scaled(commonest))
