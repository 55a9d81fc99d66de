"""A field to a picture."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.blocks.grid import SIDE, Grid
from metaballs.checks import Bounds
from metaballs.colors import Color
from metaballs.compute.compiling import expect
from metaballs.data.legends import Legend
from metaballs.field.field import Field, require_field
from metaballs.field.strays import mention_strays
from metaballs.messages import collected_notes
from metaballs.rendering import screens
from metaballs.rendering.bulk import bulk_grid
from metaballs.rendering.camera import Camera, camera_or_default
from metaballs.rendering.flat import kernels, specks, supersampling
from metaballs.rendering.layered.compositing import box_round, lay_over
from metaballs.rendering.layered.integrator import LayeredIntegrator
from metaballs.rendering.layered.layer import Layer, as_layers, dim_of, is_layered, is_plain
from metaballs.rendering.layered.setup import LayeredSetup, layered_setup
from metaballs.rendering.layered.stack import Member, Stack, stacked
from metaballs.rendering.legends.choice import LegendChoice, checked_choice, legends_of, no_legend
from metaballs.rendering.packing import Screen
from metaballs.rendering.picture import Picture, require_room
from metaballs.rendering.plans import HARD, SMOOTH, Drawing, Plan, Shaded
from metaballs.rendering.raytrace.framing import Framing, fit_camera
from metaballs.rendering.raytrace.image import trace_image
from metaballs.rendering.raytrace.integrator import Integrator
from metaballs.rendering.raytrace.prepared import Framed, Prepared, prepare
from metaballs.rendering.raytrace.setup import RenderSetup, render_setup
from metaballs.rendering.styles.base import Style, plain_color
from metaballs.rendering.styles.catalog import style_for
from metaballs.rendering.styles.traced import Glass
from metaballs.rendering.targets import delivered, pixels_for, size_of
from metaballs.rendering.viewport import DEFAULT_SIZE, Size, View, frame, margin_for, sides_of

_THUMBNAIL = 96
_TRACED_BYTES = 13
"""For each pixel of a 3D picture: its colour twice, its depth, and a mark for edges."""


def render(
    field: Field | Layer | Sequence[Any] | Any,
    size: Size | None = None,
    bounds: Bounds = None,
    style: Style | str | None = None,
    camera: Camera | None = None,
    *,
    background: Color = None,
    antialias: bool = True,
    depth: bool = False,
    legend: LegendChoice = False,
    out: Any = None,
    device: str = "cpu",
) -> Picture:
    """Draw in 2D with y pointing down, or in 3D by tracing rays.

    Args:
        field: A field, a mesh, a `Layer`, or a list of those. In 2D, later ones lie on top.
        size: `(width, height)`, or the longer side. Left out, it is that of `out`, or 512.
        bounds: The `(low_corner, high_corner)` to show, where any side may be `None`, or
            `"pixels"` for one unit to a pixel from (0, 0). Left out, it holds the whole surface.
            In 3D the surface is cut and capped at them.
        style: A style, or the name of one. Left out, it is `"solid"` in 2D and `"glossy"` in 3D.
        camera: For a 3D field. Left out, it frames the surface, with z up.
        background: A colour to draw over. Left out, it is transparent.
        antialias: Whether edges are smooth.
        depth: For a 3D field, whether to fill in the picture's `depth`.
        legend: Whether to draw what the colours stand for, or a `Legend` or a list of them to draw.
            The picture keeps its size, and the subject makes room.
        out: A (height, width, 4) uint8 array to fill, which saves allocating one for each frame.
            Or a pygame Surface, where the picture goes over what is there.
        device: `"cpu"`, `"gpu"` for the best one here, or `"cuda"`, `"vulkan"` or `"metal"`.
    """
    options = background, antialias, depth, out, device
    if legend is not False and (choice := checked_choice(legend)):
        return _render_with_legends(choice, as_layers(field), size, bounds, style, camera, *options)
    if is_layered(field):
        return _render_layers(as_layers(field), size, bounds, style, camera, *options)
    require_field("render", field)
    assert isinstance(field, Field)
    if not len(field) and bounds is not None and np.shape(np.array(bounds, object)) in ((), (2, 2)):
        # `Field([])` cannot know that it is 2D, as when a game's last ball is gone.
        field = Field(np.empty((0, 2)), falloff=field.falloff)
    style = style_for(style, field.dim)
    background = None if background is None else plain_color(background)
    size = _size(size, out)
    if field.dim == 3:
        prepared = prepare(field, checks.box(bounds, 3))
        framing = _framing(prepared, camera, size, style)
        return render_prepared(prepared, framing, style, background, antialias, depth, device, out)
    _require_flat(camera, depth)
    expect("flat")
    view = frame(field, size, bounds, style.faintest(field), style.overhang)
    if out is not None and screens.is_surface(out):
        with screens.opened(out) as (words, screen):
            _draw(field, style, antialias, background, view, words, screen, device)
        return screens.SurfacePicture(out, view.bounds)
    pixels = pixels_for(out, view.width, view.height)
    words = pixels.view(np.int32)[..., 0]
    plan = _draw(field, style, antialias, background, view, words, None, device)
    return delivered(Picture(pixels, view.bounds, plan.palette), out)


def _size(size: Size | None, out: Any) -> Size:
    return (DEFAULT_SIZE if size is None else size) if out is None else size_of(out, size)


def _require_flat(camera: Camera | None, depth: bool) -> None:
    if camera is not None or depth:
        raise ValueError("camera and depth are for a 3D field, and this one is 2D; use bounds")


def has_floor(subject: Framed, style: Style) -> bool:
    """`style` is the picture's."""
    members = subject.members if isinstance(subject, Stack) else []
    return any(each.floor for each in (style, *(m.style for m in members if m.style)))


