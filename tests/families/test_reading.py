"""NumPy code on a vector whose length is a symbol."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.special import log_softmax, logsumexp, softmax

import calgeom as cg
from calgeom._answers.families.reading import Reading
from calgeom._expression.floating import FloatProgram
from calgeom._kernel.families.graphs import with_values
from calgeom._provers.common.from_kernel import form_of


def in_place(y, u, n, a):
    z = np.array(u, dtype=float)
    z[y] -= a
    z -= z.max()
    return np.log(np.sum(np.exp(z))) - z[y]


SPELLINGS = [
    in_place,
    lambda y, u, n, a: -(((1 - a) * np.eye(n)[y] + a / n) @ log_softmax(u)),
    lambda y, u, n, a: np.where(np.arange(len(u)) == y, a, np.exp(u - u[y])).mean(),
    lambda y, u, n, a: np.clip(a + np.where(np.arange(n) == y, -np.inf, u).max() - u[y], 0, 2),
    lambda y, u, n, a: np.linalg.norm(softmax(u) - (np.arange(n) == y).astype(float)) ** (1 + a),
    lambda y, u, n, a: np.logaddexp(0, a + logsumexp(np.delete(u, y)) - u[y]) / (u.shape[0] - 1) * np.log(2),
]


@pytest.mark.parametrize("fn", SPELLINGS)
@pytest.mark.parametrize("n", [2, 4, 9])
def test_the_formula_is_the_code_at_every_size(fn, n):
    family = Reading(fn, "zero-one", "argmax", (2, None), None, {"a": (0, 1)}).family
    form = form_of(with_values(family.surrogate(n), [Fraction(1, 3)]))
    u = np.random.default_rng(n).normal(size=n)
    read = FloatProgram(n, form.nodes, form.outputs)(u[None])[0]
    assert read == pytest.approx([fn(y, u.copy(), n, 1 / 3) for y in range(n)])


def looping(y, u, n):
    return sum(np.exp(u[j] - u[y]) for j in range(n) if j != y)


def branching(y, u, n):
    sign = 1 if n < 5000 else -1
    return logsumexp(sign * u) - sign * u[y]


def catching(y, u, n):
    try:
        sign = 1 if n < 5000 else -1
    except Exception:
        sign = 1
    return logsumexp(sign * u) - sign * u[y]


@pytest.mark.parametrize(("fn", "line"), [(looping, "range(n)"), (branching, "n < 5000"), (catching, "n < 5000")])
def test_code_that_needs_a_number_for_n_is_refused_at_its_line_and_works_for_a_few_sizes(fn, line):
    with pytest.raises(cg.InputError, match="cannot be read for every n") as refusal:
        cg.check_family(fn, "zero-one")
    assert line in str(refusal.value) and "test_reading.py, line" in str(refusal.value)
    assert cg.check_family(fn, "zero-one", labels=(2, 3), time_limit=None).calibrated is True


@pytest.mark.parametrize(
    "fn",
    [
        lambda y, u, n: logsumexp(u) - u[0],
        lambda y, u, n: (1 + y) * (logsumexp(u) - u[y]),
        lambda y, u, n: logsumexp(u[1:]) - u[y],
        lambda y, u, n: logsumexp(u) - u[y] * (1 if isinstance(n, int) else 2),
    ],
)
def test_code_that_does_not_treat_labels_or_symbols_alike_is_not_read_for_every_n(fn):
    with pytest.raises(cg.InputError, match="cannot be read for every n"):
        cg.check_family(fn, "zero-one")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"loss": "hamming"}, "is not known"),
        ({"loss": "abstain:c"}, "among the parameters"),
        ({"loss": "top-k:2", "link": "top-k:2"}, r"labels=\(3, None\)"),
        ({"loss": "top-k:2", "labels": (3, 4)}, 'Use link="top-k:2"'),
        ({"loss": [[0, 1], [1, 0]]}, "has a fixed size"),
        ({"labels": (1, 3)}, "least number of labels"),
        ({"parameters": {"q": (0, 1)}}, "Neither the surrogate nor the loss takes q"),
        ({"parameters": {"q": (1, 1)}}, "is empty"),
        ({"fn": lambda y, u, n, q: q}, "Give each further argument a range"),
        ({"fn": lambda u: u.sum()}, "must take y, u, n"),
    ],
)
def test_bad_arguments_get_a_remedy(arguments, message):
    with pytest.raises(cg.InputError, match=message):
        cg.check_family(**{"fn": lambda y, u, n: logsumexp(u) - u[y], "loss": "zero-one"} | arguments)


def test_one_very_large_size_is_proved_without_writing_it_out():
    assert cg.check_family(lambda y, u, n: logsumexp(u) - u[y], "zero-one", labels=100_000).calibrated is True


def test_a_time_limit_leaves_the_family_undecided():
    family = cg.check_family(lambda y, u, n: logsumexp(u) - u[y], "zero-one", time_limit=0)
    assert family.calibrated is None and "time limit" in str(family)


def validating(y, u, n, a):
    assert 0 < a <= 1 and n > 1 and 0 <= y < n
    return logsumexp(u) - u[y] if a != 2 else u[y]


def test_a_comparison_is_read_if_it_comes_out_the_same_for_every_member():
    assert cg.check_family(validating, "zero-one", parameters={"a": (0, 1)}).calibrated is True
    assert cg.check_family(branching, "zero-one", labels=(2, 4999)).calibrated is True
    for fn, options in [(validating, {"parameters": {"a": (0, "11/10")}}), (branching, {"labels": (2, 5000)})]:
        with pytest.raises(cg.InputError, match="may go either way"):
            cg.check_family(fn, "zero-one", **options)


def test_code_need_not_take_n():
    assert cg.check_family(lambda y, u: logsumexp(u) - u[y], "zero-one").calibrated is True
    scaled = cg.check_family(
        lambda y, u, a: logsumexp(a * u) - a * u[y], "zero-one", parameters={"a": (-1, 0)}, labels=2
    )
    assert scaled.calibrated is False
