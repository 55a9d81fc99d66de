"""The text over the picture: a status line, a passing notice, a banner and the help."""

from collections.abc import Mapping
from typing import Any

from metaballs.viewer.toolkit import pygame

_TEXT, _KEYS, _PANEL = (236, 238, 244), (255, 205, 112), (10, 11, 18, 205)
_GAP = 8


class Overlay:
    def __init__(self) -> None:
        self.font = pygame.font.Font(None, 21)

    def _panel(self, surface: Any, texts: list[Any], padding: int, **place: Any) -> Any:
        """Images of text side by side, placed as by `get_rect`. Returns where they went."""
        width = sum(text.get_width() + padding for text in texts) + padding
        panel = pygame.Surface((width, texts[0].get_height() + 2 * padding), pygame.SRCALPHA)
        pygame.draw.rect(panel, _PANEL, panel.get_rect(), border_radius=_GAP)
        left = padding
        for text in texts:
            left = panel.blit(text, (left, padding)).right + padding
        return surface.blit(panel, panel.get_rect(**place))

    def footer(self, surface: Any, lines: list[str]) -> None:
        """From the bottom up."""
        room, bottom = max(surface.get_width() - 4 * _GAP, 80), surface.get_height()
        for line in lines:
            text = self.font.render(line, True, _TEXT, wraplength=room)
            bottom = self._panel(surface, [text], _GAP, bottomleft=(_GAP, bottom - _GAP)).top

    def banner(self, surface: Any, line: str) -> None:
        text = self.font.render(line, True, _KEYS)
        self._panel(surface, [text], 2 * _GAP, center=surface.get_rect().center)

    def help(self, surface: Any, controls: Mapping[str, str]) -> None:
        self.font.set_linesize(23)
        keys = self.font.render("\n".join(controls), True, _KEYS)
        effects = self.font.render("\n".join(controls.values()), True, _TEXT)
        self.font.set_linesize(self.font.get_height())
        self._panel(surface, [keys, effects], 2 * _GAP, center=surface.get_rect().center)
