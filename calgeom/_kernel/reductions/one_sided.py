"""A yes may be proved with each term cut off past its minimum, as (1 - u)² becomes max(1 - u, 0)².

**Theorem.** Let ψ and ψ̃ be finite sums of functions of one score each. Give each score an interval, and suppose that

1. each term of ψ̃ does not fall as its score moves away from the interval;
2. nor does each term of ψ - ψ̃;
3. each term of ψ - ψ̃ is constant on the interval; and
4. ψ̃ is calibrated.

Then ψ is calibrated, with the same link and regret bound. For up to a constant for each label, ψ >= ψ̃ by (2) and (3),
with equality on the box of the intervals. By (1), ψ̃ has its least risk in that box. So the two have the same least
risk, and the regret of each u is at least what it is for ψ̃.
"""

from functools import lru_cache
from math import inf
from typing import Any

from calgeom._kernel.calculus.boxes import Box, box
from calgeom._kernel.calculus.quotients import is_zero
from calgeom._kernel.calculus.ranges import between
from calgeom._kernel.calculus.rewriting import derivative, substitute
from calgeom._kernel.calculus.signs import is_nonnegative
from calgeom._kernel.calculus.terms import ZERO, Term
from calgeom._kernel.claim import Claim
from calgeom._kernel.errors import require
from calgeom._kernel.expression import Surrogate, read_surrogate
from calgeom._kernel.link import with_nodes_moved
from calgeom._kernel.numbers import Json, number
from calgeom._kernel.recovery.chart import LINE, Chart

ONE_SIDED = "one-sided"  # a field of any proof of a yes


def one_sided(claim: Claim, entry: Json) -> Claim:
    """The claim (4)."""
    psi = claim.psi
    inner = read_surrogate(entry["surrogate"])
    require((inner.dim, inner.hidden) == (psi.dim, psi.hidden), "the one-sided surrogate has other scores")
    intervals = [read_interval(*ends) for ends in entry["intervals"]]
    for old, new in zip(terms_of(psi), terms_of(inner), strict=True):
        for j, interval in zip(range(psi.dim), intervals, strict=True):
            require_cut_off(old.get(j, ZERO), new.get(j, ZERO), *interval)
    link = claim.link
    require(link is None or (link.mean is None and not link.best), "this link depends on the surrogate")
    return claim.with_parts(psi=inner, link=link and with_nodes_moved(link, psi.size, inner.size))


def read_interval(low: str | None, high: str | None) -> tuple[Any, Any]:
    ends = -inf if low is None else number(low), inf if high is None else number(high)
    require(ends[0] <= ends[1], "an interval is empty")
    return ends


def terms_of(psi: Surrogate) -> list[dict[int, Term]]:
    """For each label and score, a function of LINE."""
    require(not psi.domain, "this proof is for unconstrained scores")
    chart = Chart(psi, {"scores": [{str(j): "1"} for j in range(psi.dim)], "softmaxes": []})
    return [chart.by_variable(chart.parts(loss)) for loss in psi.outputs]


@lru_cache(maxsize=256)
def require_cut_off(old: Term, new: Term, low: Any, high: Any) -> None:
    for sign, end, beyond in ((-1, low, (-inf, low)), (1, high, (high, inf))):
        if end != sign * inf:
            where = box({LINE: between(*beyond)})
            require(_never_falls(new, where, sign), "a one-sided term is not shown to be least on its interval")  # (1)
            require(_never_falls(old - new, where, sign), "a term is not shown to lie above its one-sided form")  # (2)
    inside = box({LINE: between(low, high)})
    require(is_zero(slope_on(old - new, inside)), "a term is not shown to equal its one-sided form")  # (3)


def slope_on(x: Term, where: Box) -> Term:
    return derivative(substitute(x, {}, where.positive_part), LINE)


def _never_falls(x: Term, where: Box, sign: int) -> bool:
    return is_nonnegative(where.range(slope_on(x, where) * sign, is_nonnegative))
