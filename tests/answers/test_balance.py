"""The four facts behind a proof by balance are derived from the formulas."""

import numpy as np
import printed
import pytest
from scipy.special import log_softmax, softmax

import calgeom as cg
from calgeom._answers.propositions import proposition
from calgeom._answers.propositions.formulas.algebra import ONE, exp, log
from calgeom._answers.propositions.formulas.losses import score
from calgeom._answers.propositions.inequalities.bounded import RangesGiven, consequences
from calgeom._answers.propositions.inequalities.region import everywhere
from calgeom._answers.propositions.inequalities.termwise import Ranges
from calgeom._answers.verdict import answer_of
from calgeom._kernel.calculus.ranges import BOUNDED, POSITIVE, UNIFORMLY_POSITIVE, Range

COSTS = [[0, 1, 4, 1], [2, 0, 1, 1], [5, 3, 0, 2]]
a, b = (score(label).formula for label in "01")
ANYWHERE = everywhere("01")


def leads(y, u):
    return np.delete(u, y) - u[y]


@pytest.mark.parametrize(
    ("loss", "terms", "bound"),
    [
        (lambda y, u: np.log(1 + np.logaddexp(0, leads(y, u)).sum()), ["P"], "u[0] - u[2] is bounded below"),
        (lambda y, u: -log_softmax(u)[y] - softmax(2 * u)[y], ["P[1]", "P[2]"], "u[2] - u[0] is bounded above"),
    ],
)
def test_the_printed_terms_add_up_to_the_loss_and_have_the_printed_slopes(loss, terms, bound):
    document = answer_of(cg.check(cg.Surrogate.from_callable(loss, 3, 3), COSTS)).certificate()
    found = proposition(document)
    text = printed.flat(found.proof)
    assert document["proof"]["kind"] == "balance" and found.is_complete and bound in text

    def total(name, u):
        return sum(printed.value(printed.equation(name.format(each), text), printed.at(u, text)) for each in terms)

    step = np.array([0, 1e-5, 0])
    for u in np.random.default_rng(0).normal(size=(4, 3)):
        assert total("{}", u) == pytest.approx(loss(0, u))
        assert total("∂ {} / ∂ u[1]", u) == pytest.approx((loss(0, u + step) - loss(0, u - step)) / 2e-5)


@pytest.mark.parametrize(
    ("bounded", "least"),
    [
        (log(ONE + exp(a)) + exp(b), UNIFORMLY_POSITIVE),
        (log(ONE + exp(a)) - exp(b), POSITIVE),  # the second term may cancel the first
        (exp(a) / (ONE + exp(a)), POSITIVE),
        (-ONE / (ONE + exp(a)), POSITIVE),
        (exp(-a), POSITIVE),
    ],
)
def test_a_bound_passes_inwards_only_through_what_grows_without_bound(bounded, least):
    known = dict(consequences(bounded, -Range(BOUNDED), Ranges(ANYWHERE)))
    assert RangesGiven(ANYWHERE, known)(ONE / (ONE + exp(a))).low == least
