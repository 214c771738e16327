"""The statement of a verdict. It defines the loss, the surrogate and the link, and then makes its claim."""

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import combinations
from math import comb, isqrt

from calgeom._answers.propositions.certified import MOST_NAMES, Certified, CertifiedLoss
from calgeom._answers.propositions.document import Block, Citation, Continuation, Display, ProvedBound, Typeset, details
from calgeom._answers.propositions.links import link_formula
from calgeom._answers.propositions.notation import abridged, inequality_in_p, punctuated, series, vector
from calgeom._expression.printing.formulas import form_latex
from calgeom._kernel.numbers import number
from calgeom._model.names import numbered
from calgeom._provers.bounds.rounding import decimal_above, root_above
from calgeom._support.text import latex_number, latex_text, list_text, number_text

_MOST_COLUMNS = 16
_MOST_ROWS = 24
_FEW_LABELS = 5  # their matrix is as quick to read as any formula with a list
_MOST_TERMS = 200_000  # past this, the surrogate is not even tried as a formula
_SAME = Fraction(99, 100)  # a constant whose square is more than this share of another is no better to a reader
_WHERE = r"\text{where }"
_SQUARE_LOSSES: list[tuple[Callable[[int, int], int], str]] = [
    (lambda y, t: abs(y - t), r"$L_{yt} = \lvert y - t \rvert$"),
    (lambda y, t: (y - t) ** 2, "$L_{yt} = (y - t)^2$"),
    (
        lambda y, t: (y ^ t).bit_count(),
        "the Hamming loss: $L_{yt}$ counts the binary digits in which $y$ and $t$ differ",
    ),
]
_NOTATION = {
    "{softmax}": r"\operatorname{softmax}(u)_{j} = e^{u_{j}} / \sum_{k} e^{u_{k}}",
    "u_{<": r"u_{<m} = (u_{0}, \dots, u_{m - 1})",
    "{sigmoid}": r"\operatorname{sigmoid}(x) = 1/(1 + e^{-x})",
    "{softplus}": r"\operatorname{softplus}(x) = \ln(1 + e^{x})",
    "{logsumexp}": r"\operatorname{logsumexp}(x) = \ln \sum_{k} e^{x_{k}}",
    "{top}": r"\operatorname{top}_{k} \text{ is the sum of the } k \text{ largest terms}",
    "{huber}": r"\operatorname{huber}_{m}(x) = x^2 - \max(\lvert x \rvert - m, 0)^2",
    "_+": r"(x)_+ = \max(x, 0)",
    " = y]": r"[j = y] \text{ is } 1 \text{ if } j = y \text{ and } 0 \text{ otherwise}",
}


def statement(c: Certified, proved: ProvedBound | None = None) -> list[Block]:
    return [*_setting(c), *_claim(c), *_bound(c, proved)]


@lru_cache(maxsize=4)  # a proof asks how much room it leaves
def _setting(c: Certified) -> list[Block]:
    definitions = [*_surrogate_formula(c), *link_definition(c)]
    return [*loss_definition(c), *definitions, *glossary(definitions), *_restriction(c)]


def glossary(blocks: list[Block]) -> list[Block]:
    """The meaning of whatever notation the blocks use."""
    latex = " ".join(block.latex() for block in blocks)
    meanings = [words for symbol, words in _NOTATION.items() if symbol in latex]
    return [Continuation(f"Here {series(meanings)}.")] if meanings else []


def with_glossary(proof: list[Block], claim: list[Block]) -> list[Block]:
    """Notation that the proof is the first to use is explained at its start."""
    latex = " ".join(block.latex() for block in proof)
    said = latex + " ".join(block.latex() for block in claim)
    meanings = [words for symbol, words in _NOTATION.items() if symbol in latex and words not in said]
    return [Continuation(f"Below, {series(meanings)}."), *proof] if meanings else proof


def loss_definition(c: CertifiedLoss) -> list[Block]:
    opening = f"Let the labels be {_numbering('y', c.labels)}, and the predictions {_numbering('t', c.predictions)}."
    if formula := _loss_formula(c):
        return [Continuation(f"{opening} The target loss is {formula}.")]
    cells = [list(map(number_text, row)) for row in c.matrix] if c.k <= _MOST_COLUMNS and c.n <= _MOST_ROWS else []
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    if not cells or sum(widths) + 2 * c.k > 90:
        return [Citation(rf"{opening} The target loss $L$ is the ${c.n} \times {c.k}$ matrix in the certificate.")]
    rows = " \\\\\n".join(" & ".join(map(_slashed, row)) for row in c.matrix)
    latex = f"\\[ L = \\left(\\begin{{array}}{{{'c' * c.k}}}\n{rows}\n\\end{{array}}\\right). \\]"
    text = "\n".join("  ".join(map(str.rjust, row, widths)) for row in cells)
    return [Continuation(f"{opening} The target loss $L$, with a row for each label, is"), Typeset(latex, text)]


def _slashed(x: Fraction) -> str:
    """A fraction in a matrix is easier to read on one line."""
    return str(x) if "frac" in latex_number(x) else latex_number(x)


