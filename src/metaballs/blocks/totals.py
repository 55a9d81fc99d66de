"""A block's running totals: where each sum lies in one, and how a join merges rows of two."""

from typing import NamedTuple

from metaballs.arrays import Array
from metaballs.blocks.csg import LARGER, wins
from metaballs.blocks.grid import LAYER, SIDE
from metaballs.blocks.patches import transpose
from metaballs.compute.jit import inline
from metaballs.compute.memory import load, load_to_replace, store
from metaballs.compute.simd import Lanes, bits, floats
from metaballs.formulas.ops import maximum, minimum, where
from metaballs.formulas.ranges import crossfade
from metaballs.formulas.shading import (
    Caster,
    SumOptions,
    borrowed,
    caster_of,
    joined_shadow,
    joined_squares,
    lead_of,
    seam_share,
)

VALUE, SLOPE_X, SLOPE_Y, CARVED, RED, GREEN, BLUE, ALPHA = range(0, 8 * LAYER, LAYER)
SIZE, SIZE_SQUARED, TILT_X, TILT_Y, SHADOW, FLAT_SUMS = range(8 * LAYER, 14 * LAYER, LAYER)
"""Where each sum starts for a 2D block, and the room that they all take.

The slopes are the gradient in world units. The colours and the size are to be divided by the sum
of the positive terms, which is `VALUE` less `CARVED`: most balls are positive, and so spared a sum.
Alpha is summed only where the colours have it. The tilts and the shadow are as in `Pixel`,
and come with the sizes.
"""


@inline
def _is_kept(start: int, colors: Array | None, sizes: Array | None) -> bool:
    """Whether a 2D block with a gradient has the sum that starts here."""
    if start >= SIZE:
        return sizes is not None
    if colors is not None:
        return bool(start < RED + colors.shape[1] * LAYER)
    return start < CARVED or (start == CARVED and sizes is not None)


@inline
def transpose_sums(colors: Array | None, sizes: Array | None, sums: Array) -> None:
    """From rows to patches, or back."""
    for start in range(0, FLAT_SUMS, LAYER):
        if _is_kept(start, colors, sizes):
            transpose(sums[start:])


class Join(NamedTuple):
    action: int
    pixel: float
    """The width of a seam."""


@inline
def contest(action: int, ours: Array, place: int, theirs: Lanes) -> None:
    """Keep the winner of these lanes and those at a place."""
    old = load(ours, place)
    if action == LARGER:
        store(ours, place, maximum(theirs, old))
    else:
        store(ours, place, minimum(theirs, old))


@inline
def borrow_colors(colors: Array | None, lender: Array, ours: Array) -> None:
    if colors is None:
        return
    for at in range(0, LAYER, SIDE):
        terms = load(ours, at) - load(ours, CARVED + at)
        theirs = load(lender, at) - load(lender, CARVED + at)
        for place in range(RED + at, RED + colors.shape[1] * LAYER, LAYER):
            store(ours, place, borrowed(load(ours, place), terms, load(lender, place), theirs))


@inline
def _mix_in(ours: Array, place: int, theirs: Array, at: int, start: int, share: Lanes) -> None:
    store(
        ours, start + place, crossfade(load(ours, start + place), load(theirs, start + at), share)
    )


@inline
def _caster(sums: Array, at: int) -> Caster:
    sizes, squares = load(sums, SIZE + at), load(sums, SIZE_SQUARED + at)
    return caster_of(load(sums, at), load(sums, SHADOW + at), sizes, squares)


@inline
def join_row(
    join: Join,
    with_gradient: bool,
    colors: Array | None,
    sizes: Array | None,
    options: SumOptions,
    ours: Array,
    place: int,
    theirs: Array,
    at: int,
) -> None:
    """Take their row at `at` into ours at `place`. A pixel on a seam has the paint of both."""
    (action, pixel), value, rival = join, load(ours, place), load(theirs, at)
    if not with_gradient:
        contest(action, ours, place, rival)
        return
    x, y = load_to_replace(ours, SLOPE_X + place), load_to_replace(ours, SLOPE_Y + place)
    their_x, their_y = load(theirs, SLOPE_X + at), load(theirs, SLOPE_Y + at)
    if sizes is not None:
        our_part, their_part = _caster(ours, place), _caster(theirs, at)
        store(ours, SHADOW + place, joined_shadow(options, action == LARGER, our_part, their_part))
    won = wins(action, value, rival)
    share = floats(won)
    # The first to come has no seam to look for.
    if (colors is not None or sizes is not None) and options.seam_sharpness and bits(value != 0):
        own, other = (value, x * pixel, y * pixel), (rival, their_x * pixel, their_y * pixel)
        share = seam_share(options, lead_of(action == LARGER, value, rival), own, other)
    contest(action, ours, place, rival)
    store(ours, SLOPE_X + place, where(won, their_x, x))
    store(ours, SLOPE_Y + place, where(won, their_y, y))
    if colors is None and sizes is None:
        return
    positive = crossfade(
        value - load(ours, CARVED + place), rival - load(theirs, CARVED + at), share
    )
    store(ours, CARVED + place, where(won, rival, value) - positive)
    if colors is not None:
        for start in range(RED, ALPHA, LAYER):
            _mix_in(ours, place, theirs, at, start, share)
        if colors.shape[1] == 4:
            _mix_in(ours, place, theirs, at, ALPHA, share)
    if sizes is not None:
        for start in range(SIZE, SHADOW, LAYER):
            _mix_in(ours, place, theirs, at, start, share)
        radii, squares = load(ours, SIZE + place), load(ours, SIZE_SQUARED + place)
        squares = joined_squares(action == LARGER, our_part, their_part, radii, squares)
        store(ours, SIZE_SQUARED + place, squares)
