import pickle

import numpy as np
import pytest
import trimesh
from skins import CENTER, RADIUS, color_at, globe

import metaballs as mb

VOLUME = 4 / 3 * np.pi * RADIUS**3


def test_given_samples_make_a_closed_mesh_with_true_normals():
    mesh = mb.mesh(globe())
    assert trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).is_volume
    assert mesh.volume == pytest.approx(VOLUME, rel=0.01)
    assert abs(mesh.normals - (mesh.vertices - CENTER) / RADIUS).max() < 0.01


def test_a_lone_skin_is_meshed_afresh_at_any_cell_and_within_any_bounds():
    field = globe().scaled(2, CENTER).moved((0, 0, 1))
    half = mb.mesh(field, 0.2, ((None, None, CENTER[2] + 1), None))
    assert half.cell == pytest.approx(0.2)
    assert half.volume == pytest.approx(4 * VOLUME, rel=1e-3)


def test_a_tolerance_is_from_the_true_surface_and_not_from_the_default_facets():
    mesh = mb.mesh(globe(2.0), tolerance=0.03)
    middles = mesh.vertices[mesh.faces].mean(axis=1)
    assert abs(np.linalg.norm(middles - CENTER, axis=1) - RADIUS).max() < 0.04


def test_changing_a_mesh_leaves_its_skin_as_it_was():
    field = globe()
    mb.mesh(field).vertices[:] = 0
    assert mb.mesh(field).volume == pytest.approx(VOLUME, rel=0.01)


def test_a_mirrored_or_pickled_skin_keeps_its_colours():
    mesh = mb.mesh(pickle.loads(pickle.dumps(globe().mirrored("x", CENTER))))
    assert mesh.volume > 0
    assert abs(mesh.colors - color_at(mesh.normals * (-1, 1, 1))).max() < 1e-3


def test_each_copy_in_a_combination_has_its_own_colours_and_attributes():
    red = globe().moved((0, 20, 0)).replace(colors="red", attributes={"copy": 2})
    mesh = mb.mesh(globe() | red | mb.ball(CENTER - (0, 20, 0), 2, color="blue"), 0.37)
    y = mesh.vertices[:, 1] - CENTER[1]
    own, offsets = abs(y) < 10, mesh.vertices - CENTER
    assert abs(mesh.colors[own] - color_at(offsets[own] / RADIUS)).max() < 0.01
    assert abs(mesh.colors[y > 10] - (1, 0, 0)).max() < 0.01
    assert abs(mesh.colors[y < -10] - (0, 0, 1)).max() < 0.01
    assert abs(mesh.attributes["height"] - offsets[:, 2])[y > -10].max() < 0.03
    assert np.array_equal(mesh.attributes["copy"], 2 * (y > 10))
    clear = (y > -10) & (abs(offsets[:, 0]) > 0.5)
    assert np.array_equal(mesh.attributes["side"][clear] == "right", offsets[clear, 0] > 0)


def test_the_cut_face_of_a_skin_has_its_colours_and_attributes():
    mesh = mb.mesh(mb.box(CENTER - (0, 0, 10), (40, 40, 20), 0) & globe(), 0.37)
    offsets = mesh.vertices - CENTER
    radii = np.linalg.norm(offsets, axis=1, keepdims=True)
    cut = (radii[:, 0] > 0.6 * RADIUS) & (radii[:, 0] < 0.9 * RADIUS)
    assert abs(mesh.colors - color_at(offsets / radii))[cut].max() < 0.05
    assert abs(mesh.attributes["height"][cut]).max() < 0.5
    assert set(mesh.attributes["side"][cut]) == {"left", "right"}


@pytest.mark.parametrize("ending", ["toml", "json"])
def test_a_scene_file_holds_a_skin_whole(tmp_path, ending):
    field = globe(1.0).rotated(30)
    mb.Scene(field).save(path := tmp_path / f"a.{ending}")
    ours, theirs = mb.mesh(mb.Scene.load(path).field), mb.mesh(field)
    assert np.allclose(ours.vertices, theirs.vertices, atol=1e-5)
    assert np.array_equal(ours.colors, theirs.colors)
    assert all(np.array_equal(ours.attributes[k], v) for k, v in theirs.attributes.items())


def test_a_live_page_refuses_a_skin(tmp_path):
    with pytest.raises(ValueError, match="cannot play live"):
        mb.Scene(globe(3.0)).save(tmp_path / "a.html")