def _framing(subject: Framed, camera: Camera | None, size: Size, style: Style) -> Framing:
    framing = fit_camera(
        subject, camera_or_default(camera), sides_of(size), has_floor(subject, style)
    )
    if camera is None or camera.position is None:
        mention_strays(subject.strays)
    return framing


def _render_layers(
    layers: Sequence[Layer],
    size: Size | None,
    bounds: Bounds,
    style: Style | str | None,
    camera: Camera | None,
    background: Color,
    antialias: bool,
    depth: bool,
    out: Any,
    device: str,
) -> Picture:
    style = style_for(style, dim := dim_of(layers))
    layers = [layer for layer in layers if layer.field.dim == dim]
    background = None if background is None else plain_color(background)
    size = _size(size, out)
    if dim == 3:
        stack = stacked(layers, checks.box(bounds, 3))
        framing = _framing(stack, camera, size, style)
        return render_prepared(stack, framing, style, background, antialias, depth, device, out)
    _require_flat(camera, depth)
    styles = [layer.style or style for layer in layers]
    if not isinstance(bounds, str):
        margin = margin_for(min(sides_of(size)), max(each.overhang for each in styles))
        bounds = box_round(layers, styles, checks.box(bounds, 2), margin)
    view = frame(layers[0].field, size, bounds, 1.0)
    pixels, top = pixels_for(out, *view[:2]), pixels_for(None, *view[:2]).view(np.int32)[..., 0]
    words, nothing = pixels.view(np.int32)[..., 0], Field(np.empty((0, 2)))
    _draw(nothing, styles[0], antialias, background, view, words, None, device)
    for layer, own in zip(layers, styles, strict=True):
        _draw(layer.field, own, antialias, "transparent", view, top, None, device)
        lay_over(words, top, layer, view)
    return delivered(Picture(pixels, view.bounds), out)


def _render_with_legends(
    choice: bool | tuple[Legend, ...],
    layers: Sequence[Layer],
    size: Size | None,
    bounds: Bounds,
    style: Style | str | None,
    camera: Camera | None,
    background: Color,
    antialias: bool,
    depth: bool,
    out: Any,
    device: str,
) -> Picture:
    from metaballs.rendering.legends.sheet import sheet_for

    style = style_for(style, dim := dim_of(layers))
    if not (legends := choice if isinstance(choice, tuple) else legends_of(layers, style)):
        raise no_legend(layers)
    size = _size(size, out)
    sides = sides_of(size)
    if isinstance(bounds, str) and bounds == "pixels":
        bounds = (0, 0), (sides := (sides[0], sides[-1]))
    first, placed = layers[0], camera_or_default(camera).position is not None
    bare = len(layers) == 1 and is_plain(first)
    # In 3D a layer keeps its BVH from the thumbnail that gives the subject's shape.
    subject = first.field if bare and dim == 2 else layers
    draw = partial(render, subject, bounds=bounds, style=style, camera=camera, device=device)
    with collected_notes():
        width, height = sides if placed and len(sides) == 2 else draw(_THUMBNAIL).size
    sheet = sheet_for(legends, sides, width / height, background)
    if camera and placed:
        draw = partial(draw, camera=camera.reshaped(width / height, sheet.room))
    shown = draw(sheet.room, background=background, antialias=antialias, depth=depth)
    return sheet.holding(shown, out)


