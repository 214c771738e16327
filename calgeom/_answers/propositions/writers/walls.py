"""A convex surrogate and a link with flat walls. The derivatives on a wall show on which side the minimisers lie."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import count
from typing import NamedTuple

from calgeom._answers.propositions.certified import Certified, from_kernel, read_affine, read_rows, read_vector
from calgeom._answers.propositions.document import Block, Citation, Continuation, Items, Paragraph, ProvedBound, details
from calgeom._answers.propositions.formulas.algebra import Kind, Unwritable, numeral, total
from calgeom._answers.propositions.formulas.calculus import shortest, substituted
from calgeom._answers.propositions.formulas.losses import ListedLosses, score
from calgeom._answers.propositions.formulas.polynomials import factorised
from calgeom._answers.propositions.formulas.typesetting import latex
from calgeom._answers.propositions.inequalities.blocks import display
from calgeom._answers.propositions.inequalities.termwise import number, rounded
from calgeom._answers.propositions.notation import inequality_in_p, series, vector
from calgeom._answers.propositions.optimality import target_risks
from calgeom._answers.propositions.smooth import (
    ALIKE,
    VANISHING,
    by_label,
    confinement_text,
    direction_text,
    is_symmetric,
    orbit_key,
    up_to_symmetry,
    values_text,
    wall_point,
)
from calgeom._answers.propositions.writers.bounds.convex import CURVATURES, proper_bound
from calgeom._answers.propositions.writers.decoding import estimate_blocks, mean_choices
from calgeom._exact.affine import Affine
from calgeom._exact.numbers import Vector, dot
from calgeom._expression.builder import Builder
from calgeom._geometry.cover import Piece
from calgeom._kernel import affine
from calgeom._kernel.calculus.ranges import End
from calgeom._kernel.containment import regret_weights
from calgeom._kernel.cover import link_pieces
from calgeom._kernel.format1.convex.curvature import Curvature
from calgeom._kernel.format1.convex.proper import cut_checker
from calgeom._kernel.format1.convex.walls import is_level
from calgeom._model.derivatives import Derivatives, Kink, constant_direction
from calgeom._model.outcome import Json
from calgeom._provers.bounds.rounding import root_above
from calgeom._support.text import count_text, latex_number

_WRITTEN_CUTS = 6
_MOST_WALLS = 64  # each costs a linear program to leave out
_CONVEX = r"The losses are convex. A \emph{minimising sequence} is one with $R_{p}(u) \to H(p)$."


class Cut(NamedTuple):
    """If D·p < 0, the regret is bounded away from 0 where row >= 0."""

    row: Affine
    form: Vector
    entry: Json


def _cut(c: Certified, row: Affine, entry: Json) -> Cut:
    if "proper" not in c.proof:
        return Cut(row, read_vector(entry["form"]), entry)
    proper = c.proof["proper"]
    pairs = zip(read_vector(proper["weights"]), map(read_vector, proper["points"]), strict=True)
    return Cut(row, tuple(w * row(u) for w, u in pairs), entry)


def _proper_blocks(c: Certified) -> list[Block]:
    """Why the scores tend to a weighted mean of the labels' own minimisers."""
    weights = read_vector(c.proof["proper"]["weights"])
    points = [vector(read_vector(u)) for u in c.proof["proper"]["points"]]
    is_plain = len(set(weights)) == 1
    mean = r"\sum_{y} p_{y} u^{y}" if is_plain else r"\sum_{y} p_{y} w_{y} u^{y} / (p \cdot w)"

    def write() -> list[Block]:
        return [Continuation(f"These are {series([f'u^{{{y}}} = {u}' for y, u in enumerate(points)])}.")]

    has_logarithms = any(node.op == "neglog" for node in c.form.nodes)
    logarithms = (
        r", terms $a(u) - a(\bar u) - a(\bar u) \ln(a(u)/a(\bar u))$ for the logarithms' arguments $a$,"
        if has_logarithms
        else ""
    )
    return [
        Paragraph(r"Each $\psi_{y}$ is least at a point $u^{y}$."),
        *details(c.n, write, "The certificate lists them."),
        Continuation(
            ("" if is_plain else f"Let $w = {vector(weights)}$. ")
            + (
                rf"Put $\bar u = {mean}$. Collecting terms shows that $R_{{p}}(u) - R_{{p}}(\bar u)$ is a positive "
                rf"combination of the squares of affine functions that vanish at $\bar u${logarithms} and a linear "
                r"function that is least at $\bar u$. Each is nonnegative, so each tends to $0$ along a sequence with "
                r"$R_{p}(u) \to H(p)$. Hence each function that bounds a region of the link tends to its value at "
                r"$\bar u$."
            )
        ),
    ]


