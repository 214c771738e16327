"""What `check_family` proves, and that its certificates hold for no more than they say."""

import copy
import json
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from family_examples import CALIBRATED, MIXED, entropy, poly_1
from forgery import assert_needed, assert_refused
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

import calgeom as cg
from calgeom._answers.families.reading import Reading
from calgeom._answers.families.verdict import findings_of
from calgeom._kernel.checker import check_document
from calgeom._kernel.errors import Invalid
from calgeom._kernel.families.family import Family
from calgeom._provers.families import comparison
from calgeom.verify import verify

FAMILIES = CALIBRATED | MIXED
DEFAULTS = {"link": "argmax", "labels": (2, None), "dim": None, "parameters": {}}


@cache
def decided(name):
    return cg.check_family(**FAMILIES[name], time_limit=None)


def document(name):
    return copy.deepcopy(findings_of(decided(name)).document)


@pytest.mark.parametrize("name", CALIBRATED)
def test_every_member_is_calibrated(name, tmp_path):
    assert decided(name).calibrated is True and decided(name).counterexample is None
    decided(name).save(tmp_path / "family.json")
    assert verify(tmp_path / "family.json").startswith("Every member of the family below is calibrated.")


@pytest.mark.parametrize(
    ("name", "passing", "failing"),
    [
        ("poly-1", [(2, "-1999/1000"), (2, 10**9)], [(2, -2), (2, "-2001/1000"), (2, -(10**9))]),
        ("never abstains", [(2,), (5,)], [(6,), (10**6,)]),
        ("insensitive", [(3, "1/1000"), (3, "499/1000")], [(3, "1/2"), (3, 1), (3, "1999/1000")]),
        ("Crammer-Singer", [(2,)], [(3,), (10**6,)]),
        ("Weston-Watkins", [(2, 7)], [(3, "1/9"), (500, 40)]),
        ("one right weight", [(2, 3)], [(2, "299/100"), (2, "301/100")]),
        ("flips at 1000", [(2,), (1000,)], [(1001,), (10**6,)]),
    ],
)
def test_the_flip_is_exact(name, passing, failing, tmp_path):
    family = decided(name)
    names = FAMILIES[name].get("parameters", {})
    for expected, members in ((True, passing), (False, failing)):
        assert [family.at(n=n, **dict(zip(names, x, strict=True))) for n, *x in members] == [expected] * len(members)
    assert family.calibrated is False and None not in [part.calibrated for part in family.parts]
    assert name == "flips at 1000" or family.counterexample.calibrated is False
    family.save(tmp_path / "family.json")
    assert verify(tmp_path / "family.json").startswith("Some member of the family below is not calibrated.")


