"""Frames to an animation, on all cores. The containers are in `files.animations`."""
