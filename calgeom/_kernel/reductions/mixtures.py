"""Rules `mixtures-yes` and `mixtures-no`: some distributions serve as the labels.

A loss that is unbounded below, such as one corrected for label noise, may be bounded under each of them.
"""

from dataclasses import replace

from calgeom._kernel.affine import Affine, combine, value
from calgeom._kernel.claim import Area, CheckClaim, Claim
from calgeom._kernel.envelope import area_vertices
from calgeom._kernel.errors import require
from calgeom._kernel.expression import Surrogate
from calgeom._kernel.numbers import Json, Vector, dot


def check_by_mixtures(check_claim: CheckClaim, calibrated: bool, claim: Claim, proof: Json) -> None:
    """Weights q on distributions v_j give p = Σ q_j·v_j. Let label j have the losses v_j·ψ and v_j·L, and allow q if p
    is allowed. Both regrets under q are then those under p. So the verdict, constant and bound are the same, if

    (1) every allowed p is such a mixture, as it is if the v_j include the vertices of each area; and
    (2) the claim about the new labels holds.
    """
    labels = [claim.distribution(v) for v in proof["labels"]]
    for weak, strict in claim.areas:
        require(area_vertices(claim.n, weak + strict) <= set(labels), "a vertex of an area is not listed")  # (1)
    check_claim(with_labels(claim, labels), calibrated, proof["proof"])  # (2)


def with_labels(claim: Claim, labels: list[Vector]) -> Claim:
    link = claim.link
    require(link is None or (link.mean is None and not link.best), "this link is defined by the labels")
    psi = replace(claim.psi, outputs=[mixed_loss(claim.psi, v) for v in labels])
    matrix = [tuple(dot(v, column) for column in zip(*claim.matrix, strict=True)) for v in labels]
    columns = list(zip(*([x - min(row) for x in row] for row in matrix), strict=True))
    areas = [area_of_weights(area, labels) for area in claim.areas]
    restricted = ([], []) not in areas
    areas = areas if restricted else [([], [])]
    return claim.with_parts(psi=psi, n=len(labels), matrix=matrix, columns=columns, areas=areas, restricted=restricted)


def mixed_loss(psi: Surrogate, v: Vector) -> Affine:
    """v·ψ. A loss is infinite where one of its nodes is undefined, so no such node may cancel."""
    f = combine(zip(v, psi.outputs, strict=True))
    cancelled = psi.nodes_used(own for weight, own in zip(v, psi.outputs, strict=True) if weight) - psi.nodes_used([f])
    require(all(psi.node(i).is_total for i in cancelled), "a mixture of the losses hides where one is infinite")
    return f


def area_of_weights(area: Area, labels: list[Vector]) -> Area:
    """The area's rows as functions of q, less those that hold at every v_j."""
    weak, strict = ([{j: x for j, v in enumerate(labels) if (x := value(row, v))} for row in rows] for rows in area)
    return (
        [row for row in weak if any(x < 0 for x in row.values())],
        [row for row in strict if len(row) < len(labels) or any(x < 0 for x in row.values())],
    )
