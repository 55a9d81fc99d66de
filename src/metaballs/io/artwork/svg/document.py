"""The walk of an SVG's tree: groups, references, viewports and clip paths, to layers of paint."""

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
import shapely

from metaballs.arrays import Array
from metaballs.data.artwork import Artwork
from metaballs.io.artwork.curves import Subpath
from metaballs.io.artwork.cut_lines import cut_out
from metaballs.io.artwork.fills import Area, Layer, artwork_of, clipped, filled, united
from metaballs.io.artwork.svg import values
from metaballs.io.artwork.svg.paints import paint_of
from metaballs.io.artwork.svg.shapes import SHAPES, Lengths, stroked, subpaths_of
from metaballs.io.artwork.svg.styles import INHERITED, Style
from metaballs.io.artwork.svg.tree import URL, Tree
from metaballs.io.artwork.svg.values import MILLIMETRES_PER_PX, affine
from metaballs.messages import say

_TEXT = "live text; convert it to paths (in Inkscape, Path > Object to Path)"
_REFUSED_ELEMENTS = {
    "text": _TEXT,
    "flowRoot": _TEXT,
    "foreignObject": "embedded HTML; convert it to paths",
    "image": "an embedded image; trace it to paths, or read the image itself",
}
_REFUSED_PROPERTIES = {
    "mask": "a mask; release it, or make it a clip path",
    "mask-image": "a mask; release it, or make it a clip path",
    "filter": "a filter, such as a blur or a shadow; remove it",
}
_MARKERS = ("marker", "marker-start", "marker-mid", "marker-end")
_CONTAINERS = ("g", "a", "svg", "symbol", "switch", "use")
_DRAWN = (*SHAPES, *_CONTAINERS, *_REFUSED_ELEMENTS)
_ORIGINS = {"left": "0%", "top": "0%", "center": "50%", "right": "100%", "bottom": "100%"}
_NO_PAGE = Lengths(300, 150)
"""What a browser gives an SVG that states no size."""


class _Context(NamedTuple):
    style: Style
    matrix: Array
    """From user space to millimetres."""
    lengths: Lengths
    opacity: float = 1.0
    bare: bool = False
    """Whether only geometry counts, whatever its paint, as in a clip path or a bounding box."""


def _area(subpaths: list[Subpath], matrix: Array, rule: str, tolerance: float = np.inf) -> Area:
    polylines = (subpath.transformed(matrix).flattened(tolerance) for subpath in subpaths)
    return filled(polylines, rule == "evenodd")


def _box(width: float, height: float, matrix: Array) -> Area:
    corners = np.array([[0, 0, 1], [width, 0, 1], [width, height, 1], [0, height, 1]])
    return filled([corners @ matrix[:2].T])


def _within(layers: Iterator[Layer], window: Area) -> Iterator[Layer]:
    shapely.prepare(window)
    return (layer._replace(area=clipped(layer.area, window)) for layer in layers)


def _applies(element: Element) -> bool:
    """Whether a reader in English that has no extensions draws it."""
    languages = element.get("systemLanguage", "en").replace(",", " ").split()
    english = any(language.split("-")[0] == "en" for language in languages)
    return english and "requiredExtensions" not in element.attrib


