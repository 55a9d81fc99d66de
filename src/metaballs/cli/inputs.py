"""The inputs of `render` and `view` as one scene, in which each is a layer."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import metaballs as mb
from metaballs.cli.cameras import CameraOptions
from metaballs.cli.options import BallOptions, parse_bounds
from metaballs.cli.scenes import is_particles, scene_in
from metaballs.io.patterns import is_pattern
from metaballs.messages import counted, say


def _words(text: str | None) -> list[str]:
    """Split at commas, but not at those of a colour such as rgb(0, 0, 0)."""
    return [] if text is None else [word.strip() for word in re.split(r",(?![^(]*\))", text)]


def _for_each(option: str, words: Sequence[str], count: int) -> list[str | None]:
    if len(words) not in (0, 1, count):
        raise ValueError(
            f"--{option} has {len(words)} values for {counted(count, 'input')}; give one for all,"
            " or one for each"
        )
    return [word or None for word in (words if len(words) == count else [*words, ""][:1] * count)]


def _opacity(word: str | None) -> float:
    try:
        return float(word or 1)
    except ValueError:
        raise ValueError(f"--opacity takes numbers from 0 to 1, not {word!r}") from None


def _unstyled(scene: mb.Scene) -> mb.Scene:
    if scene.is_layered:
        scene = scene.replace(field=[layer.replace(style=None) for layer in scene.layers])
    return scene.replace(style=None)


def _layers(path: Path, scene: mb.Scene, look: tuple[Any, ...]) -> list[mb.Layer]:
    """A molecule's ligands keep their own look, so that they show through its chains."""
    style, opacity, bounds = look
    if is_particles(path) and len(scene.layers) > 1:
        chains, *bound = (layer.replace(style=scene.style) for layer in scene.layers)
        if bounds is not None:
            from metaballs.scene.cutaway import pieces_in

            bound = [pieces_in(layer, bounds) for layer in bound]
        return [chains.replace(style=style or scene.style, opacity=opacity, bounds=bounds), *bound]
    return [mb.Layer(scene, style, opacity, bounds=bounds)]


def _require_distinct(paths: Sequence[Path]) -> None:
    """A shell turns frame_*.vtk into many names, which were meant as a film."""
    names = {re.sub(r"\d+", "{}", str(path)) for path in paths}
    if len(set(paths)) > 1 and len(names) == 1 and all(map(is_particles, paths)):
        raise ValueError(
            f"{str(paths[0])!r} and {str(paths[1])!r} look like frames; for a film, name them like"
            ' "frame_{}.vtk", or to draw them together, give --opacity 1'
        )


def _one_scale(
    balls: BallOptions, paths: Sequence[Path], film: bool
) -> tuple[BallOptions, set[Path]]:
    """Options under which a colour means the same in all inputs, and those that lack the attribute.

    If all lack it, none is named, and the first refuses it.
    """
    from metaballs.batch.file_frames import FileFrame, frame_count, frames_in, with_color_range
    from metaballs.sources.coloring import joined

    if len(paths) < 2 or balls.color_by is None:
        return balls, set()
    spans, unranged = {}, replace(balls, color_range=None)
    for path in paths:
        plays = is_pattern(path) or (film and balls.frame is None and frame_count(path, balls) > 1)
        frames = [*frames_in(path, balls).values()] if plays else [FileFrame(path)]
        if span := with_color_range(frames, unranged).color_range:
            spans[path] = span
    if not spans:
        return balls, set()
    shared = replace(balls, color_range=balls.color_range or joined([*spans.values()]))
    for note in balls.chosen_in(shared):
        say(note)
    return shared, set(paths) - spans.keys()


