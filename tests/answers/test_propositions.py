"""Propositions: each kind of proof has one, it compiles, and what it displays is true."""

import json
import re
import shutil
import subprocess
from fractions import Fraction
from functools import cache
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

import calgeom as cg
from calgeom import links, losses, surrogates
from calgeom._answers.explanation import explanation
from calgeom._answers.propositions import STATEMENTS, WRITERS, moves, proposition
from calgeom._answers.propositions.document import ProvedBound
from calgeom._answers.verdict import answer_of
from calgeom._cli import main
from calgeom._exact.affine import Affine
from calgeom._expression.floating import FloatProgram
from calgeom._kernel import rules
from calgeom._model.derivatives import Derivatives, constant_direction
from calgeom._model.surrogate import definition
from calgeom._provers.general.refutation import route as refutation
from calgeom.strategies import calibrated_pairs, smooth_surrogates, uncalibrated_pairs

FIXTURES = sorted(Path(__file__).parents[1].glob("*/format[12]/*.json"))
AWKWARD = cg.Loss([[0, 1, 4], [2, 0, 1], [1, 3, 0]], labels=["R&D_1", r"50% \x{", "$a^b$ #"])


def from_softmax(f):
    return cg.Surrogate.from_callable(lambda y, u: f(softmax(u)[y]), 3, 3)


def focal():
    return from_softmax(lambda s: -((1 - s) ** 2) * np.log(s))


def sigmoids():
    return cg.Surrogate.from_callable(lambda y, u: sum(expit(u[j] - u[y]) for j in range(3) if j != y), 3, 3)


QUESTIONS = {
    "sigmoids": lambda: (sigmoids(), losses.zero_one(3), links.argmax(3)),
    "focal": lambda: (focal(), losses.zero_one(3), links.argmax(3)),
    "focal with costs": lambda: (focal(), AWKWARD, links.argmax(3)),
    "absolute error": lambda: (from_softmax(lambda s: 1 - s), losses.top_k(3, 2)),
    "softmax with costs": lambda: (surrogates.softmax(3), AWKWARD),
    "Chow": lambda: (surrogates.softmax(3), losses.abstain(3, 0.3)),
    "abstention": lambda: (surrogates.crammer_singer(3), losses.abstain(3)),
    "large": lambda: (surrogates.bep(8), losses.abstain(8), links.bep_abstain(8)),
}


@cache
def written(name):
    return explanation(answer_of(cg.check(*QUESTIONS[name]())).certificate())


@cache
def from_file(path):
    return proposition(json.loads(path.read_text()))


def test_every_rule_of_the_checker_has_a_writer():
    assert set(WRITERS) == set(rules.RULES) and set(STATEMENTS) == set(rules.STATEMENTS)


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_a_stored_certificate_is_written_out_with_no_latex_left_in_its_text(path):
    text = from_file(path).text()
    assert text.startswith("Proposition.") and "target loss" in text
    assert not re.search(r"[\\$]|frac|operatorname", text)


def test_a_yes_defines_the_surrogate_the_link_and_the_bound():
    text = " ".join(written("abstention").text().split())
    assert "psi[y](u) = max(0, 1 + max_{j != y} u[j] - u[y])" in text
    assert "if it leads every other score by at least 1/2" in text and "<= R[p](u) - H(p)" in text
    assert "sorted: p[0] >= p[1] >= p[2]" in text and "certificate" not in text


def test_a_smooth_yes_shows_its_move_and_derivatives_once():
    text = " ".join(written("sigmoids").text().split())
    assert text.count("Step in the direction") == 1 and "permuting the labels" in text
    assert "-phi'(z) = (e^z)/((1 + e^z)^2) is positive" in text and "S[v] = 1/2 - phi'(u[0] - u[2])" in text
    assert "S[v] is bounded away from 0, since no term is negative" in text and written("sigmoids").is_complete


def test_a_long_proof_is_an_outline_that_cites_the_certificate():
    long = written("large")
    assert not long.is_complete and "certificate" in long.text() and len(long.text()) < 8000


def test_an_undecided_verdict_has_no_proposition():
    with pytest.raises(cg.InputError, match="undecided"):
        cg.check(surrogates.adversarial(8), losses.zero_one(8), max_steps=3).to_latex()


