"""Stored certificates of families still verify, and each check on them refuses what it is there to refuse."""

import json
from pathlib import Path

import pytest
from forgery import assert_needed, assert_refused, changed
from small_certificates import surrogate

from calgeom.verify import verify

FIXTURES = Path(__file__).parent / "format2"  # released: never regenerate these
LEAF = "proof.cells.proof"


def stored(name):
    return json.loads((FIXTURES / f"{name}.json").read_text())


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.json")), ids=lambda path: path.stem)
def test_a_stored_certificate_verifies(path):
    assert "member of the family below" in verify(path)


@pytest.mark.parametrize(
    ("name", "changes", "complaint"),
    [
        (
            "minimiser",
            {"family.parameters.0.1": "1/4", f"{LEAF}.u": [{"constant": "1/2"}]},
            "the scores are not shown to minimise the risk",
        ),
        ("minimiser", {"family.parameters.0.1": "0", f"{LEAF}.u": [{}]}, "the link is not shown to predict wrongly"),
        ("comparison", {"family.link.largest.0.0": 1, "family.link.largest.1.0": 0}, "is not shown to be higher"),
        ("one-label", {"family.loss": {"nodes": [], "top": 2}}, "another prediction may be right"),
        (
            "never-abstains",
            {"family.formula.extras": 1, "family.formula.nodes": [], "family.formula.output": {}},
            "never to abstain",
        ),
    ],
)
def test_a_hypothesis_is_needed(name, changes, complaint, monkeypatch):
    assert_needed(changed(stored(name), changes), complaint, monkeypatch)


MATRIX = {"nodes": [], "matrix": [[{}, {}], [{}, {}]]}
CURVED = [{"op": "exp", "parameter": "1", "args": [{"0": "1"}]}]
NEGATIVE_SUM = [{"op": "sum", "over": "all", "parameter": "1", "args": [{"3": "-1"}]}]


@pytest.mark.parametrize(
    ("name", "changes", "complaint"),
    [
        ("every-n", {"family.parameters.0.1": "-1"}, "the cost is not inside (0, 1)"),
        ("every-n", {"proof.cells.labels": 1}, "a range of labels is split outside itself"),
        ("every-n", {"proof.cells": {"parameter": 0, "at": "1", "cases": []}}, "a parameter's range is split outside"),
        ("every-n", {"proof.cells": None, "calibrated": None}, "the certificate proves nothing"),
        ("every-n", {"family.labels": [3, 2]}, "the family has no member"),
        ("every-n", {"family.loss.top": 1}, "the loss is not given in exactly one way"),
        ("every-n", {"family.loss": MATRIX}, "a matrix or a link is for one n"),
        ("every-n", {"family.loss": {"nodes": [], "top": 1}}, "an extra score has no prediction"),
        ("every-n", {"family.formula.output": {"0": "1"}}, "a formula has an index outside every sum"),
        ("every-n", {"family.formula.nodes.0": {"op": "exp", "over": "all"}}, "a reduction is malformed"),
        (
            "extension",
            {"family.formula.nodes": CURVED + NEGATIVE_SUM, "family.formula.output": {"4": "1"}},
            "to add to a sum",
        ),
        ("cuts", {f"{LEAF}.kind": "every-n", f"{LEAF}.bounds": {}}, "this proof needs a formula for every n"),
        ("cuts", {"family.surrogates.2.outputs": [{}]}, "a surrogate does not fit its family"),
        ("cuts", {"family.surrogates.2.domain": [{}]}, "a family's surrogate has a domain or hidden scores"),
        ("cuts", {"family.loss.matrix": [[{}, {}]]}, "the loss has the wrong shape"),
        ("cuts", {"family.link.nodes": CURVED}, "this proof is for a link with flat walls"),
        ("cuts", {f"{LEAF}.pieces.0.weights": {}}, "the cuts do not confine a piece to its trigger set"),
        ("cuts", {f"{LEAF}.pieces.0.weights.1.0": "-1"}, "a multiplier is not positive"),
        ("comparison", {f"{LEAF}.points": []}, "there is nothing to compare with"),
        ("comparison", {f"{LEAF}.points": [[]]}, "a vector has the wrong length"),
        ("comparison", {"family.parameters.0.2": "2"}, "may change shape with the parameters"),
        ("improvement", {f"{LEAF}.p": [{}, {}]}, "a point is not a distribution"),
    ],
)
def test_a_malformed_certificate_is_refused(name, changes, complaint):
    assert_refused(changed(stored(name), changes), complaint)


def test_a_member_is_respelled_with_as_many_scores():
    """Read with three scores, the fourth would be taken for the node, and this would be the cross-entropy."""
    other = surrogate(*(f"lse(u, v, w) - {score}" for score in "uvw")) | {"dim": 4}
    assert_refused(changed(stored("respelled-member"), {f"{LEAF}.surrogate": other}), "respelled as another surrogate")
