"""Formulas read back from the plain text of a proposition, so that what a referee sees is what is checked."""

import re

import numpy as np

_TOKEN = re.compile(r"\d+\.?\d*|[A-Za-z]+'*(?:\[\d+\])?|\)_\+|\S")
_BUILT_IN = {"e": np.e, "exp": np.exp, "ln": np.log, "sqrt": np.sqrt}


def flat(blocks):
    """On one line."""
    return " ".join(" ".join(block.text() for block in blocks).split())


def value(text, names):
    """Of a formula. `names` gives its other symbols and functions, such as "u[0]" and "phi'"."""
    tokens = _TOKEN.findall(text.replace("·", ""))
    known = _BUILT_IN | names

    def total():
        result = 0 if tokens[0] == "-" else product()
        while tokens and tokens[0] in "+-":
            result = result + (1 if tokens.pop(0) == "+" else -1) * product()
        return result

    def product():
        result = power()
        while tokens and tokens[0] not in ("+", "-", ")", ")_+"):
            result = result / (tokens.pop(0) and power()) if tokens[0] == "/" else result * power()
        return result

    def power():
        base = atom()
        return base ** (tokens.pop(0) and atom()) if tokens and tokens[0] == "^" else base

    def atom():
        token = tokens.pop(0)
        if token == "(":
            inner = total()
            return inner if tokens.pop(0) == ")" else np.maximum(inner, 0)
        if token[0].isdigit():
            return float(token)
        return known[token](atom()) if callable(known[token]) else known[token]

    result = total()
    assert not tokens, text
    return result


def equation(name, text):
    """The right side of the first equation for this name."""
    return re.search(rf"(?:^| ){re.escape(name)} = (.*?)(?:[,.](?: |$)| is | for | = )", text)[1]


def functions(text):
    """The named functions of z that the text defines, with their derivatives."""
    found = {}
    for sign, name in re.findall(r"(-?)([a-z]+'*)\(z\) = ", text):
        body = equation(f"{sign}{name}(z)", text)
        found.setdefault(name, lambda z, body=body, sign=sign: value(body, {"z": z}) * (-1 if sign else 1))
    return found


def at(u, text):
    """The names that the text defines, at these scores."""
    names = {f"u[{i}]": x for i, x in enumerate(u)} | functions(text)
    if softmax := re.search(r"sigma\[i\] = (.*?) / sum", text):
        terms = np.array([value(softmax[1].replace("u[i]", "z"), {"z": x}) for x in u])
        names |= {f"sigma[{i}]": x / terms.sum() for i, x in enumerate(terms)}
    return names
