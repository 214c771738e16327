"""The certificate that is left once a yes has replaced its surrogate by another on the same scores."""

from calgeom._answers.propositions.certified import Certified
from calgeom._kernel.reductions.one_sided import ONE_SIDED
from calgeom._kernel.reductions.unconstrained import UNCONSTRAINED
from calgeom._kernel.rules import RELAXATIONS


def after(c: Certified, field: str) -> Certified:
    given = c.document["surrogate"]
    surrogate = given | {"domain": []} if field == UNCONSTRAINED else c.proof[ONE_SIDED]["surrogate"]
    proof = {key: value for key, value in c.proof.items() if key != field}
    return Certified(c.document | {"surrogate": surrogate, "proof": proof})


def relaxed(c: Certified) -> Certified:
    for field in RELAXATIONS:
        if c.calibrated and field in c.proof:
            c = after(c, field)
    return c
