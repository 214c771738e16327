"""A link as a formula, in LaTeX and in plain text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple

from numpy.typing import NDArray

from calgeom._exact.affine import Affine
from calgeom._expression.builder import Builder
from calgeom._expression.form import Form, Node, pruned
from calgeom._expression.printing.formulas import formulas
from calgeom._model.plain_math import plain_text
from calgeom._support.text import latex_text

ARGMAX = r"\operatorname*{argmax}"
ARGMIN = r"\operatorname*{argmin}"
OTHERWISE = r"\text{otherwise}"
THE_LOSS = r"L \text{ is the loss matrix}"
_WIDTH = 75  # the characters that fit on a displayed line
_DISPLAYED_CASES = 12


class Case(NamedTuple):
    """A prediction, and when it is made. Both are LaTeX mathematics. A single case needs no condition."""

    prediction: str
    condition: str = ""

    @property
    def spoken_condition(self) -> str:
        return self.condition if self.condition in ("", OTHERWISE) else r"\text{if } " + self.condition


@dataclass(frozen=True)
class Formula:
    cases: Sequence[Case]
    definitions: Sequence[str] = ()
    """Of the symbols that the cases use, in LaTeX mathematics."""
    name: str = ""
    """What the literature calls it."""
    is_listed: bool = False
    """Whether it spells out each prediction's region or score, for want of a rule such as argmax."""

    def text(self) -> str:
        lines = [plain_text(f"predict {case.prediction} {case.spoken_condition}") for case in self.cases]
        if self.name:
            lines[0] += f" ({self.name})"
        for number, definition in enumerate(self.definitions):
            lines.append(("      " if number else "where ") + plain_text(definition))
        return "\n".join(lines)

    def renamed(self, symbol: str, other: str) -> Formula:
        """A symbol with a subscript cannot occur in a user's name, where the underscore is escaped."""
        cases = [Case(*(part.replace(symbol, other) for part in case)) for case in self.cases]
        return replace(self, cases=cases, definitions=[line.replace(symbol, other) for line in self.definitions])

    def latex(self) -> str:
        """Text that starts with a display, if the cases fit in one, and ends with a full stop."""
        return self._cases_latex("," if self.definitions else ".") + self._definitions_latex()

    def _cases_latex(self, mark: str) -> str:
        widest = max(len(plain_text(case.prediction + case.condition)) for case in self.cases)
        if widest > _WIDTH or len(self.cases) > _DISPLAYED_CASES:
            parts = [[case.prediction, case.spoken_condition] for case in self.cases]
            clauses = [" ".join(f"${part}$" for part in own if part) for own in parts]
            if len(clauses) == 1:
                return rf"$\operatorname{{pred}}(u) =$ {clauses[0]}{mark}"
            return "$\\operatorname{pred}(u) =$\n" + _indented(";\\\\\n".join(clauses) + mark)
        if len(self.cases) == 1 and not self.cases[0].condition:
            return rf"\[ \operatorname{{pred}}(u) = {self.cases[0].prediction}{mark} \]"
        rows = ", \\\\\n".join(f"{case.prediction} & {case.spoken_condition}" for case in self.cases)
        return "\\[ \\operatorname{pred}(u) = \\begin{cases}\n" + rows + mark + "\n\\end{cases} \\]"

    def _definitions_latex(self) -> str:
        if not self.definitions:
            return ""
        if len(self.definitions) <= 2 and all(len(plain_text(line)) <= _WIDTH for line in self.definitions):
            return "\nwhere " + " and ".join(f"${definition}$" for definition in self.definitions) + "."
        lines = ",\\\\\n".join(f"${definition}$" for definition in self.definitions)
        return "\nwhere\n" + _indented(lines + ".")


def _indented(lines: str) -> str:
    return "\\begin{flushleft}\\leftskip=2em\n" + lines + "\n\\end{flushleft}"


def shortest(formulas: Iterable[Formula | None]) -> Formula:
    """Of several for one link. A rule is preferred to a list, unless that has just two or three cases."""

    def size(formula: Formula) -> tuple[bool, int]:
        return formula.is_listed and len(formula.cases) not in (2, 3), len(formula.text())

    return min(filter(None, formulas), key=size)


def listing(entries: Sequence[str]) -> str:
    return "(" + r",\allowbreak ".join(entries) + ")"


