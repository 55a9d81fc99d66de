"""The built-in scenes. Each is a scene file, whose first line is a comment that describes it."""

from pathlib import Path

from metaballs import checks
from metaballs.scene.scene import Scene

DEMOS = {path.stem: path for path in sorted(Path(__file__).with_name("builtin").glob("*.toml"))}


def demo_file(name: str) -> Path:
    return checks.named("demo", str(name), DEMOS, Path)


def summary(name: str) -> str:
    return demo_file(name).read_text("utf-8").partition("\n")[0].removeprefix("# ")


def demo(name: str = "lava") -> Scene:
    """A built-in scene. `metaballs demo --list` names them."""
    return Scene.load(demo_file(name))
