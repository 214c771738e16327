"""Refutations of a surrogate that need not be convex."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import permutations

import numpy as np

from calgeom._answers.propositions.certified import Certified, read_nodes, read_rows, read_vector
from calgeom._answers.propositions.compositions import ComposedLosses
from calgeom._answers.propositions.document import Block, Citation, Continuation, Display, Paragraph, details, height
from calgeom._answers.propositions.formulas.algebra import Factor, Formula, Unwritable, log, numeral, ratio, total
from calgeom._answers.propositions.formulas.calculus import shortest
from calgeom._answers.propositions.formulas.conversion import from_term
from calgeom._answers.propositions.formulas.losses import ListedLosses, Losses, softmax
from calgeom._answers.propositions.formulas.typesetting import latex
from calgeom._answers.propositions.inequalities.blocks import display, reasoned, written
from calgeom._answers.propositions.inequalities.floors import floor_blocks, minimum_blocks
from calgeom._answers.propositions.inequalities.probabilities import corner_blocks, in_shares, softmax_blocks
from calgeom._answers.propositions.inequalities.reasons import argument
from calgeom._answers.propositions.inequalities.region import Region
from calgeom._answers.propositions.inequalities.samples import samples
from calgeom._answers.propositions.inequalities.termwise import bounds_text
from calgeom._answers.propositions.moves import region_of
from calgeom._answers.propositions.notation import decimal, listing, vector
from calgeom._answers.propositions.optimality import distribution_names, target_risks
from calgeom._answers.propositions.pages import room
from calgeom._answers.propositions.smooth import expressions
from calgeom._answers.propositions.writers.charts import WriteProof
from calgeom._answers.propositions.writers.improvement import falls_under
from calgeom._answers.propositions.writers.twins import twins_blocks
from calgeom._exact.affine import Affine
from calgeom._exact.numbers import Vector
from calgeom._expression.builder import Builder
from calgeom._expression.floating import FloatProgram
from calgeom._expression.form import Form
from calgeom._kernel import affine
from calgeom._kernel.calculus import terms
from calgeom._kernel.calculus.ranges import NONNEGATIVE, Range
from calgeom._kernel.cover import link_pieces
from calgeom._kernel.errors import Invalid
from calgeom._kernel.expression import Surrogate
from calgeom._kernel.numbers import number
from calgeom._kernel.refutation.avoidance import rows_of_point
from calgeom._kernel.refutation.minimiser import limiting_risk, read_terms
from calgeom._kernel.refutation.risks import with_link_nodes
from calgeom._kernel.refutation.separation import require_defined_everywhere
from calgeom._model.outcome import Json
from calgeom._support.text import exact_text, latex_number, list_text

_SHORT = 64  # characters of a constant that is given exactly
_ENDS_WRONG = r"So every sequence with $R_{p}(u) \to H(p)$ ends where the link is wrong."
_BOUNDING = (
    "The certificate proves this by bounding the risk on boxes that cover all scores, out to infinity, in interval "
    "arithmetic."
)


def write_separation(c: Certified) -> list[Block]:
    p = read_vector(c.proof["p"])
    return [Paragraph(f"Take $p = {vector(p)}$. {target_risks(c, p, 'p')}"), *_separated(c, p), Paragraph(_ENDS_WRONG)]


def _separated(c: Certified, p: Vector) -> list[Block]:
    for write in (_in_softmax, _by_boxes):
        with suppress(Unwritable, ArithmeticError):
            if height(blocks := write(c, p)) <= room(c):
                return blocks
    risk = c.scores.expression(Affine.combination(p, c.form.outputs))
    shown: list[Block] = [Continuation("The surrogate risk is"), Display([f"R_{{p}}(u) = {risk}."])]
    return [*details(c.n, lambda: shown, "Consider the surrogate risk."), _gap(c, p), Citation(_BOUNDING)]


def _gap(c: Certified, p: Vector) -> Block:
    """The risk at the certificate's point, and the level that it is below."""
    u = read_vector(c.proof["u"])
    level = number(c.proof["level"])
    risk = Affine.combination(p, c.form.outputs)
    (at_u,) = FloatProgram(c.form.dim, c.form.nodes, [risk])(np.array([u], dtype=float))[0]
    digits = next((d for d in range(4, 17) if f"{at_u:.{d}g}" != f"{float(level):.{d}g}"), 16) + 1
    least = decimal(level, 15) if Fraction(f"{float(level):.15g}") == level else latex_number(level)
    return Continuation(
        rf"At $u^* = {vector(u)}$ the risk is about ${decimal(at_u, digits)}$. We show that it is at least ${least}$ "
        f"wherever the link may predict {c.columns_text(c.columns.optimal(p), 'or')}."
    )


