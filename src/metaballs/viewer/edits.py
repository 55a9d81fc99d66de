"""Changes to a scene's balls as they are at one moment. No other ball jumps.

A motion that starts from the field starts afresh from the changed one. Keyframes and functions
keep their paths: a moved ball takes its path with it, and a new ball keeps still.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.field.extent import lone_radii
from metaballs.field.falloffs import Falloff, FiniteSupport, InfiniteSupport
from metaballs.field.field import Field
from metaballs.formulas.shapes import beyond
from metaballs.scene.motion.base import Seeded
from metaballs.scene.motion.bodies import leaders_of
from metaballs.scene.motion.field_function import FieldFunction
from metaballs.scene.motion.keyframes import Keyframes
from metaballs.scene.motion.kinds import Bounce
from metaballs.scene.recordings import Recording
from metaballs.scene.scene import Scene

NEW = -1
"""In place of the former number of a ball that was added."""


class Moment(NamedTuple):
    scene: Scene
    time: float


def _from_cores(field: Field, point: Array) -> Array:
    """The distance from each ball's core. That of a part lies a radius below its surface."""
    offsets = point - field.centers
    if field.axes is None or field.extents is None:
        return np.linalg.norm(offsets, axis=1)
    offsets = np.linalg.solve(field.axes, offsets[..., None])[..., 0]
    distances = np.linalg.norm(beyond(offsets, field.extents), axis=1)
    for row in np.flatnonzero(field.is_part):
        sdf, unit = field.sdfs[row], field.extents[row].max()  # type: ignore[index]
        signed = unit * sdf(offsets[row, None] / unit)[0].item()
        # A ball that lies on a part is the smaller target, so it comes first.
        distances[row] = max(signed, -0.1 * field.radii[row]) + field.radii[row]
    return distances


def body_at(field: Field, point: Array, slack: float) -> Array | None:
    """A mask of the body that shows at a point, or else of one within `slack` of it."""
    if not len(field):
        return None
    radii = lone_radii(field)
    radii = np.where(radii > 0, radii, field.radii)  # One too weak to show alone.
    distances = _from_cores(field, point) / np.maximum(radii, slack)
    if distances.min() > 1 and field(point) <= field.threshold:
        return None
    leaders = leaders_of(field)
    return leaders == leaders[distances.argmin()]


def with_rows(field: Field, part: str, rows: Array, value: Any) -> Field:
    """With these balls' centres, radii or other part set to a value."""
    values = getattr(field, part).copy()
    values[rows] = value
    return field.replace(**{part: values})


def resized(field: Field, body: Array, factor: float) -> Field:
    """Balls and tubes change their radii. A body with a part in it is scaled as a whole."""
    changed = with_rows(field, "radii", body, factor * field.radii[body])
    if field.extents is None or not field.is_part[body].any():
        return changed
    middle = field.centers[body & field.is_part].mean(axis=0)
    changed = with_rows(changed, "extents", body, factor * field.extents[body])
    return with_rows(changed, "centers", body, middle + factor * (field.centers[body] - middle))


def with_ball(field: Field, point: Array, radius: float, sign: int) -> Field:
    """One more plain ball, like the typical one. The radius is for when there is none."""
    like = np.flatnonzero((field.strengths > 0) & ~field.is_part)
    kind: dict[str, Any] = {"falloff": field.falloff, "threshold": field.threshold}
    if not len(like):
        return field + Field([point], radius, strengths=sign * field.threshold, **kind)
    radius, strength = np.median(field.radii[like]), np.median(field.strengths[like])
    color = None if field.colors is None else field.colors[like[len(field) // 2 % len(like)]]
    return field + Field([point], radius, strengths=sign * strength, colors=color, **kind)


def with_falloff(field: Field, falloff: Falloff) -> Field:
    if isinstance(field.falloff, InfiniteSupport):
        # Here radius and strength trade freely, so either may be absurd under another falloff.
        strengths = np.sign(field.strengths) * field.threshold
        field = field.replace(radii=lone_radii(field), strengths=strengths)
    reach = field.reach if isinstance(falloff, FiniteSupport) else None
    return field.replace(falloff=falloff, reach=reach)


def _carried(values: Any, former: Array) -> Array:
    """Rows (..., N, dim) for the balls that there now are, with zeros for a new one."""
    values = np.asarray(values, float)
    return np.pad(values, [(0, 0)] * (values.ndim - 2) + [(0, 1), (0, 0)])[..., former, :]


@dataclass(frozen=True, eq=False)
class _Shifted:
    """A user's function of time, for a changed set of balls."""

    function: Callable[[float], Any]
    former: Array
    shifts: Array

    def __call__(self, time: float) -> Array:
        return _carried(self.function(time), self.former) + self.shifts


def edited(moment: Moment, field: Field, former: Array) -> Moment:
    """The scene that now shows `field`. `former` has the number that each of its balls had."""
    scene, time = moment
    motion = scene.motion
    if isinstance(motion, Recording):
        raise ValueError("These balls are read from particle files, and cannot be edited.")
    if isinstance(motion, FieldFunction) or (isinstance(motion, Keyframes) and motion.morphs):
        raise ValueError("These balls change over time, and cannot be edited.")
    if isinstance(motion, Bounce) and np.ndim(motion.velocities) == 2:
        velocities = np.broadcast_to(motion.velocities, scene.field.centers.shape)
        motion = replace(motion, velocities=velocities[former] if len(field) else None)
    if isinstance(motion, Seeded):
        # Walls that were left to follow the balls would wander with each change.
        bounds = scene.view if getattr(motion, "walls", ()) is None else scene.bounds
        return Moment(scene.replace(field=field, motion=motion, bounds=bounds), 0.0)
    if motion is None or not len(field):
        return Moment(scene.replace(field=field, motion=None), time)
    shifts = field.centers - _carried(scene.at(time).centers, former)
    if isinstance(motion, Keyframes):
        motion = replace(motion, centers=_carried(motion.centers, former) + shifts)
    elif isinstance(motion, _Shifted):
        shifts += _carried(motion.shifts, former)
        motion = _Shifted(motion.function, np.append(motion.former, NEW)[former], shifts)
    elif callable(motion):
        motion = _Shifted(motion, former, shifts)
    return Moment(scene.replace(field=field, motion=motion), time)
