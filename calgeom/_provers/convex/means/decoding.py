"""Calibration through the means that minimisers determine: the rank test, and its form on restricted distributions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial

from calgeom._exact.affine import Affine
from calgeom._exact.linalg import coefficients
from calgeom._kernel.format1.convex.bounds import conjugate_means, means_constant
from calgeom._kernel.format1.convex.means import OTHER_COSTS, separations
from calgeom._kernel.link import read_mean_link
from calgeom._model.certificate import Json, affine_json, link_json, vector_json
from calgeom._model.link import Link, link_of, rule_of
from calgeom._model.outcome import Outcome
from calgeom._model.question import Question
from calgeom._model.rules import LinearRule
from calgeom._provers.bounds.constant import sharp_constant, sharpest
from calgeom._provers.bounds.links import Scores
from calgeom._provers.bounds.regret import Constant, regret_bound
from calgeom._provers.bounds.rounding import NoBound
from calgeom._provers.common.confinement import confined, containment_json, misleading_point
from calgeom._provers.common.containment import Containment
from calgeom._provers.common.symbolic import symbolic
from calgeom._provers.convex.means.estimates import Means, affine_estimates, determined_means
from calgeom._provers.convex.means.fitting import fitted_choices
from calgeom._provers.convex.means.rule import Choices, MeanRule, spanned_columns
from calgeom._provers.convex.refutation.limits import limit_outcome
from calgeom._provers.convex.structure import Structure
from calgeom._support.budget import polled, report

_FITTED_ENTRIES = 300  # a decoder is fitted to the vertices of trigger sets only for a loss up to this size
_REASON = "Its minimiser determines enough of p to tell which prediction has the least expected loss."


def by_rank(question: Question, structure: Structure) -> Outcome | None:
    """A yes if the means determine the risk of every column, up to a common term."""
    report("the rank test")
    columns = question.columns
    for means in determined_means(structure):
        choices = spanned_columns(means, columns, columns.distinct)
        if len(choices) == len(columns.distinct):
            return _proved(question, structure, MeanRule(question.psi, means, choices))
    return None


def by_partial_rank(question: Question, structure: Structure) -> Outcome | None:
    """A yes if the means tell apart the columns that matter, on the distributions in question."""
    for means in determined_means(structure):
        for choices in _decoders(question, means):
            if (outcome := _proved(question, structure, MeanRule(question.psi, means, choices))) is not None:
                return outcome
    return None


def _decoders(question: Question, means: Means) -> Iterator[Choices]:
    columns = question.columns
    essential = columns.essential
    if question.on is None:
        choices = spanned_columns(means, columns, essential)
        if len(choices) == len(essential):
            yield choices
        return
    for first in range(len(essential)):  # the earlier columns may never be needed on the allowed distributions
        yield spanned_columns(means, columns, essential[first:])
    if columns.n * len(columns.distinct) <= _FITTED_ENTRIES:
        yield fitted_choices(question, means.codes)


def by_scores(question: Question, structure: Structure, rule: LinearRule) -> Outcome | None:
    """A yes for a linear link on least squares, if its scores are estimates of the columns' risks."""
    if not structure.is_quadratic or len(set(rule.outcomes)) < len(rule.scores):
        return None
    for means in determined_means(structure):
        estimates = affine_estimates(structure, means)
        if estimates is None:
            continue
        leads = [score - rule.scores[0] for score in rule.scores]
        basis = [(*a.dense(structure.dim), a.constant) for a in estimates]
        costs = coefficients(basis, [(*(-a).dense(structure.dim), -a.constant) for a in polled(leads)])
        choices = {t: b for t, b in zip(rule.outcomes, costs, strict=True) if b is not None}
        if len(choices) < len(leads):
            continue
        scale = _scale_to_the_loss(question, MeanRule(question.psi, means, choices))  # it changes no prediction
        leads = [lead * scale for lead in leads]
        choices = {t: tuple(x * scale for x in b) for t, b in choices.items()}
        decoder = MeanRule(question.psi, means, choices)
        if not _estimates_the_loss(question, decoder):
            continue  # cuts may still prove it, and they give a regret bound as well
        optimality = _optimality(question, decoder)
        if optimality is None:
            continue
        moves = [e.direction * (-means.weights[e.low] / e.gap) for e in means.estimates]
        directions = [Affine.combination(b[1:], moves) for b in polled(choices.values())]
        proof = {
            "kind": "scores",
            "floors": structure.lower_bounds,
            "weights": vector_json(means.weights),
            "scores": list(map(affine_json, leads)),
            "directions": list(map(affine_json, directions)),
            **optimality,
        }
        assert question.link is not None
        constant = partial(_quadratic_constant, question, decoder, leads, directions)
        return Outcome(
            "rank test", _REASON, proof, question.link, bound=partial(regret_bound, question, question.link, constant)
        )
    return None


