"""Other libraries' atoms, in place of a file's."""

import ase.build
import MDAnalysis
import numpy as np
import pandas as pd
import pytest
from trajectory_files import SOLUTE, assert_same_shape, simulated, write_run

import metaballs as mb

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:MDAnalysis")


def test_an_atom_group_is_its_file_at_the_current_frame(tmp_path):
    topology = write_run(path := tmp_path / "a.trr")
    universe = MDAnalysis.Universe(topology, path)
    before = universe.trajectory[2].positions.copy()
    for atoms in (universe, universe.select_atoms("not resname SOL"), universe.residues[:17]):
        field = mb.molecule(atoms, surface="gaussian")
        assert_same_shape(field.centers, simulated().whole[2, :SOLUTE])
        assert np.array_equal(field.radii, mb.molecule(mb.read(topology), surface="gaussian").radii)
    assert np.array_equal(universe.atoms.positions, before)
    water = universe.select_atoms("name OW")
    for field in (mb.fluid(water, 1.5), mb.cloud(water, 1)):
        assert np.array_equal(field.centers, water.positions)
        assert np.array_equal(field.attributes["velocity"], water.velocities)


def test_ases_atoms_keep_their_elements_and_arrays():
    atoms = ase.build.bulk("NaCl", "rocksalt", 5.64, cubic=True)
    atoms.pbc = False
    atoms.set_velocities(-atoms.positions)
    atoms.set_initial_charges([1, -1] * 4)
    for field in (mb.molecule(atoms, surface="gaussian"), mb.fluid(atoms, 1.4), mb.cloud(atoms, 1)):
        assert np.array_equal(field.centers, atoms.positions)
        assert field.attributes["element"].tolist() == ["Na", "Cl"] * 4
        assert field.attributes["charge"].tolist() == [1, -1] * 4
        assert np.allclose(field.attributes["velocity"], -atoms.positions)
    assert mb.molecule(ase.build.molecule("CO"), surface="gaussian").radii.tolist() == [1.52, 1.7]


def test_a_molecule_takes_a_dataframe_but_not_bare_positions():
    table = pd.DataFrame({"element": ["C", "O"], "x": [0, 1.2], "y": 0, "z": 0})
    assert mb.molecule(table, surface="gaussian").radii.tolist() == [1.7, 1.52]
    with pytest.raises(TypeError, match="AtomGroup"):
        mb.molecule(np.eye(3))
