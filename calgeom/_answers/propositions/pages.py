"""A proof is written in full if it fits on about two pages. Otherwise its longest steps are left to the certificate."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from calgeom._answers.propositions.certified import Certified
from calgeom._answers.propositions.document import PAGE, Block, Citation, height
from calgeom._answers.propositions.formulas.algebra import Unwritable
from calgeom._answers.propositions.statement import statement

TWO_PAGES = 2.3 * PAGE  # about two. A page of most journals holds a third more than these
MOST_LINES = 90  # a step with more is not even tried


class Step(NamedTuple):
    """Some blocks, or None if they cannot be written, and what may stand in for them."""

    blocks: Sequence[Block] | None
    instead: Sequence[Block]


def step(lines: int, write: Callable[[], list[Block]], instead: str | Sequence[Block]) -> Step:
    """A sentence that stands in is a citation."""
    brief = [Citation(instead)] if isinstance(instead, str) else instead
    try:
        return Step(write() if lines <= MOST_LINES else None, brief)
    except Unwritable:
        return Step(None, brief)


def room(c: Certified) -> float:
    """The lines that the statement leaves for the proof. A long statement does not cost it its one page."""
    return max(TWO_PAGES - height(statement(c)), PAGE)


def fitted(parts: Sequence[Block | Step], lines: float) -> list[Block]:
    """Once a step is left out, so are the later ones, which may use its symbols."""
    steps = [part if isinstance(part, Step) else Step([part], [part]) for part in parts]
    first_unwritten = next((i for i, each in enumerate(steps) if each.blocks is None), len(steps))
    for shown in range(first_unwritten, -1, -1):
        blocks = [block for i, each in enumerate(steps) for block in (each.blocks if i < shown else each.instead) or ()]
        if height(blocks) <= lines:
            break
    return blocks
