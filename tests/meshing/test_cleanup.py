import numpy as np
import oracle
import pytest
import trimesh
from scipy.spatial import KDTree
from solids import as_manifold, assert_sound, distances_to, piece_volumes, sphere_volume

import metaballs as mb
from metaballs.data.meshes import face_normals

NESTED = (
    mb.ball((0, 0, 0), 4)
    - mb.ball((0, 0, 0), 1.5, strength=3)
    + mb.ball((0, 0, 0), 0.5, strength=6)
)


@pytest.fixture(scope="module")
def splash():
    """A jittered pool, with droplets above it."""
    random = np.random.default_rng(0)
    pool = np.indices((24, 24, 6)).reshape(3, -1).T * 2 + random.normal(0, 0.3, (3456, 3))
    positions = np.vstack([pool, random.uniform((0, 0, 20), (48, 48, 60), (40, 3))])
    return mb.mesh(
        mb.fluid(positions, 1, surface="splashsurf", attributes={"height": positions[:, 2]})
    )


def test_measures_agree_with_trimesh():
    mesh = mb.mesh(oracle.random_field(0), 0.2)
    peer = trimesh.Trimesh(mesh.vertices, mesh.faces)
    assert (mesh.volume, mesh.area) == pytest.approx((peer.volume, peer.area))
    assert mesh.size == pytest.approx(peer.extents)
    assert mesh.pieces == sum(volume > 0 for volume in piece_volumes(mesh))


def test_filling_removes_cavities_and_what_floats_in_them():
    mesh = mb.mesh(NESTED + mb.ball((0, 0, 12), 1) + mb.ball((0, 0, -12), 1), 0.15)
    filled = mesh.filled()
    assert_sound(filled)
    assert (mesh.pieces, filled.pieces) == (4, 3)
    assert piece_volumes(filled) == pytest.approx(
        [piece_volumes(mesh)[0], *[sphere_volume(1)] * 2], rel=0.02
    )


def test_a_dropped_droplet_takes_its_bubble_with_it_and_no_other():
    small = NESTED.scaled(0.25).moved((20, 0, 0))
    bubbly = mb.ball((0, 0, 0), 4) - mb.ball((0, 0, 0), 0.4, strength=3)
    mesh = mb.mesh(bubbly + small, 0.1).without_droplets(1.2)
    assert_sound(mesh)
    assert np.sign(piece_volumes(mesh)).tolist() == [1, -1]


def test_droplets_go_and_attributes_stay_with_their_vertices(splash):
    pool = splash.without_droplets(3)
    assert_sound(pool)
    assert pool.pieces == 1 < splash.pieces
    assert abs(pool.attributes["height"] - pool.vertices[:, 2]).max() < 3


def test_smoothing_flattens_bumps_and_keeps_each_pieces_volume(splash):
    smooth = splash.smoothed()
    assert_sound(smooth)
    x, y, z = splash.vertices.T
    top = (abs(x - 23) < 15) & (abs(y - 23) < 15) & (abs(z - 11) < 3)
    assert smooth.normals[top, :2].std() < splash.normals[top, :2].std() / 2.5
    assert piece_volumes(smooth) == pytest.approx(piece_volumes(splash), rel=0.005)


def test_smoothing_keeps_a_flat_base_flat():
    mesh = mb.mesh(oracle.random_field(1, signed=False, side=5), 0.2, ((None, None, 2), None))
    smooth = mesh.smoothed(30)
    assert_sound(smooth)
    assert smooth.vertices[:, 2].min() == 2
    assert (smooth.vertices[mesh.vertices[:, 2] == 2, 2] == 2).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("share", [0.3, 0.05, 0])
def test_decimation_keeps_the_guarantee_and_the_topology(seed, share):
    mesh = mb.mesh(oracle.random_field(seed, shaped=True), 0.15, ((1, None, None), None))
    wanted = max(4, int(share * len(mesh.faces)))
    light = mesh.decimated(wanted)
    assert_sound(light)
    assert as_manifold(light).genus() == as_manifold(mesh).genus()
    if share:
        assert wanted - 2 < len(light.faces) <= wanted
        assert light.volume == pytest.approx(mesh.volume, rel=0.03)


