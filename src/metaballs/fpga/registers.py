"""The five registers of each ball, and writes to them.

Users give pixels, and pixels a frame. A register holds eighths of those.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks
from metaballs.arrays import Array, frozen
from metaballs.fpga.arithmetic import PIXEL, RADIUS_BITS, WORD_BITS

_WORD = range(-(1 << WORD_BITS - 1), 1 << WORD_BITS - 1)
REGISTERS = {"x": _WORD, "y": _WORD, "vx": _WORD, "vy": _WORD, "radius": range(1 << RADIUS_BITS)}
"""What each can hold, in the order of their addresses."""
REGISTER_BITS = 3
"""The low bits of an address pick the register, and the rest the ball."""

PACKET_BYTES = 5
BAUD = 115_200


def _words(register: str, pixels: ArrayLike) -> Array:
    lengths, held = checks.numbers(register, pixels), REGISTERS[register]
    least, most = held[0] / PIXEL, held[-1] / PIXEL
    if (beyond := lengths[(lengths < least) | (lengths > most)]).size:
        raise ValueError(f"{register} must be from {least:g} to {most} pixels, not {beyond[0]:g}")
    return np.rint(lengths * PIXEL).astype(np.int64)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Balls:
    """What the registers hold at power-on, rounded to an eighth of a pixel.

    Args:
        centers: (N, 2), in pixels from the top left corner. Pixel (0, 0) is centred at (0.5, 0.5).
        radii: One for each, or one for all. A radius of 0 hides a ball.
        velocities: In pixels a frame.
    """

    words: Array
    """(N, 5): each ball's registers."""

    def __init__(self, centers: ArrayLike, radii: ArrayLike, velocities: ArrayLike = (0, 0)):
        centers = checks.points("centers", centers, 2)
        count = checks.whole("the count of balls", len(centers), 1)
        radii = checks.for_each("radii", checks.numbers("radii", radii), count)
        velocities = checks.numbers("velocities", velocities)
        velocities = checks.for_each("velocities", velocities, count, (2,))
        columns = map(_words, REGISTERS, [*centers.T, *velocities.T, radii], strict=True)
        object.__setattr__(self, "words", frozen(np.column_stack(list(columns))))

    def __len__(self) -> int:
        return len(self.words)

    def __repr__(self) -> str:
        return f"<Balls: {len(self)}>"

    @property
    def centers(self) -> Array:
        return self.words[:, :2] / PIXEL

    @property
    def velocities(self) -> Array:
        return self.words[:, 2:4] / PIXEL

    @property
    def radii(self) -> Array:
        return self.words[:, 4] / PIXEL


def scattered(count: int, size: tuple[int, int], seed: int) -> Balls:
    """Balls that meet and part, whatever their count and the screen's size."""
    random = np.random.default_rng(seed)
    # Far balls add up, as the logarithm of their count, and would flood the screen.
    radius = np.sqrt(size[0] * size[1] / (count + 2) / (9 + 4.2 * np.log(count)))
    turns = (random.integers(4, size=count) + random.uniform(0.2, 0.8, count)) * np.pi / 2
    speeds = random.uniform(0.002, 0.005, (count, 1)) * np.hypot(*size) / count**0.15
    velocities = speeds * np.column_stack([np.cos(turns), np.sin(turns)])
    return Balls(
        random.uniform(0.08, 0.92, (count, 2)) * size,
        np.minimum(radius * random.uniform(0.6, 1.2, count), REGISTERS["radius"][-1] / PIXEL),
        np.copysign(np.maximum(np.abs(velocities), 1 / PIXEL), velocities),
    )


class Write(NamedTuple):
    """One transfer on the register port."""

    address: int
    data: int


def set_ball(ball: int, **pixels: float) -> list[Write]:
    """The writes that set any of a ball's `x`, `y`, `vx`, `vy` and `radius`."""
    first, names = checks.whole("ball", ball, 0) << REGISTER_BITS, list(REGISTERS)
    if unknown := pixels.keys() - names:
        raise ValueError(f"unknown register {min(unknown)!r}; choose from {', '.join(names)}")
    return [
        Write(first + names.index(name), int(_words(name, value)) % (1 << WORD_BITS))
        for name, value in pixels.items()
    ]


def packets(writes: Iterable[Write]) -> bytes:
    """What to send to a board's serial port: 7 bits to a byte, and the last byte marked."""
    return bytes(
        (address << WORD_BITS | data) >> 7 * place & 0x7F | (place == 0) << 7
        for address, data in writes
        for place in reversed(range(PACKET_BYTES))
    )
