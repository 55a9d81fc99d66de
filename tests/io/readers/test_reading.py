"""BGEO, NumPy and XYZ, and what holds for every parser of our own."""

import pickle
import re

import numpy as np
import pytest
from particle_files import POINTS, SAMPLES, bgeo, lines, saved

import metaballs as mb


@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_gives_the_same_positions(read, name):
    positions = read(name, SAMPLES[name]).positions
    assert (positions.dtype, positions.tolist()) == (np.float64, POINTS.tolist())
    with pytest.raises(ValueError, match="no frame 1, only one"):
        read(name, SAMPLES[name], frame=1)


@pytest.mark.parametrize("name", ["a.bgeo", "packed.bgeo", "a.npy", "a.npz", "a.csv.gz"])
def test_a_binary_file_cut_off_anywhere_says_so(read, name):
    for length in range(6, len(SAMPLES[name])):
        with pytest.raises(ValueError, match="cut off"):
            read(name, SAMPLES[name][:length])


@pytest.mark.parametrize("true_name", ["a.bgeo", "a.npz", "binary.ply", "text.ply"])
@pytest.mark.parametrize("name", ["b.xyz", "b.csv", "b.vtk", "b.pdb"])
def test_a_mislabelled_file_is_told_its_ending(read, true_name, name):
    with pytest.raises(ValueError, match=f"mislabelled.*{true_name.split('.')[1]}"):
        read(name, SAMPLES[true_name])


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.bgeo", bgeo(10**9), "promises 1,000,000,000 points, and it holds 3"),
        ("a.bgeo", bgeo(2), "more than the 2 points"),
        ("a.bgeo", b"\x7fNSJb" + bytes(50), "newer format"),
        ("a.bgeo", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (
            "a.npy",
            SAMPLES["a.npy"].replace(b"3, 3), }" + b" " * 9, b"1000000000, 3), }"),
            "cut off",
        ),
        ("a.npy", saved(np.save, np.zeros((10**9, 0, 3))), "damaged"),
        ("a.npy", saved(np.save, np.array([{}])), "never loaded"),
        ("a.npy", pickle.dumps(POINTS), "not a NumPy file"),
        ("a.npy", saved(np.save, np.zeros((3, 100))), "a row for each particle"),
        ("a.npz", saved(np.savez, a=POINTS, b=POINTS), "no 'positions'"),
        ("a.npz", saved(np.savez, x=[1, 2], y=[1, 2], z=[1]), "differ in length"),
        ("a.xyz", SAMPLES["raw.xyz"][:-2], "cut off"),
        ("a.xyz", POINTS.tobytes(), "nor x, y and z in little-endian float32"),
        ("a.xyz", (POINTS / 7).tobytes(), "nor x, y and z in little-endian float32"),
        ("a.xyz", (POINTS / 7).astype(">f4").tobytes(), "little-endian"),
        ("a.xyz", b"1000000000\n\nC 0 0 0\n", "promises 1,000,000,000 atoms, and it holds 1"),
        ("a.xyz", b"2\n\nC 0 0 0\nC 0 0\n", "line 4 is cut off"),
        ("a.xyz", b"1\n\nC 0 0 0\nC 0 0 1\n", "line 4 should be a count"),
        ("a.pts", b"4\n" + lines("{} {} {}"), "promises 4 points, and it holds 3"),
        ("a.xyz", (lines("{:.4f} {:.4f} {:.4f}") * 3)[:-3], "cut off within its last number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_the_cause(read, name, contents, message):
    with pytest.raises(ValueError, match=message):
        read(name, contents)


def test_bgeo_keeps_its_attributes(read):
    particles = read("a.bgeo", bgeo())
    assert particles.radii.tolist() == [0.5] * 3
    assert {name: values.tolist() for name, values in particles.attributes.items()} == {
        "velocity": (-POINTS).tolist(),
        "id": [7, 8, 9],
        "phase": ["", "foam", "spray"],
    }


def test_a_stack_of_arrays_is_frames(read):
    frames = np.stack([POINTS, POINTS + 1])
    assert np.array_equal(read("a.npy", saved(np.save, frames), frame=1).positions, POINTS + 1)
    archive = saved(np.savez, x=frames, vel=-frames, radius=2, kind=[b"a", b"b", b"c"], meta={})
    particles = read("a.npz", archive, frame=1)
    assert np.array_equal(particles.attributes["velocity"], -particles.positions)
    assert (particles.radii.tolist(), particles.attributes["kind"][2]) == ([2, 2, 2], "c")


def test_a_trajectory_gives_one_frame_with_its_elements(read):
    text = b"2\n\nFE 0 0 0\nC12 0 0 1\n2\n1 2 3\nO 0 0 2\nH 0 0 3\n2\n\nCA 0 0 4\nCB 0 0 5\n\n"
    frames = [read("a.xyz", text, frame=frame) for frame in range(3)]
    assert [frame.positions[0, 2] for frame in frames] == [0, 2, 4]
    elements = [" ".join(frame.attributes["element"]) for frame in frames]
    assert elements == ["Fe C", "O H", "C C"]


@pytest.mark.parametrize("comment", ["", "Timestep: 0", "Properties=species:S:1:pos:R:3"])
def test_numbered_species_are_types(read, comment):
    particles = read("a.xyz", f"2\n{comment}\n1 0 0 0\n2 0 0 1\n")
    assert {name: a.tolist() for name, a in particles.attributes.items()} == {"type": [1, 2]}


def test_numbers_are_elements_in_a_column_called_z(read):
    declared = read("a.xyz", "2\nProperties=Z:I:1:pos:R:3\n1 0 0 5\n8 0 0 6\n")
    named = read("a.xyz", "2\n\n1 0 0 5\n8 0 0 6\n", columns="Z x y z")
    for particles in (declared, named):
        assert particles.attributes["element"].tolist() == ["H", "O"]
        assert particles.positions[:, 2].tolist() == [5, 6]


def with_nan(name):
    """The sample, with NaN for the second point's y."""
    contents, point = SAMPLES[name], POINTS[1, 1]
    for code in ("<f8", ">f8", "<f4", ">f4"):
        contents = contents.replace(*(np.array(y, code).tobytes() for y in (point, np.nan)))
    return contents.replace(b"5.250", b"  nan").replace(b"5.25", b"nan")


@pytest.mark.parametrize(
    "name",
    [
        *("a.bgeo", "a.npy", "records.npy", "raw.xyz", "table.xyz", "atoms.xyz", "a.xyzr"),
        *("a.csv", "a.pqr", "a.pdb", "a.cif", "text.ply", "binary.ply", "text.vtk", "raw.vtu"),
    ],
)
def test_a_particle_at_nan_is_left_out_and_counted(read, name, capsys):
    particles = read(name, with_nan(name))
    assert particles.positions.tolist() == POINTS[[0, 2]].tolist()
    assert {len(values) for values in particles.attributes.values()} <= {2}
    assert re.search(f"{name}: left out 1 of 3 particles", capsys.readouterr().err)


def test_a_file_with_no_finite_position_is_an_error(read):
    with pytest.raises(ValueError, match="none of its 2 particles has a finite position"):
        read("a.npy", saved(np.save, [(0, np.inf, 0), (np.nan, 0, 0)]))


@pytest.mark.parametrize("name", ["table.xyz", "atoms.xyz", "a.csv", "a.pdb", "a.pqr", "a.cif"])
def test_text_may_be_in_utf_16(read, name):
    assert np.array_equal(read(name, SAMPLES[name].decode().encode("utf-16")).positions, POINTS)


def test_a_trajectory_that_was_cut_off_loses_only_its_last_frame(tmp_path):
    (tmp_path / "a.xyz").write_bytes(b"1\n\nC 0 0 7\n2\n\nC 0 0 8\n")
    frames = pickle.loads(pickle.dumps(mb.read_frames(tmp_path / "a.xyz")))
    assert frames[0].positions.tolist() == [[0, 0, 7]]
    with pytest.raises(ValueError, match="cut off"):
        frames[1]


def test_the_frames_of_a_file_can_be_counted_and_may_be_empty(tmp_path):
    (tmp_path / "a.xyz").write_bytes(
        b"0\n\xc5\n1\n\nC 0 0 7\n1\n\nC 0 oops 0\n2\n\nC 0 0 8\nH 0 0 9"
    )
    frames = mb.read_frames(tmp_path / "a.xyz")
    assert len(frames) == 4
    assert [frames[n].positions[:, 2].tolist() for n in (0, 1, -1)] == [[], [7], [8, 9]]
    with pytest.raises(ValueError, match=r"a\.xyz': line 8 has 'oops' for y"):
        list(frames)


def test_extended_xyz_names_its_columns(read):
    comment = b'pbc="T T T" Properties=species:S:1:pos:R:3:velo:R:3:radius:R:1:fixed:L:1 t=2\n'
    particles = read("a.xyz", b"1\n" + comment + b"Si 1 2 3 4 5 6 0.5 T\n")
    assert particles.radii.tolist() == [0.5]
    assert {name: values.tolist() for name, values in particles.attributes.items()} == {
        "element": ["Si"],
        "velocity": [[4, 5, 6]],
        "fixed": [True],
    }


def test_the_fourth_column_of_xyzr_is_always_the_radius(read):
    text = "".join(f"{n % 3} 0 {n / 99} 1.7 1 C_GLY_{n}\n" for n in range(100))
    assert read("a.xyzrn", text.encode()).radii.tolist() == [1.7] * 100
