from django.apps import AppConfig

from chatapp import jobs


class UsageConfig(AppConfig):
    name = "chatapp.usage"

    def ready(self) -> None:
        from chatapp.usage import unpriced

        jobs.register("ask_for_prices", unpriced.ask_for_prices)
