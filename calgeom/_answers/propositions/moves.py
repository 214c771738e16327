"""A move of the scores, and what it gains at each vertex. For one surrogate or a family."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from calgeom._answers.propositions.document import Block, Citation, Continuation, Paragraph
from calgeom._answers.propositions.formulas.algebra import ONE, ZERO, Factor, Formula, Kind, Unwritable, total
from calgeom._answers.propositions.formulas.calculus import derivative, shortest, substituted
from calgeom._answers.propositions.formulas.conversion import values
from calgeom._answers.propositions.formulas.losses import Losses, score, swap
from calgeom._answers.propositions.formulas.polynomials import factorised
from calgeom._answers.propositions.formulas.typesetting import collected, latex
from calgeom._answers.propositions.inequalities import changes
from calgeom._answers.propositions.inequalities.arguments import Argument
from calgeom._answers.propositions.inequalities.blocks import display, listed, reasoned, written
from calgeom._answers.propositions.inequalities.reasons import argument, argument_by_parts
from calgeom._answers.propositions.inequalities.region import Region, charted, coordinate
from calgeom._answers.propositions.inequalities.termwise import Ranges, bounds_text, rounded, summands
from calgeom._answers.propositions.inequalities.termwise import number as number_text
from calgeom._answers.propositions.lemmas import moves_of
from calgeom._answers.propositions.likeness import Earlier, Gains
from calgeom._answers.propositions.notation import series
from calgeom._answers.propositions.paths import LENGTH, path_blocks
from calgeom._answers.propositions.thresholds import ThresholdLosses
from calgeom._kernel.affine import Affine, affine
from calgeom._kernel.calculus.ranges import NONNEGATIVE, UNIFORMLY_POSITIVE, End, Range, between, point
from calgeom._kernel.expression import Surrogate, read_nodes
from calgeom._kernel.improvement import charts
from calgeom._kernel.numbers import Json, number
from calgeom._support.text import latex_number, list_text

_SHORT = 40  # symbols
_IN_A_LINE = 16  # symbols of gains that need no display


class Vertex(NamedTuple):
    weights: dict[str, Formula]
    excess: Formula


def in_unit_vectors(weights: dict[str, Formula]) -> str:
    units = {Factor(Kind.UNIT_VECTOR, name=f"e_{{{label}}}"): x for label, x in weights.items()}
    return latex(total(x * unit.formula for unit, x in units.items()))


def region_of(
    chart: Json, program: Surrogate, rows: Sequence[Affine], constants: Mapping[Factor, Range] | None = None
) -> Region:
    """The box in a certificate's chart that holds the scores which meet the rows."""
    _, where = charts.read_chart(chart, program, rows)
    sides = {coordinate(f"x{i}"): where.side(charts.coordinate(i)) for i in range(program.dim)}
    nodes = read_nodes(chart["nodes"], program.dim)
    functions = [affine(f, program.dim + len(nodes)) for f in chart["scores"]]
    scores = values(nodes, functions, [x.formula for x in sides])
    return charted({str(i): x for i, x in enumerate(scores)}, sides, constants or {})


