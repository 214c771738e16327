"""A link where none is given: a plain one if that works, and otherwise the best prediction under the estimated p."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calgeom._exact.affine import Affine
from calgeom._exact.linalg import coefficients
from calgeom._exact.numbers import ONE, ZERO, over_common_denominator
from calgeom._expression.floating import Floats
from calgeom._model.certificate import Json
from calgeom._model.curved_rules import CountRule, largest_rule
from calgeom._model.formula import Notation
from calgeom._model.link import Link, link_of, rule_of
from calgeom._model.outcome import Outcome
from calgeom._model.question import Question
from calgeom._model.rules import LinearRule
from calgeom._provers.bounds.links import Following, Scores
from calgeom._provers.common.confinement import confined, containment_json
from calgeom._provers.common.containment import Containment
from calgeom._provers.common.symbolic import symbolic
from calgeom._provers.general.recovery.analysis import Analysis
from calgeom._provers.general.recovery.comparing import Comparer
from calgeom._provers.general.recovery.evaluation import Building, Built, term_value
from calgeom._provers.general.recovery.expected_cost import ExpectedCostRule
from calgeom._provers.general.recovery.given import by_largest, decide_link, largest_pieces, loss_scale, yes
from calgeom._provers.general.recovery.notation import estimates_as_shares
from calgeom._provers.general.recovery.plain import logits_in_builder, plain_links, threshold
from calgeom._support.budget import budget, polled, report, seconds_left
from calgeom._support.errors import UndecidedError

_SMALL = 400  # entries of the loss


class Decoder(NamedTuple):
    """Up to one common vector, column `outcomes[i]` is `costs[i]`·(the limits of `functions`) / `denominator`."""

    functions: list[Affine]
    """Each is a multiple of one estimate, or is a constant."""
    costs: NDArray[Any]
    denominator: int
    outcomes: Sequence[int]

    def scores(self) -> list[Affine]:
        """The negated costs, as functions of the estimates."""
        return [-Affine.combination(row, self.functions) for row in polled(self.costs.tolist())]

    def negated_risks(self, question: Question) -> Scores:
        def floats(estimates: Sequence[int]) -> Floats:
            place = {j: i for i, j in enumerate(estimates)}
            table = np.zeros((len(self.costs), len(estimates)))
            for function, column in zip(self.functions, (self.costs - self.costs[0]).T, strict=True):
                for j, c in symbolic(function).items():
                    table[:, place[j]] = -column.astype(float) * float(c / self.denominator)
            return table

        unit = Fraction(1, self.denominator)
        return Scores(question, self.outcomes, lambda: [symbolic(score * unit) for score in self.scores()], floats)


def find_link(question: Question, analysis: Analysis) -> Outcome | None:
    report("the rank test")
    if question.form.hidden:  # the estimates would need the hidden scores
        return None
    decoder = next(_decoders(question, analysis), None)
    if decoder is None:
        return _by_comparing_scores(question, analysis, None, with_thresholds=True)
    if (outcome := _plain_link(question, analysis, decoder)) is not None:
        return outcome
    outcome = _expected_cost_link(question, analysis, decoder)
    known = outcome.link if outcome else None
    # Where every label has a curved estimate, comparing one with their sum has a smaller constant than a threshold.
    is_pooled = known is not None and bool(rule_of(known).nodes and decoder.functions[-1].terms)
    return _by_comparing_scores(question, analysis, known, with_thresholds=not is_pooled) or outcome


def _decoders(question: Question, analysis: Analysis) -> Iterator[Decoder]:
    columns = question.columns
    # A column that is never needed is better left out, but each one takes a linear program to recognise.
    # If there is one for each set of scores, the link is plainer with them all.
    is_small = columns.integers.size <= _SMALL and len(columns.vectors) != 2**question.psi.dim
    for essential_only in (True,) if is_small else (False, True):
        for variables in _families(analysis):
            decoder = _decoder(question, analysis, variables, columns.essential if essential_only else columns.distinct)
            if decoder is not None:
                yield decoder


def _by_comparing_scores(
    question: Question, analysis: Analysis, known: Link | None, with_thresholds: bool
) -> Outcome | None:
    """A link that needs no estimates, if it is shorter to state than the known one."""
    seconds = seconds_left() / 2  # the rest is kept for the known link
    with suppress(UndecidedError), budget(seconds if seconds < math.inf else None):
        for link in plain_links(question, analysis, with_thresholds):
            is_plainer = known is None or isinstance(rule_of(link), CountRule) or len(str(link)) <= len(str(known))
            if is_plainer and (outcome := decide_link(question, analysis, link)) is not None:
                return _by_rank(outcome)
    return None


def _families(analysis: Analysis) -> list[list[int]]:
    """Sets of variables whose estimates can be combined, the largest first."""
    families: list[list[int]] = []
    for j, estimate in polled(sorted(analysis.estimates.items())):
        for family in families:
            first = analysis.estimates[family[0]]
            one_softmax = first.weights is estimate.weights
            if one_softmax or (first.is_normalised and estimate.is_normalised and first.weights == estimate.weights):
                family.append(j)
                break
        else:
            families.append([j])
    return sorted(families, key=len, reverse=True)


def _decoder(question: Question, analysis: Analysis, variables: list[int], outcomes: Sequence[int]) -> Decoder | None:
    columns = question.columns
    codes = [analysis.estimates[j].code for j in variables]
    by_label = {y: (j, c) for j, code in zip(variables, codes, strict=True) if len(code) == 1 for y, c in code.items()}
    if len(by_label) == columns.n:  # each probability has its own estimate, so the costs are the loss itself
        functions = [Affine({j: 1 / c}) for _, (j, c) in sorted(by_label.items())]
        return Decoder(functions, columns.integers[list(outcomes)], columns.denominator, outcomes)

    functions = [Affine.variable(j) for j in variables]
    if not analysis.chart.is_share(variables[0]):  # a softmax's codes already sum to the weights
        functions.append(Affine(None, ONE))
        codes.append(analysis.estimates[variables[0]].weights)
    dense = [Affine(code).dense(columns.n) for code in codes]
    rows = coefficients(dense, [columns.vectors[t] for t in outcomes])
    if None in rows:
        rows = coefficients(dense, [columns.advantage(outcomes[0], t).dense(columns.n) for t in outcomes])
    if None in rows:
        return None
    entries, denominator = over_common_denominator([x for row in rows for x in row or ()])
    return Decoder(functions, np.array(entries, dtype=object).reshape(len(rows), -1), denominator, outcomes)


def _plain_link(question: Question, analysis: Analysis, decoder: Decoder) -> Outcome | None:
    """The surrogate's usual link or argmax, if it compares the expected losses; or thresholds on one score."""
    psi = question.psi
    count = question.loss.n_predictions
    candidates = [link_of(LinearRule(count, list(map(Affine.variable, range(count))), range(count)))]
    if psi.link is not None and isinstance(rule_of(psi.link), LinearRule):
        candidates.insert(0, psi.link)
    for link in candidates:
        outcomes = rule_of(link).outcomes
        if link.dim != psi.dim or sorted(outcomes) != list(range(count)):
            continue
        if count == 2 and (outcome := decide_link(question, analysis, link)) is not None:
            return _by_rank(outcome)
        comparer = Comparer(analysis, link, count)
        comparison = comparer.compare([score for _, score in comparer.link.largest])
        if comparison is not None and loss_scale(question, outcomes, comparison.rewards) is not None:
            return _by_rank(by_largest(question, analysis, link, comparison))
    for link in _thresholds(question, analysis, decoder):
        return _by_rank(decide_link(question, analysis, link))
    return None


