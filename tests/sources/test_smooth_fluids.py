"""The default surface of a fluid. Lengths are in spacings, so a particle's radius is 0.5."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from solids import assert_sound

import metaballs as mb
from metaballs.sources import neighborhoods

SEEDS = range(3)
JITTERS = "none", "sph", "flip"


def lattice(shape, jitter="none", seed=0):
    random, sites = np.random.default_rng(seed), np.indices(shape).reshape(len(shape), -1).T + 0.5
    if jitter == "sph":
        return sites + random.normal(0, 0.15, sites.shape)
    return sites + random.uniform(-0.5, 0.5, sites.shape) * (jitter == "flip")


def turned_mesh(positions, seed):
    """Meshed at a random angle, and turned back."""
    turn = Rotation.random(random_state=seed)
    mesh = mb.mesh(mb.fluid(turn.apply(positions), 0.5))
    return mesh, turn.inv().apply(np.array(mesh.vertices))


def top(vertices, faces, shape, above):
    """The middles and the area vectors of the upper triangles, away from the sides."""
    a, b, c = vertices[faces.T]
    middles = (a + b + c) / 3
    half = np.array(shape[:2]) / 2
    kept = (middles[:, 2] > above) & (abs(middles[:, :2] - half) < half - 4).all(axis=1)
    return middles[kept], np.cross(b - a, c - a)[kept] / 2


def tunnels(mesh):
    return len(mesh.shells) - (len(mesh.vertices) - len(mesh.faces) // 2) // 2


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("jitter", "degrees"), [("none", 1.5), ("sph", 3), ("flip", 6)])
def test_a_pool_is_level_and_has_its_particles_volume(jitter, degrees, seed):
    mesh, vertices = turned_mesh(lattice(shape := (40, 40, 10), jitter, seed), seed)
    _, areas = top(vertices, mesh.faces, (40, 40), 5)
    sizes = np.linalg.norm(areas, axis=1)
    tilts = np.degrees(np.arccos((areas[:, 2] / sizes).clip(-1, 1)))
    assert np.average(tilts**2, weights=sizes) < degrees**2
    assert mesh.volume == pytest.approx(np.prod(shape), rel=0.03)
    assert (mesh.pieces, mesh.cavities) == (1, 0)


@pytest.mark.parametrize("jitter", JITTERS)
@pytest.mark.parametrize("height", [1, 2, 3])
def test_a_wave_of_eight_spacings_keeps_its_height(jitter, height):
    positions = lattice(shape := (40, 40, 10), jitter)
    positions[:, 2] += height / 2 * np.sin(positions[:, 0] * np.pi / 4)
    mesh, vertices = turned_mesh(positions, 1)
    middles, areas = top(vertices, mesh.faces, shape, 6)
    kept = np.polyfit(
        np.sin(middles[:, 0] * np.pi / 4), middles[:, 2], 1, w=abs(areas[:, 2]) ** 0.5
    )
    assert kept[0] == pytest.approx(height / 2, rel=0.1)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("jitter", "holes"), [("none", 0), ("sph", 0), ("flip", 3)])
def test_a_sheet_is_whole_and_thin(jitter, holes, seed):
    mesh, _ = turned_mesh(lattice((30, 30, 1), jitter, seed), seed)
    assert tunnels(mesh) <= holes
    assert 0.9 < mesh.volume / 900 < (1.16 if holes else 1.08)
    assert mesh.pieces == 1 or holes


@pytest.mark.parametrize("squeeze", [0.5, 0.7, 1.1])
def test_a_sheet_that_is_squeezed_or_stretched_stays_whole(squeeze):
    mesh, _ = turned_mesh(lattice((30, 30, 1), "sph") * (squeeze, squeeze, 1), 0)
    assert (mesh.pieces, tunnels(mesh)) == (1, 0)


@pytest.mark.parametrize("radius", [1.3, 1.7, 2, 2.4, 2.8, 3.3, 5])
def test_blobs_of_every_size_keep_their_volume(radius):
    positions = lattice((12, 12, 12), "sph")
    positions = positions[np.linalg.norm(positions - 6.1, axis=1) < radius]
    assert mb.mesh(mb.fluid(positions, 0.5)).volume == pytest.approx(len(positions), rel=0.2)


@pytest.mark.parametrize("jitter", ["none", "sph"])
def test_a_blocks_corners_stand_no_farther_out_than_its_edges(jitter):
    mesh = mb.mesh(mb.fluid(lattice((20, 20, 20), jitter), 0.5), 0.25)
    along, *across = np.sort(abs(mesh.vertices - 10), axis=1).T
    sides = (mesh.vertices > 10) @ (1, 2, 4)
    out, rises = sum(across) / 2**0.5, []
    for side in range(8):
        own = sides == side
        rises.append(out[own & (along > 7)].max() - out[own & (along < 5)].max())
    assert np.mean(rises) < 0.02


def test_a_real_splash_that_is_one_particle_thick_is_whole_and_keeps_its_volume(data):
    particles = mb.read(data / "particles" / "double_dam_break_frame_26_4732_particles.vtk")
    mesh = mb.mesh(mb.fluid(particles, 0.025))
    assert mesh.volume == pytest.approx(4732 * 0.05**3, rel=0.065)
    assert tunnels(mesh) <= 1


@pytest.mark.parametrize("depth", [3, 8])
@pytest.mark.parametrize(("jitter", "share"), [("sph", 0.8), ("sph", 0.7), ("flip", 0.78)])
def test_a_radius_that_is_too_small_does_not_pit_a_pool(jitter, share, depth):
    positions = lattice((20, 20, depth), jitter, depth)
    right, small = (mb.mesh(mb.fluid(positions, r), 0.5) for r in (0.5, 0.5 * share))
    assert (small.volume, small.area) == pytest.approx((right.volume, right.area), rel=0.12)
    assert (tunnels(small), small.cavities) == (0, 0)


@pytest.mark.parametrize("name", ["dam_break_frame_9_6859", "hilbert_46843"])
def test_a_real_frame_keeps_its_surface_with_a_radius_that_is_a_quarter_too_small(data, name):
    positions = mb.read(data / "particles" / f"{name}_particles.bgeo").positions
    right, small = (mb.mesh(mb.fluid(positions, r), 0.025) for r in (0.025, 0.019))
    assert (small.volume, small.area) == pytest.approx((right.volume, right.area), rel=0.08)


def test_a_real_film_on_a_tanks_floor_is_not_taken_for_spray(data):
    particles = mb.read(data / "particles" / "double_dam_break_frame_26_4732_particles.vtk")
    low, high = particles.positions.min(axis=0) - 0.03, particles.positions.max(axis=0) + 0.03
    assert (
        tunnels(mb.mesh(mb.fluid(particles, 0.025) & mb.box((low + high) / 2, high - low, 0))) < 15
    )


def test_lone_drops_have_their_own_volume_whatever_their_radius():
    positions = 8 * lattice((6, 6, 6), "sph")
    assert mb.mesh(mb.fluid(positions, 0.5)).volume == pytest.approx(216, rel=0.1)
    radii = np.random.default_rng(0).uniform(0.3, 0.6, 216)
    shells = mb.mesh(mb.fluid(mb.Particles(positions, radii)), 0.1).shells
    assert sorted(shell.volume for shell in shells) == pytest.approx(np.sort(8 * radii**3), rel=0.1)


@pytest.mark.parametrize("height", [1.5, 2, 3, 5])
def test_drops_just_above_a_pool_all_show(height):
    drops = lattice((4, 4, 1)) * (6.1, 6.2, 0) + (3, 3, 6 + height)
    mesh = mb.mesh(mb.fluid(np.vstack([lattice((30, 30, 6), "sph"), drops]), 0.5))
    assert mesh.pieces == 17
    assert np.median([shell.volume for shell in mesh.shells]) == pytest.approx(1, rel=0.25)


def spray(wet, shape, seed):
    """Uniformly random, and holding this share of a box's volume."""
    return np.random.default_rng(seed).random((round(wet * np.prod(shape)), len(shape))) * shape


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("wet", [0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4])
def test_spray_has_its_particles_volume(wet, seed):
    drops = spray(wet, (20, 20, 20), seed)
    assert mb.mesh(mb.fluid(drops, 0.5)).volume == pytest.approx(len(drops), rel=0.1)


