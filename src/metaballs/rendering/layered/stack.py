"""Layers prepared for tracing. They share one occupancy grid, and one set of bounding spheres."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.rendering.bounding_spheres import Spheres, joined
from metaballs.rendering.camera import Camera
from metaballs.rendering.layered.fusing import fused
from metaballs.rendering.layered.layer import Layer
from metaballs.rendering.layered.mingling import is_plain
from metaballs.rendering.raytrace.occupancy import CELLS, OccupancyGrid, grid_round
from metaballs.rendering.raytrace.prepared import Framed, Prepared
from metaballs.rendering.styles.base import Style


class Member(NamedTuple):
    """A layer, prepared."""

    prepared: Prepared
    style: Style | None
    opacity: float


class Measured(NamedTuple):
    thickness: float
    size: float
    depths: Callable[[Camera], tuple[float, float]]


class Stack(Framed):
    def __init__(
        self, members: Sequence[Member], box: Array, spheres: Spheres | None = None
    ) -> None:
        super().__init__(box, spheres)
        self.members = members

    @property
    def strays(self) -> int:
        return sum(member.prepared.strays for member in self.members)

    @property
    def alone(self) -> Member | None:
        """Its only member, if that is opaque and needs nothing that the stack was given."""
        lone = len(self.members) == 1 and self.members[0].opacity == 1 and self._spheres is None
        return self.members[0] if lone else None

    @cached_property
    def as_one(self) -> Member | None:
        """All its members as one, if they are opaque and have one style."""
        style = self.members[0].style
        if any((member.style, member.opacity) != (style, 1) for member in self.members):
            return None
        solid = fused([member.prepared for member in self.members], self.spheres)
        return None if solid is None else Member(solid, style, 1.0)

    @property
    def is_plain(self) -> bool:
        """Whether its members are sums of balls, whose union is quicker to trace than they are."""
        return all(is_plain(member.prepared) for member in self.members)

    def grids_in(self, cells: int) -> list[OccupancyGrid | None]:
        """Each member's, all with the same cells."""
        extents = [member.prepared.extent for member in self.members]
        boxes = np.array([box for box in extents if box is not None])
        if not len(boxes):
            return [None] * len(extents)
        grid = grid_round(np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)]), cells)
        return [
            None if box is None else member.prepared.occupancy_on(grid)
            for member, box in zip(self.members, extents, strict=True)
        ]

    @cached_property
    def grids(self) -> list[OccupancyGrid | None]:
        lone = self.members[0].prepared
        return self.grids_in(CELLS) if len(self.members) > 1 else [lone.occupancy]

    def outskirts(self, quick: bool = False) -> Spheres:
        grids = self.grids_in(CELLS // 2) if quick else self.grids
        return joined(m.prepared.spheres_from(g) for m, g in zip(self.members, grids, strict=True))

    def measured(self, grid: OccupancyGrid | None) -> Measured:
        return Measured(grid.thickness if grid else 1.0, self.size, self.depths)


def stacked(layers: Iterable[Layer], box: Array, spheres: Spheres | None = None) -> Stack:
    """A layer with no opacity still counts for the framing, so that it can fade in and out."""
    members = [Member(layer.prepared(box), layer.style, layer.opacity) for layer in layers]
    return Stack(members, box, spheres)
