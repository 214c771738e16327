"""The route: ask the same question in other variables. Only a yes is carried back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import chain
from typing import NamedTuple

from calgeom._exact.affine import Affine
from calgeom._expression.builder import Builder
from calgeom._expression.form import Form, Unreadable
from calgeom._kernel import expression as kernel
from calgeom._kernel.calculus.terms import Term, product
from calgeom._kernel.charts.logits import check_logits
from calgeom._kernel.charts.probabilities import Probabilities
from calgeom._kernel.charts.shear import sheared
from calgeom._kernel.charts.units import Units
from calgeom._kernel.claim import Claim
from calgeom._kernel.errors import Invalid
from calgeom._kernel.improvement.charts import coordinate
from calgeom._kernel.link import Link as KernelLink
from calgeom._kernel.operations import EXP, LSE, NEGLOG, SQUARE, TOP
from calgeom._kernel.polling import polling
from calgeom._model.certificate import claim_json, form_json
from calgeom._model.curved_rules import largest_rule
from calgeom._model.link import Link, link_of, rule_of
from calgeom._model.outcome import Json, Outcome, Route
from calgeom._model.question import Question
from calgeom._model.rules import LargestRule
from calgeom._model.surrogate import surrogate_of
from calgeom._provers.common.from_kernel import form_of, link_from
from calgeom._provers.common.symbolic import from_symbolic, symbolic
from calgeom._provers.general.charts.expressions import expression
from calgeom._provers.general.charts.logits import NotAFunctionOfIt, Separated
from calgeom._provers.general.inequalities import Exhausted, Recorder, Unproved, Work
from calgeom._support.errors import InputError

MOST_SCORES = 40
_WORK_PER_NODE = 40


class Chart(NamedTuple):
    words: str
    form: Form
    link: KernelLink | None
    proof: Json
    logit: Form | None = None


def prove(routes: Sequence[Route], question: Question) -> Outcome | None:
    """The routes are for convex surrogates, and each declines what it does not take."""
    return _in_first(routes, question, lambda claim: chain(_charts(claim), _in_logits(claim, question.form)))


def prove_least_squares(route: Route, question: Question) -> Outcome | None:
    """For squares of the softmax alone. That chart gives a sharp bound, so it goes before the general provers."""

    def quadratic(claim: Claim) -> Iterator[Chart]:
        for chart in _convex_in_probabilities(claim, ["softmax"]):
            if chart.form.nodes and all(node.operation is SQUARE for node in chart.form.nodes):
                yield chart

    return _in_first([route], question, quadratic)


def _in_first(
    routes: Sequence[Route], question: Question, charts: Callable[[Claim], Iterable[Chart]]
) -> Outcome | None:
    if question.form.hidden or question.form.dim > MOST_SCORES:
        return None
    claim = Claim(claim_json(question))
    for chart in charts(claim):
        psi = surrogate_of(chart.form)
        link = None if chart.link is None else link_from(chart.link, chart.form.dim)
        inner = replace(question, psi=psi, link=link)
        for route in routes:
            with suppress(InputError):
                outcome = route(inner)
                if outcome is not None and outcome.link is not None:
                    return _carried_back(question, chart, outcome, outcome.link)
    return None


def _convex_in_probabilities(claim: Claim, names: Sequence[str]) -> Iterator[Chart]:
    has_exponentials = any(node.operation in (EXP, LSE) for node in claim.psi.nodes)
    for name in names if has_exponentials else ():
        found = None
        # In a chart that fits, the terms stay short. So one that takes much work is not worth finishing.
        work = Work(_WORK_PER_NODE * (claim.psi.size + claim.n))
        with polling(work.count), suppress(Exhausted, Invalid, KeyError, Unreadable, ArithmeticError):
            found = _in_probabilities(claim, name)
        if found is not None and found.form.is_convex:
            yield found


def _charts(claim: Claim) -> Iterator[Chart]:
    yield from _convex_in_probabilities(claim, ["softmax", "sigmoid"])
    if claim.link is not None:
        yield from _shears(claim.psi, claim.link)
    if len(claim.psi.constants) > 1 or (claim.link is not None and claim.link.nodes):
        found = None
        work = Work(_WORK_PER_NODE * (claim.psi.size + claim.n) * claim.psi.dim)
        with polling(work.count), suppress(Exhausted, Invalid, KeyError, Unreadable, ArithmeticError):
            found = _in_units(claim.psi, claim.link)
        if found is not None:
            yield found


def _in_probabilities(claim: Claim, name: str) -> Chart:
    dim = claim.psi.dim
    chart = Probabilities(claim.psi, name == "softmax")
    link = claim.link and chart.link(claim.link)
    builder = Builder(dim)
    variables = {coordinate(i): Affine.variable(i) for i in range(dim)}
    losses = [expression(builder, loss, variables) for loss in chart.losses(claim.psi, chart.scores)]
    nodes, outputs = builder.finish(losses)
    # A proper score is recognised when the arguments of its logarithms are among the rows.
    arguments = [arg for node in nodes if node.operation is NEGLOG for arg in node.args if arg.terms]
    rows = [*map(from_symbolic, chart.rows), *(arg for arg in arguments if chart.implies(symbolic(arg)))]
    form = Form(dim, nodes, tuple(outputs), tuple(dict.fromkeys(rows)))
    words = "the softmax of the scores" if chart.is_softmax else "the sigmoids of the scores"
    return Chart(words, form, link, {"kind": "probabilities", "chart": name, "surrogate": form_json(form)})


def _in_logits(claim: Claim, form: Form) -> Iterator[Chart]:
    separated = Separated(form)
    for features, is_logit in separated.features() if form.dim > 1 else ():
        recorder = Recorder()
        try:
            inner = separated.in_logits(features, is_logit)
            logit = separated.logit(features[0], is_logit)
            proof: Json = {"kind": "logits", "logit": form_json(logit), "surrogate": form_json(inner)}
            check_logits(
                claim, kernel.read_surrogate(proof["logit"]), kernel.read_surrogate(proof["surrogate"]), recorder
            )
        except (NotAFunctionOfIt, Invalid, Unproved, Unreadable, InputError, ArithmeticError):
            continue
        yield Chart("a function of each score", inner, claim.link, proof | {"bounds": recorder.proofs}, logit)
        return


def _in_units(psi: kernel.Surrogate, link: KernelLink | None) -> Chart | None:
    unchanged = Units([Fraction(1)] * psi.dim)
    if link is None:
        rows = unchanged.losses(replace(psi, outputs=[*psi.arguments, *psi.outputs]), unchanged.u)
    else:
        rows = [row for _, own in unchanged.regions(psi, link) for row in own]
    squares = [_squared_unit(rows, k) for k in range(psi.dim)]
    if set(squares) == {1}:
        return None
    chart = Units(squares)
    new_link = link and chart.link(psi, link)
    builder = Builder(psi.dim)
    variables = {coordinate(i): Affine.variable(i) for i in range(psi.dim)}
    nodes, outputs = builder.finish([expression(builder, loss, variables) for loss in chart.losses(psi, chart.u)])
    form = Form(psi.dim, nodes, tuple(outputs), ())
    proof = {"kind": "units", "squares": list(map(str, squares)), "surrogate": form_json(form)}
    return Chart("scores in units that cancel the square roots", form, new_link, proof)


def _squared_unit(rows: Sequence[Term], k: int) -> Fraction:
    """r, if some row has a rational multiple of √r for its coefficient of u_k. Otherwise 1."""
    for row in rows:
        for monomial in row.coefficients:
            if (coordinate(k), 1) in monomial:
                root = product(1, [(a, e) for a, e in monomial if a != coordinate(k)])
                if (square := (root * root).rational) not in (None, 1):
                    return Fraction(square)
    return Fraction(1)


def _shears(psi: kernel.Surrogate, link: KernelLink) -> Iterator[Chart]:
    for i, node in psi.varying_nodes.items():
        use = next((f for f in [*psi.arguments, *psi.outputs] if i in f), {})
        for k in [k for k in use if 0 <= k < psi.dim] if node.operation is TOP else ():
            try:
                new, new_link = sheared(psi, link, k, i, use[i] / use[k])
            except Invalid:
                continue
            proof = {"kind": "shear", "score": k, "node": i, "weight": str(use[i] / use[k])}
            yield Chart(f"u[{k}] measured from a maximum of the other scores", form_of(new), new_link, proof)


def _carried_back(question: Question, chart: Chart, outcome: Outcome, link: Link) -> Outcome | None:
    own_link = question.link or _composed(link, chart)
    if own_link is None:
        return None
    inner = outcome.proof_json()
    inner.pop("regret_constant", None)
    claimed = {"regret_bound": inner.pop("regret_bound", None)}
    reason = f"In terms of {chart.words}, the surrogate is simpler. {outcome.reason}"
    return Outcome(outcome.method, reason, chart.proof | claimed | {"proof": inner}, own_link, bound=outcome.bound)


def _composed(link: Link, chart: Chart) -> Link | None:
    """The link that applies this one to the chart's variables."""
    rule = rule_of(link).closed_form or rule_of(link)
    if not isinstance(rule, LargestRule):
        return None
    builder = Builder(rule.dim)
    values = builder.copy_nodes(Form(rule.dim, rule.nodes, (), ()), _variables(builder, chart))
    nodes, scores = builder.finish([score.substitute(values) for score in rule.scores])
    return link_of(largest_rule(rule.dim, nodes, scores, rule.outcomes))


def _variables(builder: Builder, chart: Chart) -> list[Affine]:
    """The scores' logits, or the scores in their new units, or their softmax, or their sigmoids."""
    u = [Affine.variable(i) for i in range(builder.dim)]
    if chart.logit is not None:
        return [chart.logit.outputs[0].substitute(builder.copy_nodes(chart.logit, [score])) for score in u]
    if chart.proof["kind"] == "units":
        factors = [builder.power(Affine(None, 1 / Fraction(r)), Fraction(1, 2)) for r in chart.proof["squares"]]
        return list(map(builder.product, factors, u))
    is_softmax = chart.proof["chart"] == "softmax"
    return [builder.exp(score - builder.log_sum_exp(u if is_softmax else [Affine(), score])) for score in u]
