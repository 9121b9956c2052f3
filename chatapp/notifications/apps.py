from django.apps import AppConfig

from chatapp import jobs


class NotificationsConfig(AppConfig):
    name = "chatapp.notifications"

    def ready(self) -> None:
        from chatapp.notifications import letters

        jobs.register("send_reset_link", letters.send_reset_link)
