"""The styles that only a 2D field can have."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.checks import between
from metaballs.colors import DEFAULT_COLOR, Color
from metaballs.field.falloffs import Falloff, InfiniteSupport
from metaballs.field.field import Field
from metaballs.formulas import shading
from metaballs.formulas.relief import Relief
from metaballs.rendering import palettes
from metaballs.rendering.flat import indexed
from metaballs.rendering.plans import HARD, Banded, Indexed, Plan, Shaded, TwoTones
from metaballs.rendering.styles.base import Style, ink, plain_color
from metaballs.rendering.styles.profiles import creaseless_curve, profile


def shaded_plan(
    shader: shading.Shader,
    field: Field,
    color: Color,
    sharpness: float,
    background: Color,
    radii: Array | None = None,
    lamp: tuple[float, float] = (0.0, 0.0),
    relief: Relief | None = None,
    faintest: float = 1.0,
    overhang: float = 0.0,
) -> Plan:
    """The last two are as in `SumOptions`, but for the width of a smooth edge."""
    usual = palettes.paint_of(color or DEFAULT_COLOR)
    colors = None if color else field.linear_colors
    behind = palettes.paint_of(background or "transparent")
    painted = colors is not None or radii is not None
    linear, overhang = float(field.balls.infinite_support), overhang + 0.5 / sharpness
    options = shading.SumOptions(sharpness * painted, *lamp, linear, faintest, overhang)
    return Plan(field.curve, Shaded(shader, usual, colors, radii, behind, options, relief))


@dataclass(frozen=True)
class Solid(Style):
    """Flat colour with a smooth edge.

    Args:
        color: For all balls, in place of their own.
    """

    name = "solid"
    color: Color = None

    def __post_init__(self) -> None:
        self._keep(color=ink(self.color))

    def plan(self, field: Field, sharpness: float, background: Color) -> Plan:
        return shaded_plan(shading.SolidShader(sharpness), field, self.color, sharpness, background)


@lru_cache(maxsize=32)
def _two_tones(inside: Color, outside: Color) -> tuple[TwoTones, Array]:
    palette = palettes.table(("transparent", inside), 2, outside)
    words = palette.view(np.int32).ravel().tolist()
    return TwoTones(words[-1], words[0]), palette


@dataclass(frozen=True)
class Threshold(Style):
    """Two tones and none between them, so never anti-aliased. A background replaces `outside`."""

    name = "threshold"
    inside: Color = "white"
    outside: Color = "black"

    def __post_init__(self) -> None:
        self._keep(inside=plain_color(self.inside), outside=plain_color(self.outside))

    def plan(self, field: Field, sharpness: float, background: Color) -> Plan:
        tones, palette = _two_tones(self.inside, background or self.outside)
        return Plan(field.curve, tones, palette)


@dataclass(frozen=True)
class Membrane(Style):
    """The surface alone: a band of values, which swells where balls meet, or an even stroke.

    Args:
        margin: The band holds the values this close to the threshold, as a share of it.
        width: In pixels, for a stroke in place of the band.
        color: For all balls, in place of their own.
    """

    name = "membrane"
    margin: float = 0.1
    width: float | None = None
    color: Color = None

    def __post_init__(self) -> None:
        self._keep(
            margin=between("margin", self.margin, 0.001, 0.99),
            width=None if self.width is None else checks.positive("width", self.width),
            color=ink(self.color),
        )

    def faintest(self, field: Field) -> float:
        return 1.0 if self.width else 1 - self.margin

    @property
    def overhang(self) -> float:
        return (self.width or 0) / 2

    def plan(self, field: Field, sharpness: float, background: Color) -> Plan:
        if self.width is None:
            band = shading.BandShader(sharpness, self.margin)
            faintest = self.faintest(field)
            return shaded_plan(band, field, self.color, sharpness, background, faintest=faintest)
        stroke = shading.StrokeShader(sharpness, self.width / 2, profile(field.falloff).bend)
        overhang = (stroke.half_width + 0.5) / shading.LEAST_GROWTH
        plan = shaded_plan(stroke, field, self.color, sharpness, background, overhang=overhang)
        return plan._replace(curve=creaseless_curve(field))


@lru_cache(maxsize=32)
def _bias(falloff: Falloff) -> float:
    return indexed.bias(falloff.fit(np.ones(1))[0]) if isinstance(falloff, InfiniteSupport) else 0.0


@dataclass(frozen=True)
class Palette(Style):
    """The value itself, as entry `int(255 * value / (top * threshold))` of 256 colours.

    Args:
        colors: `"sine"` for the demo effect's, `"grey"`, the name of a colour map in cmap's
            catalogue, or a list of colours to blend. A background shows through their alpha.
        bands: How many flat colours to use. The last begins at `top`.
        top: The value that gets the last colour, in thresholds. Above 1 shows the inside.
    """

    name = "palette"
    colors: str | Sequence[Color] = "sine"
    bands: int | None = None
    top: float = 1.0

    def __post_init__(self) -> None:
        if not isinstance(self.colors, str):
            if not isinstance(self.colors, Sequence | np.ndarray) or len(self.colors) < 2:
                raise ValueError(
                    "colors must be the name of a colour map or a list of two or more colours,"
                    f" not {checks.quoted(self.colors)}"
                )
            self._keep(colors=tuple(map(plain_color, self.colors)))
        if self.bands is not None:
            if self.bands not in range(2, 257):
                raise ValueError(
                    f"bands must be a whole number from 2 to 256, not {checks.quoted(self.bands)}"
                )
            self._keep(bands=int(self.bands))
        self._keep(top=checks.positive("top", self.top))
        palettes.table(self.colors, self.bands, None)

    def faintest(self, field: Field) -> float:
        return profile(field.falloff).faintest * min(self.top, 1)

    def plan(self, field: Field, sharpness: float, background: Color) -> Plan:
        if self.bands and sharpness < HARD:
            palette, edges = (
                palettes.banded_table(self.colors, self.bands, background),
                self.bands - 1,
            )
            bands = Banded(
                palette.view(np.int32), float(edges), self.top / edges, float(255 // edges)
            )
            return Plan(field.curve, bands, palette)
        palette = palettes.table(self.colors, self.bands, background)
        own = Indexed(palette.view(np.int32), 255 / self.top, _bias(field.falloff))
        return Plan(field.curve, own, palette)


@dataclass(frozen=True)
class Glow(Style):
    """Balls of light, at their best on a dark background. The halo ends where their reach does.

    Args:
        halo: How bright it is outside the surface, from 0 to 1.
        core: How white the middle gets, from 0 to 1.
        color: For all balls, in place of their own.
    """

    name = "glow"
    halo: float = 0.6
    core: float = 0.9
    color: Color = None

    def __post_init__(self) -> None:
        self._keep(
            halo=between("halo", self.halo, 0, 1),
            core=between("core", self.core, 0, 1),
            color=ink(self.color),
        )

    def faintest(self, field: Field) -> float:
        return profile(field.falloff).faintest

    def plan(self, field: Field, sharpness: float, background: Color) -> Plan:
        fading = profile(field.falloff)
        shader = shading.GlowShader(self.halo, self.core, fading.gentle, fading.end)
        return shaded_plan(
            shader, field, self.color, sharpness, background, faintest=fading.faintest
        )
