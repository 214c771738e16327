"""A family's proposition: its formulas are those of the user's code, every rule has a writer, and it compiles."""

import json
import shutil
import subprocess
from fractions import Fraction
from functools import cache
from math import inf

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.special import expit, log_softmax, logsumexp, softmax

import calgeom as cg
from calgeom._answers.families.arguments import with_parameters
from calgeom._answers.families.verdict import findings_of
from calgeom._answers.propositions import proposition
from calgeom._answers.propositions.families.every_n import region_below
from calgeom._answers.propositions.families.extension import WithFurtherLabels
from calgeom._answers.propositions.families.setting import MEAN, IndexedLosses, Setting
from calgeom._answers.propositions.families.symbols import parameter_symbols
from calgeom._answers.propositions.formulas.algebra import INDEX, ONE, Kind
from calgeom._answers.propositions.formulas.calculus import substituted
from calgeom._answers.propositions.formulas.losses import score
from calgeom._answers.propositions.moves import Move
from calgeom._answers.propositions.writers import family as writer
from calgeom._cli import main
from calgeom._kernel.families.family import Cell, Family, Span
from calgeom._kernel.families.statement import LEAVES
from calgeom._read.indexed.read import read_formula


def entropy(y, u):
    return logsumexp(u) - u[y]


def focal(y, u, n, gamma):
    p = np.exp(u - u.max())
    p = p / p.sum()
    return -((1 - p[y]) ** gamma) * np.log(p[y])


def margins(phi):
    return lambda y, u, n: phi(u[y] - np.delete(u, y)).sum()


def hinge(y, u, n, m):
    return np.maximum(m + np.delete(u, y) - u[y], 0).mean()


def weighted(phi):
    return lambda y, u, n, a: (a if y == 0 else 1 - a) * phi((2 * y - 1) * u[0])


POSITIVE = (0, None)
COSTS = {"link": cg.links.thresholds([0]), "labels": 2, "dim": 1, "parameters": {"a": (0, 1)}}
FAMILIES = {
    "focal": (focal, "zero-one", {"parameters": {"gamma": POSITIVE}}),
    "generalised": (lambda y, u, n, q: (1 - softmax(u)[y] ** q) / q, "zero-one", {"parameters": {"q": (0, 1)}}),
    "squared hinge": (margins(lambda z: np.maximum(1 - z, 0) ** 2), "zero-one", {}),
    "top 2": (lambda y, u, n: entropy(y, u), "top-k:2", {"link": "top-k:2", "labels": (3, None)}),
    "never abstains": (lambda y, u, n: entropy(y, u), "abstain:4/5", {}),
    "deferring": (
        lambda y, u, n, c: entropy(y, u) + (1 - c) * entropy(n, u),
        "abstain:c",
        {"dim": lambda n: n + 1, "parameters": {"c": (0, 1)}},
    ),
    "wrong way": (
        lambda y, u, n, eps: entropy(y, u) + eps * (1 - softmax(u)[y]),
        "zero-one",
        {"labels": 2, "parameters": {"eps": (-5, -3)}},
    ),
    "hinge": (hinge, "zero-one", {"parameters": {"m": POSITIVE}}),
    "Crammer-Singer": (lambda y, u, n: np.maximum(0, 1 + np.delete(u, y).max() - u[y]), "zero-one", {}),
    "centred": (lambda y, u, n: np.maximum(1 + np.delete(u - u.mean(), y), 0).sum(), "zero-one", {}),
    "costs": (weighted(lambda z: np.logaddexp(0, -z)), lambda a: [[0, a], [1 - a, 0]], COSTS),
    "wrong costs": (
        weighted(lambda z: np.logaddexp(0, -z)),
        [[0, 1], [1, 0]],
        COSTS | {"parameters": {"a": (0, "1/2")}},
    ),
    "odd names": (
        lambda y, u, n, s, p, loss_scale: loss_scale * entropy(y, s * (u - p * np.eye(n)[y])),
        "zero-one",
        {"parameters": {"s": POSITIVE, "p": (0, 1), "loss_scale": POSITIVE}},
    ),
}


