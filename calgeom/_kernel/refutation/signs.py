"""Rule `count-signs`: in a convex sum over the scores, each score ends on a known side of a threshold.

That settles the prediction of a link that counts the signs, or that reads them as the digits of a column.
"""

from calgeom._kernel.affine import CONSTANT, Affine, along, combine, difference, minus, times
from calgeom._kernel.claim import Claim
from calgeom._kernel.convexity import require_convex
from calgeom._kernel.errors import require
from calgeom._kernel.expression import Surrogate, affine_value, evaluate
from calgeom._kernel.feasibility import is_feasible
from calgeom._kernel.intervals import INTERVALS, exactly
from calgeom._kernel.link import Link
from calgeom._kernel.numbers import Json, Vector, index, vector
from calgeom._kernel.polling import poll
from calgeom._kernel.refutation.risks import with_link_nodes

NOT_SEPARABLE = "the surrogate is not a sum of functions of one score each, on a box"
NOT_FLAT = "the link's walls are not flat"
NOT_FALLING = "the risk is not shown to fall from v to u in a score"
NOT_PREDICTED = "the link is not shown to make one prediction on the whole corner"


def refute_by_signs(claim: Claim, proof: Json) -> None:
    """Take an allowed p, and two points u and v at which every loss is finite. Their *corner* holds the x in which
    each x_i is on the same side of v_i as u_i is. Suppose that

    (1) the surrogate is convex, and is a sum over the scores on a box, so that the risk is Σ R_i(x_i);
    (2) R_i(u_i) < R_i(v_i), for each i;
    (3) the link may predict one column on the whole corner; and
    (4) that column is not optimal.

    By convexity, R_i is at least R_i(v_i) on the other side of v_i. So moving each score from there to u_i only lowers
    the risk, and some minimising sequence stays in the corner.
    """
    psi = claim.psi
    p = claim.allowed_distribution(proof["p"])
    u = vector(proof["u"], psi.dim)
    v = vector(proof["v"], psi.dim)
    require(is_feasible(psi, u) and is_feasible(psi, v), "a score vector is outside the domain")
    require_convex(psi)  # (1)
    scores = scores_behind(psi)
    separable = [*scores, *(set().union(*(scores[i] for i in row)) for row in psi.domain)]
    require(all(len(own) <= 1 for own in separable), NOT_SEPARABLE)  # (1)

    at_u, at_v = (evaluate(psi.nodes, list(map(exactly, point)), INTERVALS) for point in (u, v))
    for risk in risks_by_score(psi, p).values():  # (2)
        require(affine_value(risk, at_u, INTERVALS).high < affine_value(risk, at_v, INTERVALS).low, NOT_FALLING)
    t = predicted_on_corner(psi, claim.given_link(), u, v)  # (3)
    require(index(t, claim.k) not in claim.optimal(p), "the link's prediction is not shown to be wrong")  # (4)


def predicted_on_corner(psi: Surrogate, link: Link, u: Vector, v: Vector) -> int:
    """A flat row holds on the corner if it holds at v, and rises with each score's move from v towards u."""
    program = with_link_nodes(psi, link)
    require(program.varying_nodes.keys() == psi.varying_nodes.keys(), NOT_FLAT)
    at_v = evaluate(program.nodes, list(map(exactly, v)), INTERVALS)

    def rises(row: Affine) -> bool:
        poll()
        return all(c * (u[i] - v[i]) > 0 for i, c in row.items() if 0 <= i < psi.dim)

    if link.count:
        t = sum(map(rises, link.count))
        rows = [wall if rises(wall) else times(-1, wall) for wall in link.count]
    else:  # the score that rises most from v to u must be the largest throughout
        move = difference(u, v)
        t, own = max(link.largest, key=lambda pair: along(pair[1], move))
        rows = [minus(own, rival) for _, rival in link.largest]
    require(all(rises(row) and affine_value(row, at_v, INTERVALS).low >= 0 for row in rows), NOT_PREDICTED)
    return t


def risks_by_score(psi: Surrogate, p: Vector) -> dict[int, Affine]:
    """The R_i, up to constants."""
    scores = scores_behind(psi)
    risks: dict[int, Affine] = {i: {} for i in range(psi.dim)}
    for k, c in combine(zip(p, psi.outputs, strict=True)).items():
        for i in scores[k]:
            risks[i][k] = c
    return risks


def scores_behind(psi: Surrogate) -> list[set[int]]:
    """For each coordinate, the scores that it depends on. The last entry, at the index CONSTANT, is empty."""
    scores = [{i} for i in range(psi.dim)]
    for node in psi.nodes:
        scores.append({i for arg in node.args for k in arg if k != CONSTANT for i in scores[k]})
    return [*scores, set()]
