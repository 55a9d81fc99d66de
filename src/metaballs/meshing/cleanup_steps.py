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
    largest: bool = False
    """Keep only the largest piece."""
    smooth: int = 0
    """Rounds of smoothing, which keeps the volume. 10 flattens the bumps of a fluid."""
    triangles: int | None = None
    """Decimate to at most this many triangles."""
    max_error: float | None = None
    """Decimate, moving the surface by no more than this distance."""

    def cleaned(self, mesh: Mesh) -> Mesh:
        return self.lightened(self.tidied(mesh))

    def tidied(self, mesh: Mesh) -> Mesh:
        """Every step but decimation."""
        if self.fill:
            mesh = mesh.filled()
        if self.min_droplet is not None:
            mesh = mesh.without_droplets(self.min_droplet)
        if self.largest:
            mesh = mesh.largest_piece()
        return mesh.smoothed(self.smooth)

    def lightened(self, mesh: Mesh) -> Mesh:
        if self.triangles is None and self.max_error is None:
            return mesh
        return mesh.decimated(self.triangles, self.max_error)
