"""latex2mathml, with a bound on its work."""

from collections.abc import Iterable
from typing import Any
from xml.etree.ElementTree import Element

from latex2mathml.converter import Converter
from latex2mathml.walker import Node

NODES_PER_CHARACTER = 3


class _BoundedConverter(Converter):
    """A command such as \\sideset sets its argument twice, so each one around another doubles the work."""

    room = 0

    def _convert_group(self, nodes: Iterable[Node], *rest: Any, **named: Any) -> None:
        super()._convert_group(map(self._counted, nodes), *rest, **named)

    def _counted(self, node: Node) -> Node:
        self.room -= 1 + len(node.text or "") // NODES_PER_CHARACTER
        if self.room < 0:
            raise ValueError("the formula is too large")
        return node


def convert(tex: str, display: str) -> Element:
    converter = _BoundedConverter(display=display)
    converter.room = NODES_PER_CHARACTER * len(tex) + 20
    return converter.convert_to_element(tex)
