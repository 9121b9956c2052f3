"""The Files API, and the containers in which code runs."""

from dataclasses import dataclass, field

from starlette.responses import JSONResponse, Response

from tests.fakes.provider.errors import ApiError, Refusal
from tests.fakes.provider.output import new_id

PURPOSES = ("assistants", "batch", "fine-tune", "vision", "user_data", "evals")


@dataclass
class Stored:
    name: str
    data: bytes
    source: str = "user"


@dataclass
class Container:
    id: str = field(default_factory=lambda: new_id("cntr"))
    files: dict[str, Stored] = field(default_factory=dict)
    expired: bool = False

    def write(self, name, data):
        self.files = {key: file for key, file in self.files.items() if file.name != name}
        self.files[file_id := new_id("cfile")] = Stored(name, data, "assistant")
        return file_id


class Files:
    def __init__(self):
        self.uploads = {}
        self.containers = {}
        self._lost = set()

    def lose_uploads(self):
        self._lost |= set(self.uploads)
        self.uploads.clear()

    def expire_containers(self):
        for container in self.containers.values():
            container.expired = True

    async def upload(self, request, purposes):
        async with request.form() as form:
            if set(form) - {"file", "purpose", "expires_after[anchor]", "expires_after[seconds]"}:
                raise Refusal(f"Unknown parameter among {sorted(form)}.")
            if form.get("purpose") not in PURPOSES or not hasattr(form.get("file"), "filename"):
                raise Refusal("'file' and a known 'purpose' are required.")
            if form["purpose"] not in purposes:
                raise ApiError("Invalid value for purpose.", code="invalidPayload")
            if not 3600 <= int(form.get("expires_after[seconds]", 3600)) <= 2_592_000:
                raise Refusal("'expires_after.seconds' must be between 3600 and 2592000.")
            self.uploads[file_id := new_id("file")] = Stored(form["file"].filename, await form["file"].read())
            return JSONResponse({"id": file_id, "object": "file", "purpose": form["purpose"], "status": "processed"})

    def listing(self, container_id):
        entries = [
            {"id": file_id, "path": f"/mnt/data/{file.name}", "bytes": len(file.data), "source": file.source}
            for file_id, file in self._live(container_id).files.items()
        ]
        return JSONResponse({"object": "list", "data": entries[::-1], "has_more": False})

    def content(self, container_id, file_id):
        if not (file := self._live(container_id).files.get(file_id)):
            raise ApiError(f"File '{file_id}' not found.", status=404)
        return Response(file.data, media_type="application/binary")

    def check(self, body, items):
        """An expired container anywhere in the context fails the whole request, as has been reported of OpenAI."""
        for file_id in _wanted(body):
            if file_id not in self.uploads:
                error = ApiError if file_id in self._lost else Refusal
                raise error(f"Files [{file_id}] were not found", status=404, param="tools")
        notes = [note for item in items for part in _parts(item) for note in part.get("annotations", [])]
        for each in items + notes:
            if each.get("container_id") in self.containers:
                self._live(each["container_id"], status=400)

    def container_for(self, body, items):
        """The one that the context last used, or a new one. The request's files are put into it."""
        used = [item["container_id"] for item in items if item.get("container_id") in self.containers]
        container = self.containers[used[-1]] if used else Container()
        self.containers[container.id] = container
        container.files |= {f"c{file_id}": self.uploads[file_id] for file_id in _wanted(body)}
        return container

    def _live(self, container_id, status=404):
        if container_id not in self.containers:
            raise ApiError(f"Container with id '{container_id}' not found.", status=404)
        if self.containers[container_id].expired:
            raise ApiError("Container is expired.", status=status)
        return self.containers[container_id]


def _wanted(body):
    containers = [tool["container"] for tool in body.get("tools", []) if tool["type"] == "code_interpreter"]
    return [file_id for container in containers for file_id in container.get("file_ids", [])]


def _parts(item):
    return item["content"] if item.get("type") == "message" and isinstance(item["content"], list) else []
