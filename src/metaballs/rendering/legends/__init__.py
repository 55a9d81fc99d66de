"""Colour bars and keys, and the room that a picture makes for them."""