@pytest.mark.parametrize("wet", [0.1, 0.2, 0.35])
def test_spray_over_a_pool_adds_just_its_own_volume(wet):
    pool, drops = lattice((24, 24, 5), "sph"), spray(wet, (24, 24, 10), 0) + (0, 0, 5.5)
    both, alone = (mb.mesh(mb.fluid(each, 0.5)) for each in (np.vstack([pool, drops]), pool))
    assert both.volume - alone.volume == pytest.approx(len(drops), rel=0.1)


def test_a_sheet_beside_a_body_is_not_taken_for_spray():
    sheet = lattice((20, 20, 1), "sph", 1) + (0, 0, 8)
    mesh = mb.mesh(mb.fluid(np.vstack([lattice((20, 20, 5), "sph"), sheet]), 0.5))
    assert (mesh.pieces, tunnels(mesh)) == (2, 0)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_points_fill_their_cube(seed):
    mesh = mb.mesh(mb.fluid(np.random.default_rng(seed).random((27_000, 3))))
    assert mesh.volume == pytest.approx(1, rel=0.03)
    assert mesh.area < 6.5
    assert not mesh.cavities


@pytest.mark.parametrize("radius", [0.5, 0.47, 0.445])
def test_a_solvers_first_frame_has_no_bubbles(radius):
    assert not mb.mesh(mb.fluid(lattice((36, 36, 36)), radius), 0.5).cavities


