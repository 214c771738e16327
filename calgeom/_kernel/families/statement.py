"""Checking a family's certificate, and saying what it shows.

The proof is a tree. It splits the whole family by n or by a parameter, so its cells leave nothing out, and each leaf
is checked for just the members in its cell. A leaf that is null is left undecided.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from calgeom._kernel.calculus.quotients import is_zero
from calgeom._kernel.charts.units import Units
from calgeom._kernel.claim import CheckClaim, Claim
from calgeom._kernel.errors import require
from calgeom._kernel.expression import Surrogate, read_surrogate
from calgeom._kernel.families.comparison import prove_by_comparison, refute_by_minimiser
from calgeom._kernel.families.every_n import prove_for_every_n, refute_for_never_abstaining, refute_under_one_label
from calgeom._kernel.families.extension import require_extension
from calgeom._kernel.families.family import MAX_LABELS, Cell, Family
from calgeom._kernel.families.graphs import with_values
from calgeom._kernel.families.smooth import prove_by_cuts, refute_by_improvement
from calgeom._kernel.families.words import family_words
from calgeom._kernel.feasibility import require_feasible
from calgeom._kernel.feasible_search import find_feasible
from calgeom._kernel.improvement.cuts import bounds_from
from calgeom._kernel.numbers import Json, index, number
from calgeom._kernel.writing import surrogate_json

RESPELLED = "a member is respelled as another surrogate"

LEAVES: dict[str, tuple[Callable[[Family, Cell, Json], None], bool]] = {
    "every-n": (prove_for_every_n, True),
    "cuts": (prove_by_cuts, True),
    "comparison": (prove_by_comparison, True),
    "never-abstains": (refute_for_never_abstaining, False),
    "one-label": (refute_under_one_label, False),
    "improvement": (refute_by_improvement, False),
    "minimiser": (refute_by_minimiser, False),
}


class Part(NamedTuple):
    cell: Cell
    calibrated: bool | None
    proof: Json | None


def check_family(document: Json, check_claim: CheckClaim) -> str:
    family = Family(document["family"])
    parts = list(parts_of(family.whole, document["proof"]["cells"]))
    for cell, calibrated, proof in parts:
        if proof is not None:
            require(check_leaf(family, cell, proof, check_claim) is calibrated, "a proof is not for the stated verdict")
    verdicts = {part.calibrated for part in parts}
    require(verdicts != {None}, "the certificate proves nothing")
    require(document["calibrated"] is overall(verdicts), "the proof is not for the stated claim")
    return family_words(family, [(part.cell, part.calibrated) for part in parts], document["calibrated"])


def overall(verdicts: set[bool | None]) -> bool | None:
    """True if every member is calibrated, and False if some member is not."""
    if False in verdicts:
        return False
    return None if None in verdicts else True


def parts_of(cell: Cell, tree: Json | None) -> Iterator[Part]:
    if tree is None:
        yield Part(cell, None, None)
    elif "cases" not in tree:
        yield Part(cell, tree["calibrated"], tree["proof"] or {})
    else:
        if "labels" in tree:
            cells = cell.split_labels(index(tree["labels"], MAX_LABELS))
        else:
            cells = cell.split_parameter(index(tree["parameter"], len(cell.spans)), number(tree["at"]))
        for smaller, branch in zip(cells, tree["cases"], strict=True):
            yield from parts_of(smaller, branch)


def check_leaf(family: Family, cell: Cell, proof: Json, check_claim: CheckClaim) -> bool:
    """The verdict that the proof gives for every member in the cell."""
    if proof["kind"] == "member":
        require(cell.is_one_member, "a proof for one member is given for several")
        member = member_json(family, cell) | {name: proof[name] for name in ("regret_constant", "regret_bound")}
        if "surrogate" in proof:  # another spelling, which may show that it is convex
            require_same_losses(read_surrogate(member["surrogate"]), read_surrogate(proof["surrogate"]))
            member["surrogate"] = proof["surrogate"]
        claim = Claim(member)
        require_feasible(claim, find_feasible(claim))
        check_claim(claim, proof["calibrated"], proof["proof"])
        return bool(proof["calibrated"])
    if proof["kind"] == "extension":
        m = index(proof["labels"], MAX_LABELS)
        require_extension(family, cell, m, bounds_from(proof["bounds"]))
        fewer = replace(cell, first=m, last=m)
        require(not check_leaf(family, fewer, proof["proof"], check_claim), "only a refutation extends to more labels")
        return False
    check, calibrated = LEAVES[proof["kind"]]
    check(family, cell, proof)
    return calibrated


def require_same_losses(psi: Surrogate, other: Surrogate) -> None:
    chart = Units([Fraction(1)] * psi.dim)
    require(other.dim == psi.dim, RESPELLED)
    pairs = zip(chart.losses(psi, chart.v), chart.losses(other, chart.v), strict=True)
    require(all(is_zero(a - b) for a, b in pairs), RESPELLED)


def member_json(family: Family, cell: Cell) -> Json:
    values = [span.low for span in cell.spans]
    psi = with_values(family.surrogate(cell.first), values)
    loss = [list(map(str, row)) for row in family.member_loss(cell.first, values)]
    return {"loss": loss, "surrogate": surrogate_json(psi), "link": family.link_json(psi.dim), "on": None}
