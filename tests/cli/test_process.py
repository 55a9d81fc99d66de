"""The command as a process: signals, pipes and encodings."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

SCRIPT = """
import hashlib, pathlib, signal, warnings
from metaballs.cli.main import COMMANDS, main
from metaballs.io.output import drafting, scratch
from metaballs.fpga.tools import started

COMMANDS["work"] = "__main__:work"
def work(steps: int, size: int):
    with scratch(pathlib.Path()) as folder, drafting("earlier") as draft:
        draft.write_text("half")
        with started(["sh", "-c", "sleep 99 & echo; wait"], folder) as tool:
            tool.stdout.readline()
            warnings.warn("working")
            for _ in range(steps):
                hashlib.pbkdf2_hmac("sha256", b"", b"", size)  # Deaf to signals, like a kernel.

signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell has its background jobs ignore it.
main()
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("load", ["100000 1000", "1 100000000"], ids=["short steps", "one step"])
def test_a_signal_ends_it_quietly_with_nothing_left(tmp_path, number, load):
    (tmp_path / "earlier").write_text("whole")
    words = [sys.executable, "-c", SCRIPT, "work", *load.split()]
    with psutil.Popen(words, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as running:
        assert running.stderr.readline() == "metaballs: working\n"
        children = running.children(recursive=True)
        running.send_signal(number)
        assert running.wait(10) in (-number, 128 + number)
        assert running.stderr.read() == ""
    assert len(children) == 2
    alive = psutil.wait_procs(children, 0.1)[1]
    assert {child.status() for child in alive if child.is_running()} <= {psutil.STATUS_ZOMBIE}
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"earlier": "whole"}


@pytest.mark.parametrize("arguments", ["--help", "demo --list"])
def test_a_closed_pipe_ends_it_quietly(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    words = [sys.executable, "-m", "metaballs", *arguments.split()]
    assert subprocess.run(words, stdout=writing, stderr=subprocess.PIPE).stderr == b""
    os.close(writing)


def test_help_shows_on_a_terminal_that_has_only_ascii():
    words = [sys.executable, "-m", "metaballs", "fpga", "build", "--help"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert b"--threshold" in subprocess.check_output(words, env=environment)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("mesh a_1.vtk a_2.vtk -o a.usdc", "from 'a_2.vtk' on"),
        ("mesh a.csv -o a.ply --cel 1", "Did you mean --cell?"),
    ],
)
def test_a_misuse_is_one_line(command, capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        command(*arguments.split())
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_help_does_not_load_the_engine():
    words = [sys.executable, "-X", "importtime", "-m", "metaballs", "render", "--help"]
    result = subprocess.run(words, capture_output=True, text=True, check=True)
    assert "--motion" in result.stdout
    assert "--radius" in result.stdout
    assert " numpy" not in result.stderr
