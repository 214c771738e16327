"""Trying moves on the kernel's theorems, and proving the inequalities that they ask for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

from calgeom._kernel.affine import Affine, along, plus, times, variable
from calgeom._kernel.calculus.ranges import Range
from calgeom._kernel.calculus.rewriting import atoms_within
from calgeom._kernel.calculus.signs import halves
from calgeom._kernel.calculus.terms import Atom, Kind
from calgeom._kernel.errors import Invalid
from calgeom._kernel.expression import Surrogate
from calgeom._kernel.improvement.cuts import check_move
from calgeom._kernel.improvement.moves import Piece, Vertex
from calgeom._kernel.numbers import Json, Vector
from calgeom._provers.general.improvement import maps
from calgeom._provers.general.inequalities import Postponer, Unproved
from calgeom._support.budget import step

FEW_ATOMS = 7
REACHES = (4, 32, 512)
LENGTH = "1/8"
SHORT_LENGTH = "1/256"  # for a kink that lies near the wall


@dataclass(frozen=True)
class Failure:
    """Why one way of proving a cut came to nothing."""

    wall: Affine | None
    cause: Unproved | Invalid
    piece: Piece
    vertices: list[Vertex]
    move: Json


class Crossed(NamedTuple):
    proof: Json
    is_aligned: bool


class WallMoves:
    """The ways of crossing a wall against a direction. The variable θ is the distance from the wall."""

    def __init__(self, program: Surrogate, wall: Affine, direction: Vector, scale: Fraction, theta: Atom) -> None:
        self.wall = wall
        self.theta = theta
        self.direction = {i: c for i, c in enumerate(direction) if c}
        to_wall = {i: times(-c / along(wall, self.direction), wall) for i, c in self.direction.items()}
        self.projected_scores = [plus(variable(i), to_wall.get(i, {})) for i in range(program.dim)]
        backwards = [-c / scale for c in direction]
        self.step = {"move": maps.move(program, step=backwards)}
        self.projection = {"move": maps.move(program, to_wall, backwards)}
        self.to_mirror_image = {i: times(2, shift) for i, shift in to_wall.items()}
        self.mirror = {"move": maps.move(program, self.to_mirror_image)}
        self.to_origin = {"move": maps.move(program, {i: times(-1, variable(i)) for i in range(program.dim)})}
        self.reflection = self.step | {"mirror": self.mirror["move"], "wall": theta.argument}


def ways(piece: Piece, move: Json, may_compose_gain: bool = True) -> list[tuple[Piece, Json]]:
    """The normal form gives the better constants. For long losses it is slow, so there the chain rule goes first."""
    if piece.composed is None:
        return [(piece, move)]
    curved = move | {"chain rule for curvature": True}
    composed = [curved | {"chain rule": True}] if may_compose_gain else []
    return [(piece, own) for own in ([*composed, curved] if _is_long(piece) else [move, *composed])]


def _is_long(piece: Piece) -> bool:
    """Whether a loss has many atoms, or one sum within another."""
    for loss in piece.losses(None, piece.box):
        atoms = atoms_within(loss)
        sums = [a.argument for a in atoms if a.kind is Kind.BRACKET]
        if len(atoms) > FEW_ATOMS or any(a.kind is Kind.BRACKET for own in sums for a in own.atoms):
            return True
    return False


def _variables_of(piece: Piece) -> list[Atom]:
    """Those that some loss depends on."""
    used = frozenset().union(*(loss.variables for loss in piece.losses(None, piece.box)))
    return sorted((x for x in used & piece.box.sides.keys() if x.kind is Kind.VARIABLE), key=lambda x: x.argument)


def with_outer_parts(inner: Json, parts: Sequence[tuple[Atom, Fraction | int, int, Json]]) -> Json:
    """The proof for a whole box. Each part was cut off it in turn: a variable beyond a value, on one side."""
    for x, at, sign, outer in reversed(parts):
        inner = {"split": x.argument, "at": str(at), "cases": [inner, outer][::sign]}
    return inner


class Attempts:
    def __init__(self, has_kinks: bool, is_thorough: bool = True) -> None:
        self.is_thorough = is_thorough
        self.lengths = [LENGTH, SHORT_LENGTH] if has_kinks else [LENGTH]
        self.failures: list[Failure] = []

    def cross(
        self, moves: WallMoves, piece: Piece, aligned: Callable[[], Piece] | None, vertices: list[Vertex]
    ) -> Crossed | None:
        """By reflecting in the wall, by stepping from where one is, or by jumping to the wall first."""

        def candidates() -> Iterator[tuple[Piece, Json]]:
            yield from ways(piece, moves.reflection)
            if not self.is_thorough:
                return
            yield from ways(piece, moves.step, may_compose_gain=False)
            yield from ways(aligned() if aligned else piece, moves.projection, may_compose_gain=False)

        start = len(self.failures)
        proof = self._composed(moves, piece, vertices) or self.first(candidates(), vertices, moves.wall)
        if proof is not None:
            return Crossed(proof, is_aligned=aligned is not None and proof.get("move") is moves.projection["move"])
        if not self.is_thorough:
            return None
        reflections = [own.cause for own in self.failures[start:] if "mirror" in own.move]
        if not any(isinstance(cause, Unproved) and cause.fails_nearby for cause in reflections):
            proof = self._within_reach(moves, piece, vertices)
        proof = proof or self._far_from_wall(moves, piece, vertices)
        return None if proof is None else Crossed(proof, is_aligned=False)

    def _composed(self, moves: WallMoves, piece: Piece, vertices: list[Vertex]) -> Json | None:
        """A reflection by the chain rule. One summand may supply the gain for high scores, and another for low."""
        if piece.composed is None or not _is_long(piece):
            return None

        def reflect(part: Piece) -> Json | None:
            return self.first(ways(part, moves.reflection)[:1], vertices, moves.wall, searches=False)

        proof = reflect(piece)
        for x in _variables_of(piece):
            if proof is None and piece.box.side(x) == Range():
                low, high = (replace(piece, box=half) for half in halves(piece.box, x, 0))
                if (below := reflect(low)) and (above := reflect(high)):
                    proof = {"split": x.argument, "at": "0", "cases": [below, above]}
        return proof

    def _far_from_wall(self, moves: WallMoves, piece: Piece, vertices: list[Vertex]) -> Json | None:
        """A reflection may gain less and less with the distance. Far from the wall it is then a jump like any other."""

        def divided(whole: Piece, at: Fraction, near: Json, far: Callable[[Piece], Json | None]) -> Json | None:
            if whole.box.side(moves.theta).high <= at:
                return None
            inner, outer = (replace(whole, box=half) for half in halves(whole.box, moves.theta, at))
            close = self.one(inner, vertices, near, moves.wall)
            beyond = close and far(outer)
            return beyond and {"split": moves.theta.argument, "at": str(at), "cases": [close, beyond]}

        def to_origin(part: Piece) -> Json | None:
            return self.one(part, vertices, moves.to_origin, moves.wall)

        def by_jumps(part: Piece) -> Json | None:
            """If even the mirror image gains next to nothing far out, the origin may do better there."""
            proof = self.one(part, vertices, moves.mirror, moves.wall)
            for reach in REACHES[:2] if self._was_refuted() else ():
                proof = proof or divided(part, Fraction(reach), moves.mirror, to_origin)
            return proof

        proof = divided(piece, Fraction(1), moves.reflection, by_jumps)
        if proof is None and self._was_refuted(nearby=True):
            return divided(piece, Fraction(1, 4), moves.reflection, by_jumps)
        return proof

    def _was_refuted(self, nearby: bool = False) -> bool:
        """Whether floats contradicted the last inequality that failed."""
        cause = self.failures[-1].cause if self.failures else None
        return isinstance(cause, Unproved) and (cause.fails_nearby if nearby else cause.point is not None)

    def _within_reach(self, moves: WallMoves, piece: Piece, vertices: list[Vertex]) -> Json | None:
        """A rate may vanish far out, where the risk is high. There a jump to the origin does better than any step."""
        outer_parts = []
        for x in _variables_of(piece):
            for sign in (1, -1) if x is not moves.theta else ():
                side = piece.box.side(x)
                for at in [sign * reach for reach in REACHES if side.low.value < sign * reach < side.high]:
                    inner, outer = (replace(piece, box=half) for half in halves(piece.box, x, at)[::sign])
                    if jump := self.first([(outer, moves.to_origin)], vertices, moves.wall, searches=False):
                        outer_parts.append((x, at, sign, jump))
                        piece = inner
                        break
        proof = self.one(piece, vertices, moves.reflection, moves.wall) if outer_parts else None
        return proof and with_outer_parts(proof, outer_parts)

    def one(self, piece: Piece, vertices: list[Vertex], move: Json, wall: Affine | None = None) -> Json | None:
        return self.first(ways(piece, move), vertices, wall)

    def first(
        self,
        candidates: Iterable[tuple[Piece, Json]],
        vertices: list[Vertex],
        wall: Affine | None,
        searches: bool = True,
    ) -> Json | None:
        """The proof for one of the moves. A move that needs no search goes before those that do."""
        waiting = []
        for (piece, move), length in ((candidate, length) for candidate in candidates for length in self.lengths):
            step()
            postponer = Postponer()
            proof = move | {"length": length, "bounds": {}}
            try:
                check_move(piece, vertices, proof, postponer)
            except (Unproved, Invalid) as cause:
                if searches and not ("chain rule" in move and isinstance(cause, Invalid)):
                    self.failures.append(Failure(wall, cause, piece, vertices, move))
                continue
            if not postponer.postponed:
                return proof
            waiting.append((piece, proof, postponer))
        for piece, proof, postponer in waiting if searches and self.is_thorough else ():
            try:
                return proof | {"bounds": postponer.finish()}
            except (Unproved, Invalid) as cause:
                self.failures.append(Failure(wall, cause, piece, vertices, proof))
        return None
