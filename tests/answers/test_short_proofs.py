"""Steps that need a method of their own. What is printed is read back, and checked in floats."""

import json
import re
from fractions import Fraction
from functools import cache
from itertools import combinations
from pathlib import Path

import cvxpy as cp
import numpy as np
import printed
import pytest
from scipy.special import expit, logsumexp, softmax

import calgeom as cg
from calgeom import links, losses
from calgeom._answers.propositions import proposition
from calgeom._answers.propositions.certified import Certified
from calgeom._answers.propositions.document import Display, Table
from calgeom._answers.propositions.formulas.algebra import ONE, Unwritable, exp, log, numeral, power
from calgeom._answers.propositions.formulas.losses import ListedLosses, score
from calgeom._answers.propositions.formulas.losses import softmax as share
from calgeom._answers.propositions.inequalities.direct import by_means
from calgeom._answers.propositions.inequalities.floors import minimum_blocks
from calgeom._answers.propositions.inequalities.probabilities import corner_blocks, softmax_blocks
from calgeom._answers.propositions.inequalities.region import Region, everywhere
from calgeom._answers.propositions.inequalities.termwise import Ranges
from calgeom._answers.propositions.notation import decimal
from calgeom._answers.propositions.thresholds import ThresholdLosses
from calgeom._answers.propositions.writers.recovery.estimates import _odds_blocks
from calgeom._answers.propositions.writers.recovery.reading import Group
from calgeom._answers.verdict import answer_of
from calgeom._kernel.calculus import terms
from calgeom._kernel.calculus.ranges import NONNEGATIVE
from calgeom._kernel.recovery.chart import OPEN_UNIT_INTERVAL, SHARE
from calgeom._kernel.recovery.estimates import Functions

RNG = np.random.default_rng(0)
a = score("0").formula


def stored(name):
    (path,) = Path(__file__).parents[1].glob(f"*/format2/{name}.json")
    return json.loads(path.read_text(encoding="utf-8"))


def certificate(loss, dim, *question, labels=3, **options):
    return answer_of(cg.check(cg.Surrogate.from_callable(loss, labels, dim, **options), *question)).certificate()


def proof(document):
    found = proposition(document)
    assert found.is_complete
    return printed.flat(found.proof)


def vectors(text):
    return [np.array([printed.value(x, {}) for x in inside.split(", ")]) for inside in re.findall(r"\((.*?)\)", text)]


def test_a_tangent_plane_is_below_the_risk_and_above_the_level_where_chows_rule_predicts():
    text = proof(stored("separation-curved-link"))
    sigma = RNG.dirichlet([0.5] * 3, 2000)
    risk = (-((1 - sigma) ** 2) * np.log(sigma)) @ [0, 0.73, 0.27]
    (plane,) = vectors(re.search(r"R\[p\] >= (.*?) · sigma", text)[1])
    vertices = vectors(re.search(r"mixture of (.*?)\. The", text)[1])
    assert (risk >= sigma @ plane).all()
    assert sorted(map(tuple, vertices)) == [(0, 0.7, 0.3), (0, 1, 0), (0.3, 0.7, 0)]
    assert min(plane @ v for v in vertices) >= 0.152


def test_a_risk_in_the_softmax_is_bounded_only_if_it_is_convex_or_concave_and_the_level_is_true():
    s = share("0").formula
    whole = [("Everywhere", [])]
    assert softmax_blocks(-log(s) + s.scaled(2), "01", Fraction(169, 100), whole)  # the least is 1 + ln 2
    assert "least at a vertex" in printed.flat(softmax_blocks(-s * s, "01", Fraction(-1), whole))
    neither = s * s * s - s * s
    for risk, level in (
        (-log(s) + s.scaled(2), Fraction(17, 10)),
        (-s * s, Fraction(-99, 100)),
        (neither, Fraction(-1)),
    ):
        with pytest.raises(Unwritable):
            softmax_blocks(risk, "01", level, whole)


def test_a_risk_that_is_concave_in_the_sigmoids_is_compared_at_the_corners():
    text = proof(stored("minimiser-at-a-corner"))

    def risk(z):
        return sum(w * (3 + 3 * np.sqrt(1 + np.delete(2 * z - z**2, y).sum()) - 3 * z[y] ** 2) for y, w in enumerate(p))

    p = np.array([6, 4, 1]) / 11
    z = RNG.uniform(size=3)
    assert printed.value(printed.equation("R[p]", text), {f"z[{j}]": x for j, x in enumerate(z)}) == pytest.approx(
        risk(z)
    )
    values = re.findall(r"(?:It is|,| and) ([^,]*?)(?:\.\.\.)? at (\(.*?\))", text.partition("of the cube.")[2])
    assert len(values) == 8
    for value, corner in values:
        assert 0 <= risk(vectors(corner)[0]) - printed.value(value, {}) + 1e-12 < 1e-4


