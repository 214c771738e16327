"""Why each estimate tends to a mean of the labels, along a minimising sequence."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from calgeom._answers.propositions.document import (
    Block,
    Continuation,
    Display,
    Paragraph,
)
from calgeom._answers.propositions.formulas import algebra
from calgeom._answers.propositions.formulas.algebra import ONE, Factor, Kind, Unwritable, exp, power, product, total
from calgeom._answers.propositions.formulas.calculus import derivative, substituted
from calgeom._answers.propositions.formulas.polynomials import distributed, factorised
from calgeom._answers.propositions.formulas.typesetting import MOST_SYMBOLS, latex
from calgeom._answers.propositions.inequalities.blocks import display, reasoned, written
from calgeom._answers.propositions.inequalities.reasons import argument
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.inequalities.rewriting import plainest
from calgeom._answers.propositions.inequalities.tables import Tabulation
from calgeom._answers.propositions.inequalities.termwise import Ranges
from calgeom._answers.propositions.notation import (
    numeral,
    vector,
)
from calgeom._answers.propositions.writers.recovery.margins import Margins, convexity_blocks, margins_of
from calgeom._answers.propositions.writers.recovery.reading import Group, Reading
from calgeom._exact.affine import Affine
from calgeom._kernel.calculus.ranges import BOUNDED, NONNEGATIVE, POSITIVE, UNIFORMLY_POSITIVE, Range, between
from calgeom._kernel.numbers import number
from calgeom._kernel.recovery.chart import SHARE
from calgeom._kernel.recovery.estimates import Estimate

_HALF = Fraction(1, 2)
_IN_THE_CERTIFICATE = (
    r"Up to a constant, each $\psi_{y}$ is a sum of terms $A_{jy} f(z_{j})$ and $B_{jy} g(z_{j})$ in one variable "
    "each. The certificate gives the terms, and the signs of their slopes."
)


def _coefficients(estimate: Estimate, n: int) -> tuple[Sequence[Fraction], Sequence[Fraction]]:
    """How much of f, and of g, each label has."""
    code = Affine(estimate.code)
    return code.dense(n), (Affine(estimate.weights) - code).dense(n)


def _terms(reading: Reading, group: Group) -> tuple[str, list[str]]:
    """The group's part of a loss, and the definitions that it needs. Once, if all the variables are alike."""
    n = reading.c.n
    variables = group.variables
    coefficients = {j: _coefficients(reading.estimates[j], n)[: 2 - group.is_share] for j in variables}
    general = "A_{jy} f(z_{j})" if group.is_share else r"\bigl(A_{jy} f(z_{j}) + B_{jy} g(z_{j})\bigr)"
    if variables == list(range(n)) and reading.logits[:n] == list(map(Affine.variable, variables)) and n > 1:
        definition = f"z_{{j}} = {reading.variable(0, 'j')}"
        patterns = {tuple((x[j], *{*x[:j], *x[j + 1 :]}) for x in coefficients[j]) for j in variables}
        if reading.estimates_p:
            return "f(z_{y})" if group.is_share else r"f(z_{y}) + \sum_{j \ne y} g(z_{j})", [definition]
        if len(patterns) == 1 and all(len(entries) == 2 for entries in min(patterns)):
            cases = [
                rf"{name}_{{jy}} = {numeral(own)} \text{{ if }} y = j \text{{ and }} {numeral(other)} \text{{ if not}}"
                for name, (own, other) in zip("AB", min(patterns), strict=False)
            ]
            return rf"\sum_{{j}} {general}", [definition, *cases]
    lines = []
    for j, vectors in coefficients.items():
        weights = [f"{name}_{{{j}}} = {vector(x)}" for name, x in zip("AB", vectors, strict=False)]
        lines.append(r", \quad ".join([f"z_{{{j}}} = {reading.variable(j, str(j))}", *weights]))
    if len(variables) == 1:
        own = general.removeprefix(r"\bigl(").removesuffix(r"\bigr)")
        return own.replace("{jy}", f"{{{variables[0]}y}}").replace("{j}", f"{{{variables[0]}}}"), lines
    return rf"\sum_{{j}} {general}", lines


def _share_blocks(group: Group, needs_ends: bool) -> list[Block]:
    fall = -group.slope(group.f)
    blocks: list[Block] = [display([f"f(z) = {latex(group.f)}", f"-f'(z) = {latex(fall)}"])]
    if not needs_ends:
        return [*blocks, *reasoned("-f'", fall, group.region, POSITIVE), *rising_blocks([group])]
    claim = r"On $(0, 1)$, $-f'$ is positive. It tends to $\infty$ at $0$, and is bounded near $1$."
    if len(fall.terms) == 1 and fall.factors == {group.z}:
        return [*blocks, Continuation(claim)]
    side = group.region.sides[group.z]
    rate = power(group.z.formula, algebra.numeral(number(group.entry["rate"])))
    magnified = plainest(distributed(fall, rate), group.region)
    small, large = (group.region.having(group.z, side & half) for half in (between(0, _HALF), between(_HALF, 1)))
    return [
        *blocks,
        Continuation(f"{claim} Indeed:"),
        *reasoned("-f'", fall, group.region, POSITIVE),
        *reasoned(f"-{latex(rate)} f' = {latex(magnified)}", magnified, small, UNIFORMLY_POSITIVE, r" for $z \le 1/2$"),
        *reasoned("f'", -fall, large, BOUNDED, r" for $z \ge 1/2$"),
    ]


