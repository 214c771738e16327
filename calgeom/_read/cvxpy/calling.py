"""Calling a user's function on a cvxpy variable, and catching the ways in which that goes quietly wrong."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.constraints.constraint import Constraint
from cvxpy.transforms.indicator import indicator
from cvxpy.transforms.partial_optimize import PartialProblem

from calgeom._expression.notes import CVXPY_CONVENTION, Note
from calgeom._read.cvxpy.constants import constant
from calgeom._read.cvxpy.lists import refusing_nested_lists, require_untransposed
from calgeom._read.cvxpy.tree import subexpressions
from calgeom._support.errors import InputError, LimitError, UndecidedError

_REMEDIES = {
    "not a list": "Write cp.maximum(a, b), or cp.max(cp.hstack([a, b])), in place of cp.max([a, b]).",
    "Strict inequalities": (
        "Use <= or >= in constraints (Distributions takes strict=True), and cp.maximum, cp.max or cp.minimum "
        "in place of Python's max and min."
    ),
    "NumPy function": "Use cvxpy's function of the same name (cp.abs, cp.sum, cp.maximum) in place of numpy's.",
    "truth value": "Write a <= x <= b as two constraints, and use cvxpy atoms in place of `if` on the variable.",
}

# What cvxpy warns of, and the note that the verdict then carries.
_CONVENTIONS = {
    "has resulted in matrix multiplication": (
        "cvxpy takes * between two arrays for @, and so it was read. For a product entry by entry, use cp.multiply."
    ),
    "didn't specify the order": 'cvxpy reshapes by columns, and so it was read. For NumPy\'s order, pass order="C".',
}


def call(function: Callable[..., Any], arguments: tuple[Any, ...], what: str) -> Any:
    """`function(*arguments)`, with any failure turned into advice. `what` names the call, as in "ψ for label 0"."""
    return _watched_call(function, arguments, what, {})[0]


def _watched_call(
    function: Callable[..., Any], arguments: tuple[Any, ...], what: str, notes: dict[Note, None]
) -> tuple[Any, list[Any]]:
    """Also gives the matrices that the function made from arrays, and adds to the notes."""
    if not callable(function):
        raise InputError(f"Expected a function for {what}, but got {function!r:.60}. Pass a def or a lambda.")
    with warnings.catch_warnings(record=True) as caught, refusing_nested_lists(what) as sound:
        warnings.simplefilter("always")
        try:
            result = function(*arguments)
        except (InputError, UndecidedError, MemoryError):
            raise
        except RecursionError:
            raise LimitError(f"{what} is nested too deeply. Use vector atoms in place of long chains.") from None
        except Exception as error:
            problem = " ".join(str(error).split()).rstrip(".")
            remedy = next((r for sign, r in _REMEDIES.items() if sign in problem), "Correct the function.")
            raise InputError(f"Building {what} raised {type(error).__name__}: {problem[:200]}. {remedy}") from error
    for warning in caught:
        notes |= {
            Note(CVXPY_CONVENTION, text): None for sign, text in _CONVENTIONS.items() if sign in str(warning.message)
        }
        if "nested list" not in str(warning.message):  # one that got this far is symmetric
            warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)
    return result, sound


def _require_sound(roots: list[Any], sound: list[Any], notes: dict[Note, None]) -> None:
    parts = list(subexpressions(roots))
    for part in parts:
        if isinstance(part, cp.Constant) and part.shape == (0,):
            raise InputError(
                "The expression holds an empty array, which is what np.delete(u, y) returns for a cvxpy "
                "variable. Write u[np.arange(n) != y] instead."
            )
        if isinstance(part, PartialProblem | indicator):
            constraints = part.args if isinstance(part, indicator) else part.args[0].constraints
            _require_sound([arg for constraint in constraints for arg in constraint.args], sound, notes)
    for note in require_untransposed(parts, sound):
        if note not in notes:  # a link or a set of distributions has no notes, so it is a warning too
            warnings.warn(note.text[0].upper() + note.text[1:], stacklevel=2)
        notes[note] = None


def scalar_expression(
    function: Callable[..., Any], arguments: tuple[Any, ...], what: str, notes: dict[Note, None] | None = None
) -> Any:
    """The cvxpy scalar that a function returns. Any notes on it are added to `notes`."""
    notes = {} if notes is None else notes
    result, sound = _watched_call(function, arguments, what, notes)
    if not isinstance(result, cp.Expression):
        if result is None or isinstance(result, str | Constraint) or np.size(result) != 1:
            raise InputError(f"{what} is {result!r:.60}, not a cvxpy expression. Return one scalar expression.")
        result = constant(result)
    if result.size != 1:
        raise InputError(
            f"{what} has shape {result.shape}, but must be a scalar. Reduce it to one number, say by its sum."
        )
    _require_sound([result], sound, notes)
    return result


def constraint_list(
    function: Callable[..., Any], variable: Any, what: str, notes: dict[Note, None] | None = None
) -> list[Any]:
    """The constraints that a function returns: one, or a list, which may be nested."""
    notes = {} if notes is None else notes
    result, sound = _watched_call(function, (variable,), what, notes)
    pending = [result]
    constraints = []
    while pending:
        item = pending.pop()
        if isinstance(item, Constraint):
            constraints.append(item)
        elif isinstance(item, bool | np.bool_):
            if not item:
                constraints.append(cp.Constant(0) >= 1)
        elif isinstance(item, Iterable) and not isinstance(item, str | cp.Expression):
            pending += reversed(list(item))
        else:
            raise InputError(f"{what} gave {item!r:.60}, not a constraint. Return a list such as [u[0] >= 0].")
    _require_sound([arg for constraint in constraints for arg in constraint.args], sound, notes)
    return constraints
