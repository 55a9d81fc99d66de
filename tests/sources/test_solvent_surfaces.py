"""The solvent-excluded and solvent-accessible surfaces, against formulas, MSMS and FreeSASA."""

import pickle

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.spatial import KDTree
from solids import assert_sound, assert_uncrossed, sphere_volume

import metaballs as mb
from benchmarks.peers import msms

PROTEINS = "1A8O.pdb", "1LCD.pdb", "1crn.cif", "1hvr.pdb", "2buk.pdb", "disordered.pdb", "fas2.pqr"
PROTEINS += "lysozyme_aa.pdb", "lysozyme_martini.pdb"
each_surface = pytest.mark.parametrize("surface", ["excluded", "accessible"])


def spheres(centers, radii=1.7, **attributes):
    centers = np.array(centers, float)
    return mb.Particles(centers, np.zeros(len(centers)) + radii, attributes=attributes)


def surface_of(atoms, cell=None, bounds=None, **options):
    return mb.mesh(mb.molecule(atoms, **options), cell, bounds)


def globule(seed, count=120):
    """Radii that differ threefold, some atoms within others, and two in one place."""
    random = np.random.default_rng(seed)
    centers, radii = random.normal(0, 3.5, (count, 3)) + 50, random.uniform(0.7, 2.2, count)
    centers[1], radii[1], radii[2] = centers[0], radii[0], 0
    return spheres(centers, radii, number=np.arange(count))


def directions(count):
    z, turns = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - 5**0.5)
    return np.column_stack(
        [np.sqrt(1 - z**2) * np.cos(turns), np.sqrt(1 - z**2) * np.sin(turns), z]
    )


