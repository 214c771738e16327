"""Rule `logits`: a softmax of one function of each score, as when exp is replaced by a softplus or a polynomial.

**Theorem.** Let v_k = g(u_k), for a function g that is continuous on the whole line. Suppose that

1. ψ and ψ̃ are defined at all scores, and ψ(u) = ψ̃(v);
2. adding one number to every v_k leaves ψ̃ as it is;
3. g is unbounded;
4. if a link is given, it only compares pairs of scores, and g never falls; and
5. ψ̃ is calibrated, with the same link.

Then ψ is calibrated, with the same regret bound. For by (3), the values of g fill a half-line. So by (2), ψ and ψ̃ take
the same loss vectors, and u has the same regret as v. By (4), v lies in each region that u does.
"""

from collections.abc import Sequence
from contextlib import suppress

from calgeom._kernel.calculus.boxes import box
from calgeom._kernel.calculus.evaluation import Terms
from calgeom._kernel.calculus.quotients import is_zero
from calgeom._kernel.calculus.ranges import NONNEGATIVE, Range
from calgeom._kernel.calculus.rewriting import derivative, substitute
from calgeom._kernel.calculus.signs import is_nonnegative
from calgeom._kernel.calculus.terms import Kind, Term, atom, exp
from calgeom._kernel.claim import CheckClaim, Claim
from calgeom._kernel.errors import Invalid, require
from calgeom._kernel.expression import Surrogate, affine_value, evaluate, read_surrogate
from calgeom._kernel.improvement.charts import coordinate
from calgeom._kernel.improvement.cuts import bounds_from
from calgeom._kernel.improvement.moves import LowerBound
from calgeom._kernel.link import Link
from calgeom._kernel.numbers import Json
from calgeom._kernel.refutation.limits import limit

SHIFT = atom(Kind.VARIABLE, "shift")


def prove_in_logits(check_claim: CheckClaim, claim: Claim, proof: Json) -> None:
    inner = read_surrogate(proof["surrogate"])
    check_logits(claim, read_surrogate(proof["logit"]), inner, bounds_from(proof["bounds"]))
    check_claim(claim.with_parts(psi=inner), True, proof["proof"])  # (5)


def check_logits(claim: Claim, logit: Surrogate, inner: Surrogate, bound: LowerBound) -> None:
    """The logit is written as a surrogate with one score and one loss."""
    variables = list(map(coordinate, range(claim.psi.dim)))
    arithmetic = Terms(box(dict.fromkeys(variables, Range())))

    def losses(psi: Surrogate, point: Sequence[Term]) -> list[Term]:
        is_plain = psi.dim == len(point) and not psi.hidden and not psi.domain
        require(is_plain, "this chart is for a surrogate with no domain or hidden scores")
        values = evaluate(psi.nodes, point, arithmetic)
        return [affine_value(f, values, arithmetic) for f in psi.outputs]

    def are_equal(first: Sequence[Term], second: Sequence[Term]) -> bool:
        return all(is_zero(a - b) for a, b in zip(first, second, strict=True))

    u = [x.term for x in variables]
    v = [losses(logit, [score])[0] for score in u]
    require(are_equal(losses(claim.psi, u), losses(inner, v)), "the surrogate in the logits is another one")  # (1)
    shifted = losses(inner, [score + SHIFT.term for score in u])
    require(are_equal(losses(inner, u), shifted), "a common shift of the logits changes the surrogate")  # (2)
    require(_is_unbounded(v[0]), "the logit is not shown to be unbounded")  # (3)
    if claim.link is not None:  # (4)
        require(_compares_pairs(claim.link, len(u)), "this proof is for a link that compares pairs of scores")
        slope = bound("slope", derivative(v[0], variables[0]), arithmetic.box, is_nonnegative)
        require(slope >= NONNEGATIVE, "the logit is not shown to rise with the score")


def _is_unbounded(g: Term) -> bool:
    """Whether exp(-g) tends to 0 as the score rises, or exp(g) does as it falls."""
    x = coordinate(0)
    half_line = box({x: Range(NONNEGATIVE)})
    for sign in (1, -1):
        with suppress(Invalid):
            if not limit(exp(substitute(g, {x: x.term * sign}) * -sign), x, half_line):
                return True
    return False


def _compares_pairs(link: Link, dim: int) -> bool:
    rows = [row for _, own in link.regions for row in own]
    is_comparison = (len(row) == 2 and not sum(row.values()) and all(0 <= i < dim for i in row) for row in rows)
    return link.mean is None and not link.best and link.otherwise is None and not link.nodes and all(is_comparison)
