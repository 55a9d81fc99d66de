"""Makes the README's pictures. Run it as `python docs/gallery.py [1hvr.pdb]`.

The pocket is drawn only if it is given that entry of the Protein Data Bank.
"""

import runpy
import sys
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image

import metaballs as mb

FOLDER = Path(__file__).absolute().with_name("gallery")
HEIGHT = 200
QUALITY = 70
"""Keeps each animation under 400 kB."""
DARK = "#14102b"


def lava_lamp() -> mb.Scene:
    """The README's program."""
    centers = [(0, 0), (3, 2), (1, 5), (4, 7), (0, 9), (3, 10)]
    colors = ["deeppink", "tomato", "orange"] * 2
    field = mb.Field(centers, [1, 1.3, 0.8, 1.1, 1.4, 0.7], colors=colors, reach=2.5)
    return mb.Scene(field, mb.Lava(), seconds=4, style="glossy", background="#1b0b2e")


def styles() -> Image.Image:
    """One field in each style, and then water before a tiled wall."""
    centers = [(0, 0), (2.5, 0.5), (0.3, 2.6), (3.7, 3.7), (-1.3, 4.5), (3.6, -1.6)]
    colors = ["#ff4f8b", "#ffb224", "#7a4dff", "#19c3e6", "#2ee6a0", "#ff6b3d"]
    field = mb.Field(centers, [1.2, 0.9, 1.1, 0.8, 0.5, 0.45], colors=colors, reach=2.4)
    looks = "solid", "threshold", "membrane", mb.Palette("magma", 8, top=1.5), "glow", "glossy"
    looks += "toon", "normals"
    bounds = (-3.2, -3.2), (5.8, 5.8)
    pictures = [mb.render(field, HEIGHT, bounds, look, background=DARK) for look in looks]
    pictures += [mb.render(water(), (2 * HEIGHT, HEIGHT), ((0, -8), (70, 27)), "glossy")]
    tiles = np.indices((HEIGHT, 2 * HEIGHT)) // 20
    wall = Image.fromarray((245 - 35 * (tiles.sum(axis=0) % 2)).astype(np.uint8)).convert("RGBA")
    pictures[-1] = Image.alpha_composite(wall, Image.fromarray(pictures[-1].pixels))
    return Image.fromarray(np.vstack([np.hstack(pictures[:5]), np.hstack(pictures[5:])])).convert(
        "RGB"
    )


def water() -> mb.Field:
    """A translucent wave and its spray."""
    random, points = np.random.default_rng(1), np.mgrid[1:70, :27].reshape(2, -1).T
    wave = points[points[:, 1] > 9 + 6 * np.sin(points[:, 0] / 8)]
    spray = random.normal((38, -1), (9, 2.5), (25, 2))
    centers = np.vstack([wave + random.normal(0, 0.07, wave.shape), spray])
    return mb.Field(centers, 0.75, colors="#1e9bffa0")


def materials() -> Image.Image:
    """One 3D field in each lit style, side by side."""
    turns = np.linspace(0, 2 * np.pi, 7, endpoint=False)
    ring = np.column_stack([2.1 * np.cos(turns), 2.1 * np.sin(turns), 0.8 * np.sin(2 * turns)])
    colors = [
        "#ff4f8b",
        "#ff6b3d",
        "#ffb224",
        "#2ee6a0",
        "#19c3e6",
        "#4d7cff",
        "#9a4dff",
        "#ffb224",
    ]
    radii = [0.95, 0.7, 1.0, 0.65, 0.9, 0.7, 0.8, 0.55]
    field = mb.Field([*ring, (0, 0, 2.4)], radii, colors=colors)
    looks = (kind(floor=True) for kind in (mb.Glossy, mb.Matte, mb.Metal, mb.Glass, mb.Toon))
    size = HEIGHT * 6 // 5, HEIGHT
    pictures = [mb.render(field, size, style=look, background="white") for look in looks]
    return Image.fromarray(np.hstack(pictures)).convert("RGB")


def splash() -> mb.Field:
    """The crown that a drop throws up, as the particles of a fluid."""
    points = np.mgrid[-6:6:0.1, -6:6:0.1, 0:4:0.1].reshape(3, -1).T
    x, y, z = points.T
    distance, points_of_crown = np.hypot(x, y), np.cos(6 * np.arctan2(y, x)) ** 6
    pool = (distance < 5.5) & (z < 0.45 + 0.25 * np.cos(4 * (distance - 2)))
    off_wall, top = abs(distance - 2 - 0.12 * z**2), 1.7 + 0.9 * points_of_crown
    wall = (off_wall < 0.4 - 0.1 * z) & (z < top)
    drops = (np.hypot(off_wall, z - 3.15) < 0.22) & (points_of_crown > 0.7)
    return mb.fluid(points[pool | wall | drops], 0.05)


