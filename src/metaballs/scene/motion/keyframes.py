"""A motion through centres that are given at certain times, in seconds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.field.field import Field
from metaballs.scene.motion.base import Motion, Trajectory

EASINGS = ("smooth", "linear", "spline")


@dataclass(frozen=True, eq=False)
class Keyframes(Motion):
    """Through centres that are given at certain times.

    Args:
        centers: (K, N, dim), or a dict from each time to (N, dim).
        times: (K,), rising. Left out, the keyframes are spread evenly over the scene.
        ease: `"smooth"` comes to rest at each keyframe, `"linear"` keeps an even speed between
            them, and `"spline"` curves through them without stopping.
        loop: Whether the last keyframe leads back to the first. If not, the balls stay there.
    """

    name = "keyframes"
    centers: Any
    times: Any = None
    ease: str = "smooth"
    loop: bool = True

    def __post_init__(self) -> None:
        centers, times = self.centers, self.times
        if isinstance(centers, Mapping):
            if times is not None:
                raise ValueError("a dict of keyframes has its own times; leave times out")
            times = sorted(centers)
            centers = [centers[time] for time in times]
        centers = checks.numbers("centers", centers)
        if centers.ndim != 3 or centers.shape[2] not in (2, 3) or not len(centers):
            raise ValueError(
                f"centers must have the shape (keyframes, balls, 2 or 3), not {centers.shape}"
            )
        if times is not None:
            times = checks.numbers("times", times, 0)
            if times.shape != (len(centers),) or (np.diff(times) <= 0).any():
                raise ValueError(
                    f"times must be {len(centers)} rising numbers, one for each keyframe,"
                    f" not {checks.quoted(times)}"
                )
        if self.ease not in EASINGS:
            raise ValueError(f"unknown ease {self.ease!r}; choose from {', '.join(EASINGS)}")
        vars(self).update(centers=centers, times=times, loop=checks.switch("loop", self.loop))

    @property
    def _ends_at_start(self) -> bool:
        return len(self.centers) > 1 and np.array_equal(self.centers[0], self.centers[-1])

    @property
    def seconds(self) -> float:
        if self.times is None or len(self.times) == 1:
            return super().seconds
        way_back = np.diff(self.times).mean() if self.loop and not self._ends_at_start else 0
        return float(self.times[-1] + way_back)

    def _keys(self, seconds: float) -> tuple[Array, Array]:
        """Times and centres, which in a loop end with the first again."""
        times, centers = self.times, self.centers
        closing = (self.loop and not self._ends_at_start) or len(centers) == 1
        if times is None:
            times = np.linspace(0, seconds, len(centers), endpoint=not closing)
        end = times[0] + seconds
        if self.loop and (times[-1] > end or (closing and times[-1] == end)):
            raise ValueError(
                f"a loop of {seconds:g} seconds has no time to go back from the keyframe at"
                f" {times[-1]:g} to the first; make seconds longer, or turn loop off"
            )
        if closing or (self.loop and times[-1] < end):
            return np.append(times, end), np.concatenate([centers, centers[:1]])
        return times, centers

    def trajectory(self, field: Field, seconds: float, view: Array) -> Trajectory:
        if self.centers.shape[1:] != field.centers.shape:
            raise ValueError(
                f"each keyframe has the shape {self.centers.shape[1:]}, but the field has"
                f" {len(field)} balls in {field.dim}D"
            )
        times, centers = self._keys(seconds)

        def straight(time: float) -> Array:
            place = float(np.interp(time, times, np.arange(len(times))))
            key = min(int(place), len(times) - 2)
            along = place - key
            along = along * along * (3 - 2 * along) if self.ease == "smooth" else along
            return (1 - along) * centers[key] + along * centers[key + 1]

        between: Trajectory = straight
        if self.ease == "spline":
            from scipy.interpolate import CubicSpline

            between = CubicSpline(times, centers, bc_type="periodic" if self.loop else "clamped")
        if self.loop:
            return lambda time: between(times[0] + (time - times[0]) % seconds)
        return lambda time: between(min(max(time, times[0]), times[-1]))
