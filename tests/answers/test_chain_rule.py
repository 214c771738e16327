"""The chain rule in words: each step that is written is true in floats, and false claims get no argument."""

from fractions import Fraction
from math import inf

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calgeom._answers.propositions.bends import curvature_blocks
from calgeom._answers.propositions.document import Citation
from calgeom._answers.propositions.formulas.abbreviations import Abbreviations
from calgeom._answers.propositions.formulas.algebra import (
    ARGUMENT,
    ONE,
    ZERO,
    Function,
    exp,
    log,
    maximum,
    numeral,
    power,
)
from calgeom._answers.propositions.formulas.calculus import derivative, substituted
from calgeom._answers.propositions.formulas.losses import Losses, Softmax, score
from calgeom._answers.propositions.inequalities.changes import Changes
from calgeom._answers.propositions.inequalities.extents import Extents
from calgeom._answers.propositions.inequalities.growth import LOG_SMOOTH, REGULAR, TAME, Rules, conclusion, growth_lines
from calgeom._answers.propositions.inequalities.region import charted, coordinate
from calgeom._answers.propositions.inequalities.samples import Samples
from calgeom._answers.propositions.moves import Move, Vertex
from calgeom._kernel.calculus.ranges import POSITIVE, Range, between

THETA, GAP, TOP = (coordinate(f"x{i}") for i in range(3))
SCORES = {"0": TOP.formula, "1": TOP.formula - THETA.formula, "2": TOP.formula - GAP.formula}
FIRST_IS_LARGEST = charted(SCORES, {THETA: between(0, inf), GAP: between(0, inf), TOP: Range()}, {})
EVERYWHERE = charted(SCORES, dict.fromkeys([THETA, GAP, TOP], Range()), {})
a, b, c = (score(label).formula for label in "012")
SWAP = {score("0"): b, score("1"): a}
TOTAL = exp(a) + exp(b) + exp(c)


def root(x):
    return power(x, numeral(Fraction(1, 2)))


def square(x):
    return power(x, numeral(2))


def softplus(x):
    return log(ONE + exp(x))


FOCAL = square(exp(b) / TOTAL - ONE) * (log(TOTAL) - b)


def formulas():
    def combined(parts):
        return st.one_of(
            st.builds(lambda x, z, k: x + z.scaled(k), parts, parts, st.sampled_from([-1, 1, 2])),
            st.builds(lambda x, z: x * z, parts, parts),
            st.builds(lambda x: square(maximum([x, ZERO])), parts),
            st.builds(lambda x: root(ONE + square(x)), parts),
            st.builds(lambda x: ONE / (ONE + square(x)), parts),
        )

    leaves = [a - b, exp(a - b), exp(-b), softplus(c - b), exp(b) / TOTAL, log(TOTAL) - b, ONE - exp(a) / TOTAL]
    return st.recursive(st.sampled_from(leaves), combined, max_leaves=3)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(formulas())
def test_ranges_and_directions_are_true(formula):
    at = Samples(FIRST_IS_LARGEST, seed=1)
    known = Extents(FIRST_IS_LARGEST).of(formula)
    assert not np.any((at(formula) < float(known.low.value) - 1e-6) | (at(formula) > float(known.high) + 1e-6))
    change = Changes(FIRST_IS_LARGEST, THETA, SWAP).of(formula, False)
    for step in change.steps if change else ():
        assert at.is_nonnegative((step.x - substituted(step.x, SWAP)).scaled(step.sign))


@pytest.mark.parametrize(
    "loss",
    [
        FOCAL,
        root(ONE + exp(a - b) + exp(c - b)) + exp(a - b),
        softplus(a - b),
        softplus(a - b) / (ONE + softplus(a - b)),
        square(maximum([ONE + a - b, ZERO])),
    ],
)
def test_a_firm_fall_is_a_multiple_of_the_distance_from_the_wall(loss):
    change = Changes(FIRST_IS_LARGEST, THETA, SWAP).of(loss, True)
    assert (change.sign, change.is_firm) == (1, True)
    at = Samples(FIRST_IS_LARGEST, seed=1)
    for step in (step for step in change.steps if step.is_firm):
        fall = step.sign * at(step.x - substituted(step.x, SWAP))
        assert np.all(fall > 0.01 * np.minimum(at(THETA.formula), 1))


@pytest.mark.parametrize(
    "loss",
    [
        exp(-b),
        softplus(-b),
        ONE / (ONE + exp(b)),
        root(ONE + exp(-b)),
        square(maximum([a - b, ZERO])),
        exp(c - a - b) * exp(a - b),
        log(exp(c) + exp(c + c - b)),
    ],
)
def test_a_fall_that_fades_away_is_not_called_firm(loss):
    changes = Changes(FIRST_IS_LARGEST, THETA, SWAP)
    assert changes.of(loss, False).sign == 1
    assert changes.of(loss, True) is None


