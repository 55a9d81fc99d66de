"""The two parts of a lava lamp's motion: up and down, and from side to side.

Each is periodic, starts from where the ball is, and keeps within its walls. `rates` are trips a
second, and `draws` are seeded numbers in 0..1, with a column for each ball.
"""

from collections.abc import Callable

import numpy as np

from metaballs.arrays import Array

_NEAR_THE_BOTTOM = 0.12
"""As a share of the climb."""


def rising(
    start: Array, walls: Array, radius: float, rates: Array, draws: Array
) -> Callable[[float], Array]:
    """Heights (N,). A trip is a rest, a rise, a short stay and a fall."""
    vigor, place, patience, stay, split, waited = draws
    floor, ceiling = walls
    # Some turn back part of the way, or the middle of the lamp would often be empty.
    climb = (ceiling - floor) * np.minimum(0.5 + 0.8 * vigor, 1)
    # A ball with little time goes less far, rather than hurry.
    climb = np.minimum(climb, (1.3 + 0.7 * vigor) * radius / rates)
    bottom = np.clip(start - place * climb, floor, ceiling - climb)
    top = bottom + climb
    # One that starts near the bottom rests right there, for a time of its own, so that a row of
    # balls does not set off as one.
    resting = start - bottom < _NEAR_THE_BOTTOM * climb
    bottom = np.where(resting, start, bottom)
    climb = top - bottom

    rest = np.where(resting, 0.25 + 0.2 * patience, 0.02 + 0.08 * patience)
    moving = 1 - rest - 0.05 * stay
    rise = moving * (0.4 + 0.2 * split)
    fall = moving - rise
    gone = np.arccos(np.clip(1 - 2 * (start - bottom) / climb, -1, 1)) / np.pi
    falling = np.arange(len(start)) % 2 == 1  # Not by lot, which could send them all one way.
    phases = np.select([resting, falling], [waited * rest, 1 - gone * fall], rest + gone * rise)

    def heights(time: float) -> Array:
        phase = (phases + rates * time) % 1
        along = np.clip(np.minimum((phase - rest) / rise, (1 - phase) / fall), 0, 1)
        return bottom + climb * (1 - np.cos(np.pi * along)) / 2

    return heights


def swaying(
    start: Array, walls: Array, most: float, rates: Array, draws: Array
) -> Callable[[float], Array]:
    """Places (N,) along one level axis, which swing to and fro once in a trip."""
    angles, (low, high) = 2 * np.pi * draws[0], walls
    swings = np.minimum(most * (0.5 + 0.5 * draws[1]), (high - low) / 2)
    middles = np.clip(start - swings * np.sin(angles), low + swings, high - swings)
    sines = np.divide(start - middles, swings, out=np.zeros_like(start), where=swings > 0)
    leads = np.arcsin(np.clip(sines, -1, 1))
    leads = np.where(np.cos(angles) < 0, np.pi - leads, leads)
    return lambda time: middles + swings * np.sin(leads + 2 * np.pi * rates * time)
