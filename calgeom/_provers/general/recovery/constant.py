"""The regret constant of a separable surrogate: a first one with a short proof, and a sharp one."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial

from calgeom._kernel.errors import Invalid
from calgeom._kernel.recovery.estimates import CROSS_ENTROPY, Functions
from calgeom._kernel.recovery.variances import estimated_means
from calgeom._kernel.regret.pairs import Means
from calgeom._model.certificate import Json
from calgeom._model.question import Question
from calgeom._provers.bounds.constant import sharp_constant, sharpest
from calgeom._provers.bounds.links import Following
from calgeom._provers.bounds.regret import Constant
from calgeom._provers.bounds.rounding import NoBound
from calgeom._provers.general.recovery.analysis import Analysis, has_plain_variance
from calgeom._provers.general.recovery.variance_functions import (
    cells,
    proved_variance,
    sampled_divergence,
    scores_for,
    steepest_entry,
)

_MANY_PREDICTIONS = 8  # from here on, it is worth seeking the hypothesis with which most pairs need no lines


def has_short_proof(analysis: Analysis) -> bool:
    """Whether each softmax is a cross-entropy, and each line's largest variance is proved. That joins its entry."""
    for (f, g), entry in analysis.entries.items():
        if g is None:
            if f != CROSS_ENTROPY:
                return False
            continue
        if "variance" not in entry:
            entry["variance"] = proved_variance(f, g, entry["signs"])
        if entry["variance"] is None:
            return False
    return True


def first_constant(analysis: Analysis, link: Following) -> Constant:
    """For a surrogate that `has_short_proof`."""
    return Constant(link.first_square(_means(analysis, analysis.entries)))


def best_constant(analysis: Analysis, link: Following) -> Constant:
    sharp = partial(_sharp, analysis, link)
    if has_short_proof(analysis):
        found = sharpest(link, first_constant(analysis, link), _sampled_means(analysis), sharp)
    else:
        found = sharp()
    return replace(
        found, near_worst=[each._replace(u=scores_for(analysis, each.estimates)) for each in found.near_worst]
    )


def _means(analysis: Analysis, entries: dict[Functions, Json]) -> Means:
    return estimated_means(analysis.chart, analysis.estimates, entries)


def _needs_cells(functions: Functions, entry: Json) -> bool:
    return entry.get("variance") is None or not has_plain_variance(functions)


def _sampled_means(analysis: Analysis) -> Means:
    means = _means(analysis, analysis.entries)
    tables = {
        Functions(f, g): sampled_divergence(f, g)
        for (f, g), entry in analysis.entries.items()
        if g is not None and _needs_cells(Functions(f, g), entry)
    }
    own = {j: tables.get(estimate.functions) for j, estimate in analysis.estimates.items()}
    return replace(means, of={j: mean._replace(divergence=own[j] or mean.divergence) for j, mean in means.of.items()})


def constant_from_means(analysis: Analysis, question: Question, square: Callable[[Means], Fraction]) -> Constant:
    """For a bound that needs only the largest variances."""
    entries = analysis.entries if has_short_proof(analysis) else _entries_with_cells(analysis, question)
    return Constant(square(_means(analysis, entries)), {"functions": list(entries.values())})


def _sharp(analysis: Analysis, link: Following) -> Constant:
    entries = _entries_with_cells(analysis, link.question)
    found = sharp_constant(link, _means(analysis, entries))
    return replace(found, proof=found.proof | {"functions": list(entries.values())})


def _entries_with_cells(analysis: Analysis, question: Question) -> dict[Functions, Json]:
    entries: dict[Functions, Json] = {}
    for functions, entry in analysis.entries.items():
        f, g = functions
        if g is None and f != CROSS_ENTROPY:
            try:
                analysis.require_rising(functions)
            except Invalid:
                raise NoBound("a loss is not shown to be convex in its softmax value") from None
        entries[functions] = {name: entry[name] for name in ("variance", "signs") if entry.get(name) is not None}
        if g is not None and _needs_cells(functions, entry):
            entries[functions] |= cells(f, g, _least_mean(analysis, question))
            if question.loss.n_predictions >= _MANY_PREDICTIONS:
                entries[functions] |= steepest_entry(f, g, entry["signs"])
    return entries


def _least_mean(analysis: Analysis, question: Question) -> float:
    """A power of 10 that is about as small as any mean at which the best prediction changes."""
    costs = [cost for column in question.columns.shifted for cost in column if cost]
    ratio = min(costs) / max(costs) / question.loss.n_labels if costs else 1
    lightest = min(min(estimate.weights.values()) for estimate in analysis.estimates.values())  # the heaviest is 1
    return 10.0 ** math.floor(math.log10(max(min(ratio * float(lightest), 0.1), 1e-9)))
