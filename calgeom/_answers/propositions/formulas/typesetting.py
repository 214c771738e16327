"""A formula in LaTeX."""

import re
from fractions import Fraction
from functools import lru_cache

from calgeom._answers.propositions.formulas.algebra import (
    INDEX,
    ONE,
    ZERO,
    E,
    Factor,
    Formula,
    Kind,
    Monomial,
    Unwritable,
    common_size,
)
from calgeom._answers.propositions.notation import numeral

MOST_SYMBOLS = 220
_MOST_IN_RUNS = 3000  # symbols, if sums over j write them in no more than the next number of characters
_LONGEST = 1200
_RUN = 4  # terms that are worth a sum
_SYMBOL = "(?:(?<=u)|(?<=sigma))"  # what a label follows
_LETTERS = "jki"  # for sums inside sums
_WIDEST = 48  # printed characters under a root, or above or below a bar; these cannot be broken across lines
_LONGEST_EXPONENT = 8  # symbols; a longer one goes in exp(...)


def latex(x: Formula, depth: int = 0) -> str:
    """`depth` counts the sums over the labels that x is inside."""
    if x.size > _MOST_IN_RUNS or depth > len(_LETTERS):
        raise Unwritable
    # Terms that are added come first, and among those the short ones. Coefficients do not affect the order.
    oriented = [_oriented(c, monomial) for monomial, c in x.terms.items()]
    oriented.sort(key=lambda pair: (pair[0] < 0, Formula({pair[1]: pair[0]}).size, _term(Fraction(1), pair[1], depth)))
    terms = [f"{'-' if c < 0 else '+'} {_term(abs(c), monomial, depth)}" for c, monomial in oriented]
    text = " ".join(_in_runs(terms) if not depth else terms) or "+ 0"
    if x.size > MOST_SYMBOLS and (r"\le j \le" not in text or len(text) > _LONGEST):
        raise Unwritable
    return text[2:] if text[0] == "+" else "-" + text[2:]


def _in_runs(terms: list[str]) -> list[str]:
    """Signed terms that differ only in one label, which goes up in steps of 1, are written as a sum over j."""
    runs: dict[str, dict[int, str]] = {}
    for term in terms if len(terms) >= _RUN and not any("j" in term for term in terms) else ():
        for label in dict.fromkeys(re.findall(rf"{_SYMBOL}_\{{(\d+)\}}", term)):
            pattern = re.sub(rf"{_SYMBOL}_\{{{label}\}}", "_{j}", term)
            runs.setdefault(pattern, {})[int(label)] = term
    for pattern, members in sorted(runs.items(), key=lambda pair: -len(pair[1])):
        last = first = max(members)
        while members.get(first - 1) in terms:
            first -= 1
        run = [members[j] for j in range(first, last + 1)]
        if len(run) >= _RUN and run[-1] in terms:
            whole = rf"{pattern[0]} \sum_{{{first} \le j \le {last}}}{pattern[1:]}"
            terms = [whole if term == run[0] else term for term in terms if term not in run[1:]]
    return terms


def collected(x: Formula) -> str:
    """As `latex`, with a coefficient that several terms share written once."""
    size = common_size(x)
    return (
        latex(x) if size == 1 or len(x.terms) < 3 else f"{_coefficient(size)} {_bracketed(latex(x.scaled(1 / size)))}"
    )


@lru_cache(maxsize=4096)
def inline(x: Formula) -> str:
    """As `latex`, for a formula that may be about one label j that has no name."""
    return latex(x, int(x.is_indexed))


def _coefficient(c: Fraction) -> str:
    """It stays small in a display, so that only fractions of formulas make a line tall."""
    return numeral(c).replace(r"\frac", r"\tfrac")


def _oriented(c: Fraction, monomial: Monomial) -> tuple[Fraction, Monomial]:
    """With -(a - 1)·x as (1 - a)·x."""
    brackets = [factor for factor, exponent in monomial if factor.kind is Kind.BRACKET and exponent == ONE]
    flipped = [factor for factor in brackets if factor.args[0].constant < 0]
    if c > 0 or len(flipped) != 1:
        return c, monomial
    return -c, monomial - {(flipped[0], ONE)} | {(Factor(Kind.BRACKET, (-flipped[0].args[0],)), ONE)}


