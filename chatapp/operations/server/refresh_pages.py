"""How a command has the running server, if there is one, bring its open pages up to date."""

from django.conf import settings

FILE = "changed"


def nudge() -> None:
    if settings.SEVERAL_MACHINES:
        from chatapp.live import bridge  # One machine has no use for the Redis client.

        bridge.tell_everyone("account")
    else:
        (settings.DATA_DIR / FILE).touch()


def was_nudged() -> bool:
    try:
        (settings.DATA_DIR / FILE).unlink()
    except FileNotFoundError:
        return False
    return True
