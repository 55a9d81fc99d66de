"""A closed mesh prepared for ray casting: its triangles in Morton order, under a linear BVH.

The nodes are laid out as in `bvh`, for the GPU, and then gathered 16 at a time for the CPU.
Lengths are float32, from the mesh's middle, in half its size.
"""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.blocks.grid import padded
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load, prefetch, stack, store, unsigned, vector_of
from metaballs.compute.morton import morton_keys
from metaballs.compute.simd import WIDTH, bits, floats, greatest, iota, lowest_bit
from metaballs.compute.threads import parallel_for
from metaballs.data.meshes import MeshData
from metaballs.formulas.light import to_linear
from metaballs.formulas.ops import where
from metaballs.formulas.vectors import Vector, cross, dot, madd, minus, normalized
from metaballs.rays.bvh import AXIS, DEPTH, LEAF, LINK

STOP = 2
"""A third column of the links: a leaf has the triangles from its link up to this."""
_LEAF_SIZE = 6
_BEYOND = 8
"""An empty lane has a box that is inside out by so much."""
_GRAIN, _AHEAD = 1 << 14, 32


class TriangleScene(NamedTuple):
    corners: Array
    """(F, 9) float32."""
    faces: Array
    """(F, 3): the rows of `colors`."""
    normal_rows: Array
    """(F, 3): the rows of `normals`."""
    normals: Array
    colors: Array
    """(V, 3) float32 in linear light, or (V, 0)."""
    boxes: Array
    links: Array
    bounds: Array
    """(6,), in the world: nothing outside this box is there."""
    origin: Vector
    unit: float
    mean_color: Vector
    """That of its caps, if it has colours."""
    wide_boxes: Array
    """(W, 6, 16): the same tree with up to 16 children to a node, one in each lane."""
    wide_links: Array
    """(W, 2, 16): a leaf's first triangle and its stop, or else a wide node's number and 0."""


@kernel
def _lay_out(
    start: int, stop: int, vertices: Array, faces: Array, keys: Array, scene: TriangleScene
) -> None:
    for at in range(start, stop):
        prefetch(faces, 3 * unsigned(keys[min(at + _AHEAD, stop - 1)]))
        for n in range(3):
            scene.faces[at, n] = vertex = faces[unsigned(keys[at]), n]
            point = minus(vector_of(vertices, vertex), scene.origin)
            for axis in range(3):
                scene.corners[at, 3 * n + axis] = point[axis] * (1 / scene.unit)


@inline
def _split(keys: Array, start: int, stop: int) -> tuple[int, int]:
    """Where the highest bit that differs among some sorted keys changes, and its axis."""
    differing, bit = (keys[start] ^ keys[stop - 1]) >> 32, 0
    if not differing:
        return (start + stop) // 2, 0
    while differing >> bit > 1:
        bit += 1
    while stop - start > 1:
        middle = (start + stop) // 2
        start, stop = (start, middle) if keys[middle] >> 32 + bit & 1 else (middle, stop)
    return stop, bit % 3


@kernel
def _split_nodes(keys: Array, links: Array) -> int:
    """Return how many there are."""
    starts, stops, parents = stack(DEPTH, np.int64), stack(DEPTH, np.int64), stack(DEPTH, np.int64)
    starts[0], stops[0], parents[0], waiting, node = 0, len(keys), 0, 1, 0
    while waiting:
        waiting -= 1
        start, stop = starts[waiting], stops[waiting]
        links[parents[waiting], LINK] = node
        while stop - start > _LEAF_SIZE:
            middle, links[node, AXIS] = _split(keys, start, stop)
            starts[waiting], stops[waiting], parents[waiting] = middle, stop, node
            stop, waiting, node = middle, waiting + 1, node + 1
        links[node, AXIS], links[node, LINK], links[node, STOP] = LEAF, start, stop
        node += 1
    return node


@kernel
def _refit(corners: Array, links: Array, boxes: Array) -> None:
    for node in range(len(links) - 1, -1, -1):
        link = unsigned(links[node, LINK])
        for axis in range(3):
            if links[node, AXIS] == LEAF:
                low = high = corners[link, axis]
                for face in range(link, links[node, STOP]):
                    a, b, c = corners[face, axis], corners[face, 3 + axis], corners[face, 6 + axis]
                    low, high = min(low, a, b, c), max(high, a, b, c)
                boxes[node, axis], boxes[node, 3 + axis] = low - 4e-6, high + 4e-6
            else:
                boxes[node, axis] = min(boxes[node + 1, axis], boxes[link, axis])
                boxes[node, 3 + axis] = max(boxes[node + 1, 3 + axis], boxes[link, 3 + axis])


@inline
def _fan_out(links: Array, firsts: Array, sizes: Array) -> int:
    """Split the largest of some subtrees, from one up to 16. Return how many there are.

    One that can be a wide node by itself is left whole, so that the lowest nodes are well filled.
    """
    whole = 2 * WIDTH - 1 if sizes[0] > 2 * WIDTH - 1 else 1
    for count in range(1, WIDTH):
        own = where(iota() < count, load(sizes, 0), 0)
        if greatest(own) <= whole:
            return count
        n = lowest_bit(bits(own == greatest(own)))
        firsts[count] = links[unsigned(firsts[n]), LINK]
        sizes[count] = firsts[n] + sizes[n] - firsts[count]
        firsts[n], sizes[n] = firsts[n] + 1, sizes[n] - sizes[count] - 1
    return WIDTH


