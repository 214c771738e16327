"""What the proofs about curved surrogates share: derivatives written out, and symmetry to say each thing once."""

from __future__ import annotations

from collections.abc import Sequence

from calgeom._answers.propositions.certified import Certified
from calgeom._answers.propositions.notation import combination, conditions_in_p, decimal, needed_rows
from calgeom._exact.affine import Affine
from calgeom._expression.builder import Builder
from calgeom._kernel import affine
from calgeom._kernel.affine import variable
from calgeom._kernel.symbols import Real, Reals
from calgeom._model.enclosures import affine_value, node_values
from calgeom._model.formula import Notation

VANISHING = (
    r"The risk is a sum of convex terms that are each bounded below, so each stays bounded along a \emph{minimising "
    r"sequence}, one with $R_{p}(u) \to H(p)$. There the derivatives of $R_{p}$ in the directions used below are "
    "uniformly continuous. So each tends to $0$ along it: otherwise a step of fixed length would lower $R_{p}$ by a "
    "fixed amount."
)
ALIKE = "The other regions give the same conditions, with the labels permuted."
_MOST_SYMMETRY_WORK = 200_000


def expressions(builder: Builder, values: Sequence[Affine]) -> list[str]:
    nodes, results = builder.finish(values)
    return Notation(builder.dim, nodes).expressions(results)


def values_text(builder: Builder, values: Sequence[Affine]) -> list[str]:
    """As `expressions`, but an irrational constant is given as a decimal, marked by dots."""
    texts = expressions(builder, values)
    for j, value in enumerate(values):
        if value.terms and builder.is_constant(value):
            texts[j] = decimal(float(builder.curvatures.value(value)), 7, r"\ldots")
    return texts


def direction_text(direction: Affine) -> str:
    """In terms of the unit vectors."""
    ordered = sorted(direction.terms.items(), key=lambda term: (term[1] < 0, term[0]))
    return combination((c, f"e_{{{i}}}") for i, c in ordered)


def by_label(symbol: str, values: Sequence[str]) -> list[str]:
    """Equations for a value at each label, with labels that share one taken together. `symbol` has a {} for it."""
    groups: dict[str, list[int]] = {}
    for y, value in enumerate(values):
        groups.setdefault(value, []).append(y)
    largest = max(groups.values(), key=len)
    lines = []
    for value, labels in groups.items():
        if labels is not largest or len(labels) < 3:
            lines.append(" = ".join([*(symbol.replace("{}", f"{{{y}}}") for y in labels), value]))
    if len(largest) >= 3:
        which = "every other" if len(groups) > 1 else "every"
        lines.append(f"{symbol.replace('{}', '{y}')} = {values[largest[0]]} \\quad\\text{{for {which} }} y")
    return lines


def wall_point(dim: int, row: Affine) -> list[Affine]:
    """The scores, with the last one that the row uses solved for so that the row vanishes."""
    last = max(i for i in row.terms if i < dim)
    point = [Affine.variable(i) for i in range(dim)]
    point[last] -= row * (1 / row.terms[last])
    return point


def is_symmetric(c: Certified) -> bool:
    """Whether permuting the labels, and the first n scores in the same way, preserves the losses and the domain."""
    labels = list(range(c.n))
    generators = ([*labels[:2][::-1], *labels[2:]], [*labels[1:], 0])  # a swap and a cycle give every permutation
    return c.form.dim >= c.n and all(
        is_symmetry(c, order, list(map(variable, [*order, *range(c.n, c.form.dim)]))) for order in generators
    )


def is_symmetry(c: Certified, order: Sequence[int], images: Sequence[affine.Affine]) -> bool:
    """Whether loss y at the images of the scores is loss order[y] at the scores, and the domain is preserved."""
    form = c.form
    if sum(len(arg.terms) for node in form.nodes for arg in node.args) > _MOST_SYMMETRY_WORK:
        return False
    reals = Reals(form.dim)

    def evaluated(point: Sequence[affine.Affine]) -> tuple[list[Real], set[frozenset[object]]]:
        values = node_values(reals, form.nodes, [Real(reals, f) for f in point])
        domain = {frozenset[object](affine_value(reals, row, values).items()) for row in form.domain}
        return [affine_value(reals, output, values) for output in form.outputs], domain

    losses, domain = evaluated(list(map(variable, range(form.dim))))
    return evaluated(images) == ([losses[y] for y in order], domain)


def orbit_key(c: Certified, in_scores: Sequence[Affine], in_p: Sequence[Affine]) -> object:
    """What functions of the scores and of p have in common with their images under a permutation."""
    columns = sorted(zip(*(row.dense(c.n) for row in [*in_scores, *in_p]), strict=True))
    rests = [Affine({i: x for i, x in row.terms.items() if i >= c.n}, row.constant) for row in in_scores]
    return tuple(columns), tuple(rests)


def up_to_symmetry(c: Certified, cases: Sequence[tuple[int, Sequence[Affine]]]) -> list[int]:
    """Each case is that some rows in p make a column optimal. The numbers of those that the others follow from.

    They follow by permuting the labels, if every permutation keeps the set of the columns.
    """
    columns = set(c.columns.vectors)
    swapped = {(*column[:2][::-1], *column[2:]) for column in columns}
    if c.areas is not None or swapped != columns or {(*column[1:], column[0]) for column in columns} != columns:
        return list(range(len(cases)))
    first: dict[object, int] = {}
    for number, (t, rows) in enumerate(cases):
        dense = [row.unit().dense(c.n) for row in rows]
        order = sorted(range(c.n), key=lambda y: (c.matrix[y][t], sorted(row[y] for row in dense)))
        column = tuple(c.matrix[y][t] for y in order)
        first.setdefault((column, frozenset(tuple(row[y] for y in order) for row in dense)), number)
    return list(first.values())


def confinement_text(c: Certified, t: int, rows: Sequence[Affine]) -> str:
    """That the rows in p make column t optimal."""
    name = c.column(t)
    found = conditions_in_p(rows, c.n)
    needed = conditions_in_p(c.trigger_rows(t), c.n)
    within = "" if c.areas is None else ", within $P$,"
    if not needed:
        return f"${name}$ is optimal under every $p$"
    if set(needed_rows(rows, c.n)) == set(needed_rows(c.trigger_rows(t), c.n)) or found == needed:
        return f"{found}, which is just when ${name}$ is optimal"
    return f"{found or 'nothing is needed'}, and this{within} implies {needed}, so that ${name}$ is optimal"
