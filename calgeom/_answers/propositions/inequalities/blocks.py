"""Formulas and arguments as blocks of a proposition."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from calgeom._answers.propositions.document import Block, Citation, Continuation, Display, Items, details
from calgeom._answers.propositions.formulas.algebra import Formula, Unwritable
from calgeom._answers.propositions.inequalities.arguments import GOALS, Argument
from calgeom._answers.propositions.inequalities.reasons import argument
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.notation import punctuated
from calgeom._kernel.calculus.ranges import End

_FRACTION_OF_FORMULAS = re.compile(r"\\frac(?!\{\d+\}\{\d+\})")
_KINKS = Continuation(r"(The bracket $[x > 0]$ is $1$ if $x > 0$, and $0$ if $x < 0$.)")
_EVIDENT = 3  # symbols of a constant such as 1 - c


@dataclass(frozen=True)
class Reasoned(Items):
    """One item of a list, and the argument that it puts into words."""

    name: str
    argument: Argument = field(compare=False)


def reasoned(
    name: str,
    x: Formula,
    region: Region,
    goal: End,
    where: str = "",
    said: Sequence[Block] = (),
    found: Argument | None = None,
) -> list[Block]:
    """Why x meets the goal, which the checker has shown it to do. The formula has been displayed under this name.

    A constant whose sign is evident needs no words, and a way of writing x that has been `said` is not repeated.
    An argument is sought unless one has been `found`.
    """
    if not x.varies and len(x.powers) <= 1 and x.size <= _EVIDENT:
        return []
    found = found or argument(x, region, goal)
    if found is None:
        return [Citation(f"The certificate shows that ${name}$ {GOALS[goal]}{where}.")]
    earlier = [block for block in said if isinstance(block, Reasoned) and block.name == name]
    is_repeated = any(block.argument.equals == found.equals for block in earlier)
    text = replace(found, where=where, equals=None if is_repeated else found.equals).text(name)
    return [Reasoned([_with_large_fractions(text)], name, found)]


def listed(sentences: Sequence[str]) -> list[Block]:
    return [Items(list(map(_with_large_fractions, sentences)))] if sentences else []


def _with_large_fractions(text: str) -> str:
    """A fraction of formulas would be too small to read in running text."""
    pieces = text.split("$")
    for i in range(1, len(pieces), 2):
        if _FRACTION_OF_FORMULAS.search(pieces[i]):
            pieces[i] = r"\displaystyle " + pieces[i]
    return "$".join(pieces)


def with_kinks_explained(blocks: Sequence[Block]) -> list[Block]:
    """The first use of [x > 0] is followed by its meaning."""
    first = next((i for i, block in enumerate(blocks) if " > 0]" in block.latex()), None)
    return list(blocks) if first is None else [*blocks[: first + 1], _KINKS, *blocks[first + 1 :]]


def written(write: Callable[[], list[Block]], instead: str, rows: int = 0) -> list[Block]:
    """The blocks, or a sentence that cites the certificate if they cannot be shown."""
    try:
        return details(rows, write, instead)
    except (Unwritable, ArithmeticError):
        return [Citation(instead)]


def display(lines: Sequence[str], last: str = ".") -> Display:
    """Fractions keep their size even in a line that is too long to be centred."""
    return Display([r"\displaystyle " * (r"\frac" in line) + line for line in punctuated(lines, last)])
