"""A mesh as HTML that can be turned and zoomed, and needs no network.

The viewer is trimesh's copy of three.js. It gets numbers alone: no name or text of the user's.
"""

import html

import numpy as np

from metaballs.arrays import Array
from metaballs.colors import DEFAULT_COLOR
from metaballs.files.axes import turn_between
from metaballs.files.solid import Solid, color_levels

MOST_FACES = 120_000
"""That is 4 MB of notebook."""

_HEIGHT = 480
_EXPOSURE = 0.55
"""The viewer's one lamp would wash out any brighter colour."""
_TOWARD_CAMERA = np.array([0.45, 0.4, 0.8])
_FOV = 30


def _means(groups: Array, values: Array) -> Array:
    sums = np.stack([np.bincount(groups, column) for column in values.T], axis=1)
    return sums / np.bincount(groups)[:, None]


def _coarser(solid: Solid, side: float) -> Solid:
    """The vertices in each cube of this side made one."""
    x, y, z = ((solid.vertices + 1) / side).astype(np.int64).T
    groups = np.unique(x << 40 | y << 20 | z, return_inverse=True)[1]
    a, b, c = (faces := groups.astype(np.int32)[solid.faces]).T
    return Solid(
        _means(groups, solid.vertices),
        faces[(a != b) & (b != c) & (c != a)],
        _means(groups, solid.normals),
        None if solid.colors is None else _means(groups, solid.colors),
        {},
    )


def _preview(solid: Solid) -> Solid:
    """Fitted to a sphere of radius 1 at the origin, with no more than `MOST_FACES` faces."""
    middle = [(column.min() + column.max()) / 2 for column in solid.vertices.T]
    vertices = solid.vertices - middle
    solid = solid._replace(
        vertices=vertices / np.einsum("ij,ij->i", vertices, vertices).max() ** 0.5
    )
    corners = solid.vertices[solid.faces[:: len(solid.faces) // 1024 + 1]]
    side = max(np.linalg.norm(corners[:, 0] - corners[:, 1], axis=1).mean(), 1e-5)
    while len(solid.faces) > MOST_FACES:
        side *= 1.1 * (len(solid.faces) / MOST_FACES) ** 0.5
        solid = _coarser(solid, side)
    return solid


def _camera_pose() -> Array:
    back = _TOWARD_CAMERA / np.linalg.norm(_TOWARD_CAMERA)
    right = np.cross((0, 1, 0), back) / np.hypot(*back[::2])
    pose = np.eye(4)
    pose[:3] = np.transpose(
        [right, np.cross(back, right), back, back / np.sin(np.radians(_FOV / 2))]
    )
    return pose


def mesh_html(solid: Solid) -> str:
    """With z up. A large mesh is shown coarser, and a caption says so."""
    caption = f"{len(solid.faces):,} triangles"
    if not len(solid.faces):
        return f"<p>{caption}</p>"
    import trimesh
    from trimesh.viewer.notebook import scene_to_html

    shown = _preview(solid).turned(turn_between("z", "y"))
    if len(shown.faces) < len(solid.faces):
        caption += f", shown with {len(shown.faces):,}"
    colors = np.ones((len(shown.vertices), 4))
    colors[:, :3] = DEFAULT_COLOR if shown.colors is None else shown.colors
    material = trimesh.visual.material.PBRMaterial(
        baseColorFactor=[_EXPOSURE] * 3 + [1.0], metallicFactor=0.0, roughnessFactor=0.4
    )
    mesh = trimesh.Trimesh(shown.vertices, shown.faces, vertex_normals=shown.normals, process=False)
    mesh.visual = trimesh.visual.TextureVisuals(material=material)
    mesh.visual.vertex_attributes["color"] = color_levels(colors)
    camera = trimesh.scene.Camera(resolution=(_HEIGHT, _HEIGHT), fov=(_FOV, _FOV), z_near=0.05)
    scene = trimesh.Scene(mesh, camera=camera, camera_transform=_camera_pose())
    return (
        f'<div><iframe sandbox="allow-scripts" width="100%" height="{_HEIGHT}" style="border:none"'
        f' srcdoc="{html.escape(scene_to_html(scene))}"></iframe><p>{caption}</p></div>'
    )
