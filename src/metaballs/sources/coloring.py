"""Colour maps for a particle attribute: categorical for text, and a scale for numbers."""

import re
from collections.abc import Mapping
from itertools import compress, cycle
from types import MappingProxyType
from typing import Any

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.colors import opaque_colors
from metaballs.data.legends import Colormap, Legend, catalogued, checked_colormap, hex_of
from metaballs.data.particles import Particles
from metaballs.messages import say

type Span = tuple[Any, ...]
"""The numbers at the two ends of a scale, or the words that take the colours in turn."""

_ELEMENTS = {
    **dict(H="#ffffff", D="#ffffc0", C="#909090", N="#3050f8", O="#ff0d0d", P="#ff8000"),
    **dict(S="#ffff30", Se="#ffa100", B="#ffb5b5", Si="#f0c8a0", F="#90e050", Cl="#1ff01f"),
    **dict(Br="#a62929", I="#940094", Li="#cc80ff", Na="#ab5cf2", K="#8f40d4", Mg="#8aff00"),
    **dict(Ca="#3dff00", Al="#bfa6a6", Ti="#bfc2c7", Mn="#9c7ac7", Fe="#e06633", Co="#f090a0"),
    **dict(Ni="#50d050", Cu="#c88033", Zn="#7d80b0", Ag="#c0c0c0", Pt="#d0d0e0", Au="#ffd123"),
}
"""Jmol's, which most viewers share."""
_RESIDUES = {
    name: color
    for color, names in {
        "#e6dfcf": "ALA GLY ILE LEU MET MSE PRO VAL",
        "#b48ad9": "PHE TRP TYR",
        "#5fc08b": "ASN GLN SER THR",
        "#f2d03b": "CYS CYX",
        "#e5484d": "ASP GLU",
        "#3e6fe0": "ARG LYS",
        "#8fb4f2": "HIS HID HIE HIP HSD HSE HSP",
        "#f28e5c": "A DA",
        "#f2c94c": "C DC",
        "#6fcf7f": "G DG",
        "#56b4e9": "T U DT",
    }.items()
    for name in names.split()
}
"""Greasy, aromatic, polar, sulphur, acid, base and histidine; then the bases of DNA and RNA."""
_OTHER = "#ff69b4"
_NAMED = {"element": _ELEMENTS, "residue": _RESIDUES}
_WATER = ["#0a2270", "#1259c7", "#1f9de4", "#4fdbe6"]
"""From deep to shallow. It stops short of white, on which the fastest would vanish."""

_CHARGE = ["#e01b1b", "#ffffff", "#1f3fe0"]
"""Chemists show a negative charge in red, and a positive one in blue."""
_LABELS = "type", "class", "classification", "category", "label", "material", "species", "group"
_AXES = "x", "y", "z"
_SAMPLE = 100_000
_LISTED = 40
_ALIKE = 0.3
"""The distance in sRGB within which two colours would be mistaken for each other."""


def _values(particles: Particles, name: str) -> Array:
    """An attribute, or else a coordinate."""
    if not isinstance(name, str):
        raise TypeError(
            "color_by takes the name of an attribute; give your own numbers as"
            " Particles(positions, attributes={name: numbers})"
        )
    choices = dict(particles.attributes)
    for axis, coordinates in zip(_AXES, particles.positions.T, strict=False):
        choices.setdefault(axis, coordinates)
    if name == "z" and name not in choices:
        raise ValueError("cannot colour by 'z': the points are flat; use x or y")
    if name not in choices and not particles.attributes:
        raise ValueError(
            f"cannot colour by {name!r}: the particles have no attributes, only"
            f" {', '.join(choices)}"
        )
    values = checks.named("color_by", name, choices, np.ndarray)
    if values.ndim > (1 if values.dtype.kind == "U" else 2):
        raise ValueError(f"color_by needs a word, a number or a vector, and {name!r} is none")
    return values


def _is_categorical(name: str, values: Array, colormap: Colormap, span: Span | None = None) -> bool:
    """Whole numbers are categories if some are given colours, or their name says that they are."""
    if values.dtype.kind == "U":
        return True
    labels = values.dtype == bool or name.casefold() in _LABELS
    if span is not None and not all(isinstance(end, str) for end in np.ravel(span)):
        labels = False
    if not labels and (colormap is None or not isinstance(checked_colormap(colormap), dict)):
        return False
    return values.ndim == 1 and (values.dtype.kind != "f" or bool((values % 1 == 0).all()))


def _words(values: Array) -> Array:
    return (values.astype(np.int64) if values.dtype.kind == "f" else values).astype(str, copy=False)


def _sizes(values: Array) -> Array:
    values = values.astype(np.float64, copy=False)
    return values if values.ndim == 1 else np.sqrt(np.einsum("ij,ij->i", values, values))


