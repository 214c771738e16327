"""A convex surrogate whose derivatives recover expected costs, and a link that takes the least of those."""

from __future__ import annotations

from collections.abc import Sequence

from calgeom._answers.propositions.certified import Certified, from_kernel, read_affine, read_vector
from calgeom._answers.propositions.document import Block, Continuation, Display, Items, Paragraph, details
from calgeom._answers.propositions.notation import in_p, punctuated, vector
from calgeom._answers.propositions.smooth import VANISHING, confinement_text, direction_text, expressions
from calgeom._exact.affine import Affine
from calgeom._exact.numbers import Vector
from calgeom._kernel.affine import affine
from calgeom._kernel.jet import Jet
from calgeom._kernel.numbers import number
from calgeom._model.derivatives import Derivatives
from calgeom._model.mean_forms import estimates_of, mean_of
from calgeom._model.outcome import Json
from calgeom._support.text import count_text, latex_number

Choice = tuple[int, Vector]  # a column, and the costs that the link's score for it estimates
_AT_INNER_MINIMUM = (
    "One $v$ attains the inner minimum of every loss. With it, a minimising sequence of scores gives one for the risk "
    "as a function of the scores and $v$ together."
)
_COST = r"p \cdot S_{t}"


def _ratio(numerator: str, weights: Vector) -> str:
    """numerator / p·w"""
    if len(set(weights)) > 1:
        return rf"\frac{{{numerator}}}{{p \cdot w}}"
    return numerator if weights[0] == 1 else rf"\frac{{{numerator}}}{{{latex_number(weights[0])}}}"


def estimate_blocks(c: Certified, entry: Json) -> list[Block]:
    """Why each of a mean link's estimates converges."""
    weights = read_vector(entry["weights"])
    count = len(entry["estimates"])
    if not count:
        return [Paragraph("The link does not look at the scores.")]
    is_plain = set(weights) == {1}
    w = "1" if is_plain else "w_{y}"
    total = "1" if is_plain else r"p \cdot w"
    limit = r"p \cdot a" if is_plain else rf"\frac{{p \cdot a}}{{{total}}}"

    def write() -> list[Block]:
        derivatives = Derivatives(c.form)
        lines = []
        for given, estimate in zip(entry["estimates"], estimates_of(derivatives, entry), strict=True):
            code = read_vector(given["code"])
            g, f, mean = expressions(
                derivatives.builder, [estimate.g, estimate.f, mean_of(derivatives.builder, estimate)]
            )
            conclusion = "m" if mean == g or len(mean) > 120 else f"m = {mean}"
            lines.append(
                f"Along ${direction_text(estimate.direction)}$: $a = {vector(code)}$, $g = {g}$ and $f = {f}$. So "
                rf"${'m = g' if mean == g else conclusion} \to {_ratio(in_p(Affine.of(code)), weights)}$."
            )
        return [Items(lines)]

    inner: list[Block] = [Paragraph(_AT_INNER_MINIMUM)] if c.form.hidden else []
    return [
        *inner,
        Paragraph(VANISHING),
        Paragraph(
            ("" if is_plain else f"Let $w = {vector(weights)}$. ")
            + (
                f"Along {'one direction' if count == 1 else f'each of {count} directions'}, with $e_{{j}}$ the unit "
                rf"vectors, the derivative of $\psi_{{y}}$ is $({w} - a_{{y}})\,g + a_{{y}} f$, for constants "
                rf"$0 \le a_{{y}} \le {w}$ and functions $g$ and $f$ of $u$. So "
                rf"$({total} - p \cdot a)\,g + (p \cdot a)\,f \to 0$ along a minimising sequence. The sum "
                "$g_+ + (-f)_+$ stays away from $0$, and hence the estimate $m = g_+ / (g_+ + (-f)_+)$ tends to "
                f"${limit}$."
            )
        ),
        *details(2 * count, write, f"The certificate gives the {count_text(count, 'direction')}, each with its $a$."),
    ]


def mean_choices(entry: Json) -> list[Choice]:
    codes = [Affine.of(read_vector(x)) for x in [entry["weights"], *(e["code"] for e in entry["estimates"])]]
    size = len(entry["weights"])
    return [(int(t), Affine.combination(map(number, b), codes).dense(size)) for t, b in entry["choices"]]


def are_the_columns(c: Certified, choices: Sequence[Choice]) -> bool:
    """Whether the costs are all the columns of the loss, less one common vector."""
    offsets = {Affine.of(costs) - Affine.of(c.columns.vectors[t]) for t, costs in choices}
    return len(offsets) == 1 and {c.columns.vectors[t] for t, _ in choices} == set(c.columns.vectors)


