from chatapp.providers.models.chat_models import ChatModel
from chatapp.providers.models.providers import Provider

__all__ = ["ChatModel", "Provider"]
