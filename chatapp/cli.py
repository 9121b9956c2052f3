"""The entry point of both `sayso` and `manage.py`."""

import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from chatapp.audit import offline

USAGE = """\
usage: sayso COMMAND [--help]

  serve    Serve the chat.
  demo     Serve it with a sample store, accounts and rules.
  worker   Run turns and calls, when Sayso is on several machines.
  apply    Create or update what a YAML file declares.
  token    Print a new API token for a user.
  reindex  Make the search index again from the chats.
  audit    Verify or export the audit log, print the public key, or check a receipt.

`sayso help` also lists Django's commands, such as changepassword."""


def main() -> None:
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print(USAGE)
        return
    if sys.argv[1:3] == ["audit", "check"]:
        offline.main(sys.argv[3:])
        return
    os.environ["DJANGO_SETTINGS_MODULE"] = "chatapp.settings"
    try:
        import chatapp.settings  # noqa: F401 (Django would hide a bad setting behind "unknown command")

        execute_from_command_line()
    except ImproperlyConfigured as error:
        sys.exit(f"sayso: {error}")
