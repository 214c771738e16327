"""The proofs for a range of n. Each follows the theorem of the same name in the checker."""

from collections.abc import Sequence
from dataclasses import replace

from calgeom._answers.propositions.bends import curvature_blocks
from calgeom._answers.propositions.document import Block, Citation, Continuation, Paragraph
from calgeom._answers.propositions.families.setting import MEAN, IndexedLosses, Setting
from calgeom._answers.propositions.formulas.algebra import INDEX, ONE, ZERO, Unwritable, numeral
from calgeom._answers.propositions.formulas.losses import score
from calgeom._answers.propositions.formulas.typesetting import latex
from calgeom._answers.propositions.inequalities.blocks import written
from calgeom._answers.propositions.inequalities.region import Region, charted, coordinate
from calgeom._answers.propositions.lemmas import lemmas, lemmas_under_p
from calgeom._answers.propositions.moves import Move, Vertex, cut_blocks, fall_blocks
from calgeom._kernel.calculus.ranges import NONNEGATIVE, Range
from calgeom._kernel.families.family import Cell
from calgeom._kernel.numbers import Json


def _named(setting: Setting, cell: Cell) -> IndexedLosses:
    """In the labels that the certificate names."""
    return setting.losses_of(setting.letters[: min(cell.first, 3)])


def region_below(setting: Setting, cell: Cell, losses: IndexedLosses, high: str, low: str, is_largest: bool) -> Region:
    """Where u_high >= u_low, in the checker's variables: how far each score is below u_high, and then u_high."""
    order = _named(setting, cell).scores
    gaps = [low, *(label for label in order if label not in (high, low))]
    variables = {label: coordinate(f"x{i}") for i, label in enumerate(gaps) if label in losses.scores}
    if losses.n is None:
        variables[INDEX] = coordinate("z")
    if losses.names_mean:
        variables[MEAN] = coordinate("mean")
    level = coordinate(f"x{len(gaps)}")
    scores = {high: level.formula} | {label: level.formula - x.formula for label, x in variables.items()}
    sides = dict.fromkeys(variables.values(), Range(NONNEGATIVE) if is_largest else Range())
    sides |= {variables[low]: Range(NONNEGATIVE), level: Range()}
    members = setting.members_like(cell)
    # The proof may be for all n at once, but it cannot name more labels than there are.
    members = replace(members, first=max(members.first, len(losses.named)))
    region = charted(scores, sides, setting.constants(members))
    return replace(region, unnamed=setting.n - numeral(len(losses.named)) if losses.n is None else ZERO)


def _curvature(setting: Setting, cell: Cell) -> list[Block]:
    t, s, _ = setting.letters
    losses = setting.losses_of([t, s])
    unnamed = ZERO if losses.n else setting.n - numeral(2)
    return curvature_blocks(losses, [t], setting.constants(setting.members_like(cell)), unnamed)


def _pair_blocks(setting: Setting, cell: Cell, cut: Json, high: str, low: str, at: Sequence[Vertex]) -> list[Block]:
    losses, renumbered = _pair(setting, cell, cut)
    return cut_blocks(losses, region_below(setting, cell, losses, high, low, is_largest=True), renumbered, at)


def _pair(setting: Setting, cell: Cell, cut: Json) -> tuple[IndexedLosses, Json]:
    """The losses with two labels named, and the cut's proof in their numbering. It must leave the third alone."""
    losses = setting.losses_of(setting.letters[:2])
    if cell.first == 2:
        return losses, cut

    def renumbered(entry: Json) -> Json:
        if entry["nodes"] or any("2" in f for f in [entry["scores"], *entry["scores"].values()]):
            raise Unwritable
        lower = {str(i): str(i - 1) for i in (3, 4)}
        scores = {lower.get(i, i): {lower.get(j, j): c for j, c in f.items()} for i, f in entry["scores"].items()}
        return {"nodes": [], "scores": scores}

    def without_third(proof: Json) -> Json:
        if "split" in proof:
            return proof | {"cases": list(map(without_third, proof["cases"]))}
        return proof | {key: renumbered(proof[key]) for key in ("move", "mirror") if key in proof}

    return losses, without_third(cut)


