"""The figure of a verdict."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes

from calgeom._exact.numbers import Vector
from calgeom._geometry.hull import hull
from calgeom._support.budget import budget
from calgeom._support.errors import InputError
from calgeom._support.text import list_text
from calgeom.plot import _scene as scene
from calgeom.plot._levels import has_normal_sets, is_polyhedral, optimal_shape
from calgeom.plot._normals import normal_regions
from calgeom.plot._picture import Picture, Region
from calgeom.plot._sections import Shape, bounded_by
from calgeom.plot._style import Style, read_style
from calgeom.plot._text import point_text, printable
from calgeom.plot._view import View, mixture_text, view_showing

if TYPE_CHECKING:
    from calgeom._answers.verdict import Verdict
    from calgeom._model.link import Link

HEADLINES = {True: "calibrated", False: "not calibrated", None: "undecided"}
_FEW_LABELS = 12  # past this, a refutation shows the offending normal set alone
_SIMPLE = 1000  # a distribution with a larger denominator is shown in decimals
_MOST_NAMED = 5  # normal sets; more names than this would bury the predictions'


def verdict(
    v: Verdict,
    ax: Axes | None = None,
    *,
    through: Any = None,
    time_limit: float | None = 120,
    max_steps: int | None = None,
    **style: Any,
) -> Axes:
    """Draw the answer of `check`, dashed, over the loss's trigger sets.

    For a convex piecewise-linear surrogate the dashes bound its normal sets. For any other they show where the link's
    prediction at the minimiser changes, and the distributions under which that prediction is wrong are hatched.
    A tetrahedron has those on its near faces, or else dots at the wrong points inside.

    A refutation also has its witness: the set on which one score vector is optimal, and in it the distributions that
    need different predictions. With four labels or more, the default is a slice through those distributions.

    The other arguments are as for `normal_sets`.

    Examples
    --------
    >>> import calgeom as cg
    >>> from matplotlib.figure import Figure
    >>> v = cg.check(cg.surrogates.crammer_singer(3), cg.losses.zero_one(3))
    >>> verdict(v, Figure().subplots()).get_title()
    'Not calibrated: Crammer–Singer'
    """
    from calgeom._answers.verdict import Verdict, question_of
    from calgeom.plot._predictions import Predictions, SolidPredictions

    if not isinstance(v, Verdict):
        raise InputError(f"Expected a Verdict, but got {v!r:.60}. Pass the result of check(psi, L).")
    options = read_style(style)
    view = _view_of(v, ax, through)
    asked = question_of(v).link
    with budget(time_limit, max_steps):
        under = scene.trigger_regions(view, v.loss, options)
        pieces = scene.allowed_pieces(view, v.on)
        over = _normal_sets(v, view, asked)
        link = None if over or is_polyhedral(v.surrogate) else _link_to_show(v, asked)
        predictions: Predictions | SolidPredictions | None = None
        if link is not None and view.size == 4:
            predictions = SolidPredictions(view, v, link, options, scene.picture_on(ax))
        elif link is not None:
            predictions = Predictions(view, v, link, under)
        offending = _offending_set(v, view)
    if options.explode is None and (v.witness is not None or v.on is not None or predictions is not None):
        options.explode = 0
    subject = f": {v.surrogate.name}" if v.surrogate.name else ""
    title = printable(HEADLINES[v.calibrated].capitalize() + subject + " with this link" * bool(asked), options.math)

    picture = scene.open_picture(ax, view, options, under, over)
    picture.add(under, options)
    picture.add(over, options, optional=True)
    if predictions is not None:
        predictions.draw(picture, "the link" if asked or v.calibrated else "its usual link", options)
    scene.restrict(picture, v.on, pieces, options)
    if over and options.names and (offending is None or not is_polyhedral(v.surrogate)):
        picture.canvas.notes([_reading(v)], options)
    if offending is not None:
        _show_witness(picture, v, offending, options, may_hatch=predictions is None or not predictions.errors)
    if options.title is True:
        picture.canvas.title(title, options)
    return picture.finish()


def _view_of(v: Verdict, ax: Axes | None, through: Any) -> View:
    witness = v.witness
    loss = v.loss
    if witness is None or through is not None or scene.picture_on(ax) is not None:
        return scene.view_on(ax, loss.labels, through, predictions=loss.predictions)
    wrong = [] if witness.prediction is None else [loss.predictions[witness.prediction]]
    return replace(view_showing(loss.labels, witness.distributions, wrong), predictions=loss.predictions)


def _normal_sets(v: Verdict, view: View, asked: Link | None) -> list[Region]:
    """The normal sets to lay over the trigger sets, if they are few or are the level sets of one score."""
    psi = v.surrogate
    if v.witness is not None and (psi.n_labels > _FEW_LABELS or view.size == 4):
        return []
    has_level_sets = view.size == 3 and psi.dim == 1 and asked is None and has_normal_sets(psi)
    if not is_polyhedral(psi) and not has_level_sets:
        return []
    regions = normal_regions(view, psi, None, "u")[0]
    if v.witness is not None or len(regions) > _MOST_NAMED or psi.dim > 4 or not is_polyhedral(psi):
        return [replace(region, names=()) for region in regions]
    if v.on is not None:
        return [region if view.lift(region.shape.centre) in v.on else replace(region, names=()) for region in regions]
    return regions


def _link_to_show(v: Verdict, asked: Link | None) -> Link | None:
    """The link that was asked about, or found, or else the surrogate's own, if it predicts the loss's columns."""
    from calgeom._model.link import rule_of

    link = asked or v.link
    if link is not None:
        return link if rule_of(link).outcomes else None
    own = v.surrogate.link
    fits = own is not None and max(rule_of(own).outcomes, default=-1) == v.loss.n_predictions - 1
    return own if fits and not v.calibrated else None


def _offending_set(v: Verdict, view: View) -> Shape | None:
    """Where the witness's score vector is optimal."""
    if v.witness is None:
        return None
    known = [weights for p in v.witness.distributions if (weights := view.weights(p))]
    if has_normal_sets(v.surrogate):
        return optimal_shape(view, v.surrogate, v.witness.u, known)
    # Whatever the surrogate, a minimiser under some distributions is one under their mixtures.
    return Shape(hull(known[:3]), bounded_by(view.size, []).rows)


