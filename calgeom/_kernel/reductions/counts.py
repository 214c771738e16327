"""Rules `count-sum` and `count-ordered`, for a link that counts its positive walls. Neither lists its 2ⁿ regions."""

from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

from calgeom._kernel.affine import Affine, difference, minus, times
from calgeom._kernel.claim import CheckClaim, Claim, RegretBound, Target
from calgeom._kernel.envelope import area_vertices
from calgeom._kernel.errors import require
from calgeom._kernel.expression import Surrogate
from calgeom._kernel.farkas import lower_bound
from calgeom._kernel.link import Link
from calgeom._kernel.numbers import Json, dot, index, vector
from calgeom._kernel.polling import poll
from calgeom._kernel.polyhedral.bounds import least_risk
from calgeom._kernel.polyhedral.prediction import extremal_regrets
from calgeom._kernel.polyhedral.program import Program
from calgeom._kernel.reductions.sums import (
    Term,
    place_thresholds,
    read_terms,
    require_bound_of_terms,
    require_surrogate_is_sum,
)

OTHER_WALLS = "the link does not count the terms that choose their column 1"
NOT_FALLING = "the terms' gains are not in order"
OTHER_STEPS = "the costs of neighbouring predictions do not differ by what one score estimates"
TOO_STEEP = "a step from one column to the next is more than its term's gain"
NOT_LEAST = "a term's scores are not shown to be optimal wherever their column is"
NOT_ATTAINED = "the regret constant is not shown to be the smallest"
NOT_ORDERED = "the domain is not shown to keep the walls in order"


def prove_count_of_terms(check_claim: CheckClaim, claim: Claim, proof: Json) -> None:
    """Let each term j choose between two columns. Its *gain* D_j is its column 0 less its column 1. Suppose that

    (1) the surrogate is the sum of the terms, as in the rule `sum`, or (1′) is that sum on a smaller domain which
        holds a minimiser of it for each p;
    (2) the link counts the terms that choose their column 1;
    (3) D_0 >= D_1 >= ..., entry by entry;
    (4) each L_j - L_(j+1) is w_j·D_j, with 0 <= w_j <= 1; and
    (5) each term is calibrated, on all distributions over its classes.

    By (3), p·D_j is positive just for the first s terms, and by (4) column s is optimal. Let the link predict t < s;
    t > s is alike. The target regret is at most Σ p·D_j, over t <= j < s. At least s - t of the first s terms choose
    their column 0, and by (3) their regrets p·D_j add up to no less. So the target regret is at most the sum of the
    terms' regrets, while the surrogate regret is the sum of theirs. Hence the link is calibrated, and (6) their bounds
    give one for the whole. A linear one has the smallest constant if (7) one pair (u, p) attains it.
    """
    terms = read_terms(claim, proof)
    if "minimisers" in proof:  # (1′)
        require_surrogate_is_sum(replace(claim.psi, domain=[]), terms)
        require_minimisers_in_domain(claim.psi, terms, proof["minimisers"])
    else:
        require_surrogate_is_sum(claim.psi, terms)  # (1)
    link = claim.given_or_offered_link(proof)
    place_thresholds(claim.psi, link, terms)
    own_walls = [term.placed(wall_of(term.claim.given_link())) for term in terms]
    require(own_walls in (link.count, link.count[::-1]), OTHER_WALLS)  # (2)

    gains = list(map(gain_of, terms))
    require(all(x > 0 for a, b in pairwise(gains) for x in minus(a, b).values()), NOT_FALLING)  # (3)
    require(all(weight <= 1 for weight in step_weights(claim, gains)), TOO_STEEP)  # (4)
    for term in terms:
        check_claim(term.claim, True, term.proof)  # (5)

    if claim.regret_bound is not None:
        require_bound_of_terms(claim.regret_bound, terms)  # (6)
    if claim.regret_constant is not None:
        constant = Fraction(claim.regret_constant)
        require_bound_of_terms(RegretBound(constant, Fraction(1)), terms)  # (6)
        target_regret, surrogate_regret = extremal_regrets(claim, Program(claim.psi), proof["extremal"])
        require(target_regret >= constant * surrogate_regret, NOT_ATTAINED)  # (7)


def step_weights(target: Target, gains: list[Affine]) -> list[Fraction]:
    """The w_j >= 0 for which L_j - L_(j+1) is w_j times gain j. There must be a gain for each step."""
    weights = []
    for (column, following), gain in zip(pairwise(target.columns), gains, strict=True):
        poll()
        step = difference(column, following)
        weights.append(next((step.get(y, 0) / x for y, x in gain.items()), Fraction(0)))
        require(weights[-1] >= 0 and step == times(weights[-1], gain), OTHER_STEPS)
    return weights


def wall_of(link: Link) -> Affine:
    """A term's link chooses column 1 where this is positive, column 0 where it is negative, and else either."""
    require([t for t, _ in link.largest] == [0, 1], OTHER_WALLS)
    return minus(link.largest[1][1], link.largest[0][1])


def gain_of(term: Term) -> Affine:
    """By label."""
    by_class = difference(*term.claim.columns)
    return {y: by_class[c] for y, c in enumerate(term.classes) if c in by_class}


def require_minimisers_in_domain(psi: Surrogate, terms: list[Term], entries: list[list[Json]]) -> None:
    """Each term has scores for each of its columns, which minimise its risk at the vertices of the set where that
    column is optimal, and so on all of it. Under any p the first s terms need column 1, and the others column 0.
    So it is enough that, for each s, the domain holds the point with those scores.
    """
    for term, pair in zip(terms, entries, strict=True):
        program = Program(term.claim.psi)
        gain = difference(*term.claim.columns)
        for sign, entry in zip((-1, 1), pair, strict=True):
            losses = program.losses(entry["u"])
            for q, bound in zip(sorted(area_vertices(term.claim.n, [times(sign, gain)])), entry["bounds"], strict=True):
                require(least_risk(program, q, bound) >= dot(q, losses), NOT_LEAST)
    whole = Program(psi)
    for s in range(len(terms) + 1):
        poll()
        u = [Fraction(0)] * psi.dim
        for j, (term, pair) in enumerate(zip(terms, entries, strict=True)):
            for i, x in zip(term.places, vector(pair[int(j < s)]["u"], term.claim.psi.dim), strict=False):
                u[i] = x
        whole.lift(list(map(str, u)))  # this raises outside the domain


def check_ordered_count(check_claim: CheckClaim, calibrated: bool, claim: Claim, proof: Json) -> None:
    """Suppose that (1) on the domain each wall is at least the next, in the order listed or in its reverse. Then the
    link may predict t just where wall t - 1 is at least 0 and wall t is at most 0. So the verdict, constant and bound
    are (2) those of the link with these regions.
    """
    link = claim.given_link()
    walls = link.count[::-1] if proof["reversed"] else link.count
    require(walls, "this proof is for a link that counts")
    for (wall, following), multipliers in zip(pairwise(walls), proof["order"], strict=True):
        require(lower_bound(minus(wall, following), claim.psi.domain, multipliers) >= 0, NOT_ORDERED)  # (1)
    regions = [(index(t, claim.k), rows_of_count(walls, t)) for t in range(len(walls) + 1)]
    check_claim(claim.with_parts(link=Link(regions, nodes=link.nodes)), calibrated, proof["proof"])  # (2)


def rows_of_count(walls: list[Affine], t: int) -> list[Affine]:
    """Under which t of some falling walls are positive."""
    return [*walls[:t][-1:], *(times(-1, wall) for wall in walls[t : t + 1])]
