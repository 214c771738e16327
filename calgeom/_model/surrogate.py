"""A surrogate loss, written in cvxpy, NumPy or PyTorch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from fractions import Fraction
from functools import partial
from numbers import Number
from typing import Any

import numpy as np

from calgeom._exact.numbers import Vector, distribution, dot, rational_vector, whole_number
from calgeom._expression.boundedness import require_bounded, require_well_posed
from calgeom._expression.definition import Definition, Reading
from calgeom._expression.export.dialects import NUMPY, TORCH
from calgeom._expression.feasibility import require_finite_somewhere
from calgeom._expression.form import Form
from calgeom._expression.numerical import Unbounded
from calgeom._expression.printing.formulas import form_latex, form_text
from calgeom._model import export
from calgeom._model.link import Link
from calgeom._model.names import numbered, read_names
from calgeom._model.probabilities import series_by_name
from calgeom._read.callables import read_callable, read_torch_loss
from calgeom._read.cvxpy.read import CvxpyReading, read_surrogate
from calgeom._support import limits
from calgeom._support.errors import InputError
from calgeom._support.text import count_text, vector_text

UNLISTED: Any = object()
"""In place of the labels, for a design that has too many to list."""


class Surrogate:
    """A surrogate ψ: for each label y, a function of a score vector u.

    Parameters
    ----------
    fn
        ``fn(y, u)`` returns a cvxpy scalar, for y in 0..n-1 and a cvxpy variable u of shape ``(dim,)``.
        It is minimised over any other variable in it.
    labels
        The number of labels, or their names, which must then match the loss's.
    dim
        The length of u.
    domain
        ``domain(u)`` returns a list of constraints on u.
    convex
        Whether to refuse losses or a domain that are not seen to be convex. Pass False for any cvxpy expression.
    link
        The link that usually goes with it. `check` examines a link only when it is passed one.
    name
        What to call it in verdicts and figures.

    Attributes
    ----------
    labels, dim, link, name
        As given, with the labels as a tuple of names.

    Examples
    --------
    >>> import cvxpy as cp
    >>> hinge = Surrogate(lambda y, u: cp.pos(1 - (2 * y - 1) * u[0]), labels=2, dim=1)
    >>> hinge([0.5]), hinge.bayes_risk([0.25, 0.75])
    ((Fraction(3, 2), Fraction(1, 2)), Fraction(1, 2))
    """

    def __init__(
        self,
        fn: Callable[[int, Any], Any] | Definition,
        labels: int | Iterable[Any],
        dim: int,
        domain: Callable[[Any], Any] | None = None,
        *,
        convex: bool = True,
        link: Link | None = None,
        name: str | None = None,
    ) -> None:
        read_already = isinstance(fn, Definition)  # by another reader, or a design, which may have no scores
        self._named = not isinstance(labels, Number)
        if labels is not UNLISTED:
            self.labels: tuple[str, ...] = label_names(labels)
            """The names of the labels."""
        self.dim: int = dim if labels is UNLISTED else score_count(dim, least=0 if read_already else 1)
        """The length of the score vector."""
        if link is not None and (not isinstance(link, Link) or link.dim != self.dim):
            raise InputError(f"link must be a Link on {self.dim} scores, like the surrogate, but is {link!r:.60}.")
        self.link: Link | None = link
        """The usual link, or None."""
        self.name: str | None = name
        """What verdicts and figures call it, or None."""
        if isinstance(fn, Definition):
            self._definition = fn
        else:
            self._definition = Definition(read_surrogate(fn, domain, self.labels, self.dim, convex))
            require_well_posed(self._definition, self.labels)

    @staticmethod
    def from_callable(
        fn: Callable[[Any, Any], Any],
        labels: int | Iterable[Any],
        dim: int,
        domain: Callable[[Any], Any] | None = None,
        *,
        link: Link | None = None,
        name: str | None = None,
    ) -> Surrogate:
        """A surrogate from NumPy, scipy.special or torch code, convex or not. It is read exactly if it can be.

        ``fn(y, u)`` returns one number, for y in 0..n-1 and a vector u of `dim` floats. It is given tensors if it
        refuses numpy arrays and torch is loaded. ``domain(u)`` returns a list of constraints, in cvxpy or NumPy.
        Code that cannot be read is only sampled, and `why_inexact` names the cause.

        >>> psi = Surrogate.from_callable(lambda y, u: np.logaddexp(0, (1 - 2 * y) * u[0]), labels=2, dim=1)
        >>> psi.is_exact, round(psi.bayes_risk([0.5, 0.5]), 6)
        (True, 0.693147)
        """
        return _from_code(partial(read_callable, fn, domain), labels, dim, link, name)

    @staticmethod
    def from_torch(
        loss: Callable[[Any, Any], Any],
        labels: int | Iterable[Any],
        dim: int | None = None,
        target: Callable[[int], Any] | None = None,
        *,
        domain: Callable[[Any], Any] | None = None,
        link: Link | None = None,
        name: str | None = None,
    ) -> Surrogate:
        """The loss of one example, from a PyTorch function or module that is called as ``loss(scores, targets)``.

        `dim` is the number of scores, by default that of the labels. ``target(y)`` is label y's row of the targets:
        by default its index, or a one-hot row if the loss refuses indices. A loss that couples the examples of a
        batch is refused. One that cannot be read is only sampled, and `why_inexact` names the cause.
        """
        return _from_code(partial(read_torch_loss, loss, target, domain), labels, dim, link, name)

    @property
    def is_exact(self) -> bool:
        """Whether it was read exactly. If not, it can only be sampled, and `check` gives evidence but no proof."""
        return self._definition.form is not None

    @property
    def why_inexact(self) -> str | None:
        """The part that could not be read, or None."""
        return None if self.is_exact else f"It has {self._definition.unreadable}."

    @property
    def n_labels(self) -> int:
        """The number of labels."""
        return len(self.labels)

    @property
    def is_piecewise_linear(self) -> bool:
        """Whether it was read as piecewise-linear, so that every question about it has an exact answer."""
        form = self._definition.form
        return form is not None and form.is_piecewise_linear

    def __call__(self, u: Any) -> tuple[Any, ...]:
        """The loss vector at u: Fractions for a piecewise-linear surrogate, and floats for any other.

        Any inner minimum is taken.
        """
        scores = exact_scores(self, u)
        form = self._definition.form
        if form is None or not form.is_piecewise_linear:
            return tuple(self._definition.visible.losses(np.array([scores], dtype=float))[0].tolist())
        return self._definition.epigraph.losses(scores) if form.hidden else form.losses(scores)

    def bayes_risk(self, p: Any) -> Fraction | float:
        """The least expected surrogate loss under the distribution p.

        It is numerical unless ψ is piecewise-linear. For a curved ψ that is not convex it is the least value that a
        search from several starts has found.
        """
        weights = distribution(series_by_name(p, self.labels), self.n_labels)
        require_bounded(self._definition, self.labels, [weights])
        if not self.is_piecewise_linear:
            return self._definition.numerical.minimise(np.array(weights, dtype=float))[0]
        solution = self._definition.epigraph.minimise(weights)
        if not solution.optimal:
            raise Unbounded(under=vector_text(weights))
        return solution.value

    def regret(self, u: Any, p: Any) -> Fraction | float:
        """How much more than the Bayes risk the scores u cost under p."""
        excess = dot(distribution(series_by_name(p, self.labels), self.n_labels), self(u)) - self.bayes_risk(p)
        return excess if self.is_piecewise_linear else max(float(excess), 0.0)

    def to_numpy(self, link: Link | None = None) -> str:
        """The source of a module that needs only NumPy, with ``loss(y, u)`` and ``link(u)`` on batches.

        The link is by default the surrogate's own. Linear equations of the domain are enforced by projecting u.

        >>> import calgeom as cg
        >>> module = {}
        >>> exec(cg.surrogates.crammer_singer(3).to_numpy(cg.links.argmax(3)), module)
        >>> module["loss"]([0, 2], [[2, 0, 0], [2, 0, 0]]).tolist(), int(module["link"]([0, 3, 1]))
        ([0.0, 3.0], 1)
        """
        return export.source(self._definition, self.link if link is None else link, self._exported_names(), NUMPY)

    def to_torch(self, link: Link | None = None) -> str:
        """Like `to_numpy`, for PyTorch. The loss is differentiable, and follows the device and dtype of u."""
        return export.source(self._definition, self.link if link is None else link, self._exported_names(), TORCH)

    def torch_loss(self, reduction: str = "mean") -> Any:
        """A ``torch.nn.Module`` that is called as ``(scores, targets)``, where the targets are the labels' indices.

        `reduction` is "mean", "sum" or "none".
        """
        return export.torch_loss(self._definition, reduction)

    def _exported_names(self) -> dict[str, tuple[str, ...]]:
        return {"LABELS": self.labels}

    def __deepcopy__(self, memo: object) -> Surrogate:
        """What was read never changes, so a copy shares it."""
        twin = copy(self)
        twin._definition = copy(self._definition)
        return twin

    def __repr__(self) -> str:
        sizes = f"{count_text(self.n_labels, 'label')}, {count_text(self.dim, 'dimension')}"
        return f"<Surrogate {self.name}: {sizes}>" if self.name else f"<Surrogate: {sizes}>"

    def __str__(self) -> str:
        """The surrogate as it was read."""
        reading = self._definition.exact.reading
        if reading.form is not None:
            return form_text(reading.form, self.labels)
        if isinstance(reading, CvxpyReading):
            pairs = zip(self.labels, reading.expressions, strict=True)
            return "\n".join(f"psi[{label}](u) = {expression}" for label, expression in pairs)
        return repr(self)

    def to_latex(self) -> str:
        r"""The formula that was read, as displayed LaTeX. It needs amsmath.

        >>> import cvxpy as cp
        >>> print(Surrogate(lambda y, u: cp.log_sum_exp(u) - u[y], labels=10, dim=10).to_latex())
        \[ \psi_{y}(u) = -\ln(\operatorname{softmax}(u)_{y}) \]
        """
        form = self._definition.exact.form
        if form is None:
            raise InputError(f"It has no formula, since it was not read exactly. {self.why_inexact}")
        return "\n".join(rf"\[ {line} \]" for line in form_latex(form, self.labels))


def _from_code(
    read: Callable[[int, int], Reading], labels: Any, dim: int | None, link: Link | None, name: str | None
) -> Surrogate:
    """`read` takes the numbers of labels and of scores."""
    names = label_names(labels)
    dim = score_count(len(names) if dim is None else dim)
    reading = read(len(names), dim)
    if reading.form is not None:
        require_finite_somewhere(reading.form)
    given = len(names) if isinstance(labels, Number) else names
    return Surrogate(Definition(reading), given, dim, link=link, name=name)


def require_surrogate(psi: Any) -> Surrogate:
    if not isinstance(psi, Surrogate):
        raise InputError(
            f"Expected a Surrogate, but got {psi!r:.60}. The surrogate comes before the loss; "
            "wrap a function as Surrogate(fn, labels=n, dim=d)."
        )
    return psi


def surrogate_of(form: Form, labels: Sequence[str] | None = None) -> Surrogate:
    """For a form that a prover has derived. Its labels are numbered, unless they are given."""
    return Surrogate(Definition(Reading(form)), labels or len(form.outputs), form.dim - form.hidden)


def definition(psi: Surrogate) -> Definition:
    """The exact form, the solvers and the reading notes of a surrogate, for use inside the package."""
    return psi._definition


def has_named_labels(psi: Surrogate) -> bool:
    """Whether the labels were given by name, so that they must match the loss's."""
    return psi._named


