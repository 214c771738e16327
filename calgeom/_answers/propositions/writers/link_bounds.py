"""Lower bounds on the surrogate risk, wherever a link with regions makes a prediction that has regret."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial

from calgeom._answers.propositions.certified import Certified, from_kernel
from calgeom._answers.propositions.document import Block, Continuation, Items, Paragraph
from calgeom._answers.propositions.dual_bounds import Bound, dual_bound
from calgeom._answers.propositions.formulas.algebra import Unwritable
from calgeom._answers.propositions.notation import vector
from calgeom._answers.propositions.pages import MOST_LINES, TWO_PAGES, Step, step
from calgeom._answers.propositions.tilings import Envelope
from calgeom._exact.affine import Affine
from calgeom._exact.numbers import Vector, mean
from calgeom._expression.epigraph import Epigraph
from calgeom._geometry.cover import Case, Piece, outside_cases
from calgeom._kernel.cover import cover_by_cases
from calgeom._kernel.polyhedral.program import Program
from calgeom._model.closed_forms.regions import irredundant
from calgeom._model.outcome import Json
from calgeom._support.budget import polled
from calgeom._support.text import count_text, latex_number

_MOST_IMAGES = 2000  # of the conditions that have been written for one distribution
_MOST_PIECES = 200  # for which bounds are found afresh
_COVERED = "At each vertex, the conditions below cover the scores at which the link may make a prediction with regret."
Pieces = Mapping[str, tuple[int, list[Affine]]]
Face = frozenset[Vector]


class Conditions:
    """For one distribution: the conditions on u under which a bound has been written, and their images."""

    def __init__(self, envelope: Envelope, p: Vector) -> None:
        self._c = envelope.c
        self._symmetries = envelope.fixing(p)
        self._known: dict[tuple[int, ...], dict[frozenset[Affine], bool]] = {}
        self.bounds: dict[int, list[Bound]] = {}
        self._with_images: set[int] = set()  # the predictions with a case that is left to symmetry

    def covers(self, t: int, rows: Sequence[Affine]) -> bool:
        units = {row.unit() for row in rows}
        known = self._known.get(self._c.columns.shifted[t], {})
        are_images = [is_image for condition, is_image in known.items() if condition <= units]
        if are_images and all(are_images):
            self._with_images.add(t)
        return bool(are_images)

    def add(self, t: int, bound: Bound) -> None:
        start = self._c.columns.shifted[t], frozenset(row.unit() for row in bound.rows)
        needed = [each for each in self.bounds.get(t, ()) if not start[1] <= {row.unit() for row in each.rows}]
        self.bounds[t] = [*needed, bound]
        self._known.setdefault(start[0], {})[start[1]] = False
        orbit = [start] if all(i < self._c.form.dim for row in bound.rows for i in row.terms) else []
        for column, rows in polled(orbit):
            for labels, move in self._symmetries if len(orbit) < _MOST_IMAGES else ():
                image = tuple(column[y] for y in labels), frozenset(row.substitute(move).unit() for row in rows)
                if image[1] not in self._known.setdefault(image[0], {}):
                    self._known[image[0]][image[1]] = True
                    orbit.append(image)

    def sentences(self, regrets: Vector | None = None) -> str:
        """For each prediction: its regret if that is given, and the bounds on the risk where it may be made."""
        c = self._c
        sentences = []
        for t, bounds in self.bounds.items():
            opening = f"Predicting ${c.column(t)}$"
            regret = "" if regrets is None else f" has $r = {latex_number(regrets[t])}$, and"
            shown = [c.scores.conjunction(irredundant(c.scores, each.rows) or each.rows) for each in bounds]
            if len(bounds) > 1 or t in self._with_images:
                cases = [f"Where ${rows}$: {each.clause}." for rows, each in zip(shown, bounds, strict=True)]
                sentences.append(f"{opening}{regret} falls into cases. {' '.join(cases)}")
            elif shown[0]:
                sentences.append(f"{opening}{regret} needs ${shown[0]}$. There {bounds[0].clause}.")
            else:
                sentences.append(f"{opening}{regret} may be at any $u$: {bounds[0].clause}.")
        if self._with_images:
            sentences.append("The symmetries that fix this distribution give the rest.")
        return " ".join(sentences)


def with_constant(c: Certified, envelope: Envelope, pieces: Pieces, constant: Fraction) -> list[Block | Step]:
    excess = "R_{v}(u) - G(v)" if constant == 1 else rf"{latex_number(constant)}\,(R_{{v}}(u) - G(v))"
    opening = Paragraph(
        r"\emph{The bound.} Fix $u$, and let $r(p)$ be the target regret of a prediction that the link may make "
        r"there. On each $Q_{j}$, $r$ is convex and $R_{p}(u) - G(p)$ is linear in $p$. So it is enough that "
        rf"$r(v) \le {excess}$ at each vertex $v$ with $r(v) > 0$."
    )

    def write() -> list[Block]:
        lines: list[str] = []
        for p, entry in envelope.vertices.items():
            name = envelope.names[p]
            regrets = c.columns.regrets(p)
            conditions = Conditions(envelope, p)
            for j, (t, piece) in polled(pieces.items()):
                for rows, proof in _parts_of(c, piece, entry["pieces"][j]) if regrets[t] else ():
                    if not conditions.covers(t, rows):
                        conditions.add(t, dual_bound(c, p, proof, f"R_{{{name}}}", rows))
                if sum(map(len, conditions.bounds.values())) > MOST_LINES:
                    raise Unwritable
            if conditions.bounds:
                lines.append(f"At ${name}$, $G = {latex_number(envelope.height(p))}$. {conditions.sentences(regrets)}")
            if Items(lines).height() > TWO_PAGES:
                raise Unwritable
        return [Continuation(_COVERED), Items(lines)] if lines else [Continuation("There is no such vertex.")]

    instead = (
        f"The certificate covers the link by {count_text(len(pieces), 'set')}, and proves this by duality for each."
    )
    return [opening, step(0, write, instead)]


def _parts_of(c: Certified, piece: list[Affine], proof: Json) -> Iterator[tuple[list[Affine], Json]]:
    """A piece of the link with its proof, or polyhedra that cover what the link's regions leave, with theirs."""
    if "outside" not in proof:
        yield piece, proof
        return
    claim = c.claim
    leaves = cover_by_cases(claim.given_link(), claim.psi.dim, Program(claim.psi).rows, proof["outside"])
    for (_, leaf), bound in zip(leaves, proof["bounds"], strict=True):
        yield list(map(from_kernel, leaf)), bound


