from django.apps import AppConfig


class SlackConfig(AppConfig):
    name = "chatapp.slack"

    def ready(self) -> None:
        from chatapp.accounts import tokens
        from chatapp.slack import linking

        tokens.ALSO_REVOKED.append(linking.unlink)
