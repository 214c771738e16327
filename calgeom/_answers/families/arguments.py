"""The arguments of `check_family`, read and found to fit together."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from math import inf
from numbers import Integral
from typing import Any

from calgeom._exact.numbers import rational, whole_number
from calgeom._kernel.families.family import MAX_LABELS, Cell, Span
from calgeom._support.errors import InputError
from calgeom._support.text import list_text

MAX_PARAMETERS = 12


def read_cell(labels: Any, parameters: Mapping[str, Any]) -> Cell:
    ends = (labels, labels) if isinstance(labels, Integral) else labels
    if not isinstance(ends, Sequence) or len(ends) != 2:
        raise InputError(f"labels is {labels!r:.60}. Give one n, or a pair such as (2, None) or (3, 10).")
    first = whole_number(ends[0], "The least number of labels", 2)
    last = inf if ends[1] in (None, inf) else whole_number(ends[1], "The greatest number of labels", first)
    if first >= MAX_LABELS or MAX_LABELS <= last < inf:
        raise InputError(f"labels is {labels!r:.60}, past the limit of {MAX_LABELS:,}. Use None for no end.")
    if not isinstance(parameters, Mapping) or len(parameters) > MAX_PARAMETERS:
        raise InputError(f'parameters must be a dict of at most {MAX_PARAMETERS} ranges, such as {{"q": (0, 1)}}.')
    return Cell(first, last, tuple(_span(name, ends) for name, ends in parameters.items()))


def _span(name: Any, ends: Any) -> Span:
    if not isinstance(name, str) or not name.isidentifier() or name == "n" or len(name) > 40:
        raise InputError(f"A parameter is called {name!r:.60}. Use a short Python name other than n.")
    if not isinstance(ends, Sequence) or isinstance(ends, str) or len(ends) != 2:
        raise InputError(f"The range of {name} is {ends!r:.60}. Give a pair such as (0, 1), with None for no end.")
    low = -inf if ends[0] in (None, -inf) else rational(ends[0])
    high = inf if ends[1] in (None, inf) else rational(ends[1])
    if low >= high:
        raise InputError(f"The range of {name} is open, so ({low}, {high}) is empty. Put a fixed value in the code.")
    return Span(low, high)


def with_parameters(
    function: Any, what: str, names: Sequence[str], leading: int
) -> tuple[Callable[..., Any], set[str]]:
    """A function of the leading arguments and a list of all the parameters' values, and the names that it uses."""
    if not callable(function):
        raise InputError(f"{what} must be a function, but is {function!r:.60}.")
    signature = inspect.signature(function)
    if misplaced := [name for name in names if name in list(signature.parameters)[:leading]]:
        raise InputError(f"{what} takes {misplaced[0]} too early. Its first arguments are the label and the scores.")
    takes_any = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
    used = [name for name in names if takes_any or name in list(signature.parameters)[leading:]]
    try:
        signature.bind(*[None] * leading, **dict.fromkeys(used))
    except TypeError as error:
        expected = "y, u, n if it needs it, and then the parameters" if leading else "the parameters"
        given = f"the parameters {list_text(names)}" if names else "no parameters"
        raise InputError(
            f"{what} must take {expected}, by name. Calling it with {given} fails ({error}). "
            "Give each further argument a range in parameters=."
        ) from None
    return partial(_call, function, [(name, names.index(name)) for name in used]), set(used)


def _call(function: Callable[..., Any], places: Sequence[tuple[str, int]], *args: Any) -> Any:
    *leading, values = args
    return function(*leading, **{name: values[i] for name, i in places})


def read_values(names: Sequence[str], given: Mapping[str, Any]) -> list[Fraction]:
    if given.keys() != set(names):
        raise InputError(f"Give a value for each parameter, and no others: {list_text(names) if names else 'none'}.")
    return [rational(given[name]) for name in names]
