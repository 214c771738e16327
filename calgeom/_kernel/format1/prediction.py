"""A link with polyhedral regions makes a given prediction at a point, or arbitrarily near it."""

from collections.abc import Callable, Sequence
from fractions import Fraction

from calgeom._kernel.affine import value
from calgeom._kernel.claim import Claim
from calgeom._kernel.errors import require
from calgeom._kernel.numbers import Json, index


def require_predicted(claim: Claim, entry: Json, read: Callable[[list[str]], Sequence[Fraction]]) -> int:
    """Returns the entry's prediction t. `read` reads a point, which it or its caller shows to be in the domain. Either

    (1) a region with column t holds u; or
    (2) t is `otherwise`, and each region has a row that fails all the way from the point `inside` up to u.
    """
    link = claim.given_link()
    u = read(entry["u"])
    t = index(entry["prediction"], claim.k)
    if link.largest:  # (1)
        scores = [(s, value(f, u)) for s, f in link.largest]
        predicted = (t, max(score for _, score in scores)) in scores
    elif link.count:  # (1)
        walls = [value(wall, u) for wall in link.count]
        predicted = sum(x > 0 for x in walls) <= t <= sum(x >= 0 for x in walls)
    elif entry["inside"] is None:  # (1)
        predicted = any(s == t and all(value(row, u) >= 0 for row in rows) for s, rows in link.regions)
    else:  # (2)
        inside = read(entry["inside"])
        missed = [any(value(row, inside) < 0 and value(row, u) <= 0 for row in rows) for _, rows in link.regions]
        predicted = t == link.otherwise and all(missed)
    require(predicted, "the link is not shown to make the stated prediction")
    return t