@pytest.mark.parametrize("radius", [3, 5])
def test_a_real_bubble_stays(radius):
    positions = lattice((26, 26, 26), "sph")
    mesh = mb.mesh(mb.fluid(positions[np.linalg.norm(positions - 13.2, axis=1) > radius], 0.5))
    (bubble,) = (shell for shell in mesh.shells if shell.volume < 0)
    assert (-bubble.volume * 3 / 4 / np.pi) ** (1 / 3) == pytest.approx(radius, abs=0.4)


def surface_speeds(fields, step):
    """How fast each point of a surface moves, from one field to the next."""
    for before, after in pairwise(fields):
        points = mb.mesh(before).vertices
        slopes = np.linalg.norm(before.gradient(points), axis=1)
        yield abs(after(points) - before(points)) / slopes / step


@pytest.mark.parametrize("step", [0.02, 0.001])
@pytest.mark.parametrize("contained", [False, True])
def test_the_surface_moves_no_faster_than_the_particles_allow(step, contained):
    """A jump would be ever faster as the step shrinks."""
    random = np.random.default_rng(0)
    sheet, drops = lattice((1, 16, 8), "sph") + (8, 0, 14), random.uniform(0, 16, (60, 3))
    positions = np.vstack([lattice((16, 16, 14), "flip"), sheet, drops + (0, 0, 14)])
    velocities = Rotation.random(len(positions), random_state=0).apply((1, 0, 0))
    fields = [mb.fluid(positions + n * step * velocities, 0.5) for n in range(8)]
    tank = mb.box((8, 8, 20), (16, 16, 40), 0)
    for speeds in surface_speeds([f & tank for f in fields] if contained else fields, step):
        assert np.sqrt(np.mean(speeds**2)) < 1
        assert np.quantile(speeds, 0.999) < 15


@pytest.mark.parametrize("step", [0.02, 0.001])
@pytest.mark.parametrize(("wet", "usual"), [(0.15, 1), (0.4, 1.6)])
def test_spray_does_not_flicker_even_as_it_becomes_a_body(wet, usual, step):
    positions = spray(wet, (14, 14, 14), 0)
    velocities = Rotation.random(len(positions), random_state=0).apply((1, 0, 0))
    fields = [mb.fluid(positions + n * step * velocities, 0.5) for n in range(8)]
    for speeds in surface_speeds(fields, step):
        assert np.sqrt(np.mean(speeds**2)) < usual
        assert np.quantile(speeds, 0.999) < 15


