"""An image as soft blobs, to poke with the mouse and melt with a key."""

import math
from types import MappingProxyType
from typing import Any

from metaballs.colors import Color
from metaballs.melt.canvases import canvas_for, room_for_a_ball
from metaballs.melt.grid import BlobGrid
from metaballs.rendering.picture import Picture
from metaballs.viewer.mode import Mode, window_for
from metaballs.viewer.toolkit import pygame

_MELT_SECONDS = 1.2
_NOTCH = 0.05
_STIR = 0.4
"""The strength of the pokes that a drag leaves along its way."""
_MOST_BALLS = 12


class MeltMode(Mode):
    controls = MappingProxyType(
        {
            "Click, drag": "poke the blobs",
            "Right click": "drop a ball",
            "M": "melt, or set again",
            "Wheel": "melt a little more or less",
            "F": "change the filter",
            "T": "show the distance textures",
            "R": "remove the balls",
        }
    )

    def __init__(self, grid: BlobGrid, background: Color = None) -> None:
        self.grid, self.background = grid, background
        self.melt = self.goal = 0.0
        self.filter, self.textures = "bilinear", False
        self.last_poke: tuple[float, float] | None = None
        self.bounds = room_for_a_ball(grid.size)
        self.shown = self.size
        self.corners = canvas_for(grid.size, self.shown, self.bounds).bounds

    @property
    def size(self) -> tuple[int, int]:
        (left, top), (right, bottom) = self.bounds
        return window_for(right - left, bottom - top)

    @property
    def status(self) -> list[str]:
        return ["{}x{} texels".format(*self.grid.size), f"melt {self.melt:.2f}", self.filter]

    def advance(self, seconds: float) -> None:
        self.grid.step(seconds)
        most = seconds / _MELT_SECONDS
        self.melt = min(max(self.goal, self.melt - most), self.melt + most)

    def draw(self, surface: Any) -> None:
        self.shown = surface.get_size()
        if self.textures:
            sheet = self.picture()
            image = pygame.image.frombuffer(sheet.pixels, sheet.size, "RGBA")
            surface.blit(image, image.get_rect(center=surface.get_rect().center))
        else:
            self.corners = self._render(surface).bounds

    def picture(self) -> Picture:
        if self.textures:
            return self.grid.textures(device=self.device).picture(self.shown)
        return self._render(None)

    def _render(self, out: Any) -> Picture:
        look = self.shown, self.melt, self.filter
        return self.grid.render(
            *look, bounds=self.bounds, background=self.background, out=out, device=self.device
        )

    def _texel_at(self, pointer: tuple[int, int]) -> tuple[float, float]:
        (left, top), (right, _) = self.corners
        pixel = (right - left) / self.shown[0]
        return left + (pointer[0] + 0.5) * pixel, top + (pointer[1] + 0.5) * pixel

    def handle(self, event: Any) -> None:
        if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self._poke(self._texel_at(event.pos), 1)
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_RIGHT:
            x, y = self._texel_at(event.pos)
            width = self.grid.size[0]
            self.grid.drop(x, y, velocity=(math.copysign(width / 3, width / 2 - x), 0))
            del self.grid.balls[:-_MOST_BALLS]
        elif event.type == pygame.MOUSEBUTTONUP:
            self.last_poke = None
        elif event.type == pygame.MOUSEMOTION and self.last_poke:
            if math.dist(self.last_poke, self._texel_at(event.pos)) > max(self.grid.size) / 16:
                self._poke(self._texel_at(event.pos), _STIR)
        elif event.type == pygame.MOUSEWHEEL:
            self.melt = self.goal = min(max(self.melt + _NOTCH * event.y, 0), 1)
        elif event.type == pygame.KEYDOWN:
            self._press(event.key)

    def _poke(self, place: tuple[float, float], strength: float) -> None:
        self.grid.poke(*place, strength)
        self.last_poke = place

    def _press(self, key: int) -> None:
        if key == pygame.K_m:
            self.goal = float(self.goal < 1)
        elif key == pygame.K_f:
            self.filter = "nearest" if self.filter == "bilinear" else "bilinear"
        elif key == pygame.K_t:
            self.textures = not self.textures
        elif key == pygame.K_r:
            self.grid.balls.clear()
