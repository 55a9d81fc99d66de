"""The page that lines are drawn on, in a file or in a notebook."""

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.io.outlines.drawing import Drawing
from metaballs.meshing.outlines.simplifying import simplified

_MARGIN = 0.02
"""Between the lines and a side of the page that no bound gives, as a share of their size."""
_SHOWN = 480
"""The longer side in a notebook, in pixels."""
_MOST_SHOWN = 250_000
"""Points."""
_UNSEEN = 0.05
"""Pixels, by which a drawing of more points than that is simplified."""


def page_of(points: Array, box: Array) -> Array:
    """Corners (2, 2): the sides that `box` gives, and the others close round the points."""
    low, high = bounding_box(points)
    margin = _MARGIN * (high - low).max() or 1.0
    given = np.isfinite(box)
    low, high = np.where(given, box, [low - margin, high + margin])
    # Where there are no points, a side that was given may lie anywhere.
    return np.where(given | (low < high), [low, high], [high - margin, low + margin])


def for_notebook(drawing: Drawing) -> Drawing:
    """In pixels."""
    drawing = drawing.scaled(_SHOWN / np.ptp(drawing.page, axis=0).max())
    loops = drawing.loops
    if len(loops.points) > _MOST_SHOWN and drawing.closed.all():
        loops = simplified(loops, _UNSEEN, 1.0, drawing.page)
    return drawing._replace(loops=loops, cell=20)  # A cell of 20 pixels keeps two decimals.
