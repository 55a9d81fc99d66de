"""Turning what users pass into arrays, or into errors that quote it."""

import math
import operator
import reprlib
from collections.abc import Mapping
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike

from metaballs import limits
from metaballs.arrays import Array, frozen
from metaballs.memory import require_memory

LARGEST = 1e20
"""The limit on any length or strength, which keeps float32 sums finite."""

_MANY = 10**7
_CACHED = 1 << 16
_copies: WeakValueDictionary[tuple[int, float], Array] = WeakValueDictionary()
"""The long ones that `numbers` has made, which need no second check when they are handed on."""

type Bounds = Any
"""`(low_corner, high_corner)`. A corner, or any one of its coordinates, may be `None`."""


def quoted(value: object) -> str:
    return reprlib.repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)


def _is_within(array: Array, least: float) -> bool:
    """A long array goes a piece at a time, so that it is read from memory only once."""
    if array.size <= _CACHED:
        return bool(least <= array.min() and array.max() <= LARGEST)
    pieces = np.array_split(array.ravel(), array.size // _CACHED + 1)
    return all(_is_within(piece, least) for piece in pieces)


def numbers(name: str, value: ArrayLike, least: float = -LARGEST) -> Array:
    """A read-only float64 copy, all of it from `least` to `LARGEST`."""
    if type(value) is float and least <= value <= LARGEST:  # A tiny frame feels all the rest.
        return frozen(np.array(value))
    # An array that nobody can change is not copied: it may be hundreds of megabytes.
    fixed = isinstance(value, np.ndarray) and value.base is None and not value.flags.writeable
    size = value.size if isinstance(value, np.ndarray) else operator.length_hint(value)
    if size > _MANY:
        shape: tuple[int, ...] = getattr(value, "shape", ())
        limits.ROWS.check(name, size / shape[-1] if len(shape) > 1 else size)
        require_memory(0 if fixed else 8 * size, f"a copy of {name}", "split them into parts")
    try:
        array = np.array(value, np.float64, order="C", copy=None if fixed else True)
    except TypeError, ValueError:
        raise ValueError(
            f"{name} must be numbers in rows of one length, not {quoted(value)}"
        ) from None
    if array.size <= 32:  # Python is quicker than NumPy at this size, and a frame may be tiny.
        flat = array.ravel().tolist() or [least]
        fine = least <= min(flat) and max(flat) <= LARGEST and not math.isnan(sum(flat))
    else:
        fine = (id(array), least) in _copies or _is_within(array, least)
    if not fine:
        place = np.argwhere(~((least <= array) & (array <= LARGEST)))[0].tolist()
        found = None if value is None else array[tuple(place)]
        raise ValueError(
            f"{name}{place or ''} is {quoted(found)}; it must be a finite number"
            f" from {least:g} to {LARGEST:g}"
        )
    if array.size > _CACHED and array is not value:
        _copies[id(array), least] = array
    return frozen(array)


def number(name: str, value: Any, least: float = -LARGEST) -> float:
    if (array := numbers(name, value, least)).ndim:
        raise ValueError(f"{name} must be one number, not {quoted(value)}")
    return float(array)


def _float_or_nan(value: Any) -> float:
    try:
        return float(value)
    except TypeError, ValueError, OverflowError:
        return math.nan


def positive(name: str, value: Any) -> float:
    if not 0 < (found := _float_or_nan(value)) <= LARGEST:
        raise ValueError(f"{name} must be a finite number above 0, not {quoted(value)}")
    return found


def between(name: str, value: Any, least: float, most: float) -> float:
    if not least <= (found := _float_or_nan(value)) <= most:
        raise ValueError(f"{name} must be a number from {least:g} to {most:g}, not {quoted(value)}")
    return found


def switch(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise ValueError(f"{name} must be true or false, not {quoted(value)}")
    return bool(value)


def whole(name: str, value: Any, least: int) -> int:
    if not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} must be a whole number from {least} up, not {quoted(value)}")
    return int(value)


def frame_count(seconds: float, fps: float) -> int:
    limits.FRAMES.check(f"an animation of {seconds:g} seconds at {fps:g} fps", seconds * fps)
    return max(round(seconds * fps), 1)


def points(name: str, value: ArrayLike, dim: int | None = None) -> Array:
    """(N, 2) or (N, 3). An empty list is no points, in 3D unless `dim` says otherwise."""
    array = numbers(name, value)
    if array.shape == (0,):
        array = array.reshape(0, dim or 3)
    if array.ndim != 2 or array.shape[1] not in ((dim,) if dim else (2, 3)):
        wanted = f"(N, {dim})" if dim else "(N, 2) or (N, 3)"
        raise ValueError(
            f"{name} must have the shape {wanted}, one row to a point, not {array.shape}"
        )
    return array


def point(name: str, value: ArrayLike, dim: int | None = None) -> Array:
    array = numbers(name, value)
    if array.shape not in ([(dim,)] if dim else [(2,), (3,)]):
        raise ValueError(f"{name} must have {dim or '2 or 3'} coordinates, not {quoted(value)}")
    return array


def for_each(name: str, array: Array, count: int, each: tuple[int, ...] = ()) -> Array:
    """A value of shape `each` for every one of `count` balls, from one or from that many."""
    if array.shape == (count, *each):
        return array
    if array.shape in (each, (1, *each)):
        # The same as `np.broadcast_to`, which takes a tenth of the time of a small frame.
        strides = 0, *array.strides[array.ndim - len(each) :]
        return np.ndarray((count, *each), array.dtype, array, 0, strides)
    raise ValueError(
        f"{name} has the shape {array.shape}, but there are {count} balls:"
        f" give the shape {(count, *each)}, or one value for all"
    )


def box(bounds: Bounds, dim: int) -> Array:
    """Corners (2, dim), infinite on the sides that were left out."""
    try:
        low, high = (None, None) if bounds is None else bounds
        corners = [
            [open_side if x is None else x for x in ([None] * dim if corner is None else corner)]
            for corner, open_side in ((low, -math.inf), (high, math.inf))
        ]
        array = np.array(corners, np.float64)
    except TypeError, ValueError:
        array = np.empty(0)
    if array.shape != (2, dim):
        raise ValueError(
            f"bounds must be (low_corner, high_corner), with {dim} coordinates in each,"
            f" not {quoted(bounds)}"
        )
    if not (array[0] < array[1]).all():
        raise ValueError(f"bounds must have low below high on every axis, not {quoted(bounds)}")
    return array


def named[Kind](what: str, value: Any, choices: Mapping[str, Kind], kind: type[Kind]) -> Kind:
    """An object of this kind, or the choice that a string names."""
    if isinstance(value, kind):
        return value
    if isinstance(value, str) and value in choices:
        return choices[value]
    raise ValueError(f"unknown {what} {quoted(value)}; choose from {', '.join(choices)}")
