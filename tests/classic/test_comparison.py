import ast
import textwrap

import numpy as np
import pytest
from PIL import Image

import metaballs as mb
from metaballs.classic import measuring


@pytest.fixture(autouse=True)
def _brief_timing(monkeypatch):
    monkeypatch.setattr(measuring, "_BUDGET", 0)


@pytest.mark.parametrize(("article", "count"), [(1, 11), (2, 5), (4, 2)])
def test_each_step_has_a_name_its_own_source_and_moving_pictures(article, count):
    steps = mb.classic.ladder(article)
    assert len({step.name for step in steps}) == len({step.source for step in steps}) == count
    for step in steps:
        assert isinstance(ast.parse(textwrap.dedent(step.source)).body[0], ast.FunctionDef)
    first, second = steps[-1].frames(2)
    assert np.array_equal(first, steps[-1].picture)
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("article", [3, 0, "1", [1]])
def test_an_article_with_no_ladder_is_refused(article):
    with pytest.raises(ValueError, match=r"no ladder for article .*4 \(Surface following\)"):
        mb.classic.ladder(article)


def test_the_engine_is_as_close_as_the_exact_steps_and_memory_counts_tables():
    comparison = mb.compare(1, 4)
    rows = {(row.article, row.step.name): row for row in comparison.rows}
    assert rows[1, "the engine"].error < 1e-4 < 1e-3 < rows[1, "square-root table"].error < 0.02
    assert rows[4, "the engine"].error == pytest.approx(rows[4, "full grid"].error, rel=0.1)
    tables = rows[1, "table, no test"].memory - rows[1, "palette"].memory
    assert tables == pytest.approx(6 * 4096 * 4, rel=0.05)
    html = comparison._repr_html_()
    assert html.count("<tr>") == len(rows) + 2
    assert all(text in html and text in str(comparison) for r in rows.values() for text in r.cells)


def test_the_command_prints_the_table_and_draws_on_request(command, tmp_path):
    printed = command("compare", 2, "--chart", "chart.png", "--sheet", "sheet.jpg")
    assert all(name in printed for name in ("linalg.norm", "windows", "the engine", " ms", " MB"))
    assert "square-root" not in printed
    for name in ("chart.png", "sheet.jpg"):
        assert Image.open(tmp_path / name).convert("L").getextrema()[0] < 64


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--chart", "chart.txt"], "its ending"),
        (["--sheet", "nowhere/sheet.png"], "folder does not exist"),
        (["--chart", "a.png", "--sheet", "a.png"], "its own file"),
        ([5], "no ladder for article 5"),
    ],
)
def test_the_command_refuses_bad_arguments(command, arguments, message):
    with pytest.raises(SystemExit, match=message):
        command("compare", *arguments)
