import pickle
import subprocess
import sys
from ctypes.util import find_library

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from solids import assert_solid, sphere_volume

import metaballs as mb
from metaballs.compute.morton import morton_sorted
from metaballs.sources.scan import lies_on_surface
from metaballs.sources.scans import neighbors
from metaballs.sources.scans.survey import cloud_of
from metaballs.sources.scans.thin_walls import thin_walls_in
from metaballs.sources.scans.winding import winding_at

BALL = sphere_volume(1)


def sphere(count, seed=0):
    points = np.random.default_rng(seed).normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def strewn(shape, count, seed=0):
    """Points on a trimesh, and their normals."""
    points, faces = trimesh.sample.sample_surface(shape, count, seed=seed)
    return np.array(points), shape.face_normals[faces]


def cup(wall):
    section = [(0, 0), (1, 0), (1, 1), (1 - wall, 1), (1 - wall, wall), (0, wall)]
    return trimesh.creation.revolve(section, sections=128)


def height(x, y):
    return 60 * np.sin(x / 90) * np.cos(y / 130) + 0.1 * x


def hills(count):
    x, y = np.random.default_rng(0).uniform(0, 1000, (2, count))
    return np.column_stack([x, y, height(x, y)])


def solid(points, pieces=1, cavities=0, **options):
    mesh = mb.mesh(mb.scan(points, **options))
    assert (mesh.pieces, mesh.cavities) == (pieces, cavities)
    assert trimesh.Trimesh(mesh.vertices - mesh.vertices[0], mesh.faces, process=False).is_volume
    return mesh


