"""A proposition as a list of blocks. Each is written once, in LaTeX, and prints as LaTeX or as plain text."""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Protocol

from calgeom._model.plain_math import plain_text

IN_THE_CERTIFICATE = "which the certificate shows in"  # a citation in the middle of a list
MOST_ROWS = 36  # of the tables and lists that one step of a proof may show
_MOST_CHARACTERS = 3600  # of one step, in plain text: about a page
PAGE = 46  # lines of LaTeX's article class, whose page is as small as any journal's
_LINE = 100  # characters of plain text on a line
_PAGE_WIDTH = 66  # digits that fit across a page in LaTeX
_TEXT_WIDTH = 82  # the same, for running text, whose letters are narrower
_TALLEST_TABLE = 20  # lines; a table cannot run over a page, so a taller one is set in parts
_LONG_LIST = 15  # lines
_NARROWEST = 14  # digits in a column whose cells are broken into lines
_FORMULA = re.compile(r"(?<!\\)\$.*?(?<!\\)\$")
_GREEK = re.compile(r"\b(alpha|beta|gamma|delta|eta|theta|sigma|phi|chi|psi|omega)\b")
_RATIONAL = re.compile(r"\\frac(?=\{\d+\}\{\d+\})")
_LEADING_MINUS = re.compile(r"^(\\displaystyle )?-")  # after an alignment mark, it would be set as a difference
_TALL = re.compile(r"\\(frac|sum|Bigl)")  # in a display, these take two lines
_TIGHT = r"\topsep=3pt \itemsep=1pt \parsep=0pt}\raggedright\lineskip=2pt\lineskiplimit=2pt"
_HANGING = r"\begin{list}{}{\leftmargin=3em \itemindent=-1.5em \labelsep=0pt " + _TIGHT  # later lines go further in
_BULLETS = r"\begin{list}{$\bullet$}{\leftmargin=1.5em " + _TIGHT
_TIE = "\x01"  # marks the start of a formula, and then its spaces; a printable name cannot hold it
_UNTIE = "\x02"


class Block(Protocol):
    def latex(self) -> str: ...

    def text(self) -> str: ...

    def height(self) -> float:
        """Roughly, in lines of a page."""


@dataclass(frozen=True)
class Paragraph:
    """Running text, with mathematics between dollar signs."""

    content: str

    def latex(self) -> str:
        return "\n" + self.content

    def text(self) -> str:
        return "\n" + _wrapped(self.content)

    def height(self) -> float:
        return _printed_width(self.content) / _TEXT_WIDTH + 0.5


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

    @property
    def _is_wide(self) -> bool:
        return max(map(_printed_width, self.lines)) > _PAGE_WIDTH

    @cached_property
    def _rows(self) -> list[str]:
        """Short lines are set side by side."""
        rows: list[str] = []
        for line in (_RATIONAL.sub(r"\\tfrac", line) for line in self.lines):
            is_listed = bool(rows) and rows[-1].endswith(",") and not any(r"\quad" in each for each in self.lines)
            if is_listed and _printed_width(rows[-1] + line) + 3 * (rows[-1].count(r"\quad") + 3) <= _PAGE_WIDTH:
                rows[-1] += rf" \quad {line}"
            else:
                rows.append(line)
        return rows

    def latex(self) -> str:
        if self._is_wide:
            lines = [line.replace(", ", r",\allowbreak ") for line in self._rows]
            return "\n".join([_HANGING, *(rf"\item ${line}$" for line in lines), r"\end{list}"])
        if len(self._rows) == 1:
            return rf"\[ {self._rows[0]} \]"
        return (
            "\\begin{align*}\n"
            + " \\\\\n".join("& " + _LEADING_MINUS.sub(r"\1{-}", row) for row in self._rows)
            + "\n\\end{align*}"
        )

    def height(self) -> float:
        if self._is_wide:
            return 1 + sum(_running_height(row, _PAGE_WIDTH - 6) for row in self._rows)
        return 1.5 + sum(2.2 if _TALL.search(row) else 1.25 for row in self._rows)

    def text(self) -> str:
        return "\n".join(_wrapped(line, "    ", "        ") for line in self.lines)


@dataclass(frozen=True)
class Items:
    """A list of short paragraphs."""

    items: Sequence[str]

    def latex(self) -> str:
        begin = _BULLETS + r"\small" * self._is_long
        return "\n".join([begin, *(rf"\item {item}" for item in self.items), r"\end{list}"])

    @property
    def _is_long(self) -> bool:
        """Then it is set small, as a table is."""
        return sum(map(_printed_width, self.items)) > _LONG_LIST * _PAGE_WIDTH

    def height(self) -> float:
        size = 0.92 if self._is_long else 1
        return 1 + size * sum(_running_height(item, _PAGE_WIDTH / size) for item in self.items)

    def text(self) -> str:
        return "\n".join(_wrapped(item, "  - ", "    ") for item in self.items)


