from itertools import product

import numpy as np
import oracle
import pytest
from solids import assert_sound, piece_volumes

import metaballs as mb
from metaballs.classic.cubes import blank_grid, follow_surface, followed_cells, full_grid

METHODS = [full_grid, follow_surface]


@pytest.mark.parametrize("step", mb.classic.ladder("surface-following"), ids=repr)
def test_vertices_and_normals_lie_on_the_exact_surface(step):
    mesh = step.mesh
    assert_sound(mesh)
    misses, slopes = (
        oracle.value(step.field, mesh.vertices) - 1,
        oracle.gradient(step.field, mesh.vertices),
    )
    steepness = np.linalg.norm(slopes, axis=1)
    assert abs(misses / steepness).max() < 0.1 * mesh.cell
    assert abs(mesh.normals + slopes / steepness[:, None]).max() < 1e-3
    assert step.error == pytest.approx(abs(misses).mean())


def test_following_finds_the_full_grids_mesh_from_few_cells():
    full, followed = mb.classic.ladder("surface-following")
    assert len(followed.mesh.faces) == len(full.mesh.faces)
    assert followed.mesh.volume == pytest.approx(full.mesh.volume, rel=1e-5)
    # A crossed cell has two triangles on average.
    assert followed.visited == pytest.approx(len(full.mesh.faces) / 2 / 127**3, rel=0.02)
    assert followed.visited < 0.1 < full.visited == 1


def test_the_visited_cells_are_those_on_the_surface_and_the_climb_to_it():
    center, grid = np.array([0.33, -0.21, 0.12]), blank_grid(32, 0.1)
    cells, crossed = followed_cells(mb.Field([center], 0.9, falloff="inverse-square"), grid)
    corners = np.indices((31,) * 3).reshape(3, -1, 1).T + np.indices((2,) * 3).reshape(3, 1, 8).T
    inside = np.linalg.norm((corners - 16) * 0.1 - center, axis=2) < 0.9
    expected = corners[0, inside.any(axis=0) & ~inside.all(axis=0)]
    assert sorted(cells[crossed].tolist()) == expected.tolist()
    assert cells[~crossed].tolist() == [[19, 13, z] for z in range(17, 26)]
    assert not grid.rows.any()


def test_the_picture_of_visits_shows_each_centre_in_orange_and_the_corners_dark():
    full, followed = mb.classic.ladder("surface-following")
    cells = followed.visits.pixels[3::6, 3::6][::-1].astype(int)
    x, _, z = (followed.field.centers * 8 + 64).astype(int).T
    assert (cells[z, x, 0] > cells[z, x, 2] + 100).all()
    assert cells[::126, ::126, :3].max() < 64
    assert full.visits is None


def test_following_misses_a_cavity_that_the_engine_finds():
    gold = (1 + 5**0.5) / 2
    flat = [(0, a / gold, b * gold) for a, b in product((-1, 1), repeat=2)]
    corners = [*product((-1, 1), repeat=3), *(np.roll(p, n) for p in flat for n in range(3))]
    cage = mb.Field(np.array(corners) / 3**0.5, falloff="inverse-square", threshold=21)
    # With a face of this dodecahedron on top, no ball is right below its hollow middle.
    cage = cage.rotated(np.degrees(np.arctan(1 / gold)), axis="y")
    assert oracle.value(cage, [(0, 0, 0)]) < cage.threshold

    grid = blank_grid(64, 0.05)
    outer, cavity = piece_volumes(mb.mesh(cage, grid.cell))
    assert cavity < -0.1
    assert piece_volumes(follow_surface(cage, grid).mesh) == pytest.approx([outer], rel=1e-3)
    assert piece_volumes(full_grid(cage, grid).mesh) == pytest.approx([outer, cavity], rel=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_a_grid_is_left_blank_and_caps_what_it_cuts(method):
    field = mb.Field([(0, 0, 1.2), (-1.6, 0, 0), (50, 0, 0)], 0.7, falloff="inverse-square")
    grid = blank_grid(33, 0.1)
    assert_sound(method(field, grid).mesh)
    assert not grid.values.any()
    assert not grid.rows.any()


@pytest.mark.parametrize("method", METHODS)
def test_no_balls_give_no_triangles_and_other_falloffs_are_refused(method):
    assert not len(method(mb.Field([], falloff="inverse-square"), blank_grid(8, 1)).mesh.faces)
    with pytest.raises(ValueError, match=r"inverse-square.*Smooth"):
        method(mb.Field([(0, 0, 0)]), blank_grid(8, 1))
    one, other = (mb.Field([(x, 0, 0)], falloff="inverse-square") for x in (0, 2))
    with pytest.raises(ValueError, match="plain sum"):
        method(one | other, blank_grid(8, 1))
