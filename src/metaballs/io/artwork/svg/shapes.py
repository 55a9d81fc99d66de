"""SVG's paths and basic shapes as curves, and their strokes, which Skia outlines."""

import math
import re
from typing import NamedTuple

import numpy as np
import pathops
from fontTools.svgLib.path import parse_path
from fontTools.svgLib.path.arc import EllipticalArc

from metaballs.arrays import Array
from metaballs.io.artwork.curves import CubicPen, Point, Subpath
from metaballs.io.artwork.svg.styles import Style
from metaballs.io.artwork.svg.values import NUMBER, affine, length_units, quantities, quantity
from metaballs.io.readers.source import blamed_on_file
from metaballs.limits import Limit

SHAPES = ("path", "rect", "circle", "ellipse", "line", "polyline", "polygon")
_DASHES = Limit(50_000, "dashes", "make them longer")
_STROKER_SIZE = 1 << 15
"""Skia's stroker has a fixed tolerance, so a path is scaled to this size for it."""
_CAPS = {
    "butt": pathops.LineCap.BUTT_CAP,
    "round": pathops.LineCap.ROUND_CAP,
    "square": pathops.LineCap.SQUARE_CAP,
}
_JOINS = {"round": pathops.LineJoin.ROUND_JOIN, "bevel": pathops.LineJoin.BEVEL_JOIN}
_ARC_ARGUMENTS = re.compile(
    r"[\s,]*".join([f"({NUMBER})"] * 3 + ["([01])"] * 2 + [f"({NUMBER})"] * 2)
)


class Lengths(NamedTuple):
    """What an element's lengths are relative to."""

    width: float
    height: float
    em: float = 16

    def units(self, name: str) -> dict[str, float]:
        if name in ("x", "cx", "rx", "x1", "x2", "width"):
            return length_units(self.width, self.em)
        if name in ("y", "cy", "ry", "y1", "y2", "height"):
            return length_units(self.height, self.em)
        return length_units(math.hypot(self.width, self.height) / math.sqrt(2), self.em)

    def of(self, style: Style, *names: str, default: str = "0") -> list[float]:
        texts = (style.get(name, "auto").replace("auto", default) for name in names)
        return [quantity(text, self.units(name)) for name, text in zip(names, texts, strict=True)]


class _ArcPen(CubicPen):
    def arcTo(
        self, rx: float, ry: float, turn: float, large: bool, sweep: bool, end: Point
    ) -> None:
        if rx and ry:
            start = complex(*self._getCurrentPoint())
            EllipticalArc(start, abs(rx), abs(ry), turn, large, sweep, complex(*end)).draw(self)
        else:
            self.lineTo(end)


def _plain(data: str) -> str:
    """Path data with its numbers spelled out: fontTools would read 05 as two, and skip junk."""

    def command(found: re.Match[str]) -> str:
        letter, text = found.groups()
        if letter in "Aa":
            text = _ARC_ARGUMENTS.sub(lambda arc: f" {' '.join(arc.groups())} ", text)
        return f"{letter} {' '.join(repr(n).removesuffix('.0') for n in quantities(text))} "

    data = re.sub(r"""^path\(\s*["'](.*)["']\s*\)$""", r"\1", data, flags=re.DOTALL)
    if data != "none" and data[:1] not in "Mm":
        raise ValueError(f"the path {data[:30]!r} does not start with a move")
    return re.sub(r"(?i)([mzlhvcsqta])([^mzlhvcsqta]*)", command, data.removeprefix("none"))


def _rounded_box(x: float, y: float, width: float, height: float, rx: float, ry: float) -> str:
    if min(width, height) <= 0:
        return ""
    if min(rx, ry) <= 0:
        return f"M{x} {y}h{width}v{height}h{-width}z"
    rx, ry = min(rx, width / 2), min(ry, height / 2)
    arc, across, down = f"a{rx} {ry} 0 0 1", width - 2 * rx, height - 2 * ry
    return (
        f"M{x + rx} {y}h{across}{arc} {rx} {ry}v{down}{arc} {-rx} {ry}"
        f"h{-across}{arc} {-rx} {-ry}v{-down}{arc} {rx} {-ry}z"
    )


