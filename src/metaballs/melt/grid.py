"""The public grid of blobs: it checks what users pass, and runs the physics and the two passes."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from metaballs import checks, limits
from metaballs.arrays import Array
from metaballs.checks import Bounds
from metaballs.colors import Color, rgba
from metaballs.formulas.ranges import ease
from metaballs.melt import distances, painting
from metaballs.melt.bodies import rings_of
from metaballs.melt.canvases import canvas_for, draw_ball, room_for_a_ball
from metaballs.melt.public_textures import DistanceTextures, spelled_out
from metaballs.melt.sprite import octopus
from metaballs.melt.texels import texels_of
from metaballs.melt.world import Ball, World
from metaballs.memory import require_memory
from metaballs.rendering import screens
from metaballs.rendering.picture import Picture
from metaballs.rendering.render import is_gpu
from metaballs.rendering.targets import delivered, pixels_for, size_of
from metaballs.rendering.viewport import Size
from metaballs.scene.animate import checked_fps

_BALL_RADII = 0.5, 1000
_BYTES = 600
"""For each texel: its blob, and its share of the textures at a modest size."""


def _tent(filter: str) -> float:
    return checks.named("filter", str(filter), painting.FILTERS, float)


_MELTS = (0.3, 0.54, 0.76, 0.98), (0, 1, 1, 0)
"""Moments in the loop of `frames`, as shares of its length, and the stage of the melt at each."""

_SECOND_POKE = 0.56
_BALL_FADES = 0.62, 0.68
"""A ball that has not rolled away by then shrinks to nothing."""
_MEMORY = 6
"""In seconds: how long a wiggle can be seen. So much is played first, to close the loop."""


class BlobGrid:
    """An image as soft blobs, one to each texel that is not transparent.

    Lengths are in texels, from the image's top left corner, with y pointing down.

    Args:
        image: A path, a Pillow image, a pygame Surface or an array.
        texels: The most along the longer side; a larger image is reduced. Left out, an image of
            up to 128 is kept as it is and any other is reduced to 48.
    """

    def __init__(self, image: Any, texels: int | None = None) -> None:
        self._texels = texels_of(
            image, None if texels is None else checks.whole("texels", texels, 1)
        )
        count, what = self._texels[..., 0].size, "a grid of {}x{}".format(*self.size)
        limits.TEXELS.check(what, count)
        require_memory(_BYTES * count, what, "use fewer texels")
        self._world = World(self._texels[..., 3] > 0)
        self._textures = distances.blank_textures(distances.bordered(self._texels), 2)
        self._shifted = self._traced = -1
        """The world's age when the textures' displacements and distances were written."""

    @classmethod
    def demo(cls) -> BlobGrid:
        """The sprite of `metaballs demo melt`."""
        return cls(octopus())

    def __repr__(self) -> str:
        return "<BlobGrid: {}x{}>".format(*self.size)

    def _repr_png_(self) -> bytes:
        return self.render()._repr_png_()

    @property
    def size(self) -> tuple[int, int]:
        """Width and height, in texels."""
        return self._texels.shape[1], self._texels.shape[0]

    @property
    def texels(self) -> Array:
        """(height, width, 4) uint8, read-only: sRGB with straight alpha."""
        return self._texels

    @property
    def rings(self) -> Array:
        """(height, width, 16, 2): each blob's particles, with a positive shoelace area.

        A transparent texel's are NaN.
        """
        return np.where(self._texels[..., 3, None, None] > 0, rings_of(self._world.bodies), np.nan)

    @property
    def balls(self) -> list[Ball]:
        """Those that were dropped and have not yet fallen far away. The list may be edited."""
        return self._world.balls

    @property
    def resting(self) -> bool:
        """Whether all is exactly at rest, so that steps change nothing."""
        return not (self._world.moving or self._world.balls)

    def poke(self, x: float, y: float, strength: float = 1.0, radius: float | None = None) -> None:
        """Throw the blobs outward from a point, or inward with a negative strength.

        Args:
            strength: Anything past 3 counts as 3.
            radius: How far off the push is hardest. Left out, it grows with the grid.
        """
        radius = max(max(self.size) / 10, 0.6) if radius is None else radius
        place = checks.number("x", x), checks.number("y", y)
        self._world.poke(
            *place, checks.number("strength", strength), checks.positive("radius", radius)
        )

    def drop(
        self,
        x: float,
        y: float | None = None,
        radius: float | None = None,
        velocity: tuple[float, float] = (0, 0),
        color: Color = "#e8ecf4",
    ) -> Ball:
        """Let a ball fall, to land on the blobs and roll along them.

        Args:
            y: Where it starts. Left out, or among the blobs, it starts above them.
            radius: Left out, it grows with the grid.
            velocity: In texels a second. It spins to match the first part, and so rolls on.
        """
        radius = max(max(self.size) / 12, 0.7) if radius is None else radius
        x, radius = checks.number("x", x), checks.between("radius", radius, *_BALL_RADII)
        y = self._world.clear_of_blobs(
            x, -2 * radius if y is None else checks.number("y", y), radius
        )
        speed_x, speed_y = checks.point("velocity", velocity, 2).tolist()
        self.balls.append(ball := Ball(x, y, radius, speed_x, speed_y, speed_x, rgba(color)[:3]))
        return ball

    def step(self, dt: float = 1 / 60) -> None:
        """Let this many seconds pass."""
        self._world.step(checks.number("dt", dt, 0))

    def textures(self, detail: int = 8, *, device: str = "cpu") -> DistanceTextures:
        """The four distance textures as they are now, with 2, 4, 8 or 16 samples to a texel."""
        if checks.whole("detail", detail, 2) not in distances.DETAILS:
            raise ValueError(f"detail must be one of {distances.DETAILS}, not {detail}")
        if not is_gpu(device):
            return spelled_out(self._written(int(detail), True))
        from metaballs.melt import gpu_passes

        textures = self._written(int(detail), False)
        textures = textures._replace(distances=np.empty_like(textures.distances))
        gpu_passes.write_distances(textures, self._world.bodies)
        return spelled_out(textures)

    def render(
        self,
        size: Size | None = None,
        melt: float = 0.0,
        filter: str = "bilinear",
        *,
        bounds: Bounds = None,
        background: Color = None,
        out: Any = None,
        device: str = "cpu",
    ) -> Picture:
        """Draw the blobs, and any balls.

        Args:
            size: `(width, height)`, or the longer side. Left out, it is that of `out`, or a whole
                number of pixels to a texel.
            melt: From 0, for separate blobs, to 1, for the filtered image.
            filter: "bilinear" or "nearest".
            bounds: The `(low_corner, high_corner)` to show, on square pixels. A side that is `None`
                is the image's own. Left out, the image is stretched to fill the picture.
            background: A colour to draw over. Left out, it is transparent.
            out: A (height, width, 4) uint8 array to fill, or a pygame Surface to draw over.
            device: "cpu", "gpu", "cuda", "vulkan" or "metal". The physics is always on the CPU.
        """
        melt, tent = checks.between("melt", melt, 0, 1), _tent(filter)
        behind = (0, 0, 0, 0) if background is None else rgba(background)
        canvas = canvas_for(self.size, size if out is None else size_of(out, size), bounds)
        pixels, stage = (
            pixels_for(out, canvas.width, canvas.height),
            painting.stage(melt, tent, canvas),
        )
        detail = painting.detail_for(canvas)
        if is_gpu(device):
            from metaballs.melt import gpu_passes

            textures = self._written(detail, False)
            gpu_passes.paint(pixels, textures, self._world.bodies, canvas, stage, behind)
        else:
            textures = self._written(detail, stage.filtered < 1)
            painting.paint(pixels, textures, canvas, stage, behind)
        for ball in self.balls:
            draw_ball(pixels, canvas, ball)
        picture = delivered(Picture(pixels, canvas.bounds), out)
        return screens.SurfacePicture(out, canvas.bounds) if screens.is_surface(out) else picture

    def frames(
        self,
        seconds: float = 6,
        fps: float = 30,
        *,
        size: Size | None = None,
        melt: float | None = None,
        filter: str = "bilinear",
        ball: bool = False,
        bounds: Bounds = None,
        background: Color = None,
        device: str = "cpu",
    ) -> Iterator[Picture]:
        """A seamless loop for `animate`: a poke, the melt, another poke and the way back.

        It plays on a copy of the grid. The options that `render` has mean the same here.

        Args:
            melt: Hold it at this stage throughout.
            ball: Begin with a ball that lands and rolls, and leave room for it round the image.
        """
        count = checks.frame_count(checks.positive("seconds", seconds), fps := checked_fps(fps))
        bounds = room_for_a_ball(self.size) if ball and bounds is None else bounds
        look = dict(size=size, filter=filter, bounds=bounds, background=background, device=device)
        return _film(BlobGrid(self._texels, max(self.size)), count, fps, melt, ball, **look)

    def _written(self, detail: int, with_distances: bool) -> distances.Textures:
        """Each part is written only when it is wanted and stale."""
        world = self._world
        if detail != self._textures.detail:
            self._textures = distances.blank_textures(self._textures.colors, detail)
            self._shifted = self._traced = -1
        if self._shifted != world.age:
            distances.write_shifts(self._textures, world.bodies)
            self._shifted = world.age
        if with_distances and self._traced != world.age:
            distances.write_distances(self._textures, world.bodies)
            self._traced = world.age
        return self._textures


def _film(
    grid: BlobGrid, count: int, fps: float, melt: float | None, ball: bool, **look: Any
) -> Iterator[Picture]:
    """`look` goes to `render`. The pokes and the ball aim for where the blobs are."""
    rows, columns = np.nonzero(grid.texels[..., 3]) if grid.texels.any() else ([0], [0])
    far_left, left, right = np.quantile(columns, (0.15, 0.36, 0.68)) + 0.5
    upper, lower = np.quantile(rows, (0.35, 0.6)) + 0.5
    for frame in range(-math.ceil(_MEMORY * fps / count) * count, count):
        number, moment = frame % count, frame % count / count
        if number == 0 and ball:
            grid.balls.clear()
            dropped = grid.drop(far_left, velocity=(0.4 * grid.size[0], 0))
            dropped.y, radius = room_for_a_ball(grid.size)[0][1] - dropped.radius, dropped.radius
        elif number == 0:
            grid.poke(left, upper)
        if number == int(_SECOND_POKE * count):
            grid.poke(right, lower, 1.5)
        if moment >= _BALL_FADES[1]:
            grid.balls.clear()
        for each in grid.balls:
            each.radius = radius * ease(float(np.interp(moment, _BALL_FADES, (1, 0))))
        grid.step(1 / fps)
        if frame >= 0:
            stage = float(np.interp(moment, *_MELTS)) if melt is None else melt
            yield grid.render(melt=stage, **look)
