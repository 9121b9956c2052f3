"""A strict fake of OpenAI's Responses API, with a scripted model and real hosted MCP."""

from tests.fakes.gate import Gate
from tests.fakes.provider.api import FakeProvider
from tests.fakes.provider.own_tools import PNG, Code, Draw, Search, Think
from tests.fakes.provider.steps import Cut, Raw, Say, Tool, Use

__all__ = ["PNG", "Code", "Cut", "Draw", "FakeProvider", "Gate", "Raw", "Say", "Search", "Think", "Tool", "Use"]
