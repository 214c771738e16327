"""The losses in terms of monotone functions of one variable, each of which is named and differentiated once.

An author writes φ(σ_y) + Σ χ(u_y - u_j), and shows that φ and χ fall. Then every later formula is short, and its
sign can be read off. The nodes are only regrouped, so the formulas are exact whichever grouping floats suggest.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, cached_property
from math import isfinite
from typing import NamedTuple

from calgeom._answers.propositions.document import Block, Continuation
from calgeom._answers.propositions.formulas.algebra import (
    ARGUMENT,
    FORMULAS,
    ONE,
    ZERO,
    E,
    Formula,
    Function,
    Kind,
    Unwritable,
    exp,
    log,
    numeral,
    ratio,
    total,
)
from calgeom._answers.propositions.formulas.calculus import derivative, substituted
from calgeom._answers.propositions.formulas.losses import ListedLosses, Losses, Softmax, score, softmax
from calgeom._answers.propositions.formulas.typesetting import inline, latex
from calgeom._answers.propositions.inequalities.blocks import display, reasoned
from calgeom._answers.propositions.inequalities.extents import is_affine
from calgeom._answers.propositions.inequalities.functions import is_defined
from calgeom._answers.propositions.inequalities.reasons import argument
from calgeom._answers.propositions.inequalities.region import Region, everywhere
from calgeom._answers.propositions.inequalities.rewriting import plainest
from calgeom._answers.propositions.inequalities.samples import samples
from calgeom._answers.propositions.inequalities.termwise import Ranges, bounds_text, rounded, summands
from calgeom._kernel.affine import Affine, along, minus, times, variable
from calgeom._kernel.calculus.ranges import NONNEGATIVE, POSITIVE, Gap, Range, point
from calgeom._kernel.expression import Surrogate
from calgeom._kernel.operations import LSE, NORM

_NAMES = (r"\varphi", r"\chi", r"\omega", r"\eta", r"\xi", r"\zeta")
_FAR = 300  # where a bounded slope is near its limit
Z = ARGUMENT.formula


class Piece(NamedTuple):
    """`body`, with `inner` in place of z. A constant has no inner formula."""

    body: Formula
    inner: Formula = ZERO
    source: Affine | None = None
    """The inner formula in the surrogate's coordinates, unless it is a softmax value."""

    def rescaled(self, c: Fraction) -> Piece:
        """The same piece, as a function of c times the inner formula."""
        body = substituted(self.body, {ARGUMENT: Z.scaled(1 / c)})
        return Piece(body, self.inner.scaled(c), self.source and times(c, self.source))


