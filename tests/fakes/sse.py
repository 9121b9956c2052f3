"""Server-sent events whose data is one line of JSON."""

import json


def frame(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def parse(text):
    data = [line.removeprefix("data:").strip() for line in text.split("\n") if line.startswith("data:")]
    return [json.loads(each) for each in data if each != "[DONE]"]