def _derivatives(c: Certified, wall: Affine, direction: Affine) -> list[str]:
    """Of each loss on the wall. One that is an irrational constant is given as a decimal."""
    form = c.form
    point = wall_point(form.dim, wall)
    derivatives = Derivatives.on_wall(form, point, Builder(form.dim))
    rates = derivatives.rates(form.outputs, constant_direction(direction, form.dim))
    texts = values_text(derivatives.builder, rates)
    if max(wall.terms) >= form.dim:  # the wall is irrational
        return texts
    with suppress(Unwritable):
        losses = ListedLosses(c.claim.psi)
        u = [score(label).formula for label in losses.scores]
        place = {
            score(label): total([numeral(f.constant), *(u[i].scaled(x) for i, x in f.terms.items())])
            for label, f in zip(losses.scores, point, strict=True)
        }
        speeds = {str(i): numeral(x) for i, x in direction.terms.items()}
        for y, rate in enumerate(rates):
            if not derivatives.builder.is_constant(rate):
                formula = shortest(substituted(losses.rate(losses.all[y], speeds), place))
                if not any(factor.kind is Kind.STEP for factor in formula.factors):
                    with suppress(Unwritable):  # it may be a constant in disguise
                        formula = min(formula, factorised(formula), key=lambda form: bool(form.powers))
                    texts[y] = latex(formula)
    return texts


def _is_other_side(c: Certified, cut: Cut, other: Cut) -> bool:
    """Whether the other is the same argument from across the wall, where the losses have no kink."""
    entries = cut.entry, other.entry
    if any(entry["drop"] != entry["direction"] or any(entry.get("multipliers", ())) for entry in entries):
        return False
    direction = read_affine(cut.entry["direction"])
    return (
        (cut.row.unit(), direction, Affine.of(cut.form))
        == (-other.row.unit(), -read_affine(other.entry["direction"]), -Affine.of(other.form))
        and cut.entry["label"] == other.entry["label"]
        and is_level(c.claim.psi, direction.terms)
    )


def _cut_blocks(c: Certified, cut: Cut, has_other_side: bool, said: set[str]) -> list[Block]:
    """The derivatives on the wall, and what follows from them. What has been `said` is not repeated."""
    side = c.scores.inequality(cut.row)
    wall = c.scores.equation(cut.row)
    direction = -read_affine(cut.entry["direction"])
    drop = read_affine(cut.entry["drop"])
    opening = rf"Where ${side}$, move in the direction $\delta = {direction_text(direction)}$. On the wall ${wall}$"
    try:
        lines = by_label(r"\partial_{\delta} \psi_{}", _derivatives(c, cut.row, direction))
        kind = "" if is_level(c.claim.psi, direction.terms) else "one-sided "
        blocks: list[Block] = [Paragraph(f"{opening} the {kind}derivatives along it are"), display(lines)]
    except Kink:
        blocks = [Paragraph(f"{opening}, take the one-sided derivatives.")]
    label = cut.entry["label"]
    if label is None:
        scale = "$D_{y}$"
    else:
        factor = 1 / cut.form[int(label)]
        multiple = {1: "", -1: "-"}.get(factor, latex_number(factor))  # type: ignore[call-overload]
        scale = (
            rf"$m D_{{y}}$, where $m = {multiple}\partial_{{\delta}} \psi_{{{int(label)}}}$ is positive and bounded "
            "away from $0$"
        )
        if any(cut.entry.get("multipliers", ())):
            scale += ", by the region's inequalities" + " and the domain" * bool(c.form.domain)
    if drop != -direction:
        beyond = (
            "Each term is convex in one affine function, so the risk falls no slower away from the wall along "
            f"${direction_text(drop)}$."
        )
    elif is_level(c.claim.psi, direction.terms):
        beyond = "By convexity it falls no slower away from the wall."
    else:
        beyond = (
            "Only the distance from the wall enters the terms that change, so by convexity a short step past it gains "
            "a fixed amount."
        )
    excluded = inequality_in_p(-Affine.of(cut.form), c.n, strict=True)
    outcome = f"So if ${excluded}$, the risk falls there at a rate that is bounded away from $0$. {beyond}"
    if beyond in said:
        outcome = f"So the risk falls, as before, if ${excluded}$."
    said.add(beyond)
    if has_other_side:
        opposite = inequality_in_p(Affine.of(cut.form), c.n, strict=True)
        outcome += rf" On the other side, $-\delta$ and $-D$ show that it falls if ${opposite}$."
    bound = rf"With $D = {vector(cut.form)}$, the derivative of $\psi_{{y}}$ is at most {scale}."
    return [*blocks, Continuation(f"{bound} {outcome}")]


