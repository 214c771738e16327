"""Proofs for a piecewise-linear family at one n.

Near one member the minimisers move linearly with the parameters, and the multipliers that prove them optimal stay as
they are. So both are read off linear programs, and the kernel finds out whether they serve for the whole cell.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from operator import add

from calgeom._exact.linalg import solve
from calgeom._exact.numbers import Vector
from calgeom._kernel.affine import CONSTANT, Affine
from calgeom._kernel.families.comparison import cell_vertices
from calgeom._kernel.families.family import Cell, Family
from calgeom._kernel.families.one_size import OneSize, TermVector, dot
from calgeom._kernel.numbers import Json
from calgeom._kernel.writing import function_json
from calgeom._provers.families.members import cover_proof, distributions, inside, member_cell, member_question
from calgeom._provers.families.relaxation import Relaxation
from calgeom._provers.general.improvement import maps

NUDGE = Fraction(1, 1000)


class Neighbourhood:
    """A member, and one beside it in each parameter that varies."""

    def __init__(self, family: Family, cell: Cell) -> None:
        self.size = OneSize(family, cell)
        self.values = [inside(span) for span in cell.spans]
        self.member = OneSize(family, member_cell(cell))
        self.relaxation = Relaxation(self.member)
        self.neighbours = {}
        for i, span in enumerate(cell.spans):
            if change := inside(span, Fraction(3, 7) + NUDGE) - self.values[i]:
                moved = [x + change * (j == i) for j, x in enumerate(self.values)]
                self.neighbours[i] = change, Relaxation(OneSize(family, member_cell(cell, moved)))

    def minimiser(self, p: Vector, region: Sequence[Affine] = (), moving: bool = True) -> list[Json]:
        """As a linear function of the parameters: it moves so that the same rows stay tight."""
        x = self.relaxation.minimise(p, region).point
        tight = [j for j, row in enumerate(self.relaxation.rows(region)) if not row(x)]
        functions = [{CONSTANT: score} for score in x[: self.size.dim]]
        for i, (change, neighbour) in self.neighbours.items() if moving and tight else ():
            rows = neighbour.rows(region)
            # Where the scores may simply scale with the parameter they do, since that is the plainest to print.
            shift = tuple(entry * change / (self.values[i] or 1) for entry in x)
            if any(rows[j](tuple(map(add, x, shift))) for j in tight):
                shift = solve([rows[j].dense(len(x)) for j in tight], [-rows[j](x) for j in tight]) or ()
            for f, own in zip(functions, shift, strict=False):
                f[i] = own / change
                f[CONSTANT] -= f[i] * self.values[i]
        return list(map(function_json, functions))


def numbers(vector: TermVector) -> Vector:
    return tuple(Fraction(x.rational or 0) for x in vector)


def prove(family: Family, cell: Cell) -> Json:
    near = Neighbourhood(family, cell)
    member = near.member
    points = [near.minimiser((Fraction(1),) * member.n)]
    while True:  # lower the envelope of the loss vectors until it is the least risk at each of its vertices
        vectors = [member.losses_at(member.read_vector(u, member.dim)) for u in points]
        vertices = [(numbers(v), dot(v, z).rational or 0) for z in vectors for v in cell_vertices(member, vectors, z)]
        too_high = next((v for v, height in vertices if near.relaxation.minimise(v).value < height), None)
        if too_high is None:
            break
        found = near.minimiser(too_high)
        if found in points:
            return {}
        points.append(found)

    proof = {"kind": "comparison", **cover_proof(member_question(family, member.cell)), "points": points, "pieces": {}}
    for j, (_, rows) in member.pieces(proof).items():
        entries = proof["pieces"][j] = []
        for v, _ in vertices:
            solution = near.relaxation.minimise(v, rows)
            tight = [row for i, row in enumerate(rows) if i in solution.multipliers]
            chart = maps.chart(member.program, [*tight, *rows], Fraction(1))
            entries.append({"chart": chart, "weights": near.relaxation.weights(solution, len(rows))})
    return proof


def refutations(family: Family, cell: Cell, hints: Sequence[Sequence[Fraction]]) -> Iterator[Json]:
    """Proofs that hold for one member, and may hold for all."""
    near = Neighbourhood(family, cell)
    member = near.member
    for written in distributions(near.size, member, hints):
        p = member.read_distribution(written)
        least = near.relaxation.minimise(numbers(p))
        proof = {"kind": "minimiser", "p": written, "weights": near.relaxation.weights(least, 0)}
        for t, rows in [
            *member.link.regions,
            *([] if member.link.otherwise is None else [(member.link.otherwise, [])]),
        ]:
            is_wrong = any(map(member.is_positive, member.regrets(t, p)))
            if is_wrong and near.relaxation.minimise(numbers(p), rows).value == least.value:
                for moving in (False, True):
                    yield proof | {"u": near.minimiser(numbers(p), rows, moving)}
