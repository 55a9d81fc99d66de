import itertools

import manifold3d
import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from solids import as_manifold, assert_sound, piece_volumes, sphere_volume

import metaballs as mb

CORNERS = np.array([(i & 1, i >> 1 & 1, i >> 2) for i in range(8)])


def lattice(points):
    """A field that is inside at just these samples of a unit grid."""
    return mb.Field(np.reshape(points, (-1, 3)), 0.4)


@pytest.mark.parametrize("start", [(3, 3, 3), (14, 14, 14), (14, -1, 0)])
def test_all_256_corner_cases_within_a_block_and_across_its_seams(start):
    for case in range(1, 256):
        mesh = mb.mesh(lattice(CORNERS[case >> np.arange(8) & 1 == 1] + start), cell=1)
        assert_sound(mesh)
        assert mesh.volume > 0


@pytest.mark.parametrize("share", [0.3, 0.5, 0.7])
def test_noise_puts_every_case_beside_every_other(share):
    inside = np.random.default_rng(0).random((40, 40, 40)) < share
    assert_sound(mb.mesh(lattice(np.argwhere(inside) - 20), cell=1))


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 2**32),
    falloff=st.sampled_from(oracle.FALLOFFS),
    shaped=st.booleans(),
    cell=st.floats(0.15, 1.5),
    cut=st.booleans(),
)
def test_random_signed_fields(seed, falloff, shaped, cell, cut):
    threshold = 3 if isinstance(falloff, mb.Inverse) else 1
    field = oracle.random_field(seed, 25, shaped=shaped, falloff=falloff, threshold=threshold)
    mesh = mb.mesh(field, cell, ((1, None, 0.7), (6.1, 5, None)) if cut else None)
    if len(mesh.faces):
        assert_sound(mesh)
        assert mesh.volume > 0
        assert as_manifold(mesh).status() == manifold3d.Error.NoError


@pytest.mark.parametrize("falloff", oracle.FALLOFFS, ids=repr)
def test_samples_that_equal_the_threshold(falloff):
    """Radii of 5, 15 and 25 pass through many whole points, some of them on seams."""
    for radius, center in itertools.product((5, 15, 25), (0, 10)):
        assert_sound(mb.mesh(mb.ball([center] * 3, radius, falloff=falloff), cell=1))


def test_a_whole_slab_of_samples_at_the_threshold():
    assert_sound(mb.mesh(mb.box((0, 0, 0), 30, 4, falloff="cone"), cell=1))


def test_a_cavity_faces_inward_and_a_ball_can_float_in_it():
    hollow = mb.ball((0, 0, 0), 4) - mb.ball((0, 0, 0), 1.5, strength=3)
    mesh = mb.mesh(hollow)
    assert_sound(mesh)
    assert np.sign(piece_volumes(mesh)).tolist() == [1, -1]
    wall = np.linalg.norm(mesh.vertices, axis=1) < 3
    assert (np.einsum("ij,ij->i", mesh.vertices, mesh.normals)[wall] < 0).all()

    mesh = mb.mesh(hollow + mb.ball((0, 0, 0), 0.5, strength=6))
    assert_sound(mesh)
    assert np.sign(piece_volumes(mesh)).tolist() == [1, -1, 1]


@pytest.mark.parametrize("falloff", ["smooth", "gaussian", "inverse", "inverse-square"])
@pytest.mark.parametrize(
    ("centers", "radius"),
    [
        ([(0, 0, 0), (1e6, 1e6, -1e6)], 1),
        ([(665187.3, 5648349.1, 300)], 0.5),
        ([(0, 0, 1e-3)], 1e-9),
        ([(0, 0, 0)], 1e9),
    ],
)
def test_extreme_sizes_and_places(falloff, centers, radius):
    mesh = mb.mesh(mb.Field(centers, radius, falloff=falloff))
    assert_sound(mesh)
    assert piece_volumes(mesh) == pytest.approx(
        [sphere_volume(radius)] * len(centers), rel=0.02, abs=0
    )


def test_the_mesh_is_the_same_on_any_number_of_threads(threads):
    field = oracle.random_field(
        1, 20_000, side=60, colors=np.random.default_rng(0).random((20_000, 3))
    )
    meshes = []
    for count in (1, 2, 7):
        threads(count)
        meshes.append(mb.mesh(field, 0.4))
    for mesh, part in itertools.product(meshes[1:], ("vertices", "faces", "normals", "colors")):
        assert np.array_equal(getattr(mesh, part), getattr(meshes[0], part))


def test_bounds_cap_the_mesh_exactly_at_their_sides():
    mesh = mb.mesh(mb.ball((0, 0, 0), 2), 0.07, ((None, None, 0), None))
    assert_sound(mesh)
    assert mesh.vertices[:, 2].min() == 0
    assert (mesh.normals[mesh.vertices[:, 2] == 0] == (0, 0, -1)).all()
    assert mesh.volume == pytest.approx(sphere_volume(2) / 2, rel=0.002)


def test_bounds_wholly_inside_give_their_own_box():
    low, high = (-1, -2, -0.55), (3.3, 1, 0.5)
    mesh = mb.mesh(mb.ball((0, 0, 0), 50), 0.03, (low, high))
    assert_sound(mesh)
    assert (tuple(mesh.vertices.min(0)), tuple(mesh.vertices.max(0))) == (low, high)
    assert mesh.volume == pytest.approx(4.3 * 3 * 1.05, rel=1e-4)


@pytest.mark.parametrize(
    ("field", "bounds"),
    [
        (mb.Field([]), None),
        (mb.Field([], colors="red", attributes={"n": 1}, falloff="inverse"), None),
        (mb.ball((0, 0, 0), strength=0.1), None),
        (-mb.ball((0, 0, 0), falloff="inverse"), None),
        (mb.ball((0, 0, 0), 0), None),
        (mb.ball((0, 0, 0)), ((5, 5, 5), None)),
    ],
)
@pytest.mark.parametrize("cell", [None, 0.1])
def test_no_surface_is_an_empty_mesh(field, bounds, cell):
    mesh = mb.mesh(field, cell, bounds)
    assert mesh.vertices.shape == mesh.faces.shape == mesh.normals.shape == (0, 3)
    assert mesh.volume == 0
