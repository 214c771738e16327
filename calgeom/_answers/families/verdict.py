"""The answer that `check_family` gives."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from calgeom._answers.families.arguments import read_values
from calgeom._answers.families.parts import Part, holds, joined
from calgeom._answers.propositions import proposition
from calgeom._answers.propositions.families.setting import Setting
from calgeom._answers.propositions.families.statement import surrogate_line
from calgeom._answers.verdict import Verdict
from calgeom._exact.numbers import whole_number
from calgeom._kernel.families.family import Family
from calgeom._kernel.families.statement import parts_of
from calgeom._kernel.numbers import Json
from calgeom._model.certificate import document_text
from calgeom._support.display import Displayed
from calgeom._support.errors import InputError, UndecidedError
from calgeom._support.text import count_text
from calgeom._support.writing import write_atomically

WORDS = {True: "calibrated", False: "not calibrated", None: "undecided"}
MOST_LINES = 12


class FamilyVerdict(Displayed):
    """The answer that `check_family` gives. Printing it gives the parts that are proved each way.

    Attributes
    ----------
    calibrated
        True if every member is proved calibrated, False if some member is proved not to be, and otherwise None.
    parts
        The family, divided into parts with one verdict each. A part has `calibrated`, `labels` and `parameters`.
    counterexample
        When False: the `Verdict` of a member that fails. It is None if those members are too large to write out.
    """

    def __init__(self, document: Json, failure: tuple[str, Verdict] | None, notes: Sequence[str]) -> None:
        family = Family(document["family"])
        self.calibrated: bool | None = document["calibrated"]
        self.parts: list[Part] = joined(family.names, parts_of(family.whole, document["proof"]["cells"]))
        self.counterexample: Verdict | None = None if failure is None else failure[1]
        self._findings = Findings(document, None if failure is None else failure[0], notes)

    def at(self, n: int | None = None, **parameters: Any) -> bool | None:
        """The verdict for one member, from what was proved. It is None for a member outside the family."""
        first, last = self._findings.document["family"]["labels"]
        if n is None and first != last:
            raise InputError("The family has several sizes. Say which with n=.")
        size = first if n is None else whole_number(n, "n")
        values: list[Fraction] = read_values(list(self.parts[0].parameters), parameters)
        return next((part.calibrated for part in self.parts if holds(part, size, values)), None)

    def __bool__(self) -> bool:
        if self.calibrated is None:
            raise UndecidedError("An undecided verdict is neither true nor false: test `.calibrated`.")
        return self.calibrated

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one certificate for all the proved parts, as JSON that ``calgeom verify`` checks."""
        write_atomically(path, document_text(self._proved()))

    def to_latex(self) -> str:
        """The proved parts as a proposition. It needs amsmath, amsthm and a `proposition` environment."""
        return proposition(self._proved()).latex()

    def _proved(self) -> Json:
        if self._findings.document["proof"]["cells"] is None:
            raise InputError(
                f"No part of the family was decided, so there is no proof. {' '.join(self._findings.notes)}"
            )
        return self._findings.document

    def __repr__(self) -> str:
        return "\n".join(family_lines(self, "Its verdict is in .counterexample."))


@dataclass(frozen=True)
class Findings:
    """What a `FamilyVerdict` holds besides its public attributes."""

    document: Json
    failing_member: str | None
    notes: Sequence[str]


def findings_of(verdict: FamilyVerdict) -> Findings:
    return verdict._findings


def family_lines(verdict: FamilyVerdict, about_the_failure: str) -> list[str]:
    findings = findings_of(verdict)
    parts = verdict.parts
    if len(parts) == 1:
        lines = [f"{WORDS[verdict.calibrated].capitalize()} for {parts[0]}."]
    else:
        lines = ["Not every member is calibrated." if verdict.calibrated is False else "Not every member is decided."]
        lines += [f"  {WORDS[part.calibrated]} for {part}" for part in parts[:MOST_LINES]]
        if len(parts) > MOST_LINES:
            lines.append(f"  and {count_text(len(parts) - MOST_LINES, 'more part')}")
    family = Family(findings.document["family"])
    if formula := surrogate_line(Setting(family)):
        lines.append(f"The surrogate was read as {formula}.")
    if family.link is None:
        lines.append("The link is argmax." if family.top == 1 else f"The link takes the {family.top} largest scores.")
    if findings.failing_member is not None:
        lines.append(f"A member that fails: {findings.failing_member}. {about_the_failure}".rstrip())
    if any(part.calibrated is not None for part in parts):
        lines.append("Each verdict is proved, with nothing sampled or extrapolated.")
    return [*lines, *findings.notes]
