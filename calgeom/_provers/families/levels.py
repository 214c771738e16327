"""Crossing a wall only between two levels of the higher score.

Above the upper level it pays to lower that score, whatever the label. Below the lower level it pays to raise the other.
Out there a loss that is least at a finite score, such as a square or a Huber loss, may gain nothing from an exchange.
"""

from bisect import bisect_left
from dataclasses import replace
from fractions import Fraction

from calgeom._kernel.calculus.signs import halves
from calgeom._kernel.expression import Surrogate
from calgeom._kernel.families.every_n import Wall
from calgeom._kernel.improvement.charts import coordinate
from calgeom._kernel.improvement.moves import Piece
from calgeom._kernel.numbers import Json
from calgeom._provers.general.improvement import maps
from calgeom._provers.general.improvement.attempts import Attempts, WallMoves, with_outer_parts

_EIGHTHS = range(-512, 513)  # the levels that are tried


def between_levels(attempts: Attempts, moves: WallMoves, wall: Wall) -> Json | None:
    level = coordinate(len(wall.piece.scores) - 1)
    middle = wall.piece
    ends = []
    for sign in (1, -1):
        if (found := _end(attempts, wall, middle, sign)) is not None:
            at, proof = found
            middle = _sides(middle, at, sign)[0]
            ends.append((level, at, sign, proof))
    crossed = attempts.cross(moves, middle, None, wall.vertices) if ends else None
    return None if crossed is None else with_outer_parts(crossed.proof, ends)


def _end(attempts: Attempts, wall: Wall, piece: Piece, sign: int) -> tuple[Fraction, Json] | None:
    """The nearest level beyond which one score can be stepped back, and the proof."""
    dim = len(piece.scores)
    moved = wall.high if sign > 0 else wall.low
    move = {"move": maps.move(Surrogate(dim, [], [], []), step=[Fraction(-sign * (i == moved)) for i in range(dim)])}
    side = piece.box.side(coordinate(dim - 1))
    levels = [Fraction(k, 8) for k in _EIGHTHS[::sign] if 8 * side.low.value < k < 8 * side.high]

    def beyond(at: Fraction) -> Json | None:
        return attempts.first([(_sides(piece, at, sign)[1], move)], wall.vertices, None, searches=False)

    if not levels or beyond(levels[-1]) is None:
        return None
    at = levels[bisect_left(levels, True, key=lambda at: beyond(at) is not None)]
    proof = beyond(at)
    return None if proof is None else (at, proof)


def _sides(piece: Piece, at: Fraction, sign: int) -> list[Piece]:
    """The piece up to that level, and beyond it."""
    level = coordinate(len(piece.scores) - 1)
    return [replace(piece, box=half) for half in halves(piece.box, level, at)[::sign]]
