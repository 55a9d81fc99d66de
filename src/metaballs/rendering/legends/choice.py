"""The argument `legend`, and the legends that it asks for."""

from collections.abc import Sequence

from metaballs import checks
from metaballs.data.legends import Legend, merged
from metaballs.rendering.layered.layer import Layer
from metaballs.rendering.styles.base import Style

type LegendChoice = bool | Legend | Sequence[Legend] | None
"""True for those of the fields, or the ones to draw."""

_OWN_COLORS = "threshold", "palette", "normals", "depth"
"""The styles that never show a ball's colour."""


def checked_choice(legend: LegendChoice) -> bool | tuple[Legend, ...]:
    if legend is None or isinstance(legend, bool):
        return bool(legend)
    listed = tuple(legend) if isinstance(legend, list | tuple) else (legend,)
    legends = tuple(each for each in listed if isinstance(each, Legend))
    if len(legends) < len(listed):
        raise TypeError(
            f"legend must be true, false, a Legend or a list of them, not {checks.quoted(legend)}"
        )
    return legends or False


def _shows_colors(style: Style) -> bool:
    return style.name not in _OWN_COLORS and getattr(style, "color", None) is None


def legends_of(layers: Sequence[Layer], style: Style) -> tuple[Legend, ...]:
    """Those of the layers whose colours are seen. `style` is the picture's."""
    seen = (each for each in layers if each.opacity and _shows_colors(each.style or style))
    return merged(layer.field.legend for layer in seen)


def no_legend(layers: Sequence[Layer]) -> ValueError:
    if any(layer.field.legend for layer in layers):
        return ValueError("the style hides the colours that a legend would show; use another")
    return ValueError("a legend needs colours that stand for something; give color_by (--color-by)")
