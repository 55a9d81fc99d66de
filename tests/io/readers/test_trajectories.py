"""GRO, XTC, TRR and DCD."""

import gzip
import os
import pickle
import shutil
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import MDAnalysis
import numpy as np
import pytest
from MDAnalysis.lib.formats.libmdaxdr import TRRFile
from trajectory_files import BOX, FRAMES, SOLUTE, assert_same_shape, gro, simulated, write_run

import metaballs as mb
from metaballs.compute.isolation import Isolated, IsolatedError

ENDINGS = ["gro", "xtc", "trr", "dcd"]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:MDAnalysis")


def assert_images(found, wanted, box):
    edges = (found - wanted) @ np.linalg.inv(box)
    assert abs(edges - edges.round()).max() < 1e-3


@pytest.mark.parametrize("ending", ENDINGS)
def test_frames_are_in_angstroms_and_nothing_is_written_beside_them(tmp_path, ending):
    topology = write_run(path := tmp_path / f"a.{ending}")
    before = sorted(tmp_path.iterdir())
    frames = pickle.loads(pickle.dumps(mb.read_frames(path, topology=topology, whole=False)))
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(frames.__getitem__, range(len(frames))))
    assert np.allclose([frame.positions for frame in found], simulated().wrapped, atol=0.006)
    last = found[-1]
    assert np.allclose(last.box, BOX, atol=1e-3)
    assert (last.box.periodic, last[:3].box) == (None, last.box)
    assert last.attributes["element"][SOLUTE - 2 : SOLUTE + 2].tolist() == ["C", "Cl", "O", "H"]
    assert ("velocity" in last.attributes) == (ending == "trr")
    assert np.allclose(last.attributes.get("velocity", -last.positions), -last.positions)
    assert sorted(tmp_path.iterdir()) == before


@pytest.mark.parametrize("seed", range(8))
def test_a_complex_and_its_waters_are_made_whole_and_stay_in_one_place(tmp_path, seed):
    run, topology = simulated(seed), write_run(tmp_path / "a.trr", seed=seed)
    moves = []
    for frame, whole in zip(
        mb.read_frames(tmp_path / "a.trr", topology=topology), run.whole, strict=True
    ):
        assert_images(frame.positions, whole, BOX)
        assert_same_shape(frame.positions[:SOLUTE], whole[:SOLUTE])
        assert np.ptp(frame.positions[SOLUTE:].reshape(-1, 3, 3), axis=1).max() < 1.4
        moves.append(frame.positions[0] - whole[0])
    assert np.ptp(moves, axis=0).max() < 0.01


def test_a_pdb_is_made_whole_only_if_a_chain_is_split(tmp_path):
    universe = MDAnalysis.Universe(write_run(tmp_path / "a.dcd"))
    universe.atoms.write(path := tmp_path / "a.pdb")
    assert_same_shape(mb.read(path).positions[:SOLUTE], simulated().whole[0, :SOLUTE])
    assert np.allclose(mb.read(path, whole=False).positions, universe.atoms.positions, atol=1e-3)
    universe.atoms.positions = simulated().whole[0]
    universe.atoms[24:48].translate(BOX[0])
    universe.atoms.write(path)
    assert np.allclose(mb.read(path).positions, universe.atoms.positions, atol=1e-3)


def test_a_run_that_is_whole_already_is_left_as_it_is(tmp_path):
    whole = simulated().whole.copy()
    whole[:, :SOLUTE] += BOX.sum(axis=0) / 2 - whole[:, :SOLUTE].mean(axis=1, keepdims=True)
    topology = write_run(tmp_path / "a.trr", whole)
    found = [frame.positions for frame in mb.read_frames(tmp_path / "a.trr", topology=topology)]
    assert np.allclose(found, whole, atol=1e-4)


def test_a_ligand_on_the_far_side_of_the_box_rejoins_a_whole_protein(read):
    run = simulated()
    apart = run.whole[0].copy()
    apart[SOLUTE - 3 : SOLUTE] += BOX[2]
    assert_same_shape(
        read("a.gro", gro(run.atoms, apart)).positions[:SOLUTE], run.whole[0, :SOLUTE]
    )


@pytest.mark.parametrize("spacing", [1.5, 2.8])
def test_a_sheet_that_meets_its_own_image_is_left_as_it_is(read, spacing):
    sheet = np.indices((12, 12, 1)).reshape(3, -1).T * spacing
    text = gro([(1, "GRA", "C")] * len(sheet), sheet, np.eye(3) * 12 * spacing)
    assert np.allclose(read("a.gro", text).positions, sheet, atol=1e-4)


