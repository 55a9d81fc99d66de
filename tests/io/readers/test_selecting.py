"""`select` and `align`."""

import MDAnalysis
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from trajectory_files import SOLUTE, simulated, write_run

import metaballs as mb

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:MDAnalysis")


@pytest.mark.parametrize(
    "text",
    ["protein", "resid 2:4 and not name N", "byres around 14 resname LIG", "bynum 5:9", "type O"],
)
def test_each_frame_is_selected_as_mdanalysis_would(tmp_path, text):
    topology = write_run(path := tmp_path / "a.trr")
    peer = MDAnalysis.Universe(topology)
    peer.dimensions = None
    every = mb.read_frames(path, topology=topology)
    for whole, some in zip(
        every, mb.read_frames(path, topology=topology, select=text), strict=True
    ):
        peer.atoms.positions = whole.positions
        assert len(some)
        assert np.array_equal(some.positions, whole.positions[peer.select_atoms(text).ix])


@pytest.mark.parametrize("text", ["chainID B", "segid A and backbone", "resname XK2", "element S"])
def test_a_real_entry_is_selected_as_mdanalysis_would(data, text):
    path = data / "molecules" / "1hvr.pdb"
    wanted = MDAnalysis.Universe(path).select_atoms(text).positions
    assert np.allclose(mb.read(path, select=text).positions, wanted, atol=1e-4)


def test_a_table_is_selected_by_its_columns(read):
    text = "id,type,x,y,z\n5,1,0,0,0\n6,2,1,0,0\n7,2,9,0,0\n"
    assert read("a.csv", text, select="type 2 and prop x < 5").attributes["id"].tolist() == [6]
    assert len(read("a.csv", text, select="around 0.5 id 5")) == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("protien", "cannot be made.*protien"),
        ("name C and", "cannot be made"),
        ("protein", "cannot be made.*resname"),
        ("element O", "matches none"),
        ("", "must be text"),
    ],
)
def test_a_bad_selection_names_the_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read("a.xyz", "1\n\nC 0 0 0\n", select=text)


def test_a_tumbling_complex_holds_still_and_its_velocities_and_box_turn_with_it(tmp_path):
    topology = write_run(path := tmp_path / "a.trr")
    plain, held = (mb.read_frames(path, topology=topology, align=align) for align in (False, True))
    for before, after in zip(plain, held, strict=True):
        assert np.allclose(after.positions[:SOLUTE], plain[0].positions[:SOLUTE], atol=1e-3)
        ours, theirs = (p.positions - p.positions[0] for p in (after, before))
        turn = Rotation.align_vectors(ours, theirs)[0]
        assert np.allclose(turn.apply(theirs), ours)
        assert np.allclose(turn.apply(before.attributes["velocity"]), after.attributes["velocity"])
        assert np.allclose(turn.apply(before.box.vectors), after.box)


def test_only_the_selected_atoms_are_fitted(tmp_path):
    frames = simulated().whole.copy()
    frames[1:, 24:48] += 2
    topology = write_run(path := tmp_path / "a.trr", frames)
    first, *rest = mb.read_frames(path, topology=topology, select="index 0:23", align=True)
    assert np.allclose([frame.positions for frame in rest], first.positions, atol=1e-3)


def test_a_mirror_image_is_not_a_fit_and_other_atoms_are_refused(read):
    frames = [
        f"4\n\nC 0 0 0\nN 1 0 0\nO 0 2 0\n{last}\n" for last in ("H 0 0 3", "H 0 0 -3", "S 0 0 3")
    ]
    a, *others = read("a.xyz", "".join(frames), frame=1, align=True).positions
    assert np.linalg.det(others - a) == pytest.approx(-6)
    with pytest.raises(ValueError, match="needs the first frame's atoms"):
        read("a.xyz", "".join(frames), frame=2, align=True)