def _right_pieces(c: Certified, p: Vector) -> tuple[Surrogate, dict[str, tuple[int, list[affine.Affine]]]]:
    """The surrogate with the link's nodes, and the pieces of the link whose predictions are optimal."""
    psi = c.claim.psi
    link = c.claim.given_link()
    program = with_link_nodes(psi, link)
    pieces = link_pieces(link, program.size, list(filter(psi.is_rational_affine, psi.domain)), c.proof)
    return program, {j: (t, rows) for j, (t, rows) in pieces.items() if t in c.columns.optimal(p)}


def _in_softmax(c: Certified, p: Vector) -> list[Block]:
    """A row of the link that is not linear in the softmax is not used."""
    program, pieces = _right_pieces(c, p)
    within = next(iter(ListedLosses(c.claim.psi).softmaxes()), None)
    if within is None:
        raise Unwritable
    losses = ListedLosses(program, within=within)
    labels = within.labels

    def linear(row: affine.Affine) -> Vector | None:
        x = losses.value(row)
        for i, j in permutations(labels, 2):
            if ratio(x, log(softmax(i).formula / softmax(j).formula)) > 0:
                x = softmax(i).formula - softmax(j).formula
        return in_shares(x, labels)

    regions = [
        (f"Where the link may predict ${c.column(t)}$,", list(filter(None, map(linear, rows))))
        for t, rows in pieces.values()
    ]
    risk = total(losses.of(str(y)).scaled(x) for y, x in enumerate(p) if x)
    return [
        Continuation(f"{losses.softmax_words()} The surrogate risk is"),
        display([f"R_{{p}} = {latex(risk)}"]),
        _gap(c, p),
        *softmax_blocks(risk, labels, number(c.proof["level"]), regions),
    ]


def _by_boxes(c: Certified, p: Vector) -> list[Block]:
    losses = _without_softmax(c.claim.psi)
    risk = total(losses.of(str(y)).scaled(x) for y, x in enumerate(p) if x)
    blocks = [*losses.definitions([f"R_{{p}}(u) = {latex(risk)}"], "The surrogate risk is"), _gap(c, p)]
    program, pieces = _right_pieces(c, p)
    for j, (t, rows) in pieces.items():
        region = region_of(c.proof["pieces"][j]["chart"], program, [*rows, *program.domain])
        bound = floor_blocks("R_{p}", risk, numeral(number(c.proof["level"])), region)
        if bound is None or height([*blocks, *bound]) > room(c):
            raise Unwritable
        sides = [_side_text(region, x) for x in region.meanings if region.sides[x] != Range()]
        where = f"we have {list_text(sides, most=len(sides))}" if sides else "we use nothing about the scores"
        domain = " of the domain" * bool(program.domain)
        blocks += [Paragraph(f"On a region{domain} that predicts ${c.column(t)}$, {where}."), *bound]
    return blocks


def _side_text(region: Region, variable: Factor) -> str:
    region = region.in_unit_steps(variable)
    return bounds_text(region.meanings[variable], region.sides[variable])


def _without_softmax(psi: Surrogate) -> ComposedLosses:
    """For losses that are finite at all scores, so that a score can be moved to its best end."""
    try:
        require_defined_everywhere(psi, first=psi.dim)
    except Invalid:
        raise Unwritable from None
    return ComposedLosses(psi)


def write_avoidance(write_proof: WriteProof, c: Certified) -> list[Block]:
    p = read_vector(c.proof["p"])
    right = c.columns_text(c.columns.optimal(p), "or")
    return [
        Paragraph(
            f"Take $p = {vector(p)}$. {target_risks(c, p, 'p')} We show that the regret is bounded away from $0$ "
            f"wherever the link may predict {right}."
        ),
        *_avoided(write_proof, c, p, under=p),
        Paragraph(_ENDS_WRONG),
    ]


