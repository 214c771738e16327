"""A yes by improving on every score vector that the link reads wrongly: the moves, and what each one gains."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from calgeom._answers.propositions.bends import curvature_blocks
from calgeom._answers.propositions.certified import Certified, from_kernel, read_affine
from calgeom._answers.propositions.document import (
    Block,
    Continuation,
    Items,
    Paragraph,
    ProvedBound,
    details,
    height,
)
from calgeom._answers.propositions.forms import LossForm, TooLong, in_best_form, introduction
from calgeom._answers.propositions.formulas.algebra import Formula, numeral
from calgeom._answers.propositions.formulas.losses import Losses
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.lemmas import OPENING, lemmas, lemmas_under_p, moves_of
from calgeom._answers.propositions.likeness import Earlier
from calgeom._answers.propositions.moves import Vertex, cut_blocks, fall_blocks, region_of
from calgeom._answers.propositions.notation import combination, conditions_in_p, in_p
from calgeom._answers.propositions.pages import room
from calgeom._answers.propositions.smooth import is_symmetric, is_symmetry, up_to_symmetry
from calgeom._exact.affine import Affine
from calgeom._exact.numbers import Vector
from calgeom._expression.form import Node
from calgeom._geometry.polytope import polytope_of, simplex_rows
from calgeom._kernel import affine
from calgeom._kernel.cover import link_pieces
from calgeom._kernel.expression import Surrogate
from calgeom._kernel.improvement.cuts import with_implied
from calgeom._kernel.numbers import number
from calgeom._model.closed_forms.regions import irredundant
from calgeom._model.formula import Notation
from calgeom._model.outcome import Json
from calgeom._support.text import count_text

_FEW_SCORES = 3  # the inequalities that make one of these the largest are listed


class Cut(NamedTuple):
    """On a piece of the region that predicts t, the excess is at most a multiple of the root of the regret."""

    t: int
    rows: Sequence[affine.Affine]
    excess: Affine
    entry: Json
    """With its `rival` and `area`. For a part of a divided piece, also with that part's chart and proof."""
    dividers: Sequence[affine.Affine] = ()
    """The further rows of such a part."""


Pieces = list[tuple[int, list[Cut], list[Json]]]
"""Each with its prediction, its cuts, and the weights that bound the target regret by them."""


def write_improvement(c: Certified) -> list[Block]:
    pieces = _pieces(c)

    def cases(losses: Losses, cuts: Sequence[Cut]) -> Iterator[list[Block]]:
        earlier = Earlier()
        for position, cut in enumerate(cuts, 1):
            earlier.case = position
            vertices, within = _polytope(c, cut)
            heading = rf"\emph{{Case {position}.}} " * (len(cuts) > 1)
            opening = Paragraph(rf"{heading}{_where(c, cut)} Take $\ell(p) = {_in_p(c, cut.excess)}${within}.")
            at = [Vertex(_weights(v), numeral(cut.excess(v))) for v in vertices]
            yield [opening, *cut_blocks(losses, _chart(c, cut), cut.entry["proof"], at, earlier)]

    all_cuts = [cut for _, cuts, _ in pieces for cut in cuts]
    return [*_moves(c, list(map(str, range(c.n))), all_cuts, lemmas, cases), *_conclusion(c, pieces)]


def falls_under(c: Certified, p: Vector) -> list[Block]:
    """That the regret is bounded away from 0 wherever the link is wrong, where p is the only allowed distribution.

    On such a piece the target regret is positive, and so is the excess of some cut. One cut is enough.
    """
    optimal = c.columns.optimal(p)
    wrong = [cuts for t, cuts, _ in _pieces(c) if t not in optimal]
    useful = [next(cut for cut in cuts if cut.excess(p) > 0 and _polytope(c, cut)[0]) for cuts in wrong]

    def cases(losses: Losses, cuts: Sequence[Cut]) -> Iterator[list[Block]]:
        for cut in cuts:
            yield [Paragraph(_where(c, cut)), *fall_blocks(losses, _chart(c, cut), cut.entry["proof"], _weights(p))]

    return _moves(c, list(_weights(p)), useful, lemmas_under_p, cases)


def _program(c: Certified) -> Surrogate:
    """The nodes of the surrogate, and then those of the link."""
    psi = c.claim.psi
    return Surrogate(psi.dim, [*psi.nodes, *c.claim.given_or_offered_link(c.proof).nodes], [], [])


