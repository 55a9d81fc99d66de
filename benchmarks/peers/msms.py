"""MSMS, Sanner's program for the solvent-excluded surface, from conda-forge's `msms`."""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

PROGRAM = shutil.which("msms") or shutil.which("msms", path=Path(sys.prefix, "msms", "bin"))


class Result(NamedTuple):
    area: float
    """Of the outer surface, from its analytic patches."""
    volume: float
    """Within its triangles."""
    tunnels: int
    triangles: int
    seconds: float


def _row_after(heading: str, log: str) -> list[float]:
    """The first that is all numbers. Warnings may come between."""
    row = re.search(r"^[ \d.-]*\d *$", log.rpartition(heading)[2], re.MULTILINE)
    return [float(word) for word in row[0].split()]


def surface(
    centers: np.ndarray, radii: np.ndarray, density: float = 3, probe: float = 1.4
) -> Result:
    """It is timed as it reads the atoms and triangulates, and writes no mesh."""
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "atoms.xyzr"), np.c_[centers, radii], "%.3f")
        options = f"-if atoms.xyzr -probe_radius {probe} -density {density}".split()
        start = time.perf_counter()
        log = subprocess.check_output(
            [PROGRAM, *options], cwd=folder, text=True, stderr=subprocess.DEVNULL
        )
        seconds = time.perf_counter() - start
    area = _row_after("ANALYTICAL SURFACE AREA", log)[5]
    _, _, _, triangles, tunnels, _ = _row_after("component#,", log)
    volume = _row_after("NUMERICAL VOLUMES", log)[2]
    return Result(area, volume, int(tunnels), int(triangles), seconds)
