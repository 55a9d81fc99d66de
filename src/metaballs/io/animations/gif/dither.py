"""Error-diffusion dithering that is chosen to compress under LZW.

Many strings of entries would pass for a run of pixels. This takes the longest that LZW already has
a code for, and in which each pixel is within a tolerance of its aim. What a pixel misses by is
added to the aims of the next and of the one below, so errors cancel and leave no bands. The index
`CLEAR` keeps what the frame before left, which is often near enough. Colours are sRGB in 0..255.
"""

from typing import Any, NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.io.animations.gif.lzw import FIRST, LIMIT, RESET, room_for_codes
from metaballs.io.animations.gif.quantizing import CLEAR, nearest, squared

FREE = -1
"""In place of the entry that a pixel is pinned to."""

_ALONG, _DOWN = np.float32(0.25), np.float32(0.5)
"""The shares of an error that are carried. All of it would bring in distant colours."""
_MOST_CARRIED = np.float32(20)
"""Or the error of a colour that no entry is near would pile up, and stain its neighbours."""
_SPARSE = 4
"""Where entries are far apart no string would do. So the least squared error that a pixel could
have, times this, widens its tolerance."""
_NO_CODE = LIMIT
_ZERO = np.float32(0)

type Rgb = tuple[Any, Any, Any]


class Palette(NamedTuple):
    colors: Array
    """(256, 3) float32. `CLEAR` is infinite: where nothing is shown, there is nothing to keep."""
    cells: Array
    """The entry that is nearest to each cube of 4 levels a side."""

    @classmethod
    def of(cls, entries: Array) -> Palette:
        colors = entries.T.astype(np.float32, order="C")
        colors[CLEAR] = np.inf
        middles = 4 * np.indices((64, 64, 64), np.int32).reshape(3, -1) + 2
        return cls(colors, nearest(entries, middles).reshape(64, 64, 64))


class _Band(NamedTuple):
    """Rows of pixels, end to end, and the `Palette` to draw them in."""

    aims: Array
    """(N + width, 4): each one's colour plus the error from above, and its squared tolerance."""
    pins: Array
    shown: Array
    """The entry that each one shows, which is the frame before's until it is settled."""
    width: int
    colors: Array
    cells: Array


class _Strings(NamedTuple):
    """LZW's dictionary as a tree, by code, with room to search it."""

    errors: Array
    """(LIMIT, 4): of the last pixel of a string that will do, and the sum of the squares of all."""
    last: Array
    length: Array
    parent: Array
    child: Array
    sibling: Array
    pending: Array
    """A stack of the strings that will do, and whose children are yet to be tried."""


@inline
def _rgb(rows: Array, row: Any) -> Rgb:
    return rows[np.uint64(row), 0], rows[np.uint64(row), 1], rows[np.uint64(row), 2]


@inline
def _plus(color: Rgb, share: np.float32, more: Rgb) -> Rgb:
    return color[0] + share * more[0], color[1] + share * more[1], color[2] + share * more[2]


@inline
def _clipped(color: Rgb, low: Any, high: Any) -> Rgb:
    red, green, blue = color
    return min(max(red, low), high), min(max(green, low), high), min(max(blue, low), high)


@inline
def _error(band: _Band, aim: Rgb, entry: int) -> Rgb:
    return _plus(aim, np.float32(-1), _rgb(band.colors, entry))


@inline
def _nearest(band: _Band, color: Rgb) -> int:
    return band.cells[color[0] >> 2, color[1] >> 2, color[2] >> 2]


@inline
def _entry(band: _Band, at: int, index: int) -> int:
    return band.shown[np.uint64(at)] if index == CLEAR else index


@inline
def _propose(strings: _Strings, count: int, code: int, error: Rgb, cost: np.float32) -> int:
    for channel, level in enumerate((*error, cost + squared(*error))):
        strings.errors[np.uint64(code), channel] = level
    strings.pending[np.uint64(count)] = code
    return count + 1


@inline
def _begin(strings: _Strings, band: _Band, at: int, carried: Rgb) -> int:
    """Propose the best entry for this pixel, and `CLEAR` if that will do. Returns the count."""
    entry, kept = band.pins[at], band.shown[at]
    error = missed = _ZERO, _ZERO, _ZERO
    keeps = entry == kept
    if entry == FREE:
        aim = _plus(_rgb(band.aims, at), _ALONG, carried)
        red, green, blue = _clipped(aim, 0, 255)
        entry = _nearest(band, (int(red + 0.5), int(green + 0.5), int(blue + 0.5)))
        error = _clipped(_error(band, aim, entry), -_MOST_CARRIED, _MOST_CARRIED)
        missed = error if entry == kept else _error(band, aim, kept)
        keeps = entry == kept or squared(*missed) <= band.aims[at, 3]
    count = _propose(strings, 0, entry, error, _ZERO)
    return _propose(strings, count, CLEAR, missed, _ZERO) if keeps and entry != CLEAR else count


