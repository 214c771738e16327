"""The checker's argument for the largest share, with one move in place of its many, so that a reader can follow it."""

from __future__ import annotations

from decimal import ROUND_FLOOR, Context
from fractions import Fraction
from math import inf
from typing import Any, NamedTuple

from calgeom._answers.propositions.certified import Certified, from_kernel
from calgeom._answers.propositions.document import Block, Continuation, Display, Paragraph, ProvedBound
from calgeom._answers.propositions.formulas import calculus
from calgeom._answers.propositions.formulas.algebra import ONE, Factor, Formula, Kind, Unwritable
from calgeom._answers.propositions.formulas.conversion import from_term
from calgeom._answers.propositions.formulas.polynomials import distributed
from calgeom._answers.propositions.formulas.typesetting import latex
from calgeom._answers.propositions.inequalities.blocks import display, reasoned
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.inequalities.rewriting import plainest
from calgeom._answers.propositions.inequalities.termwise import number as shown
from calgeom._answers.propositions.notation import combination, in_p, numeral, series
from calgeom._exact.affine import Affine
from calgeom._kernel.affine import minus, variable
from calgeom._kernel.calculus.ranges import NONNEGATIVE
from calgeom._kernel.calculus.terms import Term
from calgeom._kernel.largest_share.bound import FIELD, Risk, parts_by_share, read_risk
from calgeom._kernel.largest_share.moves import HALF, MARKS, Shape, curvature, extremes, steepness
from calgeom._kernel.link import Link
from calgeom._kernel.numbers import number
from calgeom._kernel.recovery.chart import OPEN_UNIT_INTERVAL, SHARE, Chart
from calgeom._kernel.regret.divergences import log_above

_Z = Factor(Kind.POSITIVE, name="z")
_REGION = Region({_Z: OPEN_UNIT_INTERVAL})
_SIMPLE = 12
_SHORT = 3  # terms of a weight that is written out
_FEW_SHARES = 6  # whose weights are all written out


class _Move(NamedTuple):
    """Moving the share `size`·ε of a tied value gains at least `gain`·ε²."""

    gain: Fraction
    size: Fraction
    steepness: Fraction
    curvatures: list[Fraction]


def _below(x: Any) -> Any:
    """A simple fraction as it is, and otherwise to three digits."""
    if x == -inf:
        return x
    if x.denominator <= _SIMPLE:
        return Fraction(x)
    return Fraction(Context(3, ROUND_FLOOR).divide(x.numerator, x.denominator))


def _move(shape: Shape, n: int, size: Fraction) -> _Move:
    least = _below(extremes(steepness(shape.f), min(Fraction(1, n), MARKS[MARKS.index(HALF) - 1]), HALF)[0])
    largest = [-_below(-extremes(curvature(x), (1 - size) / n, (1 + size) / 2)[1]) for x in shape]
    gain = least * size - largest[0] * size**2 / 2 - largest[1] * log_above(1 / (1 - size**2))
    return _Move(_below(gain), size, least, largest)


def _formula(x: Term) -> Formula:
    return plainest(from_term(x, {SHARE.argument: _Z.formula}), _REGION)


def _times_z(x: Formula, count: int) -> Formula:
    """-z·x′, or z²·x″."""
    for _ in range(count):
        x = plainest(calculus.derivative(x, {_Z: ONE}), _REGION)
    for _ in range(count):
        x = distributed(x, _Z.formula)
    return plainest(x if count > 1 else -x, _REGION)


def _definition(c: Certified, link: Link, rate: Fraction) -> str:
    """Of the shares z."""
    if len(link.largest) > 2:
        is_argmax = all(score == variable(t) for t, score in link.largest)
        own, other = (combination([(rate, f"{'u' if is_argmax else 'x'}_{{{i}}}")]) for i in "jk")
        scores = "" if is_argmax else ", where $x_{j}$ is the score that the link compares for the prediction $j$"
        return rf"Let $z_{{j}} = \exp({own}) / \sum_{{k}} \exp({other})${scores}."
    (s, first), (t, second) = link.largest
    exponent = c.link_notation.expression(from_kernel(minus(first, second)) * rate)
    return rf"Let $z_{{{c.column(t)}}} = 1/(1 + \exp({exponent}))$ and $z_{{{c.column(s)}}} = 1 - z_{{{c.column(t)}}}$."


def _weights(c: Certified, risk: Risk, outcomes: list[int]) -> str:
    if risk.codes == [{t: 1} for t in outcomes]:
        return r"$\mu_{j} = p_{j}$"
    if len(risk.codes[0]) > _SHORT:
        return r"the $\mu_{j} \ge 0$ are linear in $p$, and sum to at most $1$"
    if len(outcomes) <= _FEW_SHARES:
        weights = zip(outcomes, risk.codes, strict=True)
        return series([rf"\mu_{{{c.column(t)}}} = {in_p(Affine(code))}" for t, code in weights]) + " sum to at most $1$"
    first = in_p(Affine(risk.codes[0]))
    return rf"$\mu_{{{c.column(outcomes[0])}}} = {first}$ and so on. The $\mu_{{j}} \ge 0$ sum to at most $1$"


