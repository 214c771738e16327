"""The links that a paper would try first. Each is a guess until it is proved."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from itertools import chain, pairwise

import numpy as np

from calgeom import links
from calgeom._exact.affine import Affine
from calgeom._exact.numbers import Vector, dot, mean, over_common_denominator, rational_vector
from calgeom._expression.floating import Floats
from calgeom._expression.minimisers import Minimisers
from calgeom._model.certificate import link_json
from calgeom._model.link import Link, link_of, rule_of
from calgeom._model.outcome import Outcome, Route
from calgeom._model.question import Question
from calgeom._model.rules import UNSURE, LinearRule, RegionRule, Rule
from calgeom._model.surrogate import definition
from calgeom._provers.common.crossing import first_crossing
from calgeom._provers.common.relabelling import relabelling
from calgeom._provers.polyhedral.links.found import BestRule
from calgeom._provers.polyhedral.route import decide
from calgeom._provers.polyhedral.sums.route import decide_by_terms
from calgeom._support.budget import polled
from calgeom._support.errors import InputError

_MOST_MINIMISERS = 24
_PROBES = 12
_CLEAR_REGRET = 0.05
_DECIMALS = 4  # that are kept of a minimiser that was found in floats

Reports = Mapping[int, Vector]
"""For some predictions: a minimiser under a distribution at which that one alone is optimal."""


def plain_links(question: Question) -> Iterator[Link]:
    """Those that are right at a few minimisers, from the plainest on."""
    minimisers = _minimisers(question)
    if not minimisers:
        return
    costs = question.columns.integers
    seen = set()
    guesses = (each(question, minimisers) for each in (_guesses, _relabelled_guesses, _fitted_guesses))
    for guess in polled(chain.from_iterable(guesses)):
        try:
            link = guess()
            if max(rule_of(link).outcomes, default=len(costs)) >= len(costs):
                continue
            is_right = (costs[link(list(minimisers.values()))] == costs[list(minimisers)]).all()
        except InputError:  # it is too large, or has a hole
            continue
        formula = rule_of(link).summary() or link
        if is_right and formula not in seen:
            seen.add(formula)
            yield link


def by_plain_link(route: Route, question: Question) -> Outcome | None:
    """A yes for some link, from a route that needs to be given one."""
    probes = cache(partial(_probes, question))
    for link in plain_links(question):
        if question.form.is_convex and question.on is None and _is_clearly_wrong(link, *probes()):
            continue
        linked = replace(question, link=link)
        try:
            outcome = route(linked)
        except InputError:  # the link has a hole, or is not of a kind that the route takes
            continue
        if outcome is not None and outcome.calibrated:
            return replace(outcome, proof=outcome.proof_json() | {"link": link_json(link)})
        if linked.attempt.notes:
            tried = f"The link `{str(link).splitlines()[0]}` looked right, and was tried."
            question.attempt.notes.setdefault("plain link", " ".join([tried, *linked.attempt.notes.values()]))
    return None


def _probes(question: Question) -> tuple[Floats, Floats]:
    """The minimisers under some random distributions, and each column's regret there as a share of the largest."""
    p = np.random.default_rng(0).dirichlet(np.full(question.loss.n_labels, 4), _PROBES)
    costs = question.columns.integers.astype(object)
    risks = p @ np.array(costs / max(costs.max(), 1), dtype=float).T
    regrets = risks - risks.min(axis=1, keepdims=True)
    scores = Minimisers(definition(question.psi))(p)[:, : question.psi.dim]
    return scores, regrets / (regrets.max(axis=1, keepdims=True) + 1e-300)


def _is_clearly_wrong(link: Link, scores: Floats, regrets: Floats) -> bool:
    """Whether it is so at several minimisers. That spares a search for a proof, which is slow to fail."""
    with np.errstate(all="ignore"):
        predictions = rule_of(link).predict_floats(scores)
    is_wrong = (predictions != UNSURE) & (regrets[np.arange(len(scores)), predictions] > _CLEAR_REGRET)
    return bool(is_wrong.sum() > 1)


def is_unbeaten(question: Question, best: BestRule, outcome: Outcome) -> bool:
    """Whether no link has a smaller constant than the outcome's, by a test that is only sufficient.

    At some scores, every prediction must have at least that ratio of regrets, at some vertex. The scores that are
    tried are those where its bound is tight, and those halfway between two minimisers.
    """
    constant = outcome.regret_constant
    if constant is None or outcome.extremal is None:
        return constant == 0
    if _is_hard(question, best, outcome.extremal.u, constant):
        return True
    middles = (mean(pair) for pair in pairwise(_minimisers(question).values()))
    return (
        question.form.is_convex
        and not question.form.hidden
        and any(_is_hard(question, best, u, constant) for u in polled(middles))
    )


