"""Universal Scene Description: one mesh, or a mesh that changes from frame to frame.

Frames are numbered from 1, as in Blender and Houdini. The attribute `velocity`, in lengths a
second, becomes USD's `velocities`, from which renderers make motion blur. Points are float32, so
a mesh that is far from the origin has its offset in a transform, and one whose pieces are too far
from each other for that is refused.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from metaballs import checks
from metaballs.arrays import Array, bounding_box
from metaballs.data.meshes import MeshData, free_name
from metaballs.data.rims import split_normals
from metaballs.extras import require
from metaballs.formulas.light import to_linear
from metaballs.io.axes import turn_between
from metaballs.io.meshes.float32 import require_float32
from metaballs.io.output import PathLike, by_ending, drafting, scratch
from metaballs.io.units import MILLIMETRES, require_unit

USD_FORMATS = {".usdc": "binary", ".usd": "binary", ".usda": "text"}
USD_UNIT = "m"

_RESERVED = "primvars:normals", "primvars:displayColor"
_HELD = 32 << 20
"""Bytes to gather between saves. A save moves them out of memory, but rewrites the index."""


def require_usd() -> None:
    require("pxr.Usd", "usd", "writing USD")


def _primvars(name: str, values: Array) -> Iterator[tuple[str, str, Array]]:
    """USD's name and type for an attribute. One with no such type is split into its columns."""
    stem, kind = re.sub(r"^(?=\d|$)|\W", "_", name), values.dtype.kind
    if values.ndim > 1 and not (kind == "f" and values.shape[1:] in ((2,), (3,))):
        for n, column in enumerate(values.reshape(len(values), -1).T):
            yield from _primvars(f"{name}_{n}", column)
    elif kind == "f":
        yield stem, f"float{''.join(map(str, values.shape[1:]))}[]", values.astype(np.float32)
    elif kind in "iu":
        # Blender takes no 64-bit integers, and so they are for values that need them.
        narrow = values.astype(np.int32)
        fits = np.array_equal(narrow, values)
        yield (stem, "int[]", narrow) if fits else (stem, "int64[]", values.astype(np.int64))
    else:
        yield stem, "bool[]" if kind == "b" else "string[]", values


def _arrays(data: MeshData, points: Array) -> dict[str, tuple[str, Array]]:
    """The type and values of each of the mesh's attributes, by USD's name for it."""
    arrays = {
        "points": ("point3f[]", points),
        "faceVertexCounts": ("int[]", np.full(len(data.faces), 3, np.int32)),
        "faceVertexIndices": ("int[]", data.faces.ravel()),
        "normals": ("normal3f[]", data.normals),
    }
    if not len(points):
        return arrays
    arrays["extent"] = "float3[]", bounding_box(points)
    if data.colors is not None:
        arrays["primvars:displayColor"] = "color3f[]", to_linear(data.colors).clip(0, 1)
    for name, values in data.attributes.items():
        if name.lower() == "velocity" and values.shape[1:] == (3,) and "velocities" not in arrays:
            arrays["velocities"] = "vector3f[]", values.astype(np.float32, copy=False)
            continue
        for stem, kind, column in _primvars(name, values):
            arrays[free_name(f"primvars:{stem}", {*arrays, *_RESERVED})] = kind, column
    return arrays


