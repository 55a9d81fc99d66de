"""Many balls blended onto a part, which a draft meshes through the part's proxy."""

import numpy as np
import pytest
import trimesh
from solids import assert_sound, distances_to, points_on, shell_volumes

import metaballs as mb
from metaballs.meshing.adaptive import drafts, mesher, sampling
from metaballs.meshing.cleanup.intersections import has_crossings


def awkward(seed):
    """A rough ball, a sharp block, and a pin, a wall and a speck that are under a cell."""
    random, made = np.random.default_rng(seed), trimesh.creation
    ball = made.icosphere(3, 5)
    ball.vertices += random.normal(0, 0.01, ball.vertices.shape)
    bodies = (
        ball,
        made.box((6, 5, 4)).apply_translation((6, 0, 0)),
        made.cylinder(0.06, 3, 6).apply_translation((7.5, 1, 3)),
        made.box((3, 0.08, 2)).apply_translation((7, -1.5, 2.9)),
        made.box((0.1, 0.1, 0.1)).apply_translation((0, 9, 0)),
    )
    turn = trimesh.transformations.random_rotation_matrix(random.random(3))
    return trimesh.util.concatenate(bodies).apply_transform(turn)


def studded(source, seed, carved=0.0):
    random = np.random.default_rng(seed)
    centers = points_on(source, 130) + random.normal(0, 0.3, (130, 3))
    strengths = np.where(random.random(130) < carved, -1, 1)
    balls = mb.Field(centers, random.uniform(0.6, 0.9, 130), strengths=strengths)
    return mb.part(source, 2) + balls


@pytest.fixture
def patched(spliced_drafts, monkeypatch):
    """The tolerance is that of a thousand balls."""
    monkeypatch.setattr(mesher, "_OF_MODEL", 0.0015)
    return spliced_drafts


def assert_near(field, mesh):
    """The field crosses its threshold within the tolerance of each point of the mesh."""
    points, ways = points_on(mesh, 20_000), np.random.default_rng(0).normal(size=(300, 3))
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    for some in np.split(mesh.tolerance * ways, [8, 40]):
        sides = field(points[:, None] + some) > 1
        points = points[(sides == (field(points) > 1)[:, None]).all(axis=1)]
    assert len(points) == 0


@pytest.mark.parametrize(("seed", "carved"), [(0, 0), (1, 0.2), (2, 0)])
def test_it_is_sound_and_true_and_keeps_what_is_sharp_or_thin(seed, carved, patched):
    source = awkward(seed)
    field, stretch = studded(source, seed, carved), (1, -1, 1) if seed < 2 else 1
    mesh = mb.mesh(field := field.scaled(stretch).moved((1e3 * seed, 0, 0)))
    assert len(patched) == 1
    assert_sound(mesh)
    assert not has_crossings(np.array(mesh.vertices), mesh.faces)
    assert_near(field, mesh)
    bare = np.vstack([source.vertices, source.triangles_center]) * stretch + (1e3 * seed, 0, 0)
    bare = bare[abs(field(bare) - 1) < 2e-4]
    assert len(bare) > 30
    assert distances_to(mesh, bare).max() <= mesh.tolerance
    assert np.isclose(shell_volumes(mesh), 0.001, rtol=0.5).any()


def test_a_proxy_that_is_far_out_still_gives_a_sound_mesh(patched, monkeypatch):
    def proxy_of(*arguments):
        proxy = sampling.proxy_of(*arguments)
        noise = np.random.default_rng(0).normal(0, 0.1 * proxy.rise, proxy.errors.shape)
        proxy.nodes[..., 0] += noise
        return proxy

    monkeypatch.setattr(drafts, "proxy_of", proxy_of)
    mesh = mb.mesh(studded(awkward(3), 3))
    assert len(patched) == 1
    assert_sound(mesh)


def test_a_surface_that_leaves_its_blocks_is_noticed():
    corners, signs = np.array([(0, 0, 0), (0, 1, 0)]), np.zeros((2, 16, 16), np.int32)
    signs[0, 4, 15] = signs[1, 4, 0] = 1 << 7
    assert not sampling.leaks(corners, signs)
    for place, bit in [((0, 4, 0), 7), ((1, 15, 3), 7), ((0, 4, 4), 0), ((1, 4, 4), 15)]:
        (leaking := signs.copy())[place] = 1 << bit
        assert sampling.leaks(corners, leaking)


def test_it_is_the_same_on_any_number_of_threads(patched, threads):
    meshes, field = [], studded(awkward(4), 4)
    for count in (1, 7):
        threads(count)
        meshes.append(mb.mesh(field))
    assert len(patched) == 2
    for part in ("vertices", "faces", "normals"):
        assert np.array_equal(getattr(meshes[0], part), getattr(meshes[1], part))


def test_flat_faces_take_few_triangles(patched):
    plate, random = trimesh.creation.box((24, 24, 2)), np.random.default_rng(0)
    balls = mb.Field(random.uniform((-11, -11, 1), (11, 11, 1.3), (110, 3)), 0.7)
    mesh = mb.mesh(field := mb.part(plate, 1) + balls)
    assert_near(field, mesh)
    underside = (abs(mesh.vertices - (0, 0, -1)) < (11, 11, 0.1)).all(axis=1)
    assert underside.sum() < 30
