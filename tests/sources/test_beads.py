from functools import partial

import numpy as np
import pytest
from trajectory_files import BOX, assert_same_shape, gro

import metaballs as mb
from metaballs.sources.molecule import is_molecule

gaussian = partial(mb.molecule, surface="gaussian")
each_surface = pytest.mark.parametrize("surface", ["excluded", "gaussian"])


def read(tmp_path, atoms):
    (tmp_path / "a.gro").write_text(gro(atoms, np.outer(np.arange(len(atoms)), (0.5, 0, 0))))
    return mb.read(tmp_path / "a.gro")


def volume(atoms, surface):
    return mb.mesh(mb.molecule(atoms, surface=surface)).filled().volume


def test_martinis_beads_have_sizes_and_no_elements_and_its_water_is_left_out(tmp_path):
    beads = read(tmp_path, [(1, "PHE", "BB"), (1, "PHE", "SC1"), (1, "PHE", "SC2"), (2, "W", "W")])
    assert is_molecule(beads)
    assert "element" not in beads.attributes
    assert beads.attributes["bead"].tolist() == ["regular", "small", "tiny", "regular"]
    assert gaussian(beads).radii.tolist() == [2.5, 2.2, 1.8]
    assert len(gaussian(beads, water=True)) == 4


def test_a_go_models_virtual_sites_take_no_room(tmp_path):
    assert read(tmp_path, [(1, "LEU", "BB"), (1, "LEU", "CA")]).radii.tolist() == [2.5, 0]


def test_a_membrane_and_plain_water_are_beads_too(tmp_path, capsys):
    lipid = read(tmp_path, [(1, "DPPC", name) for name in ("NC3", "PO4", "GL1", "GL2", "C1A")])
    assert lipid.radii.tolist() == [2.5] * 5
    assert read(tmp_path, [(n, "W", "W") for n in range(30)]).radii.tolist() == [2.5] * 30
    assert "not for tungsten" in capsys.readouterr().err


@pytest.mark.parametrize("names", [("BB", "SC1"), ("CA",)])
def test_a_chain_of_beads_is_made_whole(tmp_path, names):
    atoms = [(n, "LEU", name) for n in range(25) for name in names]
    whole = np.array([(3.6 * n, n % 2, 3.0 * (name == "SC1")) for n, _, name in atoms]) - 9
    (tmp_path / "a.gro").write_text(gro(atoms, whole @ np.linalg.inv(BOX) % 1 @ BOX))
    assert_same_shape(mb.read(tmp_path / "a.gro").positions, whole)


def test_atoms_with_names_like_beads_stay_elements(tmp_path):
    atoms = read(tmp_path, [(1, "LIG", "BB"), (1, "LIG", "SC1"), (2, "W", "W"), (3, "SIN", "SI")])
    assert gaussian(atoms).attributes["element"].tolist() == ["B", "S", "W", "Si"]


def test_only_alpha_carbons_that_are_alone_stand_for_residues(tmp_path):
    whole, ions = (
        [(1, "GLY", name) for name in ("N", "CA", "C")],
        [(4, "CA", "CA"), (5, "CA", "CA")],
    )
    radii = gaussian(read(tmp_path, [*whole, (2, "GLY", "CA"), (3, "TRP", "CA"), *ions])).radii
    assert radii[[1, 5, 6]].tolist() == [1.7, 2.31, 2.31]
    assert 2 < radii[3] < radii[4] < 4


@each_surface
def test_a_real_martini_model_has_the_volume_of_its_atoms(data, surface):
    beads, atoms = (mb.read(data / "molecules" / f"lysozyme_{n}.pdb") for n in ("martini", "aa"))
    assert volume(beads, surface) == pytest.approx(volume(atoms, surface), rel=0.15)


@pytest.mark.parametrize(
    "name", ["lysozyme_aa.pdb", "1A8O.pdb", "1crn.cif", "1hvr.pdb", "2buk.pdb"]
)
@each_surface
def test_real_alpha_carbons_have_the_volume_of_their_atoms(data, name, surface):
    atoms = mb.read(data / "molecules" / name)
    trace = atoms[atoms.attributes["atom"] == "CA"]
    assert volume(trace, surface) == pytest.approx(volume(atoms, surface), rel=0.15)
