"""What a certificate claims: that a surrogate is, or is not, calibrated for a loss.

The risk of u under a distribution p is Σ p_y·ψ_y(u), over the labels with p_y > 0. Its regret is its risk less the
infimum of the risk. A link is *calibrated* if, for each allowed p, the regret is bounded away from zero on the u at
which the link may predict a column that is not optimal under p. A surrogate is calibrated if some link is.

A yes also shows the infimum to be finite. A no shows a wrong prediction along a minimising sequence, finite or not.
"""

from collections.abc import Callable
from copy import copy
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from calgeom._kernel.affine import CONSTANT, Affine, affine, value
from calgeom._kernel.errors import present, require
from calgeom._kernel.expression import read_surrogate
from calgeom._kernel.link import Link, read_link
from calgeom._kernel.numbers import Json, Vector, dot, number, vector
from calgeom._kernel.polling import poll

INFINITE = "infinite"

Area = tuple[list[Affine], list[Affine]]  # the p at which some linear functions are >= 0, and others are > 0


class RegretBound(NamedTuple):
    """Target regret <= constant · (surrogate regret)^exponent, for every u and every allowed p."""

    constant: Fraction
    exponent: Fraction


class Target:
    """A loss, with n labels and k columns, and the allowed distributions: the union of some areas."""

    def __init__(self, loss: list[list[str]], on: list[Json] | None) -> None:
        self.n = len(loss)
        self.k = len(loss[0])
        require(self.k, "the loss has no column")
        self.matrix = []
        shifted = []  # taking its least entry from each row changes no regret
        for texts in loss:
            poll()
            require(isinstance(texts, list) and len(texts) == self.k, f"a vector should have {self.k} entries")
            entries = {text: number(text) for text in set(texts)}  # a long row has few distinct ones
            least = min(entries.values())
            regrets = {text: x - least for text, x in entries.items()}
            self.matrix.append(tuple(map(entries.__getitem__, texts)))
            shifted.append(list(map(regrets.__getitem__, texts)))
        self.columns: list[Vector] = list(zip(*shifted, strict=True))
        self.restricted = on is not None
        self.areas: list[Area] = [([], [])] if on is None else [self.read_area(area) for area in on]

    def read_area(self, area: Json) -> Area:
        weak = [affine(row, self.n) for row in area["weak"]]
        strict = [affine(row, self.n) for row in area["strict"]]
        require(all(CONSTANT not in row for row in weak + strict), "a row in p has a constant")
        return weak, strict

    @cached_property
    def distinct_columns(self) -> list[int]:
        """The first of each set of equal columns."""
        first: dict[Vector, int] = {}
        for t, column in enumerate(self.columns):
            first.setdefault(column, t)
        return list(first.values())

    def distribution(self, texts: list[str]) -> Vector:
        p = vector(texts, self.n)
        require(sum(p) == 1 and min(p) >= 0, "a point is not a distribution")
        return p

    def allows(self, p: Vector, near: Vector) -> bool:
        """Whether one area holds `near`, and every point short of p on the way from there."""
        for weak, strict in self.areas:
            in_closure = all(value(row, p) >= 0 and value(row, near) >= 0 for row in weak + strict)
            if in_closure and all(value(row, near) > 0 for row in strict):
                return True
        return False

    def allowed_distribution(self, texts: list[str]) -> Vector:
        p = self.distribution(texts)
        require(self.allows(p, p), "a distribution of the witness is not allowed")
        return p

    def regrets(self, p: Vector) -> list[Fraction]:
        """The target regret of each column."""
        poll()
        risks = [dot(p, column) for column in self.columns]
        least = min(risks)
        return [risk - least for risk in risks]

    def optimal(self, p: Vector) -> set[int]:
        return {t for t, regret in enumerate(self.regrets(p)) if not regret}


class Claim(Target):
    """The verdict, and all that it is about. Without a link, a yes is for some link and a no is for every link."""

    def __init__(self, document: Json) -> None:
        super().__init__(document["loss"], document["on"])
        self.psi = read_surrogate(document["surrogate"])
        require(self.psi.n == self.n, "the surrogate and the loss have different labels")
        self.link = None if document["link"] is None else read_link(document["link"], self.psi, self.k)

        # The smallest c with target regret <= c · surrogate regret.
        self.regret_constant: Fraction | str | None = document["regret_constant"]
        if self.regret_constant not in (None, INFINITE):
            self.regret_constant = number(document["regret_constant"])

        self.regret_bound = None
        self.bound_proof: Json = {}  # what the rule needs for the bound, beyond its proof of calibration
        if (bound := document.get("regret_bound")) is not None:
            self.regret_bound = RegretBound(number(bound["constant"]), number(bound["exponent"]))
            self.bound_proof = bound.get("proof", {})
            require(self.regret_bound.constant >= 0 and self.regret_bound.exponent > 0, "the regret bound is malformed")

    def with_parts(self, **parts: object) -> "Claim":
        """A copy with other values for some attributes, for a rule that reduces one claim to another."""
        claim = copy(self)
        vars(claim).pop("distinct_columns", None)  # it is cached
        vars(claim).update(parts)
        return claim

    def given_link(self) -> Link:
        return present(self.link, "the claim has no link")

    def given_or_offered_link(self, proof: Json) -> Link:
        """To show that some link is calibrated, a proof offers one."""
        return self.link or read_link(proof["link"], self.psi, self.k)


CheckClaim = Callable[[Claim, bool, Json], None]
"""Checks a verdict's proof. A rule that reduces its claim to another is given one."""
