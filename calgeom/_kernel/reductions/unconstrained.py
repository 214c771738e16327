"""A yes may be proved without a domain that only pins the common shift of the scores, such as Σu = 0 or u >= 0.

**Theorem.** Suppose that

1. adding one number to every score changes no loss;
2. every u can be moved into the domain in that way; and
3. ψ is calibrated with no domain.

Then ψ is calibrated on the domain, with the same link and regret bound. For by (1) and (2), ψ takes the same loss
vectors there as on the whole space. So each u in the domain has the same regret either way.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from calgeom._kernel.affine import CONSTANT, Affine, times
from calgeom._kernel.claim import Claim
from calgeom._kernel.errors import require
from calgeom._kernel.expression import Surrogate
from calgeom._kernel.numbers import Json
from calgeom._kernel.operations import LSE, TOP

UNCONSTRAINED = "unconstrained"  # a field of any proof of a yes


def unconstrained(claim: Claim, entry: Json) -> Claim:
    """The claim (3). The entry has nothing to add."""
    require(ignores_shift(claim.psi), "a common shift of the scores is not shown to leave the losses alone")  # (1)
    require(is_reached_by_shift(claim.psi), "a common shift is not shown to bring all scores into the domain")  # (2)
    return claim.with_parts(psi=replace(claim.psi, domain=[]))


def ignores_shift(psi: Surrogate) -> bool:
    rates = [Fraction(1)] * psi.dim  # a shift of t adds rate·t to each coordinate
    for node in psi.nodes:
        rate, *others = {_rate(arg, rates) for arg in node.args}
        passes_through = node.operation in (LSE, TOP)  # the sum of the e largest gains e·t
        if others or (rate and not passes_through):
            return False
        rates.append(node.parameter * rate)
    return not any(_rate(loss, rates) for loss in psi.outputs)


def is_reached_by_shift(psi: Surrogate) -> bool:
    """The rows all rise with the shift, or all fall, or they are the two sides of one equation that it can solve."""
    if not all(map(psi.is_rational_affine, psi.domain)):
        return False
    rates = [_rate(row, [Fraction(1)] * psi.dim) for row in psi.domain]
    is_equation = len(psi.domain) == 2 and psi.domain[0] == times(-1, psi.domain[1])
    return all(rates) and (is_equation or len({rate > 0 for rate in rates}) == 1)


def _rate(f: Affine, rates: Sequence[Fraction]) -> Fraction:
    return sum((c * rates[i] for i, c in f.items() if i != CONSTANT), Fraction(0))
