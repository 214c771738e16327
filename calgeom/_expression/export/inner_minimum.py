"""The source that takes a loss's inner minimum: by a search if it is over one free variable, or else by a solver."""

import textwrap

from calgeom._exact.affine import Affine
from calgeom._exact.numbers import ONE
from calgeom._expression.builder import Builder
from calgeom._expression.export.dialects import Dialect
from calgeom._expression.export.programs import Program
from calgeom._expression.export.tables import Tables
from calgeom._expression.export.text import ATOM
from calgeom._expression.form import NORM, POWER, TOP, Form, Node, used_coordinates
from calgeom._kernel.operations import Domain

_SEARCH = """\
def joint(scores, t):
    return joint_loss(y, {prefix}.concatenate([scores, t[..., None]], axis=-1))

# The loss is convex in t. Widen an interval until it holds a minimiser, and then cut a third off at a time.
fixed = {fixed}
high = 1 + {size}
for _ in range(20):
    holds = (joint(fixed, high) >= joint(fixed, high / 2)) & (joint(fixed, -high) >= joint(fixed, -high / 2))
    high = {prefix}.where(holds, high, 4 * high)
low = -high
for _ in range(80):
    third = (high - low) / 3
    falls = joint(fixed, low + third) > joint(fixed, high - third)
    low, high = {prefix}.where(falls, low + third, low), {prefix}.where(falls, high, high - third)"""

_SEARCHED_LOSS = """
# At a minimiser, the gradient in the scores with t held fixed is the gradient of the minimum.
return joint(u, (low + high) / 2)"""

_SOLVE = """\
labels = y.reshape(-1, 1)
scores = {double}.reshape(-1, 1, u.shape[-1])

def problem(z, scores={fixed}):
    return _smooth_problem(labels, {prefix}.concatenate([scores + 0 * z[..., :1], z], axis=-1))

# Start at 0, or at plus or minus the largest score, whichever has the smallest values: the others may overflow.
starts = {size}[..., None] * {directions}
sizes = abs(problem(starts)).sum(-1)
best = {prefix}.where(sizes == sizes, sizes, float("inf")).argmin(-1)
z, weights = _interior_point(problem, starts[range(len(best)), best], linear={linear})"""

_SOLVED_LOSS = """
# At a minimiser, the Lagrangian has the value of the minimum, and its gradient in the scores.
values = problem(z[:, None], scores)[:, 0]
least = (values[:, 0] - (weights * values[:, 1:]).sum(-1)).reshape(y.shape)
return {}"""


def has_inner_search(form: Form) -> bool:
    """At a kink, holding the variable fixed would not give the gradient."""
    if form.hidden != 1 or not form.is_convex:
        return False
    variable = form.dim - 1
    kinks = [arg for node in form.nodes if node.is_piecewise_linear for arg in node.args]
    return variable not in used_coordinates(form.dim, form.nodes, [*form.domain, *kinks])


def has_inner_solver(form: Form) -> bool:
    """The solver needs a convex problem that, but for its maxima, is smooth wherever it may step."""
    if not form.hidden or not form.is_convex or has_inner_search(form):
        return False
    return all(map(_is_smooth_or_maximum, _inner_nodes(form).values()))


def _is_smooth_or_maximum(node: Node) -> bool:
    if node.op == POWER:
        return node.parameter > 1
    return node.op != NORM and all(domain is Domain.REAL for domain in node.operation.domains(node.parameter))


def _inner_nodes(form: Form) -> dict[int, Node]:
    """Those that depend on a hidden score, by coordinate."""
    inner = set(range(form.dim - form.hidden, form.dim))
    for index, node in enumerate(form.nodes, form.dim):
        if any(not inner.isdisjoint(arg.terms) for arg in node.args):
            inner.add(index)
    return {index: node for index, node in enumerate(form.nodes, form.dim) if index in inner}


def inner_constraints(form: Form) -> list[Affine]:
    """The rows of the domain that depend on a hidden score."""
    inner = {*range(form.dim - form.hidden, form.dim), *_inner_nodes(form)}
    return [row for row in form.domain if not inner.isdisjoint(row.terms)]


