"""A family's certificate as one proposition. Cells whose proofs read the same are treated together."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from calgeom._answers.families.parts import joined
from calgeom._answers.propositions import bends, lemmas
from calgeom._answers.propositions.certified import Certified
from calgeom._answers.propositions.document import Block, Citation, Continuation, Paragraph, Proposition, height
from calgeom._answers.propositions.families import every_n, one_size
from calgeom._answers.propositions.families.extension import extension_blocks
from calgeom._answers.propositions.families.setting import Setting
from calgeom._answers.propositions.families.statement import rate_claim, statement
from calgeom._answers.propositions.formulas.algebra import Unwritable
from calgeom._answers.propositions.inequalities.blocks import with_kinks_explained
from calgeom._answers.propositions.pages import TWO_PAGES
from calgeom._kernel.families.family import Cell, Family, Span
from calgeom._kernel.families.statement import Part, member_json, parts_of
from calgeom._kernel.numbers import Json
from calgeom._support.text import count_text

_MOST_CASES = 12
_LEMMAS = (lemmas.EXCESS, lemmas.STEP, lemmas.REFLECTION, *lemmas.UNDER_P.values())
_OPENING = Paragraph(f"{lemmas.OPENING} Constants may depend on the member of the family, but not on $p$ or $u$.")

Case = tuple[list[Block], list[Part]]  # a proof, and the cells that it serves
WriteProof = Callable[[Certified], list[Block]]
WRITERS: dict[str, Callable[[Setting, Cell, Json], list[Block]]] = {
    "every-n": every_n.write_every_n,
    "never-abstains": every_n.write_never_abstains,
    "one-label": every_n.write_one_label,
    "cuts": one_size.write_cuts,
    "improvement": one_size.write_improvement,
    "comparison": one_size.write_comparison,
    "minimiser": one_size.write_minimiser,
}
_WITH_RATE = ("every-n", "cuts")  # their theorems bound the target regret by a multiple of the root of the other
_OUTLINES = {
    True: "The certificate shows that scores whose prediction is wrong can be improved on by a fixed amount.",
    False: "The certificate gives a distribution under which scores that predict wrongly approach the least risk.",
}


def family_proposition(write_member: WriteProof, document: Json) -> Proposition:
    setting = Setting(Family(document["family"]))
    leaves = list(parts_of(setting.family.whole, document["proof"]["cells"]))
    cases: list[Case] = []
    for leaf in leaves:
        if leaf.proof is not None:
            blocks = _shared_or_own(setting, leaf, leaves, write_member)
            if blocks not in [known for known, _ in cases]:
                cases.append((blocks, []))
            next(alike for known, alike in cases if known == blocks).append(leaf)
    names = setting.family.names
    parts = joined(names, leaves)

    def is_minor(case: Case) -> bool:
        """Whether it is for single members that only fill gaps in a larger part."""
        return all(leaf.cell.is_one_member and joined(names, [leaf])[0] not in parts for leaf in case[1])

    claims = statement(setting, parts)
    proofs = [leaf.proof for leaf in leaves if leaf.calibrated and leaf.proof]
    if proofs and all(proof["kind"] in _WITH_RATE for proof in proofs):
        claims.append(rate_claim(is_always=all(part.calibrated is not False for part in parts)))
    room = TWO_PAGES - height([*claims, _OPENING])
    return Proposition(claims, with_kinks_explained(_proof(setting, _abridged(_said_once(cases), is_minor, room))))


def _idea(leaf: Part) -> list[object]:
    """The kind of a proof, and the distributions that it starts from."""
    return [(leaf.proof or {}).get(field) for field in ("kind", "p", "toward")]


def _shared_or_own(setting: Setting, leaf: Part, leaves: Sequence[Part], write_member: WriteProof) -> list[Block]:
    """An argument for all the cells that have this kind of proof, if one is found, so that it is said once."""
    cells = [other.cell for other in leaves if _idea(other) == _idea(leaf)]
    spans = zip(*(cell.spans for cell in cells), strict=True)
    hull = Cell(
        min(cell.first for cell in cells),
        max(cell.last for cell in cells),
        tuple(Span(min(span.low for span in own), max(span.high for span in own)) for own in spans),
    )
    pairs = zip(leaf.cell.spans, hull.spans, strict=True)
    is_inside = all(own.low < own.high or own.low in span for own, span in pairs)  # the hull is open
    if len(cells) > 1 and is_inside:
        shared = _leaf(Setting(setting.family, hull), leaf, write_member)
        if not any(isinstance(block, Citation) for block in shared):
            return shared
    return _leaf(setting, leaf, write_member)


def _leaf(setting: Setting, leaf: Part, write_member: WriteProof) -> list[Block]:
    def write(cell: Cell, proof: Json) -> list[Block]:
        if proof["kind"] == "extension":
            m = int(proof["labels"])
            return [*extension_blocks(setting, cell, m), *write(replace(cell, first=m, last=m), proof["proof"])]
        if proof["kind"] == "member":
            words = Continuation("Write $L_{t}$ for the target losses of the prediction $t$, one for each label.")
            return [words, *map(_without_opening, write_member(Certified(member_json(setting.family, cell) | proof)))]
        return WRITERS[proof["kind"]](setting, cell, proof)

    try:
        return write(leaf.cell, leaf.proof or {})
    except Unwritable:
        return _outline(leaf)


def _without_opening(block: Block) -> Block:
    """The family's proof has defined the regret already."""
    if isinstance(block, Paragraph) and block.content.startswith(lemmas.OPENING):
        return Continuation(block.content.removeprefix(lemmas.OPENING))
    return block


