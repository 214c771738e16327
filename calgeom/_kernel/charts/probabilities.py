"""Rule `probabilities`: the surrogate as a function of the sigmoids of its scores, or of their softmax.

**Theorem.** Let x = φ(u) be those probabilities, and K the closure of the image of the domain. Suppose that

1. each row of the domain and of the link compares two scores, or for sigmoids a score with 0, and so is a row in x; or
   else it is a row of the link that is defined at every u, and equals an affine function of x;
2. ψ(u) = ψ̃(φ(u)), up to a constant for each label, and both are finite, where φ(u) is in the relative interior of K;
3. ψ̃ is convex; and
4. ψ̃ is calibrated on K, with the link's rows in x.

Then ψ is calibrated, with the same regret bound. For by (3), the least risk of ψ̃ on K is approached from the relative
interior, so the two have the same least risk. And ψ >= ψ̃∘φ everywhere, as ψ is continuous where it is finite and ψ̃ is
lower semicontinuous. So the regret of u is at least that of φ(u).
"""

from collections.abc import Sequence
from fractions import Fraction

from calgeom._kernel.affine import CONSTANT, UNIT, Affine, combine, directions, minus, times, variable
from calgeom._kernel.calculus import terms
from calgeom._kernel.calculus.boxes import box
from calgeom._kernel.calculus.evaluation import Terms
from calgeom._kernel.calculus.quotients import is_zero, quotient
from calgeom._kernel.calculus.ranges import POSITIVE, Range
from calgeom._kernel.calculus.rewriting import substitute
from calgeom._kernel.calculus.terms import ONE, Atom, Kind, Term, atom, product, total
from calgeom._kernel.claim import CheckClaim, Claim
from calgeom._kernel.convexity import require_convex
from calgeom._kernel.errors import require
from calgeom._kernel.expression import Surrogate, affine_value, evaluate, read_surrogate
from calgeom._kernel.feasible_search import feasible_point
from calgeom._kernel.improvement.charts import coordinate
from calgeom._kernel.link import Link
from calgeom._kernel.numbers import Json
from calgeom._kernel.operations import QUAD_OVER_LIN

SHIFT = atom(Kind.VARIABLE, "shift")


def prove_in_probabilities(check_claim: CheckClaim, claim: Claim, proof: Json) -> None:
    chart = Probabilities(claim.psi, proof["chart"] == "softmax")
    inner = read_surrogate(proof["surrogate"])
    has_rows = all(row in inner.domain for row in chart.rows) and all(map(chart.implies, inner.domain))
    require(inner.dim == claim.psi.dim and has_rows and not inner.hidden, "a chart's domain is wrong")
    link = claim.link and chart.link(claim.link)  # (1)
    pairs = zip(chart.losses(claim.psi, chart.scores), chart.losses(inner, chart.x), strict=True)
    require(all(is_zero(old - new) for old, new in pairs), "the surrogate in the chart is another one")  # (2)
    feasible_point(inner)  # (2): this raises unless ψ̃ is finite somewhere
    require_convex(inner)  # (3)
    check_claim(claim.with_parts(psi=inner, link=link), True, proof["proof"])  # (4)