@settings(max_examples=settings().max_examples // 2)
@given(st.sampled_from(sorted(FAMILIES)), st.data())
def test_a_family_never_contradicts_its_members(name, data):
    reading = Reading(**DEFAULTS | FAMILIES[name])
    n = data.draw(st.integers(reading.whole.first, min(reading.whole.last, reading.whole.first + 2)))
    ranges = [st.fractions(max(low, -5), min(high, 5), max_denominator=8) for low, high in reading.whole.spans]
    values = data.draw(st.tuples(*ranges).filter(lambda x: reading.whole.holds(n, x)))
    question = reading.question(n, values)
    member = cg.check(question.psi, question.loss, question.link, time_limit=None, max_steps=1500).calibrated
    assert member in (None, decided(name).at(n=n, **dict(zip(reading.names, values, strict=True))))


def test_a_member_outside_the_family_has_no_verdict():
    assert decided("generalised").at(n=3, q=1) is None and decided("top-2").at(n=2) is None


def narrow(fn, **arguments):
    return copy.deepcopy(findings_of(cg.check_family(fn, time_limit=None, **arguments)).document)


def test_a_widened_range_of_a_parameter_is_rejected():
    forged = narrow(poly_1, loss="zero-one", labels=2, parameters={"eps": (-2, 0)})
    assert forged["calibrated"] is True
    forged["family"]["parameters"][0][1] = "-201/100"
    with pytest.raises(Invalid):
        check_document(forged)


@pytest.mark.parametrize("name", ["poly-1", "insensitive", "one right weight"])
@pytest.mark.parametrize("shift", ["1/100", "-1/100"])
def test_a_moved_flip_is_rejected(name, shift):
    flip = {"poly-1": "-2", "insensitive": "1/2", "one right weight": "3"}[name]
    text = json.dumps(document(name))
    moved = text.replace(f'"at": "{flip}", "cases"', f'"at": "{Fraction(flip) + Fraction(shift)}", "cases"')
    assert moved != text
    with pytest.raises(Invalid):
        check_document(json.loads(moved))


def test_a_widened_range_of_labels_is_rejected(monkeypatch):
    forged = narrow(entropy, loss="abstain:4/5", labels=(3, 5))
    forged["family"]["labels"] = [3, 6]
    assert_needed(forged, "abstaining may be needed", monkeypatch)


def test_never_abstaining_is_no_fault_while_abstaining_is_not_needed(monkeypatch):
    forged = narrow(entropy, loss="abstain:4/5", labels=(6, None))
    forged["family"]["labels"] = [5, None]
    assert_needed(forged, "abstaining is not shown to be needed", monkeypatch)


def test_one_member_stands_for_no_others(monkeypatch):
    forged = narrow(**MIXED["Crammer-Singer"] | {"labels": 2})
    forged["family"]["labels"] = [2, None]
    assert_needed(forged, "a proof for one member is given for several", monkeypatch)


def test_a_proof_for_two_labels_is_no_proof_for_three():
    forged = narrow(entropy, loss="zero-one", labels=2)
    forged["family"]["labels"] = [2, None]
    assert_refused(forged, "two labels need a proof of their own")


def test_a_proof_for_one_size_is_no_proof_for_the_next(monkeypatch):
    forged = narrow(**MIXED["Weston-Watkins"] | {"labels": 2})
    family = Family(forged["family"])
    forged["proof"]["cells"] = {"calibrated": True, "proof": comparison.prove(family, family.whole)}
    forged["family"]["labels"] = [2, 3]
    assert_needed(forged, "this proof is for one number of labels", monkeypatch)


def test_a_yes_does_not_extend_to_more_labels(monkeypatch):
    forged = narrow(**MIXED["Crammer-Singer"] | {"labels": 2})
    leaf = forged["proof"]["cells"]
    forged["proof"]["cells"] = {
        "calibrated": False,
        "proof": {"kind": "extension", "labels": 2, "bounds": {}, "proof": leaf["proof"]},
    }
    forged["calibrated"] = False
    assert_needed(forged, "only a refutation extends to more labels", monkeypatch)


def test_a_no_does_not_extend_to_fewer_labels(monkeypatch):
    forged = narrow(**MIXED["Crammer-Singer"] | {"labels": (3, None)})
    forged["family"]["labels"] = [2, None]
    assert_refused(forged, "a refutation is for more labels than the claim")


def extended_from_two(fn):
    """The claim that fn fails for every n >= 2, since it does at n = 2."""
    forged = narrow(fn, loss="zero-one", labels=2)
    assert forged["calibrated"] is False
    leaf = forged["proof"]["cells"]
    leaf["proof"] = {"kind": "extension", "labels": 2, "bounds": {}, "proof": leaf["proof"]}
    forged["family"]["labels"] = [2, None]
    return forged


def test_a_no_does_not_extend_if_the_formula_changes_with_n(monkeypatch):
    forged = extended_from_two(lambda y, u, n: np.exp((5 - 2 * n) * u[y]) + np.exp(u).sum())
    assert_refused(forged, "the surrogate changes with n")


def test_a_no_does_not_extend_if_the_new_labels_stay_in_the_sum():
    forged = extended_from_two(lambda y, u, n: ((u + np.eye(n)[y]) ** 2).sum())
    assert_refused(forged, "the new labels are not shown to drop out")


def test_a_no_does_not_extend_if_new_labels_can_lower_a_loss():
    forged = extended_from_two(lambda y, u, n: np.exp(u[y] - logsumexp(u)))
    assert_refused(forged, "new labels are not shown to raise the losses")


def test_the_verdict_must_be_that_of_the_cells():
    assert_refused(document("poly-1") | {"calibrated": True}, "the proof is not for the stated claim")
    forged = document("top-2")
    forged["calibrated"] = forged["proof"]["cells"]["calibrated"] = False
    assert_refused(forged, "a proof is not for the stated verdict")


def test_the_weights_of_a_maximum_must_be_those_of_a_mean():
    forged = document("shared cost, hinge")
    for entries in forged["proof"]["cells"]["proof"]["pieces"].values():
        entries[0]["weights"][0] = ["2", "-1"]
    assert_refused(forged, "weights are not those of a mean")


def test_a_parameter_cannot_smuggle_text_into_the_claim():
    forged = document("focal")
    forged["family"]["parameters"][0][0] = "\x1b[2Jgamma"
    assert_refused(forged, "a parameter's name is no name")


def test_squares_of_unequal_weight_are_exchanged_only_between_two_levels():
    """Above 15/4 the higher of two scores is the worse one for its own label."""
    family = cg.check_family(
        lambda y, u: 5 * (u[y] - 3) ** 2 + (np.delete(u, y) ** 2).sum(), "zero-one", labels=(3, None)
    )
    assert family.calibrated is True and "Outline" not in family.to_latex()


def test_a_member_is_decided_however_its_softmax_is_spelled():
    family = cg.check_family(lambda y, u: np.log(np.exp(u).sum()) - u[y], cg.losses.kdd99(), labels=5)
    assert family.calibrated is False and "The link is argmax." in str(family)
    assert "Outline" not in family.to_latex()


def test_a_member_must_be_respelled_as_itself():
    """Squares about the one-hot vector are calibrated for these costs, and squares about its negative are not."""

    def squares(sign):
        costs = [[0, 1], [1, 0]]
        family = cg.check_family(lambda y, u: ((u - sign * np.eye(2)[y]) ** 2).sum(), costs, cg.links.argmax(2), 2)
        return findings_of(family).document

    forged = squares(1) | {"family": squares(-1)["family"]}
    assert_needed(forged, "respelled as another surrogate")
