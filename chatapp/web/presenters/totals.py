"""What a rule counted, in words for a card."""

from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.lib import durations
from chatapp.policy.totals import EVERYONE, Scope


def in_words(totals: dict[str, Any], requester: str) -> str:
    """`totals` is a requirement's."""
    scope, count = Scope(totals["per"]), totals["count"]
    if scope.path:
        whose = _("with this %(argument)s") % {"argument": ".".join(scope.path)}
    else:
        whose = _("by anyone") if scope.per == EVERYONE else _("by %(name)s") % {"name": requester}
    words = ngettext(
        "At the last check, this was the only such call %(whose)s in %(window)s.",
        "At the last check, this made %(count)s such calls %(whose)s in %(window)s.",
        count,
    ) % {"count": f"{count:,}", "whose": whose, "window": durations.spell(timedelta(seconds=totals["window"]))}
    sums = [
        _("The total %(argument)s was %(amount)s.") % {"argument": name, "amount": f"{Decimal(amount).normalize():,f}"}
        for name, amount in sorted(totals["amounts"].items())
    ]
    return " ".join([words, *sums])
