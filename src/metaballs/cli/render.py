"""`metaballs render`."""

from dataclasses import replace
from pathlib import Path

from metaballs.cli.cameras import CameraOptions
from metaballs.cli.inputs import LayerOptions
from metaballs.cli.options import BallOptions, Output, refuse, require_output
from metaballs.cli.scenes import SceneOptions


def render(
    input: Path,
    /,
    *others: Path,
    output: Output,
    first: int | None = None,
    last: int | None = None,
    options: SceneOptions | None = None,
    layers: LayerOptions | None = None,
    camera: CameraOptions | None = None,
    balls: BallOptions | None = None,
) -> None:
    """Turn a scene, a shape, particles or a molecule into a picture, an animation or an outline.

    Args:
        input: A .toml or .json scene, a demo's name, a shape (.svg, .stl, .obj, .3mf, .glb, or a
            closed .ply), or a particle or molecule file. {} stands for a frame number, and makes a
            film, as does one file of many frames. Options replace a scene's own settings.
        others: More inputs, each of which is a layer of the picture.
        output: A picture (.png, .jpg, .tif, .bmp), an animation (.gif, .webp, .apng, .mp4, .webm,
            or a picture with {} for the frame's number), an outline (.svg, .dxf, .geojson), a mesh
            (as `metaballs mesh` writes), a live page (.html), a shader (.glsl) or a
            scene (.toml, .json).
        first: The number of the first of the input's frames to draw.
        last: The number of the last.
    """
    from metaballs.io.animations.formats import is_animation
    from metaballs.io.output import by_ending
    from metaballs.scene.exports import EXPORTS

    kind = by_ending(output, EXPORTS, "save a scene as")
    options, camera = options or SceneOptions(), camera or CameraOptions()
    for path in filter(None, (output, options.depth)):
        for source in (input, *others):
            require_output(path, source)
    up = None
    if 3 not in kind.dims:  # An outline has no camera, but its y may point either way.
        up, camera = camera.up, replace(camera, up=None)
    dim = 3 if camera.given or 2 not in kind.dims else None
    frames = {"first": first, "last": last, "fps": options.fps or 30}
    own_movement = options.motion or (options.seconds and not camera.turntable)
    film = not own_movement and (is_animation(output) or options.time is not None)
    layers = layers or LayerOptions()
    if options.motion not in (None, "none"):
        refuse("a scene with --motion", focus=layers.focus)
    scene = layers.scene(
        (input, *others),
        options.style,
        balls or BallOptions(),
        camera,
        dim,
        film=film,
        layered=kind.holds_layers and options.motion in (None, "none"),
        **frames,
    )
    replace(options, style=None).write(scene, output, CameraOptions(), up)
