"""Refuting a link that counts, by calling it at minimisers. Its regions are never listed."""

from __future__ import annotations

from dataclasses import replace
from itertools import chain

from calgeom._exact.affine import Affine
from calgeom._exact.numbers import Vector
from calgeom._expression.epigraph import Epigraph
from calgeom._model.certificate import count_json
from calgeom._model.curved_rules import CountRule
from calgeom._model.outcome import Outcome
from calgeom._model.question import Question
from calgeom._model.subgradients import Part, normal_projection
from calgeom._model.witness import Witness
from calgeom._provers.common.containment import Violation, contain
from calgeom._provers.polyhedral.probe import probe_point
from calgeom._provers.polyhedral.refutation import refutation
from calgeom._support.budget import report, step


def probe_count(question: Question, epigraph: Epigraph, rule: CountRule) -> Outcome | None:
    """At each label, at the centre of each trigger set, and at as many points of their facets. None proves nothing."""
    witness = _witness(question, epigraph, rule)
    if witness is None:
        return None
    outcome = refutation(question, epigraph, witness, "probe")
    return replace(outcome, proof=outcome.proof_json() | {"given_link": count_json(rule)})


def _witness(question: Question, epigraph: Epigraph, rule: CountRule) -> Witness | None:
    columns = question.columns
    minimisers: dict[Vector, list[int]] = {}
    on_a_tie = None
    certain = (Affine.variable(y).dense(columns.n) for y in range(columns.n))
    allowed = (p for p in certain if any(p in area for area in question.areas))
    probes = (probe_point(columns, question.areas, number) for number in range(2 * len(columns.distinct)))
    for number, p in enumerate(chain(allowed, probes)):
        step()
        report(f"probing the link: point {number + 1}")
        u = epigraph.minimiser(p)
        counts = rule.allowed(u)
        wrong = sorted(set(counts) - set(columns.optimal(p)))
        if len(wrong) == len(counts):  # however ties are broken
            return Witness(u, (p,), counts[0])
        if wrong and on_a_tie is None:
            on_a_tie = Witness(u, (p,), wrong[0])
        minimisers[u] = sorted({counts[0], counts[-1]})
    if on_a_tie is not None:
        return on_a_tie
    # Each of those scores is optimal under other distributions too.
    for u, counts_at_u in reversed(minimisers.items()):
        normal_set = normal_projection(epigraph, u)
        for t in counts_at_u:
            found = contain([Part(normal_set, area) for area in question.areas], columns, t)
            if isinstance(found, Violation):
                return Witness(u, (found.p,), t)
    return None
