"""A field to a mesh that is true to a tolerance: extracted, painted, and simplified."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from metaballs import limits
from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE
from metaballs.compute.compiling import expect
from metaballs.data.meshes import MeshData, face_normals
from metaballs.field.extent import outer_box
from metaballs.field.field import Field
from metaballs.memory import fits, require_memory
from metaballs.meshing import attributes
from metaballs.meshing.adaptive.auditing import audited
from metaballs.meshing.adaptive.bricks import Solid
from metaballs.meshing.adaptive.drafts import drafted, plan_for
from metaballs.meshing.adaptive.extraction import Extraction
from metaballs.meshing.adaptive.octree import Builder
from metaballs.meshing.adaptive.patching import Patches
from metaballs.meshing.adaptive.rules import SMEAR
from metaballs.meshing.adaptive.simplifying import markings_of, simplified
from metaballs.meshing.adaptive.surfaces import Surface
from metaballs.meshing.adaptive.tolerances import Tolerances, lattice_for, model_box, tolerances_of
from metaballs.meshing.adaptive.welding import closed_up, real_vertices
from metaballs.messages import rounded_up

_OF_MODEL, _MANY = 0.0004, 140
"""The default tolerance is at most this share of the model's size, since a few parts are seen close
up. From about so many parts on, the share grows."""
_WASTEFUL, _WASTEFUL_DRAFT = 3.0, 5.0
"""A mesh is simplified if it has this many times the triangles that its curvature calls for, and
a draft is given up."""
_DETAILED = 20_000
"""Each so many faces of parts call for that waste again, as they make every check slower."""
_SURELY_FIT = 2_000_000
"""Triangles."""
_BYTES_PER_TRIANGLE, _BYTES_PER_MEMBER = 250, 12


class Accuracy(NamedTuple):
    tolerance: float
    share: float
    """Of half its own least width. Each part is held to this too, so that none is lost."""
    lean: bool = False
    """Whether to simplify even where that saves little."""
    steady: bool = False
    """Whether to do without a draft, whose cell depends on where all the balls are."""

    @classmethod
    def of(cls, field: Field, tolerance: float | None, bounds: Array) -> Accuracy:
        if tolerance is not None:
            return cls(tolerance, 0.1, lean=True)
        low, high = model_box(field).clip(*bounds)
        size = float((high - low).max()) * math.sqrt(1 + len(field) / _MANY)
        return cls(_OF_MODEL * size if size > 0 else math.inf, 0.035)


def _solid(field: Field, bounds: Array) -> Solid:
    low, high = map(tuple, bounds.tolist())
    return Solid(field.curve, field.balls, low, high)


def _builder(field: Field, tolerances: Tolerances, bounds: Array, box: Array) -> Builder:
    return Builder(_solid(field, bounds), tolerances, box, lattice_for(field, tolerances, bounds))


def _require_room(field: Field, accuracy: Accuracy, bounds: Array, box: Array) -> None:
    def needs(accuracy: Accuracy) -> tuple[float, float]:
        tolerances = tolerances_of(field, *accuracy[:2], box)
        triangles, members = _builder(field, tolerances, bounds, box).forecast()
        each = _BYTES_PER_TRIANGLE + attributes.bytes_per_vertex(field)
        return triangles, triangles * each + members * _BYTES_PER_MEMBER

    def too_much(triangles: float, size: float) -> bool:
        return triangles > limits.TRIANGLES.most / 4 or not fits(size)

    triangles, size = needs(accuracy)
    if not too_much(triangles, size):
        return
    tolerance = tolerances_of(field, *accuracy[:2], box).most
    what = f"a tolerance of {tolerance:.3g} gives about {triangles:.2g} triangles, which"
    remedy = "no tolerance keeps all its parts in that; use a cell, or closer bounds"
    loosest = tolerances_of(field, *Accuracy.of(field, math.inf, bounds)[:2], box).most
    while tolerance < loosest:
        tolerance = rounded_up(1.5 * tolerance)
        if not too_much(*np.multiply(needs(Accuracy.of(field, tolerance, bounds)), 1.3)):
            remedy = f"use a tolerance of {tolerance:g}"
            break
    require_memory(size, what, remedy)
    raise ValueError(f"{what} is past the limit of {limits.TRIANGLES.most // 4:,}; {remedy}")


def _waste(vertices: Array, normals: Array, tolerances: Array, faces: Array) -> float:
    """The triangles that a patch needs go as the root of its area times that of its Gauss map."""
    if not len(faces):
        return 0.0
    faces = faces[:: 1 + 2 * (len(faces) // 1500)]
    normals = normals.take(faces, axis=0)
    turns = abs(np.einsum("ij,ij->i", face_normals(normals), normals[:, 0]))
    sizes = np.linalg.norm(face_normals(vertices.take(faces, axis=0)), axis=1)
    needed = np.sqrt(sizes * turns) / (2 * tolerances[faces[:, 0]])
    return 1 / max(float(np.minimum(needed, 1.5).mean()), 1e-9)


def _burden(field: Field) -> float:
    return 0 if field.balls.sdfs is None else len(field.balls.sdfs.faces) / _DETAILED


def _worth_simplifying(field: Field, surface: Surface, lean: bool) -> bool:
    return _waste(*surface[:2], *surface[3:]) > _WASTEFUL * (_burden(field) + (not lean))


def _patched_draft(
    field: Field, solid: Solid, tolerances: Tolerances, box: Array, require_room: Callable[[], None]
) -> MeshData | None:
    """None if a grid does not suit the field."""
    uncut = (solid.low < box[0]).all() and (box[1] < solid.high).all()
    if not uncut or not (plan := plan_for(field, tolerances)):
        return None
    expect("draft")
    if plan.triangles > _SURELY_FIT:
        require_room()
    if not (made := drafted(field, tolerances, plan)):
        return None
    draft, drawn, doubts = made
    audit, faces = audited(drawn, draft, doubts, plan.small), draft.faces[: draft.firsts[-1]]
    waste = _waste(draft.vertices, draft.normals, draft.tolerances, faces)
    # Simplifying a draft would take twice as long as starting again with an octree.
    if waste > _WASTEFUL_DRAFT * (1 + min(_burden(field), 1)):
        return None
    if not len(audit.failing):
        audit.mend(faces)
        count, cell = len(draft.risks), plan.lattice.cell
        return MeshData(draft.vertices[:count], faces, draft.normals[:count], None, {}, cell)
    margin = [[-3 * plan.lattice.cell], [3 * plan.lattice.cell]]
    return Patches(Builder(solid, tolerances, box + margin, plan.lattice), draft, audit).spliced()


def _repainted(
    field: Field, points: Array, kept: Array, colors: Array | None, others: dict[str, Array]
) -> tuple[Array | None, dict[str, Array]]:
    """A vertex that has moved across a seam keeps its old paint, which its long edges suit."""
    new, count = attributes.paints_at(field, points), len(points)
    pairs = [(new[1][name], others[name][kept]) for name in others]
    tints = [] if colors is None or new[0] is None else [(new[0], colors[kept])]
    if count:
        both = np.concatenate(tints[0]) if tints else None
        markings = markings_of(2 * count, both, map(np.concatenate, pairs))
        crossed = np.square(markings[:count] - markings[count:]).sum(axis=1) > SMEAR
        for now, before in tints + pairs:
            now[crossed] = before[crossed]
    return new


def adaptive_mesh(
    field: Field, accuracy: Accuracy, bounds: Array, longest: float = math.inf
) -> tuple[MeshData, float]:
    """The mesh, and the greatest of its tolerances. Simplifying makes no edge past `longest`."""
    box, none = outer_box(field).clip(*bounds), np.empty((0, 3))
    if not ((box[0] < box[1]).all() and (field.radii * field.balls.terms[:, SCALE]).any()):
        nothing = none, none.astype(np.int32), none.astype(np.float32)
        return MeshData(*nothing, *attributes.paints_at(field, none), 1.0), min(
            accuracy.tolerance, 1.0
        )
    solid, tolerances = _solid(field, bounds), tolerances_of(field, *accuracy[:2], box)
    require_room = cache(partial(_require_room, field, accuracy, bounds, box))
    drafts = not (accuracy.lean or accuracy.steady)
    if drafts and (made := _patched_draft(field, solid, tolerances, box, require_room)):
        colors, others = attributes.paints_at(field, made.vertices)
        return made._replace(colors=colors, attributes=others), tolerances.most
    expect("octree")
    (builder := _builder(field, tolerances, bounds, box)).grow(require_room)
    surface, crossings, cell = Extraction(builder).surface()
    surface = closed_up(surface, real_vertices(surface, crossings))
    colors, others = attributes.paints_at(field, surface.vertices)
    if _worth_simplifying(field, surface, accuracy.lean):
        markings = markings_of(len(surface.vertices), colors, others.values())
        surface, kept = simplified(solid, surface, markings, longest)
        colors, others = _repainted(field, surface.vertices, kept, colors, others)
    arrays = surface.vertices, surface.faces, surface.normals
    return MeshData(*arrays, colors, others, cell), tolerances.most
