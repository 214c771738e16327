"""The one call that decides a family."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from calgeom._answers.families.division import Branch, divide, keep_failure
from calgeom._answers.families.leaves import MEMBER, Leaves
from calgeom._answers.families.reading import Reading
from calgeom._answers.families.verdict import FamilyVerdict
from calgeom._answers.verdict import Verdict, verdict_of
from calgeom._kernel.checker import FORMAT
from calgeom._kernel.families.statement import Part, overall, parts_of
from calgeom._provers.families.members import inside
from calgeom._support.budget import budget, report, seconds_left
from calgeom._support.errors import UndecidedError
from calgeom._support.text import count_text

DIVIDING_SHARE = 0.85  # of the time limit; the rest is for a member that fails


def check_family(
    fn: Callable[..., Any],
    loss: Any,
    link: Any = "argmax",
    labels: int | tuple[int, int | None] = (2, None),
    dim: int | Callable[[int], int] | None = None,
    parameters: Mapping[str, tuple[Any, Any]] | None = None,
    time_limit: float | None = 120,
) -> FamilyVerdict:
    """Decide calibration for every number of labels and every value of some parameters. Nothing is extrapolated.

    Parameters
    ----------
    fn
        The surrogate: ``fn(y, u, n, **parameters)`` in NumPy, or a PyTorch loss ``fn(logits, targets, **parameters)``,
        module or module class. It is given n and the parameters only if it names them.
    loss
        "zero-one", "top-k:2", or "abstain:c", where c is a number or a parameter. For one n it may also be a `Loss`,
        or a function of the parameters that returns a matrix.
    link
        "argmax" or "top-k:2". For one n it may also be a `Link`.
    labels
        One n, or the least and the greatest, with None for no end.
    dim
        The length of u, as a function of n. By default it is n. With n + 1, argmax abstains at the last score.
    parameters
        For each name, the ends of an open interval, with None for no end.
    time_limit
        This many seconds after the code has been read, the parts that are left are undecided.

    Examples
    --------
    >>> import numpy as np
    >>> def generalised(y, u, n, q):
    ...     return (1 - (np.exp(u[y]) / np.exp(u).sum()) ** q) / q
    >>> family = check_family(generalised, "zero-one", parameters={"q": (0, 1)})
    >>> family.calibrated, family.at(n=1000, q="7/10")
    (True, True)
    """
    failure = None
    notes = []
    with budget():
        report("reading the family")
        reading = Reading(fn, loss, link, labels, dim, {} if parameters is None else parameters)
    root = Branch(reading.whole)
    leaves = Leaves(reading)
    with budget(time_limit):
        for share, work in ((DIVIDING_SHARE, divide), (1, _find_failure)):
            try:
                with budget(None if time_limit is None else share * seconds_left()):
                    work(root, leaves)
            except UndecidedError:
                notes = [f"Stopped because the time limit of {time_limit:g} s, or the memory limit, was reached."]

    parts = _parts(root)
    verdicts = {part.calibrated for part in parts}
    if None in verdicts and not notes:
        notes = [_undecided_note(leaves)]
    if False in verdicts:
        failure = _failure(parts, leaves)
    document = {
        "format": FORMAT,
        "calibrated": overall(verdicts),
        "family": reading.entry,
        "notes": [note.json() for note in reading.notes],
        "proof": {"kind": "family", "cells": root.json()},
    }
    return FamilyVerdict(
        document, failure, notes * (None in verdicts) + [f"Note: {note.text}" for note in reading.notes]
    )


def _parts(root: Branch) -> list[Part]:
    return list(parts_of(root.cell, root.json()))


def _find_failure(root: Branch, leaves: Leaves) -> None:
    """See to it that a failure is both in the certificate and among the members that were checked."""
    for (n, values), answer in list(leaves.samples.items()):
        is_new = all(part.calibrated is not False for part in _parts(root))
        if is_new and answer is not None and answer.calibrated is False and root.cell.holds(n, values):
            keep_failure(root, leaves, n, values)
    for cell, calibrated, _ in _parts(root):
        if calibrated is False and _failure(_parts(root), leaves) is None:
            leaves.sample(cell.first, [inside(span) for span in cell.spans], MEMBER)


def _failure(parts: list[Part], leaves: Leaves) -> tuple[str, Verdict] | None:
    """The simplest member that was checked and fails."""
    failing = [part.cell for part in parts if part.calibrated is False]
    found = [
        (n, sum(abs(x.numerator) + x.denominator for x in values), values, answer)
        for (n, values), answer in leaves.samples.items()
        if answer is not None and answer.calibrated is False and any(cell.holds(n, values) for cell in failing)
    ]
    if not found:
        return None
    n, _, values, answer = min(found, key=lambda member: member[:2])
    settings = [f"{name} = {x}" for name, x in zip(leaves.reading.names, values, strict=True)]
    return ", ".join([f"n = {n}", *settings]), verdict_of(answer.question, answer)


def _undecided_note(leaves: Leaves) -> str:
    verdicts = [answer.calibrated for answer in leaves.samples.values() if answer is not None]
    seen = f"{count_text(len(verdicts), 'member')} checked one by one"
    counts = f"{verdicts.count(True)} calibrated and {verdicts.count(False)} not"
    return f"No proof was found for the undecided members. The {seen} gave {counts}."
