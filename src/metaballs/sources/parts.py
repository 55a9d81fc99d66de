"""Meshes, drawings, pictures and text as parts: shapes that blend as balls do."""

import operator
import os
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from metaballs import checks
from metaballs.arrays import Array, frozen
from metaballs.blocks.sdfs import BURIED, ROLE
from metaballs.colors import Color
from metaballs.data.artwork import Artwork
from metaballs.data.components import label_components
from metaballs.data.loops import Loops
from metaballs.data.meshes import face_normals
from metaballs.data.triangles import Triangles
from metaballs.field.coats import coat, faded, trim
from metaballs.field.field import Field, nothing_like
from metaballs.field.paints import are_several, mean_color
from metaballs.field.sdf import fitted
from metaballs.field.shapes import ball, part_of
from metaballs.io.output import PathLike, by_ending
from metaballs.meshing.cleanup.intersections import all_crossings
from metaballs.meshing.mesh import Mesh
from metaballs.meshing.outlines.outline import Outline

_UNDERLAP = 0.003
"""How far each colour of a drawing runs under its neighbours, as a share of the drawing's size."""


def segments_of(loops: Loops) -> Array:
    return np.column_stack([np.arange(len(loops.points)), loops.followers()])


def half_width_of(vertices: Array, faces: Array) -> float:
    """The content over the boundary, which is half the thickness of a sheet or a stroke."""
    corners = vertices[faces] - vertices[0]
    if faces.shape[1] == 3:
        normals = face_normals(corners)
    else:
        normals = (corners[:, 1] - corners[:, 0])[:, ::-1] * (1, -1)
    content = np.einsum("ij,ij", corners[:, 0], normals) / faces.shape[1]
    return float(content / np.linalg.norm(normals, axis=1).sum())


def vertex_paint(colors: Array | None) -> tuple[Array | None, Array | None]:
    """A part's one colour, or else those of its vertices."""
    if colors is None or are_several(colors):
        return None, colors
    return colors[0] if len(colors) else None, None


def outline_color(edge: Outline) -> Array | None:
    colored = edge.colors is not None and len(edge.areas)
    return mean_color(np.asarray(edge.colors), abs(edge.areas)) if colored else None


def _require_content(vertices: Array, faces: Array) -> float:
    """Return its half width."""
    if not len(faces) or not (half_width := half_width_of(vertices, faces)) > 0:
        raise ValueError("a part needs a shape that encloses something, and this one is empty")
    return half_width


def _of_triangles(
    mesh: Triangles | Mesh, radius: float | None, color: Color, **options: Any
) -> Field:
    """It is simple if no triangles cross, and no shell is buried in another."""
    vertices, faces, colors = mesh.vertices, mesh.faces, None
    if color is None:
        color, colors = vertex_paint(mesh.colors)
    half_width = _require_content(vertices, faces)
    ordered, crossed = all_crossings(vertices, faces)
    if crossed.any() or len(label_components(faces, len(vertices)).firsts) > 1:
        ordered, count = ordered[crossed.argsort(stable=True)], int((~crossed).sum())
        shape = fitted(vertices, ordered, half_width, simple=False, uncrossed=count, colors=colors)
        if crossed.any() or (shape[0].packed.faces[:, ROLE] == BURIED).any():
            return part_of(shape, radius, color=color, **options)
    return part_of(
        fitted(vertices, faces, half_width, colors=colors), radius, color=color, **options
    )


def _enclosed(loops: Loops, radius: float | None, **options: Any) -> Field:
    points, segments = loops.points, segments_of(loops)
    return part_of(fitted(points, segments, _require_content(points, segments)), radius, **options)


def _of_artwork(artwork: Artwork, radius: float | None, color: Color, **options: Any) -> Field:
    """The whole is coated in a part for each colour, so that it has no seams in relief."""
    whole = _enclosed(artwork.union, radius, **options)
    paints = {(*r.color, r.opacity) for r in artwork.regions if r.color is not None}
    if color is not None or len(paints) < 2:
        return whole.replace(colors=color if color is not None else next(iter(paints), None))
    from metaballs.io.artwork.fills import by_color

    own = whole.parts()
    sdf, unit, parts = own["sdfs"][0], own["extents"].max(), []
    for paint, loops in by_color(artwork, 2 * _UNDERLAP * unit):
        vertices = np.pad((loops.points - whole.centers) / unit, [(0, 0), (0, 1)]).astype(
            np.float32
        )
        region = replace(
            sdf, vertices=frozen(vertices), faces=frozen(segments_of(loops).astype(np.int32))
        )
        parts.append(whole.replace(sdfs=region, colors=paint))
    join, cover = (operator.and_, trim) if whole.strengths[0] < 0 else (operator.or_, coat)
    return cover(faded(reduce(join, parts), whole), whole.replace(colors=parts[0].colors))