def test_a_drop_falls_into_a_pool_without_a_jump():
    pool, probes = lattice((10, 10, 4), "sph"), lattice((1, 1, 40)) * (1, 1, 0.15) + (4.9, 4.5, 2)
    values = [mb.fluid(np.vstack([pool, (5, 5, z)]), 0.5)(probes) for z in np.arange(3, 9, 0.01)]
    assert abs(np.diff(np.minimum(values, 1.5), axis=0)).max() < 0.25


def test_the_grid_that_finds_the_deep_does_not_show():
    positions = lattice((24, 24, 24), "flip")
    positions = positions[np.linalg.norm(positions - 11, axis=1) > 3]
    fields = [mb.fluid(np.vstack([positions, [(-20 - n / 2,) * 3]]), 0.5) for n in range(4)]
    assert not np.array_equal(fields[0].strengths == 0, fields[1].strengths == 0)
    points = mb.mesh(fields[0]).vertices
    points = points[points[:, 0] > -5]
    slopes = np.linalg.norm(fields[0].gradient(points), axis=1)
    for field in fields[1:]:
        assert (abs(field(points) - fields[0](points)) / slopes).max() < 0.02


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("sizes", [[1], [1, 0.8, 0, 3]])
@pytest.mark.parametrize("apart", [0, 1e7])
def test_the_moments_are_those_of_a_direct_sum(dim, sizes, apart):
    random = np.random.default_rng(dim)
    centers, supports = random.uniform(0, 7, (1500, dim)) - 5e6, np.resize(sizes, 1500)
    centers[::3] += apart
    balls = mb.Field(centers, supports / 2).balls
    roles, sums = neighborhoods.survey(balls, neighborhoods.Settings(0.4, 0.7, np.inf, 1000))
    live = supports > 0
    away = centers[live, None] - centers[live]
    q = (away**2).sum(axis=2) / supports[live] ** 2
    rest, close = np.maximum(1 - q, 0), np.maximum(1 - q / 0.4**2, 0)
    mean = np.einsum("ij,ijk->ik", rest**2, away) / (rest**2).sum(axis=1, keepdims=True)
    expected = [(rest**power).sum(axis=1) for power in (1, 2, 3)]
    expected += [np.linalg.norm(mean, axis=1) / supports[live], (close**3).sum(axis=1)]
    weights = np.maximum(1 - q / 0.7**2, 0) ** 2
    ways = np.pad(away, [(0, 0), (0, 0), (0, 3 - dim)]) / (0.7 * supports[live, None, None])
    spreads = [np.cov(w.T, aweights=a, ddof=0) for w, a in zip(ways, weights, strict=True)]
    expected += [
        weights.sum(axis=1) / np.linalg.det(spreads + neighborhoods.BLUR * np.eye(3)) ** 0.5
    ]
    assert sums[:, live] == pytest.approx(np.array(expected), rel=1e-3, abs=1e-4)
    assert not roles.any()


@pytest.mark.parametrize("jitter", JITTERS)
@pytest.mark.parametrize("gap", [0, 0.5])
def test_water_meets_its_tank_flush_and_level(jitter, gap):
    half = np.array([12 + gap, 9 + gap])
    tank = mb.box((12, 9, 8 - gap), (*(2 * half), 16), 0)
    water = mb.fluid(lattice((24, 18, 8), jitter), 0.5)
    turned = [field.rotated(31, (1, 2, 3)) for field in (water, tank)]
    both = (turned[1] & turned[0]).rotated(-31, (1, 2, 3)) if gap else water & tank
    assert_sound(mesh := mb.mesh(both))
    assert (mesh.cell, mesh.pieces, mesh.cavities) == (pytest.approx(0.5), 1, 0)
    inward, z = (half - abs(mesh.vertices[:, :2] - (12, 9))).min(axis=1), mesh.vertices[:, 2]
    assert abs(inward[(z > 0.5) & (z < 6.8)]).max() < 0.05
    level = mesh.normals[:, 2] > 0.9
    assert z[level & (inward < 1)].mean() == pytest.approx(z[level & (inward > 4)].mean(), abs=0.25)
    assert mesh.volume == pytest.approx(4 * half.prod() * (8 + gap), rel=0.03)


