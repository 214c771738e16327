"""The certificate's estimates as the checker finds them, and their functions as formulas."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from calgeom._answers.propositions.certified import Certified, from_kernel, read_affine
from calgeom._answers.propositions.formulas import algebra, calculus
from calgeom._answers.propositions.formulas.algebra import ONE, Factor, Kind
from calgeom._answers.propositions.formulas.conversion import from_term
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.inequalities.rewriting import plainest
from calgeom._answers.propositions.notation import (
    combination,
)
from calgeom._exact.affine import Affine
from calgeom._exact.numbers import ZERO
from calgeom._kernel.calculus.ranges import Range
from calgeom._kernel.calculus.rewriting import derivative
from calgeom._kernel.calculus.terms import Term
from calgeom._kernel.recovery import slopes
from calgeom._kernel.recovery.chart import OPEN_UNIT_INTERVAL, SHARE, variable_of
from calgeom._kernel.recovery.estimates import Functions
from calgeom._kernel.recovery.rules import Recovery
from calgeom._model.closed_forms.shares import least_cost_formula
from calgeom._model.formula import Formula
from calgeom._model.outcome import Json
from calgeom._provers.general.recovery.charts import Coordinates
from calgeom._provers.general.recovery.notation import estimates_as_shares, variable_latex


class Group:
    """Variables that have the same functions. A share of a softmax has no g."""

    def __init__(self, functions: Functions, scale: Fraction, variables: list[int], entry: Json) -> None:
        self.functions = functions
        self.scale = scale
        self.variables = variables
        self.entry = entry
        self.is_share = functions.g is None
        self.is_bounded = variable_of(functions.f) is SHARE
        self.z = Factor(Kind.POSITIVE if self.is_bounded else Kind.VARIABLE, name="z")
        self.region = Region({self.z: OPEN_UNIT_INTERVAL if self.is_bounded else Range()})

    def _formula(self, x: Term) -> algebra.Formula:
        return plainest(
            from_term(x.scaled(self.scale), {variable_of(self.functions.f).argument: self.z.formula}), self.region
        )

    @cached_property
    def f(self) -> algebra.Formula:
        return self._formula(self.functions.f)

    @cached_property
    def g(self) -> algebra.Formula:
        assert self.functions.g is not None
        return self._formula(self.functions.g)

    def slope(self, x: algebra.Formula) -> algebra.Formula:
        return plainest(calculus.derivative(x, {self.z: ONE}), self.region)

    @cached_property
    def kinks_cancel(self) -> bool:
        """Whether the checker writes the slopes in another way, which shows that they are continuous."""
        return any(x is not None and slopes.slope(x) != derivative(x, variable_of(x)) for x in self.functions)

    @cached_property
    def gap(self) -> algebra.Formula:
        f, g = self.functions
        if g is not None and self.kinks_cancel:
            return self._formula(slopes.slope(g) - slopes.slope(f))
        return self.slope(self.g - self.f)

    @cached_property
    def q(self) -> algebra.Formula:
        g = self.functions.g
        rise = self._formula(slopes.slope(g)) if g is not None and self.kinks_cancel else self.slope(self.g)
        return plainest(rise / self.gap, self.region)


class Reading:
    """The certificate's estimates, as the checker finds them."""

    def __init__(self, c: Certified) -> None:
        self.c = c
        self.link = c.claim.given_or_offered_link(c.proof)
        self.recovery = Recovery(c.claim, self.link, c.proof)
        self.estimates = self.recovery.estimates
        self.chart = self.recovery.chart
        inverse = Coordinates(c.form.dim)
        inverse.add([read_affine(score) for score in c.proof["chart"]["scores"]])
        self.logits = inverse.inverse()

    @cached_property
    def groups(self) -> list[Group]:
        variables: dict[tuple[Functions, Fraction], list[int]] = {}
        for j, estimate in sorted(self.estimates.items()):
            variables.setdefault((estimate.functions, estimate.scale), []).append(j)
        return [Group(*key, own, self.recovery.entries[key[0]]) for key, own in variables.items()]

    @cached_property
    def is_unweighted(self) -> bool:
        """Whether every W is 1."""
        return all(Affine(e.weights) == Affine.of([1] * self.c.n) for e in self.estimates.values())

    @cached_property
    def estimates_p(self) -> bool:
        """Whether the mean that variable j estimates is p_j."""
        return self.is_unweighted and all(e.code == {j: 1} for j, e in self.estimates.items())

    def variable(self, j: int, index: str) -> str:
        return variable_latex(self.chart, self.c.scores, self.logits, j, index)

    @cached_property
    def scores(self) -> list[Affine]:
        """The link's scores as functions of the estimates."""
        found = self.recovery.in_estimates([score for _, score in self.link.largest], self.c.proof["largest"])
        return list(map(from_kernel, found))

    def weight(self, functions: Sequence[Affine]) -> Affine:
        """The W that the estimates in these functions share, as a function of p."""
        used = [j for function in functions for j in function.terms]
        return Affine(self.estimates[min(used)].weights) if used else Affine.of([1] * self.c.n)

    def limit(self, function: Affine, among: Sequence[Affine] = ()) -> Affine:
        """Of W times the function. A constant takes its W from the functions that it is among."""
        codes = {j: Affine(self.estimates[j].code) for j in function.terms}
        return Affine(function.terms).substitute(codes) + self.weight([function, *among]) * function.constant


def recovered_link(c: Certified) -> Formula | None:
    """For a curved link that takes the least expected loss: the same, in the estimates."""
    if "largest" not in c.proof or c.proof["largest"]["by"] == "order" or c.link_notation.is_flat:
        return None
    reading = Reading(c)
    outcomes = [t for t, _ in reading.link.largest]
    by_label = {y: Affine({j: 1 / x}) for j, estimate in reading.estimates.items() for y, x in estimate.code.items()}
    is_loss = len(by_label) == sum(len(estimate.code) for estimate in reading.estimates.values()) == c.n
    if is_loss:  # each label's probability has its own estimate
        functions = [by_label[y] for y in range(c.n)]
        rows = [c.columns.vectors[t] for t in outcomes]
        scale = -Fraction(c.columns.denominator)
        is_loss = reading.scores == [Affine.combination(row, functions) * scale for row in rows]
    if not is_loss:
        variables = sorted({j for score in reading.scores for j in score.terms})
        functions = list(map(Affine.variable, variables))
        rows = [tuple(-score.terms.get(j, ZERO) for j in variables) for score in reading.scores]
        if len({score.constant for score in reading.scores}) > 1:
            functions.append(Affine(None, Fraction(1)))
            rows = [(*row, -score.constant) for row, score in zip(rows, reading.scores, strict=True)]
    # The proof's q are normalised, and have no factors.
    is_q = all(e.is_normalised for e in reading.estimates.values()) and all(
        f == Affine.variable(j) for j, f in enumerate(functions) if f.terms
    )
    shares = estimates_as_shares(
        reading.chart, reading.estimates, functions, c.scores, reading.logits, "q" if is_q else "r"
    )
    return least_cost_formula(c.link_notation, shares, np.array(rows, dtype=object), outcomes)


def in_estimates(function: Affine) -> str:
    ordered = sorted(function.terms.items(), key=lambda term: (term[1] < 0, term[0]))
    return combination([*((c, f"q_{{{j}}}") for j, c in ordered), (function.constant, "")])
