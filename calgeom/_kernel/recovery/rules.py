"""Rules `recovery` and `recovery-limit`: a link is decided by what the surrogate's minimisers determine of p."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache

from calgeom._kernel.affine import Affine, minus, times, value
from calgeom._kernel.claim import Claim
from calgeom._kernel.containment import require_contained
from calgeom._kernel.cover import link_pieces
from calgeom._kernel.errors import present, require
from calgeom._kernel.link import Link
from calgeom._kernel.numbers import Json, index, number
from calgeom._kernel.polling import poll
from calgeom._kernel.recovery.chart import Chart
from calgeom._kernel.recovery.comparisons import compared, limits
from calgeom._kernel.recovery.estimates import Functions, Signs, denominators, estimates_of, separated
from calgeom._kernel.recovery.lines import require_line, require_rising_line
from calgeom._kernel.recovery.shares import require_rising_share, require_share
from calgeom._kernel.recovery.variances import estimated_means, recorded_signs
from calgeom._kernel.regret.bound import require_bound_on_pieces, require_bound_on_scores
from calgeom._kernel.regret.pairs import Means

NOT_WRONG = "the link is not shown to end at a wrong prediction"


def require_recovering(functions: Functions, entry: Json, signs: Signs) -> None:
    if functions.g is None:
        require_share(functions.f, entry, signs)
    else:
        require_line(functions.f, functions.g, entry, signs)


def require_rising(functions: Functions, signs: Signs) -> None:
    if functions.g is None:
        require_rising_share(functions.f, signs)
    else:
        require_rising_line(functions.f, functions.g, signs)


class Recovery:
    """The surrogate's estimates, once it is shown that each tends to its mean."""

    def __init__(self, claim: Claim, link: Link, proof: Json) -> None:
        self.labels = claim.n
        self.chart = Chart(claim.psi, proof["chart"], link.nodes)
        self.estimates = estimates_of(self.chart, separated(claim.psi, self.chart), proof["lines"])
        distinct = dict.fromkeys(self.estimates[j].functions for j in sorted(self.estimates))
        self.entries = dict(zip(distinct, proof["functions"], strict=True))
        for functions, entry in self.entries.items():
            require_recovering(functions, entry, self.signs(functions))
        self.chart.nonzero = denominators(self.estimates)
        self.require_rising = cache(lambda functions: require_rising(functions, self.signs(functions)))

    def signs(self, functions: Functions) -> Signs:
        return recorded_signs(self.entries[functions])

    def in_estimates(self, scores: Sequence[Affine], entry: Json) -> list[Affine]:
        """Affine functions of the estimates that keep the order of the scores."""
        return compared(self.chart, self.estimates, scores, entry, self.require_rising)

    def row_in_estimates(self, row: Affine, entry: Json) -> Affine:
        """An affine function of the estimates that is >= 0 where the row is, and <= 0 where the row is."""
        return minus(*self.in_estimates([row, {}], entry))

    def limits(self, functions: Sequence[Affine]) -> list[Affine]:
        """Vectors D. If p·D is less for one function than another, so in the end is its value."""
        return limits(self.estimates, functions, self.labels)

    def limit(self, function: Affine) -> Affine:
        return self.limits([function])[0]

    def means(self, claim: Claim) -> Means:
        """The proof of the regret bound may have its own entry for each function."""
        entries = claim.bound_proof.get("functions", self.entries.values())
        return estimated_means(self.chart, self.estimates, dict(zip(self.entries, entries, strict=True)))


def prove_by_recovery(claim: Claim, proof: Json) -> None:
    """Suppose that

    (1) along each minimising sequence, some estimates tend to means of the labels;
    (2) wherever the link makes a prediction, some affine functions of the estimates are nonnegative; and
    (3) that column is optimal at each allowed p under which their limits are nonnegative.

    Then no minimising sequence has a wrong prediction infinitely often, which is to say that the link is calibrated.
    By (3), the target regret is at most a combination of the errors in those functions, which gives (4) the bound.
    """
    link = claim.given_or_offered_link(proof)
    recovery = Recovery(claim, link, proof)  # (1)
    if "scale" in proof:  # the link's scores estimate the negated expected losses themselves
        scale = number(proof["scale"])
        columns = [t for t, _ in link.largest]
        scores = recovery.in_estimates([score for _, score in link.largest], proof["largest"])  # (2)
        require_negated_loss(claim, columns, recovery.limits(scores), scale)  # (3)
        if claim.regret_bound is not None:  # (4)
            require_bound_on_scores(claim, recovery.means(claim), columns, [times(1 / scale, f) for f in scores])
        return
    pieces = pieces_in_estimates(claim, link, recovery, proof)  # (2)
    origin = (Fraction(0),) * claim.n
    for t, rows, areas in pieces:  # (3)
        forms = [recovery.limit(row) for row in rows]
        dense = [tuple(form.get(y, Fraction(0)) for y in range(claim.n)) for form in forms]
        require_contained(claim, origin, dense, t, areas)
    if claim.regret_bound is not None:  # (4)
        require_bound_on_pieces(claim, recovery.means(claim), pieces)


