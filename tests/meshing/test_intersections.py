"""No clean-up step makes triangles cross."""

import irregular
import numpy as np
import pytest
import trimesh
from solids import assert_sound, assert_uncrossed, crossing_pairs

import metaballs as mb
from metaballs.meshing.cleanup.geometry import one_rings_of
from metaballs.meshing.cleanup.intersections import crossing_faces, morton_ordered


@pytest.mark.parametrize(("seed", "noise"), [*enumerate([0.001, 0.02, 0.05, 0.1, 0.3])])
def test_the_faces_that_cross_are_those_that_the_oracle_finds(seed, noise):
    random, sphere = np.random.default_rng(seed), trimesh.creation.icosphere(3)
    vertices = np.vstack([sphere.vertices, sphere.vertices * 0.9 + 0.1])
    vertices += random.normal(0, noise, vertices.shape) + 1e4 * seed
    faces = np.vstack([sphere.faces, sphere.faces + len(sphere.vertices)]).astype(np.int32)
    faces = morton_ordered(vertices, faces)
    pairs, rings = crossing_pairs(vertices, faces), one_rings_of(faces, len(vertices))
    assert len(pairs)
    for share in (1, 0.5, 0.02):
        changed = random.random(len(faces)) < share
        found = np.flatnonzero(crossing_faces(vertices, faces, rings, changed))
        assert found.tolist() == np.unique(pairs[changed[pairs].any(axis=1)]).tolist()


def test_triangles_side_by_side_on_a_slanted_plane_do_not_cross():
    box = trimesh.creation.box().subdivide().subdivide().subdivide()
    box.apply_transform(trimesh.transformations.rotation_matrix(0.7, (1, 2, 3)))
    vertices, faces = np.array(box.vertices), box.faces.astype(np.int32)
    rings, everything = one_rings_of(faces, len(vertices)), np.ones(len(faces), bool)
    assert not crossing_faces(vertices, faces, rings, everything).any()


@pytest.mark.parametrize("triangles", [100, 400, 2000])
def test_a_thin_wall_is_not_pierced(triangles):
    outer, inner = (mb.mesh(mb.ball((0, 0, 0), radius), 0.07) for radius in (1, 0.98))
    light = outer.cut(inner).decimated(triangles)
    assert_sound(light)
    assert_uncrossed(light)
    assert (light.pieces, light.cavities) == (1, 1)
    assert len(light.faces) <= max(triangles, 1000)


@pytest.mark.parametrize("kind", irregular.KINDS)
@pytest.mark.parametrize("seed", [0, 1])
def test_untidy_fields(kind, seed):
    mesh = mb.mesh(field := kind(seed))
    if len(mesh.faces) > 100_000:
        mesh = mb.mesh(field, mesh.cell * (len(mesh.faces) / 100_000) ** 0.5)
    light = mesh.decimated(len(mesh.faces) // [10, 40][seed])
    assert_uncrossed(light)
    assert_uncrossed(light.smoothed([3, 30][seed]))


def test_a_real_splash(data):
    path = data / "particles" / "double_dam_break_frame_26_4732_particles.vtk"
    mesh = mb.mesh(mb.fluid(mb.read(path), 0.025))
    light = mesh.decimated(len(mesh.faces) // 10)
    assert len(light.faces) <= len(mesh.faces) // 10
    assert_uncrossed(light)
    assert_uncrossed(mesh.smoothed(30))
