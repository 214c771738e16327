"""One variable, whose part of the risk is a·f + b·g with a, b >= 0. It is a line x, or is its sigmoid s."""

from fractions import Fraction
from math import inf
from typing import NamedTuple

from calgeom._kernel.calculus.boxes import Box, box
from calgeom._kernel.calculus.growth import is_bounded_below
from calgeom._kernel.calculus.ranges import Range, between
from calgeom._kernel.calculus.rewriting import derivative, substitute
from calgeom._kernel.calculus.signs import is_nonnegative, is_positive, is_uniformly_positive
from calgeom._kernel.calculus.terms import ONE, Atom, Term, exp, power, whole
from calgeom._kernel.errors import require
from calgeom._kernel.numbers import Json, number, vector
from calgeom._kernel.recovery.chart import EVERYWHERE, LINE, OPEN_UNIT_INTERVAL, SHARE, variable_of
from calgeom._kernel.recovery.estimates import Signs
from calgeom._kernel.recovery.slopes import slope

ENDS = "an estimate is not shown to reach 0 and 1"


class LineEnd(NamedTuple):
    """Near one end of the variable's range."""

    box: Box
    decay: Term
    """exp(-|x|), up to a bounded factor."""
    speed: Term
    """The variable's derivative in x, up to a bounded factor."""


def line_end(variable: Atom, side: int, edge: Fraction) -> LineEnd:
    require(edge > 0, ENDS)
    if variable is LINE:
        beyond = between(edge, inf) if side > 0 else between(-inf, -edge)
        return LineEnd(box({LINE: beyond}), exp(LINE.term * -side), ONE)
    beyond = between(edge / (1 + edge), 1) if side > 0 else between(0, 1 / (1 + edge))
    distance = ONE - SHARE.term if side > 0 else SHARE.term
    return LineEnd(box({SHARE: OPEN_UNIT_INTERVAL & beyond}), distance, distance)


def require_line(f: Term, g: Term, entry: Json, signs: Signs) -> None:
    """Let q = g′/(g′ - f′). Suppose that

    (1) f′ and g′ are continuous, and g′ - f′ > 0;
    (2) as x → -∞, either q stays below some -c < 0, or q → 0 and g has a finite limit; and
    (3) likewise as x → +∞, with 1 - q and f.

    Then f and g are bounded below, and (a + b)·q → a along each minimising sequence. For the risk's derivative is
    (g′ - f′)·((a + b)·q - a), which vanishes at a finite limit point. And the sequence can go to -∞ only if the risk
    does not fall on leaving there, which by (2) means that a = 0 and that q → 0.
    """
    variable = variable_of(f)
    rise = slope(g)
    fall = -slope(f)
    derivative(rise, variable)  # (1): these raise if a derivative may jump
    derivative(fall, variable)
    apart = is_positive(Range(signs("apart", rise + fall, EVERYWHERE[variable], is_positive)))
    require(apart, "two derivatives are not shown to stay apart")
    require_end("left", g, rise + fall, -1, entry["left"], signs)  # (2)
    require_end("right", f, rise + fall, 1, entry["right"], signs)  # (3)


def require_end(name: str, loss: Term, gap: Term, side: int, entry: Json, signs: Signs) -> None:
    """The loss falls towards this end at the rate `small`. Beyond some point, one of these holds:

    - small/gap <= -c;
    - as derivatives in x, |small| <= C·exp(-α|x|) and gap >= c·exp(-β|x|), where α is above both β and 0; or
    - gap >= c, and the loss is convex, falls, and is bounded below, so that it levels off.
    """
    variable = variable_of(loss)
    end = line_end(variable, side, number(entry["beyond"]))
    small = substitute(slope(loss) * -side, {}, end.box.positive_part)
    gap = substitute(gap, {}, end.box.positive_part)
    if "convex" in entry:
        require(variable is LINE, ENDS)
        for word, x, enough in (
            ("gap", gap, is_uniformly_positive),
            ("convex", derivative(small, LINE) * -side, is_nonnegative),
            ("falling", small, is_nonnegative),
            ("floor", loss, is_bounded_below),
        ):
            require(enough(Range(signs(f"{name} {word}", x, end.box, enough))), ENDS)
        return
    if "rates" not in entry:
        require(is_uniformly_positive(Range(signs(name, -small / gap, end.box, is_uniformly_positive))), ENDS)
        return
    alpha, beta = vector(entry["rates"], 2)
    require(alpha > beta and alpha > 0, ENDS)
    magnified = small * end.speed * power(end.decay, whole(-alpha))
    for word, signed in (("below", magnified), ("above", -magnified)):
        require(is_bounded_below(Range(signs(f"{name} {word}", signed, end.box, is_bounded_below))), ENDS)
    magnified = gap * end.speed * power(end.decay, whole(-beta))
    require(is_uniformly_positive(Range(signs(name, magnified, end.box, is_uniformly_positive))), ENDS)


def growth_of_estimate(f: Term, g: Term) -> Term:
    """q′·(g′ - f′)², which is g′·f″ - f′·g″."""
    variable = variable_of(f)
    return slope(g) * derivative(slope(f), variable) - slope(f) * derivative(slope(g), variable)


def require_rising_line(f: Term, g: Term, signs: Signs) -> None:
    """q does not fall. That is so, for one, if f and g are convex and monotone."""
    least = signs("rising", growth_of_estimate(f, g), EVERYWHERE[variable_of(f)], is_nonnegative)
    require(is_nonnegative(Range(least)), "an estimate is not shown to rise")
