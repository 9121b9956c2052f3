"""A shared server's previews, as the API reads and writes them, and their trial."""

from typing import Any, Literal

from asgiref.sync import async_to_sync
from django.core.exceptions import ValidationError
from django.shortcuts import get_object_or_404
from ninja import Router
from pydantic import Field, StrictBool

from chatapp.accounts.models import User
from chatapp.api.requests import ApiRequest, Body, Schema, TextOrNull, check_admin
from chatapp.calls.previews.trials import try_preview
from chatapp.calls.previews.viewing import in_words
from chatapp.lib import errors
from chatapp.lib.text import storable
from chatapp.policy import preview_checks, previews
from chatapp.policy.own_trials import tools_to_try
from chatapp.servers.models import DeclaredPreview, Server
from chatapp.servers.schemas.arguments import accept

router = Router()


class DeclaredPreviewIn(Body):
    tool: str = Field(description="The tool that reads.")
    arguments: dict[str, Any] = Field({}, description="Text is CEL over the call. Any other value is a constant.")
    diff: str | None = Field(None, description="CEL for the text that the call would put in the answer's place.")
    recheck: StrictBool = True


class DeclaredPreviewOut(Schema):
    tool: str
    arguments: dict[str, str]
    diff: TextOrNull
    recheck: bool


class PreviewToTry(Body):
    tool: str = Field(description="The tool whose call is made up.")
    arguments: dict[str, Any] = {}
    preview: DeclaredPreviewIn


class PreviewTrialOut(Schema):
    state: Literal["ready", "failed"]
    text: str
    differs: bool = Field(description="A second read gave another answer, so a recheck would void every approval.")
    cautions: list[str]


def _declared(given: DeclaredPreviewIn) -> DeclaredPreview:
    sources = previews.as_sources(accept(given.arguments))
    return DeclaredPreview(given.tool.strip(), sources, (given.diff or "").strip(), given.recheck)


def previews_out(server: Server, user: User) -> dict[str, Any] | None:
    if server.owner_id or not user.is_admin:
        return None
    return {tool: {"arguments": {}, "diff": None, "recheck": True} | each for tool, each in server.previews.items()}


def change_previews(server: Server, given: dict[str, DeclaredPreviewIn], actor: User) -> None:
    """One that is sent back as it was read is not checked again, so that it cannot stand in the way of another."""
    previews.check_may_declare(server, actor)
    wanted = {tool: _declared(each) for tool, each in given.items()}
    previews.check_size(wanted)
    for tool, declared in wanted.items():
        if declared != server.preview_of(tool):
            try:
                previews.check_preview(server, tool, declared, actor)
            except ValidationError as error:
                name = storable(tool[: preview_checks.LONGEST_NAME])
                raise errors.Refused(f"The preview of “{name}”: {errors.in_words(error)}") from None
    previews.replace_previews(server, wanted, actor)


@router.post(
    "servers/{int:pk}/previews/try", response=PreviewTrialOut, summary="Try a preview on a made-up call (admins)"
)
def try_a_preview(request: ApiRequest, pk: int, body: PreviewToTry) -> Any:
    """This runs an unsaved preview twice, to see whether its answer stays the same."""
    check_admin(request.auth)
    server = get_object_or_404(Server.objects.shared(), pk=pk)
    tools_to_try(request.auth, server)
    server.refresh_from_db()
    tool, declared = body.tool.strip(), _declared(body.preview)
    previews.check_preview(server, tool, declared, request.auth)
    trial = async_to_sync(try_preview)(server, request.auth, tool, declared, body.arguments)
    return {
        "state": trial.preview.state,
        "text": in_words(trial.preview),
        "differs": trial.differs,
        "cautions": preview_checks.cautions(tool, declared, server.listed_tools),
    }
