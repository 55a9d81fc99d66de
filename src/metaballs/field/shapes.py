"""Fields of one element, to be added together.

Every size is the visible one, for the element alone at the default strength. Each function also
takes `color`, `strength` and `reach`, and `Field`'s `falloff`, `threshold` and `attributes`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks
from metaballs.arrays import Array, bounding_box
from metaballs.colors import Color
from metaballs.data.meshes import MeshData
from metaballs.field.arguments import LEAST_TAPER
from metaballs.field.field import Field
from metaballs.field.sdf import Remeshable, SignedDistance, fitted
from metaballs.field.skins import Skin


def _strength(strength: ArrayLike | None, parts: dict[str, Any]) -> Array:
    return checks.numbers("strength", parts.get("threshold", 1.0) if strength is None else strength)


def element(
    center: Array,
    radius: ArrayLike,
    *,
    color: Color = None,
    strength: ArrayLike | None = None,
    **parts: Any,
) -> Field:
    centers, radii = np.atleast_2d(center), checks.numbers("radius", radius, 0)
    if len(centers) == 1 and isinstance(given := parts.get("attributes"), Mapping):
        # With one element, a list of several values can only be a vector.
        parts["attributes"] = {k: [v] if np.shape(v)[:1] > (1,) else v for k, v in given.items()}
    return Field(centers, radii, colors=color, strengths=_strength(strength, parts), **parts)


def part_of(
    shape: tuple[SignedDistance, Array, Array], radius: float | None, **options: Any
) -> Field:
    """From what `fitted` gives. By default it blends as far as a ball of its thickness would."""
    sdf, center, extents = shape
    usual = float(np.clip(2 * sdf.half_width, 0.02, 1) * extents.max())
    radius = usual if radius is None else checks.positive("radius", radius)
    if options.get("color") is None and not isinstance(sdf, Skin):
        options["color"] = sdf.mean_color
    return element(center, radius, extents=extents, sdfs=sdf, **options)


def skin(
    surface: MeshData | Remeshable, radius: float, crease: float | None = None, **options: Any
) -> Field:
    """A part whose vertices keep their normals, colours and attributes."""
    box = surface.box if isinstance(surface, Remeshable) else bounding_box(surface.vertices)
    sdf = Skin(surface, box, float(2 * radius / np.ptp(box, axis=0).max()), crease)
    return part_of((sdf, sdf.center, sdf.extents), radius, **options)


def _sizes(name: str, value: ArrayLike, dim: int) -> Array:
    sizes = checks.numbers(name, value, 0)
    if sizes.shape not in ((), (dim,)) or not sizes.all():
        raise ValueError(f"{name} must be 1 or {dim} numbers above 0, not {checks.quoted(value)}")
    return np.broadcast_to(sizes, dim)


def ball(center: ArrayLike, radius: float = 1.0, **options: Any) -> Field:
    """A ball, or in 2D a disc."""
    return element(checks.point("center", center), radius, **options)


def _ends(name: str, value: ArrayLike, dim: int | None = None) -> Array:
    one = checks.numbers(name, value).ndim < 2
    return checks.point(name, value, dim)[None] if one else checks.points(name, value, dim)


def capsule(start: ArrayLike, end: ArrayLike, radius: ArrayLike = 1.0, **options: Any) -> Field:
    """All within `radius` of the line from `start` to `end`.

    Rows of starts or ends make a capsule for each, as for the struts of a lattice. They blend.
    """
    starts = _ends("start", start)
    ends = _ends("end", end, starts.shape[1])
    if len(starts) != len(ends) and 1 not in (len(starts), len(ends)):
        raise ValueError(
            f"there are {len(starts)} starts and {len(ends)} ends; give as many of each"
        )
    middles, extents, axes = _segments(starts, ends)
    return element(middles, radius, extents=extents, axes=axes, **options)


def _segments(starts: Array, ends: Array) -> tuple[Array, Array, Array]:
    """Centres, extents and axes, with each one's first axis pointing from its start to its end."""
    halves = (ends - starts) / 2
    axes, lengths = np.linalg.qr(halves[..., None], mode="complete")
    return starts + halves, abs(lengths[..., 0]), axes * np.where(lengths[:, :1] < 0, -1, 1)


def sweeps(ends: Array, radii: Array) -> dict[str, Any]:
    """A field's parts, for balls swept between ends (N, 2, dim) with these radii (N, 2)."""
    rows, thin = np.arange(len(ends)), (radii[:, 0] > radii[:, 1]).astype(int)
    centers, extents, axes = _segments(ends[rows, thin], ends[rows, 1 - thin])
    thick = radii.max(axis=1)
    shares = np.divide(radii.min(axis=1), thick, out=np.ones(len(rows)), where=thick > 0)
    tapers = np.maximum(shares, LEAST_TAPER) if shares.min() < 1 else None
    return dict(centers=centers, radii=thick, extents=extents, axes=axes, tapers=tapers)


