"""Lone parts and prisms, which mesh as their own surface, and the same hollowed."""

import numpy as np
import pytest
import shapely
import trimesh
from solids import assert_sound, assert_uncrossed, distances_to, points_on

import metaballs as mb


def assert_crisp(mesh):
    """Over nearly all of its area, the vertices' normals are near those of their faces."""
    plain = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    cosines = np.vecdot(mesh.normals[mesh.faces], plain.face_normals[:, None]).min(axis=1)
    assert plain.area_faces[cosines < 0.9].sum() < 0.01 * plain.area


def test_a_real_plate_keeps_its_surface_and_shades_crisply(data):
    source = trimesh.load_mesh(path := data / "parts" / "plate_holes.STL")
    mesh = mb.mesh(mb.part(path, color="red", attributes={"name": "plate"}).mirrored("x"))
    assert_sound(mesh)
    assert_crisp(mesh)
    assert (mesh.tolerance, mesh.volume) == (0, pytest.approx(source.volume, rel=1e-5))
    assert distances_to(source, points_on(mesh, 2000) * (-1, 1, 1)).max() < 1e-4 * source.scale
    assert (set(mesh.attributes["name"]), mesh.colors.mean(axis=0).tolist()) == (
        {"plate"},
        [1, 0, 0],
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_sharp_extrusion_is_an_exact_prism(seed):
    random = np.random.default_rng(seed)
    flat = mb.outline(mb.Field(random.uniform(0, 14, (70, 2)), random.uniform(0.3, 1.3, 70)), 0.2)
    solid = mb.part(flat).extruded(3).rotated(25 * seed, (1, 2, 3)).scaled((1, (-1) ** seed, 2))
    mesh = mb.mesh(solid)
    assert_sound(mesh)
    assert_crisp(mesh)
    assert (mesh.pieces, mesh.volume) == (len(flat.pieces), pytest.approx(6 * flat.area, rel=1e-4))


def test_a_real_drawing_of_hairlines_extrudes(line_art, tmp_path):
    drawing = mb.part(line_art)
    lines = shapely.linestrings(drawing.sdfs[0].vertices[drawing.sdfs[0].faces, :2])
    area = shapely.build_area(shapely.multilinestrings(lines)).area * drawing.extents.max() ** 2
    mb.mesh(drawing.extruded(3)).save(tmp_path / "a.stl")
    loaded = trimesh.load_mesh(tmp_path / "a.stl")
    assert loaded.is_watertight
    assert loaded.volume == pytest.approx(3 * area, rel=0.01)


def test_a_hollow_part_keeps_its_outside_wherever_it_is_moved():
    solid = mb.mesh(mb.ball((0, 0, 0), 5) + mb.ball((7, 2, 1), 3), 0.7)
    mesh = mb.mesh(mb.part(solid, color="red").hollowed(1).mirrored("y").moved((3, 4, 5)))
    solid = solid.mirrored("y").moved((3, 4, 5))
    assert_sound(mesh)
    assert_uncrossed(mesh)
    assert (mesh.pieces, mesh.cavities, len(mesh.colors)) == (1, 1, len(mesh.vertices))
    depths = distances_to(solid, points_on(mesh, 3000))
    assert depths[depths < 0.5].max() < 1e-3
    assert depths[depths > 0.5] == pytest.approx(1, rel=0.03)


def test_a_wall_too_thick_for_a_cavity_leaves_the_solid():
    mesh = mb.mesh(mb.box((0, 0, 0), (4, 5, 6), 0).hollowed(2.5))
    assert (mesh.cavities, mesh.volume) == (0, pytest.approx(120))