@kernel
def _widen(scene: TriangleScene, subtrees: Array) -> None:
    """Each wide node stands for a subtree: a root and a count."""
    firsts, sizes = stack(WIDTH, np.int32), stack(WIDTH, np.int32)
    subtrees[0, 0], subtrees[0, 1], wide, made = 0, len(scene.links), 0, 1
    while wide < made:
        firsts[0], sizes[0] = subtrees[wide, 0], subtrees[wide, 1]
        boxes, links = scene.wide_boxes[wide], scene.wide_links[wide]
        for side in range(6):
            store(boxes, side * WIDTH, floats(_BEYOND if side < 3 else -_BEYOND))
        for n in range(_fan_out(scene.links, firsts, sizes)):
            node = unsigned(firsts[n])
            for side in range(6):
                boxes[side, n] = scene.boxes[node, side]
            links[0, n], links[1, n] = scene.links[node, LINK], scene.links[node, STOP]
            if sizes[n] > 1:
                subtrees[made, 0], subtrees[made, 1] = node, sizes[n]
                links[0, n], links[1, n], made = made, 0, made + 1
        wide += 1


@inline
def _face_normal(corners: Array, face: int) -> Vector:
    a = vector_of(corners, face)
    return cross(minus(vector_of(corners, face, 3), a), minus(vector_of(corners, face, 6), a))


@kernel
def _mark_creases(start: int, stop: int, scene: TriangleScene, cosine: float, marks: Array) -> None:
    """The vertices that have a face which turns so far from their normal."""
    for face in range(start, stop):
        normal = normalized(_face_normal(scene.corners, face))
        for vertex in scene.faces[face]:
            if dot(normal, vector_of(scene.normals, vertex)) < cosine:
                marks[vertex] = True


@kernel
def _split_normals(scene: TriangleScene, keys: Array, cosine: float, out: Array) -> None:
    """Each corner's normal, from the faces at its vertex that no crease parts from its own.

    The keys are sorted, and each has a vertex above 32 bits for a corner.
    """
    start = stop = 0
    for at in range(len(keys)):
        if at == stop:
            start = at
            while stop < len(keys) and keys[stop] >> 32 == keys[at] >> 32:
                stop += 1
        own = normalized(_face_normal(scene.corners, unsigned(keys[at]) // 3))
        normal = madd((0.0, 0.0, 0.0), own, 1e-20)
        for other in keys[start : stop : 1 + (stop - start) // 64]:
            theirs = _face_normal(scene.corners, unsigned(other) // 3)
            if dot(own, theirs) >= cosine * math.sqrt(dot(theirs, theirs)):
                normal = madd(normal, theirs, 1.0)
        out[at, 0], out[at, 1], out[at, 2] = normalized(normal)


def _creased(scene: TriangleScene, angle: float) -> TriangleScene:
    marks, rows = np.zeros(len(scene.normals), bool), scene.faces.flatten()
    job = scene, math.cos(angle / 2), marks
    parallel_for(lambda start, stop: _mark_creases(start, stop, *job), len(scene.faces), _GRAIN)
    corners = np.flatnonzero(marks[rows])
    keys = np.sort(rows[corners].astype(np.int64) << 32 | corners)
    _split_normals(scene, keys, math.cos(angle), normals := np.empty((len(keys), 3), np.float32))
    rows[keys & 0xFFFFFFFF] = np.arange(len(keys)) + len(marks)
    return scene._replace(
        normals=np.vstack([scene.normals, normals]), normal_rows=rows.reshape(-1, 3)
    )


def build_triangle_scene(mesh: MeshData, box: Array, crease: float | None) -> TriangleScene:
    """Faces that meet at more than `crease` degrees are shaded apart. With None, none are."""
    (low, high), count = bounding_box(mesh.vertices), len(mesh.faces)
    vertices, faces = np.ascontiguousarray(mesh.vertices), np.ascontiguousarray(mesh.faces)
    keys = morton_keys(vertices, faces[:, 0])
    links, rows = np.empty((2 * count, 3), np.int32), np.empty_like(faces)
    links = links[: _split_nodes(keys, links)]
    colors = mesh.vertices[:, :0] if mesh.colors is None else to_linear(mesh.colors)
    scene = TriangleScene(
        np.empty((count, 9), np.float32),
        rows,
        rows,
        np.array(mesh.normals, np.float32, order="C"),
        np.array(colors, np.float32, order="C"),
        np.empty((len(links), 6), np.float32),
        links,
        np.array(box).ravel(),
        padded((low + high) / 2, 0.0),
        float((high - low).max() / 2),
        padded(colors[:: 1 + len(colors) // 1000].mean(axis=0), 0.0) if colors.size else (0.0,) * 3,
        np.empty((most := len(links) // 2 + 1, 6, WIDTH), np.float32),
        np.empty((most, 2, WIDTH), np.int32),
    )
    parallel_for(
        lambda start, stop: _lay_out(start, stop, vertices, faces, keys, scene), count, _GRAIN
    )
    _refit(scene.corners, links, scene.boxes)
    _widen(scene, np.empty((most, 2), np.int32))
    return scene if crease is None else _creased(scene, math.radians(crease))
