"""What the link does as the estimates converge."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from calgeom._answers.propositions.certified import Certified, from_kernel, read_vector
from calgeom._answers.propositions.document import (
    Block,
    Citation,
    Continuation,
    Display,
    Items,
    Paragraph,
    details,
)
from calgeom._answers.propositions.notation import (
    decimal,
    in_p,
    listing,
    numeral,
    punctuated,
    series,
    vector,
)
from calgeom._answers.propositions.optimality import target_risks
from calgeom._answers.propositions.smooth import ALIKE, confinement_text, up_to_symmetry
from calgeom._answers.propositions.writers.recovery.bound import Pair, bound_blocks, count_bound_blocks
from calgeom._answers.propositions.writers.recovery.estimates import function_blocks, limit_blocks, rising_blocks
from calgeom._answers.propositions.writers.recovery.reading import Reading, in_estimates
from calgeom._exact.affine import Affine
from calgeom._kernel.numbers import number
from calgeom._kernel.recovery.estimates import CROSS_ENTROPY
from calgeom._kernel.recovery.rules import pieces_in_estimates
from calgeom._model.outcome import Json
from calgeom._provers.general.recovery.evaluation import ball_value

_MOST_COMPARED = 33  # predictions


def _comparison(reading: Reading, entries: Sequence[Json], used: Sequence[Affine]) -> tuple[list[Block], str]:
    """Why the link can be read in the estimates: some blocks, and the start of a sentence."""
    if not any(entry["by"] == "order" for entry in entries):
        return [], "Written in these estimates, "
    variables = {j for function in used for j in function.terms}
    groups = [group for group in reading.groups if variables.intersection(group.variables)]
    lines = [group for group in groups if not group.is_share]
    blocks = rising_blocks(lines)
    if blocks:
        blocks.insert(0, Paragraph("The estimate rises with its variable:"))
    if len(variables) == 1 and lines:
        return blocks, "So a threshold on that variable is one on its estimate, and "
    if all(group.functions.f == CROSS_ENTROPY for group in groups if group.is_share):
        return (
            blocks,
            "So the $q_{j}$ are in the order of their scores, and " if lines else "Since $q$ is the softmax, ",
        )
    order = (
        "At a limit point the $q_{j}$ are in the order of the $z_{j}$: if a larger $z_{j}$ had a smaller weight, "
        "exchanging the two would lower the risk. So, in the limit, "
    )
    return blocks, order


def write_recovery(c: Certified) -> list[Block]:
    reading = Reading(c)
    rest = _by_expected_loss(reading) if "scale" in c.proof else _by_regions(reading)
    return [*function_blocks(reading), *limit_blocks(reading), *rest]


def _by_expected_loss(reading: Reading) -> list[Block]:
    """The link takes the largest of some scores that estimate the negated expected losses."""
    c = reading.c
    outcomes = [t for t, _ in reading.link.largest]
    scores = [score * (1 / number(c.proof["scale"])) for score in reading.scores]
    blocks, how = _comparison(reading, [c.proof["largest"]], scores)
    w = "" if reading.is_unweighted else "W "
    offset = reading.limit(scores[0], scores) + Affine.of(c.columns.vectors[outcomes[0]])
    constant = offset.terms.get(0, Fraction(0))
    common = numeral(constant) if offset == Affine.of([constant] * c.n) else in_p(offset)

    def listed() -> list[Block]:
        lines = [rf"\ell_{{{c.column(t)}}} = {in_estimates(f)}" for t, f in zip(outcomes, scores, strict=True)]
        return [Display(punctuated(lines))]

    costs = [Affine.of(c.columns.vectors[t]) for t in outcomes]
    if scores == list(map(Affine.variable, outcomes)):
        blocks.append(Paragraph(rf"{how}the link predicts a $t$ with the largest $\ell_{{t}} = q_{{t}}$."))
    elif scores == [-cost for cost in costs]:
        blocks.append(Paragraph(rf"{how}the link predicts a $t$ with the largest $\ell_{{t}} = -q \cdot L_{{t}}$."))
    else:
        blocks.append(Paragraph(rf"{how}the link predicts a $t$ with the largest $\ell_{{t}}$, where"))
        blocks += details(len(scores), listed, r"each $\ell_{t}$ is affine in $q$, as in the certificate.")
    shared = "" if reading.is_unweighted else "These estimates have one weight $W$. "
    limit = r"-p \cdot L_{t}" if common == "0" else rf"{common} - p \cdot L_{{t}}"
    blocks.append(
        Continuation(rf"{shared}Now ${w}\ell_{{t}} \to {limit}$, so the sequence ends with optimal predictions only.")
    )
    pairs = None
    if len(outcomes) <= _MOST_COMPARED:
        choices = list(zip(outcomes, scores, strict=True))
        leads = [(t, s, rival - own) for t, own in choices for s, rival in choices]
        pairs = [Pair(t, s, Affine(lead.terms), not lead.constant) for t, s, lead in leads]
    words = (
        r"If the link predicts $t$ and $s$ is optimal, then $\ell_{t} \ge \ell_{s}$. So the target regret is at most "
        r"$\beta \cdot e$, where $\beta$ holds the coefficients of $q$ in $\ell_{s} - \ell_{t}$."
    )
    return [*blocks, *bound_blocks(reading, pairs, words, scores)]


def _strongest(functions: Sequence[Affine]) -> list[Affine]:
    """Of those that differ by a constant, the least."""
    least: dict[Affine, Fraction] = {}
    for f in functions:
        unit = f * (1 / Affine(f.terms).scale)
        least[Affine(unit.terms)] = min(unit.constant, least.get(Affine(unit.terms), unit.constant))
    return [f + constant for f, constant in least.items()]


def _condition(f: Affine) -> str:
    """f >= 0, with no minus sign on the left."""
    left = Affine({j: x for j, x in f.terms.items() if x > 0})
    if left.terms:
        return rf"{in_estimates(left)} \ge {in_estimates(left - f)}"
    return rf"{in_estimates(f.constant - f)} \le {numeral(f.constant)}"


def _by_regions(reading: Reading) -> list[Block]:
    c = reading.c
    found = pieces_in_estimates(c.claim, reading.link, reading.recovery, c.proof)
    pieces = [(t, list(map(from_kernel, rows)), areas) for t, rows, areas in found]
    shown = up_to_symmetry(c, [(t, list(map(reading.limit, rows))) for t, rows, _ in pieces])

    def cases() -> list[Block]:
        items = []
        for t, rows, _ in map(pieces.__getitem__, shown):
            functions = list(dict.fromkeys(row for row in rows if row != Affine()))
            conditions = series(list(map(_condition, _strongest(functions)))) or "there is no condition"
            limits = confinement_text(c, t, list(map(reading.limit, functions)))
            items.append(f"Where it predicts ${c.column(t)}$: {conditions}. In the limit, {limits}.")
        return [Items(items), *[Continuation(ALIKE)] * (len(shown) < len(pieces))]

    entries = [cut for piece in c.proof.get("pieces", {}).values() for cut in piece["cuts"]] or [c.proof.get("largest")]
    blocks, how = _comparison(reading, [e for e in entries if e], [row for _, rows, _ in pieces for row in rows])
    blocks.append(Paragraph(f"{how}the link's regions are as follows."))
    blocks += details(len(shown), cases, "The certificate shows by duality that each is right in the limit.")
    blocks.append(Continuation("So the sequence ends with optimal predictions only."))

    pairs = None
    if not any("empty" in area for _, _, areas in pieces for area in areas):
        pairs = []
        for t, rows, areas in pieces:
            for s, weights in (each for area in areas for each in area["columns"].items()):
                total = Affine.sum(rows[int(i)] * -number(w) for i, w in weights.items() if int(i) < len(rows))
                is_homogeneous = not any(rows[int(i)].constant for i in weights if int(i) < len(rows))
                pairs.append(Pair(t, int(s), Affine(total.terms), is_homogeneous, rows if c.areas is None else ()))
    words = (
        r"If the link predicts $t$ and $s$ is optimal, then $p \cdot (L_{s} - L_{t})$ is at least a nonnegative "
        f"combination of the limits of that region's conditions{', on each convex part of $P$' * bool(c.areas)}. "
        r"So the target regret is at most $\beta \cdot e$, where $-\beta$ holds the coefficients of $q$ in that "
        "combination."
    )
    return [*blocks, *bound_blocks(reading, pairs, words)]


def write_recovery_count(c: Certified) -> list[Block]:
    reading = Reading(c)
    walls = zip(reading.link.count, c.proof["cuts"], strict=True)
    functions = [from_kernel(reading.recovery.row_in_estimates(wall, cut)) for wall, cut in walls]
    functions.sort(key=lambda f: -sum(reading.limit(f).terms.values()))
    limits = list(map(reading.limit, functions))

    def listed() -> list[Block]:
        lines = [
            rf"$f_{{{j}}} = {in_estimates(f)}$ has $D_{{{j}}} = {vector(limit.dense(c.n))}$."
            for j, (f, limit) in enumerate(zip(functions, limits, strict=True))
        ]
        return [Items(lines)]

    def steps() -> list[Block]:
        """Most often each step to the next column is a multiple of one limit."""
        gains = [c.columns.advantage(t + 1, t) for t in range(c.k - 1)]
        if [gain.unit() for gain in gains] != [limit.unit() for limit in limits]:
            return [Citation("The certificate shows by duality that $t$ is then optimal.")]
        return [
            Continuation(
                r"Each $L_{j} - L_{j + 1}$ is a positive multiple of $D_{j}$. So $p \cdot L_{j}$ does not rise up to "
                "$j = t$, and does not fall after it: $t$ is optimal."
            )
        ]

    blocks, how = _comparison(reading, c.proof["cuts"], functions)
    return [
        *function_blocks(reading),
        *limit_blocks(reading),
        *blocks,
        Paragraph(
            rf"{how}the link counts the positive ones among some functions $f_{{j}}$ of the estimates. Where "
            r"$p \cdot D_{j}$ is not $0$, $f_{j}$ ends with its sign."
        ),
        *details(len(limits), listed, "The certificate determines the $f_{j}$ and the vectors $D_{j}$."),
        Continuation(
            r"Entry by entry, $D_{j} \ge D_{j + 1}$. So if the link predicts $t$ infinitely often, then "
            r"$p \cdot D_{j} \ge 0$ for $j < t$, and $p \cdot D_{j} \le 0$ for $j \ge t$."
        ),
        *steps(),
        *count_bound_blocks(reading, functions),
    ]


def write_recovery_limit(c: Certified) -> list[Block]:
    reading = Reading(c)
    proof = c.proof
    p = read_vector(proof["p"])
    if "largest" in proof:
        values = [reading.limit(score, reading.scores)(p) for score in reading.scores]
        t, _ = reading.link.largest[values.index(max(values))]
        entries = [proof["largest"]]
        functions = reading.scores
        total = reading.weight(functions)(p) or 1
        scores = listing(map(in_estimates, functions)) if len(functions) <= _MOST_COMPARED else r"\ell"
        why = (
            f"the link takes the largest entry of ${scores}$. Under our $p$ that vector tends to "
            f"${vector(x / total for x in values)}$."
        )
    else:
        entries = proof["cuts"]
        if proof["region"] is None:
            t = int((c.link or {})["otherwise"])
            rows = [own[int(cut["row"])] for (_, own), cut in zip(reading.link.regions, entries, strict=True)]
        else:
            t, rows = reading.link.regions[int(proof["region"])]
        sign = -1 if proof["region"] is None else 1
        functions = [from_kernel(reading.recovery.row_in_estimates(*pair)) for pair in zip(rows, entries, strict=True)]
        conditions = ", ".join(f"${in_estimates(f * sign)} > 0$" for f in functions)
        limits = ", ".join(f"${in_p(reading.limit(f * sign))}$" for f in functions)
        why = (
            f"the link predicts ${c.column(t)}$ wherever {conditions}. Up to positive factors the left sides tend to "
            f"{limits}, and under our $p$ each of those is positive."
        )
    blocks, how = _comparison(reading, entries, functions)
    return [
        *function_blocks(reading),
        *limit_blocks(reading),
        Paragraph(f"Take $p = {vector(p)}$. {target_risks(c, p, 'p')}"),
        *blocks,
        Continuation(how + why),
        Continuation(f"So every such sequence ends where the link predicts ${c.column(t)}$, which is not optimal."),
    ]


def write_recovery_point(c: Certified) -> list[Block]:
    reading = Reading(c)
    shares = read_vector(c.proof["shares"])
    weights = [0.0] * c.n
    for estimate in reading.estimates.values():
        ((y, a),) = estimate.code.items()
        weights[y] = float(ball_value(estimate.term, shares[y])) / a
    p = [weight / sum(weights) for weight in weights]
    t = int(c.proof["prediction"])
    s = int(c.proof["better"])
    risks = [decimal(sum(x * cost for x, cost in zip(p, c.columns.vectors[each], strict=True))) for each in (t, s)]

    return [
        *function_blocks(reading, needs_ends=False),
        Paragraph(
            f"Take scores at which the labels' softmax values are ${vector(shares)}$, and let each $p_{{y}}$ be "
            r"inversely proportional to the slope of $\psi_{y}$ in its own value there. The risk is convex in $z$, and "
            rf"has the same slope in each $z_{{j}}$, so these scores minimise it. Now "
            rf"$p \approx {listing(map(decimal, p))}$. The link predicts ${c.column(t)}$, whose target risk is about "
            f"${risks[0]}$, while that of ${c.column(s)}$ is about ${risks[1]}$."
        ),
    ]
