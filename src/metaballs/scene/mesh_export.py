"""A field or a mesh to a file. `Scene.save` and the commands all come this way."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.checks import Bounds
from metaballs.field.extent import surface_box
from metaballs.field.field import Field
from metaballs.io.meshes.formats import PRINT_FORMATS
from metaballs.io.units import MILLIMETRES
from metaballs.meshing.cleanup_steps import CleanUp
from metaballs.meshing.mesh import Mesh, mesh
from metaballs.meshing.resolution import cell_to_offset
from metaballs.messages import counted
from metaballs.scene.print_steps import PrintSteps
from metaballs.scene.printing import finished, require_possible

_LEAST_PRINT, _LARGEST_PRINT = 1, 10_000
"""In millimetres. A longest side beyond these suggests the wrong unit."""


def export_mesh(
    field: Field,
    path: Path,
    bounds: Bounds,
    up: str,
    when: str = "",
    cell: float | None = None,
    unit: str | None = None,
    tolerance: float | None = None,
    **steps: Any,
) -> str:
    """Write the file, and sum it up in a line. An empty mesh is an error that says why."""
    own = {step.name: steps.pop(step.name) for step in fields(PrintSteps) if step.name in steps}
    clean_up, printing = CleanUp(**steps), PrintSteps(**own)
    require_possible(printing)
    if printing.offset and cell is None and tolerance is None:
        cell = cell_to_offset(field)
    result = mesh(field, cell, bounds, tolerance=tolerance)
    if not len(result.faces):
        raise no_surface(field, bounds, result.cell, when)
    return save_finished(result, path, clean_up, printing, up, unit)


def save_finished(
    solid: Mesh, path: Path, clean_up: CleanUp, printing: PrintSteps, up: str, unit: str | None
) -> str:
    """Write the file, and sum it up in a line."""
    result = finished(solid, clean_up, printing, up)
    print_unit = (unit or "mm") if path.suffix.lower() in PRINT_FORMATS else None
    with ThreadPoolExecutor(1) as pool:
        summary = pool.submit(_summary, result, print_unit)
        result.save(path, up, unit)
    return summary.result()


def no_surface(field: Field, bounds: Bounds, cell: float, when: str) -> ValueError:
    why = _why_empty(field, cell, checks.box(bounds, field.dim))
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


def _sides(size: tuple[float, ...], scale: float = 1) -> str:
    return " x ".join(f"{float(f'{side * scale:.4g}'):g}" for side in size)


def _summary(result: Mesh, print_unit: str | None) -> str:
    """Lengths are the input's, along its own axes. A print's size is also given in millimetres."""
    size, advice = _sides(result.size), ""
    if print_unit:
        scale = MILLIMETRES[print_unit]
        size += " mm" if scale == 1 else f" {print_unit} ({_sides(result.size, scale)} mm)"
        if not _LEAST_PRINT <= (longest := scale * max(result.size)) <= _LARGEST_PRINT:
            advice = (
                f"; it is {'under 1 mm' if longest < _LEAST_PRINT else 'over 10 m'} long, so say"
                " what a length of 1 is with --unit, or give the longest side with --fit"
            )
    size += " (periodic)" * (result.period is not None)
    return (
        f"{counted(len(result.faces), 'triangle')}, {result.resolution}, size {size},"
        f" volume {result.volume:.5g}, area {result.area:.5g}, {counted(result.pieces, 'piece')},"
        f" {counted(result.cavities, 'cavity', 'cavities')}{advice}"
    )