def pieces_in_estimates(
    claim: Claim, link: Link, recovery: Recovery, proof: Json
) -> list[tuple[int, list[Affine], list[Json]]]:
    """For each piece of the link: its column, its rows as functions of the estimates, and the proof of (3)."""
    if "largest" in proof:
        require(link.largest, "the link does not take the largest of some scores")
        scores = recovery.in_estimates([score for _, score in link.largest], proof["largest"])
        choices = zip(link.largest, scores, proof["areas"], strict=True)
        return [(t, [minus(score, rival) for rival in scores], areas) for (t, _), score, areas in choices]
    require_defined(claim, link, recovery)  # as the cover assumes
    pieces = []
    for j, (t, rows) in link_pieces(link, claim.psi.size + len(link.nodes), [], proof).items():
        entry = proof["pieces"][j]
        functions = [recovery.row_in_estimates(rows[index(cut["row"], len(rows))], cut) for cut in entry["cuts"]]
        pieces.append((t, functions, entry["areas"]))
    return pieces


def require_defined(claim: Claim, link: Link, recovery: Recovery) -> None:
    """Each node of the link has a value at every u."""
    for i, node in enumerate(link.nodes, claim.psi.size):
        if not node.is_total:
            recovery.chart.coordinate(i)  # this raises otherwise


def require_negated_loss(claim: Claim, columns: list[int], rewards: list[Affine], scale: Fraction) -> None:
    """Every column is a choice, and its reward is one common vector less a positive multiple of that column."""
    chosen = set(columns)
    left_out = [claim.columns[t] for t in range(claim.k) if t not in chosen]
    is_complete = not left_out or set(left_out) <= {claim.columns[t] for t in chosen}
    require(scale > 0 and is_complete, "a column cannot be predicted")

    @cache
    def offset(cost: tuple[int, int], reward: tuple[int, int]) -> tuple[int, int]:
        """A large matrix repeats a few numbers, and pairs of integers are quicker than fractions."""
        return (Fraction(*cost) + Fraction(*reward) / scale).as_integer_ratio()

    common = None
    for t, reward in zip(columns, rewards, strict=True):
        poll()
        entries = enumerate(claim.columns[t])
        own = [offset(cost.as_integer_ratio(), reward.get(y, 0).as_integer_ratio()) for y, cost in entries]
        common = common or own
        require(own == common, "the link's scores are not shown to estimate the loss")


def refute_by_recovery(claim: Claim, proof: Json) -> None:
    """Suppose that (1) the estimates tend to means of the labels, so that (2) under some allowed p every minimising
    sequence ends where the link may predict a column which (3) is not optimal. Then the link is not calibrated.
    """
    link = claim.given_link()
    recovery = Recovery(claim, link, proof)  # (1)
    p = claim.allowed_distribution(proof["p"])
    if "largest" in proof:  # (2)
        scores = recovery.in_estimates([score for _, score in link.largest], proof["largest"])
        rewards = [value(f, p) for f in recovery.limits(scores)]
        most = max(rewards)
        ends = {t for (t, _), reward in zip(link.largest, rewards, strict=True) if reward == most}
    elif proof["region"] is not None:  # each of its rows ends positive
        t, rows = link.regions[index(proof["region"], len(link.regions))]
        for row, cut in zip(rows, proof["cuts"], strict=True):
            require(value(recovery.limit(recovery.row_in_estimates(row, cut)), p) > 0, NOT_WRONG)
        ends = {t}
    else:  # each region has a row that ends negative
        for (_, rows), cut in zip(link.regions, proof["cuts"], strict=True):
            function = recovery.row_in_estimates(rows[index(cut["row"], len(rows))], cut)
            require(value(recovery.limit(function), p) < 0, NOT_WRONG)
        ends = {present(link.otherwise, NOT_WRONG)}
    require(ends.isdisjoint(claim.optimal(p)), NOT_WRONG)  # (3)
