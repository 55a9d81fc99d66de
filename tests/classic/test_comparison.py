import ast

import numpy as np
import pytest
from PIL import Image

import metaballs as mb
from metaballs.classic import measuring


@pytest.fixture(autouse=True)
def _brief_timing(monkeypatch):
    monkeypatch.setattr(measuring, "_BUDGET", 0)


@pytest.mark.parametrize(
    ("number", "name", "count"),
    [(1, "demo-effect", 11), (2, "numpy", 5), (3, "hardware", 2), (4, "surface-following", 2)],
)
def test_each_step_has_a_name_its_own_source_and_moving_pictures(number, name, count):
    steps = mb.classic.ladder(name)
    assert repr(mb.classic.ladder(number)) == repr(steps)
    assert len({step.name for step in steps}) == len({step.source for step in steps}) == count
    for step in steps:
        assert isinstance(ast.parse(step.source).body[0], ast.FunctionDef)
    first, second = steps[-1].frames(2)
    assert np.array_equal(first, steps[-1].picture)
    assert not np.array_equal(first, second)


@pytest.mark.parametrize(
    ("ladder", "name", "first", "shown", "absent"),
    [
        (1, "distance", "distance", "dx * dx + dy * dy", "np.sin"),
        (1, "sines", "sine_each", "np.sin(", "arange(256)"),
        (1, "palette", "palette_of", "np.sin(", "**0.64"),
        (1, "squared distance", "squared", "**0.64", "np.sqrt"),
        (1, "hoisted positions", "nearest_pixel", ">> 8", "np.sqrt"),
        (1, "table, no test", "no_test", "// step", "np.sqrt"),
        (1, "square-root table", "root_quotients", "np.sqrt(256 *", "// step"),
        (2, "table of roots", "root_table", "math.sqrt(square)", "linalg"),
        (3, "divider", "divide", "remainders >= divisors", "log"),
        (3, "logarithm tables", "terms", "math.log2", "remainders"),
        (4, "surface following", "follow_surface", "def value_at", "def sample_all"),
    ],
)
def test_a_listing_opens_with_the_steps_own_idea(ladder, name, first, shown, absent):
    (source,) = (step.source for step in mb.classic.ladder(ladder) if step.name == name)
    assert ast.parse(source).body[0].name == first
    assert shown in source
    assert absent not in source


@pytest.mark.parametrize("name", [5, 0, "1", "fpga", [1]])
def test_an_unknown_ladder_is_refused(name):
    with pytest.raises(ValueError, match=r"no ladder .*; choose from demo-effect, numpy"):
        mb.classic.ladder(name)


def test_the_engine_is_as_close_as_the_exact_steps_and_memory_counts_tables():
    comparison = mb.compare(1, 4)
    numbers = {"demo-effect": 1, "surface-following": 4}
    rows = {(numbers[row.ladder], row.step.name): row for row in comparison.rows}
    assert rows[1, "the engine"].error < 1e-4 < 1e-3 < rows[1, "square-root table"].error < 0.02
    assert rows[4, "the engine"].error == pytest.approx(rows[4, "full grid"].error, rel=0.1)
    tables = rows[1, "table, no test"].memory - rows[1, "palette"].memory
    assert tables == pytest.approx(6 * 4096 * 4, rel=0.05)
    html = comparison._repr_html_()
    assert html.count("<tr>") == len(rows) + 2
    assert all(text in html and text in str(comparison) for r in rows.values() for text in r.cells)


def test_the_command_prints_the_table_and_draws_on_request(command, tmp_path):
    printed = command("compare", 2, "hardware", "--chart", "chart.png", "--sheet", "sheet.jpg")
    assert all(name in printed for name in ("linalg.norm", "windows", "the engine", " ms", " MB"))
    assert "divider (32 clocks a pixel)" in printed
    assert "square-root" not in printed
    for name in ("chart.png", "sheet.jpg"):
        assert Image.open(tmp_path / name).convert("L").getextrema()[0] < 64


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--chart", "chart.txt"], "its ending"),
        (["--chart", "a.png", "--sheet", "a.png"], "its own file"),
        ([5], "no ladder 5"),
    ],
)
def test_the_command_refuses_bad_arguments(command, arguments, message):
    with pytest.raises(SystemExit, match=message):
        command("compare", *arguments)
