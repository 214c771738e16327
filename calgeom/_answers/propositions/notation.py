"""Numbers, vectors and inequalities in p, as LaTeX mathematics."""

import math
from collections.abc import Callable, Iterable, Sequence
from decimal import ROUND_DOWN, Context, Decimal
from fractions import Fraction
from itertools import groupby

from calgeom._exact.affine import Affine
from calgeom._geometry.cover import Piece
from calgeom._geometry.polytope import simplex_rows
from calgeom._model.distributions import shortest_row
from calgeom._support.text import latex_number, list_text

_SHORT = 8  # a longer vector has its longest run of equal entries abridged
_UNBROKEN = 48  # a vector of no more characters stays on one line


def listing(entries: Iterable[str]) -> str:
    runs = [list(run) for _, run in groupby(entries)]
    longest = max(runs, key=len, default=[])
    if sum(map(len, runs)) > _SHORT and len(longest) > 3:
        longest[1:-1] = [r"\dots"]
    shown = [entry for run in runs for entry in run]
    separator = ", " if len("".join(shown)) <= _UNBROKEN else r",\allowbreak "
    return f"({separator.join(shown)})"


def numeral(x: Fraction) -> str:
    """A fraction, or a decimal where that is exact and easier to read."""
    if x.denominator > 1000 and 10**20 % x.denominator == 0 and abs(x) < 10**6:
        return f"{Decimal(x.numerator) / x.denominator:f}"
    return latex_number(x)


def vector(values: Iterable[Fraction]) -> str:
    """One score, or one weight, needs no brackets."""
    entries = list(map(numeral, values))
    return entries[0] if len(entries) == 1 else listing(entries)


def decimal(x: float | Fraction, significant: int = 4, dots: str = "") -> str:
    """`dots` follow the digits, to mark them as the start of an irrational number."""
    if dots:
        x = float(Context(significant, ROUND_DOWN).create_decimal(repr(float(x))))
    digits, _, exponent = f"{float(x) + 0.0:{'#' if dots else ''}.{significant}g}".partition("e")
    return rf"{digits}{dots} \cdot 10^{{{int(exponent)}}}" if exponent else digits + dots


def series(items: Sequence[str], conjunction: str = "and") -> str:
    """Formulas joined as in a sentence, with none left out."""
    return list_text([f"${item}$" for item in items], conjunction, most=len(items))


def punctuated(lines: Sequence[str], last: str = ".") -> list[str]:
    return [*(line + "," for line in lines[:-1]), lines[-1] + last]


def abridged(items: Sequence[str]) -> list[str]:
    """A run of consecutively numbered items, by its ends if it is long."""
    return list(items) if len(items) <= 3 else [items[0], r"\dots", items[-1]]


def combination(terms: Iterable[tuple[Fraction, str]], write: Callable[[Fraction], str] = numeral) -> str:
    """Coefficients times symbols. The constant has the empty symbol."""
    words = []
    for c, symbol in terms:
        if c:
            size = "" if abs(c) == 1 and symbol else write(abs(c))
            words.append(f"{'-' if c < 0 else '+'} {size}{symbol}")
    text = " ".join(words) or "0"
    return text.removeprefix("+ ") if text[0] != "-" else "-" + text[2:]


def in_p(form: Affine) -> str:
    ordered = sorted(form.terms.items(), key=lambda term: (term[1] < 0, term[0]))
    return combination([(form.constant, ""), *((c, f"p_{{{y}}}") for y, c in ordered)])


def inequality_in_p(row: Affine, n: int, strict: bool = False) -> str:
    """row(p) >= 0, with as few terms as the simplex allows. The row has no constant."""
    shortest = shortest_row(row, n)
    if len(shortest.terms) + bool(shortest.constant) < len(row.terms) or len(shortest.terms) == 1:
        row = shortest
    if len(set(map(abs, row.terms.values()))) > 1:
        whole = row * math.lcm(*(c.denominator for c in [*row.terms.values(), row.constant]))
        whole *= Fraction(1, math.gcd(*(c.numerator for c in [*whole.terms.values(), whole.constant])))
        row = whole if whole.scale < 100 else row.unit()
    else:
        row = row.unit()
    left = Affine({y: c for y, c in row.terms.items() if c > 0})
    if left.terms:
        return in_p(left) + (" > " if strict else r" \ge ") + in_p(left - row)
    return in_p(row.constant - row) + (" < " if strict else r" \le ") + numeral(row.constant)


def needed_rows(rows: Iterable[Affine], n: int, known: Sequence[Affine] = ()) -> list[Affine]:
    """The rows in p that the others, the known ones and the simplex do not imply."""
    kept = list(dict.fromkeys(row.unit() for row in rows if row.terms))
    for row in reversed(list(kept)):
        others = [other for other in kept if other != row]
        if Piece((*simplex_rows(n), *known, *others), (-row,)).point(n) is None:
            kept = others
    return kept


def conditions_in_p(rows: Iterable[Affine], n: int, known: Sequence[Affine] = ()) -> str:
    """Running text, such as "$p_0 \\ge p_1$ and $p_0 \\ge p_2$". It is empty if the rows always hold."""
    return series([inequality_in_p(row, n) for row in needed_rows(rows, n, known)])
