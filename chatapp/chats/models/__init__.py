from chatapp.chats.models.assistants import Assistant
from chatapp.chats.models.attachments import Attachment
from chatapp.chats.models.calls import Call, Requirement
from chatapp.chats.models.chats import Conversation
from chatapp.chats.models.copies import RemoteCopy
from chatapp.chats.models.turns import Item, Response, Turn
from chatapp.chats.models.uploads import Upload
from chatapp.chats.models.waits import Absence, Question

__all__ = [
    "Absence",
    "Assistant",
    "Attachment",
    "Call",
    "Conversation",
    "Item",
    "Question",
    "RemoteCopy",
    "Requirement",
    "Response",
    "Turn",
    "Upload",
]