def _is_general(block: Block) -> bool:
    """Whether it is said once for all the cases."""
    return block in _LEMMAS or isinstance(block, bends.Curvature)


def _outline(leaf: Part) -> list[Block]:
    return [Citation(_OUTLINES[bool(leaf.calibrated)])]


def _said_once(cases: Sequence[Case]) -> list[Case]:
    """A yes for two labels is often the proof for more, without the steps about a third label. Then that serves it."""

    def serves(longer: Case, shorter: Case) -> bool:
        steps = iter(longer[0])
        return (
            all(leaf.calibrated and leaf.cell.last == 2 for leaf in shorter[1])
            and all(leaf.calibrated and leaf.cell.first > 2 for leaf in longer[1])
            and {leaf.cell.spans for leaf in shorter[1]} == {leaf.cell.spans for leaf in longer[1]}
            and all(block in steps for block in shorter[0])
        )

    return [
        (case[0], [*(leaf for other in cases if serves(case, other) for leaf in other[1]), *case[1]])
        for case in cases
        if not any(serves(other, case) for other in cases)
    ]


def _abridged(cases: Sequence[Case], is_minor: Callable[[Case], bool], room: float) -> list[Case]:
    """Proofs are kept while there is room, the minor ones last. The rest are outlined, by their verdicts."""
    shown: list[Block] = []
    kept: list[Case] = []
    outlined: dict[bool | None, list[Part]] = {}
    for blocks, leaves in sorted(cases, key=is_minor):
        new = [block for block in blocks if not _is_general(block) or block not in shown]
        if height(new) <= room and len(kept) < _MOST_CASES:
            room -= height(new)
            shown += new
            kept.append((blocks, leaves))
        else:
            outlined.setdefault(leaves[0].calibrated, []).extend(leaves)
    return [*(case for case in cases if case in kept), *((_outline(rest[0]), rest) for rest in outlined.values())]


def _proof(setting: Setting, cases: Sequence[Case]) -> list[Block]:
    used = [block for blocks, _ in cases for block in blocks]
    proof: list[Block] = [_OPENING] if any(r"\Delta" in block.latex() for block in used) else []
    proof += [lemma for lemma in _LEMMAS if lemma in used]
    for blocks, leaves in cases:
        parts = joined(setting.family.names, leaves)
        members = "; or ".join(map(setting.members, parts[:4]))
        if len(parts) > 4:
            members += f"; and {count_text(len(parts) - 4, 'further part')}"
        heading = rf"\emph{{The case {members}.}} " if len(cases) > 1 else ""
        first, *others = (block for block in blocks if not _is_general(block))
        if isinstance(first, Paragraph) and not isinstance(first, Citation):
            proof += [Paragraph(heading + first.content), *others]
        else:
            proof += [Paragraph(heading.strip()), first, *others]
    return [*proof, *dict.fromkeys(block for block in used if isinstance(block, bends.Curvature))]
