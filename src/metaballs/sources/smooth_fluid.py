"""A reach and a strength for each particle, so that round balls sum to a smooth surface.

Near the surface of a body of fluid, a wide kernel averages out the disorder of the particles. That
alone would flatten waves, so each ball is weighted by the inverse of its density and is
strengthened where its neighbourhood is lopsided, as on a crest. It acts as an unsharp mask. Spray
is a sum of plain drops, and the deep too gets a narrow kernel, since it needs only to be full.
Sheets and threads lie in between, and are corrected by the field that they find at their centres.
A wide ball's thin sheet is barely above the threshold, and would tear at the least error, so there
that is done three times.

Every blend is a smoothstep of a continuous measure, so the surface cannot flicker. Lengths are in
spacings, which are two particle radii, and strengths are in thresholds.
"""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.compute.threads import parallel_for
from metaballs.field.falloffs import Smooth
from metaballs.field.field import Field
from metaballs.formulas.curves import CubeCurve
from metaballs.formulas.ranges import ease, mix
from metaballs.sources.neighborhoods import (
    BLUR,
    CENTRAL,
    CLOSE,
    FIRST,
    MEASURED,
    OFFSET,
    PACKING,
    THIRD,
    Settings,
    inward,
    survey,
)


class Fit(NamedTuple):
    """Constants that were fitted by least squares, to pools, waves, sheets and spray.

    A pair is where a blend starts and ends. The tests hold the result to its targets.
    """

    wide: float
    """The reach at the surface of a body."""
    gains: tuple[float, float, float, float, float]
    """The log of the field there: a constant, then by spread, bulge, offset and its square."""
    body: tuple[float, float]
    """From spray to a body, by fullness."""
    bridging: float
    """The share of the rest of the way that a sheet goes too, so that it bridges its own gaps."""
    between: float
    """A gain halfway from one to the other."""
    thin: tuple[float, float]
    """From no correction to all of it, by fullness."""
    centered: tuple[float, float]
    """Likewise by offset: a particle at the edge of a body may well lie outside it."""
    thicknesses: tuple[float, float]
    """A thinner sheet would slip between a grid's samples. The particles of a thicker one that are
    corrected lie near its sides, not in its middle."""
    compact: float
    """How much more the field is in a blob or a jet than in a sheet, as it curves on more sides."""
    deep: tuple[float, float]
    """From the surface to the deep, by offset."""
    even: tuple[float, float]
    """From a cloud of spray to a thin body, by its density over that close to its particles."""


FITS = {
    3: Fit(
        wide=4.22,
        gains=(0.164, -0.335, 1.837, -0.033, 5.9),
        body=(0.084, 0.663),
        bridging=0.49,
        between=-0.41,
        thin=(0.79, 0.37),
        centered=(0.415, 0.187),
        thicknesses=(0.87, 1.4),
        compact=3.2,
        deep=(0.07, 0.003),
        even=(0.56, 0.61),
    ),
    2: Fit(
        wide=4.59,
        gains=(0.19, -1.045, 0.949, -0.206, 4.38),
        body=(0.214, 0.736),
        bridging=0,
        between=0.64,
        thin=(1.01, 0.255),
        centered=(0.617, 0.309),
        thicknesses=(1.06, 1.5),
        compact=0,
        deep=(0.036, 0.02),
        even=(0.61, 0.66),
    ),
}

