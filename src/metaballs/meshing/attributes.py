"""A field's colours and attributes, packed for the kernels and unpacked for a mesh."""

import math

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.blocks.interpolants import Channels
from metaballs.blocks.points import paint
from metaballs.blocks.probes import Attributes
from metaballs.compute.threads import parallel_for
from metaballs.data.meshes import MeshData
from metaballs.field.csg_tree import INTERSECTIONS, Grouping, count_of
from metaballs.field.field import Field
from metaballs.field.paints import are_several
from metaballs.field.selecting import selection
from metaballs.field.skins import skin_rows

_RUN = 1 << 16
_DRY = 0.8
"""In thresholds. What is joined to a contained fluid keeps its paint where it has this value."""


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


def unpack(field: Field, paints: Attributes) -> tuple[Array | None, dict[str, Array]]:
    """The points' colours and attributes."""
    attributes, column = {}, paints.colors
    for name, values in field.paints.attributes.items():
        if _blends(values):
            blend = paints.blends[:, column : column + _width(values)]
            attributes[name] = blend.reshape(len(blend), *values.shape[1:])
            column += _width(values)
        else:
            attributes[name] = _taken(values, paints.strongest)
    return paints.blends[:, : paints.colors] if paints.colors else None, attributes


def paints_at(field: Field, points: Array) -> tuple[Array | None, dict[str, Array]]:
    """The colours and the attributes."""
    paints = pack(field, len(points))
    if paints.blends.size or paints.strongest.size:
        paint(field.curve, field.balls, frozen(points.view()), paints)
    return unpack(field, paints)


def finely_painted(field: Field, made: MeshData) -> MeshData:
    """Parts' colours may change where their shape does not, which an octree would not notice."""
    if field.sdfs is None or skin_rows(field) or (colors := field.paints.colors) is None:
        return made
    of_parts = np.vstack([colors[: len(field)][field.is_part], colors[len(field) :]])
    if not (len(made.faces) and are_several(of_parts)):
        return made
    from metaballs.meshing.recoloring import recolored

    return recolored(made, lambda points: np.asarray(paints_at(field, points)[0]))


def _contained_rows(grouping: Grouping, first: int = 0) -> tuple[Array, Array] | None:
    """Down the tree's largest branch: the first intersection's rows, and its largest part's."""
    if isinstance(grouping, int):
        return None
    counts = [*map(count_of, grouping[1:])]
    most = int(np.argmax(counts))
    start = first + sum(counts[:most])
    if grouping[0] not in INTERSECTIONS:
        return _contained_rows(grouping[1 + most], start)
    return first + np.arange(sum(counts)), start + np.arange(counts[most])


def wetted(field: Field, made: MeshData) -> MeshData:
    """Where a container cuts a fluid, the cut gets the fluid's colours and attributes."""
    if field.kind != "fluid" or not (rows := _contained_rows(field.grouping or 0)):
        return made
    if not len(made.vertices) or (made.colors is None and not made.attributes):
        return made
    wet: Array | slice = slice(None)
    if len(rest := np.delete(np.arange(len(field)), rows[0])):
        wet = selection(field, rest)(made.vertices) < _DRY * field.threshold
    colors, attributes = paints_at(selection(field, rows[1]), made.vertices[wet])
    if colors is not None and made.colors is not None:
        made.colors[wet] = colors
    for name, values in attributes.items():
        made.attributes[name][wet] = values
    return made
