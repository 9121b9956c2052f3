from typing import Any, Literal
from uuid import UUID

from ninja import Router
from pydantic import Field

from chatapp.api.requests import ApiRequest, Body, Schema, TextOrNull
from chatapp.calls.review import bulk

router = Router()


class SeenCall(Body):
    id: UUID
    revision: int = Field(description="The revision that you saw.")


class NewDecisions(Body):
    decision: Literal["approve", "deny"]
    reason: str | None = None
    calls: list[SeenCall] = Field(
        min_length=1,
        max_length=bulk.MOST_CALLS,
        description="Each call is decided apart, and has its own `status` in the answer.",
    )


class DecidedOut(Schema):
    id: UUID
    status: int = Field(
        description="200 if your vote was cast. A call that must be opened to be approved gets 409. "
        "Once the database is unavailable the rest get 503: send those again, with a new idempotency key."
    )
    state: str | None = Field(description="The call's, now. Null if you cannot see it, or during an outage.")
    detail: TextOrNull = Field(description="Why no vote was cast.")


class DecisionsOut(Schema):
    items: list[DecidedOut]


def with_states(request: ApiRequest, items: list[dict[str, Any]]) -> dict[str, Any]:
    calls = bulk.find_decided(request.auth, [UUID(item["id"]) for item in items])
    states = {str(pk): call.state for pk, call in calls.items()}
    return {"items": [item | {"state": states.get(item["id"])} for item in items]}


@router.post("decisions", response=DecisionsOut, summary="Approve or deny many calls, each by a vote of its own")
def decide(request: ApiRequest, body: NewDecisions) -> Any:
    """A call must be opened to be approved if its card has a warning or a comment, if it was edited, if its preview is
    loading, failed or changed, or if its arguments do not fit in a table. Approving such a call here gives it the
    `status` 409.
    """
    revisions = [(call.id, call.revision) for call in body.calls]
    results = bulk.decide_each(request.auth, revisions, approve=body.decision == "approve", reason=body.reason or "")
    return with_states(
        request, [{"id": str(each.id), "status": each.status, "detail": each.detail} for each in results]
    )
