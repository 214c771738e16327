"""A yes for a link that counts, where the surrogate has one independent term for each step from a column to the next.

The target regret is then at most the sum of the regrets of the terms, each of which decides whether to take its step.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from itertools import islice, pairwise, product
from typing import NamedTuple

from calgeom._exact.affine import Affine
from calgeom._exact.numbers import ONE, ZERO, Vector, dot, mean
from calgeom._expression.epigraph import Epigraph
from calgeom._expression.form import Form
from calgeom._kernel.envelope import area_vertices
from calgeom._model.bound import RegretBound
from calgeom._model.certificate import Json, count_json, vector_json
from calgeom._model.curved_rules import CountRule
from calgeom._model.link import Link, link_of, rule_of
from calgeom._model.loss import Loss
from calgeom._model.outcome import Extremal, Outcome, Route
from calgeom._model.question import Question
from calgeom._model.rules import LinearRule
from calgeom._model.surrogate import definition, surrogate_of
from calgeom._model.triggers import Columns
from calgeom._provers.polyhedral.sums.route import Solved, term_json
from calgeom._provers.polyhedral.sums.splitting import Term, split_form
from calgeom._provers.polyhedral.tilings.proof import bayes_risk_json, bound_json
from calgeom._provers.polyhedral.tilings.search import MODEST_LABELS
from calgeom._support.budget import polled, report
from calgeom._support.text import number_text

_REASON = (
    "The surrogate is a sum of {count} terms, and each decides rightly between two neighbouring predictions. "
    "The regret of counting is at most the sum of their regrets."
)
_MOST_LIFTS = 200  # of one term's extremal distribution to the labels
_MOST_TRIED = 8


class Side(NamedTuple):
    """Scores that minimise a term's risk wherever one of its columns is optimal, with a proof at each vertex."""

    u: Vector
    bounds: list[Json]


def decide_by_steps(route: Route, question: Question, rule: CountRule | None) -> Outcome | None:
    """A yes for the rule, or if there is none, for counting the terms that favour their step. None proves nothing."""
    form = question.form
    if question.loss.n_predictions > form.dim + 1:
        return None
    report("looking for one term for each step of the loss")
    terms = split_form(form)
    is_tied = terms is None or len(terms) != question.loss.n_predictions - 1
    if is_tied:  # by the domain, as when the scores must be in order
        terms = split_form(replace(form, domain=()))
    if (
        terms is None
        or len(terms) != question.loss.n_predictions - 1
        or (gains := falling_gains(question.columns)) is None
    ):
        return None
    if rule is not None:
        terms = _terms_of_walls(terms, rule)
    if not terms:
        return None
    walls: Sequence[Affine | None] = [None] * len(terms) if rule is None else rule.walls
    for order in (slice(None), slice(None, None, -1)):
        solved = _solve_terms(route, terms[order], walls[order], gains)
        if solved is not None:
            return _joined(question, solved, rule, is_tied)
    return None


def falling_gains(columns: Columns) -> list[Vector] | None:
    """For each j, a multiple of L_j - L_(j+1) that is no smaller, such that these fall entry by entry."""
    steps = [columns.advantage(t + 1, t).dense(columns.n) for t in polled(range(len(columns.integers) - 1))]
    ranges = [max(step) - min(step) for step in steps]
    stretched = [tuple(x * max(ranges) / (own or 1) for x in step) for step, own in zip(steps, ranges, strict=True)]
    for gains in (steps, stretched) if all(ranges) else (steps,):
        if all(x >= z for a, b in pairwise(gains) for x, z in zip(a, b, strict=True)):
            return gains
    return None


def _terms_of_walls(terms: Sequence[Term], rule: CountRule) -> list[Term]:
    """The term that holds each wall, if that pairs them off. Otherwise none."""
    owner = {i: number for number, term in enumerate(terms) for i in term.visible}
    owners = [{owner[i] for i in wall.terms} for wall in rule.walls]
    if sorted(map(sorted, owners)) != [[number] for number in range(len(terms))]:
        return []
    return [terms[min(own)] for own in owners]


