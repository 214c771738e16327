"""The part of a certificate that states the claim. docs/certificates.md specifies the format."""

import json
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

from calgeom._exact.affine import Affine
from calgeom._expression.form import Form, Node
from calgeom._kernel.checker import FORMAT
from calgeom._kernel.claim import Target
from calgeom._kernel.expression import read_surrogate
from calgeom._kernel.feasible_search import allowed_distribution, feasible_point
from calgeom._model.curved_rules import CountRule
from calgeom._model.link import Link, rule_of
from calgeom._model.loss import Loss
from calgeom._model.question import Question
from calgeom._model.rules import LargestRule
from calgeom._model.surrogate import definition

Json = dict[str, Any]


def vector_json(values: Iterable[Fraction | int]) -> list[str]:
    return list(map(str, values))


def sparse_json(weights: Mapping[int, Fraction]) -> dict[str, str]:
    return {str(i): str(w) for i, w in sorted(weights.items())}


def affine_json(a: Affine) -> dict[str, str]:
    return sparse_json(a.terms) | ({"constant": str(a.constant)} if a.constant else {})


def loss_json(loss: Loss) -> Json:
    return {"labels": loss.labels, "predictions": loss.predictions, "loss": list(map(vector_json, loss.matrix))}


def nodes_json(nodes: Iterable[Node]) -> list[Json]:
    return [{"op": n.op, "parameter": str(n.parameter), "args": list(map(affine_json, n.args))} for n in nodes]


def form_json(form: Form) -> Json:
    return {
        "dim": form.dim,
        "hidden": form.hidden,
        "nodes": nodes_json(form.nodes),
        "outputs": list(map(affine_json, form.outputs)),
        "domain": list(map(affine_json, form.domain)),
    }


def link_json(link: Link) -> Json:
    rule = rule_of(link)
    entry: Json = {"regions": [], "otherwise": None}
    if rule.mean is not None:
        return entry | {"mean": rule.mean.json()}
    if rule.nodes:
        entry["nodes"] = nodes_json(rule.nodes)
    if isinstance(rule, LargestRule):
        return entry | {"largest": [[t, affine_json(f)] for t, f in zip(rule.outcomes, rule.scores, strict=True)]}
    regions = [{"prediction": t, "rows": list(map(affine_json, rows))} for t, rows in rule.curved_regions]
    return entry | {"regions": regions, "otherwise": rule.otherwise}


def count_json(rule: CountRule) -> Json:
    """The link by its walls, for the proofs that take it so. The others take its regions."""
    nodes = {"nodes": nodes_json(rule.nodes)} if rule.nodes else {}
    return {"regions": [], "otherwise": None, "count": list(map(affine_json, rule.walls)), **nodes}


def document_text(document: Json) -> str:
    """JSON with one top-level field on each line."""
    fields = (f" {json.dumps(key)}: {json.dumps(value, separators=(',', ':'))}" for key, value in document.items())
    return "{\n" + ",\n".join(fields) + "\n}\n"


def _on_json(question: Question) -> list[Json] | None:
    if question.on is None:
        return None
    return [
        {"weak": list(map(affine_json, a.weak)), "strict": list(map(affine_json, a.strict))} for a in question.areas
    ]


def target_of(question: Question) -> Target:
    """The loss and the allowed distributions, as the kernel reads them."""
    memo = question.attempt.memo
    if Target not in memo:
        memo[Target] = Target(loss_json(question.loss)["loss"], _on_json(question))
    target: Target = memo[Target]
    return target


def claim_json(question: Question, link: Json | None = None) -> Json:
    """A proof may describe the question's `link` in its own way."""
    return {
        **loss_json(question.loss),
        "surrogate": form_json(question.form),
        "link": link or (question.link and link_json(question.link)),
        "on": _on_json(question),
        "regret_constant": None,
    }


def notes_json(question: Question) -> list[Json]:
    return [note.json() for note in definition(question.psi).notes]


def certificate_json(question: Question, calibrated: bool, method: str, proof: Json) -> Json:
    """A document for the checker. The proof's `given_link`, `regret_constant` and `regret_bound` join the claim.

    A proof about the exact constants of a rounded question has the fields that differ in its `own_claim`.
    """
    proof = dict(proof)
    return {
        "format": FORMAT,
        "calibrated": calibrated,
        "method": method,
        **claim_json(question, proof.pop("given_link", None)),
        "regret_constant": proof.pop("regret_constant", None),
        "regret_bound": proof.pop("regret_bound", None),
        "notes": notes_json(question),
        **proof.pop("own_claim", {}),
        "proof": proof,
    }


def certificate_text(question: Question, calibrated: bool, method: str, proof: Json) -> str:
    """The file. It carries the points that show the claim not to be vacuous, so its reader need not search."""
    document = certificate_json(question, calibrated, method, proof)
    p = allowed_distribution(Target(document["loss"], document["on"]))
    u = feasible_point(read_surrogate(document["surrogate"]))
    return document_text(document | {"feasible": {"p": vector_json(p), "u": vector_json(u)}})
