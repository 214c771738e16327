"""Why a piece of a link was not confined, in words that say what to look at."""

from fractions import Fraction

import numpy as np

from calgeom._exact.affine import Affine as Row
from calgeom._kernel.affine import CONSTANT, Affine
from calgeom._model.question import Question
from calgeom._provers.general.improvement.attempts import Failure
from calgeom._provers.general.improvement.pieces import Confinement
from calgeom._provers.general.inequalities import Unproved
from calgeom._provers.general.samples import POINTS, samples

INEQUALITIES = {
    "jump": "moving the scores onto that boundary does not raise the risk",
    "step": "a small step lowers the risk, at a rate that does not tend to zero",
    "wall": "mirroring the scores in that boundary leaves the risk on it as it is",
    "reflection": "mirroring the scores in that boundary lowers the risk more, the farther from it they are",
    "strip": "mirroring the scores in that boundary lowers the risk in proportion to their distance from it",
}


def diagnosis(question: Question, confinement: Confinement, t: int) -> str:
    names = question.loss.predictions
    failures = confinement.cutter.attempts.failures
    place = f'Where the link predicts "{names[t]}"'
    if confinement.unconfined is None:
        cause = failures[0].cause
        if isinstance(cause, Unproved):
            label = question.loss.labels[int(cause.name.split()[1])]
            return f'{place}, the loss of the label "{label}" was not proved to be bounded below.'
        return f"{place}, {cause}."
    head = (
        f'{place}, it was not proved that the risk can be lowered whenever "{names[confinement.unconfined]}" is better.'
    )
    if not failures:
        return (
            f"{head} No boundary of that region matches the tie between the two predictions, "
            "which suggests that the link, or a weight in the surrogate, does not fit this loss."
        )
    # An inequality that holds in floats is the one that a person could go on to prove.
    failure = min(failures, key=lambda failure: getattr(failure.cause, "point", None) is not None)
    wall = "" if failure.wall is None else f" at the link's boundary {_wall_text(failure.wall, question.form.dim)}"
    return f"{head} The most promising proof stopped{wall}: {_cause_text(failure)}"


def _wall_text(wall: Affine, dim: int) -> str:
    linear = Row({i: c for i, c in wall.items() if 0 <= i < dim}, wall.get(CONSTANT, Fraction(0)))
    return linear.text([f"u[{i}]" for i in range(dim)]) + (" = 0" if max(wall) < dim else " = a constant")


def _cause_text(failure: Failure) -> str:
    cause = failure.cause
    if not isinstance(cause, Unproved):
        return f"{cause}."
    kind, number = cause.name.split()
    weights = failure.vertices[int(number)].weights
    p = ", ".join(f"p[{y}] = {weight}" for y, weight in weights.items())
    claim = f"under {p}, it would need to know that {INEQUALITIES[kind]}."
    if cause.point is None:
        return f"{claim} None of {POINTS} sampled points contradicts that, so it may well be true."
    values = samples(cause.box)
    u = np.hstack([values(score) for score in failure.piece.scores])[cause.point]
    place = "far out in the direction of" if cause.at_infinity else "near"
    return f"{claim} Numerically, that fails {place} u = ({', '.join(f'{x:.3g}' for x in u)})."
