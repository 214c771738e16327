"""The verdict on a link, from what the surrogate's minimisers determine of p."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import cache, partial
from itertools import islice, product
from typing import Any

import numpy as np

from calgeom._exact.affine import Affine
from calgeom._exact.numbers import Vector
from calgeom._expression.epigraph import Epigraph
from calgeom._expression.form import Form
from calgeom._kernel.affine import minus
from calgeom._kernel.recovery.chart import SHARE
from calgeom._model.certificate import Json, link_json, vector_json
from calgeom._model.curved_witness import CurvedWitness
from calgeom._model.link import Link, link_of, rule_of
from calgeom._model.outcome import Outcome
from calgeom._model.question import Question
from calgeom._model.rules import LargestRule, LinearRule, NoRegions, RegionRule, Rule
from calgeom._model.surrogate import definition
from calgeom._provers.bounds.links import Following, Pieces, Scores
from calgeom._provers.bounds.multipliers import containment_for_bound
from calgeom._provers.bounds.regret import regret_bound, stated
from calgeom._provers.common.confinement import confined, confining_cuts, misleading_point
from calgeom._provers.common.containment import Containment
from calgeom._provers.common.link_cover import Cover, cover, cover_json, empty_pieces_json
from calgeom._provers.common.symbolic import from_symbolic, symbolic
from calgeom._provers.general.recovery.analysis import Analysis
from calgeom._provers.general.recovery.comparing import Comparer, Comparison, RowCut
from calgeom._provers.general.recovery.constant import best_constant, first_constant, has_short_proof
from calgeom._support.budget import polled, report
from calgeom._support.errors import InputError

_LARGE = 40_000  # from this many entries of the loss, reading the certificate costs more than finding it
_MOST_ESCAPES = 64
_YES = "Its minimiser determines enough of p to tell which prediction has the least expected loss."
_NO = "Under one distribution, all scores close enough to optimal are turned into a wrong prediction."


def yes(question: Question, method: str, proof: Json, link: Link, analysis: Analysis, rows: Following) -> Outcome:
    """The kernel's own functions have by now confirmed the estimates, and the link's relation to them."""
    quick = None
    if has_short_proof(analysis):
        first = cache(partial(first_constant, analysis, rows))
        if not rows.is_large:
            proof = proof | stated(first)
        quick = partial(regret_bound, question, link, first)

    def written() -> Json:
        return analysis.proof("recovery") | proof | ({} if question.link else {"link": link_json(link)})

    bound = partial(regret_bound, question, link, partial(best_constant, analysis, rows))
    is_large = question.loss.n_labels * question.loss.n_predictions >= _LARGE
    return Outcome(method, _YES, written, link=link, bound=bound, quick_bound=quick, check_on_saving=is_large)


def largest_pieces(question: Question, outcomes: Sequence[int], scores: Sequence[Affine], areas: list[Any]) -> Pieces:
    """For a link that takes the largest of these functions of the estimates, with containments for each."""
    functions = list(map(symbolic, scores))
    choices = zip(outcomes, functions, areas, strict=True)
    return Pieces(question, [(t, [minus(own, rival) for rival in functions], proof) for t, own, proof in choices])


def decide_link(question: Question, analysis: Analysis, link: Link) -> Outcome | None:
    """A yes; or, for the question's own link, perhaps a no."""
    rule = rule_of(link)
    if rule.mean is not None:
        return None
    try:
        comparer = Comparer(analysis, link, question.loss.n_predictions)
        if isinstance(rule, LargestRule):
            comparison = comparer.compare([score for _, score in comparer.link.largest])
            if comparison is not None:
                return by_largest(question, analysis, link, comparison)
            rule.curved_regions  # noqa: B018, which refuses a link that has too many
    except NoRegions:
        return None
    return _by_regions(question, analysis, link, comparer)


def loss_scale(question: Question, outcomes: Sequence[int], rewards: Sequence[Affine]) -> Fraction | None:
    """The c > 0 for which each column is a choice, with the reward -c·column plus a common vector, if there is one."""
    columns = question.columns
    if {columns.shifted[t] for t in outcomes} != set(columns.shifted):
        return None
    scale = None
    for t, reward in polled(zip(outcomes, rewards, strict=True)):
        gain = reward - rewards[0]
        advantage = columns.advantage(t, outcomes[0])
        if scale is None and advantage.terms:
            scale = gain.scale / advantage.scale
        if gain.terms != (advantage * (scale or 1)).terms:
            return None
    return scale or Fraction(1)


