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

from calgeom._answers.propositions.document import (
    Block,
    Continuation,
    Paragraph,
    ProvedBound,
    height,
)
from calgeom._answers.propositions.formulas.algebra import Unwritable
from calgeom._answers.propositions.inequalities.termwise import number as shown
from calgeom._answers.propositions.notation import (
    decimal,
    numeral,
    vector,
)
from calgeom._answers.propositions.pages import room
from calgeom._answers.propositions.writers.bounds.convex import lines_words
from calgeom._answers.propositions.writers.recovery.errors import (
    Symbols,
    by_cauchy_schwarz,
    by_pinsker,
    cost_of_errors,
    opening_of,
    short_means,
    softmax_blocks,
)
from calgeom._answers.propositions.writers.recovery.lines import checked_pairs, line_blocks
from calgeom._answers.propositions.writers.recovery.reading import Reading
from calgeom._exact.affine import Affine
from calgeom._exact.lp import LinearProgram
from calgeom._kernel.affine import times
from calgeom._kernel.recovery.counting import squared_constant_of_count
from calgeom._kernel.regret import cauchy_schwarz, kearns_saul, pinsker
from calgeom._kernel.regret.bound import stated_square
from calgeom._kernel.regret.divergences import GRID, Bernoulli, Poisson, Quadratic, Tabulated
from calgeom._kernel.regret.pairs import Means, above_least
from calgeom._provers.common.symbolic import symbolic

_MOST_PAIRS = 1100
_MOST_FOR_LINES = 33  # predictions
_BEFORE_THE_BOUND = 20  # lines of a page
_LONGEST_DENOMINATOR = 10**4
_WORTHWHILE = Fraction(9, 10)  # a later proof is a longer one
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


def bound_blocks(
    reading: Reading, pairs: Sequence[Pair] | None, words: str, scores: Sequence[Affine] = ()
) -> list[Block]:
    """Nothing is said if the certificate has no bound. The `scores` serve where there are too many pairs to list."""
    c = reading.c
    if c.document.get("regret_bound") is None:
        return []
    symbols, opening = opening_of(reading, words)
    try:
        means, with_variances, reasons = short_means(reading)
        if any(mean.divergence is None for mean in means.of.values()):
            return [ProvedBound(False, certificate=_BY_ENCLOSURES)]
        cauchy = _Proof(
            lambda slopes, _: cauchy_schwarz.squared_constant(with_variances, slopes),
            partial(cauchy_schwarz.squared_ceiling, with_variances),
            partial(by_cauchy_schwarz, reading, with_variances, reasons, symbols),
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
            for each in [*proofs, _either(cauchy, proofs[-1])]:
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


def _entropic(reading: Reading, means: Means, symbols: Symbols, is_skewed: bool) -> _Proof:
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
    return _Proof(of_pair, ceiling, partial(by_pinsker, reading, means, symbols, is_skewed))


def _either(first: _Proof, second: _Proof) -> _Proof:
    def blocks() -> list[Block]:
        said = first.blocks()
        new = [block for block in second.blocks() if block not in said]
        again = Paragraph("For a second factor, go back to what the errors add.")
        return [*said, again, *new, Continuation("For each pair, take the smaller.")]

    return _Proof(lambda *pair: min(first.of_pair(*pair), second.of_pair(*pair)), first.ceiling, blocks)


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


def _sharpened(reading: Reading, proof: _Proof, means: Means, reasons: list[Block], symbols: Symbols) -> list[Block]:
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
        blocks = softmax_blocks(reading, means, symbols) if means.softmaxes else []
        if any(isinstance(mean.divergence, Quadratic | Tabulated) for mean in means.of.values()):
            blocks += [*reasons, cost_of_errors(means, symbols.w)]
        blocks.append(Continuation(f"The tables below treat each pair in which $s$ can be better than $t${images}."))
    blocks += line_blocks(reading, means, left, *symbols)
    if not left or height(blocks) > room(c) - _BEFORE_THE_BOUND:
        raise Unwritable
    return [*blocks, ProvedBound(True, square)]


def count_bound_blocks(reading: Reading, functions: Sequence[Affine]) -> list[Block]:
    """For a link that counts these functions of the estimates, whose limits fall."""
    if reading.c.document.get("regret_bound") is None:
        return []
    symbols, opening = opening_of(reading, "")
    try:
        _, means, reasons = short_means(reading)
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
    return [opening, *reasons, cost_of_errors(means, symbols.w), Continuation(text), ProvedBound(True, square)]
