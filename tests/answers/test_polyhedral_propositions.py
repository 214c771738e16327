"""The written proof for a piecewise-linear surrogate is complete when it is short, and each line of it is true."""

import json
import re
from fractions import Fraction
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from spoken_links import Reader

import calgeom as cg
from calgeom import links, losses, surrogates
from calgeom._answers.explanation import explanation
from calgeom._answers.propositions import proposition
from calgeom._answers.propositions.certified import Certified
from calgeom._answers.verdict import answer_of
from calgeom._geometry.cover import Piece

TESTS = Path(__file__).parents[1]
MINORANT = re.compile(r"psi\[(\d+)\](?:\^\((\d+)\))? >= (.*?)(?=, | and | >= |\. |\.$|;| on the)")


def stored(name):
    return json.loads(next(TESTS.glob(f"*/format[12]/{name}.json")).read_text())


def vector(text):
    return [Fraction(x) for x in text.split(", ")]


def in_one_line(written):
    return " ".join(written.text().split())


def sample_scores(c):
    """Points of the domain, many of them on kinks and walls."""
    points = np.random.default_rng(0).integers(-6, 7, size=(60, c.form.dim)) * Fraction(1, 2)
    centred = points[:20] - points[:20].sum(axis=1, keepdims=True) / c.form.dim
    candidates = map(tuple, [*points[:20], *centred, *np.sort(points[20:])[:, ::-1]])
    return [u for u in candidates if c.form.coordinates(u) in Piece(c.form.domain)][:20]


def check_lines(text, c):
    """Returns how many inequalities were checked."""
    checked = 0
    parts = dict(re.findall(r"(psi\[\d+\]\^\(\d+\)) = (.*?)[,.] (?=psi\[|Below)", text))
    for u in sample_scores(c):
        value = Reader("", u, None, []).value
        true_losses = np.array(c.form.losses(u), dtype=float)
        for y in range(c.n):
            own = [value(formula) for name, formula in parts.items() if name.startswith(f"psi[{y}]")]
            assert not own or min(own) == pytest.approx(true_losses[y])
        for y, part, minorant in set(MINORANT.findall(text)):
            above = value(parts[f"psi[{y}]^({part})"]) if part else true_losses[int(y)]
            assert above >= value(minorant) - 1e-9, (u, y, part, minorant)
            checked += 1
    return checked


def check_cover(text, c, link):
    """In a proof with no symmetry, each wrong prediction at each vertex falls under a case, whose bound holds."""
    vertices = {name: vector(entries) for name, entries in re.findall(r"At (v\[\d+\]) = \((.*?)\):", text)}
    items = dict(re.findall(r"- At (v\[\d+\]), G = \S+ (.*?)(?= - At| The constant\.)", text))
    checked = 0
    for u in sample_scores(c):
        reader = Reader("", u, None, [])
        t = link(u)
        for name, p in vertices.items():
            if regret := c.columns.regrets(p)[t]:
                (sentences,) = re.findall(
                    rf'Predicting (?:{t}|"{re.escape(c.predictions[t])}") has (.*?)(?=Predicting|$)', items[name]
                )
                assert sentences.startswith(f"r = {regret},")
                cases = re.findall(
                    r"(?:needs|Where) (.*?)(?:\. There|:) .*? >= (\S+?)(?: on the domain)?\.(?: |$)", sentences
                )
                bounds = [Fraction(bound) for condition, bound in cases if reader.holds(condition)]
                assert bounds and np.dot(p, c.form.losses(u)) >= max(bounds), (u, name, sentences)
                checked += 1
    return checked


def capped():
    """Not convex, and not a sum of functions of one linear function each."""
    walls = np.array([[[2, 1], [2, -1]], [[1, -1], [2, 0]], [[-2, 0], [-2, -1]]])
    shifts = np.array([[2, -1], [1, -1], [1, -1]])
    return cg.Surrogate.from_callable(lambda y, u: np.minimum(np.maximum(walls[y] @ u + shifts[y], 0).sum(), 3), 3, 2)


QUESTIONS = {
    "symmetric": lambda: (surrogates.one_vs_all(4), losses.abstain(4)),
    "counting": lambda: (surrogates.all_threshold(4), losses.ordinal(4), links.count(3)),
    "best link": lambda: (surrogates.margin_rescaling(losses.ordinal(3)), losses.ordinal(3)),
    "open set": lambda: (
        surrogates.weston_watkins(4),
        losses.zero_one(4),
        links.argmax(4),
        cg.Distributions.dominant_label(4),
    ),
    "not convex": lambda: (capped(), cg.embedded_loss(capped())),
    "not convex, refuted": lambda: (capped(), losses.zero_one(3)),
    "many labels": lambda: (surrogates.crammer_singer(20), losses.abstain(20), links.crammer_singer_abstain(20)),
}


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_short_proof_is_complete_and_its_lower_bounds_hold(name):
    document = answer_of(cg.check(*QUESTIONS[name]())).certificate()
    written = explanation(document)
    assert written.is_complete and "certificate" not in written.text()
    assert check_lines(in_one_line(written), Certified(document)) > 0


