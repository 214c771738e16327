"""The provers, in the order in which they are tried, and how they share one budget."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from calgeom._answers.plain_links import by_plain_link
from calgeom._kernel.checker import check_document
from calgeom._kernel.errors import Invalid
from calgeom._kernel.feasibility import NO_POINT
from calgeom._model.certificate import certificate_json
from calgeom._model.link import rule_of
from calgeom._model.outcome import Outcome, Route
from calgeom._model.question import Question
from calgeom._model.rules import NoRegions
from calgeom._model.surrogate import definition
from calgeom._provers.convex import route as convex
from calgeom._provers.convex.refutation import signs
from calgeom._provers.general import one_sided, transfer, unconstrained
from calgeom._provers.general.balance import route as balance
from calgeom._provers.general.charts import route as charts
from calgeom._provers.general.improvement import route as improvement
from calgeom._provers.general.recovery import route as recovery
from calgeom._provers.general.refutation import route as refutation
from calgeom._provers.polyhedral import route as polyhedral
from calgeom._support.budget import Budget, budget, poll, report, seconds_left
from calgeom._support.errors import LimitError, UndecidedError

_FIRST_SECONDS = 30  # a route's first turn, when the caller set no limit at all


class Prover(NamedTuple):
    name: str
    applies: Callable[[Question], bool]
    route: Route
    shares: int = 1
    """Of the time. A route that decides most questions, and must start again if it is stopped, has more."""


def is_piecewise_linear(question: Question) -> bool:
    """Whether the surrogate is, and the link too if one is given."""
    return question.psi.is_piecewise_linear and not (question.link and rule_of(question.link).nodes)


def is_curved(question: Question) -> bool:
    """Whether it was read exactly, and is not piecewise-linear."""
    return definition(question.psi).form is not None and not is_piecewise_linear(question)


def is_curved_and_convex(question: Question) -> bool:
    return is_curved(question) and question.form.is_convex


def is_curved_and_not_convex(question: Question) -> bool:
    return is_curved(question) and not question.form.is_convex


def is_curved_with_no_link(question: Question) -> bool:
    return is_curved(question) and question.link is None


def is_curved_with_pinned_shift(question: Question) -> bool:
    return is_curved(question) and unconstrained.only_pins_shift(question)


def thresholds_many_scores(question: Question) -> bool:
    return is_curved_and_convex(question) and bool(signs.walls_of(question))


def is_sampled(question: Question) -> bool:
    return definition(question.psi).form is None


SCHEDULE = [
    Prover("piecewise-linear", is_piecewise_linear, polyhedral.decide),
    Prover(
        "unconstrained",
        is_curved_with_pinned_shift,
        partial(unconstrained.prove, [recovery.prove, convex.prove, improvement.prove]),
        shares=2,
    ),
    Prover("signs", thresholds_many_scores, signs.refute),
    Prover("recovery", is_curved, recovery.prove, shares=2),
    Prover("one-sided", is_curved, partial(one_sided.prove, recovery.prove)),
    Prover("transfer", is_curved, transfer.prove),
    Prover("convex", is_curved_and_convex, convex.prove),
    Prover("softmax chart", is_curved_and_not_convex, partial(charts.prove_least_squares, convex.prove)),
    Prover("improvement", is_curved, improvement.prove, shares=2),
    Prover("chart", is_curved, partial(charts.prove, [convex.prove, improvement.prove])),
    Prover("plain link", is_curved_with_no_link, partial(by_plain_link, improvement.prove)),
    Prover("balance", is_curved_with_no_link, balance.prove),
    Prover("convex search", is_curved_and_convex, convex.search),
    Prover("refutation", is_curved, refutation.refute),
    Prover("sampling", is_sampled, convex.search),  # it gathers evidence, and proves nothing
]


def decide(question: Question, whole: Budget) -> Outcome | None:
    """The first outcome that the checker accepts. If there is none, `question.attempt` says why.

    Each route gets a share of what is left. One that uses up its share waits until the others have run.
    """
    waiting = [prover for prover in SCHEDULE if prover.applies(question)]
    turns = dict.fromkeys(waiting, 0)
    while waiting:
        seconds, steps = _share(whole, waiting, turns[waiting[0]])
        prover = waiting.pop(0)
        turns[prover] += 1
        outcome = None
        with budget(seconds, steps) as share:
            try:
                outcome = _run(prover, question)
            except UndecidedError:
                if not is_spent(share):
                    raise  # it was the whole budget, or memory
                waiting.append(prover)
        if outcome is None:
            poll()
        else:
            objection = None if outcome.check_on_saving else checker_objection(question, outcome)
            if objection is None:
                return outcome
            question.attempt.notes[prover.name] = objection
    return None


def checker_objection(question: Question, outcome: Outcome) -> str | None:
    """Why the certificate checker refuses the outcome, or None if it accepts it."""
    report("confirming the proof")
    try:
        check_document(certificate_json(question, outcome.calibrated, outcome.method, outcome.proof_json()), poll)
    except Invalid as error:
        if str(error) == NO_POINT:
            return "No scores were found at which every loss is finite. Check the domain, and each logarithm and root."
        return f"A proof was found, but the certificate checker refuses it: {error}."
    return None


def _share(whole: Budget, waiting: list[Prover], earlier_turns: int) -> tuple[float | None, int | None]:
    """The seconds and steps for the turn of the first route that is waiting."""
    if len(waiting) == 1:
        return None, None
    if whole.max_steps == math.inf and seconds_left() == math.inf:
        return _FIRST_SECONDS * 4**earlier_turns, None
    if earlier_turns:  # every route has had its share, and a smaller one would get no further
        return None, None
    if whole.max_steps < math.inf:  # share the steps alone, so that every run is the same
        return None, int(whole.max_steps - whole.steps) // len(waiting)
    return seconds_left() * waiting[0].shares / sum(prover.shares for prover in waiting), None


def is_spent(share: Budget) -> bool:
    return share.steps > share.max_steps or time.monotonic() - share.started >= share.time_limit


def _run(prover: Prover, question: Question) -> Outcome | None:
    try:
        return prover.route(question)
    except (LimitError, NoRegions) as error:
        question.attempt.notes[prover.name] = str(error)
    except Invalid as error:  # one of the checker's own limits, met while searching
        question.attempt.notes[prover.name] = f"One kind of proof stopped because {error}."
    except ValueError as error:
        if "integer string conversion" not in str(error):  # Python has no class of its own for this error
            raise
        question.attempt.notes[prover.name] = "The numbers in one proof grew too long to write. Round the costs."
    return None
