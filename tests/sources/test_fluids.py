import numpy as np
import oracle
import pysplashsurf
import pytest
import trimesh
from solids import assert_sound

import metaballs as mb

FILES = {
    "bunny_frame_14_7705_particles.vtk": 0.025,
    "cube_8_particles.vtk": 0.25,
    "cube_8_particles.vtu": 0.25,
    "dam_break_frame_9_6859_particles.bgeo": 0.025,
    "double_dam_break_frame_01_4732_particles.vtk": 0.025,
    "double_dam_break_frame_26_4732_particles.vtk": 0.025,
    "fluid_250_particles.vtu": 0.05,
    "free_particles_1000_particles.vtk": 0.5,
    "hilbert_46843_particles.bgeo": 0.025,
}


@pytest.mark.parametrize("dim", [2, 3])
def test_a_particles_strength_is_the_inverse_of_its_crowding(dim):
    positions = np.random.default_rng(0).uniform(0, 3, (1600, dim))
    field = mb.fluid(positions, 0.1, smoothing_length=1.5)
    density = oracle.value(mb.Field(positions, 0.1, falloff=mb.Spline(3)), positions)
    assert field.strengths == pytest.approx(1 / density, rel=1e-3)
    assert (field.falloff, field.threshold) == (mb.Spline(3), 0.6)


@pytest.mark.parametrize(
    "sides", [(0.1, 0.1, 0.1), (0.3, 3, 3), (40, 0.3, 0.3), (0.2, 0.2, 60), (20, 20, 20), (0.3, 30)]
)
def test_crowding_holds_in_rows_of_any_length(sides):
    positions = np.random.default_rng(1).random((700, len(sides))) * sides
    density = oracle.value(mb.Field(positions, 0.1, falloff=mb.Spline(4)), positions)
    strengths = mb.fluid(positions, 0.1, surface="splashsurf").strengths
    assert strengths == pytest.approx(1 / density, rel=5e-4)


def test_crowding_has_the_same_bits_on_any_number_of_threads():
    positions, found = np.random.default_rng(2).random((70_000, 3)) * (9, 20, 3), []
    for threads in (1, 3, None):
        mb.set_threads(threads)
        found.append(mb.fluid(positions, 0.1, surface="splashsurf").strengths)
    density = oracle.value(mb.Field(positions, 0.1, falloff=mb.Spline(4)), positions[::2000])
    assert found[0][::2000] == pytest.approx(1 / density, rel=5e-4)
    assert np.array_equal(found[0], found[1])


@pytest.mark.parametrize("apart", [0, 815, 1e6])
@pytest.mark.parametrize("radii", [[0.1], [0.1, 0.15]])
def test_crowding_holds_for_far_pools_and_unlike_particles(apart, radii):
    positions = np.random.default_rng(0).uniform(0, 2, (10_000, 3)) - 5e6
    positions[::2] += apart
    radii = np.resize(radii, len(positions))
    density = oracle.value(mb.Field(positions, radii, falloff=mb.Spline(4)), positions[::97])
    strengths = mb.fluid(mb.Particles(positions, radii), surface="splashsurf").strengths
    assert strengths[::97] == pytest.approx(1 / density, rel=5e-4)


@pytest.mark.parametrize(("name", "radius"), FILES.items())
@pytest.mark.parametrize("cell", [1, 0.5])
def test_the_volume_is_splashsurfs(data, name, radius, cell):
    positions = mb.read(data / "particles" / name).positions
    peer = pysplashsurf.reconstruct_surface(
        positions, particle_radius=radius, smoothing_length=2.0, cube_size=cell
    ).mesh
    expected = trimesh.Trimesh(peer.vertices, peer.triangles, process=False).volume
    ours = mb.mesh(mb.fluid(positions, radius, surface="splashsurf"), cell * radius)
    assert ours.volume == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize(("name", "radius"), FILES.items())
