"""Blender's metaballs. `bpy` wants its own Python, so this runs as a script, JSON in and out."""

import json
import os
import subprocess
import sys
import time
from typing import Any


def mesh_in_blender(elements: list[dict[str, Any]], cell: float) -> tuple[float, float] | None:
    """Seconds and volume, or None where `BLENDER_PYTHON` does not name a Python with `bpy`."""
    if not (python := os.environ.get("BLENDER_PYTHON")):
        return None
    job = json.dumps([elements, cell])
    output = subprocess.check_output([python, "-P", __file__], input=job, text=True)
    return tuple(json.loads(output.split("RESULT")[1]))


if __name__ == "__main__":
    import bpy  # isort: skip
    import bmesh

    elements, cell = json.load(sys.stdin)
    balls = bpy.data.metaballs.new("balls")
    balls.resolution = cell
    for settings in elements:
        element = balls.elements.new()
        for name, value in settings.items():
            setattr(element, name, value)
    holder = bpy.data.objects.new("balls", balls)
    bpy.context.collection.objects.link(holder)
    start = time.perf_counter()
    graph = bpy.context.evaluated_depsgraph_get()
    taken = time.perf_counter() - start
    surface = bmesh.new()
    surface.from_mesh(holder.evaluated_get(graph).to_mesh())
    print("RESULT", json.dumps([taken, surface.calc_volume()]), "RESULT")
