"""A cloud of particles, and how the named columns of any format become one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from metaballs.arrays import Array
from metaballs.colors import opaque_colors


@dataclass(frozen=True, eq=False, repr=False)
class Particles:
    """What a file holds. Index it, with a mask for one, to choose some of the particles."""

    positions: Array
    """(N, 3) float64, or (N, 2) where the file has no z."""
    radii: Array | None = None
    """(N,) float64."""
    colors: Array | None = None
    """(N, 3) float32 sRGB in 0..1."""
    attributes: dict[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.positions)

    def __repr__(self) -> str:
        parts = [name for name in ("radii", "colors") if getattr(self, name) is not None]
        return f"<Particles: {', '.join([f'{len(self):,} positions', *parts, *self.attributes])}>"

    def __getitem__(self, chosen: Any) -> Self:
        rows = np.atleast_1d(np.arange(len(self))[chosen])
        radii, colors = (None if a is None else a[rows] for a in (self.radii, self.colors))
        attributes = {name: values[rows] for name, values in self.attributes.items()}
        return type(self)(self.positions[rows], radii, colors, attributes)


class BadValue(ValueError):
    """Something wrong with one particle. A reader that knows the row's line can name it."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(f"particle {row + 1} {problem}")
        self.row, self.problem = row, problem


_POSITION_STEMS = (
    "",
    "p",
    "pos",
    "position",
    "points",
    "point",
    "coord",
    "coordinate",
    "center",
    "centre",
)
_POSITIONS = [
    [stem + axis for axis in axes]
    for stem in _POSITION_STEMS
    for axes in ("xyz", "012")
    if stem or axes == "xyz"
]
_POSITIONS += [[axis + stem for axis in "xyz"] for stem in _POSITION_STEMS[2:]]
_COLORS = [["red", "green", "blue"], ["r", "g", "b"], ["diffusered", "diffusegreen", "diffuseblue"]]
_WHOLE_COLORS = ("color", "colour", "colors", "colours", "rgb", "rgba", "cd")
_RADII = ("radius", "radii", "rad", "r", "pscale")
_VELOCITIES = ("velocity", "velocities", "vel", "v", "u")
_VECTORS = {"v": "velocity", "n": "normal"}


def _key(name: str) -> str:
    """A name without its case, punctuation or unit: "Pos_X (mm)" is "posx"."""
    return re.sub(r"\(.*\)|\[\D*\]|[\W_]", "", name).casefold()


def position_names(names: list[str]) -> list[str]:
    """Those of these names that are x, y and perhaps z."""
    keys = {_key(name): name for name in reversed(names)}
    found = (axes for axes in _POSITIONS if axes[0] in keys and axes[1] in keys)
    return [keys[axis] for axis in next(found, []) if axis in keys]


def _numbers(name: str, values: Array, least: float = -np.inf) -> Array:
    if values.dtype.kind not in "iuf":
        for row, text in enumerate(values.tolist()):
            try:
                float(text)
            except ValueError:
                raise BadValue(row, f"has {text!r} for {name}, which is not a number") from None
    numbers = values.astype(np.float64, copy=False)
    if len(numbers) and not (least <= numbers.min() > -np.inf and numbers.max() < np.inf):
        place = tuple(np.argwhere(~(np.isfinite(numbers) & (numbers >= least)))[0])
        found = "no number" if np.isnan(numbers[place]) else numbers[place]
        raise BadValue(int(place[0]), f"has {found} for {name}")
    return numbers


def _colors(values: Array) -> Array | None:
    """None where these are not colours after all."""
    if values.dtype.kind == "U":
        return opaque_colors(values)
    if values.ndim != 2 or values.shape[1] < 3:
        return None
    levels = _numbers("its colour", values[:, :3], 0)
    top = levels.max(initial=0)
    full = 255 if values.dtype == np.uint8 else 1 if top <= 1 else 255 if top <= 255 else 65535
    return np.minimum(levels / full, 1).astype(np.float32)


def _vectors(columns: dict[str, Array]) -> dict[str, Array]:
    """These columns, with those such as vx, vy and vz, or force_x and so on, joined."""
    joined = dict(columns)
    for name in columns:
        match = re.fullmatch(r"(.+[_:.]|[vnVN])([xX0])", name)
        if match:
            stem, axes = match[1], {"x": "xyz", "X": "XYZ", "0": "012"}[match[2]]
            whole = _VECTORS.get(stem.lower(), stem[:-1])
            parts = [stem + axis for axis in axes]
            if whole not in joined and stem + "3" not in columns and set(parts) <= joined.keys():
                joined[whole] = np.column_stack([joined.pop(part) for part in parts])
    return joined


def _with_velocity(attributes: dict[str, Array]) -> dict[str, Array]:
    """Each solver has its own name for it, and motion blur needs to find it."""
    vectors = {_key(name): name for name, a in attributes.items() if a.shape[1:] in [(2,), (3,)]}
    found = next((vectors[key] for key in _VELOCITIES if key in vectors), None)
    if "velocity" in attributes:
        return attributes
    return {"velocity" if name == found else name: a for name, a in attributes.items()}


def from_columns(columns: Mapping[str, Array], positions: Array | None = None) -> Particles:
    """Pick out positions, unless they are given, radii and colours. The rest are attributes."""
    rest = dict(columns)
    if positions is None:
        names = position_names(list(rest))
        if not names:
            raise ValueError(f"it has no x and y among its columns, which are {list(rest)}")
        positions = np.column_stack([_numbers(name, rest.pop(name)) for name in names])
    else:
        positions = _numbers("its position", positions)

    keys = {_key(name): name for name in reversed(rest)}
    colors = None
    if trio := next((trio for trio in _COLORS if set(trio) <= keys.keys()), None):
        colors = _colors(
            np.column_stack([_channel(keys[key], rest.pop(keys.pop(key))) for key in trio])
        )
        rest.pop(keys.get("alpha", ""), None)
    elif whole := next((keys[key] for key in _WHOLE_COLORS if key in keys), None):
        colors = _colors(rest[whole])
        if colors is not None:
            del rest[whole]
    radius = next((keys[key] for key in _RADII if key in keys and rest[keys[key]].ndim == 1), None)
    radii = None if radius is None else _numbers(radius, rest.pop(radius), 0)
    return Particles(positions, radii, colors, _with_velocity(_vectors(rest)))


def _channel(name: str, values: Array) -> Array:
    return values if values.dtype.kind == "u" else _numbers(name, values)
