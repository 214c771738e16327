"""A question with its outcome, and what follows from them on demand: a plain link, a bound, the certificate."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

from calgeom._answers.deciding import Limits, settle
from calgeom._answers.plain_links import is_unbeaten, plain_links
from calgeom._answers.rounding import witness_regret
from calgeom._answers.schedule import checker_objection
from calgeom._model.bound import RegretBound, is_cut_short, is_loose, is_too_large, not_known_smallest, statement_of
from calgeom._model.certificate import certificate_json, certificate_text, link_json
from calgeom._model.curved_rules import CountRule
from calgeom._model.link import Link, rule_of
from calgeom._model.outcome import Json, Outcome
from calgeom._model.question import Question
from calgeom._model.surrogate import definition
from calgeom._provers.bounds.effort import thoroughly
from calgeom._provers.convex import route as convex
from calgeom._provers.general.improvement import route as improvement
from calgeom._provers.general.largest_share.bound import largest_share_bound
from calgeom._provers.polyhedral.links.found import BestRule
from calgeom._support.budget import budget
from calgeom._support.errors import InputError, UndecidedError

_FEW_LABELS = 4
_FURTHER_STEPS = 4000  # what each further proof is worth, for a plainer link or for a bound


class Answer:
    """What stands behind a `Verdict`. The outcome is None if the question is undecided."""

    def __init__(self, question: Question, outcome: Outcome | None, limits: Limits) -> None:
        self.question = question
        self.outcome = outcome
        self.limits = limits
        self.any_link: Answer | None = None
        """Whether some other link works, once that has been asked."""
        self.plainer: Answer | None = None
        """The yes for a plain link that `linked` passed over for its larger constant."""

    @property
    def calibrated(self) -> bool | None:
        return None if self.outcome is None else self.outcome.calibrated

    @property
    def link(self) -> Link | None:
        """The link that this outcome is about."""
        return None if self.outcome is None else self.outcome.link

    def with_link(self, link: Link | None, limits: Limits) -> Answer:
        return ask(replace(self.question, link=link, method=None), limits, as_meant=link is None)

    def without_link(self, limits: Limits | None = None) -> Answer:
        """The answer for some link. It is sought again only if a smaller effort left it undecided."""
        limits = limits or self.limits
        known = self.any_link
        if known is None or (known.calibrated is None and known.limits != limits):
            known = self.any_link = self.with_link(None, limits)
        return known

    @cached_property
    def linked(self) -> Answer:
        """For a yes about some link: the yes for a plain link that is as good as the one found. Otherwise itself."""
        if self.link is None or self.question.link is not None or not self.question.psi.is_piecewise_linear:
            return self
        limits = Limits(self.limits.time_limit, _FURTHER_STEPS)
        found = rule_of(self.link)
        is_small = self.question.loss.n_labels <= _FEW_LABELS
        if (
            not isinstance(found, BestRule)
            or found.columns is not self.question.columns
            or self.question.on is not None
        ):
            # It need not have the least constant. Of equally good plain links, the first is the plainest.
            answers = self._plain_answers(limits)
            return min(answers, key=_constant, default=self) if is_small else next(answers, self)
        best = None
        for answer in self._plain_answers(limits):
            if answer.outcome is not None and is_unbeaten(self.question, found, answer.outcome):
                return answer
            best = best or self.with_link(self.link, limits)
            if _constant(answer) <= _size(best.bound):  # which is infinite if the best link's constant is out of reach
                return answer
            self.plainer = self.plainer or answer
        return best if best is not None and best.calibrated else self

    def _plain_answers(self, limits: Limits) -> Iterator[Answer]:
        """The yes for each plain link that works."""
        candidates = plain_links(self.question)
        while True:
            link = None
            with suppress(UndecidedError), budget(*limits):
                link = next(candidates, None)
            if link is None:
                return
            try:
                answer = self.with_link(link, limits)
            except InputError:  # the surrogate's usual link leaves a hole
                continue
            if answer.calibrated:
                yield answer

    @cached_property
    def bound(self) -> RegretBound | str:
        """The regret bound under the link of `linked`, or why there is none."""
        outcome = self.outcome
        if outcome is None or outcome.link is None:
            return "it was not proved calibrated"
        if self.linked is not self:
            return self.linked.bound
        if outcome.regret_constant is None and outcome.bound is None and self.question.link is None:
            return self.with_link(outcome.link, self.limits).bound
        if isinstance(self._own_bound, str) and not self.question.psi.is_piecewise_linear:
            return self._general_bound() or self._own_bound
        return self._own_bound

    @property
    def known_bound(self) -> RegretBound | str:
        """`bound`, unless that has not been asked for and would take long to sharpen."""
        return self._usual_bound if self.is_unsharpened and "bound" not in vars(self) else self.bound

    def forgo_sharpening(self) -> None:
        """Where sharpening would take long, the bound is from now on the one without it, in the certificate too."""
        self.bound = self.known_bound

    @property
    def is_unsharpened(self) -> bool:
        """Whether the usual effort was too little to sharpen the bound, and no more has been spent."""
        if self.outcome is None or self.question.psi.is_piecewise_linear or "_own_bound" in vars(self):
            return False
        return is_cut_short(self._usual_bound)

    @cached_property
    def _usual_bound(self) -> RegretBound | str:
        outcome = self.outcome
        assert outcome is not None
        if outcome.bound is None or outcome.link is None:
            return _why_no_constant(outcome)
        if outcome.quick_bound is not None:
            found = self._confirmed(outcome.bound)
            if is_too_large(found) and is_loose(found):  # this bound treats all the pairs of predictions at once
                found = min(
                    found, self._confirmed(partial(largest_share_bound, self.question, outcome.link)), key=_size
                )
            return self._confirmed(outcome.quick_bound) if isinstance(found, str) else found
        if self.question.psi.is_piecewise_linear:
            return self._confirmed(outcome.bound)
        at_ties = self._confirmed(partial(largest_share_bound, self.question, outcome.link))
        if _size(at_ties) < _stated_constant(outcome) and not is_loose(at_ties):
            return at_ties
        return min(self._confirmed(outcome.bound), at_ties, key=_size)

    @cached_property
    def _own_bound(self) -> RegretBound | str:
        outcome = self.outcome
        assert outcome is not None
        if outcome.regret_constant is not None:
            return RegretBound(outcome.regret_constant, Fraction(1))
        if outcome.bound is None or not is_cut_short(self._usual_bound):
            return self._usual_bound
        with thoroughly():
            found = self._confirmed(outcome.bound)
        return self._usual_bound if isinstance(found, str) else found

    def _confirmed(self, find: Callable[[], RegretBound | str]) -> RegretBound | str:
        """A bound that the proof of the yes does not state is put to the checker, just as a verdict is."""
        assert self.outcome is not None
        try:
            with budget(*self.limits):
                found = find()
                if isinstance(found, str):
                    return found
                stating = None if self.outcome.check_on_saving else _stating(self.outcome, found)
                if stating is not None and (objection := checker_objection(self.question, stating)) is not None:
                    return objection
        except UndecidedError as error:
            return str(error)
        return not_known_smallest(found, replace(self.question, link=self.link))

    def _general_bound(self) -> RegretBound | None:
        """From a second proof, by the prover whose proofs always come with a bound. It takes the first one's place."""
        assert self.outcome is not None and self.link is not None
        if isinstance(rule := rule_of(self.link), CountRule) and rule.is_long:
            return None
        question = replace(self.question, link=self.link)
        with suppress(InputError, UndecidedError), budget(self.limits.time_limit, _FURTHER_STEPS):
            outcome = improvement.prove(question)
            if outcome is None or outcome.bound is None or isinstance(found := outcome.bound(), str):
                return None
            offer = {} if self.question.link else {"link": link_json(self.link)}
            second = replace(self.outcome, proof=outcome.proof_json() | offer, check_on_saving=False)
            if checker_objection(self.question, second) is None:
                self.outcome = second
                return not_known_smallest(found, question)
        return None

    def evidence(self) -> dict[str, Any] | None:
        """What was tried, if it is undecided. For a surrogate from code, what a numerical search sees in any case."""
        if self.outcome is None:
            return dict(self.question.attempt.evidence)
        if definition(self.question.psi).reading.sampled is None:
            return None
        seen: dict[str, Any] = {"distributions": 0, "closest": None}
        with suppress(UndecidedError), budget(*self.limits):
            seen = convex.evidence(self.question)
        witness = self.outcome.witness
        if witness is not None and not seen.get("suspect"):  # the search missed what the proof found
            seen["closest"] = {
                "u": [float(x) for x in witness.u],
                "distributions": [[float(x) for x in p] for p in witness.distributions],
                "prediction": witness.prediction,
                "surrogate_regret": 0.0,
                "target_regret": float(witness_regret(self.question, witness)),
            }
        return seen | {"suspect": witness is not None}

    def _checked(self) -> tuple[bool, str, Json]:
        """The verdict, the method and the proof, which the checker has by then accepted. It states `bound`."""
        assert self.outcome is not None
        outcome = self.outcome
        if outcome.bound is not None and not self.question.psi.is_piecewise_linear:
            bound = self.bound
            outcome = _stating(self.outcome, bound) or self.outcome
        if outcome.check_on_saving:
            outcome = replace(outcome, proof=outcome.proof_json(), check_on_saving=False)
            with budget():
                objection = checker_objection(self.question, outcome)
            if objection is not None:
                raise UndecidedError(f"{objection} Nothing was written.")
            self.outcome = outcome
        return outcome.calibrated, outcome.method, outcome.proof_json()

    def certificate(self) -> Json:
        return certificate_json(self.question, *self._checked())

    def certificate_text(self) -> str:
        return certificate_text(self.question, *self._checked())

    def __getstate__(self) -> dict[str, Any]:
        """The functions that write the proof and find the bound do not pickle, so they are called now."""
        if self.outcome is None:
            return vars(self)
        bound = None if self.outcome.bound is None else partial(copy, self._own_bound)
        return vars(self) | {
            "outcome": replace(self.outcome, proof=self.outcome.proof_json(), bound=bound, quick_bound=None)
        }


