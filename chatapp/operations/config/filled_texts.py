"""Remembering which values came from variables, so that an export gives the variables back."""

from collections.abc import Mapping

from chatapp.audit.keys import keyed
from chatapp.operations.models import FilledText


def note(templates: Mapping[str, str]) -> None:
    """Earlier notes stay, since their values may still be stored under keys that this file leaves out."""
    noted = [FilledText(digest=_digest(text), template=template) for text, template in templates.items()]
    FilledText.objects.bulk_create(noted, update_conflicts=True, update_fields=["template"], unique_fields=["digest"])


class Templates:
    def __init__(self) -> None:
        self._by_digest = {each.digest: str(each.template) for each in FilledText.objects.all()}

    def of(self, text: str) -> str:
        """What the file had in the place of this text, or nothing if it had no variable."""
        return self._by_digest.get(_digest(text), "") if self._by_digest else ""


def _digest(text: str) -> str:
    return keyed("filled text", text)
