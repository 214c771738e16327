"""A link, from scores to columns of the loss."""

from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

from calgeom._kernel.affine import Affine, affine, minus
from calgeom._kernel.errors import require
from calgeom._kernel.expression import Node, Surrogate, read_nodes
from calgeom._kernel.numbers import Json, Vector, index, number, vector
from calgeom._kernel.polling import poll

Region = tuple[int, list[Affine]]  # a column, and the rows under which it may be predicted


@dataclass(frozen=True)
class Estimate:
    """g₊ / (g₊ + (-f)₊), where g and f are the derivatives of ψ_y / w_y along the direction, at y = low and high.

    The code, and the ratio or the wall, serve to prove that it estimates p·code / p·w.
    """

    direction: Affine
    low: int
    high: int
    code: Vector
    ratio: Fraction | None
    wall: Affine | None


@dataclass(frozen=True)
class MeanLink:
    """Of the choices (column, b), predict one with the least b_0 + Σ b_k·(estimate k)."""

    weights: Vector
    estimates: list[Estimate]
    choices: list[tuple[int, Vector]]


@dataclass(frozen=True)
class Link:
    """A link is given in one of five ways.

    - `listed` regions: predict the column of any whose rows are defined and hold, or if there is none, `otherwise`.
    - `largest`: of these pairs (column, score), predict any with the largest score.
    - `mean`: see `MeanLink`.
    - `best`: of these columns, predict one with the least supremum over p of target regret / surrogate regret.
    - `count`: predict how many of these walls are positive. Each that is 0 may count or not.

    Rows and scores may use `nodes`, whose coordinates follow those of the surrogate's nodes.
    """

    listed: list[Region] = field(default_factory=list)
    otherwise: int | None = None
    nodes: list[Node] = field(default_factory=list)
    largest: list[tuple[int, Affine]] = field(default_factory=list)
    mean: MeanLink | None = None
    best: list[int] = field(default_factory=list)
    count: list[Affine] = field(default_factory=list)

    @cached_property
    def regions(self) -> list[Region]:
        """The listed regions, or for each score, one row against each other score that is different."""
        regions = list(self.listed)
        rivals = list({frozenset(score.items()): score for _, score in self.largest}.values())
        for t, score in self.largest:
            poll()
            regions.append((t, [minus(score, rival) for rival in rivals if rival != score]))
        return regions


def with_nodes_moved(link: Link, old: int, new: int) -> Link:
    """For a surrogate with the same scores and `new` coordinates, where it had `old`."""

    def moved(f: Affine) -> Affine:
        return {i if i < old else i - old + new: c for i, c in f.items()}

    return replace(
        link,
        listed=[(t, list(map(moved, rows))) for t, rows in link.listed],
        nodes=[node._replace(args=list(map(moved, node.args))) for node in link.nodes],
        largest=[(t, moved(score)) for t, score in link.largest],
        count=list(map(moved, link.count)),
    )


def read_mean_link(entry: Json, psi: Surrogate, k: int) -> MeanLink:
    weights = vector(entry["weights"], psi.n)
    estimates = []
    for estimate in entry["estimates"]:
        low, high = (index(y, psi.n) for y in estimate["labels"])
        require(weights[low] and weights[high], "the link is malformed")
        wall = affine(estimate["wall"], psi.dim) if "wall" in estimate else None
        ratio = number(estimate["ratio"]) if wall is None else None
        direction = affine(estimate["direction"], psi.dim)
        estimates.append(Estimate(direction, low, high, vector(estimate["code"], psi.n), ratio, wall))
    choices = [(index(t, k), vector(b, 1 + len(estimates))) for t, b in entry["choices"]]
    require(choices and min(weights) >= 0, "the link is malformed")
    return MeanLink(weights, estimates, choices)


def read_link(entry: Json, psi: Surrogate, k: int) -> Link:
    """In the file, the coordinates are the scores that are not hidden, and then the link's nodes."""
    visible = psi.dim - psi.hidden

    def renumbered(f: Affine) -> Affine:
        return {i if i < visible else i - visible + psi.size: c for i, c in f.items()}

    nodes = read_nodes(entry.get("nodes", []), visible)
    nodes = [Node(op, parameter, list(map(renumbered, args))) for op, parameter, args in nodes]
    regions = []
    for region in entry["regions"]:
        rows = [renumbered(affine(row, visible + len(nodes))) for row in region["rows"]]
        regions.append((index(region["prediction"], k), rows))
    otherwise = None if entry["otherwise"] is None else index(entry["otherwise"], k)
    largest = [(index(t, k), renumbered(affine(f, visible + len(nodes)))) for t, f in entry.get("largest", [])]
    mean = None if entry.get("mean") is None else read_mean_link(entry["mean"], psi, k)
    best = [index(t, k) for t in entry.get("best", [])]
    count = [renumbered(affine(f, visible + len(nodes))) for f in entry.get("count", [])]
    ways = [bool(regions) or otherwise is not None, bool(largest), mean is not None, bool(best), bool(count)]
    require(sum(ways) == 1, "the link is not given in exactly one way")
    return Link(regions, otherwise, nodes, largest, mean, best, count)
