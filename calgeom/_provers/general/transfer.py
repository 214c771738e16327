"""The route for the surrogates of Lee, Lin and Wahba and of Weston and Watkins, with a smooth convex margin loss."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from calgeom._exact.affine import Affine
from calgeom._exact.lp import LinearProgram
from calgeom._expression.floating import Floats
from calgeom._kernel.calculus.rewriting import derivative
from calgeom._kernel.calculus.terms import Term
from calgeom._kernel.claim import Target
from calgeom._kernel.errors import Invalid
from calgeom._kernel.expression import read_surrogate
from calgeom._kernel.link import read_link
from calgeom._kernel.polling import polling
from calgeom._kernel.recovery.chart import LINE
from calgeom._kernel.transfer import Margin, function_along, require_margin, require_sums, squared_constant
from calgeom._model.certificate import Json, form_json, link_json, sparse_json, target_of, vector_json
from calgeom._model.link import link_of, rule_of
from calgeom._model.outcome import Outcome
from calgeom._model.question import Question
from calgeom._model.regret_ratio import Worst
from calgeom._model.rules import LinearRule
from calgeom._model.surrogate import definition
from calgeom._provers.bounds.regret import Constant, regret_bound, stated
from calgeom._provers.bounds.rounding import decimal_above
from calgeom._provers.general.inequalities import Recorder, Unproved
from calgeom._provers.general.recovery.evaluation import float_values
from calgeom._support.budget import poll

_REASON = "Wherever the link is wrong, moving some of its largest score to the best prediction lowers the risk."
_POINTS = np.sinh(np.linspace(-3, 3, 601)) * 1.0001  # the factor keeps them off the kinks
_MOST_MIXTURES = 40  # each takes an exact linear program
_ROOM = Fraction(103, 100)


def prove(question: Question) -> Outcome | None:
    count = question.loss.n_predictions
    link = question.link or link_of(LinearRule(count, list(map(Affine.variable, range(count))), range(count)))
    rule = rule_of(link)
    if count < 3 or not isinstance(rule, LinearRule) or link.dim != question.form.dim or len(rule.outcomes) != count:
        return None
    for is_pairwise in (False, True):
        with polling(poll), suppress(Invalid, ArithmeticError), np.errstate(all="ignore"):
            proof = _line_for_margin(question, rule, is_pairwise)
            if proof is None:
                continue
            psi = read_surrogate(form_json(question.form))
            target = target_of(question)
            margins = _margins(function_along(psi, proof), is_pairwise)
            for margin in sorted(margins, key=partial(squared_constant, target)):
                if (fields := _proved(margin)) is not None:
                    require_sums(target, psi, read_link(link_json(link), psi, count), proof | fields)
                    first = partial(Constant, squared_constant(target, margin))
                    proof |= fields | stated(first) | ({} if question.link else {"link": link_json(link)})
                    bound = partial(regret_bound, question, link, partial(_best_constant, question, margin))
                    quick = partial(regret_bound, question, link, first)
                    return Outcome("cuts", _REASON, proof, link=link, bound=bound, quick_bound=quick)
    return None


def _line_for_margin(question: Question, rule: LinearRule, is_pairwise: bool) -> Json | None:
    """A line along which the costliest label's loss is a multiple of φ, if in floats that loss is the stated sum."""
    form = question.form
    costs = np.array(question.columns.shifted, dtype=float).T
    y, worst = map(int, np.unravel_index(costs.argmax(), costs.shape))
    best = int(costs[y].argmin())
    if len(form.domain) not in (0, 2) or any(max(row.terms, default=0) >= form.dim for row in form.domain):
        return None
    scores = np.array([rule.scores[i].dense(form.dim) for i in np.argsort(rule.outcomes)], dtype=float)
    equations = np.array([row.dense(form.dim) for row in form.domain], dtype=float).reshape(-1, form.dim)
    to_scores = np.linalg.pinv(np.vstack([scores - scores.mean(axis=0), equations]))[:, : len(scores)]

    units = np.eye(len(scores))
    direction = to_scores @ (units[worst] if is_pairwise else units[worst] - units[best])
    z = np.random.default_rng(0).normal(size=len(scores))
    arguments = z - (z[best] if is_pairwise else z.mean())
    points = np.vstack([0 * direction, to_scores @ z, np.outer(arguments, direction)])
    at_0, at_z, *along = definition(question.psi).numerical.losses(points)[:, y]
    if not np.isclose(at_z - at_0, costs[y] @ (along - at_0) / costs[y, worst], rtol=1e-6, atol=0):
        return None
    entries = {i: Fraction(x).limit_denominator(10**6) for i, x in enumerate(direction.tolist())}
    line = {"direction": sparse_json({i: x for i, x in entries.items() if x}), "label": y}
    weight = Fraction(question.columns.shifted[worst][y], question.columns.denominator)
    return {"kind": "transfer", **line, "weight": str(weight)}


