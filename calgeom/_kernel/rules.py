"""Every kind of proof that the checker knows. A new rule is one module and one line here."""

from collections.abc import Callable, Collection, Iterator
from enum import Enum
from functools import partial
from typing import NamedTuple

from calgeom._kernel.balance.rule import prove_by_balance
from calgeom._kernel.charts.logits import prove_in_logits
from calgeom._kernel.charts.probabilities import prove_in_probabilities
from calgeom._kernel.charts.shear import prove_by_shear
from calgeom._kernel.charts.units import prove_in_units
from calgeom._kernel.claim import Claim
from calgeom._kernel.constants.absorbed import check_absorbed
from calgeom._kernel.constants.lifted import prove_lifted
from calgeom._kernel.dimension.interval import check_dimension
from calgeom._kernel.errors import quoted_name, require
from calgeom._kernel.families.statement import check_family
from calgeom._kernel.format1.convex.cuts import prove_by_cuts
from calgeom._kernel.format1.convex.limit import refute_by_limit
from calgeom._kernel.format1.convex.means import prove_by_means
from calgeom._kernel.format1.convex.scores import prove_by_scores
from calgeom._kernel.format1.convex.tangents import refute_by_tangents
from calgeom._kernel.format1.convex.twins import refute_by_twins
from calgeom._kernel.improvement.rule import prove_by_improvement
from calgeom._kernel.largest_share.bound import FIELD, require_bound_at_largest_share
from calgeom._kernel.numbers import Json
from calgeom._kernel.polyhedral.best_link import prove_best_link
from calgeom._kernel.polyhedral.containment import prove_by_containment
from calgeom._kernel.polyhedral.link_constant import prove_link_constant
from calgeom._kernel.polyhedral.link_reach import prove_link_reach
from calgeom._kernel.polyhedral.vertices import prove_by_vertices
from calgeom._kernel.polyhedral.witness import refute_by_witness
from calgeom._kernel.recovery.counting import prove_by_counting
from calgeom._kernel.recovery.point import refute_at_estimate
from calgeom._kernel.recovery.rules import prove_by_recovery, refute_by_recovery
from calgeom._kernel.reductions.counts import check_ordered_count, prove_count_of_terms
from calgeom._kernel.reductions.mixtures import check_by_mixtures
from calgeom._kernel.reductions.one_sided import ONE_SIDED, one_sided
from calgeom._kernel.reductions.sums import prove_sum
from calgeom._kernel.reductions.unconstrained import UNCONSTRAINED, unconstrained
from calgeom._kernel.refutation.avoidance import refute_by_avoidance, refute_near_tie
from calgeom._kernel.refutation.minimiser import refute_by_minimiser
from calgeom._kernel.refutation.proportional import refute_by_proportional_risks
from calgeom._kernel.refutation.separation import refute_by_separation
from calgeom._kernel.refutation.signs import refute_by_signs
from calgeom._kernel.transfer import prove_by_transfer


class Feature(Enum):
    """A part of a claim that a rule could overlook. A claim may have it only if the rule says that it is checked."""

    CURVED_LINK = "a link with nodes"
    COUNTING_LINK = "a link that counts"
    REGRET_CONSTANT = "the smallest regret constant"
    REGRET_BOUND = "a regret bound"


class Rule(NamedTuple):
    check: Callable[[Claim, Json], None]
    calibrated: bool  # the verdict that it proves
    link: bool | None  # whether the claim must have a link, or None if either will do
    understands: Collection[Feature] = ()


def features(claim: Claim) -> Iterator[Feature]:
    if claim.link is not None and claim.link.nodes:
        yield Feature.CURVED_LINK
    if claim.link is not None and claim.link.count:
        yield Feature.COUNTING_LINK
    if claim.regret_constant is not None:
        yield Feature.REGRET_CONSTANT
    if claim.regret_bound is not None:
        yield Feature.REGRET_BOUND


def check_claim(claim: Claim, calibrated: bool, proof: Json) -> None:
    """The proof's rule (1) gives this verdict, on claims of this shape, and (2) its hypotheses hold.

    The claim must be known not to be vacuous. A rule that reduces one claim to another is handed this function.
    """
    require(proof["kind"] in RULES, f"this checker knows no proof of kind {quoted_name(proof['kind'])}")
    rule = RULES[proof["kind"]]
    has_link = claim.link is not None
    require(calibrated is rule.calibrated and rule.link in (None, has_link), "the proof is not for the stated claim")
    for name, relaxed in RELAXATIONS.items():
        if calibrated and name in proof:
            require(claim.regret_constant is None, "the smallest regret constant may be another one after a relaxation")
            claim = relaxed(claim, proof[name])
    if calibrated and FIELD in claim.bound_proof:  # this bound has a proof that needs no other
        require_bound_at_largest_share(claim, claim.given_or_offered_link(proof), claim.bound_proof[FIELD])
        claim = claim.with_parts(regret_bound=None, bound_proof={})
    for feature in features(claim):  # (1)
        require(feature in rule.understands, f"this kind of proof does not cover {feature.value}")
    rule.check(claim, proof)  # (2)


# Fields of any proof of a yes. Each replaces ψ by a surrogate under which no u has a larger regret.
RELAXATIONS: dict[str, Callable[[Claim, Json], Claim]] = {UNCONSTRAINED: unconstrained, ONE_SIDED: one_sided}