def _numbering(symbol: str, names: tuple[str, ...]) -> str:
    count = len(names)
    numbers = ", ".join(abridged(numbered(count)))
    named = [t for t, name in enumerate(names) if name != str(t)]
    if not named or len(named) > MOST_NAMES:
        return f"${symbol} = {numbers}$"
    quoted = [rf"\textsf{{{latex_text(name)}}}" for name in names]
    if len(named) < count:
        return f"${symbol} = {numbers}$ ({', '.join(f'${t}$ is {quoted[t]}' for t in named)})"
    return f"${symbol} = {numbers}$ ({list_text(quoted, most=count)})"


def _loss_formula(c: CertifiedLoss) -> str | None:
    """The losses that are quicker to read as a formula than as a matrix."""
    if c.n < 3 or c.k < c.n:
        return None
    for entry, words in _SQUARE_LOSSES if c.k == c.n else ():
        if all(x == entry(y, t) for y, row in enumerate(c.matrix) for t, x in enumerate(row)):
            return words
    for size in range(2, c.n - 1):
        if comb(c.n, size) == c.k:
            sets = combinations(range(c.n), size)
            if all(row[t] == (y not in chosen) for t, chosen in enumerate(sets) for y, row in enumerate(c.matrix)):
                return (
                    f"the top-{size} loss: the predictions are the sets of ${size}$ labels, in lexicographic order, "
                    "and $L_{yt}$ is $0$ if set $t$ holds $y$, and $1$ otherwise"
                )
    costs = [row[y - 1] for y, row in enumerate(c.matrix)]  # of a mistake under each label
    is_weighted = all(x == costs[y] * (y != t) for y, row in enumerate(c.matrix) for t, x in enumerate(row))
    if is_weighted and c.k == c.n > _FEW_LABELS and set(costs) != {1}:
        return rf"$L_{{yt}} = 0$ if $t = y$, and otherwise entry $y$ of ${vector(costs)}$"
    if any(x != (y != t) for y, row in enumerate(c.matrix) for t, x in enumerate(row[: c.n])):
        return None
    if c.k == c.n:
        return "the 0--1 loss: $L_{yt}$ is $0$ if $t = y$, and $1$ otherwise"
    if c.k == c.n + 1 and len({row[-1] for row in c.matrix}) == 1:
        cost = latex_number(c.matrix[0][-1])
        return f"$L_{{yt}} = 0$ if $t = y$, ${cost}$ if $t = {c.n}$, and $1$ otherwise"
    return None


def surrogate_definition(c: Certified) -> list[Block]:
    blocks = _surrogate_formula(c)
    return [*blocks, *glossary(blocks)]


def _surrogate_formula(c: Certified) -> list[Block]:
    dim = c.form.dim - c.form.hidden
    entries = [f"u_{{{i}}}" for i in range(dim)]
    scores = "one real score $u_{0}$" if dim == 1 else f"real scores $u = ({', '.join(abridged(entries))})$"
    citation = rf"The surrogate $\psi = (\psi_{{y}})$ takes {scores}, and is given in the certificate."

    def write() -> list[Block]:
        lines = form_latex(c.form, numbered(c.n))
        for i in range(len(lines) - 1, 0, -1):
            if lines[i - 1].startswith(_WHERE):
                lines[i] = lines[i].replace(_WHERE, r"\text{and }")
        blocks: list[Block] = [Continuation(f"The surrogate takes {scores}, and is"), Display(punctuated(lines))]
        if any(r"\dots" in line for line in lines):
            blocks.append(Citation("The certificate has the tables in full."))
        return blocks

    size = sum(len(arg.terms) for node in c.form.nodes for arg in node.args)
    blocks: list[Block] = details(0, write, citation) if size <= _MOST_TERMS else [Citation(citation)]
    if c.form.hidden:
        hidden = series(abridged([f"u_{{{i}}}" for i in range(dim, c.form.dim)]))
        sight = "is not given" if c.link and c.link.get("mean") else "does not see"
        blocks.append(Continuation(f"The link {sight} $v$. Below it counts among the scores, as {hidden}."))
    return blocks


def link_definition(c: Certified) -> list[Block]:
    if c.link is None:
        return []

    def write() -> list[Block]:
        formula = link_formula(c)
        name = f" ({formula.name})" if formula.name and "rule" in formula.name else ""
        opening = f"The link{name}, with ties broken in any way, is"
        return [Continuation(opening), Typeset(formula.latex(), replace(formula, name="").text())]

    return details(0, write, r"The link $\operatorname{pred}$ is given in the certificate.")


def _restriction(c: Certified) -> list[Block]:
    areas = c.areas
    if areas is None:
        return []

    def write() -> list[Block]:
        cases = [series([inequality_in_p(row, c.n, row in area.strict) for row in area.closure]) for area in areas]
        if not all(cases):
            return [Continuation("Let $P$ be the set of all distributions.")]
        joiner = " or " if all(len(area.closure) == 1 for area in areas) else "; or with "
        return [Continuation(f"Let $P$ be the set of distributions $p$ with {joiner.join(cases)}.")]

    return details(len(areas), write, "Let $P$ be the set of distributions that the certificate gives.")


