"""A link that counts walls which the domain keeps in order has one region for each count, and not 2ⁿ."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from calgeom._exact.affine import Affine
from calgeom._exact.lp import LinearProgram
from calgeom._expression.form import Form
from calgeom._geometry.cover import Region
from calgeom._model.certificate import Json, count_json, sparse_json
from calgeom._model.curved_rules import CountRule, region_rule
from calgeom._model.link import link_of, rule_of
from calgeom._model.outcome import Outcome, Route
from calgeom._model.question import Question
from calgeom._model.rules import LargestRule, Rule
from calgeom._support.budget import polled

FEW_WALLS = 3  # up to here, the regions are few enough for any prover and any reader


def large_count(question: Question) -> CountRule | None:
    """The rule of the question's link, if that counts more than a few walls."""
    rule = None if question.link is None else rule_of(question.link)
    return rule if isinstance(rule, CountRule) and len(rule.walls) > FEW_WALLS else None


def with_ordered_count(route: Route, question: Question) -> Outcome | None:
    """What the route makes of the question, with those few regions for its link if it is of this kind."""
    rule = large_count(question)
    if rule is None or not question.form.domain:
        return route(question)
    for is_reversed, walls in ((False, rule.walls), (True, rule.walls[::-1])):
        if (order := _order_json(question.form, walls)) is not None:
            inner = replace(question, link=link_of(region_rule(rule.dim, rule.nodes, regions_of_count(walls))))
            try:
                outcome = route(inner)
            finally:
                question.attempt.notes.update(inner.attempt.notes)
                question.attempt.evidence.update(inner.attempt.evidence)
            if outcome is None:
                return None
            fields = {"given_link": count_json(rule), "reversed": is_reversed, "order": order}
            link = question.link if outcome.calibrated else None
            return replace(outcome, proof=partial(_json, outcome, fields), link=link)
    return route(question)


def as_count(form: Form, rule: Rule) -> CountRule | None:
    """The same link on the domain, if it takes the largest running sum of walls that the domain keeps in order."""
    if not form.domain or not isinstance(rule, LargestRule):
        return None
    if rule.dim < 2 or list(rule.outcomes) != list(range(rule.dim + 1)):
        return None
    notation, steps = rule.notation(None).simplified([b - a for a, b in pairwise(rule.scores)])
    if not notation.is_flat or any(len(notation.varying(step).terms) != 1 for step in steps):
        return None
    walls = list(map(notation.unit, steps))
    return None if _order_json(form, walls) is None else CountRule(rule.dim, notation.nodes, walls)


def regions_of_count(walls: Sequence[Affine]) -> list[tuple[int, Region]]:
    """For each t, where t of some falling walls are positive."""
    return [(t, (*walls[:t][-1:], *(-wall for wall in walls[t : t + 1]))) for t in range(len(walls) + 1)]


def _order_json(form: Form, walls: Sequence[Affine]) -> list[Json] | None:
    """Multipliers on the rows of the domain, which show each wall to be at least the next."""
    program = LinearProgram(form.size, form.domain)
    order = []
    for wall, following in polled(pairwise(walls)):
        gap = wall - following
        if any(i >= form.dim - form.hidden for i in gap.terms):  # the thresholds differ by an irrational amount
            return None
        least = program.minimise(gap)
        if not least.optimal or least.value < 0:
            return None
        order.append(sparse_json(least.multipliers))
    return order


def _json(outcome: Outcome, fields: Json) -> Json:
    inner = outcome.proof_json()
    claimed: Json = {field: inner.pop(field) for field in ("regret_constant", "regret_bound") if field in inner}
    kind = "count-ordered-yes" if outcome.calibrated else "count-ordered-no"
    return {"kind": kind, **claimed, **fields, "proof": inner}