def _solve_terms(
    route: Route, terms: Sequence[Term], walls: Sequence[Affine | None], gains: Sequence[Vector]
) -> list[Solved] | None:
    """A yes for each term, with its wall as its link."""

    @cache  # most often the terms are all alike
    def solve(form: Form, gain: Vector, wall: Affine | None) -> tuple[Question, Outcome | None]:
        own = step_question(form, gain, None)
        if wall is None:
            wall = _bisector(definition(own.psi).epigraph, gain)
        own = replace(own, link=link_of(LinearRule(own.psi.dim, [Affine(), wall], [0, 1])))
        return own, route(own) if wall.terms else None

    solved = []
    for term, wall, gain in zip(polled(terms), walls, gains, strict=True):
        if (own_gain := by_class(term, gain)) is None:
            return None
        own_wall = None if wall is None else term.own_part(wall) + wall.constant
        question, outcome = solve(term.form, own_gain, own_wall)
        if outcome is None or not outcome.calibrated:
            return None
        solved.append(Solved(term, question, outcome))
    return solved


def by_class(term: Term, gain: Vector) -> Vector | None:
    """The gain, if it is the same for labels that the term treats alike."""
    gain_of = dict(zip(term.classes, gain, strict=True))
    if any(gain_of[c] != x for c, x in zip(term.classes, gain, strict=True)):
        return None
    return tuple(x for _, x in sorted(gain_of.items()))


def step_question(form: Form, gain: Vector, link: Link | None) -> Question:
    """For one term, whose prediction 1 costs `gain` less than its prediction 0."""
    return Question(surrogate_of(form), Loss([[max(x, ZERO), max(-x, ZERO)] for x in gain]), link)


def _vertices(gain: Vector, sign: int) -> list[Vector]:
    """Of the distributions of a term's classes under which its column 0 is optimal, or for the sign 1, column 1."""
    return sorted(area_vertices(len(gain), [{c: sign * x for c, x in enumerate(gain) if x}]))


def _bisector(epigraph: Epigraph, gain: Vector) -> Affine:
    """A wall halfway between the minimisers in the middle of those two sets."""
    visible = epigraph.form.dim - epigraph.form.hidden
    sets = [_vertices(gain, sign) for sign in (-1, 1)]
    if not all(sets):
        return Affine()
    low, high = (epigraph.minimiser(mean(vertices))[:visible] for vertices in sets)
    normal = Affine.of(high) - Affine.of(low)
    return (normal - normal(mean([low, high]))) * (1 / normal.scale) if normal.terms else normal


def _sides(question: Question) -> list[Side] | None:
    """Of a term, for its two columns."""
    epigraph = definition(question.psi).epigraph
    gain = question.columns.advantage(1, 0).dense(question.columns.n)
    sides = []
    for sign in (-1, 1):
        vertices = _vertices(gain, sign)
        u = epigraph.minimiser(mean(vertices or _vertices(gain, -sign)))
        losses = epigraph.losses(u)
        solutions = list(map(epigraph.minimise, polled(vertices)))
        if any(least.value != dot(q, losses) for q, least in zip(vertices, solutions, strict=True)):
            return None
        sides.append(Side(u, list(map(bound_json, solutions))))
    return sides


def _minimisers_json(form: Form, solved: Sequence[Solved]) -> list[list[Json]] | None:
    """Shows that the domain, which ties the terms together, raises no least risk."""
    distinct = {id(each.question): each.question for each in solved}
    found = {key: _sides(own) for key, own in distinct.items()}
    pairs = [pair for each in solved if (pair := found[id(each.question)]) is not None]
    if len(pairs) < len(solved):
        return None
    for s in polled(range(len(solved) + 1)):
        u: Vector = (ZERO,) * form.dim
        for j, (each, pair) in enumerate(zip(solved, pairs, strict=True)):
            u = _with_scores(u, each.term, pair[j < s].u)
        if not _is_in_domain(form, u):
            return None
    return [[{"u": vector_json(side.u), "bounds": side.bounds} for side in pair] for pair in pairs]


def _with_scores(u: Vector, term: Term, own: Sequence[Fraction]) -> Vector:
    scores = list(u)
    for i, x in zip(term.coordinates, own, strict=False):
        scores[i] = x
    return tuple(scores)


