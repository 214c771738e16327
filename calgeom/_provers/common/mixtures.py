"""The vertices of the allowed distributions, as labels.

Weights q on distributions v_j give p = Σ q_j·v_j. If label j has the losses v_j·ψ and v_j·L, then both regrets under q
are those under p. A loss that is unbounded below, such as one corrected for label noise, may be bounded under each v_j.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from calgeom._exact.affine import Affine
from calgeom._exact.numbers import Vector, dot
from calgeom._geometry.cover import Piece
from calgeom._geometry.polytope import polytope_of, simplex_rows
from calgeom._model.certificate import Json, vector_json
from calgeom._model.curved_witness import CurvedWitness
from calgeom._model.distributions import distributions_in
from calgeom._model.loss import Loss
from calgeom._model.outcome import Outcome, Route
from calgeom._model.question import Question
from calgeom._model.surrogate import surrogate_of
from calgeom._support.budget import polled

_CLAIM_FIELDS = ("regret_constant", "regret_bound", "given_link")


class Mixtures:
    """The same question, asked about new labels: the vertices of the closures of its areas."""

    def __init__(self, question: Question) -> None:
        self._original = question
        n = question.columns.n
        closures = (polytope_of(n, (*simplex_rows(n), *area.closure)) for area in question.areas)
        self.labels = sorted({vertex for closure in closures for vertex in closure.vertices}, reverse=True)
        outputs = tuple(Affine.combination(v, question.form.outputs) for v in polled(self.labels))
        psi = surrogate_of(replace(question.form, outputs=outputs))
        loss = Loss([question.columns.risks(v) for v in polled(self.labels)], predictions=question.loss.predictions)
        areas = list(map(self._area_of_weights, question.areas))
        on = None if Piece() in areas else distributions_in(len(self.labels), areas)
        self.question = replace(question, psi=psi, loss=loss, on=on)

    def _area_of_weights(self, area: Piece) -> Piece:
        """The area's rows as functions of q, less those that hold at every vertex."""
        weak = [[row(v) for v in self.labels] for row in area.weak]
        strict = [[row(v) for v in self.labels] for row in area.strict]
        return Piece(
            tuple(Affine.of(values) for values in weak if min(values) < 0),
            tuple(Affine.of(values) for values in strict if min(values) <= 0),
        )

    def decide(self, route: Route) -> Outcome | None:
        """What the route makes of the new question, as an outcome of the original one."""
        try:
            outcome = route(self.question)
        finally:
            self._original.attempt.notes.update(self.question.attempt.notes)
            self._original.attempt.evidence.update(self.question.attempt.evidence)
        if outcome is None:
            return None
        witness = outcome.witness
        if witness is not None:
            witness = replace(witness, distributions=tuple(map(self._distribution, witness.distributions)))
        if isinstance(witness, CurvedWitness):  # an error in each weight moves an entry of p by at most as much
            toward = None if witness.toward is None else self._distribution(witness.toward)
            witness = replace(witness, toward=toward, radius=witness.radius * len(self.labels))
        extremal = outcome.extremal
        if extremal is not None:
            extremal = extremal._replace(p=self._distribution(extremal.p))
        reason = f"The {len(self.labels)} vertices of the allowed distributions serve as the labels. {outcome.reason}"
        return replace(outcome, reason=reason, proof=partial(self._json, outcome), witness=witness, extremal=extremal)

    def _distribution(self, q: Vector) -> Vector:
        return tuple(dot(q, entries) for entries in zip(*self.labels, strict=True))

    def _json(self, outcome: Outcome) -> Json:
        inner = outcome.proof_json()
        claimed = {field: inner.pop(field) for field in _CLAIM_FIELDS if field in inner}
        kind = "mixtures-yes" if outcome.calibrated else "mixtures-no"
        return {"kind": kind, **claimed, "labels": list(map(vector_json, self.labels)), "proof": inner}
