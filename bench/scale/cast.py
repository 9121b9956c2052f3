"""The people, server and rule that seeded calls belong to. Nobody else is offered the server."""

from dataclasses import dataclass

from django.contrib.auth.models import Group

from chatapp.accounts.models import User
from chatapp.policy.models import Rule
from chatapp.providers.models import ChatModel, Provider
from chatapp.servers.models import Server, Tool

CLERKS = 40
READS, WRITES = ("get_claim", "get_customer", "get_policy"), ("pay_claim", "close_claim", "send_letter")
SCHEMA = {"type": "object", "properties": {"claim": {"type": "integer"}, "reason": {"type": "string"}}}


@dataclass(frozen=True)
class Cast:
    clerks: list[User]  # they ask
    assessors: list[User]  # they review
    group: Group
    model: ChatModel
    server: Server
    pins: dict[str, str]
    rule: Rule


def make(url: str) -> Cast:
    """Nothing is sent to `url` unless someone approves a seeded call."""
    staff, group = (Group.objects.create(name=name) for name in ("Clerks", "Assessors"))
    clerks = [User.objects.create(username=f"clerk-{number}") for number in range(CLERKS)]
    assessors = [User.objects.create(username=f"assessor-{number}") for number in range(3)]
    staff.user_set.set(clerks)
    group.user_set.set(assessors)
    User.objects.create(username="auditor", is_superuser=True)
    model = ChatModel.objects.first() or ChatModel.objects.create(
        provider=Provider.objects.create(name="seeded", kind="compatible", base_url=f"{url}/v1"), name="gpt-4.1"
    )
    server = Server.objects.create(label="claims", url=f"{url}/mcp", mode="direct")
    server.groups.add(staff)
    tools = [Tool.objects.create(server=server, name=name, input_schema=SCHEMA) for name in READS + WRITES]
    Tool.objects.filter(server=server).update(changed_at="2020-01-01T00:00Z")
    rule = Rule.objects.create(name="Claims", server=server, tool="*", effect="ask", reviewers=group)
    return Cast(clerks, assessors, group, model, server, {tool.name: tool.pin for tool in tools}, rule)
