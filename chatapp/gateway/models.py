from django.db import models

from chatapp.calls.models import Call
from chatapp.lib.exact_json import ExactJSONField


class AgentCall(models.Model):
    """What the gateway knows of a call besides what the gate does: how to tell a retry, and what to answer."""

    call = models.OneToOneField(Call, primary_key=True, on_delete=models.CASCADE, related_name="of_agent")
    proposed = models.CharField(max_length=64, db_index=True)  # `Call.fingerprint`, before any edit
    # A keyed hash of the agent and its idempotency key, if it gave one.
    key = models.CharField(max_length=64, null=True, unique=True)  # noqa: DJ001
    # The requests that wait for it, or were given its id. When the last one leaves without the id, it is withdrawn.
    holders = models.PositiveIntegerField(default=1)
    is_delivered = models.BooleanField(default=False)  # the agent was sent its outcome
    # The server's answer as MCP has it, with each file as the id of a `ResultFile`.
    answer = ExactJSONField(null=True)
