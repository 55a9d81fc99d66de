"""The classic methods, step by step, to read and to run. `ladder(name)` lists them."""

from metaballs.classic.ladders import ladder
from metaballs.classic.steps import Step

__all__ = ["Step", "ladder"]
