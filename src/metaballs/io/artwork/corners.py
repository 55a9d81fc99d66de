"""A traced contour, with its straight edges made straight and its corners put back.

Marching squares leaves a ripple along an anti-aliased edge, and a chamfer at a corner. Douglas and
Peucker's chords find the edges, and a corner is where two of them meet. Lengths are in pixels.
"""

import numpy as np
import shapely

from metaballs.arrays import Array

_RIPPLE = 0.2
"""From crest to trough."""
_LEAST_BULGE = 0.06
"""How far, on average, a contour must stand off its chord to be a curve."""
_CURVE_TOLERANCE = 0.03
_LONGEST_CHAMFER, _SHORTEST_EDGE = 5.0, 4.0
_DEEPEST_CUT = 0.85
"""What a right angle can lose. One that is farther from the contour was drawn round."""


def _cross(u: Array, v: Array) -> Array:
    return u[..., 0] * v[..., 1] - u[..., 1] * v[..., 0]


def _simplified(ring: Array, tolerance: float) -> Array:
    """The numbers of the points that stay, among which are the first and the last."""
    numbered = shapely.linestrings(np.column_stack([ring, np.arange(len(ring))]))
    kept = shapely.simplify(numbered, tolerance, preserve_topology=False)
    return shapely.get_coordinates(kept, include_z=True)[:, 2].astype(int)


def _restore_corners(ring: Array, joints: Array, kept: Array) -> None:
    chords = np.diff(ring[joints], axis=0)
    lengths = np.hypot(*chords.T)
    edges = np.flatnonzero(lengths >= _SHORTEST_EDGE)
    following = np.roll(edges, -1)
    u, v = (chords[each] / lengths[each, None] for each in (edges, following))
    first, last = joints[edges + 1], joints[following]
    gaps, sines, cosines = ring[last] - ring[first], _cross(u, v), np.vecdot(u, v)
    for n in np.flatnonzero((abs(sines) > 0.65) & (np.hypot(*gaps.T) < _LONGEST_CHAMFER)):
        count = len(ring) - 1
        chamfer = (first[n] + np.arange((last[n] - first[n]) % count + 1)) % count
        corner = ring[first[n]] + u[n] * _cross(gaps[n], v[n]) / sines[n]
        cut = np.hypot(*(ring[chamfer] - corner).T)
        deepest = _DEEPEST_CUT * np.clip(abs(sines[n]) / (1 + cosines[n]), 0.6, 3)
        # What lies between the two edges may be a small feature, and not a chamfer.
        outline = shapely.LineString([ring[first[n] - 1], corner, ring[last[n] + 1]])
        if cut.min() < deepest and outline.distance(shapely.points(ring[chamfer])).max() < 0.6:
            kept[chamfer], ring[chamfer[0]] = False, corner
            kept[chamfer[0]] = True


def sharpened(contour: Array) -> Array:
    """Its last point repeats its first, as that of the result does not."""
    if len(contour) < 4 * _SHORTEST_EDGE:
        return contour[:-1]
    # The start always stays, so it must not be in the middle of an edge.
    start = np.hypot(*(contour - contour[0]).T).argmax()
    ring = np.vstack([contour[start:-1], contour[: start + 1]])
    joints = _simplified(ring, _RIPPLE)
    spans = np.diff(joints)
    origins = ring[joints[:-1]].repeat(spans, axis=0)
    bulges = np.add.reduceat(_cross(ring[:-1] - origins, ring[1:] - origins), joints[:-1]) / 2
    curved = abs(bulges) > _LEAST_BULGE * np.hypot(*np.diff(ring[joints], axis=0).T)
    kept = np.zeros(len(ring) - 1, bool)
    kept[_simplified(ring, _CURVE_TOLERANCE)[:-1]] = True
    kept &= curved.repeat(spans)
    kept[joints[:-1]] = True
    _restore_corners(ring, joints, kept)
    return ring[:-1][kept]
