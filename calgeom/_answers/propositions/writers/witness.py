"""A piecewise-linear refutation: one score vector, and a dual bound for each distribution that it is optimal for."""

from functools import partial

from calgeom._answers.propositions.certified import Certified, read_vector
from calgeom._answers.propositions.document import Block, Citation, Continuation, Paragraph
from calgeom._answers.propositions.dual_bounds import dual_bound, with_bounds_explained
from calgeom._answers.propositions.notation import vector
from calgeom._answers.propositions.optimality import conclusion_at, distribution_names, target_risks
from calgeom._answers.propositions.pages import Step, fitted, room, step
from calgeom._exact.numbers import Vector, dot
from calgeom._model.outcome import Json
from calgeom._support.text import latex_number


def write_witness(c: Certified) -> list[Block]:
    u = read_vector(c.proof["u"])
    losses = c.form.losses(u)
    entries = c.proof["distributions"]
    points = [read_vector(entry["p"]) for entry in entries]
    parts: list[Block | Step] = [Paragraph(rf"Let $u^* = {vector(u)}$, so that $\psi(u^*) = {vector(losses)}$.")]
    for name, p, entry in zip(distribution_names(len(points)), points, entries, strict=True):
        value = latex_number(dot(p, losses))
        opening = f"Take ${name} = {vector(p)}$, so that $R_{{{name}}}(u^*) = {value}$."
        instead = [Paragraph(opening), Citation("The certificate shows by duality that no $u$ has less risk.")]
        parts.append(step(sum(map(bool, p)), partial(_optimality, c, opening, name, p, entry), instead))
        parts.append(Continuation(target_risks(c, p, name)))
    return with_bounds_explained(c, fitted([*parts, Paragraph(conclusion_at(c, "u^*", points))], room(c)))


def _optimality(c: Certified, opening: str, name: str, p: Vector, entry: Json) -> list[Block]:
    bound = dual_bound(c, p, entry["multipliers"], f"R_{{{name}}}")
    return [Paragraph(f"{opening} No $u$ has less risk: {bound.clause}.")]
