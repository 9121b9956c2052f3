from django.apps import AppConfig
from django.db.models.signals import post_delete, post_migrate

from chatapp import jobs


class HistoryConfig(AppConfig):
    name = "chatapp.chats.history"

    def ready(self) -> None:
        from chatapp.chats.history import fulltext, indexing, purging, titles

        post_migrate.connect(fulltext.install, sender=self)
        post_delete.connect(purging.note_deletion, sender="conversations.Conversation")
        jobs.register("purge_index", purging.purge_index)
        jobs.register("index_chats", indexing.index_chats)
        jobs.register("make_title", titles.make_title)
