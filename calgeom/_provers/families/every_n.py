"""Proofs for a range of n, from the formula that serves for all of them."""

from fractions import Fraction

from calgeom._kernel.expression import Surrogate
from calgeom._kernel.families.every_n import Wall, certain_wall, require_floors, walls
from calgeom._kernel.families.extension import require_extension
from calgeom._kernel.families.family import Cell, Family
from calgeom._kernel.improvement.charts import coordinate
from calgeom._kernel.numbers import Json
from calgeom._kernel.operations import TOP
from calgeom._provers.families.levels import between_levels
from calgeom._provers.general.improvement.attempts import Attempts, WallMoves
from calgeom._provers.general.inequalities import Recorder


def prove(family: Family, cell: Cell) -> Json | None:
    cuts = {}
    for name, wall in list(walls(family, cell)):
        cuts[name] = _across(family, wall)
        if cuts[name] is None:
            return None
    return {"kind": "every-n", "bounds": _floors(family, cell), "cuts": cuts}


def refute_under_one_label(family: Family, cell: Cell) -> Json | None:
    cut = _across(family, certain_wall(family, cell))
    return cut and {"kind": "one-label", "bounds": _floors(family, cell), "cut": cut}


def _across(family: Family, wall: Wall) -> Json | None:
    attempts = Attempts(has_kinks=any(node.op == TOP.name for node in family.symmetric_formula().nodes))
    dim = len(wall.piece.scores)
    row = {wall.high: Fraction(1), wall.low: Fraction(-1)}
    direction = tuple(row.get(i, Fraction(0)) for i in range(dim))
    moves = WallMoves(Surrogate(dim, [], [], []), row, direction, Fraction(1), coordinate(0))
    crossed = attempts.cross(moves, wall.piece, None, wall.vertices)
    return crossed.proof if crossed else between_levels(attempts, moves, wall)


def refute_for_never_abstaining(family: Family, cell: Cell) -> Json | None:
    if family.cost is None or family.symmetric_formula().extras:
        return None
    return {"kind": "never-abstains", "bounds": _floors(family, cell)}


def extension(family: Family, cell: Cell, m: int) -> Json:
    """The proof that a refutation on m labels extends to the cell. The refutation itself is to be added."""
    recorder = Recorder()
    require_extension(family, cell, m, recorder)
    return {"kind": "extension", "labels": m, "bounds": recorder.proofs}


def _floors(family: Family, cell: Cell) -> Json:
    recorder = Recorder()
    require_floors(family, cell, recorder)
    return recorder.proofs
