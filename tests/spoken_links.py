"""Evaluates a link's printed formula as a reader would, with no help from calgeom. A tie may be broken either way."""

import math
import re
from itertools import combinations, permutations

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, softmax

TOKEN = re.compile(r"(?:arg)?(?:sum|max|min)_(?:\w|\{.*?\}(?=\s))|[A-Za-z_]+|\d+(?:\.\d+)?|<=|>=|\S")
PHRASES = [
    (r" \((Chow's rule|a median|a quantile|count the \w+ scores)\)$", ""),
    (r"the (?:column|number) with the binary digits b\[(\d+)\](?: b\[\d+\]| \.\.\.)* b\[(\d+)\]", r"digits(\1, \2)"),
    (r"the digits spell less than", "digits(0, dim - 1) <"),
    (
        r"the set of the (\d+) (largest|smallest) (?:scores|(\S+)\[j\])",
        lambda m: f"chosen({m[1]}, {m[2]}, {m[3] or 'u'})",
    ),
    (r"the ranking by (falling|rising) (?:score|(\S+)\[j\])", lambda m: f"ranking({m[1]}, {m[2] or 'u'})"),
    (r"(?:it|that score) leads every other score by at least", "lead(u) >="),
    (r"\|u\[j\]\|", "abs(u[j])"),
    (r"(?<=\])\(u\)", ""),
]
RELATIONS = {"<": (-1,), "<=": (-1, 0), "=": (0,), "!=": (-1, 1), ">=": (0, 1), ">": (1,)}


def sign(x):
    return int(np.sign(round(x, 9)))


