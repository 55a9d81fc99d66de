"""Every style by its name, which stands for its defaults."""

from metaballs import checks
from metaballs.rendering.styles.base import Style
from metaballs.rendering.styles.flat import Glow, Membrane, Palette, Solid, Threshold
from metaballs.rendering.styles.relief import Glossy, Normals, Toon
from metaballs.rendering.styles.traced import Depth, Glass, Matte, Metal, Water

STYLES: dict[str, Style] = {
    style.name: style
    for style in (
        *(Solid(), Threshold(), Membrane(), Palette(), Glow(), Glossy()),
        *(Matte(), Metal(), Glass(), Water(), Toon(), Normals(), Depth()),
    )
}


def styles_for(dim: int) -> dict[str, Style]:
    return {name: style for name, style in STYLES.items() if dim in style.dims}


def style_for(style: Style | str | None, dim: int) -> Style:
    """A style that can draw a field of this many dimensions. Left out, it is the default."""
    chosen = checks.named("style", style or ("solid" if dim == 2 else "glossy"), STYLES, Style)
    if dim not in chosen.dims:
        raise ValueError(
            f"the style {chosen.name!r} cannot draw a {dim}D field;"
            f" choose from {', '.join(styles_for(dim))}"
        )
    return chosen
