"""Moving score from the link's prediction to the best one. The one proof gives calibration and the bound."""

from __future__ import annotations

from fractions import Fraction

from calgeom._answers.propositions.certified import Certified, from_kernel
from calgeom._answers.propositions.document import Block, Continuation, Display, Paragraph, ProvedBound, details
from calgeom._answers.propositions.formulas import algebra, calculus
from calgeom._answers.propositions.formulas.algebra import ONE, Factor, Kind
from calgeom._answers.propositions.formulas.conversion import from_term
from calgeom._answers.propositions.formulas.typesetting import latex
from calgeom._answers.propositions.inequalities.blocks import display, reasoned, written
from calgeom._answers.propositions.inequalities.reasons import plainest
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.inequalities.termwise import number as shown
from calgeom._answers.propositions.notation import combination, numeral, series
from calgeom._kernel.calculus.ranges import BOUNDED, NONNEGATIVE, Range
from calgeom._kernel.numbers import number
from calgeom._kernel.recovery.chart import LINE
from calgeom._kernel.transfer import Margin, largest_sum_of_risks, pairwise_curvature, read_margin, squared_constant

_X = Factor(Kind.VARIABLE, name="x")
_REGION = Region({_X: Range()})


def write_transfer(c: Certified) -> list[Block]:
    margin = read_margin(c.claim.psi, c.proof)
    mixtures = c.claim.bound_proof.get("mixtures")
    instead = r"The certificate gives $\varphi$, and shows that it is convex and bounded below, with these bounds."
    ceilings = [combination([(margin.alpha, ""), (margin.beta, "h")])]
    if margin.largest is not None and (margin.beta or margin.largest != margin.alpha):
        ceilings.append(numeral(margin.largest))
    facts = [rf"h(0) \ge {shown(margin.slope_at_0)}", *(rf"h' \le {ceiling}" for ceiling in ceilings)]
    return [
        _definition(c, margin),
        *written(lambda: _margin_blocks(margin), instead),
        Continuation(f"So the slope $h$ rises, with {series(facts)}."),
        *_lemma(margin),
        Paragraph(
            r"Let the link predict $t$, let $s$ be optimal, and let $\varepsilon$ be the target regret. Move $\delta$ "
            r"from $z_{t}$ to $z_{s}$. Since $z_{s} \le z_{t}$ and $h$ rises, the risk falls by at least what it would "
            "if those two were equal."
        ),
        *(_by_columns(c, margin, mixtures) if margin.largest is None else _by_pairs(c, margin)),
        Continuation("That is the bound, and calibration follows."),
        ProvedBound(True, squared_constant(c.claim, margin, mixtures)),
    ]


def _definition(c: Certified, margin: Margin) -> Block:
    choices = c.claim.given_or_offered_link(c.proof).largest
    is_argmax = all(score == {t: 1} for t, score in choices)
    scores = "$z = u$" if is_argmax else "$z_{j}$ be the link's score for the prediction $j$"
    if not is_argmax:
        first, score = choices[0]
        scores += f", so that $z_{{{c.column(first)}}} = {c.scores.expression(from_kernel(score))}$ and so on"
    shifted = ", once the least entry of each row is taken from $L$" * any(map(min, c.matrix))
    origin = r"\bar{z}" if margin.largest is None else "z_{y}"
    mean = r" $\bar{z}$ is the mean of $z$, and" * (margin.largest is None)
    return Paragraph(
        rf"Let {scores}. Up to a constant{shifted}, $\psi_{{y}} = \sum_{{j}} L_{{yj}}\, \varphi(z_{{j}} - {origin})$, "
        f"where{mean}"
    )


def _margin_blocks(margin: Margin) -> list[Block]:
    phi = plainest(from_term(margin.phi, {LINE.argument: _X.formula}), _REGION)
    slope = plainest(calculus.derivative(phi, {_X: ONE}), _REGION)
    curvature = plainest(calculus.derivative(slope, {_X: ONE}), _REGION)
    ceiling = algebra.numeral(margin.alpha) + algebra.numeral(margin.beta) * slope
    signs = {
        "h'": curvature,
        combination([(margin.alpha, ""), (margin.beta, "h"), (Fraction(-1), "h'")]): ceiling - curvature,
    }
    if margin.largest is not None:
        signs |= {"h": slope, f"{numeral(margin.largest)} - h'": algebra.numeral(margin.largest) - curvature}
    lines = [rf"\varphi(x) = {latex(phi)}", rf"h = \varphi' = {latex(slope)}", f"h' = {latex(curvature)}"]
    blocks = [display(lines), *reasoned(r"\varphi", phi, _REGION, BOUNDED)]
    for name, x in signs.items():
        blocks += reasoned(name, plainest(x, _REGION), _REGION, NONNEGATIVE)
    return blocks


