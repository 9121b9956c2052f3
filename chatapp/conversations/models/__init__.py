from chatapp.conversations.models.calls import Call, Requirement
from chatapp.conversations.models.chats import Conversation, Item, Response, Turn

__all__ = ["Call", "Conversation", "Item", "Requirement", "Response", "Turn"]
