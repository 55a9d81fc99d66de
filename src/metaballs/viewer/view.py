"""A live window. This picks the `Mode` for what is to be shown, and `window` runs it.

A new kind of subject is a file with a `Mode`, and a line here.
"""

from collections.abc import Sequence
from typing import Any, overload

from metaballs import checks
from metaballs.colors import Color
from metaballs.field.field import Field
from metaballs.melt.canvases import canvas_for
from metaballs.melt.grid import BlobGrid
from metaballs.meshing.mesh import Mesh
from metaballs.messages import say
from metaballs.rendering.layered.layer import Layer, is_layered
from metaballs.rendering.render import is_gpu
from metaballs.rendering.viewport import Size, frame, sides_of
from metaballs.scene.scene import Scene


@overload
def view(
    subject: Scene | Field | Mesh | Layer | Sequence[Any],
    size: Size | None = ...,
    *,
    name: str = ...,
    background: Color = ...,
    device: str = ...,
) -> Scene: ...
@overload
def view(
    subject: BlobGrid,
    size: Size | None = ...,
    *,
    name: str = ...,
    background: Color = ...,
    device: str = ...,
) -> BlobGrid: ...
def view(
    subject: Scene | Field | Mesh | Layer | Sequence[Any] | BlobGrid,
    size: Size | None = None,
    *,
    name: str = "scene",
    background: Color = None,
    device: str = "cpu",
) -> Scene | BlobGrid:
    """Show a scene, a field, layers or soft blobs until the window closes. Returns it as left.

    Args:
        size: The window's first `(width, height)`, or its longer side.
        name: Its title. Files are saved in the current folder as NAME-1.png, NAME-1.toml and so on.
        background: A colour to draw over, in place of a scene's own.
        device: What draws it, as `render` takes it.
    """
    is_gpu(device)  # An absent one fails here, before a window opens.
    if isinstance(subject, BlobGrid):
        return _view_blobs(subject, size, name, background, device)
    if not (isinstance(subject, Scene | Field) or is_layered(subject)):
        raise TypeError(
            f"view takes a Scene, a Field, layers or a BlobGrid, not {checks.quoted(subject)}"
        )
    scene = subject if isinstance(subject, Scene) else Scene(subject)
    scene = scene if background is None else scene.replace(background=background)
    if scene.legend:
        say("A window draws no legend. For that, render the scene.")
    return (_view_flat if scene.field.dim == 2 else _view_solid)(scene, size, name, device)


def _view_solid(scene: Scene, size: Size | None, name: str, device: str) -> Scene:
    from metaballs.viewer.orbit import OrbitMode
    from metaballs.viewer.window import Window

    mode = OrbitMode(scene) if size is None else OrbitMode(scene, sides_of(size))
    Window(mode.on(device), name).run()
    return mode.scene


def _view_flat(scene: Scene, size: Size | None, name: str, device: str) -> Scene:
    from metaballs.viewer.flat import FlatMode
    from metaballs.viewer.window import Window

    mode = FlatMode(scene)
    Window(mode.on(device), name).run(
        None if size is None else frame(scene.field, size, scene.view, 1)[:2]
    )
    return mode.scene


def _view_blobs(
    grid: BlobGrid, size: Size | None, name: str, background: Color, device: str
) -> BlobGrid:
    from metaballs.viewer.melting import MeltMode
    from metaballs.viewer.window import Window

    mode = MeltMode(grid, background)
    Window(mode.on(device), name).run(
        None if size is None else canvas_for(grid.size, size, mode.bounds)[:2]
    )
    return grid
