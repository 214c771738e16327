"""Rule `cuts`: a link with polyhedral regions is calibrated for a convex surrogate."""

from fractions import Fraction

from calgeom._kernel.claim import Claim
from calgeom._kernel.containment import require_contained
from calgeom._kernel.cover import link_pieces
from calgeom._kernel.errors import require
from calgeom._kernel.format1.convex.bounds import (
    CutPiece,
    cuts_constant,
    proper_breach,
    proper_means,
    proper_pieces,
    slope_breach,
)
from calgeom._kernel.format1.convex.floors import require_bounded
from calgeom._kernel.format1.convex.proper import cut_checker
from calgeom._kernel.numbers import Json, index
from calgeom._kernel.regret.bound import require_bound_on_pieces, stated_square
from calgeom._kernel.regret.pairs import NO_BOUND


def prove_by_cuts(claim: Claim, proof: Json) -> None:
    """Suppose that

    (1) the losses are convex and bounded below;
    (2) the link's pieces cover the domain;
    (3) each piece has vectors D, such that the regret on it is bounded away from 0 if some D·p < 0; and
    (4) the piece's column is optimal at each allowed p with every D·p >= 0.

    Then wherever the column is wrong, the regret is bounded away from 0.
    """
    psi = claim.psi
    require_bounded(psi, proof["floors"])  # (1)
    link = claim.given_or_offered_link(proof)
    require(not link.nodes, "this proof is for polyhedral links only")
    affine_rows = [row for row in psi.domain if psi.is_rational_affine(row)]
    checked = cut_checker(psi, proof)
    pieces = []
    for j, (t, rows) in link_pieces(link, psi.dim, affine_rows, proof).items():  # (2)
        entry = proof["pieces"][j]
        walls = [rows[index(cut["row"], len(rows))] for cut in entry["cuts"]]
        cuts = [checked(walls[i], rows, cut) for i, cut in enumerate(entry["cuts"])]  # (3)
        require_contained(claim, (Fraction(0),) * claim.n, [cut.form for cut in cuts], t, entry["areas"])  # (4)
        pieces.append(CutPiece(t, walls, cuts, entry["areas"]))
    if "proper" in proof and "domain" in claim.bound_proof:
        setting = psi, proof["proper"], claim.bound_proof
        require_bound_on_pieces(claim, proper_means(*setting), proper_pieces(*setting, pieces))
    elif claim.regret_bound is not None:
        breach = proper_breach(psi, proof["proper"], claim.bound_proof) if "proper" in proof else slope_breach(psi)
        require(cuts_constant(claim, pieces, breach) ** 2 <= stated_square(claim), NO_BOUND)
