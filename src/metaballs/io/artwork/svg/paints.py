"""A fill's or a stroke's paint as one flat colour."""

from xml.etree.ElementTree import Element

import numpy as np

from metaballs.io.artwork.svg.styles import Style, color
from metaballs.io.artwork.svg.tree import URL, Tree
from metaballs.io.artwork.svg.values import fraction

type Paint = tuple[float, float, float, float]
"""sRGB and alpha."""

_NOTHING = (0.0, 0.0, 0.0, 0.0)


def _mean_of_gradient(gradient: Element, tree: Tree) -> Paint:
    seen = {gradient}
    while not (stops := gradient.findall("stop")) and "href" in gradient.attrib:
        if (gradient := tree.target(gradient.attrib["href"])) in seen:
            break
        seen.add(gradient)
    if not stops:
        return _NOTHING
    styles = [tree.style(stop) for stop in stops]
    offsets = np.maximum.accumulate([fraction(style.get("offset", "0")) for style in styles])
    colors = np.array([color(style.get("stop-color", "black"), style) for style in styles])
    shares = np.diff([0, *(offsets[:-1] + offsets[1:]) / 2, 1])
    weights = shares * colors[:, 3] * [fraction(style.get("stop-opacity", "1")) for style in styles]
    if not weights.any():
        return _NOTHING
    red, green, blue = np.average(colors[:, :3], axis=0, weights=weights).tolist()
    return red, green, blue, min(float(weights.sum()), 1.0)


def paint_of(name: str, style: Style, tree: Tree) -> Paint:
    """`name` is "fill" or "stroke". A gradient gives its mean, and a pattern its fallback."""
    text = style[name]
    if link := URL.fullmatch(text):
        server, text = tree.find(link[1]), link[2]
        if server is not None and server.tag.endswith("Gradient"):
            return _mean_of_gradient(server, tree)
        if not text:
            tree.target(link[1])
            raise ValueError(
                f"a {name} is a pattern; make it a plain colour, or expand it to paths"
            )
    return _NOTHING if text == "none" else color(text, style)
