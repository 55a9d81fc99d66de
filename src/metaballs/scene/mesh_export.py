"""One moment of a scene to a mesh file. `Scene.save` and the commands all come this way."""

from pathlib import Path
from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.field.extent import surface_box
from metaballs.field.field import Field
from metaballs.meshing.cleanup_steps import CleanUp
from metaballs.meshing.mesh import Mesh, mesh
from metaballs.messages import counted
from metaballs.scene.base import SceneBase, up_axis


def export_mesh(
    scene: SceneBase,
    path: Path,
    time: float = 0,
    cell: float | None = None,
    up: str | None = None,
    unit: str | None = None,
    tolerance: float | None = None,
    **clean_up: Any,
) -> str:
    """Write the file, and sum it up in a line. An empty mesh is an error that says why."""
    steps, result = CleanUp(**clean_up), mesh(scene.at(time), cell, scene.box, tolerance=tolerance)
    if not len(result.faces):
        raise no_surface(scene, time, result.cell)
    result = steps.cleaned(result)
    if not len(result.faces):
        raise ValueError(f"every piece is smaller than a droplet of radius {steps.min_droplet:g}")
    result.save(path, up or up_axis(scene), unit)
    return _summary(result)


def no_surface(scene: SceneBase, time: float, cell: float) -> ValueError:
    when = f" at {time:g} s" if scene.motion else ""
    why = _why_empty(scene.at(time), cell, scene.box)
    return ValueError(f"there is no surface to write{when}: {why}")


def _why_empty(field: Field, cell: float, bounds: Array) -> str:
    box = surface_box(field)
    if not field.radii.any():
        return "every radius is 0; give a radius"
    if box is None:
        return (
            f"the field is nowhere above its threshold of {field.threshold:g}; lower the threshold"
        )
    if np.isfinite(bounds).any():
        low, high = (",".join(f"{x:.4g}" for x in corner) for corner in box)
        return f"none lies within the bounds; the whole surface spans {low}:{high}"
    return f"the balls fall between the samples of a cell of {cell:g}; use a smaller cell"


def _summary(result: Mesh) -> str:
    """Lengths are the input's, along its own axes."""
    size = " x ".join(f"{side:.4g}" for side in result.size)
    return (
        f"{counted(len(result.faces), 'triangle')}, {result.resolution}, size {size},"
        f" volume {result.volume:.5g}, area {result.area:.5g}, {counted(result.pieces, 'piece')},"
        f" {counted(result.cavities, 'cavity', 'cavities')}"
    )
