"""A link that takes the largest of some gains, each of which is linear in a few functions of the scores."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calgeom._exact.affine import Affine
from calgeom._exact.numbers import ONE
from calgeom._expression import signs
from calgeom._expression.builder import Builder
from calgeom._expression.form import Form, used_coordinates
from calgeom._expression.printing.linear import latex_sum
from calgeom._model.formula import Notation
from calgeom._support.text import latex_number

Table = NDArray[Any]
_INDEX = re.compile(r"_\{(\d+)\}")


class Shares(NamedTuple):
    """The functions, by their symbol. Most often they are the scores, or estimates of the probabilities."""

    symbol: str
    definitions: Sequence[str] = ()
    sum_to_one: bool = False
    has_one: bool = False
    """Whether the constant 1 follows them, as the last column of a table of costs."""
    rows: Sequence[Affine] = ()
    """What they are in the scores and the nodes, if that is known."""

    @property
    def entry(self) -> str:
        return self.at("j")

    def at(self, index: int | str) -> str:
        return f"{self.symbol}_{{{index}}}"

    @property
    def total(self) -> str:
        """As a factor, so it is empty if it is 1."""
        return "" if self.sum_to_one else rf" \sum_{{i}} {self.at('i')}"

    def part(self, level: Fraction) -> str:
        """That part of their sum."""
        return latex_number(level) + self.total


SOFTMAX = Shares(r"\operatorname{softmax}(u)", sum_to_one=True)


@dataclass(frozen=True)
class Gains:
    """Choice i predicts `outcomes[i]`, and gains row i of `weights` times the shares, plus `offsets[i]`.

    The offsets are constants, rational or not. On a tie, calling the link takes the first choice.
    """

    notation: Notation
    shares: Shares
    weights: Table
    offsets: Sequence[Affine]
    outcomes: Sequence[int]

    @property
    def is_rational(self) -> bool:
        return not any(offset.terms for offset in self.offsets)

    @property
    def is_homogeneous(self) -> bool:
        return len(set(self.offsets)) == 1

    def homogeneous(self) -> Gains:
        """The same link with no offsets, if the shares sum to one. It has only one such form."""
        if not self.shares.sum_to_one or not self.is_rational or self.is_homogeneous:
            return self
        constants = np.array([[offset.constant] for offset in self.offsets], dtype=object)
        return replace(self, weights=self.weights + constants, offsets=[Affine()] * len(constants))

    def negated(self) -> Gains:
        return replace(self, weights=-self.weights, offsets=[-offset for offset in self.offsets])

    def are_positive(self, strictly: bool) -> bool:
        """Whether the shares are shown to be, at every u."""
        if self.shares is SOFTMAX:
            return True
        dim = self.notation.dim
        builder = Builder(dim)
        values = builder.copy_nodes(Form(dim, tuple(self.notation.nodes), (), ()), variables(dim))
        has_sign = signs.is_positive if strictly else signs.is_nonnegative
        return bool(self.shares.rows) and all(has_sign(builder, row.substitute(values)) for row in self.shares.rows)

    @cached_property
    def in_order(self) -> Shares:
        """Whatever is plainest and has the order of the shares: the scores themselves, if they have."""
        u = variables(self.notation.dim)
        if self.shares is not SOFTMAX:
            is_one_function = all("_{j} = " in line and " for " not in line for line in self.shares.definitions)
            if len(self.shares.rows) != len(u) or not is_one_function:
                return self.shares
            own, gaps = self.notation.simplified([a - b for a, b in pairwise(self.shares.rows)])
            if list(map(own.unit, gaps)) != [a - b for a, b in pairwise(u)]:
                return self.shares
        return Shares("u", rows=u)

    def linear(self, weights: Sequence[Fraction], offset: Affine) -> str:
        """One function of the shares. Positive terms come first."""
        if len(weights) > 1 and len(set(weights)) == 1:
            terms = [(Fraction(weights[0]), self.shares.total.strip())]
        elif len(weights) > 2 and list(weights) == list(range(len(weights))):
            terms = [(ONE, rf"\sum_{{j}} j\, {self.shares.entry}")]
        else:
            terms = [(Fraction(w), self.shares.at(j)) for j, w in enumerate(weights)]
        if terms[0][1] == "":  # the shares' sum, which is 1
            offset += terms.pop()[0]
        if not offset.terms:
            terms.append((offset.constant, ""))
        text = latex_sum(sorted(terms, key=lambda term: term[0] < 0))
        if not offset.terms:
            return text
        constant = self.notation.expression(offset)
        return constant if text == "0" else f"{text} + {constant}".replace("+ -", "- ")


def variables(dim: int) -> list[Affine]:
    return list(map(Affine.variable, range(dim)))


def definitions_of(symbol: str, texts: Sequence[str | None]) -> list[str]:
    """The lines that define the entries. One line in j serves for a run that differ only in their indices."""
    lines = []
    start = 0
    while start < len(texts):
        end = start + 1
        general = _in_terms_of_j(start, texts[start : start + 2])
        while general and end < len(texts) and _in_terms_of_j(end - 1, texts[end - 1 : end + 1]) == general:
            end += 1
        if general and end - start == len(texts):
            lines.append(f"{symbol}_{{j}} = {general}")
        elif general and end - start > 2:
            lines.append(rf"{symbol}_{{j}} = {general} \text{{ for }} {start} \le j \le {end - 1}")
        else:
            end = start + 1
            lines += [f"{symbol}_{{{start}}} = {texts[start]}"] if texts[start] else []
        start = end
    return lines


def _in_terms_of_j(j: int, pair: Sequence[str | None]) -> str | None:
    """One text for entries j and j + 1, if each index stays or rises by one, and j is not a letter in use."""
    parts = [_INDEX.split(text) for text in pair if text and not re.search(r"\bj\b", text)]
    if len(parts) < 2 or parts[0][::2] != parts[1][::2]:
        return None
    general = parts[0][0]
    for first, second, following in zip(parts[0][1::2], parts[1][1::2], parts[0][2::2], strict=True):
        if first == second:
            index = first
        elif int(second) == int(first) + 1:
            index = latex_sum([(ONE, "j"), (Fraction(int(first) - j), "")])
        else:
            return None
        general += f"_{{{index}}}{following}"
    return general


def gains_of(notation: Notation, scores: Sequence[Affine], outcomes: Sequence[int]) -> Gains:
    """The shares are the scores, or else those coordinates in which the link's scores differ."""
    varying = list(map(notation.varying, scores))
    offsets = [score - own for score, own in zip(scores, varying, strict=True)]
    used = {i for own in varying for i in (own - varying[0]).terms}
    softmax = _softmax_entries(notation, used, is_homogeneous=len(set(offsets)) == 1)
    if all(i < notation.dim for i in used):
        shares = Shares("u", rows=variables(notation.dim))
        places = {i: i for i in used}
        count = notation.dim
    elif softmax is not None:
        shares = SOFTMAX
        places = softmax
        count = notation.dim
    else:
        order = sorted(used, key=lambda i: (_scores_in(notation, i), i))
        texts = notation.expressions(list(map(Affine.variable, order)))
        # A minimum is kept as the negative of a maximum.
        rows = [Affine({i: -ONE if text.startswith("-") else ONE}) for i, text in zip(order, texts, strict=True)]
        shares = Shares("q", definitions_of("q", notation.expressions(rows)), rows=rows)
        places = {i: j for j, i in enumerate(order)}
        count = len(order)
    weights = np.zeros((len(scores), count), dtype=object)
    for row, own in zip(weights, varying, strict=True):
        for i in own.terms.keys() & used:
            row[places[i]] += own.terms[i] * (shares.rows[places[i]].terms[i] if shares.rows else 1)
    return Gains(notation, shares, weights, offsets, outcomes)


