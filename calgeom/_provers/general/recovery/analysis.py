"""The estimates of p that a surrogate's minimisers give, with the proof that they converge."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from flint import ctx

from calgeom._exact.affine import Affine
from calgeom._exact.linalg import null_space, transpose
from calgeom._exact.numbers import ONE, ZERO
from calgeom._kernel.calculus.rewriting import Kink
from calgeom._kernel.calculus.terms import Atom, Term
from calgeom._kernel.errors import Invalid
from calgeom._kernel.expression import Surrogate, read_surrogate
from calgeom._kernel.recovery.chart import LINE, SHARE, Chart, variable_of
from calgeom._kernel.recovery.estimates import Estimate, Functions, LabelsByPart, estimates_of, separated
from calgeom._kernel.recovery.identities import plane_coefficients, proportion, rational_value
from calgeom._kernel.recovery.lines import line_end, require_end
from calgeom._kernel.recovery.rules import require_recovering, require_rising
from calgeom._kernel.recovery.slopes import slope
from calgeom._kernel.recovery.variances import bernoulli_factor, variance_term
from calgeom._model.certificate import Json, form_json, vector_json
from calgeom._model.question import Question
from calgeom._model.surrogate import definition
from calgeom._provers.general.inequalities import Recorder, Unproved
from calgeom._provers.general.recovery.charts import Coordinates, proposals
from calgeom._provers.general.recovery.evaluation import BITS, ball_value
from calgeom._support.budget import report, step

_FAR = 128
_EDGES = (1, 8, 64)  # from where on an end of a line is examined
_FAILURES = {
    "falling": "a loss is not shown to fall as its softmax value rises",
    "near 0": "a loss is not shown to be infinitely steep where its softmax value is 0",
    "near 1": "a loss is not shown to have a bounded slope where its softmax value is 1",
    "apart": "the slopes of a score's two losses are not shown to differ everywhere",
}


@dataclass
class Analysis:
    psi: Surrogate
    coordinates: Coordinates
    chart: Chart
    estimates: dict[int, Estimate]
    fields: Json
    """The chart and the lines, as a proof states them."""
    entries: dict[Functions, Json]
    """For each distinct function, the proof of its hypotheses."""

    def proof(self, kind: str) -> Json:
        return {"kind": kind, **self.fields, "functions": list(self.entries.values())}

    def require_rising(self, functions: Functions) -> None:
        """Adds to the proof that an estimate does not fall. Raises `Invalid` if that is not found."""
        recorder = Recorder()
        try:
            require_rising(functions, recorder)
        except Unproved:
            raise Invalid("an estimate is not shown to rise") from None
        self.entries[functions]["signs"] |= recorder.proofs


def analysis_of(question: Question) -> Analysis | str | None:
    """None if the surrogate does not separate. If it does but a hypothesis fails, which one."""
    memo = definition(question.psi).memo
    if "recovery" not in memo:
        report("separating the surrogate into functions of one variable")
        memo["recovery"] = _analyse(question)
    found: Analysis | str | None = memo["recovery"]
    return found


def _analyse(question: Question) -> Analysis | str | None:
    if question.form.domain:
        return None
    psi = read_surrogate(form_json(question.form))
    for coordinates in proposals(question.form):
        step()
        fields = {"chart": coordinates.json()}
        try:
            chart = Chart(psi, fields["chart"])
            parts = separated(psi, chart)
            fields["lines"], estimates = _with_common_functions(chart, parts) or _with_common_weights(chart, parts)
        except (Invalid, ArithmeticError):
            continue
        found = _with_entries(psi, coordinates, chart, estimates, fields)
        if isinstance(found, Analysis):
            return found
        # With unequal weights, the slopes of two squares cross, as do those of two smoothed logistic losses.
        return with_own_weights(Analysis(psi, coordinates, chart, estimates, fields, {}), must_be_plain=False) or found
    return None


def _with_entries(
    psi: Surrogate, coordinates: Coordinates, chart: Chart, estimates: dict[int, Estimate], fields: Json
) -> Analysis | str | None:
    try:
        distinct = dict.fromkeys(estimates[j].functions for j in sorted(estimates))
        entries = {functions: _entry(functions) for functions in distinct}
    except Unproved as failure:
        return _FAILURES.get(failure.name, "a score's estimate is not shown to reach 0 and 1")
    except Kink:
        return "a loss is not shown to be smooth, and at a kink several distributions may share a minimiser"
    except (Invalid, ArithmeticError):
        return None
    return Analysis(psi, coordinates, chart, estimates, fields, entries) if estimates else None


def with_own_weights(analysis: Analysis, must_be_plain: bool = True) -> Analysis | None:
    """The analysis in which each line's f and g are freed of their weights. Their variances may have to be plain.

    The estimates may then have different weights, so only links that look at one at a time follow them.
    """
    lines = {}
    for j, entry in analysis.fields["lines"].items():
        parts = zip(analysis.estimates[int(j)].functions, entry["weights"], strict=True)
        sizes = [Fraction(w) * _largest_coefficient(part) for part, w in parts if part is not None]
        lines[j] = entry | {"weights": vector_json(sizes)}
    estimates = estimates_of(analysis.chart, separated(analysis.psi, analysis.chart), lines)
    if must_be_plain and not all(has_plain_variance(estimate.functions) for estimate in estimates.values()):
        return None
    fields = analysis.fields | {"lines": lines}
    found = _with_entries(analysis.psi, analysis.coordinates, analysis.chart, estimates, fields)
    return found if isinstance(found, Analysis) else None


def _largest_coefficient(x: Term) -> Fraction:
    return max(abs(Fraction(c)) for c in x.coefficients.values())


@lru_cache(maxsize=256)
def has_plain_variance(functions: Functions) -> bool:
    """Whether the kernel knows its divergence in closed form, so that it needs no table. A share never needs one."""
    f, g = functions
    return g is None or rational_value(variance_term(f, g)) is not None or bernoulli_factor(f, g) is not None


def _extreme_labels(parts: LabelsByPart) -> tuple[int, int]:
    """Two labels of whose parts the others are nonnegative combinations. The first is better at large scores."""
    first = next(iter(parts))
    second = next((part for part in parts if proportion(part, first) is None), None)
    if second is None:
        raise Invalid("a score's part is the same for every label")
    points = {part: plane_coefficients(part, first, second) for part in parts}
    f = g = first
    for part, (a, b) in points.items():
        if a * points[f][1] > b * points[f][0]:
            f = part
        if a * points[g][1] < b * points[g][0]:
            g = part
    return (parts[g][0], parts[f][0]) if _estimate_falls(f, g) else (parts[f][0], parts[g][0])


@lru_cache(maxsize=256)
def _estimate_falls(f: Term, g: Term) -> bool:
    """Whether g′/(g′ - f′) is lower far to the right than far to the left."""
    variable = variable_of(f)
    ends = [_far_point(variable, side, _FAR) for side in (-1, 1)]
    f_left, f_right, g_left, g_right = (ball_value(slope(x), at) for x in (f, g) for at in ends)
    with ctx.workprec(BITS):
        return bool(g_left * f_right < g_right * f_left)


def _with_common_functions(chart: Chart, parts: dict[int, LabelsByPart]) -> tuple[Json, dict[int, Estimate]] | None:
    """Where costs mix f and g, only some lines have them unmixed. Argmax needs the others to borrow them."""
    own = {j: labels for j, labels in parts.items() if not chart.is_share(j)}
    if len({frozenset(labels) for labels in own.values()}) < 2:
        return None
    for j, labels in own.items():
        with suppress(Invalid):
            entry = {"labels": list(_extreme_labels(labels)), "weights": ["1", "1"], "line": j}
            lines = dict.fromkeys(map(str, own), entry)
            estimates = estimates_of(chart, parts, lines)
            is_usable = all(estimates[i].weights == estimates[j].weights for i in own)
            return (lines, estimates) if is_usable and not all(_reaches_both_ends(estimates[i]) for i in own) else None
    return None


def _reaches_both_ends(estimate: Estimate) -> bool:
    return {0, 1} <= {estimate.code.get(y, 0) / weight for y, weight in estimate.weights.items()}


def _with_common_weights(chart: Chart, parts: dict[int, LabelsByPart]) -> tuple[Json, dict[int, Estimate]]:
    """A line's f and g may each be rescaled. Do so to give as many estimates as possible the same weights."""
    extremes = {j: _extreme_labels(own) for j, own in parts.items() if not chart.is_share(j)}
    lines = {str(j): {"labels": list(labels), "weights": ["1", "1"]} for j, labels in extremes.items()}
    estimates = estimates_of(chart, parts, lines)
    if not estimates:
        return lines, estimates
    first, *others = estimates.values()
    if all(other.weights == first.weights for other in others):
        return lines, estimates

    def fitting(w: Affine) -> dict[int, tuple[Fraction, Fraction]]:
        found = {}
        for j, (high, low) in extremes.items():
            of_f, of_g = _spanning(estimates[j])
            a = w.terms.get(high, ZERO)
            b = w.terms.get(low, ZERO)
            if a > 0 and b > 0 and of_f * a + of_g * b == w:
                found[j] = a, b
        return found

    for j, weights in max(map(fitting, _likely_weights(estimates, list(extremes))), key=len).items():
        lines[str(j)]["weights"] = vector_json(weights)
    return lines, estimates_of(chart, parts, lines)


