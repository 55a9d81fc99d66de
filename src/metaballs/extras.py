"""Libraries that only some users need."""

import importlib
from typing import Any


def require(module: str, extra: str, purpose: str) -> Any:
    """Import a module, or say how to get it. `purpose` is like "writing video"."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"{purpose} needs {error.name}; in the metaballs folder, run: pip install '.[{extra}]'"
        ) from None