class _Painter:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    def layers(
        self, element: Element, outer: _Context, size: Style | None = None
    ) -> Iterator[Layer]:
        """`size` is from the <use> that refers to it."""
        tag = element.tag
        if tag not in _DRAWN or not _applies(element):
            return
        style = self.tree.style(element, outer.style)
        opacity = 1 if outer.bare else outer.opacity * values.fraction(style.get("opacity", "1"))
        if style.get("display") == "none" or not opacity or (tag == "symbol" and size is None):
            return
        if tag in ("svg", "symbol"):
            style |= size or {}
        lengths = outer.lengths._replace(em=_font_size(style, outer))
        context = outer._replace(style=style, lengths=lengths, opacity=opacity)
        context = context._replace(matrix=outer.matrix @ self._transform(element, context))
        for name, problem in _REFUSED_PROPERTIES.items():
            if style.get(name, "none") != "none":
                raise ValueError(f"it has {problem}")
        layers = self._content(element, context)
        for window in self._clip_windows(element, context):
            layers = _within(layers, window)
        yield from layers

    def _content(self, element: Element, context: _Context) -> Iterator[Layer]:
        tag, style = element.tag, context.style
        if tag in ("svg", "symbol") and element is not self.tree.root:
            yield from self._viewport(element, context)
        elif tag == "use" and "href" in style:
            size: Style = {name: style[name] for name in ("width", "height") if name in style}
            yield from self.layers(self.tree.target(style["href"]), context, size)
        elif tag == "switch":
            for child in [child for child in element if child.tag in _DRAWN and _applies(child)][
                :1
            ]:
                yield from self.layers(child, context)
        elif tag in _CONTAINERS:
            for child in element:
                yield from self.layers(child, context)
        elif style["visibility"] != "visible":
            return
        elif tag in SHAPES:
            yield from self._shape(tag, context)
        elif tag == "image" or "".join(element.itertext()).strip():
            raise ValueError(f"it has {_REFUSED_ELEMENTS[tag]}")

    def _shape(self, tag: str, context: _Context) -> Iterator[Layer]:
        style, matrix = context.style, context.matrix
        if not (subpaths := subpaths_of(tag, style, context.lengths)):
            return
        if context.bare:
            yield Layer(_area(subpaths, matrix, style["clip-rule"]))
            return
        if tag not in ("rect", "circle", "ellipse") and any(style[m] != "none" for m in _MARKERS):
            raise ValueError("it has markers, such as arrowheads; convert its strokes to paths")
        order = [*style["paint-order"].split(), "fill", "stroke"]
        for name in sorted(("fill", "stroke"), key=order.index):
            red, green, blue, alpha = paint_of(name, style, self.tree)
            if opacity := alpha * context.opacity * values.fraction(style[f"{name}-opacity"]):
                layer = (
                    Layer(_area(subpaths, matrix, style["fill-rule"]))
                    if name == "fill"
                    else _stroke(subpaths, context)
                )
                yield layer._replace(color=(red, green, blue), opacity=opacity)

    def _viewport(self, element: Element, context: _Context) -> Iterator[Layer]:
        style, lengths = context.style, context.lengths
        x, y = lengths.of(style, "x", "y")
        width, height = lengths.of(style, "width", "height", default="100%")
        matrix = context.matrix @ affine(x=x, y=y)
        inner = _inside(context._replace(matrix=matrix), width, height)
        layers = (layer for child in element for layer in self.layers(child, inner))
        if style.get("overflow") in ("visible", "auto"):
            return layers
        return _within(layers, _box(width, height, matrix))

    def _bounds(self, element: Element, context: _Context) -> Array:
        """From the unit square to the box round its geometry, in its user space."""
        layers = self._content(element, context._replace(matrix=np.eye(3), bare=True))
        bounds = shapely.GeometryCollection([layer.area for layer in layers]).bounds
        left, top, right, bottom = np.nan_to_num(bounds)
        return affine(a=right - left, d=bottom - top, x=left, y=top)

    def _transform(self, element: Element, context: _Context) -> Array:
        style, lengths = context.style, context.lengths
        matrix, corner = values.transform(style.get("transform", "")), np.zeros(2)
        if "transform" in style:
            if style.get("transform-box", "view-box") != "view-box":
                box = self._bounds(element, context)
                lengths, corner = Lengths(box[0, 0], box[1, 1], lengths.em), box[:2, 2]
            x, y, *_ = [*style.get("transform-origin", "0 0").split(), "center"]
            if x in ("top", "bottom") or y in ("left", "right"):
                x, y = y, x
            origin = lengths.of({"x": _ORIGINS.get(x, x), "y": _ORIGINS.get(y, y)}, "x", "y")
            matrix = values.about(matrix, *corner + origin)
        if element.tag == "use":
            return matrix @ affine(1, 0, 0, 1, *context.lengths.of(style, "x", "y"))
        return matrix

    def _clip_windows(self, element: Element, context: _Context) -> Iterator[Area]:
        """Of its clip path, then of that one's own, and so on."""
        style = context.style
        while (text := style.get("clip-path", "none")) != "none":
            if not (link := URL.fullmatch(text)):
                raise ValueError(f"it is clipped by {text[:60]!r}; use a <clipPath>")
            if link[1].startswith("#") and self.tree.find(link[1]) is None:
                return  # Editors leave these behind, and browsers pass over them.
            style = self.tree.style(clip := self.tree.target(link[1]))
            matrix = context.matrix @ values.transform(style.get("transform", ""))
            if style.get("clipPathUnits") == "objectBoundingBox":
                matrix = matrix @ self._bounds(element, context)
            inner = context._replace(style=style, matrix=matrix, bare=True)
            yield united(layer.area for child in clip for layer in self.layers(child, inner))