def exact_scores(psi: Surrogate, u: Any) -> Vector:
    """A point of the surrogate's domain, read exactly. A curved surrogate allows for rounding."""
    scores = rational_vector(series_by_name(u, psi.labels), psi.dim, "the score vector u")
    form = definition(psi).form
    if form is not None and form.is_piecewise_linear and not form.hidden:
        x = form.coordinates(scores) if form.domain else scores
        outside = any(row(x) < 0 for row in form.domain)
    elif max(map(abs, scores), default=0) > 1e300:
        raise InputError("u is too large for floats, in which a curved surrogate is evaluated. Rescale it.")
    else:
        floats = np.array(scores, dtype=float)
        outside = not definition(psi).visible.violation(floats) <= 1e-7 * (1 + np.abs(floats).max(initial=0))
    if outside:
        raise InputError(f"u = {vector_text(scores)} is outside the surrogate's domain. Give a point inside it.")
    return scores


def label_names(labels: int | Iterable[Any]) -> tuple[str, ...]:
    """The names of a surrogate's labels, from their number or their names."""
    names = None if isinstance(labels, Number) else read_names(labels, "labels")
    count = whole_number(labels if names is None else len(names), "The number of labels")
    limits.require_at_most(count, limits.SURROGATE_LABELS, "labels", "Use fewer labels.")
    return names or numbered(count)


def score_count(dim: Any, least: int = 1) -> int:
    """The length of a surrogate's score vector."""
    count = whole_number(dim, "dim", least)
    limits.require_at_most(count, limits.SURROGATE_DIMENSION, "dimensions", "Use a shorter score vector.")
    return count
