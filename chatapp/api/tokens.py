"""Tokens are made on the account page only, so that a leaked one cannot make another that outlives it."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router

from chatapp.accounts import tokens
from chatapp.accounts.models import Token, User
from chatapp.api.requests import ApiRequest, Page, Schema, Window, page
from chatapp.calls.review import access
from chatapp.lib.text import storable

router = Router()


class Whose(Schema):
    everyone: bool = Field(False, description="Everyone's, for an admin or an auditor")
    user: str = Field("", max_length=150, description="Only this account's, by its whole user name")

    def accounts(self) -> QuerySet[User]:
        name = storable(self.user).strip()
        return User.objects.filter(username__iexact=name) if name else User.objects.all()


class TokenOut(Schema):
    id: int
    name: str
    scopes: list[str]
    created_at: datetime
    expires_at: datetime | None
    used_at: datetime | None = Field(description="To a few minutes for an agent, and to the day for an API token")
    client_id: str | None = Field(description="The OAuth client, for an agent that signed in")
    username: str = Field(description="The account that it acts as")
    works: bool = Field(description="False after its expiry or a shutting out, and for OAuth while that is off")

    @staticmethod
    def resolve_works(token: Token) -> bool:
        return not token.is_expired and not token.is_void and (settings.AGENT_OAUTH or not token.client_id)

    @staticmethod
    def resolve_client_id(token: Token) -> str | None:
        return token.client_id or None

    @staticmethod
    def resolve_username(token: Token) -> str:
        return token.user.username


@router.get("tokens", response=Page[TokenOut], summary="List your tokens")
def index(request: ApiRequest, whose: Query[Whose], window: Query[Window]) -> Any:
    listed = access.all_tokens(request.auth) if whose.everyone else request.auth.tokens.all()
    return page(listed.filter(user__in=whose.accounts()), window)


@router.get(
    "agents", response=Page[TokenOut], summary="List your agents, and those of service accounts that you manage"
)
def agents(request: ApiRequest, whose: Query[Whose], window: Query[Window]) -> Any:
    listed = access.all_tokens(request.auth) if whose.everyone else tokens.agents_managed_by(request.auth)
    return page(listed.filter(access.IS_AGENT, user__in=whose.accounts()), window)


@router.delete("tokens/{int:pk}", response={204: None}, summary="Revoke a token or an agent")
def revoke(request: ApiRequest, pk: int) -> None:
    tokens.revoke_token(get_object_or_404(access.tokens_revocable_by(request.auth), pk=pk), request.auth)
