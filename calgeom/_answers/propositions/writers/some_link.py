"""A piecewise-linear yes for some link, or for the best one: each cell lies in a trigger set."""

from collections.abc import Sequence

from calgeom._answers.propositions.certified import Certified, read_vector
from calgeom._answers.propositions.document import Block, Citation, Paragraph, ProvedBound
from calgeom._answers.propositions.dual_bounds import with_bounds_explained
from calgeom._answers.propositions.pages import Step, fitted, room, step
from calgeom._answers.propositions.tilings import Envelope
from calgeom._answers.propositions.writers.best_link import least_constant
from calgeom._exact.numbers import dot

_MIXTURE = (
    r"Since $R_{p}(u) \ge G(p)$ for every $p$, the minimax theorem gives, for each $u$, weights $\lambda_{j} \ge 0$ "
    r"that sum to $1$, with $\psi(u) \ge \sum_{j} \lambda_{j} \psi(u^{j})$ entry by entry. Take a $j$ with the "
    r"largest weight. If there are $m$ score vectors, then $\lambda_{j} \ge 1/m$, so "
    r"$R_{p}(u) - H(p) \ge (p \cdot \psi(u^{j}) - G(p))/m$."
)


def _link(envelope: Envelope) -> Paragraph:
    images = (
        " Count the images of the $u^{j}$ and $t_{j}$ under the symmetry among them." if envelope.symmetries else ""
    )
    return Paragraph(
        rf"\emph{{The link.}}{images} {_MIXTURE} Let $\operatorname{{pred}}(u) = t_{{j}}$. If that is not optimal, "
        "then $p$ is outside $Q_{j}$, so this bound is positive. It depends on $u$ only through $j$."
    )


def _finished(c: Certified, parts: Sequence[Block | Step]) -> list[Block]:
    return with_bounds_explained(c, fitted(parts, room(c)))


def write_vertices(c: Certified) -> list[Block]:
    envelope = Envelope(c, c.proof["tiling"])
    also = " and the set of the predictions used below, with their regrets"
    where = "at each of its vertices $v$, and therefore throughout $Q_{j}$"
    if c.areas is not None:
        also = ", $P$ and the set of the predictions used below, with their regrets on $P$"
        where = r"at each vertex $v$ of the closure of each convex part of $Q_{j} \cap P$, and therefore on that set"
    predictions = Paragraph(
        r"\emph{The predictions.} Each $Q_{j}$ has a prediction $t_{j}$ that minimises $v \cdot L_{t}$ " + where + "."
    )
    table = envelope.bayes_risk([int(t) for t in c.proof["predictions"]])
    return _finished(c, [*envelope.symmetry(also), *table, predictions, _link(envelope)])


def write_containment(c: Certified) -> list[Block]:
    envelope = Envelope(c, c.proof["tiling"])
    chosen = {read_vector(entry["losses"]): int(entry["prediction"]) for entry in c.proof["sets"]}
    part = "$Q_{j}$" if c.areas is None else r"$Q_{j} \cap P$"
    parts = [
        *envelope.symmetry(", and so $H$. That serves for the next step alone"),
        *envelope.bayes_risk([chosen[z] for z in envelope.vectors]),
        Paragraph(
            r"\emph{The predictions.} Each $Q_{j}$ has a prediction $t_{j}$ such that the inequalities of "
            rf"{part} imply $p \cdot L_{{t_{{j}}}} \le p \cdot L_{{t}}$ for every $t$, or cannot all hold."
        ),
    ]
    if envelope.blocks:
        parts.append(Citation(f"The certificate shows this for each of the {len(chosen):,} images of the $Q_{{j}}$."))
    return _finished(c, [*parts, _link(envelope)])


def write_best_link(c: Certified) -> list[Block]:
    """With its smallest constant if that has a short proof, and otherwise with some constant."""
    envelope = Envelope(c, c.proof["tiling"])
    allowed = set(map(int, (c.link or {})["best"]))
    vertices = [read_vector(vertex["p"]) for vertex in c.proof["tiling"]["vertices"]]
    optimal = {p: (envelope.height(p), c.columns.optimal(p)) for p in vertices}
    predictions = [
        min(allowed.intersection(*(ts for p, (height, ts) in optimal.items() if dot(p, z) == height)))
        for z in envelope.vectors
    ]
    some_constant: list[Block] = [
        Paragraph(
            r"\emph{The bound.} Each $Q_{j}$ has a prediction $t_{j}$ that is optimal at each of its vertices. "
            rf"{_MIXTURE} At each of the finitely many vertices, the regret of $t_{{j}}$ is $0$ if this bound is, so "
            "for one $C$ and every $j$, it is at most $C$ times the bound. On each polytope the regret is convex and "
            "the bound is linear, so the same holds at every $p$. The link's own prediction has a ratio of regrets "
            "that is no larger than that of $t_{j}$."
        ),
        ProvedBound(True),
    ]
    if c.document["regret_constant"] is None:
        return _finished(c, [*envelope.bayes_risk(predictions), *some_constant])
    with_least = fitted([*envelope.bayes_risk(), step(0, lambda: least_constant(c, envelope), some_constant)], room(c))
    if some_constant[0] in with_least:
        return _finished(c, [*envelope.bayes_risk(predictions), *some_constant])
    return with_bounds_explained(c, with_least)
