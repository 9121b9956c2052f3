"""Sayso with a fast password hash, so that hundreds of people can sign in before the real server is measured.

After `apply`, its last line is an API token for each of them.
`agents USERNAME...` prints an agent's token for each name.
`repeat COUNT` adds that many copies of the newest call.
"""

import json
import os
import sys

import django

from chatapp import settings
from chatapp.cli import main


def print_agents(usernames: list[str]) -> None:
    from chatapp.accounts.models import Scope, User
    from chatapp.accounts.tokens import create_token

    print(json.dumps([create_token(User.objects.get(username=name), "Bench", [Scope.TOOLS]) for name in usernames]))


def repeat_newest(count: list[str]) -> None:
    from bench.scale.repeats import repeat
    from chatapp.calls.models import Call

    repeat(Call.objects.latest("created_at"), int(*count))


if __name__ == "__main__" and sys.argv[1] in ("agents", "repeat"):
    os.environ["DJANGO_SETTINGS_MODULE"] = "chatapp.settings"
    django.setup()
    {"agents": print_agents, "repeat": repeat_newest}[sys.argv[1]](sys.argv[2:])
elif __name__ == "__main__":
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    main()
    if sys.argv[1] == "apply":
        from chatapp.accounts.models import User
        from chatapp.accounts.tokens import create_token

        print(json.dumps({user.username: create_token(user) for user in User.objects.all()}))
