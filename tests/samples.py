"""Small files of each kind, and MCP content blocks that carry them."""

import base64
import io
import struct
import wave
import zlib


def png(width=8, height=8):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = b"".join(b"\0" + bytes([70, 90 + 120 * row // height, 220]) * width for row in range(height))
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def wav():
    with wave.open(buffer := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(b"\x80" * 8000)
    return buffer.getvalue()


PNG, WAV = png(), wav()
PDF = b"%PDF-1.4\n1 0 obj<</Type/Catalog>>endobj\ntrailer<</Root 1 0 R>>\n%%EOF\n"


def b64(data):
    return base64.b64encode(data).decode()


def text(words):
    return {"type": "text", "text": words}


def image(data=PNG, media_type="image/png"):
    return {"type": "image", "mimeType": media_type, "data": b64(data)}


def audio():
    return {"type": "audio", "mimeType": "audio/wav", "data": b64(WAV)}


def resource(uri, media_type, content):
    body = {"text": content} if isinstance(content, str) else {"blob": b64(content)}
    return {"type": "resource", "resource": {"uri": uri, "mimeType": media_type, **body}}


def link(uri, name, description=""):
    return {"type": "resource_link", "uri": uri, "name": name, "description": description}