def span_of(particles: Particles, name: str, colormap: Colormap = None) -> Span:
    """Of an attribute's numbers, one on which a few wild values do not wash out the rest."""
    values = _values(particles, name)
    if _is_categorical(name, values, colormap):
        return tuple(np.unique(_words(values)).tolist())
    is_attribute = name in particles.attributes
    # Every nth point of a lattice may have the same coordinate.
    sizes = _sizes(values[:: 1 + is_attribute * len(values) // _SAMPLE])
    if not len(sizes := sizes[np.isfinite(sizes)]):
        return 0.0, 0.0
    if is_attribute:
        low, high = np.percentile(sizes, [2, 98])
    else:
        low, high = np.percentile(sizes, [0.1, 99.9], method="nearest")
    if low == high:
        low, high = sizes.min(), sizes.max()
    if name == "charge":
        high = max(-low, high)
        low = -high
    return 0.0 if values.ndim > 1 else float(low), float(high)


def joined(spans: list[Span]) -> Span:
    """One that suits all of these."""
    ends = [end for span in spans for end in span]
    words = {end for end in ends if isinstance(end, str)}
    return tuple(sorted(words)) or (min(ends), max(ends))


def _stops(name: str) -> list[str]:
    return [hex_of(color) for color in catalogued(name).color_stops.color_array[:, :3]]


def _palette(colormap: Colormap, count: int) -> list[str]:
    """Colours for categories to take in turn. A continuous map is sampled from end to end."""
    if isinstance(colormap, tuple):
        return list(colormap)
    if isinstance(colormap, str):
        if catalogued(colormap).category == "qualitative":
            return _stops(colormap)
        return [*map(hex_of, Legend("", colormap, (0, count - 1)).colors(np.arange(count)))]

    def unlike(colors: list[str], taken: list[str]) -> list[str]:
        gaps = np.linalg.norm(opaque_colors(colors)[:, None] - opaque_colors(taken), axis=2)
        return list(compress(colors, (gaps > _ALIKE).all(axis=1)))

    chosen = [*(colormap or {}).values()]
    usual = unlike(_stops("seaborn:tab10_new"), chosen)
    if count <= len(usual):
        return usual
    return usual + (unlike(_stops("glasbey:glasbey"), [*usual, *chosen, "white", "black"]) or usual)


def _natural(word: str) -> list[Any]:
    """A sort key that puts type2 before type10."""
    return [int(run) if n % 2 else run for n, run in enumerate(re.split("([0-9]{1,18})", word))]


def _key(name: str, present: list[str], order: Span, colormap: Colormap) -> Legend:
    if not all(isinstance(word, str) for word in order):
        raise ValueError(f"{name!r} is text, which has no color_range (--color-range) in numbers")
    words = list(dict.fromkeys([*order, *present]))
    colormap = None if colormap is None else checked_colormap(colormap)
    chosen = colormap if isinstance(colormap, dict) else {}
    if absent := [word for word in chosen if word not in words]:
        listed = ", ".join([*map(repr, words[:_LISTED]), *["..."] * (len(words) > _LISTED)])
        raise ValueError(f"colormap names {absent[0]!r}, but {name} is only ever {listed}")
    shown = sorted(present, key=_natural)
    if name in _NAMED and (chosen or colormap is None):
        colors = {word: _NAMED[name].get(word, _OTHER) for word in words}
        places = {word: place for place, word in enumerate(_NAMED[name])}
        shown.sort(key=lambda word: places.get(word, len(places)))  # Like colours stand together.
    else:
        rest = [word for word in words if word not in chosen]
        colors = dict(zip(rest, cycle(_palette(colormap, len(rest))), strict=False))
    colors |= chosen
    return Legend(name, {word: colors[word] for word in shown})


def color_bar(name: str, title: str, span: Span, colormap: Colormap) -> Legend:
    """For numbers. A charge of 0 keeps the middle colour, though the ends are uneven."""
    if (ends := checks.numbers("color_range", span)).shape != (2,):
        raise ValueError(f"color_range must be (low, high), not {checks.quoted(span)}")
    if colormap is None:
        colormap = _CHARGE if name == "charge" else "matplotlib:coolwarm"
    if isinstance(colormap := checked_colormap(colormap), dict):
        raise ValueError(
            f"{name!r} is a number with no categories; give a colormap such as 'viridis'"
        )
    center = 0 if name == "charge" and ends[0] < 0 < ends[1] else None
    return Legend(title, colormap, (ends[0], ends[1]), center=center)


def _on_bar(bar: Legend, name: str, values: Array) -> Array:
    """Any colour of the bar would pass a missing number off as a real one."""
    colors = bar.colors(values)
    if (missing := np.isnan(values)).any():
        say(f"particles with no number for {name!r} are shown in pink")
        colors[missing] = opaque_colors(_OTHER)
    return colors


def colored(
    particles: Particles,
    color_by: str | None,
    color_range: Span | None,
    colormap: Colormap,
    options: Mapping[str, Any],
    units: Mapping[str, str] = MappingProxyType({}),
) -> dict[str, Any]:
    """A field's `colors` and `legend`. Any `colors` in `options` win, and have no legend."""
    if color_by is None:
        for name, value in ("color_range", color_range), ("colormap", colormap):
            if value is not None:
                raise ValueError(f"{name} (--{name.replace('_', '-')}) needs color_by (--color-by)")
        return {"colors": options.get("colors", particles.colors)}
    values = _values(particles, color_by)
    if "colors" in options or not len(values):
        return {"colors": options.get("colors")}
    if _is_categorical(color_by, values, colormap, color_range):
        kinds, which = np.unique(_words(values), return_inverse=True)
        key = _key(color_by, kinds.tolist(), () if color_range is None else color_range, colormap)
        return {"colors": key.colors(kinds)[which], "legend": key}
    span = span_of(particles, color_by) if color_range is None else color_range
    title = color_by + (f" ({units[color_by]})" if color_by in units else "")
    if values.ndim > 1:
        bar = color_bar("", f"|{title}|", span, _WATER if colormap is None else colormap)
        # Where nothing moves, all have the colour of rest.
        bar = bar.replace(range=(0, 1)) if bar.range == (0, 0) else bar
        return {"colors": _on_bar(bar, color_by, _sizes(values)), "legend": bar}
    if colormap is None and color_by not in particles.attributes:
        colormap = "viridis"
    bar = color_bar(color_by, title, span, colormap)
    return {"colors": _on_bar(bar, color_by, values), "legend": bar}
