"""`metaballs view`."""

from pathlib import Path

import metaballs as mb
from metaballs.cli import melt
from metaballs.cli.options import BallOptions, BoundsText, parse_size
from metaballs.cli.scenes import SceneOptions, scene_in


def view(
    input: Path = Path("lava"),
    /,
    *,
    style: str | None = None,
    background: str | None = None,
    size: str | None = None,
    bounds: BoundsText = None,
    motion: str | None = None,
    texels: int | None = None,
    balls: BallOptions | None = None,
) -> None:
    """Play and edit a scene, or poke and melt an image, in a window. H there lists the controls.

    Args:
        input: A .toml or .json scene, a particle file, an image, or a name from
            `metaballs demo --list`.
        style: solid, threshold, membrane, palette, glow or glossy.
        background: A CSS name or hex.
        size: The window's longer side in pixels, or WIDTHxHEIGHT.
        bounds: What to show, as LOW:HIGH, such as '0,0:16,9'.
        motion: lava, bounce, orbit or none.
        texels: For an image, the most blobs along its longer side.
    """
    from metaballs.scene.demos import demo_file

    balls = balls or BallOptions()
    if input == Path(melt.DEMO) or melt.is_image(input):
        changed = {
            name: True for name, own in vars(balls).items() if own != getattr(BallOptions, name)
        }
        melt.refuse("an image", style=style, bounds=bounds, motion=motion, **changed)
        grid = mb.BlobGrid(input if input.suffix else mb.BlobGrid.demo().texels, texels)
        mb.view(grid, parse_size(size), name=input.stem, background=background)
        return
    melt.refuse("a scene", texels=texels)
    scene = scene_in(input if input.suffix else demo_file(str(input)), balls)
    options = SceneOptions(style=style, background=background, bounds=bounds, motion=motion)
    mb.view(options.applied(scene), parse_size(size), name=input.stem)