def _claim(c: Certified) -> list[Block]:
    setting = (
        r"Write $R_{p}(u) = \sum_{y} p_{y} \psi_{y}(u)$ for the surrogate risk, $H(p)$ for its infimum over $u$, "
        r"and $L_{t}$ for column $t$ of $L$."
    )
    target = "$L$" if c.areas is None else "$L$ on $P$"
    if not c.calibrated:
        subject = (
            "no link makes $\\psi$ calibrated" if c.link is None else r"$(\psi, \operatorname{pred})$ is not calibrated"
        )
        link = "the link" if c.link is not None else "any given link"
        claim = (
            f"Then {subject} for {target}: for {link} there is a {c.allowed} under which $R_{{p}}(u)$ comes "
            r"arbitrarily close to $H(p)$ at scores whose prediction $t$ does not minimise $p \cdot L_{t}$."
        )
        return [Continuation(f"{setting} {claim.replace('for the link there', 'there')}")]
    subject = r"some link $\operatorname{pred}$ makes $\psi$" if c.link is None else r"$(\psi, \operatorname{pred})$ is"
    claim = (
        f"Then {subject} calibrated for {target}: for every {c.allowed}, $R_{{p}}(u)$ is bounded away from $H(p)$ on "
        r"the scores whose prediction $t$ does not minimise $p \cdot L_{t}$."
    )
    return [Continuation(f"{setting} {claim}")]


def _decimal(x: Fraction) -> str:
    """A constant that was rounded up."""
    if x >= 10**9 or 10**12 % x.denominator:
        return latex_number(x)
    return f"{Decimal(x.numerator) / x.denominator:f}"


def _root(square: Fraction) -> str:
    """Exactly if that is short, and otherwise rounded up."""
    root = Fraction(isqrt(square.numerator), isqrt(square.denominator))
    if root**2 == square:
        return latex_number(root) if root.denominator < 100 else _decimal(root)
    return rf"\sqrt{{{square}}}" if len(str(square)) <= 4 else _decimal(decimal_above(root_above(square)))


def _bound(c: Certified, proved: ProvedBound | None) -> list[Block]:
    constant = c.document.get("regret_constant")
    if constant == "infinite":
        return [Continuation("No multiple of the surrogate regret bounds the target regret on all of $P$.")]
    opening = Continuation("Moreover, for every such $p$ and every $u$,")
    if constant is not None:
        factor = number(constant)
        if not factor:
            return [opening, Display([_inequality("0", Fraction(1)) + "."])]
        if proved is not None and proved.exists:  # the written proof shows only that there is a constant
            remark = f"(A machine-checked certificate shows that the smallest is ${latex_number(factor)}$.)"
            return [
                opening,
                Display([_inequality("C", Fraction(1)) + ","]),
                Continuation(f"for a constant $C$. {remark}"),
            ]
        tightness = Continuation("and no smaller constant will do for every way of breaking ties.")
        return [opening, Display([_inequality(latex_number(factor), Fraction(1)) + ","]), tightness]
    if (bound := c.document.get("regret_bound")) is None:
        return []

    # The claim is what the written proof shows. What only the checker shows is a remark.
    factor = number(bound["constant"])
    exponent = number(bound["exponent"])
    how = f" {proved.certificate}" if proved is not None and proved.certificate else ""
    if proved is None or not proved.exists:
        remark = r"(The proof below leaves out a regret bound, which a machine-checked certificate shows:"
        return [Continuation(f"{remark} ${_inequality(_decimal(factor), exponent)}$.{how})")]
    blocks: list[Block]
    if proved.square is None:
        blocks = [opening, Display([_inequality("C", Fraction(1, 2)) + ","]), Continuation("for a constant $C$.")]
    else:
        blocks = [opening, Display([_inequality(_root(proved.square), Fraction(1, 2)) + "."])]
    if exponent != Fraction(1, 2):
        blocks.append(
            Continuation(f"(A machine-checked certificate shows that ${_inequality(_decimal(factor), exponent)}$.)")
        )
    elif proved.square is None or factor**2 < proved.square * _SAME:
        blocks.append(
            Continuation(f"(A machine-checked certificate shows that the constant ${_decimal(factor)}$ will do.{how})")
        )
    return blocks


def _inequality(factor: str, exponent: Fraction) -> str:
    excess = r"R_{p}(u) - H(p)"
    if exponent == Fraction(1, 2):
        right = rf"\sqrt{{{excess}}}"
    elif exponent != 1:
        right = rf"\bigl({excess}\bigr)^{{{exponent}}}"
    else:
        right = excess if factor == "1" else rf"\bigl({excess}\bigr)"
    right = {"0": "0", "1": right}.get(factor, rf"{factor}\,{right}")
    return rf"p \cdot L_{{\operatorname{{pred}}(u)}} - \min_{{t}} p \cdot L_{{t}} \le {right}"
