"""Some of a field's balls, as a field."""

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.field.csg_tree import Grouping, count_of, runs_of
from metaballs.field.field import Field


def _thinned(grouping: Grouping, kept: Array) -> Grouping:
    """For only the balls that are marked. A part that has none left is dropped."""
    if isinstance(grouping, int) or not kept.any():
        return int(kept.sum())
    parts: list[Grouping] = []
    for part, count in runs_of(grouping):
        size = count_of(part)
        marks, kept = kept[: count * size].reshape(count, size), kept[count * size :]
        if isinstance(part, int):
            parts += marks.sum(axis=1).tolist()
        else:
            parts += (_thinned(part, own) for own in marks)
    return grouping[0], *filter(None, parts)


def _taken(values: Array, rows: Array) -> Array:
    """Read-only, so that a field need not copy it again."""
    return frozen(values.take(rows, axis=0))


def selection(field: Field, rows: Array) -> Field:
    """`rows` are numbers. Of a field with a grouping, they must be in order and without repeats."""
    grouping = field.grouping and _thinned(field.grouping, np.isin(np.arange(len(field)), rows))
    parts = {
        name: _taken(v, rows) for name, v in field.parts().items() if isinstance(v, np.ndarray)
    }
    attributes = {name: _taken(values, rows) for name, values in field.attributes.items()}
    return field.replace(**parts, attributes=attributes, grouping=grouping, legend=field.legend)
