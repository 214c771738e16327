"""What is printed is the function that was read, in a shape that its author would know."""

import math
import re

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import assume, given, settings
from random_expressions import DIM, built, computed, trees

import calgeom as cg
from calgeom._expression.builder import Builder
from calgeom._expression.form import Unreadable
from calgeom._expression.printing.formulas import formulas

FUNCTIONS = {
    "exp": math.exp,
    "log": math.log,
    "sqrt": math.sqrt,
    "pos": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    "softmax": lambda u: np.exp(u) / np.exp(u).sum(),
    "huber": lambda x, m: x**2 - max(abs(x) - m, 0) ** 2,
    "norm": np.linalg.norm,
    "rel_entr": lambda x, z: x * math.log(x / z),
}
FAMILY = re.compile(r"(sum|max|min)_(?:([a-z])|\{(([a-z]) [^}]*)\}) ")


def python(text):
    """A family reaches to the next + or -, comma or closing bracket at its own level."""
    while match := FAMILY.search(text):
        depth = 0
        end = match.end()
        while end < len(text) and (depth or not text.startswith((" + ", " - ", ",", ")", "]"), end)):
            depth += (text[end] in "([{") - (text[end] in ")]}")
            end += 1
        condition = (match[3] or "True").replace(", ", " and ")
        loop = f"{match[1]}([{text[match.end() : end]} for {match[2] or match[4]} in range(len(u)) if {condition}])"
        text = text[: match.start()] + loop + text[end:]
    text = re.sub(r"\[(\w) = (\w)\]", r"(\1 == \2)", text)
    return text.replace("^", "**")


def value_of(text, **names):
    return eval(python(text), FUNCTIONS | names)


@settings(max_examples=300)
@given(trees)
def test_a_printed_formula_has_the_value_of_its_expression(tree):
    points = np.random.default_rng(0).normal(size=(6, DIM))
    expected = computed(tree, points)
    assume(np.isfinite(expected).any())
    builder = Builder(DIM)
    try:
        nodes, rows = builder.finish([built(builder, tree)])
    except (cg.InputError, Unreadable):
        assume(False)
    (text,) = formulas(DIM, nodes, rows)
    (latex,) = formulas(DIM, nodes, rows, latex=True)
    assume(" for " not in text and "log(0" not in text)
    assert latex.count("{") == latex.count("}")
    for u, value in zip(points, expected, strict=True):
        if np.isfinite(value):
            try:
                assert value_of(text, u=u) == pytest.approx(value, rel=1e-6, abs=1e-6)
            except (ValueError, OverflowError):  # a logarithm of zero, which the graph carries as -∞
                assume(False)


def others(y, u):
    return u[np.arange(u.size) != y]


def share(y, u):
    return cp.exp(u[y]) / cp.sum(cp.exp(u))


PRIOR = np.array([0.4, 0.3, 0.2, 0.1])
COSTS = np.array([[0, 1, 4, 2], [2, 0, 1, 1], [3, 2, 0, 5], [1, 1, 2, 0]])
SHAPES = [
    (lambda y, u: cp.log_sum_exp(u - u[y]), "-log(softmax(u)[y])"),
    (lambda y, u: -((1 - share(y, u)) ** 2) * cp.log(share(y, u)), "-(1 - softmax(u)[y])^2*log(softmax(u)[y])"),
    (lambda y, u: 1 - share(y, u) ** 0.7, "1 - softmax(u)[y]^(7/10)"),
    (lambda y, u: cp.sum(1 / (1 + cp.exp(u[y] - others(y, u)))), "sum_{j != y} sigmoid(u[j] - u[y])"),
    (lambda y, u: cp.sum(cp.pos(1 + others(y, u) - u[y])), "sum_{j != y} max(1 + u[j] - u[y], 0)"),
    (lambda y, u: cp.pos(1 + cp.max(others(y, u)) - u[y]), "max(0, 1 + max_{j != y} u[j] - u[y])"),
    (lambda y, u: cp.sum_squares(u - np.eye(4)[y]), "(1 - u[y])^2 + sum_{j != y} u[j]^2"),
    (lambda y, u: cp.sum(cp.logistic(u)) - u[y], "log(1 + exp(-u[y])) + sum_{j != y} log(1 + exp(u[j]))"),
    (lambda y, u: 1 - u[y] / (cp.norm(u) + 1e-8), "1 - u[y]/(1e-8 + norm(u, 2))"),
    (lambda y, u: cp.square(1 - share(y, u)) * (1 - share(y, u)), "(1 - softmax(u)[y])^3"),
    (lambda y, u: cp.power(1 - share(y, u), 1.5), "(1 - softmax(u)[y])^(3/2)"),
    (lambda y, u: -cp.power(0.6 + share(y, u), 0.6), "-(3/5 + softmax(u)[y])^(3/5)"),
    (lambda y, u: cp.sum(cp.huber(u - np.eye(4)[y], 2)), "huber(u[y] - 1, 2) + sum_{j != y} huber(u[j], 2)"),
    (lambda y, u: cp.abs(u[y] - 1) + cp.ptp(u), "abs(u[y] - 1) + max_j u[j] - min_j u[j]"),
    (lambda y, u: np.log(10) * cp.sum_squares(others(y, u)), "log(10)*sum_{j != y} u[j]^2"),
    (lambda y, u: cp.square(u[0] - y), "(u[0] - y)^2"),
    (lambda y, u: (cp.log_sum_exp(u) - u[y]) / PRIOR[y], "-a[y]*log(softmax(u)[y])"),
    (lambda y, u: cp.log_sum_exp(u + np.log(PRIOR)) - u[y], "log(sum_j exp(u[j] + a[j])) - u[y]"),
    (lambda y, u: COSTS[y] @ (cp.log_sum_exp(u) - u), "-sum_j a[y][j]*log(softmax(u)[j])"),
    (lambda y, u: cp.max(COSTS[y] + u) - u[y], "max_j (u[j] + a[y][j]) - u[y]"),
]


