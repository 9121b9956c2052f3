"""Sayso with a fast password hash, so that hundreds of people can sign in before the real server is measured.

After `apply`, its last line is an API token for each of them.
`agents USERNAME...` prints an agent's token for each name.
"""

import json
import os
import sys

import django

from chatapp import settings
from chatapp.cli import main


def print_agents(usernames: list[str]) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "chatapp.settings"
    django.setup()
    from chatapp.accounts.models import Scope, User
    from chatapp.accounts.tokens import create_token

    print(json.dumps([create_token(User.objects.get(username=name), "Bench", [Scope.TOOLS]) for name in usernames]))


if __name__ == "__main__" and sys.argv[1] == "agents":
    print_agents(sys.argv[2:])
elif __name__ == "__main__":
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    main()
    if sys.argv[1] == "apply":
        from chatapp.accounts.models import User
        from chatapp.accounts.tokens import create_token

        print(json.dumps({user.username: create_token(user) for user in User.objects.all()}))
