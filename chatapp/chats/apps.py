from django.apps import AppConfig


class ChatsConfig(AppConfig):
    name = "chatapp.chats"
    label = "conversations"  # Backups name their migrations by this label.
