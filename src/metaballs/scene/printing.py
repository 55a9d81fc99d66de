"""Finishing a mesh for a slicer: its clean-up, size, offset, wall and place, in that order.

These start from the mesh and not its field, so that a wall follows a flat base and a filled cavity.
"""

from metaballs import checks
from metaballs.field.field import Field
from metaballs.field.shapes import skin
from metaballs.meshing.cleanup_steps import CleanUp
from metaballs.meshing.mesh import Mesh, mesh
from metaballs.messages import say
from metaballs.scene.print_steps import PrintSteps

_TOLERANCE = 1 / 25
"""As a share of a wall or an offset."""
_FINEST, _COARSEST = 2e-5, 4e-4
"""The limits on the tolerance of an offset, as shares of the mesh's size."""
_NEAR_FIT = 0.01
"""The share of its size by which an offset mesh may miss the fit. A last scaling makes that up."""
_TRIES = 8


def require_possible(steps: PrintSteps) -> None:
    for name in ("fit", "hollow"):
        if (length := getattr(steps, name)) is not None:
            checks.positive(name, length)
    offset = checks.numbers("offset", steps.offset or 0).item()
    if steps.fit is not None and 2 * offset >= steps.fit:
        raise ValueError(f"an offset of {offset:g} on each side leaves no room in {steps.fit:g}")


def _as_field(solid: Mesh) -> Field:
    """A grid's mesh is a skin, and so its offset is meshed on the same grid."""
    if solid.tolerance is None:
        return skin(solid.data._replace(attributes={}), 4 * solid.cell)
    from metaballs.sources.parts import part

    return part(solid)


def _offset(solid: Mesh, distance: float, clean_up: CleanUp) -> Mesh:
    """Growing may seal new cavities, and shrinking may break off new pieces."""
    from metaballs.meshing.resampling import painted

    size = max(solid.size)
    tolerance = min(max(_TOLERANCE * abs(distance), _FINEST * size), _COARSEST * size)
    grown = _as_field(solid).offset(distance)
    result = mesh(grown, tolerance=None if solid.tolerance is None else tolerance)
    if not len(result.faces):
        raise ValueError(f"an offset of {distance:g} leaves nothing: no part is that deep")
    result = CleanUp(fill=clean_up.fill, largest=clean_up.largest).tidied(result)
    data = painted(solid.data._replace(colors=None), result.data)._replace(colors=result.colors)
    return Mesh.unchecked(data, result.tolerance)


def _offset_to_fit(solid: Mesh, distance: float, size: float, clean_up: CleanUp) -> Mesh:
    """A tip that shrinks draws back by more than the offset, so the scale is found by trial."""
    before, last = size - 2 * distance, None
    for _ in range(_TRIES):
        result = _offset(solid.fitted(before), distance, clean_up)
        after = max(result.size)
        if abs(after - size) <= _NEAR_FIT * size:
            return result
        slope = max((after - last[1]) / (before - last[0]), 0.5) if last else 1
        before, last = before + (size - after) / slope, (before, after)
    raise ValueError(f"no scale gives a size of {size:g} after this offset; leave out one of them")


def _hollowed(solid: Mesh, wall: float) -> Mesh:
    """The outside keeps its own triangles. The cavity's lie a wall away, and cannot cross them."""
    from metaballs.meshing.own_faces import lined
    from metaballs.meshing.resampling import painted

    tolerance = _TOLERANCE * wall
    plain = Mesh.unchecked(solid.data._replace(colors=None), 0.0)
    core = mesh(_as_field(plain).offset(-wall), tolerance=tolerance)
    if not len(core.faces):
        say(f"It stays solid: no part is over twice as thick as the wall of {wall:g}.")
        return solid
    both = lined(solid.data, painted(solid.data, core.data))
    return Mesh.unchecked(
        both, None if solid.tolerance is None else max(solid.tolerance, tolerance)
    )


def finished(solid: Mesh, clean_up: CleanUp, steps: PrintSteps, up: str) -> Mesh:
    """Decimation comes late, so that its count holds for all that is written."""
    solid = clean_up.tidied(solid)
    if not len(solid.faces):
        raise ValueError(
            f"every piece is smaller than a droplet of radius {clean_up.min_droplet:g}"
        )
    if steps.offset and steps.fit:
        solid = _offset_to_fit(solid, steps.offset, steps.fit, clean_up)
    elif steps.offset:
        solid = _offset(solid, steps.offset, clean_up)
    if steps.fit:
        solid = solid.fitted(steps.fit)
    if steps.hollow:
        solid = _hollowed(solid, steps.hollow)
    light = clean_up.lightened(solid)
    if steps.fit and light is not solid:
        light = light.fitted(steps.fit)
    return light.centered(up) if steps.center else light