def _lemma(margin: Margin) -> list[Block]:
    halves = [(margin.alpha / 2, ""), (margin.beta / 2, "h(x)")]
    ceiling = f"({combination(halves)})" if margin.alpha and margin.beta else combination(halves)
    y = _times(margin.beta, r"\delta")
    condition = rf", and ${y} S \le 2 \varepsilon$" * bool(margin.beta)
    inequality = (
        r"\int_0^{\delta} \bigl(A h(x - \tau) - B h(x + \tau)\bigr)\, d\tau \ge "
        rf"\varepsilon h(x) \delta - {'' if ceiling == '1' else ceiling} S \delta^2. \quad (*)"
    )
    blocks: list[Block] = [
        Paragraph(rf"Suppose that $A = B + \varepsilon \ge B \ge 0$, with $A + B \le S${condition}. Then"),
        Display([inequality]),
    ]
    if margin.beta:
        shifted = combination([(Fraction(1), "h"), (margin.alpha / margin.beta, "")])
        exponent = _times(margin.beta, r"\tau")
        reason = (
            rf"For ${shifted}$ grows by a factor of at most $\exp({exponent})$ "
            rf"over a length $\tau$. With $v = {y}$, integrating that leaves $\varepsilon (\sinh v - v) \ge "
            r"S (\cosh v - 1 - v^2/2)$ to show, which holds term by term."
        )
        blocks.append(Continuation(reason))
    return blocks


def _by_columns(c: Certified, margin: Margin, mixtures: list[dict[str, str]] | None) -> list[Block]:
    total = largest_sum_of_risks(c.claim, mixtures)
    gain = _times(1 / squared_constant(c.claim, margin, mixtures), r"\varepsilon^2")

    def listed() -> list[Block]:
        sums = []
        for t, mixture in enumerate(mixtures or []):
            shares = combination((number(share), f"L_{{{c.column(int(s))}}}") for s, share in mixture.items())
            sums.append(rf"M_{{{c.column(t)}}} = {shares}")
        return [Continuation("Take"), display(sums)]

    mixed = [Continuation("Take the mean of the columns other than $t$.")]
    return [
        Continuation(
            r"So it falls by at least the integral in $(*)$, with $x = z_{t} - \bar{z} \ge 0$, $A = p \cdot L_{t}$ and "
            r"$B = p \cdot L_{s}$. Now $B \le p \cdot M_{t}$ for any mixture $M_{t}$ of the columns."
        ),
        *(mixed if mixtures is None else details(c.k, listed, "The certificate has one for each $t$.")),
        Continuation(
            rf"No entry of $L_{{t}} + M_{{t}}$ then exceeds $S = {numeral(total)}$. With the best $\delta$, and as "
            rf"$h(x) \ge h(0)$, the risk falls by at least ${gain}$."
        ),
    ]


def _by_pairs(c: Certified, margin: Margin) -> list[Block]:
    assert margin.largest is not None
    heaviest = max(map(max, c.claim.columns))
    scaling = rf"Divide both losses by ${numeral(heaviest)}$. " * (heaviest != 1)
    curvature = pairwise_curvature(c.claim, margin)
    of_pair = _times(2 * margin.largest, r"(m_{s} + m_{t}) \delta^2")
    of_own = _times(margin.largest, r"m_{y} \delta^2")
    of_cross = "at most $" + _times(margin.alpha / 2, r"\delta^2") + "$" if margin.alpha else "nothing"
    in_all = _times(curvature / 2, r"\delta^2")
    gain = _times(heaviest / squared_constant(c.claim, margin), r"\varepsilon^2")
    best = _times(2 * margin.slope_at_0 / curvature, r"\varepsilon")
    return [
        Continuation(
            rf"{scaling}Let $m_{{y}}$ be $p_{{y}}$ times the cost of a mistake under $y$, so that $\varepsilon = "
            r"m_{s} - m_{t}$ and $\sum_{y} m_{y} \le 1$. The two terms in $z_{t} - z_{s}$ fall by at least "
            rf"$2 \varepsilon h(0) \delta - {of_pair}$. For each other label $y$, its own loss adds at most "
            rf"${of_own}$. The terms of $\psi_{{s}}$ and $\psi_{{t}}$ in $z_{{y}}$ add {of_cross}, by $(*)$ with "
            rf"$S = 1$ and $h \ge 0$. So the risk falls by at least $2 \varepsilon h(0) \delta - {in_all}$, which is "
            rf"at least ${gain}$ for $\delta = {best}$."
        )
    ]


def _times(factor: Fraction, symbol: str) -> str:
    return combination([(factor, symbol)])
