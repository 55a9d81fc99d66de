"""Where a 3D picture is seen from."""

import dataclasses
import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.field import transforms

_MARGIN = 1.07


class Lens(NamedTuple):
    """A camera as kernels take it. Pixel (x, y) is at `corner + x * across + y * down`."""

    eye: tuple[float, float, float]
    corner: tuple[float, float, float]
    """From the eye: a direction, or under an orthographic camera a place."""
    across: tuple[float, float, float]
    down: tuple[float, float, float]
    frame: tuple[tuple[float, float, float], ...]
    """Right, up, and back toward the eye."""
    orthographic: bool
    size: tuple[int, int]


def _plain(vector: Array) -> tuple[float, float, float]:
    x, y, z = vector.tolist()
    return x, y, z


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
    """

    position: Any = None
    target: Any = None
    up: Any = (0.0, 0.0, 1.0)
    fov: float = 40.0
    _: KW_ONLY
    orthographic: bool = False
    azimuth: float = 30.0
    elevation: float = 24.0

    def __post_init__(self) -> None:
        if not 0 < checks.positive("fov", self.fov) < 180:
            raise ValueError(f"fov must be under 180 degrees, not {self.fov!r}")
        checked: dict[str, Any] = {
            name: _plain(checks.point(name, value, 3))
            for name, value in (("position", self.position), ("target", self.target))
            if value is not None
        }
        checked |= {
            name: checks.numbers(name, getattr(self, name)).item()
            for name in ("azimuth", "elevation", "fov")
        }
        vars(self).update(
            checked,
            up=_plain(transforms.direction(self.up, 3)),
            orthographic=bool(self.orthographic),
        )
        if self.position is not None and self.position == self.target:
            raise ValueError(
                f"a camera's position and target must differ, and both are {self.target}"
            )

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def orbited(self, degrees: float, rise: float = 0.0) -> Self:
        """Moved round its target: counter-clockwise seen from above, and `rise` degrees upward."""
        if self.position is None:
            return self.replace(
                azimuth=self.azimuth + degrees, elevation=min(max(self.elevation + rise, -90), 90)
            )
        if self.target is None:
            raise ValueError("a camera with a position needs a target to go round")
        right, _, back = self._frame(np.subtract(self.position, self.target))
        height = math.degrees(math.asin(min(max(back @ self.up, -1), 1)))
        lift = transforms.rotation(height - min(max(height + rise, -89.9), 89.9), right, 3)
        offset = (
            transforms.rotation(degrees, self.up, 3)
            @ lift
            @ np.subtract(self.position, self.target)
        )
        return self.replace(position=self.target + offset)

    def _level(self) -> tuple[Array, Array]:
        """The right and the front, which are x and -y where z is up, and x and z where y is."""
        up = np.array(self.up)
        right = np.eye(3)[int(abs(up[0]) > 0.9)]
        right = transforms.direction(right - up * (right @ up), 3)
        return right, np.cross(right, up)

    def _frame(self, back: Array | None = None) -> Array:
        right, front = self._level()
        if back is None:
            turn = transforms.rotation(self.azimuth, self.up, 3)
            right = turn @ right
            back = transforms.rotation(-self.elevation, right, 3) @ turn @ front
        else:
            back = transforms.direction(back, 3)
            if np.linalg.norm(side := np.cross(self.up, back)) > 1e-9:
                right = transforms.direction(side, 3)
        return np.array([right, np.cross(back, right), back])

    def shape_of(self, centers: Array, radii: Array) -> float:
        """The width over the height of a picture that suits these spheres."""
        if self.position is not None:
            return 4 / 3
        x, y, _ = self._frame() @ (centers - centers[0]).T
        width, height = ((a + radii).max() - (a - radii).min() for a in (x, y))
        return float(np.clip(width / height, 1 / 2, 2))

    def fitted(self, centers: Array, radii: Array, aspect: float) -> Self:
        """With a position and a target that show these spheres, in a picture of this shape."""
        middle = np.array([((a + radii).max() + (a - radii).min()) / 2 for a in centers.T])
        if self.position is not None:
            return self if self.target is not None else self.replace(target=middle)
        pivot, frame = middle if self.target is None else self.target, self._frame()
        *sides, depths = frame @ (centers - pivot).T
        tangents = np.array([aspect, 1]) * math.tan(math.radians(self.fov) / 2) / _MARGIN
        shift, distance = np.zeros(2), (depths + radii).max() * 1.01
        for axis, (side, tangent) in enumerate(zip(sides, tangents, strict=True)):
            slope = 0 if self.orthographic else tangent
            reach = slope * depths + radii * math.hypot(1, slope)
            high, low = (reach + side).max(), (reach - side).max()
            shift[axis] = (high - low) / 2 if self.target is None else 0
            distance = max(distance, (high - shift[axis]) / tangent, (low + shift[axis]) / tangent)
        target = pivot + shift @ frame[:2]
        return self.replace(position=target + distance * frame[2], target=target)

    def lens(self, width: int, height: int) -> Lens:
        """It must have a position and a target."""
        offset = np.subtract(self.position, self.target)
        right, up, back = frame = self._frame(offset)
        pixel = 2 * math.tan(math.radians(self.fov) / 2) / height
        pixel *= float(np.linalg.norm(offset)) if self.orthographic else 1
        corner = pixel * (height * up - width * right) / 2 - back * (not self.orthographic)
        vectors = _plain(corner), _plain(pixel * right), _plain(-pixel * up)
        return Lens(
            self.position, *vectors, tuple(map(_plain, frame)), self.orthographic, (width, height)
        )