@inline
def _longest(strings: _Strings, count: int, band: _Band, start: int) -> int:
    """Of the strings that will do and begin with a pending one. The least error breaks a tie."""
    best, longest, least = 0, 0, _ZERO
    while count:
        count -= 1
        code = strings.pending[np.uint64(count)]
        length, cost = strings.length[code], strings.errors[code, 3]
        if length > longest or (length == longest and cost < least):
            best, longest, least = code, length, cost
        at = start + length
        if at == len(band.pins):
            continue
        pin, longer = band.pins[np.uint64(at)], strings.child[code]
        aim = _plus(_rgb(band.aims, at), _ALONG, _rgb(strings.errors, code))
        while longer != _NO_CODE:
            entry = _entry(band, at, strings.last[longer])
            if pin == FREE:
                error = _error(band, aim, entry)
                if squared(*error) <= band.aims[np.uint64(at), 3]:
                    count = _propose(strings, count, longer, error, cost)
            elif pin == entry:
                count = _propose(strings, count, longer, (_ZERO, _ZERO, _ZERO), cost)
            longer = strings.sibling[longer]
    return best


@inline
def _settle(strings: _Strings, code: int, band: _Band, start: int) -> int:
    """Show a string that was proposed, and carry its errors down. Returns its first index."""
    link = np.uint16(code)
    for at in range(start + strings.length[code] - 1, start - 1, -1):
        index = strings.last[link]
        band.shown[np.uint64(at)] = _entry(band, at, index)
        for channel in range(3):
            band.aims[np.uint64(at + band.width), channel] += _DOWN * strings.errors[link, channel]
        link = strings.parent[link]
    return index


@kernel
def _match(band: _Band, strings: _Strings, codes: Array) -> int:
    at = count = code = first = 0
    fresh, carried = LIMIT, (_ZERO, _ZERO, _ZERO)
    while at < len(band.pins):
        if fresh == LIMIT:
            # The first code defines nothing, so what is noted for it goes in a spare place.
            codes[count], count, fresh = RESET, count + 1, FIRST - 1
            for index in range(RESET):
                strings.last[index], strings.length[index] = index, 1
                strings.child[index] = _NO_CODE
        else:
            # It will end as the next string begins. If it is that string, it ends as it began.
            strings.last[fresh], strings.length[fresh] = first, strings.length[code] + 1
            strings.parent[fresh], strings.child[fresh] = code, _NO_CODE
            strings.sibling[fresh], strings.child[code] = strings.child[code], fresh
        code = _longest(strings, _begin(strings, band, at, carried), band, at)
        strings.last[fresh] = first = _settle(strings, code, band, at)
        codes[count], carried = code, _rgb(strings.errors, code)
        at, count, fresh = at + strings.length[code], count + 1, fresh + 1
    return count


@kernel
def _take_aim(words: Array, band: _Band, tolerance: float) -> None:
    for at in range(len(words)):
        if band.pins[at] == FREE:
            color = words[at] & 255, words[at] >> 8 & 255, words[at] >> 16 & 255
            least = squared(*_error(band, color, _nearest(band, color)))
            band.aims[at, 0], band.aims[at, 1], band.aims[at, 2] = color
            band.aims[at, 3] = tolerance + _SPARSE * least


def dithered(words: Array, pins: Array, shown: Array, palette: Palette, tolerance: float) -> Array:
    """LZW codes for contiguous rows of pixels, to be drawn over the indices `shown`.

    `shown` is brought up to date. `tolerance` is in levels of grey.
    """
    aims = np.zeros((words.size + words.shape[1], 4), np.float32)
    band = _Band(aims, pins.ravel(), shown.ravel(), words.shape[1], *palette)
    _take_aim(words.ravel(), band, float(squared(tolerance, tolerance, tolerance)))
    strings = _Strings(np.empty((LIMIT, 4), np.float32), *np.empty((6, LIMIT), np.uint16))
    codes = room_for_codes(words.size)
    return codes[: _match(band, strings, codes)]
