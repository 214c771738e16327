"""The certificate's own constant, by a table of lines below the regret.

It serves the pairs of a prediction and a better one for which the short proof gives too much. The lines are the
checker's (`_kernel/regret/tilts.py`), in as few digits as it still accepts.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from math import floor, inf, log10
from typing import NamedTuple

from calgeom._answers.propositions.certified import from_kernel
from calgeom._answers.propositions.document import Block, Continuation, Paragraph, Table
from calgeom._answers.propositions.formulas.algebra import Unwritable
from calgeom._answers.propositions.inequalities.termwise import decimal_below
from calgeom._answers.propositions.inequalities.termwise import number as shown
from calgeom._answers.propositions.notation import combination, listing, series, vector
from calgeom._answers.propositions.writers.recovery.reading import Reading, in_estimates
from calgeom._exact.numbers import ZERO
from calgeom._kernel.errors import Invalid
from calgeom._kernel.farkas import weighted
from calgeom._kernel.numbers import number
from calgeom._kernel.recovery.rules import pieces_in_estimates
from calgeom._kernel.regret.bound import stated_square
from calgeom._kernel.regret.divergences import UNIT_SPAN, Poisson, Quadratic, Tabulated
from calgeom._kernel.regret.pairs import Means, Pair, above_least, pairs_of_pieces, pairs_of_scores
from calgeom._kernel.regret.symmetry import Outline, read_relabelling, representatives
from calgeom._kernel.regret.tilts import line_offset, region_of, square_at
from calgeom._model.outcome import Json
from calgeom._provers.common.symbolic import symbolic

_MOST_LINES = 30
_MOST_DIGITS = 9


class Line(NamedTuple):
    """Regret >= slope·ε - offset, which is enough up to ε = end."""

    end: Fraction
    slope: Fraction
    offset: Fraction
    tilts: dict[str, Fraction]
    multipliers: dict[str, Fraction]


def checked_pairs(reading: Reading) -> Iterator[Pair]:
    """Those that the checker looks at, which leaves out the images of earlier ones."""
    claim = reading.c.claim
    means = reading.recovery.means(claim)
    outlines: list[Outline]
    if "scale" in reading.c.proof:
        columns = [t for t, _ in reading.link.largest]
        scores = above_least([symbolic(score * (1 / number(reading.c.proof["scale"]))) for score in reading.scores])
        outlines = [(t, [score]) for t, score in zip(columns, scores, strict=True)]
        pairs = pairs_of_scores(claim, columns, scores)
    else:
        pieces = pieces_in_estimates(claim, reading.link, reading.recovery, reading.c.proof)
        outlines = [(t, rows) for t, rows, _ in pieces]
        pairs = pairs_of_pieces(claim, means, pieces)
    relabellings = [read_relabelling(claim, means, outlines, each) for each in claim.bound_proof.get("symmetries", [])]
    return (pair for pair in representatives(pairs, relabellings) if pair.can_lose(claim))


def _in_digits(entries: Json, digits: int) -> dict[str, Fraction]:
    """The largest has this many significant digits, and the others as many places."""
    values = {key: number(x) for key, x in entries.items()}
    largest = max(map(abs, values.values()), default=0)
    places = digits - 1 - floor(log10(largest or 1))
    return {key: short for key, x in values.items() if (short := round(x, places))}


def _short_lines(reading: Reading, means: Means, pair: Pair, entries: Sequence[Json], square: Fraction) -> list[Line]:
    claim = reading.c.claim
    region = region_of(means, pair)
    sums = 2 * len(means.softmaxes)
    lines: list[Line] = []
    for entry in entries:
        if entry.keys() & {"split", "first"}:
            raise Unwritable
        is_local = not lines and entry.get("local") is not False
        end = number(entry["end"])
        own = {i: x for i, x in entry["rows"].items() if int(i) < len(pair.rows)}
        # The text needs none of the other rows. The last ones are the ends of the spans, which may differ here.
        of_sums = {i: number(x) for i, x in entry["rows"].items() if 0 <= int(i) - len(pair.rows) < sums}
        levels = [end] if is_local else [lines[-1].end if lines else Fraction(0), end]
        for digits in range(2, _MOST_DIGITS + 1):
            (slope,) = _in_digits({"": entry["slope"]}, digits).values()
            parts = {"tilts": _in_digits(entry["tilts"], digits), "rows": _in_digits(own, digits) | of_sums}
            prices = weighted({i: str(x) for i, x in parts["rows"].items()}, region.rows.__getitem__, len(region.rows))
            # An estimate that is unbounded has to drop out exactly.
            parts["tilts"] |= {str(j): -prices.get(j, ZERO) for j, span in region.spans.items() if span == (-inf, inf)}
            short = {field: {key: str(x) for key, x in part.items()} for field, part in parts.items()}
            try:
                offset = line_offset(claim, means, pair, region, entry | short | {"slope": str(slope)}, is_local)
            except Invalid:
                continue
            offset = -decimal_below(-offset, digits + 1)
            if all(square_at(level, slope * level - offset) <= square for level in levels):
                lines.append(Line(end, slope, offset, parts["tilts"], _in_digits(own, digits)))
                break
        else:
            raise Unwritable
    return lines


def _cost_words(means: Means, m: str, w: str) -> tuple[str, str]:
    """Why a tilt gives a lower bound with this K, and a bound on K(q, θμ)/θ²."""
    if len({(type(x.divergence), means.divergence(j).largest, x.scale) for j, x in means.of.items()}) > 1:
        raise Unwritable
    divergence = means.divergence(min(means.of))
    scale = means.of[min(means.of)].scale
    square = combination([(divergence.largest / scale / 2, r" \mu^2")])
    if isinstance(divergence, Quadratic):
        return rf"Let $K(q, \mu) = {square}$. Completing the square shows", ""
    if isinstance(divergence, Tabulated):
        cost = combination([(scale / divergence.largest / 2, "(x - q)^2")])
        return rf"Let $K(q, \mu)$ be the largest $\mu (x - q) - {cost}$ for $x$ in $[0, 1]$. This shows", f"${square}$"
    c = scale / divergence.steepest
    factor = combination([(c, " ")]).strip()
    x = combination([(1 / c, r"\mu")]) if c.numerator == 1 else rf"\mu/{shown(c) if c.denominator == 1 else f'({c})'}"
    if isinstance(divergence, Poisson):
        return (
            rf"Let $K(q, \mu) = {factor} q (e^{{{x}}} - 1 - {x})$. Since $x \ln(x/y) \ge k x + x - e^{{k}} y$ for "
            "every $k$, the relative entropy shows",
            rf"${combination([(1 / c / 2, 'q')])} \mu^2$ if $\mu < 0$",
        )
    size = x.replace(r"\mu", r"\lvert \mu \rvert")
    times = f"${factor} {w}$ times " if factor or w else ""
    return (
        rf"Let $K(q, \mu) = {factor} \ln(1 - q + q e^{{{x}}}) - \mu q$. As $q' = {combination([(1 / c, 'q')])} (1 - q) "
        rf"(g' - f')$, $z_{{j}}$ adds {times}the binary relative entropy of ${m}_{{j}}{f' / {w}' * bool(w)}$ with "
        "respect to $q_{j}$. Its conjugate shows",
        rf"${factor} q (1 - q) (e^{{{size}}} - 1 - {size})$",
    )


def _number(x: Fraction) -> str:
    """Exactly, since a tilt may have to cancel a multiplier."""
    return f"{Decimal(x.numerator) / x.denominator:f}" if 10**20 % x.denominator == 0 else shown(x)


def _pair_blocks(reading: Reading, means: Means, pair: Pair, lines: Sequence[Line]) -> list[Block]:
    c = reading.c
    region = region_of(means, pair)
    used = sorted({i for line in lines for i in line.multipliers}, key=int)
    functions = [in_estimates(from_kernel(region.rows[int(i)])) for i in used]
    conditions = series([f"c_{{{k}}} = {function}" for k, function in enumerate(functions, 1)])
    slopes = vector(-pair.slopes.get(j, Fraction(0)) for j in sorted(means.of))
    bounds = []
    for j, (low, high) in region.spans.items():
        least, most = means.divergence(j).span
        bounds += [rf"q_{{{j}}} \ge {shown(low)}"] if low > least else []
        bounds += [rf"q_{{{j}}} \le {shown(high)}"] if high < most else []
    part = f" on part {pair.area + 1} of $P$" if len(c.areas or ()) > 1 else ""
    facts = [rf"$\beta = {slopes}$", *[series(bounds)] * bool(bounds), *[conditions] * bool(used)]

    def entries(values: dict[str, Fraction], keys: Sequence[str]) -> str:
        texts = [_number(values.get(key, Fraction(0))) for key in keys]
        return texts[0] if len(texts) == 1 else listing(texts)

    rows = []
    for line in lines:
        cells = [*map(_number, line[:3]), entries(line.tilts, list(map(str, sorted(means.of))))]
        rows.append([f"${x}$" for x in [*cells, *([entries(line.multipliers, used)] if used else [])]])
    return [
        Paragraph(f"For $t = {c.column(pair.column)}$ and $s = {c.column(pair.rival)}${part}: {'; '.join(facts)}."),
        Table(["$h$", r"$\alpha$", r"$\gamma$", r"$\mu$", *[r"$\lambda$"] * bool(used)], rows),
    ]


def line_blocks(reading: Reading, means: Means, pairs: Sequence[Pair], m: str, w: str) -> list[Block]:
    """That the certificate's constant serves these pairs. Raises `Unwritable` if its lines do not show that briefly."""
    c = reading.c
    entries = c.claim.bound_proof.get("pairs", {})
    if means.rows or any(pair.name not in entries for pair in pairs):
        raise Unwritable
    if sum(len(entries[pair.name]) for pair in pairs) > _MOST_LINES:
        raise Unwritable
    cost, local = _cost_words(means, m, w)
    square = stated_square(c.claim)
    tables = [
        block
        for pair in pairs
        for block in _pair_blocks(reading, means, pair, _short_lines(reading, means, pair, entries[pair.name], square))
    ]
    worst = "each $q_{j}$ its worst value" + " in $[0, 1]$" * (means.divergence(min(means.of)).span == UNIT_SPAN)
    if means.softmaxes:
        worst = "$q$ its worst value " + ("in the simplex" if len(means.softmaxes) == 1 else "in each softmax")
    subtracted = r"$\sum_{i} \lambda_{i} c_{i}(q)$"
    if w:
        subtracted = r"$\sum_{i} \lambda_{i} W c_{i}(q)$, where $W$ is the weight of the estimates in $c_{i}$,"
    where = "each label" if c.areas is None else "each vertex of that part of $P$"
    first = rf"$K$ is replaced by {local}, so that it bounds $K(q, \theta \mu)/\theta^2$, and " if local else ""
    return [
        Paragraph(
            r"Write $\Delta$ for the surrogate regret, $\varepsilon$ for the target regret, and $C$ for the stated "
            rf"constant. {cost} that $\Delta \ge \sum_{{j}} (\mu_{{j}} e_{{j}} - {w} K(q_{{j}}, \mu_{{j}}))$ for any "
            rf"$\mu$. Where the link predicts $t$, the functions $c_{{i}}$ below are nonnegative. In each row, "
            rf"subtract {subtracted} and give {worst}, within any bounds shown. What is left is linear in $p$, and "
            rf"at {where} it is at least $\alpha \varepsilon - \gamma$. This line is above $\varepsilon^2/C^2$ at the "
            "row's $h$ and at the one before, or $0$, and so between them."
        ),
        Paragraph(
            rf"A first row with $\gamma > 0$ has to serve down to $\varepsilon = 0$. There {first}each $q_{{j}}$ is "
            r"charged the larger of $K(q_{j}, \mu_{j})$ and $K(q_{j}, \alpha \beta_{j})$. For $\theta = \varepsilon/h "
            r"\le 1$, take $\theta (1 - \theta) \alpha \beta + \theta^2 \mu$ for $\mu$, and $\theta^2 \lambda$ for "
            r"$\lambda$. As $K$ is convex in $\mu$, that gives $\Delta \ge \theta^2 (\alpha h - \gamma) \ge "
            r"\varepsilon^2/C^2$."
        ),
        *tables,
        Continuation(r"In each table, $\varepsilon$ cannot exceed the last $h$."),
    ]
