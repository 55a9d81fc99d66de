"""Ray casting from Python, in batches."""

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks
from metaballs.arrays import Array
from metaballs.compute.threads import parallel_for
from metaballs.field.field import Field, require_field
from metaballs.field.skins import lone_surface
from metaballs.rays.packets import DIRECTION, DISTANCE, ORIGIN
from metaballs.rays.scene import build_scene
from metaballs.rays.tracers import BATCH, FieldTracer, Tracer, Triangles, TriangleTracer


def _tracer_for(field: Field) -> Tracer:
    box, black = checks.box(None, field.dim), (0.0, 0.0, 0.0)
    if (mesh := lone_surface(field)) is not None:
        return TriangleTracer(Triangles(mesh._replace(colors=None), box, None), black)
    return FieldTracer(field.curve, build_scene(field, box), black)


def raycast(field: Field, origins: ArrayLike, directions: ArrayLike) -> Array:
    """The distance along each ray to where it first crosses the surface, or infinity.

    A ray that starts inside crosses where it leaves. Rays that are next to each other in the
    arrays are traced together, so it is quickest if they are alike.

    Args:
        origins: (M, dim), or one for all.
        directions: (M, dim), or one for all. Their length does not matter.
    """
    require_field("raycast", field)
    starts, vectors = checks.numbers("origins", origins), checks.numbers("directions", directions)
    for name, array in (("origins", starts), ("directions", vectors)):
        if array.shape[-1:] != (field.dim,):
            raise ValueError(f"{name} must have the shape (M, {field.dim}), not {array.shape}")
    try:
        shape = np.broadcast_shapes(starts.shape, vectors.shape)
    except ValueError:
        raise ValueError(
            f"origins {starts.shape} and directions {vectors.shape} do not pair up"
        ) from None
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    if not lengths.all():
        raise ValueError(
            f"directions{np.argwhere(lengths == 0)[0, :-1].tolist() or ''} has no length"
        )
    starts, vectors = (
        np.broadcast_to(a, shape).reshape(-1, field.dim) for a in (starts, vectors / lengths)
    )
    tracer = _tracer_for(field)
    distances = np.empty(len(starts))

    def work(start: int, stop: int) -> None:
        rays, count = tracer.rays, stop - start
        rays[ORIGIN : ORIGIN + field.dim, :count] = starts[start:stop].T
        rays[DIRECTION : DIRECTION + field.dim, :count] = vectors[start:stop].T
        rays[DISTANCE, :count], rays[DISTANCE, count:] = np.inf, -1
        tracer.trace(count)
        distances[start:stop] = rays[DISTANCE, :count]

    parallel_for(work, len(distances), BATCH, "Casting rays")
    return distances.reshape(shape[:-1])
