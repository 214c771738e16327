"""The proposition for a certificate. It depends on nothing else, so every way of asking gives the same text."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from calgeom._answers.answer import Answer, ask
from calgeom._answers.deciding import Limits
from calgeom._answers.propositions import proposition
from calgeom._answers.propositions.certified import Certified, read_affine, read_vector
from calgeom._answers.propositions.document import Proposition
from calgeom._expression.definition import Definition, Reading
from calgeom._kernel.errors import Invalid
from calgeom._model.distributions import distributions_in
from calgeom._model.link import Link, link_of, rule_of
from calgeom._model.loss import Loss
from calgeom._model.outcome import Json, Route
from calgeom._model.question import Question
from calgeom._model.rules import LinearRule, RegionRule
from calgeom._model.surrogate import Surrogate, definition
from calgeom._provers.general.improvement import route as improvement
from calgeom._provers.general.refutation.route import refute_by_moves
from calgeom._provers.polyhedral.route import decide
from calgeom._provers.polyhedral.sums.route import decide_by_terms
from calgeom._support.budget import budget
from calgeom._support.errors import InputError, UndecidedError

_LIMITS = Limits(None, 4000)  # steps alone, so that every run is the same
_MOVE_LIMITS = Limits(30, 1500)  # a step of that search can be slow, so time is a last resort
_FEW_LABELS = 3
_MOST_LABELS = 16
_PIECEWISE_LINEAR_YES = ("vertices", "containment", "link-constant", "link-reach", "best-link")
_CURVED = ("recovery", "recovery-limit", "recovery-point", "cuts", "limit", "tangents", "avoidance")


def explanation(document: Json) -> Proposition:
    """For a certificate that the checker accepts.

    Where its own proof would not read well, the verdict is proved again in another way. That proof is used if it can
    be written out in full. A small piecewise-linear yes is proved with a plain link and with symmetry, which its
    certificate may not have needed. A curved surrogate's verdict is proved by moves.
    """
    with budget():
        kind = document["proof"]["kind"]
        if kind in _PIECEWISE_LINEAR_YES:
            return _restated(document, _by_tilings) or proposition(document)
        if kind == "separation" or (kind == "avoidance" and _is_near_a_tie(document["proof"]["p"])):
            return _restated(document, _refuted_by_moves) or proposition(document)
        written = proposition(document)
        if written.is_complete or kind not in _CURVED:
            return written
        return _restated(document, _proved_by_moves if document["calibrated"] else _refuted_by_moves) or written


def _is_near_a_tie(p: list[str]) -> bool:
    """Such a distribution has long decimals. At the tie itself, what the surrogate treats fairly cancels."""
    return max(x.denominator for x in read_vector(p)) >= 1000


def _restated(document: Json, restate: Callable[[Question], list[Answer]]) -> Proposition | None:
    question = _question(document)
    for answer in restate(question) if question else ():
        with suppress(UndecidedError):
            certificate = answer.certificate()
            if restate is _proved_by_moves:  # the statement quotes the constant of the reader's own certificate
                bound = document.get("regret_bound")
                certificate |= {"regret_bound": bound and {key: bound[key] for key in ("constant", "exponent")}}
            if (written := proposition(certificate)).is_complete:
                return written
    return None


def _question(document: Json) -> Question | None:
    """The certificate's own, if it is small and its link has flat walls."""
    if len(document["loss"]) > _MOST_LABELS:
        return None
    c = Certified(document)
    link = c.link or {}
    if link.get("best") or link.get("nodes") or c.form.hidden or c.form.dim == 0:
        return None
    psi = Surrogate(Definition(Reading(c.form)), c.n, c.form.dim)
    on = None if c.areas is None else distributions_in(c.n, c.areas)
    return Question(psi, Loss(c.matrix, c.labels, c.predictions), _given_link(c), on)


def _refuted_by_moves(question: Question) -> list[Answer]:
    return _by_moves(question, refute_by_moves)


def _proved_by_moves(question: Question) -> list[Answer]:
    return _by_moves(question, partial(improvement.prove, is_thorough=False))


def _by_moves(question: Question, route: Route) -> list[Answer]:
    with suppress(InputError, UndecidedError, Invalid), budget(*_MOVE_LIMITS):
        if question.link is not None and (outcome := route(question)) is not None:
            return [Answer(question, replace(outcome, check_on_saving=True), _LIMITS)]
    return []


def _by_tilings(question: Question) -> list[Answer]:
    """The same yes by other proofs, the most useful first."""
    questions = [question]
    best = []
    try:
        if question.link is None:
            found = ask(question, _LIMITS)
            plain = found.linked.link
            if plain is not None and plain is not found.link:
                questions.insert(0, replace(question, link=plain))
            elif plain is not None and question.form.dim == 1:  # by its thresholds, and not as the best link
                questions.insert(0, replace(question, link=link_of(RegionRule(1, rule_of(plain).regions))))
            elif found.linked is not found:
                best.append(found.linked)
        answers = [*best, *(ask(replace(each, method="symmetry"), _LIMITS) for each in questions)]
        if question.loss.n_labels > _FEW_LABELS and question.on is None:
            answers.insert(0, _by_terms(questions[0]))
    except InputError:
        return []
    return [answer for answer in answers if answer.calibrated]


def _by_terms(question: Question) -> Answer:
    """A sum of independent terms is shortest to prove one term at a time."""
    outcome = None
    with suppress(UndecidedError), budget(*_LIMITS):
        outcome = decide_by_terms(decide, question, definition(question.psi).epigraph)
    return Answer(question, outcome, _LIMITS)


def _given_link(c: Certified) -> Link | None:
    if c.link is None:
        return None
    if largest := c.link.get("largest"):
        return link_of(
            LinearRule(c.form.dim, [read_affine(score) for _, score in largest], [int(t) for t, _ in largest])
        )
    otherwise = None if c.link["otherwise"] is None else int(c.link["otherwise"])
    return link_of(RegionRule(c.form.dim, c.regions, otherwise))
