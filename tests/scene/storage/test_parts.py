"""Parts in scene files."""

import base64
import json
import re
import shutil
import zlib
from dataclasses import asdict
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_equal
from parts import LOGO, logo

import metaballs as mb

KNOT = trimesh.creation.torus(2, 0.6, 24, 12)
RING = mb.torus((0, 0, 0), 2, 0.5, color="gold")
FIELDS = {
    "text": lambda: mb.text("goo\nGlue", color="teal").rotated(20) + mb.ball((3, 1), 2),
    "mesh": lambda: mb.part(KNOT).scaled((1, 2, 3)) - mb.cylinder((0, 0, 0), (4, 1, 1), 0.3),
    "derived": lambda: mb.part(KNOT).hollowed(0.2) | mb.text("a").offset(-0.1).extruded(2, 0.1),
    "intersections": lambda: RING - (RING & mb.ball((2, 0, 0))) & -(RING | -RING),
    "history": lambda: reduce(lambda f, n: (f | RING) - mb.ball((n, 0, 0)), range(20), RING),
    "many": lambda: RING + mb.Field(np.random.default_rng(0).random((600, 3))),
}


def contents(field):
    return field.parts() | {"sdfs": [sdf and asdict(sdf) for sdf in field.sdfs]}


def loaded(path, text):
    path.write_text(text)
    return mb.Scene.load(path).field


@pytest.mark.parametrize("ending", ["toml", "json"])
@pytest.mark.parametrize("name", FIELDS)
def test_they_come_back_exactly(tmp_path, name, ending):
    mb.Scene(field := FIELDS[name]()).save(path := tmp_path / f"a.{ending}")
    assert_equal(contents(mb.Scene.load(path).field), contents(field))


@pytest.mark.parametrize("name", ["MIL.svg", "plate_holes.STL", "teapot.stl"])
def test_a_real_part_needs_no_source_and_takes_less_room(data, tmp_path, name):
    source = Path(shutil.copy(data / "parts" / name, tmp_path))
    mb.Scene(field := mb.part(source)).save(path := tmp_path / "a.toml")
    source.unlink()
    assert_equal(contents(mb.Scene.load(path).field), contents(field))
    assert path.stat().st_size < sum(sdf.vertices.nbytes + sdf.faces.nbytes for sdf in field.sdfs)


def test_equal_shapes_are_stored_once(tmp_path):
    field = sum(mb.text("goo").moved((0, 9 * n)) for n in range(5)) + mb.text("glue")
    mb.Scene(field).save(path := tmp_path / "a.json")
    assert len(json.loads(path.read_text())["sdfs"]) == 2
    assert len(set(mb.Scene.load(path).field.sdfs)) == 2


def test_a_stored_file_keeps_its_meaning():
    field = mb.Scene.load(Path(__file__).with_name("stored") / "parts.toml").field
    expected = mb.box((0, 0, 0), (4, 2, 1), 0) & mb.torus((1, 0, 0), 1, 0.5)
    expected |= mb.part(trimesh.creation.box((1, 2, 3)), 0.5)
    points = np.random.default_rng(0).uniform(-2, 2, (300, 3))
    assert field(points) == pytest.approx(expected(points), abs=1e-5)


def test_solids_by_hand_mean_what_the_functions_do(tmp_path):
    (tmp_path / "models").mkdir()
    KNOT.export(tmp_path / "models" / "knot.stl")
    text = """threshold = 0.5
    balls = [
      { shape = "part", path = "models/knot.stl", unit = "cm", scale = 10, radius = 0.4 },
      { shape = "text", text = "H", size = 4, depth = 1, center = [0, 1, 2], strength = -1 },
      { shape = "intersection", balls = [
        { shape = "cylinder", start = [0, 0, -1], end = [2, 0, 1], radius = 1.5 },
        { shape = "torus", center = [1, 0, 0], radius = 1, thickness = 0.8 },
      ] },
    ]"""
    own = dict(threshold=0.5, strength=1)
    letter = mb.text("H", 4, threshold=0.5).extruded(1).replace(centers=[(0, 1, 2)], strengths=-1)
    ring = mb.torus((1, 0, 0), 1, 0.8, **own)
    expected = mb.part(KNOT, 0.4, **own) + letter
    expected += mb.cylinder((0, 0, -1), (2, 0, 1), 1.5, **own) & ring
    points = np.random.default_rng(0).uniform(-3, 3, (500, 3))
    assert loaded(tmp_path / "a.toml", text)(points) == pytest.approx(expected(points), abs=1e-3)


def test_a_drawing_by_hand_keeps_its_colours_and_shares_the_keys(tmp_path):
    expected = logo(tmp_path)
    text = 'balls = [{ shape = "part", path = "logo.svg", fixed = true, attributes.n = 3 }]'
    field = loaded(tmp_path / "a.toml", text)
    assert_equal(contents(field), contents(expected.replace(attributes={"n": 3, "fixed": True})))


