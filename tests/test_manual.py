"""The manual's examples work, its links lead somewhere, and it names all that the product has."""

import re
import shlex
import sys
from pathlib import Path

import pytest

import metaballs as mb
from metaballs.cli.main import app_with
from metaballs.io.readers.formats import READERS
from metaballs.scene.exports import EXPORTS

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text("utf-8")
    for page in [
        ROOT / "README.md",
        ROOT / "CONTRIBUTING.md",
        *sorted((ROOT / "docs").rglob("*.md")),
    ]
}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    """Each has its line numbers on the page, so a traceback points into the manual."""
    text = PAGES[page]
    return [
        "\n" * text.count("\n", 0, found.start(2)) + found[2]
        for found in BLOCK.finditer(text)
        if found[1] == language
    ]


def pages_with(language):
    return [page for page in PAGES if blocks(page, language)]


def unmentioned(words, text):
    return [word for word in words if not re.search(rf"(?<!\w){re.escape(word)}(?![\w-])", text)]


@pytest.fixture
def screen(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    yield
    if pygame := sys.modules.get("pygame"):
        pygame.display.quit()


@pytest.mark.parametrize("page", pages_with("python"))
def test_a_pages_python_runs_in_order_in_an_empty_folder(page, tmp_path, monkeypatch, screen):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile(block, ROOT / page, "exec"), names)
    assert names["mb"] is mb


def test_every_command_line_parses():
    lines = [line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [found[0] for line in lines if (found := re.search(r"\bmetaballs .*", line))]
    assert len(commands) > 30
    app = app_with()
    for line in commands:
        command, _, _ = app.parse_args(shlex.split(line, comments=True)[1:])
        assert command.__module__.startswith("metaballs.cli."), line


@pytest.mark.parametrize("page", pages_with("toml"))
def test_a_pages_scene_files_load(page, tmp_path):
    for block in blocks(page, "toml"):
        (tmp_path / "scene.toml").write_text(block)
        assert len(mb.Scene.load(tmp_path / "scene.toml").field)


def anchors(path):
    prose = BLOCK.sub("", path.read_text("utf-8"))
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_links_every_page():
    assert [page for page in [*PAGES][1:] if f"({page})" not in PAGES["README.md"]] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = (block.strip() for block in blocks("README.md", "sh") if "pytest" in block)
    assert command in (ROOT / ".ci" / "run").read_text().splitlines()


def test_every_public_name_is_in_the_manual():
    code = " ".join(re.findall(r"`+([^`]+)`+", "".join(PAGES.values())))
    assert unmentioned([*mb.__all__, *mb.fpga.__all__, *mb.classic.__all__], code) == []


def test_every_ending_is_among_the_formats():
    assert unmentioned([*READERS, *EXPORTS], PAGES["docs/formats.md"]) == []


@pytest.mark.parametrize(
    "name",
    ["demo", "render", "mesh", "view", "melt", "compare"]
    + ["fpga simulate", "fpga verilog", "fpga build"],
)
def test_every_option_is_in_the_commands_reference(name, command):
    options = re.findall(r"--[a-z][a-z-]*", command(*name.split(), "--help"))
    assert options
    assert unmentioned(options, PAGES["docs/reference/command.md"]) == []