@dataclass(frozen=True)
class Table:
    """Cells of running text. Long ones are broken into lines, and a table that is still too wide is set as a list."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def _as_items(self) -> Items:
        """A column whose name is one formula gives equations. Empty cells are left out."""
        names = [name + (" =" if _FORMULA.findall(name) == [name] else ":") for name in self.header]
        rows = ([f"{name} {cell}" for name, cell in zip(names, row, strict=True) if cell] for row in self.rows)
        return Items(["; ".join(row) + "." for row in rows])

    @cached_property
    def _breaks(self) -> dict[int, float] | None:
        """The width of each column whose cells are broken into lines. None if the table is too wide even so."""
        widths = [max(map(_printed_width, column)) for column in zip(self.header, *self.rows, strict=True)]
        room: float = _PAGE_WIDTH + 8 - 3 * len(widths)  # it is set small
        if sum(widths) <= room:
            return {}
        cells = zip(*self.rows, strict=True)
        breakable = [j for j, column in enumerate(cells) if any("$, $" in cell for cell in column)]
        room -= sum(width for j, width in enumerate(widths) if j not in breakable)
        if room < _NARROWEST * max(len(breakable), 1) or not breakable:
            return None
        return dict.fromkeys(breakable, room / len(breakable))

    @property
    def is_plain(self) -> bool:
        """Whether each row fits on one line."""
        return self._breaks == {}

    def _heights(self) -> list[float]:
        breaks = (self._breaks or {}).items()
        lines = (max([1, *(math.ceil(1.2 * _printed_width(row[j]) / room) for j, room in breaks)]) for row in self.rows)
        return [0.2 + 0.95 * count for count in lines]

    def latex(self) -> str:
        if (breaks := self._breaks) is None:
            return self._as_items().latex()
        columns = [rf"p{{{breaks[j] / 2:.1f}em}}" if j in breaks else "l" for j in range(len(self.header))]
        ragged = [r"\raggedright " * (j in breaks) for j in range(len(self.header))]
        end = r" \tabularnewline" if breaks else r" \\"
        header, *rows = (" & ".join(map(str.__add__, ragged, row)) + end for row in [self.header, *self.rows])
        size = math.ceil(len(rows) / math.ceil(sum(self._heights()) / _TALLEST_TABLE))
        parts = [
            "\n".join([rf"\begin{{tabular}}{{{''.join(columns)}}}", header + r" \hline", *rows[i : i + size]])
            + "\n\\end{tabular}"
            for i in range(0, len(rows), size)
        ]
        begin = r"\begin{center}\small\renewcommand{\arraystretch}{1.25}"
        return "\n".join([begin, "\\par\\medskip\n".join(parts), r"\end{center}"])

    def height(self) -> float:
        return self._as_items().height() if self._breaks is None else 3 + sum(self._heights())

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

    def height(self) -> float:
        return 2 + sum(math.ceil(len(line) / _LINE) for line in self.as_text.splitlines())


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

    def height(self) -> float:
        return 0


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


def height(blocks: Sequence[Block]) -> float:
    return sum(block.height() for block in _merged(blocks))


def _running_height(latex: str, width: float) -> float:
    """Of an entry of a list. A fraction of full size is stacked, so it is taller and narrower."""
    if "displaystyle" in latex and _TALL.search(latex):
        return 2 * math.ceil(0.8 * _printed_width(latex) / width)
    return 1.1 * math.ceil(_printed_width(latex) / width)


@lru_cache(maxsize=1024)
def _printed_width(latex: str) -> float:
    """Roughly, in digits. Brackets around an index take no room, a fraction is stacked, and a point is narrow."""
    text = re.sub(r"[][]|/\d+", "", _GREEK.sub("xx", plain_text(latex)))
    return len(text) - (text.count(" ") + len(re.findall(r"\d[.,]", text))) / 2


def _wrapped(latex: str, first: str = "", rest: str = "") -> str:
    """Lines of plain text. A short formula is not broken across two."""
    text = _FORMULA.sub(lambda match: match[0] if len(match[0]) > _LINE else _TIE + match[0] + _UNTIE, latex)
    text = re.sub(f"{_TIE}(.*?){_UNTIE}", lambda match: match[1].strip().replace(" ", _TIE), plain_text(text))
    lines = textwrap.fill(
        text, _LINE, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False, break_long_words=False
    )
    return lines.replace(_TIE, " ")