def spacings_off(mesh, points):
    """The mean distance from the points, over that to their fourth neighbours."""
    some, origin = points[:: 1 + len(points) // 300], points[0]
    triangles = (mesh.vertices - origin)[mesh.faces]
    near = KDTree(triangles.mean(axis=1)).query(some - origin, 12)[1].ravel()
    each = (some - origin).repeat(12, axis=0)
    gaps = np.linalg.norm(trimesh.triangles.closest_point(triangles[near], each) - each, axis=1)
    return gaps.reshape(-1, 12).min(axis=1).mean() / np.median(KDTree(points).query(some, [5])[0])


def genus(mesh):
    return 1 - (len(mesh.vertices) - len(mesh.faces) // 2) // 2


def off_sphere(mesh):
    return abs(np.linalg.norm(mesh.vertices, axis=1) - 1)


@pytest.mark.parametrize("count", [16, 17, 3000])
def test_the_neighbours_are_scipys(count):
    random = np.random.default_rng(count)
    points = (random.normal(size=(count, 3)) ** 3).astype(np.float32)
    points[: count // 3] = points[0]
    order, keys = morton_sorted(points)
    tree, queries = neighbors.tree_of(points[order], keys), random.normal(size=(99, 3))
    peer, found = KDTree(tree.points), neighbors.nearest_to(tree, queries.astype(np.float32), 4)
    gaps = np.linalg.norm(tree.points[found.rows] - queries[:, None], axis=2)
    assert gaps == pytest.approx(peer.query(queries, 4)[0], rel=1e-4)
    own = np.sqrt(neighbors.neighbors_in(tree, 15).squares)
    assert own == pytest.approx(peer.query(tree.points, 16)[0][:, 1:], rel=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_a_shape_at_any_angle_size_and_place_keeps_its_volume(seed):
    random = np.random.default_rng(seed)
    shape = [trimesh.creation.torus(1, 0.3), trimesh.creation.box((1, 2, 3)), cup(0.2)][seed % 3]
    size = 10 ** random.uniform(-4, 4)
    points = Rotation.random(rng=random).apply(strewn(shape, 6000, seed)[0])
    points = size * (points + random.uniform(-1e4, 1e4, 3))
    mesh = solid(points)
    assert mesh.volume == pytest.approx(shape.volume * size**3, rel=0.01)
    assert spacings_off(mesh, points) < 0.05


def test_a_sphere_is_smooth_and_a_sound_solid():
    mesh = solid(sphere(4000))
    assert_solid(mesh.vertices, mesh.faces)
    assert off_sphere(mesh).max() < 0.004
    assert np.linalg.norm(mesh.normals - mesh.vertices, axis=1).mean() < np.radians(1.5)


MESHLAB = """
import sys, pymeshlab
meshes = pymeshlab.MeshSet()
meshes.load_new_mesh(sys.argv[1])
meshes.add_mesh(pymeshlab.Mesh(meshes.current_mesh().vertex_matrix()))
meshes.compute_normal_for_point_clouds(k=10)
meshes.generate_surface_reconstruction_screened_poisson(depth=6, threads=1)
meshes.save_current_mesh(sys.argv[2])
"""


def test_the_bunny_is_closer_than_meshlabs_and_has_its_volume(data, tmp_path):
    """MeshLab brings its own Qt, so it gets its own process."""
    if not (find_library("GL") and find_library("OpenGL")):
        pytest.skip("MeshLab needs libGL and libOpenGL")
    bunny, saved = data / "pointclouds" / "bunny.ply", tmp_path / "theirs.ply"
    subprocess.run([sys.executable, "-c", MESHLAB, bunny, saved], check=True)
    points = mb.read(bunny).positions
    mesh, theirs = solid(points), trimesh.load(saved)
    assert mesh.volume == pytest.approx(abs(theirs.volume), rel=0.01)
    assert spacings_off(mesh, points) < spacings_off(theirs, points) < 0.1


@pytest.mark.parametrize(
    "name", ["cat.pcd", "sphere.ply", "points_emptyface.ply", "test_pos_color.ply", "simple.las"]
)
def test_a_real_file_gives_one_solid_through_its_points(data, name):
    particles = mb.read(data / "pointclouds" / name)
    assert lies_on_surface(particles.positions)
    assert spacings_off(solid(particles), particles.positions) < 0.1


def test_a_few_clumps_of_a_scan_are_not_taken_for_a_surface(data):
    assert not lies_on_surface(mb.read(data / "pointclouds" / "points_agisoft.xyz").positions)


def test_holes_and_gaps_are_closed():
    points = sphere(6000)
    points = points[(points[:, 2] < 0.9) & (abs(points[:, 0] + 0.7) > 0.06) & (points[:, 1] < 0.95)]
    caps = sum(np.pi * depth**2 * (1 - depth / 3) for depth in (0.1, 0.05))
    assert solid(points).volume == pytest.approx(BALL - caps, rel=0.005)


@pytest.mark.parametrize("noise", [0.005, 0.02])
def test_noise_is_averaged_out(noise):
    points = sphere(20_000) + np.random.default_rng(1).normal(0, noise, (20_000, 3))
    mesh = solid(points)
    assert off_sphere(mesh).mean() < 0.4 * noise
    assert mesh.volume == pytest.approx(BALL, rel=0.01)


def test_strays_and_duplicates_are_ignored():
    random = np.random.default_rng(1)
    strays = [random.uniform(-2, 2, (500, 3)), random.normal(3, 0.01, (20, 3)), [(1e12, 0, 0)]]
    mesh = solid(np.vstack([*[sphere(4000)] * 20, *strays]))
    assert off_sphere(mesh).max() < 0.04
    assert mesh.volume == pytest.approx(BALL, rel=0.002)


def test_a_side_that_is_fifty_times_as_sparse_is_as_round():
    points = sphere(60_000)
    mesh = solid(points[(points[:, 0] > 0.6) | (np.arange(60_000) % 50 == 0)])
    assert off_sphere(mesh).max() < 0.01


def test_scan_lines_far_apart_make_a_surface():
    down, round_ = np.meshgrid(np.linspace(0.05, 3.09, 30), np.linspace(0, 6.28, 700))
    across = np.sin(down)
    points = np.dstack([across * np.cos(round_), across * np.sin(round_), np.cos(down)])
    assert off_sphere(solid(points.reshape(-1, 3))).max() < 0.01


@pytest.mark.parametrize(
    ("spacings", "with_normals"), [(2, False), (1.6, False), (1, True), (0.7, False)]
)
def test_a_thin_wall_keeps_both_its_sides(spacings, with_normals):
    shape = cup(0.06 * spacings)
    points, normals = strewn(shape, int(shape.area / 0.06**2))
    turn = Rotation.random(random_state=0)
    points, normals = turn.apply(points), turn.apply(normals)
    inner = 1.0 * (np.vecdot(points - turn.apply((0, 0, 0.5)), normals) < 0)
    mesh = solid(points, normals=normals if with_normals else None, attributes={"inner": inner})
    assert mesh.volume == pytest.approx(shape.volume, rel=0.05)
    assert genus(mesh) == 0
    facing_in = np.vecdot(mesh.vertices - turn.apply((0, 0, 0.5)), mesh.normals) < 0
    assert abs(mesh.attributes["inner"] - facing_in).mean() < 0.2


@pytest.mark.parametrize("count", [7000, 10_000, 12_000])
def test_a_mug_has_no_pinholes_and_a_slim_handle(count):
    section = [(0, 0), (40, 0), (40, 90), (36, 90), (36, 4), (0, 4)]
    body = strewn(shape := trimesh.creation.revolve(section, sections=96), count, count)[0]
    ring = trimesh.creation.torus(25, 5, 64, 32)
    ring = strewn(ring, int(count * ring.area / shape.area), count)[0][:, [0, 2, 1]] + (40, 0, 45)
    x, y, z = body.T
    bare = (np.hypot(np.hypot(x - 40, z - 45) - 25, y) > 5) | (np.hypot(x, y) < 38)
    mesh = solid(np.vstack([body[bare], ring[np.hypot(ring[:, 0], ring[:, 1]) > 40]]))
    assert genus(mesh) == 1
    assert np.ptp(mesh.vertices[mesh.vertices[:, 0] > 50, 1]) == pytest.approx(10, abs=0.7)


def test_thin_walls_that_cross_have_no_pinholes():
    plates = [trimesh.creation.box(size) for size in ((2, 2, 0.04), (0.04, 2, 2))]
    points = strewn(sum(plates), 5000)[0]
    mesh = solid(
        Rotation.random(random_state=2).apply(points[abs(points[:, ::2]).max(axis=1) > 0.0201])
    )
    assert genus(mesh) == 0
    assert mesh.volume == pytest.approx(2 * plates[0].volume, rel=0.05)


@pytest.mark.parametrize(
    ("spacings", "noise", "with_normals"), [(1.2, 0.22, False), (4, 0.2, False), (1.5, 0.45, True)]
)
def test_a_noisy_cup_stays_open(spacings, noise, with_normals, capsys):
    shape = cup(wall := 0.1 if spacings > 2 else 0.05)
    points, normals = strewn(shape, int(shape.area * (spacings / wall) ** 2))
    points += np.random.default_rng(0).normal(0, noise * wall, points.shape)
    turn = Rotation.random(random_state=1)
    mesh = solid(turn.apply(points), normals=turn.apply(normals) if with_normals else None)
    assert mesh.volume == pytest.approx(shape.volume, rel=0.08)
    assert not capsys.readouterr().err


@pytest.mark.parametrize("wavelength", [0, 2, 3, 8])
def test_ribs_and_uniform_noise_are_no_wall(wavelength):
    points, spacing = sphere(40_000), 0.018
    heights = np.random.default_rng(0).uniform(-1, 1, (len(points), 1))
    if wavelength:
        heights = np.sin(np.arccos(points[:, 2:]) * 2 * np.pi / (wavelength * spacing))
    for depth in 0.5, 1.5, 3:
        assert not thin_walls_in(cloud_of(points * (1 + depth * spacing * heights) / 2, None))


def test_a_note_tells_of_a_lid_once_and_not_of_a_small_hole(capsys):
    points = sphere(3000)
    solid(points[points[:, 2] < 0.99])
    assert not capsys.readouterr().err
    cupped = mb.scan(points[points[:, 2] < 0.6])
    mb.mesh(cupped), mb.mesh(cupped, 0.1)
    assert capsys.readouterr().err.count("closes an opening about 1.6 across") == 1


def test_two_layers_that_are_no_wall_stay_one_surface():
    points = np.vstack([sphere(3000), 1.02 * sphere(3000, 1)])
    assert solid(points, normals=points).volume == pytest.approx(1.01**3 * BALL, rel=0.02)
    x, y = np.indices((70, 70)).reshape(2, -1)
    steps = np.round(x / 100 + np.random.default_rng(0).normal(0, 0.3, len(x)))
    assert solid(np.column_stack([x, y, 0.3 * steps])).size[2] > 2


def test_separate_objects_stay_apart_and_a_cavity_stays_empty():
    points = [sphere(4000), 0.6 * sphere(1500), 0.5 * sphere(900) + (1.7, 0, 0), sphere(200) + 5]
    volumes = [shell.volume for shell in solid(np.vstack(points), 3, 1).shells]
    assert volumes == pytest.approx(BALL * np.array([1, 1, -(0.6**3), 0.5**3]), rel=0.01)


@pytest.mark.parametrize("kind", ["inward", "partly zero", "unknown", "any way", "toward a camera"])
def test_a_files_normals_need_not_be_tidy(kind):
    points, normals = strewn(shape := trimesh.creation.torus(1, 0.3), 4000)
    coin = np.random.default_rng(0).random((4000, 1)) < 0.5
    factors = {
        "inward": -3,
        "partly zero": -1.0 * (coin & (points[:, :1] > 0)),
        "unknown": np.where(coin, 1, np.nan),
        "any way": np.where(coin, 1, -1),
        "toward a camera": np.sign(normals[:, 2:]),
    }
    mesh = solid(mb.Particles(points, attributes={"normal": normals * factors[kind]}))
    assert mesh.volume == pytest.approx(shape.volume, rel=0.01)


@pytest.mark.parametrize("up", [1, 2])
def test_a_terrain_in_map_coordinates_gets_walls_and_a_base(up):
    axes, origin = [0, 1, 2] if up == 2 else [0, 2, 1], np.array([6e5, 5e6, 300])
    points = (hills(8000) + origin)[:, axes]
    mesh = solid(points)
    vertices = mesh.vertices[:, axes] - origin
    base, grid = vertices[:, 2].min(), np.mgrid[0.5:1000, 0.5:1000]
    assert spacings_off(mesh, points) < 0.05
    assert mesh.volume == pytest.approx((height(*grid) - base).sum(), rel=0.01)
    assert vertices[mesh.normals[:, up] < -0.99, 2] == pytest.approx(base, abs=0.1)
    assert abs(vertices[:, :2] - 500).max() < 500.1


def test_a_roof_stands_on_walls_and_treetops_do_not_float(capsys):
    points, random = hills(12_000) * (1, 1, 0), np.random.default_rng(1)
    points[(abs(points[:, :2] - 300) < 100).all(axis=1), 2] = 120
    crowns = random.uniform((600, 100, 80), (900, 900, 90), (8, 3)).repeat(60, axis=0)
    mesh = solid(np.vstack([points, crowns + random.normal(0, 8, crowns.shape)]))
    plinth = -1e6 * mesh.vertices[:, 2].min()
    assert mesh.volume == pytest.approx(plinth + 120 * 200**2, rel=0.03)
    assert "float over the ground" in capsys.readouterr().err


def test_colours_and_attributes_reach_the_vertices():
    points = sphere(3000)
    attributes = {"height": points[:, 2], "side": np.where(points[:, 0] > 0, "east", "west")}
    particles = mb.Particles(points, colors=points / 2 + 0.5, attributes=attributes)
    mesh = solid(particles)
    assert abs(mesh.colors - mesh.vertices / 2 - 0.5).mean() < 0.01
    assert abs(mesh.attributes["height"] - mesh.vertices[:, 2]).mean() < 0.02
    assert set(mesh.attributes["side"][mesh.vertices[:, 0] > 0.2]) == {"east"}
    assert solid(particles, colors="red").colors == pytest.approx(0 * mesh.colors + (1, 0, 0))
    scale = solid(particles, color_by="height").colors
    assert np.corrcoef(scale[:, 0] - scale[:, 2], mesh.vertices[:, 2])[0, 1] > 0.9


@pytest.mark.parametrize("cell", [None, 0.011, 0.13])
def test_any_cell_and_bounds_give_the_same_shape(cell):
    mesh = mb.mesh(mb.scan(sphere(3000)), cell, ((None, None, 0), (0, None, 0.5)))
    assert trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).is_volume
    assert mesh.volume == pytest.approx(np.pi * (0.5 - 0.5**3 / 3) / 2, rel=0.02)
    assert (mesh.vertices[:, 2].min(), mesh.vertices[:, 2].max()) == (0, 0.5)


def test_a_cell_that_suits_neither_the_scan_nor_the_bounds_is_refused():
    field = mb.scan(sphere(500))
    with pytest.raises(ValueError, match="too small for a scan"):
        mb.mesh(field, 1e-6)
    with pytest.raises(ValueError, match="slip through"):
        mb.mesh(field, bounds=((None, None, 0), (None, None, 1e-4)))


def test_the_mesh_is_the_same_on_any_threads_and_after_pickling(threads):
    points = sphere(9000)
    threads(1)
    first = mb.mesh(mb.scan(points))
    threads(3)
    second = mb.mesh(pickle.loads(pickle.dumps(mb.scan(points))))
    assert np.array_equal(first.vertices, second.vertices)


def test_close_holes_gives_the_scan_and_joins_balls_of_a_given_radius_to_it():
    points = sphere(2000)
    points = points[points[:, 2] > -0.9]
    assert mb.mesh(mb.cloud(points, close_holes=True)).volume == solid(points).volume
    padded = mb.mesh(mb.cloud(points, 0.1, close_holes=True)).filled()
    assert 1.08**3 < padded.volume / BALL < 1.17**3


@pytest.mark.parametrize(
    ("points", "words"),
    [
        (np.empty((0, 3)), "at least 30"),
        (sphere(12), "at least 30"),
        (np.ones((500, 3)), "at least 30 distinct"),
        (sphere(500)[:, :2], "no z"),
        (np.random.default_rng(0).random((5000, 3)), "fill a volume"),
        (np.indices((12, 12, 12)).reshape(3, -1).T, "fill a volume"),
        (np.outer(np.arange(900), (1, 2, 3)), "follow a line"),
    ],
)
def test_points_that_are_no_surface_are_refused(points, words):
    with pytest.raises(ValueError, match=words):
        mb.scan(points)
    assert not lies_on_surface(np.asarray(points, float))


def test_a_flat_sheet_is_a_plate_only_when_asked():
    points = hills(2000) * (1, 1, 0)
    assert not lies_on_surface(points)
    assert solid(points).vertices[:, 2].max() == pytest.approx(0, abs=1)


@pytest.mark.parametrize(
    ("count", "radius", "x"),
    [(20, 0.4, 2), (25, 0.15, 0.3), (100, 0.05, 1.1), (500, 0.02, 1.3), (9000, 0.01, 1.3),
     (200, 0.1, 90), (3000, 1, 1e8)],
)  # fmt: skip
def test_an_object_of_any_size_at_any_distance_is_kept_and_strays_are_not(count, radius, x):
    random = np.random.default_rng(count)
    strays = [random.uniform(-9, 9, (200, 3)), random.normal(3, 0.01, (20, 3))]
    points = np.vstack([sphere(3000), radius * sphere(count, 1) + (x, 0, 0), *strays])
    colors = np.zeros(points.shape)
    colors[3000 : 3000 + count] = 1
    mesh = solid(points, 1 + (x > 1), int(x < 1), colors=colors)
    small = min(mesh.shells, key=lambda shell: abs(shell.center[0] - x))
    assert np.cbrt(abs(small.volume) / BALL) == pytest.approx(radius, rel=0.08)
    on_it = np.linalg.norm(mesh.vertices - (x, 0, 0), axis=1) < 1.2 * radius
    assert mesh.colors[:, 0] == pytest.approx(1.0 * on_it, abs=0.01)


@pytest.mark.parametrize("seed", range(8))
def test_a_small_object_that_touches_a_large_one_is_joined_to_it(seed):
    random = np.random.default_rng(seed)
    count, denser = random.integers(100, 600), random.uniform(4, 40)
    radius, hidden = np.sqrt(count / denser / 3000), seed % 2
    center = sphere(1, seed + 9) * (1 + radius * random.uniform(0.4, 0.95))
    large, small = sphere(3000, seed), radius * sphere(count, seed + 1) + center
    shown = small[np.linalg.norm(small, axis=1) > 1]
    if hidden:
        large, small = large[np.linalg.norm(large - center, axis=1) > radius], shown
    mesh = solid(
        np.vstack([large, small]), colors=[(0.0, 0, 0)] * len(large) + [(1.0, 1, 1)] * len(small)
    )
    assert_solid(mesh.vertices, mesh.faces)
    gaps, nearest = KDTree(mesh.vertices).query(shown)
    assert np.quantile(gaps, 0.9) < 0.2 * radius
    assert mesh.colors[nearest].mean() > 0.85


@pytest.mark.parametrize(("seed", "count"), [(40, 304), (38, 78), (36, 156)])
def test_a_ball_that_rests_on_another_adds_its_own_volume(seed, count):
    radius = np.sqrt(count / 3000)
    center = sphere(1, seed + 999) * (1 + radius)
    field = mb.scan(np.vstack([sphere(3000, seed), radius * sphere(count, seed + 1) + center]))
    assert mb.mesh(field).volume / BALL - 1 == pytest.approx(radius**3, rel=0.15)


@pytest.mark.parametrize(
    ("seed", "count", "flat"),
    [(40, 304, False), (42, 99, False), (27, 61, False), (23, 75, True), (7, 475, True)],
)
def test_a_ball_that_rests_on_its_ground_is_not_turned_inside_out(seed, count, flat):
    radius = np.sqrt(count / 3000)
    if flat:
        ground = np.random.default_rng(seed).uniform(-1.77, 1.77, (3000, 3)) * (1, 1, 0)
        up, center = np.array([0, 0, 1]), np.array([0.3, 0.5, radius])
    else:
        ground, up = sphere(3000, seed), sphere(1, seed + 999)[0]
        center = up * (1 + radius)
    mesh = mb.mesh(mb.scan(np.vstack([ground, radius * sphere(count, seed + 1) + center])))
    offsets = (mesh.vertices - center) / radius
    on_it = (np.linalg.norm(offsets, axis=1) < 1.6) & (offsets @ up > -0.4)
    assert on_it.sum() > count / 2
    assert np.quantile(abs(np.vecdot(offsets, mesh.normals)[on_it] - 1), 0.95) < 0.15


@pytest.mark.parametrize("seed", range(6))
def test_surfaces_that_cross_give_their_union(seed):
    random = np.random.default_rng(seed)
    radius = random.uniform(0.5, 1)
    center = sphere(1, seed + 9) * (1 + radius * random.uniform(-0.5, 0.7))
    normals = np.vstack([sphere(3000, seed), sphere(int(3000 * radius**2), seed + 1)])
    points = np.vstack([normals[:3000], radius * normals[3000:] + center])
    mesh = solid(points, normals=normals if seed % 3 == 0 else None)
    first, second = (np.linalg.norm(mesh.vertices - at, axis=1) for at in (0, center))
    assert abs(np.minimum(first - 1, second - radius)).max() < 0.1  # 1.5 spacings
    assert genus(mesh) == 0


@pytest.mark.parametrize("seed", [1018, 1024, 1030, 1062])
def test_a_ball_that_barely_breaks_out_of_another_is_no_cavity(seed):
    random = np.random.default_rng(seed)
    radius = random.uniform(0.5, 1)
    center = sphere(1, seed + 9) * (1 - radius * (1.35 - random.uniform(0.4, 0.95)))
    inner = radius * sphere(int(3000 * radius**2), seed + 1) + center
    assert solid(np.vstack([sphere(3000, seed), inner])).volume > 0.99 * BALL


@pytest.mark.parametrize("wall", [0.03, 0.3])
def test_an_object_on_a_scrap_of_floor_stands_on_it(wall):
    random, points = np.random.default_rng(0), strewn(cup(wall), 5000)[0]
    floor = random.uniform(-1.8, 1.8, (4000, 3)) * (1, 1, 0)
    floor = floor[np.linalg.norm(floor, axis=1) > 1]
    mesh = solid(np.vstack([points := points[points[:, 2] > 1e-6], floor]))
    assert spacings_off(mesh, points) < 0.05
    nearest = KDTree(mesh.vertices).query(floor)[1]
    assert np.median(mesh.normals[nearest, 2]) > 0.99


@pytest.mark.parametrize(
    "shape", [trimesh.creation.cone(1, 0.5), trimesh.creation.annulus(0.7, 1, 0.5)]
)
def test_a_blade_and_a_fat_ring_have_neither_a_seam_nor_a_thin_wall(shape):
    assert solid(strewn(shape, 2000, 2)[0]).volume == pytest.approx(shape.volume, rel=0.05)


def test_winding_numbers_are_the_direct_sums():
    order, keys = morton_sorted(points := sphere(2000).astype(np.float32))
    points, probes = points[order], np.random.default_rng(1).normal(size=(99, 3)).astype(np.float32)
    dipoles = points * np.float32(4 * np.pi / 2000)
    offsets = points - probes[:, None]
    exact = (np.vecdot(offsets, dipoles) / np.linalg.norm(offsets, axis=2) ** 3).sum(axis=1)
    clear = abs(np.linalg.norm(probes, axis=1) - 1) > 0.2
    found = winding_at(probes, neighbors.tree_of(points, keys), dipoles)
    assert found[clear] == pytest.approx(exact[clear] / (4 * np.pi), abs=0.1)


def test_bounds_cut_a_small_cavity_open():
    field = mb.scan(np.vstack([sphere(3000), 0.05 * sphere(200, 1) + (0.3, 0, 0)]))
    mesh = mb.mesh(field, bounds=(None, (None, None, 0)))
    assert (mesh.pieces, mesh.cavities) == (1, 0)
    assert KDTree(mesh.vertices).query((0.3, 0, -0.05))[0] < 0.005


def test_thinning_a_noisy_scan_loses_no_small_object():
    points = np.vstack([sphere(20_000), 0.1 * sphere(200, 1) + (1.5, 0, 0)])
    noise = np.random.default_rng(2).normal(size=points.shape) * 0.02
    noise[20_000:] /= 7
    assert solid(points + noise, 2).shells[1].volume == pytest.approx(BALL / 1000, rel=0.1)


def test_a_note_counts_a_clump_that_is_left_out(capsys):
    mb.scan(sphere(3000))
    assert not capsys.readouterr().err
    mb.scan(np.vstack([sphere(3000), np.random.default_rng(0).normal(3, 0.01, (20, 3))]))
    assert "leaves out 20 stray points" in capsys.readouterr().err
