"""Deciding a sum term by term. Both regrets are the sums of the terms' regrets, under the classes' distributions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from calgeom._exact.numbers import ZERO, Vector
from calgeom._expression.epigraph import Epigraph
from calgeom._model.certificate import Json, claim_json
from calgeom._model.link import link_of, rule_of
from calgeom._model.loss import Loss
from calgeom._model.outcome import Extremal, Outcome, Route
from calgeom._model.question import Question
from calgeom._model.surrogate import definition, surrogate_of
from calgeom._model.witness import Witness
from calgeom._provers.polyhedral.refutation import holds, refutation
from calgeom._provers.polyhedral.sums.product import ProductRule
from calgeom._provers.polyhedral.sums.splitting import Choice, Term, split_form, split_link, split_loss
from calgeom._support.budget import report
from calgeom._support.errors import InputError


class Solved(NamedTuple):
    term: Term
    question: Question
    outcome: Outcome


def term_json(solved: Solved) -> Json:
    term, question, outcome = solved
    proof = outcome.proof_json()
    proof.pop("regret_bound", None)  # the proof of the sum's own bound has it
    claim = claim_json(question) | {"regret_constant": proof.pop("regret_constant", None)}
    kept = {field: claim[field] for field in ("loss", "surrogate", "link", "regret_constant")}
    return {"coordinates": term.coordinates, "classes": term.classes, **kept, "proof": proof}


def decide_by_terms(route: Route, question: Question, epigraph: Epigraph) -> Outcome | None:
    """None if the question is no sum, or if its terms do not settle it. The `route` decides each term."""
    found = solve_terms(route, question)
    if found is None:
        return None
    solved, choices = found
    whole = _Sum(question, epigraph, solved, choices)
    failed = next((i for i, each in enumerate(solved) if not each.outcome.calibrated), None)
    return whole.calibrated() if failed is None else whole.refuted(failed)


def solve_terms(route: Route, question: Question) -> tuple[list[Solved], list[Choice]] | None:
    """The outcome for each term, and for each column its choice of the terms' columns."""
    report("looking for independent scores")
    terms = split_form(question.form)
    split = None if terms is None else split_loss(question.columns, terms)
    if terms is None or split is None:
        return None
    options, choices = split
    rules = None if question.link is None else split_link(rule_of(question.link), terms, choices)
    if question.link is not None and rules is None:
        return None

    solved = []
    for i, term in enumerate(terms):
        psi = surrogate_of(term.form)
        loss = Loss([[Fraction(x, question.columns.denominator) for x in row] for row in options[i].T.tolist()])
        own = Question(psi, loss, None if rules is None else link_of(rules[i]))
        try:
            outcome = route(own)
        except InputError:  # a hole in the link, which is better reported at a point of the whole domain
            return None
        if outcome is None:
            return None
        solved.append(Solved(term, own, outcome))
    return solved, choices


class _Sum:
    """Puts the terms' outcomes together."""

    def __init__(self, question: Question, epigraph: Epigraph, solved: list[Solved], choices: Sequence[Choice]) -> None:
        self._question = question
        self._epigraph = epigraph
        self._solved = solved
        self._choices = choices
        columns = range(len(choices)) if question.link is None else rule_of(question.link).outcomes
        self._column_of = {choices[t]: t for t in reversed(columns)}

    def calibrated(self) -> Outcome | None:
        question = self._question
        outcomes = [each.outcome for each in self._solved]
        method = Counter(outcome.method for outcome in outcomes).most_common(1)[0][0]
        reason = f"The surrogate and the loss are sums of {len(outcomes)} independent terms, and each is calibrated."
        if question.link is None:
            rules = [rule_of(outcome.link) for outcome in outcomes if outcome.link is not None]
            rule = ProductRule(rules, [each.term.visible for each in self._solved], self._column_of)
            return Outcome(method, reason, partial(self._json, None), link_of(rule), check_on_saving=True)
        constants = [outcome.regret_constant for outcome in outcomes if outcome.regret_constant is not None]
        if question.on is not None or len(constants) < len(outcomes):
            reason += " The smallest regret constant was not computed."
            return Outcome(method, reason, partial(self._json, None), question.link, check_on_saving=True)
        constant = max(constants)
        worst = constants.index(constant)
        extremal = outcomes[worst].extremal
        if extremal is not None:
            u, (p,), t = self._lifted(worst, extremal.u, [extremal.p], extremal.prediction)
            assert t is not None
            extremal = Extremal(u[: question.psi.dim], p, t)
        proof = partial(self._json, constant)
        return Outcome(method, reason, proof, question.link, None, constant, extremal, check_on_saving=True)

    def refuted(self, failed: int) -> Outcome | None:
        outcome = self._solved[failed].outcome
        assert outcome.witness is not None
        own = outcome.witness
        witness = Witness(*self._lifted(failed, own.u, own.distributions, own.prediction))
        if not holds(self._question, self._epigraph, witness):
            return None
        return refutation(self._question, self._epigraph, witness, outcome.method)

    def _lifted(
        self, index: int, u: Vector, distributions: Sequence[Vector], prediction: int | None
    ) -> tuple[Vector, tuple[Vector, ...], int | None]:
        """One term's scores, distributions and prediction, with the other terms at a minimiser.

        Each class stands for its label that is most like label 0 in the other terms, so that they see little change.
        """
        term = self._solved[index].term
        others = [each.term.classes for each in self._solved if each.term is not term]
        labels = sorted(range(len(term.classes)), key=lambda y: sum(classes[y] != classes[0] for classes in others))
        label_of = {term.classes[y]: y for y in reversed(labels)}
        lifted = []
        for q in distributions:
            p = [ZERO] * len(term.classes)
            for c, share in enumerate(q):
                p[label_of[c]] = share
            lifted.append(tuple(p))

        scores = list(self._epigraph.minimiser(lifted[0]))
        own_scores = definition(self._solved[index].question.psi).epigraph.with_hidden(u)
        for i, x in zip(term.coordinates, own_scores, strict=False):
            scores[i] = x
        if prediction is None:
            return tuple(scores), tuple(lifted), None
        choice = []
        for each in self._solved:
            assert each.question.link is not None
            visible = tuple(scores[i] for i in each.term.visible)
            choice.append(prediction if each.term is term else rule_of(each.question.link).predict(visible))
        return tuple(scores), tuple(lifted), self._column_of[tuple(choice)]

    def _json(self, constant: Fraction | None) -> Json:
        return {
            "kind": "sum",
            "regret_constant": None if constant is None else str(constant),
            "terms": list(map(term_json, self._solved)),
            "columns": list(map(list, self._choices)),
        }
