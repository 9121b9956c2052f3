from chatapp.chats.models.assistants import Assistant
from chatapp.chats.models.attachments import Attachment, RemoteCopy, Upload
from chatapp.chats.models.chats import Conversation
from chatapp.chats.models.turns import Item, Proposal, Response, ToldOutcome, Turn

__all__ = [
    "Assistant",
    "Attachment",
    "Conversation",
    "Item",
    "Proposal",
    "RemoteCopy",
    "Response",
    "ToldOutcome",
    "Turn",
    "Upload",
]
