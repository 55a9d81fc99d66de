"""`metaballs mesh`."""

import logging
import sys
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import metaballs as mb
from metaballs.cli.options import (
    BallOptions,
    BoundsText,
    Output,
    parse_bounds,
    refuse,
    require_output,
)
from metaballs.cli.solids import has_holes, is_solid, own_up, points_hint, triangles_in
from metaballs.io.patterns import is_pattern
from metaballs.meshing.cleanup_steps import CleanUp
from metaballs.messages import counted, say
from metaballs.progress import listening
from metaballs.scene.print_steps import PrintSteps
from metaballs.sources.recipes import in_space

if TYPE_CHECKING:
    from metaballs.batch.meshing import SequenceReport

_LISTED = 10
"""The most failed frames that an error names."""


@Parameter(name="*", group="Sequences")
@dataclass(frozen=True, kw_only=True)
class SequenceOptions:
    first: int | None = None
    """The number of the first frame to make."""
    last: int | None = None
    """The number of the last frame to make."""
    fps: float | None = None
    """Frames a second. Left out, it is the scene's own, or 30."""
    scheduler: str | None = None
    """The address of a Dask scheduler, to share the frames among its workers."""


def mesh(
    input: Path,
    /,
    *,
    output: Output,
    tolerance: float | None = None,
    cell: float | None = None,
    bounds: BoundsText = None,
    up: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    unit: str | None = None,
    time: float | None = None,
    faces: bool = False,
    balls: BallOptions | None = None,
    clean_up: Annotated[CleanUp | None, Parameter(name="*", group="Clean-up")] = None,
    printing: Annotated[PrintSteps | None, Parameter(name="*", group="Printing")] = None,
    sequence: SequenceOptions | None = None,
) -> None:
    """Turn particles, a molecule, a scene or a mesh file into a watertight mesh, or a sequence.

    A stopped sequence goes on where it was when the command is given again.

    Args:
        input: A particle, molecule or scene file, or an STL, OBJ, PLY, 3MF or GLB mesh. {} stands
            for a frame number. One file of many frames is a sequence too, if the output holds one.
        output: A .ply, .stl, .3mf, .obj, .glb, .vtk, .vtp or .usdc file. A sequence goes to a
            name with {} in it, or to one USD file.
        tolerance: The farthest that the mesh may lie from the true surface. Left out, each part
            is held to a small share of its own thickness.
        cell: The distance between the samples of a uniform grid, in place of a tolerance. Fluids,
            molecules and scans get one by default.
        bounds: A box to cut and cap the mesh at, as LOW:HIGH. "0,0,0:4,4,4" is a cube, and
            ",,0:" gives a flat base.
        up: The axis that points up in the input. Left out, it is a scene's camera's, y in OBJ and
            GLB, or z.
        unit: What a length of 1 is, for STL, 3MF and USD: um, mm, cm, m or in.
        time: The one moment of a scene to mesh, in seconds.
        faces: Take a PLY file as a solid even if its faces have holes. Such a one is points.
    """
    from metaballs.io.meshes.formats import mesh_format
    from metaballs.io.meshes.usd import USD_FORMATS
    from metaballs.scene.mesh_export import export_mesh
    from metaballs.scene.printing import require_possible
    from metaballs.scene.storage.formats import SCENE_FORMATS

    kind, box = mesh_format(output, up or "z", unit), parse_bounds(bounds)
    balls, clean_up = balls or BallOptions(), clean_up or CleanUp()
    printing, sequence = printing or PrintSteps(), sequence or SequenceOptions()
    settings: dict[str, Any] = asdict(clean_up) | dict(
        cell=cell, tolerance=tolerance, up=up, unit=unit
    )
    require_output(output, input)
    require_possible(printing)
    if input.suffix.lower() in (".svg", ".svgz"):
        raise ValueError(
            f"{str(input)!r} is a 2D drawing, which has no mesh; use metaballs render, or give it"
            " a depth in Python with part(path).extruded(depth)"
        )
    if faces or is_solid(input, balls):
        ignored = {name: True for name in balls.given if name != "color"}
        refuse("a mesh file", time=time, **ignored, **asdict(sequence))
        remeshing = dict(cell=cell, tolerance=tolerance, bounds=box, color=balls.color)
        print(f"{output}: {_from_mesh(input, output, up, unit, clean_up, printing, **remeshing)}")
        return
    scene = mb.Scene.load(input) if input.suffix.lower() in SCENE_FORMATS else None
    if scene is not None:
        scene.require_one_field("a mesh")
    if time is not None and (scene is None or is_pattern(output)):
        raise ValueError("--time picks one moment of a scene file, for one mesh; leave it out")

    def moves() -> bool:
        if scene is not None:
            return scene.motion is not None and time is None
        from metaballs.batch.file_frames import frame_count

        return balls.frame is None and frame_count(input, balls) > 1

    if (
        is_pattern(input)
        or is_pattern(output)
        or (output.suffix.lower() in USD_FORMATS and moves())
    ):
        refuse("a sequence", **asdict(printing))
        settings |= asdict(balls) | asdict(sequence)
        _mesh_frames(scene or input, output, bounds=box, **settings)
        return
    for option, value in asdict(sequence).items():
        if value is not None:
            raise ValueError(
                f"--{option} is for a sequence; put {{}} in the names, or leave it out"
            )

    measured = ""
    if scene is None:
        if has_holes(input, balls):
            say(
                "Its faces have holes, so only its points are used. --faces keeps and repairs them."
            )
        particles = in_space(balls.read(input))
        field = balls.field(particles, attributes=kind.attributes)
        if name := balls.surface_name(particles):
            measured = f"{'offset from the ' * bool(printing.offset)}{name} surface, "
    elif scene.field.dim == 3:
        from metaballs.scene.base import up_axis

        field, box, up = balls.adjusted(scene.at(time or 0)), box or scene.box, up or up_axis(scene)
    else:
        raise ValueError(f"{str(input)!r} is a 2D scene, which has no mesh; use metaballs render")
    settings |= asdict(printing) | dict(up=up or "z")
    print(f"{output}: {measured}{export_mesh(field, output, box, **settings)}")