def write_tie(write_proof: WriteProof, c: Certified) -> list[Block]:
    p = read_vector(c.proof["p"])
    q = read_vector(c.proof["tie"])
    right = c.columns_text(c.columns.optimal(p), "or")
    choice: Block = Citation(f"The certificate's constants show that ${vector(p)}$ is near enough.")
    if set(c.columns.optimal(p)) <= set(c.columns.optimal(q)):  # then every point between the two will do
        direction = vector((Affine.of(p) - Affine.of(q)).unit().dense(c.n))
        choice = Continuation(rf"So it does under $p + \varepsilon\,{direction}$, for a small $\varepsilon > 0$.")
    return [
        Paragraph(
            f"Take $p = {vector(q)}$. {target_risks(c, q, 'p')} We show that the regret is bounded away from $0$ "
            f"wherever the link may predict {right}, and then break the tie."
        ),
        *_avoided(write_proof, c, p, under=q),
        Paragraph(
            r"\emph{Breaking the tie.} The losses are bounded below, so a small change in the positive entries of $p$ "
            "changes $H$, and the least risk on any set, only a little. The regret thus stays bounded away from $0$ "
            "on those scores."
        ),
        choice,
        Continuation(f"Under that distribution only {right} is optimal. {_ENDS_WRONG}"),
    ]


def _avoided(write_proof: WriteProof, c: Certified, p: Vector, under: Vector) -> list[Block]:
    """That under one distribution the regret is bounded away from 0 wherever the link may be right at p."""
    opposite = _opposite(c, p, under)
    if opposite.proof["kind"] == "improvement":
        return falls_under(opposite, under)
    restated = (
        "That is to say that the link is calibrated, at this $p$, for the loss that charges $1$ for those predictions "
        "and $0$ for the others. Let $L$ now be that loss."
    )
    return [Continuation(restated), *write_proof(opposite)]


def _opposite(c: Certified, p: Vector, under: Vector) -> Certified:
    optimal = c.columns.optimal(p)
    rows = [{str(y): exact_text(x) for y, x in row.items()} for row in rows_of_point(under)]
    opposite = {
        "calibrated": True,
        "loss": [[str(int(t in optimal)) for t in range(c.k)]] * c.n,
        "on": [{"weak": rows, "strict": []}],
        "proof": c.proof["opposite"],
    }
    return Certified(c.document | opposite)


def write_proportional(c: Certified) -> list[Block]:
    points = [read_vector(p) for p in c.proof["distributions"]]
    return twins_blocks(c, points, [1 / number(c.proof["factor"])])


def write_minimiser(c: Certified) -> list[Block]:
    builder = Builder(1)
    path = _functions_of_s(builder, c.proof["path"])
    moves = not all(map(builder.is_constant, path))
    shown = listing(_in_s(builder, path))
    entries = c.proof["distributions"]
    blocks: list[Block] = [Paragraph(rf"Let $u(s) = {shown}$, for $s \ge 0$." if moves else f"Let $u^* = {shown}$.")]
    for name, entry in zip(distribution_names(len(entries)), entries, strict=True):
        weights = _functions_of_s(builder, entry["weights"])
        if any(w.terms for w in weights):
            whole = Affine.sum(weights)
            scaled = weights if whole == Affine() + 1 else [builder.quotient(w, whole) for w in weights]
            floats = FloatProgram(1, *builder.finish(scaled))(np.zeros((1, 1)))[0]
            risks = listing(map(decimal, floats @ np.array(c.matrix, dtype=float)))
            taken = (
                rf"Take ${name}$ in proportion to ${listing(_in_s(builder, weights))}$, so that ${name} \approx "
                rf"{listing(map(decimal, floats))}$. The target risks are about ${risks}$."
            )
        else:
            p = tuple(w.constant / Affine.sum(weights).constant for w in weights)
            taken = f"Take ${name} = {vector(p)}$. {target_risks(c, p, name)}"
        blocks.append(Paragraph(taken))
        blocks += _least_risk(c, entry, name, moves)
    place = "along the path" if moves else "at $u^*$"
    if "prediction" in c.proof:
        closing = (
            f"So the regret is $0${' in the limit' if moves else ''}, yet the link may predict "
            f"${c.column(int(c.proof['prediction']))}$ {place}, which is not optimal."
        )
    else:
        closing = (
            f"No prediction is optimal under all of these distributions, so whatever a link predicts {place} is wrong "
            "for one."
        )
    return [*blocks, Paragraph(closing)]