def _by_rank(outcome: Outcome | None) -> Outcome | None:
    return outcome and replace(outcome, method="rank test")


def _thresholds(question: Question, analysis: Analysis, decoder: Decoder) -> Iterator[Link]:
    """For one estimate: the cheapest column changes at some levels of it. Yields a link if each has a closed form."""
    if len(decoder.functions) != 2 or len(decoder.outcomes) < 2:
        return
    j = min(decoder.functions[0].terms)
    if analysis.chart.is_share(j) or any(function.terms.keys() - {j} for function in decoder.functions):
        return
    rows = zip(decoder.outcomes, decoder.costs.tolist(), strict=True)
    lines = {t: Affine.combination(row, decoder.functions) for t, row in rows}
    builder, logits = logits_in_builder(question.form, analysis)
    order = [min(lines, key=lambda t: (lines[t].constant, lines[t].terms.get(j, ZERO)))]
    scores = [Affine()]
    while True:
        leads = {t: line - lines[order[-1]] for t, line in lines.items()}
        crossings = [(-f.constant / f.terms[j], f.terms[j], t) for t, f in leads.items() if f.terms.get(j, ZERO) < 0]
        if not crossings or min(crossings)[0] >= 1:
            break
        level, _, t = min(crossings)
        place = threshold(builder, analysis.estimates[j], level)
        if place is None:
            return
        order.append(t)
        scores.append(scores[-1] + logits[j] - place)
    if len(order) > 1:
        yield link_of(largest_rule(builder.dim, *builder.finish(scores), order))