def largest_share_blocks(c: Certified) -> list[Block]:
    """The bound implies calibration, so this is a whole proof. It is empty if it cannot be written."""
    entry = c.claim.bound_proof[FIELD]
    link = c.claim.given_or_offered_link(c.proof)
    shares = list(map(int, entry["shares"]))
    n = len(shares)
    chart = Chart(c.claim.psi, entry["chart"], link.nodes)
    risk = read_risk(parts_by_share(c.claim.psi, chart, shares, entry), c.n, shares, entry)
    move = max(_move(risk.shape, n, Fraction(k, 20)) for k in range(1, 20))
    has_g = bool(risk.shape.g)
    try:
        f, g = map(_formula, risk.shape)
        named = {"F": f, "-z F'": _times_z(f, 1), "z^2 F''": _times_z(f, 2)}
        if has_g:
            named |= {"G": g, "z^2 G''": _times_z(g, 2)}
        lines = [f"{name}(z) = {latex(x)}" for name, x in named.items()]
        signs = [block for name, x in named.items() if "'" in name for block in reasoned(name, x, _REGION, NONNEGATIVE)]
    except Unwritable:
        return []
    if move.gain <= 0:
        return []

    scale = number(entry["scale"])
    regret = r"\varepsilon" if scale == 1 else rf"{numeral(1 / scale)}\,\varepsilon"
    tie = "x = 1/2" if n == 2 else rf"1/{n} \le x \le 1/2"
    size = shown(move.size)
    limits = f"$z^2 F'' \\le {shown(move.curvatures[0])}$" + f" and $z^2 G'' \\le {shown(move.curvatures[1])}$" * has_g
    bend, other = move.curvatures
    fall = combination([(move.steepness, r"\,\alpha \varepsilon"), (-bend / 2, r"\,\alpha^2")], shown)
    concavity = rf" Also $\ln(1 - \alpha^2) \ge \varepsilon^2 \ln(1 - {shown(move.size**2)})$." * bool(other)
    fall += rf" + {shown(other)} \ln(1 - \alpha^2)" * bool(other)
    moves = sum(len(cell["moves"]) for cell in entry["cells"])
    return [
        Paragraph(
            f"{_definition(c, link, number(entry['rate']))} Up to terms that "
            r"do not depend on these, the risk is $\sum_{j} \mu_{j} F(z_{j})"
            + r" + \sum_{j} G(z_{j})" * has_g
            + f"$, where {_weights(c, risk, [t for t, _ in link.largest])}, and"
        ),
        display(lines),
        *signs,
        Continuation(
            ("So $F$ and $G$ are convex, and $F$ falls. " if has_g else "So $F$ is convex, and falls. ")
            + r"Let the link predict $t$, and let $\mu_{s} = \mu_{t} + \varepsilon$ be the largest weight, so that "
            rf"the target regret is ${regret}$. Some minimiser of the risk has $z_{{s}}$ for its largest value. Move "
            r"$z$ toward it until $z_{t}$ first ties with another value, and exchange that value with $z_{s}$. Neither "
            "step raises the risk, so we may suppose that "
            rf"$z_{{t}} = z_{{s}} = x$, with ${tie}$. There $-x F'(x) \ge {shown(move.steepness)}$. Now "
            rf"move $\alpha x$ from $z_{{t}}$ to $z_{{s}}$, with $\alpha = {size}\,\varepsilon$. Both stay in "
            rf"$[{numeral((1 - move.size) / n)}, {numeral((1 + move.size) / 2)}]$, where {limits}. (Each of these "
            r"bounds is on a function of one variable.) If $z^2 F'' \le M$, then $F(x + ax) \le F(x) + a x F'(x) + "
            rf"M (a - \ln(1 + a))${', and likewise for $G$' * has_g}. Take $a = \pm\alpha$, and"
            r" note that $\mu_{s} + \mu_{t} \le 1$. For "
            r"$\alpha \le \varepsilon$, Pinsker's inequality gives $(1 + \varepsilon) \ln(1 + \alpha) + "
            rf"(1 - \varepsilon) \ln(1 - \alpha) \ge 2 \alpha \varepsilon - \alpha^2$.{concavity} So the risk falls "
            "by at least"
        ),
        Display([rf"{fall} \ge {shown(move.gain)}\,\varepsilon^2."]),
        Continuation("That is the bound, and calibration follows."),
        ProvedBound(True, 1 / move.gain / scale**2, f"It refines the proof below, with {moves} moves."),
    ]
