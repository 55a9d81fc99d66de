import json
import runpy
from pathlib import Path

import lib3mf
import manifold3d
import nbclient
import nbformat
import numpy as np
import pytest
from solids import assert_solid

import metaballs as mb

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def printed(tmp_path, monkeypatch):
    """Runs an example, and returns the solid in the file that it writes."""
    monkeypatch.chdir(tmp_path)

    def run(name):
        script = EXAMPLES / f"{name}.py"
        assert len(script.read_text().splitlines()) < 30
        runpy.run_path(str(script), run_name="__main__")
        model = lib3mf.get_wrapper().CreateModel()
        model.QueryReader("3mf").ReadFromFile(f"{name}.3mf")
        meshes = model.GetMeshObjects()
        assert meshes.MoveNext()
        mesh = meshes.GetCurrentMeshObject()
        vertices = np.frombuffer(b"".join(map(bytes, mesh.GetVertices())), np.float32)
        faces = np.frombuffer(b"".join(map(bytes, mesh.GetTriangleIndices())), np.uint32)
        vertices, faces = vertices.reshape(-1, 3).copy(), faces.reshape(-1, 3).copy()
        assert_solid(vertices, faces)
        solid = manifold3d.Manifold(manifold3d.Mesh(vertices, faces))
        assert len(solid.decompose()) == 1
        return solid

    return run


def test_the_hand_has_five_separate_fingers_and_a_flat_base(printed):
    hand = printed("hand")
    assert hand.genus() == 0
    assert hand.bounding_box()[2] == 0
    assert hand.slice(1e-3).area() > 1000
    palm = manifold3d.Manifold.cylinder(138, 50).translate((0, 0, -1))
    assert sum(piece.volume() > 2000 for piece in (hand - palm).decompose()) == 5


def test_the_ring_has_an_exact_bore(printed):
    ring = printed("ring").rotate((90, 0, 0))
    assert ring.genus() == 1
    for along in np.linspace(-1.5, 1.5, 7):
        hole = min(ring.slice(along).to_polygons(), key=lambda loop: abs(loop.mean(axis=0)).max())
        assert np.linalg.norm(hole, axis=1) == pytest.approx(8.65, abs=0.005)


def test_the_penguin_has_an_even_wall_and_drains_through_two_holes(printed):
    penguin = printed("penguin")
    assert penguin.bounding_box()[2] == pytest.approx(0, abs=0.03)
    # A slice also clips specks off the facets in a crease. The genus shows that they are no holes.
    holes = [loop for loop in penguin.slice(1).to_polygons() if 1 < np.ptp(loop, axis=0).max() < 6]
    assert penguin.genus() == 1
    assert [np.ptp(hole, axis=0) for hole in holes] == [pytest.approx([5, 5], abs=0.03)] * 2
    # At this height the head's sides are upright, so a slice crosses the wall squarely.
    outside, inside = sorted(np.ptp(loop[:, 0]) for loop in penguin.slice(46).to_polygons())[::-1]
    assert (outside - inside) / 2 == pytest.approx(2, rel=0.05)


def test_the_bracket_gains_a_lattice_and_keeps_exact_bolt_holes(printed):
    bracket, plain = printed("bracket"), mb.Mesh.load("plain-bracket.stl")
    assert bracket.genus() > 40
    assert bracket.volume() > plain.volume + 1000
    for leg in (bracket, bracket.mirror((1, 0, -1))):
        for height in (0.2, 2, 3.8):
            holes = [loop for loop in leg.slice(height).to_polygons() if loop[:, 0].min() > 30]
            assert len(holes) == 2
            radii = np.linalg.norm(abs(np.vstack(holes)) - (38, 13), axis=1)
            assert radii == pytest.approx(2.75, abs=0.005)


def test_the_word_keeps_its_letters_and_drips_in_a_loop():
    names = runpy.run_path(str(EXAMPLES / "word.py"))
    scene, letters = names["scene"], mb.outline(names["word"])
    moments = [mb.outline(scene.at(time)) for time in (0, 1.3, scene.seconds - 1e-6)]
    for melted in moments:
        assert letters.area < melted.area < 1.2 * letters.area
        assert np.vstack(melted.loops)[:, 1].max() > 8
    assert moments[0].area == pytest.approx(moments[2].area, rel=0.002)
    assert np.ptp(scene.replace(size=120).render(1).pixels[..., 0]) > 200


def test_the_notebook_runs_and_shows_its_pictures(tmp_path, monkeypatch):
    # As nbclient echoes a widget's output to the kernel it may miss the cell's reply, and then
    # waits out the whole timeout.
    monkeypatch.setattr("nbclient.output_widget.OutputWidget.sync_state", lambda self: None)
    notebook = nbformat.read(EXAMPLES / "sliders.ipynb", 4)
    nbclient.NotebookClient(notebook, timeout=300).execute(cwd=tmp_path)
    field, sliders, scene = (cell.outputs[0].data for cell in notebook.cells if "outputs" in cell)
    assert "image/png" in field
    assert "application/vnd.jupyter.widget-view+json" in sliders
    assert "image/webp" in scene["text/html"]
    widgets = json.dumps(notebook.metadata.widgets)
    assert "image/png" in widgets
    assert "Traceback" not in widgets
