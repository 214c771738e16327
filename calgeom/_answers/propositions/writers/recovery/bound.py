"""A regret bound by Cauchy–Schwarz, Pinsker or Kearns–Saul, which a reader can check by hand.

These are the checker's short proofs, with variances that are short to write. The certificate's constant may be
smaller. Then a table of its lines follows, or if that would be long, a remark says where it comes from.
"""

from __future__ import annotations

from bisect import insort
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from math import inf
from typing import Any, NamedTuple

import numpy as np

from calgeom._answers.propositions.document import (
    Block,
    Continuation,
    Paragraph,
    ProvedBound,
    height,
)
from calgeom._answers.propositions.formulas import algebra
from calgeom._answers.propositions.formulas.algebra import Unwritable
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
    vector,
)
from calgeom._answers.propositions.pages import room
from calgeom._answers.propositions.writers.bounds.convex import lines_words
from calgeom._answers.propositions.writers.recovery.lines import checked_pairs, line_blocks
from calgeom._answers.propositions.writers.recovery.reading import Group, Reading
from calgeom._exact.affine import Affine
from calgeom._exact.lp import LinearProgram
from calgeom._kernel.affine import times
from calgeom._kernel.calculus.ranges import NONNEGATIVE, End
from calgeom._kernel.recovery.counting import squared_constant_of_count
from calgeom._kernel.recovery.estimates import CROSS_ENTROPY
from calgeom._kernel.regret import cauchy_schwarz, kearns_saul, pinsker
from calgeom._kernel.regret.bound import stated_square
from calgeom._kernel.regret.divergences import GRID, Bernoulli, Poisson, Quadratic, Tabulated
from calgeom._kernel.regret.pairs import Means, above_least
from calgeom._provers.common.symbolic import symbolic

_MOST_PAIRS = 1100
_MOST_FOR_LINES = 33  # predictions
_BEFORE_THE_BOUND = 20  # lines of a page
_LONGEST_RATIO = 40  # symbols
_LONGEST_SEARCHED = 70  # a search for an argument about a longer one takes seconds, and seldom succeeds
_LONGEST_DENOMINATOR = 10**4
_WORTHWHILE = Fraction(9, 10)  # a later proof is a longer one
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
_BY_ENCLOSURES = r"It encloses $f''/f'^2$ on short intervals, which gives an inequality like Pinsker's."


class Pair(NamedTuple):
    """Where the link predicts t and s is optimal, the target regret is at most Σ slopes_j·e_j."""

    t: int
    s: int
    slopes: Affine
    is_homogeneous: bool
    """Whether the conditions that give the slopes have no constants."""
    rows: Sequence[Affine] = ()
    """The conditions on the estimates that hold there, if other multiples of them may serve as the slopes."""


class _Proof(NamedTuple):
    """One of the short proofs."""

    of_pair: Callable[[Any, bool], Any]
    """Its c², from a pair's slopes and whether that is homogeneous."""
    ceiling: Callable[[Any], Any]
    """A c² for all the pairs of some scores."""
    blocks: Callable[[], list[Block]]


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
    if largest > _WORTHWHILE * known:  # the samples have found its peak
        text += f" At $z = {peak}$ it is about ${decimal(largest, 2)}$."
    return _above(known), [Continuation(text)]


def _worst_pair(reading: Reading, pairs: Sequence[Pair], cost: Callable[[Pair], Any]) -> tuple[Any, Pair]:
    """Only the worst pair matters, so better slopes are sought for each when it becomes the worst."""
    queue = sorted(pairs, key=cost)
    while queue[-1].rows and cost(queue[-1]) < inf:
        last = queue.pop()
        insort(queue, min([last._replace(rows=()), *_recombined(reading, last)], key=cost), key=cost)
    return cost(queue[-1]), queue[-1]


def _recombined(reading: Reading, pair: Pair) -> Iterator[Pair]:
    """With the combination of its conditions that exceeds the target regret by the least, and with the most even."""
    c = reading.c
    gap = -c.columns.advantage(pair.t, pair.s)
    limits = [reading.limit(row).dense(c.n) for row in pair.rows]
    slacks = [Affine.of([-limit[y] for limit in limits], -gap.terms.get(y, 0)) for y in range(c.n)]
    count = len(limits)
    largest = Affine.variable(count)
    ceilings = [largest - Affine.variable(i) for i in range(count)]
    program = LinearProgram(count + 1, [*slacks, *ceilings], nonnegative=range(count + 1))
    for objective in (Affine.sum(slacks), largest):
        if (solution := program.minimise(objective)).optimal:
            slopes = -Affine.combination(solution.point[:count], pair.rows)
            yield Pair(pair.t, pair.s, Affine(slopes.terms), not any(row.constant for row in pair.rows))


class _Symbols(NamedTuple):
    m: str
    w: str


