"""What the refutations of convex surrogates print is true in floats."""

import json
import re
from pathlib import Path

import numpy as np
import printed
import pytest
from scipy.special import softmax

import calgeom as cg
from calgeom import links, losses
from calgeom._answers.propositions import proposition
from calgeom._answers.verdict import answer_of


def test_an_irrational_distribution_is_the_solution_of_linear_equations():
    path = Path(__file__).parents[1] / "smooth/format1/tangents-intervals.json"
    found = proposition(json.loads(path.read_text()))
    text = printed.flat(found.proof)
    assert found.is_complete and "u* = (1, 0, 1)" in text
    weights = np.array(re.search(r"Take p = \((.*?)\)", text)[1].replace("...", "").split(", "), dtype=float)
    assert weights / weights.sum() == pytest.approx(softmax([1, 0, 1]), abs=2e-6)


def test_only_the_walls_that_keep_the_scores_from_the_right_region_are_shown():
    weights = np.array([1, 2, 5, 3, 4])

    def loss(y, u):
        return weights[y] * np.logaddexp(0, -u[y]) + np.logaddexp(0, np.delete(u, y)).sum()

    document = answer_of(
        cg.check(cg.Surrogate.from_callable(loss, 5, 5), losses.zero_one(5), links.argmax(5))
    ).certificate()
    found = proposition(document)
    text = printed.flat(found.proof)
    assert len(document["proof"]["walls"]) > 2 and found.is_complete and text.count("On the wall") == 2
    p = np.array([printed.value(x, {}) for x in document["proof"]["p"]])
    for j, side, bound in re.findall(r"u\[(\d)\] ([<>]) (-?[\d.]+\d)", text.partition("ends where")[2]):
        minimiser = np.log(weights[int(j)] * p[int(j)] / (1 - p[int(j)]))
        assert (minimiser > float(bound)) == (side == ">")
    assert text.endswith(f"cannot predict {p.argmax()}.")
