"""One member of a family as an ordinary question, which suggests proofs for the members around it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import combinations
from math import inf

from calgeom._exact.affine import Affine as Row
from calgeom._expression.builder import Builder
from calgeom._expression.form import Form, Unreadable
from calgeom._kernel import expression
from calgeom._kernel.affine import UNIT, Affine, minus, times
from calgeom._kernel.errors import Invalid
from calgeom._kernel.families.family import MAX_COLUMNS, Cell, Family, Span
from calgeom._kernel.families.graphs import with_values
from calgeom._kernel.families.one_size import OneSize
from calgeom._kernel.families.statement import require_same_losses
from calgeom._kernel.link import read_link
from calgeom._kernel.numbers import Json
from calgeom._kernel.writing import function_json
from calgeom._model.certificate import form_json
from calgeom._model.link import Link
from calgeom._model.loss import Loss
from calgeom._model.question import Question
from calgeom._model.surrogate import surrogate_of
from calgeom._provers.common.domain_cover import link_cover
from calgeom._provers.common.from_kernel import form_of, link_from
from calgeom._provers.common.link_cover import cover_json, empty_pieces_json


def inside(span: Span, share: Fraction = Fraction(3, 7)) -> Fraction:
    """The point that is this share of the way along. The default avoids simple values, where ties are likeliest."""
    low, high = span
    if low == -inf and high == inf:
        return 1 / (1 - share) - 1 / share
    if low == -inf or high == inf:
        return low + share / (1 - share) if high == inf else high - (1 - share) / share
    return low + (high - low) * share


def member_cell(cell: Cell, values: Sequence[Fraction] | None = None) -> Cell:
    values = [inside(span) for span in cell.spans] if values is None else values
    return replace(cell, last=cell.first, spans=tuple(Span(x, x) for x in values))


def member_question(family: Family, member: Cell) -> Question:
    """Its expression is node for node the kernel's, so a proof about the one is a proof about the other."""
    values = [span.low for span in member.spans]
    psi = with_values(family.surrogate(member.first), values)
    loss = Loss(family.member_loss(member.first, values))
    return Question(surrogate_of(form_of(psi)), loss, member_link(family, psi.dim))


def respelled(question: Question) -> Question | None:
    """With its expression rewritten as `check` would read it, if the kernel sees that to be the same curved one."""
    form = question.form
    if form.is_piecewise_linear:
        return None
    builder = Builder(form.dim)
    try:
        values = builder.copy_nodes(form, list(map(Row.variable, range(form.dim))))
        nodes, outputs = builder.finish([loss.substitute(values) for loss in form.outputs])
        new = Form(form.dim, nodes, tuple(outputs), ())
        require_same_losses(*(expression.read_surrogate(form_json(each)) for each in (form, new)))
    except (Invalid, Unreadable, ArithmeticError):
        return None
    return replace(question, psi=surrogate_of(new))


def member_link(family: Family, dim: int) -> Link:
    link = read_link(family.link_json(dim), expression.Surrogate(dim, [], [], []), MAX_COLUMNS + 1)
    return link_from(link, dim)


def cover_proof(question: Question) -> Json:
    assert question.link is not None
    cover = link_cover(question.link, question.form)
    return {"cover": cover_json(cover), "empty": empty_pieces_json(cover)}


def distributions(size: OneSize, member: OneSize, hints: Sequence[Sequence[Fraction]]) -> Iterator[list[Json]]:
    """Where a family is likeliest to fail: at single labels, at ties between two, and where one member does."""
    n = size.n
    rows = size.family.loss_rows(n)
    found: list[dict[int, Affine]] = [{y: UNIT} for y in range(n)]
    for s, t in combinations(range(len(size.columns)), 2):
        gaps = [minus(row[s], row[t]) for row in rows]
        signs = [member.is_positive(gap) - member.is_positive(-gap) for gap in member.values(gaps)]
        pairs = [(a, b) for a in range(n) for b in range(n) if signs[a] > 0 > signs[b]]
        found += [{a: times(-1, gaps[b]), b: gaps[a]} for a, b in pairs]
    found += [{y: times(w, UNIT) for y, w in enumerate(p)} for p in [*hints, [Fraction(1)] * n]]
    written = [[function_json(p.get(y, {})) for y in range(n)] for p in found]
    return iter({str(p): p for p in written}.values())
