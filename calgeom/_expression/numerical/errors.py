"""The two ways in which a surrogate can fail to have a least risk."""

from __future__ import annotations

from calgeom._support.errors import InputError

EMPTY_DOMAIN = "The domain is empty: no u meets all its constraints. Correct or remove one of them."


class EmptyDomain(InputError):
    """No score meets the constraints."""

    def __init__(self) -> None:
        super().__init__(EMPTY_DOMAIN)


class Unbounded(InputError):
    """The risk has no lower bound."""

    def __init__(self, label: str | None = None, *, under: str | None = None, rounding: bool = False) -> None:
        subject = "The surrogate"
        if label is not None:
            subject += f" for label {label}"
        if under is not None:
            subject += f" risk under p = {under}"
        remedy = (
            "If it takes log-probabilities, put the softmax inside it. Otherwise clip it at some least value, "
            "restrict u with domain=, or restrict p with on=."
        )
        if rounding:
            remedy = (
                "This turns on rounding: it falls by less than 1e-12 for each unit of score. If some floats were "
                "meant to add up exactly, give them as fractions through cg.constant, or let cvxpy add them."
            )
        super().__init__(f"{subject} is unbounded below, so it has no Bayes risk. {remedy}")
