"""A piecewise-linear yes for a link with regions."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import partial

from calgeom._answers.propositions.certified import Certified, from_kernel, read_vector
from calgeom._answers.propositions.document import Block, Citation, Paragraph, height
from calgeom._answers.propositions.dual_bounds import with_bounds_explained
from calgeom._answers.propositions.formulas.algebra import Unwritable
from calgeom._answers.propositions.notation import inequality_in_p, series, vector
from calgeom._answers.propositions.pages import TWO_PAGES, Step, fitted, room, step
from calgeom._answers.propositions.smooth import is_symmetric, orbit_key
from calgeom._answers.propositions.tilings import Envelope
from calgeom._answers.propositions.writers.link_bounds import Pieces, with_constant, without_a_constant
from calgeom._exact.affine import Affine
from calgeom._exact.numbers import dot
from calgeom._geometry.cover import Piece
from calgeom._geometry.polytope import simplex_rows
from calgeom._kernel.cover import link_pieces
from calgeom._kernel.polyhedral.bounds import least_risk
from calgeom._kernel.polyhedral.program import Program
from calgeom._support.text import count_text, latex_number


def write_link_constant(c: Certified) -> list[Block]:
    return _written(c, [Envelope(c, entry, area) for area, entry in zip(_areas(c), c.proof["tilings"], strict=True)])


def write_link_reach(c: Certified) -> list[Block]:
    """Its certificate has no tiling. If one is quick to find, the proof is as for a link with no finite constant."""
    rivals = [read_vector(u) for u in c.proof["rivals"]]
    try:
        blocks = _written(c, [Envelope.from_minimisers(c, rivals, area) for area in _areas(c)])
    except Unwritable:
        blocks = None
    if blocks is not None and not any(isinstance(block, Citation) for block in blocks):
        return blocks
    return [
        Paragraph(
            r"The risk is piecewise-linear and bounded below, so it attains its infimum on every polyhedron. It is "
            r"therefore enough that the link's prediction is optimal wherever it is made at a minimiser of $R_{p}$."
        ),
        Paragraph(
            f"The link is covered by {count_text(len(_pieces(c)), 'polyhedron', 'polyhedra')}. Each has a short list "
            r"of loss vectors $z$, such that if a point of it minimises $R_{p}$, then $p \cdot z \le H(p)$ for some "
            r"$z$ in the list. Then $p \cdot z \le p \cdot \psi(u^{j})$ for each of "
            f"{count_text(len(rivals), 'fixed score vector')} $u^{{j}}$, and for a {c.allowed} these inequalities "
            "imply that the polyhedron's prediction is optimal."
        ),
        Citation("The certificate has the lists, and the multipliers that prove each step."),
        *tightness(c),
    ]


def _areas(c: Certified) -> Sequence[Piece | None]:
    return [None] if c.areas is None else c.areas


def _pieces(c: Certified) -> Pieces:
    claim = c.claim
    found = link_pieces(claim.given_link(), claim.psi.dim, Program(claim.psi).rows, c.proof, claim.psi)
    return {j: (t, list(map(from_kernel, rows))) for j, (t, rows) in found.items()}


def _written(c: Certified, envelopes: Sequence[Envelope]) -> list[Block]:
    pieces = _pieces(c)
    also = ", the link, $P$ and the target regret" if c.areas else ", the link and the target regret"
    parts: list[Block | Step] = [*envelopes[0].symmetry(also)]
    cases, why = _needed(c, envelopes)
    first, *others = (partial(_on_area, c, pieces, area, envelope) for area, envelope in cases)
    parts += first(why)
    said = [block for block in parts if isinstance(block, Paragraph) and block.content.startswith(r"\emph")]

    def rest() -> list[Block]:
        blocks: list[Block] = []
        for other in others:
            blocks += [_as_before(block) if block in said else block for block in fitted(other(""), TWO_PAGES)]
            if height(blocks) > TWO_PAGES or any(isinstance(block, Citation) for block in blocks):
                raise Unwritable
        return blocks

    if others:
        instead = f"The certificate treats {count_text(len(others), 'more part')} of $P$ in the same way."
        parts.append(step(0, rest, instead))
    return with_bounds_explained(c, fitted([*parts, *tightness(c)], room(c)))


def _on_area(c: Certified, pieces: Pieces, area: Piece | None, envelope: Envelope, remark: str) -> list[Block | Step]:
    parts = envelope.bayes_risk()
    if area is not None:
        rows = series([inequality_in_p(row, c.n) for row in area.closure]) or "any entries"
        kind = "sorted distributions" if envelope.blocks else "distributions"
        parts.insert(0, Paragraph(f"Consider the set of {kind} with {rows}.{remark}"))
    if isinstance(constant := c.claim.regret_constant, Fraction):
        return parts + with_constant(c, envelope, pieces, constant)
    return parts + without_a_constant(c, envelope, pieces, () if area is None else area.strict)


def _as_before(paragraph: Block) -> Block:
    """Its heading alone."""
    return Paragraph(paragraph.latex().strip().partition("}")[0] + "} Argue as before.")


def _needed(c: Certified, envelopes: Sequence[Envelope]) -> tuple[list[tuple[Piece | None, Envelope]], str]:
    """The parts of P that have to be treated, and why the others do not."""
    cases = list(zip(_areas(c), envelopes, strict=True))
    if chamber := envelopes[0].chamber:
        within = Piece((*simplex_rows(c.n), *chamber))
        kept = [(area, each) for area, each in cases if area is None or (area & within).point(c.n) is not None]
        why = "No other part of $P$ holds any." if len(kept) == 1 else "Parts of $P$ that hold none are left out."
        return kept, f" {why}" if len(kept) < len(cases) else ""
    if len(cases) > 1 and _are_alike(c):
        return cases[:1], " The other parts of $P$ follow by permuting the labels and the scores together."
    return cases, ""


def _are_alike(c: Certified) -> bool:
    """Whether permutations of the labels and scores carry the first part of P, with the whole claim, to each other."""
    u = list(map(Affine.variable, range(c.n)))
    regions = [(t, {from_kernel(row).unit() for row in rows}) for t, rows in c.claim.given_link().regions]
    is_argmax = regions == [(t, {own - rival for rival in u if rival != own}) for t, own in enumerate(u)]
    if not is_argmax or c.form.dim != c.n or c.k != c.n or c.areas is None:
        return False
    is_uniform = len({(y == t, x) for y, row in enumerate(c.matrix) for t, x in enumerate(row)}) == 2
    shapes = {(len(area.weak), orbit_key(c, [], area.closure)) for area in c.areas}
    return is_uniform and len(shapes) == 1 and is_symmetric(c)


def tightness(c: Certified) -> list[Block]:
    if not c.claim.regret_constant:
        return []
    entry = c.proof["extremal"]
    u = read_vector(entry["u"])
    p = read_vector(entry["p"])
    t = int(entry["prediction"])
    excess = dot(p, c.form.losses(u)) - Fraction(least_risk(Program(c.claim.psi), p, entry["multipliers"]))
    near = "at" if entry["inside"] is None else "arbitrarily near"
    text = (
        rf"\emph{{The constant.}} The link may predict ${c.column(t)}$ {near} $u = {vector(u)}$. Under "
        f"$p = {vector(p)}$, its target regret is ${latex_number(c.columns.regrets(p)[t])}$, and the surrogate regret "
        f"at $u$ is ${latex_number(excess)}$."
    )
    if c.areas is not None and not any(p in area for area in c.areas):
        text += " This $p$ is a limit of distributions in $P$, along which both regrets tend to these values."
    return [Paragraph(text)]
