"""A surrogate and a link, handed to the printers of source code."""

import warnings
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

from calgeom._expression.definition import Definition
from calgeom._expression.domain import inequalities
from calgeom._expression.export.dialects import TORCH, Dialect
from calgeom._expression.export.inner_minimum import inner_constraints
from calgeom._expression.export.links import (
    AtInnerMinimum,
    Count,
    FirstRegion,
    HeaviestMinimiser,
    Largest,
    LeastRatio,
    LinkSource,
)
from calgeom._expression.export.module import FromSource, module_source, needs_hidden_scores
from calgeom._expression.form import Form
from calgeom._expression.printing.formulas import inequality_texts
from calgeom._model.curved_rules import CountRule
from calgeom._model.link import Link, names_of, rule_of
from calgeom._model.mean_forms import closed_mean_rule
from calgeom._model.rules import LargestRule, Rule
from calgeom._support.budget import budget, report
from calgeom._support.errors import InputError


def exact_form(psi: Definition) -> Form:
    if psi.form is None:
        raise InputError(
            f"Only a surrogate that was read exactly can be exported, and this one has {psi.unreadable}. "
            "Rewrite that part, or train with your own code."
        )
    return psi.form


def source(psi: Definition, link: Any, names: Mapping[str, Sequence[str]], dialect: Dialect) -> str:
    """`names` are lists that the module defines, such as LABELS."""
    form = exact_form(psi.exact)
    dim = form.dim - form.hidden
    if link is not None and (not isinstance(link, Link) or link.dim != dim):
        raise InputError(f"link must be a Link on {dim} scores, such as verdict.link, but is {link!r:.60}.")
    with budget():
        report("writing the source")
        link_source = None if link is None else _link_source(rule_of(link))
        own = link_source.form if isinstance(link_source, LeastRatio | HeaviestMinimiser) else None
        if own is not None and own.hidden and (own is not psi.form or needs_hidden_scores(form)):
            raise InputError("This link needs an inner minimum that the module does not take. Pass a plainer one.")
        return module_source(form, link_source, names if link is None else {**names, **names_of(link)}, dialect)


def _link_source(rule: Rule) -> LinkSource:
    if rule.exported is not None:
        return rule.exported
    if isinstance(rule, LargestRule):
        return Largest(rule.nodes, rule.scores, rule.outcomes)
    if isinstance(rule, CountRule):
        return Count(rule.nodes, rule.walls)
    if rule.closed_form is not None:
        return _link_source(rule.closed_form)
    if rule.mean is not None:
        form = rule.mean.form
        if not needs_hidden_scores(form):
            source = _link_source(closed_mean_rule(form, rule.mean.json()))
            return AtInnerMinimum(form, source) if form.hidden else source
    try:
        return FirstRegion(rule.nodes, rule.curved_regions, rule.otherwise)
    except InputError:
        raise InputError(
            f"This link ({rule.description or 'given by code'}) has no formula that could be exported. "
            "Pass another that works, or call this one through calgeom."
        ) from None


def torch_loss(psi: Definition, reduction: str) -> Any:
    if find_spec("torch") is None:
        raise ModuleNotFoundError("This needs PyTorch. Install the extra: pip install 'calgeom[torch]'", name="torch")
    from calgeom._expression.export.torch_module import FromSolver, SurrogateLoss

    form = exact_form(psi.exact)
    exported = FromSource(source(psi, None, {}, TORCH))
    loss = SurrogateLoss(exported, reduction, FromSolver(psi) if needs_hidden_scores(form) else None)
    left = form.domain if needs_hidden_scores(form) else inequalities(form)
    rows = [row for row in left if row not in inner_constraints(form)]
    if rows:
        warnings.warn(
            f"The surrogate's domain has constraints such as {inequality_texts(form, rows[:1])[0]}, which this loss "
            "does not enforce. A verdict holds only if the model's outputs meet them.",
            stacklevel=3,
        )
    return loss
