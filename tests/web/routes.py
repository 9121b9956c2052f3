"""What each route answers to each visitor. A route that is missing here fails `test_permissions`."""

from dataclasses import dataclass, field

VISITORS = ["anonymous", "outsider", "finance-1", "admin"]
IN = "to sign-in"


@dataclass
class Route:
    """For each method, the answers to the VISITORS in order. A method without them must leak and write nothing."""

    subject: str = ""  # what fills the route's parameters
    GET: tuple = ()
    POST: tuple = ()
    PATCH: tuple = ()
    DELETE: tuple = ()
    body: dict = field(default_factory=dict)
    on_record: bool = False  # it shows admins the arguments of everyone's calls


def signed_in(status):
    return (IN, status, status, status)


def admins(status):
    return (IN, 403, 403, status)


def in_the_admin(status):
    return (IN, IN, IN, status)


def with_token(status):
    return (401, status, status, status)


def admin_token(status):
    return (401, 403, 403, status)


OWNER, NOBODY = signed_in(404), (404, 404, 404, 404)
APPROVE = {"decision": "approve", "revision": 1}
NO_CALL = "00000000-0000-4000-8000-000000000000"
ANSWER = {"question": 1, "action": "decline"}
RECIPE = {"recipe": "sql", "dialect": "postgres", "reviewers": None}  # which does not fit the store

