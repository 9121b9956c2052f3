"""latex2mathml, with a bound on its work."""

from xml.etree.ElementTree import Element

from latex2mathml.walker import Node

from chatapp.lib.internals import VisitingConverter

NODES_PER_CHARACTER = 3


class _BoundedConverter(VisitingConverter):
    """A command such as \\sideset sets its argument twice, so each one around another doubles the work."""

    room = 0

    def visit(self, node: Node) -> Node:
        self.room -= 1 + len(node.text or "") // NODES_PER_CHARACTER
        if self.room < 0:
            raise ValueError("the formula is too large")
        return node


def convert(tex: str, display: str) -> Element:
    converter = _BoundedConverter(display=display)
    converter.room = NODES_PER_CHARACTER * len(tex) + 20
    return converter.convert_to_element(tex)
