"""How long a sharp constant is sought. Work is estimated from sizes, so that every run gives the same constant."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# A unit of work takes about a microsecond.
_USUAL = 5_000_000
_THOROUGH = 80_000_000
_allowed: ContextVar[float] = ContextVar("allowed", default=_USUAL)


@contextmanager
def thoroughly() -> Iterator[None]:
    """Allow far more work inside the block."""
    token = _allowed.set(_THOROUGH)
    try:
        yield
    finally:
        _allowed.reset(token)


class TooLong(Exception):
    """The work would pass what is allowed."""


class Effort:
    def __init__(self) -> None:
        self.allowed = _allowed.get()
        self.spent = 0.0

    def expect(self, work: float) -> None:
        if self.spent + work > self.allowed:
            raise TooLong

    def spend(self, work: float) -> None:
        self.expect(work)
        self.spent += work
