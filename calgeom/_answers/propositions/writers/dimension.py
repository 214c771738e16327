"""Bounds on the convex calibration dimension."""

from fractions import Fraction
from itertools import combinations

from calgeom._answers.propositions.certified import Certified, CertifiedLoss, read_vector
from calgeom._answers.propositions.document import (
    PAGE,
    Block,
    Continuation,
    Items,
    Paragraph,
    Proposition,
    Table,
    details,
)
from calgeom._answers.propositions.notation import combination, numeral, series, vector
from calgeom._answers.propositions.optimality import target_risks
from calgeom._answers.propositions.pages import fitted, step
from calgeom._answers.propositions.statement import loss_definition, surrogate_definition
from calgeom._answers.propositions.writers.some_link import write_containment, write_vertices
from calgeom._exact.affine import Affine
from calgeom._kernel.numbers import number
from calgeom._model.outcome import Json
from calgeom._support.text import count_text

_LOWER = r"\emph{The lower bound.} Suppose that $\psi$ is calibrated, with $d$ scores."
_UPPER = r"\emph{The upper bound.}"
_FLAT = (
    r"By Fenchel duality there are affine functions $h_{y} \le \psi_{y}$, for $y$ in the support $S$ of $p$, with "
    r"$\sum_{y} p_{y} h_{y} = H(p)$. The distributions $q$ on $S$ with $\sum_{y} q_{y} \nabla h_{y} = 0$ form a flat "
    "$F$ through $p$, of codimension at most $d$ in the face of $S$. Along a minimising sequence for $p$, each "
    r"$\psi_{y} - h_{y}$ tends to $0$, so the sequence is minimising for every $q$ in $F$. The link makes some "
    "prediction infinitely often along it, and that one is optimal throughout $F$."
)


def dimension_proposition(document: Json) -> Proposition:
    c = CertifiedLoss(document)
    least = document["dimension"]["lower"]
    most = document["dimension"]["upper"]
    value = f"is ${least}$" if least == most else f"is at least ${least}$ and at most ${most}$"
    claim = (
        r"Consider surrogates $\psi = (\psi_{y})$ that are convex, finite and bounded below on a convex set of score "
        f"vectors. The least number of scores with which one of them, with some link, is calibrated for $L$ {value}."
    )
    setting = (
        r"Write $R_{p}(u) = \sum_{y} p_{y} \psi_{y}(u)$ for the surrogate risk, $H(p)$ for its infimum, and $L_{t}$ "
        r"for column $t$ of $L$. Calibration means that, along each sequence with $R_{p}(u) \to H(p)$, the link ends "
        r"by making only predictions $t$ that minimise $p \cdot L_{t}$."
    )
    lower = c.proof["lower"]
    upper = c.proof["upper"]
    lower_writer = {"ties": _ties, "chords": _chords, "crossing": _crossing}[lower["kind"]]
    upper_writer = {"span": _span, "chain": _chain, "surrogate": _surrogate}[upper["kind"]]
    proof = [Paragraph(setting), *(lower_writer(c, lower, least) if least else []), *upper_writer(c, upper, most)]
    return Proposition([*loss_definition(c), Continuation(claim)], proof)


def _ties(c: CertifiedLoss, proof: Json, bound: int) -> list[Block]:
    p = read_vector(proof["p"])
    return [
        Paragraph(f"{_LOWER} Take $p = {vector(p)}$. {target_risks(c, p, 'p')} {_FLAT}"),
        Paragraph(
            "Since $p$ lies inside $F$, the predictions that tie at $p$ then tie throughout $F$. Restricted to $S$, "
            f"the differences of their columns have rank ${bound}$, so $F$ has codimension at least ${bound}$. Hence "
            rf"$d \ge {bound}$."
        ),
    ]


def _chords(c: CertifiedLoss, proof: Json, bound: int) -> list[Block]:
    p = read_vector(proof["p"])
    pairs = list(combinations([y for y, share in enumerate(p) if share], 2))
    optimal = c.columns.optimal(p)

    def write() -> list[Block]:
        rows = []
        for t in optimal:
            for (i, j), multipliers in zip(pairs, proof["columns"][str(t)], strict=True):
                # The rows for q, and then those for r, are the labels' probabilities and then the rivals' leads.
                weights = [
                    [number(multipliers.get(str(first + s), "0")) for s in range(c.k)] for first in (c.n, 2 * c.n + c.k)
                ]
                leads = [Affine.of(column) - Affine.of(c.columns.vectors[t]) for column in c.columns.vectors]
                a, b = (Affine.combination(own, leads).dense(c.n) for own in weights)
                most = sum(p[y] * (b[y] if y == i else a[y] if y == j else max(a[y], b[y])) for y in range(c.n))
                sums = [combination((w, f"D_{{{s}}}") for s, w in enumerate(own)) for own in weights]
                rows.append([f"${x}$" for x in (t, f"{i}, {j}", *sums, numeral(Fraction(most)))])
        return [
            Continuation(
                r"Write $D_{s} = L_{s} - L_{t}$. If $a$ and $b$ are nonnegative combinations of those, then "
                r"$0 \le q \cdot a + r \cdot b \le M$, where "
                r"$M = p_{i} b_{i} + p_{j} a_{j} + \sum_{y \ne i, j} p_{y} \max(a_{y}, b_{y})$. But for each $t$ that "
                "is optimal at $p$ and each $i < j$, these make $M$ negative."
            ),
            Table(["$t$", "$i, j$", "$a$", "$b$", "$M$"], rows),
        ]

    instead = "For each optimal prediction and each pair $i, j$, the certificate rules this out by duality."
    return fitted(
        [
            Paragraph(f"{_LOWER} Take $p = {vector(p)}$. {target_risks(c, p, 'p')} {_FLAT}"),
            Paragraph(
                f"If $d < {bound}$, then $F$ holds a line through $p$. The line leaves the face at two distributions, "
                "one without some label $i$ and the other without some label $j$, and one prediction $t$ is optimal at "
                "both. So $p = q + r$, where $q$ and $r$ are positive multiples of those, and $q_{i} = r_{j} = 0$."
            ),
            step(2 * len(optimal) * len(pairs), write, instead),
            Continuation(rf"Hence $d \ge {bound}$."),
        ],
        1.6 * PAGE,
    )


