"""Rule `transfer`: argmax is calibrated, since the risk falls as score is moved to the best prediction.

Let L be the loss, less the least entry of each row. Suppose that

(1) the link takes the largest of k affine scores, one for each column, whose differences take all values;
(2) with z for those scores less their mean, each loss is a constant plus Σ L_yj·φ(z_j), as in Lee-Lin-Wahba's
    surrogate; or else plus Σ L_yj·φ(z_j - z_y), as in Weston-Watkins's, where a mistake costs a weight of its label;
(3) φ is convex and bounded below, and its slope h is continuous, with h(0) > 0; and
(4) h′ <= α + β·h, for some α, β >= 0. In the second case also h >= 0 and h′ <= K.

By (4) and Grönwall's inequality, if A - B = ε >= 0, B >= 0, A + B <= S and β·δ·S <= 2ε, then

    ∫ A·h(x - τ) - B·h(x + τ) dτ  >=  ε·h(x)·δ - (α + β·h(x))·S·δ²/2,   over 0 <= τ <= δ.        (*)

Let the link predict t, with the target regret ε, and let s be optimal. Move δ from z_t to z_s. As z_s <= z_t and h
rises, the risk falls by at least what it would from a tie. In both cases that is at least ε²/c², for some δ.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context
from fractions import Fraction
from functools import cache

from calgeom._kernel.affine import Affine, affine, combine, compose, linear, minus, rank, times, value, variable
from calgeom._kernel.calculus.boxes import box
from calgeom._kernel.calculus.evaluation import Terms
from calgeom._kernel.calculus.growth import is_bounded_below
from calgeom._kernel.calculus.ranges import Range
from calgeom._kernel.calculus.rewriting import derivative, substitute
from calgeom._kernel.calculus.signs import is_nonnegative, is_positive
from calgeom._kernel.calculus.terms import ZERO, Kind, Term, as_term, atom, total
from calgeom._kernel.claim import Claim, Target
from calgeom._kernel.errors import require
from calgeom._kernel.expression import Surrogate, affine_value, evaluate
from calgeom._kernel.farkas import weighted
from calgeom._kernel.link import Link
from calgeom._kernel.numbers import Json, index, number, vector
from calgeom._kernel.polling import poll
from calgeom._kernel.recovery.chart import EVERYWHERE, LINE
from calgeom._kernel.recovery.estimates import Signs
from calgeom._kernel.recovery.variances import recorded_signs
from calgeom._kernel.regret.bound import stated_square
from calgeom._kernel.regret.pairs import NO_BOUND

DOWN = Context(5, ROUND_FLOOR)
NOT_FREE = "the link is not shown to take the largest of some freely varying scores"
OTHER_SUM = "a loss is not shown to be a sum of one function, weighted by its costs"
OTHER_COSTS = "a mistake does not cost a weight of its label"
TOO_CURVED = "the curvature of the loss is not shown to be bounded by its slope"


@dataclass(frozen=True)
class Margin:
    """φ, with the numbers of (3) and (4). `largest` is K, and is None in the first case."""

    phi: Term
    alpha: Fraction
    beta: Fraction
    largest: Fraction | None

    @property
    def slope_at_0(self) -> Fraction:
        """A lower bound on h(0), which is short to write."""
        at_0 = substitute(derivative(self.phi, LINE), {LINE: ZERO})
        low = Fraction(EVERYWHERE[LINE].range(at_0, is_positive).low.value)
        return low if at_0.rational is not None else Fraction(DOWN.divide(low.numerator, low.denominator))


def prove_by_transfer(claim: Claim, proof: Json) -> None:
    require_sums(claim, claim.psi, claim.given_or_offered_link(proof), proof)  # (1), (2)
    margin = read_margin(claim.psi, proof)
    require_margin(margin, recorded_signs(proof))  # (3), (4)
    if claim.regret_bound is not None:
        require(squared_constant(claim, margin, claim.bound_proof.get("mixtures")) <= stated_square(claim), NO_BOUND)


def function_along(psi: Surrogate, proof: Json) -> Term:
    """φ is one label's loss along a line, over a weight. Nothing is assumed of these, since (2) is checked."""
    direction = affine(proof["direction"], psi.dim)
    terms = Terms(EVERYWHERE[LINE])
    values = evaluate(psi.nodes, [LINE.term * direction.get(i, 0) for i in range(psi.dim)], terms)
    loss: Term = affine_value(psi.outputs[index(proof["label"], psi.n)], values, terms)
    return total(part for part in loss.summands if part.variables).scaled(1 / number(proof["weight"]))


def read_margin(psi: Surrogate, proof: Json) -> Margin:
    largest = number(proof["largest"]) if "largest" in proof else None
    alpha, beta = vector(proof["ceiling"], 2)
    return Margin(function_along(psi, proof), alpha, beta, largest)


def free_scores(psi: Surrogate) -> list[Affine]:
    """All the scores of the domain, which is the whole space or one hyperplane, as functions of some of them."""
    scores = list(map(variable, range(psi.dim)))
    if psi.domain:
        row = psi.domain[0]
        require(psi.domain == [row, times(-1, row)] and psi.is_rational_affine(row) and linear(row), NOT_FREE)
        last = max(row)
        scores[last] = minus(scores[last], times(1 / row[last], row))
    return scores


