from datetime import datetime
from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router

from chatapp.api.requests import ApiRequest, Page, Schema, Window, page
from chatapp.api.tokens import Whose
from chatapp.calls.gate import grants
from chatapp.calls.models import Grant
from chatapp.calls.review import access

router = Router()


class GrantOut(Schema):
    id: int
    server: str = Field(validation_alias="tool.server.label")
    tool: str = Field(validation_alias="tool.name")
    conversation: UUID | None = Field(validation_alias="chat_id")
    agent: str | None = Field(None, validation_alias="agent.name")
    requester: str = Field(validation_alias="requester.username")
    given_by: str = Field(validation_alias="user.username")
    created_at: datetime
    used_at: datetime | None = Field(description="When a call that rested on it was last sent")
    expires_at: datetime | None = Field(None, validation_alias="agent.expires_at", description="That of its agent")

    @staticmethod
    def resolve_used_at(grant: Grant) -> datetime | None:
        return access.last_use(grant)


@router.get("grants", response=Page[GrantOut], summary="List what you approved in advance")
def index(request: ApiRequest, whose: Query[Whose], window: Query[Window]) -> Any:
    listed = access.all_grants(request.auth) if whose.everyone else Grant.objects.managed_by(request.auth)
    return page(access.grants_of(listed, whose.accounts()), window)


@router.delete("grants/{int:pk}", response={204: None}, summary="Revoke a grant")
def revoke(request: ApiRequest, pk: int) -> None:
    grants.revoke(get_object_or_404(access.grants_revocable_by(request.auth), pk=pk), request.auth)
