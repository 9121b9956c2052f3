"""Whether a request may continue a stored response. A server that ignores the id would see only the newest message."""

from chatapp.lib.threads import in_thread
from chatapp.providers import client
from chatapp.providers.errors import ModelError
from chatapp.providers.models import KEEPS_NOTHING, Provider
from chatapp.providers.reading import Reading

PARAMETER = "previous_response_id"
GIVES_BACK = "gives stored responses back"


def may_chain(provider: Provider, model: str) -> bool:
    if not provider.stores or provider.refuses(PARAMETER):
        return False
    return _is_vouched_for(provider) or bool(provider.recall(GIVES_BACK, model))


def _is_vouched_for(provider: Provider) -> bool:
    """By an admin, or by a kind that says which program answers."""
    return bool(provider.store) or not provider.is_unidentified


def ignored(provider: Provider) -> ModelError:
    """For a response that says that it continues nothing, although its request did. That is as good as a refusal."""
    return ModelError(f"{provider.title} ignored the earlier messages. Try again.", param=PARAMETER, is_complaint=True)


async def learn_from(provider: Provider, model: str, reading: Reading) -> None:
    """For a complete response that was not told not to store itself."""
    if reading.says_stored is False:
        await in_thread(provider.remember, KEEPS_NOTHING)
    elif reading.says_stored and not _is_vouched_for(provider) and provider.recall(GIVES_BACK, model) is None:
        # A gateway can repeat the request's settings and keep nothing, and can send each model to another server.
        stored = await client.retrieve(provider, reading.id)
        await in_thread(provider.remember, GIVES_BACK, stored.get("id") == reading.id, model=model)
