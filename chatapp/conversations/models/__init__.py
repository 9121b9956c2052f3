from chatapp.conversations.models.assistants import Assistant
from chatapp.conversations.models.attachments import Attachment
from chatapp.conversations.models.calls import Call, Requirement
from chatapp.conversations.models.chats import Conversation
from chatapp.conversations.models.copies import RemoteCopy
from chatapp.conversations.models.turns import Item, Response, Turn
from chatapp.conversations.models.uploads import Upload
from chatapp.conversations.models.waits import Absence, Question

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
