"""Rule `units`: measure each score in units of a square root, which cancels those in the losses and the link.

**Theorem.** Let u_k = √r_k·v_k, for rationals r_k. Suppose that

1. each r_k is positive;
2. ψ and ψ̃ are defined at all scores, and ψ(u) = ψ̃(v);
3. each row of the link, if one is given, is a positive multiple of a rational affine function of v; and
4. ψ̃ is calibrated, with those functions for the link's rows.

Then ψ is calibrated, with the same regret bound. For by (1), v ↦ u is one-to-one and onto.
Simplex codes are the usual case: the corners of a triangle, (1, 0) and (-1/2, ±√3/2), have r = (1, 3).
"""

from collections.abc import Sequence
from fractions import Fraction

from calgeom._kernel.affine import CONSTANT, Affine
from calgeom._kernel.calculus import terms
from calgeom._kernel.calculus.boxes import box
from calgeom._kernel.calculus.evaluation import Terms
from calgeom._kernel.calculus.quotients import is_zero
from calgeom._kernel.calculus.ranges import Range
from calgeom._kernel.calculus.terms import ONE, Term
from calgeom._kernel.claim import CheckClaim, Claim
from calgeom._kernel.errors import Invalid, require
from calgeom._kernel.expression import Surrogate, affine_value, evaluate, read_surrogate
from calgeom._kernel.improvement.charts import coordinate
from calgeom._kernel.link import Link
from calgeom._kernel.numbers import Json, vector


def prove_in_units(check_claim: CheckClaim, claim: Claim, proof: Json) -> None:
    chart = Units(vector(proof["squares"], claim.psi.dim))  # (1)
    inner = read_surrogate(proof["surrogate"])
    require(inner.dim == claim.psi.dim, "the surrogate in the new units has other scores")
    pairs = zip(chart.losses(claim.psi, chart.u), chart.losses(inner, chart.v), strict=True)
    require(all(is_zero(old - new) for old, new in pairs), "the surrogate in the new units is another one")  # (2)
    link = claim.link and chart.link(claim.psi, claim.link)  # (3)
    check_claim(claim.with_parts(psi=inner, link=link), True, proof["proof"])  # (4)


class Units(Terms):
    """Terms in v, on the whole space."""

    def __init__(self, squares: Sequence[Fraction]) -> None:
        require(all(r > 0 for r in squares), "a unit is not positive")
        variables = list(map(coordinate, range(len(squares))))
        super().__init__(box(dict.fromkeys(variables, Range())))
        self.units = [terms.power(self.constant(r), Fraction(1, 2)) for r in squares]
        self.v = [x.term for x in variables]
        self.u = [unit * x for unit, x in zip(self.units, self.v, strict=True)]

    def losses(self, psi: Surrogate, point: Sequence[Term]) -> list[Term]:
        require(not psi.hidden and not psi.domain, "this chart is for a surrogate with no domain or hidden scores")
        values = evaluate(psi.nodes, point, self)
        return [affine_value(f, values, self) for f in psi.outputs]

    def regions(self, psi: Surrogate, link: Link) -> list[tuple[int, list[Term]]]:
        require(link.mean is None and not link.best, "this proof is for a link with regions")
        values = evaluate([*psi.nodes, *link.nodes], self.u, self)
        return [(t, [affine_value(row, values, self) for row in rows]) for t, rows in link.regions]

    def link(self, psi: Surrogate, link: Link) -> Link:
        return Link([(t, list(map(self._row, rows))) for t, rows in self.regions(psi, link)], link.otherwise)

    def _row(self, x: Term) -> Affine:
        """A rational affine function of v with the sign of x."""
        places = {monomial: i for i, own in enumerate([ONE, *self.v], CONSTANT) for monomial in own.coefficients}
        for multiple in [x, *(x * unit for unit in self.units)]:
            if multiple.coefficients.keys() <= places.keys():
                return {places[monomial]: Fraction(c) for monomial, c in multiple.coefficients.items()}
        raise Invalid("a wall is not flat and rational in the new units")
