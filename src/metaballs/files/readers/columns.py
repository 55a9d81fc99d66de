"""What the columns of any format mean: positions, radii, colours, and attributes for the rest.

A column is known by its name, whatever its case, punctuation or unit. Where it has none, it is
known by its place and its values.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from metaballs.arrays import Array
from metaballs.colors import opaque_colors
from metaballs.files.readers.elements import is_elements
from metaballs.files.readers.particles import Particles

NAME_THEM = "name them with a header row, or with columns (--columns), as in 'x y z radius'"

_PLACES = ("pos", "position", "point", "coord", "coordinate", "center", "centre", "location")
_STEMS = ("p", *_PLACES, *(place + "s" for place in _PLACES))
_POSITIONS = [
    ["x", "y", "z"],
    ["cx", "cy", "cz"],
    ["easting", "northing", "elevation"],
    *([stem + axis for axis in axes] for stem in _STEMS for axes in ("xyz", "012")),
    *([axis + stem for axis in "xyz"] for stem in _STEMS[1:]),
]
_WHOLE_POSITIONS = (*_STEMS[1:], "xyz", "vertices", "particles", "x", "p", "arr0")
_COLORS = [
    *([stem + name for name in ("red", "green", "blue")] for stem in ("", "diffuse")),
    *([form.format(letter) for letter in "rgb"] for form in ("{}", "{}f", "cd{}", "color{}")),
]
_WHOLE_COLORS = ("color", "colour", "colors", "colours", "rgb", "rgba", "cd")
_RADII = ("radius", "radii", "particleradius", "rad", "r", "pscale")
_DIAMETERS = ("diameter", "diameters", "particlediameter", "diam")
_VELOCITIES = ("velocity", "velocities", "vel", "velo", "v", "u")
_VECTORS = {"v": "velocity", "n": "normal"}
_UNIT = re.compile(r" ?(\([^()]*\)|\[(?![\dxyzrgb]+\])[^][]+\])")
"""What is in brackets, but for a component, as in P[0] or P[x]."""
_METRES = {"å": 1e-10, "nm": 1e-9, "um": 1e-6, "μm": 1e-6, "mm": 1e-3, "cm": 0.01, "m": 1.0}
_METRES |= {"km": 1e3, "in": 0.0254, "ft": 0.3048}


class BadValue(ValueError):
    """Something wrong with one particle. A reader that knows the row's line can name it."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(f"particle {row + 1} {problem}")
        self.row, self.problem = row, problem


def _by_key(names: Iterable[str]) -> dict[str, str]:
    """Each name under its bare form: "Pos_X (mm)" is under "posx". The first of a kind wins."""
    return {re.sub(r"[\W_]", "", _UNIT.sub("", name)).casefold(): name for name in [*names][::-1]}


def _first(keys: Iterable[str], names: Iterable[str]) -> str | None:
    found = _by_key(names)
    return next((found[key] for key in keys if key in found), None)


def _vector_names(columns: Mapping[str, Array]) -> list[str]:
    return [name for name, a in columns.items() if a.ndim > 1 and a.shape[-1] in (2, 3)]


def position_names(names: Iterable[str]) -> list[str]:
    """Those of these names that are x, y and perhaps z."""
    keys = _by_key(names)
    found = (axes for axes in _POSITIONS if axes[0] in keys and axes[1] in keys)
    return [keys[axis] for axis in next(found, []) if axis in keys]


def whole_position_name(arrays: Mapping[str, Array]) -> str | None:
    """That of the array which holds every coordinate, if one does."""
    return _first(_WHOLE_POSITIONS, _vector_names(arrays))


