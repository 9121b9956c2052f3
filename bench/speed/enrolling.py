"""Sayso with a fast password hash, so that hundreds of people can sign in before the real server is measured.

After `apply`, its last line is an API token for each of them.
"""

import json
import sys

from chatapp import settings
from chatapp.cli import main

if __name__ == "__main__":
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    main()
    if sys.argv[1] == "apply":
        from chatapp.accounts.models import User
        from chatapp.accounts.tokens import create_token

        print(json.dumps({user.username: create_token(user) for user in User.objects.all()}))
