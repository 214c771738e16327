"""A yes for a link that counts so many walls that its regions are not worth listing."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from itertools import pairwise

from calgeom._exact.affine import Affine
from calgeom._kernel.recovery.counting import squared_constant_of_count
from calgeom._kernel.regret.pairs import Means
from calgeom._model.certificate import count_json, target_of
from calgeom._model.curved_rules import CountRule, largest_rule
from calgeom._model.link import link_of
from calgeom._model.outcome import Outcome
from calgeom._model.question import Question
from calgeom._provers.bounds.regret import regret_bound
from calgeom._provers.common.confinement import confined, containment_json
from calgeom._provers.common.containment import Containment
from calgeom._provers.common.ordered_count import regions_of_count
from calgeom._provers.common.symbolic import from_symbolic, symbolic
from calgeom._provers.general.recovery.analysis import Analysis
from calgeom._provers.general.recovery.comparing import Comparer
from calgeom._provers.general.recovery.constant import constant_from_means
from calgeom._support.budget import polled

_REASON = "Each score estimates a probability. Those are in order, so counting finds where they cross the threshold."


def prove_count(question: Question, analysis: Analysis, rule: CountRule) -> Outcome | None:
    as_scores = largest_rule(rule.dim, rule.nodes, rule.walls, [0] * len(rule.walls))
    comparer = Comparer(analysis, link_of(as_scores), 1)
    cuts = [cut for _, wall in polled(comparer.link.largest) if (cut := comparer.cut(from_symbolic(wall))) is not None]
    forms = sorted((cut.form for cut in cuts), key=lambda form: -sum(form.terms.values()))
    if len(cuts) < len(rule.walls) or not _are_falling(forms):
        return None
    proof = analysis.proof("recovery-count") | {"cuts": [cut.json for cut in cuts]}
    steps = [question.columns.advantage(t + 1, t).unit() for t in polled(range(question.loss.n_predictions - 1))]
    if steps != [form.unit() for form in forms]:
        areas = []
        for t, own in polled(regions_of_count(forms)):
            containment = confined(question, own, t)
            if not isinstance(containment, Containment):
                return None
            areas.append(containment_json(containment, len(own)))
        proof["areas"] = areas
    proof["given_link"] = count_json(rule)
    rows = [symbolic(cut.function) for cut in cuts]

    def square(means: Means) -> Fraction:
        return squared_constant_of_count(target_of(question), means, rows, list(map(symbolic, forms)))

    assert question.link is not None
    bound = partial(regret_bound, question, question.link, partial(constant_from_means, analysis, question, square))
    return Outcome("cuts", _REASON, proof, link=question.link, bound=bound)


def _are_falling(forms: Sequence[Affine]) -> bool:
    return all(x >= 0 for a, b in pairwise(forms) for x in (a - b).terms.values())
