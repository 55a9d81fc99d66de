"""OVITO's surface meshes. It wants its own Python, so this runs as a script, JSON in and out."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path


def surface_in_ovito(dump: Path, radius: float, cells: int | None) -> dict[str, float] | None:
    """Seconds from the file to its mesh, and its measures. None unless `OVITO_PYTHON` is set.

    With `cells` along the box it is the Gaussian surface of atoms of this radius. Without, it is
    the alpha shape for a probe of this radius.
    """
    if not (python := os.environ.get("OVITO_PYTHON")):
        return None
    job = json.dumps([str(dump), radius, cells])
    output = subprocess.check_output([python, "-P", __file__], input=job, text=True)
    return json.loads(output.split("RESULT")[1])


if __name__ == "__main__":
    from ovito.io import import_file
    from ovito.modifiers import ConstructSurfaceModifier as Surface

    dump, radius, cells = json.load(sys.stdin)

    def computed(regions: bool) -> tuple[float, dict[str, float]]:
        start, pipeline = time.perf_counter(), import_file(dump)
        pipeline.source.data.particles.vis.radius = radius
        if cells:
            settings = dict(method=Surface.Method.GaussianDensity, grid_resolution=cells)
        else:
            settings = dict(method=Surface.Method.AlphaShape, radius=radius)
        pipeline.modifiers.append(Surface(identify_regions=regions, **settings))
        found = pipeline.compute().attributes
        return time.perf_counter() - start, {k.partition(".")[2]: v for k, v in found.items()}

    # It is timed with no regions, which are needed only for the volume.
    measures, seconds = computed(True)[1], computed(False)[0]
    names = "surface_area", "filled_volume", "empty_region_count"
    print("RESULT", json.dumps({"seconds": seconds} | {k: measures[k] for k in names}), "RESULT")