@pytest.mark.parametrize("loss", [exp(-b) - softplus(-b), b * exp(b), square(b - c), TOTAL])
def test_parts_that_move_both_ways_or_not_at_all_get_no_direction(loss):
    assert Changes(FIRST_IS_LARGEST, THETA, SWAP).of(loss, False) is None


def test_a_named_function_changes_firmly_only_if_its_argument_passes_where_it_is_steep():
    z = ARGUMENT.formula
    slope = Function("f'", -exp(z) / square(ONE + exp(z)), Range(), -Range(POSITIVE))
    f = Function("f", ONE / (ONE + exp(z)), Range(), slope=slope)
    changes = Changes(FIRST_IS_LARGEST, THETA, SWAP)
    assert changes.of(f.at(b - a), True).verb == "falls firmly"  # it passes 0
    assert changes.of(f.at(b), False).verb == "falls" and changes.of(f.at(b), True) is None
    assert changes.of(f.at(b - c), True) is None  # both points may be far to the right


def test_a_firm_factor_does_not_make_a_quotient_firm_if_another_offsets_it():
    quotient = exp(-b) / (ONE + exp(-b))
    changes = Changes(FIRST_IS_LARGEST, THETA, SWAP)
    assert changes.of(quotient, False).sign == 1
    assert changes.of(quotient, True) is None and changes._in_logarithm(quotient) is None


MIXED = [
    FOCAL + exp(-b),
    root(ONE + square(softplus(a - b))),
    root(numeral(3) - ONE / (ONE + exp(a)) - ONE / (ONE + exp(c))) + exp(a - b),
    ONE - exp(-exp(a - b) - exp(c - b)),
]


@pytest.mark.parametrize("loss", MIXED)
def test_each_part_of_a_mixed_loss_has_the_derivatives_that_are_claimed(loss):
    assert growth_lines([loss], EVERYWHERE)
    at = Samples(EVERYWHERE, seed=1)
    for step in Rules(EVERYWHERE).fact(loss, TAME).steps:
        size = np.abs(at(step.x))
        gauge = {REGULAR: 1, LOG_SMOOTH: size, TAME: 1 + size}[step.growth]
        x = step.x
        for _ in range(2):
            x = derivative(x, {score("0"): ONE, score("1"): -ONE})
            assert not np.any(np.abs(at(x)) > 30 * gauge + 1e-6)


@pytest.mark.parametrize(
    "loss",
    [
        exp(square(a)),
        exp(exp(a)),
        maximum([a, ZERO]),
        exp(a) - exp(b),
        a * exp(b),
        root(square(a)),
        square(a * b),
        -exp(a),
    ],
)
def test_a_loss_that_bends_too_fast_or_has_no_floor_gets_no_bound(loss):
    assert growth_lines([loss], EVERYWHERE) is None


@pytest.mark.parametrize(
    ("loss", "word"),
    [(softplus(a - b), "regular"), (root(ONE + exp(a - b)) + exp(c - b), "tame"), (square(softplus(a - b)), "tame")],
)
def test_a_loss_is_concluded_to_be_regular_only_if_its_derivatives_are_bounded(loss, word):
    assert conclusion(growth_lines([loss], EVERYWHERE)).startswith(rf"So each $\psi_{{y}}$ is {word}")


def test_letters_stand_for_what_they_replace():
    names = Abbreviations("A")
    inner = ONE + square(softplus(a - b)) + exp(c - b)
    assert names.introduced(inner).startswith("A_{1} = ")
    short = names.shortened(root(inner) + log(inner))
    assert short.size < inner.size
    assert substituted(short, {symbol: x for x, symbol in names.symbols.items()}) == root(inner) + log(inner)


class Nested(Losses):
    scores = tuple(SCORES)
    softmax = Softmax()

    def of(self, y):
        own = score(y).formula
        others = [x for x in (a, b, c) if x != own]
        return exp(-own) + root(ONE + square(softplus(others[0]) + softplus(others[1]))) + log(TOTAL) - own

    def plain(self):
        return self


def test_a_move_and_its_bound_are_written_without_the_certificate(monkeypatch):
    monkeypatch.setattr(Move, "_argument", lambda *_: None)
    monkeypatch.setattr(Move, "_claims", lambda self, _, goal: [("G'", self.region, goal, "")])
    entry = {
        "move": {"nodes": [], "scores": {"1": {"1": "1", "3": "1"}}},
        "mirror": {"nodes": [], "scores": {"0": {"1": "1"}, "1": {"0": "1"}}},
        "wall": "x0",
        "length": "1",
        "chain rule": True,
    }
    blocks = Move(Nested(), FIRST_IS_LARGEST, entry).blocks([Vertex({"1": ONE}, ONE)])
    blocks += curvature_blocks(Nested(), Nested.scores, {})
    assert [block for block in blocks if isinstance(block, Citation)] == []
    text = " ".join(block.latex() for block in blocks)
    assert "So the risk falls firmly" in text and "is tame" in text
