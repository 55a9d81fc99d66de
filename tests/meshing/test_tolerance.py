"""The adaptive mesher: nothing lost, nothing wasted, and true to its tolerance both ways."""

import itertools
import re

import numpy as np
import oracle
import pytest
from solids import (
    assert_solid,
    assert_sound,
    assert_uncrossed,
    distances_to,
    points_on,
    shell_volumes,
    sphere_volume,
)

import metaballs as mb
from metaballs import memory
from metaballs.meshing.adaptive import drafts, mesher, octree, simplifying
from metaballs.meshing.cleanup.intersections import has_crossings


def model(seed):
    """Balls, struts, tapers and crisp boxes of mixed sizes, blended, carved and joined."""
    random, field = np.random.default_rng(seed), mb.ball((2, 2, 2))
    for n in range(1, 12):
        here, size = random.uniform(0, 5, 3), random.lognormal(-0.3, 0.6)
        there, sides = here + random.normal(0, 2, 3), size * random.uniform(1, 3, 3)
        part = [
            mb.ball(here, size),
            mb.capsule(here, there, size / 4),
            mb.tube([here, there], [size, size / 5]),
            mb.box(here, sides, size / random.uniform(3, 20)).rotated(seed * 17, there),
        ][random.integers(4)]
        field = field | part if n % 3 == 0 else field - part if n == 7 else field + part
    return field


