"""The smallest regret constant of the link with the least ratio of regrets."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from calgeom._answers.propositions.certified import Certified, read_vector
from calgeom._answers.propositions.document import Block, Continuation, Paragraph, Table
from calgeom._answers.propositions.formulas.algebra import Unwritable
from calgeom._answers.propositions.notation import combination, numeral, vector
from calgeom._answers.propositions.tilings import Envelope
from calgeom._exact.affine import Affine
from calgeom._exact.numbers import Vector, dot, normalised
from calgeom._kernel.numbers import number
from calgeom._model.outcome import Json

_MOST_CASES = 40  # one table, which cannot run over a page
Choice = tuple[int, Vector]  # a prediction, and a vertex at which its ratio is too large


class Case(NamedTuple):
    choices: Sequence[Choice]
    weights: dict[Choice, Fraction]
    """On some of them, which cannot all hold."""


def least_constant(c: Certified, envelope: Envelope) -> list[Block]:
    """Raises `Unwritable` if there are too many cases, or one that a mixture of vertices does not settle."""
    constant = number(c.document["regret_constant"])
    names = envelope.names
    regrets = {p: c.columns.regrets(p) for p in names}
    cases = _cases(iter(c.proof["cases"]), [], regrets)
    if len(cases) > _MOST_CASES:
        raise Unwritable
    rows = []
    for _, weights in cases:
        mixture = Affine.combination(weights.values(), [Affine.of(p) for _, p in weights]).dense(c.n)
        level = sum(w * (envelope.height(p) + regrets[p][t] / constant) for (t, p), w in weights.items())
        supposed = ", ".join(f"$({t}, {names[p]})$" for t, p in weights)
        shares = vector(weights.values())
        rows.append(
            [supposed, *(f"${x}$" for x in (shares, numeral(Fraction(level)), numeral(envelope.height(mixture))))]
        )

    u = read_vector(c.proof["u"])
    excess = {p: dot(p, c.form.losses(u)) - envelope.height(p) for p in names}
    ratios = []
    for t in sorted(map(int, (c.link or {})["best"])):
        p = next(p for p in names if regrets[p][t] and regrets[p][t] >= constant * excess[p])
        ratios.append([f"${x}$" for x in (c.column(t), names[p], numeral(regrets[p][t]), numeral(excess[p]))])
    scaled = combination([(1 / constant, "r_{t}(v)")])
    return [
        Paragraph(
            r"\emph{The bound.} Write $r_{t}(p)$ for the target regret of $t$. On each $Q_{j}$ it is convex, and "
            r"$R_{p}(u) - G(p)$ is linear in $p$, so their ratio is largest at a vertex. Suppose that, at some $u$, "
            rf"each prediction $t$ has a ratio above ${numeral(constant)}$. Then each has a vertex $v$ with "
            rf"$R_{{v}}(u) < G(v) + {scaled}$. Any such choice of pairs $(t, v)$ includes those of a row below. Its "
            "weights combine those inequalities into $R_{q}(u) < b$, where $q$ is that mixture of the vertices. But "
            r"$R_{q}(u) \ge G(q) \ge b$."
        ),
        Table(["pairs", "weights", "$b$", "$G(q)$"], list(dict.fromkeys(map(tuple, rows)))),
        Continuation(f"So some prediction, and hence the link's own, has a ratio of at most ${numeral(constant)}$."),
        Paragraph(rf"\emph{{The constant.}} At $u = {vector(u)}$, every prediction has a ratio of at least that:"),
        Table(["$t$", "$v$", "$r_{t}(v)$", "$R_{v}(u) - G(v)$"], ratios),
    ]


def _cases(entries: Iterator[Json], choices: list[Choice], regrets: dict[Vector, Vector]) -> list[Case]:
    """The leaves of the certificate's tree. A split is dropped if the cases in one of its branches do not need it."""
    entry = next(entries)
    if "bound" in entry:
        raise Unwritable
    if "weights" in entry:
        weights = normalised(read_vector(entry["weights"]))
        return [Case(choices, {choice: w for choice, w in zip(choices, weights, strict=True) if w})]
    t = int(entry["column"])
    options = [(t, p) for p in sorted(regrets) if regrets[p][t]]
    if not options or t in dict(choices):
        raise Unwritable
    branches = {option: _cases(entries, [*choices, option], regrets) for option in options}
    for option, cases in branches.items():
        if not any(option in case.weights for case in cases):
            return [Case([choice for choice in case.choices if choice != option], case.weights) for case in cases]
    return [case for option in reversed(options) for case in branches[option]]