def _pieces(c: Certified) -> Pieces:
    psi = c.claim.psi
    known = list(filter(psi.is_rational_affine, psi.domain))
    pieces = []
    for j, (t, rows) in link_pieces(c.claim.given_or_offered_link(c.proof), _program(c).size, known, c.proof).items():
        entry = c.proof["pieces"][j]
        pieces.append((t, [Cut(t, rows, read_affine(cut["excess"]), cut) for cut in entry["cuts"]], entry["areas"]))
    return pieces


def _moves(
    c: Certified,
    labels: Sequence[str],
    cuts: Sequence[Cut],
    lemmas_for: Callable[[Sequence[Json]], list[Block]],
    cases: Callable[[Losses, Sequence[Cut]], Iterator[list[Block]]],
) -> list[Block]:
    """The lemmas, each cut that does not follow by symmetry, and the bound M."""
    own = [cut for cut in cuts if not cut.entry.keys().isdisjoint({"proof", "divide"})]
    distinct, reversal = _up_to_reversal(c, own)
    proved = [part for cut in distinct for part in _parts(c, cut) if moves_of(part.entry["proof"])]
    remarks = ["Where a region was divided, its parts cover it."] * any(cut.dividers for cut in proved)
    if len(distinct) < len(own):
        remarks.append(rf"The mirror images of these cases follow by {reversal}, which preserves $\psi$.")
    if len(own) < len(cuts):
        how = "by permuting the labels and the scores together"
        if not is_symmetric(c):
            how = r"from these, by symmetries of $\psi$ and the link that permute the labels"
        remarks.append(f"The other cases follow {how}.")
    domain = " Each move below stays in the domain." if c.claim.psi.domain else ""

    def write(losses: LossForm) -> list[Block]:
        opening: list[Block] = [Paragraph(OPENING + domain), *introduction(losses, labels)]
        opening += lemmas_for([cut.entry["proof"] for cut in proved])
        closing = [*[Paragraph(" ".join(remarks))] * bool(remarks), *curvature_blocks(losses, labels, {})]
        shown: list[list[Block]] = []
        for blocks in cases(losses, proved):
            shown.append(blocks)
            if len(proved) > 1 and sum(map(height, [opening, *shown, closing])) > room(c):
                others = count_text(len(proved) - 1, "further case")
                shown[1:] = [[TooLong(f"The certificate treats {others} in this way.")]]
                break
        return [*opening, *chain.from_iterable(shown), *closing]

    return in_best_form(c, write)


def _up_to_reversal(c: Certified, cuts: Sequence[Cut]) -> tuple[Sequence[Cut], str]:
    """Without each cut that is an earlier one with the labels in reverse order, and that symmetry in words."""
    dim = c.form.dim
    if len(cuts) == 1 or any(max(row, default=0) >= dim for cut in cuts for row in cut.rows):
        return cuts, ""
    for sign in (1, -1):
        images = [affine.times(sign, affine.variable(i)) for i in reversed(range(dim))]
        if is_symmetry(c, range(c.n)[::-1], images):
            break
    else:
        return cuts, ""
    kept = []
    mirrored = set()
    for cut in cuts:
        gains = {v: cut.excess(v) for v in _polytope(c, cut)[0]}
        if (affine.directions(cut.rows), frozenset(gains.items())) not in mirrored:
            kept.append(cut)
            rows = affine.directions(affine.compose(row, images) for row in cut.rows)
            mirrored.add((rows, frozenset((v[::-1], gain) for v, gain in gains.items())))
    scores = " and of the scores" * (dim > 1) + r", and replacing $u$ by $-u$" * (sign < 0)
    return kept, f"reversing the order of the labels{scores}"


def _parts(c: Certified, cut: Cut) -> Iterator[Cut]:
    """Those that hold some scores. A cut that follows by symmetry has none."""
    if "divide" in cut.entry:
        f = affine.affine(cut.entry["divide"], c.form.dim)
        shared = {field: cut.entry[field] for field in ("rival", "area") if field in cut.entry}
        for row, entry in zip((affine.times(-1, f), f), cut.entry["parts"], strict=True):
            yield from _parts(c, cut._replace(entry=entry | shared, dividers=[*cut.dividers, row]))
    elif "proof" in cut.entry and "empty" not in cut.entry:
        yield cut


