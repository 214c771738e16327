"""A proposition as a list of blocks. Each is written once, in LaTeX, and prints as LaTeX or as plain text."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol

from calgeom._model.plain_math import plain_text

IN_THE_CERTIFICATE = "which the certificate shows in"  # a citation in the middle of a list
MOST_ROWS = 36  # of the tables and lists that one step of a proof may show
_MOST_CHARACTERS = 3600  # of one step, in plain text: about a page
_LINE = 100  # characters of plain text on a line
_PAGE_WIDTH = 66  # digits that fit across a page in LaTeX
_NARROWEST = 14  # digits in a column whose cells are broken into lines
_FORMULA = re.compile(r"(?<!\\)\$.*?(?<!\\)\$")
_GREEK = re.compile(r"\b(alpha|beta|gamma|delta|eta|theta|sigma|phi|chi|psi|omega)\b")
_HANGING = (  # lines that go on under themselves, further in
    r"\begin{list}{}{\leftmargin=4em \itemindent=-2.5em \labelsep=0pt \itemsep=2pt \parsep=0pt}"
    r"\raggedright\lineskip=3pt\lineskiplimit=3pt"
)
_TIE = "\x01"  # marks the start of a formula, and then its spaces; a printable name cannot hold it
_UNTIE = "\x02"


class Block(Protocol):
    def latex(self) -> str: ...

    def text(self) -> str: ...


@dataclass(frozen=True)
class Paragraph:
    """Running text, with mathematics between dollar signs."""

    content: str

    def latex(self) -> str:
        return "\n" + self.content

    def text(self) -> str:
        return "\n" + _wrapped(self.content)


class Continuation(Paragraph):
    """Text that goes on with the paragraph before it, as after a display."""

    def latex(self) -> str:
        return self.content

    def text(self) -> str:
        return _wrapped(self.content)


class Citation(Continuation):
    """Text that stands in for details which are left to the certificate."""


@dataclass(frozen=True)
class Display:
    """Lines of mathematics. Those too long for a display are set as running text, which can break."""

    lines: Sequence[str]

    def latex(self) -> str:
        if max(map(_printed_width, self.lines)) > _PAGE_WIDTH:
            lines = [line.replace(", ", r",\allowbreak ") for line in self.lines]
            return "\n".join([_HANGING, *(rf"\item ${line}$" for line in lines), r"\end{list}"])
        if len(self.lines) == 1:
            return rf"\[ {self.lines[0]} \]"
        return "\\begin{align*}\n" + " \\\\\n".join(f"& {line}" for line in self.lines) + "\n\\end{align*}"

    def text(self) -> str:
        return "\n".join(_wrapped(line, "    ", "        ") for line in self.lines)


@dataclass(frozen=True)
class Items:
    """A list of short paragraphs."""

    items: Sequence[str]

    def latex(self) -> str:
        entries = "".join(f"\\item {item}\n" for item in self.items)
        return "\\begin{itemize}\\raggedright\\setlength{\\itemsep}{0pt}\n" + entries + "\\end{itemize}"

    def text(self) -> str:
        return "\n".join(_wrapped(item, "  - ", "    ") for item in self.items)


@dataclass(frozen=True)
class Table:
    """Cells of running text. Long ones are broken into lines, and a table that is still too wide is set as a list."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def _as_items(self) -> Items:
        names = [name + (" =" if _FORMULA.fullmatch(name) else ":") for name in self.header]
        return Items(["; ".join(map(" ".join, zip(names, row, strict=True))) + "." for row in self.rows])

    def latex(self) -> str:
        widths = [max(map(_printed_width, column)) for column in zip(self.header, *self.rows, strict=True)]
        room: float = _PAGE_WIDTH + 8 - 3 * len(widths)  # it is set small
        columns = ["l"] * len(widths)
        if sum(widths) > room:
            cells = zip(*self.rows, strict=True)
            breakable = [j for j, column in enumerate(cells) if any("$, $" in cell for cell in column)]
            room -= sum(width for j, width in enumerate(widths) if j not in breakable)
            if room < _NARROWEST * max(len(breakable), 1) or not breakable:
                return self._as_items().latex()
            for j in breakable:
                columns[j] = rf"p{{{room / len(breakable) / 2:.1f}em}}"
        ragged = ["" if column == "l" else r"\raggedright " for column in columns]
        end = r" \tabularnewline" if any(ragged) else r" \\"
        header, *rows = (" & ".join(map(str.__add__, ragged, row)) + end for row in [self.header, *self.rows])
        begin = (
            r"\begin{center}\small\renewcommand{\arraystretch}{1.25}"
            + "\n"
            + rf"\begin{{tabular}}{{{''.join(columns)}}}"
        )
        return "\n".join([begin, header + r" \hline", *rows, r"\end{tabular}", r"\end{center}"])

    def text(self) -> str:
        cells = [list(map(plain_text, row)) for row in [self.header, *self.rows]]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        if sum(widths) + 2 * len(widths) > _LINE + 40:
            return self._as_items().text()
        return "\n".join("    " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


@dataclass(frozen=True)
class Typeset:
    """A block that has been written both ways already."""

    as_latex: str
    as_text: str

    def latex(self) -> str:
        return self.as_latex

    def text(self) -> str:
        return textwrap.indent(self.as_text, "    ")


@dataclass(frozen=True)
class ProvedBound:
    """What a written proof shows of a bound C·√regret. It prints as nothing, and the statement claims no more."""

    exists: bool
    square: Fraction | None = None
    """C², if the proof gives a value."""
    certificate: str = ""
    """A sentence on what the certificate holds for its own constant."""

    def latex(self) -> str:
        return ""

    def text(self) -> str:
        return ""


@dataclass(frozen=True)
class Proposition:
    statement: Sequence[Block]
    proof: Sequence[Block]

    @property
    def is_complete(self) -> bool:
        """Whether it can be read without the certificate."""
        blocks = [*self.statement, *self.proof]
        return not any(isinstance(block, Citation) or IN_THE_CERTIFICATE in block.latex() for block in blocks)

    def latex(self) -> str:
        statement, proof = (_joined(block.latex() for block in _merged(part)) for part in (self.statement, self.proof))
        title = "" if self.is_complete else "[Outline of the proof]"
        return (
            f"\\begin{{proposition}}\\sloppy\n{statement}\n\\end{{proposition}}\n"
            f"\\begin{{proof}}{title}\\sloppy\n{proof}\n\\end{{proof}}\n"
        )

    def text(self) -> str:
        statement, proof = (_joined(block.text() for block in part) for part in (self.statement, self.proof))
        title = "Proof." if self.is_complete else "Outline of the proof."
        return f"Proposition.\n{statement}\n\n{title}\n{proof}"


def details(rows: int, write: Callable[[], list[Block]], instead: str) -> list[Block]:
    """The blocks, which show this many rows, if they fit on a page. Otherwise a sentence that cites the certificate."""
    if rows <= MOST_ROWS:
        blocks = write()
        if length(blocks) <= _MOST_CHARACTERS:
            return blocks
    return [Citation(instead)]


def _merged(blocks: Sequence[Block]) -> list[Block]:
    """Lists that follow one another are one list."""
    merged: list[Block] = []
    for block in blocks:
        if merged and isinstance(block, Items) and isinstance(merged[-1], Items):
            block = Items([*merged[-1].items, *block.items])
            merged.pop()
        merged.append(block)
    return merged


def _joined(texts: Iterable[str]) -> str:
    return "\n".join(filter(None, texts)).strip()


def length(blocks: Sequence[Block]) -> int:
    """In characters of plain text."""
    return sum(len(" ".join(block.text().split())) for block in blocks)


def _printed_width(latex: str) -> float:
    """Roughly, in digits. Brackets around an index take no room, and a fraction is stacked."""
    text = re.sub(r"[][]|/\d+", "", _GREEK.sub("xx", plain_text(latex)))
    return len(text) - text.count(" ") / 2


def _wrapped(latex: str, first: str = "", rest: str = "") -> str:
    """Lines of plain text. A short formula is not broken across two."""
    text = _FORMULA.sub(lambda match: match[0] if len(match[0]) > _LINE else _TIE + match[0] + _UNTIE, latex)
    text = re.sub(f"{_TIE}(.*?){_UNTIE}", lambda match: match[1].strip().replace(" ", _TIE), plain_text(text))
    lines = textwrap.fill(
        text, _LINE, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False, break_long_words=False
    )
    return lines.replace(_TIE, " ")
