"""A yes for a curved surrogate that is a sum, with one term for each tag, position or threshold between ordered labels.

Each term is a small question, with its own link. The whole link combines their choices, or counts them. Its target
regret is at most the sum of theirs, so its regions are never listed.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from calgeom._answers.schedule import checker_objection
from calgeom._exact.affine import Affine
from calgeom._exact.numbers import Vector
from calgeom._expression.builder import Builder
from calgeom._expression.form import Form, Node, pruned
from calgeom._model.bound import statement_of
from calgeom._model.certificate import Json, count_json, link_json
from calgeom._model.curved_rules import CountRule, largest_rule
from calgeom._model.formula import Notation
from calgeom._model.link import Link, link_of, rule_of
from calgeom._model.outcome import Outcome, Route
from calgeom._model.question import Question
from calgeom._model.rules import LargestRule, LinearRule, Rule
from calgeom._provers.bounds.regret import Constant, regret_bound
from calgeom._provers.bounds.rounding import NoBound
from calgeom._provers.convex.refutation.signs import walls_of
from calgeom._provers.polyhedral.sums.counting import by_class, falling_gains, step_question
from calgeom._provers.polyhedral.sums.product import LinearProductRule
from calgeom._provers.polyhedral.sums.route import Solved, solve_terms, term_json
from calgeom._provers.polyhedral.sums.splitting import Choice, Term, independent_groups, split_form
from calgeom._support.budget import polled

_FEW_TAGS = 4  # up to here, the other provers list the regions quickly
_FEW_THRESHOLDS = 6
_LARGE = 40_000  # from this many entries of the loss, reading the certificate costs more than finding it
_REASON = (
    "The surrogate is a sum of {count} terms with separate scores, and each is calibrated for its part of the loss."
)


class Walls(NamedTuple):
    """One for each step of the loss. They are affine in the scores and in these nodes."""

    nodes: Sequence[Node]
    rows: Sequence[Affine]


def decide_curved_sum(route: Route, question: Question) -> Outcome | None:
    """The `route` decides each term. None proves nothing."""
    if question.on is not None or question.form.hidden or question.form.dim <= _FEW_TAGS:
        return None
    groups = independent_groups(question.form)
    if groups is None:
        return None
    return _by_thresholds(route, question) if len(groups) == question.form.dim else _by_groups(route, question)


def _by_groups(route: Route, question: Question) -> Outcome | None:
    """For terms with several scores, whose links each take the largest of some linear functions."""
    if question.link is not None and not isinstance(rule_of(question.link), LinearRule):
        return None
    solved, choices = solve_terms(route, question) or ([], [])
    rules = [rule_of(each.outcome.link) for each in solved if each.outcome.link is not None]
    linear = [rule for rule in rules if isinstance(rule, LinearRule)]
    if not solved or len(linear) < len(solved):
        return None
    if question.link is not None:
        return _joined(question, question.link, solved, choices)
    column_of = {choice: t for t, choice in reversed(list(enumerate(choices)))}
    link = link_of(LinearProductRule(linear, [each.term.visible for each in solved], column_of))
    given, _ = solve_terms(route, replace(question, link=link)) or ([], [])
    is_proved = given and all(each.outcome.calibrated for each in given)
    return _joined(question, link, given, choices) if is_proved else None


def _by_thresholds(route: Route, question: Question) -> Outcome | None:
    """For terms with one score and two predictions. The link reads their signs as binary digits, or counts them."""
    form = question.form
    rule = None if question.link is None else rule_of(question.link)
    counts = question.loss.n_predictions == form.dim + 1
    if counts and form.dim <= _FEW_THRESHOLDS:
        return None
    if rule is not None and (len(walls_of(question)) != form.dim or isinstance(rule, CountRule) != counts):
        return None
    gains = _count_gains(question) if counts else _tag_gains(question, rule)
    if not gains:
        return None
    terms = split_form(form) or []

    @cache  # most often the terms are all alike
    def solve(own: Form, gain: Vector, nodes: tuple[Node, ...], wall: Affine | None) -> tuple[Question, Outcome | None]:
        link = None if wall is None else link_of(largest_rule(1, nodes, [Affine(), wall], [0, 1]))
        asked = step_question(own, gain, link)
        return asked, route(asked)

    def solve_all(ordered: Sequence[Term], walls: Walls | None) -> list[Solved] | None:
        solved = []
        for j, (term, gain) in enumerate(zip(polled(ordered), gains, strict=True)):
            own_gain = by_class(term, gain)
            link = ((), None) if walls is None else _own_wall(form.dim, term, walls.nodes, walls.rows[j])
            if own_gain is None or link is None:
                return None
            asked, outcome = solve(term.form, own_gain, *link)
            if outcome is None or not outcome.calibrated:
                return None
            solved.append(Solved(term, asked, outcome))
        return solved

    for ordered in (terms, terms[::-1]):
        if rule is None:
            found = solve_all(ordered, None)
            walls = found and _found_walls(form.dim, found)
        else:
            given = walls_of(question)
            walls = Walls(rule.nodes, given[::-1] if counts and ordered is not terms else given)
        if walls and (solved := solve_all(ordered, walls)) is not None:
            link = question.link or _link(form.dim, walls, counts, ordered is terms)
            digits = {t: tuple(b >> j & 1 for j in range(form.dim)) for b, t in enumerate(rule_of(link).outcomes)}
            return _joined(question, link, solved, [digits[t] for t in sorted(digits)])
    return None


def _count_gains(question: Question) -> list[Vector]:
    """The steps of the loss, if they fall as they are. Otherwise another proof has a smaller constant."""
    columns = question.columns
    steps = [columns.advantage(t + 1, t).dense(columns.n) for t in polled(range(question.form.dim))]
    return steps if falling_gains(columns) == steps else []


def _tag_gains(question: Question, rule: Rule | None) -> list[Vector]:
    """What each binary digit of the prediction saves, from the lowest on, if the loss is the sum of these."""
    columns = question.columns
    count = question.form.dim
    outcomes = list(range(len(columns.integers)) if rule is None else rule.outcomes)
    if len(columns.integers) != 2**count or sorted(outcomes) != list(range(2**count)):
        return []
    costs = columns.integers[outcomes] - columns.integers[outcomes[0]]
    for j in range(count):
        if not np.array_equal(costs[2**j : 2 ** (j + 1)] - costs[2**j], costs[: 2**j]):
            return []
    return [columns.advantage(outcomes[2**j], outcomes[0]).dense(columns.n) for j in polled(range(count))]


def _own_wall(dim: int, term: Term, nodes: Sequence[Node], wall: Affine) -> tuple[tuple[Node, ...], Affine] | None:
    """The wall and its nodes in the term's coordinates, if it is a threshold on the term's score."""
    used, (row,) = pruned(dim, nodes, [wall])
    if not Notation(dim, used).is_flat or [i for i in row.terms if i < dim] != term.visible:
        return None
    values = [*[Affine.variable(0)] * dim, *map(Affine.variable, range(1, 1 + len(used)))]
    own = tuple(replace(node, args=tuple(arg.substitute(values) for arg in node.args)) for node in used)
    return own, row.substitute(values)


def _found_walls(dim: int, solved: Sequence[Solved]) -> Walls | None:
    """From the links that were found for the terms, if each chooses between its two predictions."""
    builder = Builder(dim)
    rows = []
    for term, _, outcome in polled(solved):
        assert outcome.link is not None
        rule = rule_of(outcome.link).closed_form or rule_of(outcome.link)
        if not isinstance(rule, LargestRule) or sorted(rule.outcomes) != [0, 1]:
            return None
        values = builder.copy_nodes(Form(1, rule.nodes, (), ()), list(map(Affine.variable, term.visible)))
        score_of = dict(zip(rule.outcomes, rule.scores, strict=True))
        rows.append(builder.constraint((score_of[1] - score_of[0]).substitute(values)))
    return Walls(*builder.finish(rows))


def _link(dim: int, walls: Walls, counts: bool, is_in_order: bool) -> Link:
    if counts:
        return link_of(CountRule(dim, walls.nodes, walls.rows if is_in_order else walls.rows[::-1]))
    sums = [Affine()]
    for wall in polled(walls.rows):
        sums += [own + wall for own in sums]
    return link_of(largest_rule(dim, walls.nodes, sums, range(len(sums))))


def _joined(question: Question, link: Link, solved: list[Solved], choices: Sequence[Choice]) -> Outcome:
    """Unless the link counts, `choices` has the terms' predictions for each column."""
    rule = rule_of(link)

    def proof() -> Json:
        terms = list(map(term_json, polled(solved)))
        if isinstance(rule, CountRule):
            return {"kind": "count-sum", "terms": terms, "given_link" if question.link else "link": count_json(rule)}
        offer = {} if question.link else {"link": link_json(link)}
        return {"kind": "sum", "terms": terms, "columns": list(map(list, choices)), **offer}

    method = solved[0].outcome.method if question.link else "rank test"
    bound = partial(regret_bound, question, link, partial(_constant, solved))
    is_large = question.loss.n_labels * question.loss.n_predictions >= _LARGE
    return Outcome(method, _REASON.format(count=len(solved)), proof, link, bound=bound, check_on_saving=is_large)


def _constant(solved: Sequence[Solved]) -> Constant:
    """By Cauchy–Schwarz, its square is the sum of the squares of the terms' constants."""
    distinct = {id(each.outcome): each for each in solved}
    found = {key: _bound_json(each.question, each.outcome) for key, each in distinct.items()}
    bounds = [found[id(each.outcome)] for each in solved]
    return Constant(sum((Fraction(own["constant"]) ** 2 for own in bounds), Fraction(0)), {"terms": bounds})


def _bound_json(question: Question, outcome: Outcome) -> Json:
    """A term's bound, which the checker accepts."""
    proof = outcome.proof_json()
    bound = outcome.bound() if outcome.bound else "the proof for one term gives none"
    stated: Json | None = statement_of(bound) or proof.get("regret_bound")
    if stated is None or stated["exponent"] != "1/2":
        raise NoBound(bound if isinstance(bound, str) else "one term has no bound by the square root of its regret")
    if objection := checker_objection(question, replace(outcome, proof=proof | {"regret_bound": stated})):
        raise NoBound(objection)
    return stated
