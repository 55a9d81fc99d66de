import numpy as np
import oracle
import pytest
import trimesh
from skimage.measure import marching_cubes
from solids import assert_sound, piece_volumes, sphere_volume

import metaballs as mb


@pytest.mark.parametrize("falloff", ["smooth", "gaussian", "inverse-square"])
@pytest.mark.parametrize("shaped", [False, True])
def test_it_agrees_with_dense_marching_cubes_on_the_exact_field(falloff, shaped):
    field = oracle.random_field(1, 12, side=4, shaped=shaped, falloff=falloff, threshold=1.5)
    axis = np.arange(-20, 41) * 0.2
    points = np.stack(np.meshgrid(axis, axis, axis, indexing="ij"), axis=-1).reshape(-1, 3)
    values = oracle.value(field, points).reshape(61, 61, 61)
    vertices, faces, *_ = marching_cubes(values, 1.5, spacing=[0.2] * 3, method="lorensen")
    mesh = mb.mesh(field, 0.2)
    assert len(mesh.vertices) == pytest.approx(len(vertices), abs=6)
    assert mesh.volume == pytest.approx(abs(trimesh.Trimesh(vertices, faces).volume), rel=0.003)
    assert (abs(mesh.vertices / 0.2 - np.round(mesh.vertices / 0.2)) < 1e-9).sum(axis=1).min() == 2


@pytest.mark.parametrize("falloff", oracle.FALLOFFS, ids=repr)
def test_normals_colours_and_attributes_are_the_fields_own(falloff):
    random = np.random.default_rng(0)
    attributes = {
        "velocity": random.normal(size=(150, 3)),
        "heat": random.random(150),
        "number": np.arange(150),
        "name": [f"ball {n}" for n in range(150)],
    }
    colors = random.random((150, 3))
    threshold = {"inverse": 15, "inverse-square": 4}.get(falloff.name, 1)
    field = oracle.random_field(
        2, 150, falloff=falloff, colors=colors, attributes=attributes, threshold=threshold
    )
    mesh = mb.mesh(field, 0.25)
    points = mesh.vertices[::7]

    gradient = oracle.gradient(field, points)
    assert np.allclose(
        mesh.normals[::7], -gradient / np.linalg.norm(gradient, axis=1)[:, None], atol=0.01
    )
    expected = oracle.to_srgb(oracle.blend(field, points, oracle.to_linear(colors)))
    assert np.allclose(mesh.colors[::7], expected, atol=2e-3)
    assert np.allclose(
        mesh.attributes["velocity"][::7],
        oracle.blend(field, points, attributes["velocity"]),
        atol=3e-3,
    )
    assert mesh.attributes["heat"].shape == (len(mesh.vertices),)
    terms, picked = oracle.terms(field, points), mesh.attributes["number"][::7]
    assert np.allclose(terms[np.arange(len(points)), picked], terms.max(axis=1), rtol=1e-3)
    assert mesh.attributes["name"][::7].tolist() == [f"ball {n}" for n in picked]


def test_a_cell_wider_than_the_reach_still_gives_normals_that_point_out():
    mesh = mb.mesh(mb.ball((0, 0, 0), reach=1.05), 0.25)
    outward = mesh.vertices / np.linalg.norm(mesh.vertices, axis=1, keepdims=True)
    assert (mesh.normals * outward).sum(axis=1).min() > 0.85


def test_a_missing_attribute_value_spoils_only_its_own_ball():
    field = mb.Field([(0, 0, 0), (4, 0, 0)], attributes={"heat": [np.nan, 2.0]})
    mesh = mb.mesh(field, 0.5)
    assert mesh.attributes["heat"][mesh.vertices[:, 0] > 2] == pytest.approx(2)


def test_a_vertex_out_of_every_balls_reach_still_has_the_nearest_colour():
    mesh = mb.mesh(mb.Field([(0, 0, 0)], 0.1, colors="red"), cell=1)
    assert_sound(mesh)
    assert np.allclose(mesh.colors, (1, 0, 0), atol=1e-3)


@pytest.mark.parametrize(
    "falloff", [*oracle.FALLOFFS, mb.Smooth(1.1), mb.Spline(1.5), mb.Gaussian(12)], ids=repr
)
@pytest.mark.parametrize("center", [(0, 0, 0), (0.31, 0.77, -0.05)])
def test_a_lone_ball_has_its_volume(falloff, center):
    mesh = mb.mesh(mb.ball(center, 1.5, falloff=falloff))
    assert mesh.volume == pytest.approx(sphere_volume(1.5), rel=0.003)


def test_shapes_have_their_volumes():
    capsule = mb.capsule((0, 0, 0), (300, 300, 300), 1)
    assert mb.mesh(capsule).volume == pytest.approx(
        np.pi * 300 * 3**0.5 + sphere_volume(1), rel=0.01
    )
    ellipsoid = mb.ellipsoid((0, 0, 0), (1, 2, 3)).rotated(40, axis=(1, 1, 0))
    assert mb.mesh(ellipsoid).volume == pytest.approx(6 * sphere_volume(1), rel=0.01)