def _numbers(name: str, values: Array, least: float = -np.inf) -> Array:
    """As float64, all finite and none below `least`."""
    if values.dtype.kind not in "iufU":
        raise ValueError(f"it has values of the type {values.dtype} for {name}")
    if values.dtype.kind == "U":
        for place, text in np.ndenumerate(values):
            try:
                float(text)
            except ValueError:
                problem = f"has {str(text)!r} for {name}, which is not a number"
                raise BadValue(place[0], problem) from None
    with np.errstate(invalid="ignore"):
        numbers = values.astype(np.float64, copy=False)
    if len(numbers) and not (least <= numbers.min() > -np.inf and numbers.max() < np.inf):
        place = tuple(np.argwhere(~(np.isfinite(numbers) & (numbers >= least)))[0])
        found = "no number" if np.isnan(numbers[place]) else numbers[place]
        raise BadValue(int(place[0]), f"has {found} for {name}")
    return numbers


def narrowed(column: Array, dtype: np.dtype) -> Array:
    """Whatever type a header claims for a column of text, it keeps every digit that was written."""
    if dtype.kind == "f" or column.dtype.kind != "f":
        return column
    with np.errstate(invalid="ignore"):
        narrow = column.astype(dtype)
    return narrow if np.array_equal(narrow, column) else column


def _metres(name: str) -> float | None:
    unit = _UNIT.search(name)
    return _METRES.get(unit[1][1:-1].casefold()) if unit else None


def with_units(names: list[str], row: list[str]) -> list[str]:
    """If this row under a header gives units, the names of the lengths take theirs in brackets."""
    lengths = *position_names(names), _first(_RADII + _DIAMETERS, names)
    units = dict(zip(names, row, strict=False))
    bare = {name: unit.strip("()[]").casefold() for name, unit in units.items() if name in lengths}
    if len(known := _METRES.keys() & bare.values()) < 2:
        return names
    return [f"{name} ({bare[name]})" if bare.get(name) in known else name for name in names]


def _take_lengths(columns: dict[str, Array], name: str, x: str, least: float = -np.inf) -> Array:
    """In the unit of the column `x`, where both names give one."""
    lengths, own, wanted = _numbers(name, columns.pop(name), least), _metres(name), _metres(x)
    return lengths * (own / wanted) if own and wanted and own != wanted else lengths


def _take_positions(columns: dict[str, Array]) -> Array:
    names = position_names(name for name, values in columns.items() if values.ndim == 1)
    if not names:
        raise ValueError(f"it has no x and y among its columns, which are {list(columns)}")
    return np.column_stack([_take_lengths(columns, name, names[0]) for name in names])


def _shares(channels: Array) -> Array:
    """Red, green and blue in 0..1, from levels of 8 or 16 bits or from floats."""
    levels = _numbers("its colour", channels, 0)
    top = levels.max(initial=0)
    # A renderer's floats may be a little brighter than white.
    floats = channels.dtype != np.uint8 and (top <= 1 or (top < 8 and (levels % 1).any()))
    return np.minimum(levels / (1 if floats else 255 if top <= 255 else 65535), 1, dtype=np.float32)


def _take_colors(columns: dict[str, Array]) -> Array | None:
    keys = _by_key(name for name, values in columns.items() if values.ndim == 1)
    if trio := next((trio for trio in _COLORS if set(trio) <= keys.keys()), None):
        columns.pop(keys.get("alpha", ""), None)
        return _shares(np.column_stack([columns.pop(keys[key]) for key in trio]))
    if name := _first(_WHOLE_COLORS, columns):
        if columns[name].dtype.kind == "U":
            words, which = np.unique(columns.pop(name), return_inverse=True)
            return opaque_colors(words)[which]
        if columns[name].shape[1:] in [(3,), (4,)]:
            return _shares(columns.pop(name)[:, :3])
    return None


def _take_radii(columns: dict[str, Array], x: str) -> Array | None:
    single = [name for name, values in columns.items() if values.shape[1:] in [(), (1,)]]
    for keys, share in ((_RADII, 1), (_DIAMETERS, 0.5)):
        if name := _first(keys, single):
            return share * _take_lengths(columns, name, x, 0).ravel()
    return None


