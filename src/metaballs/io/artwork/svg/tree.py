"""An SVG's elements, with their styles and the references between them."""

import re
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from metaballs.io.artwork.svg.styles import INHERITED, Style, cascade, computed
from metaballs.io.readers.source import blamed_on_file
from metaballs.limits import Limit

_ELEMENTS = Limit(200_000, "elements, with its references", "join its paths, or split it up")
_DEPTH = Limit(100, "levels of groups and references", "see that none refers to itself")
_NAMESPACE, _XLINK = "{http://www.w3.org/2000/svg}", "{http://www.w3.org/1999/xlink}href"
URL = re.compile(r"""url\(\s*["']?([^"')]*)["']?\s*\)\s*(.*)""")
"""A reference in a property, and any fallback after it."""


class Tree:
    def __init__(self, data: bytes) -> None:
        with blamed_on_file("it is cut off, or is not well-formed XML"):
            self.root = ElementTree.fromstring(data.lstrip())
        self._named: dict[str, Element] = {}
        self._parents = {child: parent for parent in self.root.iter() for child in parent}
        for element in self.root.iter():
            element.tag = element.tag.removeprefix(_NAMESPACE)
            self._named.setdefault(f"#{element.get('id')}", element)
            if _XLINK in element.attrib:
                element.attrib.setdefault("href", element.attrib[_XLINK])
        if self.root.tag != "svg":
            raise ValueError(f"it is not an SVG: it starts with <{self.root.tag.split('}')[-1]}>")
        self._styles, self._counts = cascade(self.root), dict[Element, int]()
        _ELEMENTS.check("it", self._count(self.root, 0))

    def _count(self, element: Element, depth: int) -> int:
        """How many elements it has, once its references are expanded."""
        if element not in self._counts:
            _DEPTH.check("it", depth)
            style = self._styles[element]
            links = [link[1]] if (link := URL.fullmatch(style.get("clip-path", ""))) else []
            links += [style.get("href", "")] * (element.tag == "use")
            parts = [*element, *(part for part in map(self.find, links) if part is not None)]
            self._counts[element] = 1 + sum(self._count(part, depth + 1) for part in parts)
        return self._counts[element]

    def find(self, address: str) -> Element | None:
        return self._named.get(unquote(address))

    def target(self, address: str) -> Element:
        if (element := self.find(address)) is None:
            raise ValueError(f"it refers to {address[:60]!r}, which is not in the file")
        return element

    def style(self, element: Element, parent: Style | None = None) -> Style:
        """By default it inherits from its own ancestors, as a gradient or a clip path does."""
        if parent is None:
            parent = INHERITED if element is self.root else self.style(self._parents[element])
        return computed(self._styles[element], parent)
