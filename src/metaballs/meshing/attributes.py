"""A field's colours and attributes, packed for the kernels and unpacked for a mesh."""

import math

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.blocks.interpolants import Channels
from metaballs.blocks.points import paint
from metaballs.blocks.probes import Attributes
from metaballs.compute.threads import parallel_for
from metaballs.data.meshes import MeshData
from metaballs.field.csg_tree import borrowing, unlent
from metaballs.field.field import Field
from metaballs.field.paints import are_several
from metaballs.field.skins import skin_rows

_RUN = 1 << 16


def _blends(values: Array) -> bool:
    return values.dtype.kind == "f"


def _width(values: Array) -> int:
    return math.prod(values.shape[1:])


def bytes_per_vertex(field: Field) -> int:
    sizes = (_width(values) * values.itemsize for values in field.paints.attributes.values())
    return 12 * (field.paints.colors is not None) + sum(sizes)


def channels_of(field: Field) -> Channels:
    """The colours, and then the float attributes."""
    colors = [] if (linear := field.linear_paints) is None else [linear]
    floats = [v.reshape(len(v), _width(v)) for v in field.paints.attributes.values() if _blends(v)]
    columns = [*colors, *floats] or [np.empty((len(field), 0))]
    channels = np.concatenate(columns, 1, dtype=np.float32)
    return Channels(np.ascontiguousarray(channels), len(floats) < len(field.paints.attributes))


def pack(field: Field, count: int) -> Attributes:
    """With room for this many points."""
    channels, strongest, *_ = channels_of(field)
    blends = np.empty((count, channels.shape[1]), np.float32)
    return Attributes(
        channels,
        3 * (field.paints.colors is not None),
        blends,
        np.empty(count * strongest, np.int32),
    )


def _taken(values: Array, rows: Array) -> Array:
    out = np.empty((len(rows), *values.shape[1:]), values.dtype)
    parallel_for(lambda a, b: values.take(rows[a:b], 0, out[a:b], "clip"), len(rows), _RUN)
    return out


def _unborrowed(field: Field, points: Array) -> dict[str, Array]:
    """The attributes that a borrower has itself, as one that marks the faces that it cuts."""
    if not (field.grouping and field.attributes):
        return {}
    rows = np.flatnonzero(borrowing(field.grouping))
    own = {name: v for name, v in field.attributes.items() if np.count_nonzero(v[rows])}
    if not own:
        return {}
    plain = field.replace(grouping=unlent(field.grouping), colors=None, attributes=own)
    return {name: v for name, v in paints_at(plain, points)[1].items() if name in own}


def unpack(
    field: Field, paints: Attributes, points: Array
) -> tuple[Array | None, dict[str, Array]]:
    """The points' colours and attributes."""
    attributes, column = {}, paints.colors
    for name, values in field.paints.attributes.items():
        if _blends(values):
            blend = paints.blends[:, column : column + _width(values)]
            attributes[name] = blend.reshape(len(blend), *values.shape[1:])
            column += _width(values)
        else:
            attributes[name] = _taken(values, paints.strongest)
    attributes |= _unborrowed(field, points)
    return paints.blends[:, : paints.colors] if paints.colors else None, attributes


def paints_at(field: Field, points: Array) -> tuple[Array | None, dict[str, Array]]:
    """The colours and the attributes."""
    paints = pack(field, len(points))
    if paints.blends.size or paints.strongest.size:
        paint(field.curve, field.balls, frozen(points.view()), paints)
    return unpack(field, paints, points)


def finely_painted(field: Field, made: MeshData) -> MeshData:
    """Parts' colours may change where their shape does not, which an octree would not notice."""
    if field.sdfs is None or skin_rows(field) or (colors := field.paints.colors) is None:
        return made
    of_parts = np.vstack([colors[: len(field)][field.is_part], colors[len(field) :]])
    if not (len(made.faces) and are_several(of_parts)):
        return made
    from metaballs.meshing.recoloring import recolored

    return recolored(made, lambda points: np.asarray(paints_at(field, points)[0]))
