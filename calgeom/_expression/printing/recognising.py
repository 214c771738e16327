"""From nodes to terms, with softmax, sigmoids, minima and roots put back where the normal form took them apart."""

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache
from itertools import chain, permutations

from calgeom._exact.affine import Affine
from calgeom._exact.numbers import ONE, ZERO
from calgeom._expression.form import (
    EXP,
    HUBER,
    LSE,
    NEGLOG,
    NORM,
    POWER,
    PRODUCT,
    RECIPROCAL,
    SQUARE,
    Form,
    Node,
    node_depths,
)
from calgeom._expression.graph import is_zero, without
from calgeom._expression.printing.constants import Numbers
from calgeom._expression.printing.families import gathered
from calgeom._expression.printing.terms import SCALED, SUM, SYMBOL, Term, call, index, number, scaled, to_the_power

_LONGEST_REPEATED = 40  # a term with more parts that is used twice gets a name
_DEEPEST = 16


class Recogniser:
    """The terms of one form. With `tables`, like terms are gathered even if their numbers differ.

    With `names`, a long term that is used twice is written once, under a name. A family has at least `fewest` terms.
    """

    def __init__(self, form: Form, tables: bool = False, names: bool = True, fewest: int = 3) -> None:
        self.form = form
        self.tables = tables
        self.fewest = fewest
        self.visible = form.dim - form.hidden
        self.definitions: list[Term] = []
        """The long terms that were given the names s0, s1, and so on."""
        self.numbers = Numbers(form, self._node_term)
        self._constants = form.curvatures.constants
        users = [*form.outputs, *form.domain, *(arg for node in form.nodes for arg in node.args)] if names else []
        self._uses = Counter(chain.from_iterable(a.terms for a in users))
        self._coordinate = cache(self._new_coordinate)
        self._scaled = cache(self._new_scaled)
        self.term = cache(self._new_term)
        # A long chain is cut by naming some of its links, in order, which also keeps the recursion shallow.
        self._cuts = _chain_cuts(form) if names else {}
        for i in self._cuts:
            self._coordinate(i)

    def _new_term(self, a: Affine) -> Term:
        constant = self._constant_part(a)
        varying = {i: c for i, c in a.terms.items() if i not in self._constants}
        if not varying:
            return number(constant)
        multiples = self._take_irrational_multiples(varying)
        parts = self._parts(varying)
        if multiples:
            coefficients = {part.children[1]: part.children[0].value for part in parts}
            for factor, multiple in multiples.items():
                for c, term in (part.children for part in self._parts(dict(multiple.terms))):
                    coefficients[term] = coefficients.get(term, Affine()) + factor * c.value.constant
            parts = [Term(SCALED, None, [number(c), term]) for term, c in coefficients.items()]
        return self._sum(constant, parts)

    def _parts(self, terms: dict[int, Fraction]) -> list[Term]:
        """Rational multiples of terms, with this sum."""
        joined = self._take_log_softmax(terms) + self._take_reflected_softplus(terms) + self._take_two_sided(terms)
        # The nodes that labels share were made after the first label's own, and before those of the others.
        order = sorted(terms, key=lambda i: (terms[i].numerator < 0, self._kind(i), self._is_shared(i), i))
        return joined + [self._scaled(i, terms[i]) for i in order]

    def _take_irrational_multiples(self, terms: dict[int, Fraction]) -> dict[Affine, Affine]:
        """The normal form spreads √2·(a + b) over a and b. Remove such terms, and return a + b for the factor √2."""
        multiples: dict[Affine, Affine] = {}
        for i in [i for i in terms if self._kind(i) == PRODUCT and i not in self._cuts] if self._constants else ():
            factor, x = self._node(i).args
            if self.form.curvatures.is_constant(factor) and is_zero(self._constant_part(x)):
                multiples[factor] = multiples.get(factor, Affine()) + x * terms.pop(i)
        return multiples

    def _take_two_sided(self, terms: dict[int, Fraction]) -> list[Term]:
        """Remove each f(max(x, 0)) + f(max(-x, 0)) from the terms, and return it as f(|x|)."""
        sides = {self._node(i): i for i in terms if self._kind(i) in (HUBER, POWER) and i not in self._cuts}
        found = []
        for node, i in sides.items():
            x = node.args[0]
            other = sides.get(Node(node.op, (-x,), node.parameter))
            if other is None or x.terms[min(x.terms)] < 0 or terms[i] != terms[other]:
                continue
            if node.op == HUBER:
                both = call("two-sided huber", self.term(x), parameter=node.parameter)
            elif node.parameter > 1:
                both = to_the_power(call("abs", self.term(x)) if node.parameter % 2 else self.term(x), node.parameter)
            else:
                continue
            found.append(scaled(terms.pop(i), both))
            del terms[other]
        return found

    def _sum(self, constant: Affine, parts: Sequence[Term]) -> Term:
        # Like labels must give their terms in a like order, so single terms come before families.
        parts = sorted(gathered(parts, self.visible, self.tables, self.fewest), key=lambda part: part.head != SCALED)
        return Term(SUM, None, [number(constant), *parts])

    def _kind(self, i: int) -> str:
        return "" if i < self.form.dim else self._node(i).op

    def _is_shared(self, i: int) -> bool:
        return i >= self.form.dim and self._uses[i] >= len(self.form.outputs)

    def _node(self, i: int) -> Node:
        return self.form.nodes[i - self.form.dim]

    def _constant_part(self, a: Affine) -> Affine:
        return Affine({i: c for i, c in a.terms.items() if i in self._constants}, a.constant)

    def _new_scaled(self, i: int, c: Fraction) -> Term:
        node = self._node(i) if i >= self.form.dim else None
        if node is not None and node.op == NEGLOG and i not in self._cuts:
            return scaled(-c, call("log", self.term(node.args[0])))
        if node is not None and node.is_maximum and i not in self._cuts and self._reads_as_minimum(node, c):
            return scaled(-c, self._named(i, self._collection("min", [-arg for arg in node.args])))
        return scaled(c, self._coordinate(i))

    def _reads_as_minimum(self, node: Node, c: Fraction) -> bool:
        """Whether c·max(a, b) is better written as -c·min(-a, -b)."""
        if _is_absolute_value(node):
            return False
        signs = {(d > 0) != (self._kind(j) == NEGLOG) for arg in node.args for j, d in arg.terms.items()}
        if c < 0:
            return signs != {True} or any(self._kind(j) == NEGLOG for arg in node.args for j in arg.terms)
        return signs == {False} and not any(is_zero(arg) or (arg.terms and arg.constant > 0) for arg in node.args)

    def _new_coordinate(self, i: int) -> Term:
        if i < self.visible:
            return Term(SYMBOL, "u", [index(i)])
        if i < self.form.dim:
            return Term(SYMBOL, "v", [index(i - self.visible)] if self.form.hidden > 1 else [])
        return self._named(i, self._node_term(self._node(i)))

    def _named(self, i: int, term: Term) -> Term:
        if i in self._cuts or (self._uses[i] > 1 and term.size > _LONGEST_REPEATED):
            self.definitions.append(term)
            return Term(SYMBOL, f"s{len(self.definitions) - 1}")
        return term

    def _node_term(self, node: Node) -> Term:
        if _is_absolute_value(node):
            return call("abs", self.term(node.args[0]))
        if node.is_maximum:
            return self._collection("max", node.args)
        if node.op == LSE:
            return call("log", self._sum_of_exponentials(node))
        if node.op == EXP:
            return self._exponential(node.args[0])
        if node.op == POWER and (node.parameter < 1 or self._needs_no_positive_part(node.args[0])):
            return to_the_power(self.term(node.args[0]), node.parameter)
        if node.op == NORM and node.parameter == 2 and len(node.args) == 2 and not all(arg.terms for arg in node.args):
            c, x = sorted(node.args, key=lambda arg: len(arg.terms))
            x = self._inside_size(x) or x
            square = to_the_power(self.term(-x if x.constant < 0 else x), Fraction(2))
            return call("sqrt", self._sum(Affine(None, c.constant**2), [scaled(ONE, square)]))
        if node.op == NORM and all(self._inside_size(arg) is not None for arg in node.args):
            inside = [self._inside_size(arg) or arg for arg in node.args]
            if inside == [Affine.variable(j) for j in range(self.visible)]:
                return call("norm of u", parameter=node.parameter)
            return self._collection("norm of sizes", inside, node.parameter)
        if node.operation.arity is None:
            return self._collection(node.op, node.args, node.parameter)
        if node.op in (SQUARE, PRODUCT) and (power := self._whole_power(node)) is not None:
            base, exponent = power
            if exponent % 2 == 0 and base.constant < 0 and (not self.tables or max(base.terms) >= self.form.dim):
                base = -base  # (1 - x)²
            return to_the_power(self.term(base), Fraction(exponent))
        if node.op == PRODUCT:
            return self._product(*node.args)
        return call(node.op, *map(self.term, node.args), parameter=node.parameter)

    def _sole_node(self, a: Affine) -> Node | None:
        """The node that `a` is, if it is one and need not be named."""
        i = min(a.terms, default=0)
        return self._node(i) if i >= self.form.dim and i not in self._cuts and a == Affine.variable(i) else None

    def _whole_power(self, node: Node | None) -> tuple[Affine, int] | None:
        """x and k, if the node is xᵏ built from squares and products."""
        if node is not None and node.op == SQUARE:
            base, exponent = self._whole_power(self._sole_node(node.args[0])) or (node.args[0], 1)
            return base, 2 * exponent
        for x, other in permutations(node.args) if node is not None and node.op == PRODUCT else ():
            power = self._whole_power(self._sole_node(other))
            if power is not None and power[1] % 2 == 0 and power[0] in (x, -x):
                return x, power[1] + 1
        return None

    def _product(self, *factors: Affine) -> Term:
        for top, other in permutations(factors):
            if (node := self._sole_node(other)) is not None and node.op == RECIPROCAL:
                return call("fraction", self.term(top), self.term(node.args[0]))
        # A constant or a weight comes before the loss that it multiplies.
        is_constant = self.form.curvatures.is_constant
        ordered = sorted(factors, key=lambda x: (not is_constant(x), len(x.terms), sorted(map(self._kind, x.terms))))
        return call(PRODUCT, *map(self.term, ordered), parameter=ONE)

    def _needs_no_positive_part(self, a: Affine) -> bool:
        """Whether it is plainly nonnegative, as ln(1 + eˣ) is."""
        node = self._sole_node(a)
        is_softplus = node is not None and node.op == LSE and any(map(is_zero, node.args))
        return is_softplus or self._is_complement_of_share(a)

    def _is_complement_of_share(self, a: Affine) -> bool:
        """Whether it is 1 - p for a softmax value or a sigmoid p, and so is positive."""
        node = self._sole_node(1 - a)
        share = self._exponential(node.args[0]) if node is not None and node.op == EXP else None
        return share is not None and share.value[0] in ("softmax", "partial softmax", "sigmoid")

    def _inside_size(self, a: Affine) -> Affine | None:
        """The x for which a = |x|, if that is plain."""
        if self.form.curvatures.is_constant(a):
            return a if self.form.curvatures.value(a) >= 0 else None
        (i, c), *others = a.terms.items()
        if others or a.constant or c < 0 or i < self.form.dim or not _is_absolute_value(self._node(i)):
            return None
        return self._node(i).args[0] * c

    def _collection(self, name: str, args: Iterable[Affine], parameter: Fraction | None = None) -> Term:
        items = gathered(list(map(self.term, args)), self.visible, self.tables, self.fewest)
        items.sort(key=lambda item: item.families)
        return call(name, *items, parameter=parameter)

    def _sum_of_exponentials(self, node: Node) -> Term:
        counts = Counter(node.args)
        constant = Affine(None, Fraction(counts.pop(Affine(), 0)))
        parts = []
        for arg, count in counts.items():
            factor, rest = self.numbers.rational_factor(arg)
            if is_zero(rest):
                constant += factor * count
            elif self._is_logarithm_of_share(rest):
                parts.append(scaled(factor * count, self._exponential(rest)))
            else:
                parts.append(scaled(Fraction(count), call(EXP, self.term(arg))))
        return self._sum(constant, parts)

    def _is_logarithm_of_share(self, a: Affine) -> bool:
        """As in log(softmax(u)[y] + ε), whose first term is stored as an exponential."""
        return any(self._kind(i) == LSE and c < 0 and i not in self._constants for i, c in a.terms.items())

    def _is_plain_softmax(self, node: Node) -> bool:
        """Whether it is the log-sum-exp of the first scores, as they are."""
        plain = all(not arg.constant and arg.terms == {j: ONE} for j, arg in enumerate(node.args))
        return node.op == LSE and len(node.args) <= self.visible and plain

    def _softmax(self, node: Node, j: int) -> Term:
        if len(node.args) == self.visible:
            return call("softmax", index(j))
        return call("partial softmax", index(j), parameter=Fraction(len(node.args)))

    def _has_scores(self, terms: dict[int, Fraction]) -> bool:
        return min(terms, default=self.form.dim) < self.form.dim

    def _take_log_softmax(self, terms: dict[int, Fraction]) -> list[Term]:
        """Remove Σ wⱼ·(lse(u) - uⱼ) from the terms, if the wⱼ have one sign, and return it as -Σ wⱼ·log softmax(u)ⱼ."""
        for i in [i for i in terms if self._kind(i) == LSE] if self._has_scores(terms) else ():
            node = self._node(i)
            weights = {j: terms[j] for j in range(min(len(node.args), self.form.dim)) if j in terms}
            one_sign = all(w * terms[i] < 0 for w in weights.values())
            if one_sign and sum(weights.values()) == -terms[i] and self._is_plain_softmax(node):
                for j in (i, *weights):
                    del terms[j]
                return [scaled(w, call("log", self._softmax(node, j))) for j, w in weights.items()]
        return []

    def _take_reflected_softplus(self, terms: dict[int, Fraction]) -> list[Term]:
        """Remove each c·(lse(0, x) - x) from the terms, and return it as c·log(1 + exp(-x))."""
        found = []
        for i in [i for i in terms if self._kind(i) == LSE] if self._has_scores(terms) else ():
            zero, x, *others = self._node(i).args
            if i not in terms or others or not is_zero(zero) or x.constant or not x.terms.keys() <= terms.keys():
                continue
            weight = terms[i]
            if all(terms[j] == -weight * c for j, c in x.terms.items()):
                for j in (i, *x.terms):
                    del terms[j]
                found.append(scaled(weight, call("log", self._sum_of_exponentials(Node(LSE, (zero, -x))))))
        return found

    def _exponential(self, exponent: Affine) -> Term:
        """exp(a - q·lse(b)) is a power of a softmax or of a sigmoid, or else a quotient."""
        below = [i for i, c in exponent.terms.items() if self._kind(i) in (LSE, NEGLOG) and i not in self._constants]
        below = [i for i in below if (exponent.terms[i] < 0) == (self._kind(i) == LSE)]
        if not below and not exponent.constant and len(exponent.terms) == 1:
            ((i, c),) = exponent.terms.items()
            if self._kind(i) == NEGLOG and i not in self._constants:
                return to_the_power(self.term(self._node(i).args[0]), -c)
            if self._kind(i) == LSE and i not in self._constants:
                return to_the_power(self._sum_of_exponentials(self._node(i)), c)
        if not below:
            return call(EXP, self.term(exponent))
        node = self._node(below[-1])
        power = abs(exponent.terms[below[-1]])
        rest = without(exponent, below[-1])
        share = self._share(node, rest, power) if node.op == LSE else None
        if share is not None:
            factor = to_the_power(share[0], power)
            return factor if is_zero(share[1]) else call(PRODUCT, factor, self._exponential(share[1]))
        denominator = self._sum_of_exponentials(node) if node.op == LSE else self.term(node.args[0])
        return call(
            "fraction", number(1) if is_zero(rest) else self._exponential(rest), to_the_power(denominator, power)
        )

    def _share(self, node: Node, rest: Affine, power: Fraction) -> tuple[Term, Affine] | None:
        """The softmax value or sigmoid whose numerator, to this power, is in exp(rest), and what is left of rest."""
        if self._is_plain_softmax(node):
            found = [j for j, c in rest.terms.items() if j < len(node.args) and c == power]
            if len(found) == 1:
                return self._softmax(node, found[0]), without(rest, found[0])
        elif len(node.args) == 2:
            for own, other in (node.args, node.args[::-1]):
                if rest == own * power:
                    return call("sigmoid", self.term(own - other)), Affine()
        return None

    def relation(self, row: Affine, equality: bool) -> Term:
        """row >= 0 or row = 0, with no negative coefficient on either side."""
        constant = self._constant_part(row)

        def sign(i: int, c: Fraction) -> Fraction:
            return -c if self._kind(i) == NEGLOG else c

        left = Affine({i: c for i, c in (row - constant).terms.items() if sign(i, c) > ZERO})
        if left.terms:
            return call("==" if equality else ">=", self.term(left), self.term(left - row))
        return call("==" if equality else "<=", self.term(constant - row), self.term(constant))


def _chain_cuts(form: Form) -> dict[int, None]:
    """The nodes whose depth is a multiple of the greatest that is written out."""
    depths = node_depths(form.dim, form.nodes)
    varying = (i for i in range(form.dim, form.size) if i not in form.curvatures.constants)
    return dict.fromkeys(i for i in varying if depths[i] % _DEEPEST == 0)


def _is_absolute_value(node: Node) -> bool:
    return node.is_maximum and len(node.args) == 2 and node.args[0] == -node.args[1]
