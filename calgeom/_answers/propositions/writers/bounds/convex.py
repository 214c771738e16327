"""Regret bounds from a slope and a second derivative of the risk: a slope s means a regret of at least s²/(2K)."""

from __future__ import annotations

from fractions import Fraction
from itertools import combinations

from calgeom._answers.propositions.certified import Certified, read_affine, read_vector
from calgeom._answers.propositions.document import Block, Paragraph, ProvedBound
from calgeom._answers.propositions.inequalities.termwise import number as shown
from calgeom._answers.propositions.inequalities.termwise import rounded
from calgeom._answers.propositions.notation import numeral, series
from calgeom._kernel.calculus.ranges import End
from calgeom._kernel.format1.convex.bounds import exponential_factor, means_constant, means_curvature, proper_variances
from calgeom._kernel.format1.convex.means import separations
from calgeom._kernel.numbers import number
from calgeom._support.budget import polled
from calgeom._support.text import count_text

CURVATURES = (
    "a square or Huber term has a second derivative of at most twice its argument's squared rate, and a log-sum-exp "
    "one of at most a quarter of the squared range of its arguments' rates"
)
_MOST_SCORES = 200


def _above(x: Fraction) -> Fraction:
    return Fraction(-rounded(End(-x), 4).value)


def _values(xs: list[Fraction]) -> str:
    """One for each of some things, or one for them all."""
    return series([shown(xs[0])]) if len(set(xs)) == 1 else series(list(map(shown, xs))) + " in turn"


def lines_words(c: Certified) -> str:
    """Where the certificate's constant comes from, if that is more than a short proof."""
    pairs = len(c.claim.bound_proof.get("pairs", {}))
    if narrowed := len(c.claim.bound_proof.get("narrowed", {})):
        return f"It sharpens the inequality of Kearns and Saul by Bennett's, for {count_text(narrowed, 'pair')}."
    if not pairs:
        return ""
    alike = ", up to symmetry" * ("symmetries" in c.claim.bound_proof)
    return (
        f"For {count_text(pairs, 'pair')} of a prediction and a better one{alike}, it has dual solutions that bound "
        "the surrogate regret from below by linear functions of the target regret."
    )


def scores_bound(c: Certified) -> list[Block]:
    scores = list(map(read_affine, c.proof["scores"]))
    if len(scores) > _MOST_SCORES:
        return []
    choices = zip(scores, map(read_affine, c.proof["directions"]), strict=True)
    growth = Fraction(0)
    for (score, direction), (rival, other) in polled(combinations(choices, 2)):
        along = (other - direction).terms
        growth = max(growth, sum((x * along.get(i, 0) for i, x in (rival - score).terms.items()), Fraction(0)))
    weights = read_vector(c.proof["weights"])
    w = "" if set(weights) == {1} else r"(p \cdot w)"
    return [
        Paragraph(
            r"\emph{The bound.} Let the link predict $t$, with the target regret $\varepsilon$, and let $s$ be "
            rf"optimal. Along $\delta_{{s}} - \delta_{{t}}$ the risk has the derivative ${w}(x_{{s}} - x_{{t}}) - "
            r"\varepsilon$, which is at most $-\varepsilon$. In that direction $x_{s} - x_{t}$ grows at a constant "
            rf"rate, of at most ${numeral(growth)}$ for any $t$ and $s$. So the second derivative is at most "
            rf"$K = {numeral(growth * max(weights))}$, and the risk falls by at least $\varepsilon^2/(2K)$."
        ),
        ProvedBound(True, 2 * growth * max(weights), lines_words(c)),
    ]


