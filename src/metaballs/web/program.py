"""A scene's shader and data, and the two files that can hold them: a page, and Shadertoy's GLSL."""

import base64
import html
import json
import zlib

import numpy as np

from metaballs import limits
from metaballs.arrays import Array
from metaballs.field.field import Field
from metaballs.field.pointer import followers
from metaballs.gpu.csg_bytecode import PUSH, compile_csg
from metaballs.web.clip import Program
from metaballs.web.glsl import literal, template, vec


def _bytecode(field: Field) -> tuple[Array, str]:
    """For the list of all balls, and the lines that tell the shader how to run it."""
    members = np.arange(len(field), dtype=np.int32)
    code = compile_csg(field.balls.tree, np.array([[0, len(field)]]), members)
    defines = dict(
        DIM=field.dim, TOTALS=code.totals.value, PUSH=-1 - PUSH, ENTRY_COUNT=len(code.entries)
    )
    return code.entries, "\n".join(f"#define {name} {value}" for name, value in defines.items())


def _packed(data: Array | bytes) -> str:
    return base64.b64encode(data if isinstance(data, bytes) else data.tobytes()).decode()


def page(program: Program, title: str) -> str:
    """One HTML file that loads nothing."""
    clip, data, functions, view, turntable, bulk, step = program
    (entries, defines), tracks = _bytecode(clip.field), clip.tracks
    # Second differences through time, which wrap round, are mostly near 0 and deflate well.
    bends = np.diff(np.pad(tracks.levels, [(2, 0), (0, 0), (0, 0)]), 2, axis=0).astype("<u2")
    head = template("page.head.glsl")
    scene = {
        "corners": template("page.vertex.glsl", head=head, bulk=bulk),
        "bulkStep": step,
        "shader": template("page.glsl", head=head, defines=defines, functions=functions),
        "data": _packed(data.numbers.astype("<f4")),
        "entries": _packed(entries.astype("<i2")),
        "levels": _packed(zlib.compress(bends.tobytes(), 9)),
        "dim": clip.field.dim,
        "slots": tracks.slots,
        "ranges": _packed(tracks.ranges.astype("<f4")),
        "balls": len(clip.field),
        "seconds": clip.seconds,
        "view": view.tolist(),
        "turntable": turntable,
        "local": clip.field.dim == 2 and not clip.field.balls.infinite_support,
        "followers": np.flatnonzero(followers(clip.field)).tolist(),
    }
    script = template("page.js", scene=json.dumps(scene, separators=(",", ":")))
    return template("page.html", title=html.escape(title), script=script)


def _constants(kind: str, name: str, items: list[str], across: int) -> str:
    lines = (",".join(items[at : at + across]) for at in range(0, len(items), across))
    return f"const {kind} {name}[] = {kind}[](\n" + ",\n".join(lines) + ");"


def shadertoy(program: Program) -> str:
    """GLSL ES 3.00 that defines `mainImage`, with the data as constants."""
    clip, data, functions, view, turntable, bulk, _ = program
    (entries, defines), tracks = _bytecode(clip.field), clip.tracks
    words = np.pad(tracks.levels.ravel(), (0, -tracks.levels.size % 8)).view("<u4").reshape(-1, 4)
    quads, marks = data.numbers.reshape(-1, 4), followers(clip.field)
    ranges = tracks.ranges.reshape(-1, 3)
    limits.SHADER_CONSTANTS.check(
        "the shader", sum(map(len, (words, quads, entries, marks, ranges)))
    )
    places = [f"uvec4({','.join(f'{word}u' for word in quad)})" for quad in words.tolist()]
    constants = [
        _constants("vec4", "DATA", [vec(quad) for quad in quads], 2),
        _constants("int", "ENTRIES", list(map(str, entries)), 24),
        _constants("uvec4", "LEVELS", places, 2),
        _constants("int", "FOLLOWS", list(map(str, marks.astype(int))), 48),
        f"const int BALLS = {len(marks)}, FOLLOWERS = {marks.sum()};",
        f"const int SPANS = {len(tracks.levels) - 1};",
        f"const float SECONDS = {literal(clip.seconds)}, TURNS = {float(turntable)};",
        _constants("int", "SLOTS", list(map(str, tracks.slots)), 8),
        _constants("vec3", "RANGES", list(map(vec, ranges)), 2),
        f"const vec2 VIEW = {vec(view)};",
    ]
    return template(
        "shadertoy.glsl",
        defines=defines,
        constants="\n".join(constants),
        bulk=bulk,
        functions=functions,
    )
