"""Rule `lifted`: the irrational constants become scores, so that one rational claim covers all their nearby values.

**Theorem.** Let ψ and the link depend on the scores u and on constants c* = (c*_1, ..., c*_m). Suppose that

1. c* is defined, and is in a box B;
2. ψ(u, c) is rational, piecewise-linear and convex in (u, c), and the link's walls are flat and rational in (u, c);
3. Ψ is calibrated, where Ψ has the scores (c, u) with c in B, and has m + 1 further labels, whose surrogate losses
   are c_1, ..., c_m and -Σ c_i, and whose target losses are zero.

Then ψ is calibrated. For fix p, and let H(c) be the least risk at c. By (2), H is convex and polyhedral, so it has a
subgradient g at c*. Weights on the further labels can add -g·c to the risk, which is then least at c = c*. Under the
distribution that is proportional to p and those weights, the same columns are optimal as under p, and the regret of Ψ
at (c*, u) is a fixed positive multiple of that of ψ at u.
"""

from fractions import Fraction

from calgeom._kernel.affine import CONSTANT, Affine, combine, variable
from calgeom._kernel.claim import CheckClaim, Claim
from calgeom._kernel.constants.absorbed import with_inner_constant
from calgeom._kernel.convexity import require_convex
from calgeom._kernel.errors import require
from calgeom._kernel.expression import Surrogate, evaluate
from calgeom._kernel.feasibility import is_finite
from calgeom._kernel.intervals import EVERYTHING, INTERVALS
from calgeom._kernel.link import Link
from calgeom._kernel.numbers import Json, vector


def prove_lifted(check_claim: CheckClaim, claim: Claim, proof: Json) -> None:
    inner = lifted(claim, proof)  # (1) and (2)
    check_claim(with_inner_constant(inner, proof), True, proof["proof"])  # (3)


def with_link_nodes(claim: Claim) -> Surrogate:
    """The surrogate, with the link's nodes after its own, and the link's rows among those of its domain."""
    psi = claim.psi
    link = claim.link or Link()
    rows = [row for _, own in link.regions for row in own]
    return Surrogate(psi.dim, [*psi.nodes, *link.nodes], psi.outputs, [*psi.domain, *rows])


def distinct_constants(program: Surrogate) -> list[list[int]]:
    """For each c_i, the coordinates that hold it. A link repeats the nodes that it shares with the surrogate."""
    groups: dict[object, list[int]] = {}
    first = {CONSTANT: CONSTANT}
    for i in sorted(program.constants - {CONSTANT}):
        op, parameter, args = program.node(i)
        merged = (combine((c, variable(first[j])) for j, c in arg.items()) for arg in args)
        key = (op, parameter, *(frozenset(arg.items()) for arg in merged))
        groups.setdefault(key, []).append(i)
        first[i] = groups[key][0]
    arguments = [arg for node in program.varying_nodes.values() for arg in node.args]
    used = {i for f in [*arguments, *program.outputs, *program.domain] for i in f}  # others only define these
    return [places for places in groups.values() if not used.isdisjoint(places)]


def lifted(claim: Claim, proof: Json) -> Claim:
    """The claim about Ψ. The proof's `box` has the ends for each of the distinct constants."""
    psi = claim.psi
    program = with_link_nodes(claim)
    constants = distinct_constants(program)
    m = len(constants)
    require(len(proof["box"]) == m, "the box needs a side for each constant")
    enclosures = evaluate(program.nodes, [EVERYTHING] * psi.dim, INTERVALS)
    in_link = program.nodes_used(program.domain[len(psi.domain) :])  # the others are finite at the feasible point
    require(all(is_finite(program.node(i), enclosures) for i in in_link), "a constant is not shown to be defined")
    sides: list[Affine] = []
    for j, places in enumerate(constants):
        low, high = vector(proof["box"][j], 2)
        enclosure = enclosures[places[0]]
        require(low <= enclosure.low and enclosure.high <= high, "a constant is outside the box")  # (1)
        sides += [_row(j, 1, -low), _row(j, -1, high)]

    # The new coordinates are the constants, and then the old scores and the other nodes, in their order.
    is_flat = program.varying_nodes.keys() == psi.varying_nodes.keys()
    require(is_flat and all(node.op == "top" for node in psi.varying_nodes.values()), "a part is curved")  # (2)
    place = {i: j for j, places in enumerate(constants) for i in places}
    place |= {i: j for j, i in enumerate([*range(psi.dim), *psi.varying_nodes], m)}
    place[CONSTANT] = CONSTANT

    def moved(functions: list[Affine]) -> list[Affine]:
        return [combine((c, variable(place[i])) for i, c in f.items()) for f in functions]

    nodes = [node._replace(args=moved(node.args)) for node in psi.varying_nodes.values()]
    tilts = [*map(variable, range(m)), dict.fromkeys(range(m), Fraction(-1))]
    inner = Surrogate(m + psi.dim, nodes, [*moved(psi.outputs), *tilts], [*moved(psi.domain), *sides], psi.hidden)
    require_convex(inner)  # (2)
    link = claim.link
    if link is not None:
        require(link.mean is None and not link.best, "this proof is for a link with flat walls")
        link = Link([(t, moved(rows)) for t, rows in link.regions], link.otherwise)
    zeros = (Fraction(0),) * len(tilts)
    matrix = [*claim.matrix, *[(Fraction(0),) * claim.k] * len(tilts)]
    columns = [column + zeros for column in claim.columns]
    return claim.with_parts(psi=inner, link=link, n=inner.n, matrix=matrix, columns=columns)


def _row(j: int, slope: int, offset: Fraction) -> Affine:
    return {j: Fraction(slope), CONSTANT: offset} if offset else {j: Fraction(slope)}
