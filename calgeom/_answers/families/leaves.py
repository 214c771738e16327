"""The proofs that are tried on one cell of a family. Each passes the kernel before it is kept."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from math import inf

from calgeom._answers.answer import Answer, ask
from calgeom._answers.deciding import Limits
from calgeom._answers.families.reading import Reading
from calgeom._kernel.errors import Invalid
from calgeom._kernel.families.family import Cell
from calgeom._kernel.families.statement import check_leaf
from calgeom._kernel.numbers import Json
from calgeom._kernel.polling import polling
from calgeom._kernel.rules import check_claim
from calgeom._provers.families import comparison, every_n, smooth
from calgeom._provers.families.members import member_cell, member_question, respelled
from calgeom._provers.families.relaxation import Curved
from calgeom._provers.general.inequalities import Unproved
from calgeom._support.budget import poll, seconds_left
from calgeom._support.errors import InputError

SAMPLE = Limits(5, 3000)
MEMBER = Limits(20, 20_000)
MOST_LABELS = 64  # of a member that is written out
SMALL_SIZES = range(2, 7)  # from which a refutation is extended

Attempt = Callable[[], Json | Iterable[Json] | None]


class Leaves:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.family = reading.family
        self.has_formula = self.family.formula is not None and self.family.matrix is self.family.link is None
        self.samples: dict[tuple[int, tuple[Fraction, ...]], Answer | None] = {}

    def sample(self, n: int, values: Sequence[Fraction], limits: Limits = SAMPLE) -> Answer | None:
        """What `check` says of one member. It guides the search, and is no part of the proof."""
        key = n, tuple(values)
        if key not in self.samples:
            self.samples[key] = None
            with suppress(InputError):
                self.samples[key] = ask(self.reading.question(n, values), _share(limits)) if n <= MOST_LABELS else None
            poll()
        return self.samples[key]

    def verdict(self, n: int, values: Sequence[Fraction]) -> bool | None:
        answer = self.sample(n, values)
        return None if answer is None else answer.calibrated

    def for_every_n(self, cell: Cell) -> Json | None:
        """The proofs that need no member to go by."""
        if not self.has_formula:
            return None
        family = self.family
        attempts = [lambda: every_n.refute_for_never_abstaining(family, cell), lambda: every_n.prove(family, cell)]
        attempts.append(lambda: every_n.refute_under_one_label(family, cell))
        return self._first(cell, attempts)

    def yes(self, cell: Cell) -> Json | None:
        if cell.first < cell.last or cell.first > MOST_LABELS:
            return None
        if cell.is_one_member:
            return self._member(cell, True)
        return self._first(cell, [lambda: comparison.prove(self.family, cell), lambda: smooth.prove(self.family, cell)])

    def no(self, cell: Cell) -> Json | None:
        return self._first(cell, [lambda: self._extensions(cell)]) or self._no_at_one_size(cell)

    def _no_at_one_size(self, cell: Cell) -> Json | None:
        if cell.first < cell.last:
            return None
        if cell.is_one_member:
            return self._member(cell, False)
        answer = self.sample(cell.first, _values(member_cell(cell)))
        if answer is None or answer.outcome is None or answer.outcome.witness is None:
            return None
        hints = answer.outcome.witness.distributions
        family = self.family
        attempts = [lambda: comparison.refutations(family, cell, hints), lambda: smooth.refute(family, cell, hints)]
        return self._first(cell, attempts)

    def _extensions(self, cell: Cell) -> Iterator[Json]:
        for m in SMALL_SIZES if self.has_formula else ():
            if self.family.top < m <= cell.first and m < cell.last:
                proof = every_n.extension(self.family, cell, m)
                fewer = replace(cell, first=m, last=m)
                if self.verdict(m, _values(member_cell(cell))) is False and (leaf := self._no_at_one_size(fewer)):
                    yield proof | {"proof": leaf["proof"]}

    def _member(self, cell: Cell, expected: bool) -> Json | None:
        def attempt() -> Json | None:
            question = member_question(self.family, cell)
            simpler = respelled(question)
            answer = ask(simpler or question, _share(MEMBER))
            if answer.outcome is None or answer.calibrated is not expected:
                return None
            written = answer.certificate()
            fields = ["regret_constant", "regret_bound", *(["surrogate"] if simpler else [])]
            claimed = {name: written[name] for name in fields}
            return {"kind": "member", "calibrated": expected, **claimed, "proof": written["proof"]}

        return self._first(cell, [attempt]) if self.verdict(cell.first, _values(cell)) is expected else None

    def _first(self, cell: Cell, attempts: Sequence[Attempt]) -> Json | None:
        """The leaf for the first proof that the kernel accepts."""
        for attempt in attempts:
            with polling(poll), suppress(Invalid, Unproved, Curved, InputError, ArithmeticError):
                found = attempt() or []
                for proof in [found] if isinstance(found, dict) else found:
                    with suppress(Invalid):
                        return {"calibrated": check_leaf(self.family, cell, proof, check_claim), "proof": proof}
        return None


def _share(limits: Limits) -> Limits:
    """With no time limit the steps alone count, so that every run is the same."""
    return limits._replace(time_limit=None) if seconds_left() == inf else limits


def _values(member: Cell) -> list[Fraction]:
    return [span.low for span in member.spans]
