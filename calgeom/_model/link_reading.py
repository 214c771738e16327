"""The ways in which a user writes a link, read into a `Rule`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

from calgeom._exact.affine import Affine
from calgeom._exact.numbers import rational_vector, whole_number
from calgeom._expression.builder import Builder
from calgeom._expression.finishing import float_notes
from calgeom._expression.form import EXP, Form, Node, Unreadable
from calgeom._expression.notes import ROUNDED, Note
from calgeom._expression.rounding import is_piecewise_linear_but_for_constants, rounded_coordinates
from calgeom._expression.unions import convex_pieces
from calgeom._geometry.cover import Piece, Region
from calgeom._model.curved_rules import CountRule, largest_rule, region_rule
from calgeom._model.rules import LargestRule, RegionRule, Rule
from calgeom._read.constraints import read_either_constraints
from calgeom._support.errors import InputError, LimitError

_SIMPLE = 10**6  # a float with a larger denominator may stand for an irrational constant
_MOST_EXACT_WEIGHTS = 1000


def read_regions(regions: Any, dim: int, otherwise: Any) -> Rule:
    """From pairs of a prediction and a function that returns constraints."""
    if otherwise is not None:
        otherwise = whole_number(otherwise, "otherwise, a column index,", 0)
    builder = Builder(dim)
    pieces = []
    for pair in regions if isinstance(regions, Iterable) else [regions]:
        if not isinstance(pair, Sequence) or len(pair) != 2:
            raise InputError(f"A link takes a list of (column index, region) pairs, but one is {pair!r:.60}.")
        t = read_prediction(pair[0])
        what = f"the region for prediction {t}"
        builder.implied.clear()  # a logarithm confines only the region that takes it
        rows = read_either_constraints(pair[1], builder, what)
        pieces += [(t, piece) for piece in _pieces(builder, [*map(builder.constraint, rows), *builder.implied])]
    return noted(rule_of_regions(builder, pieces, otherwise), builder)


def read_largest(code: Callable[[Any], Any], dim: int) -> Rule:
    """From NumPy code that gives each column a score."""
    from calgeom._read.numpy.read import read_scores

    if not callable(code):
        raise InputError(f"scores must be a function of u, with an entry for each column, but is {code!r:.60}.")
    builder = Builder(dim)
    try:
        scores = read_scores(code, builder)
    except Unreadable as error:
        raise InputError(
            f"The link's scores have {error}, which cannot be read exactly. Spell them without it. The function "
            "returns a score for each prediction, such as u itself, and the link takes the largest."
        ) from None
    scores = _simplified(builder, scores)
    nodes, _ = builder.finish(scores)
    if nodes and all(node.is_piecewise_linear for node in nodes):
        with suppress(LimitError):  # polyhedral regions suit more provers, if there are not too many
            leads = [[own - rival for rival in scores] for own in scores]
            pieces = [(t, piece) for t, rows in enumerate(leads) for piece in _pieces(builder, rows)]
            return noted(rule_of_regions(builder, pieces, None), builder)
    return rule_of_scores(builder, scores, range(len(scores)))


def read_linear(weights: Any, offsets: Any, predictions: Iterable[int] | None) -> Rule:
    given = list(weights) if isinstance(weights, Iterable) else []
    given = [list(row) if isinstance(row, Iterator) else row for row in given]
    rows = list(map(rational_vector, given))
    if len(set(map(len, rows))) != 1 or not rows[0]:
        raise InputError("weights must be a table, with a row for each choice and a column for each score.")
    builder = Builder(len(rows[0]))
    shifts = read_constants(builder, [0] * len(rows) if offsets is None else offsets, len(rows), "offsets")
    chosen = list(map(read_prediction, range(len(rows)) if predictions is None else predictions))
    if len(chosen) != len(rows):
        raise InputError(f"There are {len(chosen)} predictions for {len(rows)} rows of weights. Give one each.")
    scores = []
    for written, row, shift in zip(given, rows, shifts, strict=True):
        score = Affine.of(row)
        if len(rows) * len(row) <= _MOST_EXACT_WEIGHTS and any(x.denominator > _SIMPLE for x in row):
            factors = read_constants(builder, written, None, "weights")  # such as √3/2
            score = Affine.sum(builder.product(factor, Affine.variable(j)) for j, factor in enumerate(factors))
        scores.append(score + shift)
    return rule_of_scores(builder, scores, chosen)


def read_prediction(t: Any) -> int:
    return whole_number(t, "A link's prediction, a column index,", 0)


def read_constants(builder: Builder, values: Any, count: int | None, what: str) -> list[Affine]:
    """Numbers as what they evidently are, so that np.log(1/5) is exact."""
    values = list(values) if isinstance(values, Iterable) and not hasattr(values, "__len__") else values
    exact = rational_vector(values, count, what)
    if isinstance(values, np.ndarray):
        return list(builder.numbers(values).ravel())
    if isinstance(values, list | tuple):
        return list(map(builder.number, values))
    return [Affine(None, x) for x in exact]


def rule_of_scores(builder: Builder, scores: Sequence[Affine], outcomes: Sequence[int]) -> Rule:
    return noted(largest_rule(builder.dim, *builder.finish(scores), outcomes), builder)


def with_rounded_thresholds(rule: Rule, nudge: Fraction) -> Rule | None:
    """If the link is polyhedral but for irrational constants: the link with decimals in their place."""
    form = Form(rule.dim, rule.nodes, (), ())
    has_maxima = any(node.is_piecewise_linear for node in rule.nodes)
    if not rule.nodes or has_maxima or not is_piecewise_linear_but_for_constants(form):
        return None
    values = rounded_coordinates(Builder(rule.dim, exact_constants=False), form, nudge)
    rounded: Rule
    if isinstance(rule, LargestRule):
        rounded = largest_rule(rule.dim, (), [score.substitute(values) for score in rule.scores], rule.outcomes)
    elif isinstance(rule, CountRule):
        rounded = CountRule(rule.dim, (), [wall.substitute(values) for wall in rule.walls])
    else:
        regions = [(t, tuple(row.substitute(values) for row in rows)) for t, rows in rule.curved_regions]
        rounded = RegionRule(rule.dim, regions, rule.otherwise)
    rounded.notes = (*rule.notes, Note(ROUNDED, "its irrational constants were rounded to 16 digits for the search."))
    return rounded


def noted(rule: Rule, builder: Builder) -> Rule:
    """The rule, with notes on how the builder read its floats."""
    rule.notes = tuple(float_notes(builder))
    return rule


def rule_of_regions(builder: Builder, pieces: Sequence[tuple[int, Region]], otherwise: int | None) -> Rule:
    nodes, rows = builder.finish([row for _, own in pieces for row in own])
    remaining = iter(rows)
    regions = [(t, tuple(next(remaining) for _ in own)) for t, own in pieces]
    return region_rule(builder.dim, nodes, regions, otherwise)


def _pieces(builder: Builder, rows: Sequence[Affine]) -> list[Region]:
    """Sets with no maximum among their rows, whose union is where all the rows hold."""
    dim = builder.dim
    maxima: set[int] = set()
    curved: set[int] = set()
    pending = list(rows)
    while pending:
        for i in pending.pop().terms.keys() - maxima - curved:
            if i >= dim and builder.nodes[i - dim].is_piecewise_linear:
                maxima.add(i)
                pending += builder.nodes[i - dim].args
            elif i >= dim:
                curved.add(i)

    # A curved node counts as one more score, so it is numbered before the maxima.
    order = [*range(dim), *sorted(curved), *sorted(maxima)]
    forward = {old: Affine.variable(new) for new, old in enumerate(order)}
    back = list(map(Affine.variable, order))
    kinks = [builder.nodes[i - dim] for i in sorted(maxima)]
    kinks = [Node(node.op, tuple(arg.substitute(forward) for arg in node.args), node.parameter) for node in kinks]
    found = convex_pieces(dim + len(curved), kinks, [(row.substitute(forward), False) for row in rows], Piece())
    if not curved:
        return [piece.weak for piece in found]
    return [tuple(builder.constraint(row.substitute(back)) for row in piece.weak) for piece in found]


def _simplified(builder: Builder, scores: Sequence[Affine]) -> list[Affine]:
    """Scores in the same order: logarithms of exponentials, and without the nodes that all of them share."""
    if all(_is_exponential(builder, score) for score in scores):
        scores = list(map(builder.log, scores))
    shared = {i: c for i, c in scores[0].terms.items() if i >= builder.dim}
    common = Affine({i: c for i, c in shared.items() if all(score.terms.get(i) == c for score in scores)})
    return [score - common for score in scores]


def _is_exponential(builder: Builder, score: Affine) -> bool:
    if score.constant or len(score.terms) != 1:
        return False
    ((i, c),) = score.terms.items()
    return c > 0 and i >= builder.dim and builder.nodes[i - builder.dim].op == EXP
