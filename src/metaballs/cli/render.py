"""`metaballs render`."""

from dataclasses import replace
from pathlib import Path

import metaballs as mb
from metaballs.cli.options import (
    BallOptions,
    BoundsText,
    Output,
    parse_bounds,
    parse_size,
    require_output,
    say,
)


def render(
    input: Path,
    /,
    *,
    output: Output,
    size: str | None = None,
    style: str | None = None,
    bounds: BoundsText = None,
    balls: BallOptions | None = None,
) -> None:
    """Draw a particle file.

    Args:
        input: A PLY file or a table of numbers.
        output: A .png, .jpg, .webp, .tif or .bmp file.
        size: The longer side in pixels, or WIDTHxHEIGHT. The default is 512.
        style: solid (the default) or palette.
        bounds: What to show, as LOW:HIGH, such as '0,0:16,9', or 'pixels'.
    """
    from metaballs.files.images import IMAGE_FORMATS
    from metaballs.files.output import by_ending

    by_ending(output, IMAGE_FORMATS, "save a picture as")
    require_output(output, input)
    balls = balls or BallOptions()
    particles = balls.read(input)
    if particles.positions.shape[1] == 3:
        if particles.positions[:, 2].any():
            say("The points are 3D. Drawing them flat, as seen from above.")
        flip = -1 if particles.positions[:, 2].any() else 1
        particles = replace(particles, positions=particles.positions[:, :2] * (1, flip))
    picture = mb.render(balls.field(particles), parse_size(size), parse_bounds(bounds), style)
    picture.save(output)
    print("{}: {}x{}".format(output, *picture.size))