@pytest.mark.parametrize("error", [0.003, 0.03])
def test_decimation_to_an_error_moves_the_surface_no_farther(error):
    mesh = mb.mesh(oracle.random_field(4, 10, side=4), 0.05)
    light = mesh.decimated(error=error)
    assert_sound(light)
    assert len(light.faces) < len(mesh.faces) / 2
    triangles = light.vertices[light.faces]
    for point in mesh.vertices[:: len(mesh.vertices) // 150]:
        near = triangles[np.linalg.norm(triangles.mean(axis=1) - point, axis=1) < 1]
        closest = trimesh.triangles.closest_point(near, np.tile(point, (len(near), 1)))
        assert np.linalg.norm(closest - point, axis=1).min() <= error


def test_a_decimated_ball_straddles_its_sphere_and_keeps_its_volume():
    mesh = mb.mesh(mb.ball((3, 2, 1), 1), 0.04)
    light = mesh.decimated(300)
    assert light.volume == pytest.approx(mesh.volume, rel=0.005)
    assert np.linalg.norm(light.vertices - (3, 2, 1), axis=1).min() > 1
    assert np.linalg.norm(light.vertices[light.faces].mean(axis=1) - (3, 2, 1), axis=1).mean() < 1


def test_small_pieces_grow_no_spikes():
    random = np.random.default_rng(0)
    mesh = mb.mesh(mb.Field(random.random((60, 3)) * 10, random.uniform(0.2, 0.9, 60)), 0.15)
    assert KDTree(mesh.vertices).query(mesh.decimated(1000).vertices)[0].max() < 0.4


def test_decimation_leaves_a_base_flat():
    mesh = mb.mesh(mb.ball((0, 0, 0), 1), 0.04, ((None, None, -0.4), None))
    light = mesh.decimated(300)
    model = trimesh.Trimesh(light.vertices, light.faces)
    flat = (model.triangles[..., 2] < -0.4 + mesh.cell / 100).all(axis=1)
    assert light.vertices[:, 2].min() >= -0.4
    assert model.area_faces[flat].sum() == pytest.approx(np.pi * (1 - 0.4**2), rel=0.08)


def test_decimation_is_the_same_on_any_number_of_threads(splash):
    try:
        results = [mb.set_threads(count) or splash.decimated(3000) for count in (1, 5)]
    finally:
        mb.set_threads()
    assert np.array_equal(results[0].vertices, results[1].vertices)
    assert np.array_equal(results[0].faces, results[1].faces)


def test_shells_and_cavities_are_trimeshs():
    hollow = mb.ball((0, 0, 0), 4) - mb.ball((1, 0.3, 0), 1, strength=3)
    mesh = mb.mesh((hollow + mb.capsule((20, 0, 0), (22, 3, 1), 1)).moved((1e3, 0, 5)), 0.2)
    parts = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).split(repair=False)
    parts = sorted(parts, key=lambda part: -abs(part.volume))
    assert (mesh.pieces, mesh.cavities, mesh.filled().cavities) == (2, 1, 0)
    for shell, part in zip(mesh.shells, parts, strict=True):
        assert (shell.volume, shell.area) == pytest.approx((part.volume, part.area), rel=1e-6)
        assert shell.center == pytest.approx(part.center_mass, abs=1e-4)
    assert mb.mesh(mb.Field([])).shells == []


def test_decimation_keeps_the_edge_of_a_marking():
    mesh = mb.mesh(mb.ball((0, 0, 0), 1), 0.04)
    spot = (mesh.vertices[:, 2:] > 0.9).repeat(3, axis=1).astype(np.float32)
    light = mb.Mesh.unchecked(mesh.data._replace(colors=spot)).decimated(1500)
    across = np.ptp(light.colors[light.faces, 0], axis=1) > 0
    assert abs(light.vertices[light.faces[across], 2] - 0.9).max() < 0.07


def test_an_empty_mesh_cleans_up_to_an_empty_mesh():
    mesh = mb.mesh(mb.Field([])).smoothed().filled().without_droplets(1).decimated(10)
    assert (len(mesh.faces), mesh.pieces, mesh.size) == (0, 0, (0, 0, 0))


def test_bad_settings_are_named(splash):
    with pytest.raises(ValueError, match="a count of triangles, an error, or both"):
        splash.decimated()
    with pytest.raises(ValueError, match=r"triangles must be a whole number from 4 up, not 0\.5"):
        splash.decimated(0.5)


def test_the_thin_strips_at_sharp_edges_are_decimated_before_the_shape_is():
    plate = mb.mesh(mb.box((9, -4, 0), (30, 16, 2), 0, color="navy"))
    tag = plate.joined(mb.text("Zoë", 12, weight=700, color="white").extruded(3))
    light = tag.decimated(len(tag.faces) // 12)
    assert_sound(light)
    assert len(light.faces) <= len(tag.faces) // 12
    assert distances_to(light, tag.vertices).max() < 0.05
    on_plate = light.faces[(abs(light.vertices[light.faces, 2] - 1) < 1e-3).all(axis=1)]
    areas = np.linalg.norm(face_normals(light.vertices[on_plate]), axis=1) / 2
    assert areas @ light.colors[on_plate, 0].mean(axis=1) < 0.5, "the white has spread"


@pytest.mark.parametrize("by_cut", [False, True])
def test_a_decimated_mesh_stands_on_its_whole_base(by_cut):
    def base(mesh):
        corners = mesh.vertices[mesh.faces]
        return -face_normals(corners[(abs(corners[..., 2]) < 1e-4).all(axis=1)])[:, 2].sum()

    field = mb.ball((0, 0, 5), 20) + mb.ball((20, 0, 9), 12)
    mesh = mb.mesh(field, bounds=((None, None, None if by_cut else 0), None))
    mesh = mesh.cut(mb.box((0, 0, -50), 100, 0)) if by_cut else mesh
    light = mesh.decimated(500)
    assert light.vertices[:, 2].min() > -1e-4
    assert base(light) == pytest.approx(base(mesh), rel=0.01)
