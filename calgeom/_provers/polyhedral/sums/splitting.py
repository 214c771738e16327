"""Finding the terms of a surrogate, of a loss and of a link."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calgeom._exact.affine import Affine
from calgeom._expression.form import Form, Node
from calgeom._geometry.cover import Region
from calgeom._model.rules import LinearRule, RegionRule, Rule
from calgeom._model.triggers import Columns
from calgeom._provers.common.partition import connected_parts
from calgeom._support.budget import polled

Choice = tuple[int, ...]  # a column of each term's loss


@dataclass(frozen=True)
class Term:
    """The part of a surrogate that depends on some of the scores. Labels that it treats alike form one class."""

    form: Form
    coordinates: list[int]
    """The place of each of its coordinates in the whole form."""
    classes: list[int]
    """For each label."""

    @property
    def visible(self) -> list[int]:
        return self.coordinates[: self.form.dim - self.form.hidden]

    def own_part(self, f: Affine) -> Affine:
        """The terms of a function that belong here, in this term's coordinates."""
        return _renumbered(f, {old: new for new, old in enumerate(self.visible)})


def split_form(form: Form) -> list[Term] | None:
    groups = independent_groups(form)
    return None if groups is None else [_term(form, group) for group in groups]


def independent_groups(form: Form) -> list[list[int]] | None:
    """Of the coordinates, if the scores fall into several that no node and no row of the domain connects."""
    nodes = ({i}.union(*(arg.terms for arg in node.args)) for i, node in enumerate(form.nodes, form.dim))
    groups = connected_parts(form.size, chain(nodes, (row.terms for row in form.domain)))
    visible = form.dim - form.hidden
    if len(groups) == 1 or any(group[0] >= visible for group in groups) or not all(row.terms for row in form.domain):
        return None
    return groups


def _term(form: Form, coordinates: list[int]) -> Term:
    place = {old: new for new, old in enumerate(coordinates)}

    def whole(f: Affine) -> Affine:
        return _renumbered(f, place) + f.constant

    scores = [i for i in coordinates if i < form.dim]
    old_nodes = (form.nodes[i - form.dim] for i in coordinates[len(scores) :])
    nodes = tuple(Node(node.op, tuple(map(whole, node.args)), node.parameter) for node in old_nodes)
    domain = tuple(whole(row) for row in form.domain if min(row.terms) in place)
    class_of: dict[Affine, int] = {}
    classes = [class_of.setdefault(_renumbered(f, place), len(class_of)) for f in polled(form.outputs)]
    hidden = sum(i >= form.dim - form.hidden for i in scores)
    return Term(Form(len(scores), nodes, tuple(class_of), domain, hidden), coordinates, classes)


def _renumbered(f: Affine, place: dict[int, int]) -> Affine:
    return Affine({place[i]: f.terms[i] for i in sorted(f.terms.keys() & place.keys())})


def split_loss(columns: Columns, terms: Sequence[Term]) -> tuple[list[NDArray[Any]], list[Choice]] | None:
    """Each term's columns over its classes, and for each whole column their choice, if every choice is a column.

    A term's columns are those differences from the first whole column that depend on its classes alone.
    """
    distinct = list(columns.distinct)
    differences = columns.integers[distinct] - columns.integers[0]
    options = []
    for term in polled(terms):
        first_labels = [term.classes.index(c) for c in range(len(term.form.outputs))]
        by_class = differences[:, first_labels]
        options.append(by_class[(by_class[:, term.classes] == differences).all(axis=1)])
    if math.prod(map(len, options)) != len(distinct):
        return None
    spread = [own[:, term.classes].astype(object) for own, term in zip(options, terms, strict=True)]
    choice_of = {}
    for choice in polled(product(*(range(len(own)) for own in options))):
        choice_of[tuple(np.sum([own[s] for own, s in zip(spread, choice, strict=True)], axis=0).tolist())] = choice
    choices = [choice_of.get(tuple(row)) for row in (columns.integers - columns.integers[0]).tolist()]
    known = [choice for choice in choices if choice is not None]
    return (options, known) if len(known) == len(choices) else None


def split_link(rule: Rule, terms: Sequence[Term], choices: Sequence[Choice]) -> list[Rule] | None:
    """A link for each term, if side by side they are the given one."""
    if isinstance(rule, LinearRule):
        return _split_scores(rule, terms, choices)
    return None if rule.otherwise is not None else _split_regions(rule, terms, choices)


def _split_scores(rule: LinearRule, terms: Sequence[Term], choices: Sequence[Choice]) -> list[Rule] | None:
    """There must be one score for each choice, and changing one term's choice must add a function of its own scores."""
    score_of = {choices[t]: score for t, score in zip(rule.outcomes, rule.scores, strict=True)}
    if not len(rule.scores) == len(score_of) == len(set(choices)):
        return None
    base = choices[0]
    steps = []
    for i in range(len(terms)):
        options = range(1 + max(choice[i] for choice in score_of))
        steps.append([score_of[(*base[:i], s, *base[i + 1 :])] - score_of[base] for s in options])
    for choice, score in polled(score_of.items()):
        if score != score_of[base] + Affine.sum(own[s] for own, s in zip(steps, choice, strict=True)):
            return None
    rules: list[Rule] = []
    for term, own in zip(terms, steps, strict=True):
        if not all(set(step.terms) <= set(term.visible) for step in own):
            return None
        rules.append(LinearRule(len(term.visible), [term.own_part(f) + f.constant for f in own], range(len(own))))
    return rules


def _split_regions(rule: Rule, terms: Sequence[Term], choices: Sequence[Choice]) -> list[Rule] | None:
    """Each row must belong to one term, and the regions must be all the intersections of one region of each term."""
    owner = {i: number for number, term in enumerate(terms) for i in term.visible}
    regions = set()
    for t, rows in polled(rule.regions):
        parts: list[set[Affine]] = [set() for _ in terms]
        for row in rows:
            owners = {owner[i] for i in row.terms}
            if len(owners) != 1:
                return None
            parts[owners.pop()].add(row.unit())
        regions.add(tuple(zip(choices[t], map(frozenset, parts), strict=True)))
    by_term = [set(own) for own in zip(*regions, strict=True)]
    if not regions or math.prod(map(len, by_term)) != len(regions):
        return None
    rules: list[Rule] = []
    for term, own in zip(terms, by_term, strict=True):
        listed = sorted(((s, _own_rows(term, rows)) for s, rows in own), key=lambda r: (r[0], [f.key for f in r[1]]))
        rules.append(RegionRule(len(term.visible), listed))
    return rules


def _own_rows(term: Term, rows: frozenset[Affine]) -> Region:
    return tuple(term.own_part(row) + row.constant for row in sorted(rows, key=lambda row: row.key))
