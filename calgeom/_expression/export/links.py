"""The kinds of link that can be exported. Each writes the body of `link(u)`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from calgeom._exact.affine import Affine
from calgeom._expression.export.inner_minimum import completion
from calgeom._expression.export.overflow import in_normal_form
from calgeom._expression.export.programs import Program
from calgeom._expression.export.tables import Tables
from calgeom._expression.floating import Floats
from calgeom._expression.form import Form, Node


class LinkSource(Protocol):
    def statements(self, tables: Tables, dim: int) -> list[str]: ...


def _computing(
    name: str, tables: Tables, dim: int, nodes: Sequence[Node], values: Sequence[Affine], compared: int = 0
) -> list[str]:
    if not all(node.is_piecewise_linear for node in nodes):
        nodes, values = in_normal_form(dim, nodes, values, compared)
    program = Program(tables, dim, nodes, [values])
    return [*program.lines, f"{name} = {program.result}"]


def _losses(form: Form, tables: Tables) -> list[str]:
    """With an inner minimum they come from the module's own `loss`, so the form must be the exported one."""
    if form.hidden:
        return [f"losses = loss({tables.indices(np.arange(len(form.outputs)), 'LABEL')}, u[..., None, :])"]
    return _computing("losses", tables, form.dim, form.nodes, form.outputs)


def _column(tables: Tables, outcomes: Sequence[int], choice: str) -> str:
    if list(outcomes) == list(range(len(outcomes))):
        return choice
    return f"{tables.indices(np.array(outcomes), 'COLUMN')}[{choice}]"


@dataclass(frozen=True)
class Largest:
    """Predicts `outcomes[j]` for the first j at which `scores[j]` is largest."""

    nodes: Sequence[Node]
    scores: Sequence[Affine]
    outcomes: Sequence[int]

    def statements(self, tables: Tables, dim: int) -> list[str]:
        lines = _computing("scores", tables, dim, self.nodes, self.scores, compared=len(self.scores))
        return [*lines, f"return {_column(tables, self.outcomes, 'scores.argmax(-1)')}"]


@dataclass(frozen=True)
class Count:
    """Predicts how many of the walls are positive."""

    nodes: Sequence[Node]
    walls: Sequence[Affine]

    def statements(self, tables: Tables, dim: int) -> list[str]:
        return [*_computing("walls", tables, dim, self.nodes, self.walls, compared=1), "return (walls > 0).sum(-1)"]


@dataclass(frozen=True)
class FirstRegion:
    """Predicts by the first region whose rows are all nonnegative."""

    nodes: Sequence[Node]
    regions: Sequence[tuple[int, Sequence[Affine]]]
    otherwise: int | None

    def statements(self, tables: Tables, dim: int) -> list[str]:
        regions = list(self.regions)
        if self.otherwise is not None:
            regions.append((self.otherwise, ()))
        most = max(1, *(len(rows) for _, rows in regions))
        padded = [row for _, rows in regions for row in [*rows, *[Affine()] * (most - len(rows))]]
        slack = f"rows.reshape(*u.shape[:-1], {len(regions)}, {most})"
        return [
            *_computing("rows", tables, dim, self.nodes, padded, compared=1),
            "# The first region that holds u. If rounding leaves u outside them all, the one that it misses by least.",
            f"shortfall = {tables.dialect.positive.format('-' + tables.dialect.smallest.format(slack))}",
            f"return {_column(tables, [t for t, _ in regions], 'shortfall.argmin(-1)')}",
        ]


@dataclass(frozen=True)
class AtInnerMinimum:
    """Finds the hidden scores, which minimise all the losses at once, and then applies a link that sees them."""

    form: Form
    link: LinkSource

    def statements(self, tables: Tables, dim: int) -> list[str]:
        total = replace(self.form, outputs=(Affine.sum(self.form.outputs),))
        return [*completion(total, tables), *self.link.statements(tables, self.form.dim)]


_MOST_STATIONARY = """\
# q has the least |sum_y q[y] gradient[y]|^2 + max(sum_y q[y] excess[y], 0)^2. It is a multiple of the x >= 0 with the
# least |A x - (0, ..., 0, 1)|. The last unknown takes up a negative excess, and each other is scaled to its label.
columns = {xp}.nan_to_num(values, nan=float("inf")).clip(-1e150, 1e150).reshape(-1, {n}, {width})
sizes = {sizes} + 1e-150
shares = {least}[:, None] / sizes
A = {xp}.concatenate([columns / sizes[..., None], shares[..., None]], axis=-1)
A = {xp}.concatenate([A, 0 * A[:, :1] + {slack}], axis=1).swapaxes(1, 2)

# Lawson and Hanson's method: move toward the best x on the free unknowns, and fix or free one of them.
x = 0 * A[:, 0]
free = x > 0
for _ in range({turns}):
    z = {xp}.linalg.pinv(A * free[:, None])[..., -1] * free
    blocked = z < 0
    steps = {xp}.where(blocked, x / {xp}.where(blocked, x - z, 1), 1)
    step = {step}[:, None]
    free = free & ~(blocked & (steps == step))
    x = (x + step * (z - x)).clip(0, None) * free
    descent = (A[:, -1] - ((A @ x[..., None]) * A).sum(1)) * ~free
    entering = (descent > 1e-15) & (descent == {descent}[:, None]) & ~blocked.any(-1)[:, None]
    free = free | (entering & (entering.cumsum(-1) == 1))
    if not (blocked | entering).any():
        break
return ((x[:, :-1] * shares) @ {costs}).argmin(-1).reshape(u.shape[:-1])[()]"""


