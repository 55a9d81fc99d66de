"""Colours as users write them: CSS names or hex, floats in 0..1, or integers in 0..255."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.checks import quoted

type Color = Any

DEFAULT_COLOR = (0.2, 0.52, 0.96)
"""For a ball that was given none, where one is needed."""


@lru_cache(maxsize=256)
def _css(name: str) -> tuple[int, ...]:
    from PIL import ImageColor

    try:
        levels = ImageColor.getrgb(name.strip().lower().replace("transparent", "#0000"))
    except ValueError:
        raise ValueError(
            f"unknown colour {name!r}; use a CSS name such as 'tomato', or hex such as '#ff6347'"
        ) from None
    return (*(min(level, 255) for level in levels), 255)[:4]


def _is_mixture(values: Sequence[Any]) -> bool:
    """Whether these are colours that must be read one by one, as names or on different scales."""
    if any(isinstance(value, str) for value in values) or not values:
        return True
    rows = [value for value in values if isinstance(value, list | tuple | np.ndarray)]
    return len({(len(row), *map(type, row)) for row in rows}) > 1


def _channels(value: Color) -> Array:
    """sRGB as float32 in 0..1, with three or four channels last."""
    if isinstance(value, str):
        return np.array(_css(value), np.float32) / 255
    if isinstance(value, list | tuple) and _is_mixture(value):
        return np.array([rgba(item) for item in value], np.float32).reshape(-1, 4)
    array = np.asarray(value)
    if array.dtype.kind in "UTO" and array.ndim and not isinstance(value, list | tuple):
        return _channels(array.tolist())
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2) or array.shape[-1] not in (3, 4):
        raise ValueError(f"a colour is a name, hex or three numbers, not {quoted(value)}")
    top, bottom = array.max(initial=0), array.min(initial=0)
    full = 1 if array.dtype.kind == "f" else 255
    if not 0 <= bottom <= top <= full:
        raise ValueError(
            f"colours are floats from 0 to 1 or integers from 0 to 255, not {quoted(value)}"
        )
    if top == 1 and full == 255 and array.dtype != np.uint8:
        raise ValueError(
            f"the colour {quoted(value)} could be out of 1 or out of 255; write floats such as"
            " (1.0, 0.0, 0.0), or a uint8 array"
        )
    return np.divide(array, full, dtype=np.float32, order="C")


def rgba(value: Color) -> tuple[float, float, float, float]:
    """One colour as sRGB and straight alpha, in 0..1."""
    channels = _channels(value)
    if channels.ndim != 1:
        raise ValueError(f"expected one colour, not {quoted(value)}")
    red, green, blue, alpha = [*channels.tolist(), 1.0][:4]
    return red, green, blue, alpha


def ball_colors(value: Color) -> Array:
    """One colour or several, as read-only float32 sRGB in 0..1. Alpha stays if any is under 1."""
    channels = _channels(value)
    translucent = channels[..., 3:].min(initial=1) < 1
    return frozen(np.ascontiguousarray(channels[..., : 3 + translucent]))


def opaque_colors(value: Color) -> Array:
    """One colour (3,) or several (N, 3), as read-only float32 sRGB in 0..1."""
    if (colors := ball_colors(value)).shape[-1] == 4:
        raise ValueError(
            f"a colour must be opaque here, not {quoted(value)}; only a 2D field can be translucent"
        )
    return colors


def is_translucent(colors: Array | None) -> bool:
    return colors is not None and colors.shape[-1] == 4


def alike(colors: Sequence[Array]) -> list[Array]:
    """All with alpha, if any has it."""
    width = max(each.shape[-1] for each in colors)
    return [each if each.shape[-1] == width else np.insert(each, 3, 1, axis=-1) for each in colors]


def color_levels(colors: Array) -> Array:
    """From floats in 0..1 to uint8."""
    return (colors * 255 + 0.5).astype(np.uint8)


def color_codes(colors: Array) -> Array:
    """Each as 0xRRGGBB."""
    red, green, blue = color_levels(colors[..., :3]).astype(np.int32).T
    return red << 16 | green << 8 | blue