def means_bound(c: Certified) -> list[Block]:
    psi = c.claim.psi
    link = c.claim.given_or_offered_link(c.proof).mean
    assert link is not None
    if not link.estimates:
        return []
    least = separations(psi, link)
    w = "" if set(link.weights) == {1} else r"(p \cdot w)"
    opening = (
        rf"\emph{{The bound.}} Let $r_{{j}} = p \cdot a_{{j}} - {w} m_{{j}}$ be the error of estimate $j$. If the link "
        r"predicts $t$ and $s$ is optimal, the target regret $\varepsilon$ is at most $\sum_{j} b_{j} r_{j}$, "
        "where $b$ is the difference of their coefficients on the estimates. "
    )
    factors = [exponential_factor(psi, estimate, link.weights) for estimate in link.estimates]
    if None not in factors:
        constant = means_constant(psi, link, least)
        rest = (
            r"Along each direction the terms that change are multiples of $e^{z}$ and $e^{-z}$, so the least risk on "
            r"that line has a closed form. It shows that $\lvert r_{j} \rvert$ is at most $c_{j}$ times the root of "
            rf"the regret, with $c_{{j}}$ equal to {_values([_above(x) for x in factors if x is not None])}. The "
            rf"largest $\sum_{{j}} \lvert b_{{j}} \rvert c_{{j}}$, before rounding, is ${shown(_above(constant))}$."
        )
        return [Paragraph(opening + rest), ProvedBound(True, _above(constant) ** 2)]
    least = [Fraction(rounded(End(x), 4).value) for x in least]
    bend = _above(means_curvature(psi, link, least))
    rest = (
        r"The risk's derivative along direction $j$ has the sign of $-r_{j}$, and a size of at least $\lambda_{j} "
        r"\lvert r_{j} \rvert$, where $\lambda_{j}$ is a lower bound on $g_+ + (-f)_+$. Take it "
        rf"{_values(least)}. So add up those of the directions, times "
        r"$b_{j}/\lambda_{j}$, for which $b_{j} r_{j} > 0$. Along that sum the risk falls at a "
        rf"rate of at least $\varepsilon$. There {CURVATURES}. So that of each $\psi_{{y}}$ is at most "
        rf"$K = {shown(bend)}$, and the regret is at least $\varepsilon^2/(2K)$."
    )
    return [Paragraph(opening + rest), ProvedBound(True, 2 * bend)]


def proper_bound(c: Certified, heaviest: Fraction) -> list[Block]:
    """The target regret is at most a sum of the amounts by which p breaks some rows, with this total weight."""
    entry = c.claim.bound_proof
    variances = proper_variances(c.claim.psi, c.proof["proper"], entry["ceilings"])
    squares = [
        sum((number(x) ** 2 * variances[int(i)] for i, x in shares.items()), Fraction(0)) for _, shares in entry["rows"]
    ]
    if not squares:
        return []
    weights = read_vector(c.proof["proper"]["weights"])
    w = "" if set(weights) == {1} else r"(p \cdot w)"
    logarithms = (
        r" (For a logarithm, $a - x - x \ln(a/x) \ge (a - x)^2/(2A)$ if $a$ and $x$ are at most $A$.)"
        if entry["ceilings"]
        else ""
    )
    square = max(squares) * max(weights)
    return [
        Paragraph(
            rf"\emph{{The bound.}} The regret is at least ${w} \sum_{{i}} (a_{{i}}(u) - a_{{i}}(\bar u))^2 / V_{{i}}$, "
            rf"over the arguments $a_{{i}}$ of its terms, with $V_{{i}}$ equal to {_values(list(variances.values()))}."
            rf"{logarithms} On the domain, each function that bounds a region is $\sum_{{i}} b_{{i}} a_{{i}}$ plus a "
            rf"constant, with $\sum_{{i}} b_{{i}}^2 V_{{i}} \le {numeral(max(squares))}$. By the Cauchy--Schwarz "
            rf"inequality, $p$ thus breaks each of its region's conditions by at most the root of ${numeral(square)}$ "
            "times the regret. The target regret is at most a combination of those amounts, with weights that add up "
            f"to at most ${numeral(heaviest)}$."
        ),
        ProvedBound(True, square * heaviest**2, lines_words(c)),
    ]
