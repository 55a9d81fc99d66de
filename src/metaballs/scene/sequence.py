"""`mesh_sequence`, which hands the frames of a scene or of particle files to `batch`."""

import hashlib
import pickle
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from metaballs import checks, messages
from metaballs.batch.file_frames import frames_in
from metaballs.batch.meshing import Output, SequenceReport, mesh_frames, require_apart, targets_for
from metaballs.batch.settings import Frame, Recipe
from metaballs.field.field import Field
from metaballs.io.meshes.formats import mesh_format
from metaballs.io.output import PathLike, making_folder, require_folder
from metaballs.scene.base import SceneBase, up_axis
from metaballs.scene.storage.formats import SCENE_FORMATS, load_scene
from metaballs.sources.recipes import BallRecipe

_INSTANT = 1e-3
"""In frames: the step over which a ball's velocity is taken."""


class SceneFrame(NamedTuple):
    scene: SceneBase
    time: float

    def fingerprint(self) -> str:
        return hashlib.sha256(pickle.dumps(self._field(True))).hexdigest()[:20]

    def field(self, recipe: BallRecipe, attributes: bool) -> Field:
        return recipe.adjusted(self._field(attributes))

    def _field(self, attributes: bool) -> Field:
        """Its balls carry their velocity, for motion blur."""
        now, step = self.scene.at(self.time), _INSTANT / self.scene.fps
        if not attributes:
            return now.replace(attributes=None)
        later = self.scene.at(self.time + step)
        # Where balls come or go, there is no telling which is which.
        velocity = ((later if len(later) == len(now) else now).centers - now.centers) / step
        return now.replace(attributes={"velocity": velocity, **now.attributes})


def _scene_frames(scene: SceneBase) -> dict[str, Frame]:
    if scene.field.dim != 3:
        raise ValueError("a 2D scene has no mesh; render it, or give its balls a z")
    return {str(n): SceneFrame(scene, time) for n, time in enumerate(scene.times.tolist())}


def mesh_sequence(
    source: PathLike | SceneBase,
    output: PathLike,
    *,
    first: int | None = None,
    last: int | None = None,
    fps: float | None = None,
    up: str | None = None,
    unit: str | None = None,
    scheduler: str | None = None,
    say: Callable[[str], None] = messages.say,
    **settings: Any,
) -> SequenceReport:
    """Mesh every frame with the same settings. Run again, it makes only what is out of date.

    A frame that cannot be made is reported, and does not stop the rest: see `failed` in the result.

    Args:
        source: Particle files, as in `"frame_{}.vtk"`, one file of many frames, or a moving 3D
            scene or its file.
        output: Mesh files, as in `"mesh_{}.ply"` or `"mesh_{:04d}.ply"`, or one USD file.
        first: The number of the first frame to make.
        last: The number of the last.
        fps: Frames a second. Left out, it is the scene's own, or 30.
        up: The axis that points up in the input. Left out, it is a scene's camera's, or z.
        unit: What a length of 1 is, as `Mesh.save` takes it.
        scheduler: The address of a Dask scheduler whose workers see the same files as we do.
        say: Takes each note and each failure as it comes.
        settings: Those of `metaballs mesh`, such as `fluid=True, radius=0.025, smooth=10`.
    """
    output, recipe = Path(output), Recipe(**settings)
    mesh_format(output, up or "z", unit)
    targets = targets_for(output)
    require_folder(output)
    if not isinstance(source, SceneBase) and Path(source).suffix.lower() in SCENE_FORMATS:
        source = load_scene(source, SceneBase)
    if isinstance(source, SceneBase):
        source.require_one_field("a mesh")
        source = source if fps is None else source.replace(fps=fps)
        frames, fps, up = _scene_frames(source), source.fps, up or up_axis(source)
        recipe = replace(recipe, bounds=source.box) if recipe.bounds is None else recipe
    else:
        # Workers have working folders of their own.
        if recipe.topology is not None:
            recipe = replace(recipe, topology=Path(recipe.topology).absolute())
        files = frames_in(Path(source).absolute() if scheduler else source, recipe)
        require_apart(source, files, targets)
        frames, up = dict(files), up or "z"
    fps = checks.positive("fps", 30 if fps is None else fps)
    with making_folder(output.parent):
        return mesh_frames(
            frames, (first, last), recipe, Output(output, fps, up, unit), scheduler, say
        )
