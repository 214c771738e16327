"""From the user's code to a family as a certificate states it, and to its members as `check` takes them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from math import inf
from typing import Any

from calgeom import links, losses
from calgeom._answers.families.arguments import read_cell, with_parameters
from calgeom._answers.families.code import read_code
from calgeom._exact.numbers import rational, whole_number
from calgeom._expression.finishing import float_notes
from calgeom._expression.form import Unreadable
from calgeom._expression.notes import Note
from calgeom._kernel.families.family import Family
from calgeom._kernel.numbers import Json
from calgeom._model.certificate import form_json, link_json
from calgeom._model.link import Link, rule_of
from calgeom._model.loss import Loss, as_loss
from calgeom._model.question import Question, read_question
from calgeom._model.surrogate import definition
from calgeom._provers.families.members import inside, member_link
from calgeom._read.indexed.read import confirm, read_formula, read_matrix
from calgeom._support.errors import InputError
from calgeom._support.text import list_text

MOST_SIZES = 64  # that are read one at a time
SHARES = (Fraction(3, 7), Fraction(1, 9), Fraction(7, 8))


class Reading:
    def __init__(self, fn: Any, loss: Any, link: Any, labels: Any, dim: Any, parameters: Mapping[str, Any]) -> None:
        self.whole = whole = read_cell(labels, parameters)
        self.names = list(parameters)
        self.dim: Callable[[int], Any] = dim if callable(dim) else (lambda n: n if dim is None else dim)
        self.points = [[inside(span, share) for span in whole.spans] for share in SHARES]
        floats = [tuple(map(float, values)) for values in self.points]
        self.code = read_code(fn, self.names, whole.first, self._dim(whole.first), floats)
        self.used = set(self.code.used)
        self.notes: list[Note] = []
        self.why_not_every_n: str | None = None
        """What stopped the code from being read for every n at once."""
        self.given_loss: Loss | None = None
        self.link = link if isinstance(link, Link) else None

        ends = [[None if end in (-inf, inf) else str(end) for end in span] for span in whole.spans]
        self.entry: Json = {
            "labels": [whole.first, None if whole.last == inf else whole.last],
            "parameters": [[name, *pair] for name, pair in zip(self.names, ends, strict=True)],
            "loss": self._loss(loss),
        }
        if unused := [name for name in self.names if name not in self.used]:
            raise InputError(f"Neither the surrogate nor the loss takes {list_text(unused)}. Check the spelling.")
        self.entry["link"] = self._link(link)
        self.entry |= self._surrogate()
        self.family = Family(self.entry)
        if whole.first <= MOST_SIZES:
            self.question(whole.first, self.points[0])  # the usual messages, if the parts do not fit

    def question(self, n: int, values: Sequence[Fraction]) -> Question:
        """One member, read afresh from the user's code."""
        psi = self.code.member(n, self._dim(n), tuple(map(float, values)))
        link = self.link or member_link(self.family, psi.dim)
        return read_question(psi, self.given_loss or self._member_loss(n, values), link)

    def _member_loss(self, n: int, values: Sequence[Fraction]) -> Loss:
        family = self.family
        names = None
        if family.cost is not None:
            names = [*map(str, range(n)), "abstain"]
        elif family.top > 1:
            names = list(losses.top_k(n, family.top).predictions)
        return Loss(family.member_loss(n, values), predictions=names)

    def _dim(self, n: int) -> int:
        return whole_number(self.dim(n), "dim")

    def _require_one_size(self, what: str) -> None:
        if self.whole.first != self.whole.last:
            raise InputError(f"{what} has a fixed size. Give one n as labels=, or use a name that serves for every n.")

    def _loss(self, loss: Any) -> Json:
        if isinstance(loss, str):
            return {"nodes": []} | self._named_loss(loss)
        self._require_one_size("A matrix of costs")
        if isinstance(loss, Loss) or not callable(loss):
            self.given_loss = as_loss(loss)
            return {"nodes": [], "matrix": [[{"constant": str(x)} for x in row] for row in self.given_loss.matrix]}
        function, used = with_parameters(loss, "The loss", self.names, 0)
        self.used |= used
        as_loss(function([float(x) for x in self.points[0]]))
        try:
            return read_matrix(function, self.whole)
        except Unreadable as error:
            raise InputError(f"The loss has {error}. Return nested lists of arithmetic on the parameters.") from None

    def _named_loss(self, loss: str) -> Json:
        name, _, argument = loss.partition(":")
        if loss == "zero-one":
            return {"top": 1}
        if name == "top-k" and argument.isdecimal() and int(argument) > 0:
            if int(argument) >= self.whole.first:
                raise InputError(f"{loss} needs more than {argument} labels. Give labels=({int(argument) + 1}, None).")
            return {"top": int(argument)}
        if name == "abstain" and argument in self.names:
            self.used.add(argument)
            return {"abstain": {str(self.names.index(argument)): "1"}}
        if name == "abstain" and argument and not argument.isidentifier():
            return {"abstain": {"constant": str(rational(argument))}}
        raise InputError(
            f'The loss {loss!r:.60} is not known. Use "zero-one", "top-k:2", "abstain:1/4", or "abstain:c" with c '
            "among the parameters."
        )

    def _link(self, link: Any) -> Json | None:
        """None stands for the link that goes with a named loss."""
        n = self.whole.first
        if isinstance(link, Link):
            self._require_one_size("A Link")
            if rule_of(link).mean is not None:
                raise InputError(
                    "A family needs a link whose regions have flat boundaries. Build one with Link(...) or Link.linear."
                )
            return link_json(link)
        top = self.entry["loss"].get("top", 1)
        name, _, argument = str(link).partition(":")
        if link != "argmax" and not (name == "top-k" and argument.isdecimal()):
            raise InputError(f'The link {link!r:.60} is not known. Use "argmax" or "top-k:2", or for one n a Link.')
        if int(argument or 1) == top:
            return None
        if "matrix" not in self.entry["loss"]:
            fitting = "argmax" if top == 1 else f"top-k:{top}"
            raise InputError(f'The link {link!r} does not predict the columns of this loss. Use link="{fitting}".')
        self.link = links.top_k(self._dim(n), int(argument))
        return link_json(self.link)

    def _surrogate(self) -> Json:
        whole = self.whole
        sizes = range(whole.first, min(whole.last, whole.first + 10**6) + 1)
        if whole.first < whole.last or self.link is None:
            try:
                return {"formula": self._formula(sizes)}
            except Unreadable as error:
                self.why_not_every_n = str(error)
        if len(sizes) > MOST_SIZES:
            raise InputError(
                f"The surrogate cannot be read for every n at once: it has {self.why_not_every_n}. Write that step "
                f"with whole vectors, such as {self.code.whole_vectors}, "
                f"or give at most {MOST_SIZES} sizes, "
                f"as in labels=({whole.first}, {whole.first + 3})."
            )
        return {"surrogates": {str(n): self._one_size(n) for n in sizes}}

    def _formula(self, sizes: range) -> Json:
        extras = {self._dim(n) - n for n in [*sizes[:64], *sizes[64::997], sizes[-1]]}
        if extras not in ({0}, {1}) or (extras == {1} and "abstain" not in self.entry["loss"]):
            raise Unreadable("a dim that is neither n nor, with a score for abstaining, n + 1")
        entry, formula = read_formula(self.code.on_symbols, extras.pop(), self.whole)
        confirm(entry, self.code.on_numbers, sizes if sizes[0] <= MOST_SIZES else range(3, MOST_SIZES), self.points)
        self.notes += [*float_notes(formula.constants), *self.code.notes]
        return entry

    def _one_size(self, n: int) -> Json:
        """The parameters are read as further scores."""
        dim = self._dim(n)
        ranges = partial(_within, dim, [sorted(values) for values in zip(*self.points, strict=True)])
        psi = self.code.with_parameter_scores(n, dim, ranges if self.names else None)
        form = definition(psi).form
        if form is None or form.hidden:
            raise InputError(
                f"The surrogate cannot be read exactly for n = {n}: {psi.why_inexact}. "
                "Use arithmetic on u and the parameters, with no branch on their values."
            )
        self.notes = list(dict.fromkeys([*self.notes, *definition(psi).notes, *self.code.notes]))
        return form_json(replace(form, domain=()))


def _within(dim: int, samples: Sequence[Sequence[Fraction]], u: Any) -> list[Any]:
    """Where the reading is compared with the code."""
    lows = [u[i] >= float(values[0]) for i, values in enumerate(samples, dim)]
    return lows + [u[i] <= float(values[-1]) for i, values in enumerate(samples, dim)]
