"""POV-Ray's `blob`, on all cores, with one light, shadows and one ray for each pixel."""

import math
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import metaballs as mb


def _vector(point) -> str:
    return "<{},{},{}>".format(*np.asarray(point, float).tolist())


def trace(
    field: mb.Field, camera: mb.Camera, size: tuple[int, int]
) -> tuple[float, np.ndarray] | None:
    """The trace time alone and the cover, or None without POV-Ray. The falloff has power 2."""
    if not shutil.which("povray"):
        return None
    (width, height), reach = size, field.falloff.reach
    right, up, back = np.array(camera.lens(width, height).frame)
    lamp = camera.target + 1e4 * (0.61 * up - 0.43 * right + 0.67 * back)
    strength = (1 - reach**-2) ** -2
    tall = 2 * math.tan(math.radians(camera.fov) / 2)
    balls = zip(field.centers, field.radii, strict=True)
    scene = f"""#version 3.7; global_settings {{ assumed_gamma 1 }}
        camera {{ location {_vector(camera.position)} direction {_vector(-back)}
            right {_vector(right * tall * width / height)} up {_vector(up * tall)} }}
        light_source {{ {_vector(lamp)} rgb 1 }}
        blob {{ threshold 1
            {"".join(f"sphere {{ {_vector(c)}, {r * reach}, {strength} }}" for c, r in balls)}
            pigment {{ rgb <0.2, 0.5, 1> }} finish {{ specular 0.5 }} }}"""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.pov").write_text(scene)
        words = ["povray", "a.pov", f"+W{width}", f"+H{height}", "-A", "-D", "+UA"]
        times = []
        for _ in range(3):
            log = subprocess.run(
                words, cwd=folder, capture_output=True, text=True, check=True
            ).stderr
            times.append(float(re.search(r"Trace Time:.*\(([\d.]+) seconds", log)[1]))
        return sorted(times)[1], np.asarray(Image.open(Path(folder, "a.png")))[..., 3] > 127
