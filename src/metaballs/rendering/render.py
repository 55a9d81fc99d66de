"""A field to a picture."""

from typing import Any

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.blocks.grid import SIDE, Grid
from metaballs.checks import Bounds
from metaballs.colors import Color
from metaballs.field.field import Field, require_field
from metaballs.field.strays import mention_strays
from metaballs.rendering import screens
from metaballs.rendering.camera import Camera, camera_or_default
from metaballs.rendering.flat import kernels
from metaballs.rendering.packing import Screen
from metaballs.rendering.picture import Picture, require_room
from metaballs.rendering.plans import Plan
from metaballs.rendering.raytrace.framing import Framing, fit_camera
from metaballs.rendering.raytrace.image import trace_image
from metaballs.rendering.raytrace.prepared import Prepared, prepare
from metaballs.rendering.raytrace.setup import RenderSetup, render_setup
from metaballs.rendering.styles.base import Style, plain_color
from metaballs.rendering.styles.catalog import style_for
from metaballs.rendering.targets import delivered, pixels_for, size_of
from metaballs.rendering.viewport import DEFAULT_SIZE, Size, View, frame, sides_of

_TRACED_BYTES = 13
"""For each pixel of a 3D picture: its colour twice, its depth, and a mark for edges."""


def render(
    field: Field,
    size: Size | None = None,
    bounds: Bounds = None,
    style: Style | str | None = None,
    camera: Camera | None = None,
    *,
    background: Color = None,
    antialias: bool = True,
    depth: bool = False,
    out: Any = None,
    device: str = "cpu",
) -> Picture:
    """Draw a field: in 2D with y pointing down, or in 3D by tracing rays.

    Args:
        size: `(width, height)`, or the longer side. Left out, it is that of `out`, or 512.
        bounds: The `(low_corner, high_corner)` to show, where any side may be `None`, or
            `"pixels"` for one unit to a pixel from (0, 0). Left out, it holds the whole surface.
            In 3D the surface is cut and capped at them.
        style: A style, or the name of one. Left out, it is `"solid"` in 2D and `"glossy"` in 3D.
        camera: For a 3D field. Left out, it frames the surface, with z up.
        background: A colour to draw over. Left out, it is transparent.
        antialias: Whether edges are smooth.
        depth: For a 3D field, whether to fill in the picture's `depth`.
        out: A (height, width, 4) uint8 array to fill, which saves allocating one for each frame.
            Or a pygame Surface, where the picture goes over what is there.
        device: `"cpu"`, `"gpu"` for the best one here, or `"cuda"`, `"vulkan"` or `"metal"`.
    """
    require_field("render", field)
    if not len(field) and bounds is not None and np.shape(np.array(bounds, object)) in ((), (2, 2)):
        # `Field([])` cannot know that it is 2D, as when a game's last ball is gone.
        field = Field(np.empty((0, 2)), falloff=field.falloff)
    style = style_for(style, field.dim)
    background = None if background is None else plain_color(background)
    size = (DEFAULT_SIZE if size is None else size) if out is None else size_of(out, size)
    if field.dim == 3:
        prepared = prepare(field, checks.box(bounds, 3))
        framing = fit_camera(prepared, camera_or_default(camera), sides_of(size), style.floor)
        if camera is None or camera.position is None:
            mention_strays(prepared.strays)
        return render_prepared(prepared, framing, style, background, antialias, depth, device, out)
    if camera is not None or depth:
        raise ValueError("camera and depth are for a 3D field, and this one is 2D; use bounds")
    plan = style.plan(field, antialias, background)
    view = frame(field, size, bounds, style.faintest(field), style.overhang)
    if out is not None and screens.is_surface(out):
        with screens.opened(out) as (words, screen):
            _draw(field, plan, view, words, screen, device)
        return screens.SurfacePicture(out, view.bounds)
    pixels = pixels_for(out, view.width, view.height)
    _draw(field, plan, view, pixels.view(np.int32)[..., 0], None, device)
    return delivered(Picture(pixels, view.bounds, plan.palette), out)


def is_gpu(device: str) -> bool:
    """Whether this names a GPU, which is then started. For the CPU, no GPU code is imported."""
    if device == "cpu":
        return False
    from metaballs.gpu.devices import start

    start(device)
    return True


def trace_pixels(
    setup: RenderSetup, antialias: bool, depths: Array | None, device: str, out: Any = None
) -> Array:
    """The pixels of a 3D picture, from either device. They are `out` if a kernel can fill it."""
    pixels = pixels_for(out, *setup.lens.size)
    words = pixels.view(np.int32)[..., 0]
    if is_gpu(device):
        from metaballs.rendering.raytrace import gpu_image

        gpu_image.trace_image(setup, antialias, words, depths)
    else:
        trace_image(setup, antialias, words, depths)
    return pixels


def render_prepared(
    prepared: Prepared,
    framing: Framing,
    style: Style,
    background: Color,
    antialias: bool = True,
    depth: bool = False,
    device: str = "cpu",
    out: Any = None,
) -> Picture:
    """A 3D picture whose camera and size are settled."""
    require_room(*framing.size, _TRACED_BYTES)
    setup = render_setup(prepared, style.look(prepared, framing.camera), framing, background)
    depths = np.empty(framing.size[::-1], np.float32) if depth else None
    low, high = prepared.box.tolist()
    pixels = trace_pixels(setup, antialias, depths, device, out)
    picture = Picture(pixels, (tuple(low), tuple(high)), camera=framing.camera, depth=depths)
    return delivered(picture, out)


def _draw(
    field: Field, plan: Plan, view: View, words: Array, screen: Screen | None, device: str
) -> None:
    width, height, left, top, pixel = view
    grid = Grid((left + pixel / 2, top + pixel / 2, 0.0), (pixel, pixel, 1.0), SIDE)
    if is_gpu(device):
        from metaballs.rendering.flat import gpu_kernels

        gpu_kernels.draw(plan, field.balls, grid, (width, height), words, screen)
    else:
        kernels.draw(plan, field.balls, grid, (width, height), words, screen)
