"""Steps that happen at the provider. The model is asked again after each, in the same response."""

import base64
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

from tests.fakes.gate import Gate

PNG = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGPISjsKAAJyAZZHuZIcAAAAAElFTkSuQmCC")


@dataclass
class Think:
    """Reasons. The summary is sent only if the request asks for summaries."""

    summary: str
    hold: Gate | None = None
    tool: ClassVar = None

    async def run(self, output, body, container):
        await output.add("rs", "reasoning", summary=[])
        parts = [{"type": "summary_text", "text": self.summary}] if body.get("reasoning", {}).get("summary") else []
        for part in parts:
            await output.progress("reasoning_summary_part.added", summary_index=0, part=part | {"text": ""})
            for word in re.findall(r"\s*\S+", self.summary):
                await output.progress("reasoning_summary_text.delta", summary_index=0, delta=word)
            await output.progress("reasoning_summary_text.done", summary_index=0, text=self.summary)
            await output.progress("reasoning_summary_part.done", summary_index=0, part=part)
        await _pause(self.hold)
        await output.done(summary=parts, encrypted_content="encrypted")


@dataclass
class Search:
    """Searches the web and finds these addresses. A later Say that links to one cites it."""

    query: str
    sources: list[str] = field(default_factory=list)
    hold: Gate | None = None
    tool: ClassVar = "web_search"

    async def run(self, output, body, container):
        await output.add("ws", "web_search_call", status="in_progress")
        await output.progress("web_search_call.in_progress")
        await output.progress("web_search_call.searching")
        await _pause(self.hold)
        await output.progress("web_search_call.completed")
        action = {"type": "search", "query": self.query}
        if "web_search_call.action.sources" in body.get("include", []):
            action["sources"] = [{"type": "url", "url": url} for url in self.sources]
        output.citable |= {url: {"type": "url_citation", "url": url, "title": url} for url in self.sources}
        await output.done(status="completed", action=action)


@dataclass
class Code:
    """Shows this code without running it. A callable `logs` gets the container's files, as {name: bytes}.

    It writes `files` into the container, and displays `chart`. A later Say may link to sandbox:/mnt/data/NAME.
    """

    code: str
    logs: str | Callable[[dict[str, bytes]], str] = ""
    files: dict[str, bytes] = field(default_factory=dict)
    chart: bytes | None = None
    hold: Gate | None = None
    tool: ClassVar = "code_interpreter"

    async def run(self, output, body, container):
        box = container()
        await output.add("ci", "code_interpreter_call", status="in_progress", code="", container_id=box.id, outputs=[])
        await output.progress("code_interpreter_call.in_progress")
        for line in self.code.splitlines(keepends=True):
            await output.progress("code_interpreter_call_code.delta", delta=line)
        await output.progress("code_interpreter_call_code.done", code=self.code)
        await output.progress("code_interpreter_call.interpreting")
        await _pause(self.hold)
        logs = self.logs({file.name: file.data for file in box.files.values()}) if callable(self.logs) else self.logs
        outputs = [{"type": "logs", "logs": logs}] if logs else []
        for name, data in self.files.items():
            place = {"container_id": box.id, "file_id": box.write(name, data), "filename": name}
            output.citable[f"sandbox:/mnt/data/{name}"] = {"type": "container_file_citation", **place}
        if self.chart:
            box.write("cfile_display.png", self.chart)
            outputs.append({"type": "image", "url": f"data:image/png;base64,{base64.b64encode(self.chart).decode()}"})
        await output.progress("code_interpreter_call.completed")
        is_included = "code_interpreter_call.outputs" in body.get("include", [])
        await output.done(status="completed", code=self.code, outputs=outputs if is_included else None)


@dataclass
class Draw:
    """Generates this image."""

    prompt: str
    image: bytes = PNG
    format: str = "png"
    hold: Gate | None = None
    tool: ClassVar = "image_generation"

    async def run(self, output, body, container):
        encoded = base64.b64encode(self.image).decode()
        await output.add("ig", "image_generation_call", status="in_progress")
        await output.progress("image_generation_call.in_progress")
        await output.progress("image_generation_call.generating")
        await output.progress("image_generation_call.partial_image", partial_image_index=0, partial_image_b64=encoded)
        await _pause(self.hold)
        await output.progress("image_generation_call.completed")
        await output.done(status="completed", result=encoded, output_format=self.format, revised_prompt=self.prompt)


async def _pause(hold):
    if hold:
        await hold.wait()