@cache
def verdict(name):
    function, loss, options = FAMILIES[name]
    return cg.check_family(function, loss, **options, time_limit=None)


def test_every_rule_has_a_writer():
    assert set(writer.WRITERS) == set(LEAVES)


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        (
            "focal",
            [
                r"\psi_{y}(u) = -(1 - \sigma_{y})^{\gamma} \ln \sigma_{y}",
                r"S = (1 - \sigma_{t})^{\gamma} - \gamma \sigma_{t} (1 - \sigma_{t})^{\gamma - 1} \ln \sigma_{t}",
                r"calibrated whenever $n \ge 2$ and $\gamma > 0$",
            ],
        ),
        ("generalised", [r"\frac{1 - \sigma_{y}^{q}}{q}", r"S = \sigma_{t}^{q}"]),
        ("squared hinge", [r"\sum_{j \ne y} (1 + u_{j} - u_{y})_+^{2}", r"(x)_+ = \max(x, 0)"]),
        ("top 2", ["top-2 loss", r"u_{t} \ge u_{s}", "S = 1"]),
        (
            "never abstains",
            [r"\item calibrated whenever $2 \le n \le 5$", r"not calibrated whenever $n \ge 6$", "uniform"],
        ),
        (
            "deferring",
            [r"(1 - c) \ln \sigma_{n}", "S_{v} = 1 - c", "S_{v} = c", r"$\ell(v) = 0$, $G_{v} = 0$ and $S_{v} = 0$"],
        ),
        ("wrong way", ["not calibrated whenever", r"S = -1 - \tfrac{1}{2} \varepsilon"]),
        ("hinge", [r"\frac{1}{n - 1} \sum_{j \ne y}", "enough to refute the case of $3$ labels", "weighted mean"]),
        ("Crammer-Singer", [r"\max_{j \ne y} u_{j}", "calibrated if $n = 2$"]),
        (
            "centred",
            [r"G = (1 + u_{t} - u_{\mathrm{av}})_+ - (1 + u_{s} - u_{\mathrm{av}})_+", r"\begin{proof}\sloppy"],
        ),
        (
            "hinge",
            [r"W_{1} = \sum_{j \ne 0, 1, 2} (m + u_{j} - u_{0})_+", r"\partial W_{1} = \frac{1}{n - 1}", "(0, m)"],
        ),
        ("costs", ["0 & a", r"\psi_{1}(u) = (1 - a) \ln(1 + e^{-u_{0}})", r"S_{v} = \tfrac{1}{2} a"]),
        ("wrong costs", [r"not calibrated whenever $0 < a < \frac{1}{2}$"]),
        ("odd names", [r"\bar{p}", r"\mathrm{loss\_scale}", r"\theta = u_{t} - u_{r}"]),
    ],
)
def test_what_a_proposition_says(name, phrases):
    latex = verdict(name).to_latex()
    assert [phrase for phrase in phrases if phrase not in latex] == []


def test_a_yes_for_every_n_needs_no_certificate_and_says_its_proof_once():
    latex = verdict("focal").to_latex()
    assert "certificate" not in latex and "The case" not in latex


def test_a_rate_is_claimed_only_where_the_proof_gives_one():
    with_rate = {name for name in FAMILIES if r"\sqrt{R_{p}(u) - H(p)}" in verdict(name).to_latex()}
    assert {"focal", "top 2", "deferring", "costs", "never abstains"} <= with_rate
    assert not with_rate & {"wrong way", "wrong costs", "hinge"}


def test_a_long_proof_becomes_an_outline(monkeypatch):
    monkeypatch.setattr(writer, "TWO_PAGES", 20)
    latex = verdict("hinge").to_latex()
    assert "Outline of the proof" in latex and "The certificate" in latex and r"\psi_{y}(u) =" in latex


def test_explain_prints_the_same(tmp_path, capsys):
    verdict("deferring").save(tmp_path / "proof.json")
    assert main(["explain", str(tmp_path / "proof.json"), "--json"]) == 0
    shown = json.loads(capsys.readouterr().out)
    assert shown["latex"] == verdict("deferring").to_latex()
    assert "psi[y](u) = -ln sigma[y] - (1 - c) ln sigma[n]" in shown["text"] and "\\" not in shown["text"]


