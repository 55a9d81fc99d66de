"""Tubes and unions, in scene files and under the window's edits."""

import re

import numpy as np
import pytest
from numpy.testing import assert_equal

import metaballs as mb
from metaballs.field.selecting import selection
from metaballs.viewer import edits

A, B, C = (mb.ball((x, x * x / 3), 1 + x / 7) for x in range(3))
BENT = mb.tube([(0, 0), (2, 0.1), (3, 2)], [0.9, 0.5, 0.7], color="gold")
NESTED = A + ((B + C) | BENT | (A - (B | (C - BENT)))) - BENT
POINTS = np.random.default_rng(0).uniform(-2, 4, (300, 2))

BY_HAND = """
balls = [
  { center = [0, 0] },
  { shape = "union", attributes = { part = 3 }, balls = [
    { shape = "tube", points = [[0, 0], [2, 0.1], [3, 2]], radii = [0.9, 0.5, 0.7], reach = 1.5 },
    { shape = "sum", rotate = 90, balls = [{ center = [1, 2] }, { center = [3, 2] }] },
  ] },
  { shape = "union", carve = true, balls = [
    { shape = "tube", points = [[0, 0], [1, 0], [0, 1]], radii = 0.2, closed = true },
    { center = [1, 1], radius = 0.3 },
  ] },
]
"""


def loaded(tmp_path, text):
    (tmp_path / "a.toml").write_text(text)
    return mb.Scene.load(tmp_path / "a.toml").field


@pytest.mark.parametrize("ending", ["toml", "json"])
@pytest.mark.parametrize(
    "field",
    [
        BENT,
        NESTED,
        -NESTED,
        (A - B) | mb.Field(np.empty((0, 2))),
        A + mb.tube(np.tile(POINTS, (2, 1)), np.linspace(1, 2, 600)),
    ],
    ids=["tube", "nested", "negated", "with nothing", "many"],
)
def test_they_come_back_exactly(tmp_path, field, ending):
    mb.Scene(field).save(path := tmp_path / f"a.{ending}")
    assert_equal(mb.Scene.load(path).field.parts(), field.parts())


def test_a_file_by_hand_means_what_the_operators_do(tmp_path):
    tube = mb.tube([(0, 0), (2, 0.1), (3, 2)], [0.9, 0.5, 0.7], reach=1.5)
    loop = mb.tube([(0, 0), (1, 0), (0, 1)], 0.2, closed=True)
    expected = A + (tube | mb.Field([(2, 1), (2, 3)])) - (loop | mb.ball((1, 1), 0.3))
    field = loaded(tmp_path, BY_HAND)
    assert field(POINTS) == pytest.approx(expected(POINTS), abs=1e-5)
    assert field.attributes["part"].tolist() == [0, 3, 3, 3, 3, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[3, 2] }]", "[3, 'x'] }]", "balls[1].balls[1].balls[1].center[1] is 'x'"),
        ("[1, 1]", "[1, 1, 1]", "balls[2].balls[1]: it has 3 coordinates"),
        ("0.9, 0.5, 0.7", "0.9, 0.5", "balls[1].balls[0]: radii has the shape (2,)"),
        ("carve", "carved", "balls[2]: unknown key 'carved'; did you mean 'carve'?"),
    ],
)
def test_an_error_names_its_place_in_the_nest(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        loaded(tmp_path, BY_HAND.replace(old, new))


def test_removing_a_ball_leaves_the_rest_grouped_as_they_were():
    field = A + ((B + C) | A | B)
    for row, expected in enumerate([(B + C) | A | B, A + (C | A | B), A + (B | A | B)]):
        assert_equal(selection(field, np.delete(range(5), row)).parts(), expected.parts())
    field = NESTED
    while len(field):
        field = selection(field, np.delete(np.arange(len(field)), len(field) // 2))
    assert field.grouping is None


def test_every_other_edit_keeps_the_grouping():
    assert edits.body_at(BENT, np.array([2.9, 1.8]), 0.01).all()
    moved = edits.with_rows(NESTED, "centers", 3, (5, 5))
    assert edits.with_falloff(moved, mb.Inverse()).grouping == NESTED.grouping
    added = edits.with_ball(NESTED, np.array([40.0, 0.0]), 1, 1)
    assert added(POINTS) == pytest.approx(NESTED(POINTS))
    assert added((40, 0)) > 1
