from typing import Any

from ninja import Query, Router, Schema

from chatapp.api.auth import ApiRequest
from chatapp.api.paging import Page, Window, page
from chatapp.providers.models import ChatModel

router = Router()


class ModelOut(Schema):
    name: str
    context_window: int | None
    can: list[str]


def _present(model: ChatModel) -> dict[str, Any]:
    return {
        "name": str(model),
        "context_window": model.context_window,
        "can": model.provider.abilities,
    }


@router.get("models", response=Page[ModelOut], summary="List the models that you may use")
def index(request: ApiRequest, window: Query[Window]) -> Any:
    return page(ChatModel.objects.offered_to(request.auth), window, _present)
