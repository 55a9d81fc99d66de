"""Scene files as text. TOML and JSON hold the same keys, which `schema` defines."""

import json
import math
import re
import tomllib
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from metaballs.io.output import PathLike, by_ending, drafting

if TYPE_CHECKING:
    from metaballs.scene.base import SceneBase


_AS_JSON = {"Infinity": "1e999", "NaN": "null", "}, {": "},\n  {", "[{": "[\n  {"}
"""What Python writes that JSON lacks, and a line for each entry of `balls`."""

_NOT_JSON = re.compile("|".join([r'"(?:[^"\\]|\\.)*"', *map(re.escape, _AS_JSON)]))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = dict(pairs)
    if len(table) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} is given twice")
    return table


def _to_toml(document: dict[str, Any]) -> str:
    import rtoml

    try:
        return rtoml.dumps(document)
    except OverflowError:
        raise ValueError(
            "a seed this large does not fit in TOML; save the scene as .json"
        ) from None


def _to_json(document: dict[str, Any]) -> str:
    """JSON has no word for infinity. An open side is null, and 1e999 is read as infinite."""
    for table in (document, *document.get("layers", [])):
        if isinstance(bounds := table.get("bounds"), list):
            table["bounds"] = [[None if math.isinf(x) else x for x in corner] for corner in bounds]
    text = json.dumps(document, ensure_ascii=False, indent=2)
    return _NOT_JSON.sub(lambda word: _AS_JSON.get(word[0], word[0]), text) + "\n"


class _Format(NamedTuple):
    parse: Callable[[str], Any]
    write: Callable[[dict[str, Any]], str]


SCENE_FORMATS = {
    ".toml": _Format(tomllib.loads, _to_toml),
    ".json": _Format(partial(json.loads, object_pairs_hook=_without_repeats), _to_json),
}


def load_scene[AnyScene: SceneBase](path: PathLike, scene_class: type[AnyScene]) -> AnyScene:
    from metaballs.scene.storage.schema import scene_from

    kind = by_ending(path, SCENE_FORMATS, "read a scene from")
    try:
        table = kind.parse(Path(path).read_text("utf-8-sig"))
        return scene_from(table, scene_class, Path(path).parent)
    except UnicodeDecodeError:
        problem = "it is not UTF-8 text; save it as that"
    except RecursionError:
        problem = "its lists or tables are nested too deep"
    except (tomllib.TOMLDecodeError, json.JSONDecodeError) as error:
        problem = f"it is not valid {Path(path).suffix[1:].upper()}: {error}"
    except ValueError as error:
        problem = str(error)
    raise ValueError(f"cannot read {str(path)!r}: {problem}")


def save_scene(scene: SceneBase, path: PathLike) -> None:
    from metaballs.scene.storage.describing import described

    kind = by_ending(path, SCENE_FORMATS, "save a scene as")
    text = kind.write(described(scene))
    with drafting(path) as draft:
        draft.write_text(text, "utf-8")
