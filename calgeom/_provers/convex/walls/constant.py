"""The regret constant that a proof by cuts yields."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from calgeom._exact.linalg import null_space
from calgeom._kernel.format1.convex.bounds import (
    CutPiece,
    cuts_constant,
    proper_breach,
    proper_means,
    proper_pieces,
    proper_variances,
    slope_breach,
)
from calgeom._model.certificate import sparse_json, target_of
from calgeom._model.question import Question
from calgeom._provers.bounds.constant import sharp_constant, sharpest
from calgeom._provers.bounds.links import Pieces
from calgeom._provers.bounds.regret import Constant
from calgeom._provers.common.symbolic import from_symbolic
from calgeom._provers.convex.walls.cuts import Cutter


def cut_constant(question: Question, cutter: Cutter, pieces: Sequence[CutPiece]) -> Constant:
    psi = cutter.structure.psi
    if cutter.proper is None:
        return Constant(cuts_constant(target_of(question), pieces, slope_breach(psi)) ** 2)
    entry = cutter.proper.bound_json(dict.fromkeys(from_symbolic(row) for piece in pieces for row in piece.rows))
    breach = proper_breach(psi, cutter.proper.json, entry)
    return Constant(cuts_constant(target_of(question), pieces, breach) ** 2, entry)


def sharp_cut_constant(question: Question, cutter: Cutter, pieces: Sequence[CutPiece], first: Constant) -> Constant:
    """The arguments of a proper score estimate means, so its constant can be sharpened as for any such link."""
    if cutter.proper is None:
        return first
    psi = cutter.structure.psi
    form = question.form
    equations = [row for row in form.domain if -row in form.domain]
    rows = cutter.proper.bound_json(row for row in form.domain if row not in equations)["rows"]
    # The combinations of the arguments that are constant on the domain are ways to write the row 0.
    nodes = list(proper_variances(psi, cutter.proper.json, first.proof["ceilings"]))
    functions = [*(form.nodes[i - form.dim].args[0] for i in nodes), *equations]
    for x in null_space(list(zip(*(f.dense(form.dim) for f in functions), strict=True)), len(functions)):
        if shares := {i: c for i, c in zip(nodes, x, strict=False) if c}:
            rows += [[{}, sparse_json({i: sign * c for i, c in shares.items()})] for sign in (1, -1)]
    entry = first.proof | {"domain": rows}

    means = proper_means(psi, cutter.proper.json, entry)
    link = Pieces(question, proper_pieces(psi, cutter.proper.json, entry, pieces))

    def sharp() -> Constant:
        found = sharp_constant(link, means)
        return replace(found, proof=found.proof | entry)

    return sharpest(link, first, means, sharp)
