"""The kinks of a formula, and the formula on one side of them."""

from __future__ import annotations

from fractions import Fraction

from calgeom._answers.propositions.formulas.algebra import (
    ONE,
    ZERO,
    E,
    Factor,
    Formula,
    Kind,
)
from calgeom._answers.propositions.formulas.calculus import derivative, substituted
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.inequalities.termwise import (
    Ranges,
)
from calgeom._kernel.calculus.ranges import (
    NONNEGATIVE,
)


def kinks_of(x: Formula) -> dict[Factor, Formula]:
    """For each step and each maximum of two, what is positive where its first branch is taken."""
    found = {}
    for factor in x.factors:
        if factor.kind is Kind.STEP:
            found[factor] = factor.args[0]
        elif factor.kind is Kind.MAXIMUM and len(factor.args) == 2:
            found[factor] = factor.args[0] - factor.args[1]
    return {factor: kink for factor, kink in found.items() if not kink.is_indexed}


def settled_kinks(x: Formula, region: Region) -> dict[Formula, int]:
    """The kinks that have one sign all over the region, with that sign."""
    ranges = Ranges(region)
    signs = {kink: ranges(kink) for kink in kinks_of(x).values()}
    return {kink: 1 if own.low >= NONNEGATIVE else -1 for kink, own in signs.items() if own.has_sign}


def root_of(x: Formula) -> tuple[Factor, Fraction] | None:
    """The variable and the value at which x vanishes, if x or ln(1 ± x) is an affine function of one variable."""
    if len(x.powers) == 1 and x.powers[0][0] == E and not sum(x.terms.values()):
        x = x.powers[0][1]
    if len(x.powers) != 1 or x.powers[0][1] != ONE or x.powers[0][0].args:
        return None
    variable = x.powers[0][0]
    return variable, -x.constant / derivative(x, {variable: ONE}).constant


def beside(x: Formula, signs: dict[Formula, int]) -> Formula:
    """x on the given sides of some of its kinks."""
    signs = {-kink: -sign for kink, sign in signs.items()} | signs
    branches = {}
    for factor, kink in kinks_of(x).items():
        if kink in signs:
            first, second = (ONE, ZERO) if factor.kind is Kind.STEP else factor.args
            branches[factor] = first if signs[kink] > 0 else second
    return substituted(x, branches)