_SURVEY = 4.6
"""How far a particle looks."""
_NARROW, _DEEP = 1.5, 2.6
"""The reach in a small cluster, and in the deep."""
_LONE, _DROP = 0.87, 1.04
"""A lone drop's reach and volume. Both make up for the corners that marching cubes cuts off it."""
_DEEP_VALUE = 4.0
"""The field in the deep. Randomly placed particles leave no hole in it."""
_CORNER, _LOPSIDED = 0.9, (0.28, 0.34)
"""The gain that a corner gives up, and the offsets over which it starts to."""
_SHEET, _WITHIN = (0.5, 0.3), (0.39, 0.33)
"""From one correction to three, by fullness and by offset. Both lie within those of the first."""
_RAISING = 1, 1.4, 2.5
"""How each correction over-relaxes what is too faint, since a dip is narrower than the balls."""
_PACKED = 3.3
"""How far packing is measured. Any farther, and a sheet beside a body would seem to be spray."""
_LOOSE, _CLUMPED, _VETO = 0.44, 0.25, -0.4
"""The packing under which a particle votes for spray, how much its close neighbours raise that, and
the strongest vote against."""
_SPARSE, _ELIGIBLE, _MAJORITY = (0.68, 0.54), (1.0, 0.75), (0, 0.5)
"""Towards spray: by density, by a particle's own packing, and by the votes round it."""
_INNER, _THICK = (0.2, 0.05), (0.55, 0.7)
"""Towards the thick of a fluid: by offset, and by spread."""
_DOUBT = 0.05
"""In particles at rest: a few in a thin spray say nothing of the fluid's density."""
_SPRAY = 1.1
"""The reach in spray, at which drops gain as much by blending as they lose by overlapping."""
_VOID = 0.7
"""The gain that closes a void."""
_FILLED = 5
"""The particles in a cube of the survey, of about 12, from which on it holds no visible void."""
_FILLER_REACH, _FILLER_PEAK = 3.6, 5.0
"""Of the one ball that stands for a buried cube. It stops short of the surface, and leaves no hole
where a lattice puts eight of them 3.4 apart."""
_CURVE = CubeCurve()
_GRAIN = 16_384


def _step(value: Array, ends: tuple[float, float]) -> Array:
    return ease(((value - ends[0]) / (ends[1] - ends[0])).clip(0, 1))


def _full(dim: int, power: int, reach: float) -> float:
    """The sum of (1 - q) ** power over a full neighbourhood."""
    return (
        (math.pi * reach**2) ** (dim / 2) * math.gamma(power + 1) / math.gamma(power + 1 + dim / 2)
    )


def _drop(dim: int) -> float:
    """A lone drop's radius, squared."""
    return float((_DROP * math.gamma(1 + dim / 2)) ** (2 / dim) / math.pi)


def _peak(dim: int, reach: Array) -> Array:
    """The value at the centre of a lone ball that holds one particle's volume."""
    return 1 / _CURVE.value(np.float32(_drop(dim)) / reach**2)


def _thickening(dim: int, fullness: Array) -> Array:
    """How much more the log of the field is in a sheet that holds its particles' volume, than in a
    drop, times the reach squared. Across either, it falls as a power of 1 - (height / reach)²."""
    thickness = fullness * (_full(dim, 3, _SURVEY) / _full(dim - 1, 3, _SURVEY))
    return (dim + 5) / 8 * thickness.clip(*FITS[dim].thicknesses) ** 2 - 3 * _drop(dim)


def _in_sheet(offset: Array, spread: Array, fullness: Array) -> Array:
    """From 0 to 1. Unlike a thread's, its particles have neighbours on all sides."""
    return _step(fullness, (0.04, 0.145)) * _step(offset, (0.5, 0.25)) * _step(spread, (0.24, 0.72))


def _at_corner(offset: Array, spread: Array, fullness: Array, close: Array) -> Array:
    """From 0 to 1. Unlike spray, a corner's particles have close neighbours."""
    shaped = _step(abs(spread - 0.75), (0.15, 0.04)) * _step(abs(fullness - 0.25), (0.2, 0))
    return shaped * _step(offset, _LOPSIDED) * _step(close, (1.3, 1.6))


def _spread(sums: Array, dim: int) -> Array:
    """1 in the deep, at any density, and 0 for a point."""
    deep = _full(dim, 1, _SURVEY) / _full(dim, 3, _SURVEY)
    return (sums[FIRST] / sums[THIRD] - 1) / (deep - 1)


def _densities(sums: Array, dim: int) -> tuple[Array, Array]:
    """Two measures that are about 1 in a body, right up to its surface. The second is packing,
    which is that in a sheet or a thread too, but is known only where the first is sparse."""
    room = math.sqrt((1 / (dim + 6) + BLUR) ** dim * BLUR ** (3 - dim))
    rough = inward(sums[THIRD], sums[OFFSET]) / _full(dim, 3, _SURVEY)
    return rough, sums[PACKING] * (room / _full(dim, 2, _PACKED))


