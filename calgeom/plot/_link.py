"""The figure of a link: its regions in the space of scores."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

from matplotlib.axes import Axes

from calgeom._exact.numbers import ONE, ZERO, Vector
from calgeom._model.loss import as_loss
from calgeom._model.names import numbered
from calgeom._support.budget import budget
from calgeom._support.errors import InputError
from calgeom.plot._canvas import Canvas
from calgeom.plot._curves import loss_curves
from calgeom.plot._frame import along, open_frame, read_limits, require_window
from calgeom.plot._levels import is_polyhedral
from calgeom.plot._link_regions import Box, Plane
from calgeom.plot._polygons import outline, without
from calgeom.plot._style import DASHES, Style, color_slots, read_style, seamless
from calgeom.plot._text import number_text, point_text

_MOST_CURVES = 8


def link(
    link: Any,
    ax: Axes | None = None,
    *,
    loss: Any = None,
    surrogate: Any = None,
    limits: Any = None,
    time_limit: float | None = 120,
    max_steps: int | None = None,
    **style: Any,
) -> Axes:
    """Draw what a link predicts where.

    It may take one score or two. It may take three if a common shift changes nothing: the axes are then u₀ − u₂ and
    u₁ − u₂.

    Piecewise-linear regions are exact. Curved ones are traced from the link's values on a fine grid.

    Parameters
    ----------
    link
        A `Link`; or a `Verdict` or a `Surrogate` that has one, and then supplies `loss` and `surrogate` too.
    loss
        The loss whose predictions name the regions.
    surrogate
        Mark its embedded points, one for each normal set. On one score, draw its losses too.
    limits
        The range of each axis: ``(low, high)``, or a pair of those. By default, enough to show every vertex.
    ax, time_limit, max_steps, **style
        As for `normal_sets`.

    Examples
    --------
    >>> import calgeom as cg
    >>> from matplotlib.figure import Figure
    >>> ax = link(cg.links.rounding(3), Figure().subplots())
    >>> [text.get_text() for text in ax.texts]
    ['0', '1', '2']
    """
    own_link, loss, psi = _read(link, loss, surrogate)
    options = read_style(style)
    with budget(time_limit, max_steps):
        plane = Plane(own_link, psi)
        points = [plane.coordinates(u) for u in _embedded_points(psi)]
        corners = plane.vertices()
        box = _box_around([*corners, *points], plane.dim) if limits is None else read_limits(limits, plane.dim)
        require_window(box)
        curves = None
        if plane.dim == 1:
            curves = loss_curves(psi, *box[0]) if psi is not None and psi.n_labels <= _MOST_CURVES else None
            box.append((ZERO, ONE) if curves is None else _range_of(curves))
        regions = plane.exact_regions(box) if plane.is_exact else plane.sampled_regions(box)
    if loss is not None and max(regions, default=0) >= loss.n_predictions:
        raise InputError(f"The link predicts column {max(regions)}, which the loss lacks. Give the link's own loss.")

    if plane.dim == 2:
        across, up = ("$u_0$", "$u_1$") if own_link.dim == 2 else ("$u_0 - u_2$", "$u_1 - u_2$")
        canvas = open_frame(ax, (3.3, 3.3), options, box, across, up)
        if 1 / 4 <= (box[0][1] - box[0][0]) / (box[1][1] - box[1][0]) <= 4:
            canvas.ax.set_aspect("equal")
    elif curves is None:
        canvas = open_frame(ax, (3.3, 1.25), options, box, "$u$", None)
    else:
        canvas = open_frame(ax, (3.3, 2.4), options, box, "$u$", "surrogate loss")
    labels, predictions = (
        _names(own_link, max(regions, default=0) + 1) if loss is None else (loss.labels, loss.predictions)
    )
    slots = color_slots(labels, predictions)
    apart = options.set_apart({slots[t]: _contacts(pieces, plane.is_exact) for t, pieces in regions.items()})
    for t, pieces in regions.items():
        name = predictions[t]
        paint = {"label": f"_{name}"} | options.paint(apart[slots[t]], [name])
        (_fill_exact if plane.is_exact else _fill_sampled)(canvas, pieces, paint, name, options)
    if curves is not None:
        _draw_curves(canvas, curves, psi.labels if loss is None else loss.labels, options)
    _mark(canvas, box, points, corners if plane.is_exact else [], options)
    if plane.dim == 1 and not plane.is_exact:
        _tick_thresholds(canvas, regions, box)
    return canvas.arrange()


def _names(link: Any, count: int) -> tuple[Sequence[str], Sequence[str]]:
    """The labels and the predictions of the loss that a link was found for, or else numbers."""
    from calgeom._model.link import names_of

    predictions = names_of(link).get("PREDICTIONS") or numbered(count)
    return names_of(link).get("LABELS", predictions), predictions


def _tick_thresholds(canvas: Canvas, regions: dict[int, Any], box: Box) -> None:
    """For one score: each place at which the prediction changes, and 0, if those leave room for their numbers."""
    low, high = map(float, box[0])
    room = (high - low) / 8
    starts = (float(patch.get_path().vertices[:, 0].min()) for patch, _ in regions.values())
    ticks = sorted(x for x in starts if x > low + room / 10)
    for x in ticks:
        canvas.avoid([(x, y) for y in box[1]])
    if ticks and all(b - a > room for a, b in pairwise(ticks)):
        others = [x for x in canvas.ax.get_xticks() if low <= x <= high and min(abs(x - t) for t in ticks) > room]
        canvas.ax.set_xticks([*ticks, *others], [number_text(round(x, 2)) for x in [*ticks, *others]])


def _contacts(region: Any, is_exact: bool) -> list[Any]:
    """The points at which a region may meet another."""
    if is_exact:
        return [point for piece in region for point in piece]
    return list(map(tuple, region[0].get_path().vertices.round(3).tolist()))


def _mark(canvas: Canvas, box: Box, points: list[Vector], corners: list[Vector], style: Style) -> None:
    """Dot the embedded points, and tick the axes at them and at the regions' corners if those are few."""
    shown = [u for u in dict.fromkeys(points + corners) if all(a <= x <= b for x, (a, b) in zip(u, box, strict=False))]
    for u in shown:
        spot = (*u, box[1][0])[:2]
        if u in points:
            canvas.dot(spot, markeredgecolor="white", markersize=5.5, clip_on=False)
        if style.vertices and len(u) == 2:
            canvas.label(point_text(u), "tag", style, [spot], share=0.75)
    for axis, values, (low, high) in zip(
        (canvas.ax.xaxis, canvas.ax.yaxis), zip(*shown, strict=True), box, strict=False
    ):
        ticks = sorted(set(values))
        words = [number_text(x) for x in ticks]
        if len(ticks) > 2 and min(b - a for a, b in pairwise(ticks)) * 34 > (high - low) * max(3, *map(len, words)):
            axis.set_ticks([float(x) for x in ticks], words)


