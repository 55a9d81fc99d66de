"""Colours that show an attribute of the particles: text by its kind, and numbers on a scale."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.colors import opaque_colors
from metaballs.files.readers.particles import Particles

Span: TypeAlias = tuple[float, float]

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
_WATER = ["#0b3c9c", "#1479d6", "#5cc3ee", "#e6f8ff"]
"""From deep to foam."""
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


def span_of(attributes: Mapping[str, Array], name: str) -> Span | None:
    """The ends of a scale on which a few wild values do not wash out the rest. Text has none."""
    values = _attribute(attributes, name)
    if values.dtype.kind == "U":
        return None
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


def colors_of(particles: Particles, color_by: str | None, color_range: Span | None) -> Array | None:
    """Their own, unless `color_by` names an attribute."""
    span = None if color_by is None else span_of(particles.attributes, color_by)
    if color_range is not None and span is None:
        raise ValueError("color_range (--color-range) needs color_by to name numbers; leave it out")
    if color_by is None:
        return particles.colors
    values = particles.attributes[color_by]
    if span is None and color_by in _NAMED:
        kinds, which = np.unique(values, return_inverse=True)
        return opaque_colors([_NAMED[color_by].get(kind, _OTHER) for kind in kinds.tolist()])[which]

    from cmap import Colormap

    if span is None:
        palette = Colormap("seaborn:tab10_new").color_stops.color_array[:, :3]
        return palette[np.unique(values, return_inverse=True)[1] % len(palette)]
    ends = checks.numbers("color_range", span if color_range is None else color_range)
    if ends.shape != (2,):
        raise ValueError(f"color_range must be (low, high), not {checks.quoted(color_range)}")
    low, high = ends
    # What has no value, or no scale, shows as neutral.
    neutral = 0.0 if values.ndim > 1 else 0.5
    shares = (_sizes(values) - low) / ((high - low) or np.nan)
    # Chemists show a positive charge in blue.
    scale = Colormap(
        _WATER if values.ndim > 1 else "matplotlib:coolwarm" + "_r" * (color_by == "charge")
    )
    table = scale.lut(255)[:, :3].astype(np.float32)
    return table[(254 * np.nan_to_num(shares, nan=neutral).clip(0, 1) + 0.5).astype(np.uint8)]
