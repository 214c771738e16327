"""Rule `sum`: a surrogate and a loss that are sums over independent scores are calibrated if each term is."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from itertools import product

from calgeom._kernel.affine import CONSTANT, Affine, combine, directions, linear, minus, variable
from calgeom._kernel.claim import Claim, RegretBound
from calgeom._kernel.envelope import whole_numbers
from calgeom._kernel.errors import present, require
from calgeom._kernel.expression import Node, Surrogate
from calgeom._kernel.feasibility import is_feasible
from calgeom._kernel.link import Link
from calgeom._kernel.numbers import Json, index
from calgeom._kernel.polling import poll
from calgeom._kernel.refutation.risks import with_link_nodes

NOT_A_SUM = "the surrogate is not the sum of the terms"
NOT_OF_TERMS = "the regret constant is not that of the terms"
NOT_THRESHOLDS = "the link's nodes are not finite constants"
NOT_A_PRODUCT = "the link is not that of the terms, side by side"


class Term:
    """A claim of its own, with the place of each of its coordinates, and the class that it puts each label in."""

    def __init__(self, whole: Claim, entry: Json, regret_bound: Json | None) -> None:
        self.claim = Claim(entry | {"on": None, "regret_bound": regret_bound})
        self.proof = entry["proof"]
        self.places = [index(i, whole.psi.size) for i in entry["coordinates"]]
        self.classes = [index(c, self.claim.n) for c in entry["classes"]]
        require(
            len(set(self.places)) == len(self.places) == self.claim.psi.size and len(self.classes) == whole.n, NOT_A_SUM
        )
        require(set(self.classes) == set(range(self.claim.n)), "a term has a class with no label")

    def placed(self, f: Affine) -> Affine:
        return {i if i == CONSTANT else self.places[i]: c for i, c in f.items()}


def read_terms(claim: Claim, proof: Json) -> list[Term]:
    """The proof of a regret bound may have a bound for each."""
    bounds = claim.bound_proof.get("terms", [None] * len(proof["terms"]))
    return [Term(claim, entry, bound) for entry, bound in zip(proof["terms"], bounds, strict=True)]


def prove_sum(check_claim: Callable[[Claim, bool, Json], None], claim: Claim, proof: Json) -> None:
    """Suppose that each term i has a surrogate, a loss and perhaps a link, on classes c_i(y) of labels, and that

    (1) ψ_y(u) = Σ ψ^i_{c_i(y)}(u^i), up to a constant, where the u^i partition the scores and the domain is a product;
    (2) L(y, t) = Σ L^i(c_i(y), t_i), up to a constant for each y, and every choice of the t_i is some column;
    (3) the link, if there is one, lets each term's link choose its t_i; and
    (4) each term is calibrated, on all distributions over its classes.

    Then both regrets are the sums of the terms' regrets, under the distributions of the classes. So the whole is
    calibrated. The other terms can have no surrogate regret while one is tight, so (5) its constant is their largest,
    and (6) their bounds give one for the whole.
    """
    terms = read_terms(claim, proof)
    require_surrogate_is_sum(claim.psi, terms)  # (1)
    choices = [tuple(index(s, term.claim.k) for s, term in zip(own, terms, strict=True)) for own in proof["columns"]]
    require_loss_is_sum(claim, terms, choices)  # (2)
    if claim.link is not None or "link" in proof:  # (3)
        link = claim.given_or_offered_link(proof)
        place_thresholds(claim.psi, link, terms)
        require_link_is_product(link, terms, choices)
    for term in terms:
        check_claim(term.claim, True, term.proof)  # (4)
    if claim.regret_constant is not None:  # (5)
        constants = [c for term in terms if isinstance(c := term.claim.regret_constant, Fraction)]
        known = claim.link is not None and not claim.restricted and len(constants) == len(terms)
        require(known and claim.regret_constant == max(constants), NOT_OF_TERMS)
    if claim.regret_bound is not None:
        require_bound_of_terms(claim.regret_bound, terms)  # (6)


def require_bound_of_terms(bound: RegretBound, terms: list[Term]) -> None:
    """Where the target regret is at most the sum of the terms' own, and the surrogate regret is the sum of theirs.

    A linear bound needs the largest of their constants. By Cauchy–Schwarz, Σ c_i·√r_i is at most √(Σ c_i²)·√(Σ r_i).
    """
    if bound.exponent == 1:
        constants = [term.claim.regret_constant for term in terms]
        require(all(isinstance(c, Fraction) and c <= bound.constant for c in constants), NOT_OF_TERMS)
        return
    bounds = [present(term.claim.regret_bound, NOT_OF_TERMS) for term in terms]
    are_roots = all(each.exponent == Fraction(1, 2) for each in [bound, *bounds])
    require(are_roots and sum(own.constant**2 for own in bounds) <= bound.constant**2, NOT_OF_TERMS)


def place_thresholds(psi: Surrogate, link: Link, terms: list[Term]) -> None:
    """The link's nodes must be finite constants, and each node of a term's link one of them. Its place is noted."""
    program = replace(with_link_nodes(psi, link), domain=[])
    constants = replace(program, outputs=list(map(variable, range(psi.size, program.size))))
    is_flat = program.varying_nodes.keys() == psi.varying_nodes.keys()
    require(is_flat and (not link.nodes or is_feasible(constants, (Fraction(0),) * psi.dim)), NOT_THRESHOLDS)
    for term in terms:
        for op, parameter, args in term.claim.given_link().nodes:
            node = Node(op, parameter, list(map(term.placed, args)))
            require(node in link.nodes, NOT_A_PRODUCT)
            term.places.append(psi.size + link.nodes.index(node))


def require_surrogate_is_sum(psi: Surrogate, terms: list[Term]) -> None:
    scores = [i for term in terms for i in term.places[: term.claim.psi.dim]]
    require(sorted(scores) == list(range(psi.dim)), NOT_A_SUM)
    for term in terms:
        own = term.claim.psi
        for i, (op, parameter, args) in zip(term.places[own.dim :], own.nodes, strict=True):
            require(i >= psi.dim and psi.node(i) == (op, parameter, list(map(term.placed, args))), NOT_A_SUM)
    domain = directions(term.placed(row) for term in terms for row in term.claim.psi.domain)
    require(domain == directions(psi.domain), NOT_A_SUM)
    for y, f in enumerate(psi.outputs):
        poll()
        total = combine((1, term.placed(term.claim.psi.outputs[term.classes[y]])) for term in terms)
        require(linear(total) == linear(f), NOT_A_SUM)


def require_loss_is_sum(claim: Claim, terms: list[Term], choices: list[tuple[int, ...]]) -> None:
    require(len(choices) == claim.k, "a column is not split among the terms")
    require(len(set(choices)) == math.prod(term.claim.k for term in terms), "a choice of the terms is no column")
    spread = [[[column[c] for c in term.classes] for column in term.claim.columns] for term in terms]
    scaled, _ = whole_numbers([*claim.columns, *(column for columns in spread for column in columns)])
    rest = iter(scaled[claim.k :])
    parts = [[next(rest) for _ in columns] for columns in spread]
    offsets = set()
    for column, own in zip(scaled, choices, strict=False):
        poll()
        chosen = [part[s] for part, s in zip(parts, own, strict=True)]
        offsets.add(tuple(cost - sum(shares) for cost, *shares in zip(column, *chosen, strict=True)))
    require(len(offsets) == 1, "the loss is not the sum of the terms")


def require_link_is_product(link: Link, terms: list[Term], choices: list[tuple[int, ...]]) -> None:
    """Its scores are the sums of the terms' scores, up to one function. Or its regions are their intersections."""
    links = [term.claim.given_link() for term in terms]
    plain = all(each.otherwise is None and (each.largest or each.listed) for each in [link, *links])
    require(plain, NOT_A_PRODUCT)
    if link.largest:
        require(math.prod(len(each.largest) for each in links) == len(link.largest), NOT_A_PRODUCT)
        options = [[(s, term.placed(f)) for s, f in each.largest] for term, each in zip(terms, links, strict=True)]
        sums = [(tuple(s for s, _ in picks), combine((1, f) for _, f in picks)) for picks in product(*options)]
        require(centred(sums) == centred([(choices[t], f) for t, f in link.largest]), NOT_A_PRODUCT)
        return
    require(math.prod(len(each.regions) for each in links) <= len(link.regions), NOT_A_PRODUCT)
    regions = [
        [(s, directions(map(term.placed, rows))) for s, rows in each.regions]
        for term, each in zip(terms, links, strict=True)
    ]
    products = {
        (tuple(s for s, _ in picks), frozenset().union(*(rows for _, rows in picks))) for picks in product(*regions)
    }
    require(products == {(choices[t], directions(rows)) for t, rows in link.regions}, NOT_A_PRODUCT)


def centred(scores: list[tuple[tuple[int, ...], Affine]]) -> set[tuple[tuple[int, ...], frozenset[object]]]:
    """The scores less their mean, which changes none of their comparisons."""
    mean = combine((Fraction(1, len(scores)), f) for _, f in scores)
    return {(choice, frozenset(minus(f, mean).items())) for choice, f in scores}