class Reader:
    """One reading at one u. Each free choice is looked up in `path`, which grows as they come."""

    def __init__(self, text, u, loss, path):
        self.path = path
        self.asked = 0
        self.loss = loss
        self.u = np.array(u, dtype=float)
        self.known = {}
        lines = re.sub(r"^where |^ +", "", text, flags=re.MULTILINE).splitlines()
        self.cases = [line.removeprefix("predict ") for line in lines if line.startswith("predict ")]
        self.definitions = lines[len(self.cases) :]
        self.bound = {"u": self.u, "dim": len(u), "e": math.e, "largest": 1, "falling": 1, "smallest": -1, "rising": -1}
        if "v is such that sum_j q[j] = 1" in self.definitions:
            self.bound["v"] = brentq(lambda v: self.value("sum_j q[j] - 1", v=v), min(u) - 9, max(u) + 9, xtol=1e-14)

    def choose(self, options):
        if self.asked == len(self.path):
            self.path.append([0, len(options)])
        self.asked += 1
        return options[self.path[self.asked - 1][0]]

    def best(self, values):
        return self.choose([key for key, x in values.items() if sign(x - max(values.values())) == 0])

    def prediction(self):
        allowed = []
        for case in self.cases:
            case = re.sub(*PHRASES[0], case)
            if match := re.fullmatch(r"(?:(.*) for )?any t with (.*)", case):
                t = self.choose([t for t in self.indices("t", "q") if self.holds(match[2], t=t)])
                return self.value(match[1] or "t", t=t)
            if match := re.fullmatch(r"the number of j with (.*)", case):
                return sum(self.holds(match[1], j=j) for j in self.indices("j", match[1]))
            prediction, _, condition = case.removesuffix(" otherwise").partition(" if ")
            if not allowed if case.endswith(" otherwise") else not condition or self.holds(condition):
                allowed.append(prediction)
        return self.value(self.choose(allowed))

    def holds(self, text, **letters):
        for clause in text.split(" and "):
            parts = re.split(r" (<=|>=|<|>|=|!=) (?![^{]*\})", spelled(clause))
            sides = [self.value(side, **letters) for side in parts[::2]]
            if not all(sign(a - b) in RELATIONS[r] for a, r, b in zip(sides, parts[1::2], sides[1:], strict=False)):
                return False
        return True

    def indices(self, letter, text):
        """An index runs as far as the formula has a meaning."""
        if text == "q":
            text = "q[t]" if any(line.startswith("q[") for line in self.definitions) else "u[t]"
            text = "p_hat[t]" if "p_hat" in self.cases[0] else text
        return [i for i in range(9) if self.is_defined(lambda i=i: self.holds(text, **{letter: i}))]

    def is_defined(self, find):
        try:
            find()
        except LookupError:
            return False
        return True

    def entry(self, name, index, letters):
        if name == "L":
            return float(self.loss[index])
        for line in self.definitions:
            left, _, right = line.replace("(u) = ", " = ", 1).partition(" = ")
            right, _, span = right.partition(" for ")
            if left == name or (name == "T" and left.startswith("(T(0)")):
                return self.value(f"vector{right}")[index]
            if left == f"{name}[{index}]" or (left == f"{name}[j]" and (not span or self.holds(span, j=index))):
                if " if " in right and name == "t":
                    cases = [case.split(" if ") for case in right.split("; ")]
                    return self.choose([int(t) for t, condition in cases if self.holds(condition, j=index)])
                return self.digit(right, index) if name == "b" else self.value(right, **(letters | {"j": index}))
        raise LookupError(name)

    def digit(self, rule, j):
        if j not in self.known:
            one, zero = re.fullmatch("1 if (.*) and 0 (?:otherwise|if (.*))", rule).groups()
            options = [1] * self.holds(one, j=j)
            self.known[j] = self.choose(options + [0] * (self.holds(zero, j=j) if zero else not options))
        return self.known[j]

    def call(self, name, args, letters):
        if name == "T":
            return self.entry(name, int(args[0]), letters)
        if name == "digits":
            first, last = map(int, args)
            places = range(first, last + 1) if first < last else range(first, last - 1, -1)
            return int("".join(str(self.entry("b", j, letters)) for j in places), 2)
        if name == "nearest":
            return self.best({t: -abs(t - args[1]) for t in range(int(args[0]) + 1)})
        if name == "chosen":
            sets = combinations(args[2], int(args[0]))
            return self.best({i: args[1] * sum(own) for i, own in enumerate(sets)})
        if name == "ranking":
            places = np.arange(len(args[1]))
            return self.best({i: -args[0] * places @ own for i, own in enumerate(permutations(args[1]))})
        functions = {"max": max, "min": min, "abs": abs, "ln": math.log, "exp": math.exp, "sigmoid": expit}
        functions |= {"softmax": lambda *x: softmax(np.hstack(x)), "vector": lambda *x: np.array(x)}
        return (functions | {"lead": lambda x: np.diff(np.sort(x))[-1]})[name](*args)

    def value(self, text, **letters):
        tokens = [*TOKEN.findall(spelled(text)), ")"]
        found = self.sum(tokens)(self.bound | letters)
        assert tokens == [")"], text
        return found

    # Each of the following takes its tokens, and gives a function of the letters that are bound.

    def sum(self, tokens):
        terms = []
        while not terms or tokens[0] in "+-":
            factor = -1 if tokens[0] in "+-" and tokens.pop(0) == "-" else 1
            terms.append((factor, self.product(tokens)))
        return lambda letters: sum(factor * term(letters) for factor, term in terms)

    def product(self, tokens):
        factors = []
        while tokens[0] not in "+-),]":
            power = -1 if tokens[0] == "/" and tokens.pop(0) else 1
            factors.append((self.factor(tokens), power))
        return lambda letters: math.prod(f(letters) if power > 0 else 1 / f(letters) for f, power in factors)

    def factor(self, tokens):
        base = self.atom(tokens)
        if tokens[0] != "^":
            return base
        tokens.pop(0)
        exponent = self.atom(tokens)
        return lambda letters: base(letters) ** exponent(letters)

    def listed(self, tokens):
        parts = []
        while tokens.pop(0) in "([,":
            parts.append(self.sum(tokens))
        return lambda letters: [part(letters) for part in parts]

    def atom(self, tokens):
        if tokens[0] == "(":
            inner = self.listed(tokens)
            return lambda letters: np.array(inner(letters)).squeeze()[()]
        name = tokens.pop(0)
        if name[0].isdigit():
            return lambda letters: float(name)
        if re.match("(arg)?(sum|max|min)_", name):
            return self.ranging(*name.split("_"), self.product(tokens))
        args = self.listed(tokens) if tokens[0] == "(" and name not in "jt" else None
        if name == "ln" and args is None:
            operand = self.factor(tokens)
            return lambda letters: math.log(operand(letters))
        index = self.listed(tokens) if tokens[0] == "[" else None

        def evaluate(letters):
            whole = letters.get(name) if args is None else self.call(name, args(letters), letters)
            if index is not None:
                at = tuple(map(int, index(letters)))
                return self.entry(name, at if at[1:] else at[0], letters) if whole is None else whole[at]
            return self.named(name, letters) if whole is None else whole

        return evaluate

    def named(self, name, letters):
        for line in self.definitions:
            if match := re.fullmatch(f"{name} (?:= (.*)|is the place of (.*) in lexicographic order, from 0)", line):
                return self.value(match[1] or match[2], **letters)
        return np.array([self.entry(name, j, letters) for j in self.indices("j", f"{name}[j]")])

    def ranging(self, operator, scope, body):
        letter, _, limit = scope.strip("{}").partition(" ")

        def evaluate(letters):
            def is_within(i):
                if "in {" in limit:
                    return (str(i) in re.findall(r"\d+", limit)) != limit.startswith("not")
                return not limit or self.holds(f"{letter} {limit}", **(letters | {letter: i}))

            values = {}
            for i in filter(is_within, range(30)):
                try:
                    values[i] = body(letters | {letter: i})
                except LookupError:
                    if limit.startswith("<"):
                        raise
                    break
            if not values and not limit:
                raise LookupError(letter)
            if operator.startswith("arg"):
                return self.best({i: x if operator == "argmax" else -x for i, x in values.items()})
            return {"sum": sum, "max": max, "min": min}[operator](values.values())

        return evaluate


def spelled(text):
    """Phrases as calls."""
    if match := re.fullmatch(r"(.*)the nearest of 0, (?:1|\.\.\.), (\d+) to (.*)", text):
        text = f"{match[1]}nearest({match[2]}, {match[3]})"
    for pattern, call in PHRASES:
        text = re.sub(pattern, call, text)
    return text


def predictions_allowed(text, u, loss=None):
    """Under every way of making the free choices."""
    found = set()
    path = []
    while True:
        found.add(round(Reader(text, u, loss, path).prediction()))
        while path and path[-1][0] + 1 == path[-1][1]:
            path.pop()
        if not path:
            return found
        path[-1][0] += 1
