"""Each ladder's scene, its steps in order, and the engine doing the same job."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.classic import cubes, divider, stamps
from metaballs.classic import demo_effect as effect
from metaballs.classic.steps import Draw, Motion, Step
from metaballs.classic.views import view_of_cells
from metaballs.field.field import Field
from metaballs.fpga import arithmetic, reference
from metaballs.fpga.design import Design
from metaballs.fpga.registers import Balls
from metaballs.meshing.mesh import mesh
from metaballs.rendering.picture import Picture
from metaballs.rendering.render import render
from metaballs.scene.demos import demo

ENGINE = "the engine"
SAMPLES, CELL = 128, 1 / 8
"""The grid for surface following."""

_MOMENT = 0.137
"""Seconds into a demo. By then the balls are between pixels, so rounding them shows."""


def _motion(field: Field, speed: float, low: float, high: float) -> Motion:
    speeds = np.random.default_rng(0).uniform(-speed, speed, field.centers.shape)
    return Motion(field.centers, speeds, low, high)


def _rendering(field: Field, size: tuple[int, int], style: str) -> Draw:
    out = np.empty((*size[::-1], 4), np.uint8)
    return lambda places: render(
        field.replace(centers=places + 0.5), None, "pixels", style, out=out
    )


def _on_screen(loop: Any, sizes: Callable[[], Array], colors: Any, placed: Any) -> Draw:
    """`placed` gives the places in the form that the loop takes."""
    tables, palette = sizes(), effect.palette_of(colors)
    screen = np.empty((effect.SIDE, effect.SIDE), np.uint32)

    def draw(places: Array) -> Array:
        loop(placed(places), tables, palette, screen)
        return screen

    return draw


def _demo_effect() -> list[Step]:
    inverse, cones = (demo(name).at(_MOMENT) for name in ("demo-effect", "cones"))
    point = Field([(300, 300)], 127.5, strengths=127.5, falloff="cone", threshold=255)
    masses = (60 * inverse.radii).astype(np.uint32)  # From 120,000 to 480,000.
    square = inverse.replace(radii=np.sqrt(masses), falloff="inverse-square")
    floats = partial(np.asarray, dtype=np.float32)

    def step(
        name: str, field: Field, colors: Any, sizes: Any, placed: Any, loop: Any, *idea: Any
    ) -> Step:
        motion = _motion(field, 3, 0, effect.SIDE - 1)
        return Step(
            name,
            field,
            motion if placed is floats else motion.in_fixed_point(),
            partial(_on_screen, loop, sizes, colors, placed),
            (*idea, loop),
            lambda values: colors(values.clip(max=255).astype(int)),
        )

    def in_floats(name: str, field: Field, colors: Any, sizes: Array, *code: Any) -> Step:
        return step(name, field, colors, partial(floats, sizes), floats, *code)

    def in_table(name: str, loop: Any, spacing: int, length: int) -> Step:
        tables = partial(effect.quotients, masses, spacing, length)
        return step(name, square, bent, tables, rounded, loop, loop, effect.quotients)

    sines, bent, grey, rounded = effect.sines, effect.bent_sines, effect.grey, effect.nearest_pixel
    radii = inverse.radii
    roots = partial(effect.root_quotients, radii)
    distance = in_floats("distance", point, grey, point.radii, effect.distance)
    sine_each = in_floats("sines", inverse, sines, radii, effect.sine_each)
    palette = in_floats("palette", inverse, sines, radii, effect.look_up, effect.palette_of, sines)
    engine = partial(_rendering, inverse, (effect.SIDE,) * 2, "palette")
    return [
        replace(distance, look=lambda values: grey(255 - values)),
        in_floats("cones", cones, grey, 2 * cones.radii, effect.cones),
        replace(sine_each, look=lambda values: sines(values.clip(max=255))),
        palette,
        in_floats("squared distance", square, bent, masses, effect.squared, effect.squared, bent),
        step("integers", square, bent, masses.copy, np.asarray, effect.integers),
        step("hoisted positions", square, bent, masses.copy, rounded, effect.hoisted, rounded),
        in_table("table, two tests", effect.two_tests, 128, 2048),
        in_table("table, one test", effect.one_test, 128, 2048),
        in_table("table, no test", effect.no_test, 256, 4096),
        step("square-root table", inverse, sines, roots, rounded, effect.root_table, roots.func),
        replace(palette, name=ENGINE, prepare=engine, code=(_rendering,)),
    ]


def _numpy_stamps() -> list[Step]:
    field = demo("two-tone").at(_MOMENT)
    motion, cut = _motion(field, 3, 0, stamps.SIDE - 1), stamps.threshold

    def looping(length: Callable[[float, float], float]) -> Draw:
        return lambda places: cut(stamps.add_up(places, field.radii, length))

    def windows(look: Callable[[Array], Array]) -> Draw:
        made = stamps.stamps_for(field.radii)
        return lambda places: look(stamps.add_windows(places.astype(int).tolist(), made))

    def step(name: str, prepare: Callable[[], Draw], *code: Any, look: Any = cut) -> Step:
        return Step(name, field, motion, prepare, (*code, look), look)

    loop, stamping, band = stamps.add_up, (stamps.stamps_for, stamps.add_windows), stamps.membrane
    engine = partial(_rendering, field, (stamps.SIDE,) * 2, "threshold")
    return [
        step("plain loop", lambda: looping(stamps.pythagoras), loop, stamps.pythagoras),
        step("linalg.norm", lambda: looping(stamps.norm), stamps.norm, loop),
        step("table of roots", lambda: looping(stamps.root_table()), stamps.root_table, loop),
        step("windows", lambda: windows(cut), *stamping),
        step("windows, membrane", lambda: windows(band), band, *stamping, look=band),
        Step(ENGINE, field, motion, engine, (_rendering,), cut),
    ]


def _hardware() -> list[Step]:
    """Centres and radii are whole pixels, so each error is that of the arithmetic alone."""
    places = np.array([(34, 34), (68, 54), (116, 22), (148, 48), (112, 72)])
    speeds = np.array([(2, 1), (-1, 1), (1, -1), (-2, -1), (1, 1)])
    radii = np.array([16, 12, 10, 16, 7])
    field = Field(places, radii, falloff="inverse-square")
    motion = Motion(places, speeds, 0, np.subtract(divider.SIZE, 1))

    def dividing(pixels: Array) -> Array:
        return divider.threshold(divider.add_quotients(pixels, radii))

    def looking_up(pixels: Array) -> Array:
        design = Design(Balls(pixels + 0.5, radii), buffer=divider.SIZE, style="threshold")
        return reference.values(design) >= design.threshold

    def step(name: str, prepare: Callable[[], Draw], clocks: int | None, *code: Any) -> Step:
        return Step(name, field, motion, prepare, code, stamps.threshold, clocks)

    division = divider.divide, divider.add_quotients, divider.threshold
    tables = reference.terms, arithmetic.log_table, arithmetic.antilog_table
    return [
        step("divider", lambda: dividing, divider.WORD_BITS, *division),
        step("logarithm tables", lambda: looking_up, 1, *tables),
        step(ENGINE, partial(_rendering, field, divider.SIZE, "threshold"), None, _rendering),
    ]


def _surface_following() -> list[Step]:
    field = demo("swarm").field.replace(colors=None)
    motion = _motion(field, 0.1, -6.5, 6.5)

    def marching(method: Callable[[Field, cubes.Grid], cubes.Marched]) -> Draw:
        grid = cubes.blank_grid(SAMPLES, CELL)
        return lambda places: method(field.replace(centers=places), grid)

    def meshing() -> Draw:
        return lambda places: mesh(field.replace(centers=places), CELL)

    def visits() -> Picture:
        cells = cubes.followed_cells(field, cubes.blank_grid(SAMPLES, CELL))
        return view_of_cells(*cells, SAMPLES - 1)

    def step(name: str, method: Any, *idea: Any) -> Step:
        code = method, *idea, cubes.fill_vertices, cubes.fill_faces
        return Step(name, field, motion, partial(marching, method), code)

    following = step("surface following", cubes.follow_surface, cubes.list_followed)
    return [
        step("full grid", cubes.full_grid, cubes.sample_all, cubes.list_crossed),
        replace(following, show_visits=visits),
        Step(ENGINE, field, motion, meshing, (meshing,)),
    ]


class Ladder(NamedTuple):
    title: str
    scene: str
    steps: Callable[[], list[Step]]
    """The last is the engine."""


LADDERS = {
    "demo-effect": Ladder("The demo effect", "6 balls at 600x600, compiled", _demo_effect),
    "numpy": Ladder("Python and NumPy", "5 balls at 128x128", _numpy_stamps),
    "hardware": Ladder("Hardware", "5 balls at 180x90, modelled in NumPy", _hardware),
    "surface-following": Ladder(
        "Surface following", "20 balls on a 128x128x128 grid, compiled", _surface_following
    ),
}


def ladder_name(choice: str | int) -> str:
    """From a name, or a place in the list."""
    names: dict[object, str] = {key: name for n, name in enumerate(LADDERS, 1) for key in (n, name)}
    if not isinstance(choice, str | int | np.integer) or choice not in names:
        raise ValueError(
            f"there is no ladder {checks.quoted(choice)}; choose from {', '.join(LADDERS)}"
        )
    return names[choice]


def ladder(name: str | int) -> list[Step]:
    """The steps of "demo-effect", "numpy", "hardware" or "surface-following"; or of 1 to 4."""
    return LADDERS[ladder_name(name)].steps()[:-1]
