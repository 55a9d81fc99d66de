"""The looks that a picture can have. A style's name stands for its defaults."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.colors import DEFAULT_COLOR
from metaballs.field.field import Field
from metaballs.formulas.light import to_linear
from metaballs.formulas.shading import SolidShader
from metaballs.picture.tiles import draw_indexed, draw_shaded

_USUAL = tuple(to_linear(np.array(DEFAULT_COLOR)).tolist())
_HARD = 1e20


class Style(ABC):
    name: ClassVar[str]
    faintest: ClassVar[float] = 1.0
    """The lowest value that shows, in thresholds. A picture is framed round all above it."""

    @abstractmethod
    def plan(self, field: Field, antialias: bool) -> tuple[Callable[..., None], tuple[Any, ...]]:
        """The loop in `tiles` that draws this style, and the arguments that are its own."""


@dataclass(frozen=True)
class Solid(Style):
    """The balls' own colours, blended, and transparent outside."""

    name = "solid"

    def plan(self, field: Field, antialias: bool) -> tuple[Callable[..., None], tuple[Any, ...]]:
        return draw_shaded, (SolidShader(1.0 if antialias else _HARD), field.linear_colors, _USUAL)


@cache
def _sine_palette() -> Array:
    angles = (np.arange(256)[:, None] + 214) * np.pi / 128 + np.arange(3) * 2 * np.pi / 3
    entries = np.column_stack([127 * (1 + np.sin(angles)), np.full(256, 255)])
    return frozen(entries.astype(np.uint8).view(np.int32).ravel())


@dataclass(frozen=True)
class Palette(Style):
    """Entry `int(255 * value / threshold)` of the demo effect's palette of three sines."""

    name = "palette"
    faintest = 0.5

    def plan(self, field: Field, antialias: bool) -> tuple[Callable[..., None], tuple[Any, ...]]:
        return draw_indexed, (_sine_palette(),)


STYLES: dict[str, Style] = {style.name: style for style in (Solid(), Palette())}
