"""Frames as the indices and codes of a GIF."""
