"""Plain pictures of the 3D methods: a lit mesh, and the cells that were visited to make it."""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.meshing.mesh import Mesh
from metaballs.rendering.picture import Picture

SIDE = 600
_AXES = np.array([[0.8, 0.6, 0], [0.168, -0.224, -0.96], [0.576, -0.768, 0.28]])
"""Right, down and toward the eye."""
_LAMP = np.array([-0.48, -0.6, 0.64])
_SHADOW, _LIT, _BEHIND = (24, 52, 140), (96, 200, 255), (14, 17, 28, 255)
_UNVISITED, _SLICE, _CLIMB = (24, 29, 44), (170, 230, 255), (255, 140, 50)
_CELL_PIXELS = 6


@kernel
def _fill(points: Array, faces: Array, values: Array, depths: Array, out: Array) -> None:
    """Give each pixel the blend of the vertices' values on its nearest triangle."""
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, bx, cx = points[a, 0], points[b, 0], points[c, 0]
        ay, by, cy = points[a, 1], points[b, 1], points[c, 1]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        for y in range(max(int(min(ay, by, cy)), 0), min(int(max(ay, by, cy)) + 1, len(out))):
            for x in range(max(int(min(ax, bx, cx)), 0), min(int(max(ax, bx, cx)) + 1, len(out))):
                u = ((bx - x) * (cy - y) - (by - y) * (cx - x)) / area
                v = ((cx - x) * (ay - y) - (cy - y) * (ax - x)) / area
                w = 1 - u - v
                depth = u * points[a, 2] + v * points[b, 2] + w * points[c, 2]
                if min(u, v, w) >= -1e-9 and depth > depths[y, x]:
                    depths[y, x] = depth
                    for k in range(values.shape[1]):
                        out[y, x, k] = u * values[a, k] + v * values[b, k] + w * values[c, k]


def view_of(mesh: Mesh, half: float) -> Picture:
    """Without perspective, showing `half` to each side of the origin."""
    from PIL import Image

    normals = mesh.normals @ _AXES.T
    halfway = (_LAMP + (0, 0, 1)) / np.linalg.norm(_LAMP + (0, 0, 1))
    light = (0.5 + 0.5 * normals @ _LAMP[:, None]) ** 2
    shine = 0.7 * np.maximum(normals @ halfway[:, None], 0) ** 40
    colors = (_SHADOW + light * np.subtract(_LIT, _SHADOW)) * (1 - shine) + 255 * shine
    points = (mesh.vertices @ _AXES.T / half + 1) * SIDE
    pixels = np.full((2 * SIDE, 2 * SIDE, 4), _BEHIND, np.uint8)
    _fill(points, mesh.faces, colors, np.full(pixels.shape[:2], -np.inf), pixels)
    return Picture(np.array(Image.fromarray(pixels).reduce(2)), ((-half, -half), (half, half)))


def view_of_cells(cells: Array, crossed: Array, side: int) -> Picture:
    """A grid of `side` cells seen along y, with z up.

    Blue is stronger where more crossed cells lie behind each other, and the fullest slice of them
    is pale. Orange cells are not crossed: they are the climbs from the centres.
    """
    x, y, z = cells.T
    depths = np.zeros((side, side, 1))
    np.add.at(depths, (z[crossed], x[crossed]), 1)
    colors = _UNVISITED + (1 - 0.85**depths) * np.subtract((44, 96, 220), _UNVISITED)
    sliced = crossed & (y == np.bincount(y[crossed], minlength=1).argmax())
    colors[z[sliced], x[sliced]] = _SLICE
    colors[z[~crossed], x[~crossed]] = _CLIMB
    pixels = np.full((side, _CELL_PIXELS, side, _CELL_PIXELS, 4), _BEHIND, np.uint8)
    pixels[:, 1:, :, 1:, :3] = colors[::-1, None, :, None]
    return Picture(pixels.reshape(side * _CELL_PIXELS, -1, 4), ((0, 0), (side, side)))
