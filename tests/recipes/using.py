"""A recipe, as an admin uses it through the API."""

SQL = {"recipe": "sql", "dialect": "postgres"}
FOLDER = {"recipe": "filesystem", "folder": "/srv/public"}
REPOSITORY = {"recipe": "git", "repository": "/srv/handbook"}


def ask_for_preview(team, server, **choices):
    return team.admin.post(f"servers/{server.pk}/recipes/preview", **{"reviewers": "Finance", **choices})


def preview(team, server, **choices):
    reply = ask_for_preview(team, server, **choices)
    assert reply.status_code == 200, reply.content
    return reply.json()


def save(team, server, shown, **choices):
    return team.admin.post(f"servers/{server.pk}/recipes", hash=shown["hash"], **{"reviewers": "Finance", **choices})


def use(team, server, **choices):
    """Returns the preview, and the rules as they were saved."""
    shown = preview(team, server, **choices)
    reply = save(team, server, shown, **choices)
    assert reply.status_code == 200, reply.content
    return shown, reply.json()["rules"]


def warnings(shown, saved):
    return shown["warnings"] + [warning for rule in shown["rules"] + saved for warning in rule["warnings"]]


def effects(shown):
    return {row["tool"]: [outcome["effect"] for outcome in row["outcomes"]] for row in shown["tools"]}
