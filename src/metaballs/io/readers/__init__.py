"""Particle files of every format, each read to the same `Particles`."""