def test_the_command_draws_a_drawing_or_a_mesh(command, tmp_path):
    (tmp_path / "logo.svg").write_text(LOGO)
    KNOT.export("knot.stl")
    for name in ("logo.svg", "knot.stl"):
        command("render", name, "-o", "a.toml", "--color", "red", "--motion", "orbit")
        assert_equal(
            contents(mb.Scene.load("a.toml").field), contents(mb.part(name).replace(colors="red"))
        )
    command("render", "logo.svg", "-o", "a.webp", "--size", "40")
    assert (tmp_path / "a.webp").stat().st_size


def packed(rows, kind):
    """By the manual."""
    words = np.array(rows, kind).view("<i4")
    steps = np.vstack([words[:1], words[1:] - words[:-1]])
    data = base64.b64encode(zlib.compress(steps.view(np.uint8).tobytes("F"))).decode()
    return {"rows": len(words), "columns": words.shape[1], "data": data}


CORNERS, SIDES = [(-1, -1, 0), (1, -1, 0), (0, 1, 0)], [(0, 1), (1, 2), (2, 0)]
TRIANGLE = {"vertices": packed(CORNERS, "<f4"), "faces": packed(SIDES, "<i4"), "half_width": 0.3}


def triangle(path, ball=(), **changes):
    ball = {"center": [0, 0], "extents": [1, 1], "sdf": 0, **dict(ball)}
    return loaded(path, json.dumps({"balls": [ball], "sdfs": [TRIANGLE | changes]}))


def test_the_manual_is_enough_to_write_a_shape(tmp_path):
    assert triangle(tmp_path / "a.json")([(0, -1), (0.5, 0), (0, 1)]) == pytest.approx(1, 1e-4)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (dict(faces=packed([(0, 3)], "<i4")), "sdfs[0]: a face has vertex 3, but there are 3"),
        (dict(faces=packed([(0, -1)], "<i4")), "a face has vertex -1"),
        (dict(faces=TRIANGLE["faces"] | {"rows": 0}), "sdfs[0].faces.rows is 0"),
        (dict(faces=TRIANGLE["faces"] | {"rows": 2}), "faces.data is damaged"),
        (dict(faces=TRIANGLE["faces"] | {"rows": 2 * 10**8}), "the limit is 100,000,000"),
        (dict(faces=TRIANGLE["faces"] | {"data": "é"}), "faces.data is damaged"),
        (dict(faces=[[0, 1]]), "sdfs[0].faces is [[0, 1]]"),
        (dict(vertices=packed([(0, np.nan, 0)] * 3, "<f4")), "vertices must be rows of 3"),
        (dict(vertices=packed([(0, 0)] * 3, "<f4")), "vertices must be rows of 3"),
        (dict(vertices=packed([(0, 0, 1)] * 3, "<f4")), "the z of its vertices must be 0"),
        (dict(ring=0.5, half_depth=0.5), "only one of"),
        (dict(half_width=0), "sdfs[0].half_width is 0"),
        (dict(grow=1), "did you mean 'growth'?"),
        (dict(ring=0.5), "balls[0]: sdfs[0] must be None or that of a 2D part"),
        (dict(ball={"sdf": 1}), "balls[0]: it needs sdfs[1], but the file has 1"),
        (dict(ball={"sdf": -2}), "it needs sdfs[-2]"),
        (dict(ball={"extents": None}), "needs the extents"),
    ],
)
def test_a_bad_shape_is_refused(tmp_path, changes, message):
    with pytest.raises(ValueError, match=f"a.json': .*{re.escape(message)}"):
        triangle(tmp_path / "a.json", **changes)


def test_no_damage_to_the_data_goes_unseen(tmp_path):
    field, path = mb.text("goo"), tmp_path / "a.toml"
    mb.Scene(field).save(path)
    text, random = path.read_text(), np.random.default_rng(0)
    for found in re.finditer(r'data = "(.*).{4}"', text):
        for at in random.integers(*found.span(1), 30):
            other = random.choice(["", "A" if text[at] != "A" else "B"])
            with pytest.raises(ValueError, match="data is damaged"):
                loaded(path, text[:at] + other + text[at + 1 :])


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("shape = 'part', path = 'gone.stl'", "gone.stl"),
        ("shape = 'part', path = 'a.toml'", "make a part from"),
        ("shape = 'text', text = 'a', font = 'gone.ttf'", "gone.ttf"),
        ("shape = 'text', text = 'a', size = 0", "balls[0]"),
        ("shape = 'text', text = 'a', center = [0, 0, 0]", "center must have 2"),
        ("shape = 'torus', center = [0, 0], radius = 1, thickness = 1", "center must have 3"),
    ],
)
def test_a_bad_entry_is_named(tmp_path, entry, message):
    with pytest.raises(ValueError, match=f"a.toml': .*{re.escape(message)}"):
        loaded(tmp_path / "a.toml", f"balls = [{{{entry}}}]")