class Move:
    """A jump or a reflection, and a step. The gains are those of a weighted sum of the losses."""

    def __init__(self, losses: Losses, region: Region, entry: Json) -> None:
        self.is_reflection = "mirror" in entry
        self.by_chain_rule = "chain rule" in entry
        """If so, the checker has bounded the gain itself, and G' may have either sign."""
        self.u = {label: score(label).formula for label in losses.scores}
        self.path = self._map(entry["move"])
        self.direction = {label: _at_start(derivative(x, {LENGTH: ONE})) for label, x in self.path.items()}
        self.direction = {label: speed for label, speed in self.direction.items() if speed}
        self.is_straight = all(speed.rational is not None for speed in self.direction.values())
        if self.is_straight and self.direction:  # its speed changes only the constants
            fastest = max(abs(speed.constant) for speed in self.direction.values())
            self.direction = {label: speed.scaled(1 / fastest) for label, speed in self.direction.items()}
        landing = self._map(entry["mirror"]) if self.is_reflection else self.path
        self.landing = {label: _at_start(x) for label, x in landing.items() if _at_start(x) != self.u[label]}
        self.swapped = list(self.landing) if self._is_swap() else None

        # A jump that changes the softmax, unless by a swap, is best seen in the scores.
        moved = [label for label in self.landing if label in losses.softmax]
        keeps_softmax = self.is_straight and (not moved or moved == self.swapped)
        self._gains = cache(self._new_gains)
        if isinstance(losses, ThresholdLosses) and not (self.is_straight and (self.swapped or not self.landing)):
            raise Unwritable  # the jump may change the threshold
        self._given = losses
        self.losses = losses if keeps_softmax else losses.plain()
        self.region = replace(region, softmax=self.losses.softmax)
        self._jump = swap(*self.swapped) if self.swapped else {score(i): x for i, x in self.landing.items()}
        if self.is_reflection:
            self.theta = coordinate(entry["wall"])
            self.near = number(entry["length"]) * self.region.unit(self.theta)
            self.region = self.region.in_unit_steps(self.theta)
            if any(self._on_wall(x - self.u[label]) for label, x in self.landing.items()):
                raise Unwritable

    def _map(self, entry: Json) -> dict[str, Formula]:
        labels = list(self.u)
        nodes = read_nodes(entry["nodes"], len(labels) + 1)
        changed = {labels[int(i)]: affine(f, len(labels) + 1 + len(nodes)) for i, f in entry["scores"].items()}
        new = values(nodes, list(changed.values()), [*self.u.values(), LENGTH.formula])
        return dict(zip(changed, new, strict=True))

    def _is_swap(self) -> bool:
        return len(self.landing) == 2 and list(self.landing.values()) == [self.u[i] for i in reversed(self.landing)]

    def _on_wall(self, x: Formula) -> Formula:
        """With the wall's equation solved for a score that moves with θ."""
        theta = self.region.meanings[self.theta]
        label = next(i for i in self.region.direction(self.theta) if score(i) in theta.factors)
        value = self.u[label] - theta / derivative(theta, {score(label): ONE})
        place = {score(label): value}
        if self.swapped and label in self.losses.softmax:
            (other,) = set(self.swapped) - {label}
            place[self.losses.variable(label)] = self.losses.variable(other).formula
        return substituted(x, place)

    def gain(self, risk: Formula) -> Formula:
        return self._gains(risk)[0]

    def rise(self, risk: Formula) -> Formula:
        """The derivative of the gain in θ."""
        return self._gains(risk)[1]

    def _new_gains(self, risk: Formula) -> tuple[Formula, Formula]:
        """Simplified, unless that hides a sign which can be seen term by term."""
        raw = risk - substituted(risk, self._jump)
        gain = _simplified(raw)
        if not self.is_reflection:
            return gain, ZERO
        direction = self.region.direction(self.theta)
        rise = _simplified(self.losses.rate(gain, direction))
        raw_rise = self.losses.rate(raw, direction)
        ranges = Ranges(self.region)
        return (raw, raw_rise) if ranges(rise).low < NONNEGATIVE <= ranges(raw_rise).low else (gain, rise)

    def rate(self, risk: Formula) -> Formula:
        """Of the step: on the wall for a reflection, and otherwise where the jump lands."""

        def placed(x: Formula) -> Formula:
            return self._on_wall(x) if self.is_reflection else substituted(x, self._jump)

        if self.is_straight:
            return _simplified(placed(-self.losses.rate(risk, self.direction)))
        # The direction is a function of the point that the move starts from, so it is put in last.
        slopes = {label: placed(self.losses.rate(risk, {label: ONE})) for label in self.direction}
        return _simplified(-total(slopes[label] * speed for label, speed in self.direction.items()))

    def risk(self, weights: dict[str, Formula]) -> Formula:
        return total(self.losses.of(y) * weight for y, weight in weights.items())

    def theta_words(self) -> str:
        direction = self.region.direction(self.theta)
        along = f"in the direction ${in_unit_vectors(direction)}$"
        how = f"by moving $u_{{{min(direction)}}}$" if len(direction) == 1 else along
        return rf"Put $\theta = {latex(self.region.meanings[self.theta])}$, and let it vary {how}."

    def words(self) -> str:
        words = [self.theta_words()] if self.is_reflection else []
        verb = "Reflect" if self.is_reflection else "Jump"
        if self.swapped:
            words.append(f"{verb} by swapping $u_{{{self.swapped[0]}}}$ and $u_{{{self.swapped[1]}}}$.")
        elif self.landing:
            words.append(f"{verb} by {_changes(self.landing)}.")
        else:
            words.append("There is no jump.")
        if not self.direction:
            words.append("There is no step.")
        elif self.is_straight:
            words.append(f"Step in the direction ${in_unit_vectors(self.direction)}$.")
        else:
            words.append(f"Step along the path {_changes(self.path)}, from $h = 0$.")
        return " ".join(words)

    def quantities(self, risk: Formula) -> dict[str, Formula]:
        found: dict[str, Formula] = {}
        if self.is_reflection:
            found |= {"G": self.gain(risk), "G'": self.rise(risk)}
        elif self.landing:
            found["J"] = self.gain(risk)
        if self.direction:
            found["S"] = self.rate(risk)
        return found

    def reasons(self, risk: Formula, is_strict: bool, index: str = "") -> list[Block]:
        """The formulas, and why they have the signs that the lemma asks for."""
        goal = UNIFORMLY_POSITIVE if is_strict else NONNEGATIVE
        quantities = self.quantities(risk)
        compared: list[Block] = []
        if self.is_reflection and not _is_plain(quantities["G'"], self.region):  # a search would be slow, and long
            compared = self._compared(risk, is_strict, index)
        if compared:
            del quantities["G"], quantities["G'"]
        claims = [
            (*claim, self._argument(risk, quantities[claim[0]], *claim[:3])) for claim in self._claims(quantities, goal)
        ]
        if not all(found for name, *_, found in claims if name == "G'"):
            compared = self._compared(risk, is_strict, index)
            if self.by_chain_rule and not compared:
                compared = [Citation(f"The certificate shows the condition on $G{index}$ by the chain rule.")]
        if compared:
            hidden = ("G'",) if isinstance(compared[0], Citation) else ("G", "G'")
            quantities = {name: x for name, x in quantities.items() if name not in hidden}
        lines = [f"{name}{index} = {collected(x)}" for name, x in quantities.items()]
        is_brief = sum(x.size for x in quantities.values()) <= _IN_A_LINE and r"\frac" not in "".join(lines)
        blocks: list[Block] = [Continuation(series(lines) + ".") if is_brief else display(lines)]
        for name, region, least, where, found in (claim for claim in claims if claim[0] in quantities):
            blocks += reasoned(name + index, quantities[name], region, least, where, blocks, found)
        blocks += compared
        if all(least != goal for _, _, least, _, _ in claims):
            blocks.append(Citation(f"The certificate shows that $J{index} + S{index}$ is bounded away from $0$."))
        return blocks

    def _compared(self, risk: Formula, is_strict: bool, index: str) -> list[Block]:
        """The condition on G itself, where G' has no short argument. It may then have either sign."""
        with suppress(Unwritable, ArithmeticError):
            change = changes.Changes(self.region, self.theta, self._jump).of(risk, is_strict)
            if change is not None and change.sign > 0:
                closing = f"So the risk {change.verb}, which is the condition on $G{index}$."
                return [Continuation(changes.DEFINITION), *listed(change.lines), Continuation(closing)]
        return []

    def _argument(self, risk: Formula, x: Formula, name: str, region: Region, goal: End) -> Argument | None:
        """For x, which is the quantity of this name. If none is found for the whole, take each term of the risk."""
        if found := argument(x, region, goal):
            return found
        with suppress(Unwritable):
            return argument_by_parts(x, [self.quantities(term)[name] for term in summands(risk)], region, goal)
        return None

    def _claims(self, quantities: dict[str, Formula], goal: End) -> Iterator[tuple[str, Region, End, str]]:
        region = self.region
        if not self.is_reflection:
            # One of the two may be seen to supply the gain, the step first. The checker asks only that their sum does.
            names = sorted(quantities, reverse=True)
            strict = next((name for name in names if len(names) == 1 or argument(quantities[name], region, goal)), None)
            for name in quantities:
                yield name, region, goal if name == strict else NONNEGATIVE, ""
            return
        if "G'" in quantities:
            is_uniform = goal == NONNEGATIVE or argument(quantities["G'"], region, goal, depth=0)
            yield "G'", region, goal if is_uniform else NONNEGATIVE, ""
            if not is_uniform:
                strip = region.having(self.theta, between(0, self.near))
                yield "G'", strip, goal, rf" for $\theta \le {latex_number(self.near)}$"
        if "S" in quantities:
            yield "S", region.having(self.theta, point(0)), goal, ""

    def _to_fixed_point(self, vertices: Sequence[Vertex]) -> list[Block]:
        """A jump to one point, if a number for each loss before it and after it shows the gain."""
        is_fixed = len(self.landing) == len(self.u) and not any(x.varies for x in self.landing.values())
        if not is_fixed or self.direction or any(x.powers for v in vertices for x in (v.excess, *v.weights.values())):
            return []
        ranges = Ranges(self.region)
        labels = sorted({y for vertex in vertices for y in vertex.weights})
        lows = {y: rounded(ranges(self.losses.of(y)).low).value for y in labels}
        highs = {y: -rounded(ranges(substituted(self.losses.of(y), self._jump)).negated).value for y in labels}
        gains = []
        for weights, excess in vertices:
            least = sum(x.constant * (lows[y] - highs[y]) for y, x in weights.items())
            if least < 0 or (excess and not least):
                return []
            gain = rf"J_{{v}} \ge {number_text(rounded(End(least)).value)}"
            gains.append(rf"At $v = {in_unit_vectors(weights)}$: $\ell(v) = {latex(excess)}$ and ${gain}$.")
        before = series([rf"\psi_{{{y}}} \ge {number_text(lows[y])}" for y in labels])
        after = series([rf"\psi_{{{y}}} \le {number_text(highs[y])}" for y in labels])
        bounds = f"Bounding each term on the region gives {before}. After the jump, {after}."
        return [Continuation(f"{self.words()} {bounds}"), *map(Continuation, gains)]

    def blocks(self, vertices: Sequence[Vertex], earlier: Earlier | None = None) -> list[Block]:
        if short := self._to_fixed_point(vertices):
            return short
        alike: dict[tuple[Formula, tuple[tuple[str, Formula], ...]], list[str]] = {}
        risks = {}
        for vertex in vertices:
            risk = self.risk(vertex.weights)
            key = vertex.excess, tuple(self.quantities(risk).items())
            risks[key] = risk
            alike.setdefault(key, []).append(f"v = {in_unit_vectors(vertex.weights)}")
        blocks: list[Block] = [Continuation(self.words())]
        earlier = earlier or Earlier()
        for (excess, pairs), places in sorted(alike.items(), key=lambda pair: not any(x for _, x in pair[0][1])):
            is_idle = not excess and not any(x for _, x in pairs)
            place = f"At the other {len(places)} vertices" if is_idle and len(places) > 3 else f"At {series(places)}"
            theta = self.region.meanings[self.theta] if self.is_reflection else ZERO
            gains = Gains(self.region, theta, {r"\ell": excess, **dict(pairs)})
            if all(x.rational is not None for _, x in pairs):
                equations = [f"{name}_{{v}} = {latex(x)}" for name, x in pairs if name != "G'"]
                equations.insert(0, rf"\ell(v) = {latex(excess)}")
                blocks.append(Continuation(f"{place}: {series(equations)}."))
            elif likeness := earlier.likeness(gains):
                blocks.append(Continuation(rf"{place}: $\ell(v)$ and the gains are {likeness}."))
            else:
                earlier.add(gains, places[0])
                blocks.append(Continuation(rf"{place}: $\ell(v) = {latex(excess)}$ and"))
                blocks += self.reasons(risks[excess, pairs], bool(excess), "_{v}")
        return [*blocks, *self.bend(sorted({y for vertex in vertices for y in vertex.weights}))]

    def bend(self, labels: Sequence[str]) -> list[Block]:
        """The paragraph on the bound M serves straight steps alone."""
        if self.is_straight:
            return []
        with suppress(Unwritable, ArithmeticError):
            if not self.is_reflection and not self.landing:
                region = replace(self.region, softmax=self._given.softmax)
                return path_blocks(self._given, labels, self.path, region)
        return [Citation("The certificate bounds the second derivative along this path.")]


