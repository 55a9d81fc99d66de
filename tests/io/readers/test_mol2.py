import MDAnalysis
import numpy as np
import pytest

import metaballs as mb

ATOMS = [
    "1 CA 1.5 2 3 C.3 1 ALA1 -0.25 BACKBONE",
    "2 X1 4 5 6.25 Cl 2 LIG2 0.5",
    "3 O 7 8 9 O.t3p 3 HOH301 0",
]


def mol2(atoms, count=None, name="A ligand", charges="USER_CHARGES"):
    header = f"# A note\n@<TRIPOS>MOLECULE\n{name}\n{count or len(atoms)} 0\nSMALL\n{charges}\n\n"
    return header + "@<TRIPOS>ATOM\n" + "".join(f"{a}\n" for a in atoms) + "@<TRIPOS>BOND\n"


def test_atoms_are_as_mdanalysis_reads_them(read, tmp_path):
    ours, theirs = read("a.mol2", mol2(ATOMS)), MDAnalysis.Universe(tmp_path / "a.mol2").atoms
    assert np.array_equal(ours.positions, theirs.positions)
    assert ours.attributes["element"].tolist() == theirs.elements.tolist() == ["C", "Cl", "O"]
    assert ours.attributes["charge"].tolist() == theirs.charges.tolist()
    assert mb.molecule(ours, surface="gaussian").attributes["residue"].tolist() == ["ALA", "LIG"]


def test_each_molecule_of_a_library_is_a_frame(read):
    gaff = ["1 C1 0 0 0 ca", "2 N1 1 0 0 na"]
    text = mol2(ATOMS, charges="NO_CHARGES") + mol2(gaff, name="")
    assert len(read("a.mol2", text)) == 3
    assert read("a.mol2", text, frame=1).attributes["element"].tolist() == ["C", "N"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (mol2(ATOMS, 9), "promises 9 atoms, and it holds 3"),
        (mol2(ATOMS, 2), "more than the 2 atoms"),
        (mol2([*ATOMS, "4 C 1 2"]), "cut off or damaged: '4 C 1 2'"),
        (mol2(["1 C 1 oops 3 C.3"]), "'oops' for y"),
        (mol2(ATOMS)[:30], "no count of atoms"),
        ("1 2 3\n", "not MOL2"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_names_the_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read("a.mol2", text)
