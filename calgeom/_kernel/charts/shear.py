"""Rule `shear`: measure one score from a maximum of affine functions of the others.

The map that adds c·max_j a_j(u) to the score u_k is one-to-one and onto, if no a_j depends on u_k. So the claim in the
new variables is the same claim. It is useful where the maximum then drops out of the surrogate. Each region of the link
becomes one region for each a_j that may be the largest.
"""

from dataclasses import replace
from fractions import Fraction

from calgeom._kernel.affine import Affine, combine, minus, variable
from calgeom._kernel.claim import CheckClaim, Claim
from calgeom._kernel.errors import require
from calgeom._kernel.expression import Surrogate
from calgeom._kernel.link import Link
from calgeom._kernel.numbers import Json, index, number
from calgeom._kernel.operations import TOP


def prove_by_shear(check_claim: CheckClaim, claim: Claim, proof: Json) -> None:
    k = index(proof["score"], claim.psi.dim)
    psi, link = sheared(claim.psi, claim.given_link(), k, index(proof["node"], claim.psi.size), number(proof["weight"]))
    check_claim(claim.with_parts(psi=psi, link=link), True, proof["proof"])


def sheared(psi: Surrogate, link: Link, k: int, i: int, c: Fraction) -> tuple[Surrogate, Link]:
    require(i >= psi.dim and not psi.hidden, "a shear needs a node, and no hidden scores")
    maximum = psi.node(i)
    is_maximum = maximum.operation is TOP and maximum.parameter == 1
    require(is_maximum and all(psi.is_rational_affine(a) and k not in a for a in maximum.args), "a shear is not onto")
    require(link.mean is None and not link.best and not link.nodes, "this proof is for a link with flat walls")

    def rewritten(f: Affine, largest: Affine) -> Affine:
        return combine([(1, f), (-c * f.get(k, 0), largest)])

    def without_maximum(f: Affine) -> Affine:
        new = rewritten(f, variable(i))
        require(i not in new, "the maximum does not drop out")
        return new

    nodes = [node._replace(args=list(map(without_maximum, node.args))) for node in psi.nodes]
    outputs, domain = (list(map(without_maximum, functions)) for functions in (psi.outputs, psi.domain))
    regions = []
    for t, rows in link.regions:
        for a in maximum.args:
            is_largest = [minus(a, other) for other in maximum.args if other != a]
            regions.append((t, [*filter(None, (rewritten(row, a) for row in rows)), *is_largest]))
    return replace(psi, nodes=nodes, outputs=outputs, domain=domain), Link(regions, link.otherwise)
