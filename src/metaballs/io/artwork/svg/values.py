"""SVG's numbers, lengths, transforms and viewports. Matrices are (3, 3), and lengths in px."""

import math
import re
from collections.abc import Mapping

import numpy as np

from metaballs.arrays import Array

MILLIMETRES_PER_PX = 25.4 / 96
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_PX = {"": 1, "px": 1, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4, "pt": 96 / 72, "pc": 16}
_DEGREES = {"": 1, "deg": 1, "rad": 180 / math.pi, "grad": 0.9, "turn": 360}
_QUANTITY = re.compile(rf"({NUMBER})([a-zA-Z%]*)")
_FUNCTION = re.compile(r"(\w+)\s*\(([^()]*)\)")
_ALIGNMENTS = {"Min": 0, "Mid": 0.5, "Max": 1}


def quantities(text: str, units: Mapping[str, float] = {"": 1}) -> list[float]:
    """A list of numbers, each times the factor for its unit."""
    found = [(float(number), unit.lower()) for number, unit in _QUANTITY.findall(text)]
    if _QUANTITY.sub("", text).strip(", \t\r\n") or any(unit not in units for _, unit in found):
        raise ValueError(f"{text[:60]!r} is not a number in a unit that is known here")
    if not all(abs(number) < 1e30 for number, _ in found):
        raise ValueError(f"{text[:60]!r} is too large")
    return [number * units[unit] for number, unit in found]


def quantity(text: str, units: Mapping[str, float] = {"": 1}) -> float:
    if len(found := quantities(text, units)) != 1:
        raise ValueError(f"{text[:60]!r} is not one number")
    return found[0]


def fraction(text: str) -> float:
    return min(max(quantity(text, {"": 1, "%": 0.01}), 0), 1)


def length_units(whole: float, em: float = 16) -> dict[str, float]:
    """`whole` is what 100% stands for."""
    return _PX | {"%": whole / 100, "em": em, "ex": em / 2, "rem": 16}


def affine(
    a: float = 1, b: float = 0, c: float = 0, d: float = 1, x: float = 0, y: float = 0
) -> Array:
    return np.array([[a, c, x], [b, d, y], [0, 0, 1]], float)


def _step(name: str, text: str) -> Array:
    match name.lower(), quantities(text, _DEGREES if name.startswith(("rot", "skew")) else _PX):
        case "matrix", [a, b, c, d, x, y]:
            return affine(a, b, c, d, x, y)
        case ("translate", [x, y]):
            return affine(x=x, y=y)
        case "translate" | "translatex", [x]:
            return affine(x=x)
        case "translatey", [y]:
            return affine(y=y)
        case "scale", [x, y]:
            return affine(a=x, d=y)
        case "scale", [factor]:
            return affine(a=factor, d=factor)
        case "scalex", [x]:
            return affine(a=x)
        case "scaley", [y]:
            return affine(d=y)
        case "rotate", [degrees, *center] if len(center) in (0, 2):
            cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
            return about(affine(cos, sin, -sin, cos), *center)
        case "skewx", [degrees]:
            return affine(c=math.tan(math.radians(degrees)))
        case "skewy", [degrees]:
            return affine(b=math.tan(math.radians(degrees)))
    raise ValueError(f"{name}({text[:60]}) is not a 2D transform")


def about(matrix: Array, x: float = 0, y: float = 0) -> Array:
    return affine(x=x, y=y) @ matrix @ affine(x=-x, y=-y)


def transform(text: str) -> Array:
    if _FUNCTION.sub("", text).strip(", \t\r\n") not in ("", "none"):
        raise ValueError(f"{text[:60]!r} is not a transform")
    matrix = np.eye(3)
    for name, arguments in _FUNCTION.findall(text):
        matrix = matrix @ _step(name, arguments)
    return matrix


def view_box(text: str | None) -> list[float] | None:
    """x, y, width and height."""
    if not text:
        return None
    if len(box := quantities(text)) != 4 or min(box[2:]) <= 0:
        raise ValueError(f"the viewBox {text[:60]!r} is not a corner and a positive size")
    return box


def fitted(box: list[float], width: float, height: float, aspect: str) -> Array:
    """From a viewBox to a viewport at the origin. `aspect` is `preserveAspectRatio`."""
    scale, places = np.divide([width, height], box[2:]), re.findall("Min|Mid|Max", aspect)
    if "none" not in aspect:
        scale[:] = scale.max() if "slice" in aspect else scale.min()
    slack = ([width, height] - scale * box[2:]) * [_ALIGNMENTS[p] for p in places or ["Mid"]]
    x, y = slack - scale * box[:2]
    return affine(a=scale[0], d=scale[1], x=x, y=y)