@pytest.mark.parametrize("side", [0, 1])
def test_a_box_that_only_fills_the_format_splits_nothing(read, side):
    run = simulated()
    found = read("a.gro", gro(run.atoms, run.whole[0], side * np.eye(3)))
    assert np.allclose(found.positions, run.whole[0], atol=0.006)


def test_a_topologys_own_bonds_hold_a_chain_with_no_names_together(tmp_path):
    run = simulated()
    write_run(tmp_path / "a.dcd")
    atoms = "".join(f"{n + 1} 0 1 0 0 0\n" for n in range(len(run.atoms)))
    bonds = "".join(f"{n} 1 {n} {n + 1}\n" for n in range(1, 24))
    (tmp_path / "a.data").write_text(
        f"LAMMPS\n\n{len(run.atoms)} atoms\n23 bonds\n1 atom types\n1 bond types\n\n"
        f"0 1 xlo xhi\n0 1 ylo yhi\n0 1 zlo zhi\n\nAtoms\n\n{atoms}\nBonds\n\n{bonds}"
    )
    found = mb.read(tmp_path / "a.dcd", 2, topology=tmp_path / "a.data")
    assert_same_shape(found.positions[:24], run.whole[2, :24])
    assert "element" not in found.attributes


@pytest.mark.parametrize("kind", ["pdb", "psf"])
def test_other_topologies_give_the_same_molecule(tmp_path, kind):
    usual, atoms = write_run(path := tmp_path / "a.dcd"), simulated().atoms
    if kind == "pdb":
        MDAnalysis.Universe(usual).atoms.write(tmp_path / "a.pdb")
    else:
        rows = "".join(
            f"{n + 1:8} PROA {number:<4} {residue:4} {name:4} X      0.100000       12.0000   0\n"
            for n, (number, residue, name) in enumerate(atoms)
        )
        (tmp_path / "a.psf").write_text(f"PSF\n\n 1 !NTITLE\n A run\n\n{len(atoms)} !NATOM\n{rows}")
    ours, theirs = (
        mb.molecule(mb.read(path, 3, topology=t), surface="gaussian")
        for t in (tmp_path / f"a.{kind}", usual)
    )
    assert len(ours) == SOLUTE
    assert np.array_equal(ours.centers, theirs.centers)
    assert np.array_equal(ours.radii, theirs.radii)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_run_that_was_cut_off_loses_only_its_last_frame(tmp_path, ending):
    topology = write_run(path := tmp_path / f"a.{ending}")
    whole = path.read_bytes()
    for lost in (100, len(whole) // FRAMES // 2, len(whole) // FRAMES - 90):
        path.write_bytes(whole[:-lost])
        frames = mb.read_frames(path, topology=topology, whole=False)
        assert np.allclose(frames[FRAMES - 2].positions, simulated().wrapped[-2], atol=0.006)
        with pytest.raises(ValueError, match=f"a.{ending}': .*cut off"):
            frames[FRAMES - 1]
    for kept in (3, 30, 70, 200):
        path.write_bytes(whole[:kept])
        with pytest.raises(ValueError, match=f"a.{ending}': .*(cut off|count of atoms)"):
            mb.read(path, topology=topology)


@pytest.mark.parametrize("ending", ["xtc", "trr"])
def test_a_frame_that_stops_within_its_header_is_counted(tmp_path, ending):
    topology = write_run(path := tmp_path / f"a.{ending}")
    path.write_bytes(path.read_bytes() + path.read_bytes()[:20])
    assert len(mb.read(path, FRAMES - 1, topology=topology)) == len(simulated().atoms)
    with pytest.raises(ValueError, match="last frame is cut off"):
        mb.read(path, -1, topology=topology)


@pytest.mark.parametrize(
    ("name", "topology", "message"),
    [
        ("a.xtc", None, "--topology"),
        ("a.xtc", "short.gro", "has 141 atoms, and its topology .*short.gro' has 5;"),
        ("a.xtc", "a.xtc", "topology .* must end in one of .gro"),
        ("a.xtc", "bad.psf", "topology .*bad.psf' is cut off, or is not PSF"),
        ("run.gro", "run.gro", "is for XTC, TRR and DCD"),
        ("wrong.dcd", "run.gro", "mislabelled.*xtc"),
        ("bad.xtc", "run.gro", "is not XTC"),
        ("bad.trr", "run.gro", "is not TRR"),
        ("bad.dcd", "run.gro", "is not DCD"),
        ("bad.gro", None, "line 2 should be a count of atoms"),
        ("stars.gro", None, "not in GRO's columns"),
    ],
)
def test_a_bad_file_or_topology_names_the_cause(tmp_path, name, topology, message):
    run, text = simulated(), write_run(tmp_path / "a.xtc").read_text()
    (tmp_path / "short.gro").write_text(gro(run.atoms[:5], run.whole[0, :5]))
    (tmp_path / "stars.gro").write_text(text[:100] + "***" + text[103:])
    shutil.copy(tmp_path / "a.xtc", tmp_path / "wrong.dcd")
    for ending in (*ENDINGS, "psf"):
        (tmp_path / f"bad.{ending}").write_text("Something else\n" * 50)
    with pytest.raises(ValueError, match=message):
        mb.read(tmp_path / name, topology=topology and tmp_path / topology)


@pytest.mark.parametrize("place", [84, 200])
def test_damage_within_an_xtc_frame_costs_only_that_frame(tmp_path, place):
    topology = write_run(path := tmp_path / "a.xtc")
    contents = bytearray(path.read_bytes())
    start = contents.index(contents[:8], 8) + place
    contents[start : start + 4] = b"\x7f\xff\xff\xff"
    if place > 92:  # Among the packed coordinates.
        contents[start : start + 64] = np.random.default_rng(0).bytes(64)
    path.write_bytes(contents)
    frames = mb.read_frames(path, topology=topology, whole=False)
    with pytest.raises(ValueError, match="its frame 1 is damaged"):
        frames[1]
    assert np.allclose(frames[2].positions, simulated().wrapped[2], atol=0.006)


def test_an_isolated_call_may_fail_or_crash_and_the_next_still_works():
    decoder = Isolated("os")
    with pytest.raises(IsolatedError, match="invalid literal"):
        decoder.call(int, "x")
    with pytest.raises(IsolatedError, match="crashed"):
        decoder.call(os._exit, 1)
    assert decoder.call(os.getppid) == os.getpid()
    decoder.stop()
    with pytest.raises(OSError, match="could not import"):
        Isolated("nothing_of_the_kind").call(os.getppid)


def test_frames_of_velocities_alone_are_passed_over(tmp_path):
    topology, positions = write_run(tmp_path / "a.xtc"), simulated().wrapped / 10
    with TRRFile(str(tmp_path / "a.trr"), "w") as file:
        for n, x in enumerate([positions[0], None, None, positions[1]]):
            file.write(x, positions[2], None, BOX / 10, n, n, 0, positions.shape[1])
    frames = mb.read_frames(tmp_path / "a.trr", topology=topology, whole=False)
    assert np.allclose([frame.positions for frame in frames], 10 * positions[:2], atol=1e-4)


@pytest.mark.parametrize("ending", ["gro", "xtc"])
def test_a_gzipped_run_is_unpacked_elsewhere_for_as_long_as_it_is_open(
    tmp_path, monkeypatch, ending
):
    topology = write_run(path := tmp_path / f"a.{ending}")
    (packed := tmp_path / f"b.{ending}.gz").write_bytes(gzip.compress(path.read_bytes()))
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    frames = mb.read_frames(packed, topology=topology)
    assert np.array_equal(frames[3].positions, mb.read(path, 3, topology=topology).positions)
    del frames
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("ending", ["gro", "xtc", "trr"])
def test_memory_holds_far_less_than_the_file(tmp_path, ending):
    topology = write_run(path := tmp_path / f"a.{ending}")
    mb.read(path, topology=topology)
    path.write_bytes(path.read_bytes() * 500)
    tracemalloc.start()
    mb.read(path, -1, topology=topology)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 2


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        *((f"a.{ending}", "MDAnalysis", "trajectories") for ending in ENDINGS),
        ("a.las", "laspy", "lidar"),
        ("a.pcd", "pypcd4", "lidar"),
    ],
)
def test_a_missing_extra_is_named(read, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=f"needs the extra '{extra}'"):
        read(name, gro([(1, "SOL", "OW")], [(0, 0, 0)]))


def test_a_real_protein_is_whole_in_every_frame(data, tmp_path):
    folder = data / "trajectories"
    topology, path = folder / "adk_oplsaa.gro", folder / "adk_oplsaa.xtc"
    peer = MDAnalysis.Universe(topology, shutil.copy(path, tmp_path))
    alpha = peer.select_atoms("name CA").ix
    for frame, step in zip(mb.read_frames(path, topology=topology), peer.trajectory, strict=True):
        assert np.allclose(frame.box, step.triclinic_dimensions, atol=1e-3)
        assert_images(frame.positions, step.positions, frame.box.vectors)
        assert np.linalg.norm(np.diff(frame.positions[alpha], axis=0), axis=1).max() < 4.1
    for atoms in (frame, mb.read(topology), peer.atoms):
        field = mb.molecule(atoms, surface="gaussian")
        assert len(field) == 3341 + 4
        assert mb.mesh(mb.Field(field.centers[:3341], 2), 1).pieces == 1
