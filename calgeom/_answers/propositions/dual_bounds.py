"""The multipliers of a linear program, as affine lower bounds on the losses that a reader can check by eye."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from calgeom._answers.propositions.certified import Certified
from calgeom._answers.propositions.convex_parts import ConvexParts
from calgeom._answers.propositions.document import Block, Continuation, Display
from calgeom._answers.propositions.formulas import algebra
from calgeom._answers.propositions.formulas.algebra import Unwritable
from calgeom._answers.propositions.formulas.losses import ListedLosses
from calgeom._answers.propositions.kinks import least_by_direction
from calgeom._answers.propositions.notation import punctuated, series
from calgeom._exact.affine import Affine
from calgeom._exact.numbers import ZERO, Vector
from calgeom._expression.epigraph import Epigraph
from calgeom._expression.form import Form
from calgeom._kernel.numbers import number
from calgeom._kernel.polyhedral.bounds import least_risk
from calgeom._kernel.polyhedral.program import Program
from calgeom._model.certificate import Json
from calgeom._provers.common.symbolic import symbolic
from calgeom._support.text import latex_number

_MOST_CASES = 12  # of one bound
_LISTED_GROUPS = 4
_MINORANT = re.compile(r"\\psi_\{\d+\}(\^\{\(\d+\)\})? \\ge")
_PART = re.compile(r"\\psi_\{\d+\}\^\{\(")
_GROUP = re.compile("the terms in|, as a function of")


class Bound(NamedTuple):
    clause: str
    value: Fraction
    rows: Sequence[Affine]
    """Those of the region that the clause relies on."""


def dual_bound(c: Certified, p: Vector, proof: Json | None, risk: str, region: Sequence[Affine] = ()) -> Bound:
    """The least risk on the domain and the region, as the certificate proves it, or with no proof, found afresh.

    Raises `Unwritable` if there is no short reason.
    """
    if proof is None:
        solution = Epigraph(c.form, region).minimise(p)
        if not solution.optimal:
            raise Unwritable
        if c.form.is_convex:
            return _by_multipliers(c, p, solution.multipliers, risk, region)
        least: Fraction | float = solution.value
    elif c.form.is_convex and "cases" not in proof:
        return _by_multipliers(c, p, {int(i): number(w) for i, w in proof.items()}, risk, region)
    else:
        least = least_risk(Program(c.claim.psi), p, proof, list(map(symbolic, region)))
    if least < math.inf and all(i < c.form.dim for row in region for i in row.terms):
        for write in (_by_kinks, _by_parts):
            with suppress(Unwritable):
                return write(c, p, risk, region, Fraction(least))
    raise Unwritable


def with_bounds_explained(c: Certified, blocks: Sequence[Block]) -> list[Block]:
    """Before the first clause of `dual_bound`, it says how to check those kinds that occur."""
    texts = [block.latex() for block in blocks]
    first = next((i for i, text in enumerate(texts) if _MINORANT.search(text) or _GROUP.search(text)), None)
    if first is None:
        return list(blocks)
    whole = " ".join(texts)
    explanation: list[Block] = []
    if _PART.search(whole):
        explanation += [
            Continuation(
                r"Replacing each minimum by one of its terms shows that each $\psi_{y}$ is the least of its "
                r"\emph{parts}, which are convex:"
            ),
            Display(punctuated(ConvexParts(c).definitions())),
            Continuation(r"Below, a bound on $\psi_{y}$ itself holds for all its parts, and the cases cover the rest."),
        ]
    if _MINORANT.search(whole):
        has_sums = any(not node.is_maximum for node in c.form.nodes)
        sums = " A sum of the $k$ largest terms is the maximum of the sums of $k$ terms." if has_sums else ""
        sums += "" if c.form.is_convex else " A minimum is bounded term by term."
        explanation.append(
            Continuation(
                "Each lower bound on a loss comes from replacing every maximum by one of its terms, or by a weighted "
                f"average of them.{sums}"
            )
        )
    if _GROUP.search(whole):
        explanation.append(
            Continuation(
                "Where the risk's terms are grouped, each group is a piecewise-linear function of one linear function "
                "of $u$, so it is least at one of its kinks or at an end of that function's range."
            )
        )
    return [*blocks[:first], *explanation, *blocks[first:]]


def _by_kinks(c: Certified, p: Vector, risk: str, region: Sequence[Affine], bound: Fraction) -> Bound:
    formula = algebra.total(loss.scaled(weight) for loss, weight in zip(ListedLosses(c.claim.psi).all, p, strict=True))
    rows = [row for row in [*c.form.domain, *region] if all(i < c.form.dim for i in row.terms)]
    least = least_by_direction(formula, c.form.dim, rows)
    if not least or formula.constant + sum(least.values()) < bound:
        raise Unwritable
    conclusion = rf"${risk} \ge {latex_number(bound)}$"
    if len(least) == 1:
        return Bound(f"{conclusion}, as a function of ${c.scores.expression(next(iter(least)))}$", bound, region)
    by_value: dict[Fraction, list[str]] = {}
    for text, value in zip(c.scores.expressions(list(least)), least.values(), strict=True):
        by_value.setdefault(value, []).append(text)
    *few, (value, most) = sorted(by_value.items(), key=lambda pair: len(pair[1]))
    named = [(series(texts), len(texts), x) for x, texts in few]
    others = f"the other {len(most)} functions" if few else f"${most[0]}$ and {len(most) - 1} other functions"
    named.append((series(most) if len(most) <= _LISTED_GROUPS else others, len(most), value))
    sums = [
        f"the terms in {'each of ' * (count > 1)}{texts} add up to at least ${latex_number(x)}$"
        for texts, count, x in named
    ]
    if formula.constant:
        sums.append(f"the constant term is ${latex_number(formula.constant)}$")
    return Bound(f"{'; '.join(sums)}; so {conclusion}", bound, region)


def _by_parts(c: Certified, p: Vector, risk: str, region: Sequence[Affine], bound: Fraction) -> Bound:
    """A case for each choice of parts, but a loss is split only if its least value is not enough."""
    parts = ConvexParts(c)
    support = [y for y, weight in enumerate(p) if weight]

    def cases(chosen: dict[int, int]) -> Iterator[Minorants]:
        floors = {y: parts.floors[y] for y in support if y not in chosen}
        if None not in floors.values():
            losses = [parts.of_label[y][chosen[y]] if y in chosen else Affine() + (floors.get(y) or 0) for y in support]
            form = parts.form(losses)
            weights = tuple(p[y] for y in support)
            least = Epigraph(form, region).minimise(weights)
            if least.optimal and least.value >= bound:
                names = [parts.name(y, chosen[y]) if y in chosen else rf"\psi_{{{y}}}" for y in support]
                yield _minorants(c, form, names, weights, least.multipliers, region)
                return
        if not floors:
            raise Unwritable
        y = max(floors, key=p.__getitem__)
        for part in range(len(parts.of_label[y])):
            yield from cases(chosen | {y: part})

    found: list[Minorants] = []
    for case in cases({y: 0 for y in support if len(parts.of_label[y]) == 1}):
        found.append(case)
        if len(found) > _MOST_CASES:
            raise Unwritable
    rows = [row for row in region if any(row in case.rows for case in found)]
    if len(found) == 1:
        return Bound(found[0].clause(risk), bound, rows)
    listed = "; ".join(f"({chr(ord('a') + i)})~{case.clause(risk)}" for i, case in enumerate(found))
    return Bound(rf"{listed}; and in each case ${risk} \ge {latex_number(bound)}$", bound, rows)


class Minorants(NamedTuple):
    """An affine function below each loss, their mean, and the bound on that where some rows hold."""

    inequalities: Sequence[str]
    mean: str
    value: Fraction
    rows: Sequence[Affine]
    uses_domain: bool

    def clause(self, risk: str) -> str:
        value = latex_number(self.value)
        ending = "" if self.mean == value else rf" \ge {value}"
        where = " on the domain" if self.uses_domain else ""
        if len(self.inequalities) == 1 and "^" not in self.inequalities[0]:
            return f"${risk} = {self.inequalities[0]}{ending}${where}"
        return rf"{series(self.inequalities)}, so ${risk} \ge {self.mean}{ending}${where}"


def _by_multipliers(
    c: Certified, p: Vector, weights: Mapping[int, Fraction], risk: str, region: Sequence[Affine]
) -> Bound:
    found = _minorants(c, c.form, [rf"\psi_{{{y}}}" for y in range(c.n)], p, weights, region)
    return Bound(found.clause(risk), found.value, found.rows)


def _minorants(
    c: Certified, form: Form, names: Sequence[str], p: Vector, weights: Mapping[int, Fraction], region: Sequence[Affine]
) -> Minorants:
    """The form is convex, and the weights are on the rows of its program and then those of the region."""
    below = [Affine.variable(i) for i in range(form.dim)]  # an affine function of u below each coordinate
    first = 0  # the number of the node's first row in the program
    for node in form.nodes:
        count = len(node.args)
        if node.parameter == 1:
            rows = range(first, first + count)
            first += count
        else:
            rows = range(first + 1, first + 2 * count, 2)
            first += 2 * count + 1
        shares = [weights.get(i, ZERO) for i in rows]
        mixture = Affine.combination(shares, node.args).substitute(below)
        below.append(mixture * (node.parameter / sum(shares)) if any(shares) else Affine())  # else it goes unused

    minorants = {y: output.substitute(below) for y, output in enumerate(form.outputs) if p[y]}
    mean = Affine.combination([p[y] for y in minorants], minorants.values())
    used = {i - first: row for i, row in enumerate([*form.domain, *region], first) if weights.get(i)}
    rest = mean - Affine.sum(row * weights[first + i] for i, row in used.items()).substitute(below)
    if rest.terms:
        raise Unwritable
    *texts, mean_text = c.scores.expressions([*minorants.values(), mean])
    return Minorants(
        [rf"{names[y]} \ge {text}" for y, text in zip(minorants, texts, strict=True)],
        mean_text if mean.terms else latex_number(mean.constant),
        rest.constant,
        [row for i, row in used.items() if i >= len(form.domain)],
        any(i < len(form.domain) for i in used),
    )