def _is_hard(question: Question, best: BestRule, u: Vector, constant: Fraction) -> bool:
    weights, least_risks, denominator = best.vertices
    losses, scale = over_common_denominator(best.psi.epigraph.losses(u))
    surrogate_regrets = weights @ np.array(losses, dtype=object) * denominator - least_risks * scale
    # Each table of regrets is in integers, over a denominator of its own.
    level = constant * question.columns.denominator / (denominator * scale)
    thresholds = surrogate_regrets * level.numerator
    for _, regrets in best.choices:
        if not ((regrets > 0) & (regrets.astype(object) * level.denominator >= thresholds)).any():
            return False
    return True


def _minimisers(question: Question) -> Reports:
    columns = question.columns.distinct
    if len(columns) > _MOST_MINIMISERS:  # a sample that includes both ends
        columns = tuple(columns[i] for i in np.linspace(0, len(columns) - 1, _MOST_MINIMISERS, dtype=int))
    centres = {t: question.columns.centre(t) for t in polled(columns)}
    allowed = {t: p for t, p in centres.items() if p is not None and any(p in area for area in question.areas)}
    return dict(zip(allowed, _minimisers_under(question, list(allowed.values())), strict=False))


def _minimisers_under(question: Question, distributions: Sequence[Vector]) -> list[Vector]:
    """One for each, or none at all if floats fail."""
    psi = question.psi
    if psi.is_piecewise_linear or not distributions:
        return [definition(psi).epigraph.minimiser(p)[: psi.dim] for p in polled(distributions)]
    scores = Minimisers(definition(psi))(np.array(distributions, dtype=float))[:, : psi.dim]
    return list(map(rational_vector, scores.round(_DECIMALS))) if np.isfinite(scores).all() else []


def _guesses(question: Question, minimisers: Reports) -> Iterator[Callable[[], Link]]:
    dim = question.psi.dim
    count = question.loss.n_predictions
    is_exact = question.psi.is_piecewise_linear
    if dim > 1 or not is_exact:
        yield from _by_order(dim, count)
        yield from _by_thresholds(dim, count, [0] * dim)
    if (usual := question.psi.link) is not None:
        yield lambda: usual
    if not is_exact or dim == 1:  # the other guesses take their thresholds from the minimisers
        return
    middles = [(min(values) + max(values)) / 2 for values in zip(*minimisers.values(), strict=True)]
    if any(middles):
        yield from _by_thresholds(dim, count, middles)
    if count == dim + 1 and 0 in minimisers:
        first, *others = minimisers[0]
        if not _ignores_shifts(question, minimisers[0]):
            yield partial(links.one_vs_all_abstain, dim, middles[0])
        yield partial(links.crammer_singer_abstain, dim, (first - max(others)) / 2)
    if (count - 2).bit_length() == dim:
        yield partial(links.bep_abstain, count - 1)


def _fitted_guesses(question: Question, minimisers: Reports) -> Iterator[Callable[[], Link]]:
    """Each term's own link in a sum, the nearest minimiser, and for one score, thresholds from the ties."""
    dim = question.psi.dim
    if not question.psi.is_piecewise_linear:
        return
    if dim > 1:
        by_terms = decide_by_terms(_with_plainest_link, question, definition(question.psi).epigraph)
        if by_terms is not None and (link := by_terms.link) is not None:
            yield lambda: link
        if question.loss.n_predictions <= _MOST_MINIMISERS:
            yield partial(_nearest, dim, minimisers)
        return
    in_order = sorted(minimisers, key=minimisers.__getitem__)
    yield partial(_nearest, 1, {t: minimisers[t] for t in in_order})
    if question.form.is_convex:
        yield partial(_at_ties, question, in_order)


def _with_plainest_link(term: Question) -> Outcome | None:
    """A term's outcome, with a plain link in place of the one found if that is as good."""
    found = decide(term)
    if found is None or found.link is None or term.psi.dim == 1:
        return found

    def constant(link: Link) -> Fraction | float:
        outcome = decide(replace(term, link=link))
        return math.inf if outcome is None or outcome.regret_constant is None else outcome.regret_constant

    least = cache(partial(constant, found.link))
    for link in plain_links(term):
        own = constant(link)
        if own < math.inf and own <= least():
            return replace(found, link=link)
    return found


