"""An argument that a formula has a lower bound, and its words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from calgeom._answers.propositions.formulas.algebra import (
    Formula,
)
from calgeom._answers.propositions.formulas.typesetting import inline
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._kernel.calculus.ranges import (
    BOUNDED,
    NONNEGATIVE,
    POSITIVE,
    UNIFORMLY_POSITIVE,
    End,
)

GOALS = {
    BOUNDED: "is bounded below",
    NONNEGATIVE: "is nonnegative",
    POSITIVE: "is positive",
    UNIFORMLY_POSITIVE: "is bounded away from $0$",
}
SELF = "\x03"  # in an argument's words, stands for the name of its formula
PART = "\x04"  # and this, for that of each of its parts in turn


@dataclass(frozen=True)
class Argument:
    """That x meets the goal on the region, for a reason that may rest on further arguments."""

    x: Formula
    region: Region
    goal: End
    reason: str
    """A clause to follow "since". It is empty if the claim is evident."""
    parts: Sequence[Argument] = ()
    equals: Formula | None = None
    """Another way of writing x, which the reason is about."""
    where: str = ""
    """The condition under which a part is claimed."""
    uses_numbers: bool = False
    """Whether the reader has to add up bounds, and not only to look at signs."""
    given: str = ""
    """On which side of each kink the region lies, if `equals` rests on that."""

    def text(self, name: str, names: Iterator[int] | None = None) -> str:
        """Sentences, the first of which starts with this formula."""
        names = names or count(1)
        symbols = [self._symbol(part, name, names) for part in self.parts]
        reason = self.reason.replace(SELF, name.partition(" = ")[0])
        for symbol in symbols:
            reason = reason.replace(PART, symbol, 1)
        subject = name if self.equals is None else f"{name} = {inline(self.equals)}"
        value = (self.x if self.equals is None else self.equals).rational
        claim = "" if value is not None else f" {GOALS[self.goal]}"
        if value is not None and self.equals is None and not name.endswith(f"= {inline(self.x)}"):
            subject += f" = {inline(self.x)}"
        given = f" (as {self.given})" if self.given and self.equals is not None else ""
        sentences = [f"${subject}${given}{claim}{self.where}{reason and ', since ' + reason}."]
        for symbol, part in zip(symbols, self.parts, strict=True):
            if symbol == inline(part.x) and not part.reason and part.equals is None:
                continue
            if symbol.startswith("X_") and part.x != self.x:
                symbol += f" = {inline(part.x)}"
            sentences.append("Here " + part.text(symbol, names))
        return " ".join(sentences)

    def _symbol(self, part: Argument, name: str, names: Iterator[int]) -> str:
        """A part needs no name of its own if it is the same formula, or is very short."""
        if part.x == self.x:
            return name.partition(" = ")[0]
        return inline(part.x) if part.x.size <= 2 else f"X_{{{next(names)}}}"

    @property
    def length(self) -> int:
        return len(self.text(""))

    @property
    def steps(self) -> list[Argument]:
        return [self, *(step for part in self.parts for step in part.steps)]
