from chatapp.chats.models.assistants import Assistant
from chatapp.chats.models.attachments import Attachment
from chatapp.chats.models.chats import Conversation
from chatapp.chats.models.copies import RemoteCopy
from chatapp.chats.models.turns import Item, Proposal, Response, Turn
from chatapp.chats.models.uploads import Upload

__all__ = ["Assistant", "Attachment", "Conversation", "Item", "Proposal", "RemoteCopy", "Response", "Turn", "Upload"]