def tube(
    points: ArrayLike,
    radii: ArrayLike = 1.0,
    *,
    closed: bool = False,
    color: Color = None,
    strength: float | None = None,
    **parts: Any,
) -> Field:
    """A ball swept along a polyline. It has no bulge at a joint, and does not blend with itself.

    Args:
        radii: One for all points, or one for each, between which it tapers evenly.
        closed: Whether the last point is joined to the first.
        color: One for the whole tube, or one for each segment.
    """
    points = checks.points("points", points)
    if len(points) < 2:
        raise ValueError(f"a tube needs at least 2 points, not {len(points)}")
    radii = checks.numbers("radii", radii, 0)
    if radii.shape not in ((), (len(points),)):
        raise ValueError(f"radii has the shape {radii.shape}, but there are {len(points)} points")
    firsts, strengths = np.arange(len(points) - (not closed)), _strength(strength, parts)
    pairs = np.column_stack([firsts, (firsts + 1) % len(points)])
    return Field(
        **sweeps(points[pairs], np.broadcast_to(radii, len(points))[pairs]),
        colors=color,
        strengths=strengths,
        grouping=("&" if (strengths < 0).all() else "|", *[1] * len(pairs)),
        **parts,
    )


def ellipsoid(center: ArrayLike, radii: ArrayLike, **options: Any) -> Field:
    """A ball with a radius for each axis. Turn it with `rotated`."""
    center = checks.point("center", center)
    radii = _sizes("radii", radii, len(center))
    return element(center, radii.min(), axes=np.diag(radii / radii.min()), **options)


def box(center: ArrayLike, size: ArrayLike, radius: float | None = None, **options: Any) -> Field:
    """A box that measures `size` from face to face. Turn it with `rotated`.

    Its edges are rounded to `radius`, which is a quarter of the shortest side unless set. Reach
    is counted in that radius, so a sharper box also blends less. A radius of 0 gives sharp edges,
    which blend as those of the usual box do.
    """
    center = checks.point("center", center)
    half = _sizes("size", size, len(center)) / 2
    radius = half.min() / 2 if radius is None else checks.numbers("radius", radius, 0).item()
    if not radius:
        corners = half[:2] * [(1, 1), (-1, 1), (-1, -1), (1, -1)]
        sides, depth = np.array([(0, 1), (1, 2), (2, 3), (3, 0)]), half[2:].sum()
        shape = fitted(corners, sides, half.min(), half_depth=depth)
        return part_of(shape, half.min() / 2, **options).moved(center)
    if radius > half.min():
        raise ValueError(
            f"a box of size {checks.quoted(size)} has room for a radius of {half.min():g},"
            f" not {radius:g}"
        )
    return element(center, radius, extents=half - radius, **options)


def _disc(
    radius: float, ring: float = 0, half_depth: float = 0
) -> tuple[SignedDistance, Array, Array]:
    """A point, grown."""
    point, half_width = np.zeros((1, 2)), min(radius, half_depth or radius)
    return fitted(
        point, point, half_width, signed=False, growth=radius, ring=ring, half_depth=half_depth
    )


def cylinder(start: ArrayLike, end: ArrayLike, radius: float = 1.0, **options: Any) -> Field:
    """With flat ends and sharp rims. In 2D it is a bar."""
    start, radius = checks.point("start", start), checks.positive("radius", radius)
    (middle,), (extents,), (axes,) = _segments(
        start[None], checks.point("end", end, len(start))[None]
    )
    if not extents[0]:
        raise ValueError(f"a cylinder's start and end must differ, and both are {start.tolist()}")
    if len(start) == 2:
        return box(middle, (2 * extents[0], 2 * radius), 0, **options).replace(axes=axes)
    shape, axes = _disc(radius, half_depth=extents[0]), np.roll(axes, -1, axis=1)
    return part_of(shape, min(radius, extents[0]), axes=axes, **options).moved(middle)


def torus(center: ArrayLike, radius: float, thickness: float, **options: Any) -> Field:
    """A ring round the z axis. Turn it with `rotated`.

    Args:
        radius: To the middle of the tube.
        thickness: Across the tube, from side to side.
    """
    center, radius = checks.point("center", center, 3), checks.positive("radius", radius)
    half = checks.positive("thickness", thickness) / 2
    return part_of(_disc(half, ring=radius), half, **options).moved(center)