def _join_vectors(columns: dict[str, Array]) -> None:
    """Such as vx, vy and vz, or force_x and so on."""
    single = {_UNIT.sub("", name): name for name, values in columns.items() if values.ndim == 1}
    for bare in single:
        if match := re.fullmatch(r"(?i)(.+[_:. ]|[vn]|vel|velocity)([x0])", bare):
            stem, axes = match[1], {"x": "xyz", "X": "XYZ", "0": "012"}[match[2]]
            whole = _VECTORS.get(stem.lower(), stem.rstrip("_:. "))
            parts = [single[stem + axis] for axis in axes if stem + axis in single]
            if len(parts) == 3 and whole not in columns and stem + "3" not in single:
                columns[whole] = np.column_stack([columns.pop(part) for part in parts])


def from_columns(columns: Mapping[str, Array], positions: Array | None = None) -> Particles:
    """Pick out positions, unless they are given, radii and colours. The rest are attributes."""
    rest = dict(columns)
    positions = _take_positions(rest) if positions is None else _numbers("its position", positions)
    for name, values in rest.items():
        if len(values) != len(positions):
            raise ValueError(f"it has {len(positions):,} points and {len(values):,} of {name!r}")
    colors = _take_colors(rest)  # Before the radii, as r may be red.
    radii = _take_radii(rest, [*position_names(columns), ""][0])
    _join_vectors(rest)
    # Each solver has its own name for it, and motion blur needs to find it.
    if "velocity" not in rest and (velocity := _first(_VELOCITIES, _vector_names(rest))):
        rest["velocity"] = rest.pop(velocity)
    return Particles(positions, radii, colors, rest)


def _fourth_name(columns: list[Array]) -> str:
    """In a scan it is the strength of the echo, which as a radius would swallow the cloud."""
    values, size = columns[3], max(np.ptp(column) for column in columns[:3])
    echo = (values < 0).any() or (len(values) >= 100 and np.median(values) > size / 4)
    return "intensity" if echo else "radius"


def _trio_names(trio: Array, taken: list[str]) -> list[str]:
    if "nx" not in taken and np.allclose(np.linalg.norm(trio, axis=1), 1, atol=0.01):
        return ["nx", "ny", "nz"]
    levels = trio.max() <= 1 or (trio.max() <= 255 and not (trio % 1).any())
    return ["red", "green", "blue"] if "red" not in taken and trio.min() >= 0 and levels else []


def _usual_names(columns: list[Array]) -> list[str]:
    """What the columns of a table without a header most surely are."""
    names = ["x", "y", "z"][: len(columns)]
    if len(columns) > 3 and columns[0].dtype.kind == "U" and is_elements(columns[0]):
        return ["element", *names] if columns[0][0][0].isupper() else names
    numeric = [column.dtype.kind in "iuf" for column in columns]
    if len(columns) <= 3 or not len(columns[0]) or not all(numeric[:4]):
        return names
    if len(columns[0]) > 9 and (np.diff(columns[0]) == 1).all():
        raise ValueError(f"its first column counts its rows, and may or may not be x; {NAME_THEM}")
    if not all(numeric):
        return names
    if len(columns) in (4, 7):
        names.append(_fourth_name(columns))
    while len(trio := columns[len(names) :][:3]) == 3:
        if not (more := _trio_names(np.column_stack(trio), names)):
            break
        names += more
    return names


def name_columns(columns: list[Array], names: Sequence[str] | None) -> dict[str, Array]:
    """A column without a name is called after its number."""
    names = _usual_names(columns) if names is None else list(names)
    if len(names) > len(columns):
        raise ValueError(f"it has {len(columns)} columns, too few for the names {names}")
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise ValueError(f"it has two columns called {repeated[0]!r}")
    names += [""] * (len(columns) - len(names))
    return {
        name or f"column{n}": a for n, (name, a) in enumerate(zip(names, columns, strict=True), 1)
    }