def _line_blocks(group: Group) -> list[Block]:
    lines = [
        rf"f(z) = {latex(group.f)}, \quad g(z) = {latex(group.g)}",
        f"g' - f' = {latex(group.gap)}",
        f"q(z) = g'/(g' - f') = {latex(group.q)}",
    ]
    ends = ["At each kink of $f$ or $g$, the slopes from the two sides agree."] * group.kinks_cancel
    places = ("0", "1") if group.is_bounded else (r"-\infty", r"\infty")
    for name, place, limit, function, beyond in zip(
        ("left", "right"), places, "01", "gf", ("below", "above"), strict=True
    ):
        if group.entry[name].keys() & {"rates", "convex"}:
            ends.append(rf"As $z \to {place}$, $q \to {limit}$ and ${function}$ has a finite limit.")
        else:
            ends.append(rf"As $z \to {place}$, $q$ stays {beyond} ${limit}$, by a fixed amount.")
    return [display(lines), *reasoned("g' - f'", group.gap, group.region, POSITIVE), Continuation(" ".join(ends))]


def _odds_blocks(group: Group, which: str) -> list[Block]:
    """That q rises, by a table for the derivative of ln(q/(1 - q)). That is a sum, with a term for each factor."""
    x = Factor(Kind.VARIABLE, name="x")
    line = Region({x: Range()})
    in_x = {group.z: x.formula}
    if group.is_bounded:
        z = ONE / (ONE + exp(-x.formula))
        in_x = {group.z: z, Factor(Kind.BRACKET, (ONE - group.z.formula,)): z * exp(-x.formula)}
    rates = []
    for sign, function in ((1, group.g), (-1, -group.f)):
        slope = derivative(substituted(function, in_x), {x: ONE})
        slope = slope if len(slope.terms) == 1 else factorised(slope)
        if len(slope.terms) != 1 or Ranges(line)(slope).low < POSITIVE:
            raise Unwritable
        rates += [(derivative(y := product([pair]), {x: ONE}) / y).scaled(sign) for pair in slope.powers]
    table = Tabulation(total(plainest(rate, line) for rate in rates), line, Fraction(0))
    if (rows := table.rows()) is None:
        raise Unwritable
    variable = r"\ln(z/(1 - z))" if group.is_bounded else "z"
    opening = rf"Let $Y$ be the derivative{which} of $\ln(q/(1 - q)) = \ln(-g'/f')$ in $x = {variable}$. Then"
    return [Continuation(opening), *table.blocks(rows, "Y")]


def rising_blocks(groups: Sequence[Group]) -> list[Block]:
    """Why the estimates of these groups rise with their variables. For a share, that is to say that f is convex."""

    def write() -> list[Block]:
        blocks: list[Block] = []
        for group in groups:
            name, x = ("f''", group.slope(group.f)) if group.is_share else ("q'", group.q)
            slope = group.slope(x)
            which = f" for $j = {group.variables[0]}$" if len(groups) > 1 else ""
            if group.is_share or (slope.size <= MOST_SYMBOLS and argument(slope, group.region, NONNEGATIVE)):
                blocks += reasoned(f"{name} = {latex(slope)}", slope, group.region, NONNEGATIVE, which)
            else:
                blocks += _odds_blocks(group, which)
        return blocks

    return written(write, "The certificate shows that each estimate rises with its variable.", 3 * len(groups))


def _margin_blocks(reading: Reading, margins: Margins, needs_ends: bool) -> list[Block]:
    lines = [r"w_{j} = \rho_{j} z_{j} / (1 - z_{j} + \rho_{j} z_{j})"]
    for j, k in sorted(margins.factors.items()):
        code = vector(_coefficients(reading.estimates[j], reading.c.n)[0])
        lines.append(
            rf"z_{{{j}}} = {reading.variable(j, str(j))}, \quad \rho_{{{j}}} = {latex(k)}, \quad A_{{{j}}} = {code}"
        )
    first, *others = _share_blocks(margins.common, needs_ends)
    assert isinstance(first, Display)
    alike = Continuation(
        "Each $w_{j}$ rises from $0$ to $1$ with $z_{j}$, at a rate between two positive constants. So the same holds "
        "for $f(w_{j})$ as a function of $z_{j}$."
    )
    return [
        Paragraph(r"Up to a constant, $\psi_{y} = \sum_{j} A_{jy} f(w_{j})$, where"),
        Display([*(line + "," for line in lines), *first.lines]),
        *others,
        *([alike] if needs_ends else convexity_blocks(margins)),
        Continuation(r"Below, $f(z_{j})$ stands for $f(w_{j})$, and its derivatives are in $z_{j}$."),
    ]


