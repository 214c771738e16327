"""Terms of one variable, and the estimates that a link uses, in LaTeX."""

from __future__ import annotations

import re
from fractions import Fraction

from calgeom._exact.affine import Affine
from calgeom._expression.printing.linear import latex_sum
from calgeom._kernel.calculus.quotients import quotient
from calgeom._kernel.calculus.terms import EMPTY, Atom, Kind, Monomial, Rational, Term
from calgeom._kernel.recovery.chart import SHARE, Chart
from calgeom._kernel.recovery.estimates import Estimate
from calgeom._kernel.recovery.slopes import slope
from calgeom._model.closed_forms.gains import SOFTMAX, Shares, definitions_of
from calgeom._model.formula import Notation, listing
from calgeom._support.text import latex_number

_LISTED_ESTIMATES = 30
_QUOTIENT = re.compile(r"\\frac(?!\{\d+\}\{\d+\})")  # a fraction that is not just a number
_ORDER = {Kind.BASE: 0, Kind.VARIABLE: 1, Kind.LOG: 3}  # of the factors of a product; the rest have 2


def term_latex(x: Term, symbol: str) -> str:
    """With `symbol` for the variable. Positive summands come first."""
    summands = [_monomial(Fraction(c), monomial, symbol) for monomial, c in x.coefficients.items()]
    return latex_sum(sorted(summands, key=lambda summand: (summand[0] < 0, len(summand[1]), summand[1])))


def quotient_latex(numerator: Term, denominator: Term, symbol: str) -> str:
    """The simplest of the quotient as it stands, in normal form, and multiplied out."""
    ratio = numerator / denominator
    spellings = [term_latex(ratio, symbol)]
    for above, below in filter(None, [(numerator, denominator), quotient(ratio)]):
        sign = -1 if max(below.coefficients.values()) < 0 else 1
        spellings.append(term_latex(above / below, symbol))
        spellings.append(rf"\frac{{{term_latex(above * sign, symbol)}}}{{{term_latex(below * sign, symbol)}}}")
    return min(spellings, key=lambda spelling: (len(_QUOTIENT.findall(spelling)), len(spelling)))


def _monomial(c: Fraction, monomial: Monomial, symbol: str) -> tuple[Fraction, str]:
    above = []
    below = []
    for a, exponent in monomial:
        if a.kind is Kind.EXP:
            above.append((2, f"e^{{{term_latex(a.argument.scaled(exponent), symbol)}}}"))
            continue
        argument = a.argument
        if a.kind is Kind.BRACKET and exponent.denominator == 1 and argument.coefficients.get(EMPTY, 0) < 0:
            argument = -argument  # 1 - s rather than s - 1
            c *= (-1) ** abs(int(exponent))
        factor = _ORDER.get(a.kind, 2), _power(a, argument, abs(Fraction(exponent)), symbol)
        if exponent > 0:
            above.append(factor)
        else:
            below.append(factor)
    numerator, denominator = (" ".join(text for _, text in sorted(side)) for side in (above, below))
    if not below:
        return c, numerator
    size = latex_number(abs(c)) if abs(c) != 1 or not above else ""
    numerator = size + _bare(numerator, len(above) + bool(size))
    return Fraction(1 if c > 0 else -1), rf"\frac{{{numerator}}}{{{_bare(denominator, len(below))}}}"


def _power(a: Atom, argument: Term, exponent: Rational, symbol: str) -> str:
    inner = symbol if a.kind is Kind.VARIABLE else term_latex(argument, symbol)
    templates = {
        Kind.VARIABLE: "{}",
        Kind.BASE: "{}",
        Kind.BRACKET: "({})",
        Kind.LOG: r"\ln({})",
        Kind.POSITIVE: r"\max({}, 0)",
        Kind.STEP: "[{} > 0]",
    }
    base = templates[a.kind].format(inner)
    return base if exponent == 1 else f"{base}^{{{exponent}}}"


def _bare(text: str, factors: int) -> str:
    """A lone bracket needs no parentheses above or below a fraction's bar."""
    return text[1:-1] if factors == 1 and text.startswith("(") and text.endswith(")") else text


