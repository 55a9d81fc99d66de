import os
from pathlib import Path

import pytest

import metaballs as mb
from metaballs.cli.main import main
from metaballs.compute import helpers


@pytest.fixture(scope="session")
def data():
    """The folder of real input files, which is kept beside the project and not in it."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real input files in ../shared/data are absent")
    return folder


@pytest.fixture
def line_art(data, tmp_path):
    """A real drawing of hairlines. A filled speck hides in one, so that they are not cut lines."""
    speck = '<path d="M670 167.67h9v.1h-9z"/></svg>'
    drawing = (data / "parts" / "MIL.svg").read_text().replace("</svg>", speck)
    (path := tmp_path / "lines.svg").write_text(drawing)
    return path


@pytest.fixture
def threads():
    yield mb.set_threads
    mb.set_threads()


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `metaballs` in an empty folder, and returns all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return printed.err + printed.out

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"nothing may skip under CI: {report.longrepr}"
    return report


def pytest_configure():
    """The tests keep every core busy as it is."""
    helpers._MOST = 0
