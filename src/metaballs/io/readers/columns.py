"""Named columns of any format, as positions, radii, colours, and attributes for the rest.

Lengths are converted to the unit of x. A particle with no finite position is left out, and counted.
"""

import re
from collections.abc import Mapping

import numpy as np

from metaballs.arrays import Array
from metaballs.colors import DEFAULT_COLOR, opaque_colors
from metaballs.data.particles import Particles
from metaballs.io.readers import column_names as known
from metaballs.io.readers.column_names import first_of, metres_in, unit_of
from metaballs.messages import say

MISSING = ("", "nan", "NaN", "NAN", "-nan", "nan(ind)", "-nan(ind)", "1.#QNAN", "-1.#IND")
"""How programs write a number that is not one."""

_VECTORS = {"v": "velocity", "n": "normal"}


class BadValue(ValueError):
    """Something wrong with one particle. A reader that knows the row's line can name it."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(f"particle {row + 1} {problem}")
        self.row, self.problem = row, problem


def as_floats(name: str, values: Array) -> Array:
    """As float64. Text must spell numbers."""
    if values.dtype.kind not in "iufU":
        raise ValueError(f"it has values of the type {values.dtype} for {name}")
    if values.dtype.kind == "U":
        values = np.where(np.isin(values, [*MISSING, "NA"]), "nan", values)
        for place, text in np.ndenumerate(values):
            try:
                float(text)
            except ValueError:
                problem = f"has {str(text)!r} for {name}, which is not a number"
                raise BadValue(place[0], problem) from None
    with np.errstate(invalid="ignore"):
        return values.astype(np.float64, copy=False)


def _sizes(name: str, numbers: Array) -> Array:
    """The same, once all are found finite and none negative."""
    if len(numbers) and not 0 <= numbers.min() <= numbers.max() < np.inf:
        place = tuple(np.argwhere(~(np.isfinite(numbers) & (numbers >= 0)))[0])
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


def _take_lengths(columns: dict[str, Array], name: str, standard: str) -> Array:
    """In the unit of the column `standard`, where both names give one."""
    lengths, own, wanted = as_floats(name, columns.pop(name)), unit_of(name), unit_of(standard)
    if not own or not wanted or own == wanted:
        return lengths
    if (ours := metres_in(own)) and (theirs := metres_in(wanted)):
        return lengths * (ours / theirs)
    raise ValueError(
        f"its columns {standard!r} and {name!r} differ in unit, and {wanted if ours else own!r} is"
        " no length that is known here; convert them, or name them anew with --columns (columns=)"
    )


def _shares(channels: Array) -> Array:
    """Red, green and blue in 0..1, from levels of 8 or 16 bits or from floats."""
    if channels.dtype == np.uint8:
        return (channels / 255).astype(np.float32)
    levels = as_floats("its colour", channels)
    blank = np.logical_and.reduce(np.isnan(levels).T)
    levels = _sizes("its colour", np.where(blank[:, None], 0, levels))
    top = levels.max(initial=0)
    # A renderer's floats may be a little brighter than white.
    floats = top <= 1 or (top < 8 and (levels % 1).any())
    shares = np.minimum(levels / (1 if floats else 255 if top <= 255 else 65535), 1)
    shares[blank] = DEFAULT_COLOR
    return shares.astype(np.float32)


def _named_colors(name: str, cells: Array) -> Array | None:
    """None where the words are labels. An empty cell has the default colour."""
    words, which = np.unique(cells, return_inverse=True)
    colors = np.empty((len(words), 3), np.float32)
    for n, word in enumerate(words.tolist()):
        try:
            colors[n] = opaque_colors(word or DEFAULT_COLOR)
        except ValueError:
            say(f"its column {name!r} is kept as labels, since {word!r} is no opaque colour")
            return None
    return colors[which]


def _take_colors(columns: dict[str, Array]) -> Array | None:
    single = [name for name, values in columns.items() if values.ndim == 1]
    if trio := known.color_names(single):
        columns.pop(first_of(["alpha"], single) or "", None)
        return _shares(np.column_stack([columns.pop(name) for name in trio]))
    if name := first_of(known.WHOLE_COLORS, columns):
        if name in single and columns[name].dtype.kind == "U":
            if (colors := _named_colors(name, columns[name])) is not None:
                del columns[name]
            return colors
        if columns[name].shape[1:] in [(3,), (4,)]:
            return _shares(columns.pop(name)[:, :3])
    return None


def _take_radii(columns: dict[str, Array], standard: str) -> Array | None:
    single = [name for name, values in columns.items() if values.shape[1:] in [(), (1,)]]
    for any_unit in dict.fromkeys([False, known.has_unit_suffix(standard)]):
        for keys, share in ((known.RADII, 1), (known.DIAMETERS, 0.5)):
            if name := first_of(keys, single, any_unit):
                return share * _sizes(name, _take_lengths(columns, name, standard)).ravel()
    return None


def _join_vectors(columns: dict[str, Array]) -> None:
    """Such as vx, vy and vz, or force_x and so on."""
    single = {known.BRACKETS.sub("", name): name for name, a in columns.items() if a.ndim == 1}
    for bare in single:
        if match := re.fullmatch(r"(?i)(.+[_:. ]|[vn]|vel|velocity)([x0])", bare):
            stem, axes = match[1], {"x": "xyz", "X": "XYZ", "0": "012"}[match[2]]
            whole = _VECTORS.get(stem.lower(), stem.rstrip("_:. "))
            parts = [single[stem + axis] for axis in axes if stem + axis in single]
            if len(parts) == 3 and whole not in columns and stem + "3" not in single:
                columns[whole] = np.column_stack([columns.pop(part) for part in parts])


def _join_velocity(columns: dict[str, Array]) -> None:
    """Each solver has its own name for it, and motion blur needs to find it."""
    if "velocity" in columns:
        return
    if name := first_of(known.VELOCITIES, known.vector_names(columns)):
        columns["velocity"] = columns.pop(name)
    elif trio := known.velocity_names(
        n for n, a in columns.items() if a.ndim == 1 and a.dtype.kind in "iuf"
    ):
        columns["velocity"] = np.column_stack([columns.pop(name) for name in trio])


def _particles(positions: Array, rest: dict[str, Array], standard: str) -> Particles:
    colors = _take_colors(rest)  # Before the radii, as r may be red.
    radii = _take_radii(rest, standard)
    _join_vectors(rest)
    _join_velocity(rest)
    return Particles(positions, radii, colors, rest)


def _time_of_frames(columns: dict[str, Array]) -> str | None:
    """The column that tells the frames apart, in a table that lists each particle in each."""
    time, ids = first_of(known.TIMES, columns), first_of(known.IDS, columns)
    if not (time and ids and (columns[time] != columns[time][:1]).any()):
        return None
    return time if len(np.unique(columns[ids], axis=0)) < len(columns[ids]) else None


def from_columns(columns: Mapping[str, Array], positions: Array | None = None) -> Particles:
    """Pick out positions, unless they are given, radii and colours. The rest are attributes."""
    rest, standard = dict(columns), ""
    if positions is None:
        axes = known.position_names(name for name, values in rest.items() if values.ndim == 1)
        if not axes:
            raise ValueError(f"it has no x and y among its columns, which are {list(columns)}")
        standard = next(filter(unit_of, axes), "")
        positions = np.column_stack([_take_lengths(rest, name, standard) for name in axes])
        if name := _time_of_frames(rest):
            say(
                f"its ids repeat for each {name!r}, and all are read as one cloud; for a film,"
                " save a file for each frame"
            )
        if len(axes) == 2 and (name := known.possible_height(rest)):
            say(f"it is read as 2D. If {name!r} is z, call it that, as --columns (columns=) can")
    positions = as_floats("its position", positions)
    for name, values in rest.items():
        if len(values) != len(positions):
            raise ValueError(f"it has {len(positions):,} points and {len(values):,} of {name!r}")
    if -np.inf < positions.min(initial=0) <= positions.max(initial=0) < np.inf:
        return _particles(positions, rest, standard)

    kept = np.flatnonzero(np.isfinite(positions).all(axis=1))
    if not len(kept):
        raise ValueError(f"none of its {len(positions):,} particles has a finite position")
    lost = len(positions) - len(kept)
    say(
        f"left out {lost:,} of {len(positions):,} particles, for a position that is NaN or infinite"
    )
    try:
        return _particles(positions[kept], {name: a[kept] for name, a in rest.items()}, standard)
    except BadValue as error:
        raise BadValue(int(kept[error.row]), error.problem) from None
