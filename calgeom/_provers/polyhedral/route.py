"""The prover for piecewise-linear surrogates, convex or not. Given time, it always decides."""

from __future__ import annotations

from calgeom._model.link import rule_of
from calgeom._model.outcome import Outcome
from calgeom._model.question import Question
from calgeom._model.surrogate import definition
from calgeom._provers.common.ordered_count import large_count, with_ordered_count
from calgeom._provers.polyhedral.links.best import check_best_link
from calgeom._provers.polyhedral.links.counting import probe_count
from calgeom._provers.polyhedral.links.found import BestRule
from calgeom._provers.polyhedral.links.given import LinkCheck
from calgeom._provers.polyhedral.some_link import decide_some_link
from calgeom._provers.polyhedral.sums.counting import decide_by_steps
from calgeom._provers.polyhedral.sums.product import ProductRule
from calgeom._provers.polyhedral.sums.route import decide_by_terms
from calgeom._provers.polyhedral.tilings.search import FEW_LABELS, MODEST_LABELS, TilingSearch

_NAME = "polyhedral"
_SUBJECTS = {
    "probe": "a look for a counterexample",
    "enumeration": "listing the minimisers",
    "symmetry": "listing the minimisers up to symmetry",
    "orbits": "listing them by their patterns",
    "embedding": "a proof from one minimiser for each prediction",
}


def decide(question: Question) -> Outcome | None:
    """None if the surrogate is not piecewise-linear, or if the one method that was asked for does not decide.

    Each loss must be bounded below.
    """
    if not question.psi.is_piecewise_linear:
        return None
    if question.method is not None:
        return _decide(question)
    return _by_counting(question) or with_ordered_count(_decide, question)


def _by_counting(question: Question) -> Outcome | None:
    """The ways that need no regions, for a link that counts. With many labels, such a link is tried unasked."""
    if question.link is None:
        return decide_by_steps(decide, question, None) if question.columns.n > MODEST_LABELS else None
    rule = large_count(question)
    if rule is None:
        return None
    outcome = decide_by_steps(decide, question, rule)
    if outcome is None:
        return probe_count(question, definition(question.psi).epigraph, rule) if rule.is_long else None
    # With few walls, the regions will give the smallest constant.
    return outcome if rule.is_long or outcome.regret_constant is not None else None


def _decide(question: Question) -> Outcome | None:
    attempt = question.attempt
    epigraph = definition(question.psi).epigraph
    if TilingSearch not in attempt.memo:
        attempt.memo[TilingSearch] = TilingSearch(epigraph)
    search = attempt.memo[TilingSearch]
    try:
        if _is_worth_splitting(question) and (outcome := decide_by_terms(decide, question, epigraph)):
            return outcome
        if question.link is None:
            return decide_some_link(question, search)
        if question.method is None and (outcome := check_best_link(question, search)):
            return outcome
        return LinkCheck(question, search).decide()
    finally:
        attempt.evidence.update(search.tried)
        tried = "; ".join(f"{_SUBJECTS.get(route, route)} {progress}" for route, progress in search.tried.items())
        remedy = "Allow more time, or try fewer labels." if question.method is None else "Try the other methods."
        attempt.notes[_NAME] = f"The search did not finish: {tried or 'it had barely begun'}. {remedy}"


def _is_worth_splitting(question: Question) -> bool:
    """With few labels the whole question is quick too, and gives the best link. A best link is checked as a whole."""
    is_large = question.columns.n > (MODEST_LABELS if question.form.is_convex else FEW_LABELS)
    rule = question.link and rule_of(question.link)
    return question.method is None and (is_large or isinstance(rule, ProductRule)) and not isinstance(rule, BestRule)
