"""Rule `recovery-count`: a link that counts its positive walls is calibrated. It needs none of its 2ⁿ regions."""

from fractions import Fraction
from itertools import pairwise

from calgeom._kernel.affine import Affine, linear, minus
from calgeom._kernel.claim import Claim, Target
from calgeom._kernel.containment import require_contained
from calgeom._kernel.errors import require
from calgeom._kernel.numbers import Json, index
from calgeom._kernel.recovery.rules import Recovery, require_defined
from calgeom._kernel.reductions.counts import rows_of_count, step_weights
from calgeom._kernel.regret.bound import stated_square
from calgeom._kernel.regret.cauchy_schwarz import squared_constant
from calgeom._kernel.regret.pairs import NO_BOUND, Means

NOT_NESTED = "the limits of the walls are not shown to be in order"
SHARED = "the scores that the link counts are not shown to have one estimate each"


def prove_by_counting(claim: Claim, proof: Json) -> None:
    """Suppose that

    (1) along each minimising sequence, some estimates tend to means of the labels;
    (2) each wall has the sign of an affine function of them, whose limit has the sign of p·D;
    (3) those vectors can be put in an order D_0 >= D_1 >= ..., entry by entry; and
    (4) column t is optimal at each allowed p with p·D_(t-1) >= 0 >= p·D_t, where a D past either end sets no condition.

    If the link predicts t infinitely often, then t of the p·D are at least 0 and the others at most 0. By (3), so are
    the first t and the others. So t is optimal, by (4).
    """
    link = claim.given_link()
    require(link.count, "this proof is for a link that counts")
    recovery = Recovery(claim, link, proof)  # (1)
    require_defined(claim, link, recovery)
    walls = zip(link.count, proof["cuts"], strict=True)
    rows = [recovery.row_in_estimates(wall, cut) for wall, cut in walls]  # (2)
    limits = sorted(map(recovery.limit, rows), key=lambda limit: -sum(limit.values()))
    require(all(x > 0 for a, b in pairwise(limits) for x in minus(a, b).values()), NOT_NESTED)  # (3)
    if "areas" in proof:  # (4)
        origin = (Fraction(0),) * claim.n
        for t, areas in zip(range(len(limits) + 1), proof["areas"], strict=True):
            dense = [tuple(form.get(y, Fraction(0)) for y in range(claim.n)) for form in rows_of_count(limits, t)]
            require_contained(claim, origin, dense, index(t, claim.k), areas)
    else:  # (4) holds if each L_j - L_(j+1) is a nonnegative multiple of D_j
        step_weights(claim, limits)
    if claim.regret_bound is not None:
        require(squared_constant_of_count(claim, recovery.means(claim), rows, limits) <= stated_square(claim), NO_BOUND)


def squared_constant_of_count(target: Target, means: Means, rows: list[Affine], limits: list[Affine]) -> Fraction:
    """Suppose that (1) each wall has an estimate of its own, and (2) L_j - L_(j+1) is w_j·D_j, with w_j >= 0.

    Let the link predict t, and let s > t be optimal; s < t is alike. The target regret is Σ w_j·p·D_j, over t <= j < s.
    Of the first s walls, at least s - t are not positive. The k-th of those has a D that is at least D_(t+k-1), and its
    p·D is at most its own error. By Cauchy–Schwarz, c² is thus Σ w_j² times the largest c² of one wall.
    """
    used = [j for row in rows for j in linear(row)]
    is_own = all(len(linear(row)) == 1 for row in rows) and len(set(used)) == len(rows)
    require(is_own and means.variances.keys() >= set(used), SHARED)  # (1)
    total = sum(weight**2 for weight in step_weights(target, limits))  # (2)
    return total * max(squared_constant(means, linear(row)) for row in rows)
