"""An SVG's elements, with their styles and the references between them."""

import re
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from metaballs.io.artwork.svg.styles import INHERITED, Style, cascade, computed
from metaballs.io.readers.source import blamed_on_file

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
        self._styles = cascade(self.root)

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
