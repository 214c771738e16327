"""The route: drop a domain that only pins the common shift of the scores. Only a yes is carried back."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from calgeom._kernel.expression import read_surrogate
from calgeom._kernel.reductions.unconstrained import UNCONSTRAINED, ignores_shift, is_reached_by_shift
from calgeom._model.certificate import form_json
from calgeom._model.outcome import Outcome, Route
from calgeom._model.question import Question
from calgeom._model.surrogate import surrogate_of
from calgeom._support.errors import InputError


def only_pins_shift(question: Question) -> bool:
    if not question.form.domain or question.form.hidden:
        return False
    psi = read_surrogate(form_json(question.form))
    return is_reached_by_shift(psi) and ignores_shift(psi)


def without_domain(question: Question) -> Question:
    form = replace(question.form, domain=())
    return replace(question, psi=surrogate_of(form, question.psi.labels))


def prove(routes: Sequence[Route], question: Question) -> Outcome | None:
    """Each route declines what it does not take."""
    inner = without_domain(question)
    for route in routes:
        with suppress(InputError):  # a link may cover the domain alone
            if (outcome := route(inner)) is not None:
                return outcome.with_fields({UNCONSTRAINED: True}) if outcome.calibrated else None
    return None
