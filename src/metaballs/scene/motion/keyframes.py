"""A motion through centres, or whole fields, that are given at certain times, in seconds."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.field.field import Field
from metaballs.field.morphing import require_alike, stacked_parts
from metaballs.scene.motion.base import Motion, Trajectory

EASINGS = ("smooth", "linear", "spline")
_RANGES = {"radii": (0, np.inf), "strengths": (-np.inf, np.inf), "colors": (0, 1)}


@dataclass(frozen=True, eq=False)
class Keyframes(Motion):
    """Through centres, or whole fields, that are given at certain times.

    Args:
        centers: (K, N, dim), or a dict from each time to (N, dim). Fields in their place also give
            the radii, strengths and colours. In all else they must be like the scene's field.
        times: (K,), rising. Left out, the keyframes are spread evenly over the scene.
        ease: `"smooth"` comes to rest at each keyframe, `"linear"` keeps an even speed between
            them, and `"spline"` curves through them without stopping.
        loop: Whether the last keyframe leads back to the first. If not, the balls stay there.
        radii: (K, N), if they change.
        strengths: (K, N), if they change.
        colors: (K, N, 3) sRGB in 0..1, if they change. In 2D a fourth channel is alpha.
    """

    name = "keyframes"
    centers: Any
    times: Any = None
    ease: str = "smooth"
    loop: bool = True
    _: KW_ONLY
    radii: Any = None
    strengths: Any = None
    colors: Any = None

    def __post_init__(self) -> None:
        centers, times = self.centers, self.times
        if isinstance(centers, Mapping):
            if times is not None:
                raise ValueError("a dict of keyframes has its own times; leave times out")
            times = sorted(centers)
            centers = [centers[time] for time in times]
        if isinstance(centers, list | tuple) and any(isinstance(each, Field) for each in centers):
            if not all(isinstance(each, Field) for each in centers):
                raise TypeError("keyframes must be all fields or all centres")
            if self.morphs:
                raise ValueError(f"fields have their own {', '.join(self.morphs)}; leave them out")
            vars(self).update(stacked_parts(centers), _first=centers[0])
            centers = self.centers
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
        for name, (least, most) in _RANGES.items():
            if (values := getattr(self, name)) is not None:
                vars(self)[name] = values = checks.numbers(name, values)
                channels = 4 if values.shape[2:] == (4,) and centers.shape[2] == 2 else 3
                shape = (*centers.shape[:2], channels) if name == "colors" else centers.shape[:2]
                if values.shape != shape or (values.clip(least, most) != values).any():
                    raise ValueError(f"{name} must have the shape {shape}, from {least} to {most}")
        vars(self).update(centers=centers, times=times, loop=checks.switch("loop", self.loop))

    @property
    def morphs(self) -> dict[str, Array]:
        """The parts that it changes besides the centres."""
        return {name: values for name in _RANGES if (values := getattr(self, name)) is not None}

    @property
    def _ends_at_start(self) -> bool:
        parts = self.centers, *self.morphs.values()
        return len(self.centers) > 1 and all(np.array_equal(part[0], part[-1]) for part in parts)

    @property
    def seconds(self) -> float:
        if self.times is None or len(self.times) == 1:
            return super().seconds
        way_back = np.diff(self.times).mean() if self.loop and not self._ends_at_start else 0
        return float(self.times[-1] + way_back)

    def _keys(self, values: Array, seconds: float) -> tuple[Array, Array]:
        """Times and values, which in a loop end with the first again."""
        times = self.times
        closing = (self.loop and not self._ends_at_start) or len(values) == 1
        if times is None:
            times = np.linspace(0, seconds, len(values), endpoint=not closing)
        end = times[0] + seconds
        if self.loop and (times[-1] > end or (closing and times[-1] == end)):
            raise ValueError(
                f"a loop of {seconds:g} seconds has no time to go back from the keyframe at"
                f" {times[-1]:g} to the first; make seconds longer, or turn loop off"
            )
        if closing or (self.loop and times[-1] < end):
            return np.append(times, end), np.concatenate([values, values[:1]])
        return times, values

    def trajectory(self, field: Field, seconds: float, view: Array) -> Trajectory:
        if self.centers.shape[1:] != field.centers.shape:
            raise ValueError(
                f"each keyframe has the shape {self.centers.shape[1:]}, but the field has"
                f" {len(field)} balls in {field.dim}D"
            )
        if (first := vars(self).get("_first")) is not None:
            require_alike(field, first)  # All else comes from the scene's field, so must agree.
        return self._interpolated(self.centers, seconds)

    def morphing(self, seconds: float) -> Callable[[float], dict[str, Array]]:
        """From a time to the `morphs` as they then are. A spline may not overshoot their ranges."""
        each = {name: self._interpolated(values, seconds) for name, values in self.morphs.items()}
        return lambda time: {name: at(time).clip(*_RANGES[name]) for name, at in each.items()}

    def _interpolated(self, values: Array, seconds: float) -> Callable[[float], Array]:
        times, values = self._keys(values, seconds)

        def straight(time: float) -> Array:
            place = float(np.interp(time, times, np.arange(len(times))))
            key = min(int(place), len(times) - 2)
            along = place - key
            along = along * along * (3 - 2 * along) if self.ease == "smooth" else along
            return (1 - along) * values[key] + along * values[key + 1]

        between: Trajectory = straight
        if self.ease == "spline":
            from scipy.interpolate import CubicSpline

            between = CubicSpline(times, values, bc_type="periodic" if self.loop else "clamped")
        if self.loop:
            return lambda time: between(times[0] + (time - times[0]) % seconds)
        return lambda time: between(min(max(time, times[0]), times[-1]))
