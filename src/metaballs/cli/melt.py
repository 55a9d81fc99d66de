"""`metaballs melt`, and the soft blobs' part in `metaballs demo` and `metaballs view`."""

from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from cyclopts import Parameter

import metaballs as mb
from metaballs.cli.options import Output, parse_size, refuse, require_output

DEMO, DEMO_SUMMARY = "melt", "A sprite of soft blobs takes a ball, and melts into a filtered image."


@Parameter(name="*", group="Melting")
@dataclass(frozen=True)
class MeltOptions:
    melt: float | None = None
    """From 0, for separate blobs, to 1, for the filtered image. Left out, a picture is at 0 and an
    animation goes there and back."""
    filter: str = "bilinear"
    """bilinear or nearest."""
    size: str | None = None
    """The longer side in pixels, or WIDTHxHEIGHT."""
    background: str | None = None
    """A CSS name or hex."""
    textures: bool = False
    """Draw the four distance textures, as a picture."""
    ball: bool = False
    """Begin an animation with a ball that lands and rolls."""
    seconds: float = 6
    """The length of the loop."""
    fps: float = 30
    """Frames a second."""
    matte: str | None = None
    """The colour of the page that a transparent GIF will be shown on, for smooth edges."""
    quality: float | None = None
    """From 1 to 100, for a GIF, an animated WebP or a video. Less gives a smaller file."""
    device: str = "cpu"
    """What draws it: cpu, gpu, cuda, vulkan or metal."""

    def write(self, grid: mb.BlobGrid, output: Path) -> None:
        from metaballs.checks import frame_count

        size = parse_size(self.size)
        look: dict[str, Any] = dict(
            size=size, filter=self.filter, background=self.background, device=self.device
        )
        if isinstance(size, tuple) and not self.ball:  # Or the blobs would be stretched to fit.
            look["bounds"] = (0, 0), grid.size
        if not _is_animation(output):
            made = self._still(grid, look)
            made.save(output)
            print("{}: {}x{} texels on {}x{} pixels".format(output, *grid.size, *made.size))
            return
        if self.textures:
            raise ValueError(f"--textures draws a picture, such as a .png, not {str(output)!r}")
        frames = grid.frames(self.seconds, self.fps, melt=self.melt, ball=self.ball, **look)
        count = frame_count(self.seconds, self.fps)
        mb.animate(frames, output, self.fps, matte=self.matte, quality=self.quality, count=count)
        print("{}: {}x{} texels in a loop of {} frames".format(output, *grid.size, count))

    def _still(self, grid: mb.BlobGrid, look: dict[str, Any]) -> mb.Picture:
        if self.ball:
            raise ValueError("--ball needs an animation; name a .gif, .webp or .mp4 as the output")
        refuse("a picture", matte=self.matte, quality=self.quality)
        if self.textures:
            refuse("the textures", melt=self.melt, background=self.background)
            return grid.textures(device=self.device).picture(look["size"] or 1024)
        return grid.render(melt=self.melt or 0, **look)


def melt(
    image: Path, /, *, output: Output, texels: int | None = None, options: MeltOptions | None = None
) -> None:
    """Turn an image into soft blobs that melt into the filtered image.

    Args:
        image: A sprite or a photograph, in any format that Pillow opens.
        output: A picture (.png, .jpg, .tif, .bmp) or an animation that loops (.gif, .webp, .apng,
            .mp4, .webm, or a picture with {} for the frame's number).
        texels: The most blobs along the longer side. Left out, an image of up to 128 is kept as it
            is, and any other is reduced to 48.
    """
    require_output(output, image)
    (options or MeltOptions()).write(mb.BlobGrid(image, texels), output)


def _is_animation(output: Path) -> bool:
    from metaballs.io.animations.formats import ANIMATION_FORMATS, is_animation
    from metaballs.io.images import IMAGE_FORMATS
    from metaballs.io.output import by_ending

    by_ending(output, dict.fromkeys([*IMAGE_FORMATS, *ANIMATION_FORMATS]), "save blobs as")
    return is_animation(output)


def is_image(path: Path) -> bool:
    """Pillow takes .pcd for a Kodak Photo CD, and here it is a point cloud."""
    from PIL import Image

    ending = path.suffix.lower()
    return ending != ".pcd" and Image.registered_extensions().get(ending) in Image.OPEN


def melt_demo(output: Path, scene_options: Any) -> None:
    """It is not a scene, but takes those of a scene's options that it can."""
    given = {name: value for name, value in asdict(scene_options).items() if value is not None}
    own = {each.name: given.pop(each.name) for each in fields(MeltOptions) if each.name in given}
    refuse(f"the demo {DEMO!r}", **given)
    options = MeltOptions(background="#14102b", ball=_is_animation(output))
    replace(options, **own).write(mb.BlobGrid.demo(), output)
