"""`metaballs render`."""

from pathlib import Path

from metaballs.cli.options import BallOptions, Output, require_output
from metaballs.cli.scenes import SceneOptions, scene_in


def render(
    input: Path,
    /,
    *,
    output: Output,
    options: SceneOptions | None = None,
    balls: BallOptions | None = None,
) -> None:
    """Turn a scene or a particle file into a picture, an animation or an outline.

    Args:
        input: A .toml or .json scene, or a particle file. Options replace a scene's own settings.
        output: A picture (.png, .jpg, .tif, .bmp), an animation (.gif, .webp, .apng, .mp4, .webm,
            or a picture with {} for the frame's number), an outline (.svg, .dxf, .geojson) or a
            scene (.toml, .json).
    """
    from metaballs.files.output import by_ending
    from metaballs.scene.exports import EXPORTS

    kind = by_ending(output, EXPORTS, "save a scene as")
    require_output(output, input)
    scene = scene_in(input, balls or BallOptions(), flat=3 not in kind.dims)
    (options or SceneOptions()).write(scene, output)
