"""`metaballs view`."""

from pathlib import Path

import metaballs as mb
from metaballs.cli import melt
from metaballs.cli.cameras import CameraOptions
from metaballs.cli.inputs import LayerOptions
from metaballs.cli.options import BallOptions, BoundsText, parse_size, refuse
from metaballs.cli.scenes import SceneOptions
from metaballs.io.naming import NUMBER


def view(
    input: Path = Path("lava"),
    /,
    *others: Path,
    style: str | None = None,
    background: str | None = None,
    size: str | None = None,
    bounds: BoundsText = None,
    motion: str | None = None,
    texels: int | None = None,
    device: str = "cpu",
    layers: LayerOptions | None = None,
    camera: CameraOptions | None = None,
    balls: BallOptions | None = None,
) -> None:
    """Edit a 2D scene, orbit a 3D one, or poke an image, in a window. H there lists the controls.

    Args:
        input: A .toml or .json scene, a shape, a particle file, an image, or a name from
            `metaballs demo --list`. {} stands for a frame number.
        others: More inputs, each of which is a layer.
        style: solid, threshold, membrane, palette or glow in 2D. matte, metal, glass, water or
            depth in 3D. glossy, toon or normals in both. With many inputs, it may be a list.
        background: A CSS name or hex.
        size: The window's longer side in pixels, or WIDTHxHEIGHT.
        bounds: What to show, as LOW:HIGH, such as 0,0:16,9.
        motion: lava, bounce, orbit or none.
        texels: For an image, the most blobs along its longer side.
        device: What draws it: cpu, gpu, cuda, vulkan or metal.
    """
    balls, camera = balls or BallOptions(), camera or CameraOptions()
    layers = layers or LayerOptions()
    if not others and (input == Path(melt.DEMO) or melt.is_image(input)):
        refuse("an image", **vars(layers))
        refuse("an image", style=style, bounds=bounds, motion=motion, **balls.given, **camera.given)
        grid = mb.BlobGrid(input if input.suffix else mb.BlobGrid.demo().texels, texels)
        mb.view(grid, parse_size(size), name=input.stem, background=background, device=device)
        return
    refuse("a scene", texels=texels)
    dim, still = 3 if camera.given else None, motion in (None, "none")
    if not still:
        refuse("a scene with --motion", focus=layers.focus)
    scene = layers.scene(
        (input, *others), style, balls, camera, dim, film=not motion, layered=still
    )
    options = SceneOptions(background=background, bounds=bounds, motion=motion)
    name = NUMBER.sub("", input.stem).strip("_-. ") or "frames"
    mb.view(options.applied(scene), parse_size(size), name=name, device=device)
