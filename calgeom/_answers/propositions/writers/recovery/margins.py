"""Functions of the softmax values that are one function, of those values with a margin for each label."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from fractions import Fraction
from typing import NamedTuple

from calgeom._answers.propositions.document import Block, Continuation
from calgeom._answers.propositions.formulas.algebra import ONE, E, Formula, Kind, Unwritable, numeral, total
from calgeom._answers.propositions.formulas.calculus import derivative, substituted
from calgeom._answers.propositions.formulas.polynomials import factorised, multiplied_out
from calgeom._answers.propositions.formulas.typesetting import inline, latex
from calgeom._answers.propositions.inequalities.blocks import reasoned
from calgeom._answers.propositions.inequalities.rewriting import plainest
from calgeom._answers.propositions.inequalities.termwise import Ranges, decimal_below, number, summands
from calgeom._answers.propositions.writers.recovery.reading import Group
from calgeom._kernel.calculus.ranges import NONNEGATIVE


class Margins(NamedTuple):
    """Up to a constant, variable j has the function f(w) of the common group, with w = k_j·z/(1 - z + k_j·z)."""

    common: Group
    factors: dict[int, Formula]


def _without_margin(group: Group) -> tuple[Formula, Formula]:
    """The factor k, and the function of w."""
    z = group.z.formula
    inner = [factor.args[0] for factor in group.f.factors if factor.kind in (Kind.LOG, Kind.BRACKET)]
    for x in sorted(inner, key=inline):
        k = derivative(x, {group.z: ONE}) + ONE
        if k.is_positive and not k.varies and multiplied_out(ONE - z + k * z) == x:
            f = factorised(substituted(group.f, {group.z: z / multiplied_out(k + z - k * z)}))
            return k, plainest(total(term for term in summands(f) if term.varies), group.region)
    return ONE, group.f


def margins_of(groups: Sequence[Group]) -> Margins | None:
    if all(group.is_share for group in groups):
        with suppress(Unwritable, ArithmeticError):
            found = list(map(_without_margin, groups))
            if len({f for _, f in found}) == 1 and E not in found[0][1].factors and {k for k, _ in found} != {ONE}:
                common = copy(groups[0])
                common.f = found[0][1]
                factors = {j: k for group, (k, _) in zip(groups, found, strict=True) for j in group.variables}
                return Margins(common, factors)
    return None


def convexity_blocks(margins: Margins) -> list[Block]:
    """That f(w) is convex in z, given that f is convex and falls."""
    group = margins.common
    least = decimal_below(Fraction(min(Ranges(group.region)(k).low.value for k in margins.factors.values())), 1)
    text = (
        r"The second derivative of $f(w)$ in $z$ has the sign of $(\rho + w - \rho w) f''(w) + 2 (1 - \rho) f'(w)$. "
        r"That is linear in $\rho$, and is nonnegative for $\rho \ge 1$."
    )
    if least >= 1:
        return [Continuation(text)]
    k = numeral(least)
    z = group.z.formula
    slope = group.slope(group.f)
    x = plainest(multiplied_out((k + z - k * z) * group.slope(slope) + (ONE - k) * slope.scaled(2)), group.region)
    return [
        Continuation(rf"{text} Each $\rho_{{j}}$ is at least ${number(least)}$. There, at $w = z$, it is $Y$:"),
        *reasoned(f"Y = {latex(x)}", x, group.region, NONNEGATIVE),
    ]
