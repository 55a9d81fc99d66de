"""A picture of layers as the kernels take it: their tracers, lamps, shadows and floor."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from metaballs.blocks.grid import padded
from metaballs.colors import Color
from metaballs.formulas.floors import Tiles
from metaballs.formulas.light import Paint
from metaballs.formulas.materials import Lighting, Refractor
from metaballs.formulas.paths import Floor, Lens
from metaballs.formulas.vectors import Vector
from metaballs.rays.tracers import Tracer
from metaballs.rendering.camera import Camera
from metaballs.rendering.layered.mingling import mingle, shared_tracers
from metaballs.rendering.layered.stack import Stack
from metaballs.rendering.palettes import paint_of
from metaballs.rendering.raytrace.framing import Framing
from metaballs.rendering.raytrace.occlusion import NO_PYRAMID, OcclusionPyramid, build_pyramid
from metaballs.rendering.raytrace.occupancy import CELLS, OccupancyGrid
from metaballs.rendering.raytrace.prepared import Prepared
from metaballs.rendering.raytrace.setup import Look, floor_under, lamps, outline_width
from metaballs.rendering.raytrace.shadows import ShadowVolume, shadow_volume
from metaballs.rendering.raytrace.subpixel import Specks
from metaballs.rendering.styles.base import Style

_CLEAR_SHADE = 0.3
"""The share of the lamp that glass or water hides, where it is of its usual thickness."""
_CLEAR_OCCLUSION = 0.1
"""How much a see-through layer counts toward ambient occlusion, beside an opaque one."""


class Surface(NamedTuple):
    """One layer."""

    tracer: Tracer
    look: Look
    opacity: float
    pyramid: OcclusionPyramid
    """For its ambient occlusion, or for telling spray from a body of water."""
    outline: float | None
    prepared: Prepared

    @property
    def refracts(self) -> bool:
        return isinstance(self.look.material, Refractor)

    @property
    def is_opaque(self) -> bool:
        return self.opacity == 1 and not self.refracts


class LayeredSetup(NamedTuple):
    surfaces: list[Surface]
    """Those that refract, then those that are translucent, and last the opaque."""
    lens: Lens
    lighting: Lighting
    to_light: Vector
    pyramid: OcclusionPyramid
    shadows: ShadowVolume | None
    floor: Floor | None
    floor_shadows: ShadowVolume | None
    tiles: Tiles | None
    """If the floor can be seen."""
    background: Paint
    cell: float

    @property
    def specks(self) -> Specks | None:
        each = [s.prepared.specks(self.lens) for s in self.surfaces]
        found = [specks for specks in each if specks]
        return Specks(*map(np.concatenate, zip(*found, strict=True))) if found else None


def _merged(grids: Sequence[OccupancyGrid], weights: Sequence[float]) -> OccupancyGrid:
    total = grids[0].density * np.float32(weights[0])
    for grid, weight in zip(grids[1:], weights[1:], strict=True):
        np.maximum(
            total, grid.density if weight == 1 else grid.density * np.float32(weight), out=total
        )
    return grids[0]._replace(density=total)


def _extinction(surface: Surface, grid: OccupancyGrid) -> float:
    """The share of the lamp that one of its cells hides."""
    if surface.is_opaque or not surface.look.shadows:
        return float(surface.look.shadows)
    shade = surface.opacity * (_CLEAR_SHADE if surface.refracts else 0.5)
    return -math.expm1(math.log1p(-shade) * 1.5 * grid.cell / grid.thickness)


def _tiles(stack: Stack, camera: Camera, color: Color) -> Tiles:
    """They are square to the world, and of a round size."""
    side = 2.0 ** round(math.log2(stack.size / 9))
    right, front = (padded(axis / side, 0.0) for axis in camera.level())
    return Tiles(paint_of(color)[:3], right, front, padded(stack.spheres.middle, 0.0), stack.size)


def _tracers(shown: Sequence[tuple[Prepared, Look, float]]) -> list[Tracer]:
    solid = [
        n
        for n, (_, look, opacity) in enumerate(shown)
        if opacity == 1 and look.shadows and not isinstance(look.material, Refractor)
    ]
    group = solid[:1] + [n for n in solid[1:] if mingle(shown[solid[0]][0], shown[n][0])]
    shared = shared_tracers([shown[n][:2] for n in group]) if len(group) > 1 else []
    return [
        shared[group.index(n)] if shared and n in group else prepared.tracer(look.color, look.usual)
        for n, (prepared, look, _) in enumerate(shown)
    ]


def _on_floor(
    setup: LayeredSetup, floors: Sequence[Any], stack: Stack, camera: Camera, casters: OccupancyGrid
) -> LayeredSetup:
    if not floors:
        return setup
    color = next((floor for floor in floors if floor is not True), None)
    floor = floor_under(stack, camera.up, setup.to_light, True)
    return setup._replace(
        floor=floor,
        floor_shadows=shadow_volume(casters, floor.to_light, broad=True),
        tiles=None if color is None else _tiles(stack, camera, color),
    )


def layered_setup(stack: Stack, style: Style, framing: Framing, background: Color) -> LayeredSetup:
    """`style` is for the layers that have none. The first layer's places the lamp."""
    camera, size = framing
    lens, looks, shown, grids = camera.lens(*size), [], [], []
    for (prepared, own, opacity), grid in zip(stack.members, stack.grids, strict=True):
        looks.append(look := (own or style).look(stack.measured(grid), camera))
        if grid is not None and opacity:
            shown.append((prepared, look, opacity))
            grids.append(grid)
    found = [
        (Surface(tracer, look, opacity, NO_PYRAMID, outline_width(look, lens), prepared), grid)
        for tracer, (prepared, look, opacity), grid in zip(
            _tracers(shown), shown, grids, strict=True
        )
    ]
    paint = paint_of(background or looks[0].background)
    lighting, to_light = lamps(looks[0], lens, paint)
    setup = LayeredSetup(
        [], lens, lighting, to_light, NO_PYRAMID, None, None, None, None, paint, 1.0
    )
    floors = [look.floor for look in looks if look.floor] + [style.floor] * bool(style.floor)
    if not found:  # An empty frame of a film keeps its floor.
        nothing = OccupancyGrid(np.zeros((8, 8, 8), np.float32), stack.spheres.middle, stack.size)
        setup = setup._replace(pyramid=build_pyramid(nothing), cell=stack.size / CELLS)
        return _on_floor(setup, floors, stack, camera, nothing)
    found.sort(key=lambda pair: (not pair[0].refracts, pair[0].is_opaque))
    grids = [grid for _, grid in found]
    weights = [1 if s.is_opaque else _CLEAR_OCCLUSION * s.opacity for s, _ in found]
    pyramid = build_pyramid(_merged(grids, weights))
    surfaces = [
        s._replace(pyramid=pyramid if s.is_opaque else build_pyramid(grid)) for s, grid in found
    ]
    casters = _merged(grids, [_extinction(*pair) for pair in found])
    setup = setup._replace(surfaces=surfaces, pyramid=pyramid, cell=grids[0].cell)
    if not all(surface.refracts for surface in surfaces):
        setup = setup._replace(shadows=shadow_volume(casters, to_light))
    return _on_floor(setup, floors, stack, camera, casters)
