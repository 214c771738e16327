"""Rules `absorbed-yes` and `absorbed-no`: a scale and a shift of each score absorb the irrational constants.

**Theorem.** Let u_k = a_k·v_k + s_k, for constants a_k and s_k. Suppose that

1. no a_k is zero;
2. ψ_y(u) = λ·ψ̃_y(v) + b_y, for a rational ψ̃, one λ > 0 and constants b_y;
3. each row of the domain and of the link is a positive multiple of a rational function of v; and
4. the claim holds for ψ̃, with those rows.

Then it holds for ψ. For by (1), v ↦ u is one-to-one and onto, and by (2) every regret of ψ is λ times that of ψ̃.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from calgeom._kernel.affine import CONSTANT, Affine, affine, linear
from calgeom._kernel.calculus.boxes import box, is_nonzero
from calgeom._kernel.calculus.evaluation import Terms
from calgeom._kernel.calculus.ranges import POSITIVE
from calgeom._kernel.calculus.terms import ONE, ZERO, Term, as_term, total
from calgeom._kernel.claim import INFINITE, CheckClaim, Claim
from calgeom._kernel.errors import Invalid, require
from calgeom._kernel.expression import Node, Surrogate, affine_value, evaluate, read_nodes
from calgeom._kernel.link import Link
from calgeom._kernel.numbers import Json, number
from calgeom._kernel.polling import poll

Linear = dict[int, Term]  # an affine function of the coordinates of ψ̃, whose coefficients are nonzero constants

CONSTANTS = Terms(box({}))
NOT_RATIONAL = "the change of variables leaves an irrational number"


def check_absorbed(check_claim: CheckClaim, calibrated: bool, claim: Claim, proof: Json) -> None:
    psi, link = absorbed(claim, proof)  # (1) to (3)
    check_claim(with_inner_constant(claim.with_parts(psi=psi, link=link), proof), calibrated, proof["proof"])  # (4)


def with_inner_constant(claim: Claim, proof: Json) -> Claim:
    """A proof about a given link may show its regret constant on the way. That is not carried back."""
    text = proof["inner_constant"]
    return claim.with_parts(regret_constant=text if text in (None, INFINITE) else number(text))


def absorbed(claim: Claim, proof: Json) -> tuple[Surrogate, Link | None]:
    """ψ̃ and its link. The proof's `scales` and `shifts` are affine in its own constant `nodes`."""
    psi = claim.psi
    x = evaluate(read_nodes(proof["nodes"], 0), [], CONSTANTS)
    scales = [affine_value(affine(f, len(x)), x, CONSTANTS) for f in proof["scales"]]
    shifts = [affine_value(affine(f, len(x)), x, CONSTANTS) for f in proof["shifts"]]
    require(len(scales) == len(shifts) == psi.dim, "each score needs a scale and a shift")
    require(all(CONSTANTS.box.range(a, is_nonzero).is_nonzero for a in scales), "a scale may be zero")  # (1)

    chart = Chart(scales, shifts)
    chart.extend(psi.nodes)
    losses = [linear(chart.value(f)) for f in psi.outputs]
    outputs = quotients(losses, positive_unit(losses))  # (2)
    inner = Surrogate(psi.dim, list(chart.nodes), outputs, list(map(chart.row, psi.domain)), psi.hidden)  # (3)
    if claim.link is None:
        return inner, None
    link = claim.link
    chart.extend(link.nodes)
    is_flat = link.mean is None and not link.best and len(chart.nodes) == len(inner.nodes)
    require(is_flat, "this proof is for a link with flat walls")
    return inner, Link([(t, list(map(chart.row, rows))) for t, rows in link.regions], link.otherwise)  # (3)


class Chart:
    """Each coordinate of ψ, as a function of those of ψ̃."""

    def __init__(self, scales: Sequence[Term], shifts: Sequence[Term]) -> None:
        self.dim = len(scales)
        self.nodes: list[Node] = []
        self.images = [nonzero({k: scales[k], CONSTANT: shifts[k]}) for k in range(self.dim)]

    def value(self, f: Affine) -> Linear:
        return combination((as_term(c), {CONSTANT: ONE} if i == CONSTANT else self.images[i]) for i, c in f.items())

    def row(self, f: Affine) -> Affine:
        """A rational function with the same sign."""
        values = [self.value(f)]
        return quotients(values, positive_unit(values))[0]

    def extend(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            poll()
            self.images.append(self._image(node, list(map(self.value, node.args))))

    def _image(self, node: Node, args: list[Linear]) -> Linear:
        is_constant = [not linear(arg) for arg in args]
        offsets = [arg.get(CONSTANT, ZERO) for arg in args]
        if all(is_constant):
            return nonzero({CONSTANT: node.operation.value(CONSTANTS, offsets, node.parameter)})
        if node.op == "product" and is_constant[0]:
            return combination([(offsets[0], args[1])])
        require(node.op == "top", "the surrogate or its link is curved")
        # The sum of the k largest of μ·g_j + b is k·b + μ times that of the g_j, if μ > 0.
        unit = positive_unit(args)
        common = ZERO if ratio(offsets[0], unit) is not None else offsets[0]
        rest = [nonzero(arg | {CONSTANT: offset - common}) for arg, offset in zip(args, offsets, strict=True)]
        self.nodes.append(node._replace(args=quotients(rest, unit)))
        return nonzero({self.dim + len(self.nodes) - 1: unit, CONSTANT: common.scaled(node.parameter)})


def nonzero(f: Linear) -> Linear:
    return {i: c for i, c in f.items() if c}


def combination(terms: Iterable[tuple[Term, Linear]]) -> Linear:
    """Σ c·f. Products are multiplied out, so that like terms cancel."""
    summands: dict[int, list[Term]] = {}
    for c, f in terms:
        for i, coefficient in f.items():
            summands.setdefault(i, []).extend(a * b for a in c.summands for b in coefficient.summands)
    return nonzero({i: total(parts) for i, parts in summands.items()})


def positive_unit(functions: Sequence[Linear]) -> Term:
    """A positive rational multiple of the size of the first slope. It is 1 if that is rational, or there is none."""
    slope = next((c for f in functions for c in linear(f).values()), ONE)
    size = CONSTANTS.box.range(slope, is_nonzero)
    require(size.is_nonzero, "the sign of a slope is not known")
    return slope.scaled((1 if size.low >= POSITIVE else -1) / slope.scale)


def ratio(x: Term, unit: Term) -> Fraction | None:
    """x / unit, if that is evidently rational."""
    monomial, c = next(iter(unit.coefficients.items()))
    quotient = Fraction(x.coefficients.get(monomial, 0)) / c
    return quotient if x == unit.scaled(quotient) else None


def quotients(functions: Sequence[Linear], unit: Term) -> list[Affine]:
    def quotient(x: Term) -> Fraction:
        found = ratio(x, unit)
        if found is None:
            raise Invalid(NOT_RATIONAL)
        return found

    return [{i: quotient(c) for i, c in f.items()} for f in functions]