def _opening(reading: Reading, words: str) -> tuple[_Symbols, Block]:
    m = "p" if reading.estimates_p else "m"
    w = "" if reading.is_unweighted else "W_{j}"
    return _Symbols(m, w), Paragraph(rf"\emph{{The bound.}} Let $e_{{j}} = {m}_{{j}} - {w} q_{{j}}$. {words}")


def _softmax_blocks(reading: Reading, means: Means, symbols: _Symbols) -> list[Block]:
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


def _cost_of_errors(means: Means, w: str) -> Block:
    values = series(list(dict.fromkeys(map(shown, means.variances.values()))))
    return Continuation(
        rf"So $q' \le V_{{j}} (g' - f')$ with $V_{{j}}$ equal to {values}{' in turn' * (' and ' in values)}. "
        rf"Integrating the risk's derivative from its minimiser shows that $z_{{j}}$ adds at least "
        rf"$e_{{j}}^2 / ({f'2 V_{{j}} {w}'.strip()})$ to the regret."
    )


def _by_cauchy_schwarz(reading: Reading, means: Means, reasons: list[Block], symbols: _Symbols) -> list[Block]:
    _, w = symbols
    blocks: list[Block] = []
    terms = []
    if means.variances:
        blocks += [*reasons, _cost_of_errors(means, w)]
        terms.append(rf"2 \sum_{{j}} \beta_{{j}}^2 V_{{j}} {w}")
    if means.softmaxes:
        scales = {means.of[softmax.entries[0]].scale for softmax in means.softmaxes}
        twice = "2 c" if len(scales) > 1 else shown(2 * min(scales))
        blocks += _softmax_blocks(reading, means, symbols)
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


def _by_pinsker(reading: Reading, means: Means, symbols: _Symbols, is_skewed: bool) -> list[Block]:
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
        blocks += _softmax_blocks(reading, means, symbols)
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


def _short_means(reading: Reading) -> tuple[Means, Means, list[Block]]:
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
        variance, blocks = _variance(group, checked.variances[group.variables[0]])
        reasons += blocks
        with_variances |= {j: own[j]._replace(divergence=Quadratic(variance * first.scale)) for j in group.variables}
    return replace(checked, of=own), replace(checked, of=with_variances), reasons


def bound_blocks(
    reading: Reading, pairs: Sequence[Pair] | None, words: str, scores: Sequence[Affine] = ()
) -> list[Block]:
    """Nothing is said if the certificate has no bound. The `scores` serve where there are too many pairs to list."""
    c = reading.c
    if c.document.get("regret_bound") is None:
        return []
    symbols, opening = _opening(reading, words)
    try:
        means, with_variances, reasons = _short_means(reading)
        if any(mean.divergence is None for mean in means.of.values()):
            return [ProvedBound(False, certificate=_BY_ENCLOSURES)]
        cauchy = _Proof(
            lambda slopes, _: cauchy_schwarz.squared_constant(with_variances, slopes),
            partial(cauchy_schwarz.squared_ceiling, with_variances),
            partial(_by_cauchy_schwarz, reading, with_variances, reasons, symbols),
        )
        proofs = [cauchy, *(_entropic(reading, means, symbols, is_skewed) for is_skewed in (False, True))]
        stated = stated_square(c.claim)
        (square, worst), proof = _factor(reading, cauchy, pairs, scores), cauchy
        for other in proofs[1:]:
            found = _factor(reading, other, pairs, scores)
            if found[0] < _WORTHWHILE * square or found[0] <= stated < square:
                (square, worst), proof = found, other
        if square > stated and "pairs" in c.claim.bound_proof:
            closed = _closed_forms(means, with_variances)
            for each in proofs:
                with suppress(Unwritable):
                    return [opening, *_sharpened(reading, each, closed, reasons, symbols)]
        blocks = proof.blocks()
    except Unwritable:
        return [ProvedBound(False)]

    where = " for all $t$ and $s$"
    if worst is not None:
        slopes = vector(worst.slopes.terms.get(j, Fraction(0)) for j in sorted(reading.estimates))
        where = (
            rf", which it reaches for $t = {c.column(worst.t)}$ and $s = {c.column(worst.s)}$, where $\beta = {slopes}$"
        )
    is_short = square.denominator <= _LONGEST_DENOMINATOR
    value = f"${numeral(square)}$" if is_short else f"about ${decimal(square)}$"
    closing = Continuation(f"That factor is at most {value}{where}.")
    return [opening, *blocks, closing, ProvedBound(True, square, lines_words(c))]


