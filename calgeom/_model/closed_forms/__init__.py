"""The shortest formula for a link. Each is an identity between links, and says nothing about calibration.

gains       a link that takes the largest of some linear functions of a few shares, such as the softmax
order       the largest share, Chow's rule, the few largest, and rankings
thresholds  a threshold on each share
sequence    quantiles, running sums, and thresholds on one statistic
shares      the least expected loss, or a list of costs
mixtures    the links that compare ψ(u) with its values at minimisers
regions     any other link, as a list

On a tie, a formula allows what calling the link gives, and nothing that the link does not allow.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import combinations, product

from calgeom._exact.affine import Affine
from calgeom._expression.printing.linear import latex_sum
from calgeom._geometry.cover import Region
from calgeom._model.closed_forms.gains import SOFTMAX, definitions_of, gains_of
from calgeom._model.closed_forms.order import by_lead
from calgeom._model.closed_forms.regions import FEW, listed, regions_of, scores_behind
from calgeom._model.closed_forms.shares import by_loss, by_rule, listed_costs
from calgeom._model.closed_forms.thresholds import by_confident_signs, by_orthants
from calgeom._model.formula import ARGMAX, ARGMIN, Case, Formula, Notation, shortest


def largest_formula(notation: Notation, scores: Sequence[Affine], outcomes: Sequence[int]) -> Formula:
    """The link that predicts `outcomes[j]` where `scores[j]` is the largest."""
    if len(set(outcomes)) == 1:
        return Formula([Case(notation.column(outcomes[0]))])
    notation, scores = _flattened(notation, scores)
    gains = gains_of(notation, scores, outcomes)
    if (formula := by_rule(gains)) is not None:
        return formula
    is_planar = not notation.nodes and notation.dim <= 2
    if len(scores) == 2 or (len(scores) <= FEW and (is_planar or _is_one_score(notation, scores))):
        return listed(notation, regions_of(scores, outcomes), None)
    if gains.shares is SOFTMAX:
        return by_loss(gains) or listed_costs(gains)
    spelled = _by_listed_scores(notation, scores, outcomes)
    if notation.is_flat:  # scores that are affine in u say more than estimates that are no shorter
        return min(filter(None, [by_loss(gains), spelled]), key=lambda formula: len(formula.text()))
    return by_loss(gains) or shortest([spelled, listed_costs(gains)])


def regions_formula(notation: Notation, regions: Sequence[tuple[int, Region]], otherwise: int | None) -> Formula:
    """The link with these regions."""
    if otherwise is None and len(regions) > 2 and (scores := scores_behind(regions)) is not None:
        return largest_formula(notation, scores, [t for t, _ in regions])
    return (
        by_orthants(notation, regions)
        or by_confident_signs(notation, regions, otherwise)
        or by_lead(notation, regions, otherwise)
        or listed(notation, regions, otherwise)
    )


def product_formula(
    notation: Notation,
    parts: Sequence[Formula],
    places: Sequence[Sequence[int]],
    column_of: Mapping[tuple[int, ...], int],
) -> Formula:
    """Each part is a link for the scores at its places. They choose the column together."""
    bases = [1 + max(options) for options in zip(*column_of, strict=True)]
    place = latex_sum((Fraction(math.prod(bases[i + 1 :])), f"t_{{{i}}}") for i in range(len(parts)))
    column, table = notation.looked_up("i", [column_of[choice] for choice in product(*map(range, bases))])
    case, index = (Case(place), []) if column == "i" else (Case(column), [f"i = {place}"])
    if all(len(own) == 1 and not part.definitions for part, own in zip(parts, places, strict=True)):
        texts = [_in_one_line(part.renamed("u_{0}", f"u_{{{i}}}")) for part, (i,) in zip(parts, places, strict=True)]
        return Formula([case], [*index, *definitions_of("t", texts), *table])

    # Each distinct part is a function of its own scores x, and is written once.
    functions = list({part.text(): part for part in parts}.values())
    symbols = ["f"] if len(functions) == 1 else [f"f_{{{number}}}" for number in range(len(functions))]
    symbol_of = {part.text(): symbol for part, symbol in zip(functions, symbols, strict=True)}
    calls = [
        rf"t_{{{j}}} = {symbol_of[part.text()]}({', '.join(f'u_{{{i}}}' for i in own)})"
        for j, (part, own) in enumerate(zip(parts, places, strict=True))
    ]
    lines = []
    for part, symbol in zip(functions, symbols, strict=True):
        in_x = part.renamed("u_{", "x_{").renamed("(u)", "(x)")
        lines += [f"{symbol}(x) = {own.prediction}\\ {own.spoken_condition}" for own in in_x.cases]
        lines += in_x.definitions
    return Formula([case], [*index, *table, *calls, *lines])


def _in_one_line(formula: Formula) -> str:
    return r";\ ".join(rf"{case.prediction}\ {case.spoken_condition}" for case in formula.cases)


def _flattened(notation: Notation, scores: Sequence[Affine]) -> tuple[Notation, Sequence[Affine]]:
    """Scores that are affine in u, if some have the order of these at every u. Otherwise the same ones."""
    if notation.is_flat or not 2 < len(scores) <= FEW:
        return notation, scores
    pairs = list(combinations(range(len(scores)), 2))
    differences = [scores[j] - scores[i] for i, j in pairs]
    # A long one is slow to put over a common denominator, so the shortest is tried alone first.
    if not notation.simplified([min(differences, key=lambda row: len(row.terms))])[0].is_flat:
        return notation, scores
    own, gaps = notation.simplified(differences)
    if not own.is_flat or not all(own.varying(gap).terms for gap in gaps):
        return notation, scores
    flat = [Affine(), *map(own.unit, gaps[: len(scores) - 1])]
    if any(own.unit(gap) != own.unit(flat[j] - flat[i]) for (i, j), gap in zip(pairs, gaps, strict=True)):
        return notation, scores
    return own, flat


def _is_one_score(notation: Notation, scores: Sequence[Affine]) -> bool:
    return len({i for score in scores for i in notation.varying(score - scores[0]).terms}) == 1


def _by_listed_scores(notation: Notation, scores: Sequence[Affine], outcomes: Sequence[int]) -> Formula:
    """As the largest score, or as the least cost if that takes away the minus signs."""
    if len({score.constant for score in scores}) == 1:
        scores = [Affine(score.terms) for score in scores]
    sizes = {abs(x) for score in scores for x in score.terms.values()}
    if len(sizes) == 1:
        scores = [score * (1 / min(sizes)) for score in scores]
    are_costs = all(x < 0 for score in scores for x in score.terms.values())
    name, operator, best = ("c", ARGMIN, r"\min") if are_costs else ("s", ARGMAX, r"\max")
    by_outcome: dict[int, list[str]] = {}
    for t, expression in zip(outcomes, notation.expressions([-f if are_costs else f for f in scores]), strict=True):
        by_outcome.setdefault(t, []).append(expression)
    definitions = []
    for t, own in by_outcome.items():
        value = own[0] if len(own) == 1 else f"{best}({', '.join(own)})"
        definitions.append(f"{name}_{{{notation.column(t)}}}(u) = {value}")
    return Formula([Case(f"{operator}_{{t}} {name}_{{t}}(u)")], definitions, is_listed=True)
