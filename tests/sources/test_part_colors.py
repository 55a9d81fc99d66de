"""Parts keep their sources' colours. Those are known functions of place, which are the oracles."""

import numpy as np
import pytest
import trimesh
from solids import assert_sound

import metaballs as mb
from metaballs.field.coats import coat
from metaballs.field.selecting import selection
from metaballs.meshing.attributes import paints_at

PAGE = '<svg xmlns="http://www.w3.org/2000/svg" width="40mm" viewBox="0 0 40 20">{}</svg>'


def stripes(points):
    """Linear between the vertices of `block`, and the same all through it along z."""
    red = np.interp(points[:, 0], [-4, -2, 0, 2, 4], [0.3, 0.3, 0.6, 0.3, 0.3])
    return np.column_stack([red, np.full((len(points), 2), 0.4)])


@pytest.fixture
def block():
    """Its middle stripe has no corner of the box, so only its colour says to keep it."""
    box = trimesh.creation.box((8, 6, 4)).subdivide().subdivide()
    return mb.Mesh(box.vertices, box.faces, colors=stripes(box.vertices))


def assert_striped(mesh):
    """Within the triangles too."""
    assert_sound(mesh)
    points, colors = (rows[mesh.faces].mean(axis=1) for rows in (mesh.vertices, mesh.colors))
    # Blending in linear light accounts for 0.031, and an edge may be out by 0.04.
    assert abs(colors - stripes(points)).max() < 0.075
    assert mesh.colors[:, 0].max() > 0.57


@pytest.mark.parametrize(
    "made",
    [
        mb.mesh,
        lambda part: mb.mesh(part.offset(0.5), tolerance=0.05),
        lambda part: mb.mesh(part, 0.5, (None, (None, None, 0))),
    ],
)
def test_a_mesh_keeps_its_colours(block, made):
    assert_striped(made(mb.part(block, 0.3)))


def test_colours_turn_with_the_part_and_are_stored(block, tmp_path):
    mb.Scene(mb.part(block).offset(0.5).rotated(90)).save(path := tmp_path / "a.json")
    assert_striped(mb.mesh(mb.Scene.load(path).field, 0.4).rotated(-90))


def test_triangles_that_cross_keep_their_colours(block):
    own = trimesh.Trimesh(block.vertices, block.faces, vertex_colors=block.colors)
    both = own + own.copy().apply_translation((0, 2.2, 1.3))
    assert_striped(mb.mesh(mb.part(both), 0.4))


def test_a_given_colour_replaces_them(block):
    for part in mb.part(block, color="blue"), mb.part(block).replace(colors="blue"):
        assert np.allclose(mb.mesh(part.offset(1), 1).colors, (0, 0, 1), atol=1e-3)


def test_the_command_parses_a_closed_ply_once(block, command, monkeypatch):
    from metaballs.io.solids.readers import MESH_READERS

    read, calls = MESH_READERS[".ply"], []
    monkeypatch.setitem(MESH_READERS, ".ply", lambda source: calls.append(1) or read(source))
    block.save("block.ply")
    command("mesh", "block.ply", "-o", "out.ply", "--cell", 0.5)
    assert len(calls) == 1
    assert_striped(mb.Mesh.load("out.ply"))


def test_an_extrusion_keeps_the_colours_within_its_outline():
    flag = mb.box((0, 0), (10, 10), 1, color="blue") + mb.ball((1, 2), 1, color="red", strength=99)
    mesh = mb.mesh(flag.extruded(2))
    assert_sound(mesh)
    gaps = np.hypot(*(mesh.vertices[:, :2] - (1, -2)).T)
    assert mesh.colors[gaps < 1, 0].min() > 0.95
    assert np.allclose(mesh.colors[gaps > 2.01], (0, 0, 1), atol=1e-3)


@pytest.fixture
def drawing(tmp_path):
    shapes = '<rect width="40" height="20" fill="#f00"/><circle cx="14" cy="9" r="6" fill="#00f"/>'
    (path := tmp_path / "a.svg").write_text(PAGE.format(shapes))
    return path


def test_a_drawing_has_the_relief_of_its_whole_shape(drawing):
    view = dict(size=(120, 70), bounds=((-4, -4), (44, 24)), style="glossy")
    colored, red, blue = (
        np.asarray(mb.render(mb.part(drawing, color=color), **view)).astype(int)
        for color in (None, "#f00", "#00f")
    )
    y, x = (np.indices((70, 120)) + 0.5) * 0.4 - 4
    gaps = np.hypot(x - 14, y - 9) - 6
    assert abs(colored - red)[gaps > 0.6].max() <= 2
    assert abs(colored - blue)[gaps < -0.6].max() <= 2


def test_the_mesh_of_an_extruded_drawing_has_crisp_borders(drawing):
    mesh = mb.mesh(mb.part(drawing).extruded(3))
    points, colors = (rows[mesh.faces].mean(axis=1) for rows in (mesh.vertices, mesh.colors))
    gaps = np.hypot(points[:, 0] - 14, points[:, 1] + 9) - 6
    assert colors[gaps > 0.5, 0].min() > 0.95
    assert colors[gaps < -0.5, 2].min() > 0.95


