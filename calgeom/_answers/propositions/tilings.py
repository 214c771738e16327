"""The first step of every piecewise-linear yes: the Bayes risk is the lower envelope of a few loss vectors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

from calgeom._answers.propositions.certified import Certified, from_kernel, read_vector
from calgeom._answers.propositions.document import Block, Citation, Continuation, Items, Paragraph, Table
from calgeom._answers.propositions.dual_bounds import dual_bound
from calgeom._answers.propositions.formulas.algebra import Unwritable
from calgeom._answers.propositions.inequalities.blocks import written
from calgeom._answers.propositions.notation import abridged, conditions_in_p, series, vector
from calgeom._answers.propositions.pages import MOST_LINES, Step, step
from calgeom._exact.affine import Affine
from calgeom._exact.numbers import Vector, dot
from calgeom._expression.epigraph import Epigraph
from calgeom._geometry.cover import Piece
from calgeom._kernel.envelope import cell_vertices, distribution_of, whole_numbers
from calgeom._kernel.symmetry.blocks import Blocks
from calgeom._kernel.symmetry.group import Group
from calgeom._model.certificate import vector_json
from calgeom._model.formula import listing
from calgeom._model.outcome import Json
from calgeom._provers.common.symbolic import symbolic
from calgeom._support.text import count_text

_MOST_MOVE_ENTRIES = 150
_FEW_LABELS = 8  # vertices that a certificate does not list are sought for this many labels
_FEW_CELLS = 24  # and this many cells
Symmetry = tuple[tuple[int, ...], tuple[Affine, ...]]  # the image of each label, and of u


class Envelope:
    """A certificate's tiling, of the whole simplex or of the closure of one area."""

    def __init__(self, c: Certified, entry: Json, area: Piece | None = None) -> None:
        self.c = c
        self.entry = entry
        self.area = () if area is None else area.closure
        group = Group(c.claim.psi, entry)
        self.symmetries = [(tuple(g.labels), tuple(map(from_kernel, g.move))) for g in group.generators]
        self._blocks = group.blocks
        if "blocks" in entry:
            self._blocks = Blocks((map(int, part) for part in entry["blocks"]), c.n)
        self.blocks = self._blocks.proper
        """Within each of these the envelope is symmetric."""
        block_of = {y: block for block in group.blocks.parts for y in block}
        self.only_within_blocks = all(image in block_of[y] for g, _ in self.symmetries for y, image in enumerate(g))
        self.chamber = [Affine.variable(a) - Affine.variable(b) for block in self.blocks for a, b in pairwise(block)]
        self.points = [read_vector(u) for u in entry["cells"]]
        self.vectors = [self._blocks.sort(c.form.losses(u)) for u in self.points]
        """The image of each loss vector that is best for sorted p."""

    @staticmethod
    def from_minimisers(c: Certified, points: Sequence[Vector], area: Piece | None) -> Envelope:
        """Where the least risk at a vertex is below the envelope, its minimiser joins the points."""
        epigraph = Epigraph(c.form)
        while True:
            envelope = Envelope(c, {"cells": list(map(vector_json, points))}, area)
            lower = next((p for p in envelope.vertices if epigraph.minimise(p).value < envelope.height(p)), None)
            if lower is None:
                cells = {frozenset(vertices): points[j] for j, vertices in envelope.cells.items()}
                needed = [u for cell, u in cells.items() if not any(cell < other for other in cells)]
                return Envelope(c, {"cells": list(map(vector_json, needed))}, area)
            points = [*points, epigraph.minimiser(lower)]

    @cached_property
    def vertices(self) -> dict[Vector, Json]:
        """The vertices of the cells, each with what the certificate has for it. Raises `Unwritable` for too many."""
        given = {read_vector(vertex["p"]): vertex for vertex in self.entry.get("vertices", ())}
        if "vertices" not in self.entry:
            if self.c.n > _FEW_LABELS or len(self.points) > _FEW_CELLS or not self.only_within_blocks:
                raise Unwritable
            found = cell_vertices(whole_numbers(self.vectors)[0], self._blocks.parts, list(map(symbolic, self.area)))
            given = {distribution_of(weights): {} for weights, _ in found}
        if len(given) > MOST_LINES:
            raise Unwritable
        return {p: given[p] for p in sorted(given, reverse=True)}

    @cached_property
    def names(self) -> dict[Vector, str]:
        return {p: f"v_{{{i}}}" for i, p in enumerate(self.vertices, 1)}

    @cached_property
    def cells(self) -> dict[int, list[Vector]]:
        """The listed vertices of each cell that has any."""
        cells = {j: [p for p in self.vertices if dot(p, z) == self.height(p)] for j, z in enumerate(self.vectors)}
        return {j: own for j, own in cells.items() if own}

    def height(self, p: Vector) -> Fraction:
        in_chamber = self._blocks.sort(p, falling=True)
        return min(dot(in_chamber, z) for z in self.vectors)

    def fixing(self, p: Vector) -> list[Symmetry]:
        """Some of the symmetries that fix a sorted distribution."""
        found = [(labels, move) for labels, move in self.symmetries if tuple(p[y] for y in labels) == p]
        if not self._permutes_scores:
            return found
        for a, b in (pair for block in self.blocks for pair in pairwise(block) if p[pair[0]] == p[pair[1]]):
            images = [{a: b, b: a}.get(i, i) for i in range(self.c.form.dim)]
            found.append((tuple(images[: self.c.n]), tuple(map(Affine.variable, images))))
        return list(dict.fromkeys(found))

    @property
    def _permutes_scores(self) -> bool:
        """Whether the symmetries are the permutations within the blocks, of the labels and the scores alike."""
        is_own = self.only_within_blocks and "blocks" not in self.entry
        return is_own and all(_moves_scores_as_labels(*symmetry) for symmetry in self.symmetries)

    def symmetry(self, also: str) -> list[Block]:
        """Why it is enough to look at one of each orbit. `also` names what else the symmetries preserve."""
        if not self.symmetries:
            return []
        orders = series([r" \ge ".join(_run(block, "p_{%d}")) for block in self.blocks])
        sets = series([r"\{" + ", ".join(_run(block, "%d")) + r"\}" for block in self.blocks], "or")
        labels = "the labels" if list(map(len, self.blocks)) == [self.c.n] else f"the labels within {sets}"
        if self._permutes_scores:
            blocks: list[Block] = [
                Paragraph(
                    rf"\emph{{Symmetry.}} Permuting {labels}, and the scores in the same way, preserves $\psi${also}."
                )
            ]
        else:
            opening = (
                r"\emph{Symmetry.} Each of the following changes of the scores, with its permutation of the labels, "
                rf"preserves $\psi${also}."
            )
            is_short = len(self.symmetries) * self.c.form.dim <= _MOST_MOVE_ENTRIES
            blocks = [
                Paragraph(opening),
                Items(self._changes()) if is_short else Citation("The certificate lists them."),
            ]
        if self.only_within_blocks and "blocks" not in self.entry:
            return [*blocks, Continuation(rf"So it is enough to treat each $p$ that is \emph{{sorted}}: {orders}.")]
        text = "So it is enough to treat one $p$ of each orbit."
        if self.blocks:
            text += (
                f" The set of all images of the loss vectors below is unchanged by permuting {labels}. Call $p$ "
                rf"\emph{{sorted}} if {orders}."
            )
        return [*blocks, Continuation(text)]

    def _changes(self) -> list[str]:
        changes = []
        for labels, move in self.symmetries:
            moved = [y for y, image in enumerate(labels) if image != y]
            effect = f"exchanges the labels ${moved[0]}$ and ${moved[1]}$" if len(moved) == 2 else _sends(labels, moved)
            images = self.c.scores.expressions(move)
            change = rf"u_{{0}} \mapsto {images[0]}" if len(images) == 1 else rf"u \mapsto {listing(images)}"
            changes.append(f"${change}$ {effect}.")
        return changes

    def bayes_risk(self, predictions: Sequence[int] | None = None) -> list[Block | Step]:
        """The table of the cells, and the dual bound at each of their vertices."""
        count = len(self.points)
        images = f" and {'their' if count > 1 else 'its'} images" if self.symmetries else ""
        within = " of this set" if self.area else ""
        opening = Paragraph(
            r"\emph{The Bayes risk.} Let $G(p) = \min_{j} p \cdot \psi(u^{j})$, over "
            f"{count_text(count, 'score vector')} $u^{{j}}${images}, and let $Q_{{j}}$ be the polytope of those "
            rf"$p${within} at which $u^{{j}}$ attains this minimum."
        )
        how = "at each vertex of each $Q_{j}$"
        if "linear" in self.entry:
            how = "throughout each $Q_{j}$, with multipliers that are linear in $p$"
        closing = r"Now $H \le G$, $H$ is concave, and $G$ is linear on each $Q_{j}$. So $H = G$"
        outline = [
            *written(lambda: [self._table(predictions, {})], "The certificate lists them.", count),
            Citation(rf"The certificate proves $H \ge G$ by duality, {how}."),
        ]
        return [
            opening,
            step(count, lambda: [self._table(predictions, self.cells), *self._bounds()], outline),
            Continuation(closing + (" on this set." if self.area else ".")),
        ]

    def _bounds(self) -> list[Block]:
        lines = []
        for p, entry in self.vertices.items():
            bound = dual_bound(self.c, p, entry.get("multipliers"), f"R_{{{self.names[p]}}}")
            lines.append(f"At ${self.names[p]} = {vector(p)}$: {bound.clause}.")
        up_to = ", up to symmetry," if self.symmetries else ""
        return [
            Continuation(rf"Every vertex of a $Q_{{j}}$ is{up_to} one of the following, and $H \ge G$ at each."),
            Items(lines),
        ]

    def _table(self, predictions: Sequence[int] | None, cells: Mapping[int, Sequence[Vector]]) -> Table:
        """With the vertices of the cells, if those are given."""
        header = ["$j$", "$u^{j}$", r"$\psi(u^{j})$", "sorted $p$ in $Q_{j}$" if self.blocks else "$p$ in $Q_{j}$"]
        rows = []
        for j, (u, z) in enumerate(zip(self.points, self.vectors, strict=True)):
            if self.c.form.losses(u) != z:  # it is not the image whose cell holds sorted p
                raise Unwritable
            leads = [Affine.of(rival) - Affine.of(z) for rival in self.vectors]
            where = conditions_in_p(leads, self.c.n, [*self.chamber, *self.area]) or "every $p$"
            rows.append([f"${j + 1}$", f"${vector(u)}$", f"${vector(z)}$", where.replace("$ and $", "$, $")])
        if predictions is not None:
            header.append("$t_{j}$")
            for row, t in zip(rows, predictions, strict=True):
                row.append(f"${self.c.column(t)}$")
        if cells:
            own = [", ".join(f"${self.names[p]}$" for p in cells.get(j, ())) for j in range(len(rows))]
            header.insert(4, "sorted vertices" if self.blocks else "its vertices")
            for row, names in zip(rows, own, strict=True):
                row.insert(4, names or "none")
            if not Table(header, rows).is_plain:  # the vertices say the same as the inequalities
                return Table([*header[:3], *header[4:]], [[*row[:3], *row[4:]] for row in rows])
        return Table(header, rows)


def _sends(labels: Sequence[int], moved: Sequence[int]) -> str:
    return f"sends ${listing(list(map(str, moved)))}$ to ${listing([str(labels[y]) for y in moved])}$"


def _moves_scores_as_labels(labels: Sequence[int], move: Sequence[Affine]) -> bool:
    images = [*labels, *range(len(labels), len(move))]
    return len(labels) <= len(move) and all(move[image] == Affine.variable(i) for i, image in enumerate(images))


def _run(labels: Sequence[int], template: str) -> list[str]:
    items = [template % y for y in labels]
    return abridged(items) if labels[-1] - labels[0] == len(labels) - 1 else items