def _font_size(style: Style, outer: _Context) -> float:
    """In px, for lengths in ems."""
    text, em = style.get("font-size", "1em"), outer.lengths.em
    return values.quantity(text, values.length_units(em, em)) if text[0] in ".0123456789" else em


def _stroke(subpaths: list[Subpath], context: _Context) -> Layer:
    style, matrix = context.style, context.matrix
    (width,) = context.lengths.of(style, "stroke-width")
    if width <= 0:
        return Layer(shapely.MultiPolygon())
    if style.get("vector-effect") == "non-scaling-stroke":
        to_px = affine(a=1 / MILLIMETRES_PER_PX, d=1 / MILLIMETRES_PER_PX)
        subpaths = [subpath.transformed(to_px @ matrix) for subpath in subpaths]
        matrix = np.linalg.inv(to_px)
    widest, narrowest = width * np.linalg.svdvals(matrix[:2, :2])
    outline = stroked(subpaths, width, style, context.lengths)
    # The two sides of a hairline must not cross.
    return Layer(_area(outline, matrix, "nonzero", narrowest / 40), stroke=widest)


def _inside(context: _Context, width: float, height: float) -> _Context:
    """Within a viewport of this size, at the origin of an element that may have a viewBox."""
    matrix = context.matrix
    if box := values.view_box(context.style.get("viewBox")):
        aspect = context.style.get("preserveAspectRatio", "")
        matrix, (width, height) = matrix @ values.fitted(box, width, height, aspect), box[2:]
    return context._replace(matrix=matrix, lengths=Lengths(width, height, context.lengths.em))


def _page(style: Style) -> tuple[float, float] | None:
    """Its size in px. A side that is missing or relative follows from the viewBox."""
    width, height = Lengths(0, 0).of(style, "width", "height")
    if box := values.view_box(style.get("viewBox")):
        scale = width / box[2] or height / box[3] or 1
        return width or scale * box[2], height or scale * box[3]
    return (width, height) if width and height else None


def read_svg(data: bytes) -> Artwork:
    tree = Tree(data)
    style, matrix = tree.style(tree.root), affine(a=MILLIMETRES_PER_PX, d=MILLIMETRES_PER_PX)
    page = _page(style)
    context = _inside(_Context(style, matrix, _NO_PAGE), *page or _NO_PAGE[:2])
    layers = list(_Painter(tree).layers(tree.root, context._replace(style=INHERITED)))
    if solid := cut_out(layers):
        layers = [solid]
    if page:
        whole = sum(layer.area.area for layer in layers)
        layers = list(_within(iter(layers), _box(*page, matrix)))
        if sum(layer.area.area for layer in layers) < 0.99 * whole:
            say("some of it lies off its page, and is cut off as in a browser")
    return artwork_of(layers, seal=True)