def _swaps(setting: Setting, cell: Cell, cut: Json) -> bool:
    """Whether the move is to swap the two scores, or to step from one to the other."""
    if "mirror" not in cut:
        return False
    t, s, _ = setting.letters
    losses = _named(setting, cell)
    move = Move(losses, region_below(setting, cell, losses, t, s, is_largest=False), cut)
    return set(move.swapped or ()) == {t, s} and move.direction == {t: -ONE, s: ONE}


def write_every_n(setting: Setting, cell: Cell, proof: Json) -> list[Block]:
    family = setting.family
    t, s, _ = setting.letters
    cuts = proof["cuts"]
    if family.top > 1:
        reason = (
            f"A predicted set that is not optimal holds some label ${t}$ and leaves out some ${s}$ with "
            rf"$p_{{{s}}} > p_{{{t}}}$, although $u_{{{t}}} \ge u_{{{s}}}$."
        )
    else:
        reason = f"Let $u_{{{t}}}$ be the largest score, and let another label ${s}$ have $p_{{{s}}} > p_{{{t}}}$."
    blocks: list[Block] = [Continuation(reason)]
    if _swaps(setting, cell, cuts["labels"]):
        blocks += _by_swapping(setting, cell, cuts["labels"])
        general = [cut for name, cut in cuts.items() if name != "labels"]
    else:
        blocks += _by_any_move(setting, cell, cuts["labels"])
        general = list(cuts.values())

    if family.cost is not None and not setting.extra:
        words = (
            rf"The likeliest label has probability at least $1/n$, and here $1/n \ge {latex(ONE - setting.cost)}$. So "
            "predicting it is never worse than abstaining."
        )
        blocks.append(Continuation(words))
    elif family.cost is not None:
        blocks += written(lambda: _abstention(setting, cell, cuts), "The certificate has the moves for abstaining.")
    if general:
        blocks = [*lemmas(general), *blocks]
    regret = (
        "is a sum of such differences" if family.top > 1 else "does not exceed the largest of these functions of $p$"
    )
    closing = Continuation(
        rf"The target regret {regret}. So it is at most a multiple of $\sqrt{{\Delta}}$, and $\Delta$ is bounded away "
        "from $0$ wherever the link predicts wrongly."
    )
    return [*blocks, closing, *_curvature(setting, cell)]


def _by_swapping(setting: Setting, cell: Cell, cut: Json) -> list[Block]:
    """The mean score is the same after a swap, so it is held fixed under a name, if the gain depends on it."""
    losses, renumbered = _pair(setting, cell, cut)
    with_mean = IndexedLosses(setting, setting.uses_softmax, losses.named, names_mean=True)
    t, s = losses.named
    if losses.n is None and score(MEAN) in (with_mean.of(s) - with_mean.of(t)).factors:
        blocks = _swap_blocks(setting, cell, with_mean, renumbered)
        if not any(isinstance(block, Citation) for block in blocks):
            return blocks
    return _swap_blocks(setting, cell, losses, renumbered)


def _swap_blocks(setting: Setting, cell: Cell, losses: IndexedLosses, cut: Json) -> list[Block]:
    t, s = losses.named
    excess = f"(p_{{{s}}} - p_{{{t}}})"
    move = Move(losses, region_below(setting, cell, losses, t, s, setting.family.top == 1), cut)
    mean = (
        rf"Write ${latex(score(MEAN).formula)} = \frac{{1}}{{n}} \sum_{{j}} u_{{j}}$. Neither move changes it, so "
        "derivatives are taken with it held fixed. "
    )

    def write() -> list[Block]:
        return move.reasons(move.risk({s: ONE}), is_strict=True)

    return [
        Continuation(
            rf"{move.theta_words()} The surrogate treats all labels alike, so swapping $u_{{{t}}}$ and $u_{{{s}}}$ "
            rf"swaps $\psi_{{{t}}}$ and $\psi_{{{s}}}$ and leaves the other losses as they are. It lowers $R_{{p}}$ by "
            rf"${excess}\,G$, where $G = \psi_{{{s}}}(u) - \psi_{{{t}}}(u)$. This is $0$ at $\theta = 0$; let $G'$ be "
            rf"its derivative in $\theta$. Likewise, at $\theta = 0$, raising $u_{{{s}}}$ and lowering $u_{{{t}}}$ at "
            rf"unit speed lowers $R_{{p}}$ at the rate ${excess}\,S$, where $S$ is the rate at which $\psi_{{{s}}}$ "
            f"falls. {mean if losses.names_mean else ''}Then"
        ),
        *written(write, r"$G' \ge 0$, and $S$ and $G'$ near the wall are bounded away from $0$, by the certificate."),
        Paragraph(
            rf"So there is a $\kappa > 0$ such that, for every small $h > 0$, the swap gives "
            rf"$\Delta \ge h \kappa {excess}$ if $\theta \ge h$. If $\theta < h$, a step of length $h$ gives "
            rf"$\Delta \ge h \kappa {excess} - 3 M h^2/2$, where $M$ bounds the second derivatives of $R_{{p}}$. "
            rf"Taking $h$ proportional to $\sqrt{{\Delta}}$ bounds $p_{{{s}}} - p_{{{t}}}$ by a multiple of "
            r"$\sqrt{\Delta}$."
        ),
    ]


