"""The regret bound that goes with a yes for a curved surrogate."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction

from calgeom._kernel.errors import Invalid
from calgeom._kernel.polling import polling
from calgeom._model.bound import RegretBound
from calgeom._model.certificate import Json
from calgeom._model.link import Link
from calgeom._model.question import Question
from calgeom._model.regret_ratio import Worst
from calgeom._provers.bounds.one_score import inverse_transform
from calgeom._provers.bounds.rounding import NoBound, decimal_above, root_above, shown_above
from calgeom._support.budget import poll


@dataclass(frozen=True)
class Constant:
    """Target regret² <= `square` · surrogate regret. `proof` is what the kernel needs beyond the proof of the yes."""

    square: Fraction
    proof: Json = field(default_factory=dict)
    near_worst: Sequence[Worst] = ()
    is_cut_short: bool = False
    is_too_large: bool = False

    @property
    def shown(self) -> Fraction:
        return decimal_above(root_above(self.square))

    def json(self) -> Json:
        """The certificate's `regret_bound`."""
        return {"constant": str(self.shown), "exponent": "1/2"} | ({"proof": self.proof} if self.proof else {})


def stated(find_constant: Callable[[], Constant]) -> Json:
    """The field with which a proof states this bound. It is empty if there is no bound."""
    with suppress(NoBound, Invalid, OverflowError):
        found = find_constant()
        shown_above(found.shown)
        return {"regret_bound": found.json()}
    return {}


def regret_bound(question: Question, link: Link, find_constant: Callable[[], Constant]) -> RegretBound | str:
    """The square-root bound, and the ψ-transform's where that applies. If there is neither, the reason why."""
    linked = replace(question, link=link)
    transform = inverse_transform(question, link)
    try:
        with polling(poll):
            found = find_constant()
        constant = shown_above(found.shown)
        search = found.near_worst, found.is_cut_short, found.is_too_large
        return RegretBound(constant, Fraction(1, 2), transform, linked, found.json(), *search)
    except (NoBound, Invalid) as error:
        reason = str(error)
    except OverflowError:
        reason = "its constant is beyond the range of floats"
    return reason if transform is None else RegretBound(None, None, transform, linked)