def by_largest(question: Question, analysis: Analysis, link: Link, comparison: Comparison) -> Outcome | None:
    outcomes = rule_of(link).outcomes
    rewards = comparison.rewards
    proof: Json = {"largest": comparison.json}
    scale = loss_scale(question, outcomes, rewards)
    rows: Following
    if scale is not None:
        proof["scale"] = str(scale)
        rows = Scores(question, outcomes, lambda: [symbolic(f * (1 / scale)) for f in polled(comparison.functions)])
    else:
        proof["areas"] = []
        for t, reward in zip(outcomes, rewards, strict=True):
            report(f"examining the link's prediction {len(proof['areas']) + 1} of {len(outcomes)}")
            forms = [reward - rival for rival in polled(rewards)]
            containment = confined(question, forms, t)
            if not isinstance(containment, Containment):
                return _refute_largest(question, analysis, outcomes, comparison) if question.link else None
            proof["areas"].append(containment_for_bound(question, forms, containment))
        rows = largest_pieces(question, outcomes, comparison.functions, proof["areas"])
    is_by_order = comparison.json["by"] == "order" and any(e.term != SHARE.term for e in analysis.estimates.values())
    method = "cuts" if is_by_order else "rank test"
    return yes(question, method, proof, link, analysis, rows)


def _refute_largest(
    question: Question, analysis: Analysis, outcomes: Sequence[int], comparison: Comparison
) -> Outcome | None:
    choices = list(zip(outcomes, comparison.rewards, strict=True))
    for t, reward in choices:
        p = misleading_point(question, [reward - rival for s, rival in polled(choices) if s != t], t)
        if p is not None:
            return _no(question, analysis, {"largest": comparison.json}, p, t)
    return None


def _cover(comparer: Comparer) -> Cover | None:
    """The link's pieces, where each node counts as one more score. None if that leaves a hole."""
    link = comparer.link
    rule: Rule
    if link.largest:
        rule = LinearRule(comparer.size, [from_symbolic(f) for _, f in link.largest], [t for t, _ in link.largest])
    else:
        regions = [(t, tuple(map(from_symbolic, rows))) for t, rows in link.regions]
        rule = RegionRule(comparer.size, regions, link.otherwise)
    try:
        return cover(link_of(rule), Epigraph(Form(comparer.size, (), (), ())))
    except InputError as error:
        if type(error) is not InputError:
            raise
        return None


def _by_regions(question: Question, analysis: Analysis, link: Link, comparer: Comparer) -> Outcome | None:
    covered = _cover(comparer)
    if covered is None:
        return None
    entries = {}
    pieces = []
    for j, piece in enumerate(covered.pieces):
        report(f"examining the link's boundaries: region {j + 1} of {len(covered.pieces)}")
        if not piece.feasibility.optimal:
            continue
        cuts, containment = confining_cuts(question, piece, comparer.cut, lambda cut: cut.form)
        if not isinstance(containment, Containment):
            return _refute_regions(question, analysis, comparer) if question.link else None
        cuts_json = [{"row": i, **cut.json} for i, cut in cuts.items()]
        areas = containment_for_bound(question, [cut.form for cut in cuts.values()], containment)
        entries[str(j)] = {"cuts": cuts_json, "areas": areas}
        pieces.append((piece.prediction, [symbolic(cut.function) for cut in cuts.values()], areas))
    proof = {"cover": cover_json(covered), "empty": empty_pieces_json(covered), "pieces": entries}
    return yes(question, "cuts", proof, link, analysis, Pieces(question, pieces))


def _refute_regions(question: Question, analysis: Analysis, comparer: Comparer) -> Outcome | None:
    """A distribution whose minimising sequences end inside one region, or outside them all, at a wrong prediction."""
    link = comparer.link
    escapes: list[list[tuple[int, RowCut]]] = []
    for j, (t, rows) in enumerate(link.regions):
        cuts = [(i, cut) for i, row in enumerate(rows) if (cut := comparer.cut(from_symbolic(row))) is not None]
        escapes.append(cuts)
        if len(cuts) == len(rows) and (p := misleading_point(question, [cut.form for _, cut in cuts], t)) is not None:
            return _no(question, analysis, {"region": j, "cuts": [cut.json for _, cut in cuts]}, p, t)
    if link.otherwise is None:
        return None
    for broken in islice(product(*escapes), _MOST_ESCAPES):
        p = misleading_point(question, [-cut.form for _, cut in broken], link.otherwise)
        if p is not None:
            proof = {"region": None, "cuts": [{"row": i, **cut.json} for i, cut in broken]}
            return _no(question, analysis, proof, p, link.otherwise)
    return None


def _no(question: Question, analysis: Analysis, proof: Json, p: Vector, t: int) -> Outcome:
    _, u = definition(question.psi).numerical.minimise(np.array(p, dtype=float))
    shown = tuple(x if abs(x) > 1e-12 else 0.0 for x in u[: question.psi.dim].tolist())
    whole = analysis.proof("recovery-limit") | proof | {"p": vector_json(p)}
    return Outcome("limit", _NO, whole, witness=CurvedWitness(shown, (p,), t, exact=False))