def _read(given: Any, loss: Any, psi: Any) -> tuple[Any, Any, Any]:
    from calgeom._answers.verdict import Verdict, question_of
    from calgeom._expression.definition import Definition
    from calgeom._model.link import Link, rule_of
    from calgeom._model.surrogate import Surrogate, require_surrogate

    rule = given
    own_loss = None
    own_psi = None
    if isinstance(given, Verdict):
        rule = given.link or question_of(given).link
        own_loss = given.loss
        own_psi = given.surrogate
    elif isinstance(given, Surrogate):
        rule = given.link
        own_loss = getattr(given, "loss", None)
        own_psi = given
    elif isinstance(given, Link):
        own_psi = getattr(rule_of(given), "psi", None)  # a link that `check` found knows its surrogate
        if isinstance(own_psi, Definition):
            own_psi = Surrogate(own_psi, own_psi.numerical.n, given.dim)
    if not isinstance(rule, Link):
        raise InputError(f"Expected a Link, or a verdict or surrogate that has one, but got {given!r:.60}.")
    psi = own_psi if psi is None else require_surrogate(psi)
    if psi is not None and psi.dim != rule.dim:
        raise InputError(f"The surrogate has {psi.dim} scores and the link {rule.dim}. Give ones that go together.")
    loss = own_loss if loss is None else as_loss(loss)
    if psi is not None and loss is not None and psi.n_labels != loss.n_labels:
        raise InputError(f"The surrogate has {psi.n_labels} labels and the loss {loss.n_labels}. Give its own loss.")
    return rule, loss, psi


def _embedded_points(psi: Any) -> list[Vector]:
    from calgeom._answers.normal_sets import normal_sets

    return [cell.u for cell in normal_sets(psi)] if psi is not None and is_polyhedral(psi) else []


def _box_around(points: Sequence[Vector], dim: int) -> list[tuple[Fraction, Fraction]]:
    columns = [[p[i] for p in points] or [ZERO] for i in range(dim)]
    margin = Fraction(max(max(column) - min(column) for column in columns)) / (3 if len(points) > 2 else 2) or ONE
    return [(min(column) - margin, max(column) + margin) for column in columns]


def _range_of(curves: Any) -> tuple[Fraction, Fraction]:
    heights = [x for curve in curves for _, x in curve]
    low = Fraction(min([0, *heights]))
    high = Fraction(max(heights, default=1))
    return low, low + (high - low or ONE) * Fraction(6, 5)


def _draw_curves(canvas: Canvas, curves: Any, labels: Sequence[str], style: Style) -> None:
    for y, (label, points) in enumerate(zip(labels, curves, strict=True)):
        if len(points) > 1:
            canvas.line(points, linestyle=DASHES[y % len(DASHES)], linewidth=1)
            if style.names:
                canvas.label(f"y = {label}", "tag", style, along(points), share=0.8)


def _fill_exact(canvas: Canvas, pieces: Any, paint: dict[str, Any], name: str, style: Style) -> None:
    solid = [piece for piece in pieces if len(piece) > 2]
    for i, piece in enumerate(solid):
        for part in without(piece, solid[:i]):
            canvas.polygon([p[:2] for p in part], **seamless(paint) if len(solid) > 1 else paint)
    for edge in outline(solid):
        canvas.avoid([p[:2] for p in edge])
        if len(solid) > 1:
            canvas.line([p[:2] for p in edge], False, color=paint["edgecolor"], linewidth=paint["linewidth"])
    if solid and style.names:
        canvas.label(name, "area", style, pieces=[[p[:2] for p in piece] for piece in solid])
    for piece in () if solid else pieces:  # a prediction that is made only on a line, or at a point
        points = [p[:2] for p in piece]
        if len(points) == 1:
            canvas.dot(points[0], markerfacecolor=paint["facecolor"], markersize=6.5)
        else:
            canvas.line(points, linewidth=3.6, zorder=4)
            canvas.line(points, False, color=paint["facecolor"], linewidth=2.2, zorder=4)
        if style.names:
            canvas.label(name, "tag", style, along(points))


def _fill_sampled(canvas: Canvas, region: Any, paint: dict[str, Any], name: str, style: Style) -> None:
    patch, room = region
    patch.set(**{"zorder": 1} | paint)
    canvas.ax.add_patch(patch)
    if style.names:
        canvas.label(name, "area", style, pieces=[room])
