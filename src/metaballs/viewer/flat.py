"""A 2D scene, whose balls can be edited while it plays."""

from collections import deque
from collections.abc import Callable
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.field.falloffs import FALLOFFS
from metaballs.field.field import Field
from metaballs.field.pointer import following
from metaballs.field.selecting import selection
from metaballs.rendering.layered.layer import Layer
from metaballs.rendering.picture import Picture
from metaballs.rendering.render import render
from metaballs.rendering.styles.catalog import styles_for
from metaballs.rendering.viewport import frame
from metaballs.scene.base import summary
from metaballs.scene.scene import Scene
from metaballs.viewer import edits
from metaballs.viewer.edits import NEW, Moment
from metaballs.viewer.mode import FIRST_SIZE, Mode, after, window_for
from metaballs.viewer.toolkit import pygame

_SLACK, _FIRST_RADIUS = 8, 40
"""In pixels: how far a click may miss a tiny ball, and the size of a ball in an empty scene."""
_NOTCH = 1.1
_UNDOS = 100


class _Drag(NamedTuple):
    body: Array
    """Which balls, as a mask."""
    grip: Array
    """From the pointer to their centres."""
    former: Array
    found: Field
    """As it was before the press."""


def _framed(scene: Scene) -> Array:
    """Sides that the scene leaves open get some room for new balls."""
    view = np.array(scene.view)
    return view + np.sign(scene.box) * np.isinf(scene.box) * 0.1 * np.ptp(view, axis=0).max()


