from datetime import datetime
from typing import Any
from uuid import UUID

from ninja import Router
from pydantic import Field

from chatapp.api.requests import ApiRequest, Schema, check_admin
from chatapp.engine import restore
from chatapp.hold.models import Hold

router = Router()


class HoldOut(Schema):
    id: UUID
    cause: Hold.Cause
    data_from: datetime | None = Field(
        description="Sayso has no record of what happened between this time and `began_at`. It is null if unknown."
    )
    began_at: datetime


class HoldStatus(Schema):
    hold: HoldOut | None = Field(description="It is null if Sayso is not on hold.")


@router.get("hold", response=HoldStatus, summary="Read whether Sayso is on hold after a restore")
def show(request: ApiRequest) -> Any:
    return {"hold": Hold.current()}


@router.post("hold/{uuid:pk}/end", response={204: None}, summary="End the hold (admins)")
def end(request: ApiRequest, pk: UUID) -> None:
    """First check what ran between the hold's `data_from` and `began_at`."""
    check_admin(request.auth)
    restore.end_hold(pk, request.auth)
