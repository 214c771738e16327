"""The derivative of a function of one variable, written without steps if the function's kinks cancel.

In distance-weighted discrimination's max(1/2 - x, 0) + 1/(4·max(x, 1/2)), each part has a kink but the sum has none.
"""

from fractions import Fraction
from functools import lru_cache
from itertools import pairwise

from calgeom._kernel.calculus.rewriting import atoms_within, derivative, substitute
from calgeom._kernel.calculus.terms import ONE, ZERO, Kind, Term, as_term, positive, total
from calgeom._kernel.recovery.chart import LINE, variable_of


@lru_cache(maxsize=256)
def slope(f: Term) -> Term:
    """f is defined on the whole range of its variable."""
    found = derivative(f, variable_of(f))
    has_steps = any(a.kind is Kind.STEP for a in atoms_within(found))
    return (_joined(found) if has_steps and variable_of(f) is LINE else None) or found


def _joined(x: Term) -> Term | None:
    """None unless x jumps or bends only at rational corners, and its pieces agree at each."""
    kinks = [a for a in atoms_within(x) if a.kind in (Kind.POSITIVE, Kind.STEP)]
    corners = []
    for a in kinks:
        offset = _at(a.argument, Fraction(0)).rational if a.depth == 2 else None
        rate = None if offset is None else derivative(a.argument, LINE).rational
        if offset is None or not rate:
            return None
        corners.append(Fraction(-offset) / rate)
    corners = sorted(set(corners))

    def piece(inside: Fraction) -> Term:
        active = {a for a in kinks if _at(a.argument, inside).is_positive}
        values = {a: (ONE if a.kind is Kind.STEP else a.argument) if a in active else ZERO for a in kinks}
        return substitute(x, values)

    ends = [corners[0] - 1, *corners, corners[-1] + 1]
    pieces = [piece((low + high) / 2) for low, high in pairwise(ends)]
    for (left, right), corner in zip(pairwise(pieces), corners, strict=True):
        if _at(left, corner) != _at(right, corner):
            return None

    # Each piece adds its change over the part of its interval that lies to the left of the variable.
    past = [*(positive(LINE.term - corner) for corner in corners), ZERO]
    summands = [substitute(pieces[0], {LINE: -positive(-LINE.term + corners[0]) + corners[0]})]
    for own, corner, (start, end) in zip(pieces[1:], corners, pairwise(past), strict=True):
        summands.append(substitute(own, {LINE: start - end + corner}) - _at(own, corner))
    return total(summands)


def _at(x: Term, point: Fraction) -> Term:
    return substitute(x, {LINE: as_term(point)})
