"""The motions that a name and a seed can stand for. Each starts from the field as it was given."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.checks import Bounds
from metaballs.field.extent import lone_radii
from metaballs.field.field import Field
from metaballs.scene.motion import lava
from metaballs.scene.motion.base import Motion, Seeded, Trajectory
from metaballs.scene.motion.walls import typical_radius, walls_for


def _walls(name: str, walls: Bounds) -> Array:
    """They are checked before there is a field, so their own corners say how many axes."""
    corners = walls if isinstance(walls, list | tuple | np.ndarray) else ()
    dim = max((len(corner) for corner in corners if hasattr(corner, "__len__")), default=2)
    try:
        return checks.box(walls, dim)
    except ValueError as error:
        raise ValueError(str(error).replace("bounds", name, 1)) from None


@dataclass(frozen=True, kw_only=True)
class Bounce(Seeded):
    """Straight lines, with centres that bounce off the walls and pass through each other.

    In a loop each ball makes a whole number of round trips along each axis, and at least one, so
    a short loop is a fast one.

    Args:
        speed: The most along any axis, in units a second. Left out, it is one crossing a second.
        velocities: (N, dim), in place of seeded ones.
        walls: `(low_corner, high_corner)`. Left out, they are the scene's bounds, or else leave
            the balls some room.
    """

    name = "bounce"
    speed: float | None = None
    velocities: Any = None
    walls: Bounds = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle("speed", checks.positive)
        self._settle("velocities", checks.numbers)
        self._settle("walls", _walls)
        if self.speed is not None and self.velocities is not None:
            raise ValueError("give speed or velocities, not both")

    def trajectory(self, field: Field, seconds: float, view: Array) -> Trajectory:
        low, high = walls_for(field, self.walls, view)
        span = high - low
        if self.velocities is None:
            velocities = (2 * self._draws(field, field.dim).T - 1) * (self.speed or span)
        else:
            given = np.array(self.velocities)
            velocities = checks.for_each("velocities", given, len(field), (field.dim,))
        rates = self._closed(velocities / (2 * span), seconds)
        starts = (field.centers - low) / span
        return lambda time: high - span * abs((starts + 2 * rates * time) % 2 - 1)


@dataclass(frozen=True, kw_only=True)
class Orbit(Seeded):
    """Each ball goes round one point, on an ellipse of its own.

    Args:
        about: That point. Left out, it is the mean of the centres.
        period: About how many seconds a turn takes. Left out, it is the scene's length.
        scatter: From 0, where all circle together about z, to 1, where each has its own
            direction, pace, ellipse and, in 3D, plane.
    """

    name = "orbit"
    about: Any = None
    period: float | None = None
    scatter: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle("about", checks.point)
        self._settle("period", checks.positive)
        self._settle("scatter", partial(checks.between, least=0, most=1))

    def trajectory(self, field: Field, seconds: float, view: Array) -> Trajectory:
        about = field.centers.mean(axis=0) if self.about is None else self.about
        about = checks.point("about", about, field.dim)
        pace, backward, squash, *lean = self.scatter * self._draws(field, 6)
        rates = (1 + 0.8 * pace) * np.where(backward > 0.5, -1, 1) / (self.period or seconds)
        turns = 2 * np.pi * self._closed(rates, seconds)[:, None]
        offsets = np.pad(field.centers - about, [(0, 0), (0, 3 - field.dim)])
        axes = np.tile([0.0, 0.0, 1.0], (len(field), 1))
        if field.dim == 3:
            axes += 8 * (np.transpose(lean) - self.scatter / 2)
            axes /= np.linalg.norm(axes, axis=1, keepdims=True)
        across = np.cross(axes, offsets)
        out = np.cross(across, axes)[:, : field.dim]
        across = (across * (1 - 0.75 * squash)[:, None])[:, : field.dim]
        hubs = field.centers - out
        return lambda time: hubs + out * np.cos(turns * time) + across * np.sin(turns * time)


@dataclass(frozen=True, kw_only=True)
class Lava(Seeded):
    """A lava lamp: each ball rests low, rises, lingers and sinks, and sways as it goes.

    Up is -y in 2D, which is up in the picture, and +z in 3D.

    Args:
        period: About how many seconds a ball takes to go up and come back. Small balls are quicker.
        sway: How far balls drift sideways, in radii.
        walls: The lamp, as `(low_corner, high_corner)`. Left out, it is the scene's bounds, or
            else is tall enough for the balls to part.
    """

    name = "lava"
    period: float = 8.0
    sway: float = 1.0
    walls: Bounds = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle("period", checks.positive)
        self._settle("sway", partial(checks.number, least=0))
        self._settle("walls", _walls)

    @property
    def seconds(self) -> float:
        return self.period

    def trajectory(self, field: Field, seconds: float, view: Array) -> Trajectory:
        up = np.array([0.0, -1.0] if field.dim == 2 else [0.0, 0.0, 1.0])
        walls, radius = walls_for(field, self.walls, view, up), typical_radius(field)
        draws = self._draws(field, 11)
        sizes = lone_radii(field)
        quickness = np.clip(sizes / (np.median(sizes) or 1), 1 / 3, 3) ** -0.5
        rates = self._closed((0.8 + 0.4 * draws[0]) * quickness / self.period, seconds)
        heights = lava.rising(
            field.centers @ up, np.sort(walls @ up, axis=0), radius, rates, draws[1:7]
        )
        sways = [
            lava.swaying(field.centers[:, axis], walls[..., axis], self.sway * radius, rates, own)
            for axis, own in zip(range(field.dim - 1), (draws[7:9], draws[9:]), strict=False)
        ]
        return lambda time: np.column_stack([*(s(time) for s in sways), up[-1] * heights(time)])


MOTIONS: dict[str, Motion] = {motion.name: motion for motion in (Bounce(), Orbit(), Lava())}
"""Those that a name alone can stand for."""
