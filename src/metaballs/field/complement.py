"""The complement of a field, by which an intersection takes its shape out of a fluid.

A fluid's value is several thresholds in the deep, so adding a negated ball would hardly dent it.
"""

from typing import Any

import numpy as np

from metaballs.field.coats import trim
from metaballs.field.extent import outer_box
from metaballs.field.field import Field

_SLOPES = {2: 30.0, 3: 0.6}
"""Of the complement, as a share of the field's. In 2D the lesser value gives a pixel its relief,
so the fluid must soon be the lesser. In 3D a grid must see no kink beside the cut."""


def without(fluid: Field, cutter: Field) -> Field:
    """What is inside the one and outside the other."""
    dented = fluid + -cutter  # It also refuses what cannot be combined.
    low, high = outer_box(fluid)
    if not (low < high).all() or not (cutter.strengths > 0).any():
        return dented
    alike: dict[str, Any] = {"falloff": fluid.falloff, "threshold": fluid.threshold}
    # A box's term is the same throughout its core.
    core = Field([(low + high) / 2], np.median(fluid.radii), extents=[(high - low) / 2], **alike)
    slope = _SLOPES[fluid.dim]
    level = core.replace(strengths=(1 + slope) * fluid.threshold / core(core.centers))
    return trim(fluid, level + -cutter.replace(strengths=slope * cutter.strengths))