RULES: dict[str, Rule] = {
    "witness": Rule(refute_by_witness, calibrated=False, link=None, understands={Feature.COUNTING_LINK}),
    "vertices": Rule(prove_by_vertices, calibrated=True, link=False),
    "containment": Rule(prove_by_containment, calibrated=True, link=False),
    "link-constant": Rule(prove_link_constant, calibrated=True, link=True, understands={Feature.REGRET_CONSTANT}),
    "link-reach": Rule(prove_link_reach, calibrated=True, link=True, understands={Feature.REGRET_CONSTANT}),
    "best-link": Rule(prove_best_link, calibrated=True, link=True, understands={Feature.REGRET_CONSTANT}),
    "sum": Rule(partial(prove_sum, check_claim), True, None, understands=set(Feature) - {Feature.COUNTING_LINK}),
    "count-sum": Rule(partial(prove_count_of_terms, check_claim), calibrated=True, link=None, understands=set(Feature)),
    "count-ordered-yes": Rule(partial(check_ordered_count, check_claim, True), True, True, understands=set(Feature)),
    "count-ordered-no": Rule(partial(check_ordered_count, check_claim, False), False, True, understands=set(Feature)),
    "count-signs": Rule(refute_by_signs, False, link=True, understands={Feature.CURVED_LINK, Feature.COUNTING_LINK}),
    "mixtures-yes": Rule(partial(check_by_mixtures, check_claim, True), True, link=None, understands=set(Feature)),
    "mixtures-no": Rule(partial(check_by_mixtures, check_claim, False), False, link=None, understands=set(Feature)),
    "absorbed-yes": Rule(partial(check_absorbed, check_claim, True), True, None, understands={Feature.CURVED_LINK}),
    "absorbed-no": Rule(partial(check_absorbed, check_claim, False), False, None, understands={Feature.CURVED_LINK}),
    "lifted": Rule(partial(prove_lifted, check_claim), calibrated=True, link=None, understands={Feature.CURVED_LINK}),
    "cuts": Rule(prove_by_cuts, calibrated=True, link=None, understands={Feature.REGRET_BOUND}),
    "means": Rule(prove_by_means, calibrated=True, link=None, understands={Feature.REGRET_BOUND}),
    "scores": Rule(prove_by_scores, calibrated=True, link=None, understands={Feature.REGRET_BOUND}),
    "limit": Rule(refute_by_limit, calibrated=False, link=True),
    "recovery": Rule(
        prove_by_recovery, calibrated=True, link=None, understands={Feature.CURVED_LINK, Feature.REGRET_BOUND}
    ),
    "recovery-count": Rule(
        prove_by_counting,
        True,
        link=True,
        understands={Feature.CURVED_LINK, Feature.COUNTING_LINK, Feature.REGRET_BOUND},
    ),
    "recovery-point": Rule(refute_at_estimate, calibrated=False, link=True, understands={Feature.CURVED_LINK}),
    "recovery-limit": Rule(refute_by_recovery, calibrated=False, link=True, understands={Feature.CURVED_LINK}),
    "transfer": Rule(prove_by_transfer, calibrated=True, link=None, understands={Feature.REGRET_BOUND}),
    "balance": Rule(prove_by_balance, calibrated=True, link=False),
    "twins": Rule(refute_by_twins, calibrated=False, link=None, understands={Feature.CURVED_LINK}),
    "tangents": Rule(refute_by_tangents, calibrated=False, link=None, understands={Feature.CURVED_LINK}),
    "probabilities": Rule(
        partial(prove_in_probabilities, check_claim),
        calibrated=True,
        link=None,
        understands={Feature.CURVED_LINK, Feature.REGRET_BOUND},
    ),
    "shear": Rule(partial(prove_by_shear, check_claim), calibrated=True, link=True, understands={Feature.REGRET_BOUND}),
    "logits": Rule(partial(prove_in_logits, check_claim), True, link=None, understands={Feature.REGRET_BOUND}),
    "units": Rule(
        partial(prove_in_units, check_claim), True, link=None, understands={Feature.CURVED_LINK, Feature.REGRET_BOUND}
    ),
    "improvement": Rule(
        prove_by_improvement, calibrated=True, link=None, understands={Feature.CURVED_LINK, Feature.REGRET_BOUND}
    ),
    "separation": Rule(refute_by_separation, calibrated=False, link=True, understands={Feature.CURVED_LINK}),
    "tie": Rule(refute_near_tie, calibrated=False, link=True, understands={Feature.CURVED_LINK}),
    "avoidance": Rule(
        partial(refute_by_avoidance, check_claim), calibrated=False, link=True, understands={Feature.CURVED_LINK}
    ),
    "minimiser": Rule(refute_by_minimiser, calibrated=False, link=None, understands={Feature.CURVED_LINK}),
    "proportional": Rule(refute_by_proportional_risks, calibrated=False, link=None, understands={Feature.CURVED_LINK}),
}

# Certificates that state something other than one verdict. Each function checks a document, and returns its words.
STATEMENTS: dict[str, Callable[[Json], str]] = {
    "dimension": check_dimension,
    "family": lambda document: check_family(document, check_claim),
}