def in_words(description: str) -> Formula:
    """For a link that has no formula."""
    words = [rf"\text{{{latex_text(word)}}}" for word in description.split()]
    return Formula([Case(r"\allowbreak\ ".join(words))])


@dataclass(frozen=True)
class Notation:
    """Writes rows, which are affine in `dim` scores and then the nodes, and columns, by name if there are names."""

    dim: int
    nodes: Sequence[Node] = ()
    names: Sequence[str] | None = None
    target: NDArray[Any] | None = field(default=None, compare=False)
    """A positive multiple of the loss's columns, one in each row, if a formula may speak of L."""

    def column(self, t: int) -> str:
        if self.names is None or self.names[t] == str(t):
            return str(t)
        return rf"\textsf{{{latex_text(self.names[t])}}}"

    def looked_up(self, index: str, outcomes: Sequence[int]) -> tuple[str, list[str]]:
        """The column `outcomes[index]`, and the definitions that this needs."""
        steps = {b - a for a, b in pairwise(outcomes)}
        if steps == {1} and outcomes[0] == 0:
            return index, []
        if steps in ({1}, {-1}):
            column = "" if self.column(outcomes[0]) == str(outcomes[0]) else r"\text{column } "
            return f"{column}{outcomes[0]} {'+' if steps == {1} else '-'} {index}", []
        table = rf"(T(0), \dots, T({len(outcomes) - 1})) = {listing(list(map(self.column, outcomes)))}"
        return f"T({index})", [table]

    def expressions(self, rows: Sequence[Affine]) -> list[str]:
        return formulas(self.dim, *pruned(self.dim, self.nodes, rows), latex=True)

    def expression(self, row: Affine) -> str:
        return self.expressions([row])[0]

    def simplified(self, rows: Sequence[Affine]) -> tuple[Notation, list[Affine]]:
        """Simpler rows with the same signs, such as u + ln 5 for sigmoid(u) - 1/6, and their notation."""
        if not self.nodes:
            return self, list(rows)
        builder = Builder(self.dim)
        values = builder.copy_nodes(
            Form(self.dim, tuple(self.nodes), (), ()), list(map(Affine.variable, range(self.dim)))
        )
        nodes, simpler = builder.finish([builder.constraint(row.substitute(values)) for row in rows])
        return replace(self, nodes=nodes), simpler

    def varying(self, row: Affine) -> Affine:
        """The row without its constants, rational or not."""
        return Affine({i: c for i, c in row.terms.items() if not self._is_constant(i)})

    @property
    def is_flat(self) -> bool:
        """Whether the nodes are all constants."""
        return all(self._is_constant(self.dim + j) for j in range(len(self.nodes)))

    def _is_constant(self, i: int) -> bool:
        return i >= self.dim and all(self._is_constant(j) for arg in self.nodes[i - self.dim].args for j in arg.terms)

    def unit(self, row: Affine) -> Affine:
        """The positive multiple whose largest coefficient, constants aside, is 1."""
        return row * (1 / self.varying(row).scale)

    def inequality(self, row: Affine, strict: bool = False) -> str:
        """row >= 0, with the terms that have positive coefficients on the left."""
        row = self.unit(row)
        varying = self.varying(row)
        left = Affine({i: c for i, c in varying.terms.items() if c > 0})
        if left.terms:
            sides = [left, left - row]
            relation = ">" if strict else r"\ge"
        else:
            sides = [-varying, row - varying]
            relation = "<" if strict else r"\le"
        return f" {relation} ".join(self.expressions(sides))

    def equation(self, row: Affine) -> str:
        varying = self.varying(row)
        if varying.terms and varying.terms[min(varying.terms)] < 0:
            row = -row
        return self.inequality(row).replace(r" \ge ", " = ")

    def conjunction(self, rows: Sequence[Affine]) -> str:
        """All the rows. A lower and an upper bound on one score are joined."""
        units = list(map(self.unit, rows))
        by_direction = {self.varying(row): row for row in units}
        if len(by_direction) < len(units):
            return r" \text{ and } ".join(map(self.inequality, units))
        parts = []
        for direction, row in by_direction.items():
            if len(direction.terms) != 1 or -direction not in by_direction:
                parts.append(self.inequality(row))
            elif sum(direction.terms.values()) > 0:
                chain = [direction - row, direction, by_direction[-direction] + direction]
                parts.append(r" \le ".join(self.expressions(chain)))
        return r" \text{ and } ".join(parts)
