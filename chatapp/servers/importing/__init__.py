"""Reading whatever a server's README gave someone. Nothing here connects, runs or looks at our environment."""

from dataclasses import replace

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from chatapp.lib.errors import Refused
from chatapp.lib.text import tidy
from chatapp.servers.importing import documents, entries, labels, scanning
from chatapp.servers.importing.drafts import Draft, Need, Reading, Skipped

__all__ = ["LONGEST_TEXT", "Draft", "Need", "Reading", "Skipped", "read"]

LONGEST_TEXT = 200_000
MOST_ENTRIES = 100
NOTHING = gettext_lazy(
    "No server was found in this text. Paste an address that starts with https://, a client's "
    "config, or a line such as “claude mcp add …”."
)


def read(text: str) -> Reading:
    """Raises `Refused` if there is nothing to show. No message quotes a value from the text."""
    tidy(text, _("The text"), LONGEST_TEXT, required=True)
    found: list[Draft | Skipped] = []
    for document in scanning.scan(text):
        if isinstance(document, Skipped):
            found.append(document)
            continue
        for name, entry in documents.entries_in(document):
            found.append(entries.read(name, entry, document))
            if len(found) > MOST_ENTRIES:
                words = ngettext(
                    "The text has more than %(most_entries)s server. Paste only those that you want.",
                    "The text has more than %(most_entries)s servers. Paste only those that you want.",
                    MOST_ENTRIES,
                )
                raise Refused(words % {"most_entries": MOST_ENTRIES})
    if not found:
        raise Refused(NOTHING)
    skipped = list(dict.fromkeys(each for each in found if isinstance(each, Skipped)))
    drafts: list[Draft] = []
    for each in found:
        # A README gives the same server once for each client.
        if isinstance(each, Draft) and not any(each.repeats(other) for other in drafts):
            drafts.append(each)
    for at, draft in enumerate(drafts):
        drafts[at] = replace(draft, label=labels.unused(draft.label, [other.label for other in drafts[:at]]))
    if not drafts and (broken := next((each for each in skipped if each.is_broken), None)):
        raise Refused(broken.reason)
    return Reading(drafts, skipped)
