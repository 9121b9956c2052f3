"""Tokens are made on the account page only, so that a leaked one cannot make another that outlives it."""

from datetime import datetime
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router

from chatapp.accounts import tokens
from chatapp.accounts.models import Token
from chatapp.api.requests import ApiRequest, Page, Schema, Window, page

router = Router()


class TokenOut(Schema):
    id: int
    name: str
    scopes: list[str]
    created_at: datetime
    expires_at: datetime | None
    used_at: datetime | None = Field(description="To a few minutes for an agent, and to the day for an API token")
    client_id: str | None = Field(description="The OAuth client, for an agent that signed in")
    username: str = Field(description="The account that it acts as")

    @staticmethod
    def resolve_client_id(token: Token) -> str | None:
        return token.client_id or None

    @staticmethod
    def resolve_username(token: Token) -> str:
        return token.user.username


@router.get("tokens", response=Page[TokenOut], summary="List your tokens")
def index(request: ApiRequest, window: Query[Window]) -> Any:
    return page(request.auth.tokens.all(), window)


@router.get(
    "agents", response=Page[TokenOut], summary="List your agents, and those of service accounts that you manage"
)
def agents(request: ApiRequest, window: Query[Window]) -> Any:
    return page(tokens.agents_managed_by(request.auth), window)


@router.delete("tokens/{int:pk}", response={204: None}, summary="Revoke a token or an agent")
def revoke(request: ApiRequest, pk: int) -> None:
    token = request.auth.tokens.filter(pk=pk).first() or get_object_or_404(
        tokens.agents_managed_by(request.auth), pk=pk
    )
    tokens.revoke_token(token, request.auth)
