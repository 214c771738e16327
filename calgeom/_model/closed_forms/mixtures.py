"""The links that compare ψ(u) with the losses of a piecewise-linear surrogate's minimisers, or with its least risks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

from calgeom._exact.numbers import Vector
from calgeom._model.formula import ARGMAX, ARGMIN, Case, Formula, Notation, listing

Groups = Sequence[Sequence[int]]
"""Of the labels that a symmetry permutes among themselves."""

_EXCESS = r"p \cdot \psi(u) - H(p)"


def best_formula(notation: Notation, columns: Iterable[int] | None = None) -> Formula:
    """The definition of the link with the smallest regret constant, among those that predict these columns."""
    ratio = r"\frac{\text{target regret of } t \text{ under } p}{\text{surrogate regret of } u \text{ under } p}"
    return Formula(
        [Case(rf"{ARGMIN}_{{{_among(notation, columns)}}} \sup_{{p}} {ratio}")], [r"0/0 \text{ counts as } 0"]
    )


def _among(notation: Notation, columns: Iterable[int] | None) -> str:
    listed = sorted(columns or ())
    names = list(map(notation.column, listed))
    if notation.names is not None and len(names) == len(notation.names):
        return "t"
    if len(names) > 3 and listed == list(range(len(names))):
        names[1:-1] = [r"\dots"]
    return rf"t \in \{{{', '.join(names)}\}}" if names else "t"


def least_ratio_formula(
    notation: Notation, columns: Iterable[int], least_risks: Mapping[Vector, Fraction], groups: Groups
) -> Formula:
    """The best link, by the vertices at which its supremum is attained. One of each orbit is given, with its H."""
    ratio = rf"\min_{{p \in V,\ r_{{t}}(p) > 0}} ({_EXCESS})/r_{{t}}(p)"
    regret = r"r_{t}(p) = p \cdot L_{t} - \min_{s} p \cdot L_{s} \text{ is the regret of column } t"
    lines = [rf"p = {_vector(p)} \text{{ with }} H(p) = {risk}" for p, risk in least_risks.items()]
    case = Case(f"{ARGMAX}_{{{_among(notation, columns)}}} {ratio}")
    return Formula([case], [regret, _holding(groups, least_risks), *lines], is_listed=True)


def nearest_minimiser_formula(
    notation: Notation, vectors: Sequence[Vector], outcomes: Sequence[int], vertices: Sequence[Vector], groups: Groups
) -> Formula:
    """The same link for the loss that the surrogate embeds, which has these columns, followed by a table."""
    regret = r"p \cdot z^{j} - H(p)"
    index = rf"{ARGMAX}_{{j}} \min_{{p \in V,\ {regret} > 0}} ({_EXCESS})/({regret})"
    column, table = notation.looked_up(index, outcomes)
    definitions = [r"H(p) = \min_{j} p \cdot z^{j}", *_minimisers(vectors), *table, _holding(groups, vertices)]
    return Formula([Case(column)], [*definitions, *(f"p = {_vector(p)}" for p in vertices)], is_listed=True)


def _holding(groups: Groups, vertices: Iterable[Vector]) -> str:
    if not groups:
        return r"V \text{ holds each } p \text{ below}"
    within = _within(groups, len(next(iter(vertices))))
    return rf"V \text{{ holds each }} p \text{{ below, and its rearrangements}}{within}"


def _within(groups: Groups, labels: int) -> str:
    if len(groups[0]) == labels:
        return ""
    return r" \text{ within } " + r" \text{ and } ".join(rf"\{{{', '.join(map(str, own))}\}}" for own in groups)


def heaviest_minimiser_formula(
    notation: Notation, vectors: Sequence[Vector], outcomes: Sequence[int], groups: Groups, has_zeros: bool
) -> Formula:
    """Under a symmetry, there is one vector for each orbit. `has_zeros` if each label has the least cost 0."""
    heaviest = rf"{ARGMAX}_{{j}} \lambda_{{j}}"
    if not groups:
        column, table = notation.looked_up(heaviest, outcomes)
        mixture = r"\lambda \text{ is a distribution with } \psi(u) \ge \sum_{j} \lambda_{j} z^{j}"
        return Formula([Case(column)], [mixture, *table, *_minimisers(vectors)], is_listed=True)

    within = _within(groups, len(vectors[0]))
    definitions = [rf"\sigma \text{{ sorts the labels}}{within} \text{{ by rising }} \psi_{{y}}(u)"]
    if not has_zeros:
        definitions.append(r"L \text{ is the loss matrix, less the least cost in each row}")
    if len(set(outcomes)) == 1:
        column = notation.column(outcomes[0])
    else:
        column = "s"
        chosen, table = notation.looked_up(heaviest, outcomes)
        scope = r"y \le k" + (r",\ y \in G(k)" if within else "")
        definitions += [
            f"s = {chosen}",
            *table,
            rf"\lambda \text{{ is a distribution with }} \sum_{{{scope}}} (\psi_{{\sigma(y)}}(u) - "
            r"\sum_{j} \lambda_{j} z^{j}_{y}) \ge 0 \text{ for each label } k",
            *[r"G(k) \text{ holds } k \text{ and the labels that are sorted with it}"] * bool(within),
            *_minimisers(vectors),
        ]
    case = Case(rf"\text{{any }} t \text{{ with }} L_{{\sigma(y),t}} = L_{{y,{column}}} \text{{ for each }} y")
    return Formula([case], definitions, is_listed=True)


def _vector(entries: Vector) -> str:
    """Each fraction stays on one line, since the lines of a list are close."""
    return listing(list(map(str, entries)))


def _minimisers(vectors: Sequence[Vector]) -> list[str]:
    return [rf"z^{{{j}}} = {_vector(z)}" for j, z in enumerate(vectors)]
