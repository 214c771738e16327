"""A yes after a change of variables. The rest of the proof is about the surrogate in the new ones."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction

from calgeom._answers.propositions.certified import Certified, from_kernel
from calgeom._answers.propositions.document import Block, Paragraph
from calgeom._answers.propositions.statement import link_definition, surrogate_definition
from calgeom._exact.affine import Affine
from calgeom._kernel.charts.probabilities import Probabilities
from calgeom._kernel.charts.shear import sheared
from calgeom._kernel.charts.units import Units
from calgeom._kernel.link import Link
from calgeom._kernel.numbers import number
from calgeom._model.certificate import affine_json
from calgeom._model.outcome import Json

WriteProof = Callable[[Certified], list[Block]]


def write_probabilities(write_proof: WriteProof, c: Certified) -> list[Block]:
    is_softmax = c.proof["chart"] == "softmax"
    link = c.claim.link and Probabilities(c.claim.psi, is_softmax).link(c.claim.link)
    variables = r"\operatorname{softmax}(u)" if is_softmax else r"(1/(1 + e^{-u_{j}}))_{j}"
    opening = (
        r"\emph{A change of variables.} The losses and the link depend on the scores only through "
        f"$x = {variables}$, and in $x$ the losses are convex. So their least risk over the closure of the set of "
        "those $x$ is approached from inside it, and is $H(p)$. It is therefore enough to prove the claim in these "
        "variables, on that closure. From here on $u$ stands for $x$."
    )
    return _in_new_variables(write_proof, c, opening, c.proof["surrogate"], link)


def write_shear(write_proof: WriteProof, c: Certified) -> list[Block]:
    score = int(c.proof["score"])
    node = int(c.proof["node"])
    weight = number(c.proof["weight"])
    psi, link = sheared(c.claim.psi, c.claim.given_link(), score, node, weight)
    new = c.scores.expression(Affine.variable(score) + Affine.variable(node) * weight)
    opening = (
        rf"\emph{{A change of variables.}} Take ${new}$ as a new score in place of $u_{{{score}}}$. That is "
        f"one-to-one and onto, so the claim is the same in the new variables. From here on $u_{{{score}}}$ stands for "
        "the new score."
    )
    nodes = [{"op": op, "parameter": str(parameter), "args": _rows_json(args)} for op, parameter, args in psi.nodes]
    surrogate = {"dim": psi.dim, "nodes": nodes, "outputs": _rows_json(psi.outputs), "domain": _rows_json(psi.domain)}
    return _in_new_variables(write_proof, c, opening, surrogate, link)


def write_units(write_proof: WriteProof, c: Certified) -> list[Block]:
    squares = list(map(number, c.proof["squares"]))
    link = c.claim.link and Units(squares).link(c.claim.psi, c.claim.link)
    changes = ", ".join(rf"$u_{{{k}}} = \sqrt{{{r}}}\,v_{{{k}}}$" for k, r in enumerate(squares) if r != 1)
    opening = (
        rf"\emph{{A change of variables.}} Put {changes}, and keep any other score. That is one-to-one and onto, so "
        "the claim is the same in the new variables. From here on $u$ stands for $v$."
    )
    return _in_new_variables(write_proof, c, opening, c.proof["surrogate"], link)


def write_logits(write_proof: WriteProof, c: Certified) -> list[Block]:
    entry = c.proof["logit"] | {"outputs": c.proof["logit"]["outputs"][:1] * c.n}
    logit = Certified(c.document | {"surrogate": entry, "link": None})
    rising = r" It never falls, so $v$ is in each region of the link that $u$ is in." if c.claim.link else ""
    opening = (
        r"\emph{A change of variables.} The losses depend on each score only through $v_{j} = g(u_{j})$, where "
        f"$g(u_{{0}}) = {logit.scores.expression(logit.form.outputs[0])}$. This function is continuous and unbounded, "
        "so its values fill a half-line. Adding one number to every $v_{j}$ changes no loss, so the least risk is the "
        f"same as if $v$ were free.{rising} It is therefore enough to prove the claim in these variables. From here on "
        "$u$ stands for $v$."
    )
    return _in_new_variables(write_proof, c, opening, c.proof["surrogate"], c.claim.link)


def _in_new_variables(
    write_proof: WriteProof, c: Certified, opening: str, surrogate: Json, link: Link | None
) -> list[Block]:
    entry = None
    if link is not None:
        regions = [{"prediction": t, "rows": _rows_json(rows)} for t, rows in link.regions]
        entry = {"regions": regions, "otherwise": link.otherwise}
    inner = Certified(c.document | {"surrogate": surrogate, "link": entry, "proof": c.proof["proof"]})
    return [Paragraph(opening), *surrogate_definition(inner), *link_definition(inner), *write_proof(inner)]


def _rows_json(rows: Iterable[Mapping[int, Fraction]]) -> list[dict[str, str]]:
    return [affine_json(from_kernel(row)) for row in rows]