@dataclass(frozen=True)
class MostStationary:
    """Predicts as is best under the distribution for which the scores are most nearly stationary."""

    nodes: Sequence[Node]
    rows: Sequence[Affine]
    """For each label in turn: the gradient of its loss, and by how much that loss exceeds a bound on the Bayes risk."""
    costs: Floats
    """A row for each prediction."""

    def statements(self, tables: Tables, dim: int) -> list[str]:
        dialect = tables.dialect
        n = self.costs.shape[1]
        solve = _MOST_STATIONARY.format(
            xp=dialect.prefix,
            n=n,
            width=dim + 1,
            sizes=dialect.largest.format("abs(columns)"),
            least=dialect.smallest.format("sizes"),
            slack=tables.numbers(np.eye(dim + 2)[-2], "SLACK"),
            turns=10 * (n + 1),
            step=dialect.smallest.format("steps"),
            descent=dialect.largest.format("descent"),
            costs=tables.numbers(self.costs.T, "COST"),
        )
        start = f"u = {dialect.double.format(dialect.gradient_off.format('u'))}"
        return [start, *_computing("values", tables, dim, self.nodes, self.rows), solve]


@dataclass(frozen=True)
class LeastRatio:
    """Predicts the choice for which the least ratio of surrogate regret to target regret, over `points`, is largest."""

    form: Form
    points: Floats
    """A distribution in each row."""
    bayes_risks: Floats
    regrets: Floats
    """A row for each choice, and a column for each point."""
    outcomes: Sequence[int]

    def statements(self, tables: Tables, dim: int) -> list[str]:
        where = f"{tables.dialect.prefix}.where"
        return [
            *_losses(self.form, tables),
            f"excess = losses @ {tables.numbers(self.points.T, 'POINT')} - {tables.numbers(self.bayes_risks, 'RISK')}",
            f"regrets = {tables.numbers(self.regrets, 'REGRET')}",
            f'ratios = {where}(regrets > 0, excess[..., None, :] / {where}(regrets > 0, regrets, 1), float("inf"))',
            f"return {_column(tables, self.outcomes, tables.dialect.smallest.format('ratios') + '.argmax(-1)')}",
        ]


@dataclass(frozen=True)
class HeaviestMinimiser:
    """Sorts the losses within blocks, bounds them below by a mixture of some loss vectors, and follows the heaviest.

    The mixture need only be no worse along each ray. Its weights are the multipliers of the dual linear program.
    """

    form: Form
    blocks: Sequence[Sequence[int]]
    rays: Floats
    vectors: Floats
    choices: Floats
    """For each vector, the column of the loss that it predicts, as if the losses were sorted already."""
    columns: Floats

    def statements(self, tables: Tables, dim: int) -> list[str]:
        tables.needs_solver = True
        dialect = tables.dialect
        places = [y for block in self.blocks for y in block]
        block_of = np.repeat(np.arange(len(self.blocks)), list(map(len, self.blocks)))[np.argsort(places)]
        rays = self.rays / self.rays.sum(axis=1, keepdims=True)
        start = dialect.like.format(f"{dialect.prefix}.zeros((len(risks), {len(rays) + 1}))", "u")
        return [
            f"u = {dialect.double.format(dialect.gradient_off.format('u'))}",
            *_losses(self.form, tables),
            f"losses = losses.reshape(-1, {len(places)})",
            f"order = {dialect.order.format('losses')}",
            f"by_block = {dialect.order.format(tables.indices(block_of, 'BLOCK').source + '[order]')}",
            f"order = {dialect.gather.format('order', 'by_block')}",
            f"risks = {dialect.gather.format('losses', 'order')} @ {tables.numbers(rays[:, places].T, 'RAY')}",
            "",
            "def problem(z):",
            "    q, least = z[..., 1:], z[..., :1]",
            "    total = q.sum(-1)[..., None]",
            "    regret = (q * risks[:, None]).sum(-1)[..., None] - least",
            f"    bounds = q @ {tables.numbers(rays @ self.vectors.T, 'RISK')} - least",
            f"    return {dialect.prefix}.concatenate([regret, bounds, q, total - 1, 1 - total], axis=-1)",
            "",
            f"weights = _interior_point(problem, {start}, linear=True)[1][:, :{len(self.vectors)}]",
            f"choice = {tables.numbers(self.choices[:, places], 'CHOICE')}[weights.argmax(-1)]",
            f"mismatch = abs({tables.numbers(self.columns.T, 'COST')}[order] - choice[..., None]).sum(1)",
            "return mismatch.argmin(-1).reshape(u.shape[:-1])[()]",
        ]