def _is_in_domain(form: Form, u: Vector) -> bool:
    x = form.coordinates(u)
    return all(row(x) >= 0 for row in form.domain)


def _joined(question: Question, solved: list[Solved], rule: CountRule | None, is_tied: bool) -> Outcome | None:
    fields: Json = {"kind": "count-sum"}
    if is_tied:
        fields["minimisers"] = _minimisers_json(question.form, solved)
        if fields["minimisers"] is None:
            return None

    def proof(more: Json) -> Json:
        return fields | {"terms": list(map(term_json, polled(solved)))} | more

    method = solved[0].outcome.method
    reason = _REASON.format(count=len(solved))
    is_large = question.columns.n > MODEST_LABELS
    if rule is None:
        found = CountRule(question.psi.dim, (), list(map(_placed_wall, solved)))
        return Outcome(
            method, reason, partial(proof, {"link": count_json(found)}), link_of(found), check_on_saving=is_large
        )

    given = {"given_link": count_json(rule)}
    outcome = Outcome(method, reason, partial(proof, given), question.link, check_on_saving=is_large)
    constants = [c for each in solved if (c := each.outcome.regret_constant) is not None]
    if len(constants) < len(solved):
        return replace(outcome, reason=f"{reason} The smallest regret constant was not computed.")
    constant = max(constants)
    extremal = next(_extremals(question, rule, solved, constant), None)
    if extremal is None:
        return replace(
            outcome,
            reason=f"{reason} The smallest regret constant is at most {number_text(constant)}.",
            proof=partial(proof, given | {"regret_bound": {"constant": str(constant), "exponent": "1"}}),
            bound=partial(RegretBound, constant, ONE),
        )
    u, p, t = extremal
    pair = {"u": vector_json(u), "prediction": t, "inside": None, "allowed": vector_json(p)}
    pair |= bayes_risk_json(definition(question.psi).epigraph, p)
    return replace(
        outcome,
        proof=partial(proof, given | {"regret_constant": str(constant), "extremal": pair}),
        regret_constant=constant,
        extremal=Extremal(u[: rule.dim], p, t),
    )


def _placed_wall(solved: Solved) -> Affine:
    assert solved.question.link is not None
    rule = rule_of(solved.question.link)
    assert isinstance(rule, LinearRule)
    return rule.scores[1].substitute(list(map(Affine.variable, solved.term.visible)))


def _extremals(question: Question, rule: CountRule, solved: list[Solved], constant: Fraction) -> Iterator[Extremal]:
    """Pairs that attain the constant. One of the worst terms is where its own bound is tight, and the rest are optimal.

    The count is then wrong by one, and that step must cost as much as the term's own mistake.
    """
    columns = question.columns
    epigraph = definition(question.psi).epigraph
    regrets = cache(columns.regrets)
    candidates = []
    for j, (term, own, outcome) in enumerate(polled(solved)):
        if outcome.regret_constant != constant or outcome.extremal is None:
            continue
        x, q, choice = outcome.extremal
        cost = own.columns.regrets(q)[choice]
        for p in _lifts(term, q):
            errors = regrets(p)
            best = errors.index(ZERO)
            if cost in errors and any(p in area for area in question.areas):
                candidates.append((abs(best - j), j, p, definition(own.psi).epigraph.with_hidden(x)))
    # The nearest to its own step comes first, since there the scores stay in order.
    for _, j, p, scores in sorted(candidates)[:_MOST_TRIED]:
        least = epigraph.minimise(p)
        u = _with_scores(least.point[: question.form.dim], solved[j].term, scores)
        if not _is_in_domain(question.form, u):
            continue
        t = max(rule.allowed(u), key=regrets(p).__getitem__)
        if 0 < regrets(p)[t] == constant * (dot(p, epigraph.losses(u)) - least.value):
            yield Extremal(u, p, t)


def _lifts(term: Term, q: Vector) -> Iterator[Vector]:
    """Distributions in which one label stands for each class."""
    support = [c for c, share in enumerate(q) if share]
    members = [[y for y, own in enumerate(term.classes) if own == c] for c in support]
    for labels in islice(product(*members), _MOST_LIFTS):
        yield Affine({y: q[c] for y, c in zip(labels, support, strict=True)}).dense(len(term.classes))
