"""Deciding a link that is made of polyhedral regions, by cuts."""

from __future__ import annotations

from functools import cache, partial
from typing import NamedTuple

from calgeom._exact.affine import Affine
from calgeom._exact.numbers import Vector
from calgeom._kernel.format1.convex import walls
from calgeom._kernel.format1.convex.bounds import CutPiece
from calgeom._model.certificate import Json, link_json
from calgeom._model.link import Link
from calgeom._model.outcome import Outcome
from calgeom._model.question import Question
from calgeom._provers.bounds.multipliers import containment_for_bound
from calgeom._provers.bounds.regret import regret_bound, stated
from calgeom._provers.common.confinement import confining_cuts
from calgeom._provers.common.containment import Containment
from calgeom._provers.common.link_cover import Cover, LinkPiece, cover_json, empty_pieces_json
from calgeom._provers.common.symbolic import symbolic
from calgeom._provers.convex.refutation.boxes import inside_region
from calgeom._provers.convex.structure import Structure
from calgeom._provers.convex.walls.constant import cut_constant, sharp_cut_constant
from calgeom._provers.convex.walls.cuts import Cut, Cutter
from calgeom._support.budget import report

_BY_WALLS = "Moving the scores across any boundary of the link, toward the better prediction, lowers the risk."
_PROPER = "It is a proper score: its minimiser is linear in p, and falls where the link's prediction is the best."


class Doubt(NamedTuple):
    """A distribution at which the piece's prediction is wrong, and which the cuts do not keep from the piece."""

    p: Vector
    piece: LinkPiece


def _form(cut: Cut) -> Affine:
    return Affine.of(cut.form)


def by_cuts(question: Question, structure: Structure, link: Link, cover: Cover, doubts: list[Doubt]) -> Outcome | None:
    """A yes for the link; or, if it is the question's own, perhaps a no. What stays open is added to `doubts`."""
    if structure.lower_bounds is None:
        return None
    cutter = Cutter(structure)
    proved: dict[int, tuple[dict[int, Cut], Containment]] = {}
    complete = True
    for j, piece in enumerate(cover.pieces):
        report(f"examining the link's boundaries: region {j + 1} of {len(cover.pieces)}")
        if not piece.feasibility.optimal:
            continue
        cuts, found = confining_cuts(question, piece, partial(cutter.cut, rows=piece.rows), _form)
        if isinstance(found, Containment):
            proved[j] = cuts, found
            continue
        if question.link is None:
            return None
        complete = False
        doubts.append(Doubt(found, piece))
        if piece.inside is None and (refutation := inside_region(question, cutter, j)) is not None:
            return refutation
    if not complete:
        return None

    proof: Json = {"kind": "cuts", **cutter.proof_fields, "cover": cover_json(cover), "pieces": {}}
    pieces = []
    for j, (cuts, containment) in proved.items():
        areas = containment_for_bound(question, list(map(_form, cuts.values())), containment)
        proof["pieces"][str(j)] = {"cuts": [{"row": i, **cut.json} for i, cut in cuts.items()], "areas": areas}
        checked = [walls.Cut(cut.form, symbolic(cut.direction), cut.least_scale) for cut in cuts.values()]
        pieces.append(CutPiece(containment.prediction, [symbolic(cut.row) for cut in cuts.values()], checked, areas))
    proof["empty"] = empty_pieces_json(cover)
    if question.link is None:
        proof["link"] = link_json(link)
    constant = cache(partial(cut_constant, question, cutter, pieces))
    proof |= stated(constant)
    bound = partial(regret_bound, question, link, lambda: sharp_cut_constant(question, cutter, pieces, constant()))
    return Outcome("cuts", _PROPER if cutter.proper else _BY_WALLS, proof, link=link, bound=bound)
