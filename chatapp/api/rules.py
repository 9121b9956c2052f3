from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import BeforeValidator, Field, StrictBool

from chatapp.accounts.models import User
from chatapp.api.requests import ApiRequest, Body, Extended, Name, Page, Schema, TextOrNull, Window, page
from chatapp.api.servers import labelled
from chatapp.calls.review.backtest import try_on_past_calls
from chatapp.lib import durations, locks
from chatapp.lib.errors import Forbidden, Refused
from chatapp.lib.text import storable
from chatapp.policy import actions
from chatapp.policy.models import MOST_STAGES, Rule, Stage, about_stage
from chatapp.policy.sentences import sentence
from chatapp.policy.warnings.flaws import flaws_of_each
from chatapp.servers.models import Controls, Server

router = Router()


class StageIn(Body):
    manager: StrictBool = Field(False, description="Whether this stage asks the requester's manager.")
    reviewers: str | None = Field(None, description="The group that this stage asks.")
    approvals: int = 1
    escalate_after: str | None = Field(None, description="A length of time, such as `4h`.")
    escalate_to: str | None = Field(
        None, description="The group that is also asked once the stage has waited for that long."
    )


class RuleChange(Body):
    name: str = ""
    server: str | None = Field(
        None, description="A server's label, or null for any server. An allow rule must name one."
    )
    tool: str = Field("*", description="A tool's name, or a pattern such as `get_*`.")
    when: str | None = Field(
        None, description="A condition in CEL, such as `args.amount > 500`. With null, the rule always applies."
    )
    effect: Literal["allow", "ask", "deny"] = "ask"
    reviewers: str | None = Field(
        None,
        description="The group that decides, in place of any stages. With null, the rule asks the requester, but a "
        "rule with stages keeps them.",
    )
    approvals: int = Field(1, description="How many different people must approve.")
    stages: list[StageIn] | None = Field(
        None, max_length=MOST_STAGES, description="Whom it asks, in order. [] is the requester. Null changes nothing."
    )
    self_approval: StrictBool = Field(False, description="Whether a requester who is in the group counts.")
    require_note: StrictBool = Field(False, description="Whether each approval needs a note.")
    in_slack: StrictBool = Field(True, description="Whether its calls may be shown and decided in Slack.")
    expires: str = Field("24h", description="How long a call may wait, as a length of time such as `7d`.")
    per: str | None = Field(
        "requester",
        description="Whose calls a total covers: `requester`, `everyone`, or an argument such as `args.order_id`.",
    )
    window: str = Field("24h", description="How far back a total goes, as a length of time such as `7d`.")
    fallback: StrictBool = Field(False, description="Whether the rule applies only where no other does.")
    message: str | None = Field(None, description="Words for the requester and the reviewers. Null clears them.")
    enabled: StrictBool = True


class NewRule(RuleChange):
    name: str
    effect: Literal["allow", "ask", "deny"]


class Draft(RuleChange):
    id: int | None = Field(
        None, description="The rule that this would replace. The fields that you leave out are taken from it."
    )


class StageOut(Schema):
    manager: bool
    reviewers: Name | None
    approvals: int
    escalate_after: Annotated[str | None, BeforeValidator(lambda time: time and durations.spell(time))]
    escalate_to: Name | None


class RuleOut(Schema):
    id: int
    version: int
    name: str
    server: Name | None
    server_removed: bool = Field(description="Whether the rule has outlived its server.")
    tool: str
    when: TextOrNull
    effect: str
    reviewers: Name | None = Field(
        description="It is null if the rule asks the requester, or if only `stages` can say whom it asks."
    )
    approvals: int
    stages: list[StageOut] = Field(description="Empty if it asks the requester, or nobody.")
    self_approval: bool
    require_note: bool
    in_slack: bool
    expires: str
    per: str
    window: str
    fallback: bool
    message: TextOrNull
    enabled: bool
    personal: bool
    sentence: str
    warnings: list[str]


class TriedCallOut(Schema):
    id: UUID
    server: str = Field(validation_alias="server_label")
    tool: str
    arguments: dict[str, Any]
    requester: str = Field(validation_alias="requester_name")
    origin: Literal["chat", "hand", "agent"]
    agent: TextOrNull = Field(validation_alias="agent_name")
    created_at: datetime
    effect: str
    doubt: str


class TrialOut(Schema):
    summary: str = Field(description="The result, in words.")
    tried: int = Field(description="The number of past calls that the rule was tried on.")
    allowed: int = Field(description="How many of them it would have let through.")
    held: int = Field(description="How many it would have put to a person.")
    blocked: int = Field(description="How many it would have blocked.")
    calls: list[TriedCallOut] = Field(description="The newest 200 calls that the rule matched.")


def rule_out(rule: Rule, user: User) -> Extended:
    return rules_out([rule], user)[0]