def by_mean_rule(question: Question, structure: Structure, rule: MeanRule) -> Outcome | None:
    """Decide a given link that decodes this surrogate's means."""
    if (outcome := _proved(question, structure, rule)) is not None:
        return outcome
    costs = dict(zip(rule.outcomes, map(Affine.of, rule.costs), strict=True))
    for t, cost in costs.items():
        p = misleading_point(question, [rival - cost for s, rival in costs.items() if s != t], t)
        if p is not None:
            proof = {"kind": "limit", "floors": structure.lower_bounds, "p": vector_json(p)}
            return limit_outcome(question, structure, proof, p, t)
    return None


def _scale_to_the_loss(question: Question, rule: MeanRule) -> Fraction:
    """The factor with which the first and last choices' costs differ by as much as their columns do."""
    of_columns = question.columns.advantage(rule.outcomes[0], rule.outcomes[-1])
    of_costs = Affine.of(rule.costs[0]) - Affine.of(rule.costs[-1])
    return of_columns.scale / of_costs.scale if of_columns.terms and of_costs.terms else Fraction(1)


def _estimates_the_loss(question: Question, rule: MeanRule) -> bool:
    """Whether the choices' costs are their columns, less one common vector."""
    own = [question.columns.vectors[t] for t in rule.outcomes]
    return len({Affine.of(column) - Affine.of(cost) for column, cost in polled(zip(own, rule.costs, strict=True))}) == 1


def _optimality(question: Question, rule: MeanRule) -> Json | None:
    """The part of a proof that shows the choice with the least expected cost to be optimal."""
    vectors = question.columns.vectors
    if _estimates_the_loss(question, rule) and {vectors[t] for t in rule.outcomes} == set(vectors):
        return {}
    costs = list(map(Affine.of, rule.costs))
    areas = []
    for t, cost in zip(rule.outcomes, costs, strict=True):
        containment = confined(question, [rival - cost for rival in costs], t)
        if not isinstance(containment, Containment):
            return None
        areas.append(containment_json(containment, len(costs)))
    return {"areas": areas}


def _proved(question: Question, structure: Structure, rule: MeanRule) -> Outcome | None:
    optimality = _optimality(question, rule)
    if optimality is None:
        return None
    proof: Json = {"kind": "means", "floors": structure.lower_bounds, **optimality}
    link = question.link
    if link is None:
        link = _plainest(structure, rule)
        plain = rule_of(link)
        if isinstance(plain, LinearRule) and (outcome := by_scores(replace(question, link=link), structure, plain)):
            return replace(outcome, proof=outcome.proof_json() | {"link": link_json(link)})
        proof["link"] = link_json(link_of(rule))
    bound = partial(regret_bound, question, link, partial(_mean_constant, question, structure, rule))
    return Outcome("rank test", _REASON, proof, link=link, bound=bound)


def _plainest(structure: Structure, rule: MeanRule) -> Link:
    """The same decoder as a linear link, if the means are affine in u, as they are for least squares."""
    estimates = None if structure.form.hidden else affine_estimates(structure, rule.means)
    if estimates is None:
        return link_of(rule)
    scores = [-Affine.combination(b, estimates) for b in polled(rule.choices.values())]
    return link_of(LinearRule(rule.dim, scores, rule.outcomes))


def _mean_constant(question: Question, structure: Structure, rule: MeanRule) -> Constant:
    if not _estimates_the_loss(question, rule):
        raise NoBound(OTHER_COSTS)
    link = read_mean_link(rule.json(), structure.psi, question.loss.n_predictions)
    return Constant(means_constant(structure.psi, link, separations(structure.psi, link)) ** 2)


def _quadratic_constant(question: Question, rule: MeanRule, scores: list[Affine], directions: list[Affine]) -> Constant:
    moves = list(map(symbolic, directions))
    means, written = conjugate_means(rule.means.weights, list(map(symbolic, scores)), moves, rule.costs)
    link = Scores(question, rule.outcomes, lambda: written)
    return sharpest(link, Constant(link.first_square(means)), means, partial(sharp_constant, link, means))
