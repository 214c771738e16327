"""What the errors in the estimates add to the surrogate regret, and the words of the short proofs that follow."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from calgeom._answers.propositions.document import (
    Block,
    Continuation,
    Paragraph,
)
from calgeom._answers.propositions.formulas import algebra
from calgeom._answers.propositions.formulas.typesetting import latex
from calgeom._answers.propositions.inequalities.blocks import reasoned
from calgeom._answers.propositions.inequalities.reasons import argument
from calgeom._answers.propositions.inequalities.rewriting import plainest
from calgeom._answers.propositions.inequalities.samples import samples
from calgeom._answers.propositions.inequalities.termwise import number as shown
from calgeom._answers.propositions.inequalities.termwise import rounded
from calgeom._answers.propositions.notation import (
    decimal,
    numeral,
    series,
)
from calgeom._answers.propositions.writers.recovery.reading import Group, Reading
from calgeom._kernel.calculus.ranges import NONNEGATIVE, End
from calgeom._kernel.recovery.estimates import CROSS_ENTROPY
from calgeom._kernel.regret.divergences import Quadratic, Tabulated
from calgeom._kernel.regret.pairs import Means

_NEAR = 0.9  # a sample with this share of a function's bound is at its peak
_LONGEST_RATIO = 40  # symbols
_LONGEST_SEARCHED = 70  # a search for an argument about a longer one takes seconds, and seldom succeeds
_PINSKER = (
    r"By Pinsker's inequality, its square is thus at most $M r^2/(2 \kappa)$ times the surrogate regret, where $r$ is "
    r"the range of $0$ and the $\beta_{j} k_{j}$."
)
_KEARNS_SAUL = (
    r"Let $-x$ and $y$ be the least and the largest of $0$ and the $\beta_{j} k_{j}$. By the inequality of Kearns and "
    r"Saul, a variable $X$ in $[-x, y]$ whose mean is at most $0$ has $\ln \mathrm{E}\, e^{\lambda X} \le \lambda^2 "
    r"v/4$ for $\lambda \ge 0$. Here $v = (y^2 - x^2)/\ln(y/x)$ if $x < y$, and $v = 2 x y$ otherwise. By duality, the "
    r"square of the target regret is thus at most $M v/\kappa$ times the surrogate regret."
)


def _above(x: Fraction) -> Fraction:
    return Fraction(-rounded(End(-x)).value)


def _variance(group: Group, known: Fraction) -> tuple[Fraction, list[Block]]:
    """A V with q′ <= V·(g′ - f′), and why it will do. The checker has shown that the known one will."""
    ratio = plainest(group.slope(group.q) / group.gap, group.region)
    if ratio.rational is not None:
        return ratio.rational, [Continuation(f"Here $q'/(g' - f') = {latex(ratio)}$.")]
    at = samples(group.region)
    largest = np.nanmax(at(ratio))
    candidates = []
    if 0 < largest < 1e6 and ratio.size <= _LONGEST_SEARCHED:
        candidates = [Fraction(largest).limit_denominator(24), _above(Fraction(1.05 * largest))]
    for candidate in candidates:
        slack = algebra.numeral(candidate) - ratio
        if found := argument(slack, group.region, NONNEGATIVE, 2 if ratio.size <= _LONGEST_RATIO else 1):
            name = f"{numeral(candidate)} - q'/(g' - f')"
            if found.equals is None and not found.parts:
                name += f" = {latex(slack)}"
            return candidate, reasoned(name, slack, group.region, NONNEGATIVE, found=found)
    formula = f" = {latex(ratio)}" if ratio.size <= _LONGEST_RATIO else ""
    peak = decimal(at(group.z.formula).flat[np.nanargmax(at(ratio))], 2)
    text = f"The function $q'/(g' - f'){formula}$ of one variable is at most ${shown(_above(known))}$, by its graph."
    if largest > _NEAR * known:
        text += f" At $z = {peak}$ it is about ${decimal(largest, 2)}$."
    return _above(known), [Continuation(text)]


class Symbols(NamedTuple):
    m: str
    w: str


def opening_of(reading: Reading, words: str) -> tuple[Symbols, Block]:
    m = "p" if reading.estimates_p else "m"
    w = "" if reading.is_unweighted else "W_{j}"
    return Symbols(m, w), Paragraph(rf"\emph{{The bound.}} Let $e_{{j}} = {m}_{{j}} - {w} q_{{j}}$. {words}")


def softmax_blocks(reading: Reading, means: Means, symbols: Symbols) -> list[Block]:
    """That the softmaxes add a multiple c_j of a relative entropy."""
    m, w = symbols
    shares = [group for group in reading.groups if group.is_share]
    scales = {means.of[j].scale for group in shares for j in group.variables}
    factor = ("" if min(scales) == 1 else shown(min(scales))) if len(scales) == 1 else "c"
    share = f"${factor} {w}$ times " if factor or w else ""
    entropy = f"{share}the relative entropy of ${m}{f' / {w}' * bool(w)}$ with respect to $q$"
    if all(group.functions.f == CROSS_ENTROPY for group in shares):
        return [Continuation(f"The softmax adds {entropy}" + r", if $f = -c \ln z$" * (len(scales) > 1) + ".")]
    growths = [latex(group.slope(plainest(-algebra.ONE / group.slope(group.f), group.region))) for group in shares]
    most = shown(1 / min(scales)) if len(scales) == 1 else "1/c"
    return [
        Continuation(
            rf"For the softmax, let $h = 1/\lvert f' \rvert$. Then $h'$ is {series(growths, 'or')}, which is at most "
            rf"${most}$. A minimiser $z^*$ has ${m}_{{j}} = \nu h(z^*_{{j}})$ for some $\nu$, and the regret is the "
            r"sum of the integrals of $\nu (h(z^*_{j}) - h)/h$ from $z_{j}$ to $z^*_{j}$. Taking $h$ as the variable "
            f"shows that it is at least {entropy}."
        )
    ]


def cost_of_errors(means: Means, w: str) -> Block:
    values = series(list(dict.fromkeys(map(shown, means.variances.values()))))
    return Continuation(
        rf"So $q' \le V_{{j}} (g' - f')$ with $V_{{j}}$ equal to {values}{' in turn' * (' and ' in values)}. "
        rf"Integrating the risk's derivative from its minimiser shows that $z_{{j}}$ adds at least "
        rf"$e_{{j}}^2 / ({f'2 V_{{j}} {w}'.strip()})$ to the regret."
    )


def by_cauchy_schwarz(reading: Reading, means: Means, reasons: list[Block], symbols: Symbols) -> list[Block]:
    _, w = symbols
    blocks: list[Block] = []
    terms = []
    if means.variances:
        blocks += [*reasons, cost_of_errors(means, w)]
        terms.append(rf"2 \sum_{{j}} \beta_{{j}}^2 V_{{j}} {w}")
    if means.softmaxes:
        scales = {means.of[softmax.entries[0]].scale for softmax in means.softmaxes}
        twice = "2 c" if len(scales) > 1 else shown(2 * min(scales))
        blocks += softmax_blocks(reading, means, symbols)
        blocks.append(
            Continuation(
                rf"By Pinsker's inequality that is at least ${twice * (twice != '1')} (\beta \cdot e / r)^2"
                f"{f' / {w}' * bool(w)}$, "
                r"where $r$ is the largest $\beta_{j}$ of the softmax less the least."
            )
        )
        terms.append(f"{w} r^2" + ("" if twice == "1" else f" / {twice}" if twice.isdigit() else f" / ({twice})"))
    several = ", summed over the softmaxes," * (len(means.softmaxes) > 1)
    how = ", by the Cauchy--Schwarz inequality," * bool(means.variances or several)
    text = (
        f"So{how} the square of the target regret is at most ${' + '.join(terms)}${several} times the surrogate regret."
    )
    return [*blocks, Continuation(text)]


def by_pinsker(reading: Reading, means: Means, symbols: Symbols, is_skewed: bool) -> list[Block]:
    m, w = symbols
    blocks: list[Block] = []
    if means.variances:
        factors = series(list(dict.fromkeys(shown(means.of[j].scale / means.divergence(j).steepest) for j in means.of)))
        text = (
            rf"Here $q' = q (1 - q) (g' - f')/c_{{j}}$, with $c_{{j}}$ equal to {factors}. Drop the factor $1 - q$, "
            "and integrate the risk's derivative from its minimiser."
        )
        blocks.append(Continuation(text))
    if means.softmaxes:
        blocks += softmax_blocks(reading, means, symbols)
    scales = {mean.scale / means.divergence(j).steepest for j, mean in means.of.items()}
    factor = "c_{j}" if len(scales) > 1 or means.variances else shown(min(scales)) * (scales != {1})
    text = (
        rf"So the regret is at least $\sum_{{j}} {factor} \Phi({m}_{{j}}, n_{{j}})$, where $n_{{j}} = {w} q_{{j}}$ and "
        r"$\Phi(x, y) = x \ln(x/y) - x + y \ge 0$. Keep only the $j$ with $\beta_{j} \ne 0$. Let $k_{j}$ be the "
        rf"largest coefficient of ${m}_{{j}}$ in $p$, and $\kappa$ the least ${factor} k_{{j}}$. As $\Phi$ is "
        rf"homogeneous, the sum is at least $\kappa \sum_{{j}} \Phi({m}_{{j}}/k_{{j}}, n_{{j}}/k_{{j}})$. That is at "
        r"least $\kappa M$ times the relative entropy of these two vectors once they are normalised, where "
        rf"$M = \sum_{{j}} {m}_{{j}}/k_{{j}}$. The link's conditions have no constant terms, so $\beta \cdot n \le 0$ "
        rf"and the target regret is at most $\beta \cdot {m}$."
    )
    return [*blocks, Continuation(f"{text} {_KEARNS_SAUL if is_skewed else _PINSKER}")]


def short_means(reading: Reading) -> tuple[Means, Means, list[Block]]:
    """The checker's means with scales that are short to write; the same with short variances; and why those do."""
    checked = reading.recovery.means(reading.c.claim)
    own = dict(checked.of)
    with_variances = dict(own)
    reasons: list[Block] = []
    for group in reading.groups:
        first = checked.of[group.variables[0]]
        if group.is_share:
            scale = group.scale if first.scale == group.scale else 1 / _above(1 / first.scale)
            own |= {j: own[j]._replace(scale=scale) for j in group.variables}
            with_variances |= {j: own[j] for j in group.variables}
            continue
        if isinstance(table := first.divergence, Tabulated):  # the text shows only its largest value
            flat = Tabulated([table.marks[0], table.marks[-1]], [table.largest])
            own |= {j: own[j]._replace(divergence=flat) for j in group.variables}
        variance, blocks = _variance(group, checked.variances[group.variables[0]])
        reasons += blocks
        with_variances |= {j: own[j]._replace(divergence=Quadratic(variance * first.scale)) for j in group.variables}
    return replace(checked, of=own), replace(checked, of=with_variances), reasons