ROUTES = {
    "": Route(GET=signed_in(200)),
    "chats/": Route(GET=signed_in(200)),
    **{f"chats/{page}/": Route(GET=signed_in(200)) for page in ("find", "older")},
    **{f"chats/<pk>/{verb}/": Route("chat", POST=OWNER) for verb in ("pin", "unpin", "archive", "unarchive", "seen")},
    "chats/<pk>/export/": Route("chat", GET=OWNER),
    "chats/<pk>/shares/": Route("chat", GET=OWNER, POST=OWNER, body={"name": "outsider"}),
    "shares/<pk>/revoke/": Route("share", POST=OWNER),
    "shared/<pk>/": Route("chat", GET=OWNER),
    "api/v1/conversations/<pk>/seen": Route("chat", POST=with_token(404)),
    "api/v1/conversations/<pk>/export": Route("chat", GET=with_token(404)),
    "api/v1/conversations/<pk>/shares": Route(
        "chat", GET=with_token(404), POST=with_token(404), body={"user": "admin"}
    ),
    "api/v1/shares/<pk>": Route("share", DELETE=with_token(404)),
    "api/v1/shared": Route(GET=with_token(200)),
    "api/v1/shared/<pk>": Route("shared chat", GET=with_token(404)),
    "chats/start/": Route(POST=signed_in(200), body={"text": "Hello"}),
    "chats/settings/": Route(POST=signed_in(204), body={"only": "temperature", "temperature": "1"}),
    "drafts/": Route(GET=(200, 200, 200, 200)),
    "chats/<pk>/": Route("chat", GET=OWNER),
    **{
        f"chats/<pk>/{verb}/": Route("chat", POST=OWNER, body={"text": "Hello", "title": "Mine", "withdraw": "yes"})
        for verb in ("messages", "stop", "retry", "settings", "rename", "delete")
    },
    "turns/<pk>/": Route("turn", GET=OWNER),
    "turns/<pk>/edit/": Route("turn", GET=OWNER, POST=OWNER, body={"text": "Hello", "withdraw": "yes"}),
    **{f"turns/<pk>/{verb}/": Route("turn", POST=OWNER, body={"withdraw": "yes"}) for verb in ("regenerate", "view")},
    **{
        f"api/v1/turns/<pk>/{verb}": Route("turn", POST=with_token(404), body={"text": "Hello"})
        for verb in ("edit", "regenerate", "view")
    },
    "attachments/<pk>/": Route("attachment", GET=OWNER),
    "attachments/": Route(GET=signed_in(200), POST=signed_in(422)),
    "attachments/<pk>/encoding/": Route("attachment", POST=OWNER, body={"encoding": "cp1250"}),
    "attachments/<pk>/discard/": Route("attachment", POST=OWNER),
    **{f"{kind}s/": Route(GET=signed_in(200)) for kind in ("prompt", "resource")},
    **{f"servers/<pk>/{kind}/": Route("personal server", GET=OWNER, POST=OWNER) for kind in ("prompt", "resource")},
    "approvals/": Route(GET=signed_in(200)),
    "approvals/alike/<pk>/": Route("personal server", GET=signed_in(200)),
    "approvals/decisions/": Route(POST=signed_in(200), body={"decision": "deny", "call": f"{NO_CALL}:1"}),
    "calls/<pk>/": Route("call", GET=(IN, 404, 200, 302)),
    "calls/<pk>/decision/": Route("call", POST=(IN, 404, 204, 404), body=APPROVE),
    "calls/<pk>/edit/": Route("call", GET=(IN, 404, 200, 404), POST=(IN, 404, 204, 404), body=APPROVE),
    "calls/<pk>/preview/": Route("call", POST=(IN, 404, 409, 404)),
    "calls/<pk>/settle/": Route("unknown call", POST=(IN, 404, 204, 404), body={"ran": "yes"}),
    "calls/<pk>/comments/": Route("call", POST=(IN, 404, 204, 404), body={"text": "Why?"}),
    "calls/<pk>/story/": Route("call", GET=(IN, 404, 403, 404), POST=(IN, 404, 403, 404)),
    "calls/<pk>/withdraw/": Route("call", POST=(IN, 404, 403, 404)),
    "calls/<pk>/answer/": Route("call", POST=(IN, 404, 403, 404), body=ANSWER),
    "calls/<pk>/cancel/": Route("call", POST=(IN, 404, 403, 404)),
    "assistants/": Route(GET=signed_in(200)),
    "assistants/new/": Route(GET=signed_in(200), POST=signed_in(302), body={"name": "Mine"}),
    "assistants/templates/<key>/": Route("template", GET=signed_in(200), POST=signed_in(200)),
    "assistants/<pk>/": Route("assistant", GET=(IN, 404, 200, 404)),
    **{
        f"assistants/<pk>/{verb}/": Route("assistant", GET=(IN, 404, 403, 404), POST=(IN, 404, 403, 404))
        for verb in ("edit", "share")
    },
    **{f"assistants/<pk>/{verb}/": Route("assistant", POST=(IN, 404, 302, 404)) for verb in ("start", "copy")},
    "assistants/<pk>/delete/": Route("assistant", POST=(IN, 404, 403, 404)),
    "api/v1/assistants": Route(GET=with_token(200), POST=with_token(201), body={"name": "Mine"}),
    "api/v1/assistants/from-template": Route(POST=with_token(422), body={"template": "none"}),
    "api/v1/assistants/<pk>": Route(
        "assistant", GET=(401, 404, 200, 404), PATCH=(401, 404, 403, 404), DELETE=(401, 404, 403, 404)
    ),
    "api/v1/assistants/<pk>/sharing": Route("assistant", POST=(401, 404, 403, 404)),
    **{
        f"api/v1/assistants/<pk>/{what}": Route("assistant", POST=(401, 404, 201, 404))
        for what in ("conversations", "copies")
    },
    "servers/": Route(GET=signed_in(200)),
    "servers/import/": Route(GET=signed_in(200), POST=signed_in(200)),
    "servers/new/": Route(GET=signed_in(200), POST=signed_in(200)),
    "servers/<pk>/": Route("personal server", GET=OWNER),
    "servers/<pk>/edit/": Route("personal server", GET=OWNER, POST=OWNER),
    **{f"servers/<pk>/{verb}/": Route("personal server", POST=OWNER) for verb in ("test", "accept", "delete")},
    "servers/<pk>/tools/": Route("personal server", POST=OWNER, body={"preset": "all"}),
    "servers/<pk>/tools/<tool_pk>/": Route("personal tool", GET=OWNER),
    "servers/<pk>/tools/<tool_pk>/switch/": Route("shared tool", POST=(IN, 404, 404, 200)),
    "servers/<pk>/tools/<tool_pk>/run/": Route("personal tool", GET=OWNER, POST=OWNER),
    **{f"servers/<pk>/{verb}/": Route("personal server", POST=OWNER) for verb in ("sign-in", "sign-out")},
    "servers/<pk>/recipes/": Route("servers/server", GET=admins(200), POST=admins(200)),
    "servers/<pk>/preview/": Route("servers/server", GET=admins(200), POST=admins(200)),
    **{f"servers/<pk>/preview/{verb}/": Route("servers/server", POST=admins(200)) for verb in ("tools", "try")},
    "servers/<pk>/preview/delete/": Route("servers/server", POST=admins(302)),
    "servers/<pk>/token/": Route("servers/server", GET=OWNER, POST=OWNER),
    "chats/<pk>/skip-sign-in/<server_pk>/": Route("sign-in", POST=OWNER),
    "oauth/<issuer_hash>/callback/": Route("app", GET=signed_in(422)),
    "client-metadata.json": Route(GET=NOBODY),
    "agents/": Route(GET=signed_in(200), POST=signed_in(302), body={"name": "Bot", "life": 0}),
    "agents/<pk>/revoke/": Route("token", POST=OWNER),
    "api/v1/agents": Route(GET=with_token(200)),
    **{
        f".well-known/oauth-{document}": Route("app", GET=(200, 200, 200, 200))
        for document in ("authorization-server", *(f"protected-resource{at}" for at in ("", "/mcp", "/mcp/<label>")))
    },
    "oauth/authorize": Route(GET=signed_in(400), POST=signed_in(400)),
    **{f"oauth/{verb}": Route(POST=(400, 400, 400, 400)) for verb in ("register", "token", "revoke")},
    "rules/": Route(GET=signed_in(200)),
    "rules/new/": Route(GET=admins(200), POST=admins(200)),
    "rules/<pk>/": Route("rule", GET=admins(200), POST=admins(200)),
    "rules/<pk>/read/": Route("rule", GET=admins(200)),
    "rules/<pk>/delete/": Route("rule", POST=admins(302)),
    "rules/<pk>/switch/": Route("rule", POST=admins(302), body={"to": "off"}),
    "rules/try/": Route(GET=signed_in(200), POST=signed_in(200)),
    "rules/new/preview/": Route(POST=admins(200)),
    "rules/<pk>/preview/": Route("rule", POST=admins(200)),
    "grants/<pk>/revoke/": Route("grant", POST=OWNER),
    "controls/": Route(GET=admins(200), POST=admins(302)),
    **{f"controls/{verb}/": Route(POST=admins(302)) for verb in ("stop", "resume")},
    **{f"controls/{verb}/<pk>/": Route("servers/server", POST=admins(302)) for verb in ("stop", "resume")},
    **{f"activity/{page}": Route(GET=signed_in(200), on_record=True) for page in ("", "export/", "key/")},
    **{f"activity/log/{page}": Route(GET=admins(200)) for page in ("", "export/")},
    **{
        page: Route("call", GET=(IN, 404, 200, 200), on_record=True)
        for page in ("activity/<pk>/", "calls/<pk>/receipt/")
    },
    "activity/rules/": Route(GET=signed_in(200)),
    "api/v1/activity/rules": Route(GET=with_token(200)),
    "access/": Route(GET=admins(200)),
    **{f"access/{kind}s/<pk>/revoke/": Route(kind, POST=admins(302)) for kind in ("token", "grant")},
    **{f"usage/{page}": Route(GET=signed_in(200)) for page in ("", "export/")},
    "turns/<pk>/timeline/": Route("turn", GET=OWNER),
    "requests/<pk>/": Route("request", GET=OWNER),
    **{f"api/v1/{page}": Route(GET=with_token(200)) for page in ("usage", "usage/export", "budgets")},
    "api/v1/conversations/<pk>/usage": Route("chat", GET=with_token(404)),
    "api/v1/turns/<pk>/timeline": Route("turn", GET=with_token(404)),
    "api/v1/requests/<pk>": Route("request", GET=with_token(404)),
    "notices/": Route(GET=signed_in(200)),
    "notices/choose/": Route(POST=signed_in(204)),
    **{f"notices/slack/{verb}/": Route(POST=signed_in(302)) for verb in ("link", "confirm", "cancel", "unlink")},
    "notices/slack/watch/": Route(GET=signed_in(200)),
    "notices/test/": Route(POST=signed_in(302)),
    "models/connect/": Route(GET=admins(200), POST=admins(200)),
    "providers/<pk>/models/": Route("providers/provider", GET=admins(200), POST=admins(200)),
    "calls/<pk>/acknowledge/": Route("call", POST=admins(204)),
    "api/v1/models": Route(GET=with_token(200)),
    "accounts/login/": Route(GET=(200, 302, 302, 302), POST=(200, 302, 302, 302)),
    "accounts/logout/": Route(POST=signed_in(IN)),
    "accounts/password/": Route(GET=signed_in(200), POST=signed_in(200)),
    **{f"accounts/{page}": Route(GET=signed_in(200)) for page in ("", "two-factor/")},
    "accounts/email/": Route(GET=signed_in(200), POST=signed_in(200)),
    "accounts/email/<secret>/": Route("app", GET=OWNER, POST=OWNER),
    "accounts/login/code/": Route(GET=(IN, IN, IN, IN), POST=(IN, IN, IN, IN)),
    **{f"accounts/sso/{page}": Route(GET=NOBODY) for page in ("", "callback/")},
    "accounts/sso/connect/": Route(POST=signed_in(404)),
    "accounts/reset/": Route(GET=(200, 200, 200, 200)),
    "accounts/reset/<pk>/<secret>/": Route("guessed reset link", GET=NOBODY, POST=NOBODY),
    "accounts/join/<secret>/": Route("app", GET=NOBODY, POST=NOBODY),
    **{f"accounts/two-factor/{page}/": Route(POST=signed_in(302)) for page in ("confirm", "codes", "off")},
    "accounts/new/<kind>/<ticket>/": Route("guessed ticket", GET=signed_in(200)),
    "accounts/tokens/new/": Route(POST=signed_in(302), body={"name": "Bot", "scopes": "read", "life": 0}),
    "accounts/tokens/<pk>/revoke/": Route("token", POST=OWNER),
    "people/": Route(GET=admins(200), POST=admins(302)),
    "people/two-factor/": Route(POST=admins(302)),
    "people/invitations/<pk>/revoke/": Route("invitation", POST=admins(302)),
    "api/v1/tokens": Route(GET=with_token(200)),
    "api/v1/tokens/<pk>": Route("token", DELETE=(401, 404, 404, 204)),
    "setup/<secret>/": Route("set-up link", GET=NOBODY, POST=NOBODY),
    "demo/": Route(GET=signed_in(404)),
    "demo/enter/<secret>/<username>/": Route("demo link", GET=NOBODY),
    "demo/switch/": Route(POST=signed_in(404), body={"username": "admin"}),
    "demo/docs-server/": Route(POST=signed_in(404)),
    "metrics": Route(GET=NOBODY),
    "healthz": Route(GET=(200, 200, 200, 200)),
    "api/v1/": Route(GET=NOBODY),
    "api/v1/conversations": Route(GET=with_token(200), POST=with_token(201)),
    "api/v1/conversations/<pk>": Route("chat", GET=with_token(404), PATCH=with_token(404), DELETE=with_token(404)),
    "api/v1/conversations/<pk>/messages": Route("chat", POST=with_token(404), body={"text": "Hello"}),
    "api/v1/conversations/<pk>/stop": Route("chat", POST=with_token(404)),
    "api/v1/conversations/<pk>/retry": Route("chat", POST=with_token(404)),
    "api/v1/attachments/<pk>": Route(
        "attachment", GET=with_token(404), PATCH=with_token(404), DELETE=with_token(404), body={"encoding": "cp1250"}
    ),
    "api/v1/attachments": Route(POST=with_token(422)),
    **{
        f"api/v1/servers/<pk>/{kind}": Route(
            "personal server", GET=with_token(404), POST=with_token(404), body={"name": "notes://all"}
        )
        for kind in ("prompts", "resources")
    },
    "api/v1/approvals": Route(GET=with_token(200)),
    "api/v1/decisions": Route(
        POST=with_token(200), body={"decision": "deny", "calls": [{"id": NO_CALL, "revision": 1}]}
    ),
    "api/v1/calls/<pk>": Route("call", GET=(401, 404, 200, 404)),
    "api/v1/calls/<pk>/decision": Route("call", POST=(401, 404, 200, 404), body=APPROVE),
    "api/v1/calls/<pk>/settle": Route("unknown call", POST=(401, 404, 200, 404), body={"ran": True}),
    "api/v1/calls/<pk>/preview": Route("call", POST=(401, 404, 409, 404)),
    "api/v1/calls/<pk>/comments": Route("call", POST=(401, 404, 201, 404), body={"text": "Why?"}),
    "api/v1/calls/<pk>/story": Route("call", GET=(401, 404, 200, 404), POST=(401, 404, 403, 404), body={"turns": []}),
    "api/v1/calls/<pk>/withdraw": Route("call", POST=(401, 404, 403, 404)),
    **{f"api/v1/activity{page}": Route(GET=with_token(200), on_record=True) for page in ("", "/export", "/key")},
    "api/v1/calls/<pk>/receipt": Route("call", GET=(401, 404, 200, 200), on_record=True),
    "api/v1/grants": Route(GET=with_token(200)),
    "api/v1/grants/<pk>": Route("grant", DELETE=(401, 404, 404, 204)),
    "api/v1/rules": Route(GET=with_token(200), POST=admin_token(201), body={"name": "New", "effect": "deny"}),
    "api/v1/rules/try": Route(POST=admin_token(200), body={"effect": "deny", "tool": "none"}),
    "api/v1/rules/try-call": Route(POST=with_token(200), body={"server": "store", "tool": "whoami"}),
    "api/v1/rules/<pk>": Route("rule", GET=with_token(200), PATCH=admin_token(200), DELETE=admin_token(204)),
    "api/v1/servers": Route(GET=with_token(200)),
    "api/v1/servers/import": Route(POST=with_token(200), body={"text": "npx wiki-server", "dry_run": True}),
    "api/v1/servers/<pk>/accept": Route("personal server", POST=with_token(404), body={"tools": {}}),
    "api/v1/servers/<pk>": Route("personal server", GET=with_token(404), PATCH=with_token(404), DELETE=with_token(404)),
    "api/v1/servers/<pk>/test": Route("personal server", POST=with_token(404)),
    "api/v1/turns/<pk>/events": Route("turn", GET=with_token(404)),
    "api/v1/openapi.json": Route(GET=(200, 200, 200, 200)),
    "api/docs/": Route(GET=signed_in(200)),
    "api/v1/servers/<pk>/tools": Route("servers/server", POST=(401, 404, 404, 200), body={"preset": "reads"}),
    "api/v1/servers/<pk>/recipes": Route(
        "servers/server", GET=admin_token(200), POST=admin_token(422), body={**RECIPE, "hash": "0"}
    ),
    "api/v1/servers/<pk>/recipes/preview": Route("servers/server", POST=admin_token(422), body=RECIPE),
    "api/v1/servers/<pk>/previews/try": Route(
        "servers/server", POST=admin_token(422), body={"tool": "echo", "preview": {"tool": "echo"}}
    ),
    "api/v1/servers/<pk>/calls": Route("personal server", POST=with_token(404), body={"tool": "echo"}),
    "api/v1/servers/<pk>/sign-in": Route("personal server", POST=with_token(404), body={"token": "any"}),
    "api/v1/servers/<pk>/sign-out": Route("personal server", POST=with_token(404)),
    "api/v1/conversations/<pk>/skip-sign-in": Route("chat", POST=with_token(404)),
    "api/v1/calls/<pk>/question": Route("call", GET=(401, 404, 403, 404)),
    "api/v1/calls/<pk>/answer": Route("call", POST=(401, 404, 403, 404), body=ANSWER),
    "api/v1/calls/<pk>/cancel": Route("call", POST=(401, 404, 403, 404)),
    "hold/": Route(GET=admins(200)),
    "hold/<pk>/end/": Route("call", POST=admins(302)),
    "api/v1/audit/export": Route(GET=admin_token(200)),
    "api/v1/hold": Route(GET=with_token(200)),
    "api/v1/hold/<pk>/end": Route("call", POST=admin_token(409)),
    "api/v1/kill-switch": Route(POST=admin_token(200), body={"stopped": True}),
    "admin/": Route(GET=in_the_admin(200)),
    "admin/login/": Route(GET=(IN, 403, 403, 403)),
    "admin/logout/": Route(POST=signed_in(IN)),
    "admin/password_change/": Route(GET=signed_in(200), POST=signed_in(200)),
    "admin/password_change/done/": Route(GET=in_the_admin(200)),
    "admin/autocomplete/": Route(GET=in_the_admin(403)),
    "admin/jsi18n/": Route(GET=in_the_admin(200)),
    "admin/r/<content_type_id>/<object_id>/": Route("chat by its type", GET=in_the_admin(302)),
    "admin/<app_label>/": Route("app", GET=in_the_admin(200)),
    "admin/<url>": Route("chats in the admin", GET=in_the_admin(404)),
    "admin/accounts/user/<id>/password/": Route("accounts/user", GET=in_the_admin(200), POST=in_the_admin(200)),
    "admin/notifications/notice/": Route(GET=in_the_admin(200)),
    "admin/notifications/notice/add/": Route(GET=in_the_admin(403)),
    **{
        f"admin/notifications/notice/<object_id>/{page}": Route(
            "notice", GET=in_the_admin(get), POST=in_the_admin(post)
        )
        for page, get, post in (("", 302, 302), ("history/", 200, 200), ("change/", 200, 403), ("delete/", 403, 403))
    },
}
EDITED_IN_THE_ADMIN = [
    "accounts/user",
    "auth/group",
    "notifications/channel",
    "providers/provider",
    "providers/chatmodel",
    "servers/server",
    "usage/budget",
]
for model in EDITED_IN_THE_ADMIN:
    page, form = in_the_admin(200), {"GET": in_the_admin(200), "POST": in_the_admin(200)}
    ROUTES |= {
        f"admin/{model}/": Route(GET=page),
        f"admin/{model}/add/": Route(**form),
        f"admin/{model}/<object_id>/": Route(model, GET=in_the_admin(302)),
        f"admin/{model}/<object_id>/history/": Route(model, GET=page),
        f"admin/{model}/<object_id>/change/": Route(model, **form),
        f"admin/{model}/<object_id>/delete/": Route(model, GET=page, POST=in_the_admin(302), body={"post": "yes"}),
    }

# What follows has no address of its own. An entry that is missing here fails `test_other_ways_in`.

# The actions under each of the admin's lists, and the subject that is ticked.
ADMIN_ACTIONS = {
    **{("accounts/user", name): "accounts/user" for name in ("revoke_tokens", "reset_second_factor", "disconnect_sso")},
    ("notifications/channel", "send_test"): "notifications/channel",
    ("notifications/notice", "retry"): "notice",
}

# Each name in the socket's query, the subject that is its value, and which of the VISITORS may follow it.
SIGNED_IN = VISITORS[1:]
SOCKET = {
    "chat": ("chat", []),
    "shared": ("shared chat", []),
    "call": ("call", ["finance-1"]),
    "alike": ("servers/server", SIGNED_IN),
    **dict.fromkeys(("tab", "demo"), ("", SIGNED_IN)),
}

# The gateway's methods and its own tools, and the parameter with which each names a call.
GATEWAY = {
    **dict.fromkeys(("ping", "server/discover", "tools/list", "tools/call"), ""),
    **dict.fromkeys(("tasks/get", "tasks/update", "tasks/cancel"), "taskId"),
    **dict.fromkeys(("sayso_wait", "sayso_withdraw"), "call"),
}