def test_a_round_glass_is_wetted_and_a_cut_through_the_water_changes_nothing():
    positions = lattice((24, 24, 8), "sph")
    glass = mb.cylinder((12, 12, 0), (12, 12, 15), 10)
    inside = positions[np.hypot(*(positions[:, :2] - 12).T) < 9.9]
    mesh = mb.mesh(mb.fluid(inside, 0.5) & glass)
    x, y, z = (mesh.vertices - (12, 12, 0)).T
    assert np.hypot(x, y)[(z > 0.5) & (z < 7)] == pytest.approx(10, abs=0.05)
    water, ball = mb.fluid(positions, 0.5), mb.ball((12, 12, 9), 6)
    points = np.random.default_rng(0).uniform((6, 6, 7), (18, 18, 9), (500, 3))
    expected = np.minimum(water(points), ball(points))
    assert (water & ball)(points) == pytest.approx(expected, abs=0.01)


def test_no_water_comes_through_a_baffle():
    tank = mb.box((6, 6, 8), (12, 12, 16), 0) | mb.box((20, 6, 8), (12, 12, 16), 0)
    mesh = mb.mesh(mb.fluid(lattice((12, 12, 6), "sph"), 0.5) & tank)
    assert mesh.vertices[:, 0].max() == pytest.approx(12, abs=0.05)


@pytest.mark.parametrize("jitter", JITTERS)
def test_flat_particles_give_a_flat_fluid(jitter):
    drops = lattice((5, 1)) * 7 + (0, 20)
    water = mb.fluid(np.vstack([lattice((60, 15), jitter), drops]), 0.5)
    *small, body = np.sort(abs(mb.outline(water).areas))
    assert small == pytest.approx([1] * 5, rel=0.1)
    assert body == pytest.approx(900, rel=0.03)
    points = mb.outline(water & mb.box((30, 9), (60, 18), 0)).data.points
    assert (abs(points[(points[:, 1] > 0.1) & (points[:, 1] < 14), 0] - 30) > 29.95).all()


def test_odd_particles_do_no_harm():
    pool = lattice((16, 16, 12), "sph")
    volume = mb.mesh(mb.fluid(pool, 0.5)).volume
    assert mb.mesh(mb.fluid(pool + 1e9, 0.5)).volume == pytest.approx(volume, rel=1e-3)
    assert mb.mesh(mb.fluid(pool * 1e-9, 5e-10)).volume == pytest.approx(volume / 1e27, rel=1e-3)
    assert mb.mesh(mb.fluid(pool.repeat(2, axis=0), 0.5)).volume == pytest.approx(volume, rel=0.08)
    assert mb.mesh(mb.fluid(np.zeros((500, 3)), 0.5), 0.1).volume == pytest.approx(1, rel=0.1)
    for far in (1e6, 1e19):
        water = mb.fluid(np.vstack([pool, (far, 0, -far)]), 0.5)
        assert mb.mesh(water, bounds=((-9,) * 3, (30,) * 3)).volume == pytest.approx(
            volume, rel=2e-3
        )
    unseen = mb.Particles(np.vstack([pool, pool]), np.repeat([0.5, 0], len(pool)))
    assert mb.mesh(mb.fluid(unseen)).volume == pytest.approx(volume, rel=1e-3)
    assert not (mb.fluid([], 1) & mb.ball((0, 0, 0)))([(0, 0, 0)]).any()


def test_particles_of_two_sizes_make_one_body():
    coarse, fine = lattice((20, 20, 6), "sph"), lattice((40, 40, 8), "sph") / 2 + (0, 0, 6)
    radii = np.repeat([0.5, 0.25], [len(coarse), len(fine)])
    mesh = mb.mesh(mb.fluid(mb.Particles(np.vstack([coarse, fine]), radii)))
    assert (mesh.pieces, mesh.cavities) == (1, 0)
    assert mesh.volume == pytest.approx(4000, rel=0.04)


def test_particles_of_many_sizes_keep_to_a_grid():
    positions = lattice((24, 24, 10), "sph")
    radii = np.random.default_rng(0).uniform(0.3, 0.7, len(positions))
    mesh = mb.mesh(mb.fluid(mb.Particles(positions, radii)))
    assert mesh.tolerance is None
    assert len(positions) < mesh.volume < 8 * (radii**3).sum()
    assert not mesh.cavities


