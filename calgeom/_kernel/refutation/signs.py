"""Rule `count-signs`: in a convex sum over the scores, each score ends on a known side of its wall."""

from calgeom._kernel.affine import CONSTANT, Affine, combine
from calgeom._kernel.claim import Claim
from calgeom._kernel.convexity import require_convex
from calgeom._kernel.errors import require
from calgeom._kernel.expression import Surrogate, affine_value, evaluate
from calgeom._kernel.feasibility import is_feasible
from calgeom._kernel.intervals import INTERVALS, exactly
from calgeom._kernel.numbers import Json, Vector, index, vector
from calgeom._kernel.refutation.risks import with_link_nodes

NOT_SEPARABLE = "the surrogate is not a sum of functions of one score each, on a box"
NOT_THRESHOLDS = "the link does not count scores that pass thresholds"
NOT_FALLING = "the risk is not shown to fall from v to u in a score"
OTHER_SIDE = "a score of v is not shown to lie between its threshold and that of u"


def refute_by_signs(claim: Claim, proof: Json) -> None:
    """Take an allowed p, and two points u and v at which every loss is finite. Suppose that

    (1) the surrogate is convex, and is a sum over the scores on a box, so that the risk is Σ R_i(x_i);
    (2) each wall is a threshold on one score i;
    (3) v_i lies between that threshold and u_i, and R_i(u_i) < R_i(v_i); and
    (4) the column that the link predicts at u is not optimal.

    By convexity, R_i is at least R_i(v_i) on the other side of the threshold. So moving each score from there to u_i
    only lowers the risk, and some minimising sequence has the prediction of u throughout.
    """
    psi = claim.psi
    link = claim.given_link()
    program = with_link_nodes(psi, link)
    p = claim.allowed_distribution(proof["p"])
    u = vector(proof["u"], psi.dim)
    v = vector(proof["v"], psi.dim)
    require(is_feasible(psi, u) and is_feasible(psi, v), "a score vector is outside the domain")
    require_convex(psi)  # (1)
    scores = scores_behind(psi)
    separable = [*scores, *(set().union(*(scores[i] for i in row)) for row in psi.domain)]
    require(all(len(own) <= 1 for own in separable), NOT_SEPARABLE)  # (1)
    require(link.count and program.varying_nodes.keys() == psi.varying_nodes.keys(), NOT_THRESHOLDS)  # (2)

    risks = risks_by_score(psi, p)
    at_u, at_v = (evaluate(program.nodes, list(map(exactly, point)), INTERVALS) for point in (u, v))
    positive = 0
    for wall in link.count:
        own = [i for i in wall if 0 <= i < psi.dim]
        require(len(own) == 1, NOT_THRESHOLDS)  # (2)
        i = own[0]
        is_positive = wall[i] * (u[i] - v[i]) > 0
        level = affine_value(wall, at_v, INTERVALS)
        require(level.low >= 0 if is_positive else level.high <= 0, OTHER_SIDE)  # (3)
        falls = affine_value(risks[i], at_u, INTERVALS).high < affine_value(risks[i], at_v, INTERVALS).low
        require(falls, NOT_FALLING)  # (3)
        positive += is_positive
    require(index(positive, claim.k) not in claim.optimal(p), "the link's prediction is not shown to be wrong")  # (4)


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
