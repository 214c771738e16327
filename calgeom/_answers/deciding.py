"""One question, from its limits to its outcome. The schedule sees it once it is in a form that the provers take."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from calgeom._answers.curved_sums import decide_curved_sum
from calgeom._answers.exact_constants import carried_over, half_of, is_stable, rounded_question
from calgeom._answers.schedule import checker_objection, decide, is_curved
from calgeom._expression.boundedness import require_bounded
from calgeom._expression.numerical import Unbounded
from calgeom._model.link import link_of, rule_of
from calgeom._model.outcome import Outcome, Route
from calgeom._model.question import Question
from calgeom._model.surrogate import definition
from calgeom._provers.common.mixtures import Mixtures
from calgeom._provers.common.ordered_count import as_count, with_ordered_count
from calgeom._provers.general.balance import route as balance
from calgeom._support.budget import Budget, budget, report, step
from calgeom._support.errors import InputError, UndecidedError


class Limits(NamedTuple):
    time_limit: float | None = 120
    max_steps: int | None = None


def settle(question: Question, limits: Limits, as_meant: bool = True) -> tuple[Question, Outcome | None]:
    """The outcome, and the question that it answers: the given one, or that with its irrational constants rounded.

    Unless `as_meant`, an outcome for a piecewise-linear surrogate with rounded constants is taken as it is.
    """
    try:
        with budget(*limits) as whole:
            step()
            if question.psi.is_piecewise_linear:
                return _settle_rounded_first(question, whole, as_meant)
            if balance.has_own_link(question):
                return _settle_by_balance(question)
            answered, outcome = _settle_exact_first(question, whole)
            return answered, outcome and _with_target(answered, outcome)
    except UndecidedError as error:
        question.attempt.notes["stopped"] = f"Stopped because {error}."
        return question, None


def _with_target(question: Question, outcome: Outcome) -> Outcome:
    """A link that was found for this loss may be written in terms of it, or as a count."""
    if outcome.link is None or outcome.link in (question.link, question.psi.link):
        return outcome
    rule = rule_of(outcome.link)
    rule = as_count(question.form, rule) or rule
    return replace(outcome, link=link_of(rule.found_for(question.columns.integers)))


def _settle_by_balance(question: Question) -> tuple[Question, Outcome | None]:
    """A certificate has no way to name this link. It claims that some link works, and its proof constructs this one."""
    some_link = replace(question, link=None)
    outcome = balance.prove(some_link)
    if outcome is None or checker_objection(some_link, outcome) is not None:
        return question, None
    reason = f"{outcome.reason} The given link is the one that this proof constructs."
    return some_link, replace(outcome, link=question.link, reason=reason)


def _settle_rounded_first(question: Question, whole: Budget, as_meant: bool) -> tuple[Question, Outcome | None]:
    """The piecewise-linear prover takes rational numbers only."""
    rounded = rounded_question(question) or question
    try:
        outcome = _decide(rounded, whole)
    finally:
        question.attempt.notes.update(rounded.attempt.notes)
        question.attempt.evidence.update(rounded.attempt.evidence)
    is_exact = rounded is question and definition(question.psi).reading.exact is None
    if outcome is None or is_exact or not as_meant:
        return rounded, outcome
    return carried_over(question, rounded, outcome, partial(_decide, whole=whole), whole)


def _settle_exact_first(question: Question, whole: Budget) -> tuple[Question, Outcome | None]:
    rounded = rounded_question(question)
    if rounded is None:
        return question, _decide(question, whole)
    question.attempt.notes["stopped"] = "The exact constants got half of the time or steps, and used that up."
    with half_of(whole):
        outcome = _decide(question, whole)
        del question.attempt.notes["stopped"]
        if outcome is not None:
            return question, outcome
    outcome = _decide(rounded, whole)
    if outcome is not None and is_stable(question, rounded, outcome, partial(_decide, whole=whole)):
        return rounded, outcome
    return question, None


def _decide(question: Question, whole: Budget) -> Outcome | None:
    """By the schedule. A loss that is unbounded below may still be bounded under the distributions in question."""
    report("bounding the losses below")
    try:
        require_bounded(definition(question.psi), question.psi.labels)
    except Unbounded:
        if question.on is None:
            raise
        return _decide_on_vertices(question, whole)
    route = partial(decide, whole=whole)
    outcome = _decide_curved(route, question, whole) if is_curved(question) else route(question)
    if outcome is None and question.on is not None and len(question.areas) == 1 and is_curved(question):
        return _decide_on_vertices(question, whole)  # the new losses may be of a kind that a prover knows
    return outcome


def _decide_curved(route: Route, question: Question, whole: Budget) -> Outcome | None:
    """A link that makes many separate choices has too many regions, so the provers get smaller questions."""
    outcome = None
    with half_of(whole), suppress(InputError):
        outcome = decide_curved_sum(route, question)
    if outcome is not None and (outcome.check_on_saving or checker_objection(question, outcome) is None):
        return outcome
    return with_ordered_count(route, question)


def _decide_on_vertices(question: Question, whole: Budget) -> Outcome | None:
    mixtures = Mixtures(question)
    require_bounded(definition(question.psi), question.psi.labels, mixtures.labels)
    outcome = mixtures.decide(partial(decide, whole=whole))
    if outcome is None:
        return None
    if outcome.link is not None and (closed_form := rule_of(outcome.link).closed_form) is not None:
        outcome = replace(outcome, link=link_of(closed_form))  # which does not speak of the new labels
    elif outcome.link is not None and question.link is None:
        outcome = replace(outcome, link=link_of(rule_of(outcome.link).with_own_labels()))
    if not outcome.check_on_saving and (objection := checker_objection(question, outcome)):
        question.attempt.notes["vertices"] = objection
        return None
    return outcome