def _frame_points(vertices: Array, faces: Array, frame: int) -> Array:
    """In float32. A few droplets that a solver has flung far off are no reason to lose a film."""
    points, edges = vertices.astype(np.float32), faces[:: 1 + len(faces) // 1000, :2]
    if len(edges):
        length = np.median(np.linalg.norm(np.diff(vertices[edges], axis=1), axis=2))
        if np.quantile(abs(points[edges] - vertices[edges]).max(axis=2), 0.99) > length / 20:
            raise ValueError(
                f"USD holds only float32, which would spoil frame {frame}, as it reaches"
                f" {abs(vertices).max():g} from the first; cut it with bounds, or save it as PLY"
            )
    return points


class _Stage:
    """A binary USD file with one mesh in it."""

    def __init__(self, path: Path, unit: str) -> None:
        from pxr import Usd, UsdGeom

        self.stage = Usd.Stage.CreateNew(str(path))
        UsdGeom.SetStageUpAxis(self.stage, "Z")
        UsdGeom.SetStageMetersPerUnit(self.stage, MILLIMETRES[unit] / 1000)
        self.stage.SetDefaultPrim(UsdGeom.Xform.Define(self.stage, "/metaballs").GetPrim())
        self.mesh = UsdGeom.Mesh.Define(self.stage, "/metaballs/surface")
        self.mesh.CreateSubdivisionSchemeAttr("none")
        self.mesh.SetNormalsInterpolation("vertex")
        self.offset: Array | None = None
        self.attributes: dict[str, Any] = {}
        self.held = 0

    def _points(self, data: MeshData, frame: int | None) -> Array:
        vertices = data.vertices
        if self.offset is None and len(vertices):
            sample = vertices[:: 1 + len(vertices) // 1000]
            middle = np.median(sample, axis=0)
            far = abs(middle).max() > 16 * np.ptp(sample, axis=0).max()
            self.offset = middle * far
            if far:
                self.mesh.AddTranslateOp().Set(tuple(middle.tolist()))
        if self.offset is not None and self.offset.any():
            vertices = vertices - self.offset
        if frame is None:
            return require_float32(vertices, data.faces, "USD holds")
        return _frame_points(vertices, data.faces, frame)

    def _show_colors(self) -> None:
        """Renderers show vertex colours only through a material."""
        from pxr import Sdf, UsdShade

        kinds = Sdf.ValueTypeNames
        material = UsdShade.Material.Define(self.stage, "/metaballs/colors")
        reader, surface = (
            UsdShade.Shader.Define(self.stage, f"/metaballs/colors/{name}")
            for name in ("reader", "surface")
        )
        reader.CreateIdAttr("UsdPrimvarReader_float3")
        reader.CreateInput("varname", kinds.String).Set("displayColor")
        surface.CreateIdAttr("UsdPreviewSurface")
        surface.CreateInput("roughness", kinds.Float).Set(0.4)
        color = reader.CreateOutput("result", kinds.Float3)
        surface.CreateInput("diffuseColor", kinds.Color3f).ConnectToSource(color)
        material.CreateSurfaceOutput().ConnectToSource(surface.CreateOutput("surface", kinds.Token))
        UsdShade.MaterialBindingAPI.Apply(self.mesh.GetPrim()).Bind(material)

    def _declare(self, name: str, kind: str, frame: int | None) -> None:
        from pxr import Sdf

        prim = self.mesh.GetPrim()
        attribute = prim.CreateAttribute(name, Sdf.ValueTypeNames.Find(kind), custom=False)
        self.attributes[name] = attribute
        if name.startswith("primvars:"):
            attribute.SetMetadata("interpolation", "vertex")
        if name == "primvars:displayColor":
            self._show_colors()
        if frame and frame > 1:  # Or else the earlier frames would take this one's values.
            attribute.Set([], frame - 1)

    def add(self, data: MeshData, frame: int | None) -> None:
        """With no frame, the mesh is still."""
        from pxr import Usd

        time = Usd.TimeCode.Default() if frame is None else frame
        arrays = _arrays(data, self._points(data, frame))
        if frame is None and (split := split_normals(data)):  # All frames share one interpolation.
            arrays["normals"] = "normal3f[]", split.normals[split.faces.ravel()]
            self.mesh.SetNormalsInterpolation("faceVarying")
        absent = set(self.attributes)
        for name, (kind, values) in arrays.items():
            # One name has one type for all frames, though a table's column may change its own.
            while name in self.attributes and self.attributes[name].GetTypeName() != kind:
                name += "_"
            if name not in self.attributes:
                self._declare(name, kind, frame)
            attribute = self.attributes[name]
            maker = attribute.GetTypeName().type.pythonClass
            text = kind == "string[]"
            attribute.Set(maker(values.tolist()) if text else maker.FromNumpy(values), time)
            absent.discard(name)
            self.held += values.nbytes
        for name in absent:
            self.attributes[name].Set([], time)
        if self.held > _HELD:
            self.stage.Save()
            self.held = 0


def _write(meshes: Iterable[MeshData], path: Path, fps: float | None, unit: str) -> None:
    """Only the binary format can be saved bit by bit, so text is made from it at the end."""
    require_usd()
    from pxr import Sdf, Tf

    try:
        if USD_FORMATS[path.suffix.lower()] == "binary":
            _fill(_Stage(path, unit), meshes, fps)
            return
        with scratch(path.parent) as folder:
            binary = folder / "frames.usdc"
            _fill(_Stage(binary, unit), meshes, fps)
            Sdf.Layer.FindOrOpen(str(binary)).Export(str(path))
    except Tf.ErrorException as error:
        raise OSError(f"cannot write USD: {error.args[0].commentary}") from None


def _fill(file: _Stage, meshes: Iterable[MeshData], fps: float | None) -> None:
    frame = 0
    for frame, data in enumerate(meshes, 1):
        file.add(data, frame if fps else None)
    if not frame:
        raise ValueError("there are no frames to write")
    if fps:
        file.stage.SetTimeCodesPerSecond(fps)
        file.stage.SetFramesPerSecond(fps)
        file.stage.SetStartTimeCode(1)
        file.stage.SetEndTimeCode(frame)
    file.stage.Save()


def write_usd(data: MeshData, path: Path) -> None:
    _write([data], path, None, data.unit)


def write_usd_sequence(
    meshes: Iterable[MeshData],
    path: PathLike,
    fps: float = 30,
    up: str = "z",
    unit: str | None = None,
) -> None:
    """One file, whole or not at all, with a time sample for each mesh. Few are in memory at once.

    Args:
        up: The axis that points up in the meshes. They are turned to make it z.
        unit: What a length of 1 is. Left out it is a metre, so that Blender keeps the numbers.
    """
    by_ending(path, USD_FORMATS, "save a sequence of meshes as")
    fps, turn, unit = checks.positive("fps", fps), turn_between(up, "z"), unit or USD_UNIT
    require_unit(unit)
    with drafting(path) as draft:
        _write((data.storable().turned(turn) for data in meshes), draft, fps, unit)