def _read(path: PathLike, up: str, unit: str | None) -> Triangles | Artwork:
    from metaballs.io.artwork.formats import ARTWORK_READERS, read_artwork
    from metaballs.io.readers.source import unpacked_name
    from metaballs.io.solids.formats import read_triangles
    from metaballs.io.solids.readers import MESH_READERS

    readers = dict.fromkeys(MESH_READERS, True) | dict.fromkeys(ARTWORK_READERS, False)
    is_mesh = by_ending(unpacked_name(Path(path)), readers, "make a part from")
    return read_triangles(path, up, unit) if is_mesh else read_artwork(path)


def _foreign(source: Any) -> Triangles | Artwork:
    match type(source).__module__.partition(".")[0]:
        case "trimesh":
            from metaballs.io.solids.scene_graphs import from_trimesh
            from metaballs.io.solids.welding import welded

            return welded(from_trimesh(source))
        case "PIL":
            from metaballs.io.artwork.images import trace_image

            return trace_image(source)
        case "pygame" if hasattr(source, "get_size"):
            import pygame
            from PIL import Image

            pixels = pygame.image.tobytes(source, "RGBA")
            return _foreign(Image.frombytes("RGBA", source.get_size(), pixels))
    raise TypeError(
        "part takes a path, a Mesh, an Outline, a trimesh, a Pillow image or a pygame Surface,"
        f" not {checks.quoted(source)}"
    )


def part(
    source: PathLike | Mesh | Outline | Any,
    radius: float | None = None,
    *,
    color: Color = None,
    up: str = "z",
    unit: str | None = None,
    **options: Any,
) -> Field:
    """Any shape, at its own size and place, as a field that blends with balls and other parts.

    Args:
        source: An STL, OBJ, PLY, 3MF or GLB file, a `Mesh` or a trimesh. In 2D, an SVG or image
            file, a Pillow image, a pygame Surface or an `Outline`.
        radius: It blends as far as a ball of this radius would. The default is its thickness.
        color: Left out, it keeps the source's own colours.
        up: For a mesh file, as in `Mesh.save`.
        unit: Likewise.
        options: As `ball` takes them.
    """
    if isinstance(source, Outline):
        color = outline_color(source) if color is None else color
        return _enclosed(source.data, radius, color=color, **options)
    if not isinstance(source, Mesh):
        if isinstance(source, str | os.PathLike):
            source = _read(source, up, unit)
        elif not isinstance(source, Triangles):
            source = _foreign(source)
        if isinstance(source, Artwork):
            return _of_artwork(source, radius, color, **options)
        from metaballs.io.solids.repair import repaired

        source = repaired(source)
    return _of_triangles(source, radius, color, **options)


def text(
    text: str,
    size: float = 10,
    font: PathLike | None = None,
    *,
    radius: float | None = None,
    align: str = "left",
    line_height: float | None = None,
    weight: float | None = None,
    **options: Any,
) -> Field:
    """Lettering as a 2D part. Its first baseline is y = 0, and later lines are below that.

    Blank text gives an empty field.

    Args:
        size: The em, of which a capital is about 0.7.
        font: A TTF, OTF, TTC, WOFF or WOFF2 file. The default is Roboto.
        radius: It blends as far as a ball of this radius would. Left out, it is a stroke's width.
        align: What part of each line is at x = 0: "left", "center" or "right".
        line_height: From one baseline to the next, in ems. Left out, it is the font's own.
        weight: For a variable font, as the default is: 400 is regular and 700 bold.
        options: As `ball` takes them.
    """
    from metaballs.io.artwork.text import set_text

    if artwork := set_text(text, size, font, align=align, line_height=line_height, weight=weight):
        return _enclosed(artwork.union, radius, **options)
    return nothing_like(ball((0, 0), size if radius is None else radius, **options), 2)