def _at_ties(question: Question, in_order: Sequence[int]) -> Link:
    """Where two neighbouring predictions tie, an interval of scores is optimal. Cut the line at its middle."""
    epigraph = definition(question.psi).epigraph
    u = Affine.variable(0)
    centres = [p for t in in_order if (p := question.columns.centre(t)) is not None]
    scores = [Affine()]
    for pair in polled(pairwise(centres)):
        tie = first_crossing(question.columns, *pair)
        slack = epigraph.minimise(tie).value - Affine.combination(tie, question.form.outputs)
        ends = map(epigraph.within([slack]).program.minimise, (u, -u))
        cuts = [end.point[0] for end in ends if end.optimal] or [Fraction(0)]
        scores.append(scores[-1] + u - sum(cuts, Fraction(0)) / len(cuts))
    return link_of(LinearRule(1, scores, in_order))


def _relabelled_guesses(question: Question, minimisers: Reports) -> Iterator[Callable[[], Link]]:
    """The same shapes, for a loss whose columns are in another order, or in which one stands for several outputs."""
    psi = question.psi
    n = question.columns.n
    if not psi.is_piecewise_linear or psi.dim < 2 or max(n, psi.dim) > _MOST_MINIMISERS or question.on is not None:
        return
    certain = [Affine.variable(y).dense(n) for y in range(n)]
    distributions = [*certain, mean(certain)]
    points = [*_minimisers_under(question, distributions), *minimisers.values()]
    optimal = [*map(question.columns.optimal, distributions), *([t] for t in minimisers)]
    is_optimal = np.array([np.isin(range(len(question.columns.vectors)), own) for own in optimal])
    middles = [(min(values) + max(values)) / 2 for values in zip(*points, strict=True)]
    lowest, *_, highest = sorted(points[0])
    shapes = [links.argmax(psi.dim), links.crammer_singer_abstain(psi.dim, (highest - lowest) / 2)]
    if not _ignores_shifts(question, points[0]):
        shapes.insert(1, links.one_vs_all_abstain(psi.dim, middles[0]))
        if 2**psi.dim <= len(points):
            shapes.insert(1, links.sign(psi.dim, threshold=middles))
    if (question.loss.n_predictions - 2).bit_length() == psi.dim:
        shapes.append(links.bep_abstain(question.loss.n_predictions - 1))
    shapes += [links.top_k(psi.dim, k) for k in range(2, psi.dim) if math.comb(psi.dim, k) == len(minimisers)]
    for shape in shapes:
        rule = rule_of(shape)
        table = relabelling(shape(points), is_optimal, max(rule.outcomes) + 1)
        if table is not None:
            yield partial(_relabelled, rule, table)


def _relabelled(rule: Rule, table: Sequence[int]) -> Link:
    if isinstance(rule, LinearRule):
        return link_of(LinearRule(rule.dim, rule.scores, [table[t] for t in rule.outcomes]))
    otherwise = None if rule.otherwise is None else table[rule.otherwise]
    regions = [(table[t], rows) for t, rows in rule.regions if table[t] != otherwise]
    return link_of(RegionRule(rule.dim, regions, otherwise))


def _ignores_shifts(question: Question, u: Vector) -> bool:
    """Whether adding 1 to these scores changes no loss. If so, a threshold on the largest score is no use."""
    epigraph = definition(question.psi).epigraph
    return not question.form.domain and epigraph.losses(u) == epigraph.losses(tuple(x + 1 for x in u))


def _by_thresholds(dim: int, count: int, cuts: Sequence[Fraction | int]) -> Iterator[Callable[[], Link]]:
    if count == 2**dim:
        yield partial(links.sign, dim, threshold=cuts)
        yield partial(_reversed, partial(links.sign, dim, threshold=cuts))
    elif count == dim + 1:
        yield partial(links.count, dim, cuts)
        yield partial(links.count, dim, cuts, "below")


def _by_order(dim: int, count: int) -> Iterator[Callable[[], Link]]:
    guesses = [partial(links.top_k, dim, k) for k in range(1, dim) if math.comb(dim, k) == count]
    if dim <= 10 and count == math.factorial(dim):
        guesses.append(partial(links.sorting, dim))
    for guess in guesses:
        yield guess
        yield partial(_reversed, guess)


def _reversed(guess: Callable[[], Link]) -> Link:
    """The link for scores of which the smallest is the best."""
    rule = rule_of(guess())
    assert isinstance(rule, LinearRule)
    return link_of(LinearRule(rule.dim, [-score for score in rule.scores], rule.outcomes))


def _nearest(dim: int, minimisers: Reports) -> Link:
    """Predict as at the minimiser that is nearest, in Euclidean distance."""
    scores = [Affine.of(u, -dot(u, u) * Fraction(1, 2)) for u in minimisers.values()]
    return link_of(LinearRule(dim, scores, list(minimisers)))