def _least_cost_blocks(c: Certified, choices: Sequence[Choice], weights: Vector) -> list[Block]:
    """From "the link's score for t tends to p·S_t / p·w" to calibration."""
    blocks: list[Block] = []
    if are_the_columns(c, choices):
        blocks.append(
            Continuation(
                r"Here the $S_{t}$ are the columns $L_{t}$, less one common vector. So, along a minimising sequence, "
                "the link ends by making only optimal predictions."
            )
        )
    else:

        def write() -> list[Block]:
            lines = []
            for t, costs in choices:
                leads = [Affine.of(rival) - Affine.of(costs) for _, rival in choices]
                lines.append(
                    f"$S_{{{c.column(t)}}} = {vector(costs)}$ is the least where {confinement_text(c, t, leads)}."
                )
            return [Items(lines)]

        blocks.append(Continuation(r"So the link ends by making only predictions with the least $p \cdot S_{t}$."))
        blocks += details(
            3 * len(choices), write, "The certificate proves that last step by duality, for each prediction."
        )
    if not all(weights):
        blocks.append(
            Continuation(r"If $p \cdot w = 0$, then every $p \cdot S_{t}$ is $0$, and any prediction will do.")
        )
    return blocks


def write_means(c: Certified) -> list[Block]:
    entry = (c.link or {})["mean"]
    weights = read_vector(entry["weights"])
    return [
        *estimate_blocks(c, entry),
        Paragraph(
            "The link predicts the $t$ with the least value of an affine function of these estimates. That value tends "
            f"to ${_ratio(_COST, weights)}$, for a vector $S_{{t}}$."
        ),
        *_least_cost_blocks(c, mean_choices(entry), weights),
    ]


def write_scores(c: Certified) -> list[Block]:
    form = c.form
    weights = read_vector(c.proof["weights"])
    derivatives = Derivatives(form)
    builder = derivatives.builder
    if "softmax" in c.proof:
        index = form.dim + int(c.proof["softmax"])
        values = [builder.exp(arg - derivatives.values[index]) for arg in form.nodes[index - form.dim].args]
    else:
        values = [read_affine(score) for score in c.proof["scores"]]
    link = c.claim.given_or_offered_link(c.proof)
    outcomes = [t for t, _ in link.largest or link.regions]
    directions = [read_affine(direction) for direction in c.proof["directions"]]
    choices = list(zip(outcomes, _score_costs(c, weights), strict=True))
    is_plain = set(weights) == {1}

    def write() -> list[Block]:
        lines = [
            rf"x_{{{c.column(t)}}} = {value}, \quad \delta_{{{c.column(t)}}} = {direction_text(direction)}, \quad "
            f"S_{{{c.column(t)}}} = {vector(costs)}"
            for (t, costs), value, direction in zip(choices, expressions(builder, values), directions, strict=True)
        ]
        return [Continuation("With $e_{j}$ the unit vectors,"), Display(punctuated(lines))]

    blocks: list[Block] = [
        Paragraph(VANISHING),
        Paragraph(
            "The link predicts the $t$ with the largest $x_{t}$, where $x_{t}$ is a function of $u$. Along a "
            r"direction $\delta_{t}$, the derivative of each $\psi_{y}$ is "
            f"${'' if is_plain else 'w_{y} '}x_{{t}} + S_{{yt}}$, for constants "
            f"$S_{{yt}}${'' if is_plain else f' and $w = {vector(weights)}$'}."
        ),
        *details(2 * len(choices), write, r"The certificate gives the $\delta_{t}$."),
        Continuation(rf"So $x_{{t}}$ tends to $-{_ratio(_COST, weights)}$ along a minimising sequence."),
    ]
    return [*blocks, *_least_cost_blocks(c, choices, weights)]


def _score_costs(c: Certified, weights: Vector) -> list[Vector]:
    """The constants S, in the checker's own algebra."""
    psi = c.claim.psi
    jet = Jet(psi)
    if "softmax" in c.proof:
        values = jet.slopes(psi.dim + int(c.proof["softmax"]))
    else:
        values = [affine(score, psi.dim) for score in c.proof["scores"]]
    costs = []
    for value, direction in zip(values, c.proof["directions"], strict=True):
        rates = jet.rates(psi.outputs, affine(direction, psi.dim))
        pairs = zip(rates, weights, strict=True)
        costs.append(tuple(from_kernel(rate).constant - w * from_kernel(value).constant for rate, w in pairs))
    return costs
