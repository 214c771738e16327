"""The whole source of an exported module. Users' names appear in it only inside string literals."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from calgeom._exact.affine import Affine
from calgeom._expression.domain import inequalities
from calgeom._expression.export.dialects import NUMPY, Dialect
from calgeom._expression.export.domain import corrections, equations
from calgeom._expression.export.inner_minimum import (
    has_inner_search,
    has_inner_solver,
    inner_constraints,
    inner_minimum,
)
from calgeom._expression.export.interior_point import solver_source
from calgeom._expression.export.links import LinkSource
from calgeom._expression.export.overflow import without_cancelling_exponentials
from calgeom._expression.export.programs import Program
from calgeom._expression.export.scaling import with_scales_cancelled
from calgeom._expression.export.tables import Tables
from calgeom._expression.export.text import ATOM
from calgeom._expression.form import Form
from calgeom._expression.printing.formulas import inequality_texts
from calgeom._support.errors import InputError
from calgeom._support.text import count_text

_SHOWN_CONSTRAINTS = 12
_NAMED_COLUMNS = """\
if hasattr(u, "iloc") and list(u.axes[-1]) != list(range(u.shape[-1])):
    raise ValueError("Scores go by position, not by name. Put them in the surrogate's order, and pass .to_numpy().")"""


class FromSource:
    """``loss(y, u)``, from exported source."""

    def __init__(self, source: str) -> None:
        self.source = source
        namespace: dict[str, Any] = {}  # with a __name__, torch.compile would import that module
        exec(compile(source, "<exported loss>", "exec"), namespace)
        self.function = namespace["loss"]

    def __getstate__(self) -> dict[str, Any]:
        return {"source": self.source}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(FromSource(state["source"])))


def module_source(form: Form, link: LinkSource | None, names: Mapping[str, Sequence[str]], dialect: Dialect) -> str:
    """`names` are lists of strings that the module defines, such as its LABELS."""
    form = without_cancelling_exponentials(with_scales_cancelled(form))
    tables = Tables(dialect)
    try:
        functions = [_scores(form, tables), *_losses(form, tables), _link(form, link, tables)]
        if form.domain:
            functions.append(_domain(form, dialect))
    except OverflowError:
        raise InputError("A constant of this surrogate is too large for a float. Rescale it.") from None
    if tables.needs_solver:
        functions.append(solver_source(dialect))
    constants = [f"{constant} = {list(values)!a}" for constant, values in names.items()]
    head = "\n".join(
        [f'"""{_description(form)}"""', "", f"import {dialect.library}", "", *constants, *tables.definitions]
    )
    return "\n\n\n".join([head, *functions, *_declarations(form)]) + "\n"


def needs_hidden_scores(form: Form) -> bool:
    """Whether the model must output the variables of an inner minimum, since the module cannot find them."""
    return form.hidden > 0 and not has_inner_search(form) and not has_inner_solver(form)


def unenforced(form: Form) -> list[Affine]:
    """The constraints that are left to the model."""
    inner = [] if needs_hidden_scores(form) else inner_constraints(form)
    return [row for row in inequalities(form) if row not in inner]


def _description(form: Form) -> str:
    paragraphs = ["A surrogate loss and its link, written by calgeom. The last axis of u holds the scores."]
    if needs_hidden_scores(form):
        paragraphs.append(
            f"The loss has an inner minimum over {form.hidden} more variables, which follow the scores in u. Let the "
            "model output them too: training then minimises over them, and the link ignores them."
        )
    if equations(form):
        paragraphs.append("Both functions first project the scores onto the equations of the surrogate's domain.")
    if unmet := unenforced(form):
        shown = "; ".join(inequality_texts(form, unmet[:_SHOWN_CONSTRAINTS]))
        more = f"; and {len(unmet) - _SHOWN_CONSTRAINTS} more" if len(unmet) > _SHOWN_CONSTRAINTS else ""
        paragraphs.append(
            f"Nothing here enforces the following, so the model must: {shown}{more}. A verdict holds only there."
        )
    return "\n\n".join(textwrap.fill(text, 116) for text in paragraphs) + "\n" * (len(paragraphs) > 1)


def _declarations(form: Form) -> list[str]:
    lines = []
    if form.domain:
        lines.append("loss.score_domain = domain")
    if form.hidden:
        lines.append(f"loss.minimum_of = ({'loss' if needs_hidden_scores(form) else 'joint_loss'}, {form.hidden})")
    return ["\n".join(["# Surrogate.from_callable reads these along with the loss.", *lines])] if lines else []


def _function(signature: str, doc: str, statements: Sequence[str]) -> str:
    body = "\n".join([f'"""{doc}"""', *statements])
    return f"def {signature}:\n{textwrap.indent(body, '    ')}"


def _scores(form: Form, tables: Tables) -> str:
    dim = form.dim if needs_hidden_scores(form) else form.dim - form.hidden
    lines = [tables.dialect.scores] if dim == 1 else [_NAMED_COLUMNS, tables.dialect.scores]
    if dim == 1:
        lines += ["if u.ndim == 0 or u.shape[-1] != 1:", "    u = u[..., None]"]
    cause = f", which include {form.hidden} for the inner minimum" if needs_hidden_scores(form) else ""
    lines += [
        f"if tuple(u.shape[-1:]) != ({dim},):",
        f'    raise ValueError(f"The last axis must hold {dim} scores{cause}, but u has shape {{tuple(u.shape)}}.")',
    ]
    if vanishing := equations(form):
        residuals = Program(tables, dim, (), [vanishing]).result
        rows = [Affine.of(row) for row in corrections(dim, vanishing)]
        correction = Program(tables, len(vanishing), (), [rows], scores="residuals").result
        lines += [f"residuals = {residuals}", f"u = u - {correction.within(ATOM)}"]
    return _function("_scores(u)", "The scores as an array, checked.", [*lines, "return u"])


def _losses(form: Form, tables: Tables) -> list[str]:
    dialect = tables.dialect
    doc = "The loss of each example, from its label's index and its scores."
    labels = dialect.labels.format(len(form.outputs))
    start = ["u = _scores(u)", labels]
    program = Program(tables, form.dim, form.nodes, [[output] for output in form.outputs])
    body = [*program.lines, f"return {dialect.scalar.format(program.result.within(ATOM))}"]
    if not form.hidden or needs_hidden_scores(form):
        return [_function("loss(y, u)", doc, [*start, *body])]
    joint_doc = f"What the loss is the minimum of. Here u ends with the {count_text(form.hidden, 'inner variable')}."
    functions = [_function("joint_loss(y, u)", joint_doc, [dialect.scores, dialect.broadcast, *body])]
    problem, minimum = inner_minimum(form, tables)
    if problem:
        problem_doc = "The objective and the constraints of the inner minimum, with a variable for each maximum."
        functions.append(_function("_smooth_problem(y, u)", problem_doc, [problem]))
    return [*functions, _function("loss(y, u)", doc, [*start, minimum])]


def _domain(form: Form, dialect: Dialect) -> str:
    """In NumPy whatever the dialect, since that is what `domain=` takes. So it keeps its tables to itself."""
    tables = Tables(NUMPY)
    program = Program(tables, form.dim, form.nodes, [form.domain])
    lines = [] if dialect is NUMPY else [f"import {NUMPY.library}", ""]
    lines += [*tables.definitions, NUMPY.scores, *program.lines, f"return [{program.result} >= 0]"]
    subject = "scores and inner variables" if form.hidden else "scores"
    return _function("domain(u)", f"The constraints on one example's {subject}, in NumPy.", lines)


def _link(form: Form, link: LinkSource | None, tables: Tables) -> str:
    doc = "The prediction for each example, as a column index of the loss matrix."
    if link is None:
        return _function("link(u)", doc, ['raise ValueError("No link was exported. Pass one, such as verdict.link.")'])
    visible = form.dim - form.hidden
    start = f"u = _scores(u)[..., :{visible}]" if needs_hidden_scores(form) else "u = _scores(u)"
    return _function("link(u)", doc, [start, *link.statements(tables, visible)])
