"""Some of a field's balls, as a field."""

import numpy as np

from metaballs.arrays import Array
from metaballs.field.csg_tree import Grouping, count_of, is_flat
from metaballs.field.field import Field


def _thinned(grouping: Grouping, kept: Array) -> Grouping:
    """For only the balls that are marked. A part that has none left is dropped."""
    if isinstance(grouping, int) or not kept.any():
        return int(kept.sum())
    if is_flat(grouping):
        counts = np.diff(np.append(0, kept.cumsum())[np.cumsum((0, *grouping[1:]))])
        return grouping[0], *counts[counts > 0].tolist()
    marks = np.split(kept, np.cumsum([count_of(part) for part in grouping[1:-1]], dtype=int))
    return grouping[0], *filter(None, map(_thinned, grouping[1:], marks, strict=True))


def selection(field: Field, rows: Array) -> Field:
    """Of a field with a grouping, `rows` must be in order and without repeats."""
    grouping = field.grouping and _thinned(field.grouping, np.isin(np.arange(len(field)), rows))
    parts = {name: v[rows] for name, v in field.parts().items() if isinstance(v, np.ndarray)}
    attributes = {name: values[rows] for name, values in field.attributes.items()}
    return field.replace(**parts, attributes=attributes, grouping=grouping, legend=field.legend)