def _scores_in(notation: Notation, i: int) -> list[int]:
    return sorted(j for j in used_coordinates(notation.dim, notation.nodes, [Affine.variable(i)]) if j < notation.dim)


def _softmax_entries(notation: Notation, used: set[int], is_homogeneous: bool) -> dict[int, int] | None:
    """For each coordinate, its j, if all are softmax(u)_j. Without offsets, a common positive factor does no harm."""
    dim = notation.dim
    entries: dict[int, int] = {}  # the nodes exp(u_j + shift), with their j
    shifts = set()
    for i in used:
        node = notation.nodes[i - dim] if i >= dim else None
        own = [j for j, c in node.args[0].terms.items() if j < dim and c == 1] if node and node.op == "exp" else []
        if node is None or len(own) != 1:
            return None
        entries[i] = own[0]
        shifts.add(node.args[0] - Affine.variable(own[0]))
    if len(shifts) != 1 or not (is_homogeneous or _is_normaliser(notation, -shifts.pop())):
        return None
    return entries


def _is_normaliser(notation: Notation, row: Affine) -> bool:
    """Whether the row is the log-sum-exp of the scores."""
    i = max(row.terms, default=-1)
    if i < notation.dim or row != Affine.variable(i):
        return False
    node = notation.nodes[i - notation.dim]
    return node.op == "lse" and sorted(node.args, key=lambda a: a.key) == variables(notation.dim)