def test_corners_are_not_compared_for_a_risk_that_is_lower_inside():
    z = ONE / (ONE + exp(-a))
    with pytest.raises(Unwritable):
        corner_blocks("R", z * z - z, numeral(0), "0")


def test_a_refutation_by_boxes_uses_the_domain():
    def loss(y, u):
        return [1, 3][y] * expit((1 - 2 * y) * u[0])

    document = certificate(
        loss, 1, losses.zero_one(2), links.sign(), labels=2, domain=lambda u: [u[0] >= -2, u[0] <= 2]
    )
    assert "certificate" not in proof(document)


def test_a_score_is_moved_to_the_end_of_its_domain_under_its_own_name():
    def loss(y, u):
        return [1, 2][y] * expit(-u[y]) + expit(u[1 - y]) / 2

    question = losses.zero_one(2), links.argmax(2)
    text = proof(certificate(loss, 2, *question, labels=2, domain=lambda u: [u >= -3, u <= 3]))
    assert "As u[0] rises with u[1] fixed" in text and "least at u[0] = 3" in text and "Y = 0" not in text


def sparsemax(y, u):
    subsets = (list(s) for k in (1, 2, 3) for s in combinations(range(3), k))
    tau = np.max([(u[s].sum() - 1) / len(s) for s in subsets])
    return tau + (np.maximum(u - tau, 0) ** 2).sum() / 2 - u[y]


@cache
def of_sparsemax():
    return json.dumps(certificate(sparsemax, 3, losses.zero_one(3), links.argmax(3)))


def test_sparsemax_is_differentiated_with_its_threshold_held_fixed():
    text = proof(json.loads(of_sparsemax()))
    u = np.array([0.3, 0.3, -0.1])
    step = np.array([-1, 1, 0]) * 1e-6
    rate = (sparsemax(1, u - step) - sparsemax(1, u + step)) / 2e-6
    assert printed.value(printed.equation("S[v]", text), {}) == pytest.approx(rate) and "hold tau fixed" in text


def test_a_threshold_that_the_loss_does_change_with_is_not_held_fixed():
    document = json.loads(of_sparsemax())
    for arg in document["surrogate"]["nodes"][0]["args"]:
        arg["constant"] = str(2 * Fraction(arg["constant"]))
    with pytest.raises(Unwritable):
        ThresholdLosses(ListedLosses(Certified(document).claim.psi))


def test_a_curved_step_shows_where_the_softmax_goes():
    def loss(y, u):
        return (1 - softmax(u[:3])[y]) * np.exp(u[3]) + np.exp(-u[3]) / 4

    accepting = [(t, lambda u, t=t: [u[t] >= u[:3], u[3] >= 0]) for t in range(3)]
    link = cg.Link([*accepting, (3, lambda u: [u[3] <= 0])], dim=4)
    text = proof(certificate(loss, 4, losses.abstain(3, "1/4"), link))
    u = RNG.normal(size=3)
    names = {f"u[{j}]": x for j, x in enumerate(u)} | {f"sigma[{j}]": x for j, x in enumerate(softmax(u))} | {"h": 0.3}
    u[0] = printed.value(re.search(r"the path u\[0\] -> (.*?) and", text)[1], names)
    moved = [printed.value(x, names) for x in re.findall(r"sigma\[\d\] -> (.*?)[,.] ", text)]
    assert moved == pytest.approx(softmax(u)) and "that loss's term (1/4) e^(-u[3])" in text


def test_margins_leave_one_function_whose_convexity_is_shown_once():
    margins = [0.1, 0.3, 0.5]

    def loss(y, u):
        w = softmax(u - np.eye(3)[y] * margins[y])[y]
        return -((1 - w) ** 2) * np.log(w)

    text = proof(certificate(loss, 3, losses.zero_one(3), links.argmax(3)))
    f = printed.functions(text)["f"]
    u = RNG.normal(size=3)
    for y, z in enumerate(softmax(u)):
        rho = printed.value(printed.equation(f"rho[{y}]", text), {})
        assert f(rho * z / (1 - z + rho * z)) == pytest.approx(loss(y, u))
    z = np.linspace(0.05, 0.95, 10)
    below, at, above = (f(0.6 * x / (1 - 0.4 * x)) for x in (z - 1e-4, z, z + 1e-4))
    w = 0.6 * z / (1 - 0.4 * z)
    slope = 0.6 / (1 - 0.4 * z) ** 2
    shown = printed.value(printed.equation("Y", text), {"z": w})
    assert shown * slope**2 / (0.6 + 0.4 * w) == pytest.approx((below - 2 * at + above) / 1e-8, rel=1e-4)