def _crossing(c: CertifiedLoss, proof: Json, bound: int) -> list[Block]:
    points = [read_vector(p) for p in proof["points"]]
    pairs = proof["pairs"]

    def face(columns: list[int]) -> str:
        return r"\{" + ", ".join(str(int(t)) for t in sorted(map(int, columns))) + r"\}"

    def write() -> list[Block]:
        ties = [f"At ${vector(p)}$ the optimal columns are ${face(list(c.columns.optimal(p)))}$." for p in points]
        listed = series([f"({face(a)}, {face(b)})" for a, b in pairs])
        return [Continuation("The distributions are these."), Items(ties), Continuation(f"The pairs are {listed}.")]

    return [
        Paragraph(
            rf"{_LOWER} Fix {count_text(len(points), 'distribution')}. Call a set of columns a \emph{{face}} if all "
            r"are optimal at one of them, and let its \emph{closure} be the columns that are optimal at every such "
            "one. Send the barycentre of each face to the mean of those distributions, and extend linearly. On the "
            "image of a face, only its closure is optimal. A partition of unity gives a continuous map from "
            r"distributions to $\varepsilon$-minimisers. For small $\varepsilon$, by calibration, the composition "
            "draws the faces among the score vectors so that two with disjoint closures never meet."
        ),
        Paragraph(
            f"Now take {count_text(len(pairs), 'pair')} of faces with disjoint closures, and with ${bound + 1}$ "
            "columns in each pair."
        ),
        *details(len(points) + len(pairs) // 4, write, "The certificate lists the distributions and the pairs."),
        Continuation(
            f"Their boundaries cancel modulo $2$. So, by van Kampen's argument, the number of pairs that meet has the "
            f"same parity in every generic drawing in dimension ${bound - 1}$. On the moment curve two faces meet just "
            rf"when their columns alternate, and an odd number of the pairs do. Hence $d \ge {bound}$."
        ),
    ]


def _kept(c: CertifiedLoss, proof: Json) -> str:
    columns = sorted(set(map(int, proof["columns"])))
    if len(columns) == c.k:
        return ""
    which = c.columns_text(columns) if len(columns) <= 24 else f"{len(columns)} of them"
    return (
        f" Of the predictions, keep only {which}: each other column is, entry by entry, no better than a mixture of "
        "theirs."
    )


def _span(c: CertifiedLoss, proof: Json, bound: int) -> list[Block]:
    weight = vector(read_vector(proof["weight"]))
    return [
        Paragraph(
            f"{_UPPER}{_kept(c, proof)} Together, the differences of the columns and $w = {weight}$ span a space of "
            f"dimension ${bound + 1}$. So, up to a constant in each row, "
            r"$L_{yt} = a_{y} \cdot b_{t} + w_{y} f_{t}$, for some vectors $a_{y}$ and $b_{t}$ with "
            f"{count_text(bound, 'entry', 'entries')}. On the convex hull of the $b_{{t}}$, let $f$ be the largest "
            r"convex function with $f(b_{t}) \le f_{t}$, and let $\psi_{y}(u) = a_{y} \cdot u + w_{y} f(u)$. This is "
            r"convex, because $w \ge 0$. For each $u$, $\psi(u)$ is a mixture $\sum_{t} \lambda_{t} L_{t}$ of the "
            r"columns, and $\psi(b_{t}) \le L_{t}$. So $H(p)$ is the least target risk, and $R_{p}(u) - H(p)$ is at "
            r"least $\lambda_{t}$ times the target regret of $t$. Predicting the $t$ with the largest $\lambda_{t}$ "
            "is therefore calibrated."
        )
    ]


def _chain(c: CertifiedLoss, proof: Json, bound: int) -> list[Block]:
    order = [int(t) for t in proof["columns"]]
    gaps = vector(1 / scale for scale in read_vector(proof["scales"]))
    return [
        Paragraph(
            f"{_UPPER}{_kept(c, proof)} Place the predictions {c.columns_text(order)} in this order on a line, with "
            rf"the gaps ${gaps}$ between them. Let $\psi_{{y}}$ be $L_{{yt}}$ at the place of $t$, and linear in "
            r"between. In each row the slopes never fall, so $\psi_{y}$ is convex. Each $\psi(u)$ is a mixture of two "
            "neighbouring columns. So $H(p)$ is the least target risk, and $R_{p}(u) - H(p)$ is at least half the "
            "target regret of the nearest prediction, which is therefore a calibrated link."
        )
    ]


def _surrogate(c: CertifiedLoss, proof: Json, bound: int) -> list[Block]:
    parts = {
        "surrogate": proof["surrogate"],
        "proof": proof["proof"],
        "link": None,
        "on": None,
        "regret_constant": None,
    }
    own = Certified(c.document | parts)
    writer = write_vertices if own.proof["kind"] == "vertices" else write_containment
    return [Paragraph(f"{_UPPER} One piecewise-linear surrogate will do."), *surrogate_definition(own), *writer(own)]
