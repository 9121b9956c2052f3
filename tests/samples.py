"""Small files of each kind, and MCP content blocks that carry them."""

import base64
import io
import struct
import wave
import zlib

from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject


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


def pdf(words="", password=None):
    def named(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = PdfWriter()
    page, stream = writer.add_blank_page(200, 200), ContentStream(None, None)
    font = named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = named(Font=named(F1=font))
    stream.set_data(f"BT /F1 12 Tf 20 100 Td ({words}) Tj ET".encode())
    page.replace_contents(stream)
    if password:
        writer.encrypt(password)
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()


PNG, WAV, PDF = png(), wav(), pdf("Total 640.00")
WORKBOOK = b"PK\x03\x04\x14\0\0\0\x08\0" + bytes(range(256))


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
