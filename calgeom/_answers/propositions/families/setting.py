"""The symbols of one family's proposition, and its losses as formulas in them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from math import inf

from calgeom._answers.families.parts import Part
from calgeom._answers.propositions.families.symbols import parameter_symbols
from calgeom._answers.propositions.formulas.algebra import (
    FORMULAS,
    INDEX,
    ONE,
    ZERO,
    Factor,
    Formula,
    Kind,
    Unwritable,
    exp,
    log,
    maximum,
    numeral,
    summands_over,
    total,
)
from calgeom._answers.propositions.formulas.calculus import shortest
from calgeom._answers.propositions.formulas.conversion import MOST_NODES, from_term, values
from calgeom._answers.propositions.formulas.losses import NORMALISER, ListedLosses, Losses, Softmax, score, softmax
from calgeom._answers.propositions.formulas.typesetting import latex
from calgeom._answers.propositions.notation import listing, series
from calgeom._kernel.affine import CONSTANT, Affine
from calgeom._kernel.calculus import terms
from calgeom._kernel.calculus.ranges import Range, between
from calgeom._kernel.expression import Node
from calgeom._kernel.families.family import Cell, Family, parameter
from calgeom._kernel.families.indexed import OWN, SCORE, SIZE, SUM
from calgeom._kernel.operations import LSE
from calgeom._support.text import latex_number

_TAKEN = [*"uyjkipvheCGSJMRHLWXZ", r"\theta", r"\sigma", r"\kappa", r"\Delta", r"\psi"]
_LABEL_LETTERS = "tsrabdfglmwxz"
MEAN = r"\mathrm{av}"  # the index under which the mean of the labels' scores is written as one more score
INDICATOR = Factor(Kind.VARIABLE, name="[{} = y]", labels=(INDEX,))


def vector(entries: Iterable[Formula]) -> str:
    return listing(latex(shortest(x)) for x in entries)


class Setting:
    def __init__(self, family: Family, wider: Cell | None = None) -> None:
        self.family = family
        self.wider = wider
        """Members that may all share one argument, although the certificate divides them."""
        self.symbols = parameter_symbols(family.names, _TAKEN)
        self.parameters = [Factor(Kind.CONSTANT, name=symbol).formula for symbol in self.symbols]
        self.letters = [letter for letter in _LABEL_LETTERS if letter not in self.symbols][:3]
        """For the predicted label, a better one, and a third."""
        whole = family.whole
        self.n = numeral(whole.first) if whole.first == whole.last else Factor(Kind.CONSTANT, name="n").formula
        self.extra = [latex(self.n)] if family.formula is not None and family.formula.extras else []
        """The index of the score for abstaining, if there is one."""

    @cached_property
    def maxima_cancel(self) -> bool:
        """Whether the loss does not depend on its maxima over the labels, so that 0 can stand in for them."""
        forms = (IndexedLosses(self, in_softmax, keeps_maxima=True).of("y") for in_softmax in (False, True))
        return not all(x.has_maximum_over for x in forms)

    @cached_property
    def uses_softmax(self) -> bool:
        """Whether the formula sums exp(u_j) over all labels, and is no longer in terms of the softmax."""
        if self.family.formula is None:
            return False
        plain, in_softmax = (IndexedLosses(self, choice).of("y") for choice in (False, True))
        normaliser = Factor(Kind.SUM_OVER, (exp(score(INDEX).formula),))
        return normaliser in plain.factors and in_softmax.size <= plain.size

    @property
    def cost(self) -> Formula:
        assert self.family.cost is not None
        return values(self.family.loss_nodes, [self.family.cost], self.parameters)[0]

    def losses_at(self, n: int) -> Losses:
        if self.family.formula is None:
            return ListedLosses(self.family.surrogate(n), self.parameters)
        return IndexedLosses(self, self.uses_softmax, list(map(str, range(n))), n)

    def losses_of(self, named: Sequence[str]) -> IndexedLosses:
        """For labels that have letters for names."""
        are_all = self.n.rational == len(named)
        return IndexedLosses(self, self.uses_softmax, named, len(named) if are_all else None)

    def members_like(self, cell: Cell) -> Cell:
        """The members for which the reasons are sought."""
        return self.wider or cell

    def constants(self, cell: Cell) -> dict[Factor, Range]:
        """The ranges of n and of the parameters."""
        found = {x: between(cell.first, cell.last) for x, _ in self.n.powers}
        for i, (symbol, span) in enumerate(zip(self.symbols, cell.spans, strict=True)):
            found[Factor(Kind.CONSTANT, name=symbol)] = cell.sides.get(parameter(i), between(*span))
        return found

    def of_term(self, x: terms.Term, scores: Sequence[str] = ()) -> Formula:
        """One of the checker's terms, in the parameters and in variables x0, x1... that stand for these scores."""
        named = {parameter(i).argument: symbol for i, symbol in enumerate(self.parameters)}
        named |= {f"x{i}": score(label).formula for i, label in enumerate(scores)}
        return from_term(x, named)

    def members(self, part: Part) -> str:
        """Such as "$n \\ge 2$ and $\\gamma > 0$". What does not restrict the family is left out."""
        first, last = part.labels
        if first == last:
            conditions = [f"n = {first}"]
        else:
            conditions = [rf"n \ge {first}" if last is None else rf"{first} \le n \le {last}"]
        if self.n.rational is not None and self.symbols:
            conditions = []
        for symbol, interval in zip(self.symbols, part.parameters.values(), strict=True):
            if (interval.low, interval.high) == (-inf, inf):
                conditions.append(rf"-\infty < {symbol} < \infty")
            else:
                text = interval.text(symbol, latex_number)
                conditions.append(text.replace("<=", r"\le").replace(">=", r"\ge"))
        return series(conditions)


