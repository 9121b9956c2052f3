from typing import Any

from ninja import Field, Query, Router

from chatapp.api.requests import ApiRequest, Extended, Page, Schema, Window, page
from chatapp.providers.models import ChatModel

router = Router()


class ModelOut(Schema):
    name: str
    context_window: int | None
    can: list[str] = Field(validation_alias="provider.abilities")


@router.get("models", response=Page[ModelOut], summary="List the models that you may use")
def index(request: ApiRequest, window: Query[Window]) -> Any:
    return page(ChatModel.objects.offered_to(request.auth), window, lambda model: Extended(model, name=str(model)))
