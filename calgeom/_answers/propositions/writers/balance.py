"""A surrogate whose losses each rise with the other labels' scores, so that its minimiser determines p."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import permutations

from calgeom._answers.propositions.certified import Certified, read_rows
from calgeom._answers.propositions.compositions import ComposedLosses
from calgeom._answers.propositions.document import Block, Citation, Continuation, Paragraph
from calgeom._answers.propositions.formulas.algebra import ONE, Formula, total
from calgeom._answers.propositions.formulas.calculus import derivative, substituted
from calgeom._answers.propositions.formulas.losses import relabelling, score, swapped
from calgeom._answers.propositions.formulas.typesetting import latex
from calgeom._answers.propositions.inequalities import growth
from calgeom._answers.propositions.inequalities.blocks import listed, reasoned, written
from calgeom._answers.propositions.inequalities.bounded import RangesGiven, away_text, consequences
from calgeom._answers.propositions.inequalities.extents import Extents
from calgeom._answers.propositions.inequalities.region import Region, charted, coordinate, everywhere
from calgeom._answers.propositions.inequalities.termwise import Ranges, summands
from calgeom._answers.propositions.notation import combination, series
from calgeom._exact.affine import Affine
from calgeom._kernel.balance.rule import in_variables
from calgeom._kernel.calculus.ranges import BOUNDED, NONNEGATIVE, UNIFORMLY_POSITIVE, Range
from calgeom._support.text import list_text

_MOST_LABELS = 12
_FACTS = (
    r"Write $G_{yj} = \partial \psi_{y} / \partial u_{j}$. We write each loss as a constant plus some \emph{terms}, "
    r"and use four facts. (a)~Each term $P$ is bounded below, and its first two derivatives are at most a multiple of "
    r"$1 + \lvert P \rvert$. (b)~$G_{yj} \ge 0$ if $j \ne y$. (c)~$G_{yj}$ is bounded away from $0$ where "
    r"$u_{j} \ge u_{y}$, while $\psi_{y}$ and $\psi_{j}$ stay bounded. (d)~When all the scores rise together, each "
    "term rises at a rate that is bounded above, unless a multiple of it is a term of all the losses but one."
)
_ARGUMENT = [
    r"\emph{The link.} Let $g_{j}(q) = \sum_{y} q_{y} G_{yj}$ and $B = \max_{y} \psi_{y}(0)$. Given $u$, take a "
    r"distribution $q$ with the least $\lVert g(q) \rVert^2 + (R_{q}(u) - B)_+^2$, and predict a $t$ with the least "
    r"$q \cdot L_{t}$. It is enough that $q \to p$ whenever $R_{p}(u) \to H(p)$. Along such a sequence, $\psi_{y}$ "
    r"stays bounded if $p_{y} > 0$, and by (a) so do its derivatives. So $g(p) \to 0$, since otherwise a step of fixed "
    r"length would lower $R_{p}$ by a fixed amount. As $H(p) \le B$, the choice of $q$ gives $g(q) \to 0$ too, and "
    r"$R_{q}(u)$ stays bounded.",
    r"Suppose that $q \to r \ne p$ along a subsequence, on which one $j$ has the largest $p_{j} / q_{j}$. Let $k$ "
    r"have the largest $r_{k} / p_{k}$. (A ratio $0/0$ counts as $0$.) Then $p_{j} > r_{j}$ and $r_{k} > p_{k}$, so "
    r"$\psi_{j}$ and $\psi_{k}$ stay bounded. The sum "
    r"$p_{j} g_{j}(q) - q_{j} g_{j}(p) = \sum_{y \ne j} (p_{j} q_{y} - q_{j} p_{y}) G_{yj}$ tends to $0$, and by (b) "
    r"no summand is negative. So $G_{kj} \to 0$. We show that $G_{jk} \to 0$ too, which contradicts (c).",
    r"If $p_{k} = 0$, this follows from $g_{k}(p) \to 0$ and (b). Otherwise $r$ vanishes on the set $N$ of labels on "
    r"which $p$ does. For $i \in N$ and $y \notin N$, $g_{i}(p) \to 0$ gives $G_{yi} \to 0$. Adding up $g_{i}(q)$ over "
    r"$N$ then shows that $\sum_{y \in N} q_{y} \sum_{i \in N} G_{yi} \to 0$. By (d), the sum of $G_{yi}$ over all $i$ "
    r"is bounded above, because a term that $\psi_{j}$ or $\psi_{k}$ shares has bounded derivatives. Since "
    r"$q_{y} \to 0$ on $N$, (b) gives $\sum_{y \in N} q_{y} G_{yk} \to 0$. So $g_{k}(r) \to 0$, and "
    r"$r_{k} g_{k}(p) - p_{k} g_{k}(r)$ shows as before that $G_{jk} \to 0$.",
]


def write_balance(c: Certified) -> list[Block]:
    instead = "The certificate has the terms, and shows these facts by the chain rule."
    reasons = written(lambda: _Terms(c).blocks(), instead) if c.n <= _MOST_LABELS else [Citation(instead)]
    return [*_change_of_variables(c), Paragraph(_FACTS), *reasons, *map(Paragraph, _ARGUMENT)]


def _change_of_variables(c: Certified) -> list[Block]:
    chart = read_rows(c.proof["scores"])
    if list(chart) == list(map(Affine.variable, range(c.n))):
        return []
    images = [combination([(f.constant, ""), *((a, f"x_{{{j}}}") for j, a in sorted(f.terms.items()))]) for f in chart]
    equations = series([f"u_{{{i}}} = {image}" for i, image in enumerate(images)])
    return [
        Paragraph(
            rf"\emph{{A change of variables.}} Put {equations}. Every $u$ comes from some $x$, which has one entry for "
            "each label. From here on $u$ stands for such an $x$."
        )
    ]


class _Terms:
    """The terms of each loss, up to positive factors, and why they have the four properties."""

    def __init__(self, c: Certified) -> None:
        psi, parts = in_variables(c.claim.psi, c.proof)
        self.losses = ComposedLosses(psi)
        self.labels = self.losses.scores
        self.anywhere = everywhere(self.labels)
        self.of = {
            y: [_normalised(x) for x in map(self.losses.value, own) if x.varies]
            for y, own in zip(self.labels, parts, strict=True)
        }
        # One of each shape, as a term of ψ_0 in the first few scores.
        shapes = [self._relabelled(x, [y, *self._others(x, y)]) for y, own in self.of.items() for x in own]
        distinct = list(dict.fromkeys(shapes))
        self.names = {x: f"P_{{{k}}}" if len(distinct) > 1 else "P" for k, x in enumerate(distinct, 1)}

    def _others(self, x: Formula, y: str) -> list[str]:
        return [j for j in self.labels if j != y and score(j) in x.factors]

    def _relabelled(self, x: Formula, first: Sequence[str]) -> Formula:
        """So that these labels become 0, 1, and so on."""
        order = dict.fromkeys([*first, *self.labels])
        return substituted(x, relabelling(dict(zip(order, self.labels, strict=True))))

    def blocks(self) -> list[Block]:
        lines = [f"{name} = {latex(x)}" for x, name in self.names.items()]
        opening = r"\emph{The terms.} Up to positive factors, and with the labels permuted so that $y = 0$, they are"
        first, *definitions = self.losses.definitions(lines, opening)
        assert isinstance(first, Continuation)
        return [Paragraph(first.content), *definitions, *self._tame(), *self._rising(), *self._steep(), *self._shift()]

    def _tame(self) -> list[Block]:
        extent = Extents(self.anywhere).of
        lines = growth.term_lines(self.names, self.anywhere)
        if lines is None or any(extent(x).low < BOUNDED for x in self.names):
            return [Citation("For (a), the certificate bounds each term and its derivatives by the chain rule.")]
        definitions = growth.definitions([*lines, *map(latex, self.names)], has_softmax=False)
        return [Paragraph(f"For (a), each term is bounded below, by its form. {definitions}"), *listed(lines)]

    def _rising(self) -> list[Block]:
        blocks: list[Block] = [Paragraph("For (b), these are the derivatives in the other scores, up to symmetry.")]
        for x, name in self.names.items():
            others = self._others(x, "0")
            for j in others:
                if not any(swapped(x, i, j) == x for i in others[: others.index(j)]):
                    slope = derivative(x, {score(j): ONE})
                    subject = rf"\partial {name} / \partial u_{{{j}}} = {latex(slope)}"
                    blocks += reasoned(subject, slope, self.anywhere, NONNEGATIVE) or listed([f"${subject}$."])
        return blocks

    def _steep(self) -> list[Block]:
        """By (b), one term that is steep is enough."""
        cases: dict[tuple[frozenset[Formula], ...], list[str]] = {}
        for y, j in permutations(self.labels, 2):
            own = [x for x in self.of[j] if not self._others(x, j)]  # these alone can bound u_j
            terms = [x for x in self.of[y] if j in self._others(x, y)]
            key = tuple(frozenset(self._relabelled(x, [y, j]) for x in xs) for xs in (terms, own))
            cases.setdefault(key, []).append(f"({y}, {j})")
        reasons: dict[str, list[str]] = {}
        for (own_terms, rival_terms), pairs in cases.items():
            if (reason := self._steep_text(own_terms, rival_terms)) is None:
                return [Citation("For (c), the certificate bounds one term's derivative by the chain rule.")]
            reasons.setdefault(reason, []).extend(pairs)
        opening = (
            r"For (c), permute the labels so that $y = 0$ and $j = 1$. Let $u_{1} \ge u_{0}$. By (a), each term of "
            r"$\psi_{0}$ and $\psi_{1}$ stays bounded. By (b), it is enough to look at one term of $\psi_{0}$."
        )
        if len(reasons) == 1:
            return [Paragraph(f"{opening} {next(iter(reasons))}")]
        return [Paragraph(opening), *listed([f"For $(y, j)$ = {series(own)}: {why}" for why, own in reasons.items()])]

    def _steep_text(self, terms: frozenset[Formula], rival_terms: frozenset[Formula]) -> str | None:
        ahead = _second_ahead(self.labels)
        for x in sorted(terms, key=lambda x: (x.size, latex(x))):
            slope = derivative(x, {score("1"): ONE})
            bounded = [x, *sorted(rival_terms, key=latex)]
            known = {z: side for each in bounded for z, side in consequences(each, -Range(BOUNDED), Ranges(ahead))}
            if RangesGiven(ahead, known)(slope).low < UNIFORMLY_POSITIVE:
                continue
            for z in list(known):
                fewer = {other: side for other, side in known.items() if other != z}
                if RangesGiven(ahead, fewer)(slope).low >= UNIFORMLY_POSITIVE:
                    known = fewer
            name = self.names.get(x)
            subject = rf"\partial {name} / \partial u_{{1}}" if name else latex(slope)
            bounds = list_text([away_text(*pair) for pair in known.items()], most=len(known))
            since = f"As the terms are bounded, {bounds}. So" if known else "There"
            choice = f"Take ${name or latex(x)}$. " * (len(self.names) > 1)
            return f"{choice}{since} each factor of ${subject}$ is bounded away from $0$ in size."
        return None

    def _shift(self) -> list[Block]:
        users = Counter(x for own in self.of.values() for x in set(own))
        rare = [(y, x) for y, own in self.of.items() for x in own if users[x] < len(self.labels) - 1]
        unshared = {self._relabelled(x, [y, *self._others(x, y)]) for y, x in rare}
        clauses = []
        reasons: list[Block] = []
        for x, name in self.names.items():
            rate = derivative(x, dict.fromkeys(map(score, self.labels), ONE))
            if not rate:
                clauses.append(f"${name}$ does not change")
            elif x not in unshared:
                clauses.append(f"a term like ${name}$ is in all the losses but one")
            elif growth.Rules(self.anywhere).fact(x, growth.REGULAR):
                clauses.append(f"${name}$ has bounded derivatives")
            else:
                clauses.append(f"${name}$ falls at the rate ${latex(-rate)}$")
                goal = NONNEGATIVE if Ranges(self.anywhere)(-rate).low >= NONNEGATIVE else BOUNDED
                reasons += reasoned(latex(-rate), -rate, self.anywhere, goal)
        return [Paragraph(f"For (d), {list_text(clauses, most=len(clauses))}."), *reasons]


def _normalised(x: Formula) -> Formula:
    """Without its constant, and with 1 or -1 as the coefficient of its longest part."""
    terms = [term for term in summands(x) if term.varies]
    (c,) = terms[-1].terms.values()
    return total(terms).scaled(1 / abs(c))


def _second_ahead(labels: Sequence[str]) -> Region:
    """Where u_1 >= u_0."""
    free = {label: coordinate(f"x{label}") for label in labels}
    scores = {label: x.formula for label, x in free.items()}
    scores["0"] = scores["1"] - scores["0"]
    return charted(scores, dict.fromkeys(free.values(), Range()) | {free["0"]: Range(NONNEGATIVE)}, {})
