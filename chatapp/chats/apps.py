from django.apps import AppConfig
from django.db.models.signals import post_delete


class ChatsConfig(AppConfig):
    name = "chatapp.chats"
    label = "conversations"  # Backups name their migrations by this label.

    def ready(self) -> None:
        from chatapp.calls import runs
        from chatapp.calls.models import Run
        from chatapp.chats import erasing
        from chatapp.chats.runs import TurnCaller
        from chatapp.files.models import StoredFile

        runs.CALLERS[Run.Kind.CHAT] = TurnCaller
        for model in StoredFile.__subclasses__():
            post_delete.connect(erasing.erase_with_row, sender=model)
