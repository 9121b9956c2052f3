"""Keeping the files that hosted tools make. A container expires within minutes, so they are copied at once."""

import asyncio
import base64
import logging
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from chatapp.audit.actions import record
from chatapp.chats import attachments, steps, turns
from chatapp.chats.models import Attachment, Item, Response
from chatapp.lib.data import Data, as_objects
from chatapp.lib.disk import when_there_is_room
from chatapp.lib.files import File
from chatapp.lib.scrub import Scrubber
from chatapp.lib.text import storable
from chatapp.providers import client
from chatapp.providers.errors import ModelError
from chatapp.providers.models import Provider

MOST_FILES = 20  # from the containers of one response
LARGEST_FILE = 25_000_000
COPY_SECONDS = 120
FOLDER = "/mnt/data/"

logger = logging.getLogger(__name__)


@dataclass
class Copies:
    files: list[tuple[int, File]] = field(default_factory=list)  # each with the position of its item
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Remote:
    position: int
    container: str
    id: str
    path: str

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def source(self) -> str:
        """As the model links to it. The id tells one version from the next."""
        return f"sandbox:{self.path}#{self.id}"


def without_images(item: Data) -> Data:
    if item.get("type") == "image_generation_call" and item.get("result"):
        return {**item, "result": None}
    if item.get("type") == "code_interpreter_call" and item.get("outputs"):
        return {**item, "outputs": [each for each in as_objects(item["outputs"]) if not _data_url(each)]}
    return item


def _data_url(output: Data) -> str:
    url = str(output.get("url"))
    return url if url.startswith("data:") else ""


async def copy(provider: Provider, response: Response, items: list[Data], scrubber: Scrubber) -> Copies:
    """From the containers that these items name. Another address that an item gives is never fetched."""
    copies = Copies()
    try:
        async with asyncio.timeout(COPY_SECONDS):
            found = await _find(provider, items, scrubber)
            held = await when_there_is_room(_held, response) if found else set()
            new = [remote for remote in found if remote.id not in held]
            if len(new) > MOST_FILES:
                copies.problems.append(f"The code made {len(new)} files. Only {MOST_FILES} were copied.")
            for remote in new[:MOST_FILES]:
                try:
                    data = await client.download(provider, remote.container, remote.id, LARGEST_FILE)
                    file = File.of(remote.name, "", data, remote.source)
                    if file.text and scrubber.finds(file.text):
                        file = File.of_text(file.name, file.media_type, scrubber.text(file.text), file.source)
                    copies.files.append((remote.position, file))
                except ModelError as error:
                    copies.problems.append(f"“{remote.name[:150]}” could not be copied. {error.cause}")
    except TimeoutError:
        copies.problems.append(f"Not all of the code's files were copied. {provider.title} took too long.")
    return copies


async def _find(provider: Provider, items: list[Data], scrubber: Scrubber) -> list[_Remote]:
    """Those that messages cite, then the rest: the model may link to one only after a long wait for approval."""
    found: dict[str, _Remote] = {}
    last_run: dict[str, int] = {}

    def add(position: int, container: str, file_id: object, path: object) -> None:
        remote = _Remote(
            position, container, storable(str(file_id)), scrubber.text(str(PurePosixPath(FOLDER, str(path))))
        )
        found.setdefault(remote.id, remote)

    for position, item in enumerate(items):
        if item.get("type") == "code_interpreter_call" and item.get("container_id"):
            last_run[storable(str(item["container_id"]))] = position
        for note in steps.annotations(item, "container_file_citation"):
            add(position, storable(str(note.get("container_id"))), note.get("file_id"), note.get("filename"))
    for container, position in last_run.items():
        for entry in await client.container_files(provider, container):
            if entry.get("source") == "assistant":
                add(position, container, entry.get("id"), entry.get("path"))
    return list(found.values())


def _held(response: Response) -> set[str]:
    copies = Attachment.objects.filter(conversation=response.turn.conversation_id).exclude(item=None)
    return {source.rpartition("#")[2] for source in copies.values_list("source", flat=True)}


def keep(response: Response, items: list[Item], originals: list[Data], copied: Copies) -> None:
    """Store the copies, and the images that came inside the items."""
    files, problems = list(copied.files), list(copied.problems)
    for position, item in enumerate(originals):
        for name, encoded in _images(item):
            try:
                data = base64.b64decode("".join(encoded.split()), validate=True)
            except ValueError:
                problems.append("An image arrived damaged, and was not kept.")
                continue
            # A chart that the code displays is also a file in its container.
            if name != "chart" or all(file.data != data for _, file in copied.files):
                files.append((position, File.of(name, "", data)))
    turn = response.turn
    for position, file in files:
        try:
            kept = attachments.store(
                file, turn.conversation.owner, conversation=turn.conversation, item=items[position]
            )
            record("attachment.produced", kept, size=kept.size, turn=str(turn.pk))
        except OSError:
            logger.exception("turn=%s could not store a file", turn.pk)
            problems.append(f"“{file.name}” could not be stored. An admin can find the cause in Sayso's log.")
    for problem in problems:
        turns.add_notice(turn, problem)


def _images(item: Data) -> list[tuple[str, str]]:
    """The name and base64 of each."""
    if item.get("type") == "image_generation_call" and item.get("result"):
        return [("image.svg" if item.get("output_format") == "svg" else "image", str(item["result"]))]
    outputs = as_objects(item.get("outputs")) if item.get("type") == "code_interpreter_call" else []
    return [("chart", url.partition(",")[2]) for url in map(_data_url, outputs) if url]