def ask(question: Question, limits: Limits, as_meant: bool = True) -> Answer:
    return Answer(*settle(question, limits, as_meant), limits)


def _stating(outcome: Outcome, bound: RegretBound | str) -> Outcome | None:
    """The outcome with a proof that states this bound. None if there is nothing to add to its own."""
    statement = statement_of(bound)
    if statement is None:
        return None
    proof = outcome.proof_json()
    return (
        None if proof.get("regret_bound") == statement else replace(outcome, proof=proof | {"regret_bound": statement})
    )


def _why_no_constant(outcome: Outcome) -> str:
    """A piecewise-linear yes says so in its reason."""
    sentence = next((own for own in outcome.reason.split(". ") if "regret constant" in own), "This proof gives none")
    return sentence[0].lower() + sentence[1:].rstrip(".")


def _size(bound: RegretBound | str) -> Fraction | float:
    return math.inf if isinstance(bound, str) or bound.constant is None else bound.constant


def _stated_constant(outcome: Outcome) -> Fraction | float:
    """Of the bound that the proof of the yes has itself."""
    stated = outcome.proof_json().get("regret_bound")
    return math.inf if stated is None else Fraction(stated["constant"])


def _constant(answer: Answer) -> Fraction | float:
    """The smallest regret constant of the answer's link, or infinity if it is not known."""
    if answer.outcome is None or answer.outcome.regret_constant is None:
        return math.inf
    return answer.outcome.regret_constant
