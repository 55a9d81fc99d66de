"""Generated stand-ins for users' files, so that every benchmark runs in a bare clone."""

import numpy as np

RADIUS = 0.025
"""Of a fluid's particles."""


def pool(count: int) -> np.ndarray:
    """A jittered slab four times as wide as it is deep, with one particle in 200 as spray."""
    random, depth = np.random.default_rng(0), round((count / 16) ** (1 / 3))
    shape = np.array([4 * depth, 4 * depth, depth])
    positions = random.normal(0, 0.15, (count, 3))
    for axis, places in enumerate(np.unravel_index(np.arange(count) % shape.prod(), shape)):
        positions[:, axis] += places
    spray = count // 200
    positions[-spray:] = random.uniform((0, 0, depth), shape * (1, 1, 3), (spray, 3))
    positions *= 2 * RADIUS
    return positions


def splash(count: int) -> np.ndarray:
    """A thin, wavy sheet that rises into a crown, with one particle in 20 as spray."""
    random, side = np.random.default_rng(1), round((count / 3) ** 0.5)
    x, y, z = np.unravel_index(np.arange(count) % (3 * side**2), (side, side, 3))
    out = np.hypot(x - side / 2, y - side / 2) / side
    height = side / 8 * np.exp(-(((out - 0.25) / 0.12) ** 2)) + np.sin(x / 3) * np.cos(y / 4)
    positions = np.column_stack([x, y, z + height]) + random.normal(0, 0.15, (count, 3))
    spray = count // 20
    positions[-spray:] = random.uniform((0, 0, 3), (side, side, side / 2), (spray, 3))
    return positions * 2 * RADIUS


def scan(count: int, noise: float = 0.002) -> np.ndarray:
    """Points on a lumpy closed surface, about evenly spaced, with a little noise."""
    z, turn = np.linspace(-1, 1, count), np.arange(count) * np.pi * (3 - 5**0.5)
    points = np.column_stack([np.cos(turn), np.sin(turn), z / np.sqrt(1.0001 - z * z)])
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    lumps = 1 + 0.08 * np.sin(5 * points + [0, 1, 2]).sum(axis=1, keepdims=True)
    return points * lumps + np.random.default_rng(2).normal(0, noise, points.shape)


def dam_break(count: int) -> np.ndarray:
    """A surge along a tank, which runs up the far wall, curls back over, and throws spray."""
    random, length = np.random.default_rng(3), round((count / 0.0651) ** (1 / 3))
    points = np.indices((length, length // 2, length // 2)).reshape(3, -1).T + 0.5
    x, y, z = points.T / length
    swell = 0.012 * np.sin(31 * x + 4 * np.sin(13 * y)) + 0.008 * np.sin(37 * y + 17 * x)
    level = 0.07 + 0.14 * np.exp(-((x / 0.3) ** 2)) + 0.2 * np.exp((x - 1) / 0.07) + swell
    rim, turn = np.hypot(x - 0.87, z - 0.25), np.arctan2(z - 0.25, x - 0.87)
    reach = 2.1 + 0.3 * np.sin(40 * y) + 0.2 * np.sin(95 * y)
    curl = (abs(rim - 0.11 - swell / 2) < 0.022 - 0.005 * turn) & (turn > -0.6) & (turn < reach)
    body = points[(z < level) | curl]
    spray = random.normal((0.76, 0.25, 0.29), (0.07, 0.11, 0.05), (count // 600, 3))
    spray = spray.clip(0.01, (0.99, 0.49, 0.49)) * length
    return np.vstack([body + random.normal(0, 0.12, body.shape), spray]) * 2 * RADIUS
