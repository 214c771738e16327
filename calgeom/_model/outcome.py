"""What a prover hands back. A route takes a `Question`, and gives an `Outcome` or nothing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

from calgeom._exact.numbers import Vector
from calgeom._model.bound import RegretBound
from calgeom._model.link import Link
from calgeom._model.question import Question
from calgeom._model.witness import Witness

Json = dict[str, Any]


class Extremal(NamedTuple):
    """Where a regret bound is tight: the link predicts `prediction` at u, or arbitrarily near, and p is the truth."""

    u: Vector
    p: Vector
    prediction: int


@dataclass(frozen=True)
class Outcome:
    """A proved answer: a yes with a `link`, or a no with a `witness`."""

    method: str
    reason: str
    """The idea of the proof, in a sentence or two."""
    proof: Json | Callable[[], Json]
    """The certificate's proof, or a function that writes it."""
    link: Link | None = None
    witness: Witness | None = None
    regret_constant: Fraction | None = None
    """For a given link: the smallest c with target regret <= c · surrogate regret."""
    extremal: Extremal | None = None
    bound: Callable[[], RegretBound | str] | None = None
    """For a yes with no `regret_constant`: finds the regret bound under `link`, or says why there is none."""
    check_on_saving: bool = False
    """Set where the kernel's check would cost more than the proof, which was found in exact arithmetic."""
    quick_bound: Callable[[], RegretBound | str] | None = None
    """Finds a first bound, which serves if the one from `bound` cannot be confirmed in time."""

    def __post_init__(self) -> None:
        if (self.link is None) == (self.witness is None):
            raise ValueError("An outcome has a link or a witness, and not both.")

    @property
    def calibrated(self) -> bool:
        return self.witness is None

    def proof_json(self) -> Json:
        """The proof, as a copy whose top level may be changed."""
        return dict(self.proof() if callable(self.proof) else self.proof)

    def with_fields(self, fields: Json) -> Outcome:
        """With more fields in its proof, which is still written only when it is needed."""
        return replace(self, proof=lambda: self.proof_json() | fields)


Route = Callable[[Question], Outcome | None]
"""A way of deciding. It gives None if it fails, and may then say why in `question.attempt.notes`.

When its share of the budget runs out it lets `UndecidedError` pass. It may be called again with a larger share.
"""
