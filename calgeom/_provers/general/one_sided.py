"""The route: cut each term off past its minimum. Only a yes is carried back.

Two terms of one score, such as Huber losses about 0 and 1, may have equal slopes far out. There the score estimates
nothing. Their one-sided forms have slopes of opposite signs everywhere.
"""

from dataclasses import replace
from fractions import Fraction
from functools import cache, lru_cache
from math import inf
from typing import Any

from calgeom._exact.affine import Affine
from calgeom._expression.builder import Builder
from calgeom._expression.form import Form, Unreadable
from calgeom._kernel.affine import CONSTANT
from calgeom._kernel.calculus.boxes import box
from calgeom._kernel.calculus.ranges import between
from calgeom._kernel.calculus.rewriting import derivative, substitute
from calgeom._kernel.calculus.terms import Term, as_term, positive, total
from calgeom._kernel.errors import Invalid
from calgeom._kernel.expression import read_surrogate
from calgeom._kernel.polling import polling
from calgeom._kernel.recovery.chart import LINE
from calgeom._kernel.reductions.one_sided import ONE_SIDED, require_cut_off, terms_of
from calgeom._model.certificate import form_json
from calgeom._model.outcome import Json, Outcome, Route
from calgeom._model.question import Question
from calgeom._model.surrogate import surrogate_of
from calgeom._provers.general.charts.expressions import expression
from calgeom._provers.general.recovery.evaluation import ball_value
from calgeom._support.budget import poll

_REACH = 512  # a minimum farther out than this is not looked for
_HALVINGS = 64
_DENOMINATOR = 10**6


def prove(route: Route, question: Question) -> Outcome | None:
    if question.form.hidden:
        return None
    try:
        with polling(poll):
            found = _one_sided(question.form)
    except (Invalid, Unreadable, ArithmeticError):
        return None
    if found is None:
        return None
    form, entry = found
    outcome = route(replace(question, psi=surrogate_of(form, question.psi.labels)))
    if outcome is None or not outcome.calibrated:
        return None
    return outcome.with_fields({ONE_SIDED: entry})


def _one_sided(form: Form) -> tuple[Form, Json] | None:
    """The new form, and the certificate's entry. None if no term is cut off."""
    losses = terms_of(read_surrogate(form_json(form)))
    intervals = [_interval(frozenset(loss[j] for loss in losses if j in loss)) for j in range(form.dim)]
    pairs = {(term, j) for loss in losses for j, term in loss.items() if j != CONSTANT}
    cut = {(term, j): _cut_off(term, *intervals[j]) for term, j in pairs}
    if all(new == term for (term, _), new in cut.items()):
        return None
    builder = Builder(form.dim)

    @cache
    def built(term: Term, j: int) -> Affine:
        poll()
        return expression(builder, cut[term, j], {LINE: Affine.variable(j)})

    sums = [Affine.sum([built(loss[j], j) for j in sorted(loss.keys() - {CONSTANT})]) for loss in losses]
    nodes, outputs = builder.finish(sums)
    inner = Form(form.dim, nodes, tuple(outputs), ())
    ends = [[None if abs(end) == inf else str(end) for end in interval] for interval in intervals]
    return inner, {"surrogate": form_json(inner), "intervals": ends}


@lru_cache(maxsize=256)
def _interval(terms: frozenset[Term]) -> tuple[Any, Any]:
    """The shortest beyond which none of the terms falls."""
    low, high = (_turning_point([derivative(term, LINE) for term in terms], sign) for sign in (-1, 1))
    return (low, high) if low < high else (-inf, inf)


def _turning_point(slopes: list[Term], sign: int) -> Any:
    """By bisection: how far the score must go that way before no term falls any more."""

    def falls(distance: Fraction) -> bool:
        return any(ball_value(slope * sign, distance * sign) < 0 for slope in slopes)

    near, far = Fraction(-_REACH), Fraction(_REACH)
    if falls(far):
        return sign * inf
    for _ in range(_HALVINGS):
        middle = (near + far) / 2
        near, far = (middle, far) if falls(middle) else (near, middle)
    return sign * far.limit_denominator(_DENOMINATOR)


@lru_cache(maxsize=256)
def _cut_off(term: Term, low: Any, high: Any) -> Term:
    """Constant beyond an end of the interval, if the term is level there. Raises `Invalid` if the checker objects."""
    new = term
    for sign, end in ((-1, low), (1, high)):
        if abs(end) < inf and not substitute(derivative(term, LINE), {LINE: as_term(end)}):
            new = _held_beyond(new, end, sign)
    require_cut_off(term, new, low, high)
    return new


def _held_beyond(term: Term, end: Fraction, sign: int) -> Term:
    before, beyond = (box({LINE: side}) for side in (between(-inf, end), between(end, inf))[::sign])
    held = as_term(end) - positive((as_term(end) - LINE.term) * sign) * sign
    summands = substitute(term, {}, before.positive_part).summands
    # A summand that is 0 beyond the end stays as it is, which keeps one kink from landing inside another.
    return total(substitute(x, {LINE: held}) if substitute(x, {}, beyond.positive_part) else x for x in summands)