def _best_constant(question: Question, margin: Margin) -> Constant:
    target = target_of(question)
    first = Constant(squared_constant(target, margin), {}, _near_worst(question, margin.largest is not None))
    if margin.largest is not None or target.k > _MOST_MIXTURES:
        return first
    mixtures = [_best_mixture(target, t) for t in range(target.k)]
    square = squared_constant(target, margin, mixtures)
    return replace(first, square=square, proof={"mixtures": mixtures}) if square < first.square else first


def _best_mixture(target: Target, t: int) -> Json:
    """Of the columns: the one whose sum with column t has the least largest entry."""
    k = target.k
    largest = Affine.variable(k)
    rows = [largest - Affine.of(costs, costs[t]) for costs in zip(*target.columns, strict=True)]
    shares = LinearProgram(k + 1, rows, [Affine.of([1] * k, -1)], range(k)).minimise(largest).point[:k]
    return sparse_json({s: share for s, share in enumerate(shares) if share})


def _near_worst(question: Question, is_pairwise: bool) -> list[Worst]:
    """Where the two costliest labels nearly tie. The others are as likely, or for pairs are just inside the margin."""
    costs = np.array(question.columns.shifted, dtype=float).T
    *_, second, first = np.argsort(costs.max(axis=1))
    n = len(costs)
    found = []
    for lead in (0.01, 0.05) if is_pairwise else (0.2, 1):
        p = np.full(n, 2 * lead / n if is_pairwise else 1.0)
        p[[first, second]] = 1 + lead, 1 - lead
        p /= np.where(costs.any(axis=1), costs.max(axis=1), np.inf)
        found.append(Worst(Fraction(0), p / p.sum(), int(costs[second].argmin()), {}))
    return found


def _margins(phi: Term, is_pairwise: bool) -> Iterator[Margin]:
    """With the ceilings on h′ that seem to hold: a constant, a multiple of h, and the tangent at h(0)."""
    slope = derivative(phi, LINE)
    curvature = derivative(slope, LINE)
    unit = slope.scale
    slopes, curvatures = (float_values(x.scaled(1 / unit), _POINTS) for x in (slope, curvature))
    near_0 = np.array([-1e-5, 1e-5])
    tangent = np.diff(float_values(curvature, near_0))[0] / np.diff(float_values(slope, near_0))[0]
    rates = {Fraction(x).limit_denominator(100) for x in (0, tangent, np.max(curvatures / slopes)) if 0 <= x < 1e4}
    for largest in _ceilings(curvatures, unit) if is_pairwise else [None]:
        for beta in sorted(rates):
            for alpha in _ceilings(curvatures - float(beta) * slopes, unit):
                yield Margin(phi, alpha, beta, largest)


def _ceilings(values: Floats, unit: Fraction) -> list[Fraction]:
    """Their largest, as a simple fraction that is not negative, and a little more."""
    largest = max(float(values.max()), 0)
    if not largest < 1e100:
        return []
    return [unit * Fraction(largest).limit_denominator(1000), unit * decimal_above(Fraction(largest) * _ROOM, 3)]


def _proved(margin: Margin) -> Json | None:
    recorder = Recorder()
    try:
        require_margin(margin, recorder)
    except (Unproved, Invalid):
        return None
    largest = {} if margin.largest is None else {"largest": str(margin.largest)}
    return {"ceiling": vector_json([margin.alpha, margin.beta]), **largest, "signs": recorder.proofs}