@pytest.mark.parametrize(
    "question",
    [
        QUESTIONS["counting"],
        lambda: (surrogates.crammer_singer(3), losses.abstain(3), links.crammer_singer_abstain(3, "1/3")),
    ],
)
def test_the_cases_cover_the_link(question):
    verdict = cg.check(*question(), method="enumeration")
    document = answer_of(verdict).certificate()
    assert check_cover(in_one_line(proposition(document)), Certified(document), verdict.link) > 20


def test_symmetry_says_each_case_once():
    text = in_one_line(explanation(answer_of(cg.check(*QUESTIONS["open set"]())).certificate()))
    assert text.count("Predicting") == 1 and "No other part of P holds any" in text


def test_the_part_of_p_that_is_treated_is_the_one_with_the_sorted_distributions():
    on = cg.Distributions(3, lambda p: [cp.max(p[::-1]) >= 0.6])
    verdict = cg.check(surrogates.weston_watkins(3), losses.zero_one(3), links.argmax(3), on)
    assert re.findall(
        "sorted distributions with (.*?)\\. ", in_one_line(explanation(answer_of(verdict).certificate()))
    ) == ["p[0] >= 3/5"]


def test_the_table_for_the_best_link_leaves_no_scores_at_which_every_prediction_is_worse():
    document = answer_of(cg.check(*QUESTIONS["best link"]())).certificate()
    c = Certified(document)
    text = explanation(document).text()
    vertices = {name: vector(entries) for name, entries in re.findall(r"At (v\[\d+\]) = \((.*?)\):", text)}
    rows = [re.split(" {2,}", line.strip()) for line in text.splitlines() if re.match(r" +\(\d, v", line)]
    cases = []
    for pairs, weights, level, height in rows:
        chosen = [(int(t), name) for t, name in re.findall(r"\((\d), (v\[\d+\])\)", pairs)]
        points = np.array([vertices[name] for _, name in chosen])
        shares = vector(weights.strip("()"))
        # This surrogate's Bayes risk is twice that of the loss, and the constant is 1.
        levels = [2 * min(c.columns.risks(vertices[v])) + c.columns.regrets(vertices[v])[t] for t, v in chosen]
        assert Fraction(level) == np.dot(shares, levels)
        assert Fraction(level) <= Fraction(height) == 2 * min(c.columns.risks(np.dot(shares, points)))
        cases.append(set(chosen))
    options = [[(t, name) for name, p in vertices.items() if c.columns.regrets(p)[t]] for t in range(3)]
    for picks in np.ndindex(*map(len, options)):
        assert any(case <= {own[i] for own, i in zip(options, picks, strict=True)} for case in cases)


def test_a_constant_with_too_many_cases_is_a_remark():
    loss = losses.ordinal(4)
    written = explanation(answer_of(cg.check(surrogates.margin_rescaling(loss), loss)).certificate())
    assert written.is_complete and "for a constant C. (A machine-checked certificate shows" in in_one_line(written)


@pytest.mark.parametrize("name", ["link-reach-anchors", "link-reach-infinite", "best-link", "containment-embedding"])
def test_a_stored_proof_needs_no_certificate(name):
    written = proposition(stored(name))
    assert written.is_complete and check_lines(in_one_line(written), Certified(stored(name))) > 0


def test_each_chord_is_ruled_out_by_the_numbers_shown():
    document = stored("chords-span")
    written = proposition(document)
    loss = np.array([list(map(Fraction, row)) for row in document["loss"]])
    p = vector(re.search(r"Take p = \((.*?)\)", written.text())[1])
    rows = re.findall(r"^ +(\d) +(\d), (\d) +D\[(\d)\] +D\[(\d)\] +(\S+)$", written.text(), re.MULTILINE)
    assert written.is_complete and len(rows) == 3
    for *indices, most in rows:
        t, i, j, first, second = map(int, indices)
        a, b = (loss[:, s] - loss[:, t] for s in (first, second))
        assert Fraction(most) == sum(p[y] * {i: b[y], j: a[y]}.get(y, max(a[y], b[y])) for y in range(3)) < 0