def _is_plain(x: Formula, region: Region) -> bool:
    """Whether it is short, or is seen term by term to be nonnegative."""
    return x.size <= _SHORT or Ranges(region)(x).low >= NONNEGATIVE


def _changes(scores: dict[str, Formula]) -> str:
    return list_text([rf"$u_{{{label}}} \mapsto {latex(x)}$" for label, x in scores.items()], most=len(scores))


def _at_start(x: Formula) -> Formula:
    return substituted(x, {LENGTH: ZERO})


def _simplified(x: Formula) -> Formula:
    """In factors if that is much shorter, as it is when the terms cancel."""
    x = shortest(x)
    try:
        in_factors = factorised(x)
    except Unwritable:
        return x
    return in_factors if 3 * in_factors.size < 2 * x.size else x


def cut_blocks(
    losses: Losses, region: Region, cut: Json, vertices: Sequence[Vertex], earlier: Earlier | None = None
) -> list[Block]:
    """That ℓ(p) is at most a multiple of the root of the regret, on the region."""
    return _each_move(losses, region, cut, lambda move: move.blocks(vertices, None if "split" in cut else earlier))


def fall_blocks(losses: Losses, region: Region, cut: Json, p: dict[str, Formula]) -> list[Block]:
    """That the regret under p is bounded away from 0 on the region."""

    def write(move: Move) -> list[Block]:
        return [Continuation(f"{move.words()} Then"), *move.reasons(move.risk(p), is_strict=True), *move.bend(list(p))]

    return _each_move(losses, region, cut, write)


def _each_move(losses: Losses, region: Region, cut: Json, blocks_of: Callable[[Move], list[Block]]) -> list[Block]:
    def write() -> list[Block]:
        blocks: list[Block] = []
        for part, move in _parts(region, cut):
            changed = {x: side for x, side in part.sides.items() if side != region.sides[x]}
            if conditions := [bounds_text(region.meanings[x], side) for x, side in changed.items()]:
                blocks.append(Paragraph(f"Suppose that {list_text(conditions, most=len(conditions))}."))
            blocks += blocks_of(Move(losses, part, move))
        return blocks

    return written(write, "The certificate has the move, and what it gains.", len(moves_of(cut)) * 3)


def _parts(region: Region, cut: Json) -> Iterator[tuple[Region, Json]]:
    if "move" in cut:
        yield region, cut
    elif "split" in cut:
        x = coordinate(cut["split"])
        if x not in region.sides:
            raise Unwritable
        at: Fraction = number(cut["at"])
        for half, case in zip([Range(negated=End(-at)), Range(End(at))], cut["cases"], strict=True):
            yield from _parts(region.having(x, region.sides[x] & half), case)
