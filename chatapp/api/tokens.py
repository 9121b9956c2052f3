"""Tokens are made on the account page only, so that a leaked one cannot make another that outlives it."""

from datetime import datetime
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Query, Router

from chatapp.accounts import tokens
from chatapp.api.requests import ApiRequest, Page, Schema, Window, page

router = Router()


class TokenOut(Schema):
    id: int
    name: str
    scopes: list[str]
    created_at: datetime
    expires_at: datetime | None


@router.get("tokens", response=Page[TokenOut], summary="List your tokens")
def index(request: ApiRequest, window: Query[Window]) -> Any:
    return page(request.auth.tokens.all(), window)


@router.delete("tokens/{int:pk}", response={204: None}, summary="Revoke a token")
def revoke(request: ApiRequest, pk: int) -> None:
    tokens.revoke_token(get_object_or_404(request.auth.tokens, pk=pk), request.auth)
