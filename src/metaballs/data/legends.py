"""What colours stand for. A legend both paints the particles and is drawn, so the two agree."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from metaballs import checks
from metaballs.arrays import Array, frozen
from metaballs.colors import Color, color_codes, opaque_colors

type Colormap = Any
"""A name from the cmap catalogue, a list of colours, or a mapping from categories to colours."""

_STEPS = 255
"""Odd, so that the middle of a diverging map is one of them."""


def hex_of(color: Color) -> str:
    if (channels := opaque_colors(color)).ndim != 1:
        raise ValueError(f"expected one colour, not {checks.quoted(color)}")
    return f"#{color_codes(channels):06x}"


@lru_cache(maxsize=32)
def catalogued(name: str) -> Any:
    """cmap's map of this name. Its full name is looked up first, or cmap would log a warning."""
    import cmap

    stem = name.removesuffix("_r")
    try:
        return cmap.Colormap(cmap.Colormap.catalog().resolve(stem) + name[len(stem) :])
    except KeyError:
        raise ValueError(
            f"unknown colormap {name!r}; give a name from the cmap catalogue such as 'viridis',"
            " colours such as 'navy,white,red', or categories such as 'A=tomato,B=teal'"
        ) from None


def checked_colormap(colormap: Colormap) -> str | tuple[str, ...] | dict[str, str]:
    """As plain values. It may also be text as the command takes it, or Matplotlib's or cmap's."""
    if isinstance(colormap, str) and "=" in colormap:
        pairs = [item.rpartition("=") for item in colormap.split(",")]
        if not all(sign for _, sign, _ in pairs):
            raise ValueError(f"colormap must be like 'A=tomato,B=teal', not {colormap!r}")
        colormap = {name.strip(): color for name, _, color in pairs}
        if len(colormap) < len(pairs):
            raise ValueError("colormap gives two colours to one category; give each one")
    elif isinstance(colormap, str) and "," in colormap:
        colormap = colormap.split(",")
    elif isinstance(colormap, str):
        catalogued(colormap)
        return colormap
    elif callable(colormap):
        colormap = np.asarray(colormap(np.linspace(0, 1, _STEPS)))[:, :3]
    if isinstance(colormap, Mapping) and colormap:
        return {str(name): hex_of(color) for name, color in colormap.items()}
    if isinstance(colormap, list | tuple | np.ndarray) and len(colormap) > 1:
        return tuple(map(hex_of, colormap))
    raise ValueError(
        "colormap must be a name, two or more colours, or a mapping from categories to colours,"
        f" not {checks.quoted(colormap)}"
    )


@lru_cache(maxsize=32)
def color_table(colormap: str | tuple[str, ...]) -> Array:
    """sRGB at even steps from one end to the other."""
    import cmap

    scale = catalogued(colormap) if isinstance(colormap, str) else cmap.Colormap(list(colormap))
    return frozen(scale(np.linspace(0, 1, _STEPS), N=_STEPS)[:, :3].astype(np.float32).clip(0, 1))


@dataclass(frozen=True)
class Legend:
    """A colour bar for numbers, or a key for categories. A field that `color_by` painted has one.

    Args:
        title: What the colours show, with its unit.
        colormap: For a key, a mapping from each category to its colour. For a bar, a name from
            the cmap catalogue or a list of colours.
        range: The numbers at the two ends of a bar.
        center: The number that takes the middle colour, if it is not halfway between the ends.
        font: A TTF, OTF or TTC file, for text that Roboto cannot show.
    """

    title: str
    colormap: Colormap
    range: tuple[float, float] | None = None
    _: KW_ONLY
    center: float | None = None
    font: Any = None

    def __post_init__(self) -> None:
        if not isinstance(self.title, str):
            raise TypeError(f"a legend's title must be text, not {checks.quoted(self.title)}")
        own = vars(self)
        own["colormap"] = checked_colormap(self.colormap)
        own["font"] = None if self.font is None else str(Path(self.font).absolute())
        if isinstance(self.colormap, dict):
            if self.range is not None or self.center is not None:
                raise ValueError("a key of categories has no range or center")
            return
        if self.range is None or (ends := checks.numbers("range", self.range)).shape != (2,):
            raise ValueError(
                f"a colour bar's range must be (low, high), not {checks.quoted(self.range)}"
            )
        own["range"] = tuple(ends.tolist())
        if self.center is not None:
            own["center"] = checks.between("center", self.center, ends.min(), ends.max())

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def colors(self, values: Any) -> Array:
        """The sRGB colour of each number or category. A number beyond an end takes that end's."""
        if self.range is None:
            kinds, which = np.unique(values, return_inverse=True)
            names = map(str, kinds.tolist())
            found = [checks.named("category", name, self.colormap, dict) for name in names]
            return opaque_colors(found)[which]
        (low, high), values = self.range, np.asarray(values, np.float64)
        shares = (values - low) / (high - low or np.nan)
        if self.center is not None and low != high:
            shares = np.interp(shares, [0, (self.center - low) / (high - low), 1], [0, 0.5, 1])
        steps = (_STEPS - 1) * np.nan_to_num(shares, nan=0.5).clip(0, 1) + 0.5
        return color_table(self.colormap)[steps.astype(np.uint8)]


def _united(a: Legend, b: Legend) -> Legend | None:
    if a.range or b.range or a.title != b.title:
        return a if a == b else None
    both = a.colormap | b.colormap
    return a.replace(colormap=both) if a.colormap.items() <= both.items() else None


def merged(legends: Iterable[Legend | None]) -> tuple[Legend, ...]:
    """Each once. Keys of one title become one, unless they give a category two colours."""
    kept: list[Legend] = []
    for legend in filter(None, legends):
        for place, earlier in enumerate(kept):
            if both := _united(earlier, legend):
                kept[place] = both
                break
        else:
            kept.append(legend)
    return tuple(kept)
