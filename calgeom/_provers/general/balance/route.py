"""The route for a surrogate in which the labels compete for their scores."""

from calgeom._kernel.balance.rule import prove_by_balance
from calgeom._kernel.claim import Claim
from calgeom._kernel.errors import Invalid
from calgeom._kernel.polling import polling
from calgeom._model.certificate import claim_json
from calgeom._model.link import link_of, rule_of
from calgeom._model.outcome import Outcome
from calgeom._model.question import Question
from calgeom._model.surrogate import definition
from calgeom._provers.general.balance.link import StationaryRule
from calgeom._provers.general.balance.parts import proposal
from calgeom._support.budget import poll, report, step

METHOD = "balance"
_REASON = "Its minimiser determines p: no two distributions balance the losses' slopes at the same scores."
_NO_BOUND = "the proof is by limits, and gives no rate"


def prove(question: Question) -> Outcome | None:
    form = question.form
    if form.domain or form.hidden:
        return None
    report("balancing the losses' slopes")
    step()
    try:
        fields = proposal(form)
        if fields is None:
            return None
        proof = {"kind": METHOD, **fields}
        with polling(poll):
            prove_by_balance(Claim(claim_json(question)), proof)
    except Invalid as error:
        question.attempt.notes.setdefault("recovery", f"Its minimiser is not shown to determine p: {error}.")
        return None
    except ArithmeticError:  # numbers beyond floats
        return None
    link = link_of(StationaryRule(form, question.columns))
    return Outcome(METHOD, _REASON, proof, link=link, bound=lambda: _NO_BOUND)


def has_own_link(question: Question) -> bool:
    """Whether the given link is the one that this route's proof constructs, so that the proof answers for it."""
    rule = None if question.link is None else rule_of(question.link)
    if not isinstance(rule, StationaryRule) or definition(question.psi).form is None:
        return False
    if not (is_own := rule.is_for(question.form, question.columns)):
        question.attempt.notes[METHOD] = (
            "The link was made for another surrogate or loss. Leave it out to get a new one."
        )
    return is_own
