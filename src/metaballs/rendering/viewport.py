"""The 2D viewport: which part of the plane a picture shows, on how many square pixels."""

import operator
from typing import Any, NamedTuple

from metaballs import checks
from metaballs.arrays import Array
from metaballs.checks import Bounds
from metaballs.field.extent import completed_box
from metaballs.field.field import Field
from metaballs.field.strays import mention_strays, without_strays

type Size = int | tuple[int, int]

DEFAULT_SIZE = 512
LONGEST_SIDE = 65_535
_MARGIN = 0.04


class View(NamedTuple):
    width: int
    height: int
    left: float
    top: float
    pixel: float
    """The side of a pixel, in world units."""

    @property
    def bounds(self) -> tuple[tuple[float, float], tuple[float, float]]:
        width, height, left, top, pixel = self
        return (left, top), (left + width * pixel, top + height * pixel)


def sides_of(size: Any) -> tuple[int, ...]:
    if type(size) is int and 1 <= size <= LONGEST_SIDE:  # A small frame feels the general test.
        return (size,)
    try:
        sides = tuple(map(operator.index, size if hasattr(size, "__len__") else (size,)))
    except TypeError:
        sides = ()
    if len(sides) not in (1, 2) or min(sides) < 1 or max(sides) > LONGEST_SIDE:
        raise ValueError(
            f"size must be (width, height) or the longer side, in whole pixels from 1 to"
            f" {LONGEST_SIDE:,}, not {checks.quoted(size)}"
        )
    return sides


def frame(field: Field, size: Size, bounds: Bounds, faintest: float, overhang: float = 0) -> View:
    """Bounds of another shape than the picture are widened about their centre.

    An open side clears all that is above `faintest` thresholds by more than `overhang` pixels.
    """
    sides = sides_of(size)
    if isinstance(bounds, str):
        if bounds != "pixels":
            raise ValueError(
                f"bounds must be 'pixels' or (low_corner, high_corner), not {bounds!r}"
            )
        return View(sides[0], sides[-1], 0.0, 0.0, 1.0)
    margin = margin_for(min(sides), overhang)
    box = checks.box(bounds, 2)
    bulk, strays = without_strays(field, box)
    mention_strays(strays)
    return fitted(completed_box(bulk, box, margin, faintest), sides)


def margin_for(pixels: int, overhang: float) -> float:
    """The room round a surface, as a share of its size, where the shorter side has these pixels."""
    return _MARGIN + overhang / max(pixels - 2 * overhang, 1)


def fitted(box: Array, sides: tuple[int, ...]) -> View:
    """The least view, about the same centre, that holds these finite corners."""
    (left, top), (right, bottom) = box.tolist()
    across, down = right - left, bottom - top
    if len(sides) == 1:
        sides = tuple(max(1, round(sides[0] * side / max(across, down))) for side in (across, down))
    width, height = sides
    pixel = max(across / width, down / height)
    left -= (width * pixel - across) / 2
    top -= (height * pixel - down) / 2
    return View(width, height, left, top, pixel)