def centred_scores(target: Target, psi: Surrogate, link: Link) -> list[Affine]:
    """(1): z, by column."""
    choices = sorted(link.largest, key=lambda choice: choice[0])
    require([t for t, _ in choices] == list(range(target.k)), NOT_FREE)
    require(all(psi.is_rational_affine(score) for _, score in choices), NOT_FREE)
    free = free_scores(psi)
    scores = [compose(score, free) for _, score in choices]
    require(rank((minus(score, scores[0]) for score in scores), psi.dim) == target.k - 1, NOT_FREE)
    mean = combine((Fraction(1, target.k), score) for score in scores)
    return [minus(score, mean) for score in scores]


def require_sums(target: Target, psi: Surrogate, link: Link, proof: Json) -> None:
    """(1) and (2)"""
    is_pairwise = "largest" in proof
    if is_pairwise:
        require(target.n == target.k and all(map(_is_weight, enumerate(_rows(target)))), OTHER_COSTS)
    variables = [atom(Kind.VARIABLE, f"z{i}") for i in range(psi.dim)]
    terms = Terms(box(dict.fromkeys(variables, Range())))

    def as_terms(functions: Sequence[Affine]) -> list[Term]:
        return [affine_value(f, [each.term for each in variables], terms) for f in functions]

    phi = function_along(psi, proof)
    phi_at = cache(lambda x: substitute(phi, {LINE: x}))
    z = as_terms(centred_scores(target, psi, link))
    values = evaluate(psi.nodes, as_terms(free_scores(psi)), terms)
    for y, costs in enumerate(_rows(target)):
        poll()
        origin = z[y] if is_pairwise else ZERO
        stated = total(phi_at(z[j] - origin).scaled(cost) for j, cost in enumerate(costs) if cost)
        require(not (affine_value(psi.outputs[y], values, terms) - stated).variables, OTHER_SUM)


def _rows(target: Target) -> list[tuple[Fraction, ...]]:
    return list(zip(*target.columns, strict=True))


def _is_weight(entry: tuple[int, tuple[Fraction, ...]]) -> bool:
    y, costs = entry
    return not costs[y] and len({*costs[:y], *costs[y + 1 :]}) == 1


def require_margin(margin: Margin, signs: Signs) -> None:
    """(3) and (4)"""

    def holds(name: str, x: Term) -> bool:
        return is_nonnegative(Range(signs(name, x, EVERYWHERE[LINE], is_nonnegative)))

    slope = derivative(margin.phi, LINE)
    curvature = derivative(slope, LINE)  # this raises if the slope may jump
    require(margin.slope_at_0 > 0, "the loss is not shown to rise at 0")
    require(holds("convex", curvature), "the loss is not shown to be convex")
    floor = signs("floor", margin.phi, EVERYWHERE[LINE], is_bounded_below)
    require(is_bounded_below(Range(floor)), "the loss is not shown to be bounded below")
    require(margin.beta >= 0, TOO_CURVED)  # and α >= 0 follows, since φ is bounded below
    require(holds("ceiling", slope * margin.beta + margin.alpha - curvature), TOO_CURVED)
    if margin.largest is not None:
        require(holds("rising", slope), "the loss is not shown to rise everywhere")
        require(holds("largest", as_term(margin.largest) - curvature), TOO_CURVED)


def largest_sum_of_risks(target: Target, mixtures: list[Json] | None) -> Fraction:
    """An S for the risks of t and s. That of s is at most that of any mixture of columns, and each t may name one.

    Otherwise it is the even mixture of the columns other than t.
    """
    rows = _rows(target)
    if mixtures is None:
        return max(max(costs) + (sum(costs) - max(costs)) / (target.k - 1) for costs in rows)
    largest = Fraction(0)
    for t, mixture in zip(range(target.k), mixtures, strict=True):
        shares = weighted(mixture, variable, target.k)
        require(sum(shares.values()) == 1, "the shares of a mixture do not sum to 1")
        largest = max(largest, *(costs[t] + value(shares, costs) for costs in rows))
    return largest


def pairwise_curvature(target: Target, margin: Margin) -> Fraction:
    """A C with which the risk falls by 2·ε·h(0)·δ - C·δ²/2, if the weights m_y of the labels sum to at most 1.

    The two terms in z_t - z_s give the first part, and a curvature of 4K·(m_s + m_t). Each other label y adds 2K·m_y by
    its own loss. By (*) with S = 1, the terms of ψ_s and ψ_t in z_y add α, since β·δ <= 2ε at the best δ.
    """
    assert margin.largest is not None
    return max(4 * margin.largest + (target.k - 2) * margin.alpha, margin.beta * margin.slope_at_0)


def squared_constant(target: Target, margin: Margin, mixtures: list[Json] | None = None) -> Fraction:
    """In the first case (*) applies at x = z_t >= 0, to the two target risks. There h(x) >= h(0)."""
    h = margin.slope_at_0
    if margin.largest is None:
        return 2 * largest_sum_of_risks(target, mixtures) * (margin.alpha + margin.beta * h) / h**2
    return max(map(max, target.columns)) * pairwise_curvature(target, margin) / (2 * h**2)
