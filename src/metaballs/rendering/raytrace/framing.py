"""Automatic framing: the camera and the aspect ratio that show a field whole."""

from typing import NamedTuple

import numpy as np

from metaballs.rendering.bounding_spheres import Spheres
from metaballs.rendering.camera import Camera
from metaballs.rendering.raytrace.prepared import Framed

_USUAL_ASPECT = 4 / 3


class Framing(NamedTuple):
    camera: Camera
    """With nothing left out."""
    size: tuple[int, int]


def _size(sides: tuple[int, ...], aspect: float) -> tuple[int, int]:
    if len(sides) == 2:
        return sides[0], sides[1]
    return max(1, round(sides[0] * min(aspect, 1))), max(1, round(sides[0] / max(aspect, 1)))


def fit_camera(
    prepared: Framed,
    camera: Camera,
    sides: tuple[int, ...],
    floor: bool,
    turning: bool = False,
) -> Framing:
    """`sides` is a width and a height, or the longer of them.

    With `turning`, the subject stays whole as the camera goes round its target.
    """
    if camera.position is not None:
        aimed = camera if camera.target else camera.replace(target=prepared.spheres.middle)
        return Framing(aimed, _size(sides, _USUAL_ASPECT))
    spheres = prepared.spheres.with_shade(camera.up) if floor else prepared.spheres
    if turning:
        spheres = spheres.swept(np.array(camera.target or spheres.middle), camera.up)
    width, height = size = _size(sides, camera.shape_of(spheres))
    if turning and camera.target is None:
        camera = _aimed_at_axis(camera, spheres, width / height)
    return Framing(camera.fitted(spheres, width / height), size)


def _aimed_at_axis(camera: Camera, swept: Spheres, aspect: float) -> Camera:
    """At the height on the axis of the turn that leaves as much room above as below."""
    offset, rise = camera.fitted(swept, aspect).target - swept.middle, camera.axes()[1]
    height = offset @ rise / max(rise @ camera.up, 0.2)
    return camera.replace(target=swept.middle + np.multiply(camera.up, height))