def _ellipse(x: float, y: float, rx: float, ry: float) -> str:
    if min(rx, ry) <= 0:
        return ""
    # A cubic curve is 50 times nearer to an eighth of a circle than to a quarter.
    turns = [math.tau * eighth / 8 for eighth in (*range(8), 0)]
    points = [f"{x + rx * math.cos(turn)} {y + ry * math.sin(turn)}" for turn in turns]
    return "M" + f"A{rx} {ry} 0 0 1 ".join(points) + "z"


def _path_data(tag: str, style: Style, lengths: Lengths) -> str:
    radii = [name for name in ("rx", "ry") if style.get(name, "auto") != "auto"] or ["rx"]
    match tag:
        case "rect":
            return _rounded_box(
                *lengths.of(style, "x", "y", "width", "height", radii[0], radii[-1])
            )
        case "circle":
            return _ellipse(*lengths.of(style, "cx", "cy", "r", "r"))
        case "ellipse":
            return _ellipse(*lengths.of(style, "cx", "cy", radii[0], radii[-1]))
        case "line":
            return "M{} {}L{} {}".format(*lengths.of(style, "x1", "y1", "x2", "y2"))
        case "polyline" | "polygon" if "points" in style:
            return _plain(f"M{style['points']}{'z' * (tag == 'polygon')}")
    return _plain(style.get("d", ""))


def subpaths_of(tag: str, style: Style, lengths: Lengths) -> list[Subpath]:
    data = _path_data(tag, style, lengths)
    with blamed_on_file(f"the path {data[:30]!r} is cut off or damaged", quote=False):
        parse_path(data, pen := _ArcPen())
    return pen.subpaths()


def _skia_path(subpaths: list[Subpath]) -> pathops.Path:
    path = pathops.Path()
    for points, closed in subpaths:
        path.moveTo(*points[0])
        # Skia would see cusps in the dashes of a line that it is given as a curve.
        bends = abs(np.diff(points, 2, axis=0)).max(axis=1)
        straight = np.maximum(bends[::3], bends[1::3]) < 1e-3
        for curve, line in zip(points[1:].reshape(-1, 6).tolist(), straight, strict=True):
            if line:
                path.lineTo(*curve[4:])
            else:
                path.cubicTo(*curve)
        if closed:
            path.close()
    return path


def _dashes(subpaths: list[Subpath], style: Style, lengths: Lengths) -> Array:
    """The offset, and then the lengths of dashes and gaps if there are any."""
    text = style["stroke-dasharray"]
    pattern = [] if text == "none" else quantities(text, lengths.units("stroke-dasharray"))
    if min(pattern, default=0) < 0 or not sum(pattern):
        return np.zeros(1)
    dashes = np.array(lengths.of(style, "stroke-dashoffset") + pattern * 2)
    length = sum(np.hypot(*np.diff(each.flattened(), axis=0).T).sum() for each in subpaths)
    if length and (stated := quantity(style.get("pathLength", "0"))) > 0:
        dashes *= length / stated
    _DASHES.check("a stroke", length / dashes[1:].sum() * len(pattern))
    return dashes


def stroked(subpaths: list[Subpath], width: float, style: Style, lengths: Lengths) -> list[Subpath]:
    """The outline of their stroke, to be filled by the nonzero rule."""
    points = np.vstack([subpath.points for subpath in subpaths])
    scale = _STROKER_SIZE / (np.ptp(points, axis=0).max() + width)
    x, y = -scale * (points.min(axis=0) + points.max(axis=0)) / 2
    matrix = affine(a=scale, d=scale, x=x, y=y)
    path = _skia_path([subpath.transformed(matrix) for subpath in subpaths])
    offset, *pattern = (scale * _dashes(subpaths, style, lengths)).tolist()
    path.stroke(
        scale * width,
        _CAPS.get(style["stroke-linecap"], _CAPS["butt"]),
        _JOINS.get(style["stroke-linejoin"], pathops.LineJoin.MITER_JOIN),
        quantity(style["stroke-miterlimit"]),
        pattern or None,
        offset,
    )
    path.convertConicsToQuads(0.05)
    path.draw(pen := CubicPen())
    return [subpath.transformed(np.linalg.inv(matrix)) for subpath in pen.subpaths()]
