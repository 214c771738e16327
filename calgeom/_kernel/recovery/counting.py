"""Rule `recovery-count`: a link that counts its positive walls is calibrated. It needs none of its 2ⁿ regions."""

from fractions import Fraction
from itertools import pairwise

from calgeom._kernel.affine import minus, times
from calgeom._kernel.claim import Claim
from calgeom._kernel.containment import require_contained
from calgeom._kernel.errors import require
from calgeom._kernel.numbers import Json, index
from calgeom._kernel.recovery.rules import Recovery, require_defined

NOT_NESTED = "the limits of the walls are not shown to be in order"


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
    limits = [recovery.limit(recovery.row_in_estimates(wall, cut)) for wall, cut in walls]  # (2)
    limits.sort(key=lambda limit: -sum(limit.values()))
    require(all(x > 0 for a, b in pairwise(limits) for x in minus(a, b).values()), NOT_NESTED)  # (3)
    origin = (Fraction(0),) * claim.n
    for t, areas in zip(range(len(limits) + 1), proof["areas"], strict=True):  # (4)
        forms = [*limits[:t][-1:], *(times(-1, limit) for limit in limits[t : t + 1])]
        dense = [tuple(form.get(y, Fraction(0)) for y in range(claim.n)) for form in forms]
        require_contained(claim, origin, dense, index(t, claim.k), areas)
