"""The paragraph on the bound M on second derivatives, which every step needs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from calgeom._answers.propositions.document import Block, Citation, Continuation, Paragraph, height, length
from calgeom._answers.propositions.formulas.algebra import ONE, ZERO, Factor, Formula, Kind, Unwritable
from calgeom._answers.propositions.formulas.losses import Losses
from calgeom._answers.propositions.formulas.typesetting import latex
from calgeom._answers.propositions.inequalities import growth
from calgeom._answers.propositions.inequalities.blocks import listed
from calgeom._answers.propositions.inequalities.curvature import by_shares, curvature_text, is_piecewise_linear
from calgeom._answers.propositions.inequalities.region import everywhere
from calgeom._answers.propositions.inequalities.termwise import summands
from calgeom._answers.propositions.thresholds import ThresholdLosses
from calgeom._kernel.calculus.ranges import Range

_MOST_FOR_CURVATURE = 2000  # characters of plain text
_BY_BRANCHES = (
    r"The conditions on the step's rate hold whichever branch is taken at each kink that a short step can reach. So at "
    r"each point of the step, hold each maximum to the branch that it has there."
)
_LIPSCHITZ = (
    r"\emph{The bound $M$.} With $\tau$ held fixed, the derivatives of $\psi_{y}$ are continuous and piecewise-linear "
    r"in $u$ and $\tau$. So is $\tau$ in $u$, and $M$ is the largest slope of the result."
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

    def height(self) -> float:
        return height(self._blocks)


def _branches(losses: Iterable[Formula]) -> list[Formula]:
    """The terms, with a maximum giving way to its arguments. There are none if no term is a maximum."""
    terms = [term for loss in losses for term in summands(loss)]
    maxima = {
        term: factor.args
        for term in terms
        for factor, k in term.powers
        if factor.kind is Kind.MAXIMUM and k == ONE and not (term / factor.formula).varies
    }
    return [x for term in terms for x in maxima.get(term, [term])] if maxima else []


def curvature_blocks(
    losses: Losses, labels: Sequence[str], constants: Mapping[Factor, Range], unnamed: Formula = ZERO
) -> list[Block]:
    if isinstance(losses, ThresholdLosses):
        return [Curvature(_LIPSCHITZ)]
    anywhere = everywhere(losses.scores, constants, unnamed)
    forms = [(form, replace(anywhere, softmax=form.softmax)) for form in (losses, losses.plain())]
    for form, where in forms:
        with suppress(Unwritable):
            if all(is_piecewise_linear(form.of(y)) for y in labels):
                return [Curvature(rf"\emph{{The bound $M$.}} {_BY_BRANCHES} The branches are affine, so $M = 0$.")]
            branches = _branches(map(form.of, labels))
            if branches and (text := curvature_text(branches, where, outright=True)):
                return [Curvature(rf"\emph{{The bound $M$.}} {_BY_BRANCHES} {text}")]
            if text := curvature_text(list(map(form.of, labels)), where):
                return [Curvature(r"\emph{The bound $M$.} " + text)]
            gathered = [by_shares(form.of(y)) for y in labels]
            if gathered != list(map(form.of, labels)) and (text := curvature_text(gathered, where)):
                return [Curvature(rf"\emph{{The bound $M$.}} Gather terms, as in ${latex(gathered[0])}$. {text}")]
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
            r"multiple of $1 + \lvert \psi_{y} \rvert$, on each branch of any maximum. The losses are bounded below, "
            r"so $\Delta \le 1$ gives $M$."
        )
    ]