def test_an_estimate_is_shown_to_rise_by_a_table_where_no_argument_is_found():
    def f(x):
        return np.logaddexp(0, 1 - 3 * x)

    def g(x):
        return np.log(1 + np.logaddexp(0, 1 + 3 * x))

    odds = SHARE.term / (terms.ONE - SHARE.term)
    falling, rising = (terms.log(terms.ONE + terms.exp(terms.ONE) * terms.power(odds, c)) for c in (-3, 3))
    functions = Functions(falling, terms.log(terms.ONE + rising))
    text = printed.flat(_odds_blocks(Group(functions, Fraction(1), [0], {}), ""))

    def log_odds(x):
        return np.log((g(x + 1e-4) - g(x - 1e-4)) / (f(x - 1e-4) - f(x + 1e-4)))

    x = np.linspace(-2, 2, 9)
    slope = (log_odds(x + 1e-3) - log_odds(x - 1e-3)) / 2e-3
    assert printed.value(printed.equation("Y", text), {"x": x}) == pytest.approx(slope, rel=1e-3)


def test_a_rational_derivative_with_one_zero_needs_no_table():
    def wells(far):
        return log(ONE + a * a).scaled(3) + sum(
            (log(ONE + power(a + numeral(c), ONE + ONE)) for c in (far, -far)), numeral(0)
        )

    text = printed.flat(minimum_blocks(wells(1), Fraction(0)))
    x = np.linspace(-3, 3, 13)
    slope = 6 * x / (1 + x**2) + 2 * (x - 1) / (1 + (x - 1) ** 2) + 2 * (x + 1) / (1 + (x + 1) ** 2)
    assert x * printed.value(printed.equation("g(x)", text), {"x": x}) == pytest.approx(slope)
    assert "Sturm" not in printed.flat(minimum_blocks(wells(20), Fraction(0)) or [])  # it has two more wells


def test_each_wall_is_treated_once_and_gives_the_checkers_constant():
    verdict = cg.check(cg.Surrogate(lambda y, u: cp.huber(u[0] - y, 0.5), 3, 1), losses.ordinal(3), links.rounding(3))
    found = proposition(answer_of(verdict).certificate())
    text = printed.flat(found.proof)
    assert "machine-checked" not in found.text() and text.count("On the wall u[0] = 1/2") == 1
    assert "So if p[0] < 1/2" in text and "it falls if p[0] > 1/2" in text


def test_digits_before_dots_are_those_of_the_number():
    assert decimal(4.16668, 5, "...") == "4.1666..." and decimal(-1.0068855, 4, "...") == "-1.006..."


def test_a_table_set_as_a_list_makes_no_equation_of_a_heading_in_words():
    wide = "$" + " + ".join(["x"] * 60) + "$"
    latex = Table(["$j$", "$p$ in $Q$", "$b$"], [["$1$", wide, ""]]).latex()
    assert "$j$ = $1$; $p$ in $Q$: $x" in latex and "$b$" not in latex


def test_a_tall_table_is_set_in_parts_and_short_lines_side_by_side():
    latex = Table(["$j$"], [[f"${j}$"] for j in range(60)]).latex()
    assert latex.count(r"\begin{tabular}") == 4 and all(f"${j}$" in latex for j in range(60))
    assert Display(["a = 1,", r"b = \frac{1}{2}."]).latex() == r"\[ a = 1, \quad b = \tfrac{1}{2}. \]"


@pytest.mark.parametrize("loss", [lambda ce: np.minimum(ce, 3), lambda ce: np.abs(ce - 0.1)])
def test_a_step_that_may_cross_a_kink_is_followed_branch_by_branch(loss):
    text = proof(certificate(lambda y, u: loss(logsumexp(u) - u[y]), 3, losses.zero_one(3), links.argmax(3)))
    assert "the branch that it has there" in text and "too short to meet a kink" not in text


def test_x_ln_x_is_known_to_be_at_least_minus_one_over_e():
    z = share("0")
    found = Ranges(Region({z: OPEN_UNIT_INTERVAL}))(power(z.formula, numeral(2)) * log(z.formula))
    x = np.linspace(1e-6, 1, 1001)
    assert -0.185 < found.low.value <= (x**2 * np.log(x)).min() and found.high == 0


@pytest.mark.parametrize(("middle", "holds"), [(Fraction(28, 10), True), (Fraction(29, 10), False)])
def test_a_negative_term_is_outweighed_by_a_geometric_mean(middle, holds):
    x = exp(a) + exp(-a).scaled(2) + exp(score("1").formula) - numeral(middle)  # the least is 2√2 - middle
    assert bool(by_means(x, everywhere("01"), NONNEGATIVE)) == holds


def test_notation_that_only_the_proof_uses_is_explained_once():
    found = proposition(certificate(lambda y, u: np.exp(np.delete(u, y) - u[y]).sum(), 3, losses.abstain(3, "1/4")))
    text = " ".join(found.text().split())
    assert "softmax(u)" in printed.flat(found.proof) and text.count("softmax(u)[j] = e^u[j] / sum_k e^u[k]") == 1