def setup_for(
    subject: Framed, framing: Framing, style: Style, background: Color, device: str
) -> RenderSetup | LayeredSetup:
    """One plain solid needs none of the work of layers, and the GPU can draw it."""
    if isinstance(subject, Stack):
        alone = subject.alone
        # Glass would show that they are one, since what lies within it would be gone.
        if not isinstance(subject.members[0].style or style, Glass):
            alone = alone or (subject.as_one if device != "cpu" or subject.is_plain else None)
        if alone and not (alone.style and style.floor):
            subject, style = alone.prepared, alone.style or style
    if isinstance(subject, Prepared):
        if (look := style.look(subject, framing.camera)).is_simple:
            return render_setup(subject, look, framing, background)
        subject = Stack([Member(subject, None, 1.0)], subject.box, subject.spheres)
    assert isinstance(subject, Stack)
    return layered_setup(subject, style, framing, background)


def is_gpu(device: str) -> bool:
    """Whether this names a GPU, which is then started. For the CPU, no GPU code is imported."""
    if device == "cpu":
        return False
    from metaballs.gpu.devices import start

    start(device)
    return True


def trace_pixels(
    setup: RenderSetup | LayeredSetup,
    antialias: bool,
    depths: Array | None,
    device: str,
    out: Any = None,
) -> Array:
    """The pixels of a 3D picture, from either device. They are `out` if a kernel can fill it."""
    pixels = pixels_for(out, *setup.lens.size)
    words = pixels.view(np.int32)[..., 0]
    if isinstance(setup, LayeredSetup):
        if device != "cpu":
            raise ValueError(
                "a GPU draws no water, tiled floor, or 3D layers that are see-through, cut, or"
                ' unlike in style or kind; use device="cpu"'
            )
        trace_image(LayeredIntegrator(setup, words), antialias, depths)
    elif is_gpu(device):
        from metaballs.rendering.raytrace import gpu_image

        gpu_image.trace_image(setup, antialias, words, depths)
    else:
        trace_image(Integrator(setup, words), antialias, depths)
    return pixels


def render_prepared(
    prepared: Framed,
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
    setup = setup_for(prepared, framing, style, background, device)
    depths = np.empty(framing.size[::-1], np.float32) if depth else None
    low, high = prepared.box.tolist()
    pixels = trace_pixels(setup, antialias, depths, device, out)
    picture = Picture(pixels, (tuple(low), tuple(high)), camera=framing.camera, depth=depths)
    return delivered(picture, out)


def _draw(
    field: Field,
    style: Style,
    antialias: bool,
    background: Color,
    view: View,
    words: Array,
    screen: Screen | None,
    device: str,
) -> Plan:
    plan = style.plan(field, SMOOTH if antialias else HARD, background)
    width, height, left, top, pixel = view
    grid = Grid((left + pixel / 2, top + pixel / 2, 0.0), (pixel, pixel, 1.0), SIDE)
    size = width, height
    drawing = Drawing(
        plan, field.balls, grid, size, bulk_grid(plan.bulk, field.centers, grid, size)
    )
    painter: Any = kernels
    if is_gpu(device):
        from metaballs.rendering.flat import gpu_kernels as painter
    smooth = antialias and isinstance(plan.painting, Shaded)
    if smooth and (cells := specks.cells_of(field, grid, size)):
        sharp = style.plan(field, cells.sharpness, background)
        supersampling.draw(painter, drawing, sharp, cells, words, screen)
    else:
        painter.draw(drawing, words, screen)
    return plan