def without_a_constant(
    c: Certified, envelope: Envelope, pieces: Pieces, strict: Sequence[Affine]
) -> list[Block | Step]:
    opening = Paragraph(
        r"\emph{The link.} Let $A$ be a set of scores on which the link may predict $t$. On each $Q_{j}$, the least "
        r"regret $\inf_{u \in A} R_{p}(u) - G(p)$ is concave in $p$ and nonnegative. So if it is positive at one "
        r"point of a face of $Q_{j}$, it is positive throughout that face's relative interior. It is enough to find "
        "such a point in each face on which $t$ is not optimal throughout"
        + (", unless that face lies on a boundary which this part of $P$ excludes." if strict else ".")
    )
    write = partial(_positive_regrets, c, envelope, pieces, strict)
    return [opening, step(0, write, "The certificate does so at the vertices, by duality.")]


def _positive_regrets(c: Certified, envelope: Envelope, pieces: Pieces, strict: Sequence[Affine]) -> list[Block]:
    faces = [face for face in _faces(envelope) if all(any(map(row, face)) for row in strict)]
    conditions: dict[Vector, Conditions] = {}
    names = dict(envelope.names)
    whole = Epigraph(c.form)
    for t, rows in _convex_pieces(c, pieces):
        epigraph = whole.within(rows)
        wrong = {p for p in envelope.vertices if c.columns.regrets(p)[t]}
        settled: list[Face] = []  # by a point in the relative interior of each
        for face in polled(faces):
            if face.isdisjoint(wrong) or any(map(face.issuperset, settled)):
                continue
            candidates = [*(frozenset([p]) for p in sorted(face, key=lambda p: (p not in wrong, p))), face]
            means = {own: mean(list(own)) for own in candidates}
            least = {own: epigraph.minimise(p) for own, p in means.items()}
            own = next((x for x in candidates if least[x].optimal and least[x].value > envelope.height(means[x])), None)
            if own is None:
                raise Unwritable
            settled.append(own)
            p = means[own]
            names.setdefault(p, rf"\bar{{v}}_{{{len(names) - len(envelope.names) + 1}}}")
            if not conditions.setdefault(p, Conditions(envelope, p)).covers(t, rows):
                conditions[p].add(t, dual_bound(c, p, None, f"R_{{{names[p]}}}", rows))
    lines = []
    for p in filter(conditions.__contains__, names):
        point = names[p] if p in envelope.names else f"{names[p]} = {vector(p)}"
        lines.append(f"At ${point}$, $G = {latex_number(envelope.height(p))}$. {conditions[p].sentences()}")
    if not lines:
        return [Continuation("There is no such face.")]
    return [
        Continuation("For each $t$ and each of its sets, each such face holds one of the following points."),
        Items(lines),
    ]


def _faces(envelope: Envelope) -> list[Face]:
    """Those of each cell's sorted part, by their vertices, from the smallest on."""
    bounds = [*map(Affine.variable, range(envelope.c.n)), *envelope.chamber, *envelope.area]
    faces: set[Face] = set()
    for j, listed in envelope.cells.items():
        vertices = [p for p in listed if all(row(p) >= 0 for row in bounds)]
        own = {frozenset(vertices)}
        for row in [*bounds, *(Affine.of(z) - Affine.of(envelope.vectors[j]) for z in envelope.vectors)]:
            tight = {p for p in vertices if not row(p)}
            own |= {face & tight for face in polled(own)}
        faces |= own
    return sorted(filter(None, faces), key=lambda face: (len(face), sorted(face)))


def _convex_pieces(c: Certified, pieces: Pieces) -> list[tuple[int, Sequence[Affine]]]:
    """A piece of `otherwise` may overlap the regions, and is then replaced by what they leave of it."""
    regions = [list(map(from_kernel, rows)) for _, rows in c.claim.given_link().regions]
    found: list[tuple[int, Sequence[Affine]]] = []
    for j, (t, rows) in pieces.items():
        if int(j) < len(regions) or rows:
            found.append((t, rows))
        else:
            domain = tuple(row for row in c.form.domain if all(i < c.form.dim for i in row.terms))
            for case in outside_cases(Case(Piece(domain)), list(map(tuple, regions)), c.form.dim):
                found.append((t, case.piece.closure[len(domain) :]))
                if len(found) > _MOST_PIECES:
                    break
        if len(found) > _MOST_PIECES:
            raise Unwritable
    return found
