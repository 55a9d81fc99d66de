"""A mesh as HTML that can be turned and zoomed, and needs no network.

The viewer is trimesh's copy of three.js. It gets numbers alone: no name or text of the user's.
"""

import html

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.colors import DEFAULT_COLOR, color_levels
from metaballs.files.axes import turn_between
from metaballs.files.meshes.solid import Solid, face_normals

MOST_FACES = 120_000
"""That is about 5 MB of notebook."""

_HEIGHT = 480
_EXPOSURE = 0.55
"""The viewer's one lamp would wash out any brighter colour."""
_TOWARD_CAMERA = np.array([0.45, 0.4, 0.8])
_FOV = 30
# An octahedron's corners and faces.
_TIPS = np.concatenate([np.eye(3), -np.eye(3)])
_FACETS = np.array(
    [(0, 1, 2), (1, 3, 2), (3, 4, 2), (4, 0, 2), (1, 0, 5), (3, 1, 5), (4, 3, 5), (0, 4, 5)]
)


def _means(groups: Array, values: Array) -> Array:
    sums = np.stack([np.bincount(groups, column) for column in values.T], axis=1)
    return sums / np.bincount(groups)[:, None]


def _cubes(vertices: Array, side: float) -> Array:
    """Which of the occupied cubes of this side each vertex is in."""
    x, y, z = ((vertices + 1) / side).astype(np.int64).T
    return np.unique(x << 40 | y << 20 | z, return_inverse=True)[1].astype(np.int32)


def _sample(solid: Solid) -> Array:
    """The corners of a few thousand faces, evenly picked."""
    return solid.vertices[solid.faces[:: len(solid.faces) // 4096 + 1]]


def _area(solid: Solid) -> float:
    sizes = np.linalg.norm(face_normals(_sample(solid)), axis=1)
    return float(sizes.sum() / max(len(sizes), 1)) * len(solid.faces) / 2


def _welded(solid: Solid, side: float) -> Solid:
    """The vertices in each cube made one."""
    cubes = _cubes(solid.vertices, side)
    a, b, c = (faces := cubes[solid.faces]).T
    return Solid(
        _means(cubes, solid.vertices),
        faces[(a != b) & (b != c) & (c != a)],
        _means(cubes, solid.normals),
        None if solid.colors is None else _means(cubes, solid.colors),
        {},
    )


def _beads(solid: Solid, side: float) -> Solid:
    """An octahedron for each cube, as large as what is in it."""
    stride = len(solid.vertices) // (4 * MOST_FACES) + 1
    vertices = solid.vertices[::stride]
    while (excess := ((cubes := _cubes(vertices, side)).max() + 1) * 8 / MOST_FACES) > 1:
        side *= 1.05 * excess ** (1 / 3)
    middles = _means(cubes, vertices)
    radii = _means(cubes, (vertices - middles[cubes]) ** 2).sum(axis=1) ** 0.5
    colors = None if solid.colors is None else _means(cubes, solid.colors[::stride]).repeat(6, 0)
    return Solid(
        (middles[:, None] + 1.2 * radii[:, None, None] * _TIPS).reshape(-1, 3),
        (6 * np.arange(len(middles))[:, None, None] + _FACETS).reshape(-1, 3),
        np.tile(_TIPS, (len(middles), 1)),
        colors,
        {},
    )


def _preview(solid: Solid) -> Solid:
    """Fitted to a sphere of radius 1 at the origin, with no more than `MOST_FACES` faces."""
    vertices = solid.vertices - bounding_box(solid.vertices).mean(axis=0)
    vertices /= np.einsum("ij,ij->i", vertices, vertices).max() ** 0.5
    shown = solid = solid._replace(vertices=vertices)
    area = _area(solid)
    side = max((2 * area / len(solid.faces)) ** 0.5, 1e-5)
    while len(shown.faces) > MOST_FACES:
        side *= 1.1 * (len(shown.faces) / MOST_FACES) ** 0.5
        shown = _welded(shown, side)
    # Welding crumples pieces that are smaller than its cubes into shards.
    return shown if _area(shown) > 0.55 * area else _beads(solid, side)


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
    camera = trimesh.scene.Camera(
        "camera", resolution=(_HEIGHT, _HEIGHT), fov=(_FOV, _FOV), z_near=0.05
    )
    scene = trimesh.Scene(mesh, camera=camera, camera_transform=_camera_pose())
    return (
        f'<div><iframe sandbox="allow-scripts" width="100%" height="{_HEIGHT}" style="border:none"'
        f' srcdoc="{html.escape(scene_to_html(scene))}"></iframe><p>{caption}</p></div>'
    )