@pytest.mark.parametrize("distance", [3, -2])
def test_an_offset_drawing_keeps_its_colours(drawing, distance):
    view = dict(size=(60, 40), bounds=((-10, -10), (50, 30)), style="glossy")
    grown = mb.part(drawing).offset(distance)
    pixels = np.asarray(mb.render(grown, **view))
    assert pixels[19, 24, :3].argmax() == 2
    assert pixels[19, 48 + distance, :3].argmax() == 0
    assert grown([(40 + distance, 10)]) == pytest.approx(1, abs=0.01)


def test_an_offset_molecule_is_as_round_as_its_atoms(data):
    atoms = mb.read(data / "molecules" / "1crn.cif")
    mesh = mb.mesh(mb.molecule(atoms).offset(1.4))
    assert len(np.unique(mesh.colors.round(1), axis=0)) > 3
    tip = atoms.positions[atoms.positions[:, 0].argmax()]
    ways = mesh.vertices - tip
    radii = np.linalg.norm(ways, axis=1)
    ways /= radii[:, None]
    cap = ways[:, 0] > 0.9
    assert cap.sum() > 10
    assert np.ptp(radii[cap]) < 0.025
    assert np.einsum("ij,ij->i", ways, mesh.normals)[cap].min() > np.cos(np.radians(5))


def test_a_union_lends_no_colour_to_a_part_that_has_its_own(tmp_path):
    two = (mb.ball((0, 0), 10, color="red") + mb.ball((18, 0), 6, color="blue")).offset(2)
    other, bounds = mb.ball((0, -20), 7, color="lime"), ((-15, -30), (30, 15))
    mb.Scene(other | two).save(tmp_path / "both.toml")
    expected = mb.render(two | other, 90, bounds).pixels.astype(int)
    chosen = selection(other | two | mb.ball((99, 0)), np.arange(4))
    for both in (other | two, mb.Scene.load(tmp_path / "both.toml").field, chosen):
        assert abs(mb.render(both, 90, bounds).pixels - expected).max() <= 2


def test_a_part_beyond_its_paint_borrows_from_nothing_else():
    paint, bar = mb.ball((-40, 0), 1, color="red"), mb.box((0, 0), (90, 10), 0, color="blue")
    other, view = mb.ball((30, 9), 4, color="lime"), (120, ((-60, -20), (60, 20)))
    coated, plain = (mb.render(other + each, *view).pixels for each in (coat(paint, bar), bar))
    assert (coated[:, 40:] == plain[:, 40:]).all()
    assert tuple(coated[20, 20]) == (255, 0, 0, 255)


def test_a_drawing_carves_as_its_whole_shape_does(drawing):
    points = np.random.default_rng(0).uniform(-20, 60, (300, 2))
    expected = -mb.part(drawing, color="red")(points)
    for carving in (-mb.part(drawing), mb.part(drawing, strength=-1)):
        assert carving(points) == pytest.approx(expected, abs=1e-5)


def test_a_coat_takes_a_paint_of_any_depth():
    field = mb.ball((0, 0), color="red")
    for step in range(7):
        field = (field | mb.ball((step, 1), color="blue")) + mb.ball((step, 2), 0.3)
    grown = field.offset(0.5) + mb.ball((-9, 0))
    assert tuple(mb.render(grown, 1, ((-1, -1), (-0.9, -0.9))).pixels[0, 0]) == (255, 0, 0, 255)


@pytest.mark.parametrize("seed", range(3))
def test_bodies_with_coplanar_faces_show_one_bodys_colour_where_they_overlap(seed):
    random, bodies = np.random.default_rng(seed), []
    for color in (255, 0, 0, 255), (0, 0, 255, 255):
        body = trimesh.creation.box((20, 10, 8)).subdivide()
        body.apply_transform(
            trimesh.transformations.rotation_matrix(random.uniform(0, 3), (0, 0, 1))
        )
        body.apply_translation((*random.uniform(-1, 1, 2), 0)).visual.vertex_colors = color
        bodies.append(body)
    hollow = mb.part(trimesh.util.concatenate(bodies)).hollowed(1)
    points = random.uniform(-2.5, 2.5, (2000, 3))
    points[:, 2] = random.choice([-4, -3, 3, 4], 2000)
    assert np.ptp(paints_at(hollow, points)[0], axis=0).max() < 0.01


def test_a_cut_through_a_seam_in_a_crease_has_no_streaks():
    both = mb.ball((0, 0, 0), 3, color="red") | mb.ball((3, 0, 0), 2, color="lime")
    x, y = np.meshgrid(np.linspace(0.5, 4, 150), np.linspace(-1.6, 1.6, 150))
    points = np.column_stack([x.ravel(), y.ravel(), np.full(x.size, 0.5)])
    green = paints_at(mb.part(mb.mesh(both)), points)[0][:, 1].reshape(x.shape) > 0.5
    assert (np.diff(green, axis=1).sum(axis=1) == 1).all()
    assert abs(np.diff(green.sum(axis=1))).max() <= 5