def _entropic(reading: Reading, means: Means, symbols: _Symbols, is_skewed: bool) -> _Proof:
    """By Pinsker's inequality, or by that of Kearns and Saul, which gains where the two ends of the slopes differ."""
    rescaled = means.in_own_units

    def of_pair(slopes: Any, is_homogeneous: bool) -> Any:
        if not is_homogeneous or (factor := pinsker.factor(rescaled, slopes)) == inf:
            return inf
        if not is_skewed:
            return pinsker.squared_constant(rescaled, slopes)
        entries = [0, *(b * rescaled.units[j] for j, b in slopes.items())]
        return 2 * factor * kearns_saul.of_two_values(-min(entries), max(entries))

    ceiling = partial((kearns_saul if is_skewed else pinsker).squared_ceiling, rescaled)
    return _Proof(of_pair, ceiling, partial(_by_pinsker, reading, means, symbols, is_skewed))


def _factor(
    reading: Reading, proof: _Proof, pairs: Sequence[Pair] | None, scores: Sequence[Affine]
) -> tuple[Any, Pair | None]:
    """The largest c² of any pair, and that pair if they are few."""
    if pairs and len(pairs) <= _MOST_PAIRS:
        return _worst_pair(reading, pairs, lambda pair: proof.of_pair(dict(pair.slopes.terms), pair.is_homogeneous))
    if not scores:
        raise Unwritable
    return proof.ceiling(above_least(list(map(symbolic, scores)))), None


def _closed_forms(means: Means, with_variances: Means) -> Means:
    """Any divergence but a relative entropy gives way to the square that the text has shown, perhaps on [0, 1]."""
    own = {}
    for j, mean in means.of.items():
        low, high = means.divergence(j).span
        if not isinstance(mean.divergence, Poisson | Bernoulli):
            variance = with_variances.divergence(j).largest
            is_clipped = low >= 0 and high <= 1
            mean = mean._replace(divergence=Tabulated([0, GRID], [variance]) if is_clipped else Quadratic(variance))
        own[j] = mean
    return replace(means, of=own)


def _sharpened(reading: Reading, proof: _Proof, means: Means, reasons: list[Block], symbols: _Symbols) -> list[Block]:
    """The short proof where it gives the certificate's constant, and lines for the other pairs."""
    c = reading.c
    square = stated_square(c.claim)
    if c.k > _MOST_FOR_LINES:
        raise Unwritable
    pairs = list(checked_pairs(reading))
    left = [pair for pair in pairs if proof.of_pair(times(-1, pair.slopes), pair.is_homogeneous) > square]
    images = ", up to permutations that preserve the means, $L$ and the link" * ("symmetries" in c.claim.bound_proof)
    if len(left) < len(pairs):
        exceptions = f"That factor is at most the square of the stated constant, except for the pairs below{images}."
        blocks = [*proof.blocks(), Continuation(exceptions)]
    else:  # only what each error costs is needed of the short proof
        blocks = _softmax_blocks(reading, means, symbols) if means.softmaxes else []
        if any(isinstance(mean.divergence, Quadratic | Tabulated) for mean in means.of.values()):
            blocks += [*reasons, _cost_of_errors(means, symbols.w)]
        blocks.append(Continuation(f"The tables below treat each pair in which $s$ can be better than $t${images}."))
    blocks += line_blocks(reading, means, left, *symbols)
    if not left or height(blocks) > room(c) - _BEFORE_THE_BOUND:
        raise Unwritable
    return [*blocks, ProvedBound(True, square)]


def count_bound_blocks(reading: Reading, functions: Sequence[Affine]) -> list[Block]:
    """For a link that counts these functions of the estimates, whose limits fall."""
    if reading.c.document.get("regret_bound") is None:
        return []
    symbols, opening = _opening(reading, "")
    try:
        _, means, reasons = _short_means(reading)
    except Unwritable:
        return [ProvedBound(False)]
    rows = list(map(symbolic, functions))
    square = squared_constant_of_count(reading.c.claim, means, rows, [symbolic(reading.limit(f)) for f in functions])
    of_one = max(cauchy_schwarz.squared_constant(means, dict(f.terms)) for f in functions)
    text = (
        rf"So if $f_{{j}} \le 0 \le p \cdot D_{{j}}$, then $(p \cdot D_{{j}})^2$ is at most ${shown(of_one)}$ times "
        r"what its variable adds. Let the link predict $t$, and let $s > t$ be optimal; $s < t$ is alike. The target "
        r"regret is $\sum_{t \le j < s} w_{j}\, p \cdot D_{j}$, where $L_{j} - L_{j + 1} = w_{j} D_{j}$. At least "
        r"$s - t$ of the first $s$ functions are not positive, and their $D$ are at least $D_{t}, \dots, D_{s - 1}$ in "
        r"turn. By the Cauchy--Schwarz inequality, the square of the target regret is thus at most "
        rf"${shown(of_one)} \sum_{{j}} w_{{j}}^2 = {shown(square)}$ times the surrogate regret."
    )
    return [opening, *reasons, _cost_of_errors(means, symbols.w), Continuation(text), ProvedBound(True, square)]
