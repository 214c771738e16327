"""The route for a surrogate whose minimiser determines linear functions of p."""

from contextlib import suppress
from dataclasses import replace

from calgeom._kernel.polling import polling
from calgeom._model.curved_rules import CountRule
from calgeom._model.link import rule_of
from calgeom._model.outcome import Outcome
from calgeom._model.question import Question
from calgeom._model.rules import Rule
from calgeom._provers.general.recovery.analysis import Analysis, analysis_of, has_plain_variance, with_own_weights
from calgeom._provers.general.recovery.counting import prove_count
from calgeom._provers.general.recovery.found import find_link
from calgeom._provers.general.recovery.given import decide_link
from calgeom._provers.general.recovery.point import refute_at_point
from calgeom._support.budget import poll


def prove(question: Question) -> Outcome | None:
    with polling(poll), suppress(OverflowError):  # numbers beyond floats are left to the other routes
        analysis = analysis_of(question)
        if isinstance(analysis, Analysis):
            if question.link is None:
                outcome = find_link(question, analysis)
            elif (outcome := _by_counting(question, analysis, rule_of(question.link))) is not None:
                return outcome
            else:
                outcome = decide_link(question, analysis, question.link) or refute_at_point(question, analysis)
            return outcome and _with_plain_variances(question, analysis, outcome)
        if analysis is not None and question.link is None:
            question.attempt.notes["recovery"] = f"Its minimiser is not shown to determine p: {analysis}."
    return None


def _by_counting(question: Question, analysis: Analysis, rule: Rule) -> Outcome | None:
    return prove_count(question, analysis, rule) if isinstance(rule, CountRule) and rule.is_long else None


def _with_plain_variances(question: Question, analysis: Analysis, outcome: Outcome) -> Outcome:
    """A yes for a weighted logistic or squared loss has a shorter and sharper bound if the weights are taken out."""
    if outcome.link is None or all(map(has_plain_variance, analysis.entries)):
        return outcome
    unweighted = with_own_weights(analysis)
    other = None if unweighted is None else decide_link(question, unweighted, outcome.link)
    return replace(other, method=outcome.method) if other is not None and other.calibrated else outcome