def _from_mesh(
    source: Path,
    output: Path,
    up: str | None,
    unit: str | None,
    clean_up: CleanUp,
    printing: PrintSteps,
    **remeshing: Any,
) -> str:
    """The file keeps its own triangles, unless an option for meshing a field is given.

    It is read unturned, so that `--up` and `--bounds` speak of its own axes.
    """
    from metaballs.io.meshes.formats import PRINT_FORMATS
    from metaballs.io.output import by_ending
    from metaballs.io.readers.source import unpacked_name
    from metaballs.io.solids.readers import MESH_READERS
    from metaballs.scene.mesh_export import export_mesh, save_finished

    if is_pattern(source) or is_pattern(output):
        raise ValueError(
            "a mesh file is not part of a sequence; take {} out of the names" + points_hint(source)
        )
    by_ending(name := unpacked_name(source), MESH_READERS, "take faces from")
    written = own_up(source)
    up, unit = up or written, unit or ("mm" if name.suffix.lower() in PRINT_FORMATS else None)
    triangles = triangles_in(source, written)
    if all(value is None for value in remeshing.values()):
        return save_finished(
            mb.Mesh.repaired(triangles, source), output, clean_up, printing, up, unit
        )
    field = mb.part(triangles, color=remeshing.pop("color"))
    steps = asdict(clean_up) | asdict(printing)
    return export_mesh(field, output, up=up, unit=unit, **remeshing, **steps)


def _mesh_frames(source: Path | mb.Scene, output: Path, **settings: Any) -> None:
    from metaballs.batch.runs import MESHING

    def log(label: str, done: int, total: int | None) -> None:
        if label == MESHING:
            say(f"{done}/{total} frames")

    # Dask would log tracebacks of a lost scheduler, of which we tell in one line.
    logging.getLogger("distributed.client").disabled = True
    # A bar would be lost on a batch job's log, so that gets a line for each frame.
    with nullcontext() if sys.stderr.isatty() else listening(log):
        report = mb.mesh_sequence(source, output, say=say, **settings)
    _tell_of(report, output)


def _tell_of(report: SequenceReport, output: Path) -> None:
    """One line on what was made, and then an error if any frame failed or all are empty."""
    counts = list(report.made.values())
    parts = [f"{counted(len(counts), 'frame')} made"]
    if report.kept:
        parts.append(f"{len(report.kept):,} kept from before")
    if 0 in counts:
        parts.append(f"{counts.count(0):,} with no surface")
    if any(counts):
        parts.append(f"up to {max(counts):,} triangles")
        parts += [f"cell {report.cell:.4g}"] if report.cell else []
    print(f"{output}: {', '.join(parts)}")
    if report.failed:
        numbers = [*map(str, report.failed)]
        listed = ", ".join(numbers[:_LISTED] + ["..."] * (len(numbers) > _LISTED))
        problem = next(iter(report.failed.values()))
        raise ValueError(f"{counted(len(numbers), 'frame')} failed ({listed}): {problem}")
    if not any(counts) and not report.kept:
        raise ValueError("no frame has a surface; see why by meshing one alone")
