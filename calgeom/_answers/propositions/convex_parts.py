"""A piecewise-linear loss that is not convex, as the least of a few convex parts."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import product

from calgeom._answers.propositions.certified import Certified, from_kernel
from calgeom._answers.propositions.formulas.algebra import Unwritable
from calgeom._exact.affine import Affine
from calgeom._expression.builder import Builder
from calgeom._expression.epigraph import Epigraph
from calgeom._expression.form import Form
from calgeom._kernel.branches import branch_rows
from calgeom._model.formula import Notation

_MOST_PARTS = 8  # of one loss


class ConvexParts:
    """Raises `Unwritable` if a loss has too many."""

    def __init__(self, c: Certified) -> None:
        self._c = c
        self._builder = Builder(c.form.dim)
        self.of_label = list(map(self._parts, c.form.outputs))

    def _parts(self, f: Affine) -> list[Affine]:
        """Convex functions whose least is f. A maximum with a negative weight is the least of its branches."""
        form = self._c.form
        sums = [Affine({i: x for i, x in f.terms.items() if i < form.dim}, f.constant)]
        for i, weight in f.terms.items():
            if i < form.dim:
                continue
            node = form.nodes[i - form.dim]
            if weight > 0:
                choices = list(map(self._parts, node.args))
                _require_few(math.prod(map(len, choices)))
                own = [self._builder.sum_largest(args, node.parameter) * weight for args in product(*choices)]
            else:
                _require_few(math.comb(len(node.args), int(node.parameter)))
                rows = branch_rows(self._c.claim.psi, i - form.dim, _MOST_PARTS)
                own = [part for row in rows for part in self._parts((from_kernel(row) + Affine.variable(i)) * weight)]
            sums = list(dict.fromkeys(a + b for a in sums for b in own))
            _require_few(len(sums))
        return sums

    def form(self, losses: Sequence[Affine]) -> Form:
        """The surrogate with some parts, or constants, for its losses."""
        form = self._c.form
        values = self._builder.copy_nodes(form, list(map(Affine.variable, range(form.dim))))
        nodes, rows = self._builder.finish([*losses, *(row.substitute(values) for row in form.domain)])
        convex = Form(form.dim, nodes, tuple(rows[: len(losses)]), tuple(rows[len(losses) :]))
        if not convex.is_convex:  # its domain is not
            raise Unwritable
        return convex

    @cached_property
    def floors(self) -> list[Fraction | None]:
        """For each loss, its least value at any scores, in the domain or not, if it has one."""
        found = []
        for parts in self.of_label:
            solutions = [Epigraph(replace(self.form([part]), domain=())).minimise([1]) for part in parts]
            found.append(min(each.value for each in solutions) if all(each.optimal for each in solutions) else None)
        return found

    def name(self, y: int, number: int) -> str:
        return rf"\psi_{{{y}}}" + (f"^{{({number + 1})}}" if len(self.of_label[y]) > 1 else "")

    def definitions(self) -> list[str]:
        notation = Notation(self._c.form.dim, self._builder.nodes)
        return [
            f"{self.name(y, number)} = {text}"
            for y, parts in enumerate(self.of_label)
            for number, text in enumerate(notation.expressions(parts) if len(parts) > 1 else ())
        ]


def _require_few(count: int) -> None:
    if count > _MOST_PARTS:
        raise Unwritable
