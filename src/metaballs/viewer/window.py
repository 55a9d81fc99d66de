"""The window's loop, which gives every mode pausing, help, saving and a frame rate.

The mode works on another thread, so the window still answers while a kernel compiles.
"""

import os
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from metaballs.io.naming import unused
from metaballs.progress import listening
from metaballs.viewer.mode import Mode
from metaballs.viewer.overlay import Overlay
from metaballs.viewer.toolkit import pygame

BACKDROP = 18, 20, 30
_MOST_FPS = 60
_LONGEST_STEP = 0.25
"""In seconds. The motion waits for a frame that takes longer, and the window says why."""
_NOTICE_SECONDS = 5
_CONTROLS = {"Space": "pause", "P": "save a picture", "H": "help", "Esc": "close"}
_UNSAVED = "Your edits are not saved. W saves them, or close again to drop them."


def _key(event: Any) -> int | None:
    return event.key if event.type == pygame.KEYDOWN else None


def _closes(event: Any) -> bool:
    return event.type == pygame.QUIT or _key(event) == pygame.K_ESCAPE


def _edits_or_saves(event: Any) -> bool:
    return event.type == pygame.MOUSEBUTTONUP or _key(event) in (pygame.K_p, pygame.K_w)


class Window:
    """A turn is one frame's work for the mode: its events, its time step and its drawing."""

    def __init__(self, mode: Mode, name: str) -> None:
        """`name` is the title, and starts the names of saved files."""
        self.mode, self.name = mode, name
        self.open, self.paused, self.helping = True, False, False
        self.notice, self.notice_ends = "", 0.0
        self.stage = ""
        """What the mode last said that it was busy with."""

    def run(self, size: tuple[int, int] | None = None) -> None:
        """Show the mode until the window is closed."""
        with ThreadPoolExecutor(1, "metaballs") as worker:
            try:
                open_display(size or self.mode.size, f"metaballs: {self.name}").fill(BACKDROP)
                self._loop(worker)
            finally:
                pygame.display.quit()

    def _loop(self, worker: ThreadPoolExecutor) -> None:
        overlay, clock = Overlay(), pygame.time.Clock()
        canvas, seconds = pygame.display.get_surface().copy(), 0.0
        events: list[Any] = []
        while self.open:
            # A resize replaces the display's memory, so the worker draws on a surface of its own.
            if canvas.get_size() != pygame.display.get_surface().get_size():
                canvas = pygame.display.get_surface().copy()
            turn = worker.submit(self._turn, events, seconds, canvas, overlay, clock.get_fps())
            events = self._await(turn, events, overlay)
            if self.open:
                pygame.display.get_surface().blit(canvas, (0, 0))
                pygame.display.flip()
                seconds = min(clock.tick(_MOST_FPS) / 1000, _LONGEST_STEP)
                events += pygame.event.get()

    def _await(self, turn: Future[None], taken: list[Any], overlay: Overlay) -> list[Any]:
        """Returns the events that came meanwhile. A close need not wait, if it loses nothing."""
        events: list[Any] = []
        last = None
        while not wait([turn], _LONGEST_STEP).done:
            events += pygame.event.get()
            at_stake = self.mode.unsaved or any(map(_edits_or_saves, taken + events))
            if any(map(_closes, events)) and not (at_stake or self.helping):
                self.open = False
                return []
            display = pygame.display.get_surface()
            last = last or display.copy()
            display.blit(last, (0, 0))
            overlay.banner(display, f"{self.stage or 'Working'}...")
            pygame.display.flip()
        turn.result()
        return events

    def _turn(
        self, events: list[Any], seconds: float, canvas: Any, overlay: Overlay, fps: float
    ) -> None:
        self.stage = ""
        with listening(lambda label, *_: setattr(self, "stage", label)):
            for event in events:
                try:
                    self._handle(event)
                except (ValueError, OSError) as error:
                    self._tell(str(error))
            if self.open:
                if not self.paused:
                    self.mode.advance(seconds)
                self.draw(canvas, overlay, fps)

    def draw(self, surface: Any, overlay: Overlay, fps: float) -> None:
        surface.fill(BACKDROP)
        self.mode.draw(surface)
        facts = [f"{fps:.0f} fps", *self.mode.status, "paused" if self.paused else "H for help"]
        overlay.footer(surface, ["  ·  ".join(facts), *self._notices])
        if self.helping:
            overlay.help(surface, {**self.mode.controls, **_CONTROLS})

    @property
    def _notices(self) -> list[str]:
        return [self.notice] if time.monotonic() < self.notice_ends else []

    def _handle(self, event: Any) -> None:
        key = _key(event)
        if key == pygame.K_h or (key == pygame.K_ESCAPE and self.helping):
            self.helping = not self.helping
        elif _closes(event) and self.mode.unsaved and _UNSAVED not in self._notices:
            self._tell(_UNSAVED)
        elif _closes(event):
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
