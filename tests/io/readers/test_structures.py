import gzip

import numpy as np
import pytest

import metaballs as mb


def atom(name, x, location=" ", share=1.0, residue="SER", number=1, element=""):
    start = f"ATOM      1 {name:4}{location}{residue:>3} A{number:4}    "
    return f"{start}{x:8.3f}   0.000   0.000{share:6.2f} 12.50          {element:>2}\n"


@pytest.fixture
def read(read):
    def molecule(text, name="a.pdb", **options):
        return read(name, text if isinstance(text, bytes) else text.encode("latin-1"), **options)

    return molecule


def test_an_atom_has_its_most_occupied_location(read):
    rows = [atom(" N", 0), atom(" OG", 1, "A", 0.3), atom(" OG", 2, "B", 0.7)]
    rows += [atom(" CB", 3, "A", 0.6, "CYS", 2), atom(" OG", 4, "B", 0.4, "SER", 2)]
    rows += [atom(" C", x, residue="UNL", number=3) for x in (5, 6)]
    assert read("".join(rows)).positions[:, 0].tolist() == [0, 2, 3, 5, 6]


def test_an_element_left_out_comes_from_the_name(read):
    names = [(" CA", "GLY"), ("CA", "GLY"), ("CA", "CA"), ("1HG2", "VAL"), ("FE", "HEM")]
    text = "REMARK Ångström\n" + "".join(atom(name, 0, residue=residue) for name, residue in names)
    assert read(text).attributes["element"].tolist() == ["C", "C", "Ca", "H", "Fe"]


def test_a_symbol_of_two_letters_starts_in_column_13(read):
    names = [("CO", "B12"), (" CO", "LIG"), ("HG", "MMC"), (" HG", "SER"), ("HG21", "UNL")]
    text = "".join(atom(name, 0, residue=residue) for name, residue in names)
    assert read(text).attributes["element"].tolist() == ["Co", "C", "Hg", "H", "H"]
    # Where every name starts there, the column says nothing.
    text = "".join(atom(name, 0, residue="HEM") for name in ("C1A", "NA", "FE"))
    assert read(text).attributes["element"].tolist() == ["C", "N", "Fe"]


@pytest.mark.parametrize("layout", ["MODEL 1\n{}ENDMDL\n", "{}END\n"])
def test_models_are_frames(read, layout):
    packed = gzip.compress("".join(layout.format(atom(" N", x)) for x in (7, 8)).encode())
    assert [read(packed, "a.pdb.gz", frame=n).positions.tolist() for n in (0, 1)] == [
        [[7, 0, 0]],
        [[8, 0, 0]],
    ]


def test_pqr_may_have_a_chain_and_columns_that_touch(read):
    particles = read(
        "REMARK 1\nATOM 1 CA GLY 7 1 2 3 -0.5 1.9\n"
        "HETATM10000 HD21 ASN B1001    -100.000-200.000-300.000  0.2500 0.0000\n"
        "ATOM 3 SOD SOD C 9A 4.0 5.0 6.0 1.0 1.4\n",
        "a.pqr",
    )
    assert particles.positions.tolist() == [[1, 2, 3], [-100, -200, -300], [4, 5, 6]]
    assert particles.radii.tolist() == [1.9, 0, 1.4]
    found = [particles.attributes[name].tolist() for name in ("element", "chain", "charge")]
    assert found == [["C", "H", "Na"], ["", "B", "C"], [-0.5, 0.25, 1]]
    assert particles.attributes["residue_number"].tolist() == [7, 1001, 9]


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (atom(" N", 0) + atom(" C", 1)[:50], "a.pdb", "cut off"),
        (atom(" N", 0).replace("0.000", "*****"), "a.pdb", "not in PDB's columns"),
        (f"MODEL 1\n{atom(' N', 0)}ENDMDL\nMODEL 2\n{atom(' N', 0)}", "a.pdb", "last model"),
        ("1 2 3\n", "a.pdb", "no ATOM"),
        (atom(" N", 0), "a.cif", "not mmCIF"),
        ("data_a\n_cell_length_a 5\n", "a.cif", "no whole table of atoms"),
        ("ATOM 1 CA GLY A 7 1.0 2.0 3.0 -0.5\n", "a.pqr", "lacks a charge or a radius"),
    ],
)
def test_a_bad_file_names_the_cause(read, text, name, message):
    with pytest.raises(ValueError, match=message):
        read(text, name)


def test_pdb_and_mmcif_of_one_entry_agree(data):
    pdb, cif = (mb.read(data / "molecules" / f"1A8O.{ending}") for ending in ("pdb", "cif"))
    assert len(pdb) == 644
    assert np.array_equal(pdb.positions, cif.positions)
    for name in ("element", "chain", "residue", "b_factor"):
        assert np.array_equal(pdb.attributes[name], cif.attributes[name])


@pytest.mark.parametrize(
    ("name", "frame", "count"),
    [("1LCD.pdb", 0, 1137), ("1LCD.pdb", 2, 1122), ("disordered.pdb", 0, 47), ("fas2.pqr", 0, 906)],
)
def test_real_files_give_one_model_and_one_location(data, name, frame, count):
    assert len(mb.read(data / "molecules" / name, frame)) == count


@pytest.mark.parametrize("name", ["1A8O.pdb", "1A8O.cif", "1crn.cif"])
def test_a_real_entry_cut_off_among_its_atoms_says_so(data, read, name):
    whole = (data / "molecules" / name).read_bytes()
    start = whole.index(b"\nATOM", whole.index(b"\nATOM") + 5000)
    for length in range(start, start + 100):
        with pytest.raises(ValueError, match="cut off"):
            read(whole[:length], name)
