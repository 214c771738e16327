"""A comparison is read where its outcome is the same for every member of the family."""

import operator
from collections.abc import Callable, Sequence

from calgeom._kernel.affine import CONSTANT, Affine
from calgeom._kernel.calculus.ranges import NONNEGATIVE, Range, hull, point
from calgeom._read.indexed.formula import Formula

COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": operator.eq,
    "not_equal": operator.ne,
}


def outcome(formula: Formula, name: str, ends: Sequence[Affine], refusal: str) -> bool:
    """Of comparing with 0 a number that lies between these functions of n and the parameters."""
    found = hull(_range(formula, f) for f in ends)
    possible = {-1: found.low < NONNEGATIVE, 0: not found.is_nonzero, 1: found.negated < NONNEGATIVE}
    outcomes = {COMPARISONS[name](sign, 0) for sign in possible if possible[sign]}
    if len(outcomes) > 1:
        formula.refuse(refusal)
    return outcomes.pop()


def _range(formula: Formula, f: Affine) -> Range:
    terms = (point(c) * (point(1) if i == CONSTANT else formula.bounds.get(i, Range())) for i, c in f.items())
    return sum(terms, point(0))
