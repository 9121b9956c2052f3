"""An agent's calls without its HTTP requests, for tests of what the gate and the pages make of them."""

from chatapp.accounts.models import User
from chatapp.accounts.tokens import bearer_of, create_agent
from chatapp.gateway import actions
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Server


def new_agent(username="support", name="Claude Code"):
    """Its `Token`."""
    return bearer_of(create_agent(User.objects.get(username=username), name)).api_token


def call_as(team, agent, tool, label="store", **arguments):
    """The `Call`, when no job runs any more."""
    server = Server.objects.get(label=label)
    if not server.listed_at:
        team.run(refresh_tools(server))
    call = actions.submit(agent, server.tools.get(name=tool), arguments).call
    team.settle()
    call.refresh_from_db()
    return call
