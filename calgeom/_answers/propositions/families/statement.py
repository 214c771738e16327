"""The statement of a family's proposition: the loss, the surrogate and the link for every n, and the proved parts."""

from collections.abc import Sequence

from calgeom._answers.families.parts import Part
from calgeom._answers.propositions.certified import read_affine, read_nodes, read_rows
from calgeom._answers.propositions.document import Block, Continuation, Items, Typeset, details
from calgeom._answers.propositions.families.setting import INDICATOR, IndexedLosses, Setting
from calgeom._answers.propositions.formulas.algebra import ONE, Formula, Unwritable
from calgeom._answers.propositions.formulas.conversion import values
from calgeom._answers.propositions.formulas.losses import NORMALISER
from calgeom._answers.propositions.formulas.typesetting import latex
from calgeom._answers.propositions.inequalities.blocks import display, written
from calgeom._answers.propositions.notation import abridged, punctuated
from calgeom._answers.propositions.statement import glossary
from calgeom._model.closed_forms import largest_formula, regions_formula
from calgeom._model.formula import Notation
from calgeom._model.plain_math import plain_text

_MOST_COLUMNS = 10
_LONGEST_LINE = 200
_MOST_LISTED = 8  # labels whose losses are written one by one
_VERDICTS = {True: "calibrated", False: "not calibrated"}


def statement(setting: Setting, parts: Sequence[Part]) -> list[Block]:
    n = setting.n.rational
    labels = ", ".join(map(str, range(int(n)))) if n in (2, 3) else rf"0, \dots, {latex(setting.n - ONE)}"
    opening = Continuation(f"Let there be ${'n' if n is None else f'n = {n}'}$ labels $y = {labels}$.")
    loss = written(lambda: _loss(setting), "The target loss $L$ is given in the certificate.")
    psi = written(lambda: _surrogate(setting), r"The surrogate $\psi = (\psi_{y})$ is given in the certificate.")
    link = written(lambda: _link(setting), r"The link $\operatorname{pred}$ is given in the certificate.")
    return [opening, *loss, *psi, *link, *_claim(setting, parts)]


def _loss(setting: Setting) -> list[Block]:
    family = setting.family
    if family.matrix is not None:
        if max(len(family.matrix), len(family.matrix[0])) > _MOST_COLUMNS:
            raise Unwritable
        rows = [list(map(latex, values(family.loss_nodes, row, setting.parameters))) for row in family.matrix]
        body = " \\\\\n".join(map(" & ".join, rows))
        array = f"\\[ L = \\left(\\begin{{array}}{{{'c' * len(rows[0])}}}\n{body}\n\\end{{array}}\\right). \\]"
        cells = [list(map(plain_text, row)) for row in rows]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        text = "\n".join("  ".join(map(str.rjust, row, widths)) for row in cells)
        words = r"The target loss $L$, with a row for each label and a column for each prediction $t$, from $0$ on, is"
        return [Continuation(words), Typeset(array, text)]
    if family.top > 1:
        words = (
            f"the top-{family.top} loss: it is $0$ for a set of ${family.top}$ labels that holds $y$, and otherwise $1$"
        )
    elif family.cost is None:
        words = "the 0--1 loss: it is $0$ for predicting $y$, and $1$ for any other label"
    else:
        words = f"$0$ for predicting $y$, $1$ for any other label, and ${latex(setting.cost)}$ for abstaining"
    return [Continuation(f"The target loss $L$ is {words}.")]


def _typical_loss(setting: Setting) -> Formula:
    """The label's own term is written apart from the sum over the others, if that is plainer."""
    forms = [IndexedLosses(setting, setting.uses_softmax, named).of("y") for named in ((), ("y",))]
    return min(forms, key=lambda x: x.size + 6 * (INDICATOR in x.factors))


def surrogate_line(setting: Setting) -> str | None:
    """The formula for every n in plain text, if there is one and it is short."""
    try:
        if setting.family.formula is None:
            return None
        loss = _typical_loss(setting)
        line = plain_text(rf"\psi_{{y}}(u) = {latex(loss)}")
    except Unwritable:
        return None
    if setting.uses_softmax:
        line += ", with sigma = softmax(u)" + (" and Z its denominator" if NORMALISER in loss.factors else "")
    return line if len(line) <= _LONGEST_LINE else None


