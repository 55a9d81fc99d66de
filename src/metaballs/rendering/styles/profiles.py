"""What shaders need to know of a falloff, so that a style looks alike under all of them."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.field.falloffs import Cone, Falloff, InfiniteSupport
from metaballs.field.field import Field
from metaballs.formulas.curves import Curve, RoundedConeCurve

_TAIL = 0.1
"""Where an inverse falloff's halo ends, as 1/t²."""


class Profile(NamedTuple):
    """A lone ball's value f(t) close to its surface, where t is 1."""

    pace: float
    """`2 / |f'|`: 1 for the default falloff and for 1/t², and 2 for 1/t."""
    bend: float
    """`f'' / (2 f'²)`."""
    gentle: float
    end: float
    """As `nearness` takes them."""
    faintest: float
    """The value below which a halo does not show."""


@lru_cache(maxsize=32)
def profile(falloff: Falloff) -> Profile:
    curve, reach = falloff.fit(np.ones(1))
    step = 1e-3
    inner, middle, outer = curve.value(((1 + step * np.arange(-1, 2)) / reach) ** 2).tolist()
    slope = (inner - outer) / (2 * step * middle)
    bend = (inner - 2 * middle + outer) / (step * step * middle) / (2 * slope * slope)
    gentle = min(max(2 / slope - 1, 0.0), 1.0)
    if isinstance(falloff, InfiniteSupport):
        return Profile(2 / slope, bend, gentle, _TAIL, (1.7 * _TAIL) ** (falloff.power / 2))
    return Profile(2 / slope, max(bend, 0.0), gentle, 0.0, 0.02)


def creaseless_curve(field: Field) -> Curve:
    """The field's own values, with a slope that is smooth, and true at a lone ball's surface."""
    if isinstance(field.falloff, Cone):
        reach = field.falloff.reach
        return RoundedConeCurve(0.5 * reach / (1 - reach**-2))
    return field.curve


def sizes(field: Field) -> Array:
    """About how large each ball shows, as a float32 radius in world units."""
    radii = field.radii
    if isinstance(field.falloff, InfiniteSupport):
        power = field.falloff.power
        crowding = min(len(field), 9) ** (0.4 / power**2)  # Each swells all of the others.
        radii = crowding * radii * abs(field.strengths / field.threshold) ** (1 / power)
    if field.axes is not None:
        squares = np.einsum("nij,nij->jn", field.axes, field.axes, order="C")
        radii = radii * np.sqrt(squares.min(axis=0))
    return frozen(radii.astype(np.float32))
