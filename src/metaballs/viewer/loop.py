"""The window's loop, which gives every mode pausing, help, saving and a frame rate."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from metaballs.files.naming import unused
from metaballs.progress import listening
from metaballs.viewer.mode import Mode
from metaballs.viewer.overlay import Overlay
from metaballs.viewer.toolkit import pygame

BACKDROP = 18, 20, 30
_MOST_FPS = 60
_LONGEST_STEP = 0.25
"""In seconds. A style's first frame waits for the compiler, and the motion waits with it."""
_NOTICE_SECONDS = 5
_CONTROLS = {"Space": "pause", "P": "save a picture", "H": "help", "Esc": "close"}


class Window:
    def __init__(self, mode: Mode, name: str) -> None:
        """`name` is the title, and starts the names of saved files."""
        self.mode, self.name = mode, name
        self.open, self.paused, self.helping = True, False, False
        self.notice, self.notice_ends = "", 0.0

    def run(self, size: tuple[int, int] | None = None) -> None:
        """Show the mode until the window is closed."""
        try:
            surface = open_display(size or self.mode.size, f"metaballs: {self.name}")
            overlay, clock = Overlay(), pygame.time.Clock()
            surface.fill(BACKDROP)
            overlay.footer(surface, ["Getting ready"])
            pygame.display.flip()
            while self.open:
                self.draw(pygame.display.get_surface(), overlay, clock.get_fps())
                seconds = min(clock.tick(_MOST_FPS) / 1000, _LONGEST_STEP)
                for event in pygame.event.get():
                    try:
                        self._handle(event)
                    except (ValueError, OSError) as error:
                        self._tell(str(error))
                if not self.paused:
                    self.mode.advance(seconds)
        finally:
            pygame.display.quit()

    def draw(self, surface: Any, overlay: Overlay, fps: float) -> None:
        surface.fill(BACKDROP)
        with listening(None):  # Each frame would show a bar in the terminal.
            self.mode.draw(surface)
        facts = [f"{fps:.0f} fps", *self.mode.status, "paused" if self.paused else "H for help"]
        notices = [self.notice] if time.monotonic() < self.notice_ends else []
        overlay.footer(surface, ["  ·  ".join(facts), *notices])
        if self.helping:
            overlay.help(surface, {**self.mode.controls, **_CONTROLS})
        pygame.display.flip()

    def _handle(self, event: Any) -> None:
        key = event.key if event.type == pygame.KEYDOWN else None
        if key == pygame.K_h or (key == pygame.K_ESCAPE and self.helping):
            self.helping = not self.helping
        elif event.type == pygame.QUIT or key == pygame.K_ESCAPE:
            self.open = False
        elif key == pygame.K_SPACE:
            self.paused = not self.paused
        elif key == pygame.K_p:
            self._save(".png", self.mode.picture().save)
        elif key == pygame.K_w and self.mode.document:
            self._save(*self.mode.document)
        else:
            self.mode.handle(event)

    def _save(self, ending: str, write: Callable[[Path], None]) -> None:
        write(path := unused(Path(self.name + ending), bare=False))
        self._tell(f"Saved {path}")

    def _tell(self, notice: str) -> None:
        print(notice, flush=True)
        self.notice, self.notice_ends = notice, time.monotonic() + _NOTICE_SECONDS


def open_display(size: tuple[int, int], title: str) -> Any:
    chosen = "SDL_VIDEODRIVER" in os.environ
    try:
        pygame.display.init()
        # With no display, SDL settles for a window that nobody could see, or close.
        if pygame.display.get_driver() in ("offscreen", "dummy") and not chosen:
            raise pygame.error("there is no display")
        pygame.font.init()
        pygame.display.set_caption(title)
        return pygame.display.set_mode(size, pygame.RESIZABLE, depth=32)
    except pygame.error as error:
        raise OSError(f"cannot open a window: {error}; render to a file instead") from None
