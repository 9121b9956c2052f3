from django.apps import AppConfig


class ChatsConfig(AppConfig):
    name = "chatapp.chats"
    label = "conversations"  # Backups name their migrations by this label.

    def ready(self) -> None:
        from chatapp.calls import runs
        from chatapp.calls.models import Run
        from chatapp.chats.runs import TurnCaller

        runs.CALLERS[Run.Kind.CHAT] = TurnCaller
