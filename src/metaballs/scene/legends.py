"""The legends of a scene, which hold for all of its frames."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from metaballs.arrays import Array
from metaballs.data.legends import Legend, merged
from metaballs.progress import report
from metaballs.rendering.layered.layer import Layer
from metaballs.rendering.legends.choice import legends_of, no_legend
from metaballs.rendering.styles.base import Style

_SAMPLED = 8


def film_legends(
    layers_at: Callable[[float], Sequence[Layer]], times: Array, style: Style
) -> tuple[Legend, ...]:
    """A key lists the categories of every frame. A scale that changes on the way is an error."""
    first = layers_at(times[0])
    # A category may come and go, but atoms do not, and a bar is the same throughout.
    if all(
        len(field) and (not field.legend or field.legend.range or field.kind == "molecule")
        for field in (layer.field for layer in first)
    ):
        times = times[np.unique(np.linspace(0, len(times) - 1, _SAMPLED).astype(int))]
    legends, most = legends_of(first, style), Counter[str]()
    most |= Counter(legend.title for legend in legends)
    for done, time in enumerate(times[1:]):
        report("Finding the legend", done, len(times) - 1)
        own = legends_of(layers_at(time), style)
        legends, most = merged([*legends, *own]), most | Counter(each.title for each in own)
        if changed := Counter(legend.title for legend in legends) - most:
            raise ValueError(
                f"the colours of {min(changed)!r} change from frame to frame, so no legend suits"
                " them all; give every frame the same color_range"
            )
    if not legends:
        raise no_legend(first)
    return legends