def _expected_cost_link(question: Question, analysis: Analysis, decoder: Decoder) -> Outcome | None:
    form = question.form
    chart = analysis.chart
    builder, logits = logits_in_builder(form, analysis)
    building = Building(builder)

    def logit(j: int) -> Affine:
        return logits[j] if j < form.dim else Affine()

    @cache
    def normaliser(softmax: int) -> Affine:
        return builder.log_sum_exp([logit(j) for j in chart.softmaxes[softmax]])

    def estimate(j: int) -> Affine:
        variable = Built(building, logit(j))
        if j in chart.softmax_of:
            variable = building.exp(Built(building, logit(j) - normaliser(chart.softmax_of[j])))
        built: Built = term_value(analysis.estimates[j].term, variable, building)
        return built.affine

    values = {j: estimate(j) for function in polled(decoder.functions) for j in function.terms}
    nodes, estimates = builder.finish([function.substitute(values) for function in decoder.functions])
    # The kernel is to read the formulas as the functions that they were written from.
    written = Comparer(analysis, link_of(largest_rule(form.dim, nodes, estimates, [0] * len(estimates))), 1)
    comparison = written.compare([score for _, score in written.link.largest])
    if comparison is None or comparison.functions != decoder.functions:
        return None

    proof: Json = {"largest": comparison.json}
    rows: Following
    if len(decoder.outcomes) == len(question.columns.distinct):
        proof["scale"] = str(decoder.denominator)
        rows = decoder.negated_risks(question)
    else:
        containments = []
        for t in decoder.outcomes:
            gains = [question.columns.advantage(t, s) * decoder.denominator for s in decoder.outcomes]
            containment = confined(question, gains, t)
            if not isinstance(containment, Containment):
                return None
            containments.append(containment)
        proof["areas"] = [containment_json(containment, len(containments)) for containment in containments]
        rows = largest_pieces(question, decoder.outcomes, decoder.scores(), proof["areas"])
    shares = estimates_as_shares(
        chart, analysis.estimates, decoder.functions, Notation(form.dim, builder.nodes), logits
    )
    rule = ExpectedCostRule(form.dim, nodes, estimates, decoder.costs, decoder.outcomes, shares)
    link = link_of(rule if nodes else LinearRule(form.dim, rule.scores, rule.outcomes))
    return yes(question, "rank test", proof, link, analysis, rows)
