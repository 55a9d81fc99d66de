"""A field made ready for its picture. One that keeps still is made ready once, for any number."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from metaballs.arrays import Array
from metaballs.field.field import Field
from metaballs.field.strays import without_strays
from metaballs.picture.studio.bulk import CELLS, Bulk, bulk_of, silhouette
from metaballs.picture.studio.camera import Camera
from metaballs.picture.studio.occlusion import NO_HAZE, Haze, haze_of
from metaballs.picture.studio.spheres import NO_SPHERES, Spheres, joined
from metaballs.rays.space import Space, space_of


class Subject:
    """A field within bounds. What is known of it is found only if it is asked for.

    A film gives the `spheres` of all its frames, so that the floor and the depths keep still.
    """

    def __init__(self, field: Field, box: Array, spheres: Spheres | None = None) -> None:
        self.field, self.box, self._spheres = field, box, spheres

    @cached_property
    def space(self) -> Space:
        return space_of(self.field, self.box, self.field.linear_colors)

    @cached_property
    def colorless_space(self) -> Space:
        return space_of(self.field, self.box)

    @cached_property
    def _framed(self) -> tuple[Field, int]:
        return without_strays(self.field, self.box)

    @property
    def strays(self) -> int:
        """How many balls its spheres leave out."""
        return self._framed[1]

    @cached_property
    def bulk(self) -> Bulk | None:
        return bulk_of(self._framed[0], self.box)

    @cached_property
    def haze(self) -> Haze:
        return haze_of(self.bulk) if self.bulk else NO_HAZE

    @cached_property
    def thickness(self) -> float:
        return self.bulk.thickness if self.bulk else 1.0

    @cached_property
    def spheres(self) -> Spheres:
        return self._spheres or _spheres_of(self._framed[0], self.bulk, self.box).or_any()

    def depths(self, camera: Camera) -> tuple[float, float]:
        """How far from the eye its nearest and farthest parts are."""
        centers, radii = self.spheres
        offsets, forward = centers - camera.position, np.subtract(camera.target, camera.position)
        along = offsets @ forward / np.linalg.norm(forward)
        distances = along if camera.orthographic else np.linalg.norm(offsets, axis=1)
        # The spheres are its outskirts, and between them it may come nearer than any.
        return max(float((along - radii).min()), 0.0), float((distances + radii).max())


def _spheres_of(field: Field, bulk: Bulk | None, box: Array) -> Spheres:
    return silhouette(field, bulk, box) if bulk else NO_SPHERES


def spheres_round(fields: Iterable[Field], box: Array) -> Spheres:
    """A few that hold all of these, from a quick look at each."""
    each = (_spheres_of(field, bulk_of(field, box, CELLS // 2), box).hull() for field in fields)
    return joined(each).hull().or_any()
