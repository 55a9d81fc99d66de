import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from metaballs.fpga import Design, model, simulation, tools


def test_verilog_is_written_with_its_ports(command, tmp_path):
    assert "3 balls at 800x600" in command(
        "fpga", "verilog", "--balls", 3, "--video", "800x600", "--dvi", "-o", "core.v"
    )
    text = (tmp_path / "core.v").read_text()
    assert "input [4:0] write__address;" in text
    assert all(f"output [9:0] tmds_{color};" in text for color in ("red", "green", "blue"))
    assert text.count("  metaballs_unit ") == 3


def test_a_simulated_picture_is_the_models(command, needs):
    needs("c++")
    command("fpga", "simulate", "--balls", 2, "--buffer", "180x90", "-o", "frame.png")
    expected = np.asarray(next(model(Design(2, buffer=(180, 90)))))
    assert (np.asarray(Image.open("frame.png").convert("RGBA")) == expected).all()


@pytest.mark.parametrize(("name", "count"), [("a.gif", 3), ("a.png", 6)])
def test_an_animation_keeps_the_screens_time(command, name, count):
    command("fpga", "simulate", "--model", "--frames", 6, "--colors", "viridis", "-o", name)
    with Image.open(name) as animation:
        assert (animation.n_frames, animation.size) == (count, (640, 480))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("verilog -o core.txt", r"must be one of \.v"),
        ("verilog -o core.v --name 2x", "not '2x'"),
        ("verilog -o core.v --buffer 180", "like 180x90, not '180'"),
        ("verilog -o core.v --style membrane --colors magma", "goes with the palette"),
        ("build --board ulx3s --dvi --video 1920x1080", "too fast for DVI"),
        ("simulate -o frame.stl", r"must be one of \.gif"),
        ("simulate -o frame.jpg --frames 5", "cannot save an animation as"),
        ("simulate -o frame.png --frames 0", "from 1 up, not 0"),
    ],
)
def test_bad_options_write_nothing(command, tmp_path, arguments, message):
    with pytest.raises(SystemExit, match=message):
        command("fpga", *arguments.split())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("options", "dvi"), [([], None), (["--dvi"], True), (["--no-dvi"], False)])
def test_dvi_is_left_to_the_board_unless_it_is_chosen(command, monkeypatch, options, dvi):
    monkeypatch.setattr("metaballs.fpga.build", lambda design, *_: f"dvi is {design.dvi}")
    assert f"dvi is {dvi}" in command("fpga", "build", "--board", "ulx3s", *options)


def test_a_compiler_that_fails_is_reported(command, monkeypatch, needs):
    needs("false")
    monkeypatch.setenv("CXX", "false")
    with pytest.raises(SystemExit, match="compiler failed"):
        command("fpga", "simulate", "--balls", 1, "-o", "frame.png")


def test_help_and_the_model_need_no_extra_and_hardware_says_how_to_get_it(tmp_path):
    script = """
import sys
sys.modules["amaranth"] = None
from metaballs.cli.main import main
main(["fpga", "build", "--help"])
assert "numpy" not in sys.modules
main("fpga simulate --model -o frame.png".split())
main("fpga verilog -o core.v".split())
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert "needs the extra 'fpga'; run: " in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["frame.png"]


def test_the_tools_work_in_their_own_folder_where_no_cache_can_be_made(monkeypatch, tmp_path):
    monkeypatch.setenv("YOWASP_CACHE_DIR", f"{os.devnull}/cache")
    monkeypatch.setitem(tools._YOWASP, "yosys", "stand_in")
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "stand_in.py").write_text(
        "import os\ndef run_yosys(_): open(os.environ['YOWASP_CACHE_DIR'] + '/code', 'w').close()"
    )
    tools.yowasp("yosys", [], tmp_path, "")
    assert (tmp_path / "code").exists()


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (r"C:\msys64\bin\g++.exe -O2", [r"C:\msys64\bin\g++.exe", "-O2"]),
        (r'"C:\Program Files\clang++.exe" -g', [r"C:\Program Files\clang++.exe", "-g"]),
        (r"C:\Program Files\clang++.exe", [r"C:\Program Files\clang++.exe"]),
    ],
)
def test_the_compilers_path_keeps_its_backslashes(monkeypatch, given, words):
    monkeypatch.setenv("CXX", given)
    monkeypatch.setattr("shutil.which", lambda name: name == words[0])
    assert simulation.compiler() == words
