"""Scene files as text. TOML and JSON hold the same keys, which `schema` defines."""

import json
import math
import re
import tomllib
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from metaballs.files.output import PathLike, by_ending, drafting

if TYPE_CHECKING:
    from metaballs.scene.scene import Scene

_WIDTH = 100


class _Format(NamedTuple):
    parse: Callable[[str], Any]
    key: Callable[[str], str]
    """A key, and what parts it from its value."""
    unbounded: Callable[[float], str]
    """Infinity or NaN."""


def _quoted(text: str) -> str:
    """A string in the syntax that JSON and TOML share."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = dict(pairs)
    if len(table) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} is given twice")
    return table


_TOML = _Format(
    tomllib.loads,
    lambda key: f"{key if re.fullmatch('[A-Za-z0-9_-]+', key) else _quoted(key)} = ",
    repr,
)
_JSON = _Format(
    lambda text: json.loads(text, object_pairs_hook=_without_repeats),
    lambda key: f"{_quoted(key)}: ",
    # JSON has no word for infinity, but a number too large for a float is read as that.
    lambda number: "null" if math.isnan(number) else "1e999" if number > 0 else "-1e999",
)
SCENE_FORMATS = {".toml": _TOML, ".json": _JSON}


def _laid_out(value: Any, kind: _Format, indent: str = "") -> str:
    """On one line where it fits, and else a line to a row; the libraries give one to a number."""
    if isinstance(value, dict):
        pairs = (kind.key(key) + _laid_out(item, kind, indent) for key, item in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list):
        items = [_laid_out(item, kind, indent + "  ") for item in value]
        line = ", ".join(items)
        if len(line) < _WIDTH or not isinstance(value[0], list | dict):
            return f"[{line}]"
        return f"[\n{indent}  " + f",\n{indent}  ".join(items) + f"\n{indent}]"
    if isinstance(value, float):
        return repr(value) if math.isfinite(value) else kind.unbounded(value)
    return _quoted(value) if isinstance(value, str) else json.dumps(value)


def _text(document: dict[str, Any], kind: _Format) -> str:
    indent = "" if kind is _TOML else "  "
    lines = [indent + kind.key(key) + _laid_out(v, kind, indent) for key, v in document.items()]
    return "\n".join(lines) + "\n" if kind is _TOML else "{\n" + ",\n".join(lines) + "\n}\n"


def load_scene(path: PathLike) -> "Scene":
    from metaballs.scene.storage.schema import scene_from

    kind = by_ending(path, SCENE_FORMATS, "read a scene from")
    try:
        return scene_from(kind.parse(Path(path).read_text("utf-8-sig")))
    except UnicodeDecodeError:
        problem = "it is not UTF-8 text; save it as that"
    except RecursionError:
        problem = "its lists or tables are nested too deep"
    except (tomllib.TOMLDecodeError, json.JSONDecodeError) as error:
        problem = f"it is not valid {Path(path).suffix[1:].upper()}: {error}"
    except ValueError as error:
        problem = str(error)
    raise ValueError(f"cannot read {str(path)!r}: {problem}")


def save_scene(scene: "Scene", path: PathLike) -> None:
    from metaballs.scene.storage.describing import described

    kind = by_ending(path, SCENE_FORMATS, "save a scene as")
    document = described(scene)
    if kind is _JSON and isinstance(bounds := document.get("bounds"), list):
        document["bounds"] = [[None if math.isinf(x) else x for x in corner] for corner in bounds]
    with drafting(path) as draft:
        draft.write_text(_text(document, kind), "utf-8")
