"""A mesh as HTML that can be turned and zoomed, and needs no network.

The viewer is trimesh's copy of three.js. It gets numbers alone: no name or text of the user's.
"""

import html

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.colors import DEFAULT_COLOR, color_levels
from metaballs.data.meshes import MeshData
from metaballs.data.rims import parted_at_rims
from metaballs.io.axes import turn_between

MOST_FACES = 120_000
"""That is about 5 MB of notebook."""

_HEIGHT = 480
_TOWARD_CAMERA = np.array([0.45, 0.4, 0.8])
_FOV = 30


def _fitted(mesh: MeshData) -> MeshData:
    """To a sphere of radius 1 at the origin."""
    vertices = mesh.vertices - bounding_box(mesh.vertices).mean(axis=0)
    return mesh._replace(vertices=vertices / np.linalg.norm(vertices, axis=1).max())


def _camera_pose() -> Array:
    back = _TOWARD_CAMERA / np.linalg.norm(_TOWARD_CAMERA)
    right = np.cross((0, 1, 0), back) / np.hypot(*back[::2])
    pose = np.eye(4)
    pose[:3] = np.transpose(
        [right, np.cross(back, right), back, back / np.sin(np.radians(_FOV / 2))]
    )
    return pose


def mesh_html(mesh: MeshData, whole: int) -> str:
    """With z up. `whole` is the count of triangles in the mesh that this one stands for."""
    caption = f"{whole:,} triangles"
    if not len(mesh.faces):
        return f"<p>{caption}</p>"
    import trimesh
    from trimesh.viewer.notebook import scene_to_html

    shown = parted_at_rims(_fitted(mesh)).turned(turn_between("z", "y"))
    if len(shown.faces) < whole:
        caption += f", shown with {len(shown.faces):,}"
    colors = np.ones((len(shown.vertices), 4))
    colors[:, :3] = DEFAULT_COLOR if shown.colors is None else shown.colors
    material = trimesh.visual.material.PBRMaterial(
        baseColorFactor=[1.0] * 4, metallicFactor=0.0, roughnessFactor=0.4
    )
    model = trimesh.Trimesh(
        shown.vertices, shown.faces, vertex_normals=shown.normals, process=False
    )
    model.visual = trimesh.visual.TextureVisuals(material=material)
    model.visual.vertex_attributes["color"] = color_levels(colors)
    camera = trimesh.scene.Camera(
        "camera", resolution=(_HEIGHT, _HEIGHT), fov=(_FOV, _FOV), z_near=0.05
    )
    scene = trimesh.Scene(model, camera=camera, camera_transform=_camera_pose())
    return (
        f'<div><iframe sandbox="allow-scripts" width="100%" height="{_HEIGHT}" style="border:none"'
        f' srcdoc="{html.escape(scene_to_html(scene))}"></iframe><p>{caption}</p></div>'
    )