@pytest.mark.parametrize("radii", [(1, 0.02), (1, 1, 1, 0.02), (1, 1, 1, 1, 0.02, 0.021, 1e-5)])
def test_stray_small_balls_have_their_volumes(radii):
    centers = np.arange(len(radii))[:, None] * (5.03, 0.11, 0.07)
    mesh = mb.mesh(mb.Field(centers, radii, attributes={"n": np.arange(len(radii))}))
    assert_sound(mesh)
    expected = sphere_volume(np.sort(radii)[::-1])
    assert piece_volumes(mesh) == pytest.approx(expected, rel=0.02, abs=0)
    assert np.array_equal(mesh.attributes["n"], np.round(mesh.vertices[:, 0] / 5.03))
    assert len(mesh.faces) < 10_000 * len(radii)


@pytest.mark.parametrize("falloff", ["smooth", "gaussian", "inverse", "inverse-square"])
@pytest.mark.parametrize("distance", [1.15, 1.55, 4.03])
def test_a_small_ball_near_a_large_one_is_not_lost(falloff, distance):
    field = mb.Field([(0, 0, 0), (distance, 0.04, 0.04)], [1, 0.02], falloff=falloff)
    mesh = mb.mesh(field)
    assert_sound(mesh)
    nearest = np.linalg.norm(mesh.vertices - field.centers[1], axis=1).argmin()
    assert np.linalg.norm(mesh.vertices[nearest] - field.centers[1]) < 0.12
    assert oracle.value(field, mesh.vertices[[nearest]]) == pytest.approx(1, abs=0.25)
    assert len(piece_volumes(mesh)) <= 2


def test_radii_of_every_size_mixed_together_stay_sound():
    random = np.random.default_rng(3)
    assert_sound(
        mb.mesh(mb.Field(random.uniform(0, 12, (120, 3)), 10 ** random.uniform(-2.5, 0.2, 120)))
    )


def test_a_model_of_few_balls_has_no_facets_to_be_seen():
    mesh = mb.mesh(mb.ball((0.3, 0.1, 0), 10))
    middles = mesh.vertices[mesh.faces].mean(axis=1) - (0.3, 0.1, 0)
    assert np.linalg.norm(middles, axis=1) == pytest.approx(10, abs=0.01)
    assert len(mesh.faces) < 30_000


def test_one_ball_of_a_short_reach_among_others_is_not_lumpy():
    mesh = mb.mesh(mb.Field(np.arange(5)[:, None] * (4, 0, 0), reach=[1.05, 2, 2, 2, 2]))
    assert np.linalg.norm(mesh.vertices[mesh.vertices[:, 0] < 2], axis=1) == pytest.approx(1, 0.01)


def test_a_huge_ball_clear_of_many_small_ones_is_not_meshed_at_their_cell():
    centers = np.indices((3, 3, 3)).reshape(3, -1).T * 5.0 + 300
    mesh = mb.mesh(mb.Field(centers) + mb.ball((0, 0, 0), 100))
    assert piece_volumes(mesh) == pytest.approx(sphere_volume(np.r_[100, [1] * 27]), rel=0.02)
    assert len(mesh.faces) < 80_000


@pytest.mark.parametrize(("falloff", "power"), [("inverse", 1), ("inverse-square", 2)])
def test_balls_deep_in_one_blob_do_not_set_its_cell(falloff, power):
    mesh = mb.mesh(mb.Field(np.random.default_rng(0).random((400, 3)), falloff=falloff))
    assert mesh.volume == pytest.approx(sphere_volume(400 ** (1 / power)), rel=0.005)
    assert len(mesh.faces) < 100_000


@pytest.mark.parametrize("falloff", ["smooth", "inverse"])
@pytest.mark.parametrize("cell", [1e-5, 1e-9])
def test_a_mesh_too_large_for_memory_is_refused(falloff, cell):
    with pytest.raises(ValueError, match=r"triangles or so.* use a larger cell"):
        mb.mesh(mb.ball((0, 0, 0), falloff=falloff), cell)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cell": 0}, "cell must be a finite number above 0"),
        ({"cell": 1e-30}, "too small for coordinates"),
        ({"bounds": ((0, 0), (1, 1))}, "with 3 coordinates"),
        ({"bounds": ((0, 0, 0), (1, -1, 1))}, "low below high"),
        ({"field": mb.ball((0, 0))}, "takes a 3D field"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        mb.mesh(**{"field": mb.ball((0, 0, 0))} | arguments)


def test_a_buried_small_ball_does_not_shrink_the_cell():
    field = mb.Field([(0, 0, 0), (5, 0, 0), (0.5, 0, 0)], [1, 1, 0.02])
    assert mb.mesh(field).cell == pytest.approx(mb.mesh(mb.Field(field.centers[:2])).cell, rel=0.01)


def test_a_hair_a_hundred_thousand_radii_long_has_no_crack():
    hair = mb.capsule((0, 0, 0), (0.3, 0.5, 0.7), 3e-6)
    assert_sound(mb.mesh(hair, 4e-7, ((0.03, 0.04, 0.06), (0.0302, 0.06, 0.08))))


@pytest.mark.parametrize("shift", [0, 7.3, -1000])
def test_a_box_whose_faces_pass_through_samples_keeps_its_edges(shift):
    box = mb.box(middle := np.add((0.3, 0.25, 0.2), shift), (0.6, 0.5, 0.4), 0)
    mesh = mb.mesh(mb.ball(middle, 0.9) & box, 0.025)
    assert (mesh.volume, mesh.area) == pytest.approx((0.12, 1.48), rel=0.003)