@pytest.mark.parametrize("name", ["abstention", "focal", "softmax with costs"])
def test_explain_prints_what_to_latex_gives(name, tmp_path, capsys):
    verdict = cg.check(*QUESTIONS[name]())
    verdict.save(tmp_path / "proof.json")
    assert main(["explain", str(tmp_path / "proof.json"), "--latex"]) == 0
    assert capsys.readouterr().out == verdict.to_latex()


def test_explain_refuses_a_false_certificate_and_prints_no_escape_codes(tmp_path, capsys):
    path = tmp_path / "proof.json"
    cg.check(surrogates.hinge(), losses.zero_one(2)).save(path)
    document = json.loads(path.read_text())
    path.write_text(json.dumps(document | {"labels": ["\x1b[2J", "b\nProof."], "predictions": 7}))
    assert main(["explain", str(path)]) == 0
    printed = capsys.readouterr().out
    assert "\x1b" not in printed and printed.count("\nProof.") == 1
    path.write_text(json.dumps(document | {"loss": [["0", "1"], ["5", "0"]]}))
    assert main(["explain", str(path)]) == 1
    assert "Proposition" not in capsys.readouterr().out


@given(calibrated_pairs() | uncalibrated_pairs())
def test_every_piecewise_linear_verdict_can_be_written(pair):
    verdict = cg.check(*pair)
    statement = " ".join(verdict.to_latex().partition(r"\end{proposition}")[0].split())
    assert ("no link makes" not in statement) == verdict.calibrated


@settings(max_examples=8)
@given(smooth_surrogates(labels=st.integers(2, 3), terms=1))
def test_every_smooth_verdict_can_be_written(psi):
    verdict = cg.check(psi, losses.zero_one(psi.n_labels), psi.link, time_limit=1)
    if verdict.calibrated is not None:
        found = explanation(answer_of(verdict).certificate())
        assert ("is not calibrated" not in " ".join(found.text().split())) == verdict.calibrated
        assert not re.search(r"[\\$]|frac|operatorname", found.text()) and found.latex().count("$") % 2 == 0


def stored(name):
    return next(path for path in FIXTURES if path.stem == name)


def test_a_divided_region_is_written_part_by_part():
    text = " ".join(from_file(stored("improvement-in-parts")).text().split())
    assert "and -4 <= u[0] <= 4, the link may" in text and "and u[0] >= 4, the link may" in text


def test_a_gain_that_was_bounded_by_the_chain_rule_is_not_said_to_rise(monkeypatch):
    """Unless the writer shows that itself: the checker has not."""
    monkeypatch.setattr(moves.Move, "_argument", lambda *_: None)
    document = json.loads(stored("tie").read_text())
    text = " ".join(proposition(document).text().split())
    assert "So the risk falls firmly" in text and "G' is nonnegative" not in text
    monkeypatch.setattr(moves.changes.Changes, "_of", lambda *_: None)
    text = " ".join(proposition(document).text().split())
    assert "condition on G by the chain rule" in text and "G' is nonnegative" not in text


def test_a_no_that_rests_on_boxes_is_written_by_a_move(monkeypatch):
    psi = cg.Surrogate.from_callable(lambda y, u: [1, 1.01, 1][y] * (1 - softmax(u)[y]) ** 2, 3, 3)
    with monkeypatch.context() as patch:
        patch.setattr(refutation, "_avoided", lambda *_, **__: None)
        document = answer_of(cg.check(psi, losses.zero_one(3), links.argmax(3))).certificate()
    assert document["proof"]["kind"] == "separation" and explanation(document).is_complete


def test_an_inequality_that_holds_on_one_part_of_the_distributions_says_which():
    psi = cg.Surrogate.from_callable(lambda y, u: [1, 1.2, 1][y] * (1 - softmax(u)[y]), 3, 3)
    on = cg.Distributions(3, lambda p: [cp.max(p) >= 0.7])
    text = explanation(answer_of(cg.check(psi, losses.zero_one(3), links.argmax(3), on=on)).certificate()).text()
    items = text.partition("Conclusion.")[2].split("  - ")[1:]
    assert items and all(re.match(r"Where p\[\d\] >= 7/10: ", item) for item in items)


def test_the_huber_function_is_defined_on_both_sides():
    psi = cg.Surrogate(lambda y, u: cp.huber(u[0] - y, 1), 3, 1)
    text = " ".join(explanation(answer_of(cg.check(psi, losses.ordinal(3))).certificate()).text().split())
    assert "huber[1](u[0] - y)" in text and "huber[m](x) = x^2 - max(|x| - m, 0)^2" in text
    assert [float(psi([x])[0]) for x in (-3, 0.5, 3)] == [x**2 - max(abs(x) - 1, 0) ** 2 for x in (-3, 0.5, 3)]


