"""The CSS cascade over an SVG's elements, and its colours, through tinycss2 and cssselect2."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from xml.etree.ElementTree import Element

import cssselect2
import tinycss2
from tinycss2.color4 import parse_color

from metaballs.messages import say

type Style = dict[str, str]

INHERITED: Style = {
    "clip-rule": "nonzero",
    "color": "black",
    "fill": "black",
    "fill-opacity": "1",
    "fill-rule": "nonzero",
    "marker": "none",
    "marker-end": "none",
    "marker-mid": "none",
    "marker-start": "none",
    "paint-order": "normal",
    "stroke": "none",
    "stroke-dasharray": "none",
    "stroke-dashoffset": "0",
    "stroke-linecap": "butt",
    "stroke-linejoin": "miter",
    "stroke-miterlimit": "4",
    "stroke-opacity": "1",
    "stroke-width": "1",
    "visibility": "visible",
}
"""The properties that pass to an element's children, with their initial values."""
_VARIABLE = re.compile(r"var\(\s*(--[\w-]+)\s*(?:,\s*((?:[^()]|\([^()]*\))*))?\)")
_KEYWORDS = re.compile(r"[a-zA-Z-]+")
_NAMES = ("id", "class", "d", "href", "preserveAspectRatio", "clipPathUnits")
"""Attributes in which case matters."""


def _declarations(content: Any) -> Iterator[tuple[bool, str, str]]:
    for found in tinycss2.parse_blocks_contents(content, skip_comments=True):
        if found.type == "declaration":
            words = [word for word in found.value if word.type != "comment"]
            name = found.name if found.name.startswith("--") else found.lower_name
            yield found.important, name, tinycss2.serialize(words)


def _rules(rules: Iterable[Any]) -> Iterator[Any]:
    """Those that hold on a screen of any size, in its light scheme."""
    for rule in rules:
        if rule.type == "qualified-rule":
            yield rule
        elif rule.type == "at-rule":
            condition = tinycss2.serialize(rule.prelude).strip().lower()
            if rule.lower_at_keyword == "import":
                say("a style sheet that it imports is not read")
            elif rule.lower_at_keyword == "media" and rule.content:
                if re.fullmatch(
                    r"(only )?(all|screen)|\(prefers-color-scheme:\s*light\)", condition
                ):
                    yield from _rules(tinycss2.parse_rule_list(rule.content))
                elif "width" in condition or "height" in condition:
                    say(f"its styles for @media {condition[:60]} are not applied")


def cascade(root: Element) -> dict[Element, Style]:
    """What each element's attributes and the style sheets say of it, before any inheritance."""
    matcher, styles = cssselect2.Matcher(), {}
    for sheet in root.iter("style"):
        for rule in _rules(tinycss2.parse_stylesheet("".join(sheet.itertext()))):
            try:
                selectors = cssselect2.compile_selector_list(rule.prelude)
            except cssselect2.SelectorError:
                continue  # As in a browser.
            for selector in selectors:
                matcher.add_selector(selector, list(_declarations(rule.content)))
    for wrapper in cssselect2.ElementWrapper.from_xml_root(root).iter_subtree():
        element = wrapper.etree_element
        found = [one for *_, pseudo, some in matcher.match(wrapper) if not pseudo for one in some]
        if "style" in element.attrib:
            found += _declarations(element.attrib["style"])
        style = element.attrib | {name: text for _, name, text in sorted(found, key=lambda d: d[0])}
        styles[element] = {name: text.strip() for name, text in style.items() if text.strip()}
    return styles


def computed(own: Style, parent: Style) -> Style:
    """With what it inherits, with its variables filled in, and with keywords in lower case."""
    style = {name: text for name, text in parent.items() if name in INHERITED or name[:2] == "--"}
    variables = style | own

    def value(found: re.Match[str]) -> str:
        if (text := variables.get(found[1], found[2])) is None:
            raise ValueError(f"it uses the CSS variable {found[1]}, and does not define it")
        return text

    for name, text in own.items():
        text = _VARIABLE.sub(value, text).strip()
        if name not in _NAMES and _KEYWORDS.fullmatch(text):
            text = text.lower()
        if text == "inherit" and name in parent:
            style[name] = parent[name]
        elif text == "initial" and name in INHERITED:
            style[name] = INHERITED[name]
        elif text not in ("inherit", "initial", "unset") and (name, text) != (
            "color",
            "currentcolor",
        ):
            style[name] = text
    return style


def color(text: str, style: Style) -> tuple[float, float, float, float]:
    """As sRGB and alpha."""
    text = style["color"] if text.lower() == "currentcolor" else text
    # An ICC colour may follow its sRGB fallback.
    found = parse_color(re.sub(r"\s+(icc-color|device-cmyk)\(.*", "", text))
    if found is None or isinstance(found, str):
        raise ValueError(f"{text[:60]!r} is not a colour")
    try:
        red, green, blue = (min(max(level or 0, 0), 1) for level in found.to("srgb").coordinates)
    except NotImplementedError:
        raise ValueError(f"the colour {text[:60]!r} is not in sRGB; write it in hex") from None
    return float(red), float(green), float(blue), float(found.alpha)
