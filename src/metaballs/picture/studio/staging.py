"""Setting up a 3D picture: its size, its camera and its floor."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from metaballs.arrays import Array
from metaballs.field.field import Field
from metaballs.picture.studio.bulk import Bulk, bulk_of, silhouette
from metaballs.picture.studio.camera import Camera

Spheres = tuple[Array, Array]


class Subject:
    """A field within bounds. What is known of it is found only if it is asked for."""

    def __init__(self, field: Field, box: Array) -> None:
        self.field, self.box = field, box

    @cached_property
    def bulk(self) -> Bulk | None:
        return bulk_of(self.field, self.box)

    @cached_property
    def spheres(self) -> Spheres:
        return silhouette(self.field, self.bulk, self.box)

    @property
    def thickness(self) -> float:
        """Its volume over its area, six times: for a ball, its diameter."""
        if self.bulk is None:
            return 1.0
        fullness = self.bulk.fullness
        faces = sum(abs(np.diff(fullness, axis=axis)).sum() for axis in range(3))
        return self.bulk.cell * max(9 * float(fullness.sum()) / max(float(faces), 1), 1)

    def ground(self, up: tuple[float, ...]) -> Array:
        """A point on the level of its lowest."""
        centers, radii = self.spheres
        lowest = (centers @ up - radii).argmin()
        return centers[lowest] - radii[lowest] * np.array(up)

    def depths(self, camera: Camera) -> tuple[float, float]:
        """How far from the eye its nearest and farthest parts are."""
        centers, radii = self.spheres
        offsets = centers - camera.position
        forward = np.subtract(camera.target, camera.position)
        along = offsets @ forward / np.linalg.norm(forward)
        distances = along if camera.orthographic else np.linalg.norm(offsets, axis=1)
        return max(float((distances - radii).min()), 0.0), float((distances + radii).max())


def _with_shade(spheres: Spheres, up: tuple[float, ...]) -> Spheres:
    """These, and room for the shade that they cast on a floor."""
    centers, radii = spheres
    heights = centers @ up
    heights = heights - (heights - radii).min()
    below = centers - np.outer(heights, up)
    return np.vstack([centers, below]), np.concatenate([radii, radii + 0.15 * heights])


def framed(
    camera: Camera, subjects: Iterable[Subject], sides: tuple[int, ...], floor: bool = False
) -> tuple[Camera, int, int]:
    """A camera with nothing left out that shows all of the subjects, and a width and a height.

    `sides` is those two, or the longer of them.
    """
    if camera.position is not None and camera.target is not None:
        spheres = np.zeros((1, 3)), np.ones(1)
    else:
        centers, radii = zip(*(subject.spheres for subject in subjects), strict=True)
        spheres = np.vstack(centers), np.concatenate(radii)
        spheres = _with_shade(spheres, camera.up) if floor else spheres
    if len(sides) == 1:
        aspect = camera.shape_of(*spheres)
        sides = tuple(max(1, round(sides[0] * min(ratio, 1))) for ratio in (aspect, 1 / aspect))
    width, height = sides
    return camera.fitted(*spheres, width / height), width, height