def _in_turn(notation: Notation, logits: list[Affine], dim: int) -> str | None:
    """The logits as a multiple of u plus a vector, if they are that."""
    rate = logits[0].terms.get(0, Fraction(0))
    offsets = [logit - Affine.variable(j) * rate for j, logit in enumerate(logits)]
    if len(logits) != dim or not rate or any(min(offset.terms, default=dim) < dim for offset in offsets):
        return None
    shifts = [] if set(offsets) == {Affine()} else [(Fraction(1), listing(notation.expressions(offsets)))]
    return latex_sum([(rate, "u"), *shifts])


def variable_latex(chart: Chart, notation: Notation, logits: list[Affine], j: int, index: str) -> str:
    """The chart's variable j in the scores. `index` stands for j, where the logits are the scores themselves."""
    if not chart.is_share(j):
        logit = logits[j]
        if j in chart.softmax_of:  # a sigmoid, of its logit less the other one
            other = chart.softmaxes[chart.softmax_of[j]][1]
            logit -= logits[other] if other < chart.dim else Affine()
        text = f"u_{{{index}}}" if logit == Affine.variable(j) else notation.expression(logit)
        return rf"\operatorname{{sigmoid}}({text})" if j in chart.softmax_of else text
    shares = chart.softmaxes[chart.softmax_of[j]]
    own = [logits[i] if i < chart.dim else Affine() for i in shares]
    if (argument := _in_turn(notation, own, chart.dim)) is not None:
        return rf"\operatorname{{softmax}}({argument})_{{{index}}}"
    return rf"\operatorname{{softmax}}({', '.join(notation.expressions(own))})_{{{shares.index(j)}}}"


def estimates_as_shares(
    chart: Chart,
    estimates: dict[int, Estimate],
    functions: list[Affine],
    notation: Notation,
    logits: list[Affine],
    name: str = "q",
) -> Shares:
    """Each multiple of an estimate, and the variable that it uses. Once, if they differ only in the index."""

    def formula(j: int, factor: Fraction, symbol: str) -> str:
        f, g = estimates[j].functions
        fall = -slope(f)
        if g is None:
            return quotient_latex(estimates[j].term * fall * factor, fall, symbol)
        rise = slope(g)
        return quotient_latex(rise * factor, rise + fall, symbol)

    def sides(function: Affine, place: str, index: str) -> dict[str, str]:
        ((j, factor),) = function.terms.items()
        symbol = f"z_{{{place}}}"
        value = variable_latex(chart, notation, logits, j, index)
        if value == f"u_{{{index}}}" or (formula(j, factor, symbol).count(symbol) == 1 and j in chart.softmax_of):
            return {name: formula(j, factor, value)}
        return {name: formula(j, factor, symbol), "z": value}

    has_one = not functions[-1].terms
    functions = functions[: len(functions) - has_one]
    terms = {estimates[j].term for function in functions for j in function.terms}
    is_general = len(terms) == 1 and functions == list(map(Affine.variable, range(chart.dim)))
    if is_general and chart.is_share(0):
        is_general = len(chart.softmaxes) == 1 and _in_turn(notation, logits, chart.dim) is not None
    elif is_general:
        is_general = logits == functions
    if is_general and chart.dim > 1:
        is_softmax = chart.is_share(0) and terms == {SHARE.term}
        if is_softmax and logits == functions and not has_one:
            return SOFTMAX
        lines = [f"{symbol}_{{j}} = {text}" for symbol, text in sides(functions[0], "j", "j").items()]
        return Shares(name, lines, is_softmax, has_one)
    listed = [sides(f, str(i), str(min(f.terms))) for i, f in enumerate(functions[:_LISTED_ESTIMATES])]
    if len(functions) > len(listed):
        found = [f"{symbol}_{{{i}}} = {text}" for i, own in enumerate(listed) for symbol, text in own.items()]
        found.append(rf"\text{{and so on, to }} {name}_{{{len(functions) - 1}}}")
    else:
        found = [line for symbol in (name, "z") for line in definitions_of(symbol, [x.get(symbol) for x in listed])]
    return Shares(name, found, has_one=has_one)
