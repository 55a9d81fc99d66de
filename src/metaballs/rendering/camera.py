"""The perspective or orthographic camera of a 3D picture."""

import dataclasses
import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.checks import between, switch
from metaballs.field import transforms
from metaballs.formulas.paths import Lens
from metaballs.rendering.bounding_spheres import Spheres

_MARGIN = 1.07
_STEEPEST = 89.999
"""In degrees. From straight above, a position would not tell which way round the picture is."""


def _plain(vector: Array) -> tuple[float, float, float]:
    x, y, z = vector.tolist()
    return x, y, z


def _degrees(name: str, value: Any) -> float:
    return between(name, value, -checks.LARGEST, checks.LARGEST)


def _centered(sides: Array, radii: Array, distances: Array, shift: float) -> float:
    """How far to one side an eye must be to see spheres reach equally far left and right."""
    for _ in range(3):
        high = ((sides + radii - shift) / distances).argmax()
        low = ((sides - radii - shift) / distances).argmin()
        edges = sides[high] + radii[high], sides[low] - radii[low]
        shift = float(np.average(edges, weights=distances[[low, high]]))
    return shift


@dataclass(frozen=True)
class Camera:
    """What is left out is chosen to frame the surface.

    Args:
        position: Where the eye is.
        target: What is in the middle of the picture.
        up: A direction, or the name of one such as `"y"`.
        fov: The vertical angle of view, in degrees.
        orthographic: Whether rays are parallel. The target's plane shows just as it would if not.
        azimuth: Without a position, how many degrees round from the front the eye is, to the right.
        elevation: Without a position, how many degrees above the level it is.
        zoom: How many times as large things look, by a narrower view from the same place.
    """

    position: Any = None
    target: Any = None
    up: Any = (0.0, 0.0, 1.0)
    fov: float = 40.0
    _: KW_ONLY
    orthographic: bool = False
    azimuth: float = 30.0
    elevation: float = 24.0
    zoom: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < checks.positive("fov", self.fov) < 180:
            raise ValueError(f"fov must be under 180 degrees, not {self.fov!r}")
        checked: dict[str, Any] = {
            name: _plain(checks.point(name, value, 3))
            for name, value in (("position", self.position), ("target", self.target))
            if value is not None
        }
        vars(self).update(
            checked,
            up=_plain(transforms.direction(self.up, 3)),
            fov=float(self.fov),
            orthographic=switch("orthographic", self.orthographic),
            azimuth=_degrees("azimuth", self.azimuth),
            elevation=between("elevation", self.elevation, -90, 90),
            zoom=between("zoom", self.zoom, 0.01, 1e4),
        )
        if self.position is not None and self.position == self.target:
            raise ValueError(
                f"a camera's position and target must differ, and both are {self.target}"
            )

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def orbited(self, degrees: float, rise: float = 0.0) -> Self:
        """Moved round its target: counter-clockwise seen from above, and `rise` degrees upward."""
        degrees, rise = _degrees("degrees", degrees), _degrees("rise", rise)
        if self.position is None:
            return self.replace(
                azimuth=self.azimuth + degrees, elevation=min(max(self.elevation + rise, -90), 90)
            )
        if self.target is None:
            raise ValueError("a camera with a position needs a target to go round")
        right, _, back = self.axes()
        height = math.degrees(math.asin(min(max(back @ self.up, -1), 1)))
        lift = transforms.rotation(
            height - min(max(height + rise, -_STEEPEST), _STEEPEST), right, 3
        )
        turn = transforms.rotation(degrees, self.up, 3) @ lift
        return self.replace(position=self.target + turn @ np.subtract(self.position, self.target))

    def zoomed(self, factor: float) -> Self:
        """With its target looking `factor` times as large. It must have a position and a target."""
        if self.position is None or self.target is None:
            raise ValueError("only a camera with a position and a target can zoom; use a picture's")
        checks.positive("factor", factor)
        if self.orthographic:  # Moving in would cut the subject open.
            slope = math.tan(math.radians(self.fov) / 2) / factor
            return self.replace(fov=2 * math.degrees(math.atan(slope)))
        return self.replace(position=self.target + np.subtract(self.position, self.target) / factor)

    def reshaped(self, aspect: float, size: tuple[int, int]) -> Self:
        """For a picture of this size that shows all that one of this `aspect` did."""
        slope = math.tan(math.radians(self.fov) / 2) * max(aspect * size[1] / size[0], 1)
        return self.replace(fov=2 * math.degrees(math.atan(slope)))

    def level(self) -> tuple[Array, Array]:
        """The right and the front, which are x and -y where z is up, and x and z where y is."""
        up = np.array(self.up)
        right = np.eye(3)[int(abs(up[0]) > 0.9)]
        right = transforms.direction(right - up * (right @ up), 3)
        return right, np.cross(right, up)

    def axes(self) -> Array:
        """The picture's right and up, and the way back toward the eye, as rows."""
        right, front = self.level()
        if self.position is None:
            turn = transforms.rotation(self.azimuth, self.up, 3)
            right, lift = turn @ right, min(max(self.elevation, -_STEEPEST), _STEEPEST)
            back = transforms.rotation(-lift, right, 3) @ turn @ front
        else:
            back = transforms.direction(np.subtract(self.position, self.target), 3)
            if np.linalg.norm(side := np.cross(self.up, back)) > 1e-9:
                right = transforms.direction(side, 3)
        return np.array([right, np.cross(back, right), back])

    def shape_of(self, spheres: Spheres) -> float:
        """The width over the height of a picture that suits these spheres."""
        right, up, _ = self.axes()
        return min(max(spheres.span(right) / spheres.span(up), 1 / 2), 2)

    def fitted(self, spheres: Spheres, aspect: float) -> Self:
        """With the position, and a target if it has none, that show these spheres snugly."""
        centers, radii = spheres
        pivot, frame = self.target or spheres.middle, self.axes()
        *sides, depths = frame @ (centers - pivot).T
        tangents = np.array([aspect, 1]) * math.tan(math.radians(self.fov) / 2) / _MARGIN
        nearest, farthest = (depths + radii).max(), (depths - radii).min()
        # From any nearer, a lone droplet on the eye's side would hide all the rest.
        shift, distance = np.zeros(2), nearest + (nearest - farthest) / 2
        for axis, (side, tangent) in enumerate(zip(sides, tangents, strict=True)):
            # Two opposite planes of the view slide in until each touches a sphere.
            slope = 0 if self.orthographic else tangent
            reach = slope * depths + radii * math.hypot(1, slope)
            high, low = (reach + side).max(), (reach - side).max()
            shift[axis] = (high - low) / 2 if self.target is None else 0
            distance = max(distance, (high - shift[axis]) / tangent, (low + shift[axis]) / tangent)
        if self.target is None and not self.orthographic:
            # Along the side that has room to spare, backing off has moved the middle.
            pads = np.hypot(1, tangents)[:, None] * radii
            shift = np.array(
                [*map(_centered, sides, pads, [distance - depths] * 2, shift, strict=True)]
            )
        target = pivot + shift @ frame[:2]
        return self.replace(position=target + distance * frame[2], target=target)

    def lens(self, width: int, height: int) -> Lens:
        """It must have a position and a target."""
        offset = np.subtract(self.position, self.target)
        right, up, back = frame = self.axes()
        pixel = 2 * math.tan(math.radians(self.fov) / 2) / (height * self.zoom)
        pixel *= float(np.linalg.norm(offset)) if self.orthographic else 1
        corner = pixel * (height * up - width * right) / 2 - back * (not self.orthographic)
        vectors = _plain(corner), _plain(pixel * right), _plain(-pixel * up)
        return Lens(
            self.position, *vectors, tuple(map(_plain, frame)), self.orthographic, (width, height)
        )


def camera_or_default(camera: Camera | None) -> Camera:
    if not isinstance(camera, Camera | None):
        raise TypeError(f"camera must be a Camera, not {checks.quoted(camera)}")
    return camera or Camera()