class IndexedLosses(Losses):
    """The losses of some named labels. The other labels appear in sums, unless there are only `n`, all named."""

    def __init__(
        self,
        setting: Setting,
        in_softmax: bool,
        named: Sequence[str] = (),
        n: int | None = None,
        keeps_maxima: bool = False,
        names_mean: bool = False,
    ) -> None:
        self.keeps_maxima = keeps_maxima
        self.names_mean = names_mean
        self.setting = setting
        self.named = list(named)
        self.n = n
        self.size = setting.n if n is None else numeral(n)
        self.extra = setting.extra if n is None else [str(n)] * len(setting.extra)
        self.scores = [*self.named, *self.extra]
        self.softmax = Softmax((*self.scores, *([INDEX] if n is None else [])) if in_softmax else ())
        self._known: dict[str, Formula] = {}

    def of(self, y: str) -> Formula:
        if y not in self._known:
            self._known[y] = self._loss(y)
        return self._known[y]

    def plain(self) -> IndexedLosses:
        return IndexedLosses(self.setting, False, self.named, self.n)

    def score(self, label: str) -> Formula:
        """The label y has no name of its own in the statement, and is in the softmax like any other."""
        return log(softmax(label).formula * NORMALISER.formula) if self.softmax else score(label).formula

    def _loss(self, y: str) -> Formula:
        formula = self.setting.family.formula  # the loss may be a matrix, so this is no `symmetric_formula`
        if formula is None or len(formula.nodes) > MOST_NODES:
            raise Unwritable
        scalars = dict(enumerate([self.size, *map(self.score, self.extra), *self.setting.parameters], SIZE))

        def function(f: Affine, j: str = y, may_be_y: bool = True) -> Formula:
            parts = (ONE if i == CONSTANT else coordinate(i, j, may_be_y) for i in f)
            return total(map(Formula.scaled, parts, f.values()))

        @cache
        def coordinate(i: int, j: str, may_be_y: bool) -> Formula:
            if i == SCORE:
                return self.score(j)
            if i == OWN:
                return INDICATOR.formula if j == INDEX and may_be_y else numeral(j == y)
            if i in scalars:
                return scalars[i]
            node = formula.nodes[i - formula.first_node]
            if i in formula.ranges:
                return over_labels(node, formula.ranges[i])
            return node.operation.value(FORMULAS, [function(arg, j, may_be_y) for arg in node.args], node.parameter)

        def over_labels(node: Node, over: str) -> Formula:
            body, *others = node.args
            labels = [y] if over == "own" else [j for j in self.named if over == "all" or j != y]
            parts = [*(function(body, j) for j in labels), *map(function, others)]
            if over == "own":
                return total(parts) if node.op == SUM else node.operation.value(FORMULAS, parts, node.parameter)
            left_out = tuple(self.named or ([y] if over == "others" else []))
            return self.reduction(node.op, parts, function(body, INDEX, y not in left_out), left_out)

        return function(formula.output)

    def reduction(self, op: str, parts: Sequence[Formula], typical: Formula, left_out: tuple[str, ...]) -> Formula:
        """A sum, log-sum-exp or maximum of the parts, and of `typical` at each label that is not left out."""
        if op == SUM:
            return total(parts) + self._sum(typical, left_out)
        if op == LSE.name:
            return log(total(map(exp, parts)) + self._sum(exp(typical), left_out))
        if not self.keeps_maxima and self.setting.maxima_cancel:
            return ZERO
        unnamed = [Factor(Kind.MAXIMUM_OVER, (typical,), labels=left_out).formula] if self.n is None else []
        return maximum([*unnamed, *parts])

    def _sum(self, body: Formula, left_out: tuple[str, ...]) -> Formula:
        """Over the labels that are not left out."""
        parts = []
        for outside, inside in summands_over(body):
            if inside == softmax(INDEX).formula:
                parts += [outside, *(-outside * softmax(j).formula for j in [*left_out, *self.extra])]
            elif inside == ONE:
                parts.append(outside * (self.size - numeral(len(left_out))))
            elif inside == score(INDEX).formula and self.names_mean:
                parts += [outside * self.size * score(MEAN).formula, *(-outside * self.score(j) for j in left_out)]
            elif self.n is None:
                parts.append(outside * Factor(Kind.SUM_OVER, (inside,), labels=left_out).formula)
        return total(parts)