def _surrogate(setting: Setting) -> list[Block]:
    family = setting.family
    lines = []
    if family.formula is not None:
        shown = [_typical_loss(setting)]
        lines.append(rf"\psi_{{y}}(u) = {latex(shown[0])}")
        scores = "a real score $u_{j}$ for each label $j$"
        if setting.extra:
            scores += f" and a score $u_{{{setting.extra[0]}}}$ for abstaining"
    else:
        if sum(family.written) > 2 * _MOST_LISTED:
            raise Unwritable
        shown = []
        for n in family.written:
            losses = setting.losses_at(n)
            own = [losses.of(str(y)) for y in range(n)]
            size = rf" \quad (n = {n})" if len(family.written) > 1 else ""
            lines += [rf"\psi_{{{y}}}(u) = {latex(x)}{size}" for y, x in enumerate(own)]
            shown += own
        scores = "real scores" if len(family.written) > 1 else _scores(len(losses.scores))
    blocks: list[Block] = [Continuation(f"The surrogate takes {scores}, and is"), display(lines)]
    if setting.uses_softmax:
        blocks[1] = display(lines, ",")
        blocks.append(Continuation(_softmax_words(setting, shown[0])))
    return [*blocks, *glossary(blocks)]


def _scores(dim: int) -> str:
    entries = abridged([f"u_{{{i}}}" for i in range(dim)])
    return "one real score $u_{0}$" if dim == 1 else f"real scores $u = ({', '.join(entries)})$"


def _softmax_words(setting: Setting, loss: Formula) -> str:
    total = r"\sum_{k} e^{u_{k}}"
    if setting.extra:
        total = rf"e^{{u_{{{setting.extra[0]}}}}} + \sum_{{k < {setting.extra[0]}}} e^{{u_{{k}}}}"
    elif NORMALISER not in loss.factors:
        return rf"where $\sigma_{{j}} = e^{{u_{{j}}}} / {total}$ is the softmax."
    return rf"where $\sigma_{{j}} = e^{{u_{{j}}}} / Z$ is the softmax, with $Z = {total}$."


def link_notation(setting: Setting, n: int) -> Notation:
    family = setting.family
    dim = family.surrogate(n).dim - len(family.names)
    return Notation(dim, read_nodes((family.link or {}).get("nodes", [])))


def _link(setting: Setting) -> list[Block]:
    family = setting.family
    link = family.link
    if link is None:
        if family.top > 1:
            words = f"predicts the labels with the ${family.top}$ largest scores"
        elif setting.extra:
            words = f"predicts the label with the largest score, or abstains if that is $u_{{{setting.extra[0]}}}$"
        elif family.formula is None or family.matrix is not None:
            words = "makes the prediction whose number is that of the largest score"
        else:
            words = "predicts the label with the largest score"
        return [Continuation(rf"The link $\operatorname{{pred}}$ {words}, with ties broken in any way.")]
    notation = link_notation(setting, family.whole.first)
    if link.get("largest"):
        scores = [read_affine(score) for _, score in link["largest"]]
        formula = largest_formula(notation, scores, [int(t) for t, _ in link["largest"]])
    elif link["regions"]:
        regions = tuple((int(region["prediction"]), read_rows(region["rows"])) for region in link["regions"])
        formula = regions_formula(notation, regions, None if link["otherwise"] is None else int(link["otherwise"]))
    else:
        raise Unwritable
    return [Continuation("The link, with ties broken in any way, is"), Typeset(formula.latex(), formula.text())]


def _claim(setting: Setting, parts: Sequence[Part]) -> list[Block]:
    definition = Continuation(
        r"For a distribution $p$ of the label, write $R_{p}(u) = \sum_{y} p_{y} \psi_{y}(u)$ for the surrogate risk, "
        r"and $H(p)$ for its infimum over $u$. Call $(\psi, \operatorname{pred})$ \emph{calibrated} for $L$ if, for "
        r"every $p$, $R_{p}(u)$ is bounded away from $H(p)$ on the scores whose prediction does not minimise the "
        "expected target loss."
    )
    claims = [
        f"{_VERDICTS[part.calibrated]} {'if' if _is_one_member(part) else 'whenever'} {setting.members(part)}"
        for part in parts
        if part.calibrated is not None
    ]
    subject = r"Then $(\psi, \operatorname{pred})$ is"
    if len(claims) == 1:
        return [definition, Continuation(f"{subject} {claims[0]}.")]
    listed: list[Block] = [Continuation(subject), Items(punctuated(claims))]
    instead = f"{subject} calibrated, or not, on each of the {len(claims)} parts that the certificate lists."
    return [definition, *details(len(claims), lambda: listed, instead)]


def rate_claim(is_always: bool) -> Block:
    return Continuation(
        f"{'Moreover' if is_always else 'Where it is calibrated'}, the target regret of the prediction is at most "
        r"$\sqrt{R_{p}(u) - H(p)}$ times a constant that depends on neither $p$ nor $u$."
    )


def _is_one_member(part: Part) -> bool:
    return part.labels[0] == part.labels[1] and all(x.low == x.high for x in part.parameters.values())