def _reading(v: Verdict) -> str:
    sets = "normal set (dashed)" if v.surrogate.is_piecewise_linear else "level set (dashed)"
    if v.calibrated:
        return f"{'Each' if v.on is None else 'There, each'} {sets} lies in one trigger set."
    return f"In each {sets} one score vector is optimal."


def _show_witness(picture: Picture, v: Verdict, offending: Shape, style: Style, may_hatch: bool) -> None:
    witness = v.witness
    loss = v.loss
    assert witness is not None
    hatched = may_hatch and offending.is_full and picture.view.size < 4
    picture.highlight(offending, style, hatched)
    count = len(witness.distributions)
    names = "pqr"[:count] if count <= 3 else [f"p{i}" for i in range(1, count + 1)]
    if radius := getattr(witness, "radius", 0):
        place = f"within {radius:.1g} of {list_text(names)}"
    elif len(offending.points) <= 1:
        place = f"at {list_text(names)}"
    elif hatched and not style.hatch:
        place = "on the hatched set"
    else:
        place = "on the set in bold" if len(offending.points) > 2 else "on the bold line"
    lines = [f"u {'=' if getattr(witness, 'exact', True) else '≈'} {point_text(witness.u)} is optimal {place}."]
    if not getattr(witness, "exact", True) and witness.prediction is None and not has_normal_sets(v.surrogate):
        lines = [f"The same scores approach the least risk {place}."]  # they may go to infinity
    if (ray := getattr(witness, "ray", None)) is not None:
        lines = [f"Scores u far along {point_text(ray)} approach the least risk {place}."]
    for name, p in zip(names, witness.distributions, strict=True):
        weights = picture.view.weights(p)
        if weights is not None:
            picture.mark(weights, name, offending, style)
        needs = list_text([f"“{loss.predictions[t]}”" for t in loss.optimal_predictions(p)], "or", most=3)
        lines.append(f"{_stated(name, p, picture.view)}{', not in view,' if weights is None else ''} needs {needs}.")
    if (toward := getattr(witness, "toward", None)) is not None:
        best = min(loss.optimal_predictions(witness.distributions[0]), key=lambda t: loss.risk(t, toward))
        lines.append(f"Just off p, minimisers as near to u as you like need “{loss.predictions[best]}”.")
    if witness.prediction is not None:
        lines.append(f"The link predicts “{loss.predictions[witness.prediction]}” {_where(v)}.")
    if style.names:
        picture.canvas.notes(lines, style)


def _where(v: Verdict) -> str:
    """Calling the link at u may break a tie the other way."""
    from calgeom._answers.verdict import question_of

    link = question_of(v).link
    assert v.witness is not None and link is not None
    with suppress(InputError):  # rounding has left its regions
        if link(v.witness.u) == v.witness.prediction:
            return "there"
    return "at or next to u"


def _stated(name: str, p: Vector, view: View) -> str:
    if len(p) <= 6 and max(x.denominator for x in p) > _SIMPLE:
        return f"{name} ≈ {point_text(map(float, p))}"
    if len(p) <= 6:
        return f"{name} = {point_text(p)}"
    corner = view.names[view.corners.index(p)] if p in view.corners else None
    return f"{name} ({mixture_text(p, view.labels) if corner is None else f'the corner {corner}'})"
