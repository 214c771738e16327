"""Losses that do not change to first order with a maximum inside them, as sparsemax does not with its threshold.

The maximum gets a letter, and is held fixed in every derivative. So its kinks are none of the losses'.
"""

from __future__ import annotations

from calgeom._answers.propositions.document import Block, Continuation
from calgeom._answers.propositions.formulas.algebra import ONE, Factor, Formula, Kind, Unwritable
from calgeom._answers.propositions.formulas.calculus import derivative, substituted
from calgeom._answers.propositions.formulas.losses import ListedLosses, swapped
from calgeom._answers.propositions.formulas.typesetting import latex
from calgeom._answers.propositions.inequalities.blocks import display
from calgeom._answers.propositions.inequalities.branches import beside, kinks_of
from calgeom._answers.propositions.inequalities.curvature import is_piecewise_linear
from calgeom._answers.propositions.inequalities.extents import is_affine
from calgeom._answers.propositions.kinks import linear_part
from calgeom._exact.lp import LinearProgram
from calgeom._support.budget import polled

_TAU = Factor(Kind.VARIABLE, name=r"\tau")
_MOST_TERMS = 63


class ThresholdLosses(ListedLosses):
    """Raises `Unwritable` unless one maximum of affine functions, which treats all scores alike, is of that kind."""

    def __init__(self, listed: ListedLosses) -> None:
        super().__init__(listed.psi)
        written_out = listed.plain().all
        maxima = {f for x in written_out for f in x.factors if f.kind is Kind.MAXIMUM and len(f.args) > 2}
        if len(maxima) != 1:
            raise Unwritable
        (self.maximum,) = maxima
        terms = set(self.maximum.args)
        first, *others = self.scores
        if len(terms) > _MOST_TERMS or not all(map(is_affine, terms)):
            raise Unwritable
        if any({swapped(x, first, j) for x in terms} != terms for j in others):
            raise Unwritable
        self.all = [substituted(x, {self.maximum: _TAU.formula}) for x in written_out]
        slopes = {derivative(x, {_TAU: ONE}) for x in self.all}
        gradients = [self.rate(x, {j: ONE}) for x in self.all for j in self.scores]
        if len(slopes) > 1 or not all(map(is_piecewise_linear, [*slopes, *gradients])):
            raise Unwritable
        (self.slope,) = slopes
        if not all(map(self._is_flat_at, polled(terms))):
            raise Unwritable

    def _is_flat_at(self, largest: Formula) -> bool:
        """Where this term is the largest, each kink of the slope has one side, and on those the slope is 0."""
        rows = [linear_part(x := largest - other) + x.constant for other in self.maximum.args]
        program = LinearProgram(len(self.scores), rows)
        slope = substituted(self.slope, {_TAU: largest})
        signs = {}
        for kink in kinks_of(slope).values():
            for sign in (1, -1):
                least = program.minimise((linear_part(kink) + kink.constant) * sign)
                if is_affine(kink) and least.optimal and least.value >= 0:
                    signs[kink] = sign
        return not beside(slope, signs)

    def plain(self) -> ThresholdLosses:
        return self

    def definitions(self) -> list[Block]:
        return [
            Continuation(
                rf"Write $\tau$ for the largest of the ${len(self.maximum.args)}$ affine functions in $\psi$. No "
                r"permutation of the scores changes it. Then"
            ),
            display(
                [rf"\psi_{{0}} = {latex(self.all[0])}", rf"\partial \psi_{{y}} / \partial \tau = {latex(self.slope)}"]
            ),
            Continuation(
                r"Wherever one of those functions is the largest, each positive part here is on one side of its kink, "
                r"and the sum is $0$. So $\psi_{y}$ is differentiable, and we may hold $\tau$ fixed in its derivatives."
            ),
        ]
