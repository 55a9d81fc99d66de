"""`metaballs mesh`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import metaballs as mb
from metaballs.cli.options import BallOptions, BoundsText, Output, parse_bounds, require_output


def mesh(
    input: Path,
    /,
    *,
    output: Output,
    cell: float | None = None,
    bounds: BoundsText = None,
    up: Annotated[str, Parameter(allow_leading_hyphen=True)] = "z",
    unit: str = "mm",
    balls: BallOptions | None = None,
) -> None:
    """Turn a particle file into a watertight mesh.

    Args:
        input: A PLY file or a table of numbers.
        output: A .ply, .stl, .obj or .glb file.
        cell: The distance between samples. Left out, it is a sixth of the median radius.
        bounds: A box to cut and cap the mesh at, as LOW:HIGH. '0,0,0:4,4,4' is a cube, and
            ',,0:' gives a flat base.
        up: The axis that points up in the input.
        unit: What a length of 1 is: um, mm, cm, m or in.
    """
    import numpy as np

    from metaballs.files.meshes import mesh_format

    kind, box, balls = mesh_format(output, up, unit), parse_bounds(bounds), balls or BallOptions()
    require_output(output, input)
    particles = balls.read(input)
    if particles.positions.shape[1] == 2:
        particles = replace(particles, positions=np.pad(particles.positions, [(0, 0), (0, 1)]))
    field = balls.field(particles, attributes=kind.attributes)
    result = mb.mesh(field, cell, box)
    if not len(result.faces):
        raise ValueError(f"there is no surface to write: {why_empty(field, result.cell, bounds)}")
    result.save(output, up, unit)
    print(f"{output}: {len(result.faces):,} triangles, cell {result.cell:.4g}")


def why_empty(field: "mb.Field", cell: float, bounds: str | None) -> str:
    from metaballs.field.extent import surface_box

    box = surface_box(field)
    if not field.radii.any():
        return "every radius is 0; give --radius"
    if box is None:
        return f"the field is nowhere above its threshold of {field.threshold:g}; lower --threshold"
    if bounds:
        low, high = (",".join(f"{x:.4g}" for x in corner) for corner in box)
        return f"none lies within --bounds {bounds}; the whole surface spans {low}:{high}"
    return f"the balls fall between the samples of a cell of {cell:g}; use a smaller --cell"
