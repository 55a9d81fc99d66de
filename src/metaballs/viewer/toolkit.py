"""pygame, which is an extra, imported without its greeting."""

import os

from metaballs.extras import require

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
pygame = require("pygame", "window", "a window")