def test_an_undecided_part_is_not_claimed():
    document = json.loads(json.dumps(findings_of(verdict("focal")).document))
    document["proof"]["cells"]["cases"][1] = None
    latex = proposition(document).latex()
    assert "whenever $n = 2$ and" in latex and r"n \ge" not in latex


def test_no_two_parameters_look_alike():
    names = ["eps", "epsilon", "γ", "lambda_", "w1", "alpha_pos", "theta"]
    expected = [r"\mathrm{eps}", r"\mathrm{epsilon}", r"\gamma", r"\lambda", "w_{1}", r"\alpha_{pos}", r"\bar{\theta}"]
    assert parameter_symbols(names, taken=[r"\theta"]) == expected


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_they_compile_and_fit_the_page(tmp_path):
    preamble = r"\documentclass{article}\usepackage{amsmath,amsthm}\newtheorem{proposition}{Proposition}"
    body = "\n".join(verdict(name).to_latex() for name in FAMILIES)
    (tmp_path / "all.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}", encoding="utf-8")
    run = subprocess.run(["pdflatex", "-interaction=nonstopmode", "all"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-2000:]
    overruns = [float(line.split("(")[1].split("pt")[0]) for line in run.stdout.splitlines() if "Overfull" in line]
    assert max(overruns, default=0) < 30


def value(x, u, places, a, j=None):
    """A formula in floats. `places` gives the position of each named label, and `a` is the parameter."""
    n = places["n"]

    def of(y, k=j):
        return value(y, u, places, a, k)

    def of_factor(factor):
        if factor == score(MEAN):
            return u[:n].mean()
        positions = [j if label == INDEX else places[label] for label in factor.labels]
        if factor.kind in (Kind.SUM_OVER, Kind.MAXIMUM_OVER):
            terms = [of(factor.args[0], k) for k in range(n) if k not in positions]
            return sum(terms) if factor.kind is Kind.SUM_OVER else max(terms)
        if factor.args:
            functions = {Kind.BRACKET: float, Kind.LOG: np.log, Kind.STEP: lambda z: float(z > 0), Kind.MAXIMUM: max}
            return functions[factor.kind](*map(of, factor.args))
        if positions:
            tables = {"u": u, "\\": softmax(u), "[": np.arange(len(u)) == places["y"]}
            return float(tables[factor.name[0]][positions[0]])
        return {"": np.e, "n": n, "Z": np.exp(u).sum(), "a": a}[factor.name]

    return sum(float(c) * np.prod([of_factor(f) ** of(e) for f, e in monomial]) for monomial, c in x.terms.items())


SURROGATES = [
    lambda y, u, n, a: focal(y, u, n, a),
    lambda y, u, n, a: (1 - softmax(u)[y] ** a) / a,
    lambda y, u, n, a: entropy(y, u / a) + logsumexp(u) ** 2,
    lambda y, u, n, a: entropy(y, u - a * np.eye(len(u))[y]),
    lambda y, u, n, a: -(((1 - a) * np.eye(len(u))[y] + a / n) * log_softmax(u)).sum(),
    lambda y, u, n, a: ((softmax(u) - np.eye(len(u))[y]) ** 2).sum() + np.sqrt(softmax(u)).sum(),
    lambda y, u, n, a: expit(a * (np.delete(u, y) - u[y])).mean(),
    lambda y, u, n, a: (np.maximum(a + np.delete(u - u.mean(), y), 0) ** 2).sum() + np.abs(u[y] - a),
    lambda y, u, n, a: expit(-u[y]) ** a * np.logaddexp(0, -u[y]) + np.log1p(np.exp(np.delete(u, y))).sum(),
]


@cache
def setting_of(i, extras):
    formula, _ = read_formula(with_parameters(SURROGATES[i], "It", ["a"], 3)[0], extras, Cell(2, inf, (Span(0, 1),)))
    loss = {"nodes": [], "abstain": {"constant": "1/2"}}
    return Setting(
        Family({"labels": [2, None], "parameters": [["a", "0", "1"]], "loss": loss, "link": None, "formula": formula})
    )


def linear(*rows):
    return {
        "nodes": [],
        "scores": {str(i): {str(j): str(c) for j, c in enumerate(row) if c} for i, row in enumerate(rows)},
    }


@pytest.mark.parametrize("extras", [0, 1])
@pytest.mark.parametrize("i", range(len(SURROGATES)))
@settings(max_examples=5, deadline=None, derandomize=True, phases=[Phase.generate])
@given(seed=st.integers(0, 10**6), n=st.integers(2, 6), in_softmax=st.booleans())
def test_the_formulas_agree_with_the_code(i, extras, seed, n, in_softmax):
    rng = np.random.default_rng(seed)
    u = rng.normal(size=n + extras)
    a = rng.uniform(0.2, 0.9)
    places = {"t": 0, "s": 1, "y": 1, "n": n}
    setting = setting_of(i, extras)

    def loss(scores):
        return SURROGATES[i](1, scores, n, a)

    def slope(scores):
        step = 1e-6 * (np.eye(len(u))[1] - np.eye(len(u))[0])
        return (loss(scores - step) - loss(scores + step)) / 2e-6

    for named in ((), ("y",)):
        assert value(IndexedLosses(setting, in_softmax, named).of("y"), u, places, a) == pytest.approx(loss(u))
    with_mean = IndexedLosses(setting, in_softmax, ("t", "s"), names_mean=True)
    assert value(with_mean.of("s"), u, places, a) == pytest.approx(loss(u))
    losses = IndexedLosses(setting, in_softmax, ("t", "s"))
    padding = [0] * extras
    half = Fraction(1, 2)
    region = region_below(setting, setting.family.whole, losses, "t", "s", is_largest=False)
    across = {"move": linear([1, 0, *padding, -1], [0, 1, *padding, 1]), "wall": "x0", "length": "1/8"}
    swap = Move(losses, region, across | {"mirror": linear([0, 1], [1, 0])})
    jump = Move(losses, region, {"move": linear([half, half, *padding, -1], [half, half, *padding, 1])})
    swapped = np.array([u[1], u[0], *u[2:]])
    middle = (u + swapped) / 2
    assert value(swap.gain(swap.risk({"s": ONE})), u, places, a) == pytest.approx(loss(u) - loss(swapped))
    assert value(swap.rate(swap.risk({"s": ONE})), middle, places, a) == pytest.approx(slope(middle), abs=1e-5)
    lower = u - 1e-6 * np.eye(len(u))[1]
    rise = (loss(lower) - loss(lower[[1, 0, *range(2, len(u))]]) - loss(u) + loss(swapped)) / 1e-6
    assert value(swap.rise(swap.risk({"s": ONE})), u, places, a) == pytest.approx(rise, abs=1e-4)
    assert value(jump.gain(jump.risk({"s": ONE})), u, places, a) == pytest.approx(loss(u) - loss(middle))
    assert value(jump.rate(jump.risk({"s": ONE})), u, places, a) == pytest.approx(slope(middle), abs=1e-5)


@pytest.mark.parametrize("i", range(len(SURROGATES)))
@settings(max_examples=5, deadline=None, derandomize=True, phases=[Phase.generate])
@given(seed=st.integers(0, 10**6), n=st.integers(3, 6))
def test_what_further_labels_add_agrees_with_the_code(i, seed, n):
    u = np.random.default_rng(seed).normal(size=n)
    losses = WithFurtherLabels(setting_of(i, 0), 2)
    loss = losses.of("0")
    for definition, symbol in reversed(losses.additions.items()):
        loss = substituted(loss, {symbol: definition})
    assert value(loss, u, {"0": 0, "1": 1, "y": 0, "n": n}, 0.4) == pytest.approx(SURROGATES[i](0, u, n, 0.4))


def test_the_proof_for_two_labels_is_not_repeated_for_more():
    def squares(y, u, n, k):
        return k * (u[y] - 1) ** 2 + (np.delete(u, y) ** 2).sum()

    latex = cg.check_family(squares, "zero-one", parameters={"k": (0, None)}).to_latex()
    assert latex.count("Step in the direction $e_{s}$") == 1 and "The case" not in latex and "Outline" not in latex
