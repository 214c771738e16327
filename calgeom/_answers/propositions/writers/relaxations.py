"""A yes for a surrogate on the same scores, under which no u has a larger regret. The rest of the proof is about it."""

from __future__ import annotations

from math import inf
from typing import Any

from calgeom._answers.propositions.certified import Certified
from calgeom._answers.propositions.document import Block, Paragraph
from calgeom._answers.propositions.notation import numeral, series
from calgeom._answers.propositions.relaxed import after
from calgeom._answers.propositions.statement import surrogate_definition
from calgeom._answers.propositions.writers.charts import WriteProof
from calgeom._kernel.reductions.one_sided import ONE_SIDED, read_interval
from calgeom._kernel.reductions.unconstrained import UNCONSTRAINED


def write_unconstrained(write_proof: WriteProof, c: Certified) -> list[Block]:
    opening = (
        r"\emph{The constraint plays no part.} Adding one number to every score changes no loss, and brings any $u$ "
        "into the domain. So the least risk is the same as if the scores were free, and it is enough to prove the "
        "claim with no constraint on the scores."
    )
    return [Paragraph(opening), *write_proof(after(c, UNCONSTRAINED))]


def write_one_sided(write_proof: WriteProof, c: Certified) -> list[Block]:
    entry = c.proof[ONE_SIDED]
    inner = after(c, ONE_SIDED)
    intervals = [_interval(*read_interval(*ends)) for ends in entry["intervals"]]
    if len(set(intervals)) == 1:
        box = rf"every $u_{{j}} \in {intervals[0]}$"
    else:
        box = series([rf"u_{{{j}}} \in {interval}" for j, interval in enumerate(intervals)])
    opening = (
        r"\emph{One-sided terms.} Hold each term constant past its minimum, which gives the surrogate below. Up to a "
        f"constant for each label, it is nowhere above the given one, and equals it where {box}. None of its terms "
        "falls as a score leaves that box, so the two have the same least risk. It is therefore enough to prove the "
        r"claim for it, and from here on it is called $\psi$."
    )
    return [Paragraph(opening), *surrogate_definition(inner), *write_proof(inner)]


def _interval(low: Any, high: Any) -> str:
    start = r"(-\infty" if low == -inf else f"[{numeral(low)}"
    end = r"\infty)" if high == inf else f"{numeral(high)}]"
    return f"{start}, {end}"
