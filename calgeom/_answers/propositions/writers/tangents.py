"""A refutation of a convex surrogate by a point at which the gradient of the risk vanishes."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from calgeom._answers.propositions.certified import Certified, from_kernel, read_affine, read_vector
from calgeom._answers.propositions.document import Block, Citation, Continuation, Display, Paragraph, details
from calgeom._answers.propositions.notation import decimal, listing, numeral, punctuated, series, vector
from calgeom._answers.propositions.optimality import conclusion_at, distribution_names, target_risks
from calgeom._answers.propositions.smooth import expressions, values_text
from calgeom._exact.affine import Affine
from calgeom._exact.linalg import right_inverse
from calgeom._exact.numbers import Vector, dot
from calgeom._expression.form import Form, Node
from calgeom._kernel.affine import times
from calgeom._kernel.format1.convex.rays import surrogate_at_infinity
from calgeom._kernel.format1.convex.stationary import jet_with_subgradients
from calgeom._model.derivatives import Derivatives, constant_direction
from calgeom._model.formula import Notation
from calgeom._model.outcome import Json
from calgeom._support.text import count_text, latex_number

_DIGITS = 6


def write_tangents(c: Certified) -> list[Block]:
    u = read_vector(c.proof["u"])
    entries = c.proof["distributions"]
    points = [read_vector(entry["p"]) for entry in entries]
    form = c.form
    blocks: list[Block] = []
    if "ray" in c.proof:
        form, blocks = _limit_along_ray(c, points)
    blocks.append(
        Paragraph(
            f"Let $u^* = {vector(u)}$. The risk is convex, so $u^*$ minimises it if a subgradient there is "
            f"zero{_normal_cone(form)}."
        )
    )
    shown = None
    for name, p, entry in zip(distribution_names(len(points)), points, entries, strict=True):
        support = sorted({y for q in points for y, x in enumerate(q) if x})
        if entry["slopes"] != shown:
            shown = entry["slopes"]
            blocks += _gradient_blocks(form, u, entry, support)
        if entry["shifts"]:
            blocks += _irrational_blocks(c, u, name, entry)
        else:
            stationary = f"Then ${_lagrangian(name, read_vector(entry['multipliers']))} = 0$."
            blocks.append(Paragraph(f"Take ${name} = {vector(p)}$. {stationary} {target_risks(c, p, name)}"))
    if "toward" not in entries[0]:
        return [*blocks, Paragraph(conclusion_at(c, "u^*", points))]
    toward = read_vector(entries[0]["toward"])
    risks = c.columns.risks(toward)
    optimal = c.columns.optimal(points[0])
    needed = [t for t in optimal if risks[t] == min(risks[s] for s in optimal)]
    first = distribution_names(len(points))[0]
    closing = (
        f"The risk $R_{{{first}}}$ is strictly convex at $u^*$, apart from directions that change no loss, so $u^*$ "
        rf"is its only minimiser up to those. Let $r = {vector(toward)}$. As $\varepsilon \downarrow 0$, minimisers "
        rf"under $(1 - \varepsilon) {first} + \varepsilon r$ therefore tend to $u^*$, and a calibrated link must give "
        f"them {c.columns_text(needed, 'or')}. That is not optimal under the other "
        f"distribution{'s' * (len(points) > 2)}, where their regret also tends to $0$."
    )
    return [*blocks, Paragraph(closing)]


def _normal_cone(form: Form) -> str:
    return ", up to the constraints that are tight" if form.domain else ""


def _limit_along_ray(c: Certified, points: list[Vector]) -> tuple[Form, list[Block]]:
    ray = read_affine(c.proof["ray"])
    far, _ = surrogate_at_infinity(c.claim.psi, ray.terms)
    nodes = tuple(Node(node.op, tuple(map(from_kernel, node.args)), node.parameter) for node in far.nodes)
    form = Form(far.dim, nodes, tuple(map(from_kernel, far.outputs)), tuple(map(from_kernel, far.domain)))
    support = [y for y in range(c.n) if any(p[y] for p in points)]

    def write() -> list[Block]:
        derivatives = Derivatives(form)
        limits = expressions(derivatives.builder, [derivatives.value(form.outputs[y]) for y in support])
        lines = [rf"\psi_{{{y}}}(u + s d) \to {limit}" for y, limit in zip(support, limits, strict=True)]
        return [Display(punctuated(lines))]

    return form, [
        Paragraph(
            rf"Let $d = {vector(ray.dense(form.dim))}$. As $s \to \infty$, the losses of the labels that will occur "
            "fall to finite limits."
        ),
        *details(len(support), write, "The checker derives these from the surrogate."),
        Continuation(
            r"The limits are nowhere above $\psi$, so if $u$ minimises their risk, then $u + s d$ is a minimising "
            r"sequence for $\psi$. From here on $\psi$ stands for the limits, and what is said of the link at a point "
            r"$u$ holds at $u + s d$ for all large $s$."
        ),
    ]


def _gradient_blocks(form: Form, u: Vector, entry: Json, labels: list[int]) -> list[Block]:
    slopes = {form.dim + int(j): read_vector(s) for j, s in entry["slopes"].items()}
    tight = [i for i, weight in enumerate(read_vector(entry["multipliers"])) if weight]

    def write() -> list[Block]:
        derivatives = Derivatives(form, point=[Affine(None, x) for x in u])
        functions = [*(form.outputs[y] for y in labels), *(form.domain[i] for i in tight)]
        axes = [constant_direction(Affine.variable(i), form.dim) for i in range(form.dim)]
        gradients = zip(*(derivatives.rates(functions, axis, slopes) for axis in axes), strict=True)
        names = [*(rf"\nabla \psi_{{{y}}}" for y in labels), *(rf"\nabla c_{{{i}}}" for i in tight)]
        lines = [
            f"{name} = {listing(values_text(derivatives.builder, gradient))}"
            for name, gradient in zip(names, gradients, strict=True)
        ]
        lines = [line.replace(r"\frac", r"\tfrac") for line in lines]
        kind = "one choice of subgradients is" if slopes else "the gradients are"
        rows = Notation(form.dim, form.nodes).expressions([form.domain[i] for i in tight])
        constraints = "".join(
            rf" The constraint $c_{{{i}}} = {row} \ge 0$ is tight." for i, row in zip(tight, rows, strict=True)
        )
        return [Continuation(f"{constraints} At $u^*$ {kind}".strip()), Display(punctuated(lines))]

    return details(len(labels) * form.dim // 3, write, "The checker finds the gradients at $u^*$ exactly.")


def _lagrangian(name: str, multipliers: Sequence[Fraction]) -> str:
    """Its gradient."""
    constraints = "".join(rf" - {latex_number(w)} \nabla c_{{{i}}}" for i, w in enumerate(multipliers) if w)
    return rf"\sum_{{y}} {name}_{{y}} \nabla \psi_{{y}}{constraints}"


def _irrational_blocks(c: Certified, u: Vector, name: str, entry: Json) -> list[Block]:
    """The weights that cancel the gradient solve some linear equations, whose coefficients are irrational."""
    centre = (*read_vector(entry["p"]), *read_vector(entry["multipliers"]))
    shifts = list(map(read_vector, entry["shifts"]))
    unknown = [i for i in range(len(centre)) if any(shift[i] for shift in shifts)]
    if len(unknown) > len(shifts):
        near = f"Take ${name}$ near ${vector(centre[: c.n])}$, where the gradient of the risk is almost $0$."
        return [Paragraph(near), Citation("The certificate shows that a tiny change cancels it exactly.")]
    weights = _solution(c, u, entry, centre, unknown)

    def size(i: int) -> str:
        return decimal(weights[i], _DIGITS, r"\ldots") if i in unknown else numeral(weights[i])

    unknowns = series([f"{name}_{{{i}}}" if i < c.n else rf"\lambda_{{{i - c.n}}}" for i in unknown])
    multipliers = [i for i in range(c.n, len(centre)) if weights[i]]
    gradient = rf"\sum_{{y}} {name}_{{y}} \nabla \psi_{{y}}"
    gradient += "".join(rf" - \lambda_{{{i - c.n}}} \nabla c_{{{i - c.n}}}" for i in multipliers)
    values = [
        f"{name} = {listing(map(size, range(c.n)))}",
        *(rf"\lambda_{{{i - c.n}}} = {size(i)}" for i in multipliers),
    ]
    idle = [vector(read_affine(axis).dense(len(u))) for axis in entry["axes"][len(shifts) :]]
    along = f"Along {series(idle)} it is $0$ whatever they are, which leaves" if idle else "That is"
    risks = listing(decimal(risk, _DIGITS) for risk in c.columns.risks(tuple(weights[: c.n])))
    return [
        Paragraph(
            f"Take {series(values)}, where we solve for {unknowns} so that ${gradient} = 0$. {along} "
            f"{count_text(len(shifts), 'linear equation')}. Dividing ${name}$ by its sum makes it a distribution. "
            rf"Before that, the target risks $({name} \cdot L_{{t}})_{{t}}$ are about ${risks}$."
        )
    ]


def _solution(c: Certified, u: Vector, entry: Json, centre: Vector, unknown: Sequence[int]) -> list[Fraction]:
    """To far more digits than are shown. The checker has confirmed that there is just one."""
    psi = c.claim.psi
    if "ray" in c.proof:
        psi, _ = surrogate_at_infinity(psi, read_affine(c.proof["ray"]).terms)
    jet = jet_with_subgradients(psi, u, entry["slopes"])
    functions = [*psi.outputs, *(times(-1, row) for row in psi.domain)]
    axes = [dict(read_affine(axis).terms) for axis in entry["axes"][: len(unknown)]]
    rows = [tuple(Fraction(jet.interval(rate)[0]) for rate in jet.rates(functions, axis)) for axis in axes]
    weights = list(centre)
    for row, column in zip(rows, right_inverse([tuple(row[i] for i in unknown) for row in rows]), strict=True):
        for i, share in zip(unknown, column, strict=True):
            weights[i] -= share * dot(row, centre)
    return weights