def _where(c: Certified, cut: Cut) -> str:
    nodes = [Node(node.op, tuple(map(from_kernel, node.args)), node.parameter) for node in _program(c).nodes]
    notation = Notation(c.form.dim, nodes)
    own = list(map(from_kernel, [*cut.rows, *cut.dividers]))
    region = notation.conjunction(irredundant(notation, own) or own)
    where = f"Where ${region}$, the link may" if region else "The link may always"
    for i in range(c.form.dim if c.form.dim > _FEW_SCORES else 0):
        if set(own) == {Affine.variable(i) - Affine.variable(j) for j in range(c.form.dim) if j != i}:
            where = f"Where $u_{{{i}}}$ is the largest score, the link may"
    return f"{where} predict ${c.column(cut.t)}$."


def _chart(c: Certified, cut: Cut) -> Region:
    bounds = with_implied([*cut.rows, *c.claim.psi.domain, *cut.dividers], cut.entry.get("implied", []))
    return region_of(cut.entry["chart"], _program(c), bounds)


def _polytope(c: Certified, cut: Cut) -> tuple[list[Vector], str]:
    """The vertices at which the move is checked, and a clause that says to which distributions it is confined."""
    rows = [cut.excess]
    conditions = []
    if (rival := cut.entry["rival"]) is not None:
        rows += c.trigger_rows(int(rival))
        conditions.append(f"${c.column(int(rival))}$ is optimal")
    if "area" in cut.entry and c.areas is not None and (area := c.areas[int(cut.entry["area"])].closure):
        rows += area
        conditions += filter(None, [conditions_in_p(area, c.n)])
    vertices = sorted(polytope_of(c.n, (*simplex_rows(c.n), *rows)).vertices, reverse=True)
    return vertices, f", on the distributions under which {' and '.join(conditions)}" if conditions else ""


def _weights(p: Vector) -> dict[str, Formula]:
    return {str(y): numeral(x) for y, x in enumerate(p) if x}


def _in_p(c: Certified, excess: Affine) -> str:
    """A multiple of the sum of all the probabilities is a constant."""
    entries = set(excess.dense(c.n))
    return in_p(Affine(None, entries.pop()) if len(entries) == 1 else excess)


def _conclusion(c: Certified, pieces: Pieces) -> list[Block]:
    shown = [pieces[i] for i in up_to_symmetry(c, [(t, [cut.excess for cut in cuts]) for t, cuts, _ in pieces])]

    def write() -> list[Block]:
        lines = []
        places = [""]
        if c.areas is not None:  # a combination may serve on one part of P alone
            places = [f"Where {conditions_in_p(area.closure, c.n) or '$p$ is any distribution'}: " for area in c.areas]
            places = places if len(places) > 1 else [r"For $p \in P$: "]
        for t, cuts, areas in shown:
            for place, multipliers in zip(places, areas, strict=True):
                bounds = []
                for s, weights in multipliers.items():
                    terms = [(number(w), cuts[int(i)].excess) for i, w in weights.items() if int(i) < len(cuts)]
                    total = combination((w, f"({_in_p(c, excess)})") for w, excess in terms)
                    if int(s) != t and terms:
                        bounds.append(rf"$p \cdot (L_{{{c.column(t)}}} - L_{{{c.column(int(s))}}}) \le {total}$")
                if bounds:
                    lines.append(place + ", ".join(bounds) + ".")
        alike = [Continuation("The other regions are the same, with the labels permuted.")] * (len(shown) < len(pieces))
        return [Items(list(dict.fromkeys(lines))), *alike] if lines else []

    opening = Paragraph(
        r"\emph{Conclusion.} Let the region predict $t$, and let $s$ be optimal under $p$. Then the target regret "
        r"$p \cdot (L_{t} - L_{s})$ is at most a nonnegative combination of the region's functions $\ell$."
    )
    is_direct = all(
        gap in [cut.excess for cut in cuts] or max(gap.dense(c.n)) <= 0
        for t, cuts, _ in pieces
        for gap in (-c.columns.advantage(t, s) for s in c.columns.distinct)
    )
    listed = (
        [Continuation("In fact, unless it is $0$, it is one of them.")]
        if is_direct
        else details(len(shown) * c.k // 2, write, "The certificate has the weights.")
    )
    closing = r"So it is at most a multiple of $\sqrt{\Delta}$. That also holds for $\Delta > 1$, as $L$ is bounded."
    return [opening, *listed, Continuation(closing), ProvedBound(True)]
