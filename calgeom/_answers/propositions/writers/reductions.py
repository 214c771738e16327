"""Proofs that reduce the claim to others, which are then written out in their turn."""

import json
from collections.abc import Callable
from fractions import Fraction
from itertools import product

from calgeom._answers.propositions.certified import Certified, read_vector
from calgeom._answers.propositions.document import Block, Citation, Continuation, Items, Paragraph, ProvedBound, details
from calgeom._answers.propositions.notation import listing, series, vector
from calgeom._answers.propositions.statement import loss_definition, statement, surrogate_definition
from calgeom._kernel.affine import CONSTANT, Affine
from calgeom._kernel.reductions.mixtures import with_labels
from calgeom._model.certificate import vector_json
from calgeom._model.outcome import Json

Writer = Callable[[Certified], list[Block]]
_MOST_DISTINCT_TERMS = 2


def write_sum(write: Writer, c: Certified) -> list[Block]:
    terms = c.proof["terms"]
    link = "The link lets each term choose its own $t_{i}$. " if c.link else "Let each term's link choose its $t_{i}$. "
    constant = ", and its constant is the largest of theirs" if c.document["regret_constant"] is not None else ""
    opening = Paragraph(
        rf"The scores fall into {len(terms)} groups $u^{{i}}$. Each prediction is a choice of one $t_{{i}}$ for "
        r"each group, and each label $y$ has a class $c_{i}(y)$ in it. Up to a constant for each label, "
        r"$\psi_{y}(u) = \sum_{i} \psi^{i}_{c_{i}(y)}(u^{i})$ and $L_{yt} = \sum_{i} L^{i}_{c_{i}(y) t_{i}}$. "
        f"{link}Both regrets are then the sums of the terms' regrets, under the distributions of their classes. "
        f"So the whole is calibrated if each term is{constant}."
    )
    return [opening, *term_blocks(write, c)]


def term_blocks(write: Writer, c: Certified) -> list[Block]:
    """The scores and the classes of each term, and the proof for each kind of term."""
    bounds = (c.document.get("regret_bound") or {}).get("proof", {}).get("terms", [None] * len(c.proof["terms"]))
    terms = [term | {"regret_bound": bound} for term, bound in zip(c.proof["terms"], bounds, strict=True)]

    def listed() -> list[Block]:
        lines = []
        for i, term in enumerate(terms):
            own = [f"u_{{{int(j)}}}" for j in term["coordinates"] if int(j) < c.form.dim]
            scores = own[0] if len(own) == 1 else listing(own)
            classes = listing(str(int(each)) for each in term["classes"])
            lines.append(f"$u^{{{i}}} = {scores}$, and the labels have the classes $c_{{{i}}} = {classes}$.")
        return [Items(lines)]

    blocks = _classes_by_rule(c) or details(
        len(terms) * c.n // 8, listed, "The certificate lists the groups and the classes."
    )
    fields = ("loss", "surrogate", "link", "regret_constant")
    keys = [json.dumps([term[field] for field in fields]) for term in terms]
    distinct = dict(zip(keys, terms, strict=True))
    if len(distinct) > _MOST_DISTINCT_TERMS:
        return [*blocks, Citation("The certificate lists the terms, with a proof for each.")]
    shown = {}
    for number, (key, term) in enumerate(distinct.items()):
        title = "Every term" if len(distinct) == 1 else ("Some of the terms", "The other terms")[number]
        rows = map(read_vector, term["loss"])
        from_zero = [vector_json([x - min(row) for x in row]) for row in rows]  # which changes no regret
        inner = Certified(term | {"calibrated": True, "on": None, "loss": from_zero})
        proof = write(inner)
        shown[key] = next((block for block in reversed(proof) if isinstance(block, ProvedBound)), ProvedBound(False))
        blocks.append(Paragraph(rf"\emph{{{title}}}, with its own scores and classes, is as follows."))
        blocks += [*statement(inner, shown[key]), *proof]
    return [*blocks, *(_bound_of_sum([shown[key] for key in keys]) if all(bounds) else [])]


def _classes_by_rule(c: Certified) -> list[Block]:
    """For one score at each threshold between ordered labels, or for each binary digit of the label."""
    terms = c.proof["terms"]
    last = len(terms) - 1
    scores = [[int(j) for j in term["coordinates"] if int(j) < c.form.dim] for term in terms]
    places = {"u_{j}": [[j] for j in range(len(terms))], f"u_{{{last} - j}}": [[last - j] for j in range(len(terms))]}
    rules: dict[str, Callable[[int, int], int]] = {
        "$1$ if $y > j$, and $0$ otherwise": lambda y, j: y > j,
        "the binary digit of $y$ that is worth $2^{j}$": lambda y, j: y >> j & 1,
    }
    for (score, expected), (words, rule) in product(places.items(), rules.items()):
        classes = [[rule(y, j) for y in range(c.n)] for j in range(len(terms))]
        if scores == expected and classes == [list(map(int, term["classes"])) for term in terms]:
            return [Continuation(f"Here group $j$ is the score ${score}$, and $c_{{j}}(y)$ is {words}.")]
    return []


def _bound_of_sum(bounds: list[ProvedBound]) -> list[Block]:
    if not all(own.exists for own in bounds):
        return [ProvedBound(False)]
    squares = [own.square for own in bounds if own.square is not None]
    text = (
        r"\emph{The sum.} Let term $i$ have the constant $C_{i}$ and the surrogate regret $r_{i}$. By Cauchy--Schwarz, "
        r"$\sum_{i} C_{i} \sqrt{r_{i}}$ is at most $\sqrt{\sum_{i} C_{i}^2} \sqrt{\sum_{i} r_{i}}$, which is the bound."
    )
    return [Paragraph(text), ProvedBound(True, sum(squares, Fraction(0)) if len(squares) == len(bounds) else None)]


def write_mixtures(write: Writer, c: Certified) -> list[Block]:
    labels = [read_vector(v) for v in c.proof["labels"]]
    claim = with_labels(c.claim, labels)
    areas = [{"weak": list(map(_json, weak)), "strict": list(map(_json, strict))} for weak, strict in claim.areas]
    inner = c.document | {
        "labels": None,
        "loss": list(map(vector_json, claim.matrix)),
        "surrogate": c.document["surrogate"] | {"outputs": list(map(_json, claim.psi.outputs))},
        "on": areas if claim.restricted else None,
        "proof": c.proof["proof"],
    }
    mixed = Certified(inner)

    def listed() -> list[Block]:
        vertices = series([f"w_{{{j}}} = {vector(v)}" for j, v in enumerate(labels)])
        return [Continuation(f"The vertices are {vertices}.")]

    return [
        Paragraph(
            r"Each $p \in P$ is a mixture $\sum_{j} q_{j} w_{j}$ of the vertices $w_{j}$ of its closure. Give a new "
            r"label $j$ the losses $w_{j} \cdot \psi$ and $w_{j} \cdot L$. Both regrets under $q$ are then those under "
            r"$p$. From here on, $\psi$, $L$, $P$ and the distributions are those of the new labels."
        ),
        *details(len(labels), listed, "The certificate lists the vertices."),
        *loss_definition(mixed),
        *surrogate_definition(mixed),
        *write(mixed),
    ]


def _json(f: Affine) -> Json:
    return {"constant" if i == CONSTANT else str(i): str(c) for i, c in f.items()}
