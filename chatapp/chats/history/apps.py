from django.apps import AppConfig
from django.db.models.signals import post_delete, post_migrate


class HistoryConfig(AppConfig):
    name = "chatapp.chats.history"

    def ready(self) -> None:
        from chatapp.chats.history import fulltext

        post_migrate.connect(fulltext.install, sender=self)
        post_delete.connect(fulltext.note_deletion, sender="conversations.Conversation")
