"""Every kind of output is written whole or not at all, whatever stands in its place."""

import os
import signal
import stat
from contextlib import contextmanager

import numpy as np
import pytest

import metaballs as mb
from metaballs.fpga import tools
from metaballs.io.depths import save_depth
from metaballs.io.meshes.raw import save_raw
from metaballs.io.output import drafting

resource = pytest.importorskip("resource")

FLAT = mb.Field([(0, 0), (2, 1)])
NOISE = np.random.default_rng(0).integers(256, size=(3, 40, 40, 3), dtype=np.uint8)
SAVERS = {
    "png webp jpg tif bmp": lambda path: mb.render(FLAT, 200).save(path),
    "svg dxf geojson": lambda path: mb.outline(FLAT).save(path),
    "ply stl 3mf obj glb vtk vtp usdc usda": lambda path: mb.mesh(mb.ball((0, 0, 0))).save(path),
    "gif webp apng mp4 webm {}.png": lambda path: mb.animate(NOISE, path),
    "depth.npy depth.tif": lambda path: save_depth(np.ones((40, 40), np.float32), path),
    "raw": lambda path: save_raw(mb.mesh(mb.ball((0, 0, 0), attributes={"a": 1})).data, path),
    "toml json": lambda path: mb.Scene(FLAT).save(path),
}


@contextmanager
def full_disk(room):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def write(path):
    with drafting(path) as draft:
        draft.write_text("new")


@pytest.mark.parametrize(
    ("ending", "save"), [(each, save) for some, save in SAVERS.items() for each in some.split()]
)
def test_a_full_disk_is_an_error_and_leaves_the_earlier_file(tmp_path, ending, save):
    save(path := tmp_path / f"earlier.{ending}")
    earlier = contents(tmp_path)
    size = min(map(len, earlier.values()))
    for room in (0, size // 2, size - 9):
        with pytest.raises(OSError, match="too large"), full_disk(room):
            save(path)
        assert contents(tmp_path) == earlier


def test_a_tool_that_overlooks_a_full_disk_is_not_believed(tmp_path):
    with pytest.raises(OSError, match="too large"), full_disk(100):
        tools.run("careless", ["true"], tmp_path)


def test_a_link_is_written_through_and_the_file_keeps_its_permissions(tmp_path):
    (private := tmp_path / "private").touch(0o600)
    (link := tmp_path / "link").symlink_to(private)
    write(link)
    assert link.is_symlink()
    assert (private.read_text(), stat.S_IMODE(private.stat().st_mode)) == ("new", 0o600)


def test_what_is_no_ordinary_file_is_left_alone(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "lost").symlink_to("nowhere/file")
    for name, cause in dict(pipe="ordinary", loop="ordinary", lost="does not exist").items():
        with pytest.raises(OSError, match=cause):
            write(tmp_path / name)
    assert (tmp_path / "pipe").is_fifo()


@pytest.mark.parametrize(("name", "cause"), [("file", "it is"), ("", "its folder is")])
def test_what_is_read_only_is_refused(tmp_path, monkeypatch, name, cause):
    (tmp_path / "file").write_text("old")
    # Real permissions would not stop root.
    monkeypatch.setattr(os, "access", lambda path, _: path != tmp_path / name)
    with pytest.raises(PermissionError, match=f"{cause} read-only"):
        write(tmp_path / "file")
    assert contents(tmp_path) == {"file": b"old"}


def test_an_input_that_fails_meanwhile_is_not_blamed_on_the_output(tmp_path):
    with pytest.raises(FileNotFoundError, match="input"), drafting(tmp_path / "result"):
        (tmp_path / "input").read_text()


def test_a_folder_that_only_seems_writable_is_refused_at_once(tmp_path, monkeypatch):
    """As on Windows, where `os.access` knows nothing of permissions."""
    frames = [np.zeros((2, 2))] * 2
    mb.animate(frames, tmp_path / "warm.gif")

    def refuse(*_, **__):
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(os, "open", refuse)
    with pytest.raises(PermissionError, match=r"a\.gif': its folder is read-only"):
        mb.animate(frames, tmp_path / "a.gif")
