from django.db import models

from chatapp.calls.models import Call
from chatapp.lib.exact_json import ExactJSONField


class AgentCall(models.Model):
    """What the gateway knows of a call besides what the gate does: how to tell a retry, and what to answer."""

    call = models.OneToOneField(Call, primary_key=True, on_delete=models.CASCADE, related_name="of_agent")
    proposed = models.CharField(max_length=64)  # `Call.fingerprint`, before any edit
    # A keyed hash of the agent and its idempotency key, if it gave one.
    key = models.CharField(max_length=64, null=True, unique=True)  # noqa: DJ001
    # The requests that wait for it, or were given its id. When the last one leaves without the id, it is withdrawn.
    holders = models.PositiveIntegerField(default=1)
    # `Call.agent_id`, while the call may write and the agent has not been sent its outcome.
    owed_to = models.BigIntegerField(null=True, db_index=True)
    # The id of the newest `Comment` that the agent was given in a tool's result. A later one ends its next wait.
    last_question_given = models.BigIntegerField(default=0)
    # The newest that any reply has held since its last note, a task's status too. Its next note answers up to there.
    question_to_answer = models.BigIntegerField(default=0)
    # The server's answer, unless `Call.result` is all of it. `gateway.contents` has the format.
    answer = ExactJSONField(null=True)
