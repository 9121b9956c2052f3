"""Provider traffic that other projects recorded, read from the folder that SAYSO_RECORDINGS names.

A name is the file's path in that folder, less its suffix. Several responses in one file are name#1, name#2 and so on.
"""

import json
import os
from pathlib import Path

import yaml

from tests.fakes import sse


def streams():
    """Every streamed response, as {name: events}."""
    return {name: body for name, (_, body) in _recorded().items() if isinstance(body, list)}


def replies():
    """Every response that was not streamed, and every HTTP error, as {name: (status, body)}."""
    return {name: (status, body) for name, (status, body) in _recorded().items() if isinstance(body, dict)}


def _recorded():
    folder = os.environ.get("SAYSO_RECORDINGS")
    if not folder:
        return {}
    if not Path(folder).is_dir():
        raise NotADirectoryError(f"SAYSO_RECORDINGS names {folder}, which is not a folder")
    readers = {".jsonl": _read_event_lines, ".yaml": _read_cassette, ".json": _read_json}
    found = {}
    for path in sorted(Path(folder).rglob("*")):
        if path.suffix in readers:
            name = path.relative_to(folder).with_suffix("").as_posix()
            responses = readers[path.suffix](path.read_text(encoding="utf-8"))
            for number, (status, body) in enumerate(responses, 1):
                found[f"{name}#{number}" if len(responses) > 1 else name] = (status, _decode(body))
    return found


def _read_event_lines(text):
    responses = []
    for event in map(json.loads, filter(str.strip, text.split("\n"))):
        if event["type"] == "response.created" or not responses:
            responses.append([])
        responses[-1].append(event)
    return [(200, events) for events in responses]


def _read_cassette(text):
    responses = [
        each["response"] for each in yaml.safe_load(text)["interactions"] if "/responses" in each["request"]["uri"]
    ]
    return [(each["status"]["code"], each.get("parsed_body") or each["body"]["string"]) for each in responses]


def _read_json(text):
    record = json.loads(text)
    if "Entries" not in record:
        return [(record["status"], record["body"])]
    responses = [(entry["StatusCode"], entry["ResponseBody"]) for entry in record["Entries"]]
    return [(status, "".join(body) if isinstance(body, list) else body) for status, body in responses]


def _decode(body):
    if not isinstance(body, str):
        return body
    return json.loads(body) if body.startswith("{") else sse.parse(body)