def tunnels(mesh):
    return len(mesh.shells) - (len(mesh.vertices) - len(mesh.faces) // 2) // 2


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize(
    ("options", "radius"), [({}, 1.7), ({"probe": 0}, 1.7), ({"surface": "accessible"}, 3.1)]
)
def test_one_atom_is_a_sphere(copies, options, radius):
    mesh = surface_of(spheres([(5, 6, 7)] * copies), **options)
    assert mesh.area == pytest.approx(4 * np.pi * radius**2, rel=0.01)
    assert mesh.volume == pytest.approx(sphere_volume(radius), rel=0.01)
    assert np.allclose(mesh.normals, (mesh.vertices - (5, 6, 7)) / radius, atol=0.005)


@pytest.mark.parametrize(("apart", "probe"), [(1.5, 1.4), (4, 1.4), (5.8, 1.4), (5, 8), (2, 0)])
def test_two_atoms_have_the_areas_of_their_caps_and_torus(apart, probe):
    pair, grown = spheres([(0, 0, 0), np.multiply((0.48, 0.6, 0.64), apart)]), 1.7 + probe
    ring, share = np.sqrt(grown**2 - apart**2 / 4), 1 + apart / 2 / grown
    # Where the probe reaches past the axis, the torus ends in two points.
    girth, angle = lambda a: 2 * np.pi * max(ring - probe * np.cos(a), 0), np.arccos(ring / grown)
    wanted = 4 * np.pi * 1.7**2 * share + probe * quad(girth, -angle, angle)[0]
    mesh = surface_of(pair, probe=probe)
    assert mesh.area == pytest.approx(wanted, rel=0.01)
    assert mesh.pieces == (1 if ring > probe else 2)
    accessible = surface_of(pair, grown / 12, probe=probe, surface="accessible")
    assert accessible.area == pytest.approx(4 * np.pi * grown**2 * share, rel=0.005)


@pytest.mark.parametrize(("seed", "probe"), [(0, 1.4), (1, 0.6), (2, 4)])
def test_vertices_are_one_radius_from_the_nearest_probe(seed, probe):
    atoms = globule(seed)
    centers, radii = atoms.positions[atoms.radii > 0], atoms.radii[atoms.radii > 0] + probe
    probes = (centers[:, None] + radii[:, None, None] * directions(6000)).reshape(-1, 3)
    for center, radius in zip(centers, radii, strict=True):
        probes = probes[((probes - center) ** 2).sum(axis=1) > radius**2 - 1e-6]
    mesh = surface_of(atoms, 0.3, probe=probe, cavities=True)
    distances, _ = KDTree(probes).query(mesh.vertices)
    assert distances.min() > probe - 0.15
    assert np.quantile(abs(distances - probe), 0.9) < 0.1
    touching = mesh.vertices + probe * mesh.normals
    clearance = (np.linalg.norm(touching[::7, None] - centers, axis=2) - radii).min(axis=1)
    assert np.quantile(abs(clearance), 0.99) < 0.1


@each_surface
@pytest.mark.parametrize("seed", range(3))
def test_irregular_atoms_give_a_sound_mesh_on_any_number_of_threads(seed, surface, threads):
    atoms, cell = globule(seed), (0.45, 0.8, 2.1)[seed]
    bounds = ((None, 48.3, None), (52, None, None)) if seed == 1 else None
    mesh = surface_of(atoms, cell, bounds, surface=surface)
    assert_sound(mesh)
    assert_uncrossed(mesh)
    threads(5)
    again = pickle.loads(pickle.dumps(mb.molecule(atoms, surface=surface)))
    assert np.array_equal(mb.mesh(again, cell, bounds).vertices, mesh.vertices)


def test_a_vertex_has_its_nearest_atoms_attributes_and_colours_blend_only_near_a_border():
    atoms = globule(3)
    mesh = surface_of(atoms)
    gaps = np.linalg.norm(mesh.vertices[:, None] - atoms.positions, axis=2) - atoms.radii
    own = np.take_along_axis(gaps, mesh.attributes["number"][:, None], 1)[:, 0]
    assert np.allclose(own, gaps[:, atoms.radii > 0].min(axis=1), atol=0.005)

    pair = spheres([(-1.5, 0, 0), (1.5, 0, 0)], mass=np.array([1.0, 3]))
    mesh = surface_of(pair, 0.3, colors=["red", "blue"])
    x, mass = mesh.vertices[:, 0], mesh.attributes["mass"]
    assert np.allclose(mesh.colors[x < -0.3], (1, 0, 0), atol=0.01)
    assert np.allclose(mass[x > 0.3], 3)
    assert np.allclose(mass[abs(x) < 0.01], 2, atol=0.1)


@each_surface
def test_bounds_cut_the_surface_into_parts_that_add_up(surface):
    field = mb.molecule(globule(4), surface=surface, cavities=True)
    plane = None, None, 50.2
    low, high = mb.mesh(field, None, (None, plane)), mb.mesh(field, None, (plane, None))
    assert low.volume + high.volume == pytest.approx(mb.mesh(field).volume, rel=0.003)
    assert (low.normals[low.vertices[:, 2] == 50.2] == (0, 0, 1)).all()
    assert not len(mb.mesh(field, None, ((90, 90, 90), (99, 99, 99))).faces)


def test_a_cavity_and_what_floats_in_it_are_filled_unless_they_are_wanted():
    cage = spheres([*(9 * directions(300)), (0, 0, 0)])
    solid, hollow = surface_of(cage), surface_of(cage, cavities=True)
    assert [(m.pieces, m.cavities) for m in (solid, hollow)] == [(1, 0), (2, 1)]
    assert solid.volume == pytest.approx(hollow.shells[0].volume)
    assert surface_of(cage, 0.6, surface="accessible").cavities == 1
    assert surface_of(cage, 0.6, surface="accessible", cavities=False).cavities == 0


@pytest.mark.parametrize("spacing", [1.5, 3.4])
def test_an_exact_crystal_is_like_a_disturbed_one(spacing):
    sites = np.indices((4, 4, 4)).reshape(3, -1).T * spacing
    noise = np.random.default_rng(0).normal(0, 0.003, sites.shape)
    exact, disturbed = surface_of(spheres(sites)), surface_of(spheres(sites + noise))
    assert_sound(exact)
    assert exact.area == pytest.approx(disturbed.area, rel=0.002)


def test_the_space_between_molecules_costs_nothing():
    mesh = surface_of(spheres([(0, 0, 0), (1e5, -1e5, 1e5)]))
    assert [shell.volume for shell in mesh.shells] == pytest.approx([sphere_volume(1.7)] * 2, 0.01)


def test_the_options_of_balls_imply_the_gaussian_surface():
    atoms = globule(0)
    assert len(mb.molecule(atoms, radii=2, colors="red")) == 1
    for options in ({"falloff": "smooth"}, {"threshold": 2}, {"strengths": 2}):
        assert len(mb.molecule(atoms, **options)) == len(atoms)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(surface="connolly"), "choose from excluded, accessible, gaussian"),
        (dict(surface="excluded", threshold=2), "threshold shapes the gaussian"),
        (dict(probe=1, falloff="smooth"), "probe is for the excluded"),
        (dict(surface="gaussian", cavities=True), "cavities is for the excluded"),
        (dict(probe=-1), "probe is -1"),
        (dict(probe=500), "too large"),
        (dict(radii=0), "radius of 0"),
        (dict(cell=1e-4), "use a larger cell"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        surface_of(globule(0), **options)


def test_a_sequence_shares_the_surfaces_own_cell(tmp_path):
    for n in range(2):
        (tmp_path / f"{n}.xyz").write_text(f"2\n\nC 0 0 0\nO 0 0 {1.2 + n}\n")
    report = mb.mesh_sequence(tmp_path / "{}.xyz", tmp_path / "{}.ply")
    assert report.cell == pytest.approx(surface_of(mb.read(tmp_path / "0.xyz")).cell)


@pytest.fixture(params=[*PROTEINS, "adk"])
def protein(data, request):
    """Its atoms, and their centres and radii."""
    if request.param == "adk":
        atoms = mb.read(data / "trajectories" / "adk_oplsaa.gro")[:3341]
    else:
        atoms = mb.read(data / "molecules" / request.param)
    balls = mb.molecule(atoms, surface="gaussian")
    return atoms, balls.centers, balls.radii


@pytest.mark.skipif(not msms.PROGRAM, reason="msms is not installed; conda-forge has it")
def test_the_excluded_surface_is_msmss(protein):
    mesh, peer = surface_of(protein[0]), msms.surface(*protein[1:], density=6)
    assert mesh.area == pytest.approx(peer.area, rel=0.03)
    assert mesh.volume == pytest.approx(peer.volume, rel=0.015)
    assert (mesh.pieces, mesh.cavities) == (1, 0)
    assert abs(tunnels(mesh) - peer.tunnels) <= 3


def test_the_accessible_area_is_freesasas(protein):
    freesasa = pytest.importorskip("freesasa", reason="FreeSASA is not installed")
    atoms, centers, radii = protein
    peer = freesasa.calcCoord(centers.ravel(), radii).totalArea()
    assert surface_of(atoms, surface="accessible").area == pytest.approx(peer, rel=0.015)
