"""Estimates of means of the labels, for a surrogate that is a sum of functions of one variable each.

The lines and softmaxes of a chart vary independently, and the risk is a sum with one part for each. So a minimising
sequence minimises each part, provided that all are bounded below. For a line, each label's part is to be a
nonnegative combination of two functions f and g. For a share, it is to be a nonnegative multiple of one function f.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from calgeom._kernel.affine import CONSTANT, Affine, combine, times
from calgeom._kernel.calculus.boxes import Box, Enough
from calgeom._kernel.calculus.ranges import End
from calgeom._kernel.calculus.rewriting import derivative, substitute
from calgeom._kernel.calculus.terms import ONE, Atom, Term, log
from calgeom._kernel.errors import present, require
from calgeom._kernel.expression import Surrogate
from calgeom._kernel.numbers import Json, index, vector
from calgeom._kernel.recovery.chart import SHARE, Chart
from calgeom._kernel.recovery.identities import NOT_A_COMBINATION, plane_coefficients, proportion
from calgeom._kernel.recovery.slopes import slope

Signs = Callable[[str, Term, Box, Enough], End]
"""Gives a proved lower bound for a term on a box. The string names the inequality."""

LabelsByPart = dict[Term, list[int]]

CROSS_ENTROPY = -log(SHARE.term)
NEGATIVE = "a label has a negative weight"


class Functions(NamedTuple):
    """What the losses are made of in one variable. A share has no g."""

    f: Term
    g: Term | None = None


@dataclass(frozen=True)
class Estimate:
    """Along each minimising sequence under p, (p·weights)·q tends to p·code, where 0 <= code <= weights.

    For a line q = g′/(g′ - f′). For a share, q is 1/|f′| over the sum of those in its softmax.
    """

    functions: Functions
    code: Affine
    weights: Affine
    """The largest is 1."""
    scale: Fraction
    """Label y's loss has scale·code[y] of f, and for a line, scale·(weights[y] - code[y]) of g."""
    term: Term
    """q itself if `is_normalised`. Otherwise it is q times a positive factor, the same throughout the softmax."""
    is_normalised: bool = True


def separated(psi: Surrogate, chart: Chart) -> dict[int, LabelsByPart]:
    """For each variable, the labels' parts. Each loss is finite everywhere, and is a constant plus its parts."""
    require(not psi.domain, "this proof is for unconstrained scores")
    found: dict[int, LabelsByPart] = {}
    for y, loss in enumerate(psi.outputs):
        for j, part in chart.by_variable(chart.parts(loss)).items():
            if j != CONSTANT:
                found.setdefault(j, {}).setdefault(part, []).append(y)
    return found


def estimates_of(chart: Chart, parts: dict[int, LabelsByPart], lines: Json) -> dict[int, Estimate]:
    """One for each variable that the losses use. `lines` says which labels have the parts f and g, and on
    which `line`, if not on its own.
    """
    found = {}
    for j, own in parts.items():
        if not chart.is_share(j):
            entry = lines[str(j)]
            found[j] = line_estimate(own, line_functions(parts[index(entry.get("line", j), 1 + max(parts))], entry))
    for shares in chart.large_softmaxes:
        if any(j in parts for j in shares):
            require(all(j in parts for j in shares), "no loss uses one of the shares")
            found |= share_estimates(chart, {j: parts[j] for j in shares})
    return found


def denominators(estimates: dict[int, Estimate]) -> set[Atom]:
    """What the estimates divide by. None of it vanishes, once the hypotheses for each line and share are shown."""
    found = set()
    for f, g in {estimate.functions for estimate in estimates.values()}:
        gap = -slope(f) if g is None else slope(g) - slope(f)
        found |= {a for a, exponent in gap.factored[1] if exponent > 0}
    return found


@lru_cache(maxsize=256)
def shared(x: Fraction) -> Fraction:
    """One object for equal numbers, which makes long vectors of them quick to compare."""
    return x


def line_functions(parts: LabelsByPart, entry: Json) -> tuple[Term, Term]:
    """The entry names two labels, and their weights. Their parts, over their weights, are f and g."""
    labels = [index(y, 1 + max(own[-1] for own in parts.values())) for y in entry["labels"]]
    named = [present(next((part for part, own in parts.items() if y in own), None), NOT_A_COMBINATION) for y in labels]
    f, g = (part.scaled(1 / weight) for part, weight in zip(named, vector(entry["weights"], 2), strict=True))
    return f, g


def line_estimate(parts: LabelsByPart, functions: tuple[Term, Term]) -> Estimate:
    f, g = functions
    mixtures = {part: plane_coefficients(part, f, g) for part in parts}
    require(min(map(min, mixtures.values())) >= 0, NEGATIVE)
    scale = max(a + b for a, b in mixtures.values())
    code: Affine = {}
    weights: Affine = {}
    for part, (a, b) in mixtures.items():
        weights |= dict.fromkeys(parts[part], shared((a + b) / scale))
        if a:
            code |= dict.fromkeys(parts[part], a / scale)
    return Estimate(Functions(f, g), code, weights, scale, line_term(f, g))


@lru_cache(maxsize=256)
def line_term(f: Term, g: Term) -> Term:
    return slope(g) / (slope(g) - slope(f))


def share_estimates(chart: Chart, parts: dict[int, LabelsByPart]) -> dict[int, Estimate]:
    """For the shares of one softmax. Each f is the first label's part, scaled so that its largest coefficient is ±1."""
    functions = {}
    codes: dict[int, Affine] = {}
    for j, own in parts.items():
        first = next(iter(own))
        functions[j] = first.scaled(Fraction(1) / max(abs(Fraction(c)) for c in first.coefficients.values()))
        codes[j] = {}
        for part, labels in own.items():
            multiple = present(proportion(part, functions[j]), NOT_A_COMBINATION)
            require(multiple > 0, NEGATIVE)
            codes[j] |= dict.fromkeys(labels, multiple)
    weights = combine((1, code) for code in codes.values())
    scale = max(weights.values())
    weights = times(1 / scale, weights)

    inverses = {j: ONE / -derivative(f, SHARE) for j, f in functions.items()}
    normaliser = chart.sum([substitute(h, {SHARE: chart.variables[j].term}) for j, h in inverses.items()]).rational
    found = {}
    for j, f in functions.items():
        term = inverses[j] / normaliser if normaliser else inverses[j]
        found[j] = Estimate(Functions(f), times(1 / scale, codes[j]), weights, scale, term, bool(normaliser))
    return found
