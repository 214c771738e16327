"""The check of a stated constant. Suppose that

(1) the link predicts the column of the largest share s_j of one softmax;
(2) each loss has Σ code_j·f(s_j) + g(s_j) for its part in those shares, with code_j >= 0 and Σ code_j <= 1;
(3) f and g are convex, and f does not rise; and
(4) up to a common vector, the code of each share is -scale times its column.

With m_j = p·code_j, the target regret is then (max m - m_t)/scale, and `moves` bounds that difference.
"""

from fractions import Fraction
from typing import NamedTuple

from calgeom._kernel.affine import Affine, combine, minus, times
from calgeom._kernel.calculus.ranges import Range
from calgeom._kernel.calculus.rewriting import derivative, substitute
from calgeom._kernel.calculus.signs import is_nonnegative
from calgeom._kernel.calculus.terms import ONE, ZERO, Term, total
from calgeom._kernel.claim import Claim
from calgeom._kernel.errors import present, require
from calgeom._kernel.expression import Surrogate
from calgeom._kernel.largest_share.moves import Shape, square_at_ties
from calgeom._kernel.link import Link
from calgeom._kernel.numbers import Json, index, number
from calgeom._kernel.recovery.chart import SHARE, Chart
from calgeom._kernel.recovery.estimates import NEGATIVE, LabelsByPart, Signs, separated
from calgeom._kernel.recovery.identities import NOT_A_COMBINATION, proportion
from calgeom._kernel.recovery.rules import require_negated_loss
from calgeom._kernel.recovery.shares import EVERY_SHARE, require_rising_share
from calgeom._kernel.recovery.variances import recorded_signs
from calgeom._kernel.regret.bound import stated_square
from calgeom._kernel.regret.pairs import NO_BOUND

FIELD = "largest share"  # of the bound's proof
NOT_THE_LARGEST = "the link is not shown to take the largest share"


class Risk(NamedTuple):
    shape: Shape
    codes: list[Affine]
    """For the share of each of the link's choices."""

    @property
    def second_weight(self) -> Fraction:
        """The second largest weight of a share, if there is no g and no label has two shares. Otherwise 1."""
        labels = [y for code in self.codes for y in code]
        if self.shape.g or len(set(labels)) < len(labels):
            return Fraction(1)
        return sorted(max(code.values(), default=Fraction(0)) for code in self.codes)[-2] or Fraction(1)


def require_largest_share(chart: Chart, link: Link, shares: list[int], rate: Fraction) -> None:
    """(1): the differences of the scores, times the rate, are those of the logarithms of the shares."""
    require(rate > 0 and sorted(shares) in map(sorted, chart.softmaxes), NOT_THE_LARGEST)
    logarithms = [chart.log(chart.variables[j].term) for j in shares]
    first = link.largest[0][1]
    for (_, score), logarithm in zip(link.largest[1:], logarithms[1:], strict=True):
        lead = chart.by_variable(chart.parts(times(rate, minus(score, first))))
        require(lead == chart.by_variable(chart.split(logarithm - logarithms[0])), NOT_THE_LARGEST)


def parts_by_share(psi: Surrogate, chart: Chart, shares: list[int], entry: Json) -> dict[int, LabelsByPart]:
    """The chart writes both of two shares in the first. So the entry lists the labels whose part is in the `second`."""
    parts = separated(psi, chart)
    if chart.is_share(shares[0]):
        return parts
    first, second = chart.softmaxes[chart.softmax_of[shares[0]]]
    moved = {index(y, psi.n) for y in entry["second"]}
    found: dict[int, LabelsByPart] = {first: {}, second: {}}
    for part, labels in parts[first].items():
        mirrored = total(term for term in substitute(part, {SHARE: ONE - SHARE.term}).summands if term.variables)
        for y in labels:
            j, own = (second, mirrored) if y in moved else (first, part)
            found[j].setdefault(own, []).append(y)
    return found


def read_risk(parts: dict[int, LabelsByPart], n: int, shares: list[int], entry: Json) -> Risk:
    """(2): in the first share, the part of the label `other`, if there is one, is g. That of `own` is g plus some f."""

    def part_of(label: int) -> Term:
        return next((part for part, labels in parts[shares[0]].items() if index(label, n) in labels), ZERO)

    g = part_of(entry["other"]) if "other" in entry else ZERO
    f = part_of(entry["own"]) - g
    require(f, NOT_A_COMBINATION)
    codes = []
    for j in shares:
        require(not g or sum(map(len, parts[j].values())) == n, NOT_A_COMBINATION)
        code: Affine = {}
        for part, labels in parts[j].items():
            multiple = present(proportion(part - g, f), NOT_A_COMBINATION)
            require(multiple >= 0, NEGATIVE)
            code |= dict.fromkeys(labels if multiple else [], multiple)
        codes.append(code)
    heaviest = max(combine((1, code) for code in codes).values())
    return Risk(Shape(f.scaled(heaviest), g), [times(1 / heaviest, code) for code in codes])


def require_shape(shape: Shape, signs_of_f: Signs, signs_of_g: Signs) -> None:
    """(3)"""
    least = signs_of_f("falling", -derivative(shape.f, SHARE), EVERY_SHARE, is_nonnegative)
    require(is_nonnegative(Range(least)), "a loss is not shown to fall as its share rises")
    require_rising_share(shape.f, signs_of_f)
    require_rising_share(shape.g, signs_of_g)


def require_bound_at_largest_share(claim: Claim, link: Link, entry: Json) -> None:
    chart = Chart(claim.psi, entry["chart"], link.nodes)
    shares = [index(j, len(chart.variables)) for j in entry["shares"]]
    require_largest_share(chart, link, shares, number(entry["rate"]))  # (1)
    risk = read_risk(parts_by_share(claim.psi, chart, shares, entry), claim.n, shares, entry)  # (2)
    require_shape(risk.shape, recorded_signs(entry["f"]), recorded_signs(entry["g"]))  # (3)
    scale = number(entry["scale"])
    require_negated_loss(claim, [t for t, _ in link.largest], risk.codes, scale)  # (4)
    square = square_at_ties(risk.shape, len(shares), entry["cells"], risk.second_weight)
    require(square <= stated_square(claim) * scale**2, NO_BOUND)
