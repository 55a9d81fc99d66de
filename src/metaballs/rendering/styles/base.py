"""What every style is, and how a style keeps a colour.

Every field of a style is a plain value that JSON can hold, which is how scene files store it.
"""

from typing import TYPE_CHECKING, Any, ClassVar

from metaballs.colors import Color, rgba
from metaballs.field.field import Field
from metaballs.rendering import palettes
from metaballs.rendering.plans import Plan

if TYPE_CHECKING:
    from metaballs.rendering.camera import Camera
    from metaballs.rendering.raytrace.setup import Look, Measures


class Style:
    name: ClassVar[str]
    dims: ClassVar[tuple[int, ...]] = (2,)
    """The fields that it can draw."""
    floor: Any = False

    def faintest(self, field: Field) -> float:
        """The lowest value that shows, in thresholds. A picture is framed round all above it."""
        return 1.0

    @property
    def overhang(self) -> float:
        """How many pixels it draws beyond that."""
        return 0.0

    def plan(self, field: Field, sharpness: float, background: Color) -> Plan:
        """How the rasteriser draws this style. `background` is None or from `plain_color`.

        An edge fades over `1 / sharpness` pixels.
        """
        raise NotImplementedError

    def look(self, subject: Measures, camera: Camera) -> Look:
        """How the ray tracer draws this style."""
        raise NotImplementedError

    def _keep(self, **checked: Any) -> None:
        """Replace settings with their checked forms, though the dataclass is frozen."""
        vars(self).update(checked)


def plain_color(color: Color) -> str | tuple[float, ...]:
    """A checked colour that can be hashed and stored."""
    if isinstance(color, str):
        palettes.paint_of(color)
        return color
    return tuple(round(channel, 6) for channel in rgba(color))


def ink(color: Color) -> Color:
    """`plain_color`, for one that may be left out."""
    return None if color is None else plain_color(color)