def assert_true(field, mesh, tolerance, low=-np.inf):
    """Points of the mesh have the surface near them, and points of the surface have the mesh."""
    random = np.random.default_rng(0)

    def inside(points):
        return (field(points) > field.threshold) & (points[..., 2] > low)

    points = np.vstack([points_on(mesh, 4000), mesh.vertices[:: 1 + len(mesh.vertices) // 2000]])
    ways = random.normal(size=(400, 3))
    ways *= tolerance / np.linalg.norm(ways, axis=1, keepdims=True)
    for some in np.split(ways, [10, 40]):
        points = points[(inside(points[:, None] + some) == inside(points)[:, None]).all(axis=1)]
    # A gap or a wall may be thinner than the tolerance, and lie between those probes.
    along = field.gradient(points)
    along *= tolerance / np.linalg.norm(along, axis=1, keepdims=True)
    line = inside(points[:, None] + np.linspace(-1, 1, 201)[:, None] * along[:, None])
    assert (line.any(axis=1) & ~line.all(axis=1)).all()

    a, b = random.uniform(mesh.vertices.min(0) - 1, mesh.vertices.max(0) + 1, (2, 60_000, 3))
    a, b = a[inside(a)][:1500], b[~inside(b)]
    b = b[: len(a)]
    for _ in range(24):
        within = inside(middle := (a + b) / 2)[:, None]
        a, b = np.where(within, middle, a), np.where(within, b, middle)
    # A crease may pass a little outside the tolerance, between the samples.
    farthest, second = np.sort(distances_to(mesh, a))[:-3:-1] / tolerance
    assert farthest <= 1.1
    assert second <= 1


@pytest.mark.parametrize("seed", range(8))
def test_irregular_models_are_sound_and_true(seed):
    field, low = model(seed), [-np.inf, 1.7][seed % 2]
    mesh = mb.mesh(field, bounds=((None, None, low), None), tolerance=[None, 0.02][seed // 4])
    assert_sound(mesh)
    assert_solid(mesh.vertices.astype(np.float32), mesh.faces)
    assert_uncrossed(mesh)
    assert_true(field, mesh, mesh.tolerance, low)
    assert seed < 4 or mesh.tolerance == 0.02


@pytest.mark.parametrize(
    ("falloff", "tolerance"),
    [*itertools.product(["smooth", "inverse-square"], [None, 0.01]), ("gaussian", None)],
)
def test_signed_blends_are_sound_and_true(falloff, tolerance):
    """A tolerance compiles the simplifier, so it is tried on one falloff that ends."""
    field = oracle.random_field(5, 20, side=6, falloff=falloff, threshold=1.5)
    mesh = mb.mesh(field, tolerance=tolerance)
    assert_sound(mesh)
    assert_uncrossed(mesh)
    assert_true(field, mesh, mesh.tolerance)
    assert mesh.volume == pytest.approx(mb.mesh(field, 0.03).volume, rel=0.003)


def test_no_triangle_of_a_creased_model_misses_the_tolerance():
    """Each of these had some that did, at a groove or between the samples of a long edge."""
    places = np.array([(i, j, 6 - i - j) for i in range(7) for j in range(7 - i)]) / 6
    ways = np.random.default_rng(0).normal(size=(2000, 3))
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    for field, tolerance in (model(1), 0.02), (model(8), 0.01):
        mesh = mb.mesh(field, tolerance=tolerance)
        points = np.einsum("pc,fcx->fpx", places, mesh.vertices[mesh.faces]).reshape(-1, 3)
        inside, slopes = field(points) > field.threshold, field.gradient(points)
        slopes *= (1 - 2 * inside[:, None]) / np.linalg.norm(slopes, axis=1, keepdims=True)
        far = (field(points + tolerance * slopes) > field.threshold) == inside
        near = points[far, None] + tolerance * np.vstack([ways, ways / 2, ways / 8])
        assert ((field(near) > field.threshold) != inside[far, None]).any(axis=1).all()


@pytest.mark.parametrize("seed", range(3))
def test_changes_can_be_taken_back_anywhere_and_the_rest_are_kept(seed, monkeypatch, threads):
    """About one triangle in 200 is said to stray, by its corners, however often it is made."""
    field, measure, blamed = model(seed), simplifying.mark_astray, []
    usual = mb.mesh(field, tolerance=0.01)

    def blame(gauge, surface, faces, astray):
        unlucky = astray & (faces.sum(axis=1) % 199 == 0)
        measure(gauge, surface, faces, astray)
        astray |= unlucky
        blamed.extend(faces[unlucky])

    monkeypatch.setattr(simplifying, "mark_astray", blame)
    mesh = mb.mesh(field, tolerance=0.01)
    assert len(blamed) > 10
    assert_sound(mesh)
    assert_uncrossed(mesh)
    assert_true(field, mesh, 0.01)
    assert len(usual.faces) < len(mesh.faces) < 1.5 * len(usual.faces)
    threads(1)
    assert np.array_equal(mb.mesh(field, tolerance=0.01).vertices, mesh.vertices)


def crowd(kind):
    """Enough plain balls for a draft."""
    random = np.random.default_rng(len(kind))
    centers, radii = random.uniform(0, 11, (110, 3)), random.uniform(0.8, 1.2, 110)
    if kind == "specks":
        radii[:8], centers[:4] = np.geomspace(0.003, 0.2, 8), centers[10:14] + (1.25, 0, 0)
    if kind == "barely touching":  # A pair parts at 2.513 radii.
        ways = random.normal(size=(55, 3))
        ways *= (2.513 + np.linspace(-0.01, 0.01, 55))[:, None] / np.linalg.norm(ways, 2, 1, True)
        centers = 7.0 * np.indices((4, 4, 4)).reshape(3, -1).T[:55] + random.random((55, 3))
        centers, radii = np.vstack([centers - ways / 2, centers + ways / 2]), 1
    strengths = np.where(random.random(110) < 0.15 * (kind == "signed"), -1, 1)
    return mb.Field(centers + 1e4 * (kind == "far off"), radii, strengths=strengths)


@pytest.fixture
def patched(spliced_drafts, monkeypatch):
    """The tolerance is that of a thousand balls."""
    monkeypatch.setattr(mesher, "_OF_MODEL", 0.002)
    return spliced_drafts


@pytest.mark.parametrize("kind", ["specks", "signed", "far off"])
def test_a_patched_draft_is_sound_and_true_and_has_the_octrees_shells(kind, patched, monkeypatch):
    mesh = mb.mesh(field := crowd(kind))
    assert_sound(mesh)
    assert not has_crossings(np.array(mesh.vertices), mesh.faces)
    assert_true(field, mesh, mesh.tolerance)
    monkeypatch.setattr(drafts, "_MANY", 1000)
    other = mb.mesh(field)
    assert len(patched) == 1
    assert np.sort(shell_volumes(mesh)) == pytest.approx(
        np.sort(shell_volumes(other)), rel=0.015, abs=0
    )


def test_a_draft_keeps_necks_and_gaps_that_are_thinner_than_its_cell(patched):
    field = crowd("barely touching")
    middles = field((field.centers[:55] + field.centers[55:]) / 2) - field.threshold
    clear = np.tile(abs(middles) > 1e-3, 2)
    mesh = mb.mesh(mb.Field(np.vstack([field.centers[clear], crowd("").centers[:20] * 9 + 50])))
    rest = mb.mesh(mb.Field(crowd("").centers[:20] * 9 + 50)).pieces
    assert len(patched) == 1
    assert mesh.pieces - rest == np.count_nonzero(middles > 1e-3) + 2 * np.count_nonzero(
        middles < -1e-3
    )


def test_a_draft_is_the_same_on_any_number_of_threads(patched, threads):
    meshes = []
    for count in (1, 7):
        threads(count)
        meshes.append(mb.mesh(crowd("specks")))
    assert len(patched) == 2
    for part in ("vertices", "faces", "normals"):
        assert np.array_equal(getattr(meshes[0], part), getattr(meshes[1], part))


THIN = {
    "hair": (
        mb.ball((0, 0, 0), 10) + mb.ball((50, 7, 3), 10) + mb.capsule((0, 0, 0), (50, 7, 3), 0.06),
        1,
    ),
    "mast": (mb.box((0, 0, 0), (200, 200, 20)) + mb.capsule((0, 0, 0), (20, 30, 80), 0.3), 1),
    "taper": (mb.tube([(0, 0, 0), (20, 30, 100)], [5, 0.1]), 1),
    "gap": (mb.box((0.2, 0, 0), 20) | mb.box((20.4, 0, 0), 20), 2),
}


@pytest.mark.parametrize("name", THIN)
@pytest.mark.parametrize(("angle", "tolerance"), [(0, None), (23, None), (71, None), (40, 5)])
def test_struts_and_gaps_survive(name, angle, tolerance):
    field, pieces = THIN[name]
    mesh = mb.mesh(field.rotated(angle, (1, 2, 3)), tolerance=tolerance)
    assert_sound(mesh)
    assert (mesh.pieces, mesh.cavities) == (pieces, 0)
    assert len(mesh.vertices) - len(mesh.faces) / 2 == 2 * pieces, "it has a hole"
    assert len(mesh.faces) < 20_000


@pytest.mark.parametrize("angle", [0, 23, 40, 71])
@pytest.mark.parametrize(("gap", "pieces"), [(0.002, 2), (1e-5, 1), (0, 1)])
def test_faces_that_touch_are_one_solid_and_a_hairline_parts_them(angle, gap, pieces):
    pair = mb.box((0, 0, 0), 20) | mb.box((20 + gap, 0, 0), 20)
    mesh = mb.mesh(pair.rotated(angle, (1, 2, 3)))
    assert_sound(mesh)
    assert_uncrossed(mesh)
    assert (mesh.pieces, mesh.cavities) == (pieces, 0)


@pytest.mark.parametrize(("angle", "size"), [(0, 1), (31, 1), (31, 20)])
def test_the_seam_between_crisp_boxes_is_not_searched_cell_by_cell(angle, size, monkeypatch):
    monkeypatch.setattr(octree, "_MANY_BRICKS", 25_000)
    monkeypatch.setattr(mesher, "_require_room", lambda *_: pytest.fail("the octree is large"))
    pair = mb.box((0, 0, 0), size, 0.02) | mb.box((size, 0, 0), size, 0.02)
    mesh = mb.mesh(pair.rotated(angle, (1, 2, 3)))
    assert_sound(mesh)
    assert (mesh.pieces, mesh.cavities) == (1, 0)
    assert mesh.volume == pytest.approx(2 * size**3, rel=0.002)


def test_lone_points_with_a_radius_have_their_volume():
    random = np.random.default_rng(0)
    points = np.indices((10, 10, 10)).reshape(3, -1).T * 5 + random.random((1000, 3))
    volumes = shell_volumes(mb.mesh(mb.cloud(points, 1)))
    assert volumes == pytest.approx([sphere_volume(1)] * 1000, rel=0.01)


def test_no_ball_of_any_radius_is_lost():
    random = np.random.default_rng(0)
    radii = random.lognormal(-2, 1.2, 512).clip(max=2)
    centers = np.indices((8, 8, 8)).reshape(3, -1).T * 9 + random.random((512, 3))
    volumes = shell_volumes(mb.mesh(mb.Field(centers, radii)))
    assert np.sort(volumes) == pytest.approx(np.sort(sphere_volume(radii)), rel=0.015, abs=0)


@pytest.mark.parametrize(
    "make", [mb.fluid, mb.cloud, lambda p: mb.Field(p, 0.05, falloff="inverse-square")]
)
def test_a_speck_beside_a_field_that_would_get_a_grid_is_kept(make):
    field = make(np.indices((12, 12, 8)).reshape(3, -1).T * 0.1)
    assert mb.mesh(field).tolerance is None
    speck = mb.Field(
        [(4, 0.3, 0.2)],
        0.002,
        falloff=field.falloff,
        threshold=field.threshold,
        strengths=field.threshold,
    )
    assert mb.mesh(field + speck, bounds=((3, None, None), None)).pieces == 1


@pytest.mark.parametrize(("falloff", "power"), [("inverse", 1), ("inverse-square", 2)])
def test_inverse_balls_are_meshed_at_the_size_that_they_show(falloff, power):
    strengths = [1, 1e-3**power, -(1e-3**power)]
    specks = mb.mesh(
        mb.Field([(0, 0, 0), (5, 0, 0), (0.5, 0, 0)], strengths=strengths, falloff=falloff)
    )
    assert_sound(specks)
    assert (specks.pieces, specks.cavities) == (2, 1)
    giant = mb.mesh(mb.Field([(0, 0, 0)], strengths=1e4**power, falloff=falloff))
    assert giant.volume == pytest.approx(sphere_volume(1e4), rel=0.001)
    assert len(giant.faces) < 50_000


@pytest.mark.parametrize(
    ("high", "low", "volume"),
    [((None, None, 0.003), (None, None, 0), np.pi * 0.003), ((1e-3,) * 3, (0, 0, 0), 1e-9)],
)
def test_a_slice_or_a_chip_that_is_thinner_than_the_tolerance_is_kept(high, low, volume):
    mesh = mb.mesh(mb.ball((0, 0, 0)), bounds=(low, high), tolerance=0.05)
    assert_sound(mesh)
    assert mesh.volume == pytest.approx(volume, rel=0.015, abs=0)


def test_parts_too_far_off_for_float64_are_refused():
    assert mb.mesh(mb.Field([(0, 0, 0), (1e9, 0, 0)])).pieces == 2
    with pytest.raises(ValueError, match=r"too small to mesh at 1e\+15 from the origin"):
        mb.mesh(field := mb.Field([(0, 0, 0), (1e15, 0, 0)]))
    assert mb.mesh(field, bounds=(None, (9, None, None))).pieces == 1


@pytest.mark.parametrize("angle", [0, 31])
def test_a_thin_plate_takes_few_triangles(angle):
    mesh = mb.mesh(mb.box((0, 0, 0), (20, 20, 0.1)).rotated(angle, (1, 2, 3)))
    assert_sound(mesh)
    assert mesh.volume == pytest.approx(40, rel=0.005)
    assert len(mesh.faces) < 5000


def test_a_crisp_box_keeps_its_edges_and_shades_flat():
    mesh = mb.mesh(mb.box((0, 0, 0), 20, 0.1))
    assert len(mesh.faces) < 2000
    assert mesh.size == pytest.approx((20, 20, 20), abs=2 * mesh.tolerance)
    assert mesh.volume == pytest.approx(8000, rel=0.001)
    corners = mesh.vertices[mesh.faces]
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    facing = np.einsum("fcx,fx->", mesh.normals[mesh.faces], areas) / 3
    assert facing > 0.998 * np.linalg.norm(areas, axis=1).sum()


def test_a_cap_is_flat_with_a_sharp_rim():
    mesh = mb.mesh(mb.ball((0, 0, 0), 2), bounds=((None, None, 0.3), (1, None, None)))
    assert (mesh.vertices[:, 2].min(), mesh.vertices[:, 0].max()) == (0.3, 1)
    corners = mesh.vertices[mesh.faces]
    base = corners[(corners[..., 2] == 0.3).all(axis=1)]
    area = (
        np.linalg.norm(np.cross(base[:, 1] - base[:, 0], base[:, 2] - base[:, 0]), axis=1).sum() / 2
    )
    squared = 4 - 0.09
    assert area == pytest.approx(
        squared * np.arccos(-(squared**-0.5)) + (squared - 1) ** 0.5, rel=0.003
    )


def test_markings_on_a_flat_face_stay_where_they_are():
    halves = dict(attributes={"side": ["left", "right"]}, colors=["red", "blue"])
    field = (mb.box((-4.7, 0, 0), (10, 8, 2), 0.3) | mb.box((4.7, 0, 0), (10, 8, 2), 0.3)).replace(
        **halves
    )
    mesh = mb.mesh(field)
    mixed = np.ptp(mesh.colors[mesh.faces][..., 0], axis=1) > 0.5
    assert abs(mesh.vertices[mesh.faces[mixed]][..., 0]).max() < 1
    assert set(mesh.attributes["side"][mesh.vertices[:, 0] > 0.5]) == {"right"}


def test_the_colours_of_a_union_meet_only_along_its_seam():
    eye = mb.ball((3, -18.5, 4), 3, color="black")
    mesh = mb.mesh(mb.ball((0, 0, 0), 20, color="white") | eye, tolerance=0.04)
    corners = mesh.vertices[mesh.faces[np.ptp(mesh.colors[mesh.faces, 0], axis=1) > 0.5]]
    assert abs(np.linalg.norm(corners - eye.centers, axis=2) - 3).max() < 0.15


def test_it_is_the_same_on_any_number_of_threads(threads):
    meshes = []
    for count in (1, 2, 7):
        threads(count)
        meshes.append(mb.mesh(model(3).replace(colors="red"), tolerance=0.004))
    for mesh, part in itertools.product(meshes[1:], ("vertices", "faces", "normals", "colors")):
        assert np.array_equal(getattr(mesh, part), getattr(meshes[0], part))


def test_what_cannot_fit_is_refused_with_a_tolerance_that_does(monkeypatch):
    monkeypatch.setattr(memory, "SURELY_FITS", 0)
    monkeypatch.setattr(memory, "free_memory", lambda: 10**8)
    field = oracle.random_field(0, 100, side=20, signed=False)
    with pytest.raises(ValueError, match=r"of memory.*use a tolerance of") as refusal:
        mb.mesh(field, tolerance=1e-5)
    tolerance = float(re.search(r"\S+$", str(refusal.value))[0])
    assert tolerance < 0.02
    assert mb.mesh(field, tolerance=tolerance).tolerance == tolerance
    with pytest.raises(ValueError, match="no tolerance keeps all its parts"):
        mb.mesh(mb.box((0, 9, 0.0123), (2, 2, 1e-6)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tolerance": 0}, "tolerance must be a finite number above 0"),
        ({"tolerance": 1e-9}, "finer than the field's own precision"),
        ({"tolerance": 0.1, "cell": 0.1}, "a tolerance or a cell, not both"),
    ],
)
def test_a_bad_tolerance_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        mb.mesh(mb.ball((0, 0, 0)), **arguments)


def test_a_sequence_keeps_a_ball_far_smaller_than_the_rest(tmp_path):
    import trimesh

    for frame in range(2):
        rows = [(5 * n + frame, 0, 0, 1 if n else 0.003) for n in range(6)]
        np.savetxt(
            tmp_path / f"{frame}.csv", rows, delimiter=",", header="x,y,z,radius", comments=""
        )
    report = mb.mesh_sequence(tmp_path / "{}.csv", tmp_path / "{}.ply")
    assert (list(report.made), report.cell) == ([0, 1], None)
    assert trimesh.load_mesh(tmp_path / "1.ply", process=False).body_count == 6
