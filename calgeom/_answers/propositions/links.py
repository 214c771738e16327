"""A certificate's link, as a formula."""

from dataclasses import replace

from calgeom._answers.propositions.certified import Certified, read_affine, read_rows
from calgeom._answers.propositions.relaxed import relaxed
from calgeom._answers.propositions.writers.recovery.reading import recovered_link
from calgeom._model.closed_forms import largest_formula, regions_formula
from calgeom._model.closed_forms.mixtures import best_formula
from calgeom._model.closed_forms.thresholds import count_formula
from calgeom._model.formula import THE_LOSS, Formula, shortest
from calgeom._model.mean_forms import mean_formula


def link_formula(c: Certified) -> Formula:
    link = c.link
    assert link is not None
    notation = c.link_notation
    if link.get("best"):
        columns = sorted(map(int, link["best"]))
        return best_formula(notation, None if len(columns) == c.k else columns)
    if link.get("mean") is not None:
        formula = mean_formula(c.form, link["mean"], notation)
    elif link.get("count"):
        formula = count_formula(notation, read_rows(link["count"]))
    elif link.get("largest"):
        scores = [read_affine(score) for _, score in link["largest"]]
        formula = largest_formula(notation, scores, [int(t) for t, _ in link["largest"]])
        if c.proof["kind"] == "recovery" and formula.definitions and (recovered := recovered_link(relaxed(c))):
            formula = shortest([formula, recovered])
    else:
        otherwise = None if link["otherwise"] is None else int(link["otherwise"])
        formula = regions_formula(notation, c.regions, otherwise)
    return replace(formula, definitions=[line for line in formula.definitions if line != THE_LOSS])
