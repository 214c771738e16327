"""The set on which an inequality is claimed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

from calgeom._answers.propositions.formulas.algebra import INDEX, ONE, ZERO, Factor, Formula, Kind, exp, numeral, total
from calgeom._answers.propositions.formulas.calculus import derivative, substituted, with_short_exponents
from calgeom._answers.propositions.formulas.losses import NORMALISER, Softmax, score, softmax
from calgeom._exact.linalg import rank, right_inverse
from calgeom._kernel.calculus.ranges import Range, point


def coordinate(name: str) -> Factor:
    """A variable of a chart. It is never printed: its meaning in the scores is."""
    return Factor(Kind.VARIABLE, name=name + "{}", labels=(INDEX,) if name == "z" else ())


@dataclass(frozen=True, eq=False)
class Region:
    """The free symbols run through a box, and the scores are affine functions of them."""

    sides: Mapping[Factor, Range]
    scores: Mapping[str, Formula] = field(default_factory=dict)
    """By index. `INDEX` stands for each label that has no name."""
    meanings: Mapping[Factor, Formula] = field(default_factory=dict)
    """The chart's variables, in terms of the scores."""
    softmax: Softmax = field(default_factory=Softmax)
    unnamed: Formula = ZERO
    """How many labels have no name."""
    assumed: Sequence[Formula] = ()
    """Further conditions: each of these is nonnegative."""

    @cached_property
    def _key(self) -> object:
        return tuple(self.sides.items()), tuple(self.scores.items()), self.softmax, self.unnamed, (*self.assumed,)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Region) and self._key == other._key

    def having(self, variable: Factor, side: Range) -> Region:
        return replace(self, sides={**self.sides, variable: side})

    def assuming(self, x: Formula) -> Region:
        return replace(self, assumed=[*self.assumed, x])

    def unit(self, variable: Factor) -> Fraction:
        """The multiple of one of the chart's variables in which the largest coefficient of a score is 1 in size."""
        return 1 / max(abs(c) for monomial, c in self.meanings[variable].terms.items() if monomial)

    def in_unit_steps(self, variable: Factor) -> Region:
        """The same set, with that multiple in the variable's place."""
        c = self.unit(variable)
        scores = {i: substituted(x, {variable: variable.formula.scaled(1 / c)}) for i, x in self.scores.items()}
        meanings = {**self.meanings, variable: self.meanings[variable].scaled(c)}
        return replace(self.having(variable, self.sides[variable] * point(c)), scores=scores, meanings=meanings)

    def with_scores_for(self, variables: Sequence[Factor], labels: Sequence[str]) -> Region | None:
        """The same set, with these scores in place of variables that it does not bound. None if that is no chart."""
        meanings = {**self.meanings, **{x: score(i).formula for x, i in zip(variables, labels, strict=True)}}
        rows = [tuple(derivative(x, {score(i): ONE}).constant for i in self.scores) for x in meanings.values()]
        if rank(rows) < len(rows):
            return None
        origin = dict.fromkeys(map(score, self.scores), ZERO)
        shifts = [x.formula - substituted(meaning, origin) for x, meaning in meanings.items()]
        by_score = zip(self.scores, zip(*right_inverse(rows), strict=True), strict=True)
        scores = {i: total(map(Formula.scaled, shifts, weights)) for i, weights in by_score}
        return replace(self, scores=scores, meanings=meanings)

    @cached_property
    def bounds(self) -> frozenset[tuple[Formula, Range]]:
        """The functions of the scores that the box confines, each with its side."""
        return frozenset((meaning, self.sides[x]) for x, meaning in self.meanings.items() if self.sides[x] != Range())

    def in_chart(self, x: Formula) -> Formula:
        fixed = {z: numeral(self.sides[z].high) for z in self.meanings if self.sides[z].low.value == self.sides[z].high}
        return substituted(x, {score(label): substituted(value, fixed) for label, value in self.scores.items()})

    def in_scores(self, x: Formula) -> Formula:
        return with_short_exponents(substituted(x, self.meanings))

    def exponential(self, label: str) -> Formula:
        """The numerator of σ."""
        return exp(score(label).formula.scaled(self.softmax.scale))

    def without_softmax(self, x: Formula) -> Formula:
        named = [label for label in self.softmax.labels if label != INDEX]
        normaliser = total(map(self.exponential, named))
        if INDEX in self.softmax:
            left_out = next((f.labels for f in x.factors if f.kind is Kind.SUM_OVER), tuple(named))
            normaliser += Factor(Kind.SUM_OVER, (self.exponential(INDEX),), labels=left_out).formula
        shares = {softmax(label): self.exponential(label) / normaliser for label in self.softmax.labels}
        return substituted(x, shares | {NORMALISER: normaliser})

    def direction(self, variable: Factor) -> dict[str, Formula]:
        """How the scores move with one of the chart's variables."""
        speeds = {label: derivative(value, {variable: ONE}) for label, value in self.scores.items()}
        return {label: speed for label, speed in speeds.items() if speed}


def charted(scores: Mapping[str, Formula], chart: Mapping[Factor, Range], constants: Mapping[Factor, Range]) -> Region:
    """From scores that are an invertible affine function of the chart's variables."""
    origin = dict.fromkeys(chart, ZERO)
    shifts = [score(label).formula - substituted(value, origin) for label, value in scores.items()]
    rows = [tuple(derivative(value, {x: ONE}).constant for x in chart) for value in scores.values()]
    by_variable = zip(*right_inverse(rows), strict=True)
    meanings = {x: total(map(Formula.scaled, shifts, weights)) for x, weights in zip(chart, by_variable, strict=True)}
    return Region({**constants, **chart}, scores, meanings)


def everywhere(
    labels: Sequence[str], constants: Mapping[Factor, Range] | None = None, unnamed: Formula = ZERO
) -> Region:
    """All values of the scores with these indices, and of those that have no name."""
    free = {label: coordinate(f"x{i}") for i, label in enumerate(labels)}
    if unnamed:
        free[INDEX] = coordinate("z")
    scores = {label: x.formula for label, x in free.items()}
    return replace(charted(scores, dict.fromkeys(free.values(), Range()), constants or {}), unnamed=unnamed)