def _by_any_move(setting: Setting, cell: Cell, cut: Json) -> list[Block]:
    t, s, r = setting.letters
    losses = _named(setting, cell)
    region = region_below(setting, cell, losses, t, s, setting.family.top == 1)
    vertices = [Vertex({s: ONE}, ONE), Vertex({t: ONE, s: ONE}, ZERO), Vertex({r: ONE}, ZERO)][: len(losses.named)]
    third = [Continuation(f"By symmetry one further label ${r}$ stands for any others.")] * (r in losses.named)
    return [
        Continuation(rf"Take $\ell(p) = p_{{{s}}} - p_{{{t}}}$."),
        *third,
        *cut_blocks(losses, region, cut, vertices),
    ]


def _abstention(setting: Setting, cell: Cell, cuts: Json) -> list[Block]:
    t, s, _ = setting.letters
    cost = setting.cost
    level = latex(ONE - cost)
    tie = Vertex({t: ONE - cost, s: cost}, ZERO)
    return [
        Paragraph(
            f"Predicting ${t}$ is also wrong if abstaining is better, which is when $p_{{{t}}} < {level}$. Where "
            rf"$u_{{{t}}}$ is the largest score, take $\ell(p) = {level} - p_{{{t}}}$, and let ${s}$ stand for every "
            "other label."
        ),
        *_pair_blocks(setting, cell, cuts["predict"], t, setting.extra[0], [Vertex({s: ONE}, ONE - cost), tie]),
        Paragraph(
            f"Abstaining is wrong if some label has $p_{{{t}}} > {level}$. Where $u_{{{setting.extra[0]}}}$ is the "
            rf"largest score, take $\ell(p) = p_{{{t}}} - ({level})$."
        ),
        *_pair_blocks(setting, cell, cuts["abstain"], setting.extra[0], t, [Vertex({t: ONE}, cost), tie]),
    ]


def write_never_abstains(setting: Setting, cell: Cell, proof: Json) -> list[Block]:
    return [
        Continuation(
            "Let $p$ be uniform. Predicting any label has the expected loss $1 - 1/n$, which here exceeds the cost "
            f"${latex(setting.cost)}$ of abstaining. But the link never abstains. The losses are bounded below, so "
            "$R_{p}(u)$ comes arbitrarily close to $H(p)$, and always at scores whose prediction is wrong."
        )
    ]


def write_one_label(setting: Setting, cell: Cell, proof: Json) -> list[Block]:
    t, s, _ = setting.letters
    opening = (
        f"Let the label be ${t}$ for certain, so that ${t}$ is the only right prediction. Suppose that $u_{{{t}}}$ "
        f"is the largest score, and let ${s}$ be another label."
    )
    closing = (
        r"So $\Delta$ is bounded away from $0$ wherever the link is right, and $R_{p}$ approaches $H(p)$ only at "
        "scores where it is wrong."
    )

    def write() -> list[Block]:
        losses, cut = _pair(setting, cell, proof["cut"])
        return fall_blocks(losses, region_below(setting, cell, losses, t, s, is_largest=True), cut, {t: ONE})

    move = written(write, "The certificate has the move, and what it gains.")
    blocks = [Continuation(opening), *move, Continuation(closing)]
    return [*lemmas_under_p([proof["cut"]]), *blocks, *_curvature(setting, cell)]