def _walls_blocks(c: Certified, cuts: Sequence[Cut]) -> list[Block]:
    if "proper" in c.proof:
        return _proper_blocks(c)
    symmetric = len(cuts) > 1 and is_symmetric(c)
    distinct: dict[object, Cut] = {}
    for cut in cuts:
        in_scores = [cut.row.unit(), read_affine(cut.entry["direction"]).unit()]
        in_p = [Affine.of(cut.form).unit()]
        distinct.setdefault(orbit_key(c, in_scores, in_p) if symmetric else (*in_scores, *in_p), cut)
    are_level = [is_level(c.claim.psi, read_affine(cut.entry["direction"]).terms) for cut in distinct.values()]
    opening = VANISHING if any(are_level) else _CONVEX
    if any(are_level) and not all(are_level):
        opening += " (One-sided derivatives are treated separately.)"
    blocks: list[Block] = [Paragraph(opening + " Write $e_{j}$ for the unit vectors.")]
    walls: list[tuple[Cut, bool]] = []  # each with whether its other side is alike
    for cut in distinct.values():
        earlier = enumerate(walls[:_WRITTEN_CUTS])
        if (i := next((i for i, (other, _) in earlier if _is_other_side(c, cut, other)), None)) is None:
            walls.append((cut, False))
        else:
            walls[i] = walls[i][0], True
    shown = walls[:_WRITTEN_CUTS]
    said: set[str] = set()
    instead = (
        "The certificate gives, for each wall, a direction along which the risk falls if $p$ is on the wrong side."
    )
    blocks += details(len(shown), lambda: [block for each in shown for block in _cut_blocks(c, *each, said)], instead)
    if more := len(walls) - len(shown):
        blocks.append(Citation(f"The certificate treats {count_text(more, 'more wall')} in this way."))
    if symmetric and len(distinct) < len({cut.row.unit() for cut in cuts}):
        blocks.append(Paragraph("The other walls follow by permuting the labels and the scores together."))
    return blocks


def write_cuts(c: Certified) -> list[Block]:
    psi = c.claim.psi
    known = list(filter(psi.is_rational_affine, psi.domain))
    pieces = link_pieces(c.claim.given_or_offered_link(c.proof), psi.dim, known, c.proof)
    confined = []
    for j, (t, rows) in pieces.items():
        cuts = [_cut(c, from_kernel(rows[int(entry["row"])]), entry) for entry in c.proof["pieces"][j]["cuts"]]
        confined.append((t, cuts))
    return [
        *_walls_blocks(c, [cut for _, cuts in confined for cut in cuts]),
        *conclusion_blocks(c, [(t, [Affine.of(cut.form) for cut in cuts]) for t, cuts in confined]),
        *_bound_blocks(c, pieces),
    ]


def _bound_blocks(c: Certified, pieces: Mapping[str, tuple[int, list[affine.Affine]]]) -> list[Block]:
    """The checker's own constant, from bounds on the second derivatives."""
    if c.document.get("regret_bound") is None:
        return []
    psi = c.claim.psi
    checked = cut_checker(psi, c.proof)
    curvature = Curvature(psi)
    combinations = []  # each has, for some walls, the weight, K and the least scale
    heaviest = Fraction(0)
    for j, (t, rows) in pieces.items():
        entry = c.proof["pieces"][j]
        cuts = [checked(rows[int(cut["row"])], rows, cut) for cut in entry["cuts"]]
        forms = [{y: d for y, d in enumerate(cut.form) if d} for cut in cuts]
        for _, _, weights in regret_weights(c.claim, forms, t, entry["areas"]):
            heaviest = max(heaviest, sum(weights.values(), Fraction(0)))
            used = [(w, cuts[i]) for i, w in weights.items() if w and "proper" not in c.proof]
            combinations.append([(w, curvature([x.direction]), rounded(End(x.least_scale)).value) for w, x in used])
    if not any(combinations):
        return proper_bound(c, heaviest) if "proper" in c.proof else []
    worst = max(combinations, key=_squared_sum)
    is_scaled = any(cut["label"] is not None for entry in c.proof["pieces"].values() for cut in entry["cuts"])
    terms = [
        series([f"w = {latex_number(w)}", f"K = {latex_number(bend)}", *[rf"m \ge {number(least)}"] * is_scaled])
        for w, bend, least in worst
    ]
    root = rf"\sqrt{{2K}}{'/m' * is_scaled}"
    return [
        Paragraph(
            rf"\emph{{The bound.}} Along $\delta$, {CURVATURES}. "
            r"So that of each $\psi_{y}$ is at most some $K$, and a slope $s$ means a regret of at "
            rf"least $s^2/(2K)$. Hence $-p \cdot D$ is at most ${root}$ times the root of the regret. In each region, "
            r"the target regret is at most a combination of these $-p \cdot D$, with weights $w$. The constant is the "
            rf"largest sum of their $w {root}$, which has a wall with {', and one with '.join(terms)}."
        ),
        ProvedBound(True, _squared_sum(worst)),
    ]