@pytest.mark.parametrize(("fn", "formula"), SHAPES)
def test_like_labels_get_one_formula(fn, formula):
    psi = cg.Surrogate(fn, 4, 4, convex=False)
    first, *tables = str(psi).splitlines()
    assert first == f"psi[y](u) = {formula}"
    names = {line.split()[1]: value_of(line.partition(" = ")[2]) for line in tables}
    u = np.array([0.3, -1.2, 0.8, 0.1])
    assert [value_of(formula, u=u, y=y, **names) for y in range(4)] == pytest.approx(list(map(float, psi(u))))


def test_a_label_that_differs_gets_its_own_line():
    psi = cg.Surrogate(lambda y, u: cp.log_sum_exp(u) - u[y] + (y == 2) * cp.abs(u[0]), 3, 3)
    assert str(psi).splitlines()[1:] == [
        "psi[1](u) = -log(softmax(u)[1])",
        "psi[2](u) = abs(u[0]) - log(softmax(u)[2])",
    ]


def test_the_domain_and_an_inner_minimum_are_shown():
    def loss(y, u):
        tau = cp.Variable()
        return tau + cp.sum_squares(cp.pos(u - tau)) - u[y]

    psi = cg.Surrogate(loss, 5, 5, domain=lambda u: [u <= 9])
    assert str(psi) == "psi[y](u) = min_v (v + sum_j pos(u[j] - v)^2 - u[y])\nwhere u[j] <= 9 for all j"


def test_latex_keeps_the_names_of_labels_as_text():
    psi = cg.Surrogate(lambda y, u: cp.exp(u[0]) if y else cp.exp(-u[0]) / 2, ["R&D", "a_b"], 1)
    assert psi.to_latex().splitlines() == [
        r"\[ \psi_{\text{R\&D}}(u) = \frac{1}{2} \exp(-u_{0}) \]",
        r"\[ \psi_{\text{a\_b}}(u) = \exp(u_{0}) \]",
    ]


def test_a_long_chain_is_printed_in_named_pieces():
    psi = cg.Surrogate(lambda y, u: cp.prod(u + 1), 1, 300, convex=False)
    first, *definitions = str(psi).splitlines()
    names = {"u": np.linspace(-0.01, 0.02, 300)}
    for line in definitions:
        names[line.split()[1]] = value_of(line.partition(" = ")[2], **names)
    assert value_of(first.partition(" = ")[2], **names) == pytest.approx(np.prod(names["u"] + 1))


@pytest.mark.parametrize(
    ("phi", "text"),
    [
        (lambda z: np.sqrt(4 + (1 - z) ** 2), "sqrt(4 + (1 + u[j] - u[y])^2)"),
        (lambda z: np.logaddexp(0, -z) ** 2, "log(1 + exp(u[j] - u[y]))^2"),
    ],
)
def test_a_margin_loss_prints_as_it_was_written(phi, text):
    psi = cg.Surrogate.from_callable(lambda y, u: phi(u[y] - np.delete(u, y)).sum(), 3, 3)
    assert str(psi) == f"psi[y](u) = sum_{{j != y}} {text}"