def tank() -> mb.Picture:
    """A dam break in a glass tank."""
    inputs = runpy.run_path(str(FOLDER.parents[1] / "benchmarks" / "inputs.py"))
    positions = inputs["dam_break"](250_000)
    size = positions.max(axis=0) + inputs["RADIUS"]
    inside = mb.box(size / 2 + (0, 0, 0.1), size + (0, 0, 0.2), 0)
    walls = mb.mesh(mb.box(size / 2 - (0, 0, 0.05), size + (0.2, 0.2, 0.1), 0)).cut(inside)
    water = mb.fluid(positions, inputs["RADIUS"]) & inside
    layers = [mb.Layer(water, "water"), mb.Layer(walls, mb.Glass(color="#eef7f2"))]
    return mb.render(layers, (HEIGHT * 3, HEIGHT * 2), camera=mb.Camera(azimuth=20, elevation=22))


def example(name: str) -> dict[str, Any]:
    """Its names. It runs in a folder of its own, since it may write files."""
    script = FOLDER.parents[1] / "examples" / f"{name}.py"
    with TemporaryDirectory() as folder, chdir(folder):
        return runpy.run_path(str(script))


def printing_guide(*words: str) -> dict[str, Any]:
    """The names from the first block of Python that has each of these words."""
    page, names = (FOLDER.parent / "guides" / "printing.md").read_text("utf-8"), {}
    blocks = [part.split("```")[0] for part in page.split("```python")[1:]]
    with TemporaryDirectory() as folder, chdir(folder):
        for word in words:
            exec(next(block for block in blocks if word in block), names)
    return names


def models() -> Iterator[tuple[str, mb.Picture]]:
    """The examples."""
    hand, ring, guide = example("hand"), example("ring"), printing_guide("cat =", "vase, rim =")
    size, front = (HEIGHT, HEIGHT), mb.Camera(azimuth=15, elevation=10)
    yield "hand", mb.render(hand["field"], size, hand["base"], camera=front, background=DARK)
    bored = mb.mesh(ring["field"]).cut(ring["drill"])
    yield "ring", mb.render(bored, size, style="metal", background=DARK)
    yield "cat", mb.render(guide["cat"], size, guide["base"], camera=front, background=DARK)
    above = mb.Camera(elevation=28)
    yield "vase", mb.render(guide["vase"], size, guide["rim"], camera=above, background=DARK)
    yield "bracket", mb.render(example("bracket")["field"], size, background=DARK)


def penguins() -> Image.Image:
    """Whole, and in section through its drain holes."""
    penguin, size = example("penguin"), (HEIGHT * 9 // 10, HEIGHT)
    drained = mb.mesh(penguin["field"]).cut(penguin["drains"])
    section = mb.Layer(drained, mb.Matte(color="#ffb224"), bounds=((None, 0, None), None))
    camera = mb.Camera(azimuth=20, elevation=15)
    views = [mb.render(f, size, camera=camera, background=DARK) for f in (drained, section)]
    return Image.fromarray(np.hstack(views)).convert("RGB")


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    for name in ("lava", "logo", "fireflies"):
        mb.demo(name).replace(size=HEIGHT, fps=16).save(FOLDER / f"{name}.webp", quality=QUALITY)
    lava_lamp().replace(size=HEIGHT).save(FOLDER / "five-lines.webp", quality=QUALITY)
    mb.demo("membrane").replace(size=HEIGHT).save(FOLDER / "membrane.webp")
    mb.demo("demo-effect").replace(size=HEIGHT).save(FOLDER / "demo-effect.png", time=4)
    frames = mb.BlobGrid.demo().frames(5, 16, size=HEIGHT, ball=True, background=DARK)
    mb.animate(frames, FOLDER / "melt.webp", 16, quality=QUALITY)
    materials().save(FOLDER / "materials.png", optimize=True)
    solid = {"size": (HEIGHT, HEIGHT), "fps": 12, "background": DARK}
    mb.demo("swarm").replace(**solid).save(FOLDER / "swarm.webp", quality=QUALITY)
    cactus = mb.demo("sculpture").replace(**solid, turntable=True, seconds=6)
    cactus.save(FOLDER / "sculpture.webp", quality=QUALITY)
    mb.render(splash(), (HEIGHT * 8 // 5, HEIGHT), background=DARK).save(FOLDER / "splash.png")
    tank().save(FOLDER / "tank.png")
    for entry in sys.argv[1:]:
        pocket = mb.Scene.from_atoms(mb.read(entry), focus="resname XK2")
        pocket.replace(size=(HEIGHT * 2, HEIGHT * 2), background="white").save(
            FOLDER / "pocket.png"
        )
    for name, picture in models():
        picture.save(FOLDER / f"{name}.png")
    penguins().save(FOLDER / "penguin.png", optimize=True)
    word = example("word")["scene"].replace(size=HEIGHT * 89 // 62, fps=16)
    word.save(FOLDER / "word.webp", quality=QUALITY)
    styles().save(FOLDER / "styles.png", optimize=True)


if __name__ == "__main__":
    main()
