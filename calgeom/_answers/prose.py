"""A verdict in a few lines of plain text, in the user's names. Nothing here starts a search."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from calgeom._answers.answer import Answer
from calgeom._answers.exact_constants import CONSTANTS
from calgeom._answers.rounding import rounding_warning
from calgeom._exact.numbers import Vector, rational
from calgeom._model.bound import bound_text
from calgeom._model.curved_witness import CurvedWitness
from calgeom._model.link import rule_of
from calgeom._model.names import numbered
from calgeom._model.outcome import Outcome
from calgeom._model.question import Question
from calgeom._model.surrogate import definition
from calgeom._model.witness import Witness
from calgeom._support.text import list_text, number_text, vector_text

_LINK_LINES = 12  # a longer formula is not printed with the verdict
_LINK_CHARACTERS = 900


class Pointers(NamedTuple):
    """Where the reader can find more. That differs between Python and the command line."""

    long_link: str = "A link that works is in .link: print it to see its formula."
    other_link: str = "Another link is calibrated: use .suggested_link."
    unknown_link: str = "Another link may work: .suggested_link looks for one."
    unsought_link: str = ""
    sharper_bound: str = "Using .regret_bound looks for a sharper one."


PYTHON = Pointers(unsought_link="The link is in .link, and its bound in .regret_bound.")


def distribution_text(p: Vector, labels: Sequence[str]) -> str:
    """Each label with its probability. Among many labels, the commonest probability is given once."""
    if len(p) <= 6 and tuple(labels) == numbered(len(p)):
        return vector_text(p)
    if 1 in p and tuple(labels) == numbered(len(p)):
        return f"(all on label {p.index(1)})"
    pairs = list(zip(labels, p, strict=True))
    common = max(sorted(p), key=p.count)
    if len(p) <= 4 or p.count(common) < 3:
        return vector_text(f"{label}: {number_text(x)}" for label, x in pairs)
    listed = [f"{label}: {number_text(x)}" for label, x in pairs if x != common]
    rest = "every other label" if listed else "every label"
    return vector_text([*listed, f"{rest}: {number_text(common)}"])


def needs_text(question: Question, p: Vector) -> str:
    return list_text([f'"{question.loss.predictions[t]}"' for t in question.columns.optimal(p)], "or")


def undecided_notes(question: Question) -> list[str]:
    """Why the work stopped, and then what each route had to say."""
    notes = dict(question.attempt.notes)
    sentences = [notes.pop("stopped")] if "stopped" in notes else []
    sentences += notes.values()
    return list(dict.fromkeys(sentences)) or ["None of calgeom's methods of proof applies to it."]


def verdict_text(answer: Answer, pointers: Pointers = PYTHON, found: Answer | None = None) -> str:
    """`found` is the yes for some link, if the caller has had it worked out and wants its link shown."""
    question = answer.question
    outcome = answer.outcome
    lines = [_headline(question, answer.calibrated)]
    if outcome is None:
        lines += undecided_notes(question)
    elif outcome.witness is not None:
        lines += _witness_lines(question, outcome.witness)
    else:
        lines.append(outcome.reason)
        if question.link is not None:
            lines += _bound_lines(answer, outcome, pointers)
        elif not question.psi.is_piecewise_linear:  # a piecewise-linear one's link and constant take further checks
            found = answer
        elif found is None and pointers.unsought_link:
            lines.append(pointers.unsought_link)
    if found is not None:
        lines += _found_link_lines(answer, found, pointers)
    elif answer.calibrated is False and question.link is not None:
        lines.append(_other_link_line(answer.any_link, pointers))
    if outcome is not None:
        lines.append(f"Proved in {'interval' if 'interval' in outcome.method else 'exact'} arithmetic.")
        if CONSTANTS in question.attempt.notes:
            lines.append(question.attempt.notes[CONSTANTS])
        if warning := rounding_warning(question, outcome):
            lines.insert(0, warning)
    return "\n".join([*lines, *note_lines(question)])


def note_lines(question: Question) -> list[str]:
    """What reading the surrogate and the link assumed."""
    lines = [f"Note: {note.text}" for note in definition(question.psi).notes]
    if question.link is not None:
        lines += [f"Note on the link: {note.text}" for note in rule_of(question.link).notes]
    return lines


def _headline(question: Question, calibrated: bool | None) -> str:
    subject = question.psi.name or "the surrogate"
    if question.link is not None:
        subject += " with this link"
    target = "this loss" if question.on is None else f"this loss where {question.on}"
    if calibrated is None:
        return f"Undecided: {subject} was neither proved nor refuted for {target}."
    if question.link is None:
        target += ", with a suitable link" if calibrated else ", whatever the link"
    return f"Calibrated: {subject} fits {target}." if calibrated else f"Not calibrated: {subject} fails for {target}."


def _bound_lines(answer: Answer, outcome: Outcome, pointers: Pointers) -> list[str]:
    if outcome.regret_constant is not None:
        constant = number_text(outcome.regret_constant)
        lines = [f"Target regret <= {constant} * surrogate regret, and no smaller constant works."]
        if outcome.extremal is not None:
            p = distribution_text(outcome.extremal.p, answer.question.loss.labels)
            lines.append(f"The bound is tight at u = {vector_text(outcome.extremal.u)} and p = {p}.")
        return lines
    if answer.question.psi.is_piecewise_linear:  # the reason says why there is no constant
        return []
    return [_bound_line(answer, pointers)]


def _bound_line(answer: Answer, pointers: Pointers) -> str:
    return bound_text(answer.known_bound, pointers.sharper_bound if answer.is_unsharpened else "")


def _found_link_lines(answer: Answer, found: Answer, pointers: Pointers) -> list[str]:
    link = found.linked.link
    assert link is not None
    formula = rule_of(link).text(answer.question.loss.predictions).splitlines()
    if len(formula) > _LINK_LINES or sum(map(len, formula)) > _LINK_CHARACTERS:
        lines = [pointers.long_link]
    else:
        lines = ["A link that works:" if answer is found else "Another link is calibrated:"]
        lines += [f"  {line}" for line in formula]
    lines.append(_bound_line(found, pointers))
    plainer = found.plainer
    if plainer is not None and plainer.link is not None and plainer is not found.linked:
        plain = rule_of(plainer.link).text(answer.question.loss.predictions).splitlines()
        if sum(map(len, plain)) < sum(map(len, formula)) / 2 and not isinstance(plainer.bound, str):
            lines += [f"A plainer link works too, with {plainer.bound}:", *(f"  {line}" for line in plain)]
    return lines


def _other_link_line(any_link: Answer | None, pointers: Pointers) -> str:
    if any_link is None or any_link.calibrated is None:
        return pointers.unknown_link
    return pointers.other_link if any_link.calibrated else "No other link works either."


def _witness_lines(question: Question, witness: Witness) -> list[str]:
    loss = question.loss
    if not isinstance(witness, CurvedWitness):
        witness = CurvedWitness(witness.u, witness.distributions, witness.prediction)
    if not witness.exact and witness.ray is None and not question.form.is_convex:  # u is only where a search ended
        return _separation_lines(question, witness)
    lines = [f"{_minimiser_text(witness)} the surrogate risk under {_distributions_text(witness)}:"]
    for p in witness.distributions:
        lines.append(f"  {distribution_text(p, loss.labels)}, where the loss needs {needs_text(question, p)}")
    return [*lines, _contradiction_text(question, witness)]


def _separation_lines(question: Question, witness: CurvedWitness) -> list[str]:
    loss = question.loss
    u = vector_text(f"{float(x):.4g}" for x in witness.u)
    opening = f"The least surrogate risk that was found is near u = {u},"
    if witness.prediction is None:
        opening = "The same scores minimise the surrogate risk, if only in the limit,"
    lines = [f"{opening} under {_distributions_text(witness)}:"]
    for p in witness.distributions:
        lines.append(f"  {distribution_text(p, loss.labels)}, where the loss needs {needs_text(question, p)}")
    if witness.prediction is None:
        them = "both" if len(witness.distributions) == 2 else "them all"
        return [*lines, f"No prediction is right for {them}, so no link can be right at those scores."]
    return [
        *lines,
        _contradiction_text(question, witness),
        "It is proved that the risk approaches its least value only at scores where the link can be wrong.",
    ]


def _minimiser_text(witness: CurvedWitness) -> str:
    u = vector_text(witness.u)
    if not witness.exact:
        u = vector_text(f"{float(x):.4g}" for x in witness.u)
    if witness.ray is not None:
        return f"The ray from u = {u} in the direction {vector_text(witness.ray)} minimises, in the limit,"
    if witness.exact or witness.radius:
        return f"The score vector u = {vector_text(witness.u)} minimises"
    return f"Scores near u = {u} minimise"


def _distributions_text(witness: CurvedWitness) -> str:
    count = len(witness.distributions)
    if witness.radius:
        return f"{'a distribution' if count == 1 else 'distributions'} within {witness.radius:.1e} of"
    return {1: "this distribution", 2: "both of these distributions"}.get(count, "each of these distributions")


def _contradiction_text(question: Question, witness: CurvedWitness) -> str:
    loss = question.loss
    first = witness.distributions[0]
    if witness.toward is not None:
        best = min(question.columns.optimal(first), key=question.columns.risks(witness.toward).__getitem__)
        return (
            f"Move the first slightly toward {distribution_text(witness.toward, loss.labels)}, and its minimisers, "
            f'which come arbitrarily near u, need "{loss.predictions[best]}". That is wrong for the second.'
        )
    if witness.prediction is None or question.link is None:
        them = "both" if len(witness.distributions) == 2 else "them all"
        place = "at u" if witness.ray is None else "along the ray"
        return f"No prediction is right for {them}, so no link can be right {place}."
    u = tuple(x if isinstance(x, Fraction) else rational(x) for x in witness.u)  # which may be too long for input
    called = rule_of(question.link).predict(u) == witness.prediction
    if witness.ray is None and (witness.exact or witness.radius):
        where = "at u" if called else "arbitrarily near u, or on a tie at u"
    else:
        where = "there" if called else "on a tie there"
    regret = number_text(question.columns.regrets(first)[witness.prediction])
    return f'But the link predicts "{loss.predictions[witness.prediction]}" {where}, which has regret {regret}.'