def _known(rough: Array) -> Array:
    """From 0 where packing is not measured, to 1 soon after."""
    return _step(_step(rough, _SPARSE), (0, 0.5))


def _rest_density(sums: Array, dim: int) -> float:
    """That of the thick of the fluid, up to 1. It is less where the radius given is too small.

    A cloud of spray is thin too, but its drops lie at random, while a solver keeps a body's
    particles apart. So the thinner that a body is, the more even it must be.
    """
    sums = sums.compress(sums[OFFSET] < _INNER[0], axis=1)
    spread, (rough, packing) = _spread(sums, dim), _densities(sums, dim)
    density = sums[THIRD] / (_full(dim, 3, _SURVEY) * np.maximum(spread, _THICK[1]))
    weights = _step(sums[OFFSET], _INNER) * _step(spread, _THICK) * density * density * density
    close = (weights * sums[CLOSE]).sum() + _DOUBT
    evenness = (weights * density).sum() * _full(dim, 3, _NARROW) / close
    if not (belief := _step(evenness, FITS[dim].even)):
        return 1
    rest = np.average(np.maximum(density, packing * _known(rough)), weights=weights)
    return float(mix(1, min(rest, 1), belief))


def _in_spray(centers: Array, radii: Array, sums: Array, rest: float) -> Array:
    """From 0 to 1. Dense spray has as many neighbours as a sheet has, but they lie in no plane.

    It is packed more loosely than at rest. So is a stretched film, but that is even, and spray has
    clumps. Both measures are noisy, and packing dips where a sheet joins a body, so the neighbours
    vote. Those of a body abstain, or spray would stick to it.
    """
    spray, (rough, packing) = np.zeros(len(centers), np.float32), _densities(sums, centers.shape[1])
    rows = np.flatnonzero((rough < rest * _SPARSE[0]) & (radii > 0))
    packing, clumping = packing[rows] / rest, (sums[CLOSE, rows] - 1) / rest
    votes = np.maximum(_LOOSE + _CLUMPED * clumping - packing, _VETO)
    if not (votes > 0).any():
        return spray
    sparse, points = _step(rough[rows] / rest, _SPARSE), frozen(centers.take(rows, axis=0))
    reach, strengths = _in_radii(np.full(len(rows), _SURVEY), sparse * votes)
    tally = Field(points, radii[rows], strengths=strengths, reach=reach)
    eligible = _known(rough[rows] / rest) * _step(packing, _ELIGIBLE)
    some = np.flatnonzero(eligible)
    spray[rows[some]] = eligible[some] * _step(tally(points[some]), _MAJORITY)
    return spray


