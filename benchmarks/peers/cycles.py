"""Blender's Cycles. `bpy` wants its own Python, so this runs as a script, on a file of arrays."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np


def trace_in_cycles(
    layers: list[tuple[Any, str]], camera: Any, size: tuple[int, int], picture: Path
) -> float | None:
    """Seconds for 32 samples with denoising, of meshes on a tiled floor, with z up.

    Each mesh is "water", "glass" or "matte". None unless `BLENDER_PYTHON` is set.
    """
    if not (python := os.environ.get("BLENDER_PYTHON")):
        return None
    job = {"kinds": [kind for _, kind in layers], "size": size, "picture": str(picture)}
    job |= {"eye": camera.position, "axes": camera.axes(), "fov": camera.fov}
    for n, (mesh, _) in enumerate(layers):
        colors = np.full(mesh.vertices.shape, 0.7) if mesh.colors is None else mesh.colors
        job |= {f"vertices{n}": mesh.vertices, f"faces{n}": mesh.faces, f"colors{n}": colors}
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "job.npz"), **job)
        output = subprocess.check_output([python, "-P", __file__, path], text=True)
    return float(output.split("RESULT")[1])


def _material(kind: str, size: float) -> Any:
    material = bpy.data.materials.new(kind)
    nodes, link = material.node_tree.nodes, material.node_tree.links.new
    surface = nodes["Principled BSDF"].inputs
    if kind == "matte":
        link(nodes.new("ShaderNodeVertexColor").outputs[0], surface["Base Color"])
    elif kind == "floor":
        tiles = nodes.new("ShaderNodeTexChecker")
        link(nodes.new("ShaderNodeNewGeometry").outputs["Position"], tiles.inputs["Vector"])
        for place, value in enumerate([(0.55, 0.55, 0.55, 1), (0.45, 0.45, 0.45, 1), 9 / size], 1):
            tiles.inputs[place].default_value = value
        link(tiles.outputs[0], surface["Base Color"])
    else:
        clear = {"Base Color": (1, 1, 1, 1), "Roughness": 0, "Transmission Weight": 1}
        for name, value in (clear | {"IOR": 1.333 if kind == "water" else 1.4}).items():
            surface[name].default_value = value
    if kind == "water":
        volume = nodes.new("ShaderNodeVolumeAbsorption")
        volume.inputs[0].default_value = 0.27, 0.65, 0.82, 1
        volume.inputs[1].default_value = 8 / size
        link(volume.outputs[0], nodes["Material Output"].inputs["Volume"])
    return material


def _add(thing: Any) -> Any:
    holder = bpy.data.objects.new(thing.name, thing)
    bpy.context.collection.objects.link(holder)
    return holder


def _add_mesh(vertices: Any, faces: Any, material: Any) -> Any:
    mesh = bpy.data.meshes.new("mesh")
    mesh.from_pydata(vertices, [], faces, shade_flat=False)
    mesh.set_sharp_from_angle(angle=1.0)
    mesh.materials.append(material)
    _add(mesh)
    return mesh


if __name__ == "__main__":
    import bpy
    from mathutils import Matrix

    job = np.load(sys.argv[1])
    bpy.ops.wm.read_factory_settings(use_empty=True)
    points = np.vstack([job[f"vertices{n}"] for n in range(len(job["kinds"]))])
    low, size = points.min(axis=0), np.ptp(points, axis=0).max()
    for n, kind in enumerate(job["kinds"].tolist()):
        mesh = _add_mesh(job[f"vertices{n}"], job[f"faces{n}"].tolist(), _material(kind, size))
        colors = mesh.color_attributes.new("color", "FLOAT_COLOR", "POINT")
        colors.data.foreach_set("color_srgb", np.insert(job[f"colors{n}"], 3, 1, axis=1).ravel())
    square = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])
    _add_mesh(low + 50 * size * square - 1e-3 * size, [(0, 1, 2, 3)], _material("floor", size))

    scene = bpy.context.scene
    scene.camera, lamp = _add(bpy.data.cameras.new("eye")), _add(bpy.data.lights.new("sun", "SUN"))
    scene.camera.location, frame = job["eye"], Matrix(job["axes"].T)
    scene.camera.rotation_euler = frame.to_euler()
    lens = scene.camera.data
    lens.sensor_fit, lens.clip_end = "VERTICAL", 100 * size
    lens.angle_y = np.radians(job["fov"])
    lamp.rotation_euler = (frame @ Matrix.Rotation(-0.85, 3, (0.82, 0.57, 0))).to_euler()
    lamp.data.energy, lamp.data.angle = 2, 0.3
    scene.world = bpy.data.worlds.new("room")
    scene.world.node_tree.nodes["Background"].inputs[0].default_value = 0.7, 0.72, 0.75, 1
    scene.render.engine, scene.view_settings.view_transform = "CYCLES", "Standard"
    scene.cycles.samples, scene.cycles.use_denoising = 32, True
    scene.render.resolution_x, scene.render.resolution_y = job["size"].tolist()
    start = time.perf_counter()
    bpy.ops.render.render()
    print("RESULT", time.perf_counter() - start, "RESULT")
    bpy.data.images["Render Result"].save_render(job["picture"].item())
