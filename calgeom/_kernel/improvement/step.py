"""Jump, then step.

**Theorem.** Let Φ(u, h) be in the domain for u in X and 0 <= h <= τ <= 1. Call u ↦ Φ(u, 0) the jump, and the rest the
step. Let J_v = R_v(u) - R_v(Φ(u, 0)), and let S_v = -∂R_v(Φ(u, h))/∂h at h = 0. Suppose that

1. J_v >= 0 and S_v >= 0 at each vertex v,
2. J_v + S_v >= c·ℓ(v), for a constant c > 0, and
3. the second derivative in h of the risk is at most M in size.

Then ℓ(p) <= (1/τ + M·τ/2)/c · √ε.

*Proof.* The regret is at least what the move gains, so ε >= J_p + h·S_p - M·h²/2 >= h·c·ℓ(p) - M·h²/2. Take h = τ·√ε.
"""

from collections.abc import Sequence
from fractions import Fraction

from calgeom._kernel.calculus.boxes import Box
from calgeom._kernel.calculus.ranges import NONNEGATIVE, Range, between, point
from calgeom._kernel.calculus.rewriting import substitute
from calgeom._kernel.calculus.signs import is_nonnegative, is_uniformly_positive
from calgeom._kernel.calculus.terms import ONE, ZERO, Term
from calgeom._kernel.errors import require
from calgeom._kernel.improvement.curvature import curvature
from calgeom._kernel.improvement.moves import (
    ChainRule,
    H,
    LowerBound,
    Move,
    Piece,
    Vertex,
    composed_gains,
    least_rate,
    slope,
)


def check_step(
    piece: Piece, vertices: Sequence[Vertex], move: Move, length: Fraction, bound: LowerBound, chain_rule: ChainRule
) -> Range:
    """Returns the constant C."""
    require(0 < length <= 1, "a step is too long or too short")
    path = piece.box.having(H, between(0, length))
    before = piece.losses(None, piece.box)
    along = piece.losses(move, path)
    slopes = [-substitute(slope(loss), {H: ZERO}) for loss in along]

    def landing(scores: Sequence[Term], _: Box) -> list[Term]:
        return [substitute(x, {H: ZERO}) for x in move(scores, path)]

    # With no jump, the terms could still differ in form: a kink that the path meets may lie outside the piece.
    after = before if landing(piece.scores, path) == piece.scores else [substitute(x, {H: ZERO}) for x in along]
    jumps = [old - new for old, new in zip(before, after, strict=True)]
    composed = composed_gains(piece, vertices, landing, piece.box, ONE) if chain_rule.gain else None
    gains = []
    for i, vertex in enumerate(vertices):
        jump = vertex.risk(jumps)
        step = vertex.risk(slopes)
        # The step must supply the gain in (2), unless there is no step.
        strict = is_uniformly_positive if vertex.excess else is_nonnegative
        if composed is None:
            from_jump = bound(f"jump {i}", jump, piece.box, is_nonnegative if step else strict)
        else:
            from_jump = composed[i].low
        from_step = bound(f"step {i}", step, piece.box, strict if step else is_nonnegative)
        require(min(from_jump, from_step) >= NONNEGATIVE, "a move is not shown to keep the risk from rising")  # (1)
        gains.append((Range(from_jump) + Range(from_step)).low)
    rate = least_rate(gains, vertices, piece.box, "a move is not shown to lower the risk")  # (2)
    # By (1), the jump lands where the regret is still at most 1.
    bend = curvature(piece, move, [H], path, length, chain_rule.curvature)  # (3)
    return (point(1 / length) + bend * point(length / 2)) * rate.power(-1)
