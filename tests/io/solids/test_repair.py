import numpy as np
import pytest
import trimesh

from metaballs.data.triangles import Triangles
from metaballs.io.solids.formats import read_triangles
from metaballs.io.solids.repair import repaired
from metaballs.io.solids.welding import welded


def ball(radius=1, center=(0, 0, 0)):
    return trimesh.creation.icosphere(3, radius).triangles + center


def cube(corner=(0, 0, 0), side=1):
    return (trimesh.creation.box().triangles + 0.5) * side + corner


def inverted(corners):
    return corners[:, ::-1]


def mended(*parts):
    points = np.concatenate(parts).reshape(-1, 3)
    vertices, faces, _ = repaired(welded(Triangles(points, np.arange(len(points)).reshape(-1, 3))))
    assert faces.dtype == np.int32
    return trimesh.Trimesh(vertices, faces, process=False)


def windings(mesh, points):
    """By solid angles, so they are whole numbers only if the surface is closed."""
    a, b, c = np.moveaxis(mesh.triangles - np.reshape(points, (-1, 1, 1, 3)), 2, 0)
    a, b, c = (v / np.linalg.norm(v, axis=-1, keepdims=True) for v in (a, b, c))
    below = 1 + np.vecdot(a, b) + np.vecdot(b, c) + np.vecdot(c, a)
    return np.arctan2(np.vecdot(a, np.cross(b, c)), below).sum(axis=1) / (2 * np.pi)


BALL = mended(ball()).volume


def test_a_clean_part_is_left_alone(data, capsys):
    before = read_triangles(data / "parts" / "plate_holes.STL")
    after = repaired(before)
    assert np.array_equal(after.vertices[after.faces], before.vertices[before.faces])
    assert trimesh.Trimesh(*after[:2]).volume == pytest.approx(767_362, abs=1)
    assert capsys.readouterr().err == ""


def test_the_teapot_is_closed(data, capsys):
    mesh = trimesh.Trimesh(*repaired(read_triangles(data / "parts" / "teapot.stl"))[:2])
    assert all(body.is_volume for body in mesh.split(only_watertight=False))
    assert windings(mesh, mesh.center_mass) == pytest.approx(1)
    assert "not closed" in capsys.readouterr().err


@pytest.mark.parametrize("seed", range(24))
def test_a_damaged_mesh_gives_the_same_solid(seed):
    random = np.random.default_rng(seed)
    ring = trimesh.creation.torus(3, 1, 40, 24).triangles
    clean = np.concatenate([ring, inverted(ball(0.5, (3, 0, 0))), ball(0.8, (0, 4, 0))])
    corners = random.permutation(clean)[: -random.integers(1, 120)]
    flipped = random.random(len(corners)) < [0, 0.1, 0.5, 1][seed % 4]
    corners[flipped] = inverted(corners[flipped])
    junk = [corners[:30], inverted(corners[20:50]), corners[:20, [0, 1, 1]]]
    corners = np.concatenate([corners, *junk])
    if seed % 3 == 0:
        corners = corners + random.normal(0, 1e-7, corners.shape)
    mesh = mended(corners + 1000)
    assert mesh.volume == pytest.approx(mended(clean).volume, rel=0.003)
    assert mesh.area_faces.min() > 0
    spots = np.array([(-3, 0, 0), (3, 0, 0), (0, 3.6, 0), (0, 4.5, 0), (0, 0, 0)]) + 1000.01
    assert windings(mesh, spots) == pytest.approx([1, 0, 2, 1, 0], abs=1e-6)


@pytest.mark.parametrize("whole", [lambda corners: corners, inverted])
@pytest.mark.parametrize(
    ("parts", "volume"),
    [
        pytest.param([ball(3), inverted(ball(2))], 27 - 8, id="a cavity"),
        pytest.param([ball(3), inverted(ball(2)), ball(1)], 27 - 8 + 1, id="an island"),
        pytest.param([ball(3), inverted(ball(2)), inverted(ball(1))], 20, id="a flipped island"),
        pytest.param([ball(3), ball(1)], 27 + 1, id="an embedded body"),
        pytest.param([ball(2), inverted(ball(1, (9, 0, 0)))], 9, id="a flipped body"),
        pytest.param([ball(2), inverted(ball(1, (1.3, 0, 0)))], 9, id="a flipped overlap"),
        pytest.param([ball(2), inverted(ball(2))], 8, id="two-sided"),
        pytest.param([ball(2), ball(1), inverted(ball(1))], 9, id="an insert"),
        pytest.param([ball(2), inverted(ball(1))] * 2, 7, id="two copies"),
        pytest.param(
            [ball(2, (-1, 0, 0)), ball(2, (1, 0, 0)), inverted(ball(1.5))],
            16 - 1.5**3,
            id="a cavity in two bodies",
        ),
    ],
)
def test_shells_face_the_way_that_their_nesting_says(parts, volume, whole):
    assert mended(*map(whole, parts)).volume == pytest.approx(volume * BALL)


@pytest.mark.parametrize("seed", range(10))
def test_cubes_that_touch_keep_their_volume(seed):
    random = np.random.default_rng(seed)
    cells = np.argwhere(random.random((4, 4, 4)) < 0.5)
    # Mirrored neighbours share whole triangles, and others only the corners of a side.
    cubes = [cube(cell) for cell in cells]
    if seed % 2:
        mirrored = (abs(cube() - cell % 2) + cell for cell in cells)
        cubes = [
            inverted(c) if cell.sum() % 2 else c for c, cell in zip(mirrored, cells, strict=True)
        ]
    corners = np.concatenate(cubes)
    mesh = mended(inverted(corners) if seed > 5 else corners)
    assert mesh.volume == pytest.approx(len(cells))
    assert windings(mesh, cells + 0.43) == pytest.approx(1)


def test_a_wall_between_two_bodies_goes():
    assert mended(cube(), inverted(cube() * (-1, 1, 1))).area == pytest.approx(10)


def test_t_junctions_add_no_surface():
    corners = cube()
    top = corners[:, :, 2].min(axis=1) == 1
    fine = trimesh.Trimesh(**trimesh.triangles.to_kwargs(corners[top])).subdivide().subdivide()
    mesh = mended(corners[~top], fine.triangles)
    assert (mesh.volume, mesh.area) == pytest.approx((1, 6))


def test_a_fin_and_a_floor_are_left_out_with_a_note(capsys):
    fin, floor = [[(0, 0, 0), (1, 0, 0), (0, -1, -1)]], [[(-9, -9, -1), (9, -9, -1), (0, 9, -1)]]
    assert mended(cube(), fin, floor).area == pytest.approx(6)
    assert "sheets that enclose nothing" in capsys.readouterr().err


def test_an_open_tube_gets_flat_ends():
    corners = trimesh.creation.cylinder(1, 4, 900).triangles
    mesh = mended(corners[np.ptp(corners[..., 2], axis=1) > 0])
    assert (mesh.volume, mesh.area) == pytest.approx((4 * np.pi, 10 * np.pi), rel=1e-4)


@pytest.mark.parametrize(
    "corners",
    [
        cube()[:1],
        cube()[:, [0, 0, 1]],
        cube() * (1, 1, 0),
        np.concatenate([cube()[:1], inverted(cube()[:1])]),
        ball()[ball()[..., 2].min(axis=1) > 0.7],
        np.random.default_rng(0).random((50, 3, 3)),
    ],
)
def test_a_mesh_that_encloses_nothing_is_refused(corners):
    with pytest.raises(ValueError, match="encloses nothing"):
        mended(corners)