def _least_risk(c: Certified, entry: Json, name: str, moves: bool) -> list[Block]:
    """The risk, its value on the path, and why it is nowhere less. Irrational weights are not normalised."""
    psi = c.claim.psi
    weights = read_terms(entry["weights"], c.n)
    is_rational = all(w.rational is not None for w in weights)
    if is_rational:
        weights = [w / terms.total(weights) for w in weights]
    path = read_terms(c.proof["path"], psi.dim)
    level = limiting_risk(psi, weights, path)
    risk_name = f"R_{{{name}}}" if is_rational else "R"
    subject = rf"\lim_{{s \to \infty}} {risk_name}(u(s))" if moves else f"{risk_name}(u^*)"

    least = from_term(level, {})
    words = "The surrogate risk is" if is_rational else "With those weights, the surrogate risk is"
    excess = f"{risk_name}(u) - " + (rf"\lim {risk_name}(u(s))" if moves else subject)

    def risk_in(losses: Losses) -> Formula:
        return total(losses.of(str(y)) * from_term(w, {}) for y, w in enumerate(weights) if w)

    def claim(region: Region) -> Block:
        is_short = least.size <= _SHORT and len(latex(least)) <= _SHORT
        value = f"= {latex(least)}" if is_short else rf"\approx {decimal(samples(region)(least)[0, 0])}"
        return Continuation(f"Then ${subject} {value}$. We show that no scores have a lower risk.")

    def by_monotonicity(region: Region) -> list[Block] | None:
        with suppress(Unwritable, ArithmeticError):
            losses = _without_softmax(psi)
            risk = risk_in(losses)
            bound = floor_blocks(risk_name, risk, least, region, is_least=True)
            if not bound and psi.dim == 1 and not psi.domain and (at := path[0].rational) is not None:
                bound = minimum_blocks(risk, Fraction(at))
            if bound:
                return [*losses.definitions([f"{risk_name}(u) = {latex(risk)}"], words), claim(region), *bound]
        return None

    def at_corners(region: Region) -> list[Block] | None:
        with suppress(Unwritable, ArithmeticError):
            losses = _without_softmax(psi).listed
            return [claim(region), *corner_blocks(risk_name, risk_in(losses), least, losses.scores)]
        return None

    def write() -> list[Block]:
        losses = ListedLosses(psi).shortest()
        plain = region_of(entry["chart"], psi, psi.domain)
        region = replace(plain, softmax=losses.softmax)
        risk = shortest(risk_in(losses))
        if not argument(risk - least, region, NONNEGATIVE, 0) and (
            blocks := at_corners(plain) or by_monotonicity(plain)
        ):
            return blocks
        letter = losses.softmax_words() if entry is c.proof["distributions"][0] else ""
        return [
            Continuation(f"{letter} {words}".strip()),
            display([f"{risk_name}(u) = {latex(risk)}"]),
            claim(region),
            *reasoned(excess, risk - least, region, NONNEGATIVE),
        ]

    instead = f"The certificate shows that no scores have a risk below ${subject}$."
    blocks = written(write, instead, c.n)
    return blocks if height(blocks) <= room(c) / len(c.proof["distributions"]) else [Citation(instead)]


def _functions_of_s(builder: Builder, entry: Json) -> list[Affine]:
    form = Form(1, read_nodes(entry["nodes"]), read_rows(entry["values"]), ())
    values = builder.copy_nodes(form, [Affine.variable(0)])
    return [f.substitute(values) for f in form.outputs]


def _in_s(builder: Builder, values: Sequence[Affine]) -> list[str]:
    return [text.replace("u_{0}", "s") for text in expressions(builder, values)]
