"""The most that one job may ask for. Each is far above real use, and is checked before the work."""

from typing import NamedTuple


class Limit(NamedTuple):
    most: int
    unit: str
    remedy: str

    def check(self, what: str, count: float) -> None:
        if count > self.most:
            shown = f"{count:,.0f}" if count < 1e15 else f"{count:.2g}"
            raise ValueError(
                f"{what} has {shown} {self.unit}, and the limit is {self.most:,}; {self.remedy}"
            )


# Kernels find a ball's 4 terms, and a shape's 16, by an int32 index.
ROWS = Limit(500_000_000, "rows", "split them into parts")
SHAPES = Limit(100_000_000, "shaped balls", "split them into parts")
FACES = Limit(100_000_000, "faces", "decimate it first")
SCAN_POINTS = Limit(100_000_000, "points", "thin it first")
# Points and vertices are numbered in int32, and these estimates may be half too low.
TRIANGLES = Limit(2_000_000_000, "triangles or so", "use a larger cell")
POINTS = Limit(1_000_000_000, "points or so", "use a larger cell")
LEVELS = Limit(1_000, "levels", "use fewer")

SAMPLES = Limit(20_000_000_000, "samples", "use a coarser grid")
PIXELS = Limit(600_000_000, "pixels", "use a smaller size")
FRAME_PIXELS = Limit(8192 * 8192, "pixels", "use a smaller size")
FRAMES = Limit(1_000_000, "frames", "make it in parts")
TEXELS = Limit(2048 * 2048, "texels", "use fewer")
SMOOTHING = Limit(100_000, "iterations", "use fewer, on a coarser mesh")

LIVE_BALLS = Limit(2_000, "balls", "save it as .mp4 or .webp")
LIVE_BALLS_3D = Limit(128, "balls", "save it as .mp4, or as a mesh in .glb")
LIVE_FACES = Limit(20_000, "faces in its parts", "save it as .mp4 or .webp")
LIVE_FACES_3D = Limit(2_000, "faces in its parts", "save it as .mp4, or as a mesh in .glb")
LIVE_CENTERS = Limit(1_000_000, "sampled centres", "make it shorter, or save it as .mp4")
# Direct3D gives a shader 4,096 vectors of constants.
SHADER_CONSTANTS = Limit(4_000, "constants", "use fewer balls or seconds, or save it as .html")
