"""Making matplotlib's SVG fit to sit inside a web page, beside others."""

import re
from xml.etree import ElementTree

_NAMESPACE = "http://www.w3.org/2000/svg"
_SPARE_DIGITS = re.compile(r"(?<=\.\d\d)\d+")  # a hundredth of a point is finer than any printer


def tidy_svg(svg: str, name: str) -> str:
    """Prefix the ids with `name`, drop the style sheet, which would apply to the whole page, and trim the paths."""
    root = ElementTree.fromstring(svg)
    for element in root.iter():
        element.tag = element.tag.removeprefix(f"{{{_NAMESPACE}}}")
        element.tail = None
        attributes = element.attrib
        if element.tag == "text":
            attributes["{http://www.w3.org/XML/1998/namespace}space"] = "preserve"
        else:
            element.text = None
        if (identifier := attributes.pop("id", None)) and element.tag != "g":
            attributes["id"] = f"{name}-{identifier}"
        if target := attributes.pop("{http://www.w3.org/1999/xlink}href", None):
            attributes["href"] = target.replace("#", f"#{name}-")
        if "clip-path" in attributes:
            attributes["clip-path"] = attributes["clip-path"].replace("#", f"#{name}-")
        if "d" in attributes:
            attributes["d"] = " ".join(_SPARE_DIGITS.sub("", attributes["d"]).split())
    for child in list(root):
        if child.tag == "metadata" or child.find("style") is not None:
            root.remove(child)
    root.attrib |= {"xmlns": _NAMESPACE, "stroke-linejoin": "round"}
    return ElementTree.tostring(root, encoding="unicode")