def rules_out(rules: list[Rule], user: User) -> list[Extended]:
    warnings = flaws_of_each(rule for rule in rules if user.oversees or rule.owner_id == user.pk)
    return [_extended(rule, warnings.get(rule, [])) for rule in rules]


def _extended(rule: Rule, warnings: list[str]) -> Extended:
    return Extended(
        rule,
        server=rule.server or rule.removed_server,
        server_removed=bool(rule.removed_server_id),
        expires=durations.spell(rule.expires),
        window=durations.spell(rule.window),
        personal=bool(rule.owner_id),
        sentence=sentence(rule),
        warnings=warnings,
    )


def _editable(request: ApiRequest, pk: int) -> Rule:
    rule = get_object_or_404(Rule.objects.visible_to(request.auth), pk=pk)
    if not Rule.objects.editable_by(request.auth).contains(rule):
        raise Forbidden("Only an admin can change this rule.")
    return rule


def _fill(rule: Rule, body: RuleChange, user: User) -> Rule:
    given = body.model_fields_set - {"id"}
    if rule.removed_server and "server" in given:
        # A program that sends back what it read must not move the rule, even if another server has that label now.
        if (body.server or "").strip().lower() == rule.removed_server.label.lower():
            given.remove("server")
        else:
            rule.removed_server = None
    values = {name: _read(name, getattr(body, name), user) for name in given - {"stages"}}
    if body.stages is not None:
        rule.stages = [_read_stage(number, stage, user) for number, stage in enumerate(body.stages, 1)]
        if any(values[name] != getattr(rule, name) for name in given & {"reviewers", "approvals"}):
            raise Refused("stages: Give either stages, or reviewers and approvals. Here they say different things.")
    elif "reviewers" in values:
        rule.set_reviewers(values["reviewers"])
    for name, value in values.items():
        setattr(rule, name, value)
    return rule


def _read_stage(number: int, body: StageIn, user: User) -> Stage:
    try:
        return Stage(**{name: _read(name, getattr(body, name), user) for name in body.model_fields_set})
    except Refused as refusal:
        raise type(refusal)(f"stages: {about_stage(number, refusal)}") from None


def _read(name: str, value: Any, user: User) -> Any:
    if not isinstance(value, str | None):
        return value
    text = storable(value or "").strip()
    if name == "server":
        return None if text in ("", "*") else labelled(Server.objects.known_to(user), [text])[0]
    if name in ("reviewers", "escalate_to"):
        return actions.reviewer_group(text, user) if text else None
    if name == "escalate_after" and not text:
        return None
    try:
        return durations.parse(text) if name in ("expires", "window", "escalate_after") else text
    except ValueError as error:
        raise Refused(f"{name}: {error}") from None


@router.get("rules", response=Page[RuleOut], summary="List the rules that apply to you")
def index(request: ApiRequest, window: Query[Window]) -> Any:
    found = page(Rule.objects.visible_to(request.auth).with_details(), window)
    return found | {"items": rules_out(found["items"], request.auth)}


@router.post("rules", response={201: RuleOut}, summary="Add a rule")
def create(request: ApiRequest, body: NewRule) -> Any:
    rule = _fill(Rule(), body, request.auth)
    actions.save_rule(rule, request.auth)
    return rule_out(rule, request.auth)


@router.post("rules/try", response=TrialOut, summary="Try a rule on past calls")
def try_on_the_past(request: ApiRequest, body: Draft) -> Any:
    """The rule is not saved."""
    rule = _fill(_editable(request, body.id) if body.id else Rule(name="Draft"), body, request.auth)
    actions.check_rule(rule, request.auth)
    found, masker = try_on_past_calls(rule), Controls.current().masker
    calls = [
        Extended(hit.call, arguments=masker.data(hit.call.arguments), effect=hit.effect, doubt=hit.doubt)
        for hit in found.shown
    ]
    return Extended(
        found, allowed=found.count("allow"), held=found.count("ask"), blocked=found.count("deny"), calls=calls
    )


@router.get("rules/{int:pk}", response=RuleOut, summary="Read a rule")
def show(request: ApiRequest, pk: int) -> Any:
    return rule_out(get_object_or_404(Rule.objects.visible_to(request.auth), pk=pk), request.auth)


@router.patch("rules/{int:pk}", response=RuleOut, summary="Change a rule")
def change(request: ApiRequest, pk: int, body: RuleChange) -> Any:
    """The fields that you leave out stay as they are. Null clears `server`, `when`, `reviewers` or `message`.

    A rule with stages keeps them, unless you give `stages` or name a group in `reviewers`.
    """
    with locks.policy():
        rule = _fill(_editable(request, pk), body, request.auth)
        actions.save_rule(rule, request.auth)
    return rule_out(rule, request.auth)


@router.delete("rules/{int:pk}", response={204: None}, summary="Delete a rule")
def delete(request: ApiRequest, pk: int) -> None:
    actions.delete_rule(_editable(request, pk), request.auth)
