"""The claim in words. Every character is the checker's own, or comes from a number that it has parsed.

A node is printed by evaluating its operation in an arithmetic of formulas, so what is printed is what is checked.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from calgeom._kernel.affine import CONSTANT, Affine, linear
from calgeom._kernel.arithmetic import Arithmetic
from calgeom._kernel.claim import Claim, Target
from calgeom._kernel.expression import Node, Surrogate
from calgeom._kernel.link import Link, MeanLink
from calgeom._kernel.notes import note_words
from calgeom._kernel.numbers import Json
from calgeom._kernel.operations import QUAD_OVER_LIN, XEXP

SUM, PRODUCT, POWER, ATOM = range(4)  # how tightly a formula binds


@dataclass(frozen=True)
class Formula:
    text: str
    binding: int = ATOM

    def within(self, binding: int) -> str:
        """The text, in brackets unless it binds at least this tightly."""
        return self.text if self.binding >= binding else f"({self.text})"

    def __neg__(self) -> "Formula":
        return Formula(f"-{self.within(PRODUCT)}", SUM)

    def __add__(self, other: "Formula") -> "Formula":
        if other.text.startswith("-"):
            return Formula(f"{self.text} - {other.text[1:]}", SUM)
        return Formula(f"{self.text} + {other.text}", SUM)

    def __sub__(self, other: "Formula") -> "Formula":
        return self + -other

    def __mul__(self, other: "Formula") -> "Formula":
        return Formula(f"{self.within(PRODUCT)}*{other.within(PRODUCT)}", PRODUCT)

    def __truediv__(self, other: "Formula") -> "Formula":
        return Formula(f"{self.within(PRODUCT)}/{other.within(POWER)}", PRODUCT)


class Formulas(Arithmetic):
    def constant(self, c: Fraction) -> Formula:
        if c < 0:
            return -self.constant(-c)
        return Formula(str(c), ATOM if c.denominator == 1 else PRODUCT)

    def exp(self, x: Formula) -> Formula:
        return Formula(f"exp({x.text})")

    def log(self, x: Formula) -> Formula:
        return Formula(f"log({x.text})")

    def power(self, x: Formula, exponent: Fraction) -> Formula:
        if exponent == -1:
            return Formula("1") / x
        return Formula(f"{x.within(ATOM)}^{self.constant(exponent).within(ATOM)}", POWER)

    def sum_largest(self, xs: Sequence[Formula], count: Fraction) -> Formula:
        listed = ", ".join(x.text for x in xs)
        return Formula(f"max({listed})" if count == 1 else f"(sum of the {count} largest of {listed})")

    def affine(self, f: Affine, names: Sequence[str]) -> Formula:
        terms = []
        for i, c in sorted(linear(f).items()):
            term = Formula(names[i]) if abs(c) == 1 else self.constant(abs(c)) * Formula(names[i])
            terms.append(term if c > 0 else -term)
        if CONSTANT in f or not terms:
            terms.append(self.constant(f.get(CONSTANT, Fraction(0))))
        return self.sum(terms)


FORMULAS = Formulas()


def affine_words(f: Affine, names: Sequence[str]) -> str:
    return FORMULAS.affine(f, names).text


def rows_words(rows: Sequence[Affine], names: Sequence[str], sign: str = ">=") -> list[str]:
    return [f"{affine_words(row, names)} {sign} 0" for row in rows]


def vector_words(entries: Sequence[Fraction]) -> str:
    distinct = {id(x): x for x in entries}  # a long row repeats a few numbers
    words = {key: str(x) for key, x in distinct.items()}
    return " ".join([words[id(x)] for x in entries])


def nodes_words(nodes: Sequence[Node], first: int, names: Sequence[str]) -> list[str]:
    distinct = {id(arg): arg for node in nodes for arg in node.args}  # large surrogates share their arguments
    formulas = {key: FORMULAS.affine(arg, names) for key, arg in distinct.items()}
    lines = []
    for i, node in enumerate(nodes, first):
        arguments = [formulas[id(arg)] for arg in node.args]
        lines.append(f"  {names[i]} = {node.operation.value(FORMULAS, arguments, node.parameter).text}")
        if node.operation in (XEXP, QUAD_OVER_LIN):  # their formulas are defined on more than their domains
            lines[-1] += f", defined only if {arguments[-1].text} >= 0"
    return lines


def loss_words(target: Target) -> list[str]:
    heading = "Loss (rows are true labels, columns are predictions):"
    return [heading, *(f"  {vector_words(row)}" for row in target.matrix)]


def surrogate_words(psi: Surrogate, names: Sequence[str]) -> list[str]:
    lines = ["Surrogate:", *nodes_words(psi.nodes, psi.dim, names)]
    scores = "u, a" if psi.hidden else "u"
    lines += [f"  psi[{y}]({scores}) = {affine_words(f, names)}" for y, f in enumerate(psi.outputs)]
    lines += [f"  where {words}" for words in rows_words(psi.domain, names)]
    if not all(node.is_total for node in psi.varying_nodes.values()):
        lines.append("  A loss is infinite where its formula is undefined, except that 0*log(0) = 0.")
    if psi.hidden:
        lines.append("  The risk is minimised over u and the hidden scores a together.")
    return lines


def mean_link_words(link: MeanLink, dim: int) -> list[str]:
    lines = [f"  the column with the least score, where the weights w are {vector_words(link.weights)}"]
    names = [f"m{j}" for j in range(len(link.estimates))]
    for name, estimate in zip(names, link.estimates, strict=True):
        direction = vector_words([estimate.direction.get(i, Fraction(0)) for i in range(dim)])
        g, f = (f"psi[{y}]/w[{y}]" for y in (estimate.low, estimate.high))
        formula = "max(g, 0)/(max(g, 0) + max(-f, 0))"
        lines.append(f"  {name} = {formula}, for the derivatives g of {g} and f of {f} along ({direction})")
    for t, b in link.choices:
        score = {j: c for j, c in enumerate(b, CONSTANT) if c}
        lines.append(f"  column {t} scores {affine_words(score, names)}")
    return lines


def link_words(link: Link, psi: Surrogate, names: Sequence[str]) -> list[str]:
    lines = ["Link:", *nodes_words(link.nodes, psi.size, names)]
    for t, rows in link.listed:
        lines.append(f"  column {t} if {' and '.join(rows_words(rows, names)) or 'true'}")
    if link.otherwise is not None:
        lines.append(f"  column {link.otherwise} otherwise")
    if len(link.listed) > 1:
        lines.append("  Where several conditions hold, the link may predict any of their columns.")
    if link.largest:
        lines.append("  any column with the largest score")
        lines += [f"  column {t} scores {affine_words(score, names)}" for t, score in link.largest]
    if link.best:
        lines.append(f"  of the columns {link.best}, one with the least sup over p of target / surrogate regret")
    if link.count:
        lines.append("  the number of these that are positive, where each that is 0 may count or not:")
        lines += [f"  {affine_words(wall, names)}" for wall in link.count]
    if link.mean is not None:
        lines += mean_link_words(link.mean, psi.dim)
    return lines


def distributions_words(target: Target) -> list[str]:
    names = [f"p[{y}]" for y in range(target.n)]
    lines = []
    for weak, strict in target.areas:
        conditions = rows_words(weak, names) + rows_words(strict, names, ">")
        lines.append(f"Distributions with {' and '.join(conditions) or 'any p'}")
    return lines


def verdict_words(claim: Claim, calibrated: bool) -> list[str]:
    verdict = "is calibrated" if calibrated else "is not calibrated"
    scope = "with some link" if calibrated else "with any link"
    if claim.link is not None:
        scope = "with the link below"
    if claim.restricted:
        scope += ", on the distributions below"
    lines = [f"The surrogate below {verdict} for the loss below, {scope}."]
    if claim.psi.hidden and (claim.link is None or claim.link.mean is not None):
        lines.append("A link may read the hidden scores too.")
    if claim.regret_constant is not None:
        lines.append(f"The smallest c with target regret <= c * surrogate regret is {claim.regret_constant}.")
    if claim.regret_bound is not None:
        constant, exponent = claim.regret_bound
        regret = Formula("(surrogate regret)")
        if exponent != 1:
            regret = FORMULAS.power(regret, exponent)
        lines.append(f"Target regret <= {constant} * {regret.text}.")
    return lines


def claim_words(claim: Claim, calibrated: bool, notes: list[Json]) -> str:
    """The verdict on one line, then everything that it is about."""
    psi = claim.psi
    names = [f"u[{i}]" for i in range(psi.dim - psi.hidden)]
    names += [f"a[{i}]" for i in range(psi.hidden)]
    names += [f"s{j}" for j in range(len(psi.nodes))]
    lines = verdict_words(claim, calibrated) + loss_words(claim) + surrogate_words(psi, names)
    if claim.link is not None:
        names += [f"r{j}" for j in range(len(claim.link.nodes))]
        lines += link_words(claim.link, psi, names)
    if claim.restricted:
        lines += distributions_words(claim)
    if notes:
        domain = rows_words(psi.domain, names)
        lines.append("Notes on how the surrogate was read (these are not checked):")
        lines += [f"  {note_words(note, domain)}" for note in notes]
    return "\n".join(lines)
