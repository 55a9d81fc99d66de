from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image

import metaballs as mb

SMALL = "--size", 40, "--fps", 2


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGBA"))


def test_demo_alone_writes_a_looping_lava_lamp_and_replaces_no_file(command):
    Path("lava.gif").write_text("mine")
    assert "lava-2.gif: 16 frames" in command("demo", *SMALL)
    assert Path("lava.gif").read_text() == "mine"
    with Image.open("lava-2.gif") as image:
        assert (image.n_frames, image.info["loop"], image.height) == (16, 0, 40)


def test_a_demos_format_suits_what_the_options_make_of_it(command):
    assert "logo.webp" in command("demo", "logo", *SMALL)
    assert "logo.gif" in command("demo", "logo", "--background", "Navy", *SMALL)
    assert "logo.png" in command("demo", "logo", "--motion", "none", *SMALL)


@pytest.mark.parametrize("ending", ["png", "svg"])
def test_frames_keep_their_files_numbers_and_are_written_all_or_none(command, ending):
    for number in ("08", "09", "10"):
        Path(f"f{number}.csv").write_text(f"x,y,radius\n{int(number)},0,1\n")
    words = "render", "f{}.csv", "-o", f"p{{}}.{ending}", "--first", 9, "--size", 20
    command(*words, "--bounds", "5,-2:15,2")
    earlier = {path.name: path.read_bytes() for path in Path().glob("[p.]*")}
    assert sorted(earlier) == [f"p09.{ending}", f"p10.{ending}"]
    Path("f10.csv").write_text("x,y,radius\n1,0,-1\n")
    with pytest.raises(SystemExit, match=r"f10\.csv"):
        command(*words, "--bounds", "7,-2:15,2", "--color", "red")
    assert {path.name: path.read_bytes() for path in Path().glob("[p.]*")} == earlier


def test_one_file_of_many_frames_is_a_film_unless_a_frame_or_a_motion_is_given(command):
    np.save("run.npy", np.arange(5.0)[:, None, None] + [(0, 0), (3, 0), (0, 3), (4, 4)])
    words = "render", "run.npy", "-o", "a.gif", "--radius", 1, *SMALL
    assert "5 frames" in command(*words)
    assert "2 frames" in command(*words, "--first", 3)
    assert "1 frame," in command(*words, "--frame", 3)
    assert "8 frames" in command(*words, "--motion", "orbit")


def test_every_listed_demo_can_be_copied_out_with_its_comments(command):
    lines = command("demo", "--list").splitlines()
    assert len(lines) >= 7
    for name, summary in (line.split(maxsplit=1) for line in lines if line[:5] != "melt "):
        command("demo", name, "-o", "mine.toml")
        assert Path("mine.toml").read_text("utf-8").startswith(f"# {summary}")


def test_a_copied_demo_renders_as_the_demo_does(command):
    command("demo", "logo", "-o", "logo.toml")
    command("render", "logo.toml", "-o", "a.png", "--time", 1.5)
    assert np.array_equal(pixels("a.png"), mb.demo("logo").render(1.5))
    assert pixels("a.png")[0, 0, 3] == 0


def test_options_replace_a_scenes_settings(command):
    mb.Scene(mb.ball((0, 0), reach=3), "bounce", style="glow").save("a.json")
    options = "--style solid --background navy --size 30x20 --motion lava --seed 5 --seconds 2"
    command("render", "a.json", "-o", "b.toml", *options.split(), "--falloff", "gaussian")
    scene = mb.Scene.load("b.toml")
    assert (scene.style, scene.background, scene.size) == (mb.Solid(), "navy", (30, 20))
    assert (scene.motion, scene.seconds, scene.field.falloff) == (mb.Lava(seed=5), 2, mb.Gaussian())


def test_particles_become_a_picture_an_animation_and_an_outline(command):
    Path("a.csv").write_text("x,y,radius\n0,0,1\n9,0,2\n")
    command("render", "a.csv", "-o", "a.png", "--color", "red", "--bounds", "-2,-2:12,2")
    assert (pixels("a.png")[..., 3] / 255).mean() == pytest.approx(5 * np.pi / 56, rel=0.02)
    assert "6 frames" in command(
        "render", "a.csv", "-o", "a.gif", "--motion=orbit", "--seconds=3", *SMALL
    )
    assert "2 loops" in command(
        "render", "a.csv", "-o", "a.svg", "--unit=cm", "--bounds=-2,-3:12,3", "--lines"
    )
    assert 'width="140mm"' in Path("a.svg").read_text()
    assert 'fill="none"' in Path("a.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("demo nope", "unknown demo 'nope'; choose from"),
        ("demo swarm -o a.svg", "the scene is 3D"),
        ("demo logo --seed 2", "a seed is for"),
        ("render none.toml -o a.png", "none.toml: No such file"),
        ("render sprite.png -o a.gif", "give it to metaballs melt"),
        ("demo melt -o a.png --quality 50", "--quality does not apply to a picture"),
        ("render a.toml -o a.toml", "is the input"),
        ("render a.toml -o a.doc", "its ending must be one of"),
        ("render a.toml -o a.png --style shiny", "unknown style 'shiny'"),
        ("render a.toml -o a.png --size big", "--size must be"),
        ("render a.toml -o a.gif --seconds -1", "seconds must be"),
    ],
)
def test_a_failure_is_one_message_and_writes_nothing(command, arguments, message):
    Path("a.toml").write_text("balls = [{center = [0, 0]}]")
    with pytest.raises(SystemExit, match=message):
        command(*arguments.split())
    assert [path.name for path in Path().iterdir()] == ["a.toml"]


def test_a_demos_name_serves_as_an_input(command):
    command("render", "logo", "-o", "a.png", "--size", 40)
    assert max(Image.open("a.png").size) == 40


def test_flat_particles_are_a_2d_fluid_with_an_outline(command):
    np.save("pool.npy", np.indices((20, 10, 1)).reshape(3, -1).T * 0.1)
    said = command("render", "pool.npy", "-o", "pool.svg", "--fluid")
    assert "Using --radius 0.05" in said
    assert Path("pool.svg").read_text().count("<path") == 1


def test_a_2d_solvers_y_may_point_up(command):
    Path("a.csv").write_text("x,y,radius\n0,0,2\n0,9,0.5\n")
    command("render", "a.csv", "-o", "a.png", "--size", 64, "--up", "y")
    covered = (np.asarray(Image.open("a.png"))[..., 3] > 127).sum(axis=1)
    assert covered[32:].sum() > 5 * covered[:32].sum() > 0
    command("render", "a.csv", "-o", "a.geojson", "--up", "y")
    assert shapely.from_geojson(Path("a.geojson").read_text()).bounds[3] == pytest.approx(9.5, 0.01)