def test_the_smooth_surface_of_a_real_file_holds_its_particles(data, name, radius):
    positions = mb.read(data / "particles" / name).positions
    assert_sound(mesh := mb.mesh(water := mb.fluid(positions, radius)))
    assert mesh.volume == pytest.approx(len(positions) * 8 * radius**3, rel=0.2)
    assert not mesh.cavities
    assert water.distance(positions).max() < 2 * radius


@pytest.mark.parametrize(
    ("name", "cell", "threshold"),
    [
        ("bunny_frame_14_7705_particles.vtk", None, 0.6),
        ("hilbert_46843_particles.bgeo", None, 0.6),
        ("free_particles_1000_particles.vtk", 0.75, 0.45),
    ],
)
def test_the_triangle_counts_are_splashsurfs(data, name, cell, threshold):
    particles, radius = mb.read(data / "particles" / name), FILES[name]
    mesh = mb.mesh(mb.fluid(particles, radius, threshold=threshold), cell)
    assert_sound(mesh)
    assert mesh.cell == pytest.approx(cell or 0.75 * radius)
    peer = pysplashsurf.reconstruct_surface(
        particles.positions,
        particle_radius=radius,
        smoothing_length=2.0,
        cube_size=mesh.cell / radius,
        iso_surface_threshold=threshold,
    )
    assert len(mesh.faces) == pytest.approx(len(peer.mesh.triangles), rel=0.02)


@pytest.mark.parametrize("name", [name for name in FILES if FILES[name] == 0.025])
def test_the_radius_is_told_from_the_spacing(data, name):
    assert mb.fluid(mb.read(data / "particles" / name)).radii[0] == pytest.approx(
        FILES[name], rel=0.1
    )


@pytest.mark.parametrize("jitter", [0, 0.3])
def test_a_blocks_radius_does_not_depend_on_the_order_of_its_particles(jitter):
    positions = 2.0 * np.indices((43, 44, 11)).reshape(3, -1).T
    positions += np.random.default_rng(0).normal(0, jitter, positions.shape)
    assert mb.fluid(positions).radii[0] == pytest.approx(1, abs=0.011)


def test_velocity_reaches_the_vertices():
    positions = np.indices((8, 8, 8)).reshape(3, -1).T * 2.0
    mesh = mb.mesh(mb.fluid(mb.Particles(positions, attributes={"velocity": 3 * positions}), 1))
    assert abs(mesh.attributes["velocity"] - 3 * mesh.vertices).max() < 8


def test_no_particles_give_no_surface_and_bad_settings_are_named():
    assert not len(mb.mesh(mb.fluid([], 1)).faces)
    with pytest.raises(ValueError, match="cannot tell a particle radius"):
        mb.fluid([(0, 0, 0)])
    with pytest.raises(ValueError, match=r"smoothing_length is 0\.05"):
        mb.fluid([(0, 0, 0)], 1, smoothing_length=0.05)


@pytest.mark.parametrize("ending", ["toml", "json"])
def test_a_fluid_keeps_its_cell_when_it_is_combined_or_stored(tmp_path, ending):
    water = mb.fluid(np.indices((4, 4, 4)).reshape(3, -1).T * 2.0, 1, surface="splashsurf")
    wall = mb.box((0, 0, 0), 2, falloff=water.falloff, threshold=water.threshold)
    mb.Scene(water).save(path := tmp_path / f"water.{ending}")
    for field in (water - wall, wall + water, mb.Scene.load(path).field):
        assert mb.mesh(field).cell == 0.75
    speck = mb.ball((20.3, 0.3, 0.3), 0.3, falloff=water.falloff, threshold=water.threshold)
    assert mb.mesh(water + speck).pieces == 2
    with pytest.raises(ValueError, match=r"falloff=a\.falloff, threshold=a\.threshold"):
        water - mb.box((0, 0, 0), 2)


def test_the_fastest_water_shows_on_white():
    velocities = np.outer(np.arange(100), (1, 0, 0))
    particles = mb.Particles(velocities * 2.0, attributes={"velocity": velocities})
    assert mb.fluid(particles, 1, color_by="velocity").colors.min(axis=1).max() < 0.4
