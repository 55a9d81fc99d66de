"""A 3D scene, seen from wherever it is dragged to: coarse while it moves, and sharp at rest."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.rendering.camera import Camera
from metaballs.rendering.layered.layer import Layer
from metaballs.rendering.picture import Picture
from metaballs.rendering.raytrace.framing import Framing, fit_camera
from metaballs.rendering.raytrace.prepared import Framed
from metaballs.rendering.render import has_floor, render_prepared, setup_for, trace_pixels
from metaballs.rendering.styles.base import Style
from metaballs.rendering.styles.catalog import style_for, styles_for
from metaballs.rendering.styles.traced import Lit
from metaballs.scene.base import summary
from metaballs.scene.scene import Scene
from metaballs.viewer.mode import FIRST_SIZE, Mode, after
from metaballs.viewer.toolkit import pygame

_BUDGET = 1 / 36
"""Seconds to trace a moving frame in, which leaves the window enough for 30 frames a second."""
_COARSEST = 4.0
"""Rays that are farther apart share less work, so a coarser picture gains little."""
_PATIENCE = 8
"""Frames with no change before the sharp one, which would hold up a drag."""
_DEGREES = 0.4
"""For each pixel of a drag."""
_NOTCH = 1.12
_ZOOMS = 100
"""The most notches in or out."""


class _View(NamedTuple):
    """All that a picture depends on."""

    prepared: Framed
    framing: Framing
    style: Style


class OrbitMode(Mode):
    controls = MappingProxyType(
        {
            "Drag": "orbit",
            "Right drag": "pan",
            "Wheel": "zoom",
            "S, Shift+S": "change the style",
            "G": "floor on or off",
            "O": "perspective on or off",
            "T": "turntable on or off",
            "R": "frame the scene again",
            "W": "write the scene to a file",
        }
    )

    camera: Camera

    def __init__(self, scene: Scene, sides: tuple[int, ...] = FIRST_SIZE) -> None:
        self.given, self.time, self.turning = scene, 0.0, scene.turntable
        self.style, self.prepared = style_for(scene.style, 3), scene.prepared(0)
        self.layers = scene.layers_at(0)
        # Coming round to the scene's own style brings back its settings.
        self.styles = styles_for(3) | {self.style.name: self.style}
        self._frame(sides)
        self.coarseness = 1.0
        """How many pixels wide the pixels of a moving frame are."""
        self.shown: _View | None = None
        self.rest = 0
        self.image: Any = None

    @property
    def scene(self) -> Scene:
        """As it is now seen."""
        seen = {"camera": self.camera, "style": self.style, "size": self._size}
        return self.given.replace(**seen, turntable=self.turning)

    @property
    def size(self) -> tuple[int, int]:
        return self._size

    @property
    def status(self) -> list[str]:
        return [summary(self.layers), *self._style_names]

    @property
    def _style_names(self) -> list[str]:
        return [*dict.fromkeys((layer.style or self.style).name for layer in self.layers)]

    @property
    def document(self) -> tuple[str, Callable[[Path], None]]:
        return ".toml", self.scene.save

    def advance(self, seconds: float) -> None:
        self.time += seconds
        layers = self.given.layers_at(self.time)
        if [*map(_look, layers)] != [*map(_look, self.layers)]:
            self.layers, self.prepared = layers, self.given.prepared_from(layers)
        if self.turning:
            self.camera = self.camera.orbited(360 * seconds / self.given.seconds)

    def draw(self, surface: Any) -> None:
        self._size = surface.get_size()
        view = _View(self.prepared, Framing(self.camera, self._size), self.style)
        self.shown, self.rest = view, self.rest + 1 if view == self.shown else 0
        if self.rest == 0:
            self.image = self._coarse(view)
        elif self.rest == _PATIENCE:
            self.image = _image(self.picture().pixels)
        surface.blit(self.image, (0, 0), special_flags=pygame.BLEND_PREMULTIPLIED)

    def picture(self) -> Picture:
        framing = Framing(self.camera, self._size)
        return render_prepared(
            self.prepared, framing, self.style, self.given.background, device=self.device
        )

    def _coarse(self, view: _View) -> Any:
        """One ray for each pixel, or for fewer if the frames before were too slow."""
        prepared, (camera, size), style = view
        width, height = (max(round(side / self.coarseness), 1) for side in size)
        framing = Framing(camera, (width, height))
        setup = setup_for(prepared, framing, style, self.given.background, self.device)
        start = time.perf_counter()
        image = _image(trace_pixels(setup, False, None, self.device))
        # One slow frame, such as one that waited for the compiler, changes little.
        change = np.clip(((time.perf_counter() - start) / _BUDGET) ** 0.5, 0.9, 1.4)
        self.coarseness = float(np.clip(self.coarseness * change, 1, _COARSEST))
        return image if (width, height) == size else pygame.transform.smoothscale(image, size)

    def handle(self, event: Any) -> None:
        if event.type == pygame.MOUSEMOTION and event.buttons[0]:
            self.camera = self.camera.orbited(-_DEGREES * event.rel[0], _DEGREES * event.rel[1])
        elif event.type == pygame.MOUSEMOTION and any(event.buttons):
            self._pan(*event.rel)
        elif event.type == pygame.MOUSEWHEEL and abs(self.zoom + event.y) <= _ZOOMS:
            self.zoom += event.y
            self.camera = self.camera.zoomed(_NOTCH**event.y)
        elif event.type == pygame.KEYDOWN:
            self._press(event.key, -1 if event.mod & pygame.KMOD_SHIFT else 1)

    def _frame(self, sides: tuple[int, ...]) -> None:
        camera = self.given.camera or Camera()
        floor = has_floor(self.prepared, self.style)
        self.camera, self._size = fit_camera(self.prepared, camera, sides, floor, True)
        self.zoom = 0

    def _pan(self, right: int, down: int) -> None:
        """What is as far away as the target stays under the pointer."""
        lens = self.camera.replace(orthographic=True).lens(*self._size)
        shift = np.multiply(lens.across, right) + np.multiply(lens.down, down)
        position, target = self.camera.position - shift, self.camera.target - shift
        self.camera = self.camera.replace(position=position, target=target)

    def _press(self, key: int, step: int) -> None:
        if key == pygame.K_s:
            self.style = after(self.style.name, self.styles, step)
        elif key == pygame.K_g:
            floor = not self.style.floor
            lit = {n: replace(s, floor=floor) for n, s in self.styles.items() if isinstance(s, Lit)}
            self.styles |= lit
            self.style = self.styles[self.style.name]
        elif key == pygame.K_o:
            self.camera = self.camera.replace(orthographic=not self.camera.orthographic)
        elif key == pygame.K_t:
            self.turning = not self.turning
        elif key == pygame.K_r:
            self._frame(self._size)


def _look(layer: Layer) -> tuple[Any, ...]:
    """Equal for layers that are drawn alike."""
    return id(layer.subject), layer.style, layer.opacity, id(layer.bounds)


def _image(pixels: Array) -> Any:
    """Premultiplied, or scaling would give edges the black of the clear pixels.

    Its bytes are in a screen's usual order, in which pygame blends many times as fast.
    """
    image = pygame.image.frombuffer(pixels.data, pixels.shape[1::-1], "RGBA")
    return image.convert(pygame.Surface((1, 1), pygame.SRCALPHA, 32)).premul_alpha()
