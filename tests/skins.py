"""A skin whose every property is known: a ball, coloured by its normals."""

from functools import partial

import numpy as np

from metaballs.field.narrow_band import STEP, domain_of
from metaballs.field.sdf import Remeshable
from metaballs.field.shapes import skin
from metaballs.meshing.samples import contour

CENTER, RADIUS = np.array([30.3, -2.1, 7.7]), 5.0


def color_at(normals):
    return (0.5 + 0.4 * normals).astype(np.float32)


def _make(cell, box, center):
    domain = domain_of(cell, box)
    origin, spacing = np.array(domain.grid[:2])
    low, high = ((center + [[-6], [6]] - origin) // (spacing * STEP)).astype(int)
    corners = np.indices((high - low + 1)[::-1]).reshape(3, -1).T[:, ::-1] + low
    steps = np.indices((16, 16, 16)).transpose(1, 2, 3, 0)[..., ::-1]

    def fill(start, stop):
        points = (corners[start:stop, None, None, None] * STEP + steps) * spacing + origin
        return np.linalg.norm(points - center, axis=-1) - RADIUS

    mesh = contour(domain, corners, fill, cell)
    x, _, z = (mesh.vertices - center).T
    attributes = {"height": z.astype(np.float32), "side": np.where(x > 0, "right", "left")}
    return mesh._replace(colors=color_at(mesh.normals), attributes=attributes)


def globe(cell=0.5):
    box = CENTER + [[-RADIUS], [RADIUS]]
    return skin(Remeshable(partial(_make, center=CENTER), box, cell), 1.5)
