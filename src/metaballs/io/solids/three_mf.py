"""3MF: the objects of its build, with their components, transforms and colours, in millimetres."""

import io
import zipfile
from collections.abc import Iterator
from functools import cache
from itertools import chain
from operator import itemgetter
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from metaballs.arrays import Array
from metaballs.colors import DEFAULT_COLOR, rgba
from metaballs.data.triangles import Triangles
from metaballs.io.meshes.three_mf import UNIT_NAMES
from metaballs.io.readers.source import Source, blamed_on_file, require_room
from metaballs.io.solids.scene_graphs import PLACEMENTS, combined
from metaballs.io.units import MILLIMETRES

_MILLIMETRES = {name: MILLIMETRES[unit] for unit, name in UNIT_NAMES.items()} | {"foot": 304.8}
_OTHER_PART = "{http://schemas.microsoft.com/3dmanufacturing/production/2015/06}path"


def _table(rows: Element, names: tuple[str, ...], dtype: type) -> Array:
    words = chain.from_iterable(map(itemgetter(*names), (row.attrib for row in rows)))
    return np.array(list(words), dtype).reshape(-1, len(names))


def _palettes(model: Element) -> dict[str | None, list[tuple[float, ...]]]:
    groups = [*model.iterfind("*/{*}colorgroup"), *model.iterfind("*/{*}basematerials")]
    return {
        group.get("id"): [rgba(one.get("color") or one.get("displaycolor"))[:3] for one in group]
        for group in groups
    }


def _mesh(thing: Element, model: Element) -> Triangles:
    (points,), (rows,) = thing.findall("*/{*}vertices"), thing.findall("*/{*}triangles")
    vertices = _table(points, ("x", "y", "z"), np.float64)
    faces, palettes = _table(rows, ("v1", "v2", "v3"), np.int32), _palettes(model)
    group, colors = thing.get("pid"), dict[int, tuple[float, ...]]()
    for row, face in zip(rows, faces.tolist(), strict=True) if palettes else ():
        if palette := palettes.get(row.get("pid", group)):
            first = row.get("p1") or thing.get("pindex", "0")
            for vertex, name in zip(face, ("p1", "p2", "p3"), strict=True):
                colors[vertex] = palette[int(row.get(name, first))]
    painted = [colors.get(vertex, DEFAULT_COLOR) for vertex in range(len(vertices))]
    return Triangles(vertices, faces, np.array(painted) if colors else None)


def _transform(reference: Element) -> Array:
    matrix = np.eye(4)
    if words := reference.get("transform", "").split():
        matrix[:3] = np.array(words, np.float64).reshape(4, 3).T
    return matrix


def _build(package: zipfile.ZipFile) -> Iterator[Triangles]:
    names = {name.lower(): name for name in package.namelist()}

    @cache
    def part(name: str) -> Element:
        return ElementTree.fromstring(package.read(names[name.lstrip("/").lower()]))

    @cache
    def objects(name: str) -> dict[str | None, Element]:
        return {thing.get("id"): thing for thing in part(name).iterfind("*/{*}object")}

    links = part("_rels/.rels")
    root = next(link.attrib["Target"] for link in links if link.attrib["Type"].endswith("3dmodel"))
    scale = np.diag([_MILLIMETRES[part(root).get("unit", "millimeter")]] * 3 + [1])
    pending, mesh = [(item, root, scale) for item in part(root).iterfind("*/{*}item")], cache(_mesh)
    for reference, name, matrix in pending:
        PLACEMENTS.check("it", len(pending))
        name, matrix = reference.get(_OTHER_PART, name), matrix @ _transform(reference)
        thing = objects(name)[reference.get("objectid")]
        pending += [(child, name, matrix) for child in thing.iterfind("*/{*}component")]
        if thing.find("{*}mesh") is not None and thing.get("type", "model") == "model":
            yield mesh(thing, part(name)).transformed(matrix)


def read_3mf(source: Source) -> Triangles:
    with blamed_on_file("it is cut off, or is not a 3MF file"):
        package = zipfile.ZipFile(io.BytesIO(source.data))
    require_room(4 * sum(entry.file_size for entry in package.infolist()))
    with blamed_on_file("it is damaged"):
        pieces = list(_build(package))
    return combined(pieces)