def _squared_sum(terms: Sequence[tuple[Fraction, Fraction, Fraction]]) -> Fraction:
    """Of the w·√(2K)/m. It is exact if the roots are rational multiples of each other."""
    squares = [2 * bend * (w / least) ** 2 for w, bend, least in terms]
    largest = max(squares, default=Fraction(0))
    return largest and largest * sum(root_above(square / largest) for square in squares) ** 2


def conclusion_blocks(c: Certified, confined: Sequence[tuple[int, Sequence[Affine]]]) -> list[Block]:
    """For each piece of the link: its prediction, and the rows in p that hold if a minimising sequence stays there."""
    shown = [confined[number] for number in up_to_symmetry(c, confined)]

    def write() -> list[Block]:
        lines = [f"Predicting ${c.column(t)}$: {confinement_text(c, t, rows)}." for t, rows in shown]
        return [Items(list(dict.fromkeys(lines))), *[Continuation(ALIKE)] * (len(shown) < len(confined))]

    instead = "For each region, the certificate shows by duality that these conditions make its prediction optimal."
    return [
        Paragraph(
            "So the regret comes arbitrarily close to $0$ on a region of the link only if $p$ meets the conditions "
            "from its walls."
        ),
        *details(len(shown), write, instead),
        Continuation("Hence the regret is bounded away from $0$ wherever the link is wrong."),
    ]


def _rounded(cut: Cut, p: Vector) -> Cut:
    """Bounds on irrational derivatives, rounded up to as few digits as leave D·p < 0."""
    if cut.entry.get("label", 0) is not None or dot(cut.form, p) >= 0:
        return cut
    for digits in count(2):
        form = tuple(-rounded(End(-x), digits).value for x in cut.form)
        if dot(form, p) < 0:
            break
    return cut._replace(form=form)


def write_limit(c: Certified) -> list[Block]:
    p = read_vector(c.proof["p"])
    link = c.link or {}
    opening = Paragraph(f"Take $p = {vector(p)}$. {target_risks(c, p, 'p')}")
    if link.get("mean") is not None:
        _, t = min((dot(p, costs), t) for t, costs in mean_choices(link["mean"]))
        closing = f"At these limits the link strictly prefers ${c.column(t)}$, which is not optimal."
        return [opening, *estimate_blocks(c, link["mean"]), Paragraph(closing)]
    entries = dict(zip(read_rows(c.proof["walls"]), c.proof["cuts"], strict=True))
    walls = _needed_walls(c, p, list(entries))
    cuts = [_rounded(_cut(c, -wall, entries[wall]), p) for wall in walls]
    inside = series([c.scores.inequality(wall, strict=True) for wall in walls])
    why = "Our $p$ meets each of these conditions."
    if "proper" in c.proof:
        weights = [w * x for w, x in zip(read_vector(c.proof["proper"]["weights"]), p, strict=True)]
        points = zip(*map(read_vector, c.proof["proper"]["points"]), strict=True)
        why = rf"Here $\bar u = {vector(dot(weights, column) / sum(weights) for column in points)}$."
    where = f"ends where {inside}" if walls else "stays in the domain"
    outcome = f"cannot predict {c.columns_text(c.columns.optimal(p), 'or')}"
    if len(walls) == len(entries):
        kernel_link = c.claim.given_link()
        region = c.proof["region"]
        wrong = kernel_link.otherwise if region is None else kernel_link.regions[int(region)][0]
        assert wrong is not None
        outcome = f"predicts ${c.column(wrong)}$, which is not optimal"
    closing = f"{why} So every minimising sequence {where}. There the link {outcome}."
    return [opening, *_walls_blocks(c, cuts), Paragraph(closing)]


def _needed_walls(c: Certified, p: Vector, walls: Sequence[Affine]) -> list[Affine]:
    """The certificate's walls keep the scores in one wrong region. Fewer may keep them out of the right ones."""
    link = c.claim.given_link()
    optimal = c.columns.optimal(p)
    kept = list(walls)
    if link.otherwise in optimal or link.nodes or len(walls) > _MOST_WALLS:
        return kept
    right = [tuple(map(from_kernel, rows)) for t, rows in link.regions if t in optimal]
    for wall in walls:
        others = tuple(other for other in kept if other != wall)
        if others and all(Piece(rows, others).point(c.form.dim) is None for rows in right):
            kept.remove(wall)
    return kept
