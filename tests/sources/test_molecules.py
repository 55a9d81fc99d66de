from functools import partial

import numpy as np
import pytest
import trimesh
from skimage.measure import marching_cubes

import metaballs as mb
from metaballs.sources.molecule import is_molecule

gaussian = partial(mb.molecule, surface="gaussian")
BONDI = dict(H=1.2, C=1.7, N=1.55, O=1.52, S=1.8, Se=1.9)
ATOMS = mb.Particles(
    np.array([[0, 0, 0], [1.4, 0, 0], [2, 1, 0], [9, 0, 0]], float),
    attributes=dict(
        element=np.array(["C", "O", "H", "O"]),
        chain=np.array(["A", "A", "B", "B"]),
        residue=np.array(["ASP", "ASP", "LYS", "HOH"]),
        b_factor=np.array([10.0, 20, 30, 99]),
    ),
)


def test_atoms_have_their_radii_and_colours_and_waters_are_left_out():
    field = gaussian(ATOMS)
    assert (field.falloff, field.radii.tolist()) == (mb.Gaussian(), [1.7, 1.52, 1.2])
    assert (field.colors[1] * 255).round().tolist() == [255, 13, 13]
    assert len(gaussian(ATOMS, water=True)) == 4
    assert gaussian(ATOMS, hydrogens=False).attributes["element"].tolist() == ["C", "O"]


def test_a_files_own_radii_win_and_need_no_elements():
    for attributes in (ATOMS.attributes, {}):
        given = mb.Particles(ATOMS.positions, np.arange(4.0), attributes=attributes)
        assert gaussian(given, water=True).radii.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("color_by", ["chain", "residue"])
def test_atoms_of_one_group_share_a_colour(color_by):
    first, second, third = gaussian(ATOMS, color_by).colors.tolist()
    assert first == second != third


def test_b_factors_run_from_blue_to_red():
    red, _, blue = gaussian(ATOMS, "b_factor").colors.T
    assert (np.diff(red - blue) > 0.3).all()


def test_the_default_cell_is_a_third_of_an_atom():
    atoms = mb.Particles(np.indices((40, 1, 1)).reshape(3, -1).T * 1.5, np.full(40, 1.5))
    assert mb.mesh(gaussian(atoms)).cell == pytest.approx(0.5)


def test_only_elements_make_a_molecule():
    sprites = mb.Particles(np.zeros((2, 3)), attributes={"element": np.array(["fire", "ice"])})
    assert [is_molecule(particles) for particles in (ATOMS, sprites)] == [True, False]
    with pytest.raises(ValueError, match="neither elements nor radii"):
        gaussian(sprites)
    with pytest.raises(ValueError, match="choose from element, chain"):
        gaussian(ATOMS, "colour")
    with pytest.raises(ValueError, match="water=True"):
        gaussian(ATOMS[3])


def test_a_protein_has_the_volume_of_a_dense_sum(data):
    atoms, cell = mb.read(data / "molecules" / "1A8O.pdb"), 0.4
    dry = atoms[atoms.attributes["residue"] != "HOH"]
    low, high = dry.positions.min(0) - 4, dry.positions.max(0) + 4
    radii = np.array([BONDI[element] for element in dry.attributes["element"]])[:, None]
    x, y, z = (
        np.exp(-1.5 * ((np.arange(a, b, cell) - centers[:, None]) / radii) ** 2)
        for a, b, centers in zip(low, high, dry.positions.T, strict=True)
    )
    values = np.exp(1.5) * np.einsum("ax,ay,az->xyz", x, y, z, optimize=("greedy", 1e8))
    vertices, faces, *_ = marching_cubes(values, 1, spacing=[cell] * 3)
    mesh = mb.mesh(gaussian(atoms), cell)
    solid, peer = trimesh.Trimesh(mesh.vertices, mesh.faces), trimesh.Trimesh(vertices, faces)
    assert solid.is_watertight
    assert solid.volume == pytest.approx(abs(peer.volume), rel=1e-3)


@pytest.mark.parametrize(
    ("surface", "height", "least"),
    [("gaussian", 1.4, 0.85), ("excluded", 1.4, 0.999), ("accessible", 0, 0.999)],
)
def test_charge_is_shown_as_the_coulomb_potential_off_the_surface(data, surface, height, least):
    atoms = mb.read(data / "molecules" / "fas2.pqr")
    mesh = mb.mesh(mb.molecule(atoms, "charge", surface=surface), 0.55)
    blueness = mesh.colors[:, 2] - mesh.colors[:, 0]
    for residue, sign in dict(ARG=1, LYS=1, GLU=-1, ASP=-1).items():
        assert sign * blueness[mesh.attributes["residue"] == residue].mean() > 0.05

    probes = (mesh.vertices + height * mesh.normals)[::5]
    squares = ((probes[:, None] - atoms.positions) ** 2).sum(axis=2)
    potential = (332.06 * atoms.attributes["charge"] / (4 * squares)).sum(axis=1)
    assert np.corrcoef(blueness[::5], potential.clip(-10, 10))[0, 1] > least


def test_a_map_is_white_at_zero_and_counts_hidden_hydrogens():
    attributes = {"element": np.array(["N", "H", "C"]), "charge": np.array([-1.0, 2, 0])}
    atoms = mb.Particles(np.array([(0.0, 0, 0), (0.3, 0, 0), (500, 0, 0)]), attributes=attributes)
    for ends in (None, (-2, 8)):
        near, far = gaussian(atoms, "charge", hydrogens=False, color_range=ends).colors
        assert near[2] > near[0] + 0.3
        assert far.tolist() == [1, 1, 1]
