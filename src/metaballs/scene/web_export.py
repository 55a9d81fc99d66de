"""A scene to a live page or a shader."""

from pathlib import Path

import numpy as np

from metaballs import limits
from metaballs.field.skins import painted_rows, skin_rows
from metaballs.io.output import drafting
from metaballs.messages import counted
from metaballs.rendering.plans import HARD, SMOOTH
from metaballs.rendering.raytrace.prepared import Prepared
from metaballs.rendering.styles.catalog import style_for
from metaballs.scene.base import SceneBase
from metaballs.scene.recordings import Recording
from metaballs.web.clip import Clip, Program
from metaballs.web.flat import flat_program
from metaballs.web.program import page, shadertoy
from metaballs.web.traced import traced_program

_SAMPLES_PER_SECOND = 50
"""The least. A bounce that falls between two samples has its corner cut."""


def _clip(scene: SceneBase) -> Clip:
    if isinstance(scene.motion, Recording):
        raise ValueError("a film of particle files cannot play live; save it as .mp4 or .webp")
    if not len(scene.field):
        raise ValueError("the scene has no balls to draw")
    most = limits.LIVE_BALLS if scene.field.dim == 2 else limits.LIVE_BALLS_3D
    most.check(f"a live {scene.field.dim}D scene", len(scene.field))
    if skin_rows(scene.field):
        raise ValueError(
            "a scan, or a molecule's solvent surface, cannot play live; save it as .mp4, or as a"
            ' mesh in .glb, or give the molecule surface="gaussian"'
        )
    if (sdfs := scene.field.balls.sdfs) is not None:
        most = limits.LIVE_FACES if scene.field.dim == 2 else limits.LIVE_FACES_3D
        most.check(f"a live {scene.field.dim}D scene", len(sdfs.faces))
    spans = 0
    if scene.motion is not None:
        spans = len(scene.times) * int(np.ceil(_SAMPLES_PER_SECOND / scene.fps))
    limits.LIVE_CENTERS.check("a live scene", (spans + 1) * len(scene.field))
    fields = scene.sampled(np.linspace(0, scene.seconds, spans + 1))
    try:
        return Clip.of(fields, np.array(scene.view), scene.seconds)
    except ValueError as error:
        raise ValueError(f"this scene cannot play live: {error}") from None


def _program(scene: SceneBase) -> tuple[Program, str]:
    """And a remark on what it leaves out."""
    clip, style, view = _clip(scene), style_for(scene.style, scene.field.dim), np.array(scene.view)
    if scene.field.dim == 2:
        smooth, hard = (style.plan(clip.field, each, scene.background) for each in (SMOOTH, HARD))
        return flat_program(clip, smooth, hard, view[1] - view[0]), ""
    prepared = scene.prepared(0)
    assert isinstance(prepared, Prepared)
    if not (look := style.look(prepared, scene.framing.camera)).is_simple:
        raise ValueError("water and a tiled floor cannot play live; save it as .mp4 or .webp")
    box = np.where(np.isfinite(scene.box), scene.box, view + [[-clip.unit], [clip.unit]])
    lacking = ["ambient occlusion"] * look.occlusion + ["floor"] * look.floor
    lacking += ["detail in its parts' colours"] * bool(painted_rows(scene.field))
    remark = f", with no {' or '.join(lacking)}" if lacking else ""
    return traced_program(clip, look, scene.framing, box, scene.background, scene.turntable), remark


def export_web(scene: SceneBase, path: Path) -> str:
    """Write .html or .glsl, and sum it up in a line."""
    program, remark = _program(scene)
    text = page(program, path.stem) if path.suffix.lower() == ".html" else shadertoy(program)
    with drafting(path) as draft:
        size = draft.write_bytes(text.encode(errors="replace"))
    return f"{counted(len(scene.field), 'ball')}, {size / 1000:.0f} kB{remark}"
