"""A piecewise-linear question with irrational constants, reduced to one that has rational numbers alone.

The theorems are in `_kernel/constants/`. Here are the searches for a change of variables, and for a box.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

from calgeom._exact.affine import Affine
from calgeom._exact.linalg import coefficients
from calgeom._exact.numbers import ONE
from calgeom._expression.builder import Builder
from calgeom._expression.form import PRODUCT, TOP, Form
from calgeom._kernel.claim import Claim
from calgeom._kernel.constants.absorbed import absorbed
from calgeom._kernel.constants.lifted import distinct_constants, lifted, with_link_nodes
from calgeom._kernel.errors import Invalid
from calgeom._kernel.polling import polling
from calgeom._model.certificate import affine_json, claim_json, nodes_json
from calgeom._model.distributions import distributions_in
from calgeom._model.loss import Loss
from calgeom._model.outcome import Json, Outcome
from calgeom._model.question import Question
from calgeom._model.surrogate import surrogate_of
from calgeom._provers.common.from_kernel import form_of, link_from
from calgeom._support.budget import poll

_MOST_MARGINS = 3  # that are tried as the unit of the scores
_MOST_LIFTED = 8
_GRID = 10**6  # the box has its corners at multiples of the inverse


class Reduction(NamedTuple):
    """A rational question, and the fields of the proof that carries its answer back."""

    question: Question
    fields: Json
    kinds: dict[bool, str]
    """The rule, for each verdict that can be carried back."""

    def proof(self, outcome: Outcome) -> Callable[[], Json]:
        def write() -> Json:
            inner = outcome.proof_json()
            constant = inner.pop("regret_constant", None)
            return {"kind": self.kinds[outcome.calibrated], **self.fields, "inner_constant": constant, "proof": inner}

        return write


def absorbing(question: Question) -> Reduction | None:
    """By a scale or a shift of the scores, if one is found that leaves no irrational number."""
    claim = Claim(claim_json(question))
    for fields in _changes(form_of(with_link_nodes(claim)), question.form):
        with polling(poll), suppress(Invalid):
            psi, link = absorbed(claim, fields)
            inner = _question_of(question, claim.with_parts(psi=psi, link=link))
            return Reduction(inner, fields, {True: "absorbed-yes", False: "absorbed-no"})
    return None


def lifting(question: Question) -> Reduction | None:
    """With the constants as further scores, if they are few, and are only added."""
    claim = Claim(claim_json(question))
    program = with_link_nodes(claim)
    values = form_of(program).curvatures.constants
    corners = [math.floor(Fraction(values[places[0]]) * _GRID) for places in distinct_constants(program)]
    fields = {"box": [[str(Fraction(corner, _GRID)), str(Fraction(corner + 1, _GRID))] for corner in corners]}
    if len(corners) <= _MOST_LIFTED:
        with polling(poll), suppress(Invalid):
            return Reduction(_question_of(question, lifted(claim, fields)), fields, {True: "lifted"})
    return None


def _question_of(question: Question, claim: Claim) -> Question:
    visible = claim.psi.dim - claim.psi.hidden
    psi = surrogate_of(form_of(claim.psi))
    link = None if claim.link is None else link_from(claim.link, visible)
    if claim.n == question.loss.n_labels:
        return Question(psi, question.loss, link, question.on)
    return Question(psi, Loss(claim.matrix), link, question.on and distributions_in(claim.n, question.areas))


def _changes(program: Form, form: Form) -> Iterator[Json]:
    """Scales with no shift, and then a shift with no scale. `program` has the nodes of `form` and then the link's."""
    builder = Builder(0)
    # Only the constants are of use, so the other coordinates may have any value.
    values = [Affine()] * program.size
    for i in program.curvatures.constants:
        node = program.nodes[i - program.dim]
        values[i] = builder.apply(node.operation, [arg.substitute(values) for arg in node.args], node.parameter)

    def change(scales: Sequence[Affine], shifts: Sequence[Affine]) -> Json:
        nodes, results = builder.finish([*scales, *shifts])
        rows = list(map(affine_json, results))
        return {"nodes": nodes_json(nodes), "scales": rows[: form.dim], "shifts": rows[form.dim :]}

    def size(constant: Affine) -> Affine:
        return constant.substitute(values) * (1 if program.curvatures.value(constant) > 0 else -1)

    one = Affine(None, ONE)
    inverses = [builder.reciprocal(size(slope)) for slope in _slopes(program)]
    for unit in [one, *map(size, islice(_margins(form), _MOST_MARGINS))]:
        yield change([builder.product(unit, inverse) for inverse in inverses], [Affine()] * form.dim)
    shifts = _shifts(form)
    if shifts is not None:
        yield change([one] * form.dim, [shift.substitute(values) for shift in shifts])


def _slopes(program: Form) -> list[Affine]:
    """For each score, the first constant that multiplies it, or else 1."""
    slopes: dict[int, Affine] = {}
    for node in program.nodes:
        if node.op == PRODUCT and program.curvatures.is_constant(node.args[0]):
            slopes = dict.fromkeys(node.args[1].terms, node.args[0]) | slopes
    return [slopes.get(k, Affine(None, ONE)) for k in range(program.dim)]


def _margins(form: Form) -> Iterator[Affine]:
    """The irrational constants that are added inside a maximum, up to rational multiples."""
    constants = form.curvatures.constants
    rows = [arg for node in form.nodes if node.op == TOP for arg in node.args]
    offsets = [Affine({i: c for i, c in row.terms.items() if i in constants}, row.constant) for row in rows]
    yield from dict.fromkeys(offset.unit() for offset in offsets if offset.terms)


def _shifts(form: Form) -> list[Affine] | None:
    """A shift of each score, under which the arguments of each maximum have the same irrational part.

    Each maximum then moves too, so every coordinate has an unknown shift. They solve linear equations.
    """
    constants = list(form.curvatures.constants)
    varying = [i for i in range(form.size) if i not in form.curvatures.constants]
    equations = list(form.domain)
    for i in varying[form.dim :]:
        node = form.nodes[i - form.dim]
        if node.op != TOP:
            return None
        equations += [arg * node.parameter - Affine.variable(i) for arg in node.args]
    if not equations:
        return None
    columns = [[row.terms.get(i, 0) for row in equations] for i in varying]
    solutions = coefficients(columns, [[-row.terms.get(i, 0) for row in equations] for i in constants])
    found = [solution for solution in solutions if solution is not None]
    if len(found) < len(solutions):
        return None
    return [Affine.combination([x[k] for x in found], list(map(Affine.variable, constants))) for k in range(form.dim)]
