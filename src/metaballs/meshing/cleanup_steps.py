"""The clean-up steps as plain data, which a worker can be sent and a later run can compare.

The command takes its options and their help from here, so this loads nothing of the engine.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from metaballs.meshing.mesh import Mesh


@dataclass(frozen=True, kw_only=True)
class CleanUp:
    """The steps are taken in this order, and each keeps the mesh watertight."""

    fill: bool = False
    """Fill cavities."""
    min_droplet: float | None = None
    """Drop the pieces that are smaller than a ball of this radius."""
    smooth: int = 0
    """Rounds of smoothing, which keeps the volume. 10 flattens the bumps of a fluid."""
    triangles: int | None = None
    """Decimate to at most this many triangles."""
    max_error: float | None = None
    """Decimate, moving the surface by no more than this distance."""

    def cleaned(self, mesh: Mesh) -> Mesh:
        if self.fill:
            mesh = mesh.filled()
        if self.min_droplet is not None:
            mesh = mesh.without_droplets(self.min_droplet)
        mesh = mesh.smoothed(self.smooth)
        if self.triangles is not None or self.max_error is not None:
            mesh = mesh.decimated(self.triangles, self.max_error)
        return mesh