class ComposedLosses(Losses):
    def __init__(self, psi: Surrogate, within: Softmax | None = None, given: list[Function] | None = None) -> None:
        """If functions are given, they are the only ones that have names."""
        self.psi = psi
        self.listed = ListedLosses(psi)
        self.scores = self.listed.scores
        self.softmax = within or Softmax()
        self.functions = given or []
        self._is_closed = given is not None
        self._views = [ListedLosses(psi, within=each) for each in self.listed.softmaxes()]
        self._region = replace(everywhere(self.scores), softmax=self.softmax)
        self._of_node = cache(self._new_piece)

    @cached_property
    def all(self) -> list[Formula]:
        return list(map(self.value, self.psi.outputs))

    def of(self, y: str) -> Formula:
        return self.all[int(y)]

    def plain(self) -> ComposedLosses:
        used = {factor.function for x in self.all for factor in x.factors}
        return ComposedLosses(self.psi, None, [f for f in self.functions if f in used]) if self.softmax else self

    def value(self, f: Affine) -> Formula:
        pieces, rest = self._pieces(f)
        return total([*map(self._applied, pieces), self._primitive(rest)])

    def _pieces(self, f: Affine) -> tuple[list[Piece], Affine]:
        """Functions of distinct inner formulas, and the rest: scores, constants, and nodes in several variables."""
        own = {i: piece for i in f if (piece := self._of_node(i))}
        rest = {i: c for i, c in f.items() if i not in own}
        pieces = _merged([piece._replace(body=piece.body.scaled(f[i])) for i, piece in own.items()])
        for position, (body, inner, source) in enumerate(pieces):
            if source and not any(map(self._of_node, source)) and (k := _tilt(body, along(rest, source))):
                pieces[position] = Piece(body + Z.scaled(k), inner, source)
                rest = minus(rest, times(k, source))
        varying = self._varying(rest)
        if last := self._of_share(varying) or self._of_margin(varying):
            return _merged([*pieces, last]), minus(rest, varying)
        last = Piece(Z, self._primitive(varying), varying)
        if any(ratio(last.inner, piece.inner) for piece in pieces):
            return _merged([*pieces, last]), minus(rest, varying)
        return pieces, rest

    def _varying(self, f: Affine) -> Affine:
        return {i: c for i, c in f.items() if i not in self.psi.constants}

    def _new_piece(self, i: int) -> Piece | None:
        """None unless the coordinate is a node whose arguments are all functions of one formula."""
        if i not in self.psi.varying_nodes:
            return None
        if piece := self._of_share(variable(i)):
            return piece
        node = self.psi.node(i)
        args = list(map(self._as_one_piece, node.args))
        first = next((arg for arg in args if arg.inner), args[0])
        scales = [ratio(first.inner, arg.inner) if arg.inner else Fraction(1) for arg in args]
        if not all(scales):
            return None
        bodies = [arg.rescaled(c).body for arg, c in zip(args, scales, strict=True)]
        return first._replace(body=node.operation.value(FORMULAS, bodies, node.parameter))

    def _as_one_piece(self, f: Affine) -> Piece:
        varying = self._varying(f)
        constant = self.listed.value(minus(f, varying))
        pieces, rest = self._pieces(varying)
        if len(pieces) == 1 and not rest:
            return pieces[0]._replace(body=pieces[0].body + constant)
        if not varying:
            return Piece(constant)
        sign = 1 if max(varying.values()) > 0 else -1
        return Piece(Z.scaled(sign) + constant, self.value(times(sign, varying)), times(sign, varying))

    def _of_share(self, f: Affine) -> Piece | None:
        """If f is a function of one softmax value. Only one softmax has a letter, so any other is written out."""
        for view in self._views:
            x = view.value(f)
            symbols = [factor for factor in x.factors if factor.kind in (Kind.VARIABLE, Kind.POSITIVE)]
            has_margin = not all(k.varies for k in _exponents(x))
            if len(symbols) == 1 and symbols[0].kind is Kind.POSITIVE and symbols[0].labels and not has_margin:
                (own,) = symbols[0].labels
                leads = (score(i).formula - score(own).formula for i in view.softmax.labels)
                written_out = ONE / total(exp(lead.scaled(view.softmax.scale)) for lead in leads)
                share = softmax(own).formula if view.softmax == self.softmax else written_out
                return Piece(substituted(x, {symbols[0]: Z}), share)
        return None

    def _of_margin(self, f: Affine) -> Piece | None:
        """If f is a multiple of a log-sum-exp less one of its arguments. This serves a softmax that has margins."""
        nodes = [i for i in f if i in self.psi.varying_nodes]
        if len(nodes) != 1 or self.psi.node(nodes[0]).op != LSE.name:
            return None
        (i,) = nodes
        args = self.psi.node(i).args
        for own in args:
            if times(f[i], minus(variable(i), self._varying(own))) == f and all(map(self.psi.is_affine, args)):
                share = ONE / total(exp(self.listed.value(minus(arg, own))) for arg in args)
                return Piece((self.listed.value(minus(own, self._varying(own))) - log(Z)).scaled(f[i]), share)
        return None

    def _primitive(self, f: Affine) -> Formula:
        """Scores beside a log-sum-exp go inside it, where the range of the whole can be seen."""
        nodes = [i for i in f if i in self.psi.varying_nodes]
        beside = self.listed.value({i: c for i, c in f.items() if i not in nodes})
        parts = []
        for i in nodes:
            node = self.psi.node(i)
            if node.op == LSE.name:
                inside = total(term for term in summands(beside) if term.varies and len(nodes) == 1)
                beside -= inside
                pieces = map(self._as_one_piece, node.args)
                terms = (self._applied(piece._replace(body=exp(piece.body))) for piece in pieces)
                value = log(total(term * exp(inside.scaled(1 / f[i])) for term in terms))
            elif node.op == NORM.name:  # each power of a positive part is one function
                pieces = map(self._as_one_piece, node.args)
                terms = (self._applied(piece._replace(body=_ramp(piece.body, node.parameter))) for piece in pieces)
                value = FORMULAS.power(total(terms), 1 / node.parameter)
            else:
                value = node.operation.value(FORMULAS, list(map(self.value, node.args)), node.parameter)
            parts.append(value.scaled(f[i]))
        return total([beside, *parts])

    def _applied(self, piece: Piece) -> Formula:
        """By a named function, if that is monotone and is more than a power, an exponential or a logarithm."""
        if not piece.inner:
            return piece.body
        is_reversed = max(piece.inner.terms.values()) < 0
        if is_affine(piece.inner):  # a loss falls as a margin grows
            is_reversed = _direction(piece.body) > 0
        body, inner, _ = piece.rescaled(Fraction(-1)) if is_reversed else piece
        if is_affine(inner):
            body, inner = _centred(body, inner)
            body = total(plainest(term, Region({ARGUMENT: Range()})) for term in summands(body))
        constant = total(term for term in summands(body) if not term.varies)
        if body == constant:
            return body
        (scale,) = map(abs, summands(body - constant)[-1].terms.values())
        ends = (rounded(end) for end in Ranges(self._region)(inner))
        domain = Range(*(end._replace(gap=min(end.gap, Gap.STRICT)) for end in ends))
        function = self._named((body - constant).scaled(1 / scale), domain)
        return constant + function.at(inner).scaled(scale) if function else substituted(body, {ARGUMENT: inner})

    def _named(self, body: Formula, domain: Range) -> Function | None:
        for known in self.functions:
            if (known.body, known.domain) == (body, domain):
                return known
        if self._is_closed:
            return None
        region = Region({ARGUMENT: domain})
        slope = plainest(derivative(body, {ARGUMENT: ONE}), region)
        sign = samples(region).sign(slope)
        is_simple = len(slope.terms) == 1 and not any(f.kind in (Kind.BRACKET, Kind.LOG) for f, _ in slope.powers)
        if is_simple or not sign or not (is_defined(body, domain) and is_defined(slope, domain)):
            return None
        least = next((goal for goal in (POSITIVE, NONNEGATIVE) if argument(slope.scaled(sign), region, goal)), None)
        if least is None:
            return None
        if len(self.functions) == len(_NAMES):
            raise Unwritable
        name = _NAMES[len(self.functions)]
        derived = Function(name + "'", slope, domain, Range(least) * point(sign))
        self.functions.append(Function(name, body, domain, slope=derived))
        return self.functions[-1]

    def definitions(self, lines: Sequence[str], opening: str) -> list[Block]:
        """Lines that use the functions, then what each function is, and why it is monotone."""
        meanings = []
        reasons: list[Block] = []
        for f in (f for f in self.functions if any(f.name in line for line in lines)):
            assert f.slope is not None
            where = "" if f.domain == Range() else r" \quad\text{for } " + bounds_text(Z, f.domain).strip("$")
            meanings.append(f"{f.name}(z) = {latex(f.body)}{where}")
            sign = 1 if f.slope.sign.low >= NONNEGATIVE else -1
            slope = f.slope.body.scaled(sign)
            name = f"{inline(f.slope.at(Z).scaled(sign))} = {latex(slope)}"
            reasons += reasoned(name, slope, Region({ARGUMENT: f.domain}), max(f.slope.sign))
        if not meanings:
            return [Continuation(opening), display(lines)]
        return [Continuation(opening), display(lines, ","), Continuation("where"), display(meanings), *reasons]


