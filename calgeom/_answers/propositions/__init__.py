"""A certificate as a proposition with its proof, which a referee can follow without running anything.

document     the blocks that a proposition is made of, and how they print
certified    an accepted certificate, read back
statement    the definitions and the claim
formulas/    the losses and their derivatives, as an author would write them
inequalities/  why an inequality between those holds
compositions  the losses in terms of named functions of one variable
forms        the choice between those and the losses as they are
lemmas       why a move that gains enough bounds the regret
moves        a move of the scores, and what it gains
likeness     gains that repeat earlier ones
bends        the bound on second derivatives along a move
paths        the same, along a step that is not straight
thresholds   a maximum inside the losses that they do not change with
pages        how much of a proof there is room for
families/    the statement and the proofs for a family
writers/     the proof, for each rule of the checker
"""

from collections.abc import Callable
from functools import partial

from calgeom._answers.propositions.certified import Certified
from calgeom._answers.propositions.document import Block, Proposition, ProvedBound
from calgeom._answers.propositions.inequalities.blocks import with_kinks_explained
from calgeom._answers.propositions.statement import statement, with_glossary
from calgeom._answers.propositions.writers import (
    balance,
    charts,
    constants,
    counts,
    decoding,
    given_link,
    improvement,
    reductions,
    refutations,
    relaxations,
    some_link,
    tangents,
    transfer,
    twins,
    walls,
    witness,
)
from calgeom._answers.propositions.writers.bounds.convex import means_bound, scores_bound
from calgeom._answers.propositions.writers.bounds.largest_share import largest_share_blocks
from calgeom._answers.propositions.writers.dimension import dimension_proposition
from calgeom._answers.propositions.writers.family import family_proposition
from calgeom._answers.propositions.writers.outline import write_outline
from calgeom._answers.propositions.writers.recovery import proofs as recovery
from calgeom._kernel.largest_share.bound import FIELD
from calgeom._kernel.reductions.one_sided import ONE_SIDED
from calgeom._kernel.reductions.unconstrained import UNCONSTRAINED
from calgeom._model.outcome import Json


def write_proof(certified: Certified) -> list[Block]:
    if certified.calibrated and UNCONSTRAINED in certified.proof:
        return relaxations.write_unconstrained(write_proof, certified)
    if certified.calibrated and ONE_SIDED in certified.proof:
        return relaxations.write_one_sided(write_proof, certified)
    if FIELD in (certified.document.get("regret_bound") or {}).get("proof", {}):  # its proof shows calibration too
        return largest_share_blocks(certified) or write_proof(Certified(certified.document | {"regret_bound": None}))
    kind = certified.proof["kind"]
    blocks = WRITERS.get(kind, write_outline)(certified)
    has_bound = kind in BOUNDS and certified.document.get("regret_bound") is not None
    return [*blocks, *BOUNDS[kind](certified)] if has_bound else blocks


WRITERS: dict[str, Callable[[Certified], list[Block]]] = {
    "witness": witness.write_witness,
    "vertices": some_link.write_vertices,
    "containment": some_link.write_containment,
    "best-link": some_link.write_best_link,
    "link-constant": given_link.write_link_constant,
    "link-reach": given_link.write_link_reach,
    "sum": partial(reductions.write_sum, write_proof),
    "count-sum": partial(counts.write_count_of_terms, write_proof),
    "count-ordered-yes": partial(counts.write_ordered_count, write_proof),
    "count-ordered-no": partial(counts.write_ordered_count, write_proof),
    "count-signs": counts.write_count_of_signs,
    "mixtures-yes": partial(reductions.write_mixtures, write_proof),
    "mixtures-no": partial(reductions.write_mixtures, write_proof),
    "means": decoding.write_means,
    "scores": decoding.write_scores,
    "cuts": walls.write_cuts,
    "limit": walls.write_limit,
    "improvement": improvement.write_improvement,
    "recovery": recovery.write_recovery,
    "recovery-count": recovery.write_recovery_count,
    "recovery-limit": recovery.write_recovery_limit,
    "recovery-point": recovery.write_recovery_point,
    "probabilities": partial(charts.write_probabilities, write_proof),
    "shear": partial(charts.write_shear, write_proof),
    "logits": partial(charts.write_logits, write_proof),
    "units": partial(charts.write_units, write_proof),
    "absorbed-yes": partial(constants.write_absorbed, write_proof),
    "absorbed-no": partial(constants.write_absorbed, write_proof),
    "lifted": partial(constants.write_lifted, write_proof),
    "transfer": transfer.write_transfer,
    "balance": balance.write_balance,
    "twins": twins.write_twins,
    "tangents": tangents.write_tangents,
    "separation": refutations.write_separation,
    "tie": partial(refutations.write_tie, write_proof),
    "avoidance": partial(refutations.write_avoidance, write_proof),
    "minimiser": refutations.write_minimiser,
    "proportional": refutations.write_proportional,
}

BOUNDS: dict[str, Callable[[Certified], list[Block]]] = {"means": means_bound, "scores": scores_bound}
"""For the rules whose writers do not prove their regret bound."""

STATEMENTS: dict[str, Callable[[Json], Proposition]] = {
    "dimension": dimension_proposition,
    "family": partial(family_proposition, write_proof),
}
"""For the certificates that are not one verdict."""


def proposition(document: Json) -> Proposition:
    """For a certificate that the checker accepts."""
    kind = document["proof"]["kind"]
    if kind in STATEMENTS:
        return STATEMENTS[kind](document)
    certified = Certified(document)
    blocks = with_kinks_explained(write_proof(certified))
    bound = next((block for block in reversed(blocks) if isinstance(block, ProvedBound)), ProvedBound(False))
    claim = statement(certified, bound)
    return Proposition(claim, with_glossary(blocks, claim))