@Parameter(name="*", group="Layers")
@dataclass(frozen=True, kw_only=True)
class LayerOptions:
    opacity: str | None = None
    """From 0 to 1, for all inputs, or for each in turn, as in 0.4,1. --style and --color take such
    lists too."""
    section: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None
    """The part of an input to draw, as LOW:HIGH, such as ,0,: for its back half. Repeat it for
    each input in turn, with : for one that stays whole."""
    focus: str | None = None
    """The atoms to aim at, in the language of --select. What hides them is cut away."""

    def scene(
        self,
        paths: Sequence[Path],
        style: str | None,
        balls: BallOptions,
        camera: CameraOptions,
        dim: int | None,
        **reading: Any,
    ) -> mb.Scene:
        """With the styles and the camera's options. `reading` is for `scene_in`."""
        from metaballs.rendering.styles.catalog import STYLES, styles_for

        count, styles, colors = len(paths), _words(style), _words(balls.color)
        if not (self.opacity or self.section or len(styles) > 1 or len(colors) > 1):
            _require_distinct(paths)
        looks = zip(
            _for_each("style", styles if len(styles) > 1 else [], count),
            [*map(_opacity, _for_each("opacity", _words(self.opacity), count))],
            [parse_bounds(s, "section") for s in _for_each("section", self.section or [], count)],
            strict=True,
        )
        load = self._loader(paths, balls, _for_each("color", colors, count), camera, reading)
        if any(name in STYLES and name not in styles_for(2) for name in styles):
            dim = 3  # Flat particles are then a sheet.
        scenes = [load(place, dim) for place in range(count)]
        if any(scene.field.dim == 3 for scene in scenes):  # Flat points lie among the solids.
            scenes = [s if s.field.dim == 3 else load(n, 3) for n, s in enumerate(scenes)]
        if len(styles) == 1:
            scenes = [*map(_unstyled, scenes)]
        scene = scenes[0]
        if count > 1:
            each = zip(paths, scenes, looks, strict=True)
            layers = [layer for given in each for layer in _layers(*given)]
            # Each input's style and bounds are now its layer's.
            whole = dict.fromkeys(["motion", "style", "bounds", "seconds", "fps"])
            scene = scene.replace(field=layers, **whole)
        elif self.opacity or self.section:
            bare = scene.replace(style=None, bounds=None)
            scene = scene.replace(field=_layers(paths[0], bare, next(looks)), motion=None)
        if len(styles) == 1:
            scene = scene.replace(style=styles[0])
        return (camera if self.focus is None else camera.without_side()).applied(scene)

    def _loader(
        self,
        paths: Sequence[Path],
        balls: BallOptions,
        colors: Sequence[str | None],
        camera: CameraOptions,
        reading: dict[str, Any],
    ) -> Callable[[int, int | None], mb.Scene]:
        """An option goes to the inputs that can use it. If none can, all get it, and refuse."""
        any_particles = any(map(is_particles, paths))
        if self.focus is not None and not is_particles(paths[0]):
            raise ValueError(
                f"--focus is for a molecule, as the first input, not {paths[0].name!r}"
            )

        colored = [p for p, c in zip(paths, colors, strict=True) if is_particles(p) and not c]
        balls, lacking = _one_scale(replace(balls, color=None), colored, reading.get("film", False))

        def is_film(path: Path) -> bool:
            from metaballs.batch.file_frames import frame_count

            return is_pattern(path) or (is_particles(path) and frame_count(path, balls) > 1)

        def load(place: int, dim: int | None) -> mb.Scene:
            path, color, own = paths[place], colors[place], dict(reading)
            recipe = balls if is_particles(path) or not any_particles else BallOptions()
            if len(paths) > 1:
                own["beside_others"] = True
                recipe = recipe.uncolored() if color or path in lacking else recipe
                limited = own.get("first") is not None or own.get("last") is not None
                if limited and not is_film(path) and any(map(is_film, paths)):
                    own |= {"first": None, "last": None}
            if self.focus is not None and place == 0:
                own |= {"focus": self.focus, "camera": camera.side()}
            scene = scene_in(path, replace(recipe, color=color), dim, **own)
            if path in lacking and not color:
                say(f"{path} has no {balls.color_by!r}, and keeps its own colours.")
            return scene

        return load
