"""The axes, with what calgeom has drawn on them: ordinary matplotlib artists that keep their exact coordinates."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch, Polygon
from matplotlib.path import Path
from matplotlib.text import Text

from calgeom._geometry.hull import hull
from calgeom._support.errors import InputError
from calgeom.plot._labels import SMALLEST, Label
from calgeom.plot._sheet import Array
from calgeom.plot._style import INK, Style
from calgeom.plot._text import printable, wrapped
from calgeom.plot._typesetter import Typesetter

Exact = Sequence[Sequence[Fraction | float]]
_WIDTHS = (0.7, 0.85, 1)  # of a title, as shares of the room that it has


class Canvas(Typesetter):
    """Exact coordinates c are drawn at ``origin + c @ basis``."""

    def __init__(self, ax: Axes, stretch: float | None = None) -> None:
        super().__init__(ax, stretch)
        self.origin = np.zeros(2)
        self.basis = np.eye(2)
        self.picture: Any = None
        self.curves: list[tuple[Line2D, str, bool]] = []  # each with its name, and whether that is mathtext

    def data(self, points: Exact) -> Array:
        return self.origin + np.array(points, dtype=float).reshape(-1, len(self.basis)) @ self.basis

    def _keep(self, artist: Any, points: Exact) -> Any:
        self._exact[artist] = points
        self._state = None
        if self.stretch is not None:
            self._body = list(hull([*self._body, *map(tuple, self.data(points).tolist())]))
        return artist

    def unmoved(self) -> dict[Artist, Exact]:
        """The exact coordinates of each shape that the user has not since reshaped."""
        drawn = {artist: artist.get_path().vertices[: len(points)] for artist, points in self._exact.items()}
        return {
            artist: points for artist, points in self._exact.items() if np.array_equal(drawn[artist], self.data(points))
        }

    def polygon(self, points: Exact, **properties: Any) -> Polygon:
        patch = Polygon(self.data(points), **{"zorder": 1, **properties})
        self._add_patch(patch, properties)
        return self._keep(patch, points)

    def union(self, polygons: Sequence[Exact], **properties: Any) -> None:
        """One patch for several polygons, so that no seams show between them."""
        rings = [self.data([*polygon, polygon[0]]) for polygon in polygons]
        patch = PathPatch(Path.make_compound_path(*(Path(ring, closed=True) for ring in rings)), **properties)
        self._add_patch(patch, properties)

    def _add_patch(self, patch: Patch, properties: dict[str, Any]) -> None:
        if hasattr(patch, "set_hatch_linewidth") and "hatch_linewidth" not in properties:  # matplotlib 3.10
            patch.set_hatch_linewidth(0.35)
        self.ax.add_patch(patch)
        self._state = None

    def avoid(self, points: Exact) -> None:
        """Keep labels off the line through these points, where they can be."""
        kept = self.data(points)[np.unique(np.linspace(0, len(points) - 1, 60).round().astype(int))]
        self._lines.append(np.stack([kept[:-1], kept[1:]], axis=1))

    def line(self, points: Exact, avoid: bool = True, **properties: Any) -> Line2D:
        """A line that labels `avoid` if they can."""
        xy = self.data(points)
        if avoid:
            self.avoid(points)
        defaults: dict[str, Any] = {"color": INK, "linewidth": 0.6, "zorder": 2, "solid_capstyle": "round"}
        return self._keep(self.ax.add_line(Line2D(xy[:, 0], xy[:, 1], **defaults | properties)), points)

    def dot(self, point: Sequence[Fraction | float], **properties: Any) -> Line2D:
        defaults: dict[str, Any] = {
            "marker": "o",
            "markersize": 4.5,
            "markeredgewidth": 0.7,
            "linestyle": "none",
            "zorder": 5,
        }
        dot = self.line([point], False, **defaults | properties)
        self._dots.append(np.array([*self.data([point])[0], dot.get_markersize() / 2]))
        return dot

    def _text(self, words: str, size: float, style: Style, **properties: Any) -> Text:
        defaults: dict[str, Any] = {
            "ha": "center",
            "va": "center",
            "usetex": False,
            "parse_math": bool(style.math),
            "zorder": 6,
        }
        text = self.ax.text(0, 0, words, fontsize=size, **defaults | properties)
        text.set_in_layout(False)
        return text

    def label(self, words: str, kind: Any, style: Style, anchors: Exact = (), **options: Any) -> None:
        """Add a `Label`. Its other fields, a `share` of the font size, and properties of its text are options."""
        own: dict[str, Any] = {name: options.pop(name) for name in ("toward", "optional") if name in options}
        own |= {name: [self.data(p) for p in options.pop(name, ())] for name in ("pieces", "covers")}
        size = max(style.fontsize * options.pop("share", 1), min(SMALLEST, style.fontsize))
        own["backed"] = options.pop("backed", False)
        words = printable(words, options.get("parse_math", style.math))
        text = self._text(words, size, style, **options)
        self.labels.append(Label(text, kind, self.data(anchors), words=words, size=size, **own))
        self._state = None

    def notes(self, lines: Iterable[str], style: Style) -> None:
        """Add lines of small print under the drawing."""
        if not style.note:
            return
        self._notes = list(dict.fromkeys([*self._notes, *(printable(line, style.math, 600) for line in lines)]))
        if self._notes and self._note is None:
            size = max(0.82 * style.fontsize, min(SMALLEST, style.fontsize))
            self._note = self._text("", size, style, va="top")
        self._state = None

    def set_title(self, style: Style) -> None:
        """Give the axes the user's own title, if there is one."""
        if isinstance(style.title, str):
            self.ax.set_title("")
            self.title(printable(style.title, style.math, 600), style)

    def title(self, words: str, style: Style) -> None:
        """Give the axes a title, unless they have one."""
        if not self.ax.get_title():
            font = self.ax.title.get_fontproperties()
            width = self._measure()[0][0]
            shapes = [wrapped(words, width * share, font, style.fontsize, bool(style.math), True) for share in _WIDTHS]
            # The narrowest that needs no more lines, so that no word is left alone on the last.
            words = next(shape for shape in shapes if shape.count("\n") <= shapes[-1].count("\n"))
            self.ax.set_title(words, fontsize=style.fontsize, usetex=False, parse_math=bool(style.math), pad=3)


def canvas_of(ax: Any) -> Canvas | None:
    """The canvas that these axes already have."""
    if ax is None:
        return None
    if not isinstance(ax, Axes) or ax.name != "rectilinear":
        raise InputError(f"ax is {ax!r:.60}. Give ordinary two-dimensional axes, as from plt.subplots(), or None.")
    return next((child for child in ax.get_children() if isinstance(child, Canvas)), None)