def test_a_sum_is_written_one_term_at_a_time():
    signs = 2 * (np.arange(8)[:, None] >> [2, 1, 0] & 1) - 1
    psi = cg.Surrogate(lambda y, u: cp.sum(cp.pos(1 - cp.multiply(signs[y], u))), 8, 3)
    found = explanation(answer_of(cg.check(psi, losses.hamming(3))).certificate())
    assert found.is_complete and "the Hamming loss" in found.text() and "Every term" in found.text()


def test_a_link_on_an_open_set_has_its_bounds_written_once():
    on = cg.Distributions.dominant_label(3)
    verdict = cg.check(surrogates.weston_watkins(3), losses.zero_one(3), links.argmax(3), on=on)
    found = explanation(answer_of(verdict).certificate())
    assert found.is_complete and found.text().count("The Bayes risk") == 1


def weighted_logistic():
    return cg.Surrogate(lambda y, u: 0.25 * cp.sum(cp.logistic(u)) + 0.5 * cp.logistic(-u[y]) - 0.25 * u[y], 3, 3)


SETS = [[t.bit_count() / 4 + 1 - (t >> 2 - y & 1) for t in range(8)] for y in range(3)]


@pytest.mark.parametrize(
    ("build", "square"),
    [
        (lambda: (weighted_logistic(), SETS, links.sign(3)), Fraction(5, 2)),
        (lambda: (surrogates.weston_watkins(3, margin="squared_hinge"), losses.zero_one(3), links.argmax(3)), None),
    ],
)
def test_the_constant_that_is_proved_by_hand_holds(build, square):
    verdict = cg.check(*build())
    blocks = explanation(answer_of(verdict).certificate()).proof
    (proved,) = (block.square for block in blocks if isinstance(block, ProvedBound))
    assert proved >= verdict.regret_bound.lower**2 * 0.999 and square in (None, proved)


@cache
def smooth_forms():
    squared = cg.Surrogate(
        lambda y, u: cp.sum(cp.square(cp.pos(1 + u - u[y]))) + cp.logistic(-u[y]) + cp.huber(u[0]), 3, 3
    )
    return [definition(psi).form for psi in (focal(), from_softmax(lambda s: 1 - s**0.7), squared)]


@given(st.integers(0, 2), st.lists(st.integers(-2, 2), min_size=3, max_size=3), st.integers(0, 99))
def test_written_derivatives_agree_with_differences(which, direction, seed):
    form = smooth_forms()[which]
    derivatives = Derivatives(form)
    rates = derivatives.rates(form.outputs, constant_direction(Affine.of(direction), 3))
    u = np.random.default_rng(seed).normal(size=(1, 3))
    values = FloatProgram(3, form.nodes, form.outputs)
    step = 1e-6 * np.array(direction)
    expected = (values(u + step) - values(u - step)) / 2e-6
    assert FloatProgram(3, *derivatives.builder.finish(rates))(u) == pytest.approx(expected, abs=1e-5)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_propositions_compile_and_stay_within_the_margins_and_about_two_pages(tmp_path):
    propositions = [*map(written, QUESTIONS), *map(from_file, FIXTURES)]
    preamble = r"\documentclass{article}\usepackage{amsmath,amsthm}\newtheorem{proposition}{Proposition}"
    measure = r"\par\penalty0\typeout{ends on \thepage\space at \the\pagetotal}\clearpage\setcounter{page}{1}"
    body = "\n".join(each.latex() + measure for each in propositions)
    (tmp_path / "paper.tex").write_text(preamble + r"\begin{document}" + body + r"\end{document}", encoding="utf-8")
    run = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, capture_output=True, input=b"")
    assert run.returncode == 0, run.stdout[-2000:]
    overflows = [float(points) for points in re.findall(rb"Overfull \\hbox \(([0-9.]+)pt", run.stdout)]
    assert max(overflows, default=0) < 30 and b"Overfull \\vbox" not in run.stdout
    ends = re.findall(rb"ends on (\d+) at ([0-9.]+)pt", run.stdout)
    assert len(ends) == len(propositions) and max(int(page) - 1 + float(points) / 550 for page, points in ends) < 2.6
