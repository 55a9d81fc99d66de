"""Oracles for 2D artwork: its guarantees, and a picture of it by another library."""

import numpy as np
import shapely
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.path import Path
from matplotlib.transforms import Affine2D


def signed_area(loop):
    x, y = (loop - loop[0]).T
    return (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def area(loops):
    return sum(map(signed_area, loops.split()))


def bounds(loops):
    return np.array([loops.points.min(axis=0), loops.points.max(axis=0)])


def geometry(loops):
    rings = loops.split()
    pieces = [(rings[outer], [rings[n] for n in holes]) for outer, *holes in loops.pieces()]
    return shapely.MultiPolygon(pieces)


def checked(artwork):
    """Its loops are simple, do not cross, and wind and nest as promised."""
    for loops in [artwork.union, *(region.loops for region in artwork.regions)]:
        rings, depths = loops.split(), []
        assert loops.lengths().min() > 0
        for number, (ring, parent) in enumerate(zip(rings, loops.parents, strict=True)):
            assert parent < number
            depths.append(0 if parent < 0 else depths[parent] + 1)
            assert (signed_area(ring) > 0) == (depths[-1] % 2 == 0)
        assert shapely.is_valid_reason(geometry(loops)) == "Valid Geometry"
    whole = shapely.union_all([geometry(region.loops) for region in artwork.regions])
    assert whole.symmetric_difference(geometry(artwork.union)).area < 2e-3 * whole.area
    return artwork


def painted(artwork, size, scale=1, shift=(0, 0)):
    """(H, W, 3) on white, by Agg."""
    canvas = RendererAgg(*size, 72)
    pen = canvas.new_gc()
    pen.set_linewidth(0)
    pen.set_snap(False)
    place = Affine2D().scale(scale).translate(*shift).scale(1, -1).translate(0, size[1])
    for color, loops, opacity in artwork.regions:
        rings = [Path(np.vstack([ring, ring[:1]]), closed=True) for ring in loops.split()]
        canvas.draw_path(
            pen, Path.make_compound_path(*rings), place, (*(color or (0, 0, 0)), opacity)
        )
    pixels = np.asarray(canvas.buffer_rgba()) / 255
    return pixels[..., :3] * pixels[..., 3:] + 1 - pixels[..., 3:]
