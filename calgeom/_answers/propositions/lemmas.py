"""Why a move that gains enough bounds the regret. A proof states these once, before its moves."""

from __future__ import annotations

from collections.abc import Sequence

from calgeom._answers.propositions.document import Block, Paragraph
from calgeom._kernel.numbers import Json

OPENING = (
    r"Write $\Delta = R_{p}(u) - H(p)$ for the surrogate regret. No change of $u$ can lower $R_{p}$ by more than "
    r"$\Delta$, and we may suppose that $\Delta \le 1$."
)
EXCESS = Paragraph(
    r"\emph{The plan.} Given a region of scores $u$ and a linear function $\ell$, we show that $\ell(p)$ is at most a "
    r"multiple of $\sqrt{\Delta}$ on the region. We may suppose that $\ell(p) \ge 0$. The conditions below are linear "
    r"in the weights $v$ of the labels, so they hold at $p$ if they hold at each vertex of the polytope of such "
    r"distributions, or at a multiple of it. Write $e_{j}$ for the unit vectors, and $\kappa$ for some positive "
    "constant."
)
STEP = Paragraph(
    r"\emph{Jump, then step.} Let a jump from $u$ lower $R_{v}$ by $J_{v}$, and let a step from there lower it at the "
    r"rate $S_{v}$. Suppose that $J_{v} \ge 0$, $S_{v} \ge 0$ and $J_{v} + S_{v} \ge \kappa\,\ell(v)$, and that the "
    r"second derivative of $R_{p}$ along the step is at most $M$. A short step, of length $h$, then gives "
    r"$\Delta \ge h \kappa\,\ell(p) - M h^2/2$. Taking $h$ proportional to $\sqrt{\Delta}$ bounds $\ell(p)$."
)
REFLECTION = Paragraph(
    r"\emph{Reflect, or step across.} Let $\theta \ge 0$ measure how far $u$ is from a wall. Let reflecting $u$ in it "
    r"lower $R_{v}$ by $G_{v}$, which is $0$ on the wall. On the wall, let a step across lower $R_{v}$ at the rate "
    r"$S_{v}$. Suppose that $G_{v} \ge \kappa\,\ell(v) \min(\theta, 1)$ and $S_{v} \ge \kappa\,\ell(v)$, and that the "
    r"second derivatives of $R_{p}$ along these moves are at most $M$ in size. Take a small $h$. If $\theta \ge h$, "
    r"reflecting gives $\Delta \ge h \kappa\,\ell(p)$. If not, a step of length $h$ gives "
    r"$\Delta \ge h \kappa\,\ell(p) - 3 M h^2/2$. Taking $h$ proportional to $\sqrt{\Delta}$ bounds $\ell(p)$. The "
    r"condition on $G_{v}$ holds if its derivative $G'_{v}$ in $\theta$ is nonnegative and, where $\ell(v) > 0$, is "
    "bounded away from $0$ near the wall."
)
# The same two lemmas, for a refutation: under one distribution, the regret is bounded away from 0 on a region.
UNDER_P = {
    STEP: Paragraph(
        r"\emph{Jump, then step.} Let a jump from $u$ lower $R_{p}$ by $J \ge 0$, and let a step from there lower it "
        r"at the rate $S \ge 0$. Suppose that $J + S \ge \kappa > 0$ all over a region, and that the second derivative "
        r"of $R_{p}$ along the step is at most $M$. A step of a small fixed length $h$ then gives "
        r"$\Delta \ge h \kappa - M h^2/2 > 0$. Directions are written in the unit vectors $e_{j}$."
    ),
    REFLECTION: Paragraph(
        r"\emph{Reflect, or step across.} Let $\theta \ge 0$ measure how far $u$ is from a wall. Let reflecting $u$ in "
        r"it lower $R_{p}$ by $G$, which is $0$ on the wall. On the wall, let a step across lower $R_{p}$ at the rate "
        r"$S$. Suppose that $G \ge \kappa \min(\theta, 1)$ and $S \ge \kappa > 0$ all over a region, and that the "
        r"second derivatives of $R_{p}$ along these moves are at most $M$ in size. Fix a small $h$. If "
        r"$\theta \ge h$, reflecting gives $\Delta \ge h \kappa$. If not, a step of length $h$ gives "
        r"$\Delta \ge h \kappa - 3 M h^2/2 > 0$. The condition on $G$ holds if its derivative $G'$ in $\theta$ is "
        "nonnegative, and is bounded away from $0$ near the wall. Directions are written in the unit vectors $e_{j}$."
    ),
}


def moves_of(cut: Json) -> list[Json]:
    """One for each box into which the proof splits its region."""
    if "split" in cut:
        return [move for case in cut["cases"] for move in moves_of(case)]
    return [cut] if "move" in cut else []


def lemmas(cuts: Sequence[Json]) -> list[Block]:
    moves = [move for cut in cuts for move in moves_of(cut)]
    kinds = {REFLECTION if "mirror" in move else STEP for move in moves}
    return [EXCESS, *(lemma for lemma in (STEP, REFLECTION) if lemma in kinds)]


def lemmas_under_p(cuts: Sequence[Json]) -> list[Block]:
    """For `fall_blocks`."""
    used = lemmas(cuts)
    return [own for lemma, own in UNDER_P.items() if lemma in used]