def _spanning(estimate: Estimate) -> tuple[Affine, Affine]:
    """How much of f, and how much of g, each label has."""
    code = Affine(estimate.code)
    return code * estimate.scale, (Affine(estimate.weights) - code) * estimate.scale


def _likely_weights(estimates: dict[int, Estimate], lines: list[int]) -> Iterator[Affine]:
    """A softmax's own, the first line's, and where the first line's plane meets those of the next two."""
    yield from {Affine(estimate.weights): None for j, estimate in estimates.items() if j not in lines[1:]}
    for other in lines[1:3]:
        spanning = [*_spanning(estimates[lines[0]]), *_spanning(estimates[other])]
        n = 1 + max(y for vector in spanning for y in vector.terms)
        for a, b, _, _ in null_space(transpose([vector.dense(n) for vector in spanning]), 4):
            yield (spanning[0] * abs(a) + spanning[1] * abs(b)).unit()


def _entry(functions: Functions) -> Json:
    """The proof of a function's hypotheses. Raises `Unproved`."""
    f, g = functions
    fall = -slope(f)
    if g is None:
        decay = decay_rate(fall, SHARE, -1)
        entry: Json = {"rate": str(-decay if decay and decay < 0 else ONE)}
    else:
        rise = slope(g)
        entry = {
            "left": _end("left", g, rise + fall, -1),
            "right": _end("right", f, rise + fall, 1),
        }
    recorder = Recorder()
    require_recovering(functions, entry, recorder)
    return entry | {"signs": recorder.proofs}


