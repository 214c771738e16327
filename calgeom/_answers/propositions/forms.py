"""The form in which a proof works with the losses: as they are, or in terms of named functions of one variable."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from calgeom._answers.propositions.certified import Certified
from calgeom._answers.propositions.compositions import ComposedLosses, composed
from calgeom._answers.propositions.document import Block, Citation, Continuation, length
from calgeom._answers.propositions.formulas.algebra import ONE, Unwritable
from calgeom._answers.propositions.formulas.losses import ListedLosses, swapped
from calgeom._answers.propositions.formulas.typesetting import collected
from calgeom._answers.propositions.inequalities.blocks import display
from calgeom._answers.propositions.thresholds import ThresholdLosses

LossForm = ListedLosses | ComposedLosses

_SHORT = 24  # symbols of a derivative that is clearer without names


class TooLong(Citation):
    """It stands for steps that could be written, but for which there is no room."""


def in_best_form(c: Certified, write: Callable[[LossForm], list[Block]]) -> list[Block]:
    """The first version that needs no certificate, or else the one that cites it least."""
    versions = []
    for losses in _forms(c):
        with suppress(Unwritable):
            versions.append(write(losses))
            if not _citations(versions[-1]) or any(isinstance(block, TooLong) for block in versions[-1]):
                break
    return min(versions, key=lambda blocks: (_citations(blocks), length(blocks))) if versions else write(_listed(c))


def _citations(blocks: Sequence[Block]) -> int:
    return sum(isinstance(block, Citation) for block in blocks)


def _listed(c: Certified) -> ListedLosses:
    try:
        return ListedLosses(c.claim.psi).shortest()
    except Unwritable:
        return ListedLosses(c.claim.psi)


def _forms(c: Certified) -> Iterator[LossForm]:
    """The likelier first. Terms that two losses share cancel in a gain, so they do not count towards its length."""
    listed = _listed(c)
    with suppress(Unwritable):
        yield ThresholdLosses(listed)
    is_short = False
    with suppress(Unwritable):
        is_short = listed.rate(listed.all[0] - listed.all[-1], {"0": ONE}).size <= _SHORT
    if is_short:
        yield listed
    if (named := _shorter(listed)) is not None:
        yield named
    if not is_short:
        yield listed


def _shorter(listed: ListedLosses) -> ComposedLosses | None:
    with suppress(Unwritable, ArithmeticError):
        named = composed(listed.psi)
        if sum(x.size for x in named.all) < sum(x.size for x in listed.all):
            return named
    return None


def introduction(losses: LossForm, labels: Sequence[str]) -> list[Block]:
    """What the letters in this form mean, and the losses of these labels in it."""
    if isinstance(losses, ThresholdLosses):
        return losses.definitions()
    letter: list[Block] = [Continuation(losses.softmax_words())] if losses.softmax else []
    if not isinstance(losses, ComposedLosses) and not losses.uses_normaliser:
        return letter
    first, *others = labels
    opening = "The losses are" if len(labels) == len(losses.all) else "The losses that occur are"
    if len(labels) == len(losses.all) and all(swapped(losses.of(first), first, y) == losses.of(y) for y in others):
        opening = rf"Each $\psi_{{y}}$ is $\psi_{{{first}}}$ with $u_{{{first}}}$ and $u_{{y}}$ swapped, and"
        labels = [first]
    lines = [rf"\psi_{{{y}}} = {collected(losses.of(y))}" for y in labels]
    if isinstance(losses, ComposedLosses):
        return [*letter, *losses.definitions(lines, opening)]
    return [*letter, Continuation(opening), display(lines)]
