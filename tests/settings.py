"""The product's settings, on a data folder that lasts as long as the test process."""

import atexit
import os
import shutil
import tempfile

from tests.services import PostgreSQL, new_database

KEPT = ("SAYSO_RECORDINGS", "SAYSO_TEST_DATABASE")
for name in [name for name in os.environ if name.startswith(("SAYSO_", "OPENAI_", "DATABASE_URL", "REDIS_URL"))]:
    if name not in KEPT:
        del os.environ[name]
# No test, and no process that it starts, may reach this machine's proxy.
for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
    del os.environ[name]
for name in ("SAYSO_DATA_DIR", "XDG_STATE_HOME"):
    os.environ[name] = tempfile.mkdtemp(prefix="sayso-test-")
    atexit.register(shutil.rmtree, os.environ[name], ignore_errors=True)
POSTGRESQL = None
if os.environ.get("SAYSO_TEST_DATABASE") == "postgresql":
    POSTGRESQL = PostgreSQL().__enter__()
    atexit.register(POSTGRESQL.__exit__)
    os.environ["DATABASE_URL"] = new_database(POSTGRESQL.url())

from chatapp.settings import *  # noqa: E402, F403
from chatapp.settings import DATABASES  # noqa: E402

# For SQLite that is a file, not memory: jobs reach it from other threads, under the product's own locking.
DATABASES["default"]["TEST"] = {"NAME": str(DATABASES["default"]["NAME"])}
if not POSTGRESQL:
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
