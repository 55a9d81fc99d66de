import gemmi
import numpy as np
import pytest
from MDAnalysis.lib.mdamath import triclinic_vectors

import metaballs as mb

ENTRY = """CRYST1   30.000   40.000   50.000  80.00  95.00 110.00 P 1           1
REMARK 350 BIOMOLECULE: 1
REMARK 350 APPLY THE FOLLOWING TO CHAINS: A
REMARK 350   BIOMT1   1  1.000000  0.000000  0.000000        0.00000
REMARK 350   BIOMT2   1  0.000000  1.000000  0.000000        0.00000
REMARK 350   BIOMT3   1  0.000000  0.000000  1.000000        0.00000
REMARK 350   BIOMT1   2  0.000000 -1.000000  0.000000       10.00000
REMARK 350   BIOMT2   2  1.000000  0.000000  0.000000        0.00000
REMARK 350   BIOMT3   2  0.000000  0.000000  1.000000        0.00000
ATOM      1  N   GLY A   1       1.000   2.000   3.000  1.00  9.00           N
ATOM      2  CA  GLY A   1       2.000   2.000   3.000  1.00  9.00           C
ATOM      3  N   GLY B   1       7.000   7.000   7.000  1.00  9.00           N
END
"""


def as_mmcif(text):
    structure = gemmi.read_pdb_string(text)
    structure.setup_entities()
    return structure.make_mmcif_document().as_string()


@pytest.mark.parametrize(
    ("name", "text"), [("a.pdb", ENTRY), ("a.cif", as_mmcif(ENTRY))], ids=[0, 1]
)
def test_an_assembly_is_built_only_when_asked_for(read, capsys, name, text):
    alone = read(name, text)
    assert "lists 3 atoms, and its assembly 1 has 4" in capsys.readouterr().err
    assert np.allclose(alone.box, triclinic_vectors([30, 40, 50, 80, 95, 110]))
    whole = read(name, text, assembly="1")
    assert whole.positions.tolist() == [[1, 2, 3], [2, 2, 3], [8, 1, 3], [8, 2, 3]]
    assert (whole.attributes["chain"].tolist(), whole.box) == (["A1", "A1", "A2", "A2"], None)
    assert not capsys.readouterr().err
    with pytest.raises(ValueError, match="no assembly 2, only 1"):
        read(name, text, assembly=2)


def test_only_an_entry_has_assemblies(read):
    with pytest.raises(ValueError, match="no assembly 1, or any other"):
        read("a.pdb", ENTRY[ENTRY.index("ATOM") :], assembly="1")
    with pytest.raises(ValueError, match="is for PDB and mmCIF"):
        read("a.xyz", "1\n\nC 0 0 0\n", assembly="1")


def test_a_real_virus_is_its_60_copies(data):
    path = data / "molecules" / "2buk.pdb"
    rows = [line.split()[4:] for line in path.read_text().splitlines() if line[13:18] == "BIOMT"]
    unit, virus = mb.read(path).positions, mb.read(path, assembly="1").positions
    copies = [unit @ move[:, :3].T + move[:, 3] for move in np.array(rows, float).reshape(60, 3, 4)]
    assert np.allclose(virus, np.vstack(copies))
    assert 2 * np.linalg.norm(virus - virus.mean(0), axis=1).max() == pytest.approx(195, abs=5)


def test_pdb_and_mmcif_of_one_entry_give_one_assembly(data):
    pdb, cif = (mb.read(data / "molecules" / f"1A8O.{end}", assembly=1) for end in ("pdb", "cif"))
    assert len(pdb) == 2 * 644
    assert np.allclose(np.sort(pdb.positions, axis=0), np.sort(cif.positions, axis=0))