def _far_point(variable: Atom, side: int, distance: int) -> Fraction:
    """A point that is about this far out, in units of ln 2 on the line."""
    if variable is LINE:
        return side * distance * Fraction(math.log(2))
    return Fraction(1, 2**distance) if side < 0 else 1 - Fraction(1, 2**distance)


def decay_rate(x: Term, variable: Atom, side: int) -> Fraction | None:
    """The α for which x behaves like exp(-α·distance) at one end, give or take a power of the distance.

    None if x vanishes there.
    """
    with ctx.workprec(BITS):
        sizes = [abs(ball_value(x, _far_point(variable, side, k * _FAR))).log() for k in (1, 2, 4)]
        # The second difference cancels a power of the distance.
        rate = (2 * sizes[1] - sizes[0] - sizes[2]) / (_FAR * math.log(2))
    return Fraction(float(rate)).limit_denominator(200) if rate.is_finite() else None


def _end(name: str, loss: Term, gap: Term, side: int) -> Json:
    """Rates of decay for one end of a line, if some are proved; and otherwise the last that were tried."""
    variable = variable_of(loss)
    small = slope(loss) * -side
    speed = line_end(variable, side, ONE).speed
    beta = decay_rate(gap * speed, variable, side) or ZERO
    floor = max(beta, ZERO)
    alpha = decay_rate(small * speed, variable, side)
    if alpha is None:
        alpha = floor + 1
    options: list[Json] = [{}]
    if alpha > floor:  # leave room for a power of the distance in `small`, and then for one in `gap` too
        room = alpha - floor
        pairs = [(alpha - room / 2, beta), (alpha, beta), (alpha - room / 3, beta + room / 3)]
        options = [{"rates": vector_json(pair)} for pair in pairs]
    for edge in _EDGES:
        for option in [*options, {"convex": True}]:
            entry = {"beyond": str(edge), **option}
            try:
                require_end(name, loss, gap, side, entry, Recorder(effort=6))
            except (Unproved, Invalid):
                continue
            return entry
    return {"beyond": "1", **options[-1]}
