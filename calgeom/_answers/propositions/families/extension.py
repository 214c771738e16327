"""Why a no for a few labels is a no for more. It follows the theorem of the same name in the checker."""

from collections.abc import Sequence

from calgeom._answers.propositions.document import Block, Continuation
from calgeom._answers.propositions.families.setting import IndexedLosses, Setting
from calgeom._answers.propositions.formulas.algebra import (
    ONE,
    ZERO,
    Factor,
    Formula,
    Kind,
    exp,
    log,
    maximum,
    total,
)
from calgeom._answers.propositions.formulas.calculus import derivative, shortest
from calgeom._answers.propositions.formulas.typesetting import latex
from calgeom._answers.propositions.inequalities.blocks import display, reasoned, written
from calgeom._answers.propositions.inequalities.region import everywhere
from calgeom._answers.propositions.notation import series
from calgeom._kernel.calculus.ranges import NONNEGATIVE, Range
from calgeom._kernel.families.family import Cell
from calgeom._kernel.families.indexed import SUM
from calgeom._kernel.operations import LSE

_CITED = (
    r"The certificate shows that $\psi_{y} \ge \kappa\,\psi^{0}_{y}$ for a constant $\kappa > 0$, and that "
    r"$\psi_{y} \to \kappa\,\psi^{0}_{y}$ as the scores of the further labels tend to $-\infty$."
)


class WithFurtherLabels(IndexedLosses):
    """The losses of the first m labels, with a symbol W for what the further labels add to each reduction."""

    def __init__(self, setting: Setting, m: int) -> None:
        super().__init__(setting, in_softmax=False, named=list(map(str, range(m))), keeps_maxima=True)
        self.additions: dict[Formula, Factor] = {}
        """The symbol for each definition."""

    def reduction(self, op: str, parts: Sequence[Formula], typical: Formula, left_out: tuple[str, ...]) -> Formula:
        def over_further(kind: Kind, body: Formula) -> Formula:
            return Factor(kind, (body,), labels=left_out).formula

        if op == SUM:
            return total(parts) + self._symbol(typical and over_further(Kind.SUM_OVER, typical))
        if op == LSE.name:
            return log(total(map(exp, parts)) + self._symbol(over_further(Kind.SUM_OVER, exp(typical))))
        excess = over_further(Kind.MAXIMUM_OVER, typical) - maximum(parts)
        return maximum(parts) + self._symbol(maximum([excess, ZERO]))

    def _symbol(self, definition: Formula) -> Formula:
        if not definition:
            return ZERO
        new = Factor(Kind.VARIABLE, name=f"W_{{{len(self.additions) + 1}}}")
        return self.additions.setdefault(definition, new).formula


def extension_blocks(setting: Setting, cell: Cell, m: int) -> list[Block]:
    opening = rf"It is enough to refute the case of ${m}$ labels, whose surrogate we call $\psi^{{0}}$."
    closing = (
        r"Give the further labels no probability. Then the least risk is $\kappa$ times what it was. Scores that "
        "approach it while predicting wrongly still do both, once the further scores are low enough. "
        f"So let $n = {m}$."
    )
    return [Continuation(opening), *written(lambda: _comparison(setting, cell, m), _CITED), Continuation(closing)]


def _comparison(setting: Setting, cell: Cell, m: int) -> list[Block]:
    losses = WithFurtherLabels(setting, m)
    loss = losses.of("0")
    symbols = list(losses.additions.values())
    definitions = [f"{w.name} = {latex(x)}" for x, w in losses.additions.items()]
    multiple = r"$\kappa\,\psi^{0}_{0}$ for a constant $\kappa > 0$"
    blocks: list[Block] = [
        Continuation("With more labels,"),
        display([rf"\psi_{{0}}(u) = {latex(loss)}", *definitions]),
    ]
    if not symbols:
        return [*blocks, Continuation(f"This is {multiple}, and by symmetry the same holds for each $y < {m}$.")]

    signs = series([rf"{w.name} \ge 0" for w in symbols])
    limits = series([rf"{w.name} \to 0" for w in symbols])
    rates = {rf"\partial \psi_{{0}} / \partial {w.name}": shortest(derivative(loss, {w: ONE})) for w in symbols}
    blocks += [
        Continuation(
            rf"So the further labels enter only through {signs}. As their scores "
            rf"tend to $-\infty$, {limits}, which leaves {multiple}. They "
            "cannot lower the loss, since"
        ),
        display([f"{name} = {latex(x)}" for name, x in rates.items()]),
    ]
    ranges = setting.constants(setting.members_like(cell)) | dict.fromkeys(symbols, Range(NONNEGATIVE))
    region = everywhere(losses.scores, ranges)
    for name, x in rates.items():
        blocks += reasoned(name, x, region, NONNEGATIVE)
    conclusion = (
        rf"So, by symmetry, $\psi_{{y}} \ge \kappa\,\psi^{{0}}_{{y}}$ for each $y < {m}$, with equality in the limit."
    )
    return [*blocks, Continuation(conclusion)]
