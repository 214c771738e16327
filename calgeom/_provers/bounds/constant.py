"""The constant c with target regret <= c·√(surrogate regret), for a link that follows estimated means.

It is the largest constant over the pairs of a prediction and a rival. Each pair has a first one, with a short proof. Up
to symmetry, the pairs with the largest are then sharpened, until the others' first constants will do.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from math import inf
from statistics import median
from typing import Any

import numpy as np

from calgeom._kernel.errors import Invalid
from calgeom._kernel.regret.bound import short_squares
from calgeom._kernel.regret.divergences import Tabulated
from calgeom._kernel.regret.kearns_saul import Gaps
from calgeom._kernel.regret.pairs import Means, Pair
from calgeom._kernel.regret.pinsker import FEW_MEANS
from calgeom._kernel.regret.symmetry import representatives
from calgeom._model.certificate import Json, target_of
from calgeom._provers.bounds.effort import Effort, TooLong
from calgeom._provers.bounds.lines import Search
from calgeom._provers.bounds.links import Following
from calgeom._provers.bounds.narrowing import Narrowing
from calgeom._provers.bounds.regret import Constant
from calgeom._provers.bounds.relabellings import relabellings
from calgeom._provers.bounds.relaxation import FloatMeans
from calgeom._provers.bounds.rounding import NoBound
from calgeom._support.budget import budget, polled, report, seconds_left
from calgeom._support.errors import UndecidedError

_LARGEST_TABLE = 100_000  # entries of the loss, or of the means' codes
_FEW_PAIRS = 12
# By what factor c² exceeds the largest ratio, up to so many pairs times labels and means. More room needs fewer lines.
_ROOMS = {250: 1.03, 6000: 1.08, inf: 1.15}
_MOST_ROOM_IN_TABLES = 1.08  # their cells, and their splits, have taken the rest
_WORTHWHILE = Fraction(94, 100)  # a c² that is not below this share of the first is not worth its longer proof
_TRIAL_PAIRS = 5  # after these, the constant so far says how many pairs will need lines
_WORK_TO_RANK = 120  # one pair with few slopes
_LEAST_WORK = 2500  # for the lines of one pair
_SMALL_GAP = 0.02
_AIMS = (0.85, 0.3)
_SAMPLE = (0, 0.1, 0.2, 0.4, 0.6, 0.9)  # places among the pairs that seem to need lines
_MANY_PAIRS = 40  # if more seem to need lines, their gaps are narrowed first

Ranking = list[tuple[Fraction, Pair]]
"""Pairs with a c² for each, the largest first."""


def _is_too_large(link: Following, means: Means) -> bool:
    loss = link.question.loss
    return max(loss.n_labels, loss.n_predictions) * max(loss.n_predictions, len(means.of)) > _LARGEST_TABLE


def _can_be_sharpened(link: Following, means: Means) -> bool:
    return not _is_too_large(link, means) and all(mean.divergence is not None for mean in means.of.values())


def _search(link: Following, means: Means) -> Search:
    target = target_of(link.question)
    return Search(target, FloatMeans(target.n, means), Effort(), min(_ROOMS.values()))


def _ranked(search: Search, pairs: Iterable[Pair], gaps: Gaps | None = None) -> Ranking:
    """By their first c². Long `gaps` give that alone, since the other proofs would be slower and seldom better."""
    columns = np.array(search.target.columns, dtype=object)
    ranks = np.array([np.unique(costs, return_inverse=True)[1] for costs in columns.T]).T  # quicker than fractions
    losing = [pair for pair in polled(pairs) if (ranks[pair.column] > ranks[pair.rival]).any()]
    entries = [b for pair in losing[:5] for b in pair.slopes.values()]
    if gaps is not None and len(entries) > 5 * FEW_MEANS:
        search.effort.spend(len(losing) * _WORK_TO_RANK)
        squares = [(gaps.squared_constant(pair), pair) for pair in losing]
        return sorted(squares, key=lambda entry: -entry[0])
    search.effort.spend(len(losing) * (_WORK_TO_RANK + sum(0.4 if isinstance(b, int) else 3 for b in entries)))
    squares = [(min(short_squares(search.means.exact, pair)), pair) for pair in polled(losing)]
    largest = max((own for own, _ in squares), default=None)

    rescaled = search.means.exact.in_own_units

    def rank(entry: tuple[Fraction, Pair]) -> tuple[Fraction, Any]:
        """Pinsker's constant sees only one label's weight. So ties go by the variance of the gap, which sees all."""
        own, pair = entry
        slopes = pair.slopes.items() if own == largest else ()
        return own, sum((b * rescaled.units[j]) ** 2 / rescaled.scales[j] for j, b in slopes if j in rescaled.units)

    return sorted(squares, key=rank, reverse=True)


def sharpest(link: Following, first: Constant, sampled: Means, sharp: Callable[[], Constant]) -> Constant:
    """The first constant, unless a sharp one is found. The `sampled` means only tell if one is worth seeking."""
    if not first.square or not _can_be_sharpened(link, sampled):
        return replace(first, is_too_large=_is_too_large(link, sampled))
    seconds = 0.8 * seconds_left()  # the rest is for the checker
    try:
        with budget(seconds if seconds < inf else None), np.errstate(all="ignore"):
            Effort().expect(link.question.loss.n_predictions**2 * _WORK_TO_RANK)
            search = _search(link, sampled)
            for _, pair in _ranked(search, islice(link.pairs(sampled), search.target.k if link.is_large else None))[:1]:
                if search.lines_for(pair).probe(_SMALL_GAP, first.square) >= _WORTHWHILE * first.square:
                    return replace(first, near_worst=list(search.worst.values()))
            found = sharp()
    except (NoBound, Invalid, OverflowError):
        return first
    except (TooLong, UndecidedError):
        return replace(first, is_cut_short=True)
    return found if found.square < first.square else replace(found, square=first.square, proof=first.proof)


def sharp_constant(link: Following, means: Means) -> Constant:
    if not _can_be_sharpened(link, means):
        return Constant(link.first_square(means), is_too_large=_is_too_large(link, means))
    report("sharpening the regret bound")
    search = _search(link, means)
    symmetries = relabellings(search.target, search.means, link.outlines)
    gaps = link.gaps(means)
    try:
        ranked = _ranked(search, representatives(link.pairs(means), [each for _, each in symmetries]), gaps)
    except TooLong:
        return Constant(link.first_square(means), is_cut_short=True)

    proofs: dict[str, tuple[str, Any]] = {}
    square = Fraction(0)
    is_cut_short = False
    try:
        with np.errstate(all="ignore"):
            for pair, field, entry in _sharpened(search, ranked, gaps):
                proofs[pair.name] = field, entry
                square = search.square
    except TooLong:
        is_cut_short = True
    except OverflowError:
        pass
    square = max(square, next((own for own, pair in ranked if pair.name not in proofs), square))
    proof: Json = {"pairs": {}, "narrowed": {}, "symmetries": [entry for entry, _ in symmetries]}
    for _, pair in ranked[: _count_above(ranked, square)]:
        field, entry = proofs[pair.name]
        if entry:
            proof[field][pair.name] = entry
    near_worst = sorted(search.worst.values(), key=lambda each: -each.ratio)[:4]
    return Constant(square, {name: part for name, part in proof.items() if part}, near_worst, is_cut_short)


def _count_above(ranked: Ranking, square: Fraction) -> int:
    return bisect_left(ranked, -square, key=lambda entry: -entry[0])


def _room(search: Search, count: int) -> float:
    """For so many pairs that seem to need lines."""
    means = search.means.exact.of.values()
    room = next(room for most, room in _ROOMS.items() if count * (search.target.n + len(means)) <= most)
    has_tables = any(isinstance(mean.divergence, Tabulated) for mean in means)
    return min(room, _MOST_ROOM_IN_TABLES) if has_tables else room


def _sharpened(search: Search, ranked: Ranking, gaps: Gaps | None) -> Iterator[tuple[Pair, str, Any]]:
    """Proofs for the pairs in turn, each with its field, until the rest need none or one gets none."""
    if not ranked:
        return
    attained = _attained(search, ranked)
    search.room = _room(search, _count_above(ranked, attained))
    search.square = attained * Fraction(search.room)
    worthwhile = ranked[0][0] * max(_WORTHWHILE, Fraction(search.room / max(_ROOMS.values())))
    if search.square >= worthwhile:
        return
    waiting = ranked[: _count_above(ranked, search.square)]
    firsts = {pair.name: own for own, pair in waiting}

    narrowing = None
    if gaps is not None and len(waiting) > _MANY_PAIRS:
        narrowing = Narrowing(gaps, search.effort)
        narrowed, waiting = narrowing.settle_most([pair for _, pair in waiting], search.square)
        yield from ((pair, "narrowed", entry) for pair, entry in narrowed)
        if waiting:  # the worst pairs are now known
            search.square = max(search.square, _attained(search, waiting) * Fraction(search.room))

    costs: list[float] = []
    search.effort.expect(_count_above(waiting, search.square) * _LEAST_WORK)
    for done, (_, pair) in enumerate(waiting):
        if search.square >= worthwhile:
            return
        if search.square >= firsts[pair.name]:
            continue
        if narrowing and isinstance(entry := narrowing.settle(pair, search.square), dict):
            yield pair, "narrowed", entry
            continue
        if len(costs) >= _TRIAL_PAIRS:  # give up as soon as the work is seen to be too much, and not once it is done
            search.effort.expect((_count_above(waiting, search.square) - done) * median(costs) / 2)
        report(f"sharpening the regret bound: pair {len(costs) + 1}")
        before = search.effort.spent
        if (lines := search.lines_for(pair).cover(min(firsts[pair.name], worthwhile))) is None:
            if search.square >= firsts[pair.name]:
                continue
            return
        yield pair, "pairs", lines
        costs.append(search.effort.spent - before)


def _attained(search: Search, ranked: Ranking) -> Fraction:
    """A large ratio to start from: the higher c² is, the fewer lines each pair needs."""
    first, top = ranked[0]
    # The gentlest slope that makes a gap worth its regret. If none does, the rival is never better on this area.
    ratio = next(filter(None, (search.lines_for(top).probe(_AIMS[0], first / 4**k) for k in range(12))), first / 100)
    for share in _SAMPLE:
        count = _count_above(ranked, ratio * Fraction(search.room))
        lines = search.lines_for(ranked[int(share * count)][1])
        for aim in _AIMS:
            ratio = max(ratio, lines.probe(aim, ratio))
        if count <= _FEW_PAIRS:
            break
    return ratio
