"""Colour maps for a particle attribute: categorical for text, and a scale for numbers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.colors import opaque_colors
from metaballs.data.particles import Particles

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
_SAMPLE = 100_000


def _attribute(attributes: Mapping[str, Array], name: str) -> Array:
    if not attributes:
        raise ValueError(f"cannot colour by {name!r}: the particles have no attributes")
    values = checks.named("color_by", name, attributes, np.ndarray)
    if values.ndim > (1 if values.dtype.kind == "U" else 2):
        raise ValueError(f"color_by needs a word, a number or a vector, and {name!r} is none")
    return values


def _sizes(values: Array) -> Array:
    values = values.astype(np.float64, copy=False)
    return values if values.ndim == 1 else np.sqrt(np.einsum("ij,ij->i", values, values))


def span_of(attributes: Mapping[str, Array], name: str) -> Span:
    """Of numbers, one on which a few wild values do not wash out the rest."""
    values = _attribute(attributes, name)
    if values.dtype.kind == "U":
        return tuple(np.unique(values).tolist())
    sizes = _sizes(values[:: 1 + len(values) // _SAMPLE])
    if not len(sizes := sizes[np.isfinite(sizes)]):
        return 0.0, 0.0
    low, high = np.percentile(sizes, [2, 98])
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


def _by_word(words: Array, name: str, order: Span) -> Array:
    kinds, which = np.unique(words, return_inverse=True)
    if not all(isinstance(word, str) for word in order):
        raise ValueError(f"{name!r} is text, which has no color_range (--color-range) in numbers")
    if name in _NAMED:
        return opaque_colors([_NAMED[name].get(kind, _OTHER) for kind in kinds.tolist()])[which]
    from cmap import Colormap

    palette = Colormap("seaborn:tab10_new").color_stops.color_array[:, :3]
    turns = {word: n for n, word in enumerate(dict.fromkeys([*order, *kinds.tolist()]))}
    return palette[[turns[kind] % len(palette) for kind in kinds.tolist()]][which]


def by_size(values: Array, name: str, span: Span) -> Array:
    from cmap import Colormap

    if (ends := checks.numbers("color_range", span)).shape != (2,):
        raise ValueError(f"color_range must be (low, high), not {checks.quoted(span)}")
    diverging: Any = _CHARGE if name == "charge" else "matplotlib:coolwarm"
    scale, neutral = (_WATER, 0) if values.ndim > 1 else (diverging, 0.5)
    shares = np.nan_to_num((_sizes(values) - ends[0]) / (ends[1] - ends[0] or np.nan), nan=neutral)
    if (
        name == "charge" and values.ndim == 1 and ends[0] < 0 < ends[1]
    ):  # White stays at 0, though the ends are uneven.
        shares = np.interp(np.nan_to_num(values), [ends[0], 0, ends[1]], [0, 0.5, 1])
    table = Colormap(scale).lut(255)[:, :3].astype(np.float32)
    return table[(254 * shares.clip(0, 1) + 0.5).astype(np.uint8)]


def colors_of(particles: Particles, color_by: str | None, color_range: Span | None) -> Array | None:
    """Their own, unless `color_by` names an attribute."""
    if color_by is None:
        if color_range is not None:
            raise ValueError("color_range (--color-range) needs color_by (--color-by)")
        return particles.colors
    values = _attribute(particles.attributes, color_by)
    if values.dtype.kind == "U":
        return _by_word(values, color_by, () if color_range is None else color_range)
    span = span_of(particles.attributes, color_by) if color_range is None else color_range
    return by_size(values, color_by, span)
