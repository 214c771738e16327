r"""The LaTeX that calgeom writes, as plain text. Formulas are written once, in LaTeX, and printed either way.

>>> plain_text(r"Predict \textsf{R\&D} if $\frac{1}{2} u_{0} \ge -\ln 5$.")
'Predict "R&D" if (1/2) u[0] >= -ln 5.'
"""

import re
from collections import deque

_TOKEN = re.compile(r"\\[A-Za-z]+\*?|\\.|.", re.DOTALL)
_ATOM = re.compile(r"[\w.*']+(\[[^\[\]]*\]|\([^()]*\))*|\([^()]*\)")  # what needs no brackets around it

_SYMBOLS = {
    **dict.fromkeys(["allowbreak", "left", "right", "big", "bigl", "bigr", "Bigl", "Bigr", "!"], ""),
    **dict.fromkeys(["displaystyle", "textstyle", "nolimits", "limits", "noindent"], ""),
    **dict.fromkeys([",", ";", " ", "quad", "qquad"], " "),
    **{"ge": ">=", "geq": ">=", "le": "<=", "leq": "<=", "ne": "!=", "neq": "!=", "approx": "≈"},
    **{"to": "->", "mapsto": "->", "downarrow": "->", "infty": "∞", "notin": "not in", "mid": "|", "pm": "±"},
    **{"cdot": "·", "times": "×", "dots": "...", "ldots": "...", "top": "T", "#": "#", "colon": ":", "propto": "∝"},
    **{"lvert": "|", "rvert": "|", "lVert": "||", "rVert": "||", "|": "||", "langle": "<", "rangle": ">"},
    **{"nabla": "∇", "partial": "∂", "varepsilon": "epsilon", "varphi": "phi", "setminus": "minus"},
    **{"cup": "∪", "cap": "∩", "subseteq": "⊆"},
    **{"textbackslash": "\\", "textasciitilde": "~", "textasciicircum": "^"},
    **{"textless": "<", "textgreater": ">", "textbar": "|"},
}
_WRAPPERS = {
    **dict.fromkeys(["text", "mbox", "emph", "texttt", "mathrm", "mathbb", "mathbf", "mathcal"], "{}"),
    **dict.fromkeys(["operatorname", "operatorname*"], "{}"),
    **{"textsf": '"{}"', "sqrt": "sqrt({})", "bar": "{}_bar", "hat": "{}_hat"},
}
_TIGHT = (r"\lvert", r"\lVert", r"\nabla")  # the space after these only ends their names
_OPERATORS = ("sum", "prod", "max", "min", "sup", "inf", "lim")  # their subscripts are ranges, and not indices


def plain_text(latex: str) -> str:
    """A command that is not listed here prints as its name, as suits \\psi or \\exp."""
    return re.sub(" +", " ", _group(deque(_TOKEN.findall(latex)))).strip()


def _group(tokens: deque[str]) -> str:
    """The text up to the closing brace, or to the end."""
    text = ""
    while tokens and tokens[0] != "}":
        text += _item(tokens, text)
    if tokens:
        tokens.popleft()
    return text


def _item(tokens: deque[str], before: str = "") -> str:
    token = tokens.popleft()
    if token == "{":
        return _group(tokens)
    if token == "_":
        return _subscript(_item(tokens), before)
    if token == "^":
        exponent = _item(tokens)
        return exponent if exponent == "*" else "^" + _bracketed(exponent)
    if token in (r"\frac", r"\tfrac"):
        return _fraction(tokens, before)
    if token == "-" and tokens and tokens[0] == "-":
        tokens.popleft()
        return "–"
    if token in _TIGHT and tokens and tokens[0] == " ":
        tokens.popleft()
    if token == " " and tokens and tokens[0] in (r"\rvert", r"\rVert"):
        return ""
    if not token.startswith("\\"):
        return {"$": "", "~": " "}.get(token, token)
    name = token[1:]
    if name in _SYMBOLS:
        return _SYMBOLS[name]
    word = _WRAPPERS[name].format(_argument(tokens)) if name in _WRAPPERS else name
    runs_together = name.isalpha() and name != "text" and before[-1:].isalnum()
    return " " + word if runs_together else word


def _argument(tokens: deque[str]) -> str:
    while tokens[0] == " ":
        tokens.popleft()
    return _item(tokens)


def _subscript(index: str, before: str) -> str:
    if index == "+":  # a positive part
        return "_+"
    if index.startswith("<"):  # the first few entries
        return f"[:{index[1:]}]"
    if before.endswith(_OPERATORS):
        return f"_{index} " if index.isalnum() else f"_{{{index}}} "
    return f"[{index}]"


def _fraction(tokens: deque[str], before: str) -> str:
    numerator = _bracketed(_item(tokens))
    denominator = _bracketed(_item(tokens))
    following = next((token for token in tokens if token not in (" ", r"\,")), "$")
    is_factor = following.isalnum() or following in "(^" or (following[0] == "\\" and _starts_a_factor(following[1:]))
    if is_factor or before[-1:].isalnum():
        return f"({numerator}/{denominator})" + (" " if is_factor and following != "^" else "")
    return f"{numerator}/{denominator}"


def _starts_a_factor(name: str) -> bool:
    if name in ("left", "bigl", "Bigl", "lvert", "lVert", "varphi", "varepsilon"):
        return True
    return name[0].isalpha() and name not in (*_SYMBOLS, "text", "in")


def _bracketed(text: str) -> str:
    text = text.strip()
    return text if _ATOM.fullmatch(text) else f"({text})"