def _choose(sums: Array, spray: Array, rest: float, dim: int) -> tuple[Array, ...]:
    """Each ball's reach and peak, the value wanted at its centre, and how much that matters in the
    first correction and in the later ones."""
    fit, (_, second, third, offset, close, _) = FITS[dim], sums
    full, spread = _full(dim, 3, _SURVEY), _spread(sums, dim)
    bulge = second / third * (full / _full(dim, 2, _SURVEY)) - 1  # 0 in the deep, at any density.
    # However many particles crowd into a sheet or a point, it is no fuller than its shape allows.
    fullness = np.minimum(third / (rest * full), 1.25 * spread)
    # One that has left the surface is spray, however much fluid lies below it.
    fullness *= 1 - _step(close, (1.04, 1)) * _step(offset, (0.35, 0.45))
    fullness *= 1 - spray

    alone = _step(close, (1.25, 1)) * _step(fullness, (0.15, 0.06))
    body, narrow = 1 - _step(fullness, fit.body[::-1]) ** 2, mix(_NARROW, _LONE, alone)
    narrow, alone = mix(narrow, _SPRAY, spray * (1 - alone)), mix(alone, 1, spray)
    sheet = _in_sheet(offset, spread, fullness)
    body = mix(body, 1, fit.bridging * sheet)
    reach = mix(narrow, fit.wide, body)
    constant, by_spread, by_bulge, by_offset, by_square = fit.gains
    gain = constant + by_spread * (spread - 1) + by_bulge * bulge
    gain += (by_offset + by_square * offset) * offset
    # A corner is as lopsided as a crest, but has no lost height to make up, and would get a knob.
    rows = np.flatnonzero(offset > _LOPSIDED[0])
    gain[rows] -= _CORNER * _at_corner(offset[rows], spread[rows], fullness[rows], close[rows])
    # With more neighbours far than near, and on all sides, it borders on a chance void.
    gain += _VOID * _step(spread, (0.95, 1.1)) * _step(offset, (0.17, 0.09))
    density = mix(
        mix(close, 1, alone) / _peak(dim, narrow), third * (fit.wide / _SURVEY) ** dim, body
    )
    peak = np.exp(body * (gain + fit.between * (1 - body))) / density

    thickening = np.maximum(body, sheet) * _thickening(dim, fullness)
    thickening += body * fit.compact * _step(spread, (0.5, 0.29))
    wanted = _peak(dim, reach) * np.exp(thickening / (reach * reach))
    matters = _step(fullness, fit.thin) * _step(offset, fit.centered) * (1 - spray)
    again = _step(fullness, _SHEET) * _step(offset, _WITHIN) * (1 - alone)

    deep = _step(offset, fit.deep) * _step(spread, (0.74, 0.87)) * _step(fullness, (0.6, 0.8))
    # A particle's own term makes it seem more crowded than the space round it.
    usual = max(_full(dim, 3, _NARROW), 1) / _full(dim, 3, _DEEP)
    peak *= (_DEEP_VALUE * usual / (close * peak)) ** deep
    return mix(reach, _DEEP, deep), peak, wanted, matters, again


def _in_radii(reach: Array | float, peak: Array | float) -> tuple[Array, Array]:
    """A field's `reach` and `strengths`."""
    return np.multiply(2, reach), peak * _CURVE.value(0.25 / (reach * reach))


def _measured_balls(centers: Array, radii: Array, sums: Array) -> tuple[Array, Array]:
    reach, strengths, wanted, matters, again = np.empty((5, len(centers)))
    rest = _rest_density(sums, dim := centers.shape[1])
    spray = _in_spray(centers, radii, sums, rest)

    def work(start: int, stop: int) -> None:
        some = slice(start, stop)
        chosen = _choose(sums[:, some], spray[some], rest, dim)
        *ball, wanted[some], matters[some], again[some] = chosen
        reach[some], strengths[some] = _in_radii(*ball)

    parallel_for(work, len(centers), _GRAIN)
    found, change = np.zeros(len(centers)), Field(centers, radii, strengths=strengths, reach=reach)
    thin = np.flatnonzero(radii)
    for shares, raising in zip((matters, again, again), _RAISING, strict=True):
        if not len(thin := thin[shares[thin] > 0]):
            break
        found[thin] += change(points := frozen(centers.take(thin, axis=0)))
        lack = wanted[thin] / found[thin]
        gains = strengths[thin] * (lack ** (shares[thin] * np.where(lack > 1, raising, 1)) - 1)
        strengths[thin] += gains
        change = Field(points, radii[thin], strengths=gains, reach=reach[thin])
    return reach, strengths


def smooth_balls(centers: Array, radii: Array) -> tuple[Array, Array]:
    """The `reach` and `strengths` of a field with the default falloff and threshold."""
    plain = Field(centers, radii, falloff=Smooth(2 * _SURVEY))
    sparse = _SPARSE[0] * _full(plain.dim, 3, _SURVEY)
    settings = Settings(_NARROW / _SURVEY, _PACKED / _SURVEY, sparse, _FILLED)
    roles, sums = survey(plain.balls, settings)
    rows = np.flatnonzero(roles == MEASURED)
    reach, strength = _in_radii(_FILLER_REACH, _FILLER_PEAK)
    reach, strengths = np.full(len(roles), reach), (roles == CENTRAL) * strength
    reach[rows], strengths[rows] = _measured_balls(
        frozen(centers.take(rows, axis=0)), plain.radii[rows], sums.take(rows, axis=1)
    )
    return frozen(reach), frozen(strengths)
