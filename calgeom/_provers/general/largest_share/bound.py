"""Whether a question has the form that the kernel's bound for the largest share needs, and if so, its constant."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import partial

import numpy as np

from calgeom._kernel.affine import CONSTANT, minus
from calgeom._kernel.errors import Invalid
from calgeom._kernel.expression import read_surrogate
from calgeom._kernel.largest_share.bound import (
    FIELD,
    Risk,
    parts_by_share,
    read_risk,
    require_largest_share,
    require_shape,
)
from calgeom._kernel.largest_share.moves import square_at_ties
from calgeom._kernel.link import Link as KernelLink
from calgeom._kernel.link import read_link
from calgeom._kernel.polling import polling
from calgeom._kernel.recovery.chart import Chart
from calgeom._model.bound import RegretBound
from calgeom._model.certificate import Json, form_json, link_json
from calgeom._model.link import Link, rule_of
from calgeom._model.question import Question
from calgeom._model.regret_ratio import Worst
from calgeom._model.rules import LargestRule
from calgeom._provers.bounds.regret import Constant, regret_bound
from calgeom._provers.bounds.rounding import NoBound
from calgeom._provers.common.symbolic import from_symbolic
from calgeom._provers.general.inequalities import Recorder, Unproved
from calgeom._provers.general.largest_share.moves import moves_from_ties
from calgeom._provers.general.recovery.charts import proposals
from calgeom._provers.general.recovery.evaluation import ball_value
from calgeom._provers.general.recovery.given import loss_scale
from calgeom._provers.general.unconstrained import only_pins_shift, without_domain
from calgeom._support.budget import poll


def largest_share_bound(question: Question, link: Link) -> RegretBound | str:
    free = without_domain(question) if only_pins_shift(question) else question
    return regret_bound(question, link, partial(_constant, free, link))


def _constant(question: Question, link: Link) -> Constant:
    with polling(poll):
        for risk, entry in _readings(question, link):
            scale = loss_scale(question, rule_of(link).outcomes, list(map(from_symbolic, risk.codes)))
            recorders = {"f": Recorder(), "g": Recorder()}
            with suppress(Invalid, Unproved, ArithmeticError):
                if scale is not None:
                    require_shape(risk.shape, *recorders.values())
                    cells = moves_from_ties(risk.shape, len(risk.codes), float(risk.second_weight))
                    entry |= {name: {"signs": recorder.proofs} for name, recorder in recorders.items()}
                    square = square_at_ties(risk.shape, len(risk.codes), cells, risk.second_weight) / scale**2
                    proof = {FIELD: entry | {"scale": str(scale), "cells": cells}}
                    return Constant(Fraction(square), proof, [_at_a_vertex(question, link, square)])
    raise NoBound("the losses are not shown to be convex functions of single softmax values")


def _at_a_vertex(question: Question, link: Link, square: Fraction) -> Worst:
    """The costliest mistake, from equal scores. Where the losses level off, no minimiser leads the search there."""
    outcomes = rule_of(link).outcomes
    t = max(outcomes, key=lambda t: max(question.columns.shifted[t]))
    costs = question.columns.shifted[t]
    return Worst(square, np.eye(len(costs))[costs.index(max(costs))], t, {}, np.zeros(question.form.dim))


def _readings(question: Question, link: Link) -> Iterator[tuple[Risk, Json]]:
    """For a chart in which the link takes the largest share: the risk with a common g, and without."""
    rule = rule_of(link)
    if question.form.domain or not isinstance(rule, LargestRule) or rule.mean is not None or len(rule.outcomes) < 2:
        return
    for coordinates in proposals(question.form):
        if not any(len(own.logits) + own.has_zero == len(rule.outcomes) for own in coordinates.softmaxes):
            continue
        psi = read_surrogate(form_json(question.form))
        read = read_link(link_json(link), psi, question.loss.n_predictions)
        try:
            chart = Chart(psi, coordinates.json(), read.nodes)
            shares, rate = _compared_shares(chart, read)
            entry: Json = {"chart": coordinates.json(), "shares": shares, "rate": str(rate)}
            if len(shares) == 2:  # a label goes with the share of its best prediction
                second = rule.outcomes[shares.index(chart.softmaxes[chart.softmax_of[shares[0]]][1])]
                entry["second"] = [y for y, regret in enumerate(question.columns.shifted[second]) if not regret]
            parts = parts_by_share(psi, chart, shares, entry)
        except (Invalid, ArithmeticError, LookupError, ValueError):
            continue
        first = question.columns.shifted[rule.outcomes[0]]
        own = first.index(min(first))
        for labels in ({"own": own, "other": first.index(max(first))}, {"own": own}):
            with suppress(Invalid, KeyError):
                yield read_risk(parts, psi.n, shares, labels), entry | labels


def _compared_shares(chart: Chart, link: KernelLink) -> tuple[list[int], Fraction]:
    """The share of each choice, and the rate. Raises `Invalid` or `ValueError` unless the link takes the largest."""
    first, *others = (score for _, score in link.largest)
    leads = [chart.by_variable(chart.parts(minus(score, first))) for score in others]
    (common,) = set.intersection(*map(set, leads)) - {CONSTANT}
    rate = 1 / abs(Fraction(max(leads[0][common].coefficients.values())))
    if len(leads) > 1:
        shares = [common, *(max(lead.keys() - {common}) for lead in leads)]
    else:  # the lead is a multiple of the logit of the first share
        shares = chart.softmaxes[chart.softmax_of[common]]
        shares = shares if ball_value(leads[0][common], Fraction(3, 4)) < 0 else shares[::-1]
    require_largest_share(chart, link, shares, rate)
    return shares, rate
