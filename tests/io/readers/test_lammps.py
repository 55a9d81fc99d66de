import gzip
import io

import ase.io
import numpy as np
import pytest

import metaballs as mb

VECTORS, ORIGIN = np.array([[10.0, 0, 0], [-2, 12, 0], [3, -1.5, 9]]), np.array([-1.0, 2, 5])
TILTED = "xy xz yz pp pp fs\n-3 12 -2\n0.5 14 3\n5 14 -1.5"
GENERAL = "abc origin pp pp fs\n10 0 0 -1\n-2 12 0 2\n3 -1.5 9 5"


def dump(names, rows, box="pp pp pp\n0 10\n0 10\n0 10"):
    header = f"ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n{len(rows)}\nITEM: BOX BOUNDS {box}\n"
    return f"{header}ITEM: ATOMS {names}\n" + "".join(f"{row}\n" for row in rows)


@pytest.mark.parametrize("box", [TILTED, GENERAL])
@pytest.mark.parametrize("kind", ["", "s", "u", "su"])
def test_any_coordinates_in_any_order_of_rows_and_columns(read, kind, box):
    rng = np.random.default_rng(len(kind))
    shares = rng.uniform(-1, 2, (20, 3)) if "u" in kind else rng.random((20, 3))
    positions, types = ORIGIN + shares @ VECTORS, rng.integers(1, 4, 20)
    written = shares if "s" in kind else positions
    columns = {axis + kind: written[:, n] for n, axis in enumerate("xyz")}
    columns |= {"id": 3 * np.arange(20) + 1, "type": types}
    names = rng.permutation(list(columns))
    rows = [" ".join(str(columns[name][row]) for name in names) for row in rng.permutation(20)]
    found = read("a.dump", dump(" ".join(names), rows, box))
    assert np.allclose(found.positions, positions)
    assert found.attributes.keys() == {"id", "type"}
    assert found.attributes["type"].tolist() == types.tolist()
    assert np.allclose([*found.box.vectors, found.box.origin], [*VECTORS, ORIGIN])
    assert found.box.periodic == (True, True, False)


def test_a_tilted_box_is_as_ase_reads_it(read):
    text = dump("id type x y z", ["2 1 1 2 3", "1 1 4 5 6"], TILTED)
    ours, theirs = read("a.dump", text), ase.io.read(io.StringIO(text), format="lammps-dump-text")
    assert np.allclose(ours.positions, theirs.positions)
    assert np.allclose(ours.box, theirs.cell[:])


def test_columns_keep_their_meanings(read):
    names = "element x y z vx vy vz fx fy fz q diameter c_pe[1]"
    found = read("a.dump", dump(names, ["Na 0 0 0 1 2 3 4 5 6 1 3 -2.5"]))
    assert found.radii.tolist() == [1.5]
    assert {name: values.tolist() for name, values in found.attributes.items()} == {
        "element": ["Na"],
        "velocity": [[1, 2, 3]],
        "force": [[4, 5, 6]],
        "charge": [1],
        "c_pe[1]": [-2.5],
    }


@pytest.mark.parametrize("packing", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_frames_may_differ_in_size_and_the_last_may_be_cut_off(
    tmp_path, monkeypatch, packing, encoding
):
    monkeypatch.setattr("metaballs.io.readers.streams._CHUNK", 17)
    frames = [dump("x y z", [f"{n} 0 1"] * n) for n in (2, 0, 1, 3)]
    text = "ITEM: UNITS\nmetal\n" + "".join(f"ITEM: TIME\n0.5\n{frame}" for frame in frames)
    contents = text[:-6].replace("\n", "\r\n").encode(encoding)
    (tmp_path / "a.lammpstrj").write_bytes(packing(contents))
    found = mb.read_frames(tmp_path / "a.lammpstrj")
    assert [found[n].positions[:, 0].tolist() for n in range(3)] == [[2, 2], [], [1]]
    with pytest.raises(ValueError, match="promises 3 atoms, and it holds 2"):
        found[3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (dump("id type", ["1 1"]), "no x, xs, xu or xsu"),
        (
            dump("x y z", ["1 1 1"]) + dump("x y z", ["1 1 1", "1 oops 1"]),
            "line 21 has 'oops' for y",
        ),
        (dump("x y z", ["1 1 1", "1 1"]), "line 11 is cut off"),
        (dump("x y z", ["1 1 1 1"]), "line 10 has 4 columns"),
        (dump("x y z", ["1 1 1"]) + "2 2 2\n", "more than the 1 atoms"),
        (dump("x y z", ["1 1 1"], "pp pp pp\n0 1\n0 1"), "box is damaged"),
        (dump("x y z", ["1 1 1"])[:40], "cut off"),
        ("ITEM: TIMESTEP\n0\nITEM: NUMBER OF ENTRIES\n0\n", "style local"),
        ("\xf6\0\0\0DUMPCUSTOM", "binary dump"),
        ("1 2 3\n", "not a LAMMPS dump"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_dump_names_the_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read("a.dump", text, frame=-1)


def test_a_real_dump_with_no_ids_is_a_lattice(data):
    frames = mb.read_frames(data / "trajectories" / "nacl.lammpstrj")
    first = frames[0]
    assert [len(frame) for frame in frames] == [512] * 6
    assert (first.box.periodic, first.box.volume) == ((True,) * 3, pytest.approx(22.560801**3))
    sites = first.positions / 2.8201  # Half of rock salt's lattice constant.
    assert np.allclose(sites, sites.round(), atol=1e-4)
    assert len(np.unique(sites.round() + 0, axis=0)) == 512


@pytest.mark.parametrize(
    ("more", "periodic"),
    [
        ("", (True,) * 3),
        *(
            (f"pbc={flags} t=1", (True, False, True))
            for flags in ('"T F T"', "[True, False, True]")
        ),
    ],
)
def test_extended_xyz_has_its_box(read, more, periodic):
    text = f'1\nLattice="10 0 0 -2 12 0 3 -1.5 9" {more}\nC 0 0 0\n'
    box = read("a.xyz", text).box
    assert (box.vectors.tolist(), box.periodic) == (VECTORS.tolist(), periodic)
    assert read("a.xyz", '1\nLattice="fcc"\nC 0 0 0\n').box is None


def test_a_large_frame_reads_as_a_small_one(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    rows = [f"{n} 2 {x:g} {y:g} {z:g} 0 \n" for n, (x, y, z) in enumerate(rng.random((500, 3)))]
    head = "ITEM: TIME\n0\nITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n500\n"
    head += "ITEM: ATOMS id type x y z q\n"
    (path := tmp_path / "run.dump").write_text(2 * (head + "".join(rows[::-1])))
    small = mb.read(path)
    monkeypatch.setattr("metaballs.io.readers.lammps._LARGE", 0)
    with monkeypatch.context() as fast:
        fast.delattr("metaballs.io.readers.lammps.columns_of_words")
        large = mb.read(path)
    np.testing.assert_allclose(large.positions, small.positions, 1e-15)
    for name, values in small.attributes.items():
        np.testing.assert_array_equal(large.attributes[name], values, strict=True)
    path.write_text(head + "".join(rows[:-1]) + "7 2 0 oops 0 0\n")
    with pytest.raises(ValueError, match="line 507 has 'oops'"):
        mb.read(path)
