"""Handing a window's mode an event, with no window."""

from metaballs.viewer.toolkit import pygame


def send(mode, kind, **details):
    mode.handle(pygame.event.Event(kind, details))


def press(mode, key, mod=0):
    send(mode, pygame.KEYDOWN, key=key, mod=mod)
