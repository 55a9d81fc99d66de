"""Which column is which, by name. Case, punctuation and units do not matter."""

import re
from collections.abc import Iterable, Mapping, Sequence

from metaballs.arrays import Array

_PLACES = ("pos", "position", "point", "coord", "coordinate", "center", "centre", "location")
_STEMS = ("p", *_PLACES, *(place + "s" for place in _PLACES))
_POSITIONS = [
    ["x", "y", "z"],
    ["cx", "cy", "cz"],
    ["easting", "northing", "z"],
    ["east", "north", "up"],
    *([stem + axis for axis in axes] for stem in _STEMS for axes in ("xyz", "012")),
    *([axis + stem for axis in "xyz"] for stem in _STEMS[1:]),
]
_HEIGHTS: tuple[str, ...] = ("z", "elevation", "elev", "altitude", "alt", "zvalue")
_HEIGHTS += (*(z for *_, z in _POSITIONS if "z" in z), "height")
_WHOLE_POSITIONS = (*_STEMS[1:], "xyz", "vertices", "particles", "x", "p", "arr0")
_COLORS = [
    *([stem + name for name in ("red", "green", "blue")] for stem in ("", "diffuse")),
    *([form.format(letter) for letter in "rgb"] for form in ("{}", "{}f", "cd{}", "color{}")),
]
WHOLE_COLORS = ("color", "colour", "colors", "colours", "rgb", "rgba", "cd")
RADII = ("radius", "radii", "particleradius", "rad", "r", "pscale")
DIAMETERS = ("diameter", "diameters", "particlediameter", "diam")
VELOCITIES = ("velocity", "velocities", "vel", "velo", "v", "u")
_SPEEDS = [
    *([form.format(axis) for axis in "xyz"] for form in ("{}velocity", "{}vel")),
    ["velocityi", "velocityj", "velocityk"],
    ["u", "v", "w"],
]
TIMES = ("time", "t", "frame", "step", "timestep")
IDS = ("id", "particle", "particleid", "trackid")

BRACKETS = re.compile(r" ?(\([^()]*\)|\[(?![\dxyzrgbijk]+\])[^][]+\])")
"""A unit in brackets, but not a component, as in P[0] or P[x]."""

_LIKE_A_HEIGHT = re.compile(r"(?i)^(z|rl|h)(?![a-z])|^(depth|elev|height|alt|level|coord|pos)")
_SUFFIX = re.compile(r"(.+)[_ /]([^\W\d_]+)")
_METRES = {
    spelling: metres
    for metres, spellings in {
        1e-12: "pm picometre",
        1e-10: "å ang angstrom ångström",
        1e-9: "nm nanometre",
        1e-6: "um μm micron micrometre",
        1e-3: "mm millimetre",
        1e-2: "cm centimetre",
        1.0: "m metre",
        1e3: "km kilometre",
        0.0254: "in inch inches",
        0.3048: "ft foot feet",
    }.items()
    for word in spellings.split()
    for spelling in (word, re.sub(r"(?<=...e)$|(?<=...[nm])$", "s", word))
}
_UNCONVERTIBLE = ("px", "pixel", "pixels", "voxel", "voxels")


def metres_in(unit: str) -> float | None:
    return _METRES.get(unit.replace("meter", "metre"))


def unit_of(name: str) -> str:
    """That of a length, from "x (mm)" or "x_mm". It is empty where the name gives none."""
    if bracketed := BRACKETS.search(name):
        return bracketed[1][1:-1].strip(" -").casefold()
    suffixed = _SUFFIX.fullmatch(name)
    return suffixed[2].casefold() if suffixed and _key(name) not in _LENGTHS else ""


def has_unit_suffix(name: str) -> bool:
    """Beside such a name, any last word of a length's name is its unit, known or not."""
    return bool(unit_of(name)) and not BRACKETS.search(name)


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", BRACKETS.sub("", name)).casefold()


_LENGTHS = {*(key for axes in _POSITIONS for key in axes), *_HEIGHTS, *RADII, *DIAMETERS}


def _by_key(names: Iterable[str], any_unit: bool = False) -> dict[str, list[str]]:
    """Names under their bare form: "Pos_X (mm)" and "pos_x_mm" are under "posx".

    With `any_unit`, any last word of a length's name is taken for its unit.
    """
    plain, suffixed = dict[str, list[str]](), dict[str, list[str]]()
    for name in names:
        plain.setdefault(_key(name), []).append(name)
        if (parts := _SUFFIX.fullmatch(name)) and _key(parts[1]) in _LENGTHS:
            unit = unit_of(name)
            if unit and (any_unit or metres_in(unit) or unit in _UNCONVERTIBLE):
                suffixed.setdefault(_key(parts[1]), []).append(name)
    return suffixed | plain


def first_of(keys: Iterable[str], names: Iterable[str], any_unit: bool = False) -> str | None:
    found = _by_key(names, any_unit)
    return next((found[key][0] for key in keys if key in found), None)


def _components(groups: Sequence[list[str]]) -> list[str]:
    """One name from each group. Where both r and R are there, the one in the others' case."""
    upper = min(groups, key=len)[0].isupper()
    return [min(group, key=lambda name: name.isupper() != upper) for group in groups]


def position_names(names: Iterable[str]) -> list[str]:
    """Those of these names that are x, y and perhaps z."""
    keys = _by_key(names := list(names))
    for x, y, z in _POSITIONS:
        if x in keys and y in keys:
            keys = _by_key(names, has_unit_suffix(keys[x][0]))
            # Beside a width, a height is a size.
            heights = [
                key for key in (z, *_HEIGHTS[: -1 if "width" in keys else None]) if key in keys
            ]
            return _components([keys[key] for key in (x, y, *heights[:1])])
    return []


def possible_height(names: Iterable[str]) -> str | None:
    """The first name that is not one of z's, and yet might stand for it."""
    return next(filter(_LIKE_A_HEIGHT.search, names), None)


def _trio_among(trios: list[list[str]], names: Iterable[str]) -> list[str]:
    keys = _by_key(names)
    trio = next((trio for trio in trios if set(trio) <= keys.keys()), None)
    return _components([keys[key] for key in trio]) if trio else []


def color_names(names: Iterable[str]) -> list[str]:
    """Those of these names that are red, green and blue."""
    return _trio_among(_COLORS, names)


def velocity_names(names: Iterable[str]) -> list[str]:
    """Those that are its components, though they do not end in x, y and z."""
    return _trio_among(_SPEEDS, names)


def vector_names(arrays: Mapping[str, Array]) -> list[str]:
    return [name for name, a in arrays.items() if a.ndim > 1 and a.shape[-1] in (2, 3)]


def whole_position_name(arrays: Mapping[str, Array]) -> str | None:
    """That of the array which holds every coordinate, if one does."""
    return first_of(_WHOLE_POSITIONS, vector_names(arrays))


def with_units(names: list[str], row: list[str]) -> list[str]:
    """If this row under a header gives units, the names of the lengths take theirs in brackets."""
    lengths = *position_names(names), first_of(RADII + DIAMETERS, names)
    units = {
        name: unit.strip("()[]-").casefold()
        for name, unit in zip(names, row, strict=False)
        if name in lengths
    }
    if not any(map(metres_in, units.values())):
        return names
    return [f"{name} ({units[name]})" if units.get(name) else name for name in names]
