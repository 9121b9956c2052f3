"""How a command has the running server, if there is one, bring its open pages up to date."""

from django.conf import settings

from chatapp.live import bridge

FILE = "changed"


def nudge() -> None:
    if settings.SEVERAL_MACHINES:
        bridge.tell_everyone("account")
    else:
        (settings.DATA_DIR / FILE).touch()


def was_nudged() -> bool:
    try:
        (settings.DATA_DIR / FILE).unlink()
    except FileNotFoundError:
        return False
    return True
