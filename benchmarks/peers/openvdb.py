"""Hollowing by OpenVDB, in Blender's nodes. `bpy` wants its own Python, so this is a script."""

import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path


def hollow_in_blender(source: Path, wall: float, voxel: float, out: Path) -> float | None:
    """From one PLY to another, and the seconds between. None without `BLENDER_PYTHON`."""
    if not (python := os.environ.get("BLENDER_PYTHON")):
        return None
    job = json.dumps([str(source), wall, voxel, str(out)])
    output = subprocess.check_output([python, "-P", __file__], input=job, text=True)
    return float(output.split("RESULT")[1])


if __name__ == "__main__":
    import bpy

    source, wall, voxel, out = json.load(sys.stdin)
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.wm.ply_import(filepath=source)
    tree = bpy.data.node_groups.new("hollow", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")

    def node(kind, *sources, **settings):
        made = tree.nodes.new(kind)
        for each in sources:
            tree.links.new(each.outputs[0], made.inputs[0])
        for name, value in settings.items():
            made.inputs[name.replace("_", " ")].default_value = value
        return made

    band = math.ceil(wall / voxel) + 2
    grid = node(
        "GeometryNodeMeshToSDFGrid", node("NodeGroupInput"), Voxel_Size=voxel, Band_Width=band
    )
    outer, inner = (node("GeometryNodeGridToMesh", grid, Threshold=at) for at in (0, -wall))
    node(
        "NodeGroupOutput",
        node("GeometryNodeJoinGeometry", outer, node("GeometryNodeFlipFaces", inner)),
    )
    bpy.context.object.modifiers.new("hollow", "NODES").node_group = tree
    start = time.perf_counter()
    bpy.context.evaluated_depsgraph_get()
    print("RESULT", time.perf_counter() - start, "RESULT")
    bpy.ops.wm.ply_export(filepath=out, export_triangulated_mesh=True, export_normals=False)