class SmoothProblem:
    """The inner minimum in epigraph form: each maximum that a hidden score reaches becomes a further variable.

    `functions[y]` has label y's objective, and then its constraints. Labels reuse the places of those variables.
    """

    def __init__(self, form: Form) -> None:
        inner = _inner_nodes(form)
        constraints = inner_constraints(form)
        used = [used_coordinates(form.dim, form.nodes, [loss, *constraints]) for loss in form.outputs]
        maxima = {index: node for index, node in inner.items() if node.op == TOP}
        extra = max(sum(_variable_count(maxima[index]) for index in own & maxima.keys()) for own in used)
        self.dim = form.dim + extra
        self.variables = form.hidden + extra
        self.is_linear = len(maxima) == len(inner)
        builder = Builder(self.dim)
        functions = []
        for loss, own in zip(form.outputs, used, strict=True):
            values = {i: Affine.variable(i) for i in range(form.dim)}
            places = map(Affine.variable, range(form.dim, self.dim))
            rows: list[Affine] = []
            for index in sorted(i for i in own if i >= form.dim):
                node = form.nodes[index - form.dim]
                args = [arg.substitute(values) for arg in node.args]
                if index not in maxima:
                    values[index] = builder.apply(node.operation, args, node.parameter)
                    continue
                # The sum of the k largest a_j is the least k·t + Σ s_j with s_j >= 0 and s_j >= a_j - t.
                t = next(places)
                excesses = [Affine() if node.is_maximum else next(places) for _ in args]
                rows += [t + s - arg for s, arg in zip(excesses, args, strict=True)] + [s for s in excesses if s.terms]
                values[index] = t * node.parameter + Affine.sum(excesses)
            functions.append([loss.substitute(values), *(row.substitute(values) for row in constraints), *rows])
        length = max(2, *map(len, functions))
        padded = [row for own in functions for row in [*own, *[Affine(None, ONE)] * (length - len(own))]]
        self.nodes, results = builder.finish(padded)
        self.functions = [results[start : start + length] for start in range(0, len(results), length)]


def _variable_count(maximum: Node) -> int:
    return 1 if maximum.is_maximum else 1 + len(maximum.args)


def inner_minimum(form: Form, tables: Tables) -> tuple[str, str]:
    """The body of the function that states the inner problem, if it needs a solver, and the statements for the loss."""
    if has_inner_search(form):
        return "", _search(tables.dialect) + _SEARCHED_LOSS
    problem, solve = _solve(form, tables)
    return problem, solve + _SOLVED_LOSS.format(tables.dialect.like.format("least", "u"))


def completion(form: Form, tables: Tables) -> list[str]:
    """Statements that append to u the hidden scores at which the form's one loss is least."""
    dialect = tables.dialect
    lines = [f"u = {dialect.double.format(dialect.gradient_off.format('u'))}", "y = 0", dialect.broadcast]
    if has_inner_search(form):
        program = Program(tables, form.dim, form.nodes, [form.outputs])
        body = "\n".join([*program.lines, f"return {dialect.scalar.format(program.result.within(ATOM))}"])
        lines += ["", "def joint_loss(y, u):", textwrap.indent(body, "    "), "", _search(dialect)]
        hidden = "((low + high) / 2)[..., None]"
    else:
        body, solve = _solve(form, tables)
        lines += ["", "def _smooth_problem(y, u):", textwrap.indent(body, "    "), "", solve]
        hidden = f"z[:, :{form.hidden}].reshape(*y.shape, {form.hidden})"
    return [*lines, f"u = {dialect.prefix}.concatenate([u, {hidden}], axis=-1)"]


def _search(dialect: Dialect) -> str:
    fixed = dialect.gradient_off.format("u")
    return _SEARCH.format(prefix=dialect.prefix, fixed=fixed, size=dialect.largest.format("abs(fixed)"))


def _solve(form: Form, tables: Tables) -> tuple[str, str]:
    dialect = tables.dialect
    tables.needs_solver = True
    problem = SmoothProblem(form)
    program = Program(tables, problem.dim, problem.nodes, problem.functions)
    return "\n".join([dialect.broadcast, *program.lines, f"return {program.result}"]), _SOLVE.format(
        prefix=dialect.prefix,
        double=dialect.double.format("u"),
        fixed=dialect.gradient_off.format("scores"),
        size=dialect.largest.format(f"abs({dialect.gradient_off.format('scores')})"),
        directions=dialect.like.format(
            f"{dialect.prefix}.asarray([[x] * {problem.variables} for x in (0, 1, -1)])", "scores"
        ),
        linear=problem.is_linear,
    )
