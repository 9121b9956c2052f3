"""Keeping what each request was, what it used and where its time went."""

from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from chatapp.calls.models import Call
from chatapp.chats.models import Response, Turn
from chatapp.chats.traces import masking, pieces
from chatapp.chats.traces.models import Exchange
from chatapp.engine.request.context import Fit
from chatapp.engine.response import hosted
from chatapp.engine.toolset import Toolset
from chatapp.lib.prepared import Prepared
from chatapp.lib.scrub import MASK
from chatapp.providers import client
from chatapp.providers.reading import Reading
from chatapp.providers.sizes import tokens_in
from chatapp.usage import actions as usage


def opened(response: Response, toolset: Toolset, body: dict[str, Any], fit: Fit, sending: list[Call]) -> None:
    turn, model, scrubber = response.turn, toolset.model, toolset.scrubber
    owner = turn.conversation.owner
    own = {label for label, server in toolset.hosted.items() if owner.is_admin or server.owner_id == owner.pk}
    headers = client.stream_headers(model.provider)
    Exchange.objects.create(
        turn=turn,
        response=response,
        charge=usage.open_charge(response.pk, owner, model, fit.history_size + fit.fixed_size),
        model=str(model),
        url=scrubber.text(masking.masked_url(f"{model.provider.url}/responses")),
        headers=[(name, f"Bearer {MASK}" if name == "Authorization" else value) for name, value in headers.items()],
        body=pieces.store(turn.conversation_id, masking.masked_body(body, scrubber, own)),
        approvals=len(sending),
        **asdict(fit),
    )


@Prepared
def _unfinished(response_id: int) -> QuerySet[Exchange]:
    return Exchange.objects.filter(response=response_id, finished_at=None)


def closed(response_id: int, reading: Reading, streamed: str) -> usage.Spend | None:
    """Also for a response whose chat was deleted while it streamed: that was paid for all the same."""
    error = reading.error
    if exchange := _unfinished.first(response_id):
        began = exchange.started_at
        exchange.phases = [(kind, round((at - began).total_seconds(), 3)) for kind, at in reading.phases]
        exchange.finished_at, exchange.error = timezone.now(), error.cause if error else ""
        if error and not error.refused and exchange.turn.state == Turn.State.STOPPED:
            exchange.error = Exchange.STOPPED  # we hung up, so the provider is not to blame
        exchange.too_long = bool(error and error.too_long)
        if exchange.too_long and exchange.approvals and (results := list(filter(hosted.is_report, reading.items))):
            # The request may have fitted until these came. The next one carries them, and can shorten them.
            exchange.history_size, exchange.is_least = exchange.history_size + tokens_in(results), False
        exchange.save(update_fields=["phases", "finished_at", "error", "too_long", "history_size", "is_least"])
    if reading.is_free:
        usage.drop_charge(response_id)
        return None
    return usage.close_charge(response_id, reading.usage, max(tokens_in(streamed), tokens_in(reading.items)))