def composed(psi: Surrogate) -> ComposedLosses:
    """With a letter for a softmax, if that takes fewer symbols."""
    choices = [ComposedLosses(psi, within) for within in [None, *ListedLosses(psi).softmaxes()[:2]]]
    return min(choices, key=lambda losses: sum(x.size for x in losses.all))


def _merged(pieces: Sequence[Piece]) -> list[Piece]:
    """Those whose inner formulas are in proportion are added up."""
    merged: list[Piece] = []
    for piece in pieces:
        for position, earlier in enumerate(merged):
            if c := ratio(earlier.inner, piece.inner):
                merged[position] = earlier._replace(body=earlier.body + piece.rescaled(c).body)
                break
        else:
            merged.append(piece)
    return merged


def _ramp(body: Formula, exponent: Fraction) -> Formula:
    is_nonnegative = Ranges(Region({ARGUMENT: Range()}))(body).low >= NONNEGATIVE
    return FORMULAS.power(body if is_nonnegative else FORMULAS.positive(body), exponent)


def _exponents(x: Formula) -> list[Formula]:
    """Of e, at any depth."""
    inner = (k for factor, _ in x.powers for arg in factor.args for k in _exponents(arg))
    return [*(k for factor, k in x.powers if factor == E), *inner]


def _centred(body: Formula, inner: Formula) -> tuple[Formula, Formula]:
    """A margin goes into the argument, if that leaves no constant in the exponents of e."""
    roots = {-k.constant / c for k in _exponents(body) if (c := ratio(k - numeral(k.constant), Z))}
    shift = numeral(roots.pop() if len(roots) == 1 else 0)
    return substituted(body, {ARGUMENT: Z + shift}), inner - shift


def _direction(body: Formula) -> int:
    """1 if the function seems to rise, -1 if it seems to fall, and otherwise 0."""
    return samples(Region({ARGUMENT: Range()})).sign(derivative(body, {ARGUMENT: ONE}))


def _tilt(body: Formula, wanted: Fraction) -> Fraction:
    """The k of the wanted sign that just makes body + k·z monotone, as -1 does for √(1 + z²). It is 0 if none does."""
    if wanted and not _direction(body):
        for far in (-_FAR, _FAR):
            limit = float(samples(Region({ARGUMENT: point(far)}))(derivative(body, {ARGUMENT: ONE}))[0, 0])
            k = -Fraction(limit).limit_denominator(100) if isfinite(limit) else Fraction(0)
            if k * wanted > 0 and _direction(body + Z * numeral(k)):
                return k
    return Fraction(0)
