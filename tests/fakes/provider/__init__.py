"""A strict fake of OpenAI's Responses API, with a scripted model and real hosted MCP."""

from tests.fakes.gate import Gate
from tests.fakes.provider.api import FakeProvider
from tests.fakes.provider.steps import Cut, Raw, Say, Tool, Use

__all__ = ["Cut", "FakeProvider", "Gate", "Raw", "Say", "Tool", "Use"]
