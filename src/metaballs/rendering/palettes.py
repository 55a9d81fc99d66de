"""Colour maps as lookup tables of 256 colours, (256, 4) uint8."""

from functools import lru_cache
from typing import Any

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.checks import quoted
from metaballs.colors import Color, rgba
from metaballs.formulas.light import Paint, over, to_linear, to_srgb


def _paints(srgb: Array) -> Array:
    return np.column_stack([to_linear(srgb[:, :3]), srgb[:, 3]])


@lru_cache(maxsize=64)
def paint_of(color: Color) -> Paint:
    """For a colour that can be hashed."""
    red, green, blue, alpha = _paints(np.array([rgba(color)]))[0].tolist()
    return red, green, blue, alpha


def _bytes(paints: Array, background: Color) -> Array:
    *light, alpha = over(tuple(paints.T), paint_of(background or "transparent"))
    levels = np.rint(255 * np.column_stack([*map(to_srgb, light), alpha])).astype(np.uint8)
    return frozen(levels * (levels[:, 3:] > 0))


def _named(name: str, places: Array) -> Array:
    if name == "sine":
        angles = (255 * places[:, None] + 214) * np.pi / 128 + np.arange(3) * 2 * np.pi / 3
        channels = np.floor(127 * (1 + np.sin(angles))) / 255
    elif name in ("grey", "gray"):
        channels = places[:, None].repeat(3, axis=1)
    else:
        import cmap

        try:
            return _paints(cmap.Colormap(name)(places))
        except ValueError:
            raise ValueError(
                f"unknown colour map {quoted(name)}; use 'sine', 'grey', a name from the cmap"
                " catalogue such as 'magma', or a list of colours"
            ) from None
    return _paints(np.column_stack([channels, np.ones(len(places))]))


def _blended(paints: Array, places: Array) -> Array:
    stops = paints.copy()
    stops[:, :3] *= stops[:, 3:]  # A transparent stop has no colour to give.
    paints = np.column_stack([np.interp(places, np.linspace(0, 1, len(s)), s) for s in stops.T])
    paints[:, :3] /= np.maximum(paints[:, 3:], 1e-30)
    return paints


def _paints_at(colors: str | tuple[Any, ...], places: Array) -> Array:
    if isinstance(colors, str):
        return _named(colors, places)
    return _blended(np.array([paint_of(color) for color in colors]), places)


@lru_cache(maxsize=32)
def table(colors: str | tuple[Any, ...], bands: int | None, background: Color) -> Array:
    """A named map, or colours at even steps. Of `bands`, the last is entry 255 alone."""
    places = np.arange(256) / 255
    if bands:
        places = np.arange(256) * (bands - 1) // 255 / (bands - 1)
    return _bytes(_paints_at(colors, places), background)


@lru_cache(maxsize=32)
def banded_table(colors: str | tuple[Any, ...], bands: int, background: Color) -> Array:
    """Flat bands, each `255 // (bands - 1)` entries after the last, with their blends between."""
    flat = _paints_at(colors, np.linspace(0, 1, bands))
    places = np.arange(256) / (255 // (bands - 1) * (bands - 1))
    return _bytes(_blended(flat, places), background)
