"""The bound M along a step that is not straight, from the losses as functions of its length."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from calgeom._answers.propositions.document import Block, Continuation
from calgeom._answers.propositions.formulas.algebra import ONE, Factor, Formula, Kind, Unwritable, exp, total
from calgeom._answers.propositions.formulas.calculus import derivative, substituted
from calgeom._answers.propositions.formulas.losses import NORMALISER, Losses, score, softmax
from calgeom._answers.propositions.formulas.polynomials import multiplied_out
from calgeom._answers.propositions.formulas.typesetting import latex
from calgeom._answers.propositions.inequalities.blocks import display
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.inequalities.termwise import Ranges, summands
from calgeom._answers.propositions.notation import series
from calgeom._kernel.calculus.ranges import BOUNDED, NONNEGATIVE, between

LENGTH = Factor(Kind.VARIABLE, name="h")


def _along(losses: Losses, path: Mapping[str, Formula]) -> dict[Factor, Formula]:
    """The scores and the softmax values on the path, in terms of those at its start."""
    labels = losses.softmax.labels
    in_softmax = {score(j): losses.score(j) for j in labels}
    new = {score(j): substituted(x, in_softmax) for j, x in path.items() if j not in labels}
    if not labels:
        return new

    def plainly(x: Formula) -> Formula:
        """The softmax values sum to 1."""
        last = {softmax(labels[-1]): ONE - total(softmax(j).formula for j in labels[:-1])}
        return min(multiplied_out(x), multiplied_out(substituted(x, last)), key=lambda form: form.size)

    exponents = (substituted(path.get(j, score(j).formula), in_softmax).scaled(losses.softmax.scale) for j in labels)
    parts = [plainly(exp(x) / NORMALISER.formula) for x in exponents]
    whole = plainly(total(parts))
    new |= {softmax(j): part / whole for j, part in zip(labels, parts, strict=True)}
    return new | {NORMALISER: NORMALISER.formula * whole}


def path_blocks(losses: Losses, labels: Sequence[str], path: Mapping[str, Formula], region: Region) -> list[Block]:
    """Each term of a second derivative is to be bounded, or a bounded multiple of a term of its loss.

    Raises `Unwritable` if that is not seen to be so.
    """
    if region.unnamed:  # the softmax has values that have no name
        raise Unwritable
    moved = _along(losses, path)
    ranges = Ranges(region.having(LENGTH, between(0, 1)))
    growing: dict[Formula, None] = {}
    for y in labels:
        loss = losses.of(y)
        steep = [term for term in summands(loss) if not ranges(term).is_bounded]
        bend = derivative(derivative(substituted(loss, moved), {LENGTH: ONE}), {LENGTH: ONE})
        if any(factor.kind in (Kind.MAXIMUM, Kind.STEP) for factor in loss.factors) or ranges(loss).low < BOUNDED:
            raise Unwritable
        for term in (term for term in summands(bend) if not ranges(term).is_bounded):
            own = next((x for x in steep if ranges(x).low >= NONNEGATIVE and ranges(term / x).is_bounded), None)
            if own is None:
                raise Unwritable
            growing[own] = None
    shares = [rf"\sigma_{{{j}}} \mapsto {latex(moved[softmax(j)])}" for j in losses.softmax.labels]
    text = r"For $h \le 1$, each term of the second derivative of a loss in $h$ is bounded on the region"
    if growing:
        text += (
            f", or is a bounded multiple of that loss's term {series(list(map(latex, growing)), 'or')}. Its other "
            r"terms are bounded below, so $\Delta \le 1$ gives $M$ for this step"
        )
    opening: list[Block] = [Continuation("Along this path"), display(shares)] if shares else []
    return [*opening, Continuation(text + ".")]