def function_blocks(reading: Reading, needs_ends: bool = True) -> list[Block]:
    """The losses as sums of functions of one variable, and what is needed of those.

    If the minimiser is known to be inside the simplex, convexity is needed in place of the slopes at the ends.
    """
    groups = reading.groups
    if margins := margins_of(groups):
        return written(lambda: _margin_blocks(reading, margins, needs_ends), _IN_THE_CERTIFICATE)

    def write() -> list[Block]:
        blocks: list[Block] = []
        for group in groups:
            terms, definitions = _terms(reading, group)
            if len(groups) == 1:
                opening = rf"Up to a constant, $\psi_{{y}} = {terms}$, where"
            else:
                opening = rf"{'Another' if blocks else 'One'} part of $\psi_{{y}}$ is ${terms}$, where"
            first, *others = _share_blocks(group, needs_ends) if group.is_share else _line_blocks(group)
            assert isinstance(first, Display)
            blocks += [Paragraph(opening), Display([*(line + "," for line in definitions), *first.lines]), *others]
        return blocks

    blocks = written(write, _IN_THE_CERTIFICATE, 3 * len(groups))
    if len(groups) > 1:
        blocks.append(
            Continuation("Up to a constant there are no other parts. Below, each $z_{j}$ has its own functions.")
        )
    return blocks


def limit_blocks(reading: Reading) -> list[Block]:
    shares = [group for group in reading.groups if group.is_share]
    has_lines = len(shares) < len(reading.groups)
    m = "p" if reading.estimates_p else "m"
    weight = "" if reading.is_unweighted else "W_{j} "
    opening = r"Fix $p$, and take a \emph{minimising sequence}: one with $R_{p}(u) \to H(p)$."
    if not reading.estimates_p:
        opening += r" Put $m_{j} = p \cdot A_{j}$."
    if len(reading.estimates) > 1 and (has_lines or len(reading.chart.large_softmaxes) > 1):
        opening += " The parts of the risk vary independently and are bounded below, so the sequence minimises each."
    blocks: list[Block] = [Paragraph(opening)]
    if shares:
        is_plain = all(reading.estimates[j].term == SHARE.term for group in shares for j in group.variables)
        estimate = "z_{j}" if is_plain else r"\lvert f'(z_{j}) \rvert^{-1} / \sum_{i} \lvert f'(z_{i}) \rvert^{-1}"
        total = "" if reading.is_unweighted else r", where $W_{j} = \sum_{i} m_{i}$ over that softmax"
        text = (
            rf"{'For a softmax, let' if has_lines else 'Let'} $q_{{j}} = {estimate}$. Now $f$ is continuous on "
            rf"$[0, 1]$, perhaps with $f(0) = \infty$. So each limit point $z$ of the sequence minimises "
            rf"$\sum_{{j}} {m}_{{j}} f(z_{{j}})$ on the closed simplex. There $z_{{j}} = 0$ if ${m}_{{j}} = 0$, since "
            rf"$f$ falls. And $z_{{j}} > 0$ if ${m}_{{j}} > 0$, since $f$ is infinitely steep at $0$ and nowhere else. "
            rf"The positive $z_{{j}}$ have equal ${m}_{{j}} f'(z_{{j}})$, so ${m}_{{j}}$ is proportional to "
            rf"$1/\lvert f'(z_{{j}}) \rvert$. As $q$ is continuous on the closed simplex, "
            rf"${weight}q_{{j}} \to {m}_{{j}}${total}."
        )
        blocks.append(Continuation(text))
    if has_lines:
        total = "" if reading.is_unweighted else r" and $W_{j} = p \cdot (A_{j} + B_{j})$"
        text = (
            rf"{'For a single variable, let' if shares else 'Let'} $q_{{j}} = q(z_{{j}})${total}. The risk's "
            rf"derivative in $z_{{j}}$ is $(g' - f')({weight}q_{{j}} - {m}_{{j}})$, and it vanishes at an inner limit "
            "point of the sequence. The sequence can go to an end only if the risk does not fall on leaving there. By "
            rf"the limits above, ${m}_{{j}}$ is then $0$ or ${weight.strip() or 1}$, and $q_{{j}}$ tends to $0$ or $1$ "
            rf"to match. Either way ${weight}q_{{j}} \to {m}_{{j}}$."
        )
        blocks.append(Continuation(text))
    return blocks
