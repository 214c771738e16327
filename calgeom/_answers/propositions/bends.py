"""The paragraph on the bound M on second derivatives, which every step needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from calgeom._answers.propositions.document import Block, Citation, Continuation, Paragraph, length
from calgeom._answers.propositions.formulas.algebra import ZERO, Factor, Formula, Unwritable
from calgeom._answers.propositions.formulas.losses import Losses
from calgeom._answers.propositions.inequalities import growth
from calgeom._answers.propositions.inequalities.blocks import listed
from calgeom._answers.propositions.inequalities.curvature import curvature_text, is_piecewise_linear
from calgeom._answers.propositions.inequalities.region import everywhere
from calgeom._kernel.calculus.ranges import Range

_MOST_FOR_CURVATURE = 2000  # characters of plain text
_NO_KINK = (
    r"\emph{The bound $M$.} The losses are piecewise-linear, and the steps can be kept too short to meet a kink. So "
    "$M = 0$."
)


class Curvature(Paragraph):
    """The reason for the bound M. It serves every move, so it is said once."""


@dataclass(frozen=True)
class _CurvatureInSteps(Curvature):
    steps: tuple[str, ...]
    conclusion: str

    @property
    def _blocks(self) -> list[Block]:
        return [Paragraph(self.content), *listed(self.steps), Continuation(self.conclusion)]

    def latex(self) -> str:
        return "\n".join(block.latex() for block in self._blocks)

    def text(self) -> str:
        return "\n".join(block.text() for block in self._blocks)


def curvature_blocks(
    losses: Losses, labels: Sequence[str], constants: Mapping[Factor, Range], unnamed: Formula = ZERO
) -> list[Block]:
    anywhere = everywhere(losses.scores, constants, unnamed)
    forms = [(form, replace(anywhere, softmax=form.softmax)) for form in (losses, losses.plain())]
    for form, where in forms:
        with suppress(Unwritable):
            if all(is_piecewise_linear(form.of(y)) for y in labels):  # the checker accepts no step across a kink
                return [Curvature(_NO_KINK)]
            if text := curvature_text(list(map(form.of, labels)), where):
                return [Curvature(r"\emph{The bound $M$.} " + text)]
    for form, where in forms:
        with suppress(Unwritable, ArithmeticError):
            lines = growth.growth_lines(list(map(form.of, labels)), where)
            if lines is not None and length(listed(lines)) <= _MOST_FOR_CURVATURE:
                conclusion = growth.conclusion(lines)
                opening = r"\emph{The bound $M$.} " + growth.definitions([*lines, conclusion], bool(form.softmax))
                return [_CurvatureInSteps(opening, tuple(lines), conclusion)]
    return [
        Citation(
            r"The certificate shows that the second derivatives of each $\psi_{y}$ along the moves are at most a "
            r"multiple of $1 + \lvert \psi_{y} \rvert$. The losses are bounded below, so $\Delta \le 1$ gives $M$."
        )
    ]