@lru_cache(maxsize=4096)
def _term(c: Fraction, monomial: Monomial, depth: int) -> str:
    above, below = [], []
    for factor, exponent in monomial:
        if factor != E and max(exponent.terms.values()) < 0:
            below.append((factor, -exponent))
        else:
            above.append((factor, exponent))
    if not below:
        number = "" if c == 1 and above else _coefficient(c)
        return f"{number} {_product(above, depth, bool(number))}".strip()
    # A sum over the labels follows the fraction, so that its range has room.
    sums = [pair for pair in above if pair[0].kind >= Kind.MAXIMUM_OVER]
    top = _term(Fraction(c.numerator), frozenset(above).difference(sums), depth)
    bottom = _term(Fraction(c.denominator), frozenset(below), depth)
    if max(map(_printed_length, (top, bottom))) > _WIDEST:
        bottom = _without_brackets(bottom, below[0], depth) if len(below) == 1 == c.denominator else bottom
        return rf"{top} \big/ \bigl({bottom}\bigr) {_product(sums, depth, True)}".strip()
    if len(above) - len(sums) == 1 == c.numerator:
        top = _without_brackets(top, next(pair for pair in above if pair not in sums), depth)
    if len(below) == 1 == c.denominator:
        bottom = _without_brackets(bottom, below[0], depth)
    return rf"\frac{{{top}}}{{{bottom}}} {_product(sums, depth, True)}".strip()


def _printed_length(text: str) -> int:
    """Roughly. A command prints as one character, and so does the space on both sides of a sign."""
    return len(re.sub(r"[{}^_]| (?![+-])", "", re.sub(r"\\[A-Za-z]+", "x", text)))


def _without_brackets(text: str, pair: tuple[Factor, Formula], depth: int) -> str:
    factor, exponent = pair
    return latex(factor.args[0], depth) if factor.kind is Kind.BRACKET and exponent == ONE else text


def _product(powers: list[tuple[Factor, Formula]], depth: int, follows: bool) -> str:
    written = sorted((factor.kind, _power(factor, exponent, depth)) for factor, exponent in powers)
    texts: list[str] = []
    for position, (kind, text) in enumerate(written, 1):
        if kind >= Kind.LOG and position < len(written) and not text.startswith(("(", r"\Bigl")):
            text = _bracketed(text)  # it would swallow the next factor
        texts.append(r"\cdot " + text if text[0].isdigit() and (follows or texts) else text)
    return " ".join(texts)


def _power(factor: Factor, exponent: Formula, depth: int) -> str:
    if factor == E and exponent == ONE:
        return "e"
    if factor == E:
        text = latex(exponent, depth) if exponent.rational is None else str(exponent.rational)
        is_short = exponent.size <= _LONGEST_EXPONENT and not any(word in text for word in (r"\sum", r"\max", "frac"))
        return f"e^{{{text}}}" if is_short else r"\exp" + _bracketed(text)
    if exponent.rational == Fraction(1, 2) and _printed_length(radicand := latex(factor.formula, depth)) <= _WIDEST:
        return rf"\sqrt{{{radicand}}}"
    base = _factor(factor, depth)
    if exponent == ONE:
        return base
    if factor.kind >= Kind.LOG:
        base = _bracketed(base)
    return f"{base}^{{{latex(exponent, depth) if exponent.rational is None else exponent.rational}}}"


def _factor(factor: Factor, depth: int) -> str:
    kind = factor.kind
    if not factor.args:
        return factor.name.replace("{}", "".join(_LETTERS[depth - 1] if i == INDEX else i for i in factor.labels))
    if kind >= Kind.MAXIMUM_OVER:
        body = latex(factor.args[0], depth + 1)
        over = _LETTERS[depth] + (r" \ne " + ", ".join(factor.labels) if factor.labels else "")
        name = "sum" if kind is Kind.SUM_OVER else "max"
        return rf"\{name}_{{{over}}} {body if len(factor.args[0].terms) == 1 and body[0] != '-' else _bracketed(body)}"
    first, *others = args = [latex(arg, depth) for arg in factor.args]
    if kind is Kind.BRACKET:
        return first if first.isdigit() else _bracketed(first)
    if factor.function:
        return factor.function.name + _bracketed(first)
    if kind is Kind.STEP:
        return f"[{first} > 0]"
    if kind is Kind.TOP:
        return rf"\operatorname{{top}}_{{{first}}}" + _bracketed(", ".join(others))
    if kind is Kind.LOG:
        is_simple = factor.args[0].size <= 2 or (first.startswith(r"\sum") and len(factor.args[0].terms) == 1)
        return rf"\ln {first}" if is_simple and first[0] != "-" else r"\ln" + _bracketed(first)
    if factor.args[1:] == (ZERO,):
        return _bracketed(first) + "_+"
    if factor.args[1:] == (-factor.args[0],):
        return rf"\lvert {first} \rvert"
    return r"\max" + _bracketed(", ".join(args))


def _bracketed(text: str) -> str:
    return rf"\Bigl({text}\Bigr)" if r"\sum" in text or r"\frac" in text else f"({text})"