def test_it_survives_pickling_storing_and_hollowing(tmp_path):
    water, tank = mb.fluid(lattice((8, 8, 6), "sph"), 0.5), mb.box((4, 4, 5), (8, 8, 10), 0)
    copy = pickle.loads(pickle.dumps(water))
    assert mb.mesh(copy & tank).volume == mb.mesh(water & tank).volume
    mb.Scene(water).save(path := tmp_path / "water.toml")
    assert mb.mesh(mb.Scene.load(path).field).volume == pytest.approx(mb.mesh(water).volume)
    hollow = mb.mesh(water.hollowed(1))
    assert hollow.cavities == 1
    assert hollow.size == pytest.approx(mb.mesh(water).size, abs=0.1)


def stored(field, path):
    mb.Scene(field).save(path)
    return mb.Scene.load(path).field


ROCK, TANK = mb.ball((4, 4, 9), 1.5), mb.box((4, 4, 7), (8, 8, 14), 0)
HISTORIES = {
    "stored": stored,
    "sum": lambda water, _: ROCK + water,
    "union": lambda water, _: ROCK | water | ROCK.moved((1, 0, 0)),
    "carved": lambda water, _: water - ROCK.moved((0, 0, -3)),
    "all": lambda water, path: stored((water + ROCK | ROCK).rotated(90, about=(4, 4, 0)), path),
    "contained": lambda water, path: stored(water & TANK, path),
    "wall by wall": lambda water, _: water & mb.box((4, 4, 7), (8, 40, 14), 0),
}


@pytest.mark.parametrize("history", HISTORIES.values(), ids=HISTORIES)
def test_it_meets_its_tank_after_it_is_stored_or_combined(history, tmp_path, capsys):
    water = mb.fluid(lattice((8, 8, 6)), 0.5)
    corners = lattice((2, 2, 2)) * (7.8, 7.8, 4) - (3.8, 3.8, 1.9)
    assert (water(corners) < 1).all()
    flush = history(water, tmp_path / "water.toml") & TANK
    assert (flush(corners) > 1).all()
    assert (flush(corners + (0, 0, 6.6)) < 1).all()
    assert not capsys.readouterr().err


def test_a_fluid_that_can_only_be_cut_says_so(capsys):
    water = mb.fluid(lattice((8, 8, 6)), 0.5)
    for changed in water.scaled((1, 1, 2)), water.replace(strengths=2 * water.strengths):
        assert len(changed & TANK) == len(water) + 1
        assert "only cut" in capsys.readouterr().err


def test_the_walls_keep_the_waters_colour_when_more_is_joined_on():
    water = mb.fluid(lattice((8, 8, 6), "sph"), 0.5, colors="red")
    mesh = mb.mesh((water & TANK) | mb.ball((11, 4, 3), 2, color="lime"))
    beside = mesh.vertices[:, 0] > 8.5
    assert abs(mesh.colors[~beside] - (1, 0, 0)).max() < 0.01
    assert abs(mesh.colors[beside] - (0, 1, 0)).max() < 0.01


def test_splashsurfs_settings_choose_its_surface():
    assert mb.fluid([(0, 0, 0)], 1, threshold=0.5).falloff == mb.Spline(4)
    with pytest.raises(ValueError, match="smoothing_length is for the surface 'splashsurf'"):
        mb.fluid([(0, 0, 0)], 1, 3, surface="smooth")
    with pytest.raises(ValueError, match="choose from smooth, splashsurf"):
        mb.fluid([(0, 0, 0)], 1, surface="gaussian")


def test_water_at_a_wall_keeps_its_own_colours_and_attributes():
    points = np.indices((10, 10, 8)).reshape(3, -1).T + 0.5
    drops = mb.Particles(points, attributes={"heat": points[:, 2] + 100, "n": np.full(800, 7)})
    water, tank = mb.fluid(drops, 0.5, colors="red"), mb.box((5, 5, 8), (10, 10, 16), 0)
    for flush in water & tank, tank & water:
        mesh = mb.mesh(flush)
        assert abs(mesh.colors - (1, 0, 0)).max() < 0.01
        assert abs(mesh.attributes["heat"] - 100 - mesh.vertices[:, 2]).max() < 2.5
        assert (mesh.attributes["n"] == 7).all()


