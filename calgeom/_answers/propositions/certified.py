"""A certificate that the checker has accepted, read back into the objects that a writer needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

from calgeom._answers.propositions.notation import series
from calgeom._exact.affine import Affine
from calgeom._exact.numbers import ZERO, Vector
from calgeom._expression.form import Form, Node
from calgeom._geometry.cover import Piece
from calgeom._kernel.affine import CONSTANT
from calgeom._kernel.claim import Claim
from calgeom._kernel.numbers import number
from calgeom._model.formula import Notation
from calgeom._model.names import numbered
from calgeom._model.outcome import Json
from calgeom._model.rules import Regions
from calgeom._model.triggers import Columns

MOST_NAMES = 24  # that a statement lists
_LONGEST_NAME = 14


class CertifiedLoss:
    """The loss of any certificate, with its names."""

    def __init__(self, document: Json) -> None:
        self.document = document
        self.proof: Json = document["proof"]
        self.matrix = [read_vector(row) for row in document["loss"]]
        self.n = len(self.matrix)
        self.k = len(self.matrix[0])
        self.labels = _names(document.get("labels"), self.n)
        self.predictions = _names(document.get("predictions"), self.k)

    @cached_property
    def columns(self) -> Columns:
        return Columns(list(zip(*self.matrix, strict=True)))

    def column(self, t: int) -> str:
        """The prediction's name, as mathematics. If some names are long, its number, which the statement gives too."""
        if max(map(len, self.predictions)) > _LONGEST_NAME and self.k <= MOST_NAMES:
            return str(t)
        return Notation(0, (), self.predictions).column(t)

    def columns_text(self, ts: Sequence[int], conjunction: str = "and") -> str:
        return series([self.column(t) for t in ts], conjunction)

    def trigger_rows(self, t: int) -> list[Affine]:
        """The inequalities in p under which column t is optimal."""
        return [self.columns.advantage(t, s) for s in self.columns.distinct]


class Certified(CertifiedLoss):
    """A verdict's certificate."""

    def __init__(self, document: Json) -> None:
        super().__init__(document)
        self.calibrated: bool = document["calibrated"]
        self.form = read_form(document["surrogate"])
        self.link: Json | None = document["link"]
        """The link that was asked about."""
        if self.link is None and self.calibrated and isinstance(self.proof.get("link"), dict):
            self.link = self.proof["link"]  # or the one that the proof offers
        self.areas: list[Piece] | None = None
        if document["on"] is not None:
            self.areas = [Piece(read_rows(area["weak"]), read_rows(area["strict"])) for area in document["on"]]

    @cached_property
    def claim(self) -> Claim:
        """The checker's own reading, for its lemmas."""
        return Claim(self.document)

    @cached_property
    def scores(self) -> Notation:
        """Writes functions of the scores and the surrogate's nodes."""
        return Notation(self.form.dim, self.form.nodes, self.predictions)

    @cached_property
    def link_notation(self) -> Notation:
        """Writes functions of the visible scores and the link's nodes."""
        nodes = read_nodes((self.link or {}).get("nodes", []))
        return Notation(self.form.dim - self.form.hidden, nodes, self.predictions, self.columns.integers)

    @cached_property
    def regions(self) -> Regions:
        return tuple((int(region["prediction"]), read_rows(region["rows"])) for region in (self.link or {})["regions"])

    @property
    def allowed(self) -> str:
        """ "every distribution p", within the restriction if there is one."""
        return "distribution $p$" if self.areas is None else r"$p \in P$"


def read_vector(texts: Sequence[str]) -> Vector:
    return tuple(map(number, texts))


def read_affine(entries: Mapping[str, str]) -> Affine:
    terms = {int(i): number(c) for i, c in entries.items() if i != "constant"}
    return Affine(terms, number(entries.get("constant", "0")))


def read_rows(rows: Sequence[Mapping[str, str]]) -> tuple[Affine, ...]:
    return tuple(map(read_affine, rows))


def read_nodes(nodes: Sequence[Json]) -> tuple[Node, ...]:
    return tuple(Node(node["op"], read_rows(node["args"]), number(node["parameter"])) for node in nodes)


def read_form(entry: Json) -> Form:
    parts = read_nodes(entry["nodes"]), read_rows(entry["outputs"]), read_rows(entry["domain"])
    return Form(int(entry["dim"]), *parts, hidden=int(entry.get("hidden", 0)))


def from_kernel(f: Mapping[int, Fraction]) -> Affine:
    """The checker keeps an affine function as a dictionary."""
    return Affine({i: c for i, c in f.items() if i != CONSTANT}, f.get(CONSTANT, ZERO))


def _names(given: Any, count: int) -> tuple[str, ...]:
    """The checker ignores names, so they are used only if there is one for each, and all can be printed."""
    if isinstance(given, list | tuple) and len(given) == count and all(isinstance(name, str) for name in given):
        names = tuple("".join(c if c.isprintable() else " " for c in name) for name in given)
        if len(set(names)) == count:
            return names
    return numbered(count)