class FlatMode(Mode):
    controls = MappingProxyType(
        {
            "Drag": "move a ball",
            "Click": "add a ball",
            "Shift+click": "add one that carves",
            "Right click": "remove a ball",
            "Wheel": "resize a ball, or zoom",
            "S, Shift+S": "change the style",
            "F, Shift+F": "change the falloff",
            "Z": "undo",
            "R": "frame the scene again",
            "W": "write the scene to a file",
        }
    )

    def __init__(self, scene: Scene) -> None:
        self.moment, self.field = Moment(scene, 0.0), scene.at(0)
        self.saved = scene.field
        self.history: deque[Moment] = deque(maxlen=_UNDOS)
        self.drag: _Drag | None = None
        self.pointer = 0, 0
        self.pointing = self.shifted = False
        # Coming round to the scene's own style or falloff brings back its settings.
        self.styles = styles_for(2) | ({scene.style.name: scene.style} if scene.style else {})
        self.falloffs = FALLOFFS | {scene.field.falloff.name: scene.field.falloff}
        self.bounds = _framed(scene)
        self.shown = frame(self.field, self.size, self.bounds, 1)

    @property
    def scene(self) -> Scene:
        return self.moment.scene

    @property
    def _style_name(self) -> str:
        return self.scene.style.name if self.scene.style else "solid"

    @property
    def size(self) -> tuple[int, int]:
        sides = self.scene.box[1] - self.scene.box[0]
        return window_for(*sides.tolist()) if np.isfinite(sides).all() else FIRST_SIZE

    @property
    def status(self) -> list[str]:
        return [summary(self._layers(self.field)), self._style_name, self.field.falloff.name]

    def _layers(self, field: Field) -> list[Layer]:
        """The first is the one that is edited, and shows this field."""
        if not self.scene.is_layered:
            return [Layer(field)]
        first, *others = self.scene.layers_at(self.moment.time)
        return [first.replace(subject=field), *others]

    @property
    def document(self) -> tuple[str, Callable[[Path], None]]:
        return ".toml", self._save

    def _save(self, path: Path) -> None:
        self.scene.save(path)
        self.saved = self.scene.field

    @property
    def unsaved(self) -> bool:
        return self.scene.field is not self.saved

    def advance(self, seconds: float) -> None:
        if self.drag is None and self.scene.changes:
            self._show(Moment(self.scene, self.moment.time + seconds))

    def draw(self, surface: Any) -> None:
        self.shown = frame(self.field, surface.get_size(), self.bounds, 1)
        self._render(surface)

    def picture(self) -> Picture:
        return self._render(None)

    def _render(self, out: Any) -> Picture:
        field = following(self.field, self._point) if self.pointing else self.field
        subject = self._layers(field) if self.scene.is_layered else field
        look = subject, self.shown[:2], self.bounds, self.scene.style
        return render(*look, background=self.scene.background, out=out, device=self.device)

    def handle(self, event: Any) -> None:
        self.pointer = getattr(event, "pos", self.pointer)
        if event.type in (pygame.MOUSEMOTION, pygame.WINDOWLEAVE):
            self.pointing = event.type == pygame.MOUSEMOTION
        if event.type in (pygame.KEYDOWN, pygame.KEYUP):
            self.shifted = bool(event.mod & pygame.KMOD_SHIFT)
        if self.drag is not None:
            self._carry(event, self.drag)
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self._grab()
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_RIGHT:
            self._remove()
        elif event.type == pygame.MOUSEWHEEL:
            self._scale(_NOTCH**event.y)
        elif event.type == pygame.KEYDOWN:
            self._press(event.key, -1 if self.shifted else 1)

    @property
    def _point(self) -> Array:
        return np.add(self.pointer, 0.5) * self.shown.pixel + (self.shown.left, self.shown.top)

    def _pointed_at(self) -> Array | None:
        return edits.body_at(self.field, self._point, _SLACK * self.shown.pixel)

    def _show(self, moment: Moment) -> None:
        self.moment, self.field = moment, moment.scene.at(moment.time)

    def _commit(self, moment: Moment) -> None:
        self.history.append(self.moment)
        self._show(moment)

    def _edit(self, field: Field, former: Array | None = None) -> None:
        former = np.arange(len(field)) if former is None else former
        self._show(self.moment)  # In case the edit is refused.
        self._commit(edits.edited(self.moment, field, former))

    def _grab(self) -> None:
        found, former, point = self.field, np.arange(len(self.field)), self._point
        body = None if self.shifted else self._pointed_at()
        if body is None:
            radius, sign = _FIRST_RADIUS * self.shown.pixel, -1 if self.shifted else 1
            self.field = edits.with_ball(self.field, point, radius, sign)
            former = np.append(former, NEW)
            body = former == NEW
        self.drag = _Drag(body, self.field.centers[body] - point, former, found)

    def _carry(self, event: Any, drag: _Drag) -> None:
        if event.type == pygame.MOUSEMOTION:
            self.field = edits.with_rows(self.field, "centers", drag.body, self._point + drag.grip)
        elif event.type == pygame.MOUSEBUTTONUP and event.button == pygame.BUTTON_LEFT:
            self.drag = None
            if self.field is not drag.found:
                self._edit(self.field, drag.former)

    def _remove(self) -> None:
        if (body := self._pointed_at()) is not None:
            kept = np.flatnonzero(~body)
            self._edit(selection(self.field, kept), kept)

    def _scale(self, factor: float) -> None:
        if (body := self._pointed_at()) is not None:
            self._edit(edits.resized(self.field, body, factor))
            return
        bounds = self._point + (self.bounds - self._point) / factor
        if np.ptp(bounds, axis=0).min() > 1e-9 * abs(bounds).max():
            self.bounds = bounds

    def _press(self, key: int, step: int) -> None:
        if key == pygame.K_s:
            style = after(self._style_name, self.styles, step)
            self._commit(Moment(self.scene.replace(style=style), self.moment.time))
        elif key == pygame.K_f:
            falloff = after(self.field.falloff.name, self.falloffs, step)
            self._edit(edits.with_falloff(self.field, falloff))
        elif key == pygame.K_z and self.history:
            self._show(self.history.pop())
        elif key == pygame.K_r:
            self.bounds = _framed(self.scene)