class Probabilities(Terms):
    """Terms in x. Each 1 - x_i, or the last softmax value, is a variable of its own until the end, so that it can be
    seen to be a factor.
    """

    def __init__(self, psi: Surrogate, is_softmax: bool) -> None:
        require(not psi.hidden and psi.dim, "this chart is for a surrogate with scores, and no hidden ones")
        self.dim = psi.dim
        self.nodes = psi.nodes
        self.is_softmax = is_softmax
        variables = [coordinate(i) for i in range(psi.dim)]
        self.x = [x.term for x in variables]
        self.dependent: dict[Atom, Term]
        if is_softmax:
            self.dependent = {variables[-1]: ONE - total(self.x[:-1])}
            excess = minus(combine((1, variable(i)) for i in range(psi.dim)), UNIT)
            bounds = [excess, times(-1, excess)]
        else:
            self.dependent = {atom(Kind.VARIABLE, f"1 - x{i}"): ONE - x for i, x in enumerate(self.x)}
            bounds = [minus(UNIT, variable(i)) for i in range(psi.dim)]
        super().__init__(box(dict.fromkeys([*variables, *self.dependent], Range(POSITIVE))))
        offsets = [SHIFT.term] * psi.dim if is_softmax else [-terms.log(rest.term) for rest in self.dependent]
        self.scores = [terms.log(x) + offset for x, offset in zip(self.x, offsets, strict=True)]
        self.rows = [*map(variable, range(psi.dim)), *bounds, *map(self.row, psi.domain)]
        """K is where these are nonnegative."""

    def row(self, row: Affine) -> Affine:
        """A row in x that has the sign of this row in u."""
        weights = list(row.values())
        require(all(0 <= i < self.dim for i in row), "a wall is not flat in the chart")
        if len(row) == 1 and not self.is_softmax:
            return minus(row, times(weights[0] / 2, UNIT))
        require(not row or (len(row) == 2 and not sum(weights)), "a wall is not flat in the chart")
        return row

    def implies(self, row: Affine) -> bool:
        """Whether the row is one of K's, or holds at every corner of the simplex or the cube."""
        slopes = [row.get(i, Fraction(0)) for i in range(self.dim)]
        least = min(slopes) if self.is_softmax else sum(slope for slope in slopes if slope < 0)
        is_own = directions([row]) <= directions(self.rows)
        return is_own or (max(row, default=0) < self.dim and row.get(CONSTANT, 0) + least >= 0)

    def link(self, link: Link) -> Link:
        require(link.mean is None and not link.best, "this proof is for a link with flat walls")
        require(all(node.is_total for node in link.nodes), "a link is not shown to be defined everywhere")
        values = evaluate([*self.nodes, *link.nodes], self.scores, self) if link.nodes else []

        def in_chart(row: Affine) -> Affine:
            if max(row, default=0) < self.dim:
                return self.row(row)
            wall = affine_value(row, values, self)
            found = self._affine(wall) or self._affine(_multiplied_out(substitute(wall, self.dependent)))
            require(found, "a wall is not flat in the chart")
            return found

        return Link([(t, list(map(in_chart, rows))) for t, rows in link.regions], link.otherwise)

    def losses(self, psi: Surrogate, point: Sequence[Term]) -> list[Term]:
        """Less their constants, which change no regret."""
        require(all(node.operation is not QUAD_OVER_LIN for node in psi.nodes), "a loss may jump at the boundary")
        values = evaluate(psi.nodes, point, self)
        losses = [substitute(affine_value(f, values, self), self.dependent) for f in psi.outputs]
        return [total(summand for summand in loss.summands if not summand.is_constant) for loss in losses]

    def _factors(self, x: Term) -> list[tuple[Term, terms.Rational]]:
        """x as a product of powers of terms that are positive in the relative interior of K."""
        tables = list(map(dict, x.coefficients))
        common = [(a, min(table.get(a, 0) for table in tables)) for a in x.atoms if self.box.is_positive(a)]
        rest = total(product(c, [*m, *((a, -e) for a, e in common)]) for m, c in x.coefficients.items())
        polynomial = _multiplied_out(substitute(rest, self.dependent))
        row = self._affine(polynomial)
        if not (row and self.implies(row)):
            self.require_positive(rest, "a logarithm or a power")
        return [(polynomial, 1), *((a.term, e) for a, e in common if e)]

    def _affine(self, x: Term) -> Affine:
        """x as an affine function, or 0 if it is not one."""
        places = {monomial: i for i, own in enumerate([ONE, *self.x], -1) for monomial in own.coefficients}
        is_affine = x.coefficients.keys() <= places.keys()
        return {places[monomial]: Fraction(c) for monomial, c in x.coefficients.items()} if is_affine else {}

    def log(self, x: Term) -> Term:
        return total(terms.log(factor) * e for factor, e in self._factors(x))

    def power(self, x: Term, exponent: Fraction) -> Term:
        if exponent.denominator == 1 and exponent > 0:
            return terms.power(x, terms.whole(exponent))
        result = ONE
        for factor, e in self._factors(x):
            result *= terms.power(factor, terms.whole(e * exponent))
        return result


def _multiplied_out(x: Term) -> Term:
    """x multiplied out, if that leaves a polynomial."""
    pair = quotient(x)
    return pair[0] if pair is not None and pair[1] == ONE else x