def test_uncoloured_water_does_not_take_its_tanks_colour():
    water, tank = mb.fluid(lattice((8, 8, 4)), 0.5), mb.box((4, 4, 4), (8, 8, 8), 0, color="red")
    assert (water & tank).colors is None
    assert (tank & water).colors is None


@pytest.mark.parametrize("seed", SEEDS)
def test_a_float_raises_no_water_away_from_itself(seed):
    middle = np.random.default_rng(seed).uniform((4, 4, 4), (8, 6, 6))
    positions = lattice((12, 10, 5), "sph", seed)
    water = mb.fluid(positions[np.linalg.norm(positions - middle, axis=1) > 2], 0.5)
    tank = mb.mesh(mb.box((6, 5, 8), (12, 10, 16), 0)).cut(mb.ball(middle, 1.6))
    mesh = mb.mesh(water & mb.part(tank))
    away = np.linalg.norm(mesh.vertices - middle, axis=1) > 3
    assert mesh.pieces == 1
    assert mesh.vertices[away, 2].max() == pytest.approx(5, abs=0.3)


def test_a_float_that_barely_dips_leaves_no_crumb_on_a_wall():
    random = np.random.default_rng(124)
    radius, depth = random.uniform(1.2, 3.5), random.uniform(0, 1.5)
    middle = *random.uniform((5, 5), (9, 7)), 8 + radius - depth
    positions = lattice((14, 12, 8), "flip", 124)
    water = mb.fluid(positions[np.linalg.norm(positions - middle, axis=1) > radius + 0.4], 0.5)
    tank = mb.mesh(mb.box((7, 6, 10), (14, 12, 20), 0)).cut(mb.ball(middle, radius))
    assert mb.mesh(water & mb.part(tank)).pieces == 1


def test_a_tank_whose_walls_pass_through_samples_has_straight_edges():
    tank = mb.box((0.3, 0.25, 0.4), (0.6, 0.5, 0.8), 0)
    mesh = mb.mesh(mb.fluid(0.05 * lattice((12, 10, 5), "sph"), 0.025) & tank)
    corners = mesh.vertices[mesh.faces[mesh.vertices[mesh.faces, 2].max(axis=1) < 0.002]]
    floor = np.cross(*np.diff(corners, axis=1).swapaxes(0, 1))[:, 2].sum() / -2
    assert floor == pytest.approx(0.6 * 0.5, rel=0.005)


def test_a_2d_fluid_in_a_tank_keeps_its_colours():
    water = mb.fluid(np.indices((20, 10)).reshape(2, -1).T + 0.5, 0.5, colors="red")
    flush = water & mb.box((10, 10), (20, 20), 0)
    assert np.asarray(mb.render(flush, 60, ((0, 0), (20, 9))))[..., 2].max() < 10
    assert mb.outline(flush).area == pytest.approx(200, rel=0.03)


@pytest.mark.parametrize("dim", [2, 3])
def test_a_difference_takes_the_others_shape_out_of_a_fluid(dim):
    water = mb.fluid(lattice((18,) * dim, "sph"), 0.5, colors="red")
    centers, radii = np.array([(9, 17, 9), (6, 7, 8)])[:, :dim], (5, 3)
    carved = water - mb.ball(centers[0], radii[0]) - mb.ball(centers[1], radii[1])
    points = np.random.default_rng(dim).uniform(-2, 20, (4000, dim))
    clear = (np.linalg.norm(points[:, None] - centers, axis=2) > radii).all(axis=1)
    assert ((carved(points) > 1) != (clear & (water(points) > 1))).sum() <= 2
    if dim == 3:
        mesh = mb.mesh(carved)
        assert mesh.shells[1].volume == pytest.approx(-4 / 3 * np.pi * 27, rel=0.03)
        assert abs(mesh.colors - (1, 0, 0)).max() < 0.01
