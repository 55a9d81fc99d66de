"""A block's running totals: where each sum lies in one, and how a join merges rows of two."""

from typing import NamedTuple

from metaballs.arrays import Array
from metaballs.blocks.csg import LARGER
from metaballs.blocks.grid import LAYER, SIDE
from metaballs.blocks.patches import transpose
from metaballs.compute.jit import inline
from metaballs.compute.memory import add, load, load_to_replace, store
from metaballs.compute.simd import Lanes, floats
from metaballs.formulas.ops import maximum, minimum, reciprocal, where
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
    spared,
    steepening,
)
from metaballs.formulas.vectors import Vector

VALUE, SLOPE_X, SLOPE_Y, CARVED, RED, GREEN, BLUE, ALPHA = range(0, 8 * LAYER, LAYER)
SIZE, SIZE_SQUARED, TILT_X, TILT_Y, SHADOW = range(8 * LAYER, 13 * LAYER, LAYER)
CARVED_SHADOW, CARVED_SIZE, FLAT_SUMS = range(13 * LAYER, 16 * LAYER, LAYER)
"""Where each sum starts for a 2D block, and the room that they all take.

The slopes are the gradient in world units. The colours and the size are to be divided by the sum
of the positive terms, which is `VALUE` less `CARVED`: most balls are positive, and so spared a sum.
Alpha is summed only where the colours have it. The tilts and the shadow are as in `Pixel`,
and come with the sizes. The last two are for a shadow that `spares` small balls that carve.
"""
GROUND = CARVED_SIZE
"""Where `spare_shadows` leaves `Pixel.ground`."""


@inline
def _is_kept(start: int, colors: Array | None, sizes: Array | None, options: SumOptions) -> bool:
    """Whether a 2D block with a gradient has the sum that starts here."""
    if start > SHADOW:
        return options.spares > 0
    if start >= SIZE:
        return sizes is not None
    if colors is not None:
        return bool(start < RED + colors.shape[1] * LAYER)
    return start < CARVED or (start == CARVED and sizes is not None)


@inline
def transpose_sums(
    colors: Array | None, sizes: Array | None, options: SumOptions, sums: Array
) -> None:
    """From rows to patches, or back."""
    for start in range(0, FLAT_SUMS, LAYER):
        if _is_kept(start, colors, sizes, options):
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
def mix_in(ours: Array, place: int, theirs: Lanes, share: Lanes) -> None:
    store(ours, place, crossfade(load(ours, place), theirs, share))


@inline
def _caster(sums: Array, at: int) -> Caster:
    sizes, squares = load(sums, SIZE + at), load(sums, SIZE_SQUARED + at)
    return caster_of(load(sums, at), load(sums, SHADOW + at), sizes, squares)


@inline
def spare_shadows(sums: Array) -> None:
    for at in range(0, LAYER, SIDE):
        shadows, sizes = load(sums, CARVED_SHADOW + at), load(sums, CARVED_SIZE + at)
        shadow, ground = spared(_caster(sums, at), load(sums, CARVED + at), shadows, sizes)
        store(sums, SHADOW + at, shadow)
        store(sums, GROUND + at, ground)


@inline
def _size(sums: Array, at: int) -> Lanes:
    positive = load(sums, at) - load(sums, CARVED + at)
    return load(sums, SIZE + at) * reciprocal(maximum(positive, 1e-30))


@inline
def _steepen(sums: Array, at: int, factor: Lanes) -> None:
    rise = (load(sums, at) - 1) * (factor - 1)
    add(sums, at, rise)
    add(sums, CARVED + at, rise)
    store(sums, SLOPE_X + at, load(sums, SLOPE_X + at) * factor)
    store(sums, SLOPE_Y + at, load(sums, SLOPE_Y + at) * factor)
    store(sums, SIZE + at, load(sums, SIZE + at) * reciprocal(factor))


@inline
def take_winners(
    join: Join, options: SumOptions, ours: Array, place: int, theirs: Vector, their_positive: Lanes
) -> Lanes:
    """Join a value and its slopes to a row. Return their share of the paint, which is still to mix.

    A pixel on a seam has the paint of both. `their_positive` is the sum of their positive terms.
    """
    (action, pixel), (rival, their_x, their_y) = join, theirs
    value = load_to_replace(ours, place)
    x, y = load_to_replace(ours, SLOPE_X + place), load_to_replace(ours, SLOPE_Y + place)
    won = (rival - value) * (1.0 if action == LARGER else -1.0) > 0  # It needs no branch.
    best, share = where(won, rival, value), floats(0)
    store(ours, place, best)
    store(ours, SLOPE_X + place, where(won, their_x, x))
    store(ours, SLOPE_Y + place, where(won, their_y, y))
    if options.seam_sharpness:
        lead = lead_of(action == LARGER, value, rival) * (1 / pixel)
        share = seam_share(options, lead, (value, x, y), theirs)
        positive = crossfade(value - load(ours, CARVED + place), their_positive, share)
        store(ours, CARVED + place, best - positive)
    return share


@inline
def join_row(
    join: Join,
    with_gradient: bool,
    colors: Array | None,
    sizes: Array | None,
    options: SumOptions,
    ours: Array,
    theirs: Array,
    place: int,
) -> None:
    """Take a row of their total into ours."""
    larger_wins, rival = join.action == LARGER, load(theirs, place)
    if not with_gradient:
        contest(join.action, ours, place, rival)
        return
    if sizes is not None:
        our_part, their_part = _caster(ours, place), _caster(theirs, place)
        store(ours, SHADOW + place, joined_shadow(options, larger_wins, our_part, their_part))
        if options.steepens and not larger_wins:
            our_size, their_size = _size(ours, place), _size(theirs, place)
            _steepen(ours, place, steepening(our_part.value, our_size, their_size))
            _steepen(theirs, place, steepening(rival, their_size, our_size))
            rival = load(theirs, place)
    sloped = rival, load(theirs, SLOPE_X + place), load(theirs, SLOPE_Y + place)
    share = take_winners(join, options, ours, place, sloped, rival - load(theirs, CARVED + place))
    for start in range(RED, FLAT_SUMS, LAYER):
        if start != SHADOW and _is_kept(start, colors, sizes, options):
            mix_in(ours, start + place, load(theirs, start + place), share)
    if sizes is not None:
        radii, squares = load(ours, SIZE + place), load(ours, SIZE_SQUARED + place)
        squares = joined_squares(options, larger_wins, our_part, their_part, radii, squares)
        store(ours, SIZE_SQUARED + place, squares)
