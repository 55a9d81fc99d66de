from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

import metaballs as mb
from metaballs.viewer.toolkit import pygame

IMAGE = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)


@pytest.fixture
def melt(command):
    Image.fromarray(IMAGE).save("in.png")
    return lambda words: command("melt", "in.png", *words.split())


def frames(path):
    with Image.open(path) as image:
        return np.array([frame.convert("RGBA") for frame in ImageSequence.Iterator(image)], int)


def test_a_picture_is_what_python_draws(melt):
    assert "8x6 texels on 512x384 pixels" in melt("-o a.png")
    assert np.array_equal(frames("a.png")[0], mb.BlobGrid(IMAGE).render())
    melt("-o a.png --melt 0.6 --filter nearest --size 90 --texels 4 --background red")
    expected = mb.BlobGrid(IMAGE, 4).render(90, 0.6, "nearest", background="red")
    assert np.array_equal(frames("a.png")[0], expected)
    melt("-o a.png --textures --size 99")
    assert np.array_equal(frames("a.png")[0], mb.BlobGrid(IMAGE).textures().picture(99))


def test_a_size_of_another_shape_does_not_stretch_the_blobs(melt):
    melt("-o a.png --size 200x60 --melt 1")
    assert np.flatnonzero(frames("a.png")[0, 30, :, 3]).tolist() == list(range(60, 140))


def test_an_animation_melts_and_comes_back(melt):
    assert "60 frames" in melt("-o a.apng --size 64 --fps 10")
    opacity = frames("a.apng")[..., 3].mean((1, 2))
    assert (opacity[0] < 180, opacity[38], opacity[-1] < 180) == (True, 255, True)


@pytest.mark.parametrize(("seconds", "ball"), [(0.7, False), (6, False), (4, True)])
def test_the_loop_has_no_jump(seconds, ball):
    grid = mb.BlobGrid(IMAGE)
    loop = np.array([f.pixels for f in grid.frames(seconds, size=48, melt=0.3, ball=ball)], int)
    changes = abs(loop - np.roll(loop, 1, 0)).mean((1, 2, 3))
    assert changes[0] <= changes[1:].max()
    assert changes.max() > 1
    assert grid.resting


def test_the_demo_is_listed_and_plays(command):
    assert "\nmelt " in command("demo", "--list")
    assert "melt.gif: 18x18 texels" in command("demo", "melt", "--size", 60, "--fps", 4)
    assert frames("melt.gif").shape[1:] == (60, 60, 4)
    with pytest.raises(SystemExit, match="--style does not apply to the demo 'melt'"):
        command("demo", "melt", "--style", "glow")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-o in.png", "is the input"),
        ("-o a.svg", "must be one of .png"),
        ("-o a.gif --melt 2", "melt must be a number from 0 to 1"),
        ("-o a.gif --textures", "--textures draws a picture"),
        ("-o a.png --ball", "--ball needs an animation"),
        ("-o a.png --texels 0", "texels must be a whole number"),
    ],
)
def test_a_mistake_is_one_message_and_writes_nothing(melt, words, message):
    with pytest.raises(SystemExit, match=message):
        melt(words)
    assert [path.name for path in Path().iterdir()] == ["in.png"]


def test_view_opens_an_image_as_blobs(command, melt, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    keys = [pygame.event.Event(pygame.KEYDOWN, key=key) for key in (pygame.K_p, pygame.K_ESCAPE)]
    monkeypatch.setattr(pygame.event, "get", lambda: keys)
    assert "Saved in-1.png" in command("view", "in.png", "--size", "200x160")
    assert tuple(frames("in-1.png")[0, 82, 70, :3]) == tuple(IMAGE[2, 2])
    with pytest.raises(SystemExit, match="--radius does not apply to an image"):
        command("view", "in.png", "--radius", 2)
